-- Format 4: what the order of tests rests on. daemon/core/likelihood.h explains how it is used.

-- How each test has fared lately. It outlives the campaigns that filled it.
CREATE TABLE track_record (
	setting TEXT NOT NULL,
	nodeid TEXT NOT NULL,
	verdicts INTEGER NOT NULL DEFAULT 0, -- how many it has had, up to 16
	failures INTEGER NOT NULL DEFAULT 0, -- a bit for each of those, the newest lowest
	waits INTEGER NOT NULL DEFAULT 0, -- how many runs in a row have left it not_run
	cut_after REAL NOT NULL DEFAULT 0, -- the longest that it ran in those, in seconds
	PRIMARY KEY (setting, nodeid)
) WITHOUT ROWID;

-- A test that has a duration is not new. Its failures are taken from the last eight campaigns of its setting.
INSERT INTO track_record (setting, nodeid, verdicts) SELECT setting, nodeid, 1 FROM duration;

INSERT INTO track_record (setting, nodeid, verdicts, failures)
SELECT setting, nodeid, max(age) + 1, sum(1 << age)
FROM (SELECT campaign, setting, row_number() OVER (PARTITION BY setting ORDER BY campaign DESC) - 1 AS age
	FROM run WHERE number = 1 AND state = 'completed' AND invalid_reason IS NULL) recent
CROSS JOIN result ON result.campaign = recent.campaign AND result.run = 0
CROSS JOIN node ON node.id = result.node
WHERE age < 8 AND outcome IN ('failed', 'error', 'timedout')
GROUP BY setting, nodeid
ON CONFLICT DO UPDATE SET verdicts = excluded.verdicts, failures = excluded.failures;

-- The result of a test in a run that counts, at the moment when it stops being pending. An import has no row of `run`
-- until it is complete, and may still be refused. Once it is accepted, it sets the outcomes that count again, unchanged.
CREATE TRIGGER track_record_grows AFTER UPDATE OF outcome ON result
WHEN new.run > 0 AND old.outcome IN ('pending', new.outcome) AND new.outcome NOT IN ('pending', 'excluded')
BEGIN
	INSERT INTO track_record
	SELECT coalesce(setting, 'imported'), nodeid,
		new.outcome NOT IN ('missed', 'not_run'),
		new.outcome IN ('failed', 'error', 'timedout'),
		new.outcome = 'not_run',
		iif(new.outcome = 'not_run', coalesce((SELECT max(duration) FROM attempt WHERE node = new.node AND run = new.run), 0), 0)
	FROM node LEFT JOIN run ON run.campaign = new.campaign AND number = new.run
	WHERE node.id = new.node
	AND iif(kind IS NULL, old.outcome = new.outcome, old.outcome = 'pending' AND kind IN ('primary', 'rerun', 'import'))
	ON CONFLICT DO UPDATE SET
		verdicts = min(verdicts + excluded.verdicts, 16),
		failures = ((failures << excluded.verdicts) | excluded.failures) & 65535,
		-- A test that is cut off for the second time has had its turn. One that hangs would otherwise block every run.
		waits = iif(excluded.waits AND NOT (cut_after > 0 AND excluded.cut_after > 0), waits + 1, 0),
		cut_after = iif(excluded.waits, max(cut_after, excluded.cut_after), 0);
END;

-- The commits that a night tested. A search for culprits needs those of a test's last pass, even if that night is removed.
ALTER TABLE night ADD COLUMN commits TEXT; -- JSON, in the form of a fingerprint

-- A campaign leaves its series before its documents are deleted.
CREATE TRIGGER night_keeps_commits AFTER UPDATE OF is_removed ON night WHEN new.is_removed AND new.commits IS NULL BEGIN
	UPDATE night SET commits = (
		SELECT json_object(
			'checkout', json_object('commit', json_extract(body, '$.checkout.commit'),
				'dirty', json(iif(json_extract(body, '$.checkout.dirty'), 'true', 'false'))),
			'torch', json_object('commit', json_extract(body, '$.torch.commit')),
			'triton', json_object('commit', json_extract(body, '$.triton.commit')))
		FROM document WHERE document.campaign = new.campaign AND run = 1 AND name = 'fingerprint' AND json_valid(body))
	WHERE campaign = new.campaign;
END
