//! Whole-file reads and atomic writes.

use std::fs;
use std::io::{self, Write};
use std::path::Path;

use tempfile::NamedTempFile;

use crate::error::{At, Error, Result};

/// Far above any configuration, skill or document; `~/.claude.json` has been seen at tens of megabytes.
const LARGEST_TEXT: u64 = 128 << 20;

/// The text of a file, or `None` if there is no such file.
pub fn read_text(path: &Path) -> Result<Option<String>> {
    let metadata = match fs::metadata(path) {
        Err(error) if is_absent(&error) => return Ok(None),
        metadata => metadata.at(path)?,
    };
    // Opening a FIFO would wait for ever.
    if !metadata.is_file() {
        return Err(Error::malformed(path, "not a regular file"));
    }
    if metadata.len() > LARGEST_TEXT {
        return Err(Error::malformed(path, format!("larger than {} MiB", LARGEST_TEXT >> 20)));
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
    match stage(path, text.as_bytes())?.persist_noclobber(path) {
        Err(failure) if failure.error.kind() != io::ErrorKind::AlreadyExists => Err(failure.error).at(path),
        _ => Ok(()),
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
        staged.as_file().sync_data().at(path)?;
    }
    staged.persist(path).map(drop).map_err(|failure| failure.error).at(path)
}

fn stage(path: &Path, bytes: &[u8]) -> Result<NamedTempFile> {
    let folder = path.parent().unwrap_or(Path::new("."));
    if !folder.is_dir() {
        create_private_folder(folder)?;
    }
    let mut staged = NamedTempFile::new_in(folder).at(path)?;
    staged.as_file_mut().write_all(bytes).at(path)?;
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
