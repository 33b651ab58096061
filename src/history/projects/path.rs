//! Paths as transcripts record them. They may come from another system, so they are strings with forward slashes.

use percent_encoding::percent_decode_str;

/// `path` made absolute against `base`, without `.` and `..`.
pub fn join(base: &str, path: &str) -> String {
    let is_absolute = path.starts_with(['/', '\\']) || path.as_bytes().get(1) == Some(&b':');
    let whole = if is_absolute || base.is_empty() { path.to_owned() } else { format!("{base}/{path}") };
    let mut parts = Vec::new();
    for part in whole.split(['/', '\\']) {
        match part {
            "" | "." => {}
            ".." if !parts.is_empty() => drop(parts.pop()),
            _ => parts.push(part),
        }
    }
    format!("{}{}", if whole.starts_with(['/', '\\']) { "/" } else { "" }, parts.join("/"))
}

pub fn of(path: &std::path::Path) -> String {
    join("", &path.to_string_lossy())
}

/// `path`, then each folder above it.
pub fn ancestors(path: &str) -> impl Iterator<Item = &str> {
    std::iter::successors(Some(path), |path| Some(path.rsplit_once('/')?.0)).filter(|path| !path.is_empty())
}

pub fn last(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or_default()
}

/// Somebody's home folder, or a folder above it. Nothing is a subfolder of it in the sense of a project.
pub fn is_homelike(path: &str) -> bool {
    let parts: Vec<_> = path.split('/').skip(1).collect();
    matches!(parts[..], [] | ["" | "root" | "home" | "Users" | "tmp"] | ["home" | "Users", _])
}

/// `path` from `folder`, if it is inside.
pub fn below<'p>(folder: &str, path: &'p str) -> Option<&'p str> {
    path.strip_prefix(folder)?.strip_prefix('/').filter(|_| !folder.is_empty())
}

/// Whether `tail` is the last parts of `path`.
pub fn ends_with(path: &str, tail: &str) -> bool {
    join("", path).strip_suffix(tail).is_some_and(|rest| rest.is_empty() || rest.ends_with('/'))
}

/// The path in a `file:` or `vscode-remote:` address.
pub fn in_uri(uri: &str) -> Option<String> {
    let (_, rest) = uri.split_once("://")?;
    Some(native(&percent_decode_str(&rest[rest.find('/')?..]).decode_utf8_lossy()))
}

/// An address has a slash before a drive, and the drive in lower case.
pub fn native(path: &str) -> String {
    match path.as_bytes() {
        [b'/', drive, b':', ..] => format!("{}{}", drive.to_ascii_uppercase() as char, &path[2..]),
        _ => path.into(),
    }
}
