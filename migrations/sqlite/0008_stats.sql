-- Hourly roll-ups of the requests, moved in the commit that changes one.
CREATE TABLE stats (
    -- 0 for the sum over all tenants, so that reading it does not depend on their number.
    by_tenant BIGINT NOT NULL,
    tenant    TEXT NOT NULL,
    -- When the requests were submitted, in hours since 1970.
    hour      BIGINT NOT NULL,
    agent     TEXT NOT NULL,
    -- A digest in stats_audiences, or '' for anyone with a tier.
    audience  TEXT NOT NULL,
    facet     TEXT NOT NULL,
    name      TEXT NOT NULL,
    fact      TEXT NOT NULL,
    amount    BIGINT NOT NULL,
    PRIMARY KEY (by_tenant, tenant, hour, agent, audience, facet, name, fact)
) WITHOUT ROWID;

-- Apart, because a list of viewers can be too long for an index.
CREATE TABLE stats_audiences (
    digest  TEXT PRIMARY KEY,
    viewers TEXT NOT NULL
);
