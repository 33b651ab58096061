//! Reads what can be read, without running it, from the JavaScript that Codex's models write.

use std::sync::LazyLock;

use regex::Regex;

use crate::history::readers::patch;

/// A string literal of any of the three kinds, and the `cmd:` before it if there is one.
static LITERAL: LazyLock<Regex> = LazyLock::new(|| {
    let pattern = r#"(?s)(["']?cmd["']?[ \n]*:[ \n]*)?("(?:[^"\\\n]|\\.)*"|'(?:[^'\\\n]|\\.)*'|`(?:[^`\\]|\\.)*`)"#;
    Regex::new(pattern).expect("a constant")
});

#[derive(Debug, Default, PartialEq)]
pub struct Script {
    pub commands: Vec<String>,
    pub patches: Vec<String>,
}

impl Script {
    pub fn read(source: &str) -> Self {
        let mut script = Self::default();
        let mut rest = source;
        while let Some(found) = LITERAL.find(rest) {
            let (literal, after) = (found.as_str(), &rest[found.end()..]);
            match literal.trim_start_matches(['"', '\'']).strip_prefix("cmd").and_then(command_literal) {
                Some(command) => script.commands.push(unescape(command)),
                None if literal.contains(patch::OPENING) && source.contains("apply_patch") => {
                    script.patches.push(unescape(literal));
                }
                None => {}
            }
            rest = after;
        }
        script
    }
}

/// The literal in what follows `cmd`, if that is the name of a property.
fn command_literal(rest: &str) -> Option<&str> {
    let literal = rest.trim_start_matches(['"', '\'']).trim_start().strip_prefix(':')?.trim_start();
    (literal.len() > 1 && literal.starts_with(['"', '\'', '`'])).then_some(literal)
}

fn unescape(literal: &str) -> String {
    let mut letters = literal.chars();
    letters.next();
    letters.next_back();
    let mut text = String::with_capacity(literal.len());
    while let Some(letter) = letters.next() {
        match (letter, letters.clone().next()) {
            ('\\', Some(escaped @ ('n' | 't' | '\\' | '"' | '\'' | '`' | '$' | '/'))) => {
                letters.next();
                text.push(match escaped {
                    'n' => '\n',
                    't' => '\t',
                    other => other,
                });
            }
            _ => text.push(letter),
        }
    }
    text
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn commands_and_patches_are_found_in_any_kind_of_literal() {
        let source = r#"
            await tools.exec_command({cmd: "echo \"cmd: 'no'\"", workdir: "/w"});
            await tools.exec_command({"cmd":`make
test`});
            await tools.apply_patch('*** Begin Patch\n*** Update File: a.rs\n*** Move to: b.rs\n*** End Patch');"#;
        let script = Script::read(source);
        assert_eq!(script.commands, ["echo \"cmd: 'no'\"", "make\ntest"]);
        assert_eq!(patch::files(&script.patches[0]).collect::<Vec<_>>(), [("a.rs", ""), ("b.rs", "")]);
    }
}
