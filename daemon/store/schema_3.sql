-- Format 3: what a series remembers. These tables outlive the campaigns that filled them.
-- daemon/report/series_history.h explains how they are used.

-- Every test that a series has had, numbered from 0 in the order of their first nights.
CREATE TABLE series_test (
	series TEXT NOT NULL,
	number INTEGER NOT NULL,
	nodeid TEXT NOT NULL, -- with its secrets masked
	digest TEXT, -- only if something is masked: the SHA-256 of the real id
	is_outside INTEGER NOT NULL, -- it stands for a failure outside the tests
	PRIMARY KEY (series, number)
) WITHOUT ROWID;

CREATE TABLE night (
	campaign INTEGER PRIMARY KEY,
	series TEXT NOT NULL,
	began REAL NOT NULL,
	is_removed INTEGER NOT NULL DEFAULT 0,
	is_baseline INTEGER NOT NULL DEFAULT 0, -- it completed and is valid
	changes INTEGER NOT NULL DEFAULT 0, -- how often something happened that bears on its judgement
	judged_changes INTEGER NOT NULL DEFAULT 0, -- how many of those its stored judgement has taken in
	regressions INTEGER NOT NULL DEFAULT 0, -- how many tests kept the series red after it
	red_since INTEGER, -- the first night of the oldest of those
	marks TEXT, -- a letter for each test of the series; "120p1f" is 120 passes and a failure
	signatures TEXT -- JSON: [number, signature] of each failure, for as long as it can be a baseline
);
CREATE INDEX night_by_series ON night (series);
CREATE INDEX night_to_judge ON night (campaign) WHERE changes != judged_changes;

CREATE TABLE acceptance (
	id INTEGER PRIMARY KEY,
	series TEXT NOT NULL,
	night INTEGER NOT NULL, -- the newest night at that time
	time REAL NOT NULL,
	reason TEXT,
	tests TEXT NOT NULL -- JSON: their numbers
);

-- The nights of earlier versions are judged anew, in the background.
INSERT INTO night (campaign, series, began, changes) SELECT id, series, created, 1 FROM campaign WHERE series IS NOT NULL;

CREATE TRIGGER night_begins AFTER UPDATE OF series ON campaign WHEN new.series IS NOT NULL BEGIN
	INSERT INTO night (campaign, series, began) VALUES (new.id, new.series, coalesce(new.planned_at, new.created))
	ON CONFLICT DO NOTHING;
END;

CREATE TRIGGER night_is_removed AFTER UPDATE OF series ON campaign WHEN new.series IS NULL BEGIN
	DELETE FROM night WHERE campaign = new.id AND marks IS NULL;
	UPDATE night SET is_removed = 1 WHERE campaign = new.id;
END;

-- A run that completes has usually judged its night just before.
CREATE TRIGGER night_run_ends AFTER UPDATE OF state ON run
WHEN new.state != old.state AND new.kind IN ('primary', 'rerun', 'import') AND
	(new.state IN ('halted', 'cancelled') OR (new.state = 'completed' AND json_extract(new.memory, '$.is_judged') IS NOT 1))
BEGIN
	UPDATE night SET changes = changes + 1 WHERE campaign = new.campaign;
END;

CREATE TRIGGER night_run_is_invalid AFTER UPDATE OF invalid_reason ON run BEGIN
	UPDATE night SET changes = changes + 1 WHERE campaign = new.campaign;
END;

CREATE TRIGGER night_is_corrected AFTER INSERT ON correction BEGIN
	UPDATE night SET changes = changes + 1 WHERE campaign = new.campaign;
END;

-- With this, `status` finds the provisional failures without reading the attempts that passed.
CREATE INDEX attempt_not_passed ON attempt (node) WHERE outcome NOT IN ('passed', 'skipped', 'xfailed');
