-- While the MCP gateway runs a request's call: when its outcome is given up as unknown.
ALTER TABLE requests ADD COLUMN running_until BIGINT;
CREATE INDEX requests_running ON requests (running_until) WHERE running_until IS NOT NULL;

-- The definitions that MCP servers have given their tools. One that is not accepted makes calls ask.
CREATE TABLE mcp_tools (
    owner         TEXT NOT NULL,
    tool          TEXT NOT NULL,
    digest        TEXT NOT NULL,
    first_seen_at BIGINT NOT NULL,
    last_seen_at  BIGINT NOT NULL,
    accepted_at   BIGINT,
    definition    TEXT NOT NULL,
    PRIMARY KEY (owner, tool, digest)
);
