//! Makes one reply of several machines' results.

use foldhash::HashSet;
use serde_json::{Value, json};

use super::Gathered;
use crate::operations::frame::{Any, Context};
use crate::text;

/// The room for the quotations of one remote hit.
const ROOM: usize = 900;

/// Scores are each machine's own, so the first hits come before any second. Weak hits come only if none is strong.
pub fn hits(cx: &Context, local: Option<Any>, replies: &[Value], limit: usize) -> Any {
    let mut json = local.as_ref().map_or(json!({ "cards": [], "hits": [] }), |local| json!(local));
    let mut lists: Vec<_> = [&json].into_iter().chain(replies).collect();
    let is_strong = lists.iter().any(|it| it["is_history_strong"] == true);
    lists.retain(|it| it["is_history_strong"] == true || !is_strong);
    let mut seen = HashSet::default();
    let by_rank = (0..limit).flat_map(|rank| lists.iter().filter_map(move |list| list["hits"].get(rank)));
    let hits: Vec<_> =
        by_rank.filter(|hit| seen.insert(hit["session"]["native_id"].to_string())).take(limit).cloned().collect();

    let cards = json["cards"].as_array().into_iter().flatten().filter(|card| card["is_strong"] == true || !is_strong);
    let cards: String =
        cards.map(|card| format!("{} - {}\n", word(&card["id"], 100), word(&card["description"], 140))).collect();
    let opening = if is_strong { "From" } else { "No strong match. Nearest leads from" };
    let text = format!("{cards}{opening} this and other machines, as {}:\n", text::QUOTED_HISTORY);
    let text = hits
        .iter()
        .enumerate()
        .fold(text, |text, (rank, hit)| text + &shown(hit, if rank == 0 { 2 * ROOM } else { ROOM / 2 }));
    let next = hits
        .first()
        .map(|hit| format!("{} for the turns around it.", cx.step("load", word(&hit["best"], 200), Value::Null)));
    (json["hits"], json["is_history_strong"]) = (hits.into(), is_strong.into());
    json["is_strong"] = (is_strong || json["is_strong"] == true).into();
    Any::new(Gathered { text, json, next })
}

/// Each machine's list of sessions in turn, and then any strong hits. `remote` has each one's text and data.
pub fn lists(local: Option<Any>, remote: Vec<(String, Value)>) -> Any {
    let local = local.map(|local| (local.to_string(), json!(local)));
    let own = local.clone().filter(|(_, json)| json["sessions"][0].is_object());
    let hits = local.filter(|(_, json)| json["is_history_strong"] == true);
    let has_hits = hits.is_some();
    let (texts, mut all): (Vec<_>, Vec<_>) = own.into_iter().chain(remote).chain(hits).unzip();
    let sessions: Value = all.iter().filter_map(|list| list["sessions"].as_array()).flatten().cloned().collect();
    let total: u64 = all.iter().filter_map(|list| list["total"].as_u64()).sum();
    // The data keeps the other fields of the hits, or else of the first list.
    let mut json = all.swap_remove(if has_hits { all.len() - 1 } else { 0 });
    (json["sessions"], json["total"]) = (sessions, total.into());
    Any::new(Gathered { text: texts.join("\n"), json, next: None })
}

fn word(value: &Value, room: usize) -> String {
    text::line(value.as_str().unwrap_or_default(), room)
}

fn shown(hit: &Value, room: usize) -> String {
    let session = &hit["session"];
    let machine = session.get("machine").map(|name| format!(", on {}", word(name, 63))).unwrap_or_default();
    let [id, harness, project, title] = ["id", "harness", "project", "title"].map(|field| word(&session[field], 100));
    let day = word(&hit["at"], 40).chars().take("2026-01-01".len()).collect::<String>();
    let quoted: Vec<_> =
        ["decisions", "passages"].iter().filter_map(|list| hit[list].as_array()).flatten().take(room / 150).collect();
    let lines = quoted.iter().map(|it| {
        let mark = if it["mark"].is_null() { "" } else { " [no longer holds]" };
        format!(
            "{} {}{mark}> {}\n",
            word(&it["id"], 200),
            word(&it["role"], 20),
            word(it.get("text").unwrap_or(&it["conclusion"]), room / quoted.len())
        )
    });
    format!("\n{id} ({harness}, {project}{machine}) {day} {title}\n{}", lines.collect::<String>())
}
