//! The way from a server's definitions to a launch: which of them, in what folder, and with what environment.

use std::collections::BTreeMap;
use std::path::Path;
use std::{env, fs};

use rusqlite::Connection;

use super::clients;
use super::definition::{Definition, Definitions};
use super::server::Server;
use super::variables::{Expander, Syntax};
use crate::downstream::{Endpoint, Exclusions, Launch};
use crate::error::{Error, Result, refuse};
use crate::ids::Client;
use crate::redact::Redactor;
use crate::settings::Timeouts;
use crate::store::{Machine, Stamp};

/// The gateway's own keys, which no server inherits.
const WITHHELD_VARIABLES: &[&str] =
    &["VOYAGE_API_KEY", "TYPESAFE_API_KEY", "GATEWAY_EMBED_KEY", "GATEWAY_TOKEN", "ACG_PROXY_KEY"];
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
    /// From the caller's own client's definition, if it has one. This is the only way to a launch, so trust is checked here.
    pub fn launch(&mut self, around: &Surroundings) -> Result<Launch> {
        let id = &self.id;
        let preference =
            |it: &&Definition| (around.client.is_none_or(|client| !it.clients.contains(&client)), it.server.is_off);
        let Some(definition) = self.all.iter().min_by_key(preference) else {
            refuse!("No readable client file on this machine defines {id}. `acg sources` names those that are broken.")
        };
        if !definition.is_trusted(around.db, &self.key)? {
            refuse!(
                "This repository defines {id}, and it is not trusted as it stands. The user can run `acg servers trust {id}`."
            );
        }
        let client =
            around.client.filter(|client| definition.clients.contains(client)).or(definition.clients.first().copied());
        let layout = client.map(clients::layout);
        let server = &definition.server;
        let mut expander =
            Expander::new(layout.map_or(Syntax::Braces, |it| it.variables), definition, around.machine, around.folder);
        // `python -m` and `npx` run what they find in their folder, so a probe keeps a user's server out of a repository.
        let is_at_work = definition.project.is_some() || around.is_proxied && client != Some(Client::ClaudeDesktop);
        let around = &Surroundings { folder: if is_at_work { around.folder } else { &around.machine.home }, ..*around };
        let endpoint = endpoint(server, &mut expander, layout.is_none_or(|it| it.passes_environment), around);
        let endpoint =
            endpoint.map_err(|cause| Error::Refused(format!("{id} cannot be started by the gateway: {cause}.")))?;

        let never = self.all.iter().flat_map(|it| &it.server.never).chain(&self.denied).cloned().collect();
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
    inherits: bool,
    around: &Surroundings,
) -> Result<Endpoint, String> {
    if let Some(url) = &server.url {
        return Ok(Endpoint::Remote {
            url: expander.expand(url)?,
            headers: expander.table(&server.headers)?,
            is_sse: server.is_sse,
        });
    }
    let is_inherited = |name: &str| {
        if inherits { !WITHHELD_VARIABLES.contains(&name) } else { BASIC_VARIABLES.contains(&&*name.to_uppercase()) }
    };
    let own = env::vars_os().filter_map(|(name, value)| Some((name.into_string().ok()?, value.into_string().ok()?)));
    let mut env: BTreeMap<_, _> = own.filter(|(name, _)| is_inherited(name)).collect();
    let place = |path: String| around.folder.join(around.machine.expand(&path));
    if let Some(file) = &server.env_file {
        let file = place(expander.expand(file)?);
        expander.files.push((file.clone(), Stamp::at(&file)));
        let text = fs::read(&file).map_err(|cause| format!("{}: {cause}", file.display()))?;
        for pair in dotenvy::from_read_iter(&text[..]) {
            let (name, value) = pair.map_err(|_| format!("{} has a line that is not NAME=value", file.display()))?;
            expander.values.push(value.clone());
            env.insert(name, value);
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
    Ok(Endpoint::Process { command, env, cwd: cwd.map_or(around.folder.into(), place) })
}
