use schemars::JsonSchema;
use serde::Deserialize;

use super::digest::Digest;
use super::left_off::{self, LeftOff};
use crate::error::Result;
use crate::history::decisions::Standing;
use crate::operations::frame::LARGEST_BUDGET;
use crate::operations::{Context, Effect, Operation, Said};
use crate::text;

const USUAL_BUDGET: usize = 4000;
const BUDGETS: std::ops::RangeInclusive<usize> = 1000..=LARGEST_BUDGET;

/// Give another agent a brief of a session to carry on from: its goal, where it stopped, what was decided, what was
/// changed and what still fails.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Handoff {
    /// A session. Default the latest of this branch and worktree.
    id: Option<String>,
    /// The project whose latest session it is, by its name, folder or remote.
    project: Option<String>,
    /// The most characters to give. Default 4000, from 1000 to 32000.
    budget: Option<usize>,
}

impl Operation for Handoff {
    const NAME: &str = "handoff";
    const EFFECT: Effect = Effect::Read;
    const COMMANDS: &[&str] = &["handoff"];
    const POSITIONAL: &[&str] = &["id"];

    type Output = Said;

    fn run(self, cx: &Context) -> Result<Said> {
        let (session, scope) = left_off::named_or_likeliest(cx, self.id.as_deref(), self.project.as_deref())?;
        let budget = self.budget.unwrap_or(USUAL_BUDGET).clamp(*BUDGETS.start(), *BUDGETS.end());
        let left_off = LeftOff::of(cx, &session, budget * 2 / 5)?;
        let digest = Digest::new(cx, &scope, session, budget / 6)?;
        let Digest { session, request, decisions, files, published, still_failing, .. } = &digest;

        let last = left_off.iter().flat_map(|it| [&it.request].into_iter().chain(&it.answer));
        let holding = decisions.iter().rev().filter(|decision| decision.standing == Standing::Decided);
        let sections: [(&str, Vec<String>); 6] = [
            ("Goal", request.iter().map(ToString::to_string).collect()),
            (
                "Where it stopped",
                last.filter(|it| request.as_ref().is_none_or(|first| first.id != it.id))
                    .map(ToString::to_string)
                    .collect(),
            ),
            ("Still failing", still_failing.iter().map(|command| format!("{command:.120}")).collect()),
            ("Decided, by heuristic", holding.map(|it| text::line(&it.to_string(), budget / 12)).collect()),
            ("Edited", files.chunks(4).map(|files| text::line(&text::list(files), 400)).collect()),
            ("Published", published.clone()),
        ];
        let mut brief =
            format!("Handoff from {} of {}, as {}.\n", session.provenance(), session.updated, text::QUOTED_HISTORY);
        let end = format!("\nNext: load {} to read all of it.", session.id);
        let mut left = budget.saturating_sub(brief.len() + end.len() + cx.notes_length() + 1);
        // Line by line in turn, so that a long section leaves room for the others.
        let mut kept = vec![String::new(); sections.len()];
        for n in 0..sections.iter().map(|(_, lines)| lines.len()).max().unwrap_or_default() {
            for ((heading, lines), kept) in sections.iter().zip(&mut kept) {
                let Some(line) = lines.get(n) else { continue };
                let line = if kept.is_empty() { format!("\n{heading}:\n{line}\n") } else { format!("{line}\n") };
                if let Some(rest) = left.checked_sub(line.len()) {
                    (left, *kept) = (rest, format!("{kept}{line}"));
                }
            }
        }
        brief.extend(kept.into_iter().chain([end]));
        Ok(Said { text: brief })
    }
}
