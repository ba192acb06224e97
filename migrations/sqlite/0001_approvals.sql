-- Times are microseconds since 1970. JSON is stored as text, so that its digits and order survive.

CREATE TABLE requests (
    id              TEXT PRIMARY KEY,
    version         BIGINT NOT NULL,
    agent           TEXT NOT NULL,
    idempotency_key TEXT NOT NULL,
    tenant          TEXT,
    thread          TEXT,
    run             TEXT,
    parent_run      TEXT,
    status          TEXT NOT NULL,
    -- NULL when no callback is owed.
    delivery        TEXT,
    -- When time alone next changes the request.
    due_at          BIGINT,
    -- The masked request with its calls and votes. The columns above only index it.
    record          TEXT NOT NULL,
    UNIQUE (agent, idempotency_key)
);
CREATE INDEX requests_pending ON requests (id) WHERE status = 'pending';
CREATE INDEX requests_due ON requests (due_at) WHERE due_at IS NOT NULL;
CREATE INDEX requests_tenant ON requests (tenant, id) WHERE tenant IS NOT NULL;
CREATE INDEX requests_thread ON requests (thread, id) WHERE thread IS NOT NULL;
CREATE INDEX requests_run ON requests (run, id) WHERE run IS NOT NULL;
CREATE INDEX requests_parent_run ON requests (parent_run) WHERE parent_run IS NOT NULL;
CREATE INDEX requests_delivery ON requests (delivery, id) WHERE delivery IS NOT NULL;

-- Lower-cased, for the tool filter.
CREATE TABLE request_tools (
    tool    TEXT NOT NULL,
    request TEXT NOT NULL,
    PRIMARY KEY (tool, request)
) WITHOUT ROWID;

-- Everything unmasked, and nothing else, so that it can be erased.
CREATE TABLE payloads (
    request TEXT PRIMARY KEY,
    content TEXT NOT NULL
);

-- Kept up to date by the writer, so that checking the limit counts no rows.
CREATE TABLE pending_counts (
    agent   TEXT PRIMARY KEY,
    pending BIGINT NOT NULL
);

CREATE TABLE notices (
    request     TEXT NOT NULL,
    destination TEXT NOT NULL,
    record      TEXT NOT NULL,
    PRIMARY KEY (request, destination)
) WITHOUT ROWID;

CREATE TABLE threads (
    destination  TEXT NOT NULL,
    conversation TEXT NOT NULL,
    root         TEXT NOT NULL,
    last_post_at BIGINT NOT NULL,
    PRIMARY KEY (destination, conversation)
) WITHOUT ROWID;

CREATE TABLE jobs (
    id         TEXT PRIMARY KEY,
    request    TEXT NOT NULL,
    task       TEXT NOT NULL,
    lane       TEXT NOT NULL,
    party      TEXT NOT NULL,
    due_at     BIGINT NOT NULL,
    -- Goes up when the job is queued again, so that a run in progress does not delete it.
    generation BIGINT NOT NULL DEFAULT 0,
    attempts   BIGINT NOT NULL DEFAULT 0
);
CREATE INDEX jobs_due ON jobs (due_at, lane, party);
CREATE INDEX jobs_lane ON jobs (lane, due_at);

-- A lane is blocked while a worker holds its lease, or while it is paused for pacing.
CREATE TABLE lanes (
    name          TEXT PRIMARY KEY,
    holder        TEXT,
    blocked_until BIGINT NOT NULL
);

CREATE TABLE audit (
    seq       INTEGER PRIMARY KEY,
    at        BIGINT NOT NULL,
    event     TEXT NOT NULL,
    agent     TEXT,
    tenant    TEXT,
    request   TEXT,
    call      TEXT,
    tool      TEXT,
    actor     TEXT,
    via       TEXT,
    detail    TEXT NOT NULL,
    prev_hash TEXT NOT NULL,
    hash      TEXT NOT NULL
);
CREATE INDEX audit_at ON audit (at, seq);
CREATE INDEX audit_event ON audit (event, seq);
CREATE INDEX audit_agent ON audit (agent, seq);
CREATE INDEX audit_tenant ON audit (tenant, seq) WHERE tenant IS NOT NULL;
CREATE INDEX audit_request ON audit (request, seq);
CREATE INDEX audit_tool ON audit (lower(tool), seq);

-- A row's actor and its counted voters, lower-cased, for the actor filter.
CREATE TABLE audit_actors (
    person    TEXT NOT NULL,
    audit_seq BIGINT NOT NULL,
    PRIMARY KEY (person, audit_seq)
) WITHOUT ROWID;

-- One row. Every write locks it, which orders the chain across replicas.
CREATE TABLE audit_head (
    seq  BIGINT NOT NULL,
    at   BIGINT NOT NULL,
    hash TEXT NOT NULL
);
INSERT INTO audit_head VALUES (0, 0, '0000000000000000000000000000000000000000000000000000000000000000');

CREATE TRIGGER audit_no_update BEFORE UPDATE ON audit
BEGIN SELECT RAISE(ABORT, 'the audit log is append-only'); END;
CREATE TRIGGER audit_no_delete BEFORE DELETE ON audit
BEGIN SELECT RAISE(ABORT, 'the audit log is append-only'); END;
