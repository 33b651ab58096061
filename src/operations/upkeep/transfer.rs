//! Moving a home's durable data to a file, and back.

use std::fs;

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;

use crate::error::{Error, Result, refuse};
use crate::history::archive::Session;
use crate::operations::{Context, Effect, Operation, Said};
use crate::settings::Settings;
use crate::store::bundle::{self, Bundle};
use crate::store::database::Sql;
use crate::store::{Lock, file, yaml_file};
use crate::{text, yaml};

/// What no transcript can give again.
const IRREPLACEABLE: &[(&str, &str)] = &[
    ("archived", "sessions whose transcripts are gone"),
    ("forgotten_sessions WHERE NOT is_excluded", "forgotten sessions"),
    ("forgotten_strings", "forgotten secrets"),
    ("invalidations", "decisions marked by hand"),
    ("links", "sessions linked by hand"),
    ("feedback", "feedback"),
];

/// Write history, vectors, cards and settings to one file. Keys, tokens, log-ins and trust are left out.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Export {
    /// It must not exist yet.
    file: String,
}

impl Operation for Export {
    const NAME: &str = "export";
    const EFFECT: Effect = Effect::Write;
    const COMMANDS: &[&str] = &["export"];
    const POSITIONAL: &[&str] = &["file"];

    type Output = Said;

    fn run(self, cx: &Context) -> Result<Said> {
        cx.only_typed("export")?;
        let path = cx.path(&self.file);
        if path.exists() {
            refuse!("{} exists, and an export never replaces a file. Give another name.", self.file);
        }
        cx.syncer().all()?;
        bundle::write(cx.db, cx.home, &path, &Lock::wait(&cx.home.lock("history"))?)?;
        Ok(Said { text: format!("{} holds all history, private projects too. `acg import` reads it.", self.file) })
    }
}

/// Take over the history, vectors, cards and settings in a file from `acg export`, as on a new machine.
///
/// This machine's own transcripts are then read again. It refuses if this home holds anything else that would be lost.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Import {
    /// As `acg export` wrote it.
    file: String,
}

impl Operation for Import {
    const NAME: &str = "import";
    const EFFECT: Effect = Effect::Write;
    const COMMANDS: &[&str] = &["import"];
    const POSITIONAL: &[&str] = &["file"];

    type Output = Said;

    fn run(self, cx: &Context) -> Result<Said> {
        cx.only_typed("import")?;
        cx.consent(
            format!("Take over the history, cards and settings in {}?", self.file),
            format!("acg import {}", text::shell_word(&self.file)),
        )?;
        // This finds the transcripts that have gone.
        cx.syncer().all()?;
        let locks = [Lock::wait(&cx.home.lock("embedding"))?, Lock::wait(&cx.home.lock("history"))?];
        let bundle = Bundle::open(cx.home, &cx.path(&self.file), &locks[1])?;
        for (table, what) in IRREPLACEABLE {
            if cx.db.value::<bool>(&format!("SELECT 1 FROM {table} LIMIT 1"), [])?.is_some() {
                refuse!("This home has {what}, which an import would lose. Import into another, with --home.");
            }
        }
        // The settings come first, so that private history is never there without them.
        let mut kept = Vec::new();
        for (path, bytes) in &bundle.files {
            match fs::read(path).ok().filter(|own| !cx.home.is_starter(path, own)) {
                None => file::write(path, bytes)?,
                Some(own) if own == *bytes || cx.home.is_starter(path, bytes) => {}
                Some(_) if *path == cx.home.settings() => add_guards(cx, bytes)?,
                Some(_) => {
                    kept.push(path.with_added_extension("imported"));
                    file::write(&kept[kept.len() - 1], bytes)?;
                }
            }
        }
        bundle.restore(cx.db)?;
        drop((bundle, locks));
        if !kept.is_empty() {
            let names = text::list(kept.iter().map(|path| cx.machine.tilde(path)));
            cx.note(format!("This home's own files stay where they differ. The others are {names}"));
        }
        cx.gateway.enter(cx.caller, |cx| {
            cx.syncer().all().map_err(|error| {
                Error::Refused(format!("It is imported, and `acg sync` has yet to finish, since {error}"))
            })?;
            let sessions = Session::count_by_harness(cx.db, &cx.scope(Some("*"))?)?.into_values().sum();
            Ok(Said { text: format!("Imported. There are now {} to search.", text::count(sessions, "session")) })
        })
    }
}

/// This home's settings stay, and gain whatever the others hid.
fn add_guards(cx: &Context, theirs: &[u8]) -> Result<()> {
    let path = &cx.home.settings();
    let parsed = yaml::parse::<Settings>(&encoding_rs::UTF_8.decode(theirs).0);
    let other = json!(parsed.map_err(|cause| Error::Refused(format!("The imported settings are broken: {cause}")))?);
    for list in ["exclude", "private", "redact"].into_iter().filter(|list| other[list] != json!([])) {
        yaml_file::edit(cx.home, path, |own: Settings| {
            let mut all = json!(own)[list].as_array().cloned().unwrap_or_default();
            let added: Vec<_> = other[list].as_array().into_iter().flatten().filter(|it| !all.contains(it)).collect();
            all.extend(added.into_iter().cloned());
            Ok((vec![list.into()], all.into()))
        })?;
    }
    cx.note(
        "This home's settings stay, with the others' exclude, private and redact. Those are in settings.yaml.imported.",
    );
    file::write(&path.with_added_extension("imported"), theirs)
}
