//! One asset as a Markdown file: front matter, a generated body, and the user's notes below a marker.

use std::path::Path;

use serde::Serialize;

use super::front_matter::{Document, Fault};
use crate::ids::{self, CardId, Client, Kind, named};
use crate::text;

pub const MARKER: &str = "<!-- END GENERATED -->";

/// The most that the Agent Skills specification allows.
const LONGEST_DESCRIPTION: usize = 1024;

named! {
    Status, "a status" {
        /// Its source has gone.
        Missing,
        /// A server that `servers.yaml` defines and no client has.
        Latent,
        /// A server that every client which has it has switched off.
        Off,
 /// A tool whose server has changed its description since the user last accepted it.
 Changed,
    }
}

#[derive(Debug, Clone, Serialize)]
pub struct Card {
    pub id: CardId,
    pub description: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub status: Option<Status>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub tags: Vec<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub clients: Vec<Client>,
    /// Where it was found, from `~` or from its project's top. A hand-written card has none.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub sources: Vec<String>,
    /// The file or folder that `load` opens.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub path: Option<String>,
    /// About what loading it costs.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tokens: Option<usize>,
    #[serde(skip)]
    pub body: String,
    #[serde(skip)]
    pub notes: String,
}

impl Card {
    pub fn new(kind: Kind, name: &str, description: &str) -> Self {
        Self {
            id: CardId::new(kind, ids::word(name)),
            description: description.into(),
            status: None,
            tags: Vec::new(),
            clients: Vec::new(),
            sources: Vec::new(),
            path: None,
            tokens: None,
            body: String::new(),
            notes: String::new(),
        }
    }

    /// Reads a card's file. A hand-written one needs no front matter: it is then a data source named by its file.
    pub fn parse(text: &str, file: &Path) -> Result<Self, Fault> {
        let (generated, notes) =
            split(text.as_bytes()).map_or((text, ""), |(end, start)| (&text[..end], &text[start..]));
        if text.trim().is_empty() {
            return Err((1, "the file is empty".into()));
        }
        let document = Document::parse(generated)?;
        let fault = |key: &str, cause: String| {
            let line = text.lines().position(|line| line.to_lowercase().starts_with(key));
            (line.map_or(1, |line| line + 1), cause)
        };
        if document.fields.contains_key("sources")
            && document.fields.contains_key("id")
            && split(text.as_bytes()).is_none()
        {
            return Err((
                text.lines().count(),
                format!("it has `sources` and no {MARKER} line, so it is not updated; put one back"),
            ));
        }
        let name =
            document.text("name").unwrap_or_else(|| file.file_stem().unwrap_or_default().to_string_lossy().into());
        let kind_key = if document.fields.contains_key("type") { "type" } else { "kind" };
        let id = match (document.text("id"), document.text(kind_key)) {
            (Some(id), _) if id.contains(':') => {
                id.parse().map_err(|error: crate::error::Error| fault("id", error.to_string()))?
            }
            (id, None) => CardId::new(Kind::Data, id.unwrap_or(name)),
            (id, Some(kind)) => {
                let kind = serde_json::from_value(kind.into()).map_err(|error| fault(kind_key, error.to_string()))?;
                CardId::new(kind, id.unwrap_or(name))
            }
        };
        Ok(Self {
            status: document.text("status").and_then(|status| status.parse().ok()),
            tags: document.list("tags"),
            clients: document.list("clients").iter().filter_map(|client| client.parse().ok()).collect(),
            sources: document.list("sources"),
            path: document.text("path"),
            tokens: document.text("tokens").and_then(|tokens| tokens.parse().ok()),
            body: document.body.trim().replace("\r\n", "\n"),
            notes: notes.trim().replace("\r\n", "\n"),
            // A generated name may be a few words joined, and so longer than one.
            id: CardId::new(id.kind, id.name.split_inclusive(['/', '@']).map(ids::word).collect::<String>()),
            ..Self::new(id.kind, "", &text::line(&document.description(), usize::MAX))
        })
    }

    /// Everything down to the marker's line. No text from a source can end the front matter or forge the marker.
    pub fn generated(&self) -> String {
        let card = Self { description: text::line(&self.description, LONGEST_DESCRIPTION), ..self.clone() };
        let front = serde_yaml::to_string(&card).unwrap_or_default();
        let body = if self.body.trim().is_empty() { String::new() } else { format!("\n{}\n", self.body.trim()) };
        format!("---\n{front}---\n{body}").replace("END GENERATED", "END-GENERATED") + "\n" + MARKER + "\n"
    }

    /// A name that is safe and distinct on every file system, whatever the id holds.
    pub fn file_name(id: &CardId) -> String {
        let is_plain = |c: char| c.is_ascii_lowercase() || c.is_ascii_digit() || "-_@".contains(c);
        let plain: String = id
            .name
            .chars()
            .map(|c| c.to_ascii_lowercase())
            .map(|c| if is_plain(c) { c } else { '-' })
            .take(160)
            .collect();
        if plain == id.name {
            return format!("{}-{plain}.md", id.kind);
        }
        format!(
            "{}-{}.{:08x}.md",
            id.kind,
            plain.trim_matches('-'),
            xxhash_rust::xxh3::xxh3_64(id.name.as_bytes()) as u32
        )
    }
}

/// Where the marker starts, and where the notes do. Bytes, since notes are kept whatever their encoding.
pub fn split(file: &[u8]) -> Option<(usize, usize)> {
    let start = memchr::memmem::find(file, MARKER.as_bytes())?;
    let end = start + MARKER.len();
    let line_end = [&b"\r\n"[..], b"\n"].into_iter().find(|ending| file[end..].starts_with(ending));
    Some((start, end + line_end.map_or(0, <[u8]>::len)))
}

#[cfg(test)]
mod tests {
    use super::*;

    proptest::proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn no_source_text_forges_a_field_or_the_marker_or_leaves_the_registry(
            [name, description, body] in proptest::array::uniform3("(---|\n|id: op:x|<!-- END GENERATED -->|\\.\\./|: |[\"'#é a]){0,12}"),
        ) {
            let card = Card { body, ..Card::new(Kind::Skill, &name, &description) };
            let read = Card::parse(&(card.generated() + "mine"), Path::new("x.md")).unwrap();
            assert_eq!((&read.id, read.notes.as_str()), (&card.id, "mine"));
            assert_eq!(Path::new(&Card::file_name(&card.id)).components().count(), 1);
        }
    }
}
