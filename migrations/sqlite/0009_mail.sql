-- One row for each time that a person is to be told of a request.
CREATE TABLE mail (
    id      TEXT PRIMARY KEY,
    request TEXT NOT NULL,
    person  TEXT NOT NULL,
    -- 1 until it is sent, refused or no longer needed.
    is_owed BIGINT NOT NULL DEFAULT 1,
    status  TEXT NOT NULL DEFAULT 'pending',
    error   TEXT
);
CREATE INDEX mail_request ON mail (request);
CREATE INDEX mail_owed ON mail (person, id) WHERE is_owed = 1;
