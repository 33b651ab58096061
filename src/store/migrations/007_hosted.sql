-- What a hosted embedder made of recent questions, so that none is paid for twice.
CREATE TABLE query_vectors (
    id INTEGER PRIMARY KEY,
    model INTEGER NOT NULL,
    -- Of the scrubbed text.
    digest TEXT NOT NULL,
    vector BLOB NOT NULL,
    UNIQUE (model, digest)
) STRICT;

-- Those who share this machine's keys through `acg key-proxy`.
CREATE TABLE proxy_users (
    name TEXT PRIMARY KEY,
    plan TEXT NOT NULL,
    -- Of their key. NULL once it is revoked.
    digest TEXT UNIQUE
) STRICT;

CREATE TABLE proxy_usage (
    user TEXT NOT NULL,
    -- As 2026-03, in UTC.
    month TEXT NOT NULL,
    calls INTEGER NOT NULL,
    tokens INTEGER NOT NULL,
    dollars REAL NOT NULL,
    PRIMARY KEY (user, month)
) STRICT, WITHOUT ROWID;
