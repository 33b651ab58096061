use schemars::JsonSchema;
use serde::Deserialize;

use crate::catalog::Depth;
use crate::error::Result;
use crate::operations::past::Report;
use crate::operations::{Context, Effect, Operation};

/// Write every crawled card again from its source, and index all cards anew.
///
/// Notes, hand-written cards and servers.yaml are kept. Cards of a configuration file that has gone are dropped.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Reindex {}

impl Operation for Reindex {
    const NAME: &str = "reindex";
    const EFFECT: Effect = Effect::Write;
    const COMMANDS: &[&str] = &["reindex"];

    type Output = Report;

    fn run(self, cx: &Context) -> Result<Report> {
        Ok(Report { history: None, cards: cx.refresh_catalog(Depth::Rewrite)?, problems: cx.catalog_problems()? })
    }
}
