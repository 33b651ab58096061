//! One call through the key proxy: checked, scrubbed, forwarded and metered. No body is kept or logged.

use std::sync::{Arc, Condvar, Mutex};
use std::time::{Duration, Instant};

use foldhash::HashMap;
use serde_json::{Value, json};

use crate::error::Result;
use crate::history::forget;
use crate::models::hosted::{Service, Vendor, Vendors};
use crate::operations::Gateway;
use crate::redact::Scrubber;
use crate::settings::Settings;
use crate::store::database::Sql;
use crate::store::{Lock, held};
use crate::{crypto, text, web};

const PATIENCE: Duration = Duration::from_secs(120);

pub struct Forwarder {
    gateway: Arc<Gateway>,
    /// By user: the most that each call under way may turn out to cost.
    under_way: Mutex<HashMap<String, Vec<f64>>>,
    settled: Condvar,
    /// A second proxy would not know of those.
    _only: Lock,
}

pub struct Outcome {
    pub status: u16,
    pub retry_after: Option<String>,
    pub body: Value,
}

impl Outcome {
    /// In the shape of the vendors' own errors.
    pub fn refusal(status: u16, detail: impl ToString) -> Self {
        Self { status, retry_after: None, body: json!({ "detail": detail.to_string() }) }
    }
}

impl Forwarder {
    /// `None` if this home has one running.
    pub fn new(gateway: Arc<Gateway>) -> Result<Option<Self>> {
        let lock = Lock::try_for(&gateway.home.lock("key-proxy"), Duration::ZERO)?;
        Ok(lock.map(|_only| Self { gateway, under_way: Mutex::default(), settled: Condvar::new(), _only }))
    }

    /// The name and plan that a live key belongs to.
    pub fn user_of(&self, key: &str) -> Result<Option<(String, String)>> {
        let sql = "SELECT name, plan FROM proxy_users WHERE digest = ?";
        self.gateway.with_db(|db| db.one(sql, [crypto::sha256(key)], |row| row.try_into()))
    }

    pub fn forward(
        &self,
        (user, plan): &(String, String),
        vendor: Vendor,
        path: &str,
        mut body: Value,
    ) -> Result<Outcome> {
        let (home, month) = (&self.gateway.home, &super::month());
        let settings = Settings::read(&home.settings())?;
        let vendors =
            Vendors::new(home, &settings.hosted, &self.gateway.with_db(|db| forget::redactor(db, &settings))?)?;
        let service = match vendors.for_proxy(vendor, path, body["model"].as_str().unwrap_or_default()) {
            None => return Ok(Outcome::refusal(400, "The key proxy has no price for that model.")),
            Some(Err(_)) => return Ok(Outcome::refusal(403, format!("The key proxy has no key for {vendor}."))),
            Some(Ok(service)) => service,
        };
        body = scrubbed(&service.scrubber, "", body);
        body["model"] = service.model.clone().into();

        let at_most = service.cost(service.component.most_tokens as u64);
        let until = Instant::now() + PATIENCE;
        if !self.admit(user, month, settings.key_proxy.plans.get(plan).copied().unwrap_or_default(), at_most)? {
            return Ok(Outcome::refusal(402, "This month's allowance at the key proxy is used up."));
        }
        let outcome = self.metered(user, month, &service, &body, until);
        let mut under_way = held(&self.under_way);
        let own = under_way.entry(user.clone()).or_default();
        own.iter().position(|it| *it == at_most).map(|at| own.swap_remove(at));
        self.settled.notify_all();
        outcome
    }

    /// Waits for as long as the calls under way might use up what is left. So only the last can overspend.
    fn admit(&self, user: &str, month: &str, allowance: f64, at_most: f64) -> Result<bool> {
        let mut under_way = held(&self.under_way);
        loop {
            let sql = "SELECT dollars FROM proxy_usage WHERE user = ? AND month = ?";
            let spent: f64 = self.gateway.with_db(|db| db.value(sql, [user, month]))?.unwrap_or_default();
            let own = under_way.entry(user.into()).or_default();
            if spent + own.iter().sum::<f64>() < allowance {
                own.push(at_most);
                return Ok(true);
            } else if own.is_empty() {
                return Ok(false);
            }
            under_way = self.settled.wait(under_way).unwrap_or_else(|poisoned| poisoned.into_inner());
        }
    }

    /// An estimate is charged first, and stands if the proxy dies or the vendor never says.
    fn metered(&self, user: &str, month: &str, service: &Service, body: &Value, until: Instant) -> Result<Outcome> {
        let charge = |calls: i64, tokens: i64| {
            let sql = "INSERT INTO proxy_usage VALUES (?1, ?2, ?3, ?4, ?5)
                       ON CONFLICT DO UPDATE
                       SET calls = calls + ?3, tokens = tokens + ?4, dollars = max(dollars + ?5, 0)";
            self.gateway.with_db(|db| db.run(sql, (user, month, calls, tokens, tokens as f64 * service.cost(1))))
        };
        let estimate = text::tokens(body.to_string().len()) as i64;
        charge(1, estimate)?;
        let response = match service.send(body, until)? {
            Ok(response) => response,
            Err(error) => {
                error.is_connect().then(|| charge(-1, -estimate)).transpose()?;
                return Ok(Outcome::refusal(502, format!("{} failed: {}", service.model, web::cause(error))));
            }
        };
        let status = response.status();
        let retry_after = response.headers().get("retry-after").and_then(|it| it.to_str().ok()).map(str::to_owned);
        let body = service.read(response).unwrap_or_default();
        match status.is_success() {
            true => charge(0, Service::tokens(&body).map_or(0, |tokens| tokens as i64 - estimate))?,
            false => charge(-1, -estimate)?,
        };
        Ok(match status.as_u16() {
            401 => Outcome::refusal(403, "The vendor refuses the key proxy's own key."),
            status => Outcome { status, retry_after, body },
        })
    }
}

/// A field's name may be all that marks its value as a secret.
fn scrubbed(scrubber: &Scrubber, name: &str, value: Value) -> Value {
    match value {
        Value::String(text) => json!(scrubber.window(&format!("{name}: {text}"), name.len() + 2..usize::MAX)),
        Value::Array(items) => items.into_iter().map(|item| scrubbed(scrubber, name, item)).collect(),
        Value::Object(fields) => fields
            .into_iter()
            .map(|(name, it)| (scrubber.whole(&name).to_string(), scrubbed(scrubber, &name, it)))
            .collect(),
        other => other,
    }
}
