//! Finds the sentences of a turn that decide or propose something.

use std::ops::Range;

use super::cues::{Cue, Cued};
use super::subject::Subject;
use crate::history::{Role, model};
use crate::search::Query;
use crate::search::passages::sentences;
use crate::text;

/// A longer prompt is mostly something pasted, and its words are not the user's.
const LONGEST_PROMPT: usize = 2000;
/// A bare "Use this" decides. A longer one with no reason or alternative is more likely a line of instructions.
const AN_ORDER: usize = 70;
const LONGEST_PART: usize = 400;
const VERBS: &[Cue] = &[Cue::Replaces, Cue::Drops, Cue::Chooses, Cue::Adds];

#[derive(Debug, Default, PartialEq)]
pub struct Statement {
    pub start: usize,
    pub conclusion: String,
    pub reason: String,
    pub rejected: String,
    /// Otherwise it is a mere step.
    pub is_firm: bool,
    pub is_proposal: bool,
    pub takes: Option<Subject>,
    pub drops: Option<Subject>,
}

pub fn statements(role: Role, text: &str) -> Vec<Statement> {
    match role {
        Role::User if model::is_answer(text) => {
            let pairs = text.split("\", \"").filter_map(|pair| pair.split_once("\"=\""));
            pairs
                .filter_map(|(question, answer)| {
                    answer_to(question, answer.split("\" user notes").next()?.split("\" selected preview").next()?)
                })
                .collect()
        }
        Role::User if text.lines().all(|line| topic(line).is_some()) => {
            text.lines().filter_map(topic).filter_map(|(topic, answer)| answer_to(topic, answer)).collect()
        }
        Role::User if text.len() > LONGEST_PROMPT => Vec::new(),
        Role::User | Role::Agent | Role::Plan => prose(role, text),
        _ => Vec::new(),
    }
}

/// Whether a user's turn takes up what was just proposed.
pub fn is_approval(text: &str) -> bool {
    let cued = Cued::new(&text[..text.floor_char_boundary(200)]);
    let Some((_, opening)) = cued.within(&[Cue::Approves], 0..1) else { return false };
    // "Ok" also just opens a sentence. It approves when it stands alone, or when more approval follows.
    let rest = cued.text[opening.end..].split(['.', '!', '\n']).next().unwrap_or_default();
    let is_plain =
        Query::subject(rest).terms.is_empty() || cued.next(&[Cue::Approves, Cue::Resolves], opening.end).is_some();
    is_plain && cued.within(&[Cue::Objects, Cue::Retracts], 0..usize::MAX).is_none() && !cued.text.contains('?')
}

/// Codex gives each answer under a name such as `token_location`.
fn topic(line: &str) -> Option<(&str, &str)> {
    let is_name = |name: &str| name.contains('_') && name.bytes().all(|byte| byte.is_ascii_lowercase() || byte == b'_');
    line.split_once(": ").filter(|(name, _)| is_name(name))
}

fn answer_to(question: &str, answer: &str) -> Option<Statement> {
    let question = question.trim_matches('"');
    let answer = answer.trim_matches('"').trim_end_matches(" (Recommended)");
    let question = &question[sentences(question).last()?];
    let conclusion = format!("{} → {}", text::line(question, LONGEST_PART / 2), text::line(answer, LONGEST_PART));
    let chosen = Cued::new(answer);
    let takes = Subject::of(&chosen, chosen.clause(0), true);
    let is_choice =
        !answer.contains('?') && Cued::new(&conclusion).within(&[Cue::Chores, Cue::Procedure], 0..usize::MAX).is_none();
    is_choice.then(|| Statement { conclusion, is_firm: true, takes, ..Statement::default() })
}

fn prose(role: Role, text: &str) -> Vec<Statement> {
    let mut found = Vec::<Statement>::new();
    let mut in_code = false;
    let mut is_just_after = false;
    for range in sentences(text) {
        let words = &text[range.clone()];
        in_code ^= words.starts_with("```");
        let is_told =
            !words.starts_with(['#', '|', '>']) && !words.trim_end_matches(['*', ' ']).ends_with(['?', '？', ':']);
        if in_code || !is_told {
            is_just_after = false;
            continue;
        }
        let words = words.trim_start_matches(|c: char| c.is_ascii_digit() || "-*. ".contains(c)).replace("**", "");
        let sentence = Cued::new(&words);
        if let Some(last) = found.last_mut().filter(|_| is_just_after && sentence.next(&[Cue::Because], 0).is_some()) {
            (last.reason, last.is_firm) = (part(&words), true);
        }
        let statement = read(role, &sentence).map(|statement| Statement { start: range.start, ..statement });
        is_just_after = statement.is_some();
        found.extend(statement);
    }
    found
}

/// The cue that makes a sentence a decision, and whether it is firm.
fn trigger(role: Role, sentence: &Cued) -> Option<(Cue, Range<usize>, bool)> {
    let anywhere = |cues: &[Cue]| sentence.within(cues, 0..usize::MAX).map(|(cue, at)| (cue, at, true));
    // In "since it was renamed, …" the work is the reason, and has none.
    let is_grounded =
        |at: &Range<usize>| sentence.after(Cue::Because, at.end).is_some() || sentence.has(Cue::InPlaceOf);
    let told = anywhere(&[Cue::Chose]).or_else(|| sentence.next(&[Cue::Labels], 0).map(|(cue, at)| (cue, at, true)));
    // In "we decided to drop it", it is the verb that says what was decided.
    let told = told.map(|(cue, at, _)| {
        let after = at.end + if sentence.text[at.end..].starts_with(" to ") { 3 } else { 0 };
        let (cue, at) = sentence.next(VERBS, after).unwrap_or((cue, at));
        (cue, at, true)
    });
    if role == Role::User {
        let resolves = sentence.after(Cue::Resolves, 0);
        let verb = resolves.as_ref().and_then(|at| sentence.next(VERBS, at.end)).or_else(|| sentence.next(VERBS, 0));
        let is_weighed = resolves.is_some() || is_grounded(&(0..0)) || sentence.has(Cue::Instead);
        let verb = verb.map(|(cue, at)| {
            (cue, at, cue != Cue::Adds && (is_weighed || cue != Cue::Drops && sentence.text.len() <= AN_ORDER))
        });
        let otherwise = resolves.filter(|_| sentence.has(Cue::Instead)).map(|at| (Cue::Chooses, at, true));
        return told.or_else(|| anywhere(&[Cue::Refuses, Cue::Prefers])).or(verb).or(otherwise);
    }
    let work = || sentence.next(VERBS, 0).or_else(|| sentence.within(&[Cue::Did, Cue::Prefers], 0..usize::MAX));
    // "Now replace it, since…" is the agent telling itself its next step.
    let is_step = role == Role::Agent
        && sentence.within(&[Cue::Fillers], 0..1).is_some_and(|(_, filler)| {
            sentence.within(&[Cue::Did], filler.clone()).is_none() && sentence.next(VERBS, filler.end).is_some()
        });
    let work = || work().map(|(cue, at)| (cue, at.clone(), is_grounded(&at) && cue != Cue::Adds && !is_step));
    // Advice to test or to look into something is no choice between ways.
    let is_choice = |at: &Range<usize>| {
        is_grounded(at) || sentence.within(&[VERBS, &[Cue::Options]].concat(), at.start..at.end + 2).is_some()
    };
    told.or_else(|| anywhere(&[Cue::Recommends]).filter(|(_, at, _)| is_choice(at))).or_else(work)
}

fn read(role: Role, sentence: &Cued) -> Option<Statement> {
    let (cue, at, is_firm) = trigger(role, sentence)?;
    let (text, object) = (sentence.text, sentence.clause(at.end));
    // "hooks_test.go:44: should use…" is a test speaking.
    let is_log = text.split(' ').next()?.split(':').skip(1).any(|part| part.parse::<u32>().is_ok());
    let is_chore = sentence.within(&[Cue::Chores], at.end..object.end + 1).is_some();
    let least = if role == Role::User { 1 } else { 2 };
    if is_log
        || is_chore
        || sentence.within(&[Cue::Retracts, Cue::Announces], at.end..usize::MAX).is_some()
        || sentence.within(&[Cue::Hedges], 0..at.start).is_some()
        || Query::subject(&text[at.end..]).terms.len() < least
    {
        return None;
    }
    let alternative = sentence.after(Cue::InPlaceOf, 0).map(|cue| sentence.clause(cue.end));
    let (taken, dropped) = match (cue, sentence.after(Cue::Replacement, at.end)) {
        (Cue::Replaces, Some(with)) => (Some(sentence.clause(with.end)), Some(at.end..object.end.min(with.start))),
        (Cue::Replaces, None) => (None, None),
        (Cue::Drops | Cue::Refuses, _) => (None, Some(object)),
        _ => (Some(object), alternative),
    };
    let because = sentence.after(Cue::Because, at.end);
    let subject = |clause: &Option<Range<usize>>| Subject::of(sentence, clause.clone()?, is_firm);
    let (takes, drops) = (subject(&taken), subject(&dropped));
    // In a report of work, "instead of `Name`" is about one place where the name is used, and not about the name.
    let is_local = role != Role::User && cue == Cue::Did && drops.as_ref().is_some_and(Subject::is_name);
    let drops = drops.filter(|drops| !is_local && takes.as_ref().is_none_or(|takes| takes.key != drops.key));
    (is_firm || takes.is_some() || drops.is_some()).then(|| Statement {
        start: 0,
        conclusion: part(&text[..because.as_ref().map_or(text.len(), |because| because.start)]),
        reason: because.map(|because| part(&text[because.start..])).unwrap_or_default(),
        rejected: dropped.map(|dropped| part(&text[dropped])).unwrap_or_default(),
        is_firm,
        is_proposal: cue == Cue::Recommends || role == Role::Plan,
        takes,
        drops,
    })
}

fn part(words: &str) -> String {
    text::line(words.trim_matches([' ', ',', '.', '，', '。']), LONGEST_PART)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn firm(role: Role, text: &str) -> String {
        let firm = statements(role, text).into_iter().filter(|statement| statement.is_firm);
        text::list(firm.map(|it| format!("{}|{}|{}", it.conclusion, it.reason, it.rejected)))
    }

    #[test]
    fn a_decision_has_its_conclusion_its_reason_and_its_alternative() {
        for (role, text, expected) in [
            (
                Role::User,
                "ok, lets use SQLite instead of Redis because it is one file",
                "ok, lets use SQLite instead of Redis|because it is one file|Redis",
            ),
            (
                Role::User,
                "Switch from npm to pnpm. Because installs are slow.",
                "Switch from npm to pnpm|Because installs are slow|npm",
            ),
            (Role::User, "I don’t want a changelog, thanks", "I don’t want a changelog, thanks||a changelog"),
            (
                Role::Agent,
                "- **I chose** BLAKE3 hashes rather than SHA-256.",
                "I chose BLAKE3 hashes rather than SHA-256||SHA-256",
            ),
            (Role::User, r#""Which port?"="8080 (Recommended)", "Commit now?"="Yes""#, "Which port? → 8080||"),
            (Role::User, "We decided not to use JWT for logins.", "We decided not to use JWT for logins||JWT"),
            (Role::User, "token_location: Header only", "token_location → Header only||"),
            (
                Role::User,
                "Wir nehmen SQLite statt Redis, weil es reicht.",
                "Wir nehmen SQLite statt Redis|weil es reicht|Redis",
            ),
            (Role::User, "我们决定用SQLite而不是Redis，因为更简单。", "我们决定用SQLite而不是Redis|因为更简单|Redis"),
        ] {
            assert_eq!(firm(role, text), expected);
        }
    }

    #[test]
    fn questions_headings_adjectives_conditions_and_code_decide_nothing() {
        for text in [
            "Should we use Redis instead of SQLite?",
            "## Decision: use Redis instead of SQLite",
            "The selected row is highlighted, and the chosen file opens.",
            "If it is slow, we should use Redis instead of SQLite.",
            "```\nuse redis instead of sqlite because it is fast\n```",
            "It shows the id instead of the name.",
            "Both checks now use `time.Since(start)` for the age.",
            "A colleague said we should use Jest instead of Vitest.",
            "We should use Jest instead of Vitest, or no, forget it.",
            "Keep in mind that the use case is small.",
        ] {
            assert_eq!([Role::User, Role::Agent, Role::Plan].map(|role| firm(role, text)), ["", "", ""], "{text}");
        }
    }

    #[test]
    fn only_plain_assent_approves() {
        assert!(["yes please", "OK. Then update the docs.", "ok, do that and add a test"].into_iter().all(is_approval));
        assert!(
            !["ok I need to sleep on that", "Yes that is a bad idea", "sure?", "yesterday"]
                .into_iter()
                .any(is_approval)
        );
    }

    proptest::proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn any_mix_of_cues_is_read(text in "(let's |use |replace |with |instead of |because |`a_long_name`|, |\\. |é|因为|→|\"=\"|\"){0,14}") {
            assert!(statements(Role::User, &text).iter().all(|statement| text.is_char_boundary(statement.start)));
        }
    }
}
