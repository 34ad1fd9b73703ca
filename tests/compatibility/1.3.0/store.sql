PRAGMA auto_vacuum = 2;
PRAGMA application_id = 1668116580;
PRAGMA user_version = 4;
BEGIN TRANSACTION;
CREATE TABLE acceptance (
	id INTEGER PRIMARY KEY,
	series TEXT NOT NULL,
	night INTEGER NOT NULL, -- the newest night at that time
	time REAL NOT NULL,
	reason TEXT,
	tests TEXT NOT NULL -- JSON: their numbers
);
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
, retry_waived INTEGER NOT NULL DEFAULT 0, timeout REAL);
INSERT INTO "attempt" VALUES(1,1,1,1,1,0,'passed',NULL,1798715223.3331,0.0009,'cpu.0','vm',NULL,NULL,NULL,0,300.0);
INSERT INTO "attempt" VALUES(2,1,2,1,1,0,'skipped',NULL,1798715223.3487,0.0009,'cpu.0','vm','skipIfRocm',NULL,NULL,0,300.0);
INSERT INTO "attempt" VALUES(3,1,3,1,1,0,'failed',NULL,1798715223.3489,0.0116,'cpu.0','vm','AssertionError: assert not True
 +  where True = once(''flaked'')','>   def test_flakes(): assert not once("flaked")
E   AssertionError: assert not True
E    +  where True = once(''flaked'')

test_a.py:17: AssertionError',NULL,0,300.0);
INSERT INTO "attempt" VALUES(4,1,3,2,1,0,'passed',NULL,1798715223.7587,0.0009,'cpu.0','vm',NULL,NULL,NULL,0,300.0);
INSERT INTO "attempt" VALUES(5,1,4,2,1,0,'failed',NULL,1798715223.7728,0.0116,'cpu.0','vm','assert 1 == 2','>   def test_fails(): assert 1 == 2
E   assert 1 == 2

test_a.py:18: AssertionError',NULL,0,300.0);
INSERT INTO "attempt" VALUES(6,1,4,3,1,0,'failed',NULL,1798715223.7928,0.0117,'cpu.0','vm','assert 1 == 2','>   def test_fails(): assert 1 == 2
E   assert 1 == 2

test_a.py:18: AssertionError',NULL,0,300.0);
INSERT INTO "attempt" VALUES(7,1,5,4,1,0,'failed','SIGABRT',1798715223.8287,0.0157,'cpu.0','vm','the process ended with SIGABRT','Native stack of the main thread of process 4434, python3:
  +0x8aeec (libc.so.6)
  raise (libc.so.6)
  abort (libc.so.6)
  62 frames of the interpreter (python3.11)
  +0x27249 (libc.so.6)
  __libc_start_main (libc.so.6)
  _start (python3.11)

Fatal Python error: Aborted

Current thread 0x00007f51691a1040 (most recent call first):
  File "@SCRATCH@/project/test_a.py", line 19 in test_aborts
',NULL,0,300.0);
INSERT INTO "attempt" VALUES(8,1,5,5,1,0,'failed','SIGABRT',1798715224.0571,0.0194,'cpu.0','vm','the process ended with SIGABRT','Native stack of the main thread of process 4438, python3:
  +0x8aeec (libc.so.6)
  raise (libc.so.6)
  abort (libc.so.6)
  62 frames of the interpreter (python3.11)
  +0x27249 (libc.so.6)
  __libc_start_main (libc.so.6)
  _start (python3.11)

Fatal Python error: Aborted

Current thread 0x00007f6ff8a5f040 (most recent call first):
  File "@SCRATCH@/project/test_a.py", line 19 in test_aborts
',NULL,0,300.0);
INSERT INTO "attempt" VALUES(9,2,4,6,1,0,'failed',NULL,1798715224.6275,0.016,'cpu.0','vm','assert 1 == 2','>   def test_fails(): assert 1 == 2
E   assert 1 == 2

test_a.py:18: AssertionError',NULL,0,300.0);
INSERT INTO "attempt" VALUES(10,2,4,7,1,0,'failed',NULL,1798715224.6735,0.0155,'cpu.0','vm','assert 1 == 2','>   def test_fails(): assert 1 == 2
E   assert 1 == 2

test_a.py:18: AssertionError',NULL,0,300.0);
INSERT INTO "attempt" VALUES(11,2,5,8,1,0,'passed',NULL,1798715224.7931,0.0006,'cpu.0','vm',NULL,NULL,NULL,0,300.0);
INSERT INTO "attempt" VALUES(12,1,7,9,1,0,'passed',NULL,1798715225.2092,0.0009,'cpu.0','vm',NULL,NULL,NULL,0,300.0);
INSERT INTO "attempt" VALUES(13,1,8,10,1,0,'failed','SIGABRT',1798715225.6371,0.0157,'cpu.0','vm','the process ended with SIGABRT','Native stack of the main thread of process 4516, python3:
  +0x8aeec (libc.so.6)
  raise (libc.so.6)
  abort (libc.so.6)
  62 frames of the interpreter (python3.11)
  +0x27249 (libc.so.6)
  __libc_start_main (libc.so.6)
  _start (python3.11)

Fatal Python error: Aborted

Current thread 0x00007f3d42ec6040 (most recent call first):
  File "@SCRATCH@/project/test_a.py", line 19 in test_aborts
',NULL,0,300.0);
INSERT INTO "attempt" VALUES(14,1,9,NULL,1,0,'failed',NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,0,NULL);
INSERT INTO "attempt" VALUES(15,1,10,11,1,0,'passed',NULL,1798715226.1792,0.001,'cpu.0','vm',NULL,NULL,NULL,0,300.0);
INSERT INTO "attempt" VALUES(16,1,11,11,1,0,'interrupted','pause',1798715226.1914,0.1673,'cpu.0','vm','interrupted: pause',NULL,NULL,0,300.0);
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
INSERT INTO "batch" VALUES(1,1,1,'cpu.0','vm',1,1.79871522320955181122e+09,1.79871522336652684206e+09);
INSERT INTO "batch" VALUES(2,1,1,'cpu.0','vm',1,1.7987152233666419983e+09,1.79871522379005098339e+09);
INSERT INTO "batch" VALUES(3,1,1,'cpu.0','vm',1,1.79871522379010057449e+09,1.79871522382095074647e+09);
INSERT INTO "batch" VALUES(4,1,1,'cpu.0','vm',1,1.79871522382100415236e+09,1.79871522384513616559e+09);
INSERT INTO "batch" VALUES(5,1,1,'cpu.0','vm',1,1.79871522384519505499e+09,1.79871522407720375053e+09);
INSERT INTO "batch" VALUES(6,1,2,'cpu.0','vm',1,1.79871522462186288833e+09,1.79871522466485762601e+09);
INSERT INTO "batch" VALUES(7,1,2,'cpu.0','vm',1,1.79871522466492533677e+09,1.79871522470019817351e+09);
INSERT INTO "batch" VALUES(8,1,2,'cpu.0','vm',1,1.7987152247002596855e+09,1.79871522479385042192e+09);
INSERT INTO "batch" VALUES(9,2,1,'cpu.0','vm',2,1.79871522520614790918e+09,1.79871522526991367337e+09);
INSERT INTO "batch" VALUES(10,3,1,'cpu.0','vm',3,1798715225.63357,1.798715225653891325e+09);
INSERT INTO "batch" VALUES(11,5,1,'cpu.0','vm',5,1.79871522617795443531e+09,1.79871522635952472684e+09);
CREATE TABLE campaign (
	id INTEGER PRIMARY KEY AUTOINCREMENT,
	name TEXT UNIQUE,
	created REAL NOT NULL,
	token TEXT NOT NULL -- random; tells this campaign from one with the same id in another store
, planned_at REAL, series TEXT, staged_run INTEGER, stale_run INTEGER, fresh_until INTEGER, is_thinned INTEGER NOT NULL DEFAULT 0);
INSERT INTO "campaign" VALUES(1,'nightly',1.79871522293276667591e+09,'17547fd3ee',NULL,NULL,NULL,NULL,NULL,0);
INSERT INTO "campaign" VALUES(2,NULL,1.79871522499782013891e+09,'65ab6211aa',NULL,'each',NULL,NULL,NULL,0);
INSERT INTO "campaign" VALUES(3,NULL,1.79871522543678259847e+09,'1de731eae1',NULL,'each',NULL,NULL,NULL,0);
INSERT INTO "campaign" VALUES(4,'imported',1.79871522573794150349e+09,'e6ce21ecd8',NULL,NULL,NULL,NULL,NULL,0);
INSERT INTO "campaign" VALUES(5,'paused',1.79871522587274909024e+09,'a7ba245ee4',NULL,NULL,NULL,NULL,NULL,0);
CREATE TABLE correction (
	id INTEGER PRIMARY KEY,
	campaign INTEGER NOT NULL,
	node INTEGER NOT NULL,
	time REAL NOT NULL,
	was TEXT NOT NULL,
	outcome TEXT NOT NULL,
	reason TEXT NOT NULL
);
INSERT INTO "correction" VALUES(1,1,2,1.79871522487760758402e+09,'skipped','xfailed','on purpose');
CREATE TABLE cure (
	signature TEXT PRIMARY KEY,
	changes TEXT NOT NULL
) WITHOUT ROWID;
CREATE TABLE device (
	bus TEXT PRIMARY KEY,
	record TEXT NOT NULL -- JSON: whether it is fenced and why, its last check and its recent faults
) WITHOUT ROWID;
CREATE TABLE digest (
	campaign INTEGER NOT NULL,
	run INTEGER NOT NULL,
	host TEXT, -- only in an import
	latest REAL NOT NULL, -- when the last of its attempts began
	entries BLOB NOT NULL
);
INSERT INTO "digest" VALUES(1,1,NULL,1798715224.0571,X'723602F7B46393560100000001000000A9360AD97AD4A21103000000010001009854F72A0FB0470A0400000000000200502CB5FAB9BAC2580500000000000200');
INSERT INTO "digest" VALUES(1,2,NULL,1798715224.7931,X'9854F72A0FB0470A0400000000000200502CB5FAB9BAC2580500000001000000');
INSERT INTO "digest" VALUES(2,1,NULL,1798715225.2092,X'502CB5FAB9BAC2580700000001000000');
INSERT INTO "digest" VALUES(3,1,NULL,1798715225.6371,X'502CB5FAB9BAC2580800000000000100');
INSERT INTO "digest" VALUES(4,1,NULL,1.79871522573838496213e+09,X'9854F72A0FB0470A0900000000000100');
CREATE TABLE document (
	campaign INTEGER NOT NULL,
	run INTEGER NOT NULL,
	name TEXT NOT NULL,
	body TEXT NOT NULL, -- JSON
	PRIMARY KEY (campaign, run, name)
);
INSERT INTO "document" VALUES(1,1,'option_origins','{"paths":"command_line","dir":"daemon","python":"command_line","timezone":"daemon","retries":"command_line","exclude":"command_line","batch_mode":"command_line"}');
INSERT INTO "document" VALUES(1,1,'project','{"dir":"@SCRATCH@/project","python":"@PYTHON@","injections":{"PYTHONHASHSEED":"0","PYTHONDONTWRITEBYTECODE":"1"},"fingerprint":{"system":{"host":"vm","kernel":"7.3.0-fc-v793","machine":"x86_64","os":"Debian GNU/Linux 12 (bookworm)","container":"docker","driver":null},"python":{"version":"3.11.2","path":"@PYTHON@"},"pytest":{"version":"7.2.1","plugins":{"pytest-cov":"4.0.0","pytest-rerunfailures":"10.2","pytest-subtests":"0.9.0","pytest-timeout":"2.1.0","pytest-xdist":"3.1.0"}},"torch":null,"triton":null,"checkout":{"path":"@SCRATCH@/project","commit":null,"dirty":null,"diff_sha256":null},"packages":{"argcomplete":"2.0.0","attrs":"22.2.0","blinker":"1.5","coverage":"6.5.0","crcmod":"1.7","cryptography":"38.0.4","dbus-python":"1.3.2","distro":"1.8.0","ephemeral-port-reserve":"1.1.4","execnet":"1.9.0","greenlet":"2.0.2","httplib2":"0.20.4","iniconfig":"1.1.1","lazr-restfulclient":"0.14.5","lazr-uri":"1.0.6","markupsafe":"2.1.2","more-itertools":"8.10.0","mypy":"1.0.1","mypy-extensions":"0.4.3","oauthlib":"3.2.2","packaging":"23.0","perf":"0.1","pip":"23.0.1","pluggy":"1.0.0+repack","psutil":"5.9.4","py":"1.11.0","pyflakes":"2.5.0","pygments":"2.14.0","pygobject":"3.42.2","pyjwt":"2.6.0","pyopenssl":"23.0.0","pyparsing":"3.0.9","pytest":"7.2.1","pytest-cov":"4.0.0","pytest-rerunfailures":"10.2","pytest-subtests":"0.9.0","pytest-timeout":"2.1.0","pytest-xdist":"3.1.0","python-apt":"2.6.0","pyyaml":"6.0","setuptools":"66.1.1","six":"1.16.0","toml":"0.10.2","typing-extensions":"4.4.0","wadllib":"1.3.6","watchdog":"2.2.1","wheel":"0.38.4","xmltodict":"0.13.0","yq":"3.1.0"}},"sources_sha256":"349b1f50b3abdb31958e7bb80793bb9ecf2ae30756b824b6ea6bf302ff17b4ac","gtest_repeat":0,"paths":["test_a.py"],"skip":[],"conftests":[],"guesses":["test_a.py"],"failure_rate":0,"variation":{"env":{}},"groups":[]}');
INSERT INTO "document" VALUES(1,1,'choice','{"paths":["test_a.py"],"exclusions":[{"node":"test_a.py::test_excluded","reason":"given to --exclude"}]}');
INSERT INTO "document" VALUES(1,1,'fingerprint','{"sha256":"1743c49af196f5b0855af8ac7636ba1c87d32e8f57120a69a4bdf51438c4457b","campaignd":"1.3.0","gpu":{"vendor":null,"arch":"cpu","buses":null},"system":{"host":"vm","kernel":"7.3.0-fc-v793","machine":"x86_64","os":"Debian GNU/Linux 12 (bookworm)","container":"docker","driver":null},"python":{"version":"3.11.2","path":"@PYTHON@"},"pytest":{"version":"7.2.1","plugins":{"pytest-cov":"4.0.0","pytest-rerunfailures":"10.2","pytest-subtests":"0.9.0","pytest-timeout":"2.1.0","pytest-xdist":"3.1.0"}},"torch":null,"triton":null,"checkout":{"path":"@SCRATCH@/project","commit":null,"dirty":null,"diff_sha256":null},"packages":{"argcomplete":"2.0.0","attrs":"22.2.0","blinker":"1.5","coverage":"6.5.0","crcmod":"1.7","cryptography":"38.0.4","dbus-python":"1.3.2","distro":"1.8.0","ephemeral-port-reserve":"1.1.4","execnet":"1.9.0","greenlet":"2.0.2","httplib2":"0.20.4","iniconfig":"1.1.1","lazr-restfulclient":"0.14.5","lazr-uri":"1.0.6","markupsafe":"2.1.2","more-itertools":"8.10.0","mypy":"1.0.1","mypy-extensions":"0.4.3","oauthlib":"3.2.2","packaging":"23.0","perf":"0.1","pip":"23.0.1","pluggy":"1.0.0+repack","psutil":"5.9.4","py":"1.11.0","pyflakes":"2.5.0","pygments":"2.14.0","pygobject":"3.42.2","pyjwt":"2.6.0","pyopenssl":"23.0.0","pyparsing":"3.0.9","pytest":"7.2.1","pytest-cov":"4.0.0","pytest-rerunfailures":"10.2","pytest-subtests":"0.9.0","pytest-timeout":"2.1.0","pytest-xdist":"3.1.0","python-apt":"2.6.0","pyyaml":"6.0","setuptools":"66.1.1","six":"1.16.0","toml":"0.10.2","typing-extensions":"4.4.0","wadllib":"1.3.6","watchdog":"2.2.1","wheel":"0.38.4","xmltodict":"0.13.0","yq":"3.1.0"},"env":{"PATH":"/usr/bin:/bin:/usr/sbin","PYTEST_DISABLE_PLUGIN_AUTOLOAD":"1","PYTHONDONTWRITEBYTECODE":"1","PYTHONHASHSEED":"0"},"injected":["PYTHONHASHSEED","PYTHONDONTWRITEBYTECODE"]}');
INSERT INTO "document" VALUES(1,1,'origins','{"paths":["test_a.py"],"skip":[],"conftests":[],"suites":{"test_a.py":{}},"requests":{},"groups":[]}');
INSERT INTO "document" VALUES(1,2,'option_origins','{"dir":"inherited","python":"inherited","env":"command_line","timezone":"inherited","retries":"inherited","batch_mode":"inherited"}');
INSERT INTO "document" VALUES(1,2,'project','{"dir":"@SCRATCH@/project","python":"@PYTHON@","injections":{"PYTHONHASHSEED":"0","PYTHONDONTWRITEBYTECODE":"1"},"fingerprint":{"system":{"host":"vm","kernel":"7.3.0-fc-v793","machine":"x86_64","os":"Debian GNU/Linux 12 (bookworm)","container":"docker","driver":null},"python":{"version":"3.11.2","path":"@PYTHON@"},"pytest":{"version":"7.2.1","plugins":{"pytest-cov":"4.0.0","pytest-rerunfailures":"10.2","pytest-subtests":"0.9.0","pytest-timeout":"2.1.0","pytest-xdist":"3.1.0"}},"torch":null,"triton":null,"checkout":{"path":"@SCRATCH@/project","commit":null,"dirty":null,"diff_sha256":null},"packages":{"argcomplete":"2.0.0","attrs":"22.2.0","blinker":"1.5","coverage":"6.5.0","crcmod":"1.7","cryptography":"38.0.4","dbus-python":"1.3.2","distro":"1.8.0","ephemeral-port-reserve":"1.1.4","execnet":"1.9.0","greenlet":"2.0.2","httplib2":"0.20.4","iniconfig":"1.1.1","lazr-restfulclient":"0.14.5","lazr-uri":"1.0.6","markupsafe":"2.1.2","more-itertools":"8.10.0","mypy":"1.0.1","mypy-extensions":"0.4.3","oauthlib":"3.2.2","packaging":"23.0","perf":"0.1","pip":"23.0.1","pluggy":"1.0.0+repack","psutil":"5.9.4","py":"1.11.0","pyflakes":"2.5.0","pygments":"2.14.0","pygobject":"3.42.2","pyjwt":"2.6.0","pyopenssl":"23.0.0","pyparsing":"3.0.9","pytest":"7.2.1","pytest-cov":"4.0.0","pytest-rerunfailures":"10.2","pytest-subtests":"0.9.0","pytest-timeout":"2.1.0","pytest-xdist":"3.1.0","python-apt":"2.6.0","pyyaml":"6.0","setuptools":"66.1.1","six":"1.16.0","toml":"0.10.2","typing-extensions":"4.4.0","wadllib":"1.3.6","watchdog":"2.2.1","wheel":"0.38.4","xmltodict":"0.13.0","yq":"3.1.0"}},"sources_sha256":"349b1f50b3abdb31958e7bb80793bb9ecf2ae30756b824b6ea6bf302ff17b4ac","gtest_repeat":0,"first_files":["test_a.py","test_b.py"],"paths":["test_a.py"],"only":["test_a.py"],"skip":[],"conftests":[],"guesses":["test_a.py"],"failure_rate":1,"variation":{"env":{}},"groups":[]}');
INSERT INTO "document" VALUES(1,2,'choice','{"paths":["test_a.py"],"wanted":["test_a.py::test_fails","test_a.py::test_aborts"],"listed":true,"exclusions":[]}');
INSERT INTO "document" VALUES(1,2,'fingerprint','{"sha256":"b0d95b1ce88a24ffdaafcf1323bd8672d76377d3eb5d747e177ec0b20406c59c","campaignd":"1.3.0","gpu":{"vendor":null,"arch":"cpu","buses":null},"system":{"host":"vm","kernel":"7.3.0-fc-v793","machine":"x86_64","os":"Debian GNU/Linux 12 (bookworm)","container":"docker","driver":null},"python":{"version":"3.11.2","path":"@PYTHON@"},"pytest":{"version":"7.2.1","plugins":{"pytest-cov":"4.0.0","pytest-rerunfailures":"10.2","pytest-subtests":"0.9.0","pytest-timeout":"2.1.0","pytest-xdist":"3.1.0"}},"torch":null,"triton":null,"checkout":{"path":"@SCRATCH@/project","commit":null,"dirty":null,"diff_sha256":null},"packages":{"argcomplete":"2.0.0","attrs":"22.2.0","blinker":"1.5","coverage":"6.5.0","crcmod":"1.7","cryptography":"38.0.4","dbus-python":"1.3.2","distro":"1.8.0","ephemeral-port-reserve":"1.1.4","execnet":"1.9.0","greenlet":"2.0.2","httplib2":"0.20.4","iniconfig":"1.1.1","lazr-restfulclient":"0.14.5","lazr-uri":"1.0.6","markupsafe":"2.1.2","more-itertools":"8.10.0","mypy":"1.0.1","mypy-extensions":"0.4.3","oauthlib":"3.2.2","packaging":"23.0","perf":"0.1","pip":"23.0.1","pluggy":"1.0.0+repack","psutil":"5.9.4","py":"1.11.0","pyflakes":"2.5.0","pygments":"2.14.0","pygobject":"3.42.2","pyjwt":"2.6.0","pyopenssl":"23.0.0","pyparsing":"3.0.9","pytest":"7.2.1","pytest-cov":"4.0.0","pytest-rerunfailures":"10.2","pytest-subtests":"0.9.0","pytest-timeout":"2.1.0","pytest-xdist":"3.1.0","python-apt":"2.6.0","pyyaml":"6.0","setuptools":"66.1.1","six":"1.16.0","toml":"0.10.2","typing-extensions":"4.4.0","wadllib":"1.3.6","watchdog":"2.2.1","wheel":"0.38.4","xmltodict":"0.13.0","yq":"3.1.0"},"env":{"FIXED":"1","PATH":"/usr/bin:/bin:/usr/sbin","PYTEST_DISABLE_PLUGIN_AUTOLOAD":"1","PYTHONDONTWRITEBYTECODE":"1","PYTHONHASHSEED":"0"},"injected":["PYTHONHASHSEED","PYTHONDONTWRITEBYTECODE"]}');
INSERT INTO "document" VALUES(1,2,'origins','{"paths":["test_a.py"],"only":["test_a.py"],"skip":[],"conftests":[],"suites":{"test_a.py":{}},"requests":{},"groups":[]}');
INSERT INTO "document" VALUES(2,1,'option_origins','{"paths":"command_line","dir":"daemon","python":"command_line","env":"command_line","timezone":"daemon","batch_mode":"command_line","series":"command_line"}');
INSERT INTO "document" VALUES(2,1,'project','{"dir":"@SCRATCH@/project","python":"@PYTHON@","injections":{"PYTHONHASHSEED":"0","PYTHONDONTWRITEBYTECODE":"1"},"fingerprint":{"system":{"host":"vm","kernel":"7.3.0-fc-v793","machine":"x86_64","os":"Debian GNU/Linux 12 (bookworm)","container":"docker","driver":null},"python":{"version":"3.11.2","path":"@PYTHON@"},"pytest":{"version":"7.2.1","plugins":{"pytest-cov":"4.0.0","pytest-rerunfailures":"10.2","pytest-subtests":"0.9.0","pytest-timeout":"2.1.0","pytest-xdist":"3.1.0"}},"torch":null,"triton":null,"checkout":{"path":"@SCRATCH@/project","commit":null,"dirty":null,"diff_sha256":null},"packages":{"argcomplete":"2.0.0","attrs":"22.2.0","blinker":"1.5","coverage":"6.5.0","crcmod":"1.7","cryptography":"38.0.4","dbus-python":"1.3.2","distro":"1.8.0","ephemeral-port-reserve":"1.1.4","execnet":"1.9.0","greenlet":"2.0.2","httplib2":"0.20.4","iniconfig":"1.1.1","lazr-restfulclient":"0.14.5","lazr-uri":"1.0.6","markupsafe":"2.1.2","more-itertools":"8.10.0","mypy":"1.0.1","mypy-extensions":"0.4.3","oauthlib":"3.2.2","packaging":"23.0","perf":"0.1","pip":"23.0.1","pluggy":"1.0.0+repack","psutil":"5.9.4","py":"1.11.0","pyflakes":"2.5.0","pygments":"2.14.0","pygobject":"3.42.2","pyjwt":"2.6.0","pyopenssl":"23.0.0","pyparsing":"3.0.9","pytest":"7.2.1","pytest-cov":"4.0.0","pytest-rerunfailures":"10.2","pytest-subtests":"0.9.0","pytest-timeout":"2.1.0","pytest-xdist":"3.1.0","python-apt":"2.6.0","pyyaml":"6.0","setuptools":"66.1.1","six":"1.16.0","toml":"0.10.2","typing-extensions":"4.4.0","wadllib":"1.3.6","watchdog":"2.2.1","wheel":"0.38.4","xmltodict":"0.13.0","yq":"3.1.0"}},"sources_sha256":"349b1f50b3abdb31958e7bb80793bb9ecf2ae30756b824b6ea6bf302ff17b4ac","gtest_repeat":0,"paths":["test_a.py"],"skip":[],"conftests":[],"guesses":["test_a.py"],"failure_rate":0,"variation":{"env":{}},"groups":[]}');
INSERT INTO "document" VALUES(2,1,'choice','{"paths":["test_a.py"],"wanted":["test_a.py::test_aborts"],"exclusions":[]}');
INSERT INTO "document" VALUES(2,1,'fingerprint','{"sha256":"b0d95b1ce88a24ffdaafcf1323bd8672d76377d3eb5d747e177ec0b20406c59c","campaignd":"1.3.0","gpu":{"vendor":null,"arch":"cpu","buses":null},"system":{"host":"vm","kernel":"7.3.0-fc-v793","machine":"x86_64","os":"Debian GNU/Linux 12 (bookworm)","container":"docker","driver":null},"python":{"version":"3.11.2","path":"@PYTHON@"},"pytest":{"version":"7.2.1","plugins":{"pytest-cov":"4.0.0","pytest-rerunfailures":"10.2","pytest-subtests":"0.9.0","pytest-timeout":"2.1.0","pytest-xdist":"3.1.0"}},"torch":null,"triton":null,"checkout":{"path":"@SCRATCH@/project","commit":null,"dirty":null,"diff_sha256":null},"packages":{"argcomplete":"2.0.0","attrs":"22.2.0","blinker":"1.5","coverage":"6.5.0","crcmod":"1.7","cryptography":"38.0.4","dbus-python":"1.3.2","distro":"1.8.0","ephemeral-port-reserve":"1.1.4","execnet":"1.9.0","greenlet":"2.0.2","httplib2":"0.20.4","iniconfig":"1.1.1","lazr-restfulclient":"0.14.5","lazr-uri":"1.0.6","markupsafe":"2.1.2","more-itertools":"8.10.0","mypy":"1.0.1","mypy-extensions":"0.4.3","oauthlib":"3.2.2","packaging":"23.0","perf":"0.1","pip":"23.0.1","pluggy":"1.0.0+repack","psutil":"5.9.4","py":"1.11.0","pyflakes":"2.5.0","pygments":"2.14.0","pygobject":"3.42.2","pyjwt":"2.6.0","pyopenssl":"23.0.0","pyparsing":"3.0.9","pytest":"7.2.1","pytest-cov":"4.0.0","pytest-rerunfailures":"10.2","pytest-subtests":"0.9.0","pytest-timeout":"2.1.0","pytest-xdist":"3.1.0","python-apt":"2.6.0","pyyaml":"6.0","setuptools":"66.1.1","six":"1.16.0","toml":"0.10.2","typing-extensions":"4.4.0","wadllib":"1.3.6","watchdog":"2.2.1","wheel":"0.38.4","xmltodict":"0.13.0","yq":"3.1.0"},"env":{"FIXED":"1","PATH":"/usr/bin:/bin:/usr/sbin","PYTEST_DISABLE_PLUGIN_AUTOLOAD":"1","PYTHONDONTWRITEBYTECODE":"1","PYTHONHASHSEED":"0"},"injected":["PYTHONHASHSEED","PYTHONDONTWRITEBYTECODE"]}');
INSERT INTO "document" VALUES(2,1,'origins','{"paths":["test_a.py"],"skip":[],"conftests":[],"together":true,"suites":{"test_a.py":{}},"requests":{},"groups":[]}');
INSERT INTO "document" VALUES(2,0,'judgement_in_brief','{"baseline":null,"failed":false,"newly_failed":false,"examples":{"new":[],"changed":[],"lost":[]},"new":0,"changed":0,"lost":0,"regressions":0,"red_since":null,"red_since_time":null,"accepted":0}');
INSERT INTO "document" VALUES(3,1,'option_origins','{"paths":"command_line","dir":"daemon","python":"command_line","timezone":"daemon","retries":"command_line","batch_mode":"command_line","series":"command_line"}');
INSERT INTO "document" VALUES(3,1,'project','{"dir":"@SCRATCH@/project","python":"@PYTHON@","injections":{"PYTHONHASHSEED":"0","PYTHONDONTWRITEBYTECODE":"1"},"fingerprint":{"system":{"host":"vm","kernel":"7.3.0-fc-v793","machine":"x86_64","os":"Debian GNU/Linux 12 (bookworm)","container":"docker","driver":null},"python":{"version":"3.11.2","path":"@PYTHON@"},"pytest":{"version":"7.2.1","plugins":{"pytest-cov":"4.0.0","pytest-rerunfailures":"10.2","pytest-subtests":"0.9.0","pytest-timeout":"2.1.0","pytest-xdist":"3.1.0"}},"torch":null,"triton":null,"checkout":{"path":"@SCRATCH@/project","commit":null,"dirty":null,"diff_sha256":null},"packages":{"argcomplete":"2.0.0","attrs":"22.2.0","blinker":"1.5","coverage":"6.5.0","crcmod":"1.7","cryptography":"38.0.4","dbus-python":"1.3.2","distro":"1.8.0","ephemeral-port-reserve":"1.1.4","execnet":"1.9.0","greenlet":"2.0.2","httplib2":"0.20.4","iniconfig":"1.1.1","lazr-restfulclient":"0.14.5","lazr-uri":"1.0.6","markupsafe":"2.1.2","more-itertools":"8.10.0","mypy":"1.0.1","mypy-extensions":"0.4.3","oauthlib":"3.2.2","packaging":"23.0","perf":"0.1","pip":"23.0.1","pluggy":"1.0.0+repack","psutil":"5.9.4","py":"1.11.0","pyflakes":"2.5.0","pygments":"2.14.0","pygobject":"3.42.2","pyjwt":"2.6.0","pyopenssl":"23.0.0","pyparsing":"3.0.9","pytest":"7.2.1","pytest-cov":"4.0.0","pytest-rerunfailures":"10.2","pytest-subtests":"0.9.0","pytest-timeout":"2.1.0","pytest-xdist":"3.1.0","python-apt":"2.6.0","pyyaml":"6.0","setuptools":"66.1.1","six":"1.16.0","toml":"0.10.2","typing-extensions":"4.4.0","wadllib":"1.3.6","watchdog":"2.2.1","wheel":"0.38.4","xmltodict":"0.13.0","yq":"3.1.0"}},"sources_sha256":"349b1f50b3abdb31958e7bb80793bb9ecf2ae30756b824b6ea6bf302ff17b4ac","gtest_repeat":0,"paths":["test_a.py"],"skip":[],"conftests":[],"guesses":["test_a.py"],"failure_rate":0,"variation":{"env":{}},"groups":[]}');
INSERT INTO "document" VALUES(3,1,'choice','{"paths":["test_a.py"],"wanted":["test_a.py::test_aborts"],"exclusions":[]}');
INSERT INTO "document" VALUES(3,1,'fingerprint','{"sha256":"1743c49af196f5b0855af8ac7636ba1c87d32e8f57120a69a4bdf51438c4457b","campaignd":"1.3.0","gpu":{"vendor":null,"arch":"cpu","buses":null},"system":{"host":"vm","kernel":"7.3.0-fc-v793","machine":"x86_64","os":"Debian GNU/Linux 12 (bookworm)","container":"docker","driver":null},"python":{"version":"3.11.2","path":"@PYTHON@"},"pytest":{"version":"7.2.1","plugins":{"pytest-cov":"4.0.0","pytest-rerunfailures":"10.2","pytest-subtests":"0.9.0","pytest-timeout":"2.1.0","pytest-xdist":"3.1.0"}},"torch":null,"triton":null,"checkout":{"path":"@SCRATCH@/project","commit":null,"dirty":null,"diff_sha256":null},"packages":{"argcomplete":"2.0.0","attrs":"22.2.0","blinker":"1.5","coverage":"6.5.0","crcmod":"1.7","cryptography":"38.0.4","dbus-python":"1.3.2","distro":"1.8.0","ephemeral-port-reserve":"1.1.4","execnet":"1.9.0","greenlet":"2.0.2","httplib2":"0.20.4","iniconfig":"1.1.1","lazr-restfulclient":"0.14.5","lazr-uri":"1.0.6","markupsafe":"2.1.2","more-itertools":"8.10.0","mypy":"1.0.1","mypy-extensions":"0.4.3","oauthlib":"3.2.2","packaging":"23.0","perf":"0.1","pip":"23.0.1","pluggy":"1.0.0+repack","psutil":"5.9.4","py":"1.11.0","pyflakes":"2.5.0","pygments":"2.14.0","pygobject":"3.42.2","pyjwt":"2.6.0","pyopenssl":"23.0.0","pyparsing":"3.0.9","pytest":"7.2.1","pytest-cov":"4.0.0","pytest-rerunfailures":"10.2","pytest-subtests":"0.9.0","pytest-timeout":"2.1.0","pytest-xdist":"3.1.0","python-apt":"2.6.0","pyyaml":"6.0","setuptools":"66.1.1","six":"1.16.0","toml":"0.10.2","typing-extensions":"4.4.0","wadllib":"1.3.6","watchdog":"2.2.1","wheel":"0.38.4","xmltodict":"0.13.0","yq":"3.1.0"},"env":{"PATH":"/usr/bin:/bin:/usr/sbin","PYTEST_DISABLE_PLUGIN_AUTOLOAD":"1","PYTHONDONTWRITEBYTECODE":"1","PYTHONHASHSEED":"0"},"injected":["PYTHONHASHSEED","PYTHONDONTWRITEBYTECODE"]}');
INSERT INTO "document" VALUES(3,1,'origins','{"paths":["test_a.py"],"skip":[],"conftests":[],"together":true,"suites":{"test_a.py":{}},"requests":{},"groups":[]}');
INSERT INTO "document" VALUES(3,0,'judgement_in_brief','{"baseline":2,"failed":true,"newly_failed":true,"examples":{"new":["test_a.py::test_aborts"],"changed":[],"lost":[]},"new":1,"changed":0,"lost":0,"regressions":1,"red_since":3,"red_since_time":"2026-12-31T11:07:05.437Z","accepted":0}');
INSERT INTO "document" VALUES(4,1,'session_failures','[{"run":1,"message":"@SCRATCH@/ci.log ends before pytest''s totals, so tests may not have run","traceback":null,"files":[]}]');
INSERT INTO "document" VALUES(5,1,'option_origins','{"paths":"command_line","dir":"daemon","python":"command_line","timezone":"daemon","batch_mode":"command_line"}');
INSERT INTO "document" VALUES(5,1,'project','{"dir":"@SCRATCH@/project","python":"@PYTHON@","injections":{"PYTHONHASHSEED":"0","PYTHONDONTWRITEBYTECODE":"1"},"fingerprint":{"system":{"host":"vm","kernel":"7.3.0-fc-v793","machine":"x86_64","os":"Debian GNU/Linux 12 (bookworm)","container":"docker","driver":null},"python":{"version":"3.11.2","path":"@PYTHON@"},"pytest":{"version":"7.2.1","plugins":{"pytest-cov":"4.0.0","pytest-rerunfailures":"10.2","pytest-subtests":"0.9.0","pytest-timeout":"2.1.0","pytest-xdist":"3.1.0"}},"torch":null,"triton":null,"checkout":{"path":"@SCRATCH@/project","commit":null,"dirty":null,"diff_sha256":null},"packages":{"argcomplete":"2.0.0","attrs":"22.2.0","blinker":"1.5","coverage":"6.5.0","crcmod":"1.7","cryptography":"38.0.4","dbus-python":"1.3.2","distro":"1.8.0","ephemeral-port-reserve":"1.1.4","execnet":"1.9.0","greenlet":"2.0.2","httplib2":"0.20.4","iniconfig":"1.1.1","lazr-restfulclient":"0.14.5","lazr-uri":"1.0.6","markupsafe":"2.1.2","more-itertools":"8.10.0","mypy":"1.0.1","mypy-extensions":"0.4.3","oauthlib":"3.2.2","packaging":"23.0","perf":"0.1","pip":"23.0.1","pluggy":"1.0.0+repack","psutil":"5.9.4","py":"1.11.0","pyflakes":"2.5.0","pygments":"2.14.0","pygobject":"3.42.2","pyjwt":"2.6.0","pyopenssl":"23.0.0","pyparsing":"3.0.9","pytest":"7.2.1","pytest-cov":"4.0.0","pytest-rerunfailures":"10.2","pytest-subtests":"0.9.0","pytest-timeout":"2.1.0","pytest-xdist":"3.1.0","python-apt":"2.6.0","pyyaml":"6.0","setuptools":"66.1.1","six":"1.16.0","toml":"0.10.2","typing-extensions":"4.4.0","wadllib":"1.3.6","watchdog":"2.2.1","wheel":"0.38.4","xmltodict":"0.13.0","yq":"3.1.0"}},"sources_sha256":"349b1f50b3abdb31958e7bb80793bb9ecf2ae30756b824b6ea6bf302ff17b4ac","gtest_repeat":0,"paths":["test_b.py"],"skip":[],"conftests":[],"guesses":["test_b.py"],"failure_rate":0,"variation":{"env":{}},"groups":[]}');
INSERT INTO "document" VALUES(5,1,'choice','{"paths":["test_b.py"],"exclusions":[]}');
INSERT INTO "document" VALUES(5,1,'fingerprint','{"sha256":"1743c49af196f5b0855af8ac7636ba1c87d32e8f57120a69a4bdf51438c4457b","campaignd":"1.3.0","gpu":{"vendor":null,"arch":"cpu","buses":null},"system":{"host":"vm","kernel":"7.3.0-fc-v793","machine":"x86_64","os":"Debian GNU/Linux 12 (bookworm)","container":"docker","driver":null},"python":{"version":"3.11.2","path":"@PYTHON@"},"pytest":{"version":"7.2.1","plugins":{"pytest-cov":"4.0.0","pytest-rerunfailures":"10.2","pytest-subtests":"0.9.0","pytest-timeout":"2.1.0","pytest-xdist":"3.1.0"}},"torch":null,"triton":null,"checkout":{"path":"@SCRATCH@/project","commit":null,"dirty":null,"diff_sha256":null},"packages":{"argcomplete":"2.0.0","attrs":"22.2.0","blinker":"1.5","coverage":"6.5.0","crcmod":"1.7","cryptography":"38.0.4","dbus-python":"1.3.2","distro":"1.8.0","ephemeral-port-reserve":"1.1.4","execnet":"1.9.0","greenlet":"2.0.2","httplib2":"0.20.4","iniconfig":"1.1.1","lazr-restfulclient":"0.14.5","lazr-uri":"1.0.6","markupsafe":"2.1.2","more-itertools":"8.10.0","mypy":"1.0.1","mypy-extensions":"0.4.3","oauthlib":"3.2.2","packaging":"23.0","perf":"0.1","pip":"23.0.1","pluggy":"1.0.0+repack","psutil":"5.9.4","py":"1.11.0","pyflakes":"2.5.0","pygments":"2.14.0","pygobject":"3.42.2","pyjwt":"2.6.0","pyopenssl":"23.0.0","pyparsing":"3.0.9","pytest":"7.2.1","pytest-cov":"4.0.0","pytest-rerunfailures":"10.2","pytest-subtests":"0.9.0","pytest-timeout":"2.1.0","pytest-xdist":"3.1.0","python-apt":"2.6.0","pyyaml":"6.0","setuptools":"66.1.1","six":"1.16.0","toml":"0.10.2","typing-extensions":"4.4.0","wadllib":"1.3.6","watchdog":"2.2.1","wheel":"0.38.4","xmltodict":"0.13.0","yq":"3.1.0"},"env":{"PATH":"/usr/bin:/bin:/usr/sbin","PYTEST_DISABLE_PLUGIN_AUTOLOAD":"1","PYTHONDONTWRITEBYTECODE":"1","PYTHONHASHSEED":"0"},"injected":["PYTHONHASHSEED","PYTHONDONTWRITEBYTECODE"]}');
INSERT INTO "document" VALUES(5,1,'origins','{"paths":["test_b.py"],"skip":[],"conftests":[],"together":true,"suites":{"test_b.py":{}},"requests":{},"groups":[]}');
CREATE TABLE duration (
	setting TEXT NOT NULL,
	nodeid TEXT NOT NULL,
	seconds REAL NOT NULL,
	PRIMARY KEY (setting, nodeid)
) WITHOUT ROWID;
INSERT INTO "duration" VALUES('cpu','test_a.py::test_aborts',0.0157);
INSERT INTO "duration" VALUES('cpu','test_a.py::test_fails',0.0155);
INSERT INTO "duration" VALUES('cpu','test_a.py::test_flakes',0.0009);
INSERT INTO "duration" VALUES('cpu','test_a.py::test_passes',0.0009);
INSERT INTO "duration" VALUES('cpu','test_a.py::test_skips',0.0009);
INSERT INTO "duration" VALUES('cpu','test_b.py::test_n[0]',0.001);
CREATE TABLE event (
	seq INTEGER PRIMARY KEY AUTOINCREMENT,
	campaign INTEGER NOT NULL,
	run INTEGER NOT NULL,
	time REAL NOT NULL,
	type TEXT NOT NULL,
	node INTEGER,
	data TEXT -- JSON
);
INSERT INTO "event" VALUES(1,1,1,1.79871522293373370168e+09,'state',NULL,'{"state":"discovering","reason":null,"detail":null}');
INSERT INTO "event" VALUES(2,1,1,1.79871522320523762701e+09,'log',NULL,'{"message":"found 6 tests in 1 file, 1 of them excluded"}');
INSERT INTO "event" VALUES(3,1,1,1.79871522320965075494e+09,'state',NULL,'{"state":"running","reason":null,"detail":null}');
INSERT INTO "event" VALUES(4,1,1,1.79871522333318090442e+09,'node_started',1,'{"slot":"cpu.0"}');
INSERT INTO "event" VALUES(5,1,1,1.79871522334358048436e+09,'attempt_finished',1,'{"outcome":"passed"}');
INSERT INTO "event" VALUES(6,1,1,1.79871522334393358234e+09,'node_finished',1,'{"outcome":"passed","duration":0.0009}');
INSERT INTO "event" VALUES(7,1,1,1.79871522334404444687e+09,'eta',NULL,'{"confidence":"low","basis":"4 from their class and suite","active_seconds":{"fast":0.0013,"point":0.0065,"conservative":0.5111},"finish":{"fast":"2026-12-31T11:07:03.345Z","point":"2026-12-31T11:07:03.351Z","conservative":"2026-12-31T11:07:03.855Z"},"done":1,"total":5,"elapsed":0.4104}');
INSERT INTO "event" VALUES(8,1,1,1.79871522334903192518e+09,'node_started',2,'{"slot":"cpu.0"}');
INSERT INTO "event" VALUES(9,1,1,1.79871522334915137295e+09,'attempt_finished',2,'{"outcome":"skipped"}');
INSERT INTO "event" VALUES(10,1,1,1.79871522334920167928e+09,'node_finished',2,'{"outcome":"skipped","duration":0.0009}');
INSERT INTO "event" VALUES(11,1,1,1.79871522334921574593e+09,'node_started',3,'{"slot":"cpu.0"}');
INSERT INTO "event" VALUES(12,1,1,1.79871522336022901531e+09,'attempt_finished',3,'{"outcome":"failed","excerpt":"AssertionError: assert not True +  where True = once(''flaked'')","again":true}');
INSERT INTO "event" VALUES(13,1,1,1.79871522375889706614e+09,'node_started',3,'{"slot":"cpu.0"}');
INSERT INTO "event" VALUES(14,1,1,1.79871522377305054661e+09,'attempt_finished',3,'{"outcome":"passed"}');
INSERT INTO "event" VALUES(15,1,1,1.79871522377313685422e+09,'node_finished',3,'{"outcome":"passed","duration":0.0009,"flaky":true}');
INSERT INTO "event" VALUES(16,1,1,1.79871522377317047121e+09,'node_started',4,'{"slot":"cpu.0"}');
INSERT INTO "event" VALUES(17,1,1,1.79871522378493571277e+09,'attempt_finished',4,'{"outcome":"failed","excerpt":"assert 1 == 2","again":true}');
INSERT INTO "event" VALUES(18,1,1,1.79871522379287934302e+09,'node_started',4,'{"slot":"cpu.0"}');
INSERT INTO "event" VALUES(19,1,1,1.7987152238148856163e+09,'attempt_finished',4,'{"outcome":"failed"}');
INSERT INTO "event" VALUES(20,1,1,1.79871522381530904769e+09,'node_finished',4,'{"outcome":"failed","duration":0.0117,"signature":"assert N == N","excerpt":"assert 1 == 2"}');
INSERT INTO "event" VALUES(21,1,1,1.79871522382884240151e+09,'node_started',5,'{"slot":"cpu.0"}');
INSERT INTO "event" VALUES(22,1,1,1.79871522384510898594e+09,'attempt_finished',5,'{"outcome":"failed","cause":"SIGABRT","excerpt":"the process ended with SIGABRT","again":true}');
INSERT INTO "event" VALUES(23,1,1,1.79871522405716657636e+09,'node_started',5,'{"slot":"cpu.0"}');
INSERT INTO "event" VALUES(24,1,1,1.79871522407707762716e+09,'attempt_finished',5,'{"outcome":"failed","cause":"SIGABRT"}');
INSERT INTO "event" VALUES(25,1,1,1.79871522407718729972e+09,'node_finished',5,'{"outcome":"failed","duration":0.0194,"signature":"SIGABRT","excerpt":"the process ended with SIGABRT"}');
INSERT INTO "event" VALUES(26,1,1,1.79871522409451127053e+09,'state',NULL,'{"state":"completed","reason":null,"detail":null}');
INSERT INTO "event" VALUES(27,1,2,1.79871522420944976805e+09,'state',NULL,'{"state":"discovering","reason":null,"detail":null}');
INSERT INTO "event" VALUES(28,1,2,1.79871522461706066136e+09,'log',NULL,'{"message":"found 2 tests in 1 file"}');
INSERT INTO "event" VALUES(29,1,2,1.79871522462198734281e+09,'eta',NULL,'{"confidence":"low","basis":"2 from their own history (x1.00)","active_seconds":{"fast":0.016,"point":0.0311,"conservative":0.5023},"finish":{"fast":"2026-12-31T11:07:04.638Z","point":"2026-12-31T11:07:04.653Z","conservative":"2026-12-31T11:07:05.124Z"},"done":0,"total":2,"elapsed":0.4126}');
INSERT INTO "event" VALUES(30,1,2,1.79871522462200260166e+09,'state',NULL,'{"state":"running","reason":null,"detail":null}');
INSERT INTO "event" VALUES(31,1,2,1.79871522462755727761e+09,'node_started',4,'{"slot":"cpu.0"}');
INSERT INTO "event" VALUES(32,1,2,1.7987152246533851624e+09,'attempt_finished',4,'{"outcome":"failed","excerpt":"assert 1 == 2","again":true}');
INSERT INTO "event" VALUES(33,1,2,1.79871522467360281946e+09,'node_started',4,'{"slot":"cpu.0"}');
INSERT INTO "event" VALUES(34,1,2,1.79871522468670296673e+09,'attempt_finished',4,'{"outcome":"failed"}');
INSERT INTO "event" VALUES(35,1,2,1.79871522468685817721e+09,'node_finished',4,'{"outcome":"failed","duration":0.0155,"signature":"assert N == N","excerpt":"assert 1 == 2"}');
INSERT INTO "event" VALUES(36,1,2,1.7987152247931911946e+09,'node_started',5,'{"slot":"cpu.0"}');
INSERT INTO "event" VALUES(37,1,2,1.79871522479325366026e+09,'attempt_finished',5,'{"outcome":"passed"}');
INSERT INTO "event" VALUES(38,1,2,1.7987152247933235168e+09,'node_finished',5,'{"outcome":"passed","duration":0.0006}');
INSERT INTO "event" VALUES(39,1,2,1.79871522484460425374e+09,'state',NULL,'{"state":"completed","reason":null,"detail":null}');
INSERT INTO "event" VALUES(40,1,1,1.79871522487801265713e+09,'correction',NULL,'{"message":"test_a.py::test_skips is corrected from skipped to xfailed: on purpose"}');
INSERT INTO "event" VALUES(41,2,1,1.79871522499874782565e+09,'state',NULL,'{"state":"discovering","reason":null,"detail":null}');
INSERT INTO "event" VALUES(42,2,1,1.7987152252012794018e+09,'log',NULL,'{"message":"found 1 test in 1 file"}');
INSERT INTO "event" VALUES(43,2,1,1.79871522520632433892e+09,'eta',NULL,'{"confidence":"low","basis":"1 from their own history (x1.00)","active_seconds":{"fast":0.0003,"point":0.0006,"conservative":0.2357},"finish":{"fast":"2026-12-31T11:07:05.207Z","point":"2026-12-31T11:07:05.207Z","conservative":"2026-12-31T11:07:05.442Z"},"done":0,"total":1,"elapsed":0.2076}');
INSERT INTO "event" VALUES(44,2,1,1.79871522520633959768e+09,'state',NULL,'{"state":"running","reason":null,"detail":null}');
INSERT INTO "event" VALUES(45,2,1,1.79871522520924353606e+09,'node_started',7,'{"slot":"cpu.0"}');
INSERT INTO "event" VALUES(46,2,1,1.79871522521030688282e+09,'attempt_finished',7,'{"outcome":"passed"}');
INSERT INTO "event" VALUES(47,2,1,1.79871522521038269999e+09,'node_finished',7,'{"outcome":"passed","duration":0.0009}');
INSERT INTO "event" VALUES(48,2,1,1.79871522528296041488e+09,'state',NULL,'{"state":"completed","reason":null,"detail":null}');
INSERT INTO "event" VALUES(49,3,1,1.79871522543763184549e+09,'state',NULL,'{"state":"discovering","reason":null,"detail":null}');
INSERT INTO "event" VALUES(50,3,1,1.79871522563090443613e+09,'log',NULL,'{"message":"found 1 test in 1 file"}');
INSERT INTO "event" VALUES(51,3,1,1.7987152256336672306e+09,'eta',NULL,'{"confidence":"low","basis":"1 from their own history (x1.00)","active_seconds":{"fast":0.0004,"point":0.0009,"conservative":0.1762},"finish":{"fast":"2026-12-31T11:07:05.634Z","point":"2026-12-31T11:07:05.635Z","conservative":"2026-12-31T11:07:05.810Z"},"done":0,"total":1,"elapsed":0.1961}');
INSERT INTO "event" VALUES(52,3,1,1.79871522563368177417e+09,'state',NULL,'{"state":"running","reason":null,"detail":null}');
INSERT INTO "event" VALUES(53,3,1,1.79871522563714027406e+09,'node_started',8,'{"slot":"cpu.0"}');
INSERT INTO "event" VALUES(54,3,1,1.79871522565372872351e+09,'attempt_finished',8,'{"outcome":"failed","cause":"SIGABRT"}');
INSERT INTO "event" VALUES(55,3,1,1.79871522565386295316e+09,'node_finished',8,'{"outcome":"failed","duration":0.0157,"signature":"SIGABRT","excerpt":"the process ended with SIGABRT"}');
INSERT INTO "event" VALUES(56,3,1,1.79871522567588400841e+09,'state',NULL,'{"state":"completed","reason":null,"detail":null}');
INSERT INTO "event" VALUES(57,4,1,1.79871522573848509783e+09,'log',NULL,'{"message":"@SCRATCH@/ci.log: there is no totals line, so results may be missing (the log is cut short, or pytest died or ran with -qq); the log names 1 failed"}');
INSERT INTO "event" VALUES(58,4,1,1.79871522573849964145e+09,'log',NULL,'{"message":"@SCRATCH@/ci.log ends before pytest''s totals, so tests may not have run"}');
INSERT INTO "event" VALUES(59,4,1,1.79871522573850274083e+09,'state',NULL,'{"state":"completed"}');
INSERT INTO "event" VALUES(60,5,1,1.79871522587362980835e+09,'state',NULL,'{"state":"discovering","reason":null,"detail":null}');
INSERT INTO "event" VALUES(61,5,1,1.79871522617292356493e+09,'log',NULL,'{"message":"found 3 tests in 1 file"}');
INSERT INTO "event" VALUES(62,5,1,1.79871522617804455754e+09,'state',NULL,'{"state":"running","reason":null,"detail":null}');
INSERT INTO "event" VALUES(63,5,1,1.7987152261793861389e+09,'node_started',10,'{"slot":"cpu.0"}');
INSERT INTO "event" VALUES(64,5,1,1.79871522618971610074e+09,'attempt_finished',10,'{"outcome":"passed"}');
INSERT INTO "event" VALUES(65,5,1,1.79871522618984436983e+09,'node_finished',10,'{"outcome":"passed","duration":0.001}');
INSERT INTO "event" VALUES(66,5,1,1.79871522618995451927e+09,'eta',NULL,'{"confidence":"low","basis":"2 from their class and suite","active_seconds":{"fast":0.0005,"point":0.003,"conservative":0.3565},"finish":{"fast":"2026-12-31T11:07:06.190Z","point":"2026-12-31T11:07:06.193Z","conservative":"2026-12-31T11:07:06.546Z"},"done":1,"total":3,"elapsed":0.3163}');
INSERT INTO "event" VALUES(67,5,1,1.79871522619147396083e+09,'node_started',11,'{"slot":"cpu.0"}');
INSERT INTO "event" VALUES(68,5,1,1.79871522635949206356e+09,'attempt_finished',11,'{"outcome":"interrupted","cause":"pause","again":true}');
INSERT INTO "event" VALUES(69,5,1,1.79871522637015271188e+09,'state',NULL,'{"state":"paused","reason":null,"detail":null}');
CREATE TABLE hazard (
	arch TEXT NOT NULL,
	nodeid TEXT NOT NULL,
	cause TEXT NOT NULL,
	PRIMARY KEY (arch, nodeid)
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
, commits TEXT);
INSERT INTO "night" VALUES(2,'each',1.79871522499782013891e+09,0,1,1,1,0,NULL,'1p','[]',NULL);
INSERT INTO "night" VALUES(3,'each',1.79871522543678259847e+09,0,1,1,1,1,3,'1f','[[0,"SIGABRT"]]',NULL);
CREATE TABLE node (
	id INTEGER PRIMARY KEY,
	campaign INTEGER NOT NULL,
	suite INTEGER NOT NULL,
	nodeid TEXT NOT NULL,
	UNIQUE (campaign, nodeid)
);
INSERT INTO "node" VALUES(1,1,1,'test_a.py::test_passes');
INSERT INTO "node" VALUES(2,1,1,'test_a.py::test_skips');
INSERT INTO "node" VALUES(3,1,1,'test_a.py::test_flakes');
INSERT INTO "node" VALUES(4,1,1,'test_a.py::test_fails');
INSERT INTO "node" VALUES(5,1,1,'test_a.py::test_aborts');
INSERT INTO "node" VALUES(6,1,1,'test_a.py::test_excluded');
INSERT INTO "node" VALUES(7,2,2,'test_a.py::test_aborts');
INSERT INTO "node" VALUES(8,3,3,'test_a.py::test_aborts');
INSERT INTO "node" VALUES(9,4,4,'test_a.py::test_fails');
INSERT INTO "node" VALUES(10,5,5,'test_b.py::test_n[0]');
INSERT INTO "node" VALUES(11,5,5,'test_b.py::test_n[1]');
INSERT INTO "node" VALUES(12,5,5,'test_b.py::test_n[2]');
CREATE TABLE note (
	id INTEGER PRIMARY KEY,
	campaign INTEGER NOT NULL,
	time REAL NOT NULL,
	nodeid TEXT,
	signature TEXT,
	owner TEXT,
	link TEXT,
	text TEXT
, run INTEGER, confidence TEXT, coarse_until INTEGER);
INSERT INTO "note" VALUES(1,1,1.7987152248731784821e+09,NULL,'assert N == N','kernels',NULL,'Known',NULL,NULL,NULL);
CREATE TABLE recurrence (
	series TEXT PRIMARY KEY,
	options TEXT NOT NULL, -- JSON
	due_at REAL NOT NULL
) WITHOUT ROWID;
CREATE TABLE result (
	campaign INTEGER NOT NULL,
	run INTEGER NOT NULL,
	node INTEGER NOT NULL,
	position INTEGER NOT NULL DEFAULT 0, -- the order in which the run takes its tests
	serial INTEGER NOT NULL DEFAULT 0,
	outcome TEXT NOT NULL DEFAULT 'pending',
	flaky INTEGER NOT NULL DEFAULT 0,
	attempt INTEGER, -- the one that the verdict quotes
	attempts INTEGER NOT NULL DEFAULT 0,
	expected REAL, -- what the history said before this run replaced it
	source INTEGER, -- in the latest view: the run that it comes from
	decided REAL, -- when the verdict came; or, while lease is 2, when the test started
	cause TEXT, -- these two are for an exclusion or a correction, which have no attempt
	message TEXT, lease TEXT,
	PRIMARY KEY (campaign, run, node)
) WITHOUT ROWID;
INSERT INTO "result" VALUES(1,0,1,0,0,'passed',0,1,1,-1.0,1,1.79871522334359216685e+09,NULL,NULL,NULL);
INSERT INTO "result" VALUES(1,0,2,1,0,'xfailed',0,2,1,-1.0,1,1.79871522487760758402e+09,'corrected','on purpose',NULL);
INSERT INTO "result" VALUES(1,0,3,2,0,'passed',1,4,2,-1.0,1,1.79871522377306509023e+09,NULL,NULL,NULL);
INSERT INTO "result" VALUES(1,0,4,3,0,'failed',0,9,2,1.1699999682605266571e-02,2,1.79871522468671917911e+09,NULL,NULL,NULL);
INSERT INTO "result" VALUES(1,0,5,4,0,'passed',0,11,1,1.94000005722045898437e-02,2,1.79871522479325842858e+09,NULL,NULL,NULL);
INSERT INTO "result" VALUES(1,0,6,5,0,'excluded',0,NULL,0,NULL,NULL,NULL,'excluded','given to --exclude',NULL);
INSERT INTO "result" VALUES(1,1,1,0,0,'passed',0,1,1,-1.0,1,1.79871522334359216685e+09,NULL,NULL,NULL);
INSERT INTO "result" VALUES(1,1,2,1,0,'skipped',0,2,1,-1.0,1,1.7987152233491551876e+09,NULL,NULL,NULL);
INSERT INTO "result" VALUES(1,1,3,2,0,'passed',1,4,2,-1.0,1,1.79871522377306509023e+09,NULL,NULL,NULL);
INSERT INTO "result" VALUES(1,1,4,3,0,'failed',0,5,2,-1.0,1,1.79871522381489944457e+09,NULL,NULL,NULL);
INSERT INTO "result" VALUES(1,1,5,4,0,'failed',0,7,2,-1.0,1,1.798715224077092886e+09,NULL,NULL,NULL);
INSERT INTO "result" VALUES(1,1,6,5,0,'excluded',0,NULL,0,NULL,NULL,NULL,'excluded','given to --exclude',NULL);
INSERT INTO "result" VALUES(1,2,4,0,0,'failed',0,9,2,1.1699999682605266571e-02,2,1.79871522468671917911e+09,NULL,NULL,NULL);
INSERT INTO "result" VALUES(1,2,5,1,0,'passed',0,11,1,1.94000005722045898437e-02,2,1.79871522479325842858e+09,NULL,NULL,NULL);
INSERT INTO "result" VALUES(2,0,7,-2000000,0,'passed',0,12,1,6.00000028498470783233e-04,1,1798715225.21032,NULL,NULL,NULL);
INSERT INTO "result" VALUES(2,1,7,-2000000,0,'passed',0,12,1,6.00000028498470783233e-04,1,1798715225.21032,NULL,NULL,NULL);
INSERT INTO "result" VALUES(3,0,8,-2000000,0,'failed',0,13,1,8.99999984540045261383e-04,1,1.79871522565374708175e+09,NULL,NULL,NULL);
INSERT INTO "result" VALUES(3,1,8,-2000000,0,'failed',0,13,1,8.99999984540045261383e-04,1,1.79871522565374708175e+09,NULL,NULL,NULL);
INSERT INTO "result" VALUES(4,0,9,0,0,'failed',0,14,1,-1.0,1,1.79871522573824048039e+09,NULL,NULL,NULL);
INSERT INTO "result" VALUES(4,1,9,0,0,'failed',0,14,1,-1.0,1,1.79871522573824048039e+09,NULL,NULL,NULL);
INSERT INTO "result" VALUES(5,0,10,-2000000,0,'passed',0,15,1,-1.0,1,1.79871522618973326678e+09,NULL,NULL,NULL);
INSERT INTO "result" VALUES(5,0,11,-1999999,0,'pending',0,NULL,0,NULL,NULL,NULL,NULL,NULL,NULL);
INSERT INTO "result" VALUES(5,0,12,-1999998,0,'pending',0,NULL,0,NULL,NULL,NULL,NULL,NULL,NULL);
INSERT INTO "result" VALUES(5,1,10,-2000000,0,'passed',0,15,1,-1.0,1,1.79871522618973326678e+09,NULL,NULL,NULL);
INSERT INTO "result" VALUES(5,1,11,-1999999,0,'pending',0,NULL,0,NULL,NULL,NULL,NULL,NULL,NULL);
INSERT INTO "result" VALUES(5,1,12,-1999998,0,'pending',0,NULL,0,NULL,NULL,NULL,NULL,NULL,NULL);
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
	memory TEXT NOT NULL DEFAULT '{}', parent INTEGER, is_digested INTEGER NOT NULL DEFAULT 0, -- JSON: what the engine must know after a restart
	PRIMARY KEY (campaign, number)
);
INSERT INTO "run" VALUES(1,1,'primary','completed',NULL,NULL,1.79871522293276643752e+09,1.79871522409433507914e+09,'1c4b40e72493889486d2aa39b430c8cf70fd48d81bb0de794d55c096931536e0','cpu','94d3cfe0a6d51e7b4f802bce2f461664f352a31396de45a08b21894082b86cd8',NULL,'{"batch_mode":"file","python":"@PYTHON@","retries":1,"exclude":["test_a.py::test_excluded"],"paths":["test_a.py"],"timezone":"UTC","dir":"@SCRATCH@/project"}','{"placement":{"kind":"cpu","wanted":1,"arch":"cpu","buses":[]},"avoided_hosts":[],"intent":"go","pause_until":0,"submitted_at":1798715222.8454,"ignore_window_until":0,"late_exclusions":[],"sites":[],"streaks":[{"slot":"cpu.0","aborts":1,"timeouts":0}],"trips":0,"deferred":[],"boot_id":"@BOOT_ID@","warned_of_hazards":true,"known_hosts":[],"odd_hosts":[],"last_trial":0,"unread":[],"found_jobs":0,"measured_seconds":0,"job_seconds":0,"slot_seconds":{"tests":0.1558,"startup":0.9759,"checks":0,"idle":0.012},"failures":[{"nodeid":"test_a.py::test_fails","outcome":"failed","signature":"assert N == N","excerpt":"assert 1 == 2"},{"nodeid":"test_a.py::test_aborts","outcome":"failed","signature":"SIGABRT","excerpt":"the process ended with SIGABRT"}]}',NULL,1);
INSERT INTO "run" VALUES(1,2,'rerun','completed',NULL,NULL,1.79871522420878362656e+09,1.79871522484451913832e+09,'1ef7fdb6c2b5d74b2f8620069d88d84d94619bd936e8da41d96351ad0e80832a','cpu','c1b2a414c4d144ad7d2e88e4ab49ba157f6ec5c290b1380c0c83f6b4734357ee',NULL,'{"batch_mode":"file","python":"@PYTHON@","retries":1,"timezone":"UTC","dir":"@SCRATCH@/project","env":["FIXED=1"]}','{"placement":{"kind":"cpu","wanted":1,"arch":"cpu","buses":[]},"avoided_hosts":[],"intent":"go","pause_until":0,"submitted_at":1798715224.1066,"ignore_window_until":0,"late_exclusions":[],"sites":[],"streaks":[{"slot":"cpu.0","aborts":0,"timeouts":0}],"trips":0,"deferred":[],"boot_id":"@BOOT_ID@","warned_of_hazards":true,"known_hosts":[],"odd_hosts":[],"last_trial":0,"unread":[],"found_jobs":0,"measured_seconds":0,"job_seconds":0,"slot_seconds":{"tests":0.0867,"startup":0.4908,"checks":0,"idle":0.0558},"failures":[{"nodeid":"test_a.py::test_fails","outcome":"failed","signature":"assert N == N","excerpt":"assert 1 == 2"}]}',NULL,1);
INSERT INTO "run" VALUES(2,1,'primary','completed',NULL,NULL,1798715224.99782,1.79871522528292894366e+09,'e8ddf9ff92e9a1cd6a67041ab8632e18d93684e781106658410dcf47e458dd57','cpu','c1b2a414c4d144ad7d2e88e4ab49ba157f6ec5c290b1380c0c83f6b4734357ee',NULL,'{"python":"@PYTHON@","series":"each","batch_mode":"runner","paths":["test_a.py::test_aborts"],"timezone":"UTC","env":["FIXED=1"],"dir":"@SCRATCH@/project"}','{"placement":{"kind":"cpu","wanted":1,"arch":"cpu","buses":[]},"avoided_hosts":[],"intent":"go","pause_until":0,"submitted_at":1798715224.8885,"ignore_window_until":0,"late_exclusions":[],"sites":[],"streaks":[{"slot":"cpu.0","aborts":0,"timeouts":0}],"trips":0,"deferred":[],"boot_id":"@BOOT_ID@","warned_of_hazards":true,"known_hosts":[],"odd_hosts":[],"last_trial":0,"unread":[],"is_judged":true,"found_jobs":0,"measured_seconds":0,"job_seconds":0,"slot_seconds":{"tests":0.0638,"startup":0.2009,"checks":0,"idle":0.0067},"failures":[]}',NULL,1);
INSERT INTO "run" VALUES(3,1,'primary','completed',NULL,NULL,1.79871522543678236008e+09,1798715225.67585,'e8ddf9ff92e9a1cd6a67041ab8632e18d93684e781106658410dcf47e458dd57','cpu','94d3cfe0a6d51e7b4f802bce2f461664f352a31396de45a08b21894082b86cd8',NULL,'{"python":"@PYTHON@","series":"each","batch_mode":"runner","retries":0,"paths":["test_a.py::test_aborts"],"timezone":"UTC","dir":"@SCRATCH@/project"}','{"placement":{"kind":"cpu","wanted":1,"arch":"cpu","buses":[]},"avoided_hosts":[],"intent":"go","pause_until":0,"submitted_at":1798715225.3215,"ignore_window_until":0,"late_exclusions":[],"sites":[],"streaks":[{"slot":"cpu.0","aborts":1,"timeouts":0}],"trips":0,"deferred":[],"boot_id":"@BOOT_ID@","warned_of_hazards":true,"known_hosts":[],"odd_hosts":[],"last_trial":0,"unread":[],"is_judged":true,"found_jobs":0,"measured_seconds":0,"job_seconds":0,"slot_seconds":{"tests":0.0204,"startup":0.1867,"checks":0,"idle":0.0094},"failures":[{"nodeid":"test_a.py::test_aborts","outcome":"failed","signature":"SIGABRT","excerpt":"the process ended with SIGABRT"}]}',NULL,1);
INSERT INTO "run" VALUES(4,1,'import','completed',NULL,NULL,1.79871522573838496213e+09,1.79871522573842716223e+09,'256b6b7e2f49bdf9592d31e7c9e912bfb1a22efebe1fd7e4f08079c0cae5e4b8','imported','imported d1cf4f0bb399389c',NULL,'{"files":["@SCRATCH@/ci.log"],"revision":null}','{}',NULL,1);
INSERT INTO "run" VALUES(5,1,'primary','paused',NULL,NULL,1.79871522587274861332e+09,NULL,'20a03499746f55e3c1dca159a345f94e74706eb21e66c8ac6e1bc70fdf6a7473','cpu','94d3cfe0a6d51e7b4f802bce2f461664f352a31396de45a08b21894082b86cd8',NULL,'{"python":"@PYTHON@","batch_mode":"runner","paths":["test_b.py"],"timezone":"UTC","dir":"@SCRATCH@/project"}','{"placement":{"kind":"cpu","wanted":1,"arch":"cpu","buses":[]},"avoided_hosts":[],"intent":"pause","urgent":true,"pause_until":0,"submitted_at":1798715225.749,"ignore_window_until":0,"late_exclusions":[],"sites":[],"streaks":[{"slot":"cpu.0","aborts":0,"timeouts":0}],"trips":0,"deferred":[],"boot_id":"@BOOT_ID@","warned_of_hazards":true,"known_hosts":[],"odd_hosts":[],"last_trial":0,"unread":[],"found_jobs":0,"measured_seconds":0,"job_seconds":0,"slot_seconds":{"tests":0.1816,"startup":0.2918,"checks":0,"idle":0.0127},"failures":[]}',NULL,0);
CREATE TABLE series_test (
	series TEXT NOT NULL,
	number INTEGER NOT NULL,
	nodeid TEXT NOT NULL, -- with its secrets masked
	digest TEXT, -- only if something is masked: the SHA-256 of the real id
	is_outside INTEGER NOT NULL, -- it stands for a failure outside the tests
	PRIMARY KEY (series, number)
) WITHOUT ROWID;
INSERT INTO "series_test" VALUES('each',0,'test_a.py::test_aborts',NULL,0);
CREATE TABLE solitary (
	arch TEXT NOT NULL,
	nodeid TEXT NOT NULL,
	PRIMARY KEY (arch, nodeid)
) WITHOUT ROWID;
CREATE TABLE stretch (
	id INTEGER PRIMARY KEY,
	campaign INTEGER NOT NULL,
	run INTEGER NOT NULL,
	began REAL NOT NULL,
	seconds REAL NOT NULL DEFAULT 0, -- by the monotonic clock
	ended_by TEXT -- the state or reason that followed
);
INSERT INTO "stretch" VALUES(1,1,1,1.79871522293371915819e+09,1.16075565700157312676e+00,'completed');
INSERT INTO "stretch" VALUES(2,1,2,1.79871522420944190022e+09,6.35158700999454595148e-01,'completed');
INSERT INTO "stretch" VALUES(3,2,1,1.79871522499873661999e+09,0.274846054999216,'completed');
INSERT INTO "stretch" VALUES(4,3,1,1.79871522543762373926e+09,2.31304951994388829916e-01,'completed');
INSERT INTO "stretch" VALUES(5,5,1,1.79871522587362480164e+09,4.96527096001955214887e-01,'paused');
CREATE TABLE suite (
	id INTEGER PRIMARY KEY,
	campaign INTEGER NOT NULL,
	path TEXT NOT NULL,
	note TEXT, -- why it has no tests
	UNIQUE (campaign, path)
);
INSERT INTO "suite" VALUES(1,1,'test_a.py',NULL);
INSERT INTO "suite" VALUES(2,2,'test_a.py',NULL);
INSERT INTO "suite" VALUES(3,3,'test_a.py',NULL);
INSERT INTO "suite" VALUES(4,4,'test_a.py',NULL);
INSERT INTO "suite" VALUES(5,5,'test_b.py',NULL);
CREATE TABLE tally (
	campaign INTEGER NOT NULL,
	run INTEGER NOT NULL,
	outcome TEXT NOT NULL,
	nodes INTEGER NOT NULL,
	flaky INTEGER NOT NULL,
	PRIMARY KEY (campaign, run, outcome)
) WITHOUT ROWID;
INSERT INTO "tally" VALUES(1,0,'excluded',1,0);
INSERT INTO "tally" VALUES(1,0,'failed',1,0);
INSERT INTO "tally" VALUES(1,0,'passed',3,1);
INSERT INTO "tally" VALUES(1,0,'pending',0,0);
INSERT INTO "tally" VALUES(1,0,'skipped',0,0);
INSERT INTO "tally" VALUES(1,0,'xfailed',1,0);
INSERT INTO "tally" VALUES(1,1,'excluded',1,0);
INSERT INTO "tally" VALUES(1,1,'failed',2,0);
INSERT INTO "tally" VALUES(1,1,'passed',2,1);
INSERT INTO "tally" VALUES(1,1,'pending',0,0);
INSERT INTO "tally" VALUES(1,1,'skipped',1,0);
INSERT INTO "tally" VALUES(1,2,'failed',1,0);
INSERT INTO "tally" VALUES(1,2,'passed',1,0);
INSERT INTO "tally" VALUES(1,2,'pending',0,0);
INSERT INTO "tally" VALUES(2,0,'passed',1,0);
INSERT INTO "tally" VALUES(2,0,'pending',0,0);
INSERT INTO "tally" VALUES(2,1,'passed',1,0);
INSERT INTO "tally" VALUES(2,1,'pending',0,0);
INSERT INTO "tally" VALUES(3,0,'failed',1,0);
INSERT INTO "tally" VALUES(3,0,'pending',0,0);
INSERT INTO "tally" VALUES(3,1,'failed',1,0);
INSERT INTO "tally" VALUES(3,1,'pending',0,0);
INSERT INTO "tally" VALUES(4,0,'failed',1,0);
INSERT INTO "tally" VALUES(4,0,'pending',0,0);
INSERT INTO "tally" VALUES(4,1,'failed',1,0);
INSERT INTO "tally" VALUES(4,1,'pending',0,0);
INSERT INTO "tally" VALUES(5,0,'passed',1,0);
INSERT INTO "tally" VALUES(5,0,'pending',2,0);
INSERT INTO "tally" VALUES(5,1,'passed',1,0);
INSERT INTO "tally" VALUES(5,1,'pending',2,0);
CREATE TABLE track_record (
	setting TEXT NOT NULL,
	nodeid TEXT NOT NULL,
	verdicts INTEGER NOT NULL DEFAULT 0, -- how many it has had, up to 16
	failures INTEGER NOT NULL DEFAULT 0, -- a bit for each of those, the newest lowest
	waits INTEGER NOT NULL DEFAULT 0, -- how many runs in a row have left it not_run
	cut_after REAL NOT NULL DEFAULT 0, -- the longest that it ran in those, in seconds
	PRIMARY KEY (setting, nodeid)
) WITHOUT ROWID;
INSERT INTO "track_record" VALUES('cpu','test_a.py::test_aborts',4,9,0,0.0);
INSERT INTO "track_record" VALUES('cpu','test_a.py::test_fails',2,3,0,0.0);
INSERT INTO "track_record" VALUES('cpu','test_a.py::test_flakes',1,0,0,0.0);
INSERT INTO "track_record" VALUES('cpu','test_a.py::test_passes',1,0,0,0.0);
INSERT INTO "track_record" VALUES('cpu','test_a.py::test_skips',1,0,0,0.0);
INSERT INTO "track_record" VALUES('cpu','test_b.py::test_n[0]',1,0,0,0.0);
INSERT INTO "track_record" VALUES('imported','test_a.py::test_fails',1,1,0,0.0);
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
CREATE INDEX attempt_by_node ON attempt (node);
CREATE INDEX attempt_unsettled ON attempt (run) WHERE NOT settled;
CREATE INDEX batch_by_run ON batch (campaign, run);
CREATE INDEX stretch_by_run ON stretch (campaign, run);
CREATE INDEX event_by_campaign ON event (campaign);
CREATE INDEX event_of_run ON event (campaign, type) WHERE node IS NULL;
CREATE INDEX campaign_by_series ON campaign (series) WHERE series IS NOT NULL;
CREATE INDEX digest_by_run ON digest (campaign, run);
CREATE INDEX night_by_series ON night (series);
CREATE INDEX night_to_judge ON night (campaign) WHERE changes != judged_changes;
CREATE TRIGGER night_begins AFTER UPDATE OF series ON campaign WHEN new.series IS NOT NULL BEGIN
	INSERT INTO night (campaign, series, began) VALUES (new.id, new.series, coalesce(new.planned_at, new.created))
	ON CONFLICT DO NOTHING;
END;
CREATE TRIGGER night_is_removed AFTER UPDATE OF series ON campaign WHEN new.series IS NULL BEGIN
	DELETE FROM night WHERE campaign = new.id AND marks IS NULL;
	UPDATE night SET is_removed = 1 WHERE campaign = new.id;
END;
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
CREATE INDEX attempt_not_passed ON attempt (node) WHERE outcome NOT IN ('passed', 'skipped', 'xfailed');
CREATE TRIGGER track_record_grows AFTER UPDATE OF outcome ON result
WHEN new.run > 0 AND old.outcome = 'pending' AND new.outcome NOT IN ('pending', 'excluded')
BEGIN
	INSERT INTO track_record
	SELECT coalesce(setting, 'imported'), nodeid,
		new.outcome NOT IN ('missed', 'not_run'),
		new.outcome IN ('failed', 'error', 'timedout'),
		new.outcome = 'not_run',
		iif(new.outcome = 'not_run', coalesce((SELECT max(duration) FROM attempt WHERE node = new.node AND run = new.run), 0), 0)
	FROM node LEFT JOIN run ON run.campaign = new.campaign AND number = new.run
	WHERE node.id = new.node AND coalesce(kind, 'import') IN ('primary', 'rerun', 'import')
	ON CONFLICT DO UPDATE SET
		verdicts = min(verdicts + excluded.verdicts, 16),
		failures = ((failures << excluded.verdicts) | excluded.failures) & 65535,
		-- A test that is cut off for the second time has had its turn. One that hangs would otherwise block every run.
		waits = iif(excluded.waits AND NOT (cut_after > 0 AND excluded.cut_after > 0), waits + 1, 0),
		cut_after = iif(excluded.waits, max(cut_after, excluded.cut_after), 0);
END;
CREATE TRIGGER night_keeps_commits AFTER UPDATE OF is_removed ON night WHEN new.is_removed AND new.commits IS NULL BEGIN
	UPDATE night SET commits = (
		SELECT json_object(
			'checkout', json_object('commit', json_extract(body, '$.checkout.commit'),
				'dirty', json(iif(json_extract(body, '$.checkout.dirty'), 'true', 'false'))),
			'torch', json_object('commit', json_extract(body, '$.torch.commit')),
			'triton', json_object('commit', json_extract(body, '$.triton.commit')))
		FROM document WHERE document.campaign = new.campaign AND run = 1 AND name = 'fingerprint' AND json_valid(body))
	WHERE campaign = new.campaign;
END;
DELETE FROM "sqlite_sequence";
INSERT INTO "sqlite_sequence" VALUES('campaign',5);
INSERT INTO "sqlite_sequence" VALUES('event',69);
INSERT INTO "sqlite_sequence" VALUES('batch',11);
COMMIT;
