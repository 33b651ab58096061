//! The operations on named tokens and their principals' rules.

use std::collections::BTreeMap;
use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::catalog::Profile;
use crate::error::{Error, Result, refuse};
use crate::history::archive::Session;
use crate::operations::{Context, Effect, Gateway, Operation, Reply, Said};
use crate::settings::{About, Rule, Rules, Settings};
use crate::store::database::Sql;
use crate::store::yaml_file;
use crate::time::Moment;
use crate::{crypto, ids, text};

/// Whose a token is.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub enum Bearer {
    Owner,
    Principal(String),
}

impl Gateway {
    pub fn bearer_of(&self, token: &str) -> Result<Option<Bearer>> {
        let principal =
            self.with_db(|db| db.value("SELECT principal FROM tokens WHERE digest = ?", [crypto::sha256(token)]))?;
        Ok(principal.map(Bearer::Principal))
    }
}

/// Make a named token for `acg serve`, and show it once. Its principal can only read, within its rules.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct AddToken {
    /// What to call it.
    name: String,
    /// Whose rules it has. Default its own name.
    principal: Option<String>,
    /// Add a rule that allows: project:NAME, harness:NAME, session:ID, card:PATTERN or remote:NAME.
    #[serde(default)]
    allow: Vec<String>,
    /// Add one that denies.
    #[serde(default)]
    deny: Vec<String>,
}

#[derive(Serialize)]
pub struct Made {
    token: String,
    principal: String,
}

impl Operation for AddToken {
    const NAME: &str = "add_token";
    const EFFECT: Effect = Effect::Write;
    const COMMANDS: &[&str] = &["tokens add"];
    const POSITIONAL: &[&str] = &["name"];

    type Output = Made;

    fn run(self, cx: &Context) -> Result<Made> {
        cx.only_typed("tokens add")?;
        let name = ids::word(&self.name);
        let principal = self.principal.as_deref().map_or(name.clone(), ids::word);
        if cx.db.value::<bool>("SELECT 1 FROM tokens WHERE name = ?", [&name])?.is_some() {
            refuse!("There is a token {name} already. Remove it first.");
        }
        let [allow, deny] = [self.allow, self.deny]
            .map(|rules| rules.into_iter().map(|rule| checked(cx, rule)).collect::<Result<Vec<_>>>());
        let (allow, deny) = (allow?, deny?);
        yaml_file::edit(cx.home, &cx.home.settings(), |mut settings: Settings| {
            let mut rules = settings.access.remove(&principal).unwrap_or_default();
            rules.allow.extend(allow);
            rules.deny.extend(deny);
            Profile::of_principal(&principal, rules.allowed(About::Card), rules.denied(About::Card))?;
            Ok((vec!["access".into(), principal.clone()], json!(rules)))
        })?;
        let token = crypto::token();
        cx.db
            .run("INSERT INTO tokens VALUES (?, ?, ?, ?)", (name, &principal, crypto::sha256(&token), Moment::now()))?;
        if !cx.settings.private.is_empty() {
            cx.note("No token is shown a private project, whatever its rules.");
        }
        Ok(Made { token, principal })
    }
}

/// A denial with a typo would deny nothing, so a project's bare name and a session must be known.
fn checked(cx: &Context, rule: String) -> Result<Rule> {
    let mut rule = Rule::try_from(rule).map_err(Error::Arguments)?;
    match rule.about {
        About::Project if !rule.name.contains(['/', '*']) && !cx.settings.private.contains(&rule.name) => {
            drop(cx.scope(Some(&rule.name))?)
        }
        About::Session => rule.name = Session::find(cx.db, &cx.scope(Some("*"))?, &rule.name)?.native_id,
        _ => {}
    }
    Ok(rule)
}

impl fmt::Display for Made {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(
            out,
            "{}\nIt is shown only now. Its rules are under access > {} in settings.yaml.",
            self.token, self.principal
        )
    }
}

impl Reply for Made {}

/// Revoke a named token at once. Its principal's rules stay.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct RemoveToken {
    /// As it was called.
    name: String,
}

impl Operation for RemoveToken {
    const NAME: &str = "remove_token";
    const EFFECT: Effect = Effect::Write;
    const COMMANDS: &[&str] = &["tokens remove"];
    const POSITIONAL: &[&str] = &["name"];

    type Output = Said;

    fn run(self, cx: &Context) -> Result<Said> {
        cx.only_typed("tokens remove")?;
        if cx.db.run("DELETE FROM tokens WHERE name = ?", [&self.name])? == 0 {
            refuse!("There is no token `{}`. `acg tokens list` names them.", self.name);
        }
        Ok(Said { text: format!("{} is revoked.", self.name) })
    }
}

/// Show each principal of `acg serve` with its tokens' names and its access rules. A principal is shown only what it is
/// allowed.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct GetAclRules {}

#[derive(Serialize)]
pub struct Principals {
    principals: BTreeMap<String, Principal>,
}

#[derive(Serialize)]
struct Principal {
    tokens: Vec<String>,
    #[serde(flatten)]
    rules: Rules,
}

impl Operation for GetAclRules {
    const NAME: &str = "get_acl_rules";
    const EFFECT: Effect = Effect::Read;
    const COMMANDS: &[&str] = &["tokens list"];

    type Output = Principals;

    fn run(self, cx: &Context) -> Result<Principals> {
        let mut principals = BTreeMap::new();
        let own = cx.caller.principal.as_ref();
        // A denial names the very thing that it hides, which may also be a private project.
        let sees_all = own.is_none()
            && (cx.is_command() || cx.caller.surface == crate::operations::Surface::Http)
            && cx.caller.profile.is_none();
        for (name, rules) in cx.settings.access.iter().filter(|(name, _)| sees_all || own == Some(name)) {
            let tokens = cx.db.column("SELECT name FROM tokens WHERE principal = ?", [name])?;
            let deny = if sees_all { rules.deny.clone() } else { Vec::new() };
            principals.insert(name.clone(), Principal { tokens, rules: Rules { allow: rules.allow.clone(), deny } });
        }
        Ok(Principals { principals })
    }
}

impl fmt::Display for Principals {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        writeln!(out, "{}", text::count(self.principals.len(), "principal"))?;
        for (name, Principal { tokens, rules }) in &self.principals {
            let parts = [
                ("tokens", text::list(tokens)),
                ("allow", text::list(&rules.allow)),
                ("deny", text::list(&rules.deny)),
            ];
            writeln!(out, "{name}")?;
            for (label, list) in parts.iter().filter(|(_, list)| !list.is_empty()) {
                writeln!(out, "  {label}: {list}")?;
            }
        }
        Ok(())
    }
}

impl Reply for Principals {}
