//! Removes secrets from text before it is stored or shown.

mod forgotten;
mod outbound;
mod rules;

use std::borrow::Cow;
use std::ops::Range;

use regex::Regex;

pub use forgotten::Forgotten;
pub use outbound::{Scrubbed, Scrubber};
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
        mask(text, self.find(text))
    }

    fn find(&self, text: &str) -> Vec<Range<usize>> {
        let mut secrets = rules::find(text);
        for found in self.patterns.iter().flat_map(|pattern| pattern.captures_iter(text)) {
            secrets.extend(found.name("secret").or(found.get(0)).map(|secret| secret.range()));
        }
        secrets.extend(self.forgotten.iter().flat_map(|forgotten| forgotten.find(text)));
        secrets
    }

    /// Also masks what is left of `secret` beside a mask, where a rule took only a part of it.
    pub fn redact_with_remains<'t>(&self, text: &'t str, secret: &str) -> Cow<'t, str> {
        const SHORTEST: usize = 3;
        let cuts = || secret.char_indices().map(|(at, _)| secret.split_at(at));
        let mut remains = Vec::new();
        for (start, _) in text.match_indices(MASK) {
            let end = start + MASK.len();
            let head =
                cuts().map(|(head, _)| head).rfind(|head| head.len() >= SHORTEST && text[..start].ends_with(head));
            let tail =
                cuts().map(|(_, tail)| tail).find(|tail| tail.len() >= SHORTEST && text[end..].starts_with(tail));
            remains.push(start - head.map_or(0, str::len)..end + tail.map_or(0, str::len));
        }
        match mask(text, remains) {
            Cow::Borrowed(text) => self.redact(text),
            Cow::Owned(text) => self.redact(&text).into_owned().into(),
        }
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
        assert_eq!(redactor.redact_with_remains("is [redacted];half done", "first;half"), "is [redacted] done");
    }
}
