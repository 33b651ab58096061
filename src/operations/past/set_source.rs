use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;

use crate::error::{At, Result, refuse};
use crate::history::sync::{self, Syncer};
use crate::ids::Harness;
use crate::operations::{Context, Effect, Operation, Said};
use crate::settings::{Settings, Source};
use crate::store::yaml_file;
use crate::text;

/// Read history from a further place, or stop: another machine's home folder, a folder of transcripts or
/// trajectories, or Zep.
///
/// What was read stays when a source is removed, until it is forgotten.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct SetSource {
    /// A folder or a file, or `zep`. With that harness, it may be another address of Zep's API.
    path: String,
    /// False removes it.
    add: bool,
    /// The label that its sessions are shown with. Default its name.
    origin: Option<String>,
    /// Whose files they are. Default by reading a few.
    harness: Option<Harness>,
}

impl Operation for SetSource {
    const NAME: &str = "set_source";
    const EFFECT: Effect = Effect::Write;
    const COMMANDS: &[&str] = &["sources add", "sources remove"];
    const POSITIONAL: &[&str] = &["path"];
    const IMPLIED: &[(&str, &str, bool)] = &[("sources add", "add", true), ("sources remove", "add", false)];

    type Output = Said;

    fn run(self, cx: &Context) -> Result<Said> {
        let verb = if self.add { "add" } else { "remove" };
        let typed = text::shell_word(&self.path);
        let whose: String = self.harness.iter().map(|harness| format!(" --harness {harness}")).collect();
        cx.confirm(
            format!("Change where history is read from: {verb} {typed}{whose}?"),
            format!("acg sources {verb} {typed}{whose}"),
        )?;
        let source = self.source(cx)?;
        let is_same = |known: &Source| cx.machine.expand(&known.path) == cx.machine.expand(&source.path);
        yaml_file::edit(cx.home, &cx.home.settings(), |Settings { mut sources, .. }| {
            if !self.add && !sources.iter().any(is_same) {
                refuse!("{} is not among the sources in settings.yaml.", source.path);
            }
            sources.retain(|known| !is_same(known));
            sources.extend(self.add.then(|| source.clone()));
            Ok((vec!["sources".into()], json!(sources)))
        })?;
        let turns = Syncer { settings: &Settings::read(&cx.home.settings())?, ..cx.syncer() }.all()?.turns;
        cx.note_unreadable()?;
        let kind = source.harness.map_or("a home folder".into(), |harness| harness.to_string());
        let text = match self.add {
            true => format!(
                "Reading {} as {kind}, labelled {}: {}.",
                source.path,
                source.origin,
                text::count(turns, "new turn")
            ),
            false => format!("No longer reading {}. Its sessions stay, as archived ones.", source.path),
        };
        Ok(Said { text })
    }
}

impl SetSource {
    fn source(&self, cx: &Context) -> Result<Source> {
        let labelled = |path: String, name: &str, harness| Source {
            path,
            origin: self.origin.clone().unwrap_or(name.into()),
            harness,
        };
        if self.path == "zep" {
            return Ok(labelled("https://api.getzep.com".into(), "zep", Some(Harness::Zep)));
        } else if self.harness == Some(Harness::Zep) || !self.add && self.path.contains("://") {
            return Ok(labelled(self.path.clone(), "zep", self.harness));
        }
        let path = cx.path(&self.path);
        let path = dunce::canonicalize(&path)
            .or_else(|error| if self.add { Err(error) } else { Ok(path.clone()) })
            .at(&path)?;
        let source =
            labelled(cx.machine.tilde(&path), &path.file_name().unwrap_or_default().to_string_lossy(), self.harness);
        if !self.add || self.harness.is_some() {
            return Ok(source);
        }
        let Some(source) = sync::recognise(&source, &cx.machine) else {
            refuse!("{} holds no history that can be read. If some will come later, name its harness.", source.path);
        };
        Ok(source)
    }
}
