//! One spelling for all the URLs of a repository.

/// `host/owner/name`, without scheme, credentials, port or `.git`. `None` for a local path.
pub fn normalise(url: &str) -> Option<String> {
    let url = url.trim().split(['?', '#']).next()?;
    let (authority, path) = match url.split_once("://") {
        Some(("file", _)) => return None,
        Some((_, rest)) => rest.split_once('/')?,
        // `git@host:path`, but not `C:\path`.
        None => url.split_once(':').filter(|(host, _)| host.len() > 1 && !host.contains('/'))?,
    };
    let host = authority.rsplit('@').next()?.split(':').next()?;
    let path = path.trim_matches('/').trim_end_matches(".git");
    path.contains(char::is_alphanumeric).then(|| format!("{host}/{path}").to_lowercase())
}

#[cfg(test)]
mod tests {
    use super::normalise;

    #[test]
    fn every_spelling_of_a_remote_is_one() {
        for url in
            ["git@Example.com:Acme/api.git", "https://u:pw@example.com/acme/api/", "ssh://git@example.com:22/acme/api"]
        {
            assert_eq!(normalise(url).as_deref(), Some("example.com/acme/api"));
        }
        for url in ["/srv/api.git", r"C:\repos\api", "file:///srv/api", "https://example.com/..git", ""] {
            assert_eq!(normalise(url), None);
        }
    }
}
