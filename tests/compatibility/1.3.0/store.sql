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
INSERT INTO "attempt" VALUES(1,1,1,1,1,0,'passed',NULL,1798722251.3056,0.0009,'cpu.0','vm',NULL,NULL,NULL,0,300.0);
INSERT INTO "attempt" VALUES(2,1,2,1,1,0,'skipped',NULL,1798722251.3207,0.0011,'cpu.0','vm','skipIfRocm',NULL,NULL,0,300.0);
INSERT INTO "attempt" VALUES(3,1,3,1,1,0,'failed',NULL,1798722251.3209,0.0167,'cpu.0','vm','AssertionError: assert not True
 +  where True = once(''flaked'')','>   def test_flakes(): assert not once("flaked")
E   AssertionError: assert not True
E    +  where True = once(''flaked'')

test_a.py:17: AssertionError',NULL,0,300.0);
INSERT INTO "attempt" VALUES(4,1,3,2,1,0,'passed',NULL,1798722251.8309,0.001,'cpu.0','vm',NULL,NULL,NULL,0,300.0);
INSERT INTO "attempt" VALUES(5,1,4,2,1,0,'failed',NULL,1798722251.8448,0.0251,'cpu.0','vm','assert 1 == 2','>   def test_fails(): assert 1 == 2
E   assert 1 == 2

test_a.py:18: AssertionError',NULL,0,300.0);
INSERT INTO "attempt" VALUES(6,1,4,3,1,0,'failed',NULL,1798722251.8833,0.0177,'cpu.0','vm','assert 1 == 2','>   def test_fails(): assert 1 == 2
E   assert 1 == 2

test_a.py:18: AssertionError',NULL,0,300.0);
INSERT INTO "attempt" VALUES(7,1,5,4,1,0,'failed','SIGABRT',1798722251.9248,0.0194,'cpu.0','vm','the process ended with SIGABRT','Native stack of the main thread of process 1585, python3:
  +0x8aeec (libc.so.6)
  raise (libc.so.6)
  abort (libc.so.6)
  62 frames of the interpreter (python3.11)
  +0x27249 (libc.so.6)
  __libc_start_main (libc.so.6)
  _start (python3.11)

Fatal Python error: Aborted

Current thread 0x00007f7d626e0040 (most recent call first):
  File "@SCRATCH@/project/test_a.py", line 19 in test_aborts
',NULL,0,300.0);
INSERT INTO "attempt" VALUES(8,1,5,5,1,0,'failed','SIGABRT',1798722252.2572,0.023,'cpu.0','vm','the process ended with SIGABRT','Native stack of the main thread of process 1592, python3:
  +0x8aeec (libc.so.6)
  raise (libc.so.6)
  abort (libc.so.6)
  62 frames of the interpreter (python3.11)
  +0x27249 (libc.so.6)
  __libc_start_main (libc.so.6)
  _start (python3.11)

Fatal Python error: Aborted

Current thread 0x00007f2e8e00d040 (most recent call first):
  File "@SCRATCH@/project/test_a.py", line 19 in test_aborts
',NULL,0,300.0);
INSERT INTO "attempt" VALUES(9,2,4,6,1,0,'failed',NULL,1798722252.9779,0.0133,'cpu.0','vm','assert 1 == 2','>   def test_fails(): assert 1 == 2
E   assert 1 == 2

test_a.py:18: AssertionError',NULL,0,300.0);
INSERT INTO "attempt" VALUES(10,2,4,7,1,0,'failed',NULL,1798722253.0169,0.0171,'cpu.0','vm','assert 1 == 2','>   def test_fails(): assert 1 == 2
E   assert 1 == 2

test_a.py:18: AssertionError',NULL,0,300.0);
INSERT INTO "attempt" VALUES(11,2,5,8,1,0,'passed',NULL,1798722253.281,0.0008,'cpu.0','vm',NULL,NULL,NULL,0,300.0);
INSERT INTO "attempt" VALUES(12,1,7,9,1,0,'passed',NULL,1798722253.8694,0.0009,'cpu.0','vm',NULL,NULL,NULL,0,300.0);
INSERT INTO "attempt" VALUES(13,1,8,10,1,0,'failed','SIGABRT',1798722254.4706,0.0245,'cpu.0','vm','the process ended with SIGABRT','Native stack of the main thread of process 1678, python3:
  +0x8aeec (libc.so.6)
  raise (libc.so.6)
  abort (libc.so.6)
  62 frames of the interpreter (python3.11)
  +0x27249 (libc.so.6)
  __libc_start_main (libc.so.6)
  _start (python3.11)

Fatal Python error: Aborted

Current thread 0x00007fdf620b5040 (most recent call first):
  File "@SCRATCH@/project/test_a.py", line 19 in test_aborts
',NULL,0,300.0);
INSERT INTO "attempt" VALUES(14,1,9,NULL,1,0,'failed',NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,0,NULL);
INSERT INTO "attempt" VALUES(15,1,10,11,1,0,'passed',NULL,1798722255.053,0.0011,'cpu.0','vm',NULL,NULL,NULL,0,300.0);
INSERT INTO "attempt" VALUES(16,1,11,11,1,0,'interrupted','pause',1798722255.0569,0.1477,'cpu.0','vm','interrupted: pause',NULL,NULL,0,300.0);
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
INSERT INTO "batch" VALUES(1,1,1,'cpu.0','vm',1,1.79872225130210828779e+09,1.79872225135242557519e+09);
INSERT INTO "batch" VALUES(2,1,1,'cpu.0','vm',1,1.79872225135253882401e+09,1.79872225187975406639e+09);
INSERT INTO "batch" VALUES(3,1,1,'cpu.0','vm',1,1.79872225187996840475e+09,1.79872225191754841807e+09);
INSERT INTO "batch" VALUES(4,1,1,'cpu.0','vm',1,1.79872225191760373112e+09,1.79872225194921064373e+09);
INSERT INTO "batch" VALUES(5,1,1,'cpu.0','vm',1,1.79872225194926404949e+09,1.79872225228117895131e+09);
INSERT INTO "batch" VALUES(6,1,2,'cpu.0','vm',1,1.79872225297016334532e+09,1.7987222530002262592e+09);
INSERT INTO "batch" VALUES(7,1,2,'cpu.0','vm',1,1.79872225300028181077e+09,1.79872225305476379393e+09);
INSERT INTO "batch" VALUES(8,1,2,'cpu.0','vm',1,1.79872225305481743809e+09,1.79872225328478097918e+09);
INSERT INTO "batch" VALUES(9,2,1,'cpu.0','vm',2,1.79872225386160278321e+09,1.79872225394992494586e+09);
INSERT INTO "batch" VALUES(10,3,1,'cpu.0','vm',3,1.7987222544617097378e+09,1.79872225449606370929e+09);
INSERT INTO "batch" VALUES(11,5,1,'cpu.0','vm',5,1.79872225505048871042e+09,1.79872225520636892315e+09);
CREATE TABLE campaign (
	id INTEGER PRIMARY KEY AUTOINCREMENT,
	name TEXT UNIQUE,
	created REAL NOT NULL,
	token TEXT NOT NULL -- random; tells this campaign from one with the same id in another store
, planned_at REAL, series TEXT, staged_run INTEGER, stale_run INTEGER, fresh_until INTEGER, is_thinned INTEGER NOT NULL DEFAULT 0);
INSERT INTO "campaign" VALUES(1,'nightly',1.79872225086076331134e+09,'010442f254',NULL,NULL,NULL,NULL,NULL,0);
INSERT INTO "campaign" VALUES(2,NULL,1.79872225357424569136e+09,'cad015b4fe',NULL,'each',NULL,NULL,NULL,0);
INSERT INTO "campaign" VALUES(3,NULL,1.79872225410209941867e+09,'869aa5b494',NULL,'each',NULL,NULL,NULL,0);
INSERT INTO "campaign" VALUES(4,'imported',1.79872225459731578832e+09,'0d023fed38',NULL,NULL,NULL,NULL,NULL,0);
INSERT INTO "campaign" VALUES(5,'paused',1.79872225476474213601e+09,'c395c3ad34',NULL,NULL,NULL,NULL,NULL,0);
CREATE TABLE correction (
	id INTEGER PRIMARY KEY,
	campaign INTEGER NOT NULL,
	node INTEGER NOT NULL,
	time REAL NOT NULL,
	was TEXT NOT NULL,
	outcome TEXT NOT NULL,
	reason TEXT NOT NULL
);
INSERT INTO "correction" VALUES(1,1,2,1.79872225343885564809e+09,'skipped','xfailed','on purpose');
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
INSERT INTO "digest" VALUES(1,1,NULL,1798722252.2572,X'723602F7B46393560100000001000000A9360AD97AD4A21103000000010001009854F72A0FB0470A0400000000000200502CB5FAB9BAC2580500000000000200');
INSERT INTO "digest" VALUES(1,2,NULL,1798722253.281,X'9854F72A0FB0470A0400000000000200502CB5FAB9BAC2580500000001000000');
INSERT INTO "digest" VALUES(2,1,NULL,1798722253.8694,X'502CB5FAB9BAC2580700000001000000');
INSERT INTO "digest" VALUES(3,1,NULL,1798722254.4706,X'502CB5FAB9BAC2580800000000000100');
INSERT INTO "digest" VALUES(4,1,NULL,1.79872225459835720058e+09,X'9854F72A0FB0470A0900000000000100');
CREATE TABLE document (
	campaign INTEGER NOT NULL,
	run INTEGER NOT NULL,
	name TEXT NOT NULL,
	body TEXT NOT NULL, -- JSON
	PRIMARY KEY (campaign, run, name)
);
INSERT INTO "document" VALUES(1,1,'option_origins','{"paths":"command_line","dir":"daemon","python":"command_line","timezone":"daemon","retries":"command_line","exclude":"command_line","batch_mode":"command_line"}');
INSERT INTO "document" VALUES(1,1,'project','{"dir":"@SCRATCH@/project","python":"@PYTHON@","injections":{"PYTHONHASHSEED":"0","PYTHONDONTWRITEBYTECODE":"1"},"fingerprint":{"system":{"host":"vm","kernel":"7.3.0-fc-v793","machine":"x86_64","os":"Debian GNU/Linux 12 (bookworm)","container":"docker","driver":null},"python":{"version":"3.11.2","path":"@PYTHON@"},"pytest":{"version":"7.2.1","plugins":{"pytest-cov":"4.0.0","pytest-rerunfailures":"10.2","pytest-subtests":"0.9.0","pytest-timeout":"2.1.0","pytest-xdist":"3.1.0"}},"torch":null,"triton":null,"checkout":{"path":"@SCRATCH@/project","commit":null,"dirty":null,"diff_sha256":null},"packages":{"argcomplete":"2.0.0","attrs":"22.2.0","blinker":"1.5","coverage":"6.5.0","crcmod":"1.7","cryptography":"38.0.4","dbus-python":"1.3.2","distro":"1.8.0","ephemeral-port-reserve":"1.1.4","execnet":"1.9.0","greenlet":"2.0.2","httplib2":"0.20.4","iniconfig":"1.1.1","lazr-restfulclient":"0.14.5","lazr-uri":"1.0.6","markupsafe":"2.1.2","more-itertools":"8.10.0","mypy":"1.0.1","mypy-extensions":"0.4.3","oauthlib":"3.2.2","packaging":"23.0","perf":"0.1","pip":"23.0.1","pluggy":"1.0.0+repack","psutil":"5.9.4","py":"1.11.0","pyflakes":"2.5.0","pygments":"2.14.0","pygobject":"3.42.2","pyjwt":"2.6.0","pyopenssl":"23.0.0","pyparsing":"3.0.9","pytest":"7.2.1","pytest-cov":"4.0.0","pytest-rerunfailures":"10.2","pytest-subtests":"0.9.0","pytest-timeout":"2.1.0","pytest-xdist":"3.1.0","python-apt":"2.6.0","pyyaml":"6.0","setuptools":"66.1.1","six":"1.16.0","toml":"0.10.2","typing-extensions":"4.4.0","wadllib":"1.3.6","watchdog":"2.2.1","wheel":"0.38.4","xmltodict":"0.13.0","yq":"3.1.0"}},"sources_sha256":"d151af0f093b853f148b1fa5f81f0bb1405ee1df8c36a62424e98b5864542bd8","gtest_repeat":0,"paths":["test_a.py"],"skip":[],"conftests":[],"guesses":["test_a.py"],"failure_rate":0,"variation":{"env":{}},"groups":[]}');
INSERT INTO "document" VALUES(1,1,'choice','{"paths":["test_a.py"],"exclusions":[{"node":"test_a.py::test_excluded","reason":"given to --exclude"}]}');
INSERT INTO "document" VALUES(1,1,'fingerprint','{"sha256":"eae6aad4cdb4a1271c6ea4fac2b22b2c00b9bc3e14567bf1c9716df06daf511f","campaignd":"1.3.0","gpu":{"vendor":null,"arch":"cpu","buses":null},"system":{"host":"vm","kernel":"7.3.0-fc-v793","machine":"x86_64","os":"Debian GNU/Linux 12 (bookworm)","container":"docker","driver":null},"python":{"version":"3.11.2","path":"@PYTHON@"},"pytest":{"version":"7.2.1","plugins":{"pytest-cov":"4.0.0","pytest-rerunfailures":"10.2","pytest-subtests":"0.9.0","pytest-timeout":"2.1.0","pytest-xdist":"3.1.0"}},"torch":null,"triton":null,"checkout":{"path":"@SCRATCH@/project","commit":null,"dirty":null,"diff_sha256":null},"packages":{"argcomplete":"2.0.0","attrs":"22.2.0","blinker":"1.5","coverage":"6.5.0","crcmod":"1.7","cryptography":"38.0.4","dbus-python":"1.3.2","distro":"1.8.0","ephemeral-port-reserve":"1.1.4","execnet":"1.9.0","greenlet":"2.0.2","httplib2":"0.20.4","iniconfig":"1.1.1","lazr-restfulclient":"0.14.5","lazr-uri":"1.0.6","markupsafe":"2.1.2","more-itertools":"8.10.0","mypy":"1.0.1","mypy-extensions":"0.4.3","oauthlib":"3.2.2","packaging":"23.0","perf":"0.1","pip":"23.0.1","pluggy":"1.0.0+repack","psutil":"5.9.4","py":"1.11.0","pyflakes":"2.5.0","pygments":"2.14.0","pygobject":"3.42.2","pyjwt":"2.6.0","pyopenssl":"23.0.0","pyparsing":"3.0.9","pytest":"7.2.1","pytest-cov":"4.0.0","pytest-rerunfailures":"10.2","pytest-subtests":"0.9.0","pytest-timeout":"2.1.0","pytest-xdist":"3.1.0","python-apt":"2.6.0","pyyaml":"6.0","setuptools":"66.1.1","six":"1.16.0","toml":"0.10.2","typing-extensions":"4.4.0","wadllib":"1.3.6","watchdog":"2.2.1","wheel":"0.38.4","xmltodict":"0.13.0","yq":"3.1.0"},"env":{"PATH":"/usr/bin:/bin:/usr/sbin","PYTEST_DISABLE_PLUGIN_AUTOLOAD":"1","PYTHONDONTWRITEBYTECODE":"1","PYTHONHASHSEED":"0"},"injected":["PYTHONHASHSEED","PYTHONDONTWRITEBYTECODE"]}');
INSERT INTO "document" VALUES(1,1,'origins','{"paths":["test_a.py"],"skip":[],"conftests":[],"suites":{"test_a.py":{}},"requests":{},"groups":[]}');
INSERT INTO "document" VALUES(1,2,'option_origins','{"dir":"inherited","python":"inherited","env":"command_line","timezone":"inherited","retries":"inherited","batch_mode":"inherited"}');
INSERT INTO "document" VALUES(1,2,'project','{"dir":"@SCRATCH@/project","python":"@PYTHON@","injections":{"PYTHONHASHSEED":"0","PYTHONDONTWRITEBYTECODE":"1"},"fingerprint":{"system":{"host":"vm","kernel":"7.3.0-fc-v793","machine":"x86_64","os":"Debian GNU/Linux 12 (bookworm)","container":"docker","driver":null},"python":{"version":"3.11.2","path":"@PYTHON@"},"pytest":{"version":"7.2.1","plugins":{"pytest-cov":"4.0.0","pytest-rerunfailures":"10.2","pytest-subtests":"0.9.0","pytest-timeout":"2.1.0","pytest-xdist":"3.1.0"}},"torch":null,"triton":null,"checkout":{"path":"@SCRATCH@/project","commit":null,"dirty":null,"diff_sha256":null},"packages":{"argcomplete":"2.0.0","attrs":"22.2.0","blinker":"1.5","coverage":"6.5.0","crcmod":"1.7","cryptography":"38.0.4","dbus-python":"1.3.2","distro":"1.8.0","ephemeral-port-reserve":"1.1.4","execnet":"1.9.0","greenlet":"2.0.2","httplib2":"0.20.4","iniconfig":"1.1.1","lazr-restfulclient":"0.14.5","lazr-uri":"1.0.6","markupsafe":"2.1.2","more-itertools":"8.10.0","mypy":"1.0.1","mypy-extensions":"0.4.3","oauthlib":"3.2.2","packaging":"23.0","perf":"0.1","pip":"23.0.1","pluggy":"1.0.0+repack","psutil":"5.9.4","py":"1.11.0","pyflakes":"2.5.0","pygments":"2.14.0","pygobject":"3.42.2","pyjwt":"2.6.0","pyopenssl":"23.0.0","pyparsing":"3.0.9","pytest":"7.2.1","pytest-cov":"4.0.0","pytest-rerunfailures":"10.2","pytest-subtests":"0.9.0","pytest-timeout":"2.1.0","pytest-xdist":"3.1.0","python-apt":"2.6.0","pyyaml":"6.0","setuptools":"66.1.1","six":"1.16.0","toml":"0.10.2","typing-extensions":"4.4.0","wadllib":"1.3.6","watchdog":"2.2.1","wheel":"0.38.4","xmltodict":"0.13.0","yq":"3.1.0"}},"sources_sha256":"d151af0f093b853f148b1fa5f81f0bb1405ee1df8c36a62424e98b5864542bd8","gtest_repeat":0,"first_files":["test_a.py","test_b.py"],"paths":["test_a.py"],"only":["test_a.py"],"skip":[],"conftests":[],"guesses":["test_a.py"],"failure_rate":1,"variation":{"env":{}},"groups":[]}');
INSERT INTO "document" VALUES(1,2,'choice','{"paths":["test_a.py"],"wanted":["test_a.py::test_fails","test_a.py::test_aborts"],"listed":true,"exclusions":[]}');
INSERT INTO "document" VALUES(1,2,'fingerprint','{"sha256":"db56cf9c76324f54e65c6d86cbc95a312d92c3141b39c8f7e44d9b23c78537a8","campaignd":"1.3.0","gpu":{"vendor":null,"arch":"cpu","buses":null},"system":{"host":"vm","kernel":"7.3.0-fc-v793","machine":"x86_64","os":"Debian GNU/Linux 12 (bookworm)","container":"docker","driver":null},"python":{"version":"3.11.2","path":"@PYTHON@"},"pytest":{"version":"7.2.1","plugins":{"pytest-cov":"4.0.0","pytest-rerunfailures":"10.2","pytest-subtests":"0.9.0","pytest-timeout":"2.1.0","pytest-xdist":"3.1.0"}},"torch":null,"triton":null,"checkout":{"path":"@SCRATCH@/project","commit":null,"dirty":null,"diff_sha256":null},"packages":{"argcomplete":"2.0.0","attrs":"22.2.0","blinker":"1.5","coverage":"6.5.0","crcmod":"1.7","cryptography":"38.0.4","dbus-python":"1.3.2","distro":"1.8.0","ephemeral-port-reserve":"1.1.4","execnet":"1.9.0","greenlet":"2.0.2","httplib2":"0.20.4","iniconfig":"1.1.1","lazr-restfulclient":"0.14.5","lazr-uri":"1.0.6","markupsafe":"2.1.2","more-itertools":"8.10.0","mypy":"1.0.1","mypy-extensions":"0.4.3","oauthlib":"3.2.2","packaging":"23.0","perf":"0.1","pip":"23.0.1","pluggy":"1.0.0+repack","psutil":"5.9.4","py":"1.11.0","pyflakes":"2.5.0","pygments":"2.14.0","pygobject":"3.42.2","pyjwt":"2.6.0","pyopenssl":"23.0.0","pyparsing":"3.0.9","pytest":"7.2.1","pytest-cov":"4.0.0","pytest-rerunfailures":"10.2","pytest-subtests":"0.9.0","pytest-timeout":"2.1.0","pytest-xdist":"3.1.0","python-apt":"2.6.0","pyyaml":"6.0","setuptools":"66.1.1","six":"1.16.0","toml":"0.10.2","typing-extensions":"4.4.0","wadllib":"1.3.6","watchdog":"2.2.1","wheel":"0.38.4","xmltodict":"0.13.0","yq":"3.1.0"},"env":{"FIXED":"1","PATH":"/usr/bin:/bin:/usr/sbin","PYTEST_DISABLE_PLUGIN_AUTOLOAD":"1","PYTHONDONTWRITEBYTECODE":"1","PYTHONHASHSEED":"0"},"injected":["PYTHONHASHSEED","PYTHONDONTWRITEBYTECODE"]}');
INSERT INTO "document" VALUES(1,2,'origins','{"paths":["test_a.py"],"only":["test_a.py"],"skip":[],"conftests":[],"suites":{"test_a.py":{}},"requests":{},"groups":[]}');
INSERT INTO "document" VALUES(2,1,'option_origins','{"paths":"command_line","dir":"daemon","python":"command_line","env":"command_line","timezone":"daemon","batch_mode":"command_line","series":"command_line"}');
INSERT INTO "document" VALUES(2,1,'project','{"dir":"@SCRATCH@/project","python":"@PYTHON@","injections":{"PYTHONHASHSEED":"0","PYTHONDONTWRITEBYTECODE":"1"},"fingerprint":{"system":{"host":"vm","kernel":"7.3.0-fc-v793","machine":"x86_64","os":"Debian GNU/Linux 12 (bookworm)","container":"docker","driver":null},"python":{"version":"3.11.2","path":"@PYTHON@"},"pytest":{"version":"7.2.1","plugins":{"pytest-cov":"4.0.0","pytest-rerunfailures":"10.2","pytest-subtests":"0.9.0","pytest-timeout":"2.1.0","pytest-xdist":"3.1.0"}},"torch":null,"triton":null,"checkout":{"path":"@SCRATCH@/project","commit":null,"dirty":null,"diff_sha256":null},"packages":{"argcomplete":"2.0.0","attrs":"22.2.0","blinker":"1.5","coverage":"6.5.0","crcmod":"1.7","cryptography":"38.0.4","dbus-python":"1.3.2","distro":"1.8.0","ephemeral-port-reserve":"1.1.4","execnet":"1.9.0","greenlet":"2.0.2","httplib2":"0.20.4","iniconfig":"1.1.1","lazr-restfulclient":"0.14.5","lazr-uri":"1.0.6","markupsafe":"2.1.2","more-itertools":"8.10.0","mypy":"1.0.1","mypy-extensions":"0.4.3","oauthlib":"3.2.2","packaging":"23.0","perf":"0.1","pip":"23.0.1","pluggy":"1.0.0+repack","psutil":"5.9.4","py":"1.11.0","pyflakes":"2.5.0","pygments":"2.14.0","pygobject":"3.42.2","pyjwt":"2.6.0","pyopenssl":"23.0.0","pyparsing":"3.0.9","pytest":"7.2.1","pytest-cov":"4.0.0","pytest-rerunfailures":"10.2","pytest-subtests":"0.9.0","pytest-timeout":"2.1.0","pytest-xdist":"3.1.0","python-apt":"2.6.0","pyyaml":"6.0","setuptools":"66.1.1","six":"1.16.0","toml":"0.10.2","typing-extensions":"4.4.0","wadllib":"1.3.6","watchdog":"2.2.1","wheel":"0.38.4","xmltodict":"0.13.0","yq":"3.1.0"}},"sources_sha256":"d151af0f093b853f148b1fa5f81f0bb1405ee1df8c36a62424e98b5864542bd8","gtest_repeat":0,"paths":["test_a.py"],"skip":[],"conftests":[],"guesses":["test_a.py"],"failure_rate":0,"variation":{"env":{}},"groups":[]}');
INSERT INTO "document" VALUES(2,1,'choice','{"paths":["test_a.py"],"wanted":["test_a.py::test_aborts"],"exclusions":[]}');
INSERT INTO "document" VALUES(2,1,'fingerprint','{"sha256":"db56cf9c76324f54e65c6d86cbc95a312d92c3141b39c8f7e44d9b23c78537a8","campaignd":"1.3.0","gpu":{"vendor":null,"arch":"cpu","buses":null},"system":{"host":"vm","kernel":"7.3.0-fc-v793","machine":"x86_64","os":"Debian GNU/Linux 12 (bookworm)","container":"docker","driver":null},"python":{"version":"3.11.2","path":"@PYTHON@"},"pytest":{"version":"7.2.1","plugins":{"pytest-cov":"4.0.0","pytest-rerunfailures":"10.2","pytest-subtests":"0.9.0","pytest-timeout":"2.1.0","pytest-xdist":"3.1.0"}},"torch":null,"triton":null,"checkout":{"path":"@SCRATCH@/project","commit":null,"dirty":null,"diff_sha256":null},"packages":{"argcomplete":"2.0.0","attrs":"22.2.0","blinker":"1.5","coverage":"6.5.0","crcmod":"1.7","cryptography":"38.0.4","dbus-python":"1.3.2","distro":"1.8.0","ephemeral-port-reserve":"1.1.4","execnet":"1.9.0","greenlet":"2.0.2","httplib2":"0.20.4","iniconfig":"1.1.1","lazr-restfulclient":"0.14.5","lazr-uri":"1.0.6","markupsafe":"2.1.2","more-itertools":"8.10.0","mypy":"1.0.1","mypy-extensions":"0.4.3","oauthlib":"3.2.2","packaging":"23.0","perf":"0.1","pip":"23.0.1","pluggy":"1.0.0+repack","psutil":"5.9.4","py":"1.11.0","pyflakes":"2.5.0","pygments":"2.14.0","pygobject":"3.42.2","pyjwt":"2.6.0","pyopenssl":"23.0.0","pyparsing":"3.0.9","pytest":"7.2.1","pytest-cov":"4.0.0","pytest-rerunfailures":"10.2","pytest-subtests":"0.9.0","pytest-timeout":"2.1.0","pytest-xdist":"3.1.0","python-apt":"2.6.0","pyyaml":"6.0","setuptools":"66.1.1","six":"1.16.0","toml":"0.10.2","typing-extensions":"4.4.0","wadllib":"1.3.6","watchdog":"2.2.1","wheel":"0.38.4","xmltodict":"0.13.0","yq":"3.1.0"},"env":{"FIXED":"1","PATH":"/usr/bin:/bin:/usr/sbin","PYTEST_DISABLE_PLUGIN_AUTOLOAD":"1","PYTHONDONTWRITEBYTECODE":"1","PYTHONHASHSEED":"0"},"injected":["PYTHONHASHSEED","PYTHONDONTWRITEBYTECODE"]}');
INSERT INTO "document" VALUES(2,1,'origins','{"paths":["test_a.py"],"skip":[],"conftests":[],"together":true,"suites":{"test_a.py":{}},"requests":{},"groups":[]}');
INSERT INTO "document" VALUES(2,0,'judgement_in_brief','{"baseline":null,"failed":false,"newly_failed":false,"examples":{"new":[],"changed":[],"lost":[]},"new":0,"changed":0,"lost":0,"regressions":0,"red_since":null,"red_since_time":null,"accepted":0}');
INSERT INTO "document" VALUES(3,1,'option_origins','{"paths":"command_line","dir":"daemon","python":"command_line","timezone":"daemon","retries":"command_line","batch_mode":"command_line","series":"command_line"}');
INSERT INTO "document" VALUES(3,1,'project','{"dir":"@SCRATCH@/project","python":"@PYTHON@","injections":{"PYTHONHASHSEED":"0","PYTHONDONTWRITEBYTECODE":"1"},"fingerprint":{"system":{"host":"vm","kernel":"7.3.0-fc-v793","machine":"x86_64","os":"Debian GNU/Linux 12 (bookworm)","container":"docker","driver":null},"python":{"version":"3.11.2","path":"@PYTHON@"},"pytest":{"version":"7.2.1","plugins":{"pytest-cov":"4.0.0","pytest-rerunfailures":"10.2","pytest-subtests":"0.9.0","pytest-timeout":"2.1.0","pytest-xdist":"3.1.0"}},"torch":null,"triton":null,"checkout":{"path":"@SCRATCH@/project","commit":null,"dirty":null,"diff_sha256":null},"packages":{"argcomplete":"2.0.0","attrs":"22.2.0","blinker":"1.5","coverage":"6.5.0","crcmod":"1.7","cryptography":"38.0.4","dbus-python":"1.3.2","distro":"1.8.0","ephemeral-port-reserve":"1.1.4","execnet":"1.9.0","greenlet":"2.0.2","httplib2":"0.20.4","iniconfig":"1.1.1","lazr-restfulclient":"0.14.5","lazr-uri":"1.0.6","markupsafe":"2.1.2","more-itertools":"8.10.0","mypy":"1.0.1","mypy-extensions":"0.4.3","oauthlib":"3.2.2","packaging":"23.0","perf":"0.1","pip":"23.0.1","pluggy":"1.0.0+repack","psutil":"5.9.4","py":"1.11.0","pyflakes":"2.5.0","pygments":"2.14.0","pygobject":"3.42.2","pyjwt":"2.6.0","pyopenssl":"23.0.0","pyparsing":"3.0.9","pytest":"7.2.1","pytest-cov":"4.0.0","pytest-rerunfailures":"10.2","pytest-subtests":"0.9.0","pytest-timeout":"2.1.0","pytest-xdist":"3.1.0","python-apt":"2.6.0","pyyaml":"6.0","setuptools":"66.1.1","six":"1.16.0","toml":"0.10.2","typing-extensions":"4.4.0","wadllib":"1.3.6","watchdog":"2.2.1","wheel":"0.38.4","xmltodict":"0.13.0","yq":"3.1.0"}},"sources_sha256":"d151af0f093b853f148b1fa5f81f0bb1405ee1df8c36a62424e98b5864542bd8","gtest_repeat":0,"paths":["test_a.py"],"skip":[],"conftests":[],"guesses":["test_a.py"],"failure_rate":0,"variation":{"env":{}},"groups":[]}');
INSERT INTO "document" VALUES(3,1,'choice','{"paths":["test_a.py"],"wanted":["test_a.py::test_aborts"],"exclusions":[]}');
INSERT INTO "document" VALUES(3,1,'fingerprint','{"sha256":"eae6aad4cdb4a1271c6ea4fac2b22b2c00b9bc3e14567bf1c9716df06daf511f","campaignd":"1.3.0","gpu":{"vendor":null,"arch":"cpu","buses":null},"system":{"host":"vm","kernel":"7.3.0-fc-v793","machine":"x86_64","os":"Debian GNU/Linux 12 (bookworm)","container":"docker","driver":null},"python":{"version":"3.11.2","path":"@PYTHON@"},"pytest":{"version":"7.2.1","plugins":{"pytest-cov":"4.0.0","pytest-rerunfailures":"10.2","pytest-subtests":"0.9.0","pytest-timeout":"2.1.0","pytest-xdist":"3.1.0"}},"torch":null,"triton":null,"checkout":{"path":"@SCRATCH@/project","commit":null,"dirty":null,"diff_sha256":null},"packages":{"argcomplete":"2.0.0","attrs":"22.2.0","blinker":"1.5","coverage":"6.5.0","crcmod":"1.7","cryptography":"38.0.4","dbus-python":"1.3.2","distro":"1.8.0","ephemeral-port-reserve":"1.1.4","execnet":"1.9.0","greenlet":"2.0.2","httplib2":"0.20.4","iniconfig":"1.1.1","lazr-restfulclient":"0.14.5","lazr-uri":"1.0.6","markupsafe":"2.1.2","more-itertools":"8.10.0","mypy":"1.0.1","mypy-extensions":"0.4.3","oauthlib":"3.2.2","packaging":"23.0","perf":"0.1","pip":"23.0.1","pluggy":"1.0.0+repack","psutil":"5.9.4","py":"1.11.0","pyflakes":"2.5.0","pygments":"2.14.0","pygobject":"3.42.2","pyjwt":"2.6.0","pyopenssl":"23.0.0","pyparsing":"3.0.9","pytest":"7.2.1","pytest-cov":"4.0.0","pytest-rerunfailures":"10.2","pytest-subtests":"0.9.0","pytest-timeout":"2.1.0","pytest-xdist":"3.1.0","python-apt":"2.6.0","pyyaml":"6.0","setuptools":"66.1.1","six":"1.16.0","toml":"0.10.2","typing-extensions":"4.4.0","wadllib":"1.3.6","watchdog":"2.2.1","wheel":"0.38.4","xmltodict":"0.13.0","yq":"3.1.0"},"env":{"PATH":"/usr/bin:/bin:/usr/sbin","PYTEST_DISABLE_PLUGIN_AUTOLOAD":"1","PYTHONDONTWRITEBYTECODE":"1","PYTHONHASHSEED":"0"},"injected":["PYTHONHASHSEED","PYTHONDONTWRITEBYTECODE"]}');
INSERT INTO "document" VALUES(3,1,'origins','{"paths":["test_a.py"],"skip":[],"conftests":[],"together":true,"suites":{"test_a.py":{}},"requests":{},"groups":[]}');
INSERT INTO "document" VALUES(3,0,'judgement_in_brief','{"baseline":2,"failed":true,"newly_failed":true,"examples":{"new":["test_a.py::test_aborts"],"changed":[],"lost":[]},"new":1,"changed":0,"lost":0,"regressions":1,"red_since":3,"red_since_time":"2026-12-31T13:04:14.102Z","accepted":0}');
INSERT INTO "document" VALUES(4,1,'session_failures','[{"run":1,"message":"@SCRATCH@/ci.log ends before pytest''s totals, so tests may not have run","traceback":null,"files":[]}]');
INSERT INTO "document" VALUES(5,1,'option_origins','{"paths":"command_line","dir":"daemon","python":"command_line","timezone":"daemon","batch_mode":"command_line"}');
INSERT INTO "document" VALUES(5,1,'project','{"dir":"@SCRATCH@/project","python":"@PYTHON@","injections":{"PYTHONHASHSEED":"0","PYTHONDONTWRITEBYTECODE":"1"},"fingerprint":{"system":{"host":"vm","kernel":"7.3.0-fc-v793","machine":"x86_64","os":"Debian GNU/Linux 12 (bookworm)","container":"docker","driver":null},"python":{"version":"3.11.2","path":"@PYTHON@"},"pytest":{"version":"7.2.1","plugins":{"pytest-cov":"4.0.0","pytest-rerunfailures":"10.2","pytest-subtests":"0.9.0","pytest-timeout":"2.1.0","pytest-xdist":"3.1.0"}},"torch":null,"triton":null,"checkout":{"path":"@SCRATCH@/project","commit":null,"dirty":null,"diff_sha256":null},"packages":{"argcomplete":"2.0.0","attrs":"22.2.0","blinker":"1.5","coverage":"6.5.0","crcmod":"1.7","cryptography":"38.0.4","dbus-python":"1.3.2","distro":"1.8.0","ephemeral-port-reserve":"1.1.4","execnet":"1.9.0","greenlet":"2.0.2","httplib2":"0.20.4","iniconfig":"1.1.1","lazr-restfulclient":"0.14.5","lazr-uri":"1.0.6","markupsafe":"2.1.2","more-itertools":"8.10.0","mypy":"1.0.1","mypy-extensions":"0.4.3","oauthlib":"3.2.2","packaging":"23.0","perf":"0.1","pip":"23.0.1","pluggy":"1.0.0+repack","psutil":"5.9.4","py":"1.11.0","pyflakes":"2.5.0","pygments":"2.14.0","pygobject":"3.42.2","pyjwt":"2.6.0","pyopenssl":"23.0.0","pyparsing":"3.0.9","pytest":"7.2.1","pytest-cov":"4.0.0","pytest-rerunfailures":"10.2","pytest-subtests":"0.9.0","pytest-timeout":"2.1.0","pytest-xdist":"3.1.0","python-apt":"2.6.0","pyyaml":"6.0","setuptools":"66.1.1","six":"1.16.0","toml":"0.10.2","typing-extensions":"4.4.0","wadllib":"1.3.6","watchdog":"2.2.1","wheel":"0.38.4","xmltodict":"0.13.0","yq":"3.1.0"}},"sources_sha256":"d151af0f093b853f148b1fa5f81f0bb1405ee1df8c36a62424e98b5864542bd8","gtest_repeat":0,"paths":["test_b.py"],"skip":[],"conftests":[],"guesses":["test_b.py"],"failure_rate":0,"variation":{"env":{}},"groups":[]}');
INSERT INTO "document" VALUES(5,1,'choice','{"paths":["test_b.py"],"exclusions":[]}');
INSERT INTO "document" VALUES(5,1,'fingerprint','{"sha256":"eae6aad4cdb4a1271c6ea4fac2b22b2c00b9bc3e14567bf1c9716df06daf511f","campaignd":"1.3.0","gpu":{"vendor":null,"arch":"cpu","buses":null},"system":{"host":"vm","kernel":"7.3.0-fc-v793","machine":"x86_64","os":"Debian GNU/Linux 12 (bookworm)","container":"docker","driver":null},"python":{"version":"3.11.2","path":"@PYTHON@"},"pytest":{"version":"7.2.1","plugins":{"pytest-cov":"4.0.0","pytest-rerunfailures":"10.2","pytest-subtests":"0.9.0","pytest-timeout":"2.1.0","pytest-xdist":"3.1.0"}},"torch":null,"triton":null,"checkout":{"path":"@SCRATCH@/project","commit":null,"dirty":null,"diff_sha256":null},"packages":{"argcomplete":"2.0.0","attrs":"22.2.0","blinker":"1.5","coverage":"6.5.0","crcmod":"1.7","cryptography":"38.0.4","dbus-python":"1.3.2","distro":"1.8.0","ephemeral-port-reserve":"1.1.4","execnet":"1.9.0","greenlet":"2.0.2","httplib2":"0.20.4","iniconfig":"1.1.1","lazr-restfulclient":"0.14.5","lazr-uri":"1.0.6","markupsafe":"2.1.2","more-itertools":"8.10.0","mypy":"1.0.1","mypy-extensions":"0.4.3","oauthlib":"3.2.2","packaging":"23.0","perf":"0.1","pip":"23.0.1","pluggy":"1.0.0+repack","psutil":"5.9.4","py":"1.11.0","pyflakes":"2.5.0","pygments":"2.14.0","pygobject":"3.42.2","pyjwt":"2.6.0","pyopenssl":"23.0.0","pyparsing":"3.0.9","pytest":"7.2.1","pytest-cov":"4.0.0","pytest-rerunfailures":"10.2","pytest-subtests":"0.9.0","pytest-timeout":"2.1.0","pytest-xdist":"3.1.0","python-apt":"2.6.0","pyyaml":"6.0","setuptools":"66.1.1","six":"1.16.0","toml":"0.10.2","typing-extensions":"4.4.0","wadllib":"1.3.6","watchdog":"2.2.1","wheel":"0.38.4","xmltodict":"0.13.0","yq":"3.1.0"},"env":{"PATH":"/usr/bin:/bin:/usr/sbin","PYTEST_DISABLE_PLUGIN_AUTOLOAD":"1","PYTHONDONTWRITEBYTECODE":"1","PYTHONHASHSEED":"0"},"injected":["PYTHONHASHSEED","PYTHONDONTWRITEBYTECODE"]}');
INSERT INTO "document" VALUES(5,1,'origins','{"paths":["test_b.py"],"skip":[],"conftests":[],"together":true,"suites":{"test_b.py":{}},"requests":{},"groups":[]}');
CREATE TABLE duration (
	setting TEXT NOT NULL,
	nodeid TEXT NOT NULL,
	seconds REAL NOT NULL,
	PRIMARY KEY (setting, nodeid)
) WITHOUT ROWID;
INSERT INTO "duration" VALUES('cpu','test_a.py::test_aborts',0.0245);
INSERT INTO "duration" VALUES('cpu','test_a.py::test_fails',0.0171);
INSERT INTO "duration" VALUES('cpu','test_a.py::test_flakes',0.001);
INSERT INTO "duration" VALUES('cpu','test_a.py::test_passes',0.0009);
INSERT INTO "duration" VALUES('cpu','test_a.py::test_skips',0.0011);
INSERT INTO "duration" VALUES('cpu','test_b.py::test_n[0]',0.0011);
CREATE TABLE event (
	seq INTEGER PRIMARY KEY AUTOINCREMENT,
	campaign INTEGER NOT NULL,
	run INTEGER NOT NULL,
	time REAL NOT NULL,
	type TEXT NOT NULL,
	node INTEGER,
	data TEXT -- JSON
);
INSERT INTO "event" VALUES(1,1,1,1.79872225086168766017e+09,'state',NULL,'{"state":"discovering","reason":null,"detail":null}');
INSERT INTO "event" VALUES(2,1,1,1.79872225129305410382e+09,'log',NULL,'{"message":"found 6 tests in 1 file, 1 of them excluded"}');
INSERT INTO "event" VALUES(3,1,1,1.79872225130233216283e+09,'state',NULL,'{"state":"running","reason":null,"detail":null}');
INSERT INTO "event" VALUES(4,1,1,1.79872225130577349664e+09,'node_started',1,'{"slot":"cpu.0"}');
INSERT INTO "event" VALUES(5,1,1,1.79872225131512045864e+09,'attempt_finished',1,'{"outcome":"passed"}');
INSERT INTO "event" VALUES(6,1,1,1.79872225131547212604e+09,'node_finished',1,'{"outcome":"passed","duration":0.0009}');
INSERT INTO "event" VALUES(7,1,1,1.79872225131558871264e+09,'eta',NULL,'{"confidence":"low","basis":"4 from their class and suite","active_seconds":{"fast":0.0011,"point":0.006,"conservative":0.3831},"finish":{"fast":"2026-12-31T13:04:11.317Z","point":"2026-12-31T13:04:11.322Z","conservative":"2026-12-31T13:04:11.699Z"},"done":1,"total":5,"elapsed":0.454}');
INSERT INTO "event" VALUES(8,1,1,1.79872225132103157043e+09,'node_started',2,'{"slot":"cpu.0"}');
INSERT INTO "event" VALUES(9,1,1,1.79872225132119774814e+09,'attempt_finished',2,'{"outcome":"skipped"}');
INSERT INTO "event" VALUES(10,1,1,1.79872225132126808164e+09,'node_finished',2,'{"outcome":"skipped","duration":0.0011}');
INSERT INTO "event" VALUES(11,1,1,1.79872225132128620147e+09,'node_started',3,'{"slot":"cpu.0"}');
INSERT INTO "event" VALUES(12,1,1,1.79872225134198665619e+09,'attempt_finished',3,'{"outcome":"failed","excerpt":"AssertionError: assert not True +  where True = once(''flaked'')","again":true}');
INSERT INTO "event" VALUES(13,1,1,1.79872225183095741274e+09,'node_started',3,'{"slot":"cpu.0"}');
INSERT INTO "event" VALUES(14,1,1,1.79872225184495067602e+09,'attempt_finished',3,'{"outcome":"passed"}');
INSERT INTO "event" VALUES(15,1,1,1.79872225184507274634e+09,'node_finished',3,'{"outcome":"passed","duration":0.001,"flaky":true}');
INSERT INTO "event" VALUES(16,1,1,1.79872225184510540962e+09,'node_started',4,'{"slot":"cpu.0"}');
INSERT INTO "event" VALUES(17,1,1,1.79872225186471915246e+09,'attempt_finished',4,'{"outcome":"failed","excerpt":"assert 1 == 2","again":true}');
INSERT INTO "event" VALUES(18,1,1,1.79872225188477516174e+09,'node_started',4,'{"slot":"cpu.0"}');
INSERT INTO "event" VALUES(19,1,1,1.79872225190954446788e+09,'attempt_finished',4,'{"outcome":"failed"}');
INSERT INTO "event" VALUES(20,1,1,1.79872225191013121597e+09,'node_finished',4,'{"outcome":"failed","duration":0.0177,"signature":"assert N == N","excerpt":"assert 1 == 2"}');
INSERT INTO "event" VALUES(21,1,1,1.79872225192505669592e+09,'node_started',5,'{"slot":"cpu.0"}');
INSERT INTO "event" VALUES(22,1,1,1.79872225194918632508e+09,'attempt_finished',5,'{"outcome":"failed","cause":"SIGABRT","excerpt":"the process ended with SIGABRT","again":true}');
INSERT INTO "event" VALUES(23,1,1,1.79872225225733494758e+09,'node_started',5,'{"slot":"cpu.0"}');
INSERT INTO "event" VALUES(24,1,1,1.79872225228106212609e+09,'attempt_finished',5,'{"outcome":"failed","cause":"SIGABRT"}');
INSERT INTO "event" VALUES(25,1,1,1.79872225228116393086e+09,'node_finished',5,'{"outcome":"failed","duration":0.023,"signature":"SIGABRT","excerpt":"the process ended with SIGABRT"}');
INSERT INTO "event" VALUES(26,1,1,1798722252.29421,'state',NULL,'{"state":"completed","reason":null,"detail":null}');
INSERT INTO "event" VALUES(27,1,2,1.79872225238147902485e+09,'state',NULL,'{"state":"discovering","reason":null,"detail":null}');
INSERT INTO "event" VALUES(28,1,2,1.79872225296589255327e+09,'log',NULL,'{"message":"found 2 tests in 1 file"}');
INSERT INTO "event" VALUES(29,1,2,1.79872225297030448919e+09,'eta',NULL,'{"confidence":"low","basis":"2 from their own history (x1.00)","active_seconds":{"fast":0.0211,"point":0.0407,"conservative":0.5826},"finish":{"fast":"2026-12-31T13:04:12.991Z","point":"2026-12-31T13:04:13.011Z","conservative":"2026-12-31T13:04:13.553Z"},"done":0,"total":2,"elapsed":0.5888}');
INSERT INTO "event" VALUES(30,1,2,1.79872225297032475475e+09,'state',NULL,'{"state":"running","reason":null,"detail":null}');
INSERT INTO "event" VALUES(31,1,2,1.79872225298478984837e+09,'node_started',4,'{"slot":"cpu.0"}');
INSERT INTO "event" VALUES(32,1,2,1.79872225298983216281e+09,'attempt_finished',4,'{"outcome":"failed","excerpt":"assert 1 == 2","again":true}');
INSERT INTO "event" VALUES(33,1,2,1.7987222530170471668e+09,'node_started',4,'{"slot":"cpu.0"}');
INSERT INTO "event" VALUES(34,1,2,1.79872225302922296528e+09,'attempt_finished',4,'{"outcome":"failed"}');
INSERT INTO "event" VALUES(35,1,2,1.79872225302937150002e+09,'node_finished',4,'{"outcome":"failed","duration":0.0171,"signature":"assert N == N","excerpt":"assert 1 == 2"}');
INSERT INTO "event" VALUES(36,1,2,1.79872225328147149082e+09,'node_started',5,'{"slot":"cpu.0"}');
INSERT INTO "event" VALUES(37,1,2,1.7987222532815368176e+09,'attempt_finished',5,'{"outcome":"passed"}');
INSERT INTO "event" VALUES(38,1,2,1.79872225328161454201e+09,'node_finished',5,'{"outcome":"passed","duration":0.0008}');
INSERT INTO "event" VALUES(39,1,2,1.79872225338886618621e+09,'state',NULL,'{"state":"completed","reason":null,"detail":null}');
INSERT INTO "event" VALUES(40,1,1,1.79872225343924593927e+09,'correction',NULL,'{"message":"test_a.py::test_skips is corrected from skipped to xfailed: on purpose"}');
INSERT INTO "event" VALUES(41,2,1,1.79872225357521891599e+09,'state',NULL,'{"state":"discovering","reason":null,"detail":null}');
INSERT INTO "event" VALUES(42,2,1,1.79872225385715794562e+09,'log',NULL,'{"message":"found 1 test in 1 file"}');
INSERT INTO "event" VALUES(43,2,1,1.79872225386171364779e+09,'eta',NULL,'{"confidence":"low","basis":"1 from their own history (x1.00)","active_seconds":{"fast":0.0004,"point":0.0008,"conservative":0.3367},"finish":{"fast":"2026-12-31T13:04:13.862Z","point":"2026-12-31T13:04:13.862Z","conservative":"2026-12-31T13:04:14.198Z"},"done":0,"total":1,"elapsed":0.2865}');
INSERT INTO "event" VALUES(44,2,1,1.79872225386172914507e+09,'state',NULL,'{"state":"running","reason":null,"detail":null}');
INSERT INTO "event" VALUES(45,2,1,1.79872225386947035786e+09,'node_started',7,'{"slot":"cpu.0"}');
INSERT INTO "event" VALUES(46,2,1,1.79872225387284278867e+09,'attempt_finished',7,'{"outcome":"passed"}');
INSERT INTO "event" VALUES(47,2,1,1.79872225387292742726e+09,'node_finished',7,'{"outcome":"passed","duration":0.0009}');
INSERT INTO "event" VALUES(48,2,1,1.79872225395897960666e+09,'state',NULL,'{"state":"completed","reason":null,"detail":null}');
INSERT INTO "event" VALUES(49,3,1,1.79872225410290169714e+09,'state',NULL,'{"state":"discovering","reason":null,"detail":null}');
INSERT INTO "event" VALUES(50,3,1,1.79872225445711588862e+09,'log',NULL,'{"message":"found 1 test in 1 file"}');
INSERT INTO "event" VALUES(51,3,1,1.79872225446181249622e+09,'eta',NULL,'{"confidence":"low","basis":"1 from their own history (x1.00)","active_seconds":{"fast":0.0004,"point":0.0009,"conservative":0.3256},"finish":{"fast":"2026-12-31T13:04:14.462Z","point":"2026-12-31T13:04:14.463Z","conservative":"2026-12-31T13:04:14.787Z"},"done":0,"total":1,"elapsed":0.3589}');
INSERT INTO "event" VALUES(52,3,1,1.79872225446182918548e+09,'state',NULL,'{"state":"running","reason":null,"detail":null}');
INSERT INTO "event" VALUES(53,3,1,1.79872225447077274326e+09,'node_started',8,'{"slot":"cpu.0"}');
INSERT INTO "event" VALUES(54,3,1,1.79872225449591732022e+09,'attempt_finished',8,'{"outcome":"failed","cause":"SIGABRT"}');
INSERT INTO "event" VALUES(55,3,1,1.79872225449604463583e+09,'node_finished',8,'{"outcome":"failed","duration":0.0245,"signature":"SIGABRT","excerpt":"the process ended with SIGABRT"}');
INSERT INTO "event" VALUES(56,3,1,1.79872225451968050001e+09,'state',NULL,'{"state":"completed","reason":null,"detail":null}');
INSERT INTO "event" VALUES(57,4,1,1.79872225459843969341e+09,'log',NULL,'{"message":"@SCRATCH@/ci.log: there is no totals line, so results may be missing (the log is cut short, or pytest died or ran with -qq); the log names 1 failed"}');
INSERT INTO "event" VALUES(58,4,1,1.79872225459845447542e+09,'log',NULL,'{"message":"@SCRATCH@/ci.log ends before pytest''s totals, so tests may not have run"}');
INSERT INTO "event" VALUES(59,4,1,1.79872225459845876691e+09,'state',NULL,'{"state":"completed"}');
INSERT INTO "event" VALUES(60,5,1,1.79872225476547694202e+09,'state',NULL,'{"state":"discovering","reason":null,"detail":null}');
INSERT INTO "event" VALUES(61,5,1,1.79872225504519104959e+09,'log',NULL,'{"message":"found 3 tests in 1 file"}');
INSERT INTO "event" VALUES(62,5,1,1.79872225505060648917e+09,'state',NULL,'{"state":"running","reason":null,"detail":null}');
INSERT INTO "event" VALUES(63,5,1,1.79872225505310034746e+09,'node_started',10,'{"slot":"cpu.0"}');
INSERT INTO "event" VALUES(64,5,1,1.79872225505316138266e+09,'attempt_finished',10,'{"outcome":"passed"}');
INSERT INTO "event" VALUES(65,5,1,1.79872225505322504051e+09,'node_finished',10,'{"outcome":"passed","duration":0.0011}');
INSERT INTO "event" VALUES(66,5,1,1.79872225505328249932e+09,'eta',NULL,'{"confidence":"low","basis":"2 from their class and suite","active_seconds":{"fast":0.0002,"point":0.0024,"conservative":0.3335},"finish":{"fast":"2026-12-31T13:04:15.053Z","point":"2026-12-31T13:04:15.056Z","conservative":"2026-12-31T13:04:15.387Z"},"done":1,"total":3,"elapsed":0.2878}');
INSERT INTO "event" VALUES(67,5,1,1.7987222550569801331e+09,'node_started',11,'{"slot":"cpu.0"}');
INSERT INTO "event" VALUES(68,5,1,1.79872225520634078984e+09,'attempt_finished',11,'{"outcome":"interrupted","cause":"pause","again":true}');
INSERT INTO "event" VALUES(69,5,1,1.79872225521464776994e+09,'state',NULL,'{"state":"paused","reason":null,"detail":null}');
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
INSERT INTO "night" VALUES(2,'each',1.79872225357424569136e+09,0,1,1,1,0,NULL,'1p','[]',NULL);
INSERT INTO "night" VALUES(3,'each',1.79872225410209941867e+09,0,1,1,1,1,3,'1f','[[0,"SIGABRT"]]',NULL);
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
INSERT INTO "note" VALUES(1,1,1798722253.43006,NULL,'assert N == N','kernels',NULL,'Known',NULL,NULL,NULL);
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
INSERT INTO "result" VALUES(1,0,1,0,0,'passed',0,1,1,-1.0,1,1.79872225131513333324e+09,NULL,NULL,NULL);
INSERT INTO "result" VALUES(1,0,2,1,0,'xfailed',0,2,1,-1.0,1,1.79872225343885564809e+09,'corrected','on purpose',NULL);
INSERT INTO "result" VALUES(1,0,3,2,0,'passed',1,4,2,-1.0,1,1.79872225184496760362e+09,NULL,NULL,NULL);
INSERT INTO "result" VALUES(1,0,4,3,0,'failed',0,9,2,1.76999997347593307495e-02,2,1.79872225302923607827e+09,NULL,NULL,NULL);
INSERT INTO "result" VALUES(1,0,5,4,0,'passed',0,11,1,2.30000000447034835815e-02,2,1.79872225328154182431e+09,NULL,NULL,NULL);
INSERT INTO "result" VALUES(1,0,6,5,0,'excluded',0,NULL,0,NULL,NULL,NULL,'excluded','given to --exclude',NULL);
INSERT INTO "result" VALUES(1,1,1,0,0,'passed',0,1,1,-1.0,1,1.79872225131513333324e+09,NULL,NULL,NULL);
INSERT INTO "result" VALUES(1,1,2,1,0,'skipped',0,2,1,-1.0,1,1.79872225132120180132e+09,NULL,NULL,NULL);
INSERT INTO "result" VALUES(1,1,3,2,0,'passed',1,4,2,-1.0,1,1.79872225184496760362e+09,NULL,NULL,NULL);
INSERT INTO "result" VALUES(1,1,4,3,0,'failed',0,5,2,-1.0,1,1.79872225190956091882e+09,NULL,NULL,NULL);
INSERT INTO "result" VALUES(1,1,5,4,0,'failed',0,7,2,-1.0,1,1.79872225228107500078e+09,NULL,NULL,NULL);
INSERT INTO "result" VALUES(1,1,6,5,0,'excluded',0,NULL,0,NULL,NULL,NULL,'excluded','given to --exclude',NULL);
INSERT INTO "result" VALUES(1,2,4,0,0,'failed',0,9,2,1.76999997347593307495e-02,2,1.79872225302923607827e+09,NULL,NULL,NULL);
INSERT INTO "result" VALUES(1,2,5,1,0,'passed',0,11,1,2.30000000447034835815e-02,2,1.79872225328154182431e+09,NULL,NULL,NULL);
INSERT INTO "result" VALUES(2,0,7,-2000000,0,'passed',0,12,1,7.99999979790300130844e-04,1,1.79872225387286067011e+09,NULL,NULL,NULL);
INSERT INTO "result" VALUES(2,1,7,-2000000,0,'passed',0,12,1,7.99999979790300130844e-04,1,1.79872225387286067011e+09,NULL,NULL,NULL);
INSERT INTO "result" VALUES(3,0,8,-2000000,0,'failed',0,13,1,8.99999984540045261383e-04,1,1.79872225449593400956e+09,NULL,NULL,NULL);
INSERT INTO "result" VALUES(3,1,8,-2000000,0,'failed',0,13,1,8.99999984540045261383e-04,1,1.79872225449593400956e+09,NULL,NULL,NULL);
INSERT INTO "result" VALUES(4,0,9,0,0,'failed',0,14,1,-1.0,1,1.79872225459770631794e+09,NULL,NULL,NULL);
INSERT INTO "result" VALUES(4,1,9,0,0,'failed',0,14,1,-1.0,1,1.79872225459770631794e+09,NULL,NULL,NULL);
INSERT INTO "result" VALUES(5,0,10,-2000000,0,'passed',0,15,1,-1.0,1,1.79872225505316615107e+09,NULL,NULL,NULL);
INSERT INTO "result" VALUES(5,0,11,-1999999,0,'pending',0,NULL,0,NULL,NULL,NULL,NULL,NULL,NULL);
INSERT INTO "result" VALUES(5,0,12,-1999998,0,'pending',0,NULL,0,NULL,NULL,NULL,NULL,NULL,NULL);
INSERT INTO "result" VALUES(5,1,10,-2000000,0,'passed',0,15,1,-1.0,1,1.79872225505316615107e+09,NULL,NULL,NULL);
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
INSERT INTO "run" VALUES(1,1,'primary','completed',NULL,NULL,1.79872225086076331134e+09,1.79872225229410839081e+09,'1c4b40e72493889486d2aa39b430c8cf70fd48d81bb0de794d55c096931536e0','cpu','080945cef96aeaa814dce4984072edeb48b520694de779e0b093af7065c72e6a',NULL,'{"batch_mode":"file","python":"@PYTHON@","retries":1,"exclude":["test_a.py::test_excluded"],"paths":["test_a.py"],"timezone":"UTC","dir":"@SCRATCH@/project"}','{"placement":{"kind":"cpu","wanted":1,"arch":"cpu","buses":[]},"avoided_hosts":[],"intent":"go","pause_until":0,"submitted_at":1798722250.7293,"ignore_window_until":0,"late_exclusions":[],"sites":[],"streaks":[{"slot":"cpu.0","aborts":1,"timeouts":0}],"trips":0,"deferred":[],"boot_id":"@BOOT_ID@","warned_of_hazards":true,"known_hosts":[],"odd_hosts":[],"last_trial":0,"unread":[],"found_jobs":0,"measured_seconds":0,"job_seconds":0,"slot_seconds":{"tests":0.2027,"startup":1.2093,"checks":0,"idle":0.0114},"failures":[{"nodeid":"test_a.py::test_fails","outcome":"failed","signature":"assert N == N","excerpt":"assert 1 == 2"},{"nodeid":"test_a.py::test_aborts","outcome":"failed","signature":"SIGABRT","excerpt":"the process ended with SIGABRT"}]}',NULL,1);
INSERT INTO "run" VALUES(1,2,'rerun','completed',NULL,NULL,1.79872225238077926637e+09,1.7987222533887608051e+09,'1ef7fdb6c2b5d74b2f8620069d88d84d94619bd936e8da41d96351ad0e80832a','cpu','3a267a53b4718983581bc31bd626624a89379d58f2ff6226f12dc09f3052b49d',NULL,'{"batch_mode":"file","python":"@PYTHON@","retries":1,"timezone":"UTC","dir":"@SCRATCH@/project","env":["FIXED=1"]}','{"placement":{"kind":"cpu","wanted":1,"arch":"cpu","buses":[]},"avoided_hosts":[],"intent":"go","pause_until":0,"submitted_at":1798722252.301,"ignore_window_until":0,"late_exclusions":[],"sites":[],"streaks":[{"slot":"cpu.0","aborts":0,"timeouts":0}],"trips":0,"deferred":[],"boot_id":"@BOOT_ID@","warned_of_hazards":true,"known_hosts":[],"odd_hosts":[],"last_trial":0,"unread":[],"found_jobs":0,"measured_seconds":0,"job_seconds":0,"slot_seconds":{"tests":0.0974,"startup":0.7964,"checks":0,"idle":0.1116},"failures":[{"nodeid":"test_a.py::test_fails","outcome":"failed","signature":"assert N == N","excerpt":"assert 1 == 2"}]}',NULL,1);
INSERT INTO "run" VALUES(2,1,'primary','completed',NULL,NULL,1.79872225357424545292e+09,1.79872225395894217488e+09,'e8ddf9ff92e9a1cd6a67041ab8632e18d93684e781106658410dcf47e458dd57','cpu','3a267a53b4718983581bc31bd626624a89379d58f2ff6226f12dc09f3052b49d',NULL,'{"python":"@PYTHON@","series":"each","batch_mode":"runner","paths":["test_a.py::test_aborts"],"timezone":"UTC","env":["FIXED=1"],"dir":"@SCRATCH@/project"}','{"placement":{"kind":"cpu","wanted":1,"arch":"cpu","buses":[]},"avoided_hosts":[],"intent":"go","pause_until":0,"submitted_at":1798722253.4478,"ignore_window_until":0,"late_exclusions":[],"sites":[],"streaks":[{"slot":"cpu.0","aborts":0,"timeouts":0}],"trips":0,"deferred":[],"boot_id":"@BOOT_ID@","warned_of_hazards":true,"known_hosts":[],"odd_hosts":[],"last_trial":0,"unread":[],"is_judged":true,"found_jobs":0,"measured_seconds":0,"job_seconds":0,"slot_seconds":{"tests":0.0884,"startup":0.2706,"checks":0,"idle":0.0159},"failures":[]}',NULL,1);
INSERT INTO "run" VALUES(3,1,'primary','completed',NULL,NULL,1.79872225410209894179e+09,1.79872225451964569097e+09,'e8ddf9ff92e9a1cd6a67041ab8632e18d93684e781106658410dcf47e458dd57','cpu','080945cef96aeaa814dce4984072edeb48b520694de779e0b093af7065c72e6a',NULL,'{"python":"@PYTHON@","series":"each","batch_mode":"runner","retries":0,"paths":["test_a.py::test_aborts"],"timezone":"UTC","dir":"@SCRATCH@/project"}','{"placement":{"kind":"cpu","wanted":1,"arch":"cpu","buses":[]},"avoided_hosts":[],"intent":"go","pause_until":0,"submitted_at":1798722253.997,"ignore_window_until":0,"late_exclusions":[],"sites":[],"streaks":[{"slot":"cpu.0","aborts":1,"timeouts":0}],"trips":0,"deferred":[],"boot_id":"@BOOT_ID@","warned_of_hazards":true,"known_hosts":[],"odd_hosts":[],"last_trial":0,"unread":[],"is_judged":true,"found_jobs":0,"measured_seconds":0,"job_seconds":0,"slot_seconds":{"tests":0.0344,"startup":0.3486,"checks":0,"idle":0.0104},"failures":[{"nodeid":"test_a.py::test_aborts","outcome":"failed","signature":"SIGABRT","excerpt":"the process ended with SIGABRT"}]}',NULL,1);
INSERT INTO "run" VALUES(4,1,'import','completed',NULL,NULL,1.79872225459835720058e+09,1.79872225459838867185e+09,'256b6b7e2f49bdf9592d31e7c9e912bfb1a22efebe1fd7e4f08079c0cae5e4b8','imported','imported 36448d9927f78248',NULL,'{"files":["@SCRATCH@/ci.log"],"revision":null}','{}',NULL,1);
INSERT INTO "run" VALUES(5,1,'primary','paused',NULL,NULL,1.79872225476474213601e+09,NULL,'20a03499746f55e3c1dca159a345f94e74706eb21e66c8ac6e1bc70fdf6a7473','cpu','080945cef96aeaa814dce4984072edeb48b520694de779e0b093af7065c72e6a',NULL,'{"python":"@PYTHON@","batch_mode":"runner","paths":["test_b.py"],"timezone":"UTC","dir":"@SCRATCH@/project"}','{"placement":{"kind":"cpu","wanted":1,"arch":"cpu","buses":[]},"avoided_hosts":[],"intent":"pause","urgent":true,"pause_until":0,"submitted_at":1798722254.613,"ignore_window_until":0,"late_exclusions":[],"sites":[],"streaks":[{"slot":"cpu.0","aborts":0,"timeouts":0}],"trips":0,"deferred":[],"boot_id":"@BOOT_ID@","warned_of_hazards":true,"known_hosts":[],"odd_hosts":[],"last_trial":0,"unread":[],"found_jobs":0,"measured_seconds":0,"job_seconds":0,"slot_seconds":{"tests":0.156,"startup":0.278,"checks":0,"idle":0.0072},"failures":[]}',NULL,0);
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
INSERT INTO "stretch" VALUES(1,1,1,1.79872225086167526241e+09,1.43253695900057209655e+00,'completed');
INSERT INTO "stretch" VALUES(2,1,2,1.79872225238147044178e+09,1.00738423899747431278e+00,'completed');
INSERT INTO "stretch" VALUES(3,2,1,1.79872225357521080971e+09,3.7591949399939039722e-01,'completed');
INSERT INTO "stretch" VALUES(4,3,1,1.79872225410289740565e+09,4.11237886000890284776e-01,'completed');
INSERT INTO "stretch" VALUES(5,5,1,1.79872225476546788213e+09,4.49181780997605528682e-01,'paused');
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
