use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::habits::Habit;
use crate::error::Result;
use crate::ids::{CardId, Kind};
use crate::operations::{Context, Effect, Operation, Reply};
use crate::text;

/// Two cards go together if so many sessions used both, and that is this share of those that used either.
const SESSIONS: usize = 2;
const SHARE: f32 = 0.3;
const MOST: usize = 5;

/// Propose profiles from the clusters of cards that sessions use together. It writes nothing: the user reviews them.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct RecommendProfiles {}

impl Operation for RecommendProfiles {
    const NAME: &str = "recommend_profiles";
    const EFFECT: Effect = Effect::Read;
    const COMMANDS: &[&str] = &["recommend-profiles"];

    const IS_FOR_PRINCIPALS: bool = false;

    type Output = Proposals;

    fn run(self, cx: &Context) -> Result<Proposals> {
        cx.scope(None)?;
        let usage = cx.usage()?;
        let mut left = Habit::all(cx, &usage, true)?;
        left.sort_by_key(|habit| habit.sessions.len());
        let go_together =
            |a: &Habit, b: &Habit| matches!(a.overlap(b), (both, share) if both >= SESSIONS && share >= SHARE);
        let mut profiles = Vec::new();
        // Each cluster forms around the most used card that is left, so that no chain of pairs joins everything.
        while let Some(centre) = left.pop().filter(|_| profiles.len() < MOST) {
            let members: Vec<_> = left.extract_if(.., |other| go_together(&centre, other)).collect();
            let sessions =
                centre.sessions.iter().filter(|it| members.iter().any(|member| member.sessions.contains(*it))).count();
            let cards = [&centre].into_iter().chain(members.iter().rev()).map(|habit| habit.entry.id.clone()).collect();
            let name = centre.entry.id.name.replace(|c: char| !c.is_alphanumeric(), "-");
            profiles.extend((sessions > 0).then_some(Proposal { name, cards, sessions }));
        }
        Ok(Proposals { profiles })
    }
}

#[derive(Serialize)]
pub struct Proposals {
    profiles: Vec<Proposal>,
}

#[derive(Serialize)]
struct Proposal {
    name: String,
    cards: Vec<CardId>,
    /// Those that used the first card with another.
    sessions: usize,
}

impl fmt::Display for Proposals {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        if self.profiles.is_empty() {
            return writeln!(out, "Status: collecting. No cards have been used together in {SESSIONS} sessions yet.");
        }
        for Proposal { name, cards, sessions } in &self.profiles {
            let tools = cards.iter().filter(|id| id.kind == Kind::Server).map(|server| server.tool("*").to_string());
            let allow: Vec<_> = cards.iter().map(CardId::to_string).chain(tools).chain(["op:*".into()]).collect();
            writeln!(out, "# profiles/{name}.yaml: used together in {}", text::count(*sessions, "session"))?;
            writeln!(out, "allow: {}\n", serde_json::json!(allow))?;
        }
        Ok(())
    }
}

impl Reply for Proposals {
    fn next(&self) -> Option<&str> {
        (!self.profiles.is_empty()).then_some("the user can save those that they want in the gateway's home.")
    }
}
