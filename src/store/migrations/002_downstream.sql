-- The latest word of each downstream server.
CREATE TABLE health (server TEXT PRIMARY KEY, snapshot TEXT NOT NULL) STRICT;

CREATE TABLE probed_tools (
    server TEXT NOT NULL,
    name TEXT NOT NULL,
    description TEXT NOT NULL,
    schema TEXT NOT NULL,
    -- The description that the user last accepted, while it differs from the current one.
    earlier TEXT,
    PRIMARY KEY (server, name)
) STRICT;

-- Definitions from a repository that the user has allowed to start. Only a hash is kept, since they hold secrets.
CREATE TABLE trust (server TEXT NOT NULL, digest TEXT NOT NULL, PRIMARY KEY (server, digest)) STRICT;

-- What `--exclusive` switched off, so that `direct` switches on nothing else.
CREATE TABLE switched_off (
    server TEXT NOT NULL,
    file TEXT NOT NULL,
    -- JSON: the switch's earlier value, or null if it had none.
    earlier TEXT NOT NULL,
    PRIMARY KEY (server, file)
) STRICT;
