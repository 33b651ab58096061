//! Markdown with YAML front matter, read as the clients read it.

use gray_matter::engine::Engine;
use gray_matter::{Matter, Pod};
use serde_json::{Map, Value};

pub struct Document<'t> {
    /// With keys in lower case.
    pub fields: Map<String, Value>,
    /// As it stands in the file.
    pub body: &'t str,
}

/// What is wrong, and on which line of the file.
pub type Fault = (usize, String);

/// Any repository can bring a skill, and quoted brackets can hide how deep the others go.
const MOST_BRACKETS: usize = 2000;

/// Has gray_matter find the block and leave it unparsed, so that a fault can be mended or located.
struct Unparsed;

impl Engine for Unparsed {
    fn parse(_: &str) -> gray_matter::Result<Pod> {
        Ok(Pod::Null)
    }
}

impl<'t> Document<'t> {
    pub fn parse(text: &'t str) -> Result<Self, Fault> {
        let trimmed = text.trim_start();
        let is_fence = |line: &str| line.trim_end() == "---";
        if !trimmed.lines().next().is_some_and(is_fence) {
            return Ok(Self { fields: Map::new(), body: text });
        }
        let first_line = crate::text::line_number(text, text.len() - trimmed.len());
        let lines = trimmed.split_inclusive('\n').scan(0, |end, line| {
            *end += line.len();
            Some((*end, line))
        });
        let Some((end, _)) = lines.skip(1).find(|(_, line)| is_fence(line)) else {
            return Err((first_line, "the front matter is never closed by a `---` line".into()));
        };
        let (head, body) = trimmed.split_at(end);
        if head.matches(['[', '{']).count() > MOST_BRACKETS {
            return Err((first_line, format!("the front matter has over {MOST_BRACKETS} brackets")));
        }
        let matter =
            Matter::<Unparsed>::new().parse::<Pod>(head).map_err(|cause| (first_line, cause.to_string()))?.matter;
        let fields =
            fields(&matter).or_else(|cause| fields(&with_quotes(&matter)).map_err(|_| cause)).map_err(|cause| {
                let line = first_line + cause.location().map_or(1, |location| location.line());
                (
                    line,
                    format!(
                        "the front matter is not YAML: {}",
                        cause.to_string().split(" at line ").next().unwrap_or_default()
                    ),
                )
            })?;
        Ok(Self { fields, body })
    }

    /// A field as text. Numbers and lists, which an unquoted value can turn out to be, are spelt out.
    pub fn text(&self, key: &str) -> Option<String> {
        Some(crate::text::list(self.list(key))).filter(|text| !text.trim().is_empty())
    }

    pub fn list(&self, key: &str) -> Vec<String> {
        let spelt = |value: &Value| value.as_str().map_or_else(|| value.to_string(), str::to_owned);
        match self.fields.get(key) {
            None | Some(Value::Null) => Vec::new(),
            Some(Value::Array(items)) => items.iter().map(spelt).collect(),
            Some(value) => vec![spelt(value)],
        }
    }

    /// Its own description, or else its first paragraph.
    pub fn description(&self) -> String {
        self.text("description").unwrap_or_else(|| {
            let mut lines =
                self.body.lines().map(str::trim).filter(|line| !line.is_empty() && !line.starts_with(['<', '`', '@']));
            let first = lines.next().unwrap_or_default();
            match lines.find(|line| !line.starts_with('#')).filter(|_| first.starts_with('#')) {
                Some(opening) => format!("{}: {opening}", first.trim_start_matches(['#', ' '])),
                None => first.trim_start_matches(['#', ' ']).into(),
            }
        })
    }
}

fn fields(matter: &str) -> Result<Map<String, Value>, serde_yaml::Error> {
    let fields: Map<String, Value> = crate::yaml::parse(matter)?;
    Ok(fields.into_iter().map(|(key, value)| (key.to_lowercase(), value)).collect())
}

/// Real skills say `description: Use when: …` and `globs: *.ts`. That is not YAML, but the clients take it.
fn with_quotes(matter: &str) -> String {
    let mend = |line: &str| match line.split_once(": ").map(|(key, value)| (key, value.trim())) {
        Some((key, value)) if !key.starts_with([' ', '-', '#']) && !is_structure(value) && fields(line).is_err() => {
            format!("{key}: {}\n", Value::from(value))
        }
        _ => format!("{line}\n"),
    };
    matter.lines().map(mend).collect()
}

/// A list, mapping or quotation that is left open goes on over the next lines, or is a real fault.
fn is_structure(value: &str) -> bool {
    [('[', ']'), ('{', '}'), ('"', '"'), ('\'', '\'')]
        .iter()
        .any(|(open, close)| value.strip_prefix(*open).is_some_and(|rest| !rest.contains(*close)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn loose_front_matter_reads_as_clients_read_it() {
        let text = "\r\n--- \r\nName: pdf\r\ndescription: Use when: a \"PDF\" is named\r\nglobs: *.ts\r\nhint: [a] [b]\r\n---\r\n  body\r\n";
        let document = Document::parse(text).unwrap();
        assert_eq!(document.text("name").unwrap(), "pdf");
        assert_eq!(document.description(), "Use when: a \"PDF\" is named");
        assert_eq!((document.text("globs").unwrap().as_str(), document.body), ("*.ts", "  body\r\n"));
    }

    #[test]
    fn a_fault_names_its_line() {
        assert_eq!(Document::parse("---\nname: a\n").err().unwrap().0, 1);
        assert_eq!(Document::parse("---\nname: a\ntags:\n\t- b\n---\n").err().unwrap().0, 4);
    }
}
