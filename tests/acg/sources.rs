//! History from elsewhere: other machines' folders, and Zep.

use std::sync::{Arc, Mutex};

use serde_json::{Value, json};

use crate::holds;
use crate::support::http::{self, Request, Response};
use crate::support::{Claude, Sandbox, jsonl};

#[test]
fn another_machines_home_is_read_in_any_systems_layout_and_labelled() {
    let sandbox = Sandbox::new();
    let both = Claude::new("both").user("Feed the okapi").save(&sandbox);
    sandbox.write(&format!("laptop/{}", both.file()), both.lines(0));
    let theirs = Claude::new("theirs").user("Draw a zebra");
    sandbox.write(&format!("laptop/{}", theirs.file()), theirs.lines(0));
    for (app, id) in [("Library/Application Support", "mac"), ("AppData/Roaming", "win")] {
        let chat = json!({ "sessionId": id, "requests": [{ "message": { "text": "Wash the giraffe" } }] });
        sandbox.write(
            &format!("laptop/{app}/Code/User/globalStorage/emptyWindowChatSessions/{id}.json"),
            chat.to_string(),
        );
    }
    holds!(sandbox.acg("sources add laptop"), "as a home folder");
    holds!(sandbox.acg("describe session:theirs"), "from laptop"; not "Resume");
    holds!(sandbox.acg("describe session:both"), "Resume"; not "laptop");
    assert_eq!(sandbox.found("giraffe").len(), 2);
    holds!(sandbox.acg("sources"), "~/laptop/.claude/projects (from laptop)");

    sandbox.acg("sources remove laptop");
    holds!(sandbox.acg("search zebra"), "archived, from laptop");
}

#[test]
fn a_folder_of_transcripts_is_recognised_and_one_of_none_is_refused() {
    let sandbox = Sandbox::new();
    let entry = json!({ "type": "message", "id": "1", "message": { "role": "user", "content": "Draw a zebra" } });
    sandbox.write("copied/t_i1.jsonl", jsonl(&[entry]));
    holds!(sandbox.acg("sources add copied --origin server"), "as pi, labelled server: 1 new turn");
    sandbox.write("notes/a.json", "{}");
    holds!(sandbox.error("sources add notes"), "holds no history");
}

/// A Zep with two threads, that gives one item to a page and refuses the first request as one too many.
fn zep(requests: &Arc<Mutex<usize>>) -> String {
    let requests = Arc::clone(requests);
    http::serve(move |request: Request| {
        let mut count = requests.lock().unwrap();
        *count += 1;
        if request.header("authorization") != Some("Api-Key the-key") {
            return Response::json(401, json!({}));
        } else if *count == 1 {
            return Response::new(429, "retry-after: 0", "");
        }
        let message = |thread: &str, role: &str, text: &str| json!({ "uuid": format!("{thread}{role}"), "role": role, "content": text });
        let path: Vec<_> = request.target.split('?').next().unwrap().split('/').collect();
        let (noun, items): (_, Vec<Value>) = match path[3..] {
            ["threads"] => ("threads", ["t1", "t2"].map(|id| json!({ "uuid": id, "thread_id": id })).into()),
            ["threads", id, "messages"] => {
                ("messages", vec![message(id, "user", "Draw a zebra"), message(id, "assistant", "Drawn.")])
            }
            _ => return Response::json(404, json!({})),
        };
        let at = request
            .field("cursor")
            .parse()
            .unwrap_or(request.field("page_number").parse::<usize>().map_or(0, |page| page - 1));
        Response::json(
            200,
            match path[2] {
                "v4" => json!({ "items": [items[at]], "next_cursor": (at == 0).then_some("1") }),
                _ => json!({ noun: [items[at]], "total_count": 2 }),
            },
        )
    })
}

#[test]
fn zep_is_paged_in_both_generations_and_polled_only_by_a_sync_and_not_twice() {
    for generation in ["", "/api/v2"] {
        let (sandbox, requests) = (Sandbox::new().with("ZEP_API_KEY", "the-key"), Arc::default());
        let address = zep(&requests);
        sandbox.settings(&format!("sources: [{{path: '{address}{generation}', harness: zep, origin: zep}}]"));
        assert_eq!((sandbox.found("zebra").len(), *requests.lock().unwrap()), (0, 0));
        sandbox.acg("sync");
        assert_eq!(sandbox.conversation("t2"), ["user: Draw a zebra", "agent: Drawn."]);
        let asked = *requests.lock().unwrap();
        sandbox.acg("sync");
        assert_eq!((sandbox.found("zebra").len(), *requests.lock().unwrap()), (2, asked));
        holds!(sandbox.acg("sources"), "zep: 2 sessions and 0 subagents, 0 archived");
    }
}

#[test]
fn a_missing_or_refused_key_is_reported() {
    let (sandbox, address) = (Sandbox::new(), zep(&Arc::default()));
    holds!(sandbox.acg(&format!("sources add {address} --harness zep")), "could not be read");
    holds!(sandbox.acg("sources"), "ZEP_API_KEY is neither");
    sandbox.write(".context-gateway/.env", "ZEP_API_KEY=wrong\n");
    sandbox.acg("sync");
    holds!(sandbox.acg("sources"), "401");
}

#[test]
fn a_cursor_that_counts_pages_is_followed_to_the_end() {
    let address = http::serve(|request| {
        let page = request.field("cursor").parse::<usize>().unwrap_or(1).max(1);
        let messages =
            (0..250).map(|n| json!({ "uuid": n.to_string(), "role": "user", "content": format!("Note {n}") }));
        Response::json(
            200,
            match request.target.contains("messages") {
                true => {
                    json!({ "messages": messages.skip((page - 1) * 100).take(100).collect::<Value>(), "total_count": 250 })
                }
                false => json!({ "threads": [{ "thread_id": "t1" }], "total_count": 1 }),
            },
        )
    });
    let sandbox = Sandbox::new().with("ZEP_API_KEY", "the-key");
    sandbox.acg(&format!("sources add {address}/api/v2 --harness zep"));
    assert_eq!(sandbox.json("describe session:t1")["turns"], 250);
}
