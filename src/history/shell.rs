//! The files that a shell command plainly writes: by a redirect, `tee`, `sed -i`, `mv` or `cp`.
//!
//! Nothing is run or expanded, so a path with a variable or a glob in it is left out.

use super::projects::path;

const MOST_FILES: usize = 50;
/// A log that is kept here for a moment is no part of the work, unless the work is here too.
const SCRATCH: &[&str] = &["/dev/", "/tmp/", "/private/tmp/", "/var/folders/"];

#[derive(Debug, PartialEq)]
pub struct Write<'c> {
    pub path: String,
    /// The here-document that went into it, if any.
    pub text: &'c str,
}

#[derive(Default)]
struct Simple<'c> {
    words: Vec<String>,
    redirected: Vec<String>,
    document: &'c str,
    /// How many subshells it is in.
    depth: usize,
}

pub fn writes<'c>(command: &'c str, cwd: &str) -> Vec<Write<'c>> {
    if !["tee ", "sed ", "mv ", "cp ", ">"].iter().any(|sign| command.contains(sign)) {
        return Vec::new();
    }
    let is_scratch = |path: &str| SCRATCH.iter().any(|folder| path.starts_with(folder) && !cwd.starts_with(folder));
    // By depth, since a subshell's `cd` ends with it.
    let mut folders = vec![Some(cwd.to_owned())];
    let mut writes = Vec::<Write>::new();
    let is_plain = |path: &str| !path.is_empty() && !path.starts_with('~') && !path.contains(['$', '*', '?', '`', '{']);
    for simple in simple_commands(command) {
        folders.resize(simple.depth + 1, folders[folders.len() - 1].clone());
        let cwd = &mut folders[simple.depth];
        let words: Vec<_> = simple
            .words
            .iter()
            .map(String::as_str)
            .skip_while(|it| ["sudo", "git", "then", "do"].contains(it))
            .collect();
        if let ["cd", folder] = words[..] {
            *cwd = Some(path::join(cwd.as_deref().unwrap_or_default(), folder)).filter(|_| is_plain(folder));
        }
        let text = if matches!(words.first(), Some(&"cat" | &"tee")) { simple.document } else { "" };
        for file in simple.redirected.iter().cloned().chain(operands(&words)).filter(|file| is_plain(file)) {
            let Some(path) = cwd.as_deref().or(file.starts_with('/').then_some("")).map(|cwd| path::join(cwd, &file))
            else {
                continue;
            };
            if !is_scratch(&path) && writes.len() < MOST_FILES && writes.iter().all(|known| known.path != path) {
                writes.push(Write { path, text });
            }
        }
    }
    writes
}

/// The files that the program itself writes.
fn operands(words: &[&str]) -> Vec<String> {
    let Some((program, rest)) = words.split_first() else { return Vec::new() };
    let is_option = |word: &&str| word.starts_with('-');
    let plain: Vec<_> = rest.iter().copied().filter(|word| !is_option(word) && !word.is_empty()).collect();
    let is_in_place = |word: &&str| {
        word.starts_with("--in-place") || is_option(word) && !word.starts_with("--") && word.contains('i')
    };
    match (*program, plain.split_last()) {
        ("tee", _) => plain.into_iter().map(str::to_owned).collect(),
        ("sed", _) if rest.iter().any(is_in_place) => {
            let scripts = rest.iter().filter(|word| matches!(**word, "-e" | "-f")).count().max(1);
            plain.into_iter().skip(scripts).map(str::to_owned).collect()
        }
        ("mv" | "cp", Some((target, sources @ [_, ..]))) => {
            let is_folder = sources.len() > 1 || target.ends_with('/') || *target == ".";
            let into =
                |source: &&str| if is_folder { format!("{target}/{}", path::last(source)) } else { target.to_string() };
            let moved = sources.iter().filter(|_| *program == "mv").map(|source| source.to_string());
            sources.iter().map(into).chain(moved).collect()
        }
        _ => Vec::new(),
    }
}

fn simple_commands(mut rest: &str) -> Vec<Simple<'_>> {
    let (mut all, mut awaited) = (vec![Simple::default()], Vec::new());
    while let Some(first) = rest.chars().next() {
        let current = all.len() - 1;
        let operator = rest.trim_start_matches(|c: char| c.is_ascii_digit() || c == '&');
        if let Some(after) = rest.strip_prefix("<<").filter(|after| !after.starts_with('<')) {
            let (end, after) = word(after.trim_start_matches('-'));
            awaited.push((current, end));
            rest = after;
        } else if let Some(after) = operator.strip_prefix(['>', '<']) {
            let target = after.trim_start_matches(['>', '<', '|']);
            let (file, after) = word(target.trim_start_matches('&'));
            // `2>&1` names no file, and `> =` is a comparison in somebody's script.
            if operator.starts_with('>') && !target.starts_with(['&', '=']) && file.parse::<f64>().is_err() {
                all[current].redirected.push(file);
            }
            rest = after;
        } else if first == '#' {
            rest = &rest[rest.find('\n').unwrap_or(rest.len())..];
        } else if first.is_whitespace() || ";&|()".contains(first) {
            rest = &rest[first.len_utf8()..];
            for (owner, end) in awaited.extract_if(.., |_| first == '\n') {
                let length = rest.split_inclusive('\n').take_while(|line| line.trim() != end).map(str::len).sum();
                (all[owner].document, rest) = rest.split_at(length);
            }
            if first == '\n' || !first.is_whitespace() {
                let depth = (all[current].depth + usize::from(first == '(')).saturating_sub(usize::from(first == ')'));
                all.push(Simple { depth, ..Simple::default() });
            }
        } else {
            let (word, after) = word(rest);
            all[current].words.push(word);
            rest = after;
        }
    }
    all
}

/// The next word without its quotes, and what follows it.
fn word(text: &str) -> (String, &str) {
    let text = text.trim_start_matches([' ', '\t']);
    let mut word = String::new();
    let mut quote = None;
    let mut letters = text.char_indices();
    while let Some((at, letter)) = letters.next() {
        match (quote, letter) {
            (Some(open), _) if open == letter => quote = None,
            (None, '\'' | '"') => quote = Some(letter),
            (None | Some('"'), '\\') => word.extend(letters.next().map(|(_, next)| next).filter(|next| *next != '\n')),
            (None, _) if letter.is_whitespace() || ";&|()<>".contains(letter) => return (word, &text[at..]),
            _ => word.push(letter),
        }
    }
    (word, "")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn plain_writes_are_found_and_nothing_else() {
        for (command, expected) in [
            ("echo a > x.txt && make 2>&1 >>'my log' 2>/dev/null", "/w/x.txt, /w/my log"),
            (
                "cd src; sed -i '' -e 's/a>b/c/' a.rs b.rs | sudo tee -a /etc/hosts",
                "/w/src/a.rs, /w/src/b.rs, /etc/hosts",
            ),
            ("(cd src && echo > in); echo > out", "/w/src/in, /w/out"),
            ("git mv a.rs b.rs\ncp -r c d/", "/w/b.rs, /w/a.rs, /w/d/c"),
            ("python3 - <<'E'\nif a > b: pass\nE\necho \"a > b\" # > c", ""),
            ("sed -n 1p a; echo > $OUT; cd $D; echo > y; mv *.rs z/", ""),
        ] {
            assert_eq!(
                crate::text::list(writes(command, "/w").into_iter().map(|write| write.path)),
                expected,
                "{command}"
            );
        }
        assert_eq!(writes("cat <<EOF > a\none\nEOF\nls", "/w"), [Write { path: "/w/a".into(), text: "one\n" }]);
    }

    proptest::proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn any_command_is_read_to_its_end(command in "[a2 é<>&|;#'\"\\\\\n(-]{0,30}") {
            assert!(writes(&command, "/w").iter().all(|write| write.path.starts_with('/')));
        }
    }
}
