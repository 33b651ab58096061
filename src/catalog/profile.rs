//! `profiles/NAME.yaml`: what one agent may see and do. The gateway never writes these.

use std::fs;
use std::path::{Path, PathBuf};

use globset::{GlobBuilder, GlobMatcher};
use serde::{Deserialize, Deserializer};

use crate::error::{Error, Result, refuse};
use crate::ids::{CardId, Kind};
use crate::settings::Settings;
use crate::store::{Home, Machine};
use crate::{text, yaml};

/// More would not fit the bootstrap block, nor be pins.
const MOST_PINS: usize = 5;

/// An absent list sets no limit. An empty one allows nothing.
#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Profile {
    pub name: String,
    pub description: String,
    #[serde(deserialize_with = "limit")]
    scope_types: Option<Vec<Kind>>,
    #[serde(deserialize_with = "limit")]
    allow: Option<Vec<Pattern>>,
    #[serde(deserialize_with = "yaml::list")]
    deny: Vec<Pattern>,
    #[serde(deserialize_with = "yaml::list")]
    pin: Vec<CardId>,
    #[serde(deserialize_with = "limit")]
    projects: Option<Vec<String>>,
    #[serde(deserialize_with = "yaml::switch")]
    read_only: Option<bool>,
}

fn limit<'de, D: Deserializer<'de>, T: Deserialize<'de>>(deserializer: D) -> Result<Option<Vec<T>>, D::Error> {
    yaml::list(deserializer).map(Some)
}

#[derive(Debug, Deserialize)]
#[serde(try_from = "String")]
struct Pattern(GlobMatcher);

impl TryFrom<String> for Pattern {
    type Error = String;

    fn try_from(glob: String) -> Result<Self, String> {
        // A `deny` that can match no id would deny nothing, in silence.
        let kind = glob.split(':').next().unwrap_or_default();
        if !kind.contains(['*', '?', '{', '[']) && (kind == glob || kind.trim().parse::<Kind>().is_err()) {
            return Err(format!("`{glob}` can match no id; write it as KIND:NAME, such as server:{glob} or *:{glob}"));
        }
        if glob.trim().contains(char::is_whitespace) || glob.contains(',') && !glob.contains('{') {
            return Err(format!("`{glob}` can match no id, since ids hold no space or comma; write several as [a, b]"));
        }
        let built = GlobBuilder::new(glob.trim()).case_insensitive(true).build();
        built.map(|glob| Self(glob.compile_matcher())).map_err(|cause| cause.to_string())
    }
}

impl Profile {
    pub fn read(home: &Home, name: &str) -> Result<Self> {
        let files = Self::files(home);
        let Some((name, path)) = files.iter().find(|(known, _)| known.eq_ignore_ascii_case(name.trim())) else {
            let known = text::list(files.iter().map(|(name, _)| name));
            refuse!("There is no profile `{name}` in {}. It has: {known}.", home.profiles().display());
        };
        let Some(profile) = yaml::read::<Option<Self>>(path)? else {
            return Err(Error::malformed(
                path,
                "the profile is empty. To allow everything, give it just a `description`.",
            ));
        };
        if profile.pin.len() > MOST_PINS {
            return Err(Error::malformed(
                path,
                format!("it pins {} cards, and the most is {MOST_PINS}", profile.pin.len()),
            ));
        }
        Ok(Self { name: name.clone(), ..profile })
    }

    /// The limits of a principal's rules on cards. Operations are never left out by an `allow`.
    pub fn of_principal(name: &str, allowed: Vec<String>, denied: Vec<String>) -> Result<Self> {
        let patterns = |globs: Vec<String>| {
            let read = globs.into_iter().map(Pattern::try_from).collect::<Result<Vec<_>, _>>();
            read.map_err(|cause| Error::Refused(format!("A rule on cards for {name} is wrong: {cause}.")))
        };
        let allow = (!allowed.is_empty()).then(|| patterns([allowed, vec!["op:*".into()]].concat())).transpose()?;
        Ok(Self { name: name.into(), allow, deny: patterns(denied)?, ..Self::default() })
    }

    /// Each profile's name and file.
    pub fn files(home: &Home) -> Vec<(String, PathBuf)> {
        let paths = fs::read_dir(home.profiles()).into_iter().flatten().flatten().map(|entry| entry.path());
        let is_yaml = |path: &PathBuf| {
            path.extension().is_some_and(|it| it.eq_ignore_ascii_case("yaml") || it.eq_ignore_ascii_case("yml"))
        };
        let mut files: Vec<_> =
            paths.filter(is_yaml).filter_map(|path| Some((path.file_stem()?.to_str()?.to_owned(), path))).collect();
        files.sort();
        files
    }

    /// The profile of the innermost workspace that holds `cwd`.
    pub fn name_for<'a>(cwd: &Path, settings: &'a Settings, machine: &Machine) -> &'a str {
        let real = |folder: &str| dunce::canonicalize(machine.expand(folder)).ok();
        let holding = settings
            .workspaces
            .iter()
            .filter_map(|(folder, name)| Some((real(folder).filter(|it| cwd.starts_with(it))?, name)));
        holding.max().map_or("default", |(_, name)| name)
    }

    /// A tool goes with its server: denied with it, and allowed with it.
    fn admits(&self, id: &CardId) -> bool {
        self.scope_types.as_ref().is_none_or(|kinds| kinds.contains(&id.kind))
            && self.allow.as_ref().is_none_or(|allow| matches(allow, id))
            && !self.denies(id)
    }

    /// Denying a name also denies its namesakes, so that a copy which comes to differ does not slip through.
    fn denies(&self, id: &CardId) -> bool {
        let plain = |id: &CardId| {
            CardId::new(
                id.kind,
                id.name
                    .split('/')
                    .map(|part| part.rsplit_once('@').map_or(part, |(name, _)| name))
                    .collect::<Vec<_>>()
                    .join("/"),
            )
        };
        !self.deny.is_empty()
            && [id.clone()]
                .into_iter()
                .chain(id.owners())
                .any(|id| matches(&self.deny, &id) || matches(&self.deny, &plain(&id)))
    }
}

fn matches(patterns: &[Pattern], id: &CardId) -> bool {
    let names = || [id.to_string()].into_iter().chain(id.server().map(String::from));
    !patterns.is_empty() && names().any(|name| patterns.iter().any(|pattern| pattern.0.is_match(&name)))
}

/// The profile that the user chose, and those that the agent narrowed itself to. All of them apply.
#[derive(Debug, Default)]
pub struct Profiles(pub Vec<Profile>);

impl Profiles {
    pub fn admit(&self, id: &CardId) -> bool {
        self.0.iter().all(|profile| profile.admits(id))
    }

    /// Whether `id` is named in a `deny`, and not merely left out.
    pub fn deny(&self, id: &CardId) -> bool {
        self.0.iter().any(|profile| profile.denies(id))
    }

    /// Whether any of them allows or denies cards by name.
    pub fn name_cards(&self) -> bool {
        self.0.iter().any(|profile| profile.allow.is_some() || !profile.deny.is_empty())
    }

    pub fn are_read_only(&self) -> bool {
        self.0.iter().any(|profile| profile.read_only == Some(true))
    }

    pub fn project_limits(&self) -> Vec<&[String]> {
        self.0.iter().filter_map(|profile| profile.projects.as_deref()).collect()
    }

    pub fn pins(&self) -> &[CardId] {
        self.0.iter().rev().map(|profile| &*profile.pin).find(|pins| !pins.is_empty()).unwrap_or_default()
    }

    pub fn name(&self) -> String {
        self.0.iter().map(|profile| &*profile.name).collect::<Vec<_>>().join("+")
    }
}
