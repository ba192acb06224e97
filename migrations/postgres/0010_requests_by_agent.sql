CREATE INDEX requests_agent ON requests (agent, id);
