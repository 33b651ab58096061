//! The patches that OpenAI's models write, under whichever harness.

pub const OPENING: &str = "*** Begin Patch";

/// The files that a patch adds, changes, moves or deletes, each with its part of the patch.
pub fn files(patch: &str) -> impl Iterator<Item = (&str, &str)> {
    const HEADERS: [&str; 4] = ["Add File: ", "Update File: ", "Delete File: ", "Move to: "];
    patch.split("\n*** ").filter_map(|part| {
        let part = HEADERS.iter().find_map(|header| part.trim_start_matches("*** ").strip_prefix(header))?;
        let (file, diff) = part.split_once('\n').unwrap_or((part, ""));
        Some((file.trim(), diff))
    })
}

/// The lines that a diff removes, and those that it adds.
pub fn sides(diff: &str) -> [String; 2] {
    ['-', '+'].map(|sign| diff.lines().filter_map(|line| line.strip_prefix(sign)).collect::<Vec<_>>().join("\n"))
}

/// Whether a shell command is `apply_patch` with a here-document, which Codex applies itself.
pub fn is_applied_by(command: &str) -> bool {
    command.split_once(OPENING).is_some_and(|(before, _)| before.contains("apply_patch"))
}
