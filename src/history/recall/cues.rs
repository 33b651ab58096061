//! What a question says besides its subject: which agent, which project and when.

use std::ops::Range;

use foldhash::HashMap;
use strum::VariantArray;

use crate::history::projects::{PlaceId, Scope};
use crate::ids::Harness;
use crate::search::{Query, TermSet};
use crate::text;
use crate::time::Period;

/// Cues stand in questions, and a longer text is something pasted.
const MOST_WORDS: usize = 60;
const LONGEST_NAME: usize = 4;
/// They belong to the name or the time after them.
const PREPOSITIONS: &[&str] = &["in", "on", "for", "of", "to", "from", "during", "since", "between", "before", "the"];
/// They ask for the last word on something.
const LATEST: &[&str] =
    &["latest", "recent", "recently", "lately", "newest", "current", "currently", "now", "settle", "settled"];
/// With only these left, the question is what was done, and has no subject.
const DOINGS: &str =
    "work happen go change session agent code get done accomplish up recent lately thing anything repo project";
/// These ask where the work stands, which needs no time.
const LEAVING_OFF: &str = "leave left off";
/// With only these beside a file's name, the question is who edited it.
const TOUCHING: &str = "change edit modify touch write wrote written update last recent session agent file work";
/// A folder may be called so, but in a question it is the word.
const NO_NAMES: &[&str] = &["app", "code", "project", "repo", "work"];

/// A database has a cursor too.
const ALSO_WORDS: &[Harness] = &[Harness::Cursor, Harness::Pi, Harness::Trajectory];

#[derive(Debug, Default)]
pub struct Cues {
    /// Each with the terms that name it. What it names seldom says so itself.
    pub harness: Option<(Harness, TermSet)>,
    pub projects: HashMap<PlaceId, TermSet>,
    pub period: Option<(Period, TermSet)>,
    /// All of those terms.
    pub terms: TermSet,
    pub wants_latest: bool,
    /// The question without them. A project's name would pull its meaning towards all of that project.
    pub subject: String,
}

impl Cues {
    /// Projects are looked for among those of `scope`.
    pub fn read(text: &str, query: &Query, scope: Option<&Scope>) -> Self {
        let words: Vec<_> = text.split_whitespace().take(MOST_WORDS + 1).collect();
        if words.len() > MOST_WORDS {
            return Self { subject: text.into(), ..Self::default() };
        }
        let bare: Vec<_> = words.iter().map(|word| bare(word)).collect();
        let mut taken = vec![false; words.len()];
        let mut terms = TermSet::default();
        let mut take = |span: Range<usize>| {
            let lead = bare[..span.start].iter().rev().take_while(|word| PREPOSITIONS.contains(&&***word)).count();
            taken[span.start - lead..span.end].fill(true);
            let naming = query.terms_of(&bare[span].join(" "));
            terms = terms.union(naming);
            naming
        };
        let period = Period::among(&bare).map(|(span, period)| (period, take(span)));
        let harness = Harness::VARIANTS.iter().filter(|harness| **harness != Harness::Git).find_map(|harness| {
            let name = <&str>::from(harness);
            let span = find(&bare, name).or_else(|| find(&bare, name.split('-').next()?))?;
            let is_a_name = |at: usize| at > 0 && (bare[at - 1] == "did" || words[at].starts_with(char::is_uppercase));
            (!ALSO_WORDS.contains(harness) || is_a_name(span.start)).then(|| (*harness, take(span)))
        });
        let mut named: HashMap<&str, Option<TermSet>> = HashMap::default();
        let is_a_name = |name: &str| {
            let is_harness = harness.is_some_and(|(harness, _)| <&str>::from(harness).split('-').next() == Some(name));
            !is_harness && !NO_NAMES.contains(&name)
        };
        let names =
            scope.iter().flat_map(|scope| scope.visible_places().map(|place| (place, scope.projects.name(place))));
        let names = names.filter(|(_, name)| is_a_name(name));
        let projects = names.filter_map(|(place, name)| {
            Some((place, (*named.entry(name).or_insert_with(|| find(&bare, name).map(&mut take)))?))
        });
        let projects = projects.collect();
        // In "what did we find about…" the verb only asks.
        let asking =
            bare.iter().position(|word| word == "about").filter(|at| (3..=5).contains(at) && bare[0] == "what");
        terms = asking.map_or(terms, |about| terms.union(query.terms_of(&bare[about - 1])));
        let subject: Vec<_> = words.iter().zip(&taken).filter(|(_, taken)| !**taken).map(|(word, _)| *word).collect();
        let wants_latest = bare.iter().any(|word| LATEST.contains(&word.as_str()));
        Self { harness, projects, period, terms, wants_latest, subject: subject.join(" ") }
    }

    /// "What did Codex do last week?" asks for a list, and "How does Codex work?" does not.
    pub fn is_all_there_is(&self) -> bool {
        let asks_what = matches!(self.subject.split(' ').next().map(bare).as_deref(), Some("what" | "which"));
        let asks_how = self.subject.split(' ').any(|word| matches!(&*bare(word), "how" | "why"));
        (self.period.is_some() && !asks_how || self.harness.is_some() && asks_what) && says_only(&self.subject, DOINGS)
            || self.asks_where_it_stands() && says_only(&self.subject, &format!("{DOINGS} {LEAVING_OFF} last time"))
    }

    pub fn asks_where_it_stands(&self) -> bool {
        ["leave off", "left off"].iter().any(|words| self.subject.to_lowercase().contains(words))
    }

    /// The file in "Who last changed tax.rs?"
    pub fn edited_file(text: &str) -> Option<&str> {
        let asks_who = matches!(&*bare(text.split(' ').next()?), "who" | "when" | "which");
        text::file_names(text).next().filter(|file| asks_who && says_only(&text.replace(file, ""), TOUCHING))
    }
}

fn says_only(text: &str, words: &str) -> bool {
    let known = Query::parse(words);
    Query::subject(text).terms.iter().all(|term| known.index_of(&term.text).is_some())
}

/// In lower case, and without the punctuation or the possessive around it.
fn bare(word: &str) -> String {
    let word = word.trim_matches(|c: char| !c.is_alphanumeric());
    word.strip_suffix("'s").or(word.strip_suffix("’s")).unwrap_or(word).to_lowercase()
}

/// The words that spell `name`, however they are hyphenated or spaced.
fn find(words: &[String], name: &str) -> Option<Range<usize>> {
    fn letters(text: &str) -> impl Iterator<Item = char> {
        text.chars().filter(|c| c.is_alphanumeric()).flat_map(char::to_lowercase)
    }
    letters(name).next()?;
    let spans = (0..words.len()).flat_map(|start| (1..=LONGEST_NAME).map(move |length| start..start + length));
    spans
        .filter(|span| span.end <= words.len())
        .find(|span| words[span.clone()].iter().flat_map(|word| letters(word)).eq(letters(name)))
}
