use std::fmt;

use foldhash::HashSet;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::error::{Result, refuse};
use crate::history::archive::{Session, SessionFilter};
use crate::history::artifacts::{Artifact, Graph, Link};
use crate::ids::Id;
use crate::operations::{Context, Effect, Operation, Reply};
use crate::text;

const USUAL_LIMIT: usize = 25;
const MOST: usize = 200;
const DEEPEST: usize = 4;
/// In a walk of several hops, no node gets more of the limit than this.
const BRANCHING: usize = 5;

/// Walk the links between files, commits, branches, pull requests and sessions, nearest first, within a limit.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct TraverseArtifacts {
    /// file:PATH, commit:HASH, branch:NAME, pr:NUMBER or session:ID. A path, a hash or an address will do.
    pub id: String,
    /// How many hops. Default 2, at most 4.
    pub depth: Option<usize>,
    /// A project's name, folder or remote, or "*" for all. Default this one.
    pub project: Option<String>,
    /// The most links to give. Default 25, at most 200.
    pub limit: Option<usize>,
}

impl Operation for TraverseArtifacts {
    const NAME: &str = "traverse_artifacts";
    const EFFECT: Effect = Effect::Read;
    const COMMANDS: &[&str] = &["traverse"];
    const POSITIONAL: &[&str] = &["id"];

    type Output = Walk;

    fn run(self, cx: &Context) -> Result<Walk> {
        let mut scope = cx.scope(self.project.as_deref())?;
        let filter = &SessionFilter::default();
        let mut meant = Artifact::meant_by(&self.id);
        if let Ok(Id::Session(id) | Id::Turn(id, _)) = self.id.parse() {
            // A session says where to look, whatever its project.
            let session = Session::find(cx.db, &scope, &id)?;
            scope.narrow_to(session.place);
            meant = vec![Artifact::of(&session)];
        } else if meant.is_empty() {
            meant = vec![Artifact::Branch(self.id.clone()), Artifact::File(self.id.clone())];
        }
        let graph = Graph { db: cx.db, scope: &scope, filter };
        let Some((start, first)) = graph.first_known(meant)? else {
            refuse!("Nothing in {} is linked to `{}`.", scope.reach, text::line(&self.id, 200));
        };
        let most = self.limit.unwrap_or(USUAL_LIMIT).clamp(1, MOST);
        let deepest = self.depth.unwrap_or(2).clamp(1, DEEPEST);
        let mut walk = Walk { start: start.clone(), links: Vec::new(), is_cut: false };
        let mut seen = HashSet::from_iter([start.clone()]);
        let (mut from, mut links, mut depth) = (start, first, 1);
        for next in 0.. {
            links.retain(|link| !seen.contains(&link.to));
            let room = (most - walk.links.len()).min(if deepest == 1 { most } else { BRANCHING });
            walk.is_cut |= links.len() > room;
            for link in fair_share(links, room) {
                seen.insert(link.to.clone());
                walk.links.push(Step { depth, from: from.clone(), link });
            }
            let Some(step) = walk.links.get(next).filter(|step| step.depth < deepest && walk.links.len() < most) else {
                break;
            };
            (from, links, depth) = (step.link.to.clone(), graph.links(&step.link.to)?, step.depth + 1);
        }
        Ok(walk)
    }
}

/// `room` of them, as evenly among the relations as can be, in their order.
fn fair_share(links: Vec<Link>, room: usize) -> Vec<Link> {
    let place = |n: usize| links[..n].iter().filter(|earlier| earlier.relation == links[n].relation).count();
    let mut kept: Vec<_> = (0..links.len()).collect();
    kept.sort_by_cached_key(|n| place(*n));
    kept.truncate(room);
    (0..).zip(links).filter(|(n, _)| kept.contains(n)).map(|(_, link)| link).collect()
}

#[derive(Serialize)]
pub struct Walk {
    start: Artifact,
    links: Vec<Step>,
    is_cut: bool,
}

#[derive(Serialize)]
struct Step {
    depth: usize,
    from: Artifact,
    #[serde(flatten)]
    link: Link,
}

impl fmt::Display for Walk {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        writeln!(out, "Links, as {}:", text::QUOTED_HISTORY)?;
        for steps in self.links.chunk_by(|a, b| a.from == b.from) {
            writeln!(out, "\n{}", steps[0].from)?;
            for step in steps {
                writeln!(out, "  {}", step.link)?;
            }
        }
        Ok(())
    }
}

impl Reply for Walk {
    fn next(&self) -> Option<&str> {
        Some(if self.is_cut {
            "describe any of these ids. There are more links than these."
        } else {
            "describe any of these ids."
        })
    }
}
