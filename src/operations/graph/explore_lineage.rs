use std::fmt;

use foldhash::HashSet;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::get_topology::Relative;
use crate::error::Result;
use crate::history::archive::Session;
use crate::history::lineage::{self, Descent};
use crate::operations::{Context, Effect, Operation, Reply};
use crate::text;

const USUAL_LIMIT: usize = 25;
const MOST: usize = 200;

/// Show the whole tree of sessions that one belongs to: subagents, forks, plans carried out and manual links.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct ExploreLineage {
    /// A session. Default the caller's own.
    id: Option<String>,
    /// The most sessions to give. Default 25, at most 200.
    limit: Option<usize>,
}

impl Operation for ExploreLineage {
    const NAME: &str = "explore_lineage";
    const EFFECT: Effect = Effect::Read;
    const COMMANDS: &[&str] = &["lineage"];
    const POSITIONAL: &[&str] = &["id"];

    type Output = Tree;

    fn run(self, cx: &Context) -> Result<Tree> {
        let scope = cx.scope(Some("*"))?;
        let asked = cx.named_or_own_session(&scope, self.id.as_deref())?;
        // Transcripts can name each other in a ring, so no session is visited twice, going up or coming down.
        let mut root = asked.clone();
        let mut line = HashSet::from_iter([asked.row]);
        while let Some(parent) = Relative::all(cx, &scope, lineage::parents(cx.db, root.row)?)?
            .into_iter()
            .find(|it| line.insert(it.session.row))
        {
            root = parent.session;
        }
        let mut sessions = Vec::new();
        let mut seen = HashSet::from_iter([root.row]);
        let mut waiting = vec![Node { depth: 0, link: None, session: root }];
        let most = self.limit.unwrap_or(USUAL_LIMIT).clamp(1, MOST);
        while let Some(node) = waiting.pop_if(|_| sessions.len() < most) {
            let mut children = Relative::all(cx, &scope, lineage::children(cx.db, node.session.row)?)?;
            children.retain(|child| seen.insert(child.session.row));
            // The way to the session that was asked about comes first, so that the limit does not cut it off.
            children.sort_by_key(|child| !line.contains(&child.session.row));
            let depth = node.depth + 1;
            waiting.extend(children.into_iter().rev().map(|it| Node {
                depth,
                link: Some(it.link),
                session: it.session,
            }));
            sessions.push(node);
        }
        Ok(Tree { sessions, is_cut: !waiting.is_empty(), asked: asked.row })
    }
}

#[derive(Serialize)]
pub struct Tree {
    /// Each before its children.
    sessions: Vec<Node>,
    is_cut: bool,
    #[serde(skip)]
    asked: i64,
}

#[derive(Serialize)]
struct Node {
    depth: usize,
    link: Option<Descent>,
    session: Session,
}

impl fmt::Display for Tree {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        writeln!(out, "Lineage, as {}:", text::QUOTED_HISTORY)?;
        for Node { depth, link, session } in &self.sessions {
            let marks = link.iter().map(Descent::to_string).chain((session.row == self.asked).then(|| "asked".into()));
            writeln!(
                out,
                "{}{session}{}",
                "  ".repeat(*depth),
                marks.map(|mark| format!(" [{mark}]")).collect::<String>()
            )?;
        }
        Ok(())
    }
}

impl Reply for Tree {
    fn next(&self) -> Option<&str> {
        Some(if self.is_cut { "describe a session, or raise the limit for the rest." } else { "describe a session." })
    }
}
