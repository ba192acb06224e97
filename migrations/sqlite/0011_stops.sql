-- One row for each run or conversation that a reviewer has stopped.
CREATE TABLE stops (
    -- The digest of the agent, the tenant and the run's or conversation's name.
    covers     TEXT PRIMARY KEY,
    expires_at BIGINT NOT NULL,
    record     TEXT NOT NULL
);
CREATE INDEX stops_expiry ON stops (expires_at);

-- The stop that came while the request was open. Whoever loads the request next applies it.
ALTER TABLE requests ADD COLUMN stop_record TEXT;
