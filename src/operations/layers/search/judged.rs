//! A hosted model's second look at what a search has found.

use std::time::Instant;

use crate::catalog::Found;
use crate::error::Result;
use crate::history::archive::StoredTurn;
use crate::history::decisions::{Decision, Standing};
use crate::history::recall::Hit;
use crate::models::hosted::{Service, Stage, Verdict};
use crate::models::{Document, Engine};
use crate::operations::Context;
use crate::operations::frame::Border;
use crate::search::rerank::{RERANKED, Reranker};

const WINDOW: usize = 900;
/// Of a decision's turn, so much before it is shown too.
const LEAD: usize = 200;
const UNLIKELY: f32 = 0.1;

pub fn cards(cx: &Context, reranker: &Reranker, cards: &mut [Found]) -> Result<()> {
    let border = Border::new(cx.db, &cx.machine, &cx.settings, &Engine::Hosted(reranker.service.clone().into()));
    let (catalog, best) = (cx.catalog()?, cards.len().min(RERANKED));
    let document = |Found { entry, .. }: &Found| {
        let passes =
            catalog.card(entry, &cx.redactor).map_or(Ok(false), |it| border.passes_card("", it.path.as_deref()))?;
        let text = if passes { format!("{}: {}", entry.id, entry.description) } else { String::new() };
        Ok(Document { text, windows: Vec::from_iter(Some(0..WINDOW)) })
    };
    let documents: Vec<_> = cards[..best].iter().map(document).collect::<Result<_>>()?;
    reranker.rescore(&mut cards[..best], &documents, |found| &mut found.score);
    cards[..best].sort_by(|a, b| b.score.total_cmp(&a.score));
    Ok(())
}

/// Drops those that are none or beside the point. What is marked as replaced stays so, since the judge sees one turn.
pub fn decisions(cx: &Context, judge: &Service, query: &str, hits: &mut [Hit], until: Instant) -> Result<()> {
    let passage = |decision: &Decision| {
        let text = StoredTurn::get(cx.db, decision.turn)?.map(|turn| turn.text).unwrap_or_default();
        let start = decision.start.saturating_sub(LEAD);
        Ok(judge.scrubber.window(&text, start..start + WINDOW))
    };
    let passages: Vec<_> =
        hits.iter().flat_map(|hit| &hit.decisions).take(RERANKED).map(passage).collect::<Result<_>>()?;
    let mut verdicts = judge.judge_decisions(query, &passages, until)?.into_iter();
    for hit in hits {
        hit.decisions.retain_mut(|decision| {
            let Some(Verdict { stage, relevance }) = verdicts.next() else { return true };
            decision.confidence = Some(relevance);
            decision.standing = match stage {
                _ if decision.mark.is_some() => Standing::Reversed,
                Stage::Reversed => Standing::Reversed,
                // The user's approval is in a later turn.
                Stage::Proposed if decision.approval.is_none() => Standing::Proposed,
                _ => Standing::Decided,
            };
            stage != Stage::Other && relevance >= UNLIKELY
        });
    }
    cx.note(format!("Decisions are found by wording, and judged by {}.", judge.model));
    Ok(())
}
