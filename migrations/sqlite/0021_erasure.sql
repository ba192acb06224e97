-- The masked arguments of one revision of a call. Records, payloads and audit rows refer to them.
CREATE TABLE arguments (
    -- The request's id, a colon, and a name that is unique within the request.
    id   TEXT PRIMARY KEY,
    text TEXT NOT NULL
);
-- Set if the words are abridged, so that a search must read these arguments too.
ALTER TABLE calls ADD COLUMN arguments TEXT;

ALTER TABLE requests ADD COLUMN is_erased BIGINT NOT NULL DEFAULT 0;
CREATE INDEX requests_unerased ON requests (id) WHERE is_erased = 0;

-- Idempotency keys that no request holds any more, and which must still not be used again.
CREATE TABLE spent_keys (
    digest     TEXT PRIMARY KEY,
    -- NULL while the request is kept.
    expires_at BIGINT
) WITHOUT ROWID;
CREATE INDEX spent_keys_expiry ON spent_keys (expires_at) WHERE expires_at IS NOT NULL;

-- In an erased row: the row that attests what remains, and the digest of the detail that was hashed.
ALTER TABLE audit ADD COLUMN erased_by BIGINT;
ALTER TABLE audit ADD COLUMN detail_digest TEXT;
CREATE INDEX audit_actors_seq ON audit_actors (audit_seq);

-- The last row that retention has deleted, and the last that the stream has delivered.
ALTER TABLE audit_head ADD COLUMN pruned_seq BIGINT NOT NULL DEFAULT 0;
ALTER TABLE audit_head ADD COLUMN streamed_seq BIGINT NOT NULL DEFAULT 0;

DROP TRIGGER audit_no_update;
CREATE TRIGGER audit_no_update BEFORE UPDATE ON audit
WHEN NEW.erased_by IS NOT (SELECT seq + 1 FROM audit_head)
    OR (NEW.seq, NEW.at, NEW.event, NEW.agent, NEW.tenant, NEW.request, NEW.call, NEW.tool, NEW.actor, NEW.via, NEW.prev_hash, NEW.hash)
    IS NOT (OLD.seq, OLD.at, OLD.event, OLD.agent, OLD.tenant, OLD.request, OLD.call, OLD.tool, OLD.actor, OLD.via, OLD.prev_hash, OLD.hash)
BEGIN SELECT RAISE(ABORT, 'the audit log is append-only'); END;
DROP TRIGGER audit_no_delete;
CREATE TRIGGER audit_no_delete BEFORE DELETE ON audit
WHEN OLD.seq > (SELECT pruned_seq FROM audit_head)
BEGIN SELECT RAISE(ABORT, 'the audit log is append-only'); END;
