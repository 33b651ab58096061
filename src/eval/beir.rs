//! A test collection in BEIR's layout. Its documents become the cards of a scratch home.

use std::collections::BTreeMap;
use std::path::Path;

use serde::Deserialize;
use serde_json::Value;

use super::Case;
use super::case::json_lines;
use crate::catalog::Card;
use crate::error::{Error, Result};
use crate::ids::{CardId, Kind};
use crate::store::{Home, file};
use crate::text;

/// What of a document stands as its card's description. The rest is its body.
const DESCRIPTION: usize = 1000;

#[derive(Deserialize)]
struct Record {
    _id: Value,
    title: Option<String>,
    text: String,
}

/// An id, which may be written as a number.
pub(super) fn name(id: &Value) -> String {
    id.as_str().map_or_else(|| id.to_string(), str::to_owned)
}

/// Writes the documents into `home`, and gives the questions that have judgements.
pub fn unpack(folder: &Path, home: &Home, skipped: &mut Vec<String>) -> Result<Vec<Case>> {
    let mut cards = BTreeMap::new();
    for (n, document) in json_lines::<Record>(&folder.join("corpus.jsonl"), skipped)? {
        let title = document.title.unwrap_or_default();
        let whole = format!("{title} {}", document.text);
        let (description, rest) = text::page(&whole, 0, DESCRIPTION);
        let body = rest.map(|rest| whole[rest..].to_owned()).unwrap_or_default();
        // With its line's number, since titles repeat.
        let card = Card { body, ..Card::new(Kind::Doc, &format!("{} {n}", text::line(&title, 60)), description) };
        file::write_generated(&home.registry().join(Card::file_name(&card.id)), card.generated())?;
        cards.insert(name(&document._id), card.id);
    }
    let mut judgements = judgements(folder, &cards, skipped)?;
    let case = |(_, query): (usize, Record)| {
        let (id, grades) = judgements.remove_entry(&name(&query._id))?;
        Some(Case { id, query: query.text, grades, is_for_cards: true, card_kind: Some(Kind::Doc), ..Case::default() })
    };
    Ok(json_lines(&folder.join("queries.jsonl"), skipped)?.into_iter().filter_map(case).collect())
}

type Judgements = BTreeMap<String, BTreeMap<String, f32>>;

fn judgements(folder: &Path, cards: &BTreeMap<String, CardId>, skipped: &mut Vec<String>) -> Result<Judgements> {
    let paths = ["qrels/test.tsv", "qrels.tsv", "qrels/dev.tsv"].map(|name| folder.join(name));
    let path = paths.iter().find(|path| path.is_file());
    let path = path.ok_or_else(|| Error::malformed(folder, "it has no qrels/test.tsv, qrels/dev.tsv or qrels.tsv"))?;
    let mut judgements = Judgements::new();
    let text = file::read_text(path)?.unwrap_or_default();
    for (n, line) in (1..).zip(text::lines(&text)).filter(|(_, line)| !line.trim().is_empty()) {
        let fields: Vec<_> = line.split('\t').map(str::trim).collect();
        match (&fields[..], fields.get(2).and_then(|grade| grade.parse::<f32>().ok())) {
            ([query, document, ..], Some(grade)) if grade > 0.0 => {
                let card = cards.get(*document).map_or(document.to_string(), CardId::to_string);
                judgements.entry(query.to_string()).or_default().insert(card, grade);
            }
            (_, Some(_)) => {}
            (_, None) if n == 1 => {}
            _ => skipped.push(format!("{}: line {n} is not a query, a document and a score", path.display())),
        }
    }
    Ok(judgements)
}
