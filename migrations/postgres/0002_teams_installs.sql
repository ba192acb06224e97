-- The Teams channels that the bot has heard from, and where each is served.
CREATE TABLE teams_installs (
    channel     TEXT PRIMARY KEY,
    team        TEXT,
    service_url TEXT NOT NULL,
    changed_at  BIGINT NOT NULL,
    -- NULL while the app is installed.
    removed_at  BIGINT
);
