//! What moves a result up or down, and `acg eval`, which measures it.

use serde_json::{Value, json};

use crate::holds;
use crate::support::{Claude, Codex, Sandbox};

const QUESTIONS: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/ranking/questions.jsonl");

fn corpus() -> Sandbox {
    let sandbox = Sandbox::new();
    for session in include_str!("../ranking/sessions.txt").split("# ").skip(1) {
        let (heading, turns) = session.split_once('\n').unwrap();
        let [id, project, day] = heading.split(' ').collect::<Vec<_>>()[..] else { panic!("{heading}") };
        let start = Claude::new(id).at(&format!("/work/{project}")).on(day);
        let say = |session: Claude, (role, text)| if role == "user" { session.user(text) } else { session.agent(text) };
        turns.lines().filter_map(|line| line.split_once(": ")).fold(start, say).save(&sandbox);
    }
    sandbox
}

fn mean(figures: &Value, measure: &str) -> f64 {
    figures[measure]["mean"].as_f64().unwrap()
}

#[test]
fn the_fixture_corpus_is_ranked_answered_and_declined() {
    let sandbox = corpus();
    sandbox.backfill();
    let report = sandbox.json(&format!("eval {QUESTIONS} --details"));
    let [keyword, semantic] = [0, 1].map(|arm| &report["arms"][arm]["kinds"]);
    for figures in [&keyword["words"], &semantic["words"], &semantic["paraphrase"]] {
        assert_eq!(
            (mean(figures, "hit@1"), mean(figures, "answered")),
            (1.0, 1.0),
            "{}",
            sandbox.acg(&format!("eval {QUESTIONS} --details"))
        );
    }
    assert!(mean(&keyword["paraphrase"], "hit@1") <= 0.5);
    assert_eq!(
        mean(&semantic["words"], "declined wrongly"),
        0.0,
        "{}",
        sandbox.acg(&format!("eval {QUESTIONS} --details"))
    );
    assert_eq!(
        mean(&semantic["absent"], "declined rightly"),
        1.0,
        "{}",
        sandbox.acg(&format!("eval {QUESTIONS} --details"))
    );
}

#[test]
fn a_time_or_an_agent_in_the_question_is_favoured_and_alone_gives_a_list() {
    let sandbox = Sandbox::new();
    let last_week = (jiff::Timestamp::now() - jiff::SignedDuration::from_hours(7 * 24)).strftime("%F").to_string();
    for (id, day) in [("january", "2026-01-10"), ("june", "2026-06-10"), ("lately", &last_week)] {
        Claude::new(id).on(day).user("Speed up the importer.").save(&sandbox);
    }
    Codex::new("codex", json!({})).user("Speed up the importer.").save(&sandbox);
    for (question, first) in [
        ("the importer in January 2026", "january"),
        ("the importer on 10 June 2026", "june"),
        ("what did Codex do to the importer", "codex"),
        ("the importer", "lately"),
    ] {
        assert_eq!(sandbox.found(question)[0], first, "{question}");
    }
    for (question, only) in [("what did Claude Code do last week?", "lately"), ("what did Codex work on", "codex")] {
        let listed = sandbox.json(&format!("search {question}"));
        assert_eq!((&listed["total"], &listed["sessions"][0]["native_id"]), (&json!(1), &json!(only)), "{question}");
    }
}

#[test]
fn neither_cues_nor_a_guess_make_a_match_strong() {
    let sandbox = corpus();
    holds!(sandbox.acg("search what did Claude Code say about sourdough in shop in January 2026"), "No strong match");
    holds!(sandbox.acg("search --in history how does Claude Code work"), "No strong match");
    holds!(sandbox.acg("search --in history kafak"), "No strong match", "session:queue", "Read kafak as kafka.");
    holds!(sandbox.acg("search --in history '\"kafak\"'"); not "session:queue");
    Claude::new("secret").at("/work/bank").user("kafak").save(&sandbox);
    sandbox.settings("private: [bank]");
    assert_eq!(sandbox.found("kafak"), ["queue"]);
    let listed = sandbox.json("search what did we do in sync between 2026-01-10 and 2026-01-20");
    assert_eq!(listed["total"], 2);
}

#[test]
fn a_session_is_found_by_the_files_and_names_that_it_wrote() {
    let sandbox = corpus();
    let edit = json!({ "file_path": "/work/shop/src/ledger.rs", "content": "pub fn settle_accounts() {}" });
    Claude::new("silent").user("Do it.").tool("Write", edit, "ok", false).agent("Done.").save(&sandbox);
    assert_eq!(sandbox.found("who worked on the ledger")[0], "silent");
    holds!(sandbox.acg("search settleAccounts"), "turn:silent/1 edit> src/ledger.rs (settle_accounts)");
}

#[test]
fn a_preferred_project_wins_ties_and_hides_nothing() {
    let sandbox = Sandbox::new();
    Claude::new("here").on("2026-01-01").user("Rotate the signing key.").save(&sandbox);
    Claude::new("there").at("/work/bank").user("Rotate the signing key.").agent("Audit the vault.").save(&sandbox);
    assert_eq!(sandbox.found("--project shop --prefer-project signing key"), ["here", "there"]);
    holds!(
        sandbox.acg("search --project shop --prefer-project vault"),
        "all projects, favouring shop",
        "session:there"
    );
}

#[test]
fn feedback_reorders_close_rivals_for_like_questions_and_no_more() {
    let sandbox = Sandbox::new();
    for (id, day) in [("older", "2026-01-01"), ("newer", "2026-02-01")] {
        Claude::new(id).on(day).user("Rotate the signing key. Renew the certificate.").save(&sandbox);
    }
    Claude::new("faint").user("Press any key to go on with the installation of the printer.").save(&sandbox);
    sandbox.acg("feedback turn:newer/1 signing key --no-helpful");
    (0..9).for_each(|n| drop(sandbox.acg(&format!("feedback session:faint signing key {n}"))));
    sandbox.acg("sync --rebuild");
    assert_eq!(sandbox.found("signing key"), ["older", "newer", "faint"]);
    assert_eq!(sandbox.found("certificate"), ["newer", "older"]);

    ["one", "two"].iter().for_each(|name| sandbox.skill(&format!(".claude/skills/{name}"), "Draws charts.", name));
    for name in ["one", "two"] {
        sandbox.acg(&format!("feedback skill:{name} charts"));
        assert_eq!(sandbox.json("search --in cards draw chrats")["cards"][0]["id"], format!("skill:{name}"));
        sandbox.acg(&format!("feedback skill:{name} draw charts --no-helpful"));
    }
    holds!(sandbox.error("feedback session:nobody"), "No session begins with");
}

#[test]
fn eval_sweeps_a_manifest_and_names_bad_lines() {
    let sandbox = corpus();
    sandbox.write("q.jsonl", "\u{feff}{\"query\": \"symlnik\", \"sessions\": [\"syml\"]}\r\n{oops\r\n{\"query\": \"x\", \"sessions\": \"gone\"}");
    sandbox.write("arms.yaml", "arms:\n  plain:\nsweep: {typos: [0, 1]}");
    let report = sandbox.json("eval q.jsonl --manifest arms.yaml");
    let arms =
        report["arms"].as_array().unwrap().iter().map(|arm| (arm["arm"].as_str().unwrap(), mean(&arm["all"], "mrr")));
    assert_eq!(arms.collect::<Vec<_>>(), [("plain typos=0", 0.0), ("plain typos=1", 1.0)]);
    holds!(report["notes"].to_string(), "q.jsonl: line 2", "question 3: No session begins with `gone`");
    for (manifest, cause) in
        [("sweep: {typo: [1]}", "unknown field `typo`"), ("arms: {a: {semantic: true}}", "acg backfill")]
    {
        sandbox.write("arms.yaml", manifest);
        holds!(sandbox.error("eval q.jsonl --manifest arms.yaml"), cause);
    }
}

#[test]
fn eval_reads_a_beir_folder_and_leaves_no_cards() {
    let sandbox = Sandbox::new();
    sandbox.backfill();
    let lines = |records: &[(&str, &str)]| -> String {
        records.iter().map(|(id, text)| format!("{}\n", json!({ "_id": id, "text": text }))).collect()
    };
    sandbox.write("set/corpus.jsonl", lines(&[("d1", "Cats purr when content."), ("d2", "Trains run on rails.")]));
    sandbox.write("set/queries.jsonl", lines(&[("q1", "trains"), ("q2", "a happy kitten"), ("q3", "unjudged")]));
    sandbox.write("set/qrels/test.tsv", "query-id\tcorpus-id\tscore\nq1\td2\t1\nq1\td1\t0\nq2\td1\t2\n");
    let report = sandbox.json("eval set");
    assert_eq!([0, 1].map(|arm| mean(&report["arms"][arm]["all"], "ndcg@5")), [0.5, 1.0]);
    assert!(sandbox.files_holding("purr").is_empty());
}

#[test]
fn mined_questions_see_only_the_past() {
    let sandbox = Sandbox::new();
    let edit = || json!({ "file_path": "/work/shop/tax.rs", "content": "x" });
    for (id, day, request) in [
        ("first", "2026-01-01", "Compute the sales tax for each line of an order."),
        ("second", "2026-01-02", "The sales tax is wrong for exports to Norway."),
    ] {
        Claude::new(id).on(day).user(request).tool("Write", edit(), "ok", false).save(&sandbox);
    }
    Claude::new("future").on("2026-01-03").user("The sales tax is wrong for exports to Norway.").save(&sandbox);
    let report = sandbox.json("eval");
    assert_eq!((&report["questions"], mean(&report["arms"][0]["all"], "citation precision")), (&json!(1), 1.0));
}

#[test]
fn questions_about_a_file_or_where_work_stopped_are_answered_by_what_was_done() {
    let sandbox = Sandbox::new();
    Claude::new("editor").user("Round the totals.").edit("tax.rs").save(&sandbox);
    Claude::new("talker").on("2026-03-09").user("Who last changed tax.rs? Where did we leave off?").save(&sandbox);
    holds!(sandbox.acg("search who last changed tax.rs"), "editor"; not "talker");
    holds!(sandbox.acg("search where did we leave off"), "session:talker", "session:editor", "acg handoff");
    holds!(sandbox.acg("search what happened in the week of 4 March 2026"), "session:editor"; not "talker");
    holds!(sandbox.acg("search what happened in January 2020"), "The latest is session:talker");
}

#[test]
fn a_word_that_is_also_a_projects_name_does_not_move_a_question_there() {
    let sandbox = Sandbox::new();
    for (id, project) in [("shopper", "shop"), ("namesake", "codex"), ("generic", "work")] {
        Claude::new(id).at(&format!("/home/me/{project}")).user("Speed up the importer.").save(&sandbox);
    }
    Codex::new("real", json!({})).user("Speed up the importer.").save(&sandbox);
    holds!(sandbox.acg("search what did Codex work on"), "session:real");
    holds!(sandbox.acg("search what happened in codex in 2026 --project /home/me/shop"); not "namesake");
}
