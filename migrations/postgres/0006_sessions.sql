-- Console sessions and sign-in links. Only a secret's digest is kept.
CREATE TABLE sessions (
    digest     TEXT PRIMARY KEY,
    kind       TEXT NOT NULL,
    email      TEXT NOT NULL,
    -- When an identity provider last saw the person's credentials.
    proven_at  BIGINT,
    expires_at BIGINT NOT NULL
);
CREATE INDEX sessions_expiry ON sessions (expires_at);
