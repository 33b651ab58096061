//! JSON as JavaScript programs write it, and changes to values of any shape.

use std::sync::LazyLock;

use regex::{Captures, Regex};
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

/// An escaped backslash, a surrogate pair, or half of one.
static ESCAPE: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"(?i)\\\\|\\ud[89ab]..\\ud[c-f]..|(\\ud[89a-f]..)").expect("a constant"));

/// JavaScript leaves half a surrogate pair when it cuts a string in an emoji. That spoils only itself here.
pub fn parse<T: DeserializeOwned>(bytes: &[u8]) -> serde_json::Result<T> {
    serde_json::from_slice(bytes).or_else(|_| {
        let whole = |found: &Captures| found.get(1).map_or(&found[0], |_| "\u{fffd}").to_owned();
        serde_json::from_str(&ESCAPE.replace_all(&encoding_rs::UTF_8.decode(bytes).0, whole))
    })
}

/// `value` inside one object for each of `keys`, outermost first.
pub fn wrapped(keys: &[String], value: Value) -> Value {
    keys.iter().rev().fold(value, |inner, key| json!({ key: inner }))
}

/// `value` with `change` made to each string in it.
pub fn map_strings(value: &Value, change: &impl Fn(&str) -> String) -> Value {
    match value {
        Value::String(text) => change(text).into(),
        Value::Array(items) => items.iter().map(|item| map_strings(item, change)).collect(),
        Value::Object(fields) => fields.iter().map(|(key, field)| (key, map_strings(field, change))).collect(),
        other => other.clone(),
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn half_a_surrogate_pair_spoils_only_itself() {
        assert_eq!(super::parse::<String>(br#""\\ud83d \ud83d\ude00 \ud83d""#).unwrap(), "\\ud83d 😀 \u{fffd}");
    }
}
