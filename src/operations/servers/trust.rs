use schemars::JsonSchema;
use serde::Deserialize;

use super::Reacher;
use crate::catalog::Depth;
use crate::downstream::Tool;
use crate::error::Result;
use crate::operations::assets::card;
use crate::operations::{Context, Effect, Operation, Said};
use crate::store::{database, file};
use crate::text;

/// Allow a server that this repository defines to be started, and accept changes to a server's tool descriptions.
///
/// It needs the user's word. Trust lapses when the server's command, address or environment changes.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Trust {
    /// A server's id or name.
    id: String,
}

impl Operation for Trust {
    const NAME: &str = "trust";
    const EFFECT: Effect = Effect::Write;
    const COMMANDS: &[&str] = &["servers trust"];
    const POSITIONAL: &[&str] = &["id"];

    type Output = Said;

    fn run(self, cx: &Context) -> Result<Said> {
        let (server, catalog) = (card(cx, &self.id)?, cx.catalog()?);
        let id = &server.id;
        let definitions = Reacher::new(cx, &catalog)?.definitions(&server)?;
        let foreign = definitions.all.iter().filter(|definition| definition.is_foreign);
        let foreign = text::list(foreign.map(|it| format!("`{}` from {}", it.in_full(), cx.machine.tilde(&it.file))));
        let question = if foreign.is_empty() {
            format!("Accept the tool descriptions of {id}?")
        } else {
            format!("Let {id} run as {foreign}?")
        };
        cx.consent(question, format!("acg servers trust {id}"))?;

        let transaction = database::begin(cx.db)?;
        definitions.trust(cx.db)?;
        Tool::accept_changes(cx.db, &server.key())?;
        transaction.commit()?;
        file::write_generated(&cx.home.downstream_signal(), "")?;
        cx.refresh_catalog(Depth::Sync)?;
        Ok(Said { text: format!("{id} is trusted as it stands.") })
    }
}
