use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::narrowing::session_of;
use crate::catalog::{Depth, Index, Workspace, usage};
use crate::error::{Error, Result, refuse};
use crate::history::archive::Session;
use crate::history::forget;
use crate::history::projects::Standing;
use crate::ids::Id;
use crate::operations::{Context, Effect, Operation, Reply};
use crate::text;

/// A shorter string would also blank out ordinary words, for good.
const SHORTEST_SECRET: usize = 6;
const LONGEST_SECRET: usize = 64 << 10;

/// Erase a session, a project's history, or a leaked secret from the gateway for good.
///
/// It needs the user's word. The agents' own transcripts are not touched, and syncing does not bring it back.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Forget {
    /// A session, with its subagents.
    id: Option<String>,
    /// Every session so far of this project. To keep later ones out too, exclude it in settings.yaml.
    project: Option<String>,
    /// A string to mask wherever it occurs, now and later. The command reads it from standard input.
    secret: Option<String>,
}

impl Operation for Forget {
    const NAME: &str = "forget";
    const EFFECT: Effect = Effect::Write;
    const COMMANDS: &[&str] = &["forget"];
    const POSITIONAL: &[&str] = &["id"];

    type Output = Forgotten;

    fn run(self, cx: &Context) -> Result<Forgotten> {
        let mut projects = Vec::new();
        let (rows, what, command) = match (self.id, self.project, self.secret) {
            (None, None, Some(secret)) => return string(cx, secret.trim()),
            (Some(id), None, None) => {
                if let Ok(Id::Turn(..) | Id::Card(_)) = id.parse() {
                    refuse!("Only whole sessions are forgotten by id. To mask some words, run `acg forget --secret`.");
                }
                cx.syncer().all()?;
                let session = Session::find(cx.db, &cx.scope(Some("*"))?, &session_of(&id)).map_err(unseen)?;
                (
                    session.with_descendants(cx.db)?,
                    format!("{} \"{}\"", session.provenance(), session.title),
                    session.id.to_string(),
                )
            }
            (None, Some(project), None) => {
                cx.syncer().all()?;
                let scope = cx.scope(Some(&project)).map_err(unseen)?;
                if !scope.reach.is_project() || project.trim().is_empty() {
                    refuse!("Name one project. To erase everything, delete {}.", cx.home.state().display());
                }
                let rows = Session::rows_within(cx.db, &scope)?;
                let below = scope.projects.named_by(std::slice::from_ref(&project), &cx.machine)?;
                if below.iter().any(|place| scope.standing(*place) == Standing::Elsewhere) {
                    cx.note(format!(
                        "Other projects that `{project}` could name, such as those in its subfolders, are kept."
                    ));
                }
                projects =
                    scope.within().0.into_iter().map(|place| Workspace::scope_of(scope.projects.key(place))).collect();
                let what = format!("the {} of {}", text::count(rows.len(), "session"), scope.reach);
                (rows, what, format!("--project {}", text::shell_word(&project)))
            }
            _ => return Err(Error::Arguments("Give exactly one of a session's id, a project and a secret.".into())),
        };
        cx.consent(format!("Erase {what} for good?"), format!("acg forget {command}"))?;
        // First, so that erasing the sessions erases these bytes too.
        for scope in &projects {
            usage::forget(cx.db, scope)?;
        }
        Ok(Forgotten::Sessions { sessions: rows.len(), turns: forget::sessions(cx.db, cx.home, &rows)? })
    }
}

fn unseen(error: Error) -> Error {
    Error::Refused(format!("{error} A private project is forgotten from inside it."))
}

fn string(cx: &Context, secret: &str) -> Result<Forgotten> {
    if secret.chars().count() < SHORTEST_SECRET || secret.len() > LONGEST_SECRET {
        refuse!("A secret to forget is from {SHORTEST_SECRET} characters to {} KiB long.", LONGEST_SECRET >> 10);
    }
    cx.consent(
        format!("Mask the string \"{}\" in all history, for good?", text::line(secret, 12)),
        "acg forget --secret".into(),
    )?;
    // Stored text has no carriage returns.
    let records = forget::string(cx.db, cx.home, &cx.settings, &secret.replace('\r', ""))?;
    cx.refresh_catalog(Depth::Sync)?;
    Index::discard(cx.home)?;
    Ok(Forgotten::Secret { records })
}

#[derive(Serialize)]
#[serde(untagged)]
pub enum Forgotten {
    Sessions { sessions: usize, turns: usize },
    Secret { records: usize },
}

impl fmt::Display for Forgotten {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Sessions { sessions, turns } => {
                write!(out, "Erased {} with {}.", text::count(*sessions, "session"), text::count(*turns, "turn"))
            }
            Self::Secret { records } => {
                write!(out, "Masked it in {}, and will in whatever is read later.", text::count(*records, "record"))
            }
        }?;
        write!(out, " The agents' own transcripts are unchanged.")
    }
}

impl Reply for Forgotten {}
