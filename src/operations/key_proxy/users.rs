//! The operations on a key proxy's users.

use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::error::{Result, refuse};
use crate::operations::{Context, Effect, Operation, Reply, Said};
use crate::store::database::Sql;
use crate::{crypto, ids, text};

/// Give someone a key to `acg key-proxy serve`, and show it once. It replaces any that they had, and their usage stays.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct AddProxyUser {
    /// What to call them.
    name: String,
    /// Their plan: free, paid, or another from the settings. Default the one that they have, or free.
    plan: Option<String>,
}

#[derive(Serialize)]
pub struct Issued {
    key: String,
    plan: String,
}

impl Operation for AddProxyUser {
    const NAME: &str = "add_proxy_user";
    const EFFECT: Effect = Effect::Write;
    const COMMANDS: &[&str] = &["key-proxy user-add"];
    const POSITIONAL: &[&str] = &["name"];

    type Output = Issued;

    fn run(self, cx: &Context) -> Result<Issued> {
        cx.only_typed("key-proxy user-add")?;
        let name = ids::word(&self.name);
        let plans = &cx.settings.key_proxy.plans;
        let present = cx.db.value("SELECT plan FROM proxy_users WHERE name = ?", [&name])?;
        let plan = self.plan.or(present).unwrap_or("free".into());
        if !plans.contains_key(&plan) {
            refuse!("There is no plan `{plan}`. There are {}.", text::list(plans.keys()));
        }
        let key = crypto::token();
        cx.db.run("INSERT OR REPLACE INTO proxy_users VALUES (?, ?, ?)", (name, &plan, crypto::sha256(&key)))?;
        Ok(Issued { key, plan })
    }
}

impl fmt::Display for Issued {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(
            out,
            "{}\nIt is shown only now. They store it with `acg models key proxy`. The plan is {}.",
            self.key, self.plan
        )
    }
}

impl Reply for Issued {}

/// Revoke a key proxy user's key at once.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct RevokeProxyKey {
    /// The user's name.
    name: String,
}

impl Operation for RevokeProxyKey {
    const NAME: &str = "revoke_proxy_key";
    const EFFECT: Effect = Effect::Write;
    const COMMANDS: &[&str] = &["key-proxy key-revoke"];
    const POSITIONAL: &[&str] = &["name"];

    type Output = Said;

    fn run(self, cx: &Context) -> Result<Said> {
        cx.only_typed("key-proxy key-revoke")?;
        if cx.db.run("UPDATE proxy_users SET digest = NULL WHERE name = ?", [ids::word(&self.name)])? == 0 {
            refuse!("There is no such user. `acg key-proxy users` names them.");
        }
        Ok(Said { text: format!("The key of {} is revoked.", self.name) })
    }
}

/// List the key proxy's users, with what each has spent this month.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ListProxyUsers {}

#[derive(Serialize)]
pub struct Users {
    month: String,
    users: Vec<User>,
}

#[derive(Serialize)]
struct User {
    name: String,
    plan: String,
    revoked: bool,
    calls: i64,
    tokens: i64,
    dollars: f64,
    allowance: f64,
}

impl Operation for ListProxyUsers {
    const NAME: &str = "list_proxy_users";
    const EFFECT: Effect = Effect::Read;
    const COMMANDS: &[&str] = &["key-proxy users"];
    const IS_FOR_PRINCIPALS: bool = false;

    type Output = Users;

    fn run(self, cx: &Context) -> Result<Users> {
        cx.only_typed("key-proxy users")?;
        let sql = "SELECT name, plan, digest IS NULL, coalesce(calls, 0), coalesce(tokens, 0), coalesce(dollars, 0)
                   FROM proxy_users LEFT JOIN proxy_usage ON user = name AND month = ? ORDER BY name";
        let month = super::month();
        let users = cx.db.all(sql, [&month], |row| {
            let (name, plan, revoked, calls, tokens, dollars) = row.try_into()?;
            let allowance = cx.settings.key_proxy.plans.get::<String>(&plan).copied().unwrap_or_default();
            Ok(User { name, plan, revoked, calls, tokens, dollars, allowance })
        })?;
        Ok(Users { month, users })
    }
}

impl fmt::Display for Users {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let row = |it: &User| {
            let spent = format!("{} of {}", text::dollars(it.dollars), text::dollars(it.allowance));
            let plan = if it.revoked { "revoked" } else { &it.plan };
            vec![it.name.clone(), plan.into(), text::count(it.calls as usize, "call"), spent]
        };
        let rows: Vec<_> = self.users.iter().map(row).collect();
        write!(out, "{} in {}\n{}", text::count(rows.len(), "user"), self.month, text::table(&rows))
    }
}

impl Reply for Users {}
