//! How settings and profiles name projects: by folder, by remote or by name, with `*` for any part.

use foldhash::HashSet;
use globset::{GlobBuilder, GlobMatcher};

use super::{Evidence, Member, Place, PlaceId, Projects, path, plain, remote};
use crate::error::{Error, Result};
use crate::store::Machine;

pub(super) struct Rule {
    name: String,
    /// As written and, for a folder, with its links resolved.
    patterns: Vec<GlobMatcher>,
    /// The repository whose top the rule names, so that its clones are covered before it has any history itself.
    remote: Option<String>,
}

impl Rule {
    pub fn new(text: &str, machine: &Machine) -> Result<Self> {
        let written = path::of(&machine.expand(text.trim()));
        let resolved =
            dunce::canonicalize(&written).ok().filter(|_| written.contains('/')).map(|folder| path::of(&folder));
        let repository =
            resolved.as_ref().map(|folder| Place::inspect(folder, machine)).filter(|place| place.root == place.cwd);
        let glob = |pattern: &str| {
            let glob = GlobBuilder::new(pattern).case_insensitive(true).literal_separator(true).build();
            glob.map(|glob| glob.compile_matcher()).map_err(|error| {
                Error::Refused(format!("A project in the settings or the profile is misspelt: {error}."))
            })
        };
        let literal = resolved.map(|folder| globset::escape(&folder));
        let spellings = [remote::normalise(text).unwrap_or(written.clone())].into_iter().chain(literal);
        Ok(Self {
            name: if written.contains(['/', '*']) { String::new() } else { plain(text) },
            patterns: spellings.map(|pattern| glob(&pattern)).collect::<Result<_>>()?,
            remote: repository.and_then(|place| place.remote),
        })
    }

    fn covers(&self, path: &str) -> bool {
        path::ancestors(path).any(|folder| self.patterns.iter().any(|pattern| pattern.is_match(folder)))
    }

    fn names(&self, name: &str) -> bool {
        !self.name.is_empty() && self.name == plain(name) || self.patterns.iter().any(|pattern| pattern.is_match(name))
    }

    /// Whether it names all of this member's project, and not just a folder inside it.
    fn names_whole(&self, member: &Member) -> bool {
        let is_subfolder =
            member.place.evidence != Evidence::Repository && !member.is_guess && member.project != member.place.root;
        let names_folder = self.covers(&member.place.root) || self.names(&member.place.name);
        let project = &member.project;
        let names_project =
            self.covers(project) || self.names(path::last(project)) || self.remote.as_ref() == Some(project);
        names_folder && !is_subfolder || names_project && !member.is_guess
    }

    pub fn matches(&self, member: &Member) -> bool {
        self.names_whole(member) || self.covers(&member.place.cwd) || self.names(&member.place.name)
    }
}

impl Projects {
    pub fn ids(&self) -> impl Iterator<Item = PlaceId> {
        self.members.iter().map(|member| member.id)
    }

    /// The places that `rules` name, with the rest of their projects.
    pub fn named_by(&self, rules: &[String], machine: &Machine) -> Result<HashSet<PlaceId>> {
        let mut named = HashSet::default();
        for rule in rules {
            named.extend(self.covered(&Rule::new(rule, machine)?).map(|member| member.id));
        }
        Ok(named)
    }

    /// Whether they name the viewer's own.
    pub fn names_here(&self, rules: &[String], machine: &Machine) -> Result<bool> {
        Ok(self.named_by(rules, machine)?.contains(&super::HERE))
    }

    /// A place that is in a project by a guess never drags the project in:
    /// excluding it would delete a stranger's history.
    pub(super) fn covered<'a>(&'a self, rule: &'a Rule) -> impl Iterator<Item = &'a Member> {
        let whole = |member: &&Member| rule.names_whole(member) && (!member.is_guess || !member.project.contains('/'));
        let projects: HashSet<_> = self.members.iter().filter(whole).map(|member| &member.project).collect();
        self.members.iter().filter(move |member| projects.contains(&member.project) || rule.matches(member))
    }
}
