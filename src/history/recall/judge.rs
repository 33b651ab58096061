//! Applies the filters, and what is known of a passage besides its words.

use strum::VariantArray;

use super::Question;
use crate::history::Role;
use crate::history::index::branch_label;
use crate::history::projects::{PlaceId, Standing};
use crate::search::TermSet;
use crate::search::index::{Address, Label, Snapshot};
use crate::time::{Moment, Period};

/// For passages of a harness, a project or a time that the question names. It may name them by chance, or wrongly.
const NAMED_HARNESS: f32 = 1.2;
const NAMED_PROJECT: f32 = 1.2;
const NAMED_TIME: f32 = 1.6;
/// What happened at one time is often told of in the days after it.
const SOON_AFTER: f32 = 1.3;
const SOON: i64 = 14 * 86_400_000;
/// For other projects, when this one is only preferred.
const ELSEWHERE: f32 = 0.8;
/// A prompt this many seconds old is most likely the one that the caller is trying to answer.
const JUST_ASKED: u64 = 120;
const ECHO: f32 = 0.3;

/// Summaries restate, and reports and tasks are long and name everything, so they yield to what was said first-hand.
fn weight(role: Role) -> f32 {
    match role {
        Role::User | Role::Agent | Role::Plan | Role::Title => 1.0,
        Role::Error => 0.9,
        Role::Report | Role::Summary | Role::Commit => 0.85,
        Role::Task | Role::Edit => 0.7,
    }
}

pub struct Judge<'a> {
    index: &'a Snapshot,
    question: &'a Question<'a>,
    branch: Option<u64>,
    now: u64,
}

#[derive(Debug, Clone, Copy)]
pub struct Verdict {
    /// False if it is only there to be widened to.
    pub is_within: bool,
    pub role: Role,
    /// What to multiply its scores by.
    pub lean: f32,
    /// The question's terms that are true of it, whether or not it holds them.
    pub terms: TermSet,
}

impl<'a> Judge<'a> {
    pub fn new(index: &'a Snapshot, question: &'a Question) -> Self {
        let branch = question.filter.branch.as_deref().map(branch_label);
        Self { index, question, branch, now: Moment::now().0 as u64 / 1000 }
    }

    /// `None` if the passage may not be shown.
    pub fn judge(&self, passage: Address) -> Option<Verdict> {
        let Question { filter, own, scope, cues, prefers_project, roles, .. } = self.question;
        // Reading a label is the cost here, so each is read only if it matters. The index keeps whole seconds.
        let label = |label| self.index.label(passage, label);
        let at = || Moment(label(Label::Second) as i64 * 1000);
        let is_live = own.is_some_and(|own| label(Label::Session) as i64 == own.row && at() >= own.compacted);
        let passes = (filter.period == Period::ALWAYS
            || filter.period.contains(at())
            || filter.period.contains(Moment(at().0 + 999)))
            && filter.harness.is_none_or(|harness| label(Label::Harness) == harness as u64)
            && scope.admits(|| label(Label::Session) as i64)
            && self.branch.is_none_or(|branch| label(Label::Branch) == branch)
            && filter.sessions.as_ref().map_or(!is_live, |rows| rows.contains(&(label(Label::Session) as i64)));
        let role = *Role::VARIANTS
            .get(label(Label::Role) as usize)
            .filter(|role| passes && (roles.is_empty() || roles.contains(role)))?;
        let place = label(Label::Place) as PlaceId;
        let (is_within, lean) = match scope.standing(place) {
            Standing::Within => (true, weight(role)),
            Standing::Elsewhere if *prefers_project => (true, weight(role) * ELSEWHERE),
            Standing::Elsewhere => (false, weight(role)),
            Standing::Hidden => return None,
        };
        let mut verdict = Verdict { is_within, role, lean, terms: TermSet::default() };
        let mut favour = |factor: f32, terms: TermSet| {
            verdict.lean *= factor;
            verdict.terms = verdict.terms.union(terms);
        };
        if let Some(terms) = cues.projects.get(&place) {
            favour(NAMED_PROJECT, *terms);
        }
        if let Some((_, terms)) = cues.harness.filter(|(harness, _)| label(Label::Harness) == *harness as u64) {
            favour(NAMED_HARNESS, terms);
        }
        match cues.period {
            Some((period, terms)) if period.contains(at()) => favour(NAMED_TIME, terms),
            Some((period, terms)) if (0..SOON).contains(&at().0.saturating_sub(period.end.0)) => {
                favour(SOON_AFTER, terms)
            }
            _ => {}
        }
        if role == Role::User && label(Label::Second).abs_diff(self.now) < JUST_ASKED {
            favour(ECHO, TermSet::default());
        }
        Some(verdict)
    }
}
