//! What is kept of the text that an edit wrote: enough to know a line again, and the names that it declared.

use foldhash::HashSet;

/// Above this, a file was generated.
const MOST_LINES: usize = 5000;
const MOST_NAMES: usize = 16;
const DECLARES: &[&str] = &["fn", "def", "func", "function", "class", "struct", "enum", "trait", "interface", "type"];

#[derive(Debug, Default)]
pub struct Written {
    /// The digest of each new line, in order.
    pub lines: Vec<u8>,
    /// With spaces between them.
    pub names: String,
}

impl Written {
    /// What `new` has that `old` had not.
    pub fn between(old: &str, new: &str) -> Self {
        let kept: HashSet<_> = old.lines().map(str::trim).collect();
        let (mut lines, mut names) = (Vec::new(), Vec::new());
        for line in new.lines().map(str::trim).filter(|line| !line.is_empty() && !kept.contains(line)).take(MOST_LINES)
        {
            lines.extend(digest(line));
            names.extend(declared(line).filter(|name| names.len() < MOST_NAMES && !names.contains(name)));
        }
        Self { lines, names: names.join(" ") }
    }
}

/// Formatters move spaces and change quotes and final punctuation, so those do not count.
pub fn digest(line: &str) -> [u8; 4] {
    let letters = line.bytes().filter(|byte| !byte.is_ascii_whitespace() && !b"'\",;".contains(byte));
    letters.fold(0x811c_9dc5_u32, |hash, byte| (hash ^ u32::from(byte)).wrapping_mul(0x0100_0193)).to_le_bytes()
}

/// The name in `pub async fn name(`, `export class Name` or Go's `func (r *Receiver) Name(`.
fn declared(line: &str) -> Option<&str> {
    const QUALIFIES: &[&str] = &["pub", "pub(crate)", "pub(super)", "export", "default", "async", "public", "abstract"];
    let mut rest = line;
    loop {
        let (word, after) = rest.split_once(' ')?;
        rest = after;
        if DECLARES.contains(&word) {
            break;
        }
        QUALIFIES.contains(&word).then_some(())?;
    }
    let rest = rest.strip_prefix('(').and_then(|rest| rest.split_once(") ")).map_or(rest, |(_, rest)| rest);
    let name = rest.split(|c: char| !c.is_alphanumeric() && c != '_').next()?;
    // A plain word is as likely prose, and tells no session from another.
    name.chars().skip(1).any(|c| c == '_' || c.is_uppercase()).then_some(name).filter(|name| name.len() <= 64)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_new_lines_and_their_declarations_are_kept() {
        let old = "fn kept_name() {\n}";
        let new = "fn kept_name() {\n}\n\n  pub async fn parse_header(a) {\nfunc (s *Store) FlushAll() {\ntype it out";
        let written = Written::between(old, new);
        assert_eq!(written.names, "parse_header FlushAll");
        assert_eq!(written.lines.len(), 12);
        assert_eq!(digest("let a = 'b'"), digest("  let a=\"b\";"));
    }
}
