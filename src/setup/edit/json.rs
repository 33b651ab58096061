//! Members and items in JSON with comments. A syntax tree's own editor would lay their neighbours out anew.

use std::ops::Range;

use jsonc_parser::common::Ranged;
use jsonc_parser::tokens::Token;
use jsonc_parser::{CollectOptions, ParseOptions, ast};
use serde::Serialize;
use serde_json::ser::{PrettyFormatter, Serializer};
use serde_json::{Value, json};

use super::{Edited, line_end, paragraph, splice};
use crate::json::wrapped;

/// The most that any client allows.
const DIALECT: ParseOptions = ParseOptions {
    allow_comments: true,
    allow_trailing_commas: true,
    allow_loose_object_property_names: false,
    allow_missing_commas: false,
    allow_single_quoted_strings: false,
    allow_hexadecimal_numbers: false,
    allow_unary_plus_numbers: false,
    allow_bare_decimal_point_numbers: false,
    allow_non_finite_numbers: false,
    allow_extended_string_escapes: false,
};

/// Null if there is nothing but comments.
pub fn data(text: &str) -> Edited<Value> {
    Ok(Tree::parse(text)?.root.map(Value::from).unwrap_or_default())
}

pub fn set(text: &str, keys: &[String], value: &Value) -> Edited {
    let tree = Tree::parse(text)?;
    match tree.deepest(keys) {
        None => set(&paragraph::append(text, "{}"), keys, value),
        Some((old, [])) => Ok(tree.replace(old, value)),
        Some((object @ ast::Value::Object(_), [name, rest @ ..])) => {
            Ok(tree.append(object, Some(name), &wrapped(rest, value.clone())))
        }
        Some((_, rest)) => Err(format!("`{}` is not an object", keys[..keys.len() - rest.len()].join("."))),
    }
}

/// Replaces the item `at` of the list under `keys`, or else adds one at its end.
pub fn put(text: &str, keys: &[String], at: Option<usize>, value: &Value) -> Edited {
    let tree = Tree::parse(text)?;
    match (tree.deepest(keys), at) {
        (Some((ast::Value::Array(list), [])), Some(at)) => Ok(tree.replace(&list.elements[at], value)),
        (Some((list @ ast::Value::Array(_), [])), None) => Ok(tree.append(list, None, value)),
        (Some((_, [])), _) => Err(format!("`{}` is not a list", keys.join("."))),
        _ => set(text, keys, &json!([value])),
    }
}

/// Removes what is under `keys`, or only the hook at `address` in it. It must be there.
pub fn remove(text: &str, keys: &[String], address: &[usize]) -> Edited {
    let tree = Tree::parse(text)?;
    let Some((node, _)) = tree.deepest(keys) else { return Ok(text.into()) };
    let above = keys.split_last().and_then(|(_, above)| tree.deepest(above));
    let group = |at: usize| Some(&node.as_array()?.elements[at].as_object()?.get("hooks")?.value);
    Ok(match (address, above) {
        ([at, inner], _) if let Some(group) = group(*at) => tree.take(group, *inner),
        ([at, ..], _) => tree.take(node, *at),
        ([], Some((object, _))) => {
            tree.take(object, items(object).iter().position(|item| item.end == node.end()).unwrap_or_default())
        }
        ([], None) => paragraph::cut(text, node.start()..node.end()),
    })
}

struct Tree<'t> {
    text: &'t str,
    root: Option<ast::Value<'t>>,
    commas: Vec<usize>,
}

impl<'t> Tree<'t> {
    fn parse(text: &'t str) -> Edited<Self> {
        let parsed = jsonc_parser::parse_to_ast(text, &CollectOptions { tokens: true, ..Default::default() }, &DIALECT)
            .map_err(|error| format!("line {}: {}", error.line_display(), error.kind()))?;
        let commas = parsed.tokens.iter().flatten().filter(|it| it.token == Token::Comma).map(|it| it.range.start);
        match parsed.value {
            None | Some(ast::Value::Object(_)) => Ok(Self { text, commas: commas.collect(), root: parsed.value }),
            Some(_) => Err("it does not hold an object".into()),
        }
    }

    /// The last value on the way to `keys`, and the keys that are left. Of a repeated key, the last counts.
    fn deepest<'k>(&self, mut keys: &'k [String]) -> Option<(&ast::Value<'t>, &'k [String])> {
        let mut node = self.root.as_ref()?;
        while let (ast::Value::Object(object), [key, rest @ ..]) = (node, keys)
            && let Some(member) = object.properties.iter().rfind(|member| member.name.as_str() == key)
        {
            (node, keys) = (&member.value, rest);
        }
        Some((node, keys))
    }

    fn comma_in(&self, range: Range<usize>) -> Option<usize> {
        self.commas.iter().copied().find(|comma| range.contains(comma))
    }

    /// A line end, and the indentation of the line that holds `at`.
    fn margin(&self, at: usize) -> String {
        let line = self.text[..at].rsplit('\n').next().unwrap_or_default();
        line_end(self.text).to_owned() + &line[..line.len() - line.trim_start().len()]
    }

    /// The file's step of indentation.
    fn step(&self) -> &str {
        let mut keyed = self.text.lines().filter_map(|line| Some(line.split_once('"')?.0));
        keyed.find(|margin| !margin.is_empty() && margin.trim().is_empty()).unwrap_or("  ")
    }

    fn laid_out(&self, value: &Value, margin: &str) -> String {
        let mut bytes = Vec::new();
        let formatter = PrettyFormatter::with_indent(self.step().as_bytes());
        value.serialize(&mut Serializer::with_formatter(&mut bytes, formatter)).expect("memory can be written");
        String::from_utf8_lossy(&bytes).replace('\n', margin)
    }

    fn replace(&self, old: &ast::Value, value: &Value) -> String {
        splice(self.text, old.start()..old.end(), &self.laid_out(value, &self.margin(old.start())))
    }

    /// After every comment, so that each stays beside what it is about.
    fn append(&self, container: &ast::Value, name: Option<&String>, value: &Value) -> String {
        let (text, close) = (self.text, container.end() - 1);
        let at = text[..close].trim_end().len();
        let outer = self.margin(container.start());
        let name = |gap| name.map(|name| format!("{}:{gap}", json!(name))).unwrap_or_default();
        let on_its_line = |margin: String| format!("{margin}{}{}", name(" "), self.laid_out(value, &margin));
        let Some(last) = items(container).pop() else {
            return splice(text, at..at, &(on_its_line(outer.clone() + self.step()) + &outer));
        };
        let entry = match text[container.start()..close].contains('\n') {
            true => on_its_line(self.margin(last.start)),
            false => format!("{}{value}", name("")),
        };
        match self.comma_in(last.end..close) {
            Some(_) => splice(text, at..at, &(entry + ",")),
            None => splice(&splice(text, at..at, &entry), last.end..last.end, ","),
        }
    }

    fn take(&self, container: &ast::Value, index: usize) -> String {
        let (text, items) = (self.text, items(container));
        let item = &items[index];
        let next = items.get(index + 1).map_or(container.end(), |next| next.start);
        let start = text[..item.start].trim_end().len();
        let comma_before = index.checked_sub(1).and_then(|previous| self.comma_in(items[previous].end..start));
        match (self.comma_in(item.end..next), comma_before) {
            (Some(comma), _) => splice(&splice(text, comma..comma + 1, ""), start..item.end, ""),
            (None, Some(comma)) => splice(&splice(text, start..item.end, ""), comma..comma + 1, ""),
            (None, None) => {
                let rest = &text[item.end..];
                // The line end that came with it goes too, unless a comment before it needs that.
                let is_needed =
                    |rest: &str| text[container.start()..start].contains("//") && rest.starts_with(['}', ']']);
                let shorter = rest.strip_prefix(&self.margin(container.start())).filter(|rest| !is_needed(rest));
                text[..start].to_owned() + shorter.unwrap_or(rest)
            }
        }
    }
}

fn items(container: &ast::Value) -> Vec<Range<usize>> {
    match container {
        ast::Value::Object(object) => object.properties.iter().map(|it| it.start()..it.end()).collect(),
        ast::Value::Array(list) => list.elements.iter().map(|it| it.start()..it.end()).collect(),
        _ => Vec::new(),
    }
}
