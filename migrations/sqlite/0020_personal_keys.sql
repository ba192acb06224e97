-- Each person's key for an agent. The secret follows from the agent's secret and the salt.
CREATE TABLE personal_keys (
    agent TEXT NOT NULL,
    email TEXT NOT NULL,
    id    TEXT NOT NULL UNIQUE,
    salt  TEXT NOT NULL,
    PRIMARY KEY (agent, email)
);
