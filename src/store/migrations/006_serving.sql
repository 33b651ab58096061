-- Only a token's SHA-256 is kept.
CREATE TABLE tokens (name TEXT PRIMARY KEY, principal TEXT NOT NULL, digest TEXT NOT NULL UNIQUE, created INTEGER NOT NULL) STRICT;

-- By which a question that has gone round a ring of gateways is known.
INSERT INTO facts VALUES ('gateway', lower(hex(randomblob(8))));

CREATE TABLE subscriptions (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    query TEXT NOT NULL,
    -- The folder, project and profile that it was asked with, which decide what it may be told.
    cwd TEXT NOT NULL,
    project TEXT,
    profile TEXT,
    -- NULL for the user's own.
    principal TEXT,
    webhook TEXT,
    created INTEGER NOT NULL
) STRICT;

-- Turns are named by their keys and read when they are shown or sent, so what is forgotten meanwhile is neither.
CREATE TABLE matches (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    subscription INTEGER NOT NULL,
    turn INTEGER NOT NULL,
    -- When to try its webhook next. NULL once it is sent or given up, or if there is none.
    due INTEGER,
    tries INTEGER NOT NULL DEFAULT 0,
    error TEXT,
    UNIQUE (subscription, turn)
) STRICT;
CREATE INDEX outbox ON matches (due) WHERE due IS NOT NULL;
