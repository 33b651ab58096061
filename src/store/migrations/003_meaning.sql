-- A sentence model that has been backfilled with. Each also has a sqlite-vec table, `vectors_ID`.
CREATE TABLE models (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    -- JSON: the settings that chose it.
    choice TEXT NOT NULL UNIQUE,
    folder TEXT NOT NULL,
    width INTEGER NOT NULL,
    -- Of its files.
    digest INTEGER NOT NULL,
    -- The cosine that it gives to unrelated texts.
    baseline REAL NOT NULL,
    -- The last turn that has been put in its queue.
    queued INTEGER NOT NULL DEFAULT 0
) STRICT;

CREATE TABLE unembedded (
    model INTEGER NOT NULL,
    at INTEGER NOT NULL,
    turn INTEGER NOT NULL,
    PRIMARY KEY (model, at, turn)
) STRICT, WITHOUT ROWID;

-- Those of one stretch of a session lie together, since they are read together.
CREATE TABLE passage_vectors (
    model INTEGER NOT NULL,
    stretch INTEGER NOT NULL,
    turn INTEGER NOT NULL,
    start INTEGER NOT NULL,
    -- What it counts for in its stretch's own vector.
    weight REAL NOT NULL,
    vector BLOB NOT NULL,
    PRIMARY KEY (model, stretch, turn, start)
) STRICT, WITHOUT ROWID;

CREATE TRIGGER model_removed AFTER DELETE ON models BEGIN
    DELETE FROM unembedded WHERE model = old.id;
    DELETE FROM passage_vectors WHERE model = old.id;
END;

CREATE TRIGGER embedded_turn_removed AFTER DELETE ON turns BEGIN
    DELETE FROM unembedded WHERE model IN (SELECT id FROM models) AND at = old.at AND turn = old.id;
    DELETE FROM passage_vectors WHERE model IN (SELECT id FROM models) AND turn = old.id
        AND stretch = (old.session << 26) + (old.n >> 6);
END;

-- Whether a session or a card helped. A later word on the same question replaces an earlier one.
CREATE TABLE feedback (
    -- A session's family, or a card's key.
    subject ANY NOT NULL,
    -- JSON: digests of the question's terms, so that no text is kept.
    terms TEXT NOT NULL,
    helpful INTEGER NOT NULL,
    at INTEGER NOT NULL,
    PRIMARY KEY (subject, terms)
) STRICT, WITHOUT ROWID;

-- What an edit wrote.
CREATE TABLE written (
    action INTEGER PRIMARY KEY,
    -- Four bytes of digest for each new line.
    lines BLOB NOT NULL,
    -- The functions and types that it declared.
    names TEXT NOT NULL
) STRICT;
CREATE TRIGGER action_removed AFTER DELETE ON actions BEGIN
    DELETE FROM written WHERE action = old.id;
END;
