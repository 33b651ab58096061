mod report;

use std::collections::BTreeMap;
use std::path::Path;
use std::time::Instant;

use schemars::JsonSchema;
use serde::Deserialize;

use self::report::{Report, Row};
use crate::error::{Result, refuse};
use crate::eval::{Arm, Case, Figures, Observed, Scores, beir, mined};
use crate::history::archive::Session;
use crate::history::projects::Scope;
use crate::models::Model;
use crate::models::hosted::{self, Component, Job};
use crate::operations::layers::{Corpus, Filters, Search};
use crate::operations::meaning::backfill;
use crate::operations::past::{Narrowing, session_of};
use crate::operations::{Caller, Context, Effect, Gateway, Operation, Work};
use crate::store::{Lock, file};
use crate::text;

const SKIPPED_SHOWN: usize = 5;

/// Measure search quality on a file of questions, on a BEIR folder, or on questions mined from your own history.
///
/// It gives hit@1, hit@5, MRR, NDCG@5, how often the answer is in the reply, citation precision and latency, with 95%
/// intervals, for each arm.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Eval {
    /// A JSON Lines file or a BEIR folder. Without it, each opening request should find the earlier sessions that
    /// edited the same files.
    questions: Option<String>,
    /// A YAML file of `arms` and a `sweep`. Without it, keyword search is compared with semantic.
    manifest: Option<String>,
    /// Also give the figures for each kind of question, and the ids of the misses.
    details: bool,
}

impl Operation for Eval {
    const NAME: &str = "eval";
    const EFFECT: Effect = Effect::Spawn;
    const COMMANDS: &[&str] = &["eval"];
    const POSITIONAL: &[&str] = &["questions"];

    type Output = Report;

    fn run(self, cx: &Context) -> Result<Report> {
        let read = text::list(self.questions.iter().chain(&self.manifest).map(String::as_str).chain(["all history"]));
        cx.confirm(format!("Measure search, reading {read}?"), "acg eval".into())?;
        let path = |typed: &String| cx.path(typed);
        // A collection is embedded afresh, which is done only here.
        let is_collection = self.questions.as_ref().map(path).is_some_and(|it| it.is_dir());
        let hosted = Some(cx.engine()?).filter(|engine| engine.service().is_some() && !is_collection);
        let engines = [cx.local_engine()].into_iter().chain(hosted).filter(|_| cx.settings.semantic);
        let models: Vec<_> = engines.filter_map(|it| Model::find(cx.db, &it).transpose()).collect::<Result<_>>()?;
        let is_at_hand = |name: &&str| !is_collection && matches!(cx.hosted(Job::Reranker, Some(name)), Ok(Some(_)));
        let rerankers: Vec<_> = Component::all(Job::Reranker).map(|it| it.name).filter(is_at_hand).collect();
        let arms = match self.manifest.as_ref().map(path) {
            Some(manifest) => Arm::read(&manifest, cx.settings.ranking, !models.is_empty())?,
            None => Arm::usual(cx.settings.ranking, &models, &rerankers),
        };
        if let Some(arm) = arms.iter().find(|arm| arm.semantic) {
            let Some(model) = models.first() else {
                refuse!(
                    "Arm `{}` needs vectors. Run `acg backfill`, with `semantic` not off in the settings.",
                    arm.name
                );
            };
            cx.embedder(model)?;
        }
        let mut skipped = Vec::new();
        let report = match self.questions.as_ref().map(path) {
            Some(folder) if folder.is_dir() => self.on_collection(cx, &folder, models.first(), &arms, &mut skipped),
            file => {
                cx.syncer().all()?;
                let scope = cx.scope(Some("*"))?;
                let cases = match file {
                    Some(file) => resolved(cx, &scope, Case::read(&file, &mut skipped)?, &mut skipped),
                    None => mined::cases(cx.db, &scope)?,
                };
                self.measure(cx, &cases, &arms)
            }
        }?;
        if report.questions == 0 {
            let cause = if self.questions.is_some() { "" } else { "No two sessions have edited the same file yet." };
            refuse!("There are no questions to ask. {}", skipped.first().map_or(cause, String::as_str));
        }
        for cause in skipped.iter().take(SKIPPED_SHOWN) {
            cx.note(format!("Skipped {cause}"));
        }
        if skipped.len() > SKIPPED_SHOWN {
            cx.note(format!("{} more were skipped.", skipped.len() - SKIPPED_SHOWN));
        }
        Ok(report)
    }
}

impl Eval {
    fn on_collection(
        &self,
        cx: &Context,
        folder: &Path,
        model: Option<&Model>,
        arms: &[Arm],
        skipped: &mut Vec<String>,
    ) -> Result<Report> {
        // One place for every run, so that the next clears what an interrupted one left.
        let _lock = Lock::outwait(&cx.home.lock("eval"))?;
        let scratch = &cx.home.derived("eval");
        file::remove(scratch)?;
        let gateway = Gateway::apart(scratch, &cx.settings.embedder)?;
        let cases = beir::unpack(folder, &gateway.home, skipped)?;
        let caller = Caller { cwd: scratch.clone(), profile: None, ..cx.caller.clone() };
        let report = gateway.enter(&caller, |inner| {
            inner.catalog()?;
            if let Some(model) = model.filter(|_| arms.iter().any(|arm| arm.semantic)) {
                backfill::embed(inner, &model.engine, &model.folder, &cx.embedder(model)?)?;
            }
            self.measure(inner, &cases, arms)
        });
        drop(gateway);
        file::remove(scratch).and(report)
    }

    fn measure(&self, cx: &Context, cases: &[Case], arms: &[Arm]) -> Result<Report> {
        let mut rows = Vec::new();
        for (n, arm) in arms.iter().enumerate() {
            let (mut scored, before) = (Vec::new(), hosted::spent());
            for case in cases {
                scored.push((case, Scores::of(case, &self.ask(cx, case, arm)?)));
                (cx.caller.progress)(
                    Work::Asking,
                    (n * cases.len() + scored.len()) as u64,
                    (arms.len() * cases.len()) as u64,
                );
            }
            let mut kinds = BTreeMap::<_, Vec<_>>::new();
            let detailed = || scored.iter().filter(|_| self.details);
            for (case, scores) in detailed() {
                kinds.entry(case.kind.clone()).or_default().push(scores);
            }
            rows.push(Row {
                arm: arm.name.clone(),
                dollars: hosted::spent() - before,
                all: Figures::of(scored.iter().map(|(_, scores)| scores)),
                kinds: kinds
                    .into_iter()
                    .filter(|(kind, _)| !kind.is_empty())
                    .map(|(kind, of)| (kind, Figures::of(of)))
                    .collect(),
                misses: detailed().filter(|(_, scores)| scores.is_miss()).map(|(case, _)| case.id.clone()).collect(),
            });
        }
        Ok(Report { questions: cases.len(), arms: rows })
    }

    fn ask(&self, cx: &Context, case: &Case, arm: &Arm) -> Result<Observed> {
        let filters = Filters {
            kind: case.card_kind,
            semantic: arm.semantic,
            embeds_here: arm.local,
            rerank: Some(arm.rerank.clone()),
            prefer_project: arm.prefer_project,
            previous: case.previous.clone(),
            history: Narrowing::to_rows(case.past.clone()),
            ..Filters::default()
        };
        let corpus = if case.is_for_cards { Corpus::Cards } else { Corpus::History };
        let project = Some(case.project.clone().unwrap_or("*".into()));
        let search = Search { query: case.query.clone(), r#in: corpus, project, limit: None, filters };
        let started = Instant::now();
        let (answer, notes) = cx.with_own_notes(|| search.answer(cx, &arm.weights));
        if let Some(failure) = notes.iter().find(|note| note.starts_with("Local result")) {
            cx.note(format!("Arm {} is not measured fairly. {failure}", arm.name));
        }
        let answer = answer?;
        let (reply, took) = (answer.to_string(), started.elapsed());
        Ok(Observed::read(&serde_json::json!(answer), reply, took))
    }
}

/// With each session named as replies name it: in full, and by its parent if it is a subagent.
fn resolved(cx: &Context, scope: &Scope, cases: Vec<Case>, skipped: &mut Vec<String>) -> Vec<Case> {
    let resolve = |mut case: Case| -> Result<Case> {
        cx.scope(case.project.as_deref().or(Some("*")))?;
        let top = |(id, grade): (&String, &f32)| {
            let session = Session::find(cx.db, scope, &session_of(id))?;
            Ok((Session::get(cx.db, scope, session.family)?.unwrap_or(session).native_id, *grade))
        };
        case.check()?;
        if case.is_for_cards {
            let catalog = cx.catalog()?;
            let card = |(id, grade): (&String, &f32)| Ok((catalog.require(&id.parse()?)?.id.to_string(), *grade));
            case.grades = case.grades.iter().map(card).collect::<Result<_>>()?;
        } else {
            let (known, unknown): (Vec<_>, Vec<_>) = case.grades.iter().map(top).partition(Result::is_ok);
            case.grades = if known.is_empty() { unknown } else { known }.into_iter().collect::<Result<_>>()?;
        }
        Ok(case)
    };
    let named = cases.into_iter().map(|case| (case.id.clone(), resolve(case)));
    named.filter_map(|(id, case)| case.map_err(|error| skipped.push(format!("question {id}: {error}"))).ok()).collect()
}
