//! What an operation gives back: data for `--json`, and compact text for everything else.

use std::fmt;

use serde::Serialize;
use serde_json::Value;

/// Clients cut results, or spill them to a file, from about 40,000 characters.
pub const LARGEST_BUDGET: usize = 32_000;

pub trait Reply: Serialize + fmt::Display + Send + 'static {
    /// What to do next, as the reply's last line.
    fn next(&self) -> Option<&str> {
        None
    }

    /// A search that matched nothing at all, or a check that found fault. The command then exits with 1, as grep does.
    fn falls_short(&self) -> bool {
        false
    }
}

/// The reply of any operation.
pub struct Any(Box<dyn Erased>);

trait Erased: fmt::Display + Send {
    fn json(&self) -> Value;
    fn next(&self) -> Option<&str>;
    fn falls_short(&self) -> bool;
}

impl<R: Reply> Erased for R {
    fn json(&self) -> Value {
        serde_json::to_value(self).unwrap_or_default()
    }

    fn next(&self) -> Option<&str> {
        Reply::next(self)
    }

    fn falls_short(&self) -> bool {
        Reply::falls_short(self)
    }
}

impl Any {
    pub fn new(reply: impl Reply) -> Self {
        Self(Box::new(reply))
    }
}

impl Reply for Any {
    fn next(&self) -> Option<&str> {
        self.0.next()
    }

    fn falls_short(&self) -> bool {
        self.0.falls_short()
    }
}

impl Serialize for Any {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.0.json().serialize(serializer)
    }
}

impl fmt::Display for Any {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        self.0.fmt(out)
    }
}

/// A reply, with what the caller should know about how complete it is.
pub struct Answer {
    pub(super) reply: Any,
    pub(super) notes: Vec<String>,
    /// There is more to index or to send than one command should wait for.
    pub left_work: bool,
}

impl Answer {
    pub fn json(&self) -> Value {
        let mut json = self.reply.0.json();
        if let Some(fields) = json.as_object_mut() {
            fields.insert("notes".into(), self.notes.clone().into());
        }
        json
    }

    pub fn falls_short(&self) -> bool {
        self.reply.0.falls_short()
    }
}

impl fmt::Display for Answer {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str(self.reply.to_string().trim_end())?;
        let next = self.reply.0.next();
        if next.is_some() || !self.notes.is_empty() {
            writeln!(out)?;
        }
        for note in &self.notes {
            write!(out, "\nNote: {note}")?;
        }
        next.into_iter().try_for_each(|next| write!(out, "\nNext: {next}"))
    }
}

/// For an operation with nothing to report but that it was done.
#[derive(Serialize)]
pub struct Said {
    pub text: String,
}

impl fmt::Display for Said {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str(&self.text)
    }
}

impl Reply for Said {}
