//! Puts one question to the cards and to history, and shares the reply's room between them.

use std::time::Instant;

use super::{Corpus, Results, Search, judged};
use crate::catalog::embedding::Backlog;
use crate::catalog::{self, CardQuestion, Catalog, Found};
use crate::downstream::Snapshot;
use crate::error::Result;
use crate::history::recall::{self, Cues, Question, Recalled};
use crate::ids::Kind;
use crate::models::hosted::Job;
use crate::operations::Context;
use crate::operations::past::Narrowing;
use crate::operations::servers::Reacher;
use crate::search::Query;
use crate::search::rerank::{RERANKED, Reranker};
use crate::search::vectors::Meaning;
use crate::settings::Weights;
use crate::text;

const HEURISTIC: &str =
    "Decisions are heuristic: found by wording, not judged by a model. The rest is the best reasoning.";

const BUDGET: usize = 4000;
const USUAL_LIMIT: usize = 5;
pub const MOST_HITS: usize = 50;
/// What each hit beyond the usual number adds to the budget.
const ROOM_PER_HIT: usize = 500;
/// Beside history, cards are a pointer and no more.
const CARDS_BESIDE_HISTORY: usize = 3;
/// The room for history's nearest leads, when it is a card that matches.
const LEADS: usize = 700;
/// This many times the cards asked for are considered, when some may turn out to be unavailable.
const SPARE: usize = 3;
/// The first lines and the last at their longest, without the two names of the scope.
const FRAME: usize = 205;

impl Search {
    pub fn find(&self, cx: &Context, weights: &Weights) -> Result<Results> {
        let model =
            if self.filters.semantic { cx.model(!self.filters.local && !self.filters.embeds_here)? } else { None };
        let hosted = |job, asked| if self.filters.local { Ok(None) } else { cx.hosted(job, asked) };
        let service = hosted(Job::Reranker, self.filters.rerank.as_deref())?;
        let asked = if self.r#in == Corpus::Cards { &catalog::as_task(&self.query) } else { &self.query };
        let query = &Query::parse(asked).following(&Query::subject(&self.filters.previous));
        let text = &*format!("{asked} {}", self.filters.previous);
        let limit = self.limit.unwrap_or(USUAL_LIMIT).min(MOST_HITS);
        let narrowing = &self.filters.history;
        let scope = (self.r#in != Corpus::Cards).then(|| narrowing.scope(cx, self.project.as_deref())).transpose()?;
        let cues = scope.as_ref().map(|scope| Cues::read(text, query, Some(scope))).unwrap_or_default();
        if model.is_some() && cx.is_command() {
            // What needs no model is done while it loads.
            if scope.is_some() {
                cx.read_index(|_| Ok(()))?;
            }
            if matches!(self.r#in, Corpus::All | Corpus::Cards) {
                cx.catalog()?;
            }
        }
        let until = Instant::now() + cx.settings.timeouts.vendor;
        let typed = format!("{} {}", self.query, self.filters.previous);
        let typed = typed.trim();
        let gist = if cues.subject.is_empty() { text } else { &cues.subject };
        let meaning = cx.meaning(model.as_ref(), typed, gist, until)?;
        let reranker = service.as_ref().map(|service| Reranker { service, query: typed, until, failure: None.into() });
        let meaning = meaning.as_ref().filter(|_| !query.terms.is_empty());

        let mut results = Results::default();
        if matches!(self.r#in, Corpus::All | Corpus::Cards) {
            let reranker = reranker.as_ref().filter(|_| self.r#in == Corpus::Cards);
            results.cards =
                self.cards(cx, text, query, meaning, weights, reranker.map_or(limit, |_| limit.max(RERANKED)))?;
            if let Some(reranker) = reranker {
                judged::cards(cx, reranker, &mut results.cards)?;
            }
            results.cards.truncate(limit);
        }
        let is_card_strong = results.cards.iter().any(|found| found.is_strong);
        if let Some(scope) = &scope {
            let judge = if self.r#in == Corpus::Decisions { hosted(Job::Judge, None)? } else { None };
            if self.r#in == Corpus::Decisions && judge.is_none() {
                cx.note(HEURISTIC);
            }
            if let Some(meaning) = meaning {
                cx.note_unembedded_turns(&meaning.model)?;
            }
            let filter = &narrowing.resolve(cx, scope)?;
            let own = cx.own_session(scope)?;
            let cards: usize = results.cards.iter().map(|found| found.to_string().len() + 1).sum();
            let budget = BUDGET + limit.saturating_sub(USUAL_LIMIT) * ROOM_PER_HIT - FRAME;
            let reach = if self.filters.prefer_project { scope.reach.widened() } else { scope.reach.clone() };
            let budget = budget.saturating_sub(cards + 2 * reach.to_string().len() + cx.notes_length());
            let question = Question {
                text,
                query,
                cues: &cues,
                meaning,
                reranker: reranker.as_ref(),
                weights,
                scope,
                prefers_project: self.filters.prefer_project,
                roles: self.filters.roles,
                wants_decisions: self.r#in == Corpus::Decisions,
                filter,
                own: own.as_ref(),
                limit,
                budget,
                weak_budget: if is_card_strong { LEADS } else { budget },
            };
            let Recalled { mut hits, is_strong, better_in, respelt } =
                cx.read_index(|index| recall::recall(cx.db, index, &question))?.unwrap_or_default();
            if let Some(judge) = &judge
                && cx.or_local(judged::decisions(cx, judge, typed, &mut hits, until))?.is_none()
            {
                cx.note(HEURISTIC);
            }
            if let Some(note) = respelt {
                cx.note(note);
            }
            if is_strong || is_card_strong {
                results.cards.retain(|found| found.is_strong);
            } else if !hits.is_empty() {
                // Some operation is always a little like the question.
                results.cards.retain(|found| found.entry.id.kind != Kind::Op);
            }
            results =
                Results { is_strong, hits, better_in, reach: Some(reach), is_history_strong: is_strong, ..results };
        }
        cx.or_local(reranker.and_then(|it| it.failure.take()).map_or(Ok(()), Err))?;
        results.is_strong |= is_card_strong;
        if results.hits.is_empty() && *narrowing != Narrowing::default() {
            cx.note("The filters may be what leaves nothing. An empty query lists the sessions that pass them.");
        }
        Ok(results.with_next_step(cx))
    }

    fn cards(
        &self,
        cx: &Context,
        text: &str,
        query: &Query,
        meaning: Option<&Meaning>,
        weights: &Weights,
        limit: usize,
    ) -> Result<Vec<Found>> {
        let (catalog, filters) = (cx.catalog()?, &self.filters);
        match catalog.manifest() {
            Err(error) if self.r#in == Corpus::Cards => return Err(error),
            Err(error) => cx.note(error.to_string()),
            Ok(_) => {}
        }
        let most = if self.r#in == Corpus::All { limit.min(CARDS_BESIDE_HISTORY) } else { limit };
        let limit = most * if filters.available_only { SPARE } else { 1 };
        let kind = filters.kind;
        let with_disabled = filters.include_disabled;
        let mut cards = catalog.search(
            cx.db,
            &CardQuestion { text, query, meaning, weights, usage: &|| cx.usage(), kind, with_disabled, limit },
        )?;
        if filters.available_only {
            Reacher::keep_available(cx, &catalog, &mut cards, |found| &found.entry)?;
            cards.truncate(most);
        }
        if let Some(top) = cards.iter_mut().find(|found| found.entry.id.kind == Kind::Tool) {
            top.arguments = catalog.card(&top.entry, &cx.redactor).ok().and_then(|card| card.signature());
        }
        if self.r#in == Corpus::Cards && cards.iter().all(|found| !found.is_strong || found.entry.id.kind == Kind::Op) {
            note_unprobed(cx, &catalog)?;
        }
        // A server embeds new cards within moments, so it does not look for any but those in hand.
        let waiting =
            meaning.filter(|_| cx.is_command()).map(|it| Backlog::of(cx.db, catalog.index, &it.model)).transpose()?;
        if waiting.is_some_and(|waiting| waiting.len() > 0)
            || meaning.is_some() && cards.iter().any(|found| found.likeness.is_none())
        {
            cx.note("Some cards can be found by keyword only, until embedded; see `acg models`.");
        }
        Ok(cards)
    }
}

fn note_unprobed(cx: &Context, catalog: &Catalog) -> Result<()> {
    let mut unprobed = 0;
    for server in catalog.list(Some(Kind::Server), false)?.iter().filter(|server| server.status.is_none()) {
        unprobed += usize::from(Snapshot::of(cx.db, &server.key())?.is_none());
    }
    if unprobed > 0 {
        let servers = text::count(unprobed, "server");
        cx.note_for_owner(format!("The tools of {servers} are unknown until `acg servers probe --all` lists them."));
    }
    Ok(())
}
