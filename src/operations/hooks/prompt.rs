//! On a prompt: the earlier sessions that were about the same thing, and who last changed the files that it names.

use std::time::{Duration, Instant};

use foldhash::HashSet;

use super::{Situation, quoted, some_files, source};
use crate::error::Result;
use crate::history::Role;
use crate::history::archive::{ActionFilter, SessionFilter, StoredAction, StoredTurn};
use crate::history::projects::path;
use crate::history::recall::{self, Cues, Question};
use crate::models::hosted::Job;
use crate::search::Query;
use crate::text;
use crate::time::Period;

const MOST: usize = 3;
/// So many are ranked, since the caller's own kin may be among them.
const RANKED: usize = 5;
const QUOTED: usize = 200;
/// What follows this much of a prompt is something pasted, or detail.
const OPENING: usize = 1200;
const SHORT: usize = 200;
/// Vendors get this much of a hook's time.
const WITH_A_JUDGE: Duration = Duration::from_secs(6);
const WITHOUT: Duration = Duration::from_millis(600);
/// Past "a little".
const USEFUL: f32 = 0.6;
const FILES_TRIED: usize = 6;
const EDITS_SEEN: usize = 40;

pub fn is_request(prompt: &str) -> bool {
    let first = prompt.split_whitespace().next().unwrap_or_default();
    // Codex writes a skill as `$name`. Clients send their own notices in tags.
    let is_command =
        first.strip_prefix(['/', '$']).is_some_and(|name| !name.contains(['/', '.'])) || first.starts_with('<');
    !is_command && StoredTurn::says_what_is_wanted(prompt.trim())
}

pub fn lines(it: &mut Situation) -> Result<Vec<String>> {
    let prompt = it.happening.prompt.trim();
    let prompt = &prompt[..prompt.floor_char_boundary(OPENING)];
    Ok([sessions(it, prompt)?, files(it, prompt)?].concat())
}

fn sessions(it: &mut Situation, text: &str) -> Result<Vec<String>> {
    let (cx, scope) = (it.cx, &it.scope);
    if scope.within().0.is_empty() {
        return Ok(Vec::new());
    }
    let model = cx.model(true)?;
    let judge = cx.hosted(Job::Judge, None)?;
    let until = Instant::now() + if judge.is_some() { WITH_A_JUDGE } else { WITHOUT }.min(cx.settings.timeouts.vendor);
    let whole = it.happening.prompt.trim();
    // It is opened while the model loads.
    cx.read_index(|_| Ok(()))?;
    let meaning = cx.meaning(model.as_ref(), whole, text, until)?;
    let question = Question {
        text,
        query: &subject(text),
        cues: &Cues::default(),
        meaning: meaning.as_ref(),
        reranker: None,
        weights: &cx.settings.ranking,
        scope,
        prefers_project: false,
        roles: &[Role::User, Role::Agent, Role::Plan, Role::Title],
        wants_decisions: false,
        filter: &SessionFilter::default(),
        own: it.own.as_ref(),
        limit: RANKED,
        budget: 0,
        weak_budget: 0,
    };
    let mut related = cx.read_index(|index| recall::related(cx.db, index, &question))?.unwrap_or_default();
    related.retain(|(session, _)| it.is_other(session));
    if let Some(judge) = judge {
        let requests: Vec<_> = related.iter().map(|(_, it)| judge.scrubber.window(&it.text, 0..OPENING)).collect();
        let mut scores = cx.or_local(judge.judge_usefulness(whole, &requests, until))?.into_iter().flatten();
        related.retain(|_| scores.next().is_none_or(|score| score >= USEFUL));
    }
    let mut lines = Vec::new();
    for (session, request) in related.iter().take(MOST).filter(|(session, _)| it.told.is_news(&session.native_id)) {
        let since = Period { start: request.at, ..Period::ALWAYS };
        let files = some_files(&StoredAction::files(cx.db, &session.with_descendants(cx.db)?, since, &session.cwd)?);
        let source = source(&session.turn_id(request.n), session, request.at);
        lines.push(format!("Related: {source} {}{files}", quoted(request, QUOTED)));
    }
    Ok(lines)
}

/// Quotation marks ask for no phrase here, and all of a project's addresses begin alike.
fn subject(prompt: &str) -> Query {
    let words = prompt
        .split_whitespace()
        .filter_map(|word| if word.contains("://") { word.rsplit('/').next() } else { Some(word) });
    Query::subject(&words.collect::<Vec<_>>().join(" "))
}

fn files(it: &mut Situation, prompt: &str) -> Result<Vec<String>> {
    let (mut lines, mut tried) = (Vec::new(), HashSet::default());
    let here = path::of(&it.cx.caller.cwd);
    // Every project has a README.md, and a long prompt names it in passing.
    let is_meant = |name: &&str| prompt.len() <= SHORT || name.contains('/') || !name.ends_with(".md");
    for name in text::file_names(prompt).filter(is_meant).filter(|name| tried.insert(*name)).take(FILES_TRIED) {
        let name = path::below(&here, name).unwrap_or(name);
        let filter = ActionFilter { file: Some(name), ..ActionFilter::default() };
        let edits = StoredAction::find(it.cx.db, &it.scope, &SessionFilter::default(), &filter, EDITS_SEEN)?;
        let edits = StoredAction::with_sessions(it.cx.db, &it.scope, edits)?.into_iter();
        let edits: Vec<_> = edits.map(|(session, edit)| (edit.seen_from(&session.cwd), session)).collect();
        // A bare name is a fact about one file only if one file has it.
        let exact = edits.iter().find(|(edit, _)| edit.target == name);
        let only = edits.first().filter(|(first, _)| edits.iter().all(|(edit, _)| edit.target == first.target));
        let Some((edit, session)) = exact.or(only).filter(|(edit, _)| path::ends_with(&edit.target, name)) else {
            continue;
        };
        if lines.len() < MOST && it.is_other(session) && it.told.is_news(&format!("edit {}", edit.row)) {
            let why = it.request(session, edit.turn, QUOTED / 2)?.map(|request| format!(" after {request}"));
            let source = source(&session.turn_id(edit.turn.max(1)), session, edit.at);
            lines.push(format!(
                "{} was last edited in {source}{}",
                text::line(&edit.target, 120),
                why.unwrap_or_default()
            ));
        }
    }
    Ok(lines)
}
