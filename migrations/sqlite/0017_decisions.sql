-- How people last decided a tool, however many of its calls wait or passed by policy since.
CREATE INDEX audit_decisions ON audit (agent, coalesce(tenant, ''), lower(tool), seq)
WHERE via = 'person' AND event IN ('approved', 'rejected');
