//! Edits to other programs' files. Each only inserts text, and its removal is its exact inverse.

mod json;
mod paragraph;
mod toml;

use std::path::Path;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::catalog::bootstrap;

/// Why a file was left as it is.
pub type Edited<T = String> = Result<T, String>;

/// The gateway's place in a file.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Slot {
    /// The value under these keys, in JSON or TOML.
    Member(Vec<String>),
    /// The item of the JSON list under these keys that runs this `acg hook` command.
    Hook(Vec<String>, String),
    /// The text between the markers.
    Block,
    /// The whole file.
    Whole,
}

/// A file's text as it is being edited. It is empty if there is no file.
pub struct Draft<'a> {
    pub path: &'a Path,
    pub text: &'a str,
}

impl Draft<'_> {
    fn is_toml(&self) -> bool {
        self.path.extension().is_some_and(|ending| ending == "toml")
    }

    pub fn data(&self) -> Edited<Value> {
        if self.is_toml() { toml::data(self.text) } else { json::data(self.text) }
    }

    pub fn get(&self, slot: &Slot) -> Edited<Option<Value>> {
        Ok(match slot {
            Slot::Member(keys) => below(&self.data()?, keys).cloned(),
            Slot::Hook(keys, _) => {
                let (data, address) = (self.data()?, self.address(slot)?);
                address.first().zip(below(&data, keys)).map(|(at, list)| list[at].clone())
            }
            Slot::Block => bootstrap::marked(self.text)?.map(|block| self.text[block].replace('\r', "").into()),
            Slot::Whole => (!self.text.is_empty()).then(|| self.text.into()),
        })
    }

    /// Where a hook stands in its list and, if the user has put others in its group, where in that.
    pub fn address(&self, slot: &Slot) -> Edited<Vec<usize>> {
        let Slot::Hook(keys, command) = slot else { return Ok(Vec::new()) };
        let is_ours = |item: &Value| {
            item.to_string()
                .split_once(command)
                .is_some_and(|(start, end)| start.contains("acg") || end.starts_with(" --client "))
        };
        let find = |list: &Value| list.as_array()?.iter().position(is_ours);
        let data = self.data()?;
        let Some((list, at)) = below(&data, keys).and_then(|list| Some((list, find(list)?))) else {
            return Ok(Vec::new());
        };
        let group = &list[at]["hooks"];
        Ok([at].into_iter().chain(find(group).filter(|_| group.get(1).is_some())).collect())
    }

    /// The objects and lists on the way to `slot` that setting it would make.
    pub fn missing(&self, slot: &Slot) -> Edited<Vec<Vec<String>>> {
        let keys = match slot {
            Slot::Member(keys) if !self.is_toml() => &keys[..keys.len() - 1],
            Slot::Hook(keys, _) => keys,
            _ => return Ok(Vec::new()),
        };
        let data = self.data()?;
        let above = (0..=keys.len()).map(|depth| keys[..depth].to_vec());
        Ok(above.filter(|keys| data.is_null() || below(&data, keys).is_none()).collect())
    }

    pub fn set(&self, slot: &Slot, value: &Value) -> Edited {
        let text = self.text;
        let prose = value.as_str().unwrap_or_default();
        let edited = match slot {
            Slot::Member(keys) if self.is_toml() => toml::insert(&self.remove(slot)?, keys, value)?,
            Slot::Member(keys) => json::set(text, keys, value)?,
            Slot::Hook(keys, _) => json::put(text, keys, self.address(slot)?.first().copied(), value)?,
            Slot::Block => match bootstrap::marked(text)? {
                Some(block) => splice(text, block, &prose.replace('\n', line_end(text))),
                None => paragraph::append(text, prose),
            },
            Slot::Whole => prose.into(),
        };
        let is_right = Draft { text: &edited, ..*self }.get(slot).is_ok_and(|read| read.as_ref() == Some(value));
        if is_right { Ok(edited) } else { Err("its layout cannot be kept while editing".into()) }
    }

    pub fn remove(&self, slot: &Slot) -> Edited {
        let Some(value) = self.get(slot)? else { return Ok(self.text.into()) };
        match slot {
            Slot::Member(keys) if self.is_toml() => toml::remove(self.text, keys, &value),
            Slot::Member(keys) => json::remove(self.text, keys, &[]),
            Slot::Hook(keys, _) => json::remove(self.text, keys, &self.address(slot)?),
            Slot::Block => Ok(paragraph::cut(self.text, bootstrap::marked(self.text)?.unwrap_or_default())),
            Slot::Whole => Ok(String::new()),
        }
    }
}

fn below<'v>(data: &'v Value, keys: &[String]) -> Option<&'v Value> {
    keys.iter().try_fold(data, |node, key| node.get(key))
}

fn line_end(text: &str) -> &'static str {
    if text.contains("\r\n") { "\r\n" } else { "\n" }
}

fn splice(text: &str, range: std::ops::Range<usize>, new: &str) -> String {
    [&text[..range.start], new, &text[range.end..]].concat()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    /// Adds the value, and takes it out again with what was made for it.
    fn there_and_back(file: &str, text: &str, slot: Slot, value: Value) -> String {
        let path = Path::new(file);
        let added = Draft { path, text }.set(&slot, &value).unwrap_or_else(|cause| panic!("{cause}: {text}"));
        let made = Draft { path, text }.missing(&slot).unwrap().into_iter().rev().map(Slot::Member);
        let remove = |text: String, slot| Draft { path, text: &text }.remove(&slot).unwrap();
        assert_eq!([slot].into_iter().chain(made).fold(added.clone(), remove), text, "from {added}");
        added
    }

    fn server() -> Slot {
        Slot::Member(vec!["s".into(), "acg".into()])
    }

    #[test]
    fn an_entry_takes_the_style_of_its_neighbours() {
        let added = |text| there_and_back("a.json", text, server(), json!({ "a": 1 }));
        assert_eq!(added(r#"{"s":{"x":1}}"#), r#"{"s":{"x":1,"acg":{"a":1}}}"#);
        assert_eq!(
            added("{\r\n\t\"x\": 1 // why\r\n}"),
            "{\r\n\t\"x\": 1, // why\r\n\t\"s\": {\r\n\t\t\"acg\": {\r\n\t\t\t\"a\": 1\r\n\t\t}\r\n\t}\r\n}"
        );
    }

    #[test]
    fn toml_and_markdown_come_back_as_they_were() {
        for text in
            ["", "\n", "a = 1", "a = 1\r\n\r\n# end\r\n", "[s.x]\na = 1\n", "s.x.a = 1\n", "s = {}", "s = { x = 1 }"]
        {
            there_and_back("a.toml", text, server(), json!({ "a": ["b"] }));
            there_and_back("a.md", text, Slot::Block, bootstrap::between_markers("Two\nlines.").into());
        }
    }

    #[test]
    fn a_toml_table_goes_with_its_subtables_and_leaves_what_follows() {
        let text = "a = 1\n\n[s.acg]\nb = 2\n\n# mine\n[t]\nc = 3\n\n[s.acg.env]\nd = 4\n";
        assert_eq!(Draft { path: "a.toml".as_ref(), text }.remove(&server()).unwrap(), "a = 1\n\n# mine\n[t]\nc = 3\n");
    }

    proptest::proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn json_of_any_layout_comes_back_as_it_was(
            layout in r#"_(\{_("x":_\[1\],_)?("s":_(\{_("y":_2_,?_)?\})_,?_)?\}_)?"#,
            gaps in proptest::collection::vec("| |\n|\r\n  |\n\t| /\\* , \\*/| // \\},\n", 12),
        ) {
            let text: String = layout.split('_').zip(&gaps).flat_map(|(part, gap)| [part, gap]).collect();
            there_and_back("a.json", &text, server(), json!({ "a": [1] }));
            let hook = Slot::Hook(vec!["x".into()], "hook edit".into());
            there_and_back("a.json", &text, hook, json!({ "command": "acg hook edit" }));
        }
    }
}
