use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use strum::VariantArray;

use crate::downstream::{Snapshot, selftest};
use crate::error::Result;
use crate::history::embedding;
use crate::history::sync::{self, SourceSummary};
use crate::ids::{Client, Harness, Kind};
use crate::models::Model;
use crate::models::hosted::Job;
use crate::operations::sharing::ListRemotes;
use crate::operations::{Context, Effect, Operation, Reply};
use crate::setup::{Action, Ledger, Owner, Program, Step, Wishes};
use crate::store::Machine;
use crate::store::database::Sql;
use crate::text;

/// Problems of one kind past this many are counted.
const NAMED: usize = 5;

/// Check histories, clients, hooks, the index, vectors, keys and servers, and give each problem with its fix.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Doctor {}

#[derive(Default, Serialize)]
pub struct Examination {
    findings: Vec<Finding>,
}

#[derive(Serialize)]
struct Finding {
    area: &'static str,
    text: String,
    /// Only a problem has one.
    fix: Option<String>,
}

type Check = fn(&Context, &mut Area) -> Result<()>;

const CHECKS: &[(&str, Check)] = &[
    ("histories", histories),
    ("clients", clients),
    ("index", index),
    ("vectors", vectors),
    ("keys", keys),
    ("servers", servers),
    ("remotes", remotes),
];

#[derive(Default)]
struct Area(Vec<(String, Option<String>)>);

impl Area {
    fn fine(&mut self, text: impl Into<String>) {
        self.0.push((text.into(), None));
    }

    fn problem(&mut self, text: impl fmt::Display, fix: impl Into<String>) {
        self.0.push((text.to_string(), Some(fix.into())));
    }

    fn problems(&mut self, all: &[impl fmt::Display], fix: &str) {
        for problem in all.iter().take(NAMED) {
            self.problem(problem, fix);
        }
        if all.len() > NAMED {
            self.problem(format!("and {} more", all.len() - NAMED), "`acg sources --json` lists them.");
        }
    }
}

impl Operation for Doctor {
    const NAME: &str = "doctor";
    const EFFECT: Effect = Effect::Spawn;
    const COMMANDS: &[&str] = &["doctor"];

    type Output = Examination;

    fn run(self, cx: &Context) -> Result<Examination> {
        let mut findings = Vec::new();
        for (name, check) in CHECKS {
            let mut area = Area::default();
            if let Err(error) = cx.with_own_notes(|| check(cx, &mut area)).0 {
                area.problem(error, "Mend that, and run `acg doctor` again.");
            }
            findings.extend(area.0.into_iter().map(|(text, fix)| Finding {
                area: name,
                text: text::line(&text, 400),
                fix,
            }));
        }
        Ok(Examination { findings })
    }
}

fn histories(cx: &Context, area: &mut Area) -> Result<()> {
    let scope = cx.scope(Some("*"))?;
    let sources = SourceSummary::all(cx.db, &scope, &cx.machine, &cx.settings)?;
    for (harness, source) in sources.iter().map(|it| (it.harness, it)).filter(|(harness, _)| *harness != Harness::Git) {
        if source.transcripts + source.sessions > 0 {
            area.fine(source.to_string());
        }
        let unreadable: Vec<_> = source.problems.iter().filter(|problem| problem.line.is_none()).collect();
        area.problems(
            &unreadable,
            "Run `acg sync` once that has passed, or upgrade acg for a newer format. What was read before is kept.",
        );
        for (reason, count) in &source.skipped {
            let text = format!("{harness}: {} skipped as {reason}", text::count(*count as usize, "record"));
            match reason.starts_with("unknown") {
                true => area.problem(text, "Its format has moved on. Upgrade acg, which then reads those again."),
                // A crash tears a line, and nothing can bring it back.
                false => area.fine(text),
            }
        }
    }
    if area.0.is_empty() {
        area.fine("none found; if a client's folder is moved, name it under `relocations` in settings.yaml");
    }
    area.problems(&cx.misspelt_rules()?, "Correct it, or take it out.");
    Ok(())
}

fn clients(cx: &Context, area: &mut Area) -> Result<()> {
    let ledger = Ledger::read(cx.home)?;
    let machine = &Machine::new(cx.machine.home.clone(), &cx.settings);
    let is_scheduled = ledger.has(Owner::Schedule);
    let plan = Wishes { machine, home: cx.home }.plan(ledger)?;
    for client in Client::VARIANTS {
        let steps: Vec<_> = plan.steps.iter().filter(|step| step.owner == Owner::Client(*client)).collect();
        let labels =
            |wanted: &[Action]| Step::labels(steps.iter().copied().filter(|step| wanted.contains(&step.action)));
        let kept = labels(&[Action::Keep]);
        let missing = labels(&[Action::Add]);
        let stale = labels(&[Action::Update, Action::Remove]);
        if !steps.is_empty() && steps.iter().all(|step| step.action == Action::Keep) {
            area.fine(format!("{client} has {kept}"));
        }
        if !missing.is_empty() {
            area.problem(
                format!("{client} lacks {missing}"),
                format!("Run `acg init`, or add `--skip {client}` to leave it be."),
            );
        }
        if !stale.is_empty() {
            area.problem(format!("{client} has out-of-date {stale}"), "Run `acg init`.");
        }
        for failure in Step::failures(steps.iter().copied(), machine) {
            area.problem(format!("{client}: {failure}"), "Mend that, and run `acg init`.");
        }
    }
    if area.0.is_empty() {
        area.fine("none found");
    }
    area.fine(if is_scheduled {
        "a timer syncs every hour"
    } else {
        "no timer; `acg schedule install` saves history while no agent runs"
    });
    let words = Program::this(cx.home, machine)?.words(&["mcp"]);
    match cx.pool().block_on(selftest::round_trip(&words))? {
        Ok(passed) => area.fine(passed.to_string()),
        Err(error) => area.problem(error, "Run `acg mcp` by hand, to see what it says."),
    }
    Ok(())
}

fn index(cx: &Context, area: &mut Area) -> Result<()> {
    match cx.db.value::<String>("PRAGMA quick_check(1)", [])? {
        Some(fault) if fault != "ok" => area.problem(
            format!("the database is damaged: {fault}"),
            format!(
                "Restore {} from a backup, or move it away and run `acg sync`.",
                cx.machine.tilde(&cx.home.database())
            ),
        ),
        _ => area
            .fine(text::count(cx.read_index(|index| Ok(index.len()))?.unwrap_or_default(), "passage") + " searchable"),
    }
    match sync::backlog(cx.db)? {
        0 => {}
        left => area.problem(format!("{} not yet indexed", text::count(left, "transcript")), "Run `acg sync`."),
    }
    area.fine(text::count(cx.catalog()?.counts()?.values().sum(), "card"));
    area.problems(&cx.catalog_problems()?, "Mend that file. The rest are catalogued.");
    Ok(())
}

fn vectors(cx: &Context, area: &mut Area) -> Result<()> {
    match Model::find(cx.db, &cx.engine().unwrap_or(cx.local_engine()))? {
        _ if !cx.settings.semantic => area.fine("off, by `semantic: false`"),
        None => area.fine("none, so search is by keyword; `acg backfill` adds meaning"),
        Some(model) => match cx.embedder(&model) {
            Ok(_) => area.fine(format!("turns: {}", embedding::coverage(cx.db, &model)?)),
            Err(error) => area.problem(error, "Run `acg backfill`."),
        },
    }
    Ok(())
}

fn keys(cx: &Context, area: &mut Area) -> Result<()> {
    let (state, keys) = (cx.home.state(), cx.home.keys());
    for &job in <Job as strum::VariantArray>::VARIANTS {
        match cx.vendors()?.chosen(job) {
            Ok(Some(service)) => area.fine(format!("the {job} is {} at {}", service.model, service.host())),
            Ok(None) => {}
            Err(error) => area.problem(error, "Mend that, or remove the pin."),
        }
    }
    if crate::store::file::is_shared(&keys) {
        let fix = format!("Run `chmod 600 {}`.", text::shell_word(&keys.to_string_lossy()));
        area.problem(format!("other accounts may read the keys in {}", cx.machine.tilde(&keys)), fix);
    }
    if crate::store::file::is_shared(&state) {
        let fix = format!("Run `chmod 700 {}`.", text::shell_word(&state.to_string_lossy()));
        area.problem(format!("other accounts can read the history and log-ins in {}", cx.machine.tilde(&state)), fix);
    } else {
        area.fine("history and log-ins are readable by this account alone");
    }
    Ok(())
}

fn servers(cx: &Context, area: &mut Area) -> Result<()> {
    let catalog = cx.catalog()?;
    catalog.manifest()?;
    let servers = catalog.list(Some(Kind::Server), false)?;
    let mut available = 0;
    let mut unknown = 0;
    for server in &servers {
        match Snapshot::of(cx.db, &server.key())? {
            Some(snapshot) if snapshot.is_available() => available += 1,
            Some(snapshot) => area.problem(
                format!("{} was {snapshot}", server.id),
                format!("Mend it and run `acg servers probe {0}`, or run `acg disable {0}`.", server.id),
            ),
            None => unknown += 1,
        }
    }
    area.fine(format!(
        "{}: {available} answered when last probed, {unknown} never probed, so with unknown tools",
        text::count(servers.len(), "server")
    ));
    Ok(())
}

fn remotes(cx: &Context, area: &mut Area) -> Result<()> {
    for remote in (ListRemotes {}).run(cx)?.remotes {
        match remote.trouble {
            None => area.fine(format!("{} answers", remote.name)),
            Some(trouble) => area.problem(
                format!("{}: {trouble}", remote.name),
                format!("Start it, or run `acg remotes remove {}`.", remote.name),
            ),
        }
    }
    Ok(())
}

impl fmt::Display for Examination {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        for area in self.findings.chunk_by(|a, b| a.area == b.area) {
            writeln!(out, "{}", area[0].area)?;
            for Finding { text, fix, .. } in area {
                match fix {
                    None => writeln!(out, "  ok       {text}")?,
                    Some(fix) => writeln!(out, "  PROBLEM  {text}\n           {fix}")?,
                }
            }
        }
        match self.findings.iter().filter(|finding| finding.fix.is_some()).count() {
            0 => write!(out, "\nNo problems."),
            problems => write!(out, "\n{}.", text::count(problems, "problem")),
        }
    }
}

impl Reply for Examination {
    fn falls_short(&self) -> bool {
        self.findings.iter().any(|finding| finding.fix.is_some())
    }
}
