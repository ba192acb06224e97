-- One for each day since 1970, in UTC. The key lets only one replica make it.
CREATE TABLE checkpoints (
    day    BIGINT PRIMARY KEY,
    record TEXT NOT NULL
);

-- Retention counts from decided_at, and waits for needed_until, which is NULL while no end is known.
ALTER TABLE payloads ADD COLUMN decided_at BIGINT;
ALTER TABLE payloads ADD COLUMN needed_until BIGINT;
CREATE INDEX payloads_erasable ON payloads (decided_at, needed_until) WHERE needed_until IS NOT NULL;
