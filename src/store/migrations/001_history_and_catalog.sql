-- Single values. Times in every table are milliseconds since 1970.
CREATE TABLE facts (name TEXT PRIMARY KEY, value ANY) STRICT, WITHOUT ROWID;

-- An index is valid only for the epoch it was built in.
INSERT INTO facts VALUES ('epoch', random());

CREATE TABLE relocations (variable TEXT NOT NULL, path TEXT NOT NULL, UNIQUE (variable, path)) STRICT;

-- A transcript, and how far it has been read.
CREATE TABLE sources (
    path TEXT PRIMARY KEY,
    harness TEXT NOT NULL,
    reader_version INTEGER NOT NULL,
    -- NULL while there is more to read.
    stamp INTEGER,
    -- Its session is machine-made, excluded or forgotten, so it is not read again.
    ignored INTEGER NOT NULL,
    session INTEGER,
    error TEXT,
    skipped TEXT NOT NULL
) STRICT, WITHOUT ROWID;
CREATE INDEX sources_by_session ON sources (session);
CREATE INDEX sources_in_error ON sources (error) WHERE error IS NOT NULL;

-- Apart from sources, which every command scans.
CREATE TABLE cursors (path TEXT PRIMARY KEY, cursor TEXT NOT NULL) STRICT;

-- A working directory, and what was known of its repository when a session began there.
CREATE TABLE places (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    cwd TEXT NOT NULL,
    recorded_remote TEXT NOT NULL,
    root TEXT NOT NULL,
    name TEXT NOT NULL,
    remote TEXT,
    evidence TEXT NOT NULL,
    -- The identity of its git folder on disk, which lasts through a move and differs after a new clone.
    repository TEXT
) STRICT;
CREATE INDEX places_by_cwd ON places (cwd);

CREATE TABLE sessions (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    native_id TEXT NOT NULL,
    harness TEXT NOT NULL,
    -- NULL for a session that is known only as the parent of another.
    place INTEGER,
    parent INTEGER,
    -- The top of the subagent tree that this session is in; its own id if it has no parent.
    family INTEGER,
    forked_from TEXT,
    -- The `n` of its latest title.
    title INTEGER,
    branch TEXT,
    -- When its file began. In a fork, copied turns are older than this.
    born INTEGER,
    started INTEGER,
    updated INTEGER,
    last_turn INTEGER NOT NULL DEFAULT 0,
    -- Turns up to this time have left the agent's own context.
    compacted INTEGER NOT NULL DEFAULT 0,
    follows_clear INTEGER NOT NULL DEFAULT 0,
    UNIQUE (native_id, harness)
) STRICT;
CREATE INDEX sessions_by_place ON sessions (place, updated);
CREATE INDEX sessions_by_family ON sessions (family);

-- A turn is never updated. It is deleted and inserted again, so `id` is also the sequence that indexes follow.
CREATE TABLE turns (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    -- A digest of the native record's identity.
    key INTEGER NOT NULL UNIQUE,
    session INTEGER NOT NULL,
    n INTEGER NOT NULL,
    role TEXT NOT NULL,
    at INTEGER NOT NULL,
    branch TEXT,
    -- TEXT, or a zstd frame as a BLOB.
    text ANY NOT NULL,
    UNIQUE (session, n)
) STRICT;

CREATE TABLE removed_turns (id INTEGER PRIMARY KEY AUTOINCREMENT, turn INTEGER NOT NULL) STRICT;
CREATE TRIGGER turn_removed AFTER DELETE ON turns BEGIN
    INSERT INTO removed_turns (turn) VALUES (old.id);
END;

CREATE TABLE actions (
    id INTEGER PRIMARY KEY,
    key INTEGER NOT NULL UNIQUE,
    -- A digest of the tool call's id, by which its outcome finds it later.
    call INTEGER NOT NULL,
    session INTEGER NOT NULL,
    -- The `n` of the turn that it follows.
    turn INTEGER NOT NULL,
    kind TEXT NOT NULL,
    at INTEGER NOT NULL,
    outcome TEXT NOT NULL,
    exit_code INTEGER,
    target TEXT NOT NULL
) STRICT;
CREATE INDEX actions_by_turn ON actions (session, turn);
CREATE INDEX actions_awaited ON actions (call) WHERE outcome = 'unknown';

-- What the user asked to forget, so that reading its transcript again does not bring it back.
CREATE TABLE forgotten_sessions (
    native_id TEXT PRIMARY KEY,
    -- It is only excluded by the settings, which keeps its subagents out too.
    is_excluded INTEGER NOT NULL
) STRICT, WITHOUT ROWID;
CREATE TABLE forgotten_records (key INTEGER PRIMARY KEY) STRICT;
CREATE TABLE forgotten_strings (fingerprint TEXT NOT NULL) STRICT;

-- The cards that this machine crawled. Others in the registry came from a person or another machine.
CREATE TABLE crawled_cards (
    id TEXT NOT NULL,
    -- Empty for the user's own assets; otherwise the project's folder under state/projects.
    scope TEXT NOT NULL,
    -- Where the asset is defined. A card keeps its id for as long as one of these remains.
    origins TEXT NOT NULL,
    -- Of the text last generated. A card is rewritten only when this changes, so a hand edit lasts until then.
    digest INTEGER NOT NULL,
    PRIMARY KEY (scope, id)
) STRICT, WITHOUT ROWID;
