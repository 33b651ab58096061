//! The operations on standing queries.

use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::error::{Error, Result, refuse};
use crate::history::archive::{Session, StoredTurn};
use crate::history::projects::{Scope, Standing};
use crate::history::recall::Passage;
use crate::history::subscriptions::Subscription;
use crate::operations::{Caller, Context, Effect, Operation, Reply, Said, Surface};
use crate::search::Query;
use crate::time::Moment;
use crate::{text, web};

/// For each principal.
const MOST: usize = 100;
const LONGEST_QUERY: usize = 500;
const SHOWN: usize = 20;
const QUOTED: usize = 600;

/// Keep the new turns that have every word of a query, whichever agent writes them. `list_subscriptions` gives them.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Subscribe {
    /// The words to wait for.
    query: String,
    /// A project's name, folder or remote, or "*" for all. Default this one.
    project: Option<String>,
    /// Also post each to this address. Only the user can give one, at the command line.
    webhook: Option<String>,
}

impl Operation for Subscribe {
    const NAME: &str = "subscribe";
    const EFFECT: Effect = Effect::Write;
    const COMMANDS: &[&str] = &["subscribe"];
    const POSITIONAL: &[&str] = &["query"];
    const IS_FOR_PRINCIPALS: bool = true;

    type Output = Listed;

    fn run(self, cx: &Context) -> Result<Listed> {
        let webhook = self.webhook.filter(|address| !address.is_empty());
        if let Some(address) = &webhook {
            cx.only_typed("subscribe --webhook")?;
            web::address(address)?;
        }
        if Query::parse(&self.query).terms.is_empty() || self.query.len() > LONGEST_QUERY {
            return Err(Error::Arguments(format!("The query needs a word, and has at most {LONGEST_QUERY} bytes.")));
        }
        if own(cx)?.len() >= MOST {
            refuse!("There are {MOST} subscriptions already. Unsubscribe from one.");
        }
        // What is there already is not new.
        cx.syncer().transcripts()?;
        cx.scope(self.project.as_deref())?;
        let everywhere = (cx.caller.surface == Surface::Http || cx.project_top().is_none()).then(|| "*".into());
        let mut subscription = Subscription {
            id: 0,
            query: cx.redactor.redact(&self.query).into(),
            cwd: cx.caller.cwd.to_string_lossy().into(),
            project: self.project.filter(|project| !project.trim().is_empty()).or(everywhere),
            profile: cx.caller.profile.clone(),
            principal: cx.caller.principal.clone(),
            webhook,
            created: Moment::now(),
        };
        subscription.id = subscription.add(cx.db)?;
        Listed::of(cx, subscription)
    }
}

/// One made inside a private project, or under another profile, is not another caller's to see.
fn own(cx: &Context) -> Result<Vec<Subscription>> {
    let Caller { cwd, profile, principal, .. } = cx.caller;
    let is_user = cx.is_command() && profile.is_none();
    let is_own = |it: &Subscription| {
        it.principal == *principal && it.profile == *profile && (cx.settings.private.is_empty() || *cwd == it.cwd)
    };
    Ok(Subscription::all(cx.db)?.into_iter().filter(|it| is_user || is_own(it)).collect())
}

#[derive(Serialize)]
pub struct Matched {
    pub session: Session,
    pub turn: Passage,
}

impl Matched {
    /// `None` if it has been forgotten, or is outside `scope`.
    pub fn of(cx: &Context, scope: &Scope, turn: Option<i64>) -> Result<Option<Self>> {
        let Some(turn) = turn.map(|row| StoredTurn::get(cx.db, row)).transpose()?.flatten() else { return Ok(None) };
        let session =
            Session::get(cx.db, scope, turn.session)?.filter(|it| scope.standing(it.place) == Standing::Within);
        Ok(session.map(|session| Self { turn: Passage::of(&session, turn, QUOTED), session }))
    }
}

/// Runs `work` with the eyes of whoever subscribed. Without a project, that is their own even while it has no history.
pub fn as_subscriber<T>(
    gateway: &crate::operations::Gateway,
    subscription: &Subscription,
    work: impl Fn(&Context, &Scope) -> Result<T>,
) -> Result<T> {
    let Subscription { cwd, profile, principal, project, .. } = subscription;
    let caller = Caller {
        profile: profile.clone(),
        principal: principal.clone(),
        ..Caller::unattended(Surface::Hook, cwd.into())
    };
    gateway.enter(&caller, |cx| {
        let mut scope = cx.scope_as_it_stands(Some(project.as_deref().unwrap_or("*")))?;
        if project.is_none() {
            scope.narrow_to_here();
        }
        work(cx, &scope)
    })
}

#[derive(Serialize)]
pub struct Listed {
    #[serde(flatten)]
    subscription: Subscription,
    /// Only its host, since the rest may be a secret.
    webhook: Option<String>,
    unsent: u32,
    error: Option<String>,
    /// Newest first.
    matches: Vec<Matched>,
}

impl Listed {
    fn of(cx: &Context, subscription: Subscription) -> Result<Self> {
        let rows = subscription.matches(cx.db, false)?;
        let asker = cx.scope_as_it_stands(Some("*"))?;
        let matches = as_subscriber(cx.gateway, &subscription, |cx, scope| {
            let all = rows.iter().filter_map(|(_, turn)| Matched::of(cx, scope, *turn).transpose());
            all.filter(|it| it.as_ref().is_ok_and(|it| asker.standing(it.session.place) != Standing::Hidden))
                .take(SHOWN)
                .collect()
        });
        let (unsent, error) = subscription.outbox(cx.db)?;
        Ok(Self {
            webhook: subscription.webhook.as_deref().and_then(|it| Some(web::address(it).ok()?.host_str()?.into())),
            unsent,
            error: matches.as_ref().err().map(Error::to_string).or(error),
            matches: matches.unwrap_or_default(),
            subscription,
        })
    }
}

impl fmt::Display for Listed {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "Subscription {}: {}", self.subscription.id, text::line(&self.subscription.query, 200))?;
        if let Some(host) = &self.webhook {
            write!(out, " (to {host}, {} unsent)", self.unsent)?;
        }
        if let Some(error) = &self.error {
            write!(out, "\n  The last try failed: {error}")?;
        }
        self.matches
            .iter()
            .try_for_each(|it| write!(out, "\n  {} ({})", text::line(&it.turn.to_string(), 200), it.session.harness))
    }
}

impl Reply for Listed {}

/// List the subscriptions, each with the last 20 turns that matched it.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ListSubscriptions {}

#[derive(Serialize)]
pub struct Subscriptions {
    subscriptions: Vec<Listed>,
}

impl Operation for ListSubscriptions {
    const NAME: &str = "list_subscriptions";
    const EFFECT: Effect = Effect::Read;
    const COMMANDS: &[&str] = &["subscriptions"];

    type Output = Subscriptions;

    fn run(self, cx: &Context) -> Result<Subscriptions> {
        cx.scope(Some("*"))?;
        Ok(Subscriptions { subscriptions: own(cx)?.into_iter().map(|it| Listed::of(cx, it)).collect::<Result<_>>()? })
    }
}

impl fmt::Display for Subscriptions {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        writeln!(out, "{}, with {}:", text::count(self.subscriptions.len(), "subscription"), text::QUOTED_HISTORY)?;
        self.subscriptions.iter().try_for_each(|listed| writeln!(out, "{listed}"))
    }
}

impl Reply for Subscriptions {}

/// End a subscription. What has not been sent is dropped.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Unsubscribe {
    /// Its number.
    id: i64,
}

impl Operation for Unsubscribe {
    const NAME: &str = "unsubscribe";
    const EFFECT: Effect = Effect::Write;
    const COMMANDS: &[&str] = &["unsubscribe"];
    const POSITIONAL: &[&str] = &["id"];
    const IS_FOR_PRINCIPALS: bool = true;

    type Output = Said;

    fn run(self, cx: &Context) -> Result<Said> {
        let Some(subscription) = own(cx)?.into_iter().find(|it| it.id == self.id) else {
            refuse!("There is no subscription {}.", self.id)
        };
        subscription.remove(cx.db)?;
        Ok(Said { text: format!("Subscription {} has ended.", self.id) })
    }
}
