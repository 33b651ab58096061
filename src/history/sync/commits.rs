//! Reads the commits of the repositories that agents have worked in. Each branch is a session, and each commit a turn.

use std::io::Write;
use std::path::Path;
use std::process::{Command, Stdio};

use rusqlite::Connection;

use crate::error::Result;
use crate::history::archive::write::SessionWriter;
use crate::history::model::{ActionKind, Event, Key, Outcome, Role, SessionFacts};
use crate::history::projects::{self, PlaceId};
use crate::history::recorder::Recorder;
use crate::ids::Harness;
use crate::redact::Redactor;
use crate::store::database::{self, Json, Sql};
use crate::store::{Lock, Stamp};
use crate::time::Moment;

const MOST_BRANCHES: usize = 50;
/// Of one branch, at one reading.
const MOST_COMMITS: usize = 1000;
/// A commit of more is an import or a reformatting.
const MOST_FILES: usize = 200;
/// A commit that several branches hold is credited to the first of these that does.
const TRUNKS: &[&str] = &["main", "master", "trunk", "develop"];

pub struct Repository {
    place: PlaceId,
    root: String,
    stamp: Stamp,
    /// The commits that were the branches' last when it was read.
    tips: Vec<String>,
}

impl Repository {
    /// Those whose branches have moved, or only the one at `root`.
    pub fn changed(db: &Connection, root: Option<&str>) -> Result<Vec<Self>> {
        let sql = "SELECT place, root, stamp, coalesce(tips, '[]') FROM (
                       SELECT min(p.id) AS place, root FROM places p
                           WHERE evidence = 'repository' AND coalesce(root = ?, 1)
                           AND EXISTS (SELECT 1 FROM sessions WHERE place = p.id AND harness != 'git') GROUP BY root
                   ) LEFT JOIN repositories USING (place)";
        let known = db.all::<(PlaceId, String, Option<i64>, Json<Vec<String>>)>(sql, [root], |row| row.try_into())?;
        let changed = known.into_iter().filter_map(|(place, root, read, Json(tips))| {
            let stamp = stamp(&projects::common_folder(Path::new(&root))?)?;
            (read != Some(stamp.0)).then_some(Self { place, root, stamp, tips })
        });
        Ok(changed.collect())
    }

    /// Says how many commits were new. A repository that git cannot read is left as it was,
    /// until its branches move again.
    pub fn read(mut self, db: &Connection, redactor: &Redactor, _: &Lock) -> Result<usize> {
        let count = format!("--count={MOST_BRANCHES}");
        let listing = [
            "for-each-ref",
            "--sort=-committerdate",
            &count,
            "--format=%(objectname) %(refname:lstrip=2)",
            "refs/heads",
        ];
        let listing = git(&self.root, &listing, "").unwrap_or_default();
        let mut branches: Vec<_> = listing.lines().filter_map(|line| line.split_once(' ')).collect();
        branches.sort_by_key(|(_, name)| TRUNKS.iter().position(|trunk| trunk == name).unwrap_or(usize::MAX));
        let mut logs = Vec::new();
        for (tip, name) in &branches {
            if !self.tips.iter().any(|known| known == tip) {
                logs.extend(self.log(tip).map(|log| (name, log)));
                self.tips.push(tip.to_string());
            }
        }
        let transaction = database::begin(db)?;
        let commits = logs.iter().map(|(branch, log)| self.store(db, redactor, branch, log)).sum::<Result<_>>()?;
        let tips: Vec<_> = branches.iter().map(|(tip, _)| tip).collect();
        db.run("INSERT OR REPLACE INTO repositories VALUES (?, ?, ?)", (self.place, self.stamp.0, Json(tips)))?;
        transaction.commit()?;
        Ok(commits)
    }

    fn log(&self, tip: &str) -> Option<String> {
        let revisions: String =
            self.tips.iter().map(|known| format!("^{known}\n")).chain([format!("{tip}\n")]).collect();
        let most = format!("--max-count={MOST_COMMITS}");
        // Checking a signature would run a program that the repository's configuration names.
        let arguments = [
            "log",
            "--no-show-signature",
            "--ignore-missing",
            "--stdin",
            &most,
            "--reverse",
            "--no-renames",
            "--name-only",
            "-z",
            "--format=%x1e%H%x1f%ct%x1f%B%x1f",
        ];
        git(&self.root, &arguments, &revisions)
    }

    fn store(&self, db: &Connection, redactor: &Redactor, branch: &str, log: &str) -> Result<usize> {
        let native_id = format!("git-{:016x}", Key::of(&self.root).and(branch).0);
        if db.value::<bool>("SELECT 1 FROM forgotten_sessions WHERE native_id = ?", [&native_id])?.is_some() {
            return Ok(0);
        }
        let mut out = Recorder::new(redactor, SessionFacts { native_id, ..SessionFacts::default() }, Moment::default());
        out.on_branch(branch);
        for record in log.split('\x1e') {
            let [hash, seconds, message, files] = record.splitn(4, '\x1f').collect::<Vec<_>>()[..] else { continue };
            let key = Key::of(&self.root).and(hash);
            if db.value::<bool>("SELECT 1 FROM turns WHERE key = ?", [key.0])?.is_some() {
                continue;
            }
            out.now = Moment(seconds.parse::<i64>().unwrap_or_default().saturating_mul(1000));
            out.say(key, Role::Commit, &format!("{hash:.12} {message}"));
            let heading = format!("{hash} {}", message.lines().next().unwrap_or_default());
            out.act(key, key, ActionKind::Commit, &heading, Outcome::Ok.into());
            for file in files
                .split('\0')
                .map(|file| file.trim_start_matches('\n'))
                .filter(|file| !file.is_empty())
                .take(MOST_FILES)
            {
                out.act(key, key.and(file), ActionKind::Change, file, Outcome::Ok.into());
            }
        }
        let commits = out.events.iter().filter(|event| matches!(event, Event::Turn(_))).count();
        if commits > 0 {
            out.title(&format!("Commits on {branch}"));
            SessionWriter::open(db, Harness::Git, &out.session, self.place)?.write(&out.events)?;
        }
        Ok(commits)
    }
}

/// Git moves a branch by renaming a file, which touches the folder that it is in. `None` if there are no branches.
fn stamp(git_folder: &Path) -> Option<Stamp> {
    let mut folders = vec![git_folder.join("refs/heads")];
    let mut key = Key::default();
    folders[0].exists().then_some(())?;
    while let Some(folder) = folders.pop() {
        key.0 ^= Stamp::at(&folder).0;
        let entries = folder.read_dir().into_iter().flatten().flatten();
        folders.extend(
            entries.filter(|entry| entry.file_type().is_ok_and(|kind| kind.is_dir())).map(|entry| entry.path()),
        );
    }
    Some(Stamp(["packed-refs", "reftable"].iter().fold(key.0, |all, name| all ^ Stamp::at(&git_folder.join(name)).0)))
}

/// What git prints, if it is installed and succeeds.
pub fn git(folder: impl AsRef<Path>, arguments: &[&str], input: &str) -> Option<String> {
    let mut command = Command::new("git");
    // Inside a hook, these would name the hook's repository whatever the folder.
    command.env_remove("GIT_DIR").env_remove("GIT_WORK_TREE").env("GIT_NO_LAZY_FETCH", "1").current_dir(folder);
    let mut child =
        command.args(arguments).stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null()).spawn().ok()?;
    let written = child.stdin.take()?.write_all(input.as_bytes());
    let output = child.wait_with_output().ok().filter(|output| written.is_ok() && output.status.success())?;
    Some(String::from_utf8_lossy(&output.stdout).into())
}
