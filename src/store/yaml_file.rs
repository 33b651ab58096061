//! Changes one value in a YAML file that a person also edits, and nothing else in it.

use std::fs;
use std::path::Path;

use serde::de::DeserializeOwned;
use serde_json::Value;
use yaml_edit::{Mapping, YamlFile};

use super::{Home, Lock, file};
use crate::error::{At, Error, Result};
use crate::json::wrapped;
use crate::yaml;

/// Locks, reads the file as a `T`, and lets `change` say which keys get which value. A broken file is never written.
pub fn edit<T>(home: &Home, path: &Path, change: impl FnOnce(T) -> Result<(Vec<String>, Value)>) -> Result<()>
where
    T: DeserializeOwned + Default,
{
    let _lock = Lock::wait(&home.lock("authored"))?;
    let before = if path.exists() { fs::read_to_string(path).at(path)? } else { String::new() };
    let text = before.trim_start_matches('\u{feff}').replace("\r\n", "\n");
    let (keys, value) = change(yaml::parse(&text).map_err(|cause| Error::malformed(path, cause))?)?;
    let edited = set(&text, &keys, &value).filter(|edited| yaml::parse::<T>(edited).is_ok()).ok_or_else(|| {
        Error::malformed(
            path,
            format!("its layout cannot be kept while editing. Set {} to {value} by hand.", keys.join(" > ")),
        )
    })?;
    let mark = if before.starts_with('\u{feff}') { "\u{feff}" } else { "" };
    let after = mark.to_owned() + &if before.contains("\r\n") { edited.replace('\n', "\r\n") } else { edited };
    if after == before { Ok(()) } else { file::write(path, after) }
}

/// `None` unless the result reads back as the old data with this one change, and has every comment.
fn set(text: &str, keys: &[String], value: &Value) -> Option<String> {
    let mut expected: Value = yaml::parse(text).ok()?;
    let known = keys.iter().scan(&expected, |node, key| node.get(key).inspect(|next| *node = next)).count();
    let place = keys
        .iter()
        .try_fold(&mut expected, |node, key| (node.is_object() || node.is_null()).then(|| &mut node[key]))?;
    if place == value {
        return Some(text.into());
    }
    *place = value.clone();
    let edited = if known == 0 && !text.trim_start().starts_with('{') {
        let separator = if text.is_empty() || text.ends_with('\n') { "" } else { "\n" };
        format!("{text}{separator}{}", nested(keys, value))
    } else {
        let document: YamlFile = text.parse().ok()?;
        set_in(&document.document()?.as_mapping()?, keys, value)?;
        document.to_string()
    };
    let comments = |text: &str| YamlFile::from_str_relaxed(text).0.comments().count();
    (yaml::parse::<Value>(&edited).ok()? == expected && comments(&edited) >= comments(text)).then_some(edited)
}

fn set_in(mapping: &Mapping, keys: &[String], value: &Value) -> Option<()> {
    let (key, rest) = keys.split_first()?;
    if let Some(inner) = mapping.get_mapping(key.as_str()).filter(|_| !rest.is_empty()) {
        return set_in(&inner, rest, value);
    }
    let entry = if mapping.is_flow_style() { flow(keys, value) } else { nested(keys, value) };
    let entry: YamlFile = entry.parse().ok()?;
    mapping.set(key.as_str(), entry.document()?.as_mapping()?.get(key.as_str())?);
    Some(())
}

fn nested(keys: &[String], value: &Value) -> String {
    serde_yaml::to_string(&wrapped(keys, value.clone())).unwrap_or_default()
}

fn flow(keys: &[String], value: &Value) -> String {
    wrapped(keys, value.clone()).to_string()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn switch_off(text: &str) -> String {
        set(text, &["servers", "git", "enabled"].map(String::from), &false.into()).unwrap_or_else(|| panic!("{text}"))
    }

    #[test]
    fn only_the_value_changes() {
        let text =
            "# top\nservers:\n    zed: {enabled: true}  # mine\n    git:\n        enabled: true # why\n\n# end\n";
        assert_eq!(switch_off(text), text.replace("true # why", "false # why"));
    }

    #[test]
    fn missing_levels_are_added_in_any_layout() {
        assert_eq!(switch_off("# only a comment"), "# only a comment\nservers:\n  git:\n    enabled: false\n");
        for text in [
            "",
            "servers:\n",
            "servers: # none yet\ncards: {}\n",
            "servers:\n  # old:\n  #   enabled: true\n",
            "servers: {}\n",
            "servers: {git: {proxy: true}}\n",
            "servers:\n  git:\n  other:\n    proxy: true # keep\n",
            "---\nservers:\n    other:\n        args:\n        - a\n# last",
            "{\"servers\": {\"a\": {}}}",
        ] {
            assert!(switch_off(text).contains("false"));
        }
    }
}
