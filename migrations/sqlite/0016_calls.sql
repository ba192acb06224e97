-- One row for each call, made from its request's masked record. Lists search and count these.
CREATE TABLE calls (
    request    TEXT NOT NULL,
    position   BIGINT NOT NULL,
    -- A digest in call_audiences.
    audience   TEXT NOT NULL,
    -- Lower-cased.
    tool       TEXT NOT NULL,
    -- NULL while the call waits.
    outcome    TEXT,
    -- These four are NULL unless the call waits. The first is a digest in queues.
    queue      TEXT,
    place      TEXT,
    expires_at BIGINT,
    -- Those in the queue for whom the call does not wait, with a space on each side of each.
    exceptions TEXT,
    -- Text to search, in one letter case. Only a request's first call has the summary.
    summary    TEXT,
    words      TEXT NOT NULL,
    PRIMARY KEY (request, position)
);
CREATE INDEX calls_waiting ON calls (queue, place) WHERE queue IS NOT NULL;

-- Each combination of agent, tool, rules and viewers that a call has had.
CREATE TABLE call_audiences (
    digest TEXT PRIMARY KEY,
    record TEXT NOT NULL
);

-- The waiting calls that the same people may decide. The writer keeps the counts.
CREATE TABLE queues (
    digest  TEXT PRIMARY KEY,
    waiting BIGINT NOT NULL,
    record  TEXT NOT NULL
);

-- How many of a queue's calls a person has voted on, or may not approve as their requester.
CREATE TABLE queue_exceptions (
    person  TEXT NOT NULL,
    queue   TEXT NOT NULL,
    waiting BIGINT NOT NULL,
    PRIMARY KEY (person, queue)
) WITHOUT ROWID;
CREATE INDEX queue_exceptions_empty ON queue_exceptions (person) WHERE waiting = 0;

-- The version from which the rows of calls were made. A server makes the missing rows as it starts,
-- because that needs the masking of its release.
ALTER TABLE requests ADD COLUMN indexed_version BIGINT NOT NULL DEFAULT -1;
CREATE INDEX requests_unindexed ON requests (id) WHERE indexed_version <> version;
