-- Standing approvals. A revoked one is deleted; the audit log remembers it.
CREATE TABLE grants (
    id         TEXT COLLATE "C" PRIMARY KEY,
    -- The digest of what a call must share with it.
    covers     TEXT NOT NULL,
    expires_at BIGINT,
    record     TEXT NOT NULL
);
CREATE INDEX grants_covers ON grants (covers);
CREATE INDEX grants_expiry ON grants (expires_at) WHERE expires_at IS NOT NULL;
