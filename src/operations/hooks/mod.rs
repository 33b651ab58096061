//! What an agent is told unasked. It is only ever of the caller's own project, and only what the user typed or approved
//! and the names of files. An agent's prose and a tool's output may repeat a hostile page, so they are never told.

mod briefing;
mod edit;
mod prompt;
mod told;

use std::path::PathBuf;
use std::time::Duration;

use super::{Caller, Context, Gateway};
use crate::error::Result;
use crate::history::Role;
use crate::history::archive::{Session, SessionFilter, StoredTurn};
use crate::history::decisions::Decision;
use crate::history::projects::Scope;
use crate::history::sync::{A_MOMENT, Round};
use crate::ids::{CardId, Harness, Kind, Occasion};
use crate::models::hosted::{Job, Vendors};
use crate::redact::Redactor;
use crate::settings::Settings;
use crate::text;
use crate::time::{Moment, Period};
use told::Told;

/// An agent that wrote within this many minutes counts as at work.
const LIVE: u32 = 15;

pub struct Happening {
    pub occasion: Occasion,
    /// The client's id for the session.
    pub session: String,
    pub transcript: Option<PathBuf>,
    pub prompt: String,
    pub edited: Vec<String>,
    /// The client runs its start hook before every prompt.
    pub is_repeated: bool,
}

#[derive(Default)]
pub struct Hooked {
    pub text: Option<String>,
    /// There is history to read that a hook has no time for.
    pub left_work: bool,
}

/// What each kind of hook has to go by.
struct Situation<'a> {
    cx: &'a Context<'a>,
    happening: &'a Happening,
    scope: Scope,
    own: Option<Session>,
    told: Told,
}

impl Gateway {
    pub fn has_hosted_judge(&self) -> Result<bool> {
        let hosting = Settings::read(&self.home.settings())?.hosted;
        Ok(Vendors::new(&self.home, &hosting, &Redactor::default())?.chosen(Job::Judge)?.is_some())
    }

    pub fn hook(&self, caller: &Caller, happening: &Happening) -> Result<Hooked> {
        if happening.occasion == Occasion::Prompt && !prompt::is_request(&happening.prompt) {
            return Ok(Hooked::default());
        }
        self.enter(caller, |cx| {
            let tell = match happening.occasion {
                Occasion::SessionStart => briefing::lines,
                Occasion::Prompt => prompt::lines,
                Occasion::Edit => edit::lines,
                Occasion::SessionEnd => {
                    Told::prune(cx.home);
                    return Ok(Hooked { text: None, left_work: !catch_up(cx, None) });
                }
            };
            if cx.profiles.deny(&CardId::new(Kind::Op, "search")) {
                return Ok(Hooked::default());
            }
            let mut situation = Situation::new(cx, happening)?;
            let lines = tell(&mut situation)?;
            situation.told.save()?;
            let left_work = crate::history::sync::backlog(cx.db)? > 0;
            Ok(Hooked { text: (!lines.is_empty()).then(|| framed(&lines)), left_work })
        })
    }
}

/// Says whether it got to the end. What is stored already is still worth telling if it did not.
fn catch_up(cx: &Context, except: Option<&std::path::Path>) -> bool {
    let round = Round { budget: A_MOMENT, patience: Some(Duration::ZERO), only: None, except };
    cx.syncer().round(round).is_ok_and(|synced| !synced.was_busy && synced.left == 0)
}

fn framed(lines: &[String]) -> String {
    // Clients put it between tags, which quoted text must not be able to close.
    let lines = lines.join("\n").replace('<', "‹");
    format!("From acg, as {}. Its `load` opens any id.\n{lines}", text::QUOTED_HISTORY)
}

impl<'a> Situation<'a> {
    fn new(cx: &'a Context<'a>, happening: &'a Happening) -> Result<Self> {
        // Its own transcript has always grown, and once it is known that tells it nothing.
        let is_known = crate::history::caller::own_session(cx.db, &cx.caller.session)?.is_some();
        let is_start = happening.occasion == Occasion::SessionStart;
        catch_up(cx, happening.transcript.as_deref().filter(|_| is_known && !is_start));
        let mut scope = cx.scope_as_it_stands(Some("*"))?;
        scope.narrow_to_here();
        let own = cx.own_session(&scope)?;
        let told = Told::of(cx.home, &happening.session);
        Ok(Self { cx, happening, scope, own, told })
    }

    /// Another of the user's own: not the caller, its subagents, or the session that it is a copy of.
    fn is_other(&self, session: &Session) -> bool {
        !Harness::SECOND_HAND.contains(&session.harness)
            && self
                .own
                .as_ref()
                .is_none_or(|own| own.family != session.family && own.forked_from.as_ref() != Some(&session.native_id))
    }

    /// `None` if the user typed nothing of substance up to turn `n`.
    fn request(&self, session: &Session, n: u32, room: usize) -> Result<Option<String>> {
        Ok(StoredTurn::typed_before(self.cx.db, session.row, n)?.map(|turn| quoted(&turn, room)))
    }
}

fn lately() -> SessionFilter {
    SessionFilter { period: Period::last_minutes(LIVE), ..SessionFilter::default() }
}

fn quoted(request: &StoredTurn, room: usize) -> String {
    format!("{}> {}", if request.role == Role::Plan { "plan" } else { "user" }, text::line(request.headline(), room))
}

/// Without the project, which is the caller's.
fn source(id: &crate::ids::Id, session: &Session, at: Moment) -> String {
    let branch =
        session.branch.iter().filter(|branch| *branch != "HEAD").map(|it| format!(", on {}", text::line(it, 40)));
    format!("{id} ({}{}, {})", session.harness, branch.collect::<String>(), at.local().date())
}

fn decided(decision: &Decision, room: usize) -> String {
    let how = if decision.role == Role::User { "user" } else { "approved" };
    format!("{} ({}) {how}> {}", decision.id, decision.at.local().date(), text::line(&decision.conclusion, room))
}

/// The first few that are inside the project.
fn some_files(files: &[String]) -> String {
    let inside = files.iter().filter(|file| !file.starts_with('/')).take(3);
    let named = text::list(inside.map(|file| text::line(file, 70)));
    if named.is_empty() { named } else { format!(" | edited {named}") }
}
