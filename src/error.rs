//! What can go wrong, worded for whoever has to fix it.

use std::io;
use std::path::{Path, PathBuf};

pub type Result<T, E = Error> = std::result::Result<T, E>;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// The request cannot be met as it stands. The text names the cause and the next step.
    #[error("{0}")]
    Refused(String),
    /// The caller's profile or access rules forbid it.
    #[error("{0}")]
    Denied(String),
    /// The arguments do not fit the operation. The dispatcher adds the right ones.
    #[error("{0}")]
    Arguments(String),
    /// Only the user may allow this. A surface that can ask them does, and tries again.
    /// The question is for them alone, and may show what an agent is not shown.
    #[error("This needs the user's word. Ask them to run `{command}`.")]
    NeedsConsent { question: String, command: String },
    /// A file that a person wrote does not parse.
    #[error("{}: {cause}", path.display())]
    Malformed { path: PathBuf, cause: String },
    #[error("{}: {source}", path.display())]
    Io { path: PathBuf, source: io::Error },
    /// One of those two, as a principal is told it.
    #[error("The gateway failed. Its owner can run `acg doctor`.")]
    Withheld,

    /// The sentence model cannot be had or run. Search goes on without it.
    #[error("{0}")]
    Model(String),
    #[error("the gateway's database failed: {0}")]
    Database(#[from] rusqlite::Error),
    #[error("the search index failed: {}", plainly(.0))]
    Index(#[from] tantivy::TantivyError),
}

impl Error {
    pub fn malformed(path: &Path, cause: impl ToString) -> Self {
        Self::Malformed { path: path.to_owned(), cause: cause.to_string() }
    }
}

/// tantivy prints the errors of files as Rust values.
fn plainly(error: &tantivy::TantivyError) -> String {
    let text = error.to_string();
    if text.contains("StorageFull") { "the disk is full".into() } else { text }
}

/// Returns [`Error::Refused`] with a formatted message.
macro_rules! refuse {
    ($($message:tt)*) => {
        return Err($crate::error::Error::Refused(format!($($message)*)))
    };
}
pub(crate) use refuse;

/// Names the file that an I/O error is about.
pub trait At<T> {
    fn at(self, path: &Path) -> Result<T>;
}

impl<T> At<T> for io::Result<T> {
    fn at(self, path: &Path) -> Result<T> {
        self.map_err(|source| Error::Io { path: path.to_owned(), source })
    }
}

/// `None` if `work` panics. Some libraries trust their files, and a reader may meet what nobody foresaw.
pub fn unless_it_panics<T>(work: impl FnOnce() -> T) -> Option<T> {
    std::panic::catch_unwind(std::panic::AssertUnwindSafe(work)).ok()
}

/// An error with its causes, where libraries keep the useful part.
pub fn explained(error: &(dyn std::error::Error + 'static)) -> String {
    let mut text = error.to_string();
    for cause in std::iter::successors(error.source(), |cause| cause.source()).map(ToString::to_string) {
        if !text.contains(&cause) {
            text += &format!(": {cause}");
        }
    }
    text
}
