//! A home's durable data as one file: its database, with the files that people wrote in a table of their own.

use std::fs;
use std::io::Read;
use std::path::{Component, Path, PathBuf};

use rusqlite::Connection;

use super::database::{self, Sql};
use super::{Home, Lock, file};
use crate::error::{At, Error, Result, refuse};

/// They grant access, or are true only of one machine.
const LEFT_BEHIND: &[&str] = &[
    "trust",
    "tokens",
    "proxy_users",
    "proxy_usage",
    "subscriptions",
    "matches",
    "switched_off",
    "health",
    "crawled_cards",
    "relocations",
    "query_vectors",
];

fn authored(home: &Home) -> [PathBuf; 7] {
    let projects = home.project_registry("");
    [home.settings(), home.manifest(), home.recipes(), home.profiles(), home.bootstrap(), home.registry(), projects]
}

/// Where a copy of the database is worked on. Whoever holds the history's lock may use it or remove it.
pub fn scratch(home: &Home) -> PathBuf {
    home.derived("bundle")
}

/// It is written whole or not at all, and only its owner can read it.
pub fn write(db: &Connection, home: &Home, path: &Path, _: &Lock) -> Result<()> {
    file::sweep(path);
    let bundle = Bundle::empty(home)?;
    let staged = &bundle.scratch.database();
    db.execute("VACUUM INTO ?", [staged.to_string_lossy()])?;
    let copy = Connection::open(staged)?;
    copy.execute_batch("PRAGMA journal_mode = OFF; PRAGMA secure_delete = ON; BEGIN")?;
    for table in LEFT_BEHIND {
        copy.execute_batch(&format!("DELETE FROM {table}"))?;
    }
    copy.execute_batch("CREATE TABLE authored (path TEXT PRIMARY KEY, bytes BLOB NOT NULL) STRICT")?;
    for top in authored(home).iter().filter(|top| top.exists()) {
        for entry in ignore::WalkBuilder::new(top).standard_filters(false).hidden(true).follow_links(true).build() {
            let file = entry.map_err(|error| Error::malformed(top, error))?.into_path();
            if let (true, Ok(name)) = (file.is_file(), file.strip_prefix(home.root())) {
                let name = name.to_string_lossy().replace('\\', "/");
                copy.run("INSERT INTO authored VALUES (?, ?)", (name, fs::read(&file).at(&file)?))?;
            }
        }
    }
    copy.execute_batch("COMMIT")?;
    drop(copy);
    file::create(path, fs::File::open(staged).at(staged)?)
}

/// A copy of one, in today's format.
pub struct Bundle {
    scratch: Home,
    /// Each with where it belongs.
    pub files: Vec<(PathBuf, Vec<u8>)>,
}

impl Bundle {
    fn empty(home: &Home) -> Result<Self> {
        file::remove(&scratch(home))?;
        Ok(Self { scratch: Home::open(scratch(home))?, files: Vec::new() })
    }

    pub fn open(home: &Home, path: &Path, _: &Lock) -> Result<Self> {
        const MAGIC: &[u8; 16] = b"SQLite format 3\0";
        if !path.is_file() {
            return Err(Error::malformed(path, "there is no such file"));
        }
        let foreign = || Error::malformed(path, "it is damaged, or is not from `acg export`");
        let (mut original, mut head) = (fs::File::open(path).at(path)?, [0; 16]);
        if original.read_exact(&mut head).is_err() || head != *MAGIC {
            return Err(foreign());
        }
        let mut bundle = Self::empty(home)?;
        file::create(&bundle.scratch.database(), MAGIC.chain(original))?;
        let read = || -> Result<Vec<(String, Vec<u8>)>> {
            let db = database::connect(&bundle.scratch.database())?;
            db.all("SELECT path, bytes FROM authored WHERE (SELECT * FROM pragma_quick_check) = 'ok'", [], |row| {
                row.try_into()
            })
        };
        let files = read().ok().filter(|files| !files.is_empty());
        for (name, bytes) in files.ok_or_else(foreign)? {
            let file = home.root().join(&name);
            let is_plain = Path::new(&name).components().all(|part| matches!(part, Component::Normal(_)));
            if !is_plain || !authored(home).iter().any(|top| file.starts_with(top)) {
                refuse!("{} names a file that is not the gateway's.", path.display());
            }
            bundle.files.push((file, bytes));
        }
        database::open(&bundle.scratch).map_err(|error| match error {
            Error::Refused(_) => Error::malformed(path, "it was written by a newer acg"),
            other => other,
        })?;
        Ok(bundle)
    }

    /// Replaces the database in one transaction, but for what was left behind. This home's cards and uses stay.
    pub fn restore(&self, db: &Connection) -> Result<()> {
        let theirs = database::open(&self.scratch)?;
        theirs.execute("ATTACH ? AS own", [db.path()])?;
        for table in LEFT_BEHIND.iter().filter(|table| !["matches", "query_vectors"].contains(table)) {
            theirs.execute_batch(&format!(
                "DELETE FROM main.{table}; INSERT INTO main.{table} SELECT * FROM own.{table}"
            ))?;
        }
        theirs.execute_batch(
            "REPLACE INTO main.facts SELECT * FROM own.facts WHERE name = 'gateway';
             REPLACE INTO main.probed_tools SELECT * FROM own.probed_tools;
             INSERT INTO main.usage SELECT * FROM own.usage EXCEPT SELECT * FROM main.usage;
             UPDATE main.facts SET value = random() WHERE name = 'epoch';
             DROP TABLE main.authored; DETACH own",
        )?;
        let mut own = database::connect(Path::new(db.path().unwrap_or_default()))?;
        match rusqlite::backup::Backup::new(&theirs, &mut own)?.step(-1)? {
            rusqlite::backup::StepResult::Done => Ok(()),
            _ => refuse!("The gateway's database is busy. Try again."),
        }
    }
}

impl Drop for Bundle {
    fn drop(&mut self) {
        let _ = file::remove(self.scratch.root());
    }
}
