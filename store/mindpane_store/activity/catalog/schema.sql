-- Each session or note that a source has an address for.
CREATE TABLE entries (
    key INTEGER PRIMARY KEY AUTOINCREMENT,
    origin INTEGER NOT NULL,
    address TEXT NOT NULL,
    fingerprint NOT NULL,
    UNIQUE (origin, address)
);
CREATE INDEX fingerprints ON entries (origin, fingerprint);

-- The derived tables, and how far each has read each entry.
CREATE TABLE tables (name TEXT PRIMARY KEY, version INTEGER NOT NULL);
CREATE TABLE cursors (
    key INTEGER NOT NULL,
    name TEXT NOT NULL,
    is_behind INTEGER NOT NULL DEFAULT TRUE,
    cursor TEXT,
    PRIMARY KEY (key, name)
) WITHOUT ROWID;
CREATE INDEX behind ON cursors (name) WHERE is_behind;

CREATE TABLE sessions (
    key INTEGER PRIMARY KEY,
    origin INTEGER NOT NULL,
    id TEXT NOT NULL,
    title TEXT NOT NULL,
    model TEXT NOT NULL,
    project TEXT NOT NULL,
    agent TEXT NOT NULL,
    message_count INTEGER NOT NULL,
    created_at REAL NOT NULL,
    updated_at REAL NOT NULL,
    damaged INTEGER NOT NULL,
    archived INTEGER NOT NULL,
    pinned INTEGER NOT NULL,
    path TEXT NOT NULL,
    parent TEXT,
    unknown_records INTEGER NOT NULL
);
CREATE INDEX by_id ON sessions (id);
CREATE INDEX by_project ON sessions (project);
CREATE INDEX newest ON sessions (updated_at DESC, key, origin, archived, parent, project);
CREATE INDEX pinned_in_file ON sessions (key) WHERE pinned;
CREATE INDEX by_parent ON sessions (parent) WHERE parent IS NOT NULL;

-- A session in a few lines, as a JSON list, for the brief. A change to the session deletes it.
CREATE TABLE digests (key INTEGER PRIMARY KEY, lines TEXT NOT NULL);

CREATE TABLE notes (
    key INTEGER PRIMARY KEY,
    origin INTEGER NOT NULL,
    id TEXT NOT NULL,
    title TEXT NOT NULL,
    project TEXT NOT NULL,
    line_count INTEGER NOT NULL,
    updated_at REAL NOT NULL,
    damaged INTEGER NOT NULL,
    path TEXT NOT NULL
);

-- What `pinned.json` said when it had this checksum, until a pin expires.
CREATE TABLE pins (checksum INTEGER, expires_at REAL, ids TEXT);

CREATE TRIGGER added AFTER INSERT ON entries BEGIN
    INSERT INTO cursors (key, name) SELECT new.key, name FROM tables;
END;
CREATE TRIGGER changed AFTER UPDATE OF fingerprint ON entries BEGIN
    UPDATE cursors SET is_behind = TRUE WHERE key = new.key;
    DELETE FROM digests WHERE key = new.key;
END;
CREATE TRIGGER removed AFTER DELETE ON entries BEGIN
    DELETE FROM cursors WHERE key = old.key;
    DELETE FROM sessions WHERE key = old.key;
    DELETE FROM digests WHERE key = old.key;
    DELETE FROM notes WHERE key = old.key;
    UPDATE documents SET live = FALSE WHERE key = old.key;
END;

-- The search index's record of what it holds. A shard's size counts all text ever put in it.
CREATE TABLE shards (name TEXT PRIMARY KEY, size INTEGER NOT NULL);
CREATE TABLE documents (
    id INTEGER PRIMARY KEY,
    key INTEGER NOT NULL,
    part INTEGER NOT NULL,
    first INTEGER NOT NULL,
    size INTEGER NOT NULL,
    shard TEXT NOT NULL,
    live INTEGER NOT NULL
);
CREATE INDEX by_key ON documents (key, part);
CREATE INDEX by_shard ON documents (shard, live, size);
CREATE INDEX later_parts ON documents (key) WHERE part > 0 AND live;
