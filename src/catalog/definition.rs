//! A server's definitions as its clients have them now, and the way from one of those to a launch.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::{env, fs};

use rusqlite::Connection;

use super::crawl::Crawl;
use super::server::Server;
use super::variables::{Expander, Syntax};
use super::{Card, Entry, Manifest, clients};
use crate::downstream::{Endpoint, Exclusions, Launch};
use crate::error::{Error, Result, refuse};
use crate::ids::{CardId, Client};
use crate::redact::Redactor;
use crate::settings::Timeouts;
use crate::store::database::Sql;
use crate::store::{Machine, Stamp};
use crate::text;

/// The gateway's own keys, which no server inherits.
const WITHHELD_VARIABLES: &[&str] = &["VOYAGE_API_KEY", "TYPESAFE_API_KEY", "GATEWAY_TOKEN", "ACG_PROXY_KEY"];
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

/// One entry of one file.
pub struct Definition {
    /// Empty for a latent server.
    pub clients: Vec<Client>,
    pub file: PathBuf,
    /// It comes with a repository, and not from the user.
    pub is_foreign: bool,
    /// The project that it is defined for, if it is not the user's everywhere.
    pub project: Option<PathBuf>,
    pub server: Server,
}

pub struct Definitions {
    pub id: CardId,
    key: String,
    pub all: Vec<Definition>,
    /// Patterns of tool names that a client denies outside the server's own entry.
    denied: Vec<String>,
    /// What these were read from.
    pub files: Vec<(PathBuf, Stamp)>,
}

/// Every server of every client, read once for any number of cards.
pub struct Survey<'a> {
    crawls: Vec<Crawl<'a>>,
    manifest: &'a Manifest,
    machine: &'a Machine,
    top: Option<&'a Path>,
}

impl<'a> Survey<'a> {
    pub fn take(machine: &'a Machine, top: Option<&'a Path>, manifest: &'a Manifest) -> Self {
        let crawls = [None].into_iter().chain(top.map(Some)).map(|top| Crawl::servers_only(machine, top)).collect();
        Self { crawls, manifest, machine, top }
    }

    pub fn of(&self, card: &Card, entry: &Entry) -> Definitions {
        let is_named =
            |own: &str| card.id.name.strip_prefix(own).is_some_and(|rest| rest.is_empty() || rest.starts_with('@'));
        let mut all = Vec::new();
        // One file can define a name both for the user and for a project.
        let project = self.top.filter(|_| !entry.scope.is_empty()).map(Path::to_owned);
        let switched_off = self.crawls.iter().flat_map(|crawl| &crawl.switched_off);
        for asset in
            self.crawls[usize::from(project.is_some())].assets.iter().filter(|asset| is_named(&asset.card.id.name))
        {
            if let Some((mut server, source)) =
                asset.server.clone().zip(asset.card.sources.first().filter(|it| card.sources.contains(it)))
            {
                server.is_off |= switched_off
                    .clone()
                    .any(|(client, name)| *name == server.name && asset.card.clients.contains(client));
                let inside = source.strip_prefix("./").zip(self.top);
                let file = inside.map_or_else(|| self.machine.expand(source), |(inside, top)| top.join(inside));
                all.push(Definition {
                    clients: asset.card.clients.clone(),
                    file,
                    is_foreign: inside.is_some(),
                    project: project.clone(),
                    server,
                });
            }
        }
        if card.sources.iter().any(|source| source == "servers.yaml") {
            let latent = self.manifest.latent().filter(|(own, _)| is_named(&crate::ids::word(own).replace('/', "-")));
            all.extend(latent.map(|(_, server)| Definition {
                clients: Vec::new(),
                file: PathBuf::new(),
                is_foreign: false,
                project: None,
                server,
            }));
        }
        let denials = self.crawls.iter().flat_map(|crawl| &crawl.denials);
        let denied = denials.flat_map(|denial| all.iter().filter_map(|it| denial.tools_of(&it.server.name))).collect();
        let matters =
            |crawl: &Crawl, path: &PathBuf| crawl.policy_files.contains(path) || all.iter().any(|it| it.file == *path);
        let inputs =
            self.crawls.iter().flat_map(|crawl| crawl.inputs.iter().filter(move |(path, _)| matters(crawl, path)));
        let files = inputs.map(|(path, stamp)| (path.clone(), *stamp)).collect();
        Definitions { id: card.id.clone(), key: entry.key(), all, denied, files }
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

impl Definition {
    /// All that would run, for the user's eyes only.
    pub fn in_full(&self) -> String {
        let Server { command, env, url, headers, .. } = &self.server;
        let settings = env.iter().chain(headers).map(|(name, value)| format!("{name}={}", text::shell_word(value)));
        let words = settings.chain(command.iter().chain(url).map(|word| text::shell_word(word).into()));
        format!("{} (version {})", text::line(&words.collect::<Vec<_>>().join(" "), usize::MAX), &self.digest()[..12])
    }

    /// Of everything that decides what runs, or where the environment's values go.
    fn digest(&self) -> String {
        let Server { command, env, env_file, cwd, url, headers, .. } = &self.server;
        let definition = serde_json::json!([command, env, env_file, cwd, url, headers]).to_string();
        crate::text::sha256(definition)
    }

    fn is_trusted(&self, db: &Connection, key: &str) -> Result<bool> {
        Ok(!self.is_foreign
            || db.value::<bool>("SELECT 1 FROM trust WHERE server = ? AND digest = ?", (key, self.digest()))?.is_some())
    }
}

impl Definitions {
    /// Allows the definitions as they are now, and no earlier one.
    pub fn trust(&self, db: &Connection) -> Result<()> {
        db.run("DELETE FROM trust WHERE server = ?", [&self.key])?;
        let mut foreign = self.all.iter().filter(|definition| definition.is_foreign);
        foreign
            .try_for_each(|it| db.run("INSERT OR IGNORE INTO trust VALUES (?, ?)", (&self.key, it.digest())).map(drop))
    }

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
