-- 1 for a job that runs before any backlog.
ALTER TABLE jobs ADD COLUMN priority BIGINT NOT NULL DEFAULT 0;

-- Earlier releases put such a job first by subtracting 365 days from its due time. No other job is
-- due more than a day before its request's first audit row. Times are in microseconds.
UPDATE jobs SET priority = 1, due_at = due_at + 31536000000000
WHERE due_at + 86400000000 < (SELECT at FROM audit WHERE audit.request = jobs.request ORDER BY seq LIMIT 1);

DROP INDEX jobs_due;
DROP INDEX jobs_lane;
CREATE INDEX jobs_due ON jobs (priority, due_at, lane, party) WHERE party <> 'chat';
CREATE INDEX jobs_lane ON jobs (lane, priority DESC, due_at) WHERE party = 'chat';

-- 1 while the record holds an error, so that the metrics can count failing notices.
ALTER TABLE notices ADD COLUMN has_error BIGINT NOT NULL DEFAULT 0;
UPDATE notices SET has_error = 1 WHERE record NOT LIKE '%"error":null%';
