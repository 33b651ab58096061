//! A server's definitions as its clients have them now, and which of them the user trusts.

use std::path::{Path, PathBuf};

use rusqlite::Connection;

use super::crawl::Crawl;
use super::server::Server;
use super::{Card, Entry, Manifest};
use crate::downstream::Ban;
use crate::error::Result;
use crate::ids::{CardId, Client};
use crate::store::database::Sql;
use crate::store::{Machine, Stamp};
use crate::{crypto, text};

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
    pub(super) key: String,
    pub all: Vec<Definition>,
    /// What clients deny outside the server's own entry.
    pub(super) denied: Vec<Ban>,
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
                    .any(|(client, name)| server.switches().contains(name) && asset.card.clients.contains(client));
                let inside = source.strip_prefix("./").zip(self.top);
                let file = inside.map_or_else(|| self.machine.expand(source), |(inside, top)| top.join(inside));
                all.push(Definition {
                    clients: asset.card.clients.clone(),
                    file,
                    is_foreign: inside.is_some() || server.is_foreign,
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
        let denied = denials.flat_map(|denial| all.iter().filter_map(|it| denial.of(&it.server))).collect();
        let matters =
            |crawl: &Crawl, path: &PathBuf| crawl.policy_files.contains(path) || all.iter().any(|it| it.file == *path);
        let inputs =
            self.crawls.iter().flat_map(|crawl| crawl.inputs.iter().filter(move |(path, _)| matters(crawl, path)));
        let files = inputs.map(|(path, stamp)| (path.clone(), *stamp)).collect();
        Definitions { id: card.id.clone(), key: entry.key(), all, denied, files }
    }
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
        crypto::sha256(definition)
    }

    pub(super) fn is_trusted(&self, db: &Connection, key: &str) -> Result<bool> {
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
}
