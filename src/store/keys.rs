//! The keys and variables that the user has stored in the gateway's `.env`.

use std::collections::BTreeMap;

use super::{Home, Lock, file};
use crate::error::{Error, Result, refuse};

#[derive(Default)]
pub struct Keys(BTreeMap<String, String>);

impl Keys {
    /// A line that makes no sense may have been meant to turn a vendor off, so it is an error.
    pub fn read(home: &Home) -> Result<Self> {
        let text = file::read_text(&home.keys()).map_err(|error| Error::Refused(error.to_string()))?;
        let mut keys = BTreeMap::new();
        for (n, line) in (1..).zip(text.unwrap_or_default().lines()) {
            match dotenvy::from_read_iter(line.as_bytes()).next() {
                Some(Err(_)) => refuse!("line {n} of the gateway's .env is not NAME=VALUE"),
                pair => keys.extend(pair.and_then(Result::ok).filter(|(_, key)| !key.is_empty())),
            }
        }
        Ok(Self(keys))
    }

    /// `None` removes it. The file's other lines stay, and it is left to its owner alone.
    pub fn store(home: &Home, name: &str, key: Option<&str>) -> Result<()> {
        let _lock = Lock::wait(&home.lock("authored"))?;
        let text = file::read_text(&home.keys())?.unwrap_or_default();
        let sets_it = |line: &&str| dotenvy::from_read_iter(line.as_bytes()).flatten().any(|(known, _)| known == name);
        let lines = text.lines().filter(|line| !sets_it(line)).map(|line| format!("{line}\n"));
        file::write_private(&home.keys(), lines.chain(key.map(|key| format!("{name}='{key}'\n"))).collect::<String>())
    }

    /// From the environment, or else from a file that may be broken.
    pub fn find(home: &Home, name: &str) -> Option<String> {
        Self::read(home).unwrap_or_default().or_in_environment(name)
    }

    pub fn has(&self, name: &str) -> bool {
        self.0.contains_key(name)
    }

    pub fn get(&self, name: &str) -> Option<String> {
        self.0.get(name).cloned()
    }

    /// The environment wins.
    pub fn or_in_environment(&self, name: &str) -> Option<String> {
        let given = std::env::var(name).ok().map(|value| value.trim().to_owned());
        given.filter(|value| !value.is_empty()).or_else(|| self.get(name))
    }
}
