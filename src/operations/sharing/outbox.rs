//! Posts matches to their webhooks. A match stays in the database until it is accepted, so it may arrive twice and
//! is never lost to a crash.

use std::sync::Arc;
use std::sync::mpsc::{self, RecvTimeoutError, Sender};
use std::thread;
use std::time::Duration;

use serde_json::json;

use super::subscriptions::{Matched, as_subscriber};
use crate::error::Result;
use crate::history::subscriptions::{self, Subscription};
use crate::operations::Gateway;
use crate::store::Lock;
use crate::time::Moment;
use crate::web;

const TIMEOUT: Duration = Duration::from_secs(5);
const LEAST_WAIT: Duration = Duration::from_secs(1);

impl Gateway {
    /// Sends what is due, and says when more will be.
    pub fn deliver(&self) -> Result<Option<Moment>> {
        if self.with_db(subscriptions::next_due)?.is_some_and(|due| due <= Moment::now())
            && let Some(_sending) = Lock::try_for(&self.home.lock("outbox"), Duration::ZERO)?
        {
            for subscription in &self.with_db(Subscription::all)? {
                self.send_due(subscription)?;
            }
        }
        self.with_db(subscriptions::next_due)
    }

    /// Oldest first. After one failure the rest wait too, so a dead address costs one timeout.
    fn send_due(&self, subscription: &Subscription) -> Result<()> {
        let Some(address) = &subscription.webhook else { return Ok(()) };
        let mut failure = None;
        for (row, turn) in self.with_db(|db| subscription.matches(db, true))?.into_iter().rev() {
            failure =
                failure.or_else(|| match as_subscriber(self, subscription, |cx, scope| Matched::of(cx, scope, turn)) {
                    Ok(matched) => post(address, subscription, row, &matched?).err(),
                    Err(error) => Some(error.to_string()),
                });
            self.with_db(|db| subscriptions::note_try(db, row, failure.as_deref()))?;
        }
        Ok(())
    }

    /// Starts the thread that sends for a server. It is woken by the channel, and by the time of a retry.
    pub fn deliver_behind(self: &Arc<Self>) -> Sender<()> {
        let (sender, news) = mpsc::channel();
        let gateway = Arc::clone(self);
        thread::spawn(move || {
            let mut wait = Duration::MAX;
            while news.recv_timeout(wait) != Err(RecvTimeoutError::Disconnected) {
                let due = gateway.deliver().ok().flatten();
                wait = due.map_or(Duration::MAX, |due| {
                    Duration::from_secs(due.seconds_ago().min(0).unsigned_abs()) + LEAST_WAIT
                });
            }
        });
        sender
    }
}

fn post(
    address: &str,
    subscription: &Subscription,
    row: i64,
    Matched { session, turn }: &Matched,
) -> Result<(), String> {
    let session =
        json!({ "id": session.id, "harness": session.harness, "project": session.project, "branch": session.branch });
    let (id, query) = (subscription.id, &subscription.query);
    let body = json!({ "id": row, "subscription": id, "query": query, "session": session, "turn": turn });
    let request = web::client().map_err(|error| error.to_string())?.post(address).timeout(TIMEOUT).json(&body);
    let status = request.send().map_err(web::cause)?.status();
    if status.is_success() { Ok(()) } else { Err(format!("it answered {status}")) }
}
