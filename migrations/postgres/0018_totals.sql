-- Goes up with each change to freezes or totals. It is here because every write locks this row, and
-- so learns at no cost whether it was made under the current ones.
ALTER TABLE audit_head ADD COLUMN state_version BIGINT NOT NULL DEFAULT 0;

CREATE TABLE freezes (
    id     TEXT PRIMARY KEY,
    record TEXT NOT NULL
);

-- The totals that every replica counts for, whether or not its own file has them.
CREATE TABLE ledgers (
    -- The digest of the definition.
    digest       TEXT PRIMARY KEY,
    definition   TEXT NOT NULL,
    -- The key of its accounts' digests.
    secret       TEXT NOT NULL,
    -- The approvals in audit rows up to this one are still to be counted. 0 once none is left.
    unfilled_seq BIGINT NOT NULL,
    -- When a replica last had it in its file.
    wanted_at    BIGINT NOT NULL
);

-- One row for each value of a total's per. Amounts are exact decimals, as text.
CREATE TABLE accounts (
    account      TEXT PRIMARY KEY,
    -- The sum of the entries that end after as_of.
    amount       TEXT NOT NULL,
    as_of        BIGINT NOT NULL,
    -- Who may see the counted calls.
    contributors TEXT NOT NULL
);

-- What each approved call added, and when it leaves the window.
CREATE TABLE account_entries (
    account TEXT NOT NULL,
    ends_at BIGINT NOT NULL,
    call    TEXT NOT NULL,
    amount  TEXT NOT NULL,
    PRIMARY KEY (account, ends_at, call)
);
CREATE INDEX account_entries_end ON account_entries (ends_at);

-- The tenant of the counted calls, if their viewers name it.
ALTER TABLE stats_audiences ADD COLUMN tenant TEXT;

-- What people have decided, for suggesting rules.
CREATE INDEX audit_reviews ON audit (seq) WHERE via = 'person';
