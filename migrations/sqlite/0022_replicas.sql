-- The servers that are running, and the policy that each has in force.
CREATE TABLE replicas (
    id            TEXT PRIMARY KEY,
    policy_digest TEXT NOT NULL,
    seen_at       BIGINT NOT NULL
);

-- A server that knows only a lower format stops writing. A migration raises this if such a server
-- would misread or drop what its release stores.
ALTER TABLE audit_head ADD COLUMN format BIGINT NOT NULL DEFAULT 2;

-- Each time that the clock went back, with the first audit row after it.
CREATE TABLE clock_steps (
    seq        BIGINT PRIMARY KEY,
    from_at    BIGINT NOT NULL,
    to_at      BIGINT NOT NULL,
    -- 1 once the jobs and lanes that were timed by the wrong clock have been brought back.
    is_handled BIGINT NOT NULL DEFAULT 0
);
