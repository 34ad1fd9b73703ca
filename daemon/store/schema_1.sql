-- Format 1. The SQL of a released format never changes: a later format is a new file that migrates this one.
-- Times are seconds since the epoch. Columns marked JSON hold JSON text.

CREATE TABLE campaign (
	id INTEGER PRIMARY KEY AUTOINCREMENT,
	name TEXT UNIQUE,
	created REAL NOT NULL,
	token TEXT NOT NULL -- random; tells this campaign from one with the same id in another store
);

CREATE TABLE run (
	campaign INTEGER NOT NULL,
	number INTEGER NOT NULL,
	kind TEXT NOT NULL, -- primary, rerun, diagnostic, bisect or import
	state TEXT NOT NULL DEFAULT 'queued',
	reason TEXT,
	detail TEXT,
	created REAL NOT NULL,
	finished REAL,
	manifest_sha256 TEXT, -- set last, once the run's tests are all stored
	setting TEXT NOT NULL, -- mode and architecture: whose durations are comparable
	code TEXT, -- runs with the same value tested the same code in the same environment
	invalid_reason TEXT,
	options TEXT NOT NULL, -- JSON
	memory TEXT NOT NULL DEFAULT '{}', -- JSON: what the engine must know after a restart
	PRIMARY KEY (campaign, number)
);

-- Large values that are written once: a run's selection, fingerprint and facts about its project.
CREATE TABLE document (
	campaign INTEGER NOT NULL,
	run INTEGER NOT NULL,
	name TEXT NOT NULL,
	body TEXT NOT NULL, -- JSON
	PRIMARY KEY (campaign, run, name)
);

CREATE TABLE suite (
	id INTEGER PRIMARY KEY,
	campaign INTEGER NOT NULL,
	path TEXT NOT NULL,
	note TEXT, -- why it has no tests
	UNIQUE (campaign, path)
);

-- A node is a test. Their ids are in manifest order.
CREATE TABLE node (
	id INTEGER PRIMARY KEY,
	campaign INTEGER NOT NULL,
	suite INTEGER NOT NULL,
	nodeid TEXT NOT NULL,
	UNIQUE (campaign, nodeid)
);

-- A test in a run. Run 0 is the latest view, which can be rebuilt from the other runs and the corrections.
CREATE TABLE result (
	campaign INTEGER NOT NULL,
	run INTEGER NOT NULL,
	node INTEGER NOT NULL,
	position INTEGER NOT NULL DEFAULT 0, -- the order in which the run takes its tests
	serial INTEGER NOT NULL DEFAULT 0,
	lease INTEGER NOT NULL DEFAULT 0, -- 0 free, 1 leased, 2 started
	outcome TEXT NOT NULL DEFAULT 'pending',
	flaky INTEGER NOT NULL DEFAULT 0,
	attempt INTEGER, -- the one that the verdict quotes
	attempts INTEGER NOT NULL DEFAULT 0,
	expected REAL, -- what the history said before this run replaced it
	source INTEGER, -- in the latest view: the run that it comes from
	decided REAL, -- when the verdict came; or, while lease is 2, when the test started
	cause TEXT, -- these two are for an exclusion or a correction, which have no attempt
	message TEXT,
	PRIMARY KEY (campaign, run, node)
) WITHOUT ROWID;

-- Counts of result, so that status costs the same at any size.
CREATE TABLE tally (
	campaign INTEGER NOT NULL,
	run INTEGER NOT NULL,
	outcome TEXT NOT NULL,
	nodes INTEGER NOT NULL,
	flaky INTEGER NOT NULL,
	PRIMARY KEY (campaign, run, outcome)
) WITHOUT ROWID;

CREATE TRIGGER tally_insert AFTER INSERT ON result BEGIN
	INSERT INTO tally VALUES (new.campaign, new.run, new.outcome, 1, new.flaky)
	ON CONFLICT DO UPDATE SET nodes = nodes + 1, flaky = flaky + new.flaky;
END;

CREATE TRIGGER tally_update AFTER UPDATE OF outcome, flaky ON result BEGIN
	UPDATE tally SET nodes = nodes - 1, flaky = flaky - old.flaky
	WHERE campaign = old.campaign AND run = old.run AND outcome = old.outcome;
	INSERT INTO tally VALUES (new.campaign, new.run, new.outcome, 1, new.flaky)
	ON CONFLICT DO UPDATE SET nodes = nodes + 1, flaky = flaky + new.flaky;
END;

-- Rows are only added. A pending attempt (not `settled`) gets its final outcome once, from the next check of its GPU.
CREATE TABLE attempt (
	id INTEGER PRIMARY KEY,
	run INTEGER NOT NULL,
	node INTEGER NOT NULL,
	batch INTEGER,
	settled INTEGER NOT NULL,
	inner INTEGER NOT NULL, -- pytest itself ran the test again after this
	outcome TEXT NOT NULL,
	cause TEXT,
	started REAL,
	duration REAL,
	slot TEXT,
	host TEXT,
	message TEXT,
	traceback TEXT,
	output TEXT
);
CREATE INDEX attempt_by_node ON attempt (node);
CREATE INDEX attempt_unsettled ON attempt (run) WHERE NOT settled;

CREATE TABLE batch (
	id INTEGER PRIMARY KEY AUTOINCREMENT,
	campaign INTEGER NOT NULL,
	run INTEGER NOT NULL,
	slot TEXT NOT NULL,
	host TEXT,
	suite INTEGER NOT NULL,
	started REAL NOT NULL,
	ended REAL
);
CREATE INDEX batch_by_run ON batch (campaign, run);

-- A period in which a run was active.
CREATE TABLE stretch (
	id INTEGER PRIMARY KEY,
	campaign INTEGER NOT NULL,
	run INTEGER NOT NULL,
	began REAL NOT NULL,
	seconds REAL NOT NULL DEFAULT 0, -- by the monotonic clock
	ended_by TEXT -- the state or reason that followed
);
CREATE INDEX stretch_by_run ON stretch (campaign, run);

CREATE TABLE event (
	seq INTEGER PRIMARY KEY AUTOINCREMENT,
	campaign INTEGER NOT NULL,
	run INTEGER NOT NULL,
	time REAL NOT NULL,
	type TEXT NOT NULL,
	node INTEGER,
	data TEXT -- JSON
);
CREATE INDEX event_by_campaign ON event (campaign);
CREATE INDEX event_of_run ON event (campaign, type) WHERE node IS NULL;

CREATE TABLE correction (
	id INTEGER PRIMARY KEY,
	campaign INTEGER NOT NULL,
	node INTEGER NOT NULL,
	time REAL NOT NULL,
	was TEXT NOT NULL,
	outcome TEXT NOT NULL,
	reason TEXT NOT NULL
);

-- The tables below outlive the campaigns that filled them.

CREATE TABLE note (
	id INTEGER PRIMARY KEY,
	campaign INTEGER NOT NULL,
	time REAL NOT NULL,
	nodeid TEXT,
	signature TEXT,
	owner TEXT,
	link TEXT,
	text TEXT
);

CREATE TABLE duration (
	setting TEXT NOT NULL,
	nodeid TEXT NOT NULL,
	seconds REAL NOT NULL,
	PRIMARY KEY (setting, nodeid)
) WITHOUT ROWID;

-- Tests that broke a GPU or took a host down.
CREATE TABLE hazard (
	arch TEXT NOT NULL,
	nodeid TEXT NOT NULL,
	cause TEXT NOT NULL,
	PRIMARY KEY (arch, nodeid)
) WITHOUT ROWID;

CREATE TABLE device (
	bus TEXT PRIMARY KEY,
	record TEXT NOT NULL -- JSON: whether it is fenced and why, its last check and its recent faults
) WITHOUT ROWID;
