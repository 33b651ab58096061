CREATE INDEX actions_by_kind ON actions (kind, at);

-- The session whose plan this one was started to carry out.
ALTER TABLE sessions ADD COLUMN continues TEXT;
CREATE INDEX sessions_by_parent ON sessions (parent) WHERE parent IS NOT NULL;
CREATE INDEX sessions_by_fork ON sessions (forked_from) WHERE forked_from IS NOT NULL;
CREATE INDEX sessions_by_plan ON sessions (continues) WHERE continues IS NOT NULL;

-- Made by hand.
CREATE TABLE links (parent INTEGER NOT NULL, child INTEGER NOT NULL, PRIMARY KEY (parent, child)) STRICT, WITHOUT ROWID;

CREATE VIEW lineage (parent, child, kind) AS
    SELECT parent, id, 'subagent' FROM sessions WHERE parent IS NOT NULL
    UNION ALL SELECT p.id, s.id, 'fork' FROM sessions s JOIN sessions p ON p.native_id = s.forked_from
    UNION ALL SELECT p.id, s.id, 'plan' FROM sessions s JOIN sessions p ON p.native_id = s.continues
    UNION ALL SELECT parent, child, 'manual' FROM links;

-- Extracted from turns, and extracted again when the rules change.
CREATE TABLE decisions (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    turn INTEGER NOT NULL,
    session INTEGER NOT NULL,
    -- Where its sentence begins in the turn.
    start INTEGER NOT NULL,
    conclusion TEXT NOT NULL,
    reason TEXT NOT NULL,
    rejected TEXT NOT NULL,
    -- Otherwise it is a mere step, and counts only once it replaces another or is replaced.
    is_firm INTEGER NOT NULL,
    -- Otherwise it is a proposal.
    is_settled INTEGER NOT NULL,
    -- The `n` of the turn in which the user took it up.
    approval INTEGER,
    -- JSON: the terms of what it takes and of what it drops.
    takes TEXT,
    drops TEXT
) STRICT;
CREATE INDEX decisions_by_turn ON decisions (turn);
CREATE INDEX decisions_by_session ON decisions (session);
CREATE INDEX decisions_by_taken ON decisions (takes ->> 'key');
CREATE INDEX decisions_by_dropped ON decisions (drops ->> 'key');

CREATE TABLE replacements (old INTEGER NOT NULL, new INTEGER NOT NULL, PRIMARY KEY (old, new)) STRICT, WITHOUT ROWID;
CREATE INDEX replacements_by_new ON replacements (new);

CREATE TRIGGER deciding_turn_removed AFTER DELETE ON turns BEGIN
    DELETE FROM decisions WHERE turn = old.id;
END;
CREATE TRIGGER decision_removed AFTER DELETE ON decisions BEGIN
    DELETE FROM replacements WHERE replacements.old = old.id OR replacements.new = old.id;
END;

-- Made by hand. Turns are named by their keys, which outlast their rows.
CREATE TABLE invalidations (
    turn INTEGER PRIMARY KEY,
    successor INTEGER,
    reason TEXT NOT NULL,
    at INTEGER NOT NULL,
    -- It says that the turn still holds, whatever was detected.
    is_veto INTEGER NOT NULL
) STRICT;

-- Turns that no longer hold. With a `sentence`, it is only that part.
CREATE VIEW marks (turn, sentence, successor, start, at, reason, is_manual) AS
    SELECT t.id, o.conclusion, s.id, n.start, s.at, n.conclusion, 0
    FROM replacements r CROSS JOIN decisions o ON o.id = r.old CROSS JOIN decisions n ON n.id = r.new
        CROSS JOIN turns t ON t.id = o.turn CROSS JOIN turns s ON s.id = n.turn
    WHERE n.is_settled AND t.key NOT IN (SELECT turn FROM invalidations)
    UNION ALL
    SELECT t.id, NULL, s.id, 0, coalesce(s.at, i.at), i.reason, 1
    FROM invalidations i CROSS JOIN turns t ON t.key = i.turn LEFT JOIN turns s ON s.key = i.successor
    WHERE NOT i.is_veto;

-- How far the commits of a place's repository have been read.
CREATE TABLE repositories (place INTEGER PRIMARY KEY, stamp INTEGER NOT NULL, tips TEXT NOT NULL) STRICT;

-- Each describe, load and call of a card through the gateway.
CREATE TABLE usage (
    card TEXT NOT NULL COLLATE NOCASE,
    verb TEXT NOT NULL,
    -- The caller's project, as cards are scoped; empty outside any.
    scope TEXT NOT NULL,
    -- The caller's session, or else its process.
    session TEXT NOT NULL,
    profile TEXT NOT NULL,
    at INTEGER NOT NULL,
    failed INTEGER NOT NULL
) STRICT;
CREATE INDEX usage_by_time ON usage (at);
