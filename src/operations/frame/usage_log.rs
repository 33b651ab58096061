//! Uses of cards, on their way to the database. No answer waits for them.

use std::collections::BTreeMap;
use std::sync::Mutex;

use super::embedding::News;
use super::{Caller, Context, Gateway};
use crate::catalog::usage::{self, Use, Verb};
use crate::error::Result;
use crate::history::caller::Hint;
use crate::ids::CardId;
use crate::store::{database, held};
use crate::time::Moment;

/// With one of their callers. All of a process's have one folder.
type ByProfile = BTreeMap<Option<String>, (Caller, Vec<Use>)>;

#[derive(Default)]
pub(super) struct UsageLog(Mutex<ByProfile>);

impl UsageLog {
    pub fn waiting(&self) -> Vec<Use> {
        held(&self.0).values().flat_map(|(_, uses)| uses.clone()).collect()
    }
}

impl Gateway {
    /// `session` is for when the call says more than `caller` does.
    pub fn log(&self, caller: &Caller, session: Option<&Hint>, verb: Verb, card: CardId, failed: bool) {
        let session = match session.unwrap_or(&caller.session) {
            Hint::Thread(session) | Hint::Launch { session: Some(session), .. } => session.clone(),
            _ => format!("process {}", std::process::id()),
        };
        let used = Use { card, verb, session, at: Moment::now(), failed, is_here: true, turn: None };
        let mut log = held(&self.usage.0);
        if log.is_empty() {
            self.behind.tell(News::Usage);
        }
        log.entry(caller.profile.clone()).or_insert_with(|| (caller.clone(), Vec::new())).1.push(used);
    }

    /// A home that cannot be written still answers, so a failure here is nobody's.
    pub fn write_log(&self) {
        let waiting = std::mem::take(&mut *held(&self.usage.0));
        for (caller, uses) in waiting.into_values() {
            let write = |cx: &Context| -> Result<()> {
                let transaction = database::begin(cx.db)?;
                for used in &uses {
                    used.record(cx.db, cx.card_scope(), &cx.profiles.name())?;
                }
                usage::prune(cx.db)?;
                Ok(transaction.commit()?)
            };
            let _ = self.enter(&caller, |cx| if cx.is_command() { cx.in_passing(|| write(cx)) } else { write(cx) });
        }
    }
}
