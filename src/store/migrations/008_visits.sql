-- The folders that a session has worked in, beside the one where it began.
CREATE TABLE visits (
    session INTEGER NOT NULL,
    cwd TEXT NOT NULL,
    -- The folder's place if the settings exclude it or keep it private, and else 0. NULL until they have been asked.
    guarded INTEGER,
    PRIMARY KEY (session, cwd)
) STRICT, WITHOUT ROWID;
CREATE INDEX visits_of_note ON visits (guarded) WHERE guarded IS NOT 0;

-- Where a family began, while a visit keeps it in another place.
CREATE TABLE moved (family INTEGER PRIMARY KEY, began INTEGER NOT NULL) STRICT;
