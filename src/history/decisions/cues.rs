//! The phrases by which decisions are known, in every language that has a file of them.

use std::ops::Range;
use std::sync::LazyLock;

use aho_corasick::AhoCorasick;
use strum::EnumString;

/// To add a language, write its file and list it here.
pub const LANGUAGES: &[&str] = &[include_str!("cues/en.txt"), include_str!("cues/de.txt"), include_str!("cues/zh.txt")];

/// The part that a phrase plays.
#[derive(Debug, Clone, Copy, PartialEq, Eq, EnumString)]
#[strum(serialize_all = "kebab-case")]
pub enum Cue {
    /// Comes before one of the four verbs, and makes it a resolution.
    Resolves,
    Chooses,
    Adds,
    Drops,
    Replaces,
    /// Makes a recommendation a choice, as the verbs do.
    Options,
    /// Stands between what is replaced and what replaces it.
    Replacement,
    Prefers,
    Refuses,
    Chose,
    /// Says that a decision follows, at the start of a sentence.
    Labels,
    Recommends,
    /// Tells of work, which is a decision only beside a reason or an alternative.
    Did,
    InPlaceOf,
    Instead,
    Because,
    /// Begins what a choice is for.
    Purpose,
    /// Ends a clause.
    Breaks,
    /// Makes what follows it uncertain, an example, or somebody else's view.
    Hedges,
    Fillers,
    /// Is about how the session is run, not about the work.
    Chores,
    /// Makes a question one of what to do next, and not of how the work should be.
    Procedure,
    /// Says that a thing is only one copy or one use of what it is named after.
    Copies,
    Approves,
    Objects,
    /// Says what the agent is about to look at.
    Announces,
    /// Takes back what its sentence says.
    Retracts,
}

static PHRASES: LazyLock<(AhoCorasick, Vec<Cue>)> = LazyLock::new(|| {
    let mut all = Vec::new();
    for section in LANGUAGES.iter().flat_map(|file| file.split("\n[").skip(1)) {
        let (name, phrases) = section.split_once(']').expect("a heading");
        let cue: Cue = name.parse().expect("a known heading");
        for phrase in phrases.split([',', '\n']).map(str::trim).filter(|phrase| !phrase.is_empty()) {
            // Without its apostrophe, "we'll" is another word.
            let spellings = if phrase.starts_with("we'") { &["'", "’"][..] } else { &["'", "’", ""] };
            let spellings = spellings.iter().take(if phrase.contains('\'') { 3 } else { 1 });
            all.extend(spellings.map(|apostrophe| (phrase.replace('\'', apostrophe), cue)));
        }
    }
    let (phrases, cues): (Vec<_>, _) = all.into_iter().unzip();
    (AhoCorasick::builder().ascii_case_insensitive(true).build(phrases).expect("constants"), cues)
});

/// A sentence, and the cues in it.
pub struct Cued<'t> {
    pub text: &'t str,
    /// By start, and then longest first.
    found: Vec<(Cue, Range<usize>)>,
}

impl<'t> Cued<'t> {
    pub fn new(text: &'t str) -> Self {
        let (phrases, cues) = &*PHRASES;
        let is_in_word = |c: char| c.is_ascii_alphanumeric() || "_-'’`/äöüß".contains(c);
        let stands_alone = |at: &Range<usize>| {
            !text[at.clone()].starts_with(|c: char| c.is_ascii())
                || !text[..at.start].ends_with(|c| is_in_word(c) || c == '.') && !text[at.end..].starts_with(is_in_word)
        };
        let all = phrases.find_overlapping_iter(text).map(|found| (cues[found.pattern()], found.range()));
        let mut found: Vec<_> = all.filter(|(_, at)| stands_alone(at)).collect();
        found.sort_by_key(|(_, at)| (at.start, std::cmp::Reverse(at.end)));
        Self { text, found }
    }

    /// The first of `cues` that begins within `span`.
    pub fn within(&self, cues: &[Cue], span: Range<usize>) -> Option<(Cue, Range<usize>)> {
        self.found.iter().find(|(cue, at)| cues.contains(cue) && span.contains(&at.start)).cloned()
    }

    pub fn after(&self, cue: Cue, from: usize) -> Option<Range<usize>> {
        self.within(&[cue], from..usize::MAX).map(|(_, at)| at)
    }

    pub fn has(&self, cue: Cue) -> bool {
        self.after(cue, 0).is_some()
    }

    /// The first of `cues` that is the next thing said after `from`, fillers aside.
    pub fn next(&self, cues: &[Cue], mut from: usize) -> Option<(Cue, Range<usize>)> {
        loop {
            from = self.text.len() - self.text[from..].trim_start_matches([' ', ',', '.']).len();
            if let Some(found) = self.within(cues, from..from + 1) {
                return Some(found);
            }
            from = self.within(&[Cue::Fillers], from..from + 1)?.1.end;
        }
    }

    /// From `from` to the next break.
    pub fn clause(&self, from: usize) -> Range<usize> {
        const ENDS: &[Cue] = &[Cue::Breaks, Cue::Purpose, Cue::Because, Cue::InPlaceOf, Cue::Instead];
        let rest = &self.text[from..];
        let marks = [rest.find([',', ';', '—', '，']), rest.find(" ("), rest.find(" - ")].into_iter().flatten();
        let cue = self.within(ENDS, from..usize::MAX).map(|(_, at)| at.start);
        from..marks.map(|at| from + at).chain(cue).min().unwrap_or(self.text.len())
    }
}
