//! Finds the lines of a command's output that say what went wrong. The rest would crowd out the conversation.

use std::sync::LazyLock;

use regex::bytes::{Regex, RegexBuilder};

use super::artifacts::Artifact;
use crate::text;

const MOST_LINES: usize = 8;
const LONGEST_LINE: usize = 240;
/// Of a failure that names no error, the last words are the likeliest to explain it.
const LAST_LINES: usize = 2;

/// Strict enough for the output of commands that succeeded, such as a test run piped into `tail`, or `cat` of code.
static CERTAIN: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"(?m)^(?:error(?:\[\w+\])?: |[Ee]rror: |ERROR[: ]|fatal: |panic: |\s*--- FAIL|FAIL(?:ED)?\b|\(fail\) |test result: FAILED|=+ \d+ failed|Tests: +\d+ failed|npm (?:ERR!|error) |[\w.]+(?:Error|Exception): |thread '.*panicked|\S+[:)] (?:fatal )?error(?: TS\d+)?: )",
    )
});

/// For the output of commands that are known to have failed.
static LIKELY: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"(?i)error|fail|fatal|panic|exception|denied|refused|not found|no such|cannot|can't|could not|unable to|invalid|undefined|unexpected|timed out|conflict|not permitted|^\S+:\d+:\d+: ",
    )
});

fn pattern(source: &str) -> Regex {
    RegexBuilder::new(source).unicode(false).build().expect("a constant")
}

pub fn reports_an_error(output: &str) -> bool {
    CERTAIN.is_match(output.as_bytes())
}

/// `HASH] SUBJECT` from each `[BRANCH HASH] SUBJECT`, which is how git says that it has made a commit.
pub fn commits(output: &str) -> impl Iterator<Item = &str> {
    let has_any = ["file changed", "files changed"]
        .iter()
        .any(|words| memchr::memmem::find(output.as_bytes(), words.as_bytes()).is_some());
    output.lines().take_while(move |_| has_any).filter_map(|line| {
        let (head, _) = line.strip_prefix('[')?.split_once("] ")?;
        let (_, hash) = head.rsplit_once(' ')?;
        (hash.len() >= text::SHORT_HASH && hash.bytes().all(|byte| byte.is_ascii_hexdigit()))
            .then(|| &line[1 + head.len() - hash.len()..])
    })
}

/// `gh pr create` and its like end with the address alone.
pub fn pull_request(output: &str) -> Option<&str> {
    output.trim_end().rsplit('\n').next().filter(|last| Artifact::pull_request(last).is_some())
}

pub fn error_lines(output: &str, failed: bool) -> String {
    let lines = || output.lines().filter(|line| !line.trim().is_empty());
    let mut chosen: Vec<(usize, &str)> = Vec::new();
    for pattern in [&CERTAIN, &LIKELY].into_iter().take(if failed { 2 } else { 1 }) {
        for (n, line) in lines().enumerate().filter(|(_, line)| pattern.is_match(line.as_bytes())) {
            if chosen.len() == MOST_LINES {
                break;
            }
            if chosen.iter().all(|(_, known)| known.trim() != line.trim()) {
                chosen.push((n, line));
            }
        }
    }
    if chosen.is_empty() && failed {
        chosen.extend(lines().enumerate().skip(lines().count().saturating_sub(LAST_LINES)));
    }
    chosen.sort();
    chosen.into_iter().map(|(_, line)| text::line(line, LONGEST_LINE)).collect::<Vec<_>>().join("\n")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_failure_hidden_by_a_pipe_is_seen_and_source_code_is_not() {
        assert_eq!(error_lines("ok 1\n--- FAIL: TestSync (0.1s)\nok 2", false), "--- FAIL: TestSync (0.1s)");
        assert!(!reports_an_error("fn go() -> Result<(), Error> {\n    error: true,\n}"));
    }

    #[test]
    fn a_failure_that_names_no_error_keeps_its_last_words() {
        assert_eq!(error_lines("one\ntwo\n\nthree\n", true), "two\nthree");
    }
}
