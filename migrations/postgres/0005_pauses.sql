-- A pause that arrives both in a direct resume's reply and by webhook opens one request.
ALTER TABLE requests ADD COLUMN pause_digest TEXT;
CREATE UNIQUE INDEX requests_pause ON requests (agent, pause_digest) WHERE pause_digest IS NOT NULL;
