-- pg_dump does not save a materialized view's rows, so loading a dump computes this one again.
-- Replication, pg_upgrade and VACUUM FULL keep it. Refreshing it counts as a restore.
CREATE MATERIALIZED VIEW database_load AS
SELECT CAST(extract(epoch FROM clock_timestamp()) * 1000000 AS BIGINT) AS loaded_at;

-- One row.
CREATE TABLE restores (
    -- How many restores are known, and up to which of them all that was open has been closed.
    known     BIGINT NOT NULL,
    closed    BIGINT NOT NULL,
    -- What database_load held when sayso last looked.
    loaded_at BIGINT NOT NULL
);
INSERT INTO restores SELECT 0, 0, loaded_at FROM database_load;
