-- The rules that matched the counted calls, as a JSON list, so that viewers added later apply too.
ALTER TABLE stats_audiences ADD COLUMN rules TEXT NOT NULL DEFAULT '[]';
