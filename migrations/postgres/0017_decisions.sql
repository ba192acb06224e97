-- How people last decided a tool, however many of its calls wait or passed by policy since.
CREATE INDEX audit_decisions ON audit (agent, coalesce(tenant, ''), lower(tool), seq)
WHERE via = 'person' AND event IN ('approved', 'rejected');

-- 1 if a call of the request was sent back, or carries the question of an earlier one.
ALTER TABLE requests ADD COLUMN has_question BIGINT NOT NULL DEFAULT 0;
CREATE INDEX requests_thread_questions ON requests (thread, agent, coalesce(tenant, ''), id)
WHERE has_question = 1;
CREATE INDEX requests_run_questions ON requests (run, agent, coalesce(tenant, ''), id)
WHERE has_question = 1;
