//! What each principal may see through `acg serve`, and who may reach that.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::ids::Harness;
use crate::yaml;

/// Where a kind of thing has an `allow` rule, only what one names is seen. A `deny` always wins.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Rules {
    #[serde(deserialize_with = "yaml::list")]
    pub allow: Vec<Rule>,
    #[serde(deserialize_with = "yaml::list")]
    pub deny: Vec<Rule>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct Rule {
    pub about: About,
    pub name: String,
}

crate::ids::named! {
    About, "a kind of rule" { Project, Harness, Session, Card, Remote }
}

impl Rules {
    pub fn allowed(&self, about: About) -> Vec<String> {
        names(&self.allow, about)
    }

    pub fn denied(&self, about: About) -> Vec<String> {
        names(&self.deny, about)
    }
}

fn names(rules: &[Rule], about: About) -> Vec<String> {
    rules.iter().filter(|rule| rule.about == about).map(|rule| rule.name.clone()).collect()
}

impl TryFrom<String> for Rule {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        let Some((about, name)) =
            text.split_once(':').map(|(about, name)| (about, name.trim())).filter(|(_, name)| !name.is_empty())
        else {
            return Err(format!(
                "`{text}` is no rule; write one as project:shop, harness:codex, session:ID, card:skill:* or remote:NAME"
            ));
        };
        let about = About::deserialize(serde_json::json!(about)).map_err(|cause| cause.to_string())?;
        let name = match about {
            About::Harness => {
                Harness::deserialize(serde_json::json!(name)).map_err(|cause| cause.to_string())?.to_string()
            }
            _ => name.into(),
        };
        Ok(Self { about, name })
    }
}

impl fmt::Display for Rule {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "{}:{}", self.about, self.name)
    }
}

impl From<Rule> for String {
    fn from(rule: Rule) -> Self {
        rule.to_string()
    }
}

/// Read when the server starts.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Serving {
    /// Further names that it answers to, such as a reverse proxy's.
    #[serde(deserialize_with = "yaml::list")]
    pub hosts: Vec<String>,
    /// Other sites whose pages may call it.
    #[serde(deserialize_with = "yaml::list")]
    pub origins: Vec<String>,
    /// Requests a second, for each principal.
    pub rate: u32,
}

impl Default for Serving {
    fn default() -> Self {
        Self { hosts: Vec::new(), origins: Vec::new(), rate: 2000 }
    }
}
