-- SQL can neither mask nor hash, so `Tx::chain_older_entries` moves these and drops the table.
ALTER TABLE audit RENAME TO unchained_audit;

-- One row for each `audit::chain::Link`.
CREATE TABLE audit (
    sequence  INTEGER PRIMARY KEY,
    kind      TEXT NOT NULL CHECK (kind IN ('entry', 'file', 'trim', 'break')),
    logged_at INTEGER NOT NULL,
    total     INTEGER NOT NULL,
    file      TEXT,
    entry     TEXT NOT NULL,
    previous  BLOB NOT NULL,
    hash      BLOB NOT NULL
) STRICT;
CREATE INDEX audit_trims ON audit (sequence) WHERE kind = 'trim';
CREATE INDEX audit_files ON audit (file) WHERE file IS NOT NULL;

-- It outlasts a purge, so that no import brings purged entries back.
CREATE TABLE imported_entries (digest BLOB PRIMARY KEY) STRICT, WITHOUT ROWID;
