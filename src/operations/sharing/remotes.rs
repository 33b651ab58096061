//! The other gateways that the user has added, and the operations on that list.

use std::collections::BTreeMap;
use std::fmt;
use std::io::Read;
use std::path::PathBuf;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::error::{Error, Result, refuse};
use crate::operations::{Context, Effect, Operation, Relay, Reply, Said};
use crate::store::{Home, Lock, file};
use crate::{text, web};

pub const VIA: &str = "acg-via";
pub const PATIENCE: &str = "acg-patience-ms";
const LARGEST_REPLY: u64 = 4 << 20;
const LOOP_DETECTED: u16 = 508;

#[derive(Clone, Serialize, Deserialize)]
pub struct Remote {
    url: String,
    token: String,
}

type Remotes = BTreeMap<String, Remote>;

pub enum Miss {
    /// It has been asked this already, by another way.
    Loop,
    /// It understood, and has no such thing.
    Refused(String),
    Failed(String),
}

impl Remote {
    fn path(home: &Home) -> PathBuf {
        home.state().join("remotes.json")
    }

    pub fn all(home: &Home) -> Result<Remotes> {
        let path = &Self::path(home);
        file::read_text(path)?.map_or(Ok(Remotes::new()), |text| {
            serde_json::from_str(&text).map_err(|_| Error::malformed(path, "it is damaged; delete it"))
        })
    }

    fn change<T>(home: &Home, change: impl FnOnce(&mut Remotes) -> T) -> Result<T> {
        let _lock = Lock::wait(&home.lock("authored"))?;
        let mut all = Self::all(home)?;
        let outcome = change(&mut all);
        file::write(&Self::path(home), json!(all).to_string()).map(|()| outcome)
    }

    pub fn ask(&self, operation: &str, arguments: &Value, Relay { via, patience }: &Relay) -> Result<Value, Miss> {
        let client = web::client().map_err(|error| Miss::Failed(error.to_string()))?;
        // It has to give up on its own remotes in time to answer.
        let inner = (patience.as_millis() * 2 / 3).to_string();
        let request = client.post(format!("{}/v1/{operation}", self.url)).bearer_auth(&self.token).timeout(*patience);
        let response = request.header(VIA, via.join(",")).header(PATIENCE, inner).json(arguments).send();
        let response = response.map_err(|error| Miss::Failed(web::cause(error)))?;
        let status = response.status();
        let reply: Value =
            serde_json::from_reader(std::io::BufReader::new(response.take(LARGEST_REPLY))).unwrap_or_default();
        let said = text::line(reply["error"].as_str().unwrap_or_default(), 300);
        match status.as_u16() {
            200 if reply.is_object() => Ok(reply),
            LOOP_DETECTED => Err(Miss::Loop),
            400 => Err(Miss::Refused(said)),
            _ => Err(Miss::Failed(format!("it answered {status}. {said}").trim_end_matches(['.', ' ']).into())),
        }
    }

    /// What is wrong with it, if anything.
    fn trouble(&self, relay: &Relay) -> Option<String> {
        match self.ask("list_sessions", &json!({ "limit": 1 }), relay) {
            Ok(_) => None,
            Err(Miss::Loop) => Some("it is this gateway".into()),
            Err(Miss::Refused(cause) | Miss::Failed(cause)) => Some(cause),
        }
    }
}

/// Add another machine's `acg serve`. Searches of history then go to it too.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct AddRemote {
    /// What to call it: letters, digits and hyphens.
    name: String,
    /// Its address, such as https://desk.example:3000.
    url: String,
    /// Its token. The command reads that from standard input.
    secret: String,
}

impl Operation for AddRemote {
    const NAME: &str = "add_remote";
    const EFFECT: Effect = Effect::Write;
    const COMMANDS: &[&str] = &["remotes add"];
    const POSITIONAL: &[&str] = &["name", "url"];

    type Output = Said;

    fn run(self, cx: &Context) -> Result<Said> {
        cx.only_typed("remotes add")?;
        if self.name.is_empty() || !self.name.chars().all(|c| c.is_ascii_alphanumeric() || c == '-') {
            return Err(Error::Arguments("A remote's name has only letters, digits and hyphens.".into()));
        }
        web::address(&self.url)?;
        let token = self.secret.split_whitespace().next().unwrap_or_default().into();
        let remote = Remote { url: self.url.trim_end_matches('/').into(), token };
        if let Some(trouble) = remote.trouble(&super::federation::relay(cx)?) {
            refuse!("{} was not added, since {trouble}.", self.name);
        }
        Remote::change(cx.home, |all| all.insert(self.name.clone(), remote))?;
        Ok(Said { text: format!("Searches now also go to {}.", self.name) })
    }
}

/// Stop searching another machine, and drop its token.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct RemoveRemote {
    /// As it was called.
    name: String,
}

impl Operation for RemoveRemote {
    const NAME: &str = "remove_remote";
    const EFFECT: Effect = Effect::Write;
    const COMMANDS: &[&str] = &["remotes remove"];
    const POSITIONAL: &[&str] = &["name"];

    type Output = Said;

    fn run(self, cx: &Context) -> Result<Said> {
        cx.only_typed("remotes remove")?;
        if Remote::change(cx.home, |all| all.remove(&self.name))?.is_none() {
            refuse!("There is no remote `{}`.", self.name);
        }
        Ok(Said { text: format!("{} is no longer searched.", self.name) })
    }
}

/// List the other machines that searches go to, and whether each answers now.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ListRemotes {}

#[derive(Serialize)]
pub struct Gateways {
    pub remotes: Vec<Reached>,
}

#[derive(Serialize)]
pub struct Reached {
    pub name: String,
    pub url: String,
    pub trouble: Option<String>,
}

impl Operation for ListRemotes {
    const NAME: &str = "list_remotes";
    const EFFECT: Effect = Effect::Spawn;
    const COMMANDS: &[&str] = &["remotes list"];

    type Output = Gateways;

    fn run(self, cx: &Context) -> Result<Gateways> {
        let relay = &super::federation::relay(cx)?;
        let reached = |(name, remote): (String, Remote)| Reached {
            name,
            trouble: remote.trouble(relay),
            url: cx.redactor.redact(&remote.url).into(),
        };
        Ok(Gateways { remotes: Remote::all(cx.home)?.into_iter().map(reached).collect() })
    }
}

impl fmt::Display for Gateways {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let row = |it: &Reached| vec![text::line(&it.name, 63), it.url.clone(), it.trouble.clone().unwrap_or_default()];
        write!(
            out,
            "{}\n{}",
            text::count(self.remotes.len(), "gateway"),
            text::table(&self.remotes.iter().map(row).collect::<Vec<_>>())
        )
    }
}

impl Reply for Gateways {}
