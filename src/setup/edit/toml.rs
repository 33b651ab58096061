//! A table in TOML. A parser's own writer would change line ends and the order of dotted keys, so this edits the text.

use std::ops::Range;

use serde_json::Value;
use toml_edit::{Document, Item, Key};

use super::{Edited, paragraph, splice};
use crate::json::wrapped;
use crate::text;

pub fn data(text: &str) -> Edited<Value> {
    // The long message quotes the line, which may hold a secret.
    toml::from_str(text).map_err(|error| {
        format!("line {}: {}", text::line_number(text, error.span().unwrap_or_default().start), error.message())
    })
}

pub fn insert(text: &str, keys: &[String], value: &Value) -> Edited {
    let document = Document::parse(text).map_err(|error| error.message().to_owned())?;
    Ok(match inline(&document, keys, value) {
        Some((table, entry)) if text[table.start + 1..table.end - 1].trim().is_empty() => {
            splice(text, table.start + 1..table.start + 1, &entry)
        }
        Some((table, entry)) => splice(text, table.start + 1..table.start + 1, &(entry + ",")),
        None => paragraph::append(text, &toml::to_string(&wrapped(keys, value.clone())).unwrap_or_default()),
    })
}

pub fn remove(text: &str, keys: &[String], value: &Value) -> Edited {
    let mut document = Document::parse(text).map_err(|error| error.message().to_owned())?;
    let edited = match inline(&document, keys, value) {
        Some((_, entry)) => text.replacen(&format!("{entry},"), "", 1).replacen(&entry, "", 1),
        None => {
            let mut parts = Vec::new();
            tables(along(&document, keys).last(), &mut parts);
            parts.sort_by_key(|part| std::cmp::Reverse(part.start));
            parts.into_iter().fold(text.to_owned(), |text, part| paragraph::cut(&text, part))
        }
    };
    document = Document::parse(&*edited).map_err(|error| error.message().to_owned())?;
    if along(&document, keys).count() == keys.len() { Err("the entry has been rewritten".into()) } else { Ok(edited) }
}

/// The items on the way to `keys`, as far as there are any.
fn along<'d>(document: &'d Document<&str>, keys: &[String]) -> impl Iterator<Item = &'d Item> {
    keys.iter().scan(document.as_item(), |item, key| item.get(key).inspect(|inner| *item = inner))
}

/// No header can add to a table that is written in braces. If there is one in the way: where, and what to put in it.
fn inline(document: &Document<&str>, keys: &[String], value: &Value) -> Option<(Range<usize>, String)> {
    let above = along(document, &keys[..keys.len() - 1]).zip(1..);
    let (table, depth) = above.filter(|(item, _)| item.is_inline_table()).last()?;
    let path: Vec<_> = keys[depth..].iter().map(|key| Key::new(key).to_string()).collect();
    Some((table.span()?, format!(" {} = {}", path.join("."), toml::Value::try_from(value).ok()?)))
}

/// Each table from its header to its last value.
fn tables(item: Option<&Item>, parts: &mut Vec<Range<usize>>) {
    let Some(table) = item.and_then(Item::as_table) else { return };
    if let Some(header) = table.span().filter(|_| !table.is_implicit() && !table.is_dotted()) {
        let ends = table.get_values().into_iter().filter_map(|(_, value)| Some(value.span()?.end));
        parts.push(header.start..ends.fold(header.end, usize::max));
    }
    for (_, inner) in table.iter() {
        tables(Some(inner), parts);
    }
}
