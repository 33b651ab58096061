//! The catalog's skills as MCP's skills extension has them: files with `skill://` addresses.

use std::fs;
use std::path::{Path, PathBuf};

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};
use serde_json::{Map, Value};

use super::opening;
use crate::catalog::{Card, Document, Entry, content};
use crate::error::{At, Result, refuse};
use crate::ids::{CardId, Kind};
use crate::operations::{Caller, Context, Gateway};

const PAGE: usize = 50;
/// What the extension asks hosts to accept of one skill.
const MOST_FILES: usize = 512;
const MOST_BYTES: u64 = 16 << 20;

const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.');

pub struct ServedSkill {
    pub front_matter: Map<String, Value>,
    /// Each address with its bytes, `SKILL.md` first.
    pub files: Vec<(String, Vec<u8>)>,
}

/// The skills from `offset` on, and where the next page starts. Those that the client loads by itself are left out.
pub fn list(gateway: &Gateway, caller: &Caller, offset: usize) -> Result<(Vec<ServedSkill>, Option<usize>)> {
    gateway.enter(caller, |cx| {
        let entries = cx.catalog()?.list(Some(Kind::Skill), false)?;
        let skills = entries.iter().skip(offset).take(PAGE).filter_map(|entry| Source::of(cx, entry).ok());
        let foreign = skills.filter(|source| caller.client.is_none_or(|client| !source.card.clients.contains(&client)));
        Ok((
            foreign.filter_map(|source| source.serve(cx, None).ok()).collect(),
            offset.checked_add(PAGE).filter(|next| *next < entries.len()),
        ))
    })
}

/// The skill that `uri` is in: with all its files, or with only that one.
pub fn get(gateway: &Gateway, caller: &Caller, uri: &str, whole: bool) -> Result<ServedSkill> {
    let Some((name, _)) = uri.strip_prefix("skill://").and_then(|rest| rest.split_once('/')) else {
        refuse!("`{uri}` is not a skill:// address.");
    };
    gateway.enter(caller, |cx| {
        let entry =
            cx.catalog()?.require_enabled(&CardId::new(Kind::Skill, percent_decode_str(name).decode_utf8_lossy()))?;
        let skill = Source::of(cx, &entry)?.serve(cx, (!whole).then_some(uri))?;
        if skill.files.first().is_none_or(|(first, _)| first != uri) {
            refuse!("{} has no file at `{uri}`.", entry.id);
        }
        Ok(skill)
    })
}

struct Source {
    card: Card,
    path: PathBuf,
}

impl Source {
    fn of(cx: &Context, entry: &Entry) -> Result<Self> {
        let card = cx.catalog()?.card(entry, &cx.redactor)?;
        let Some(path) = opening::location(cx, &card, entry.scope.is_empty()) else {
            refuse!("{} has no folder.", card.id)
        };
        Ok(Self { card, path })
    }

    fn serve(&self, cx: &Context, only: Option<&str>) -> Result<ServedSkill> {
        // The extension wants a name of lower-case words, and the folder called by it.
        let id = &self.card.id.name;
        let lower = id.to_lowercase();
        let words: Vec<_> = lower.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty()).collect();
        let name = words.join("-").chars().take(64).collect::<String>().trim_end_matches('-').to_owned();
        let escape = |part: &str| utf8_percent_encode(part, ESCAPED).to_string();
        let base = if name == *id { escape(id) } else { format!("{}/{}", escape(id), escape(&name)) };
        let address =
            |file: &str| format!("skill://{base}/{}", file.split('/').map(escape).collect::<Vec<_>>().join("/"));

        // Hosts compare the listed front matter with the file's, so the file is written from what is listed.
        let text = cx.redactor.redact(&content::read(&self.path)?).into_owned();
        let Ok(Document { fields: mut front_matter, body }) = Document::parse(&text) else {
            refuse!("{} does not parse.", self.card.id)
        };
        front_matter.retain(|key, _| ["license", "compatibility", "metadata", "allowed-tools"].contains(&key.as_str()));
        front_matter.shift_insert(0, "name".into(), name.into());
        front_matter.shift_insert(1, "description".into(), self.card.description.clone().into());
        let own = format!("---\n{}---\n{body}", serde_yaml::to_string(&front_matter).unwrap_or_default());

        let folder = self.path.parent().unwrap_or(Path::new("."));
        let root = dunce::canonicalize(folder).at(folder)?;
        let mut files = vec![(address("SKILL.md"), own.into_bytes())];
        let mut room = MOST_BYTES;
        for file in content::files(&root, &root)
            .iter()
            .filter(|file| !file.eq_ignore_ascii_case("SKILL.md"))
            .take(MOST_FILES - 1)
        {
            let path = root.join(file);
            let fits = fs::metadata(&path).ok().filter(|it| it.is_file()).and_then(|it| room.checked_sub(it.len()));
            room = fits.unwrap_or(room);
            if fits.is_some() && only.is_none_or(|only| only == address(file)) {
                let bytes = String::from_utf8(fs::read(&path).at(&path)?);
                files.push((
                    address(file),
                    bytes.map_or_else(|binary| binary.into_bytes(), |text| cx.redactor.redact(&text).as_bytes().into()),
                ));
            }
        }
        files.retain(|(uri, _)| only.is_none_or(|only| only == uri));
        Ok(ServedSkill { front_matter, files })
    }
}
