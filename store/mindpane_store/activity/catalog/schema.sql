-- Whatever a source has an address for. `described` is the fingerprint that its row was read at.
CREATE TABLE entries (
    key INTEGER PRIMARY KEY AUTOINCREMENT,
    origin INTEGER NOT NULL,
    address TEXT NOT NULL,
    fingerprint NOT NULL,
    described,
    cursor TEXT,
    UNIQUE (origin, address)
);
CREATE INDEX fingerprints ON entries (origin, fingerprint);
CREATE INDEX unread ON entries (origin) WHERE described IS NOT fingerprint;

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
CREATE INDEX newest ON sessions (updated_at DESC, key, origin, archived, parent);
CREATE INDEX pinned_in_file ON sessions (key) WHERE pinned;
CREATE INDEX by_parent ON sessions (parent) WHERE parent IS NOT NULL;

-- The ledger. A charge with no model is a prompt. Its copies in other sessions share its `id`.
CREATE TABLE counted (key INTEGER PRIMARY KEY, fingerprint NOT NULL, cursor TEXT NOT NULL);
CREATE TABLE charges (
    key INTEGER NOT NULL,
    id INTEGER NOT NULL,
    place INTEGER NOT NULL,
    origin INTEGER NOT NULL,
    time REAL NOT NULL,
    model TEXT,
    input INTEGER NOT NULL,
    output INTEGER NOT NULL,
    cache_read INTEGER NOT NULL,
    cache_write INTEGER NOT NULL,
    hour_cache INTEGER NOT NULL,
    PRIMARY KEY (key, id)
) WITHOUT ROWID;
CREATE INDEX copies ON charges (id);

-- A session in a few lines, as a JSON list, for the brief.
CREATE TABLE digests (key INTEGER PRIMARY KEY, fingerprint NOT NULL, lines TEXT NOT NULL);

-- The secrets in each session: for each a hash, a kind, a masked preview and a place.
CREATE TABLE scanned (key INTEGER PRIMARY KEY, fingerprint NOT NULL, cursor TEXT, found TEXT);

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

-- The entries that came, changed or went since the search index last took them.
CREATE TABLE backlog (turn INTEGER PRIMARY KEY AUTOINCREMENT, key INTEGER UNIQUE NOT NULL);
CREATE TRIGGER came AFTER INSERT ON entries BEGIN
    INSERT INTO backlog (key) VALUES (new.key);
END;
CREATE TRIGGER changed AFTER UPDATE OF fingerprint ON entries BEGIN
    DELETE FROM backlog WHERE key = new.key;
    INSERT INTO backlog (key) VALUES (new.key);
END;
CREATE TRIGGER went AFTER DELETE ON entries BEGIN
    DELETE FROM sessions WHERE key = old.key;
    DELETE FROM counted WHERE key = old.key;
    DELETE FROM charges WHERE key = old.key;
    DELETE FROM digests WHERE key = old.key;
    DELETE FROM scanned WHERE key = old.key;
    DELETE FROM notes WHERE key = old.key;
    DELETE FROM backlog WHERE key = old.key;
    INSERT INTO backlog (key) VALUES (old.key);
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
CREATE TABLE index_cursors (key INTEGER PRIMARY KEY, cursor TEXT NOT NULL);
