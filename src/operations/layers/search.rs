use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::catalog::Found;
use crate::error::{Error, Result};
use crate::history::projects::Reach;
use crate::history::recall::{self, Hit, Question, Recalled};
use crate::ids::{Kind, named};
use crate::operations::past::{FindActions, ListSessions, Narrowing};
use crate::operations::servers::Reacher;
use crate::operations::{Any, Context, Effect, Operation, Reply};
use crate::search::Query;
use crate::text;

const BUDGET: usize = 4000;
const USUAL_LIMIT: usize = 5;
const MOST_HITS: usize = 50;
/// What each hit beyond the usual number adds to the budget.
const ROOM_PER_HIT: usize = 500;
/// Beside history, cards are a pointer and no more.
const CARDS_BESIDE_HISTORY: usize = 3;
/// The room for history's nearest leads, when it is a card that matches.
const LEADS: usize = 700;
/// This many times the cards asked for are considered, when some may turn out to be unavailable.
const SPARE: usize = 3;
/// The first lines and the last, at their longest.
const FRAME: usize = 330;

named! {
    #[derive(Default)]
    Corpus, "something to search in" {
        #[default]
        All,
        Cards,
        History,
        Decisions,
        Actions,
    }
}

/// Find what any agent on this machine already said, decided, edited or ran, and which tools, skills and documents
/// exist. Gives the answering passage and its source.
///
/// History hits are grouped by session. A reply that begins `No strong match` lists only the nearest leads. An empty
/// query lists the latest sessions that pass the filters, and so does one that is only a day, a week or a branch.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Search {
    /// A question, keywords, an identifier, a path or a pasted error.
    ///
    /// Double quotes ask for a phrase.
    query: String,
    /// Default all.
    #[serde(default)]
    r#in: Corpus,
    /// Default this one; "*" for all.
    ///
    /// Another is named by its name, folder or remote.
    project: Option<String>,
    /// Default 5.
    ///
    /// At most 50.
    limit: Option<usize>,
    /// kind, harness, since, until, branch, session. See op:search.
    #[serde(default)]
    filters: Filters,
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
struct Filters {
    /// Only cards of this kind.
    kind: Option<Kind>,
    /// Also cards that servers.yaml disables.
    include_disabled: bool,
    /// Of servers and tools, only those known to work. Stale ones that were probed before are probed again.
    available_only: bool,
    #[serde(flatten)]
    history: Narrowing,
}

impl Operation for Search {
    const NAME: &str = "search";
    const EFFECT: Effect = Effect::Read;
    const COMMANDS: &[&str] = &["search"];
    const POSITIONAL: &[&str] = &["query"];

    type Output = Any;

    fn run(self, cx: &Context) -> Result<Any> {
        if self.limit == Some(0) {
            return Err(Error::Arguments("`limit` is at least 1.".into()));
        }
        let corpus = match self.r#in {
            Corpus::All if self.filters.kind.is_some() => Corpus::Cards,
            Corpus::All if self.filters.history != Narrowing::default() => Corpus::History,
            corpus => corpus,
        };
        let Self { query, project, limit, filters, .. } = &self;
        let (project, limit, narrowing) = (project.clone(), *limit, filters.history.clone());
        match corpus {
            Corpus::Actions => {
                cx.delegate(FindActions { query: Some(query.clone()), project, limit, narrowing, ..Default::default() })
            }
            Corpus::Cards => self.find(cx, corpus).map(Any::new),
            _ if query.trim().is_empty() => cx.delegate(ListSessions { project, limit, narrowing, offset: 0 }),
            _ => match narrowing.pointed_at_by(query, cx, project.as_deref())? {
                Some(narrowing) => cx.delegate(ListSessions { project, limit, narrowing, offset: 0 }),
                None => self.find(cx, corpus).map(Any::new),
            },
        }
    }
}

impl Search {
    fn find(&self, cx: &Context, corpus: Corpus) -> Result<Results> {
        let query = Query::parse(&self.query);
        let limit = self.limit.unwrap_or(USUAL_LIMIT).min(MOST_HITS);
        let budget = BUDGET + limit.saturating_sub(USUAL_LIMIT) * ROOM_PER_HIT - FRAME;
        let mut results = Results::default();
        if matches!(corpus, Corpus::All | Corpus::Cards) {
            let catalog = cx.catalog()?;
            match catalog.manifest() {
                Err(error) if corpus == Corpus::Cards => return Err(error),
                Err(error) => cx.note(error.to_string()),
                Ok(_) => {}
            }
            let most = if corpus == Corpus::All { limit.min(CARDS_BESIDE_HISTORY) } else { limit };
            let spare = if self.filters.available_only { SPARE } else { 1 };
            results.cards = catalog.search(&query, self.filters.kind, self.filters.include_disabled, most * spare)?;
            if self.filters.available_only {
                Reacher::keep_available(cx, &catalog, &mut results.cards, |found| &found.entry)?;
                results.cards.truncate(most);
            }
            if let Some(top) = results.cards.iter_mut().find(|found| found.entry.id.kind == Kind::Tool) {
                top.arguments = catalog.card(&top.entry, &cx.redactor).ok().and_then(|card| card.signature());
            }
        }
        let is_card_strong = results.cards.iter().any(|found| found.is_strong);
        if corpus != Corpus::Cards {
            self.recall(cx, corpus, &query, limit, budget, &mut results)?;
        }
        results.is_strong |= is_card_strong;
        if results.hits.is_empty() && self.filters.history != Narrowing::default() {
            cx.note("The filters may be what leaves nothing. An empty query lists the sessions that pass them.");
        }
        results.next = next(cx, &results);
        Ok(results)
    }

    fn recall(
        &self,
        cx: &Context,
        corpus: Corpus,
        query: &Query,
        limit: usize,
        budget: usize,
        results: &mut Results,
    ) -> Result<()> {
        if corpus == Corpus::Decisions {
            cx.note("Decisions are not extracted yet, so these are the best passages of history.");
        }
        let scope = self.filters.history.scope(cx, self.project.as_deref())?;
        let filter = self.filters.history.resolve(cx, &scope)?;
        let own = cx.own_session(&scope)?;
        let is_card_strong = results.cards.iter().any(|found| found.is_strong);
        let cards: usize = results.cards.iter().map(|found| found.to_string().len() + 1).sum();
        let budget = budget.saturating_sub(cards + cx.notes_length());
        let weak_budget = if is_card_strong { LEADS } else { budget };
        let question =
            Question { query, scope: &scope, filter: &filter, own: own.as_ref(), limit, budget, weak_budget };
        let Recalled { hits, is_strong, better_in } =
            cx.read_index(|index| recall::recall(cx.db, index, &question))?.unwrap_or_default();
        if is_strong || is_card_strong {
            results.cards.retain(|found| found.is_strong);
        }
        *results = Results { is_strong, hits, better_in, reach: Some(scope.reach), ..std::mem::take(results) };
        results.is_history_weak = !is_strong;
        Ok(())
    }
}

fn next(cx: &Context, results: &Results) -> String {
    let widen = if cx.is_command() { "--all-projects" } else { "project \"*\"" };
    let card =
        results.cards.first().filter(|card| card.is_strong && results.is_history_weak || results.hits.is_empty());
    match (&results.better_in, card, results.hits.first()) {
        (Some(project), ..) => {
            format!("project {} matches better; search again with {widen}.", text::line(project, 40))
        }
        (_, Some(card), _) => format!("{} for details, or load it.", cx.step("describe", &card.entry.id, Value::Null)),
        (_, _, Some(hit)) => format!("{} for the turns around it.", cx.step("load", &hit.best, Value::Null)),
        _ if matches!(results.reach, Some(Reach::Project(_))) => format!("try other words, or {widen}."),
        _ => "try other words, or map for what there is.".into(),
    }
}

#[derive(Default, Serialize)]
struct Results {
    is_strong: bool,
    #[serde(flatten)]
    reach: Option<Reach>,
    cards: Vec<Found>,
    hits: Vec<Hit>,
    /// A project outside the scope that matches well, when nothing inside does.
    better_in: Option<String>,
    #[serde(skip)]
    is_history_weak: bool,
    #[serde(skip)]
    next: String,
}

impl fmt::Display for Results {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        if !self.is_strong {
            let searched = self.reach.as_ref().map_or("the cards".into(), Reach::to_string);
            writeln!(
                out,
                "No strong match in {searched}.{}",
                if Reply::is_empty(self) { "" } else { " Nearest leads:" }
            )?;
        }
        if !self.cards.is_empty() {
            writeln!(out, "Cards:")?;
            self.cards.iter().try_for_each(|found| writeln!(out, "{found}"))?;
            writeln!(out)?;
        }
        if let Some(reach) = self.reach.as_ref().filter(|_| !self.hits.is_empty()) {
            let heading = if self.is_strong && self.is_history_weak { "Weaker leads from" } else { "From" };
            writeln!(out, "{heading} {reach}, as {}:", text::QUOTED_HISTORY)?;
        }
        self.hits.iter().try_for_each(|hit| write!(out, "\n{hit}"))
    }
}

impl Reply for Results {
    fn next(&self) -> Option<&str> {
        Some(&self.next)
    }

    fn is_empty(&self) -> bool {
        self.cards.is_empty() && self.hits.is_empty()
    }
}
