//! JSON whose shape differs from one version of its harness to the next, read as far as it makes sense.

use std::borrow::Cow;
use std::path::{Path, PathBuf};

use serde_json::Value;

use super::{Fallible, Halt, Unread};
use crate::history::recorder::Recorder;
use crate::json;
use crate::store::file;
use crate::time::Moment;

pub fn parse(bytes: impl AsRef<[u8]>) -> Option<Value> {
    json::parse(bytes.as_ref()).ok()
}

pub fn record(line: &[u8]) -> Result<Value, Unread> {
    parse(line).filter(Value::is_object).ok_or(Unread::Malformed)
}

pub fn text_of(path: &Path) -> Fallible<String> {
    Ok(file::read_text(path)?.unwrap_or_default())
}

/// Null for a file that is empty, as it is for a moment while it is rewritten.
pub fn read(path: &Path) -> Fallible<Value> {
    let text = text_of(path)?;
    if text.trim().is_empty() {
        return Ok(Value::Null);
    }
    json::parse(text.as_bytes()).map_err(|error| Halt::Failed(format!("half-written or damaged: {error}")))
}

/// The JSON files of a folder, by name. One that is malformed is counted, and null.
pub fn each_in(folder: &Path, out: &mut Recorder) -> Vec<Value> {
    let mut files: Vec<_> = folder.read_dir().into_iter().flatten().flatten().map(|entry| entry.path()).collect();
    files.retain(|file| super::name(file).ends_with(".json"));
    files.sort();
    let read = |file| read(file).map_err(|_| out.skipped.push(Unread::Malformed.reason())).unwrap_or_default();
    files.iter().map(PathBuf::as_path).map(read).collect()
}

pub trait Fields {
    /// Empty unless it is a string.
    fn text(&self, key: &str) -> &str;

    fn list(&self, key: &str) -> &[Value];

    /// The first of these that is there and not null.
    fn any(&self, keys: &[&str]) -> &Value;

    /// A string, or the text of its parts. Reasoning is left out.
    fn prose(&self) -> Cow<'_, str>;

    /// What a string holds as JSON, or else the value itself.
    fn unwrapped(&self) -> Cow<'_, Value>;

    /// A date, or seconds or milliseconds since 1970.
    fn moment(&self) -> Option<Moment>;

    fn given(&self, key: &str) -> Option<String> {
        Some(self.text(key)).filter(|text| !text.is_empty()).map(str::to_owned)
    }
}

impl Fields for Value {
    fn text(&self, key: &str) -> &str {
        self[key].as_str().unwrap_or_default()
    }

    fn list(&self, key: &str) -> &[Value] {
        self[key].as_array().map_or(&[], Vec::as_slice)
    }

    fn any(&self, keys: &[&str]) -> &Value {
        keys.iter().map(|key| &self[key]).find(|value| !value.is_null()).unwrap_or(&Value::Null)
    }

    fn prose(&self) -> Cow<'_, str> {
        match self {
            Value::String(text) => text.into(),
            Value::Array(parts) => {
                parts.iter().map(Value::prose).filter(|text| !text.is_empty()).collect::<Vec<_>>().join("\n").into()
            }
            part if part["thought"] == true || ["reasoning", "thinking"].contains(&part.text("type")) => "".into(),
            part => part.any(&["text", "Text"]).as_str().unwrap_or_default().into(),
        }
    }

    fn unwrapped(&self) -> Cow<'_, Value> {
        self.as_str().and_then(parse).map_or(Cow::Borrowed(self), Cow::Owned)
    }

    fn moment(&self) -> Option<Moment> {
        /// As milliseconds this is in 1973, and as seconds in the year 5138.
        const DIVIDE: f64 = 1e11;
        let count = self.as_f64().filter(|count| *count > 0.0);
        let counted = count.map(|count| Moment(if count < DIVIDE { count * 1000.0 } else { count } as i64));
        counted.or_else(|| Moment::parse_local(self.as_str()?))
    }
}
