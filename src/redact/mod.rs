//! Removes secrets from text before it is stored or shown.

mod forgotten;
mod rules;

use std::borrow::Cow;
use std::ops::Range;

use regex::Regex;

pub use forgotten::Forgotten;
pub use rules::looks_generated;

pub const MASK: &str = "[redacted]";

/// Raise this when the built-in rules learn a new secret, and stored text is passed through them again.
const RULES_VERSION: u32 = 1;

/// The built-in rules, with the user's patterns and the strings they asked to forget.
#[derive(Clone, Default)]
pub struct Redactor {
    patterns: Vec<Regex>,
    forgotten: Vec<Forgotten>,
}

impl Redactor {
    pub fn new(patterns: Vec<Regex>, forgotten: Vec<Forgotten>) -> Self {
        Self { patterns, forgotten }
    }

    /// Differs whenever the rules do.
    pub fn edition(&self) -> u64 {
        let patterns: Vec<_> = self.patterns.iter().map(Regex::as_str).collect();
        xxhash_rust::xxh3::xxh3_64(format!("{RULES_VERSION} {} {patterns:?}", self.forgotten.len()).as_bytes())
    }

    pub fn redact<'t>(&self, text: &'t str) -> Cow<'t, str> {
        let mut secrets = rules::find(text);
        for found in self.patterns.iter().flat_map(|pattern| pattern.captures_iter(text)) {
            secrets.extend(found.name("secret").or(found.get(0)).map(|secret| secret.range()));
        }
        secrets.extend(self.forgotten.iter().flat_map(|forgotten| forgotten.find(text)));
        mask(text, secrets)
    }
}

fn mask(text: &str, mut secrets: Vec<Range<usize>>) -> Cow<'_, str> {
    secrets.retain(|secret| !secret.is_empty() && !within_a_mask(text, secret));
    if secrets.is_empty() {
        return text.into();
    }
    secrets.sort_by_key(|secret| secret.start);
    let mut clean = String::with_capacity(text.len());
    let mut done = 0;
    for secret in secrets {
        if secret.start >= done {
            clean += &text[done..secret.start];
            clean += MASK;
        }
        done = done.max(secret.end);
    }
    (clean + &text[done..]).into()
}

/// Stored text is redacted again when the rules change, and its masks must stay as they are.
fn within_a_mask(text: &str, secret: &Range<usize>) -> bool {
    let earliest = secret.end.saturating_sub(MASK.len());
    (earliest..=secret.start).any(|start| text.as_bytes()[start..].starts_with(MASK.as_bytes()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_users_rules_apply_and_a_second_pass_changes_nothing() {
        let patterns = [r"ACME-\d+", r"pin (?<secret>\d{4})", "redact"].map(|pattern| Regex::new(pattern).unwrap());
        let redactor = Redactor::new(patterns.into(), vec![Forgotten::new("blue-héron", 7)]);
        let once = redactor.redact("ACME-42, pin 1234, xblue-héronx, PASSWORD=hunter22");
        assert_eq!(once, "[redacted], pin [redacted], x[redacted]x, PASSWORD=[redacted]");
        assert_eq!(redactor.redact(&once), once);
    }
}
