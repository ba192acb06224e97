-- The masked arguments of one revision of a call. Records, payloads and audit rows refer to them.
CREATE TABLE arguments (
    -- The request's id, a colon, and a name that is unique within the request.
    id   TEXT COLLATE "C" PRIMARY KEY,
    text TEXT COLLATE "C" NOT NULL
);
-- Set if the words are abridged, so that a search must read these arguments too.
ALTER TABLE calls ADD COLUMN arguments TEXT COLLATE "C";

ALTER TABLE requests ADD COLUMN is_erased BIGINT NOT NULL DEFAULT 0;
CREATE INDEX requests_unerased ON requests (id) WHERE is_erased = 0;

-- Idempotency keys that no request holds any more, and which must still not be used again.
CREATE TABLE spent_keys (
    digest     TEXT PRIMARY KEY,
    -- NULL while the request is kept.
    expires_at BIGINT
);
CREATE INDEX spent_keys_expiry ON spent_keys (expires_at) WHERE expires_at IS NOT NULL;

-- In an erased row: the row that attests what remains, and the digest of the detail that was hashed.
ALTER TABLE audit ADD COLUMN erased_by BIGINT;
ALTER TABLE audit ADD COLUMN detail_digest TEXT;
CREATE INDEX audit_actors_seq ON audit_actors (audit_seq);

-- The last row that retention has deleted, and the last that the stream has delivered.
ALTER TABLE audit_head ADD COLUMN pruned_seq BIGINT NOT NULL DEFAULT 0;
ALTER TABLE audit_head ADD COLUMN streamed_seq BIGINT NOT NULL DEFAULT 0;

CREATE FUNCTION guard_audit_row() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    IF TG_OP = 'DELETE' THEN
        IF OLD.seq <= (SELECT pruned_seq FROM audit_head) THEN
            RETURN OLD;
        END IF;
    ELSIF NEW.erased_by = (SELECT seq + 1 FROM audit_head)
        AND (NEW.seq, NEW.at, NEW.event, NEW.agent, NEW.tenant, NEW.request, NEW.call, NEW.tool, NEW.actor, NEW.via, NEW.prev_hash, NEW.hash)
        IS NOT DISTINCT FROM
        (OLD.seq, OLD.at, OLD.event, OLD.agent, OLD.tenant, OLD.request, OLD.call, OLD.tool, OLD.actor, OLD.via, OLD.prev_hash, OLD.hash)
    THEN
        RETURN NEW;
    END IF;
    RAISE EXCEPTION 'the audit log is append-only';
END $$;
DROP TRIGGER audit_no_update ON audit;
CREATE TRIGGER audit_no_update BEFORE UPDATE ON audit
FOR EACH ROW EXECUTE FUNCTION guard_audit_row();
DROP TRIGGER audit_no_delete ON audit;
CREATE TRIGGER audit_no_delete BEFORE DELETE ON audit
FOR EACH ROW EXECUTE FUNCTION guard_audit_row();
CREATE TRIGGER audit_no_truncate BEFORE TRUNCATE ON audit
FOR EACH STATEMENT EXECUTE FUNCTION refuse_audit_change();
