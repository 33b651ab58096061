-- With the session in the index, a search of one project does not read the actions of the others.
DROP INDEX actions_by_kind;
CREATE INDEX actions_by_kind ON actions (kind, at, session);
