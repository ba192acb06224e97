-- One row.
CREATE TABLE restores (
    -- How many restores are known, and up to which of them all that was open has been closed.
    known     BIGINT NOT NULL,
    closed    BIGINT NOT NULL,
    -- Only PostgreSQL uses this. A SQLite backup is known by its user_version.
    loaded_at BIGINT NOT NULL
);
INSERT INTO restores VALUES (0, 0, 0);
