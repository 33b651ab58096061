//! The way from a server's definitions to a launch: which of them, in what folder, and with what environment.

use std::collections::BTreeMap;
use std::env;
use std::path::Path;

use rusqlite::Connection;

use super::clients;
use super::definition::{Definition, Definitions};
use super::server::{Plugin, Server, suggests_a_key};
use super::variables::{Expander, Syntax};
use crate::downstream::{Ban, Endpoint, Exclusions, Launch};
use crate::error::{Error, Result, refuse};
use crate::history::ZEP_KEY;
use crate::ids::Client;
use crate::models::hosted::{PROXY_KEY, Vendor};
use crate::redact::Redactor;
use crate::settings::Timeouts;
use crate::store::Machine;

/// The gateway's own keys, which no server inherits.
const WITHHELD_VARIABLES: &[&str] =
    &[Vendor::Voyage.key(), Vendor::Typesafe.key(), Vendor::Openai.key(), PROXY_KEY, ZEP_KEY, "GATEWAY_TOKEN"];
/// All that is inherited by the servers of clients that pass on little.
const BASIC_VARIABLES: &[&str] = &[
    "HOME",
    "PATH",
    "SHELL",
    "TERM",
    "LANG",
    "LC_ALL",
    "TZ",
    "TMPDIR",
    "USER",
    "LOGNAME",
    "SYSTEMROOT",
    "USERPROFILE",
    "APPDATA",
    "LOCALAPPDATA",
    "TEMP",
    "TMP",
    "COMSPEC",
    "PATHEXT",
];

/// How much of a client's environment its servers get.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Inheritance {
    All,
    AllButSecrets,
    Basic,
}

impl Inheritance {
    fn passes(self, name: &str, value: &str, redactor: &Redactor) -> bool {
        const CUES: &[&str] = &["PRIVATE", "CERT", "DATABASE_URL", "DSN", "CONNECTION_STRING", "WEBHOOK"];
        let name = &*name.to_uppercase();
        match self {
            _ if WITHHELD_VARIABLES.contains(&name) => false,
            Self::All => true,
            Self::AllButSecrets => {
                !suggests_a_key(name) && CUES.iter().all(|cue| !name.contains(cue)) && redactor.redact(value) == value
            }
            Self::Basic => BASIC_VARIABLES.contains(&name),
        }
    }
}

/// What a launch takes from the caller.
pub struct Surroundings<'a> {
    pub db: &'a Connection,
    pub machine: &'a Machine,
    pub client: Option<Client>,
    /// The project's top, or else the working directory.
    pub folder: &'a Path,
    /// The user has let agents run it here.
    pub is_proxied: bool,
    pub redactor: &'a Redactor,
    pub timeouts: Timeouts,
}

impl Definitions {
    /// From the caller's own client's definition, if it has one.
    /// This is the only way to a launch, so trust is checked here.
    pub fn launch(&mut self, around: &Surroundings) -> Result<Launch> {
        let id = &self.id;
        let preference =
            |it: &&Definition| (around.client.is_none_or(|client| !it.clients.contains(&client)), it.server.is_off);
        let Some(definition) = self.all.iter().min_by_key(preference) else {
            refuse!("No readable client file on this machine defines {id}. `acg sources` names those that are broken.")
        };
        if !definition.is_trusted(around.db, &self.key)? {
            refuse!(
                "This repository defines {id}, and it is not trusted as it stands. \
                 The user can run `acg servers trust {id}`."
            );
        }
        let client =
            around.client.filter(|client| definition.clients.contains(client)).or(definition.clients.first().copied());
        let layout = client.map(clients::layout);
        let server = &definition.server;
        let mut expander =
            Expander::new(layout.map_or(Syntax::Braces, |it| it.variables), definition, around.machine, around.folder);
        // `python -m` and `npx` run what they find in their folder,
        // so a probe keeps a user's server out of a repository.
        let is_at_work = definition.project.is_some() || around.is_proxied && client != Some(Client::ClaudeDesktop);
        let around = &Surroundings { folder: if is_at_work { around.folder } else { &around.machine.home }, ..*around };
        let endpoint = endpoint(server, &mut expander, layout.map_or(Inheritance::All, |it| it.inheritance), around);
        let endpoint =
            endpoint.map_err(|cause| Error::Refused(format!("{id} cannot be started by the gateway: {cause}.")))?;

        let never =
            self.all.iter().flat_map(|it| &it.server.never).map(|tools| Ban { tools: tools.clone(), but: Vec::new() });
        let never = never.chain(self.denied.iter().cloned()).collect();
        let exclusions = Exclusions { never, only: self.all.iter().filter_map(|it| it.server.only.clone()).collect() };
        let secrets = server.secrets(&expander.values);
        let Expander { unset, files, .. } = expander;
        self.files.extend(files);
        Ok(Launch {
            id: id.clone(),
            key: self.key.clone(),
            endpoint,
            secrets,
            redactor: around.redactor.clone(),
            unset,
            exclusions,
            timeouts: around.timeouts,
        })
    }
}

fn endpoint(
    server: &Server,
    expander: &mut Expander,
    inheritance: Inheritance,
    around: &Surroundings,
) -> Result<Endpoint, String> {
    if let Some(url) = &server.url {
        return Ok(Endpoint::Remote {
            url: expander.expand(url)?,
            headers: expander.table(&server.headers)?,
            is_sse: server.is_sse,
        });
    }
    let own = env::vars_os().filter_map(|(name, value)| Some((name.into_string().ok()?, value.into_string().ok()?)));
    let mut env: BTreeMap<_, _> =
        own.filter(|(name, value)| inheritance.passes(name, value, around.redactor)).collect();
    let place = |path: String| around.folder.join(around.machine.expand(&path));
    if let Some(file) = &server.env_file {
        let file = place(expander.expand(file)?);
        env.extend(expander.read(&file)?.ok_or(format!("{} is missing", file.display()))?);
    }
    if let Some(Plugin { folder, data, .. }) = &server.plugin {
        env.extend(
            server.variable_files.first().map(|own| expander.read(own)).transpose()?.into_iter().flatten().flatten(),
        );
        if let Some(data) = data {
            let folders = [("CLAUDE_PLUGIN_ROOT", folder), ("CLAUDE_PLUGIN_DATA", data)];
            env.extend(folders.map(|(name, folder)| (name.into(), folder.to_string_lossy().into())));
        }
    }
    env.extend(expander.table(&server.env)?);
    let mut command = server.command.iter().map(|word| expander.expand(word)).collect::<Result<Vec<_>, _>>()?;
    // Some clients take a whole command line as the program.
    if let [line] = &command[..]
        && !Path::new(line).exists()
        && let Some(words) = shlex::split(line).filter(|words| words.len() > 1)
    {
        command = words;
    }
    let cwd = server.cwd.as_ref().map(|cwd| expander.expand(cwd)).transpose()?;
    let start = server.plugin.as_ref().map_or(around.folder, |plugin| &plugin.folder);
    Ok(Endpoint::Process {
        command,
        env,
        cwd: cwd.map_or(around.folder.into(), |cwd| start.join(around.machine.expand(&cwd))),
    })
}
