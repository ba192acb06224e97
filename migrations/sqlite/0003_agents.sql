-- Agents registered through the admin API. A row is of no use without the signing key.
CREATE TABLE agents (
    name           TEXT PRIMARY KEY,
    -- The secret is derived from this nonce and the signing key with this id.
    kid            TEXT NOT NULL,
    nonce          TEXT NOT NULL,
    -- Encrypted, since an address or a header may hold a credential.
    settings       TEXT NOT NULL,
    -- The secret before the last rotation, and when it stops working.
    previous_kid   TEXT,
    previous_nonce TEXT,
    previous_until BIGINT
);
-- Rules match an agent's name in any letter case.
CREATE UNIQUE INDEX agents_name ON agents (lower(name));
