CREATE INDEX requests_agent ON requests (agent, id);

-- Chat has a few lanes, which are paced and can be very long. Other jobs mostly have a lane each.
DROP INDEX jobs_due;
DROP INDEX jobs_lane;
CREATE INDEX jobs_due ON jobs (due_at, lane, party) WHERE party <> 'chat';
CREATE INDEX jobs_lane ON jobs (lane, due_at) WHERE party = 'chat';
