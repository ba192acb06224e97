-- Agents take turns in a chat lane. Jobs that are due at the same instant run in the order of their ids.
ALTER TABLE jobs ADD COLUMN agent TEXT NOT NULL DEFAULT '';
UPDATE jobs SET agent = coalesce((SELECT agent FROM requests WHERE requests.id = jobs.request), '');
DROP INDEX jobs_lane;
CREATE INDEX jobs_lane ON jobs (lane, priority DESC, due_at, id) WHERE party = 'chat';
CREATE INDEX jobs_agent ON jobs (lane, agent, id) WHERE party = 'chat';

-- One message that stands in for many cards of an agent.
CREATE TABLE floods (
    destination TEXT NOT NULL,
    agent       TEXT NOT NULL,
    -- The id of its first request.
    id          TEXT COLLATE "C" NOT NULL,
    record      TEXT NOT NULL,
    PRIMARY KEY (destination, agent, id)
);

ALTER TABLE notices ADD COLUMN flood TEXT COLLATE "C";
CREATE INDEX notices_flood ON notices (flood, destination, request) WHERE flood IS NOT NULL;

-- The test cards of a `sayso doctor --live` that is running.
CREATE TABLE test_cards (
    id    TEXT PRIMARY KEY,
    -- Who clicked it.
    click TEXT
);
