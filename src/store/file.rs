//! Whole-file reads and atomic writes.

use std::fs::{self, File, Metadata};
use std::io::{self, Read};
use std::path::Path;

use tempfile::NamedTempFile;

use crate::error::{At, Error, Result};

/// Above any skill or document.
pub const DOCUMENT: u64 = 16 << 20;
/// `~/.claude.json` has been seen at tens of megabytes. Parsed, JSON can take ten times its size.
pub const CONFIGURATION: u64 = 64 << 20;
const LARGEST: u64 = 128 << 20;
const STAGED: &str = ".acg-staged-";

/// The text of a file, or `None` if there is no such file.
pub fn read_text(path: &Path) -> Result<Option<String>> {
    read_text_within(path, LARGEST)
}

pub fn read_text_within(path: &Path, limit: u64) -> Result<Option<String>> {
    let metadata = match fs::metadata(path) {
        Err(error) if is_absent(&error) => return Ok(None),
        metadata => metadata.at(path)?,
    };
    // Opening a FIFO would wait for ever.
    if !metadata.is_file() {
        return Err(Error::malformed(path, "not a regular file"));
    }
    if metadata.len() > limit {
        return Err(Error::malformed(path, format!("larger than {} MiB", limit >> 20)));
    }
    Ok(Some(encoding_rs::UTF_8.decode(&fs::read(path).at(path)?).0.into_owned()))
}

pub fn is_absent(error: &io::Error) -> bool {
    matches!(error.kind(), io::ErrorKind::NotFound | io::ErrorKind::NotADirectory)
}

/// Replaces a file that holds a person's words, so that it is whole even after a power cut.
pub fn write(path: &Path, bytes: impl AsRef<[u8]>) -> Result<()> {
    replace(path, bytes.as_ref(), true)
}

/// Replaces a file that can be generated again. Readers see the old or the new, but the disk is not waited for.
pub fn write_generated(path: &Path, bytes: impl AsRef<[u8]>) -> Result<()> {
    replace(path, bytes.as_ref(), false)
}

/// As [`write`], but whatever its mode was, only its owner can then read it.
pub fn write_private(path: &Path, bytes: impl AsRef<[u8]>) -> Result<()> {
    #[cfg(unix)]
    if is_shared(path) {
        fs::set_permissions(path, std::os::unix::fs::PermissionsExt::from_mode(0o600)).at(path)?;
    }
    write(path, bytes)
}

pub fn write_if_absent(path: &Path, text: &str) -> Result<()> {
    match create(path, text.as_bytes()) {
        Err(Error::Io { source, .. }) if source.kind() == io::ErrorKind::AlreadyExists => Ok(()),
        created => created,
    }
}

/// Whole or not at all, and never over another file.
pub fn create(path: &Path, content: impl Read) -> Result<()> {
    stage(path, content)?.persist_noclobber(path).map(drop).map_err(|failure| failure.error).at(path)
}

/// Removes what killed processes were about to put in place beside `path`. It may be a copy of a file with keys in it.
pub fn sweep(path: &Path) {
    let beside = path.parent().and_then(|folder| folder.read_dir().ok()).into_iter().flatten().flatten();
    for entry in beside.filter(|entry| entry.file_name().as_encoded_bytes().starts_with(STAGED.as_bytes())) {
        // A live writer takes the lock a moment after it makes the file, and before it writes.
        let is_old = |it: Metadata| {
            it.len() > 0 || it.modified().is_ok_and(|at| at.elapsed().is_ok_and(|age| age.as_secs() > 10))
        };
        if entry.metadata().is_ok_and(is_old) && File::open(entry.path()).is_ok_and(|file| file.try_lock().is_ok()) {
            let _ = fs::remove_file(entry.path());
        }
    }
}

fn replace(path: &Path, bytes: &[u8], durably: bool) -> Result<()> {
    // Dotfiles are often links into a repository: write through the link, and keep the mode.
    let existing = fs::metadata(path).ok();
    let path = &if existing.is_some() { fs::canonicalize(path).at(path)? } else { path.to_owned() };
    let staged = stage(path, bytes)?;
    if let Some(existing) = existing {
        staged.as_file().set_permissions(existing.permissions()).at(path)?;
    }
    if durably {
        sweep(path);
        staged.as_file().sync_data().at(path)?;
    }
    staged.persist(path).map(drop).map_err(|failure| failure.error).at(path)
}

fn stage(path: &Path, mut content: impl Read) -> Result<NamedTempFile> {
    let folder = path.parent().unwrap_or(Path::new("."));
    if !folder.is_dir() {
        create_private_folder(folder)?;
    }
    let mut staged =
        NamedTempFile::with_prefix_in(STAGED, folder).map_err(|error| io::Error::from(error.kind())).at(path)?;
    let _ = staged.as_file().try_lock();
    io::copy(&mut content, staged.as_file_mut()).at(path)?;
    Ok(staged)
}

pub fn create_private_folder(path: &Path) -> Result<()> {
    let mut builder = fs::DirBuilder::new();
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
    builder.recursive(true).create(path).at(path)
}

/// Whether other accounts have any right to it. On Windows a profile folder is its owner's by default.
pub fn is_shared(path: &Path) -> bool {
    #[cfg(unix)]
    return path.metadata().is_ok_and(|it| std::os::unix::fs::PermissionsExt::mode(&it.permissions()) & 0o077 != 0);
    #[cfg(not(unix))]
    return path.as_os_str().is_empty();
}

/// Removes a file or a folder, if it is there.
pub fn remove(path: &Path) -> Result<()> {
    match if path.is_dir() { fs::remove_dir_all(path) } else { fs::remove_file(path) } {
        Err(error) if is_absent(&error) => Ok(()),
        removed => removed.at(path),
    }
}
