-- What rules, agents and the defaults have said of who sees calls. An epoch begins whenever that
-- changes, and each row holds the last epoch in which it was in force.
CREATE TABLE restrictions (
    digest TEXT PRIMARY KEY,
    epoch  BIGINT NOT NULL,
    -- The JSON null in a row that stands for all the restrictions of one configuration.
    record TEXT NOT NULL
);

-- The epoch in which the counted calls were submitted.
ALTER TABLE stats_audiences ADD COLUMN epoch BIGINT NOT NULL DEFAULT 0;
