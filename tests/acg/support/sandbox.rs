//! A scratch HOME, and `acg` run inside it with a clean environment.

use std::ffi::OsStr;
use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, Output, Stdio};
use std::sync::Arc;
use std::time::{Duration, Instant};

use serde_json::Value;
use tempfile::TempDir;

pub const ACG: &str = env!("CARGO_BIN_EXE_acg");

#[derive(Clone)]
pub struct Sandbox {
    _folder: Arc<TempDir>,
    pub home: PathBuf,
    cwd: PathBuf,
    env: Vec<(String, String)>,
    /// The command that every other is run by.
    wrapper: Vec<String>,
}

impl Sandbox {
    pub fn new() -> Self {
        let folder = tempfile::Builder::new().prefix("acg-").tempdir().unwrap();
        let home = fs::canonicalize(folder.path()).unwrap();
        Self { _folder: Arc::new(folder), cwd: home.clone(), home, env: Vec::new(), wrapper: Vec::new() }
    }

    /// The same home, seen from a folder in it.
    pub fn at(&self, folder: &str) -> Self {
        fs::create_dir_all(self.path(folder)).unwrap();
        Self { cwd: self.path(folder), ..self.clone() }
    }

    pub fn with(&self, variable: &str, value: impl AsRef<OsStr>) -> Self {
        let mut sandbox = self.clone();
        sandbox.env.push((variable.into(), value.as_ref().to_str().unwrap().into()));
        sandbox
    }

    pub fn through(&self, wrapper: &str) -> Self {
        Self { wrapper: shlex::split(wrapper).unwrap(), ..self.clone() }
    }

    pub fn path(&self, relative: &str) -> PathBuf {
        self.home.join(relative)
    }

    pub fn write(&self, relative: &str, content: impl AsRef<[u8]>) -> PathBuf {
        let path = self.path(relative);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, content).unwrap();
        path
    }

    pub fn read(&self, relative: &str) -> String {
        fs::read_to_string(self.path(relative)).unwrap()
    }

    pub fn append(&self, relative: &str, content: impl AsRef<[u8]>) {
        fs::File::options().append(true).open(self.path(relative)).unwrap().write_all(content.as_ref()).unwrap();
    }

    pub fn settings(&self, yaml: &str) {
        self.write(".context-gateway/settings.yaml", yaml);
    }

    pub fn skill(&self, folder: &str, description: &str, body: &str) {
        let name = folder.rsplit('/').next().unwrap();
        self.write(
            &format!("{folder}/SKILL.md"),
            format!("---\nname: {name}\ndescription: {description}\n---\n{body}\n"),
        );
    }

    /// Gives Claude Code one odd server for each of `modes`, named by it.
    pub fn odd_servers(&self, modes: &[&str]) {
        let servers: Value =
            modes.iter().map(|mode| (*mode, serde_json::json!({ "command": odd_server(), "args": [mode] }))).collect();
        self.write(".claude.json", serde_json::json!({ "mcpServers": servers }).to_string());
    }

    /// How many lines of the odd servers' log begin with `event`.
    pub fn logged(&self, event: &str) -> usize {
        fs::read_to_string(self.cwd.join("log"))
            .unwrap_or_default()
            .lines()
            .filter(|line| line.starts_with(event))
            .count()
    }

    /// Just enough of a repository for its project to be known.
    pub fn repository(&self, folder: &str, remote: &str) -> String {
        self.write(&format!("{folder}/.git/config"), format!("[remote \"origin\"]\n\turl = {remote}\n"));
        self.path(folder).to_str().unwrap().into()
    }

    pub fn command(&self, program: impl AsRef<OsStr>) -> Command {
        let mut words = self.wrapper.iter().map(OsStr::new).chain([program.as_ref()]);
        let mut command = Command::new(words.next().unwrap());
        command.args(words);
        command.env_clear().env("HOME", &self.home).env("PATH", std::env::var_os("PATH").unwrap()).env("TZ", "UTC");
        command.envs(self.env.iter().cloned()).current_dir(&self.cwd).stdin(Stdio::null());
        command
    }

    pub fn git(&self, arguments: &[&str]) -> String {
        let identity = ["-c", "user.name=test", "-c", "user.email=test@example.com"];
        let output = self.command("git").args(identity).args(arguments).output().unwrap();
        assert!(output.status.success(), "{output:?}");
        String::from_utf8(output.stdout).unwrap()
    }

    /// `line` is split as a shell would split it.
    pub fn output(&self, line: &str) -> Output {
        self.command(ACG).args(shlex::split(line).unwrap()).output().unwrap()
    }

    pub fn fed(&self, line: &str, input: &str) -> Output {
        let mut command = self.command(ACG);
        command.args(shlex::split(line).unwrap()).stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let mut child = command.spawn().unwrap();
        // It may rightly end without reading.
        let _ = child.stdin.take().unwrap().write_all(input.as_bytes());
        child.wait_with_output().unwrap()
    }

    /// With a PATH that has no client on it, but has `~/bin`.
    pub fn without_clients(&self) -> Self {
        self.with("PATH", self.path("bin"))
    }

    /// What a command prints when it succeeds, or finds nothing.
    pub fn acg(&self, line: &str) -> String {
        let output = self.output(line);
        assert!(matches!(output.status.code(), Some(0 | 1)), "acg {line}: {output:?}");
        String::from_utf8(output.stdout).unwrap()
    }

    pub fn json(&self, line: &str) -> Value {
        serde_json::from_str(&self.acg(&format!("--json {line}"))).unwrap()
    }

    pub fn error(&self, line: &str) -> String {
        let output = self.output(line);
        assert_eq!(output.status.code(), Some(2), "acg {line}: {output:?}");
        String::from_utf8(output.stderr).unwrap()
    }

    /// A session's turns and actions, one to a line, as `role: text` and `kind target outcome`.
    pub fn conversation(&self, id: &str) -> Vec<String> {
        let text = |value: &Value| value.as_str().map_or_else(|| value.to_string(), str::to_owned);
        let mut lines = Vec::new();
        for turn in self.json(&format!("session {id} --budget 32000"))["turns"].as_array().unwrap() {
            lines.push(format!("{}: {}", text(&turn["role"]), text(&turn["text"])));
            for action in turn["actions"].as_array().unwrap() {
                let fields = ["kind", "target", "outcome", "exit_code"].map(|field| &action[field]);
                lines.push(fields.into_iter().filter(|field| !field.is_null()).map(text).collect::<Vec<_>>().join(" "));
            }
        }
        lines
    }

    /// The native ids of the sessions that a search gives, in order.
    pub fn found(&self, search: &str) -> Vec<String> {
        let hits = self.json(&format!("search --in history {search}"))["hits"].as_array().unwrap().clone();
        hits.iter().map(|hit| hit["session"]["native_id"].as_str().unwrap().into()).collect()
    }

    /// The ids of every card but the operations'.
    pub fn cards(&self, flags: &str) -> Vec<String> {
        let kinds = self.json(&format!("map {flags}"))["cards"].as_object().unwrap().clone();
        let listings = kinds.keys().filter(|kind| *kind != "op").map(|kind| self.json(&format!("map {kind} {flags}")));
        let cards = listings.flat_map(|listing| listing["cards"].as_array().unwrap().clone());
        cards.map(|card| card["id"].as_str().unwrap().into()).collect()
    }

    /// The files of the gateway's home that hold `text`, in any letter case.
    pub fn files_holding(&self, text: &str) -> Vec<PathBuf> {
        let holds = |path: &PathBuf| {
            memchr::memmem::find(&fs::read(path).unwrap().to_ascii_lowercase(), text.to_lowercase().as_bytes())
                .is_some()
        };
        files_below(&self.path(".context-gateway")).into_iter().filter(holds).collect()
    }
}

/// `cargo test` builds it as an example.
pub fn odd_server() -> String {
    Path::new(ACG).with_file_name("examples/odd_server").to_str().unwrap().into()
}

pub fn files_below(folder: &Path) -> Vec<PathBuf> {
    let entries = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    let mut files: Vec<_> =
        entries.flat_map(|path| if path.is_dir() { files_below(&path) } else { vec![path] }).collect();
    files.sort();
    files
}

/// Waits for what another thread or process will do. The deadline only ends a failing test; it measures nothing.
pub fn eventually(what: &str, mut has_happened: impl FnMut() -> bool) {
    let started = Instant::now();
    while !has_happened() {
        assert!(started.elapsed() < Duration::from_secs(90), "never happened: {what}");
        std::thread::sleep(Duration::from_millis(30));
    }
}
