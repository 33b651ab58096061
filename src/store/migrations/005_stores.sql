-- The sessions of a source that is rewritten or holds many, each with a digest of how it stood when it was read.
CREATE TABLE parts (
    path TEXT NOT NULL,
    native_id TEXT NOT NULL,
    -- 0 once it has to be read again.
    reader_version INTEGER NOT NULL,
    stamp INTEGER NOT NULL,
    -- NULL if it is empty or left out.
    session INTEGER,
    skipped TEXT NOT NULL,
    PRIMARY KEY (path, native_id)
) STRICT, WITHOUT ROWID;
CREATE INDEX parts_by_session ON parts (session);

-- The user's label for where it came from. NULL for this machine's own.
ALTER TABLE sessions ADD COLUMN origin TEXT;
-- The command that reopens it, up to its id.
ALTER TABLE sessions ADD COLUMN resume TEXT;
UPDATE sessions SET resume = CASE harness WHEN 'claude-code' THEN 'claude --resume' WHEN 'codex' THEN 'codex resume' END;

-- Those that their harness no longer has.
CREATE VIEW archived (session) AS SELECT id FROM sessions WHERE harness != 'git'
    AND NOT EXISTS (SELECT 1 FROM sources WHERE session = sessions.id)
    AND NOT EXISTS (SELECT 1 FROM parts WHERE session = sessions.id);
