//! Fetches a model's files into the Hugging Face cache, which other programs share.

use std::env;
use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};
use std::time::Duration;

use reqwest::StatusCode;
use reqwest::blocking::{Client, RequestBuilder, Response};
use reqwest::header::{ACCEPT_ENCODING, RANGE};
use reqwest::redirect::Policy;

use crate::crypto;
use crate::error::{At, Error, Result, explained};
use crate::store::{Lock, file};

/// For an answer, and then for each next piece of it.
const PATIENCE: Duration = Duration::from_secs(30);

pub struct Repository {
    name: String,
    endpoint: String,
    cache: PathBuf,
}

/// What the hub says of a file.
struct Listed {
    commit: String,
    /// Large files are named by it. Small ones are named by git's hash, which is not checked.
    sha256: Option<String>,
}

impl Repository {
    pub fn new(name: &str, user_home: &Path) -> Self {
        let set = |variable| env::var_os(variable).filter(|value| !value.is_empty()).map(PathBuf::from);
        let usual = set("XDG_CACHE_HOME").unwrap_or(user_home.join(".cache")).join("huggingface");
        let hub = set("HF_HUB_CACHE").unwrap_or(set("HF_HOME").unwrap_or(usual).join("hub"));
        let endpoint = env::var("HF_ENDPOINT").unwrap_or("https://huggingface.co".into());
        Self {
            name: name.into(),
            endpoint: endpoint.trim_end_matches('/').into(),
            cache: std::path::absolute(&hub).unwrap_or(hub).join(format!("models--{}", name.replace('/', "--"))),
        }
    }

    /// The folder that already holds all of `files`.
    pub fn cached(&self, files: &[&str]) -> Option<PathBuf> {
        let commit = fs::read_to_string(self.cache.join("refs/main")).ok()?;
        Some(self.snapshot(commit.trim())).filter(|folder| files.iter().all(|name| folder.join(name).is_file()))
    }

    /// Fetches `files` of one commit, going on from what an earlier try left. `progress` is told of bytes.
    pub fn fetch(&self, files: &[&str], progress: &dyn Fn(u64, u64)) -> Result<PathBuf> {
        if env::var("HF_HUB_OFFLINE").is_ok_and(|it| ["1", "on", "yes", "true"].contains(&&*it.to_lowercase())) {
            return Err(self.failure("HF_HUB_OFFLINE is set"));
        }
        let mut revision = "main".to_owned();
        for name in files {
            let Listed { commit, sha256 } = self.look_up(&revision, name)?;
            let path = self.snapshot(&commit).join(name);
            let folder = path.parent().unwrap_or(&self.cache);
            fs::create_dir_all(folder).at(folder)?;
            let _lock = Lock::wait(&self.cache.join("acg.lock"))?;
            let partial = path.with_added_extension("incomplete");
            self.download(&self.address(&commit, name), &partial, progress)?;
            if sha256.is_some_and(|expected| sha256_of(&partial).is_ok_and(|found| found != expected)) {
                file::remove(&partial)?;
                return Err(self.failure(format!("{name} arrived with the wrong checksum, and was discarded")));
            }
            fs::rename(&partial, &path).at(&path)?;
            revision = commit;
        }
        file::write(&self.cache.join("refs/main"), &revision)?;
        Ok(self.snapshot(&revision))
    }

    /// The hub's own answer has the facts, and that of the store it redirects to does not.
    fn look_up(&self, revision: &str, name: &str) -> Result<Listed> {
        let response = self.send(Policy::none(), |client| client.head(self.address(revision, name)))?;
        if !response.status().is_success() && !response.status().is_redirection() {
            return Err(self.failure(format!("the hub answered {} for {name}", response.status())));
        }
        let hash = |header: &str, length: usize| {
            let value = response.headers().get(header)?.to_str().ok()?.trim_matches('"');
            (value.len() == length && value.bytes().all(|byte| byte.is_ascii_hexdigit())).then(|| value.to_owned())
        };
        let commit = hash("x-repo-commit", 40).ok_or_else(|| self.failure("the answer names no commit"))?;
        Ok(Listed { commit, sha256: hash("x-linked-etag", 64).or_else(|| hash("etag", 64)) })
    }

    fn download(&self, address: &str, partial: &Path, progress: &dyn Fn(u64, u64)) -> Result<()> {
        let mut file = File::options().create(true).append(true).open(partial).at(partial)?;
        let mut done = file.metadata().at(partial)?.len();
        let mut response =
            self.send(Policy::default(), |client| client.get(address).header(RANGE, format!("bytes={done}-")))?;
        match response.status() {
            StatusCode::PARTIAL_CONTENT => {}
            StatusCode::OK => done = 0,
            // The earlier try was stopped after the last byte.
            StatusCode::RANGE_NOT_SATISFIABLE if done > 0 => return Ok(()),
            status => return Err(self.failure(format!("the hub answered {status}"))),
        }
        file.set_len(done).at(partial)?;
        let total = done + response.content_length().unwrap_or_default();
        let mut piece = vec![0; 64 << 10];
        loop {
            let length = response.read(&mut piece).map_err(|error| {
                self.failure(format!("it broke off after {done} bytes, which are kept: {}", explained(&error)))
            })?;
            if length == 0 {
                return file.sync_data().at(partial);
            }
            file.write_all(&piece[..length]).at(partial)?;
            done += length as u64;
            progress(done, total.max(done));
        }
    }

    fn send(&self, redirects: Policy, request: impl FnOnce(&Client) -> RequestBuilder) -> Result<Response> {
        let client = Client::builder().redirect(redirects).timeout(PATIENCE).build();
        let sent = client.and_then(|client| request(&client).header(ACCEPT_ENCODING, "identity").send());
        sent.map_err(|error| self.failure(explained(&error.without_url())))
    }

    fn address(&self, revision: &str, name: &str) -> String {
        format!("{}/{}/resolve/{revision}/{name}", self.endpoint, self.name)
    }

    fn snapshot(&self, commit: &str) -> PathBuf {
        self.cache.join("snapshots").join(commit)
    }

    fn failure(&self, cause: impl std::fmt::Display) -> Error {
        Error::Model(format!("{} could not be downloaded from {}: {cause}", self.name, self.endpoint))
    }
}

fn sha256_of(path: &Path) -> io::Result<String> {
    fs::read(path).map(crypto::sha256)
}
