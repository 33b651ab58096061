//! `acg init`.

use serde_json::{Value, json};

use super::dialogue::Dialogue;
use super::own::Init;
use super::{Invocation, terminal};
use crate::error::{At, Result, refuse};
use crate::history::sync::Preview;
use crate::models::hosted::{PROXY_KEY, Vendor};
use crate::operations::{Answer, Entry, Gateway};
use crate::settings::Settings;
use crate::setup::{Ledger, Owner, Plan, Step, Wishes};
use crate::store::{Home, Keys, Machine, yaml_file};
use crate::text;

const PROJECTS_SHOWN: usize = 40;
const QUERY_WORDS: usize = 9;

impl Init {
    pub fn run(mut self, call: &Invocation, dialogue: &mut Dialogue) -> Result<()> {
        let (home, settings, machine) = &call.surroundings()?;
        let is_shown = (dialogue.asks || self.dry_run) && !home.database().exists();
        let is_needed = is_shown || self.exclude.len() + self.private.len() > 0;
        let preview = is_needed.then(|| Preview::take(machine, settings)).transpose()?;
        if let Some(preview) = preview.as_ref().filter(|_| is_shown) {
            self.choose_projects(preview, dialogue)?;
        }
        for project in self.exclude.iter_mut().chain(&mut self.private).filter(|it| it.starts_with(['.', '/', '~'])) {
            let folder = call.caller.cwd.join(machine.expand(project));
            *project =
                machine.tilde(&dunce::canonicalize(&folder).or_else(|_| std::path::absolute(&folder)).at(&folder)?);
        }
        let is_new = |rule: &&String| !settings.exclude.contains(rule) && !settings.private.contains(rule);
        let mut rules = self.exclude.iter().chain(&self.private).filter(is_new);
        if let Some(preview) = &preview {
            rules.try_for_each(|rule| preview.check(rule, machine))?;
        }
        let changes = self.settings_changes(settings, machine);
        let plan = self.plan(Ledger::read(home)?, home, machine)?;
        let has_clients = plan.steps.iter().any(|step| step.owner != Owner::Schedule);
        let heading = match plan.changes_anything() {
            true => "Changes to clients:",
            false if has_clients => "No client needs a change.",
            false => "No client was found. Any MCP client can run `acg mcp`.",
        };
        dialogue.steps(heading, &plan.steps, machine)?;
        let lines = changes.iter().map(|(keys, value)| format!("Setting {}: {value}\n", keys.join(".")));
        dialogue.tell("settings", &changes, lines.collect::<String>())?;
        if self.dry_run {
            dialogue.failures(Step::failures(plan.steps.iter(), machine))?;
            return dialogue.tell("dry_run", true, "Nothing was changed.");
        }
        if plan.changes_anything() || !changes.is_empty() {
            dialogue.confirm("Go ahead?")?;
        }

        // Settings come first: a client may start the server the moment that it is registered.
        let gateway = &Gateway::open(call.home.clone())?;
        gateway.check(&call.caller)?;
        for change in changes {
            yaml_file::edit(home, &home.settings(), |_: Settings| Ok(change))?;
        }
        let (ledger, lock) = Ledger::open(home)?;
        let mut plan = self.plan(ledger, home, machine)?;
        plan.carry_out(home, &lock)?;
        drop(lock);
        let mut failures = Vec::from_iter(Step::failures(plan.steps.iter(), machine));
        tell(dialogue, "sync", call.operate(gateway, Entry::named("sync"), &json!({}))?)?;
        match self.offer_model(call, gateway, dialogue) {
            Ok(()) => {}
            Err(error) => failures.push(error.to_string()),
        }
        match call.selftest(gateway) {
            Ok(passed) => dialogue.tell("selftest", &passed, format!("Checked: {passed}."))?,
            Err(error) => failures.push(error.to_string()),
        }
        dialogue.failures(failures)?;
        let servers = call
            .operate(gateway, Entry::named("list_servers"), &json!({}))
            .map(|answer| answer.json())
            .unwrap_or_default();
        if servers["servers"].as_array().into_iter().flatten().any(|server| server["health"].is_null()) {
            dialogue.tell(
                "probe",
                true,
                "`acg servers probe --all` starts each MCP server once, so that its tools can be found.",
            )?;
        }
        if plan.changes_anything() {
            dialogue.tell(
                "restart",
                true,
                "Restart any agent that is running. `acg uninstall` takes all of this out again.",
            )?;
        }
        try_a_search(call, gateway, dialogue)
    }

    fn choose_projects(&mut self, preview: &Preview, dialogue: &mut Dialogue) -> Result<()> {
        if preview.projects.is_empty() {
            return dialogue.tell("history", preview, "No history was found.");
        }
        let sessions = text::list(preview.sessions.iter().map(|(harness, n)| format!("{harness} {n}")));
        let projects = preview.projects.iter().map(|(name, n)| format!("{} {n}", text::line(name, 80)));
        let more = preview
            .projects
            .len()
            .checked_sub(PROJECTS_SHOWN)
            .filter(|more| *more > 0)
            .map(|more| format!("and {more} more"));
        let projects = text::list(projects.take(PROJECTS_SHOWN).chain(more));
        dialogue.tell("history", preview, format!("Sessions found: {sessions}\nBy project: {projects}\n\n"))?;
        if !self.dry_run {
            let ask = |question: &str| {
                let answer = terminal::ask(&format!("{question} (names or folders, with commas; Enter for none)"));
                answer.split(',').map(|name| name.trim().to_owned()).filter(|name| !name.is_empty()).collect::<Vec<_>>()
            };
            self.exclude.extend(ask("Which are never to be stored?"));
            self.private.extend(ask("Which are to be seen only from inside?"));
        }
        Ok(())
    }

    /// Each with the keys that lead to it.
    fn settings_changes(&self, settings: &Settings, machine: &Machine) -> Vec<(Vec<String>, Value)> {
        let mut wanted =
            vec![(vec!["exclude".to_owned()], self.exclude.clone()), (vec!["private".into()], self.private.clone())];
        let moved = Machine::moved_by_environment();
        wanted.extend(moved.map(|(variable, path)| (vec!["relocations".into(), variable], vec![machine.tilde(&path)])));
        let written = json!(settings);
        let change = |(keys, items): (Vec<String>, Vec<String>)| {
            let old = keys.iter().fold(&written, |node, key| &node[key]).as_array().cloned().unwrap_or_default();
            let is_new = |item: &String| {
                old.iter().filter_map(Value::as_str).all(|it| machine.expand(it) != machine.expand(item))
            };
            let new: Vec<_> = items.into_iter().filter(is_new).map(Value::from).collect();
            (!new.is_empty()).then(|| (keys, [old, new].concat().into()))
        };
        wanted.into_iter().filter_map(change).collect()
    }

    fn plan(&self, mut ledger: Ledger, home: &Home, machine: &Machine) -> Result<Plan> {
        ledger.is_proactive = self.proactive || ledger.is_proactive && !self.no_proactive;
        ledger.skipped.extend(&self.skip);
        ledger.skipped.retain(|client| !self.unskip.contains(client));
        Wishes { machine, home }.plan(ledger)
    }

    /// A key in the environment is stored only at the user's word. `--yes` is none.
    fn offer_keys(&self, call: &Invocation, gateway: &Gateway, dialogue: &mut Dialogue) -> Result<()> {
        let variables = [("voyage", Vendor::Voyage.key()), ("typesafe", Vendor::Typesafe.key()), ("proxy", PROXY_KEY)];
        if let Some(other) = self.use_key.iter().find(|name| variables.iter().all(|(vendor, _)| vendor != name)) {
            refuse!("--use-key takes voyage, typesafe or proxy, and not `{other}`.");
        }
        for (vendor, variable) in variables {
            let question =
                format!("{variable} is set. Store it, and send scrubbed history to {vendor} to improve search?");
            let is_offered = || dialogue.asks && Keys::read(&gateway.home).is_ok_and(|keys| !keys.has(variable));
            match (Keys::find(&gateway.home, variable), self.use_key.iter().any(|name| name == vendor)) {
                (None, true) => {
                    refuse!("{variable} is not set. `acg models key {vendor}` reads a key from standard input.")
                }
                (Some(key), is_named) if is_named || is_offered() && terminal::confirm(&question) => {
                    let arguments = json!({ "vendor": vendor, "secret": key });
                    tell(dialogue, vendor, call.operate(gateway, Entry::named("set_key"), &arguments)?)?
                }
                _ => {}
            }
        }
        Ok(())
    }

    fn offer_model(&self, call: &Invocation, gateway: &Gateway, dialogue: &mut Dialogue) -> Result<()> {
        self.offer_keys(call, gateway, dialogue)?;
        let status = call.operate(gateway, Entry::named("models"), &json!({}))?.json();
        let is_lacking = status["installed"].is_null() && status["semantic"] == true;
        if is_lacking && status["chosen"]["embedder"] != "local" {
            dialogue.tell(
                "hosted",
                &status["model"],
                "`acg backfill` embeds with the hosted model, and shows the cost first.",
            )?;
        }
        let question = "Search by meaning too? It downloads a 23 MB model, which runs here, and may take minutes.";
        if self.model || is_lacking && dialogue.asks && terminal::confirm(question) {
            tell(dialogue, "model", call.operate(gateway, Entry::named("backfill"), &json!({ "local": true }))?)
        } else if is_lacking {
            dialogue.tell(
                "model",
                status,
                "Search is by keyword. `acg backfill` adds meaning, with a 23 MB local model.",
            )
        } else {
            Ok(())
        }
    }
}

fn tell(dialogue: &mut Dialogue, name: &str, answer: Answer) -> Result<()> {
    dialogue.tell(name, answer.json(), answer.to_string())
}

/// With the opening words of a recent session.
fn try_a_search(call: &Invocation, gateway: &Gateway, dialogue: &mut Dialogue) -> Result<()> {
    let latest = call.operate(gateway, Entry::named("list_sessions"), &json!({ "project": "*", "limit": 10 }))?.json();
    let titles = latest["sessions"].as_array().into_iter().flatten().filter_map(|session| session["title"].as_str());
    let words = |title: &str| -> Vec<String> {
        let is_plain = |word: &&str| word.chars().all(char::is_alphanumeric);
        title
            .split_whitespace()
            .map(|word| word.trim_end_matches(['?', '.', ',', ':']))
            .filter(is_plain)
            .take(QUERY_WORDS)
            .map(str::to_owned)
            .collect()
    };
    let Some(query) = titles.map(words).find(|words| words.len() > 3).map(|words| words.join(" ")) else {
        return dialogue.tell(
            "query",
            (),
            "Once your agents have done some work, try `acg search` with a question about it.",
        );
    };
    let found = call.operate(
        gateway,
        Entry::named("search"),
        &json!({ "query": query, "project": "*", "in": "history", "limit": 1 }),
    )?;
    let opening: Vec<_> = found.to_string().lines().take(5).map(|line| text::line(line, 200)).collect();
    dialogue.tell("query", &query, format!("\nFrom your own history:\n$ acg search -a {query}\n{}", opening.join("\n")))
}
