-- Format 2: enums are stored by name, and a run may have trials.

-- A trial has a negative number. When it ends, its attempts go to its parent and its own rows are deleted.
ALTER TABLE run ADD COLUMN parent INTEGER;

ALTER TABLE result RENAME COLUMN lease TO lease_number;
ALTER TABLE result ADD COLUMN lease TEXT; -- NULL, given or started
UPDATE result SET lease = iif(lease_number = 1, 'given', 'started') WHERE lease_number;
ALTER TABLE result DROP COLUMN lease_number;

ALTER TABLE attempt ADD COLUMN retry_waived INTEGER NOT NULL DEFAULT 0;

ALTER TABLE attempt ADD COLUMN timeout REAL;

-- What a diagnosis last found for a signature. It outlives its campaign.
CREATE TABLE cure (
	signature TEXT PRIMARY KEY,
	changes TEXT NOT NULL
) WITHOUT ROWID;

-- While a campaign is planned, its run 1 has only options. Its submission is made at that time.
ALTER TABLE campaign ADD COLUMN planned_at REAL;
ALTER TABLE campaign ADD COLUMN series TEXT;
CREATE INDEX campaign_by_series ON campaign (series) WHERE series IS NOT NULL;

CREATE TABLE recurrence (
	series TEXT PRIMARY KEY,
	options TEXT NOT NULL, -- JSON
	due_at REAL NOT NULL
) WITHOUT ROWID;

ALTER TABLE note ADD COLUMN run INTEGER;
ALTER TABLE note ADD COLUMN confidence TEXT;

-- Signatures became finer. In the campaigns up to this id, an older note is matched by the coarse signature of 1.0.
ALTER TABLE note ADD COLUMN coarse_until INTEGER;
UPDATE note SET coarse_until = (SELECT max(id) FROM campaign) WHERE signature IS NOT NULL;

-- Tests whose result on a shared GPU differed from their result alone. It outlives the campaigns that filled it.
CREATE TABLE solitary (
	arch TEXT NOT NULL,
	nodeid TEXT NOT NULL,
	PRIMARY KEY (arch, nodeid)
) WITHOUT ROWID;

-- Long changes are made in slices. The results of `staged_run` are being imported, and it has no row yet. The latest
-- view has taken in `stale_run` (0: all runs anew) up to the node `fresh_until`.
ALTER TABLE campaign ADD COLUMN staged_run INTEGER;
ALTER TABLE campaign ADD COLUMN stale_run INTEGER;
ALTER TABLE campaign ADD COLUMN fresh_until INTEGER;

-- An old night of a series, whose passed tests have lost their events and output.
ALTER TABLE campaign ADD COLUMN is_thinned INTEGER NOT NULL DEFAULT 0;

-- Each test's passes and failures in a finished run, packed by digest.c. It can be made again from the attempts.
ALTER TABLE run ADD COLUMN is_digested INTEGER NOT NULL DEFAULT 0;
CREATE TABLE digest (
	campaign INTEGER NOT NULL,
	run INTEGER NOT NULL,
	host TEXT, -- only in an import
	latest REAL NOT NULL, -- when the last of its attempts began
	entries BLOB NOT NULL
);
CREATE INDEX digest_by_run ON digest (campaign, run);

-- run_record.c describes run.memory.
UPDATE run SET memory = json_set(
	json_remove(memory, '$.wish'),
	'$.intent', json_extract(memory, '$.wish'),
	'$.deferred', json((SELECT json_group_array(key) FROM json_each(memory, '$.deferred'))),
	'$.known_hosts', json((SELECT json_group_array(key) FROM json_each(memory, '$.known_hosts'))),
	'$.streaks', json((SELECT json_group_array(json_set(value, '$.slot', key)) FROM json_each(memory, '$.streaks'))),
	'$.avoided_hosts',
	json((SELECT json_group_array(json_set(value, '$.host', key)) FROM json_each(memory, '$.avoided_hosts'))));

UPDATE run SET memory = json_set(memory, '$.bisect.stage', json_extract(
	'["alone", "all", "prefix", "single", "fails_alone", "not_reproduced", "found_one", "found_prefix"]',
	'$[' || json_extract(memory, '$.bisect.stage') || ']'))
WHERE json_extract(memory, '$.bisect.stage') IS NOT NULL
