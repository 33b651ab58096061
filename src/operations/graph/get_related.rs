use schemars::JsonSchema;
use serde::Deserialize;

use super::traverse_artifacts::{TraverseArtifacts, Walk};
use crate::error::Result;
use crate::operations::{Context, Effect, Operation};

/// List what a file, commit, branch, pull request or session is directly linked to, each with the turn that shows it.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct GetRelated {
    /// file:PATH, commit:HASH, branch:NAME, pr:NUMBER or session:ID. A path, a hash or an address will do.
    pub id: String,
    /// A project's name, folder or remote, or "*" for all. Default this one.
    pub project: Option<String>,
    /// Default 25, at most 200.
    pub limit: Option<usize>,
}

impl Operation for GetRelated {
    const NAME: &str = "get_related";
    const EFFECT: Effect = Effect::Read;
    const COMMANDS: &[&str] = &["related"];
    const POSITIONAL: &[&str] = &["id"];

    type Output = Walk;

    fn run(self, cx: &Context) -> Result<Walk> {
        TraverseArtifacts { id: self.id, project: self.project, limit: self.limit, depth: Some(1) }.run(cx)
    }
}
