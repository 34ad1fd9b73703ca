PRAGMA auto_vacuum = 2;
PRAGMA application_id = 1668116580;
PRAGMA user_version = 3;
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
	inner INTEGER NOT NULL, -- pytest itself ran the node again after this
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
INSERT INTO "attempt" VALUES(1,1,1,1,1,0,'passed',NULL,1798688282.3385,0.0014,'cpu.0','vm',NULL,NULL,NULL,0,300.0);
INSERT INTO "attempt" VALUES(2,1,2,1,1,0,'skipped',NULL,1798688282.3513,0.0012,'cpu.0','vm','skipIfRocm',NULL,NULL,0,300.0);
INSERT INTO "attempt" VALUES(3,1,3,1,1,0,'failed',NULL,1798688282.3618,0.008,'cpu.0','vm','AssertionError: assert not True
 +  where True = once(''flaked'')','>   def test_flakes(): assert not once("flaked")
E   AssertionError: assert not True
E    +  where True = once(''flaked'')

test_a.py:17: AssertionError',NULL,0,300.0);
INSERT INTO "attempt" VALUES(4,1,3,2,1,0,'passed',NULL,1798688282.7428,0.0013,'cpu.0','vm',NULL,NULL,NULL,0,300.0);
INSERT INTO "attempt" VALUES(5,1,4,2,1,0,'failed',NULL,1798688282.7532,0.0112,'cpu.0','vm','assert 1 == 2','>   def test_fails(): assert 1 == 2
E   assert 1 == 2

test_a.py:18: AssertionError',NULL,0,300.0);
INSERT INTO "attempt" VALUES(6,1,4,3,1,0,'failed',NULL,1798688282.7724,0.0122,'cpu.0','vm','assert 1 == 2','>   def test_fails(): assert 1 == 2
E   assert 1 == 2

test_a.py:18: AssertionError',NULL,0,300.0);
INSERT INTO "attempt" VALUES(7,1,5,4,1,0,'failed','SIGABRT',1798688282.8042,0.0148,'cpu.0','vm','the process ended with SIGABRT','Native stack of the main thread of process 21998, python3:
  +0x8aeec (libc.so.6)
  raise (libc.so.6)
  abort (libc.so.6)
  62 frames of the interpreter (python3.11)
  +0x27249 (libc.so.6)
  __libc_start_main (libc.so.6)
  _start (python3.11)

Fatal Python error: Aborted

Current thread 0x00007f0f6fb16040 (most recent call first):
  File "@SCRATCH@/project/test_a.py", line 19 in test_aborts
',NULL,0,300.0);
INSERT INTO "attempt" VALUES(8,1,5,5,1,0,'failed','SIGABRT',1798688283.0305,0.0147,'cpu.0','vm','the process ended with SIGABRT','Native stack of the main thread of process 22002, python3:
  +0x8aeec (libc.so.6)
  raise (libc.so.6)
  abort (libc.so.6)
  62 frames of the interpreter (python3.11)
  +0x27249 (libc.so.6)
  __libc_start_main (libc.so.6)
  _start (python3.11)

Fatal Python error: Aborted

Current thread 0x00007f08f25f4040 (most recent call first):
  File "@SCRATCH@/project/test_a.py", line 19 in test_aborts
',NULL,0,300.0);
INSERT INTO "attempt" VALUES(9,2,4,6,1,0,'failed',NULL,1798688283.5483,0.0112,'cpu.0','vm','assert 1 == 2','>   def test_fails(): assert 1 == 2
E   assert 1 == 2

test_a.py:18: AssertionError',NULL,0,300.0);
INSERT INTO "attempt" VALUES(10,2,4,7,1,0,'failed',NULL,1798688283.5799,0.009,'cpu.0','vm','assert 1 == 2','>   def test_fails(): assert 1 == 2
E   assert 1 == 2

test_a.py:18: AssertionError',NULL,0,300.0);
INSERT INTO "attempt" VALUES(11,2,5,8,1,0,'passed',NULL,1798688283.7486,0.0009,'cpu.0','vm',NULL,NULL,NULL,0,300.0);
INSERT INTO "attempt" VALUES(12,1,7,9,1,0,'passed',NULL,1798688284.3113,0.0013,'cpu.0','vm',NULL,NULL,NULL,0,300.0);
INSERT INTO "attempt" VALUES(13,1,8,10,1,0,'failed','SIGABRT',1798688284.9806,0.0176,'cpu.0','vm','the process ended with SIGABRT','Native stack of the main thread of process 22074, python3:
  +0x8aeec (libc.so.6)
  raise (libc.so.6)
  abort (libc.so.6)
  62 frames of the interpreter (python3.11)
  +0x27249 (libc.so.6)
  __libc_start_main (libc.so.6)
  _start (python3.11)

Fatal Python error: Aborted

Current thread 0x00007fc8cb7e2040 (most recent call first):
  File "@SCRATCH@/project/test_a.py", line 19 in test_aborts
',NULL,0,300.0);
INSERT INTO "attempt" VALUES(14,1,9,NULL,1,0,'failed',NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,0,NULL);
INSERT INTO "attempt" VALUES(15,1,10,11,1,0,'passed',NULL,1798688285.4001,0.0012,'cpu.0','vm',NULL,NULL,NULL,0,300.0);
INSERT INTO "attempt" VALUES(16,1,11,11,1,0,'interrupted','pause',1798688285.413,0.3186,'cpu.0','vm','interrupted: pause',NULL,NULL,0,300.0);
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
INSERT INTO "batch" VALUES(1,1,1,'cpu.0','vm',1,1.79868828228186297419e+09,1.79868828237260508541e+09);
INSERT INTO "batch" VALUES(2,1,1,'cpu.0','vm',1,1.79868828237286615366e+09,1.79868828276946592331e+09);
INSERT INTO "batch" VALUES(3,1,1,'cpu.0','vm',1,1.79868828276953601841e+09,1.79868828280139017106e+09);
INSERT INTO "batch" VALUES(4,1,1,'cpu.0','vm',1,1.79868828280143952373e+09,1.79868828281993603708e+09);
INSERT INTO "batch" VALUES(5,1,1,'cpu.0','vm',1,1.79868828281999874113e+09,1.79868828304630041124e+09);
INSERT INTO "batch" VALUES(6,1,2,'cpu.0','vm',1,1.79868828350186347967e+09,1.79868828356572151181e+09);
INSERT INTO "batch" VALUES(7,1,2,'cpu.0','vm',1,1.79868828356578946111e+09,1.79868828358508682247e+09);
INSERT INTO "batch" VALUES(8,1,2,'cpu.0','vm',1,1.7986882835851576328e+09,1.79868828375021672246e+09);
INSERT INTO "batch" VALUES(9,2,1,'cpu.0','vm',2,1.7986882843091733455e+09,1.79868828446625947953e+09);
INSERT INTO "batch" VALUES(10,3,1,'cpu.0','vm',3,1.79868828497862052922e+09,1.7986882849994051456e+09);
INSERT INTO "batch" VALUES(11,5,1,'cpu.0','vm',5,1.79868828539861655242e+09,1.79868828573241114612e+09);
CREATE TABLE campaign (
	id INTEGER PRIMARY KEY AUTOINCREMENT,
	name TEXT UNIQUE,
	created REAL NOT NULL,
	token TEXT NOT NULL -- random; tells this campaign from one with the same id in another store
, planned_at REAL, series TEXT, staged_run INTEGER, stale_run INTEGER, fresh_until INTEGER, is_thinned INTEGER NOT NULL DEFAULT 0);
INSERT INTO "campaign" VALUES(1,'nightly',1.79868828205074191093e+09,'def856d0b9',NULL,NULL,NULL,NULL,NULL,0);
INSERT INTO "campaign" VALUES(2,NULL,1.79868828399555802342e+09,'ee385f7872',NULL,'each',NULL,NULL,NULL,0);
INSERT INTO "campaign" VALUES(3,NULL,1.79868828463007330892e+09,'4e9c85b412',NULL,'each',NULL,NULL,NULL,0);
INSERT INTO "campaign" VALUES(4,'imported',1.79868828504997706413e+09,'9892fdca58',NULL,NULL,NULL,NULL,NULL,0);
INSERT INTO "campaign" VALUES(5,'paused',1798688285.16303,'31bd6f0543',NULL,NULL,NULL,NULL,NULL,0);
CREATE TABLE correction (
	id INTEGER PRIMARY KEY,
	campaign INTEGER NOT NULL,
	node INTEGER NOT NULL,
	time REAL NOT NULL,
	was TEXT NOT NULL,
	outcome TEXT NOT NULL,
	reason TEXT NOT NULL
);
INSERT INTO "correction" VALUES(1,1,2,1.79868828387464189532e+09,'skipped','xfailed','on purpose');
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
INSERT INTO "digest" VALUES(1,1,NULL,1798688283.0305,X'723602F7B46393560100000001000000A9360AD97AD4A21103000000010001009854F72A0FB0470A0400000000000200502CB5FAB9BAC2580500000000000200');
INSERT INTO "digest" VALUES(1,2,NULL,1798688283.7486,X'9854F72A0FB0470A0400000000000200502CB5FAB9BAC2580500000001000000');
INSERT INTO "digest" VALUES(2,1,NULL,1798688284.3113,X'502CB5FAB9BAC2580700000001000000');
INSERT INTO "digest" VALUES(3,1,NULL,1798688284.9806,X'502CB5FAB9BAC2580800000000000100');
INSERT INTO "digest" VALUES(4,1,NULL,1.79868828505060720439e+09,X'9854F72A0FB0470A0900000000000100');
CREATE TABLE document (
	campaign INTEGER NOT NULL,
	run INTEGER NOT NULL,
	name TEXT NOT NULL,
	body TEXT NOT NULL, -- JSON
	PRIMARY KEY (campaign, run, name)
);
INSERT INTO "document" VALUES(1,1,'project','{"fingerprint":{"system":{"host":"vm","kernel":"7.3.0-fc-v793","machine":"x86_64","os":"Debian GNU/Linux 12 (bookworm)","container":"docker","driver":null},"python":{"version":"3.11.2","path":"@PYTHON@"},"pytest":{"version":"7.2.1","plugins":{"pytest-cov":"4.0.0","pytest-rerunfailures":"10.2","pytest-subtests":"0.9.0","pytest-timeout":"2.1.0","pytest-xdist":"3.1.0"}},"torch":null,"triton":null,"checkout":{"path":"@SCRATCH@/project","commit":null,"dirty":null,"diff_sha256":null},"packages":{"argcomplete":"2.0.0","attrs":"22.2.0","blinker":"1.5","coverage":"6.5.0","crcmod":"1.7","cryptography":"38.0.4","dbus-python":"1.3.2","distro":"1.8.0","ephemeral-port-reserve":"1.1.4","execnet":"1.9.0","greenlet":"2.0.2","httplib2":"0.20.4","iniconfig":"1.1.1","lazr-restfulclient":"0.14.5","lazr-uri":"1.0.6","markupsafe":"2.1.2","more-itertools":"8.10.0","mypy":"1.0.1","mypy-extensions":"0.4.3","oauthlib":"3.2.2","packaging":"23.0","perf":"0.1","pip":"23.0.1","pluggy":"1.0.0+repack","psutil":"5.9.4","py":"1.11.0","pyflakes":"2.5.0","pygments":"2.14.0","pygobject":"3.42.2","pyjwt":"2.6.0","pyopenssl":"23.0.0","pyparsing":"3.0.9","pytest":"7.2.1","pytest-cov":"4.0.0","pytest-rerunfailures":"10.2","pytest-subtests":"0.9.0","pytest-timeout":"2.1.0","pytest-xdist":"3.1.0","python-apt":"2.6.0","pyyaml":"6.0","setuptools":"66.1.1","six":"1.16.0","toml":"0.10.2","typing-extensions":"4.4.0","wadllib":"1.3.6","watchdog":"2.2.1","wheel":"0.38.4","xmltodict":"0.13.0","yq":"3.1.0"}},"sources_sha256":"11be823fe9dbd76a1152a878d2b22f2095cb93ca8835d67e552ae9b65fa6f051","compared":false,"edited":null,"pytorch":null,"hip_library":null,"rocm_sdk":null,"injections":{"PYTHONHASHSEED":"0","PYTHONDONTWRITEBYTECODE":"1"},"paths":["test_a.py"],"nothing_to_collect":false,"guesses":["test_a.py"],"failure_rate":0}');
INSERT INTO "document" VALUES(1,1,'choice','{"paths":["test_a.py"],"listed":false,"regex":null,"exclusions":[{"node":"test_a.py::test_excluded","reason":"given to --exclude"}]}');
INSERT INTO "document" VALUES(1,1,'fingerprint','{"sha256":"d77e9ce1c101d8be7fc3aefa9b96635e6a814bfff224942d23fd50097d611174","campaignd":"1.2.0","gpu":{"vendor":null,"arch":"cpu","buses":null},"system":{"host":"vm","kernel":"7.3.0-fc-v793","machine":"x86_64","os":"Debian GNU/Linux 12 (bookworm)","container":"docker","driver":null},"python":{"version":"3.11.2","path":"@PYTHON@"},"pytest":{"version":"7.2.1","plugins":{"pytest-cov":"4.0.0","pytest-rerunfailures":"10.2","pytest-subtests":"0.9.0","pytest-timeout":"2.1.0","pytest-xdist":"3.1.0"}},"torch":null,"triton":null,"checkout":{"path":"@SCRATCH@/project","commit":null,"dirty":null,"diff_sha256":null},"packages":{"argcomplete":"2.0.0","attrs":"22.2.0","blinker":"1.5","coverage":"6.5.0","crcmod":"1.7","cryptography":"38.0.4","dbus-python":"1.3.2","distro":"1.8.0","ephemeral-port-reserve":"1.1.4","execnet":"1.9.0","greenlet":"2.0.2","httplib2":"0.20.4","iniconfig":"1.1.1","lazr-restfulclient":"0.14.5","lazr-uri":"1.0.6","markupsafe":"2.1.2","more-itertools":"8.10.0","mypy":"1.0.1","mypy-extensions":"0.4.3","oauthlib":"3.2.2","packaging":"23.0","perf":"0.1","pip":"23.0.1","pluggy":"1.0.0+repack","psutil":"5.9.4","py":"1.11.0","pyflakes":"2.5.0","pygments":"2.14.0","pygobject":"3.42.2","pyjwt":"2.6.0","pyopenssl":"23.0.0","pyparsing":"3.0.9","pytest":"7.2.1","pytest-cov":"4.0.0","pytest-rerunfailures":"10.2","pytest-subtests":"0.9.0","pytest-timeout":"2.1.0","pytest-xdist":"3.1.0","python-apt":"2.6.0","pyyaml":"6.0","setuptools":"66.1.1","six":"1.16.0","toml":"0.10.2","typing-extensions":"4.4.0","wadllib":"1.3.6","watchdog":"2.2.1","wheel":"0.38.4","xmltodict":"0.13.0","yq":"3.1.0"},"env":{"PATH":"/usr/bin:/bin:/usr/sbin","PYTEST_DISABLE_PLUGIN_AUTOLOAD":"1","PYTHONDONTWRITEBYTECODE":"1","PYTHONHASHSEED":"0"},"injected":["PYTHONHASHSEED","PYTHONDONTWRITEBYTECODE"]}');
INSERT INTO "document" VALUES(1,1,'origins','{"conftests":[],"requests":{},"suites":{"test_a.py":{}},"together":false,"paths":["test_a.py"],"only":null}');
INSERT INTO "document" VALUES(1,2,'project','{"fingerprint":{"system":{"host":"vm","kernel":"7.3.0-fc-v793","machine":"x86_64","os":"Debian GNU/Linux 12 (bookworm)","container":"docker","driver":null},"python":{"version":"3.11.2","path":"@PYTHON@"},"pytest":{"version":"7.2.1","plugins":{"pytest-cov":"4.0.0","pytest-rerunfailures":"10.2","pytest-subtests":"0.9.0","pytest-timeout":"2.1.0","pytest-xdist":"3.1.0"}},"torch":null,"triton":null,"checkout":{"path":"@SCRATCH@/project","commit":null,"dirty":null,"diff_sha256":null},"packages":{"argcomplete":"2.0.0","attrs":"22.2.0","blinker":"1.5","coverage":"6.5.0","crcmod":"1.7","cryptography":"38.0.4","dbus-python":"1.3.2","distro":"1.8.0","ephemeral-port-reserve":"1.1.4","execnet":"1.9.0","greenlet":"2.0.2","httplib2":"0.20.4","iniconfig":"1.1.1","lazr-restfulclient":"0.14.5","lazr-uri":"1.0.6","markupsafe":"2.1.2","more-itertools":"8.10.0","mypy":"1.0.1","mypy-extensions":"0.4.3","oauthlib":"3.2.2","packaging":"23.0","perf":"0.1","pip":"23.0.1","pluggy":"1.0.0+repack","psutil":"5.9.4","py":"1.11.0","pyflakes":"2.5.0","pygments":"2.14.0","pygobject":"3.42.2","pyjwt":"2.6.0","pyopenssl":"23.0.0","pyparsing":"3.0.9","pytest":"7.2.1","pytest-cov":"4.0.0","pytest-rerunfailures":"10.2","pytest-subtests":"0.9.0","pytest-timeout":"2.1.0","pytest-xdist":"3.1.0","python-apt":"2.6.0","pyyaml":"6.0","setuptools":"66.1.1","six":"1.16.0","toml":"0.10.2","typing-extensions":"4.4.0","wadllib":"1.3.6","watchdog":"2.2.1","wheel":"0.38.4","xmltodict":"0.13.0","yq":"3.1.0"}},"sources_sha256":"11be823fe9dbd76a1152a878d2b22f2095cb93ca8835d67e552ae9b65fa6f051","compared":false,"edited":null,"pytorch":null,"hip_library":null,"rocm_sdk":null,"injections":{"PYTHONHASHSEED":"0","PYTHONDONTWRITEBYTECODE":"1"},"paths":["test_a.py"],"nothing_to_collect":false,"guesses":["test_a.py"],"failure_rate":1,"conftests":[],"only":["test_a.py"]}');
INSERT INTO "document" VALUES(1,2,'choice','{"paths":["test_a.py"],"listed":true,"wanted":["test_a.py::test_fails","test_a.py::test_aborts"],"exclusions":[]}');
INSERT INTO "document" VALUES(1,2,'fingerprint','{"sha256":"f5eba52de66fafc48f7d88ed18d8cb22e3de9c71d33efb241deb054fdf9c6474","campaignd":"1.2.0","gpu":{"vendor":null,"arch":"cpu","buses":null},"system":{"host":"vm","kernel":"7.3.0-fc-v793","machine":"x86_64","os":"Debian GNU/Linux 12 (bookworm)","container":"docker","driver":null},"python":{"version":"3.11.2","path":"@PYTHON@"},"pytest":{"version":"7.2.1","plugins":{"pytest-cov":"4.0.0","pytest-rerunfailures":"10.2","pytest-subtests":"0.9.0","pytest-timeout":"2.1.0","pytest-xdist":"3.1.0"}},"torch":null,"triton":null,"checkout":{"path":"@SCRATCH@/project","commit":null,"dirty":null,"diff_sha256":null},"packages":{"argcomplete":"2.0.0","attrs":"22.2.0","blinker":"1.5","coverage":"6.5.0","crcmod":"1.7","cryptography":"38.0.4","dbus-python":"1.3.2","distro":"1.8.0","ephemeral-port-reserve":"1.1.4","execnet":"1.9.0","greenlet":"2.0.2","httplib2":"0.20.4","iniconfig":"1.1.1","lazr-restfulclient":"0.14.5","lazr-uri":"1.0.6","markupsafe":"2.1.2","more-itertools":"8.10.0","mypy":"1.0.1","mypy-extensions":"0.4.3","oauthlib":"3.2.2","packaging":"23.0","perf":"0.1","pip":"23.0.1","pluggy":"1.0.0+repack","psutil":"5.9.4","py":"1.11.0","pyflakes":"2.5.0","pygments":"2.14.0","pygobject":"3.42.2","pyjwt":"2.6.0","pyopenssl":"23.0.0","pyparsing":"3.0.9","pytest":"7.2.1","pytest-cov":"4.0.0","pytest-rerunfailures":"10.2","pytest-subtests":"0.9.0","pytest-timeout":"2.1.0","pytest-xdist":"3.1.0","python-apt":"2.6.0","pyyaml":"6.0","setuptools":"66.1.1","six":"1.16.0","toml":"0.10.2","typing-extensions":"4.4.0","wadllib":"1.3.6","watchdog":"2.2.1","wheel":"0.38.4","xmltodict":"0.13.0","yq":"3.1.0"},"env":{"FIXED":"1","PATH":"/usr/bin:/bin:/usr/sbin","PYTEST_DISABLE_PLUGIN_AUTOLOAD":"1","PYTHONDONTWRITEBYTECODE":"1","PYTHONHASHSEED":"0"},"injected":["PYTHONHASHSEED","PYTHONDONTWRITEBYTECODE"]}');
INSERT INTO "document" VALUES(1,2,'origins','{"conftests":[],"requests":{},"suites":{"test_a.py":{}},"together":false,"paths":["test_a.py"],"only":["test_a.py"]}');
INSERT INTO "document" VALUES(2,1,'project','{"fingerprint":{"system":{"host":"vm","kernel":"7.3.0-fc-v793","machine":"x86_64","os":"Debian GNU/Linux 12 (bookworm)","container":"docker","driver":null},"python":{"version":"3.11.2","path":"@PYTHON@"},"pytest":{"version":"7.2.1","plugins":{"pytest-cov":"4.0.0","pytest-rerunfailures":"10.2","pytest-subtests":"0.9.0","pytest-timeout":"2.1.0","pytest-xdist":"3.1.0"}},"torch":null,"triton":null,"checkout":{"path":"@SCRATCH@/project","commit":null,"dirty":null,"diff_sha256":null},"packages":{"argcomplete":"2.0.0","attrs":"22.2.0","blinker":"1.5","coverage":"6.5.0","crcmod":"1.7","cryptography":"38.0.4","dbus-python":"1.3.2","distro":"1.8.0","ephemeral-port-reserve":"1.1.4","execnet":"1.9.0","greenlet":"2.0.2","httplib2":"0.20.4","iniconfig":"1.1.1","lazr-restfulclient":"0.14.5","lazr-uri":"1.0.6","markupsafe":"2.1.2","more-itertools":"8.10.0","mypy":"1.0.1","mypy-extensions":"0.4.3","oauthlib":"3.2.2","packaging":"23.0","perf":"0.1","pip":"23.0.1","pluggy":"1.0.0+repack","psutil":"5.9.4","py":"1.11.0","pyflakes":"2.5.0","pygments":"2.14.0","pygobject":"3.42.2","pyjwt":"2.6.0","pyopenssl":"23.0.0","pyparsing":"3.0.9","pytest":"7.2.1","pytest-cov":"4.0.0","pytest-rerunfailures":"10.2","pytest-subtests":"0.9.0","pytest-timeout":"2.1.0","pytest-xdist":"3.1.0","python-apt":"2.6.0","pyyaml":"6.0","setuptools":"66.1.1","six":"1.16.0","toml":"0.10.2","typing-extensions":"4.4.0","wadllib":"1.3.6","watchdog":"2.2.1","wheel":"0.38.4","xmltodict":"0.13.0","yq":"3.1.0"}},"sources_sha256":"11be823fe9dbd76a1152a878d2b22f2095cb93ca8835d67e552ae9b65fa6f051","compared":false,"edited":null,"pytorch":null,"hip_library":null,"rocm_sdk":null,"injections":{"PYTHONHASHSEED":"0","PYTHONDONTWRITEBYTECODE":"1"},"paths":["test_a.py"],"nothing_to_collect":false,"guesses":["test_a.py"],"failure_rate":0}');
INSERT INTO "document" VALUES(2,1,'choice','{"paths":["test_a.py"],"listed":false,"wanted":["test_a.py::test_aborts"],"regex":null,"exclusions":[]}');
INSERT INTO "document" VALUES(2,1,'fingerprint','{"sha256":"f5eba52de66fafc48f7d88ed18d8cb22e3de9c71d33efb241deb054fdf9c6474","campaignd":"1.2.0","gpu":{"vendor":null,"arch":"cpu","buses":null},"system":{"host":"vm","kernel":"7.3.0-fc-v793","machine":"x86_64","os":"Debian GNU/Linux 12 (bookworm)","container":"docker","driver":null},"python":{"version":"3.11.2","path":"@PYTHON@"},"pytest":{"version":"7.2.1","plugins":{"pytest-cov":"4.0.0","pytest-rerunfailures":"10.2","pytest-subtests":"0.9.0","pytest-timeout":"2.1.0","pytest-xdist":"3.1.0"}},"torch":null,"triton":null,"checkout":{"path":"@SCRATCH@/project","commit":null,"dirty":null,"diff_sha256":null},"packages":{"argcomplete":"2.0.0","attrs":"22.2.0","blinker":"1.5","coverage":"6.5.0","crcmod":"1.7","cryptography":"38.0.4","dbus-python":"1.3.2","distro":"1.8.0","ephemeral-port-reserve":"1.1.4","execnet":"1.9.0","greenlet":"2.0.2","httplib2":"0.20.4","iniconfig":"1.1.1","lazr-restfulclient":"0.14.5","lazr-uri":"1.0.6","markupsafe":"2.1.2","more-itertools":"8.10.0","mypy":"1.0.1","mypy-extensions":"0.4.3","oauthlib":"3.2.2","packaging":"23.0","perf":"0.1","pip":"23.0.1","pluggy":"1.0.0+repack","psutil":"5.9.4","py":"1.11.0","pyflakes":"2.5.0","pygments":"2.14.0","pygobject":"3.42.2","pyjwt":"2.6.0","pyopenssl":"23.0.0","pyparsing":"3.0.9","pytest":"7.2.1","pytest-cov":"4.0.0","pytest-rerunfailures":"10.2","pytest-subtests":"0.9.0","pytest-timeout":"2.1.0","pytest-xdist":"3.1.0","python-apt":"2.6.0","pyyaml":"6.0","setuptools":"66.1.1","six":"1.16.0","toml":"0.10.2","typing-extensions":"4.4.0","wadllib":"1.3.6","watchdog":"2.2.1","wheel":"0.38.4","xmltodict":"0.13.0","yq":"3.1.0"},"env":{"FIXED":"1","PATH":"/usr/bin:/bin:/usr/sbin","PYTEST_DISABLE_PLUGIN_AUTOLOAD":"1","PYTHONDONTWRITEBYTECODE":"1","PYTHONHASHSEED":"0"},"injected":["PYTHONHASHSEED","PYTHONDONTWRITEBYTECODE"]}');
INSERT INTO "document" VALUES(2,1,'origins','{"conftests":[],"requests":{},"suites":{"test_a.py":{}},"together":true,"paths":["test_a.py"],"only":null}');
INSERT INTO "document" VALUES(2,0,'judgement_in_brief','{"baseline":null,"failed":false,"newly_failed":false,"examples":{"new":[],"changed":[],"lost":[]},"new":0,"changed":0,"lost":0,"regressions":0,"red_since":null,"red_since_time":null,"accepted":0}');
INSERT INTO "document" VALUES(3,1,'project','{"fingerprint":{"system":{"host":"vm","kernel":"7.3.0-fc-v793","machine":"x86_64","os":"Debian GNU/Linux 12 (bookworm)","container":"docker","driver":null},"python":{"version":"3.11.2","path":"@PYTHON@"},"pytest":{"version":"7.2.1","plugins":{"pytest-cov":"4.0.0","pytest-rerunfailures":"10.2","pytest-subtests":"0.9.0","pytest-timeout":"2.1.0","pytest-xdist":"3.1.0"}},"torch":null,"triton":null,"checkout":{"path":"@SCRATCH@/project","commit":null,"dirty":null,"diff_sha256":null},"packages":{"argcomplete":"2.0.0","attrs":"22.2.0","blinker":"1.5","coverage":"6.5.0","crcmod":"1.7","cryptography":"38.0.4","dbus-python":"1.3.2","distro":"1.8.0","ephemeral-port-reserve":"1.1.4","execnet":"1.9.0","greenlet":"2.0.2","httplib2":"0.20.4","iniconfig":"1.1.1","lazr-restfulclient":"0.14.5","lazr-uri":"1.0.6","markupsafe":"2.1.2","more-itertools":"8.10.0","mypy":"1.0.1","mypy-extensions":"0.4.3","oauthlib":"3.2.2","packaging":"23.0","perf":"0.1","pip":"23.0.1","pluggy":"1.0.0+repack","psutil":"5.9.4","py":"1.11.0","pyflakes":"2.5.0","pygments":"2.14.0","pygobject":"3.42.2","pyjwt":"2.6.0","pyopenssl":"23.0.0","pyparsing":"3.0.9","pytest":"7.2.1","pytest-cov":"4.0.0","pytest-rerunfailures":"10.2","pytest-subtests":"0.9.0","pytest-timeout":"2.1.0","pytest-xdist":"3.1.0","python-apt":"2.6.0","pyyaml":"6.0","setuptools":"66.1.1","six":"1.16.0","toml":"0.10.2","typing-extensions":"4.4.0","wadllib":"1.3.6","watchdog":"2.2.1","wheel":"0.38.4","xmltodict":"0.13.0","yq":"3.1.0"}},"sources_sha256":"11be823fe9dbd76a1152a878d2b22f2095cb93ca8835d67e552ae9b65fa6f051","compared":false,"edited":null,"pytorch":null,"hip_library":null,"rocm_sdk":null,"injections":{"PYTHONHASHSEED":"0","PYTHONDONTWRITEBYTECODE":"1"},"paths":["test_a.py"],"nothing_to_collect":false,"guesses":["test_a.py"],"failure_rate":0}');
INSERT INTO "document" VALUES(3,1,'choice','{"paths":["test_a.py"],"listed":false,"wanted":["test_a.py::test_aborts"],"regex":null,"exclusions":[]}');
INSERT INTO "document" VALUES(3,1,'fingerprint','{"sha256":"d77e9ce1c101d8be7fc3aefa9b96635e6a814bfff224942d23fd50097d611174","campaignd":"1.2.0","gpu":{"vendor":null,"arch":"cpu","buses":null},"system":{"host":"vm","kernel":"7.3.0-fc-v793","machine":"x86_64","os":"Debian GNU/Linux 12 (bookworm)","container":"docker","driver":null},"python":{"version":"3.11.2","path":"@PYTHON@"},"pytest":{"version":"7.2.1","plugins":{"pytest-cov":"4.0.0","pytest-rerunfailures":"10.2","pytest-subtests":"0.9.0","pytest-timeout":"2.1.0","pytest-xdist":"3.1.0"}},"torch":null,"triton":null,"checkout":{"path":"@SCRATCH@/project","commit":null,"dirty":null,"diff_sha256":null},"packages":{"argcomplete":"2.0.0","attrs":"22.2.0","blinker":"1.5","coverage":"6.5.0","crcmod":"1.7","cryptography":"38.0.4","dbus-python":"1.3.2","distro":"1.8.0","ephemeral-port-reserve":"1.1.4","execnet":"1.9.0","greenlet":"2.0.2","httplib2":"0.20.4","iniconfig":"1.1.1","lazr-restfulclient":"0.14.5","lazr-uri":"1.0.6","markupsafe":"2.1.2","more-itertools":"8.10.0","mypy":"1.0.1","mypy-extensions":"0.4.3","oauthlib":"3.2.2","packaging":"23.0","perf":"0.1","pip":"23.0.1","pluggy":"1.0.0+repack","psutil":"5.9.4","py":"1.11.0","pyflakes":"2.5.0","pygments":"2.14.0","pygobject":"3.42.2","pyjwt":"2.6.0","pyopenssl":"23.0.0","pyparsing":"3.0.9","pytest":"7.2.1","pytest-cov":"4.0.0","pytest-rerunfailures":"10.2","pytest-subtests":"0.9.0","pytest-timeout":"2.1.0","pytest-xdist":"3.1.0","python-apt":"2.6.0","pyyaml":"6.0","setuptools":"66.1.1","six":"1.16.0","toml":"0.10.2","typing-extensions":"4.4.0","wadllib":"1.3.6","watchdog":"2.2.1","wheel":"0.38.4","xmltodict":"0.13.0","yq":"3.1.0"},"env":{"PATH":"/usr/bin:/bin:/usr/sbin","PYTEST_DISABLE_PLUGIN_AUTOLOAD":"1","PYTHONDONTWRITEBYTECODE":"1","PYTHONHASHSEED":"0"},"injected":["PYTHONHASHSEED","PYTHONDONTWRITEBYTECODE"]}');
INSERT INTO "document" VALUES(3,1,'origins','{"conftests":[],"requests":{},"suites":{"test_a.py":{}},"together":true,"paths":["test_a.py"],"only":null}');
INSERT INTO "document" VALUES(3,0,'judgement_in_brief','{"baseline":2,"failed":true,"newly_failed":true,"examples":{"new":["test_a.py::test_aborts"],"changed":[],"lost":[]},"new":1,"changed":0,"lost":0,"regressions":1,"red_since":3,"red_since_time":"2026-12-31T03:38:04.630Z","accepted":0}');
INSERT INTO "document" VALUES(4,1,'session_failures','[{"run":1,"message":"@SCRATCH@/ci.log ends before pytest''s totals, so tests may not have run","traceback":null,"files":[]}]');
INSERT INTO "document" VALUES(5,1,'project','{"fingerprint":{"system":{"host":"vm","kernel":"7.3.0-fc-v793","machine":"x86_64","os":"Debian GNU/Linux 12 (bookworm)","container":"docker","driver":null},"python":{"version":"3.11.2","path":"@PYTHON@"},"pytest":{"version":"7.2.1","plugins":{"pytest-cov":"4.0.0","pytest-rerunfailures":"10.2","pytest-subtests":"0.9.0","pytest-timeout":"2.1.0","pytest-xdist":"3.1.0"}},"torch":null,"triton":null,"checkout":{"path":"@SCRATCH@/project","commit":null,"dirty":null,"diff_sha256":null},"packages":{"argcomplete":"2.0.0","attrs":"22.2.0","blinker":"1.5","coverage":"6.5.0","crcmod":"1.7","cryptography":"38.0.4","dbus-python":"1.3.2","distro":"1.8.0","ephemeral-port-reserve":"1.1.4","execnet":"1.9.0","greenlet":"2.0.2","httplib2":"0.20.4","iniconfig":"1.1.1","lazr-restfulclient":"0.14.5","lazr-uri":"1.0.6","markupsafe":"2.1.2","more-itertools":"8.10.0","mypy":"1.0.1","mypy-extensions":"0.4.3","oauthlib":"3.2.2","packaging":"23.0","perf":"0.1","pip":"23.0.1","pluggy":"1.0.0+repack","psutil":"5.9.4","py":"1.11.0","pyflakes":"2.5.0","pygments":"2.14.0","pygobject":"3.42.2","pyjwt":"2.6.0","pyopenssl":"23.0.0","pyparsing":"3.0.9","pytest":"7.2.1","pytest-cov":"4.0.0","pytest-rerunfailures":"10.2","pytest-subtests":"0.9.0","pytest-timeout":"2.1.0","pytest-xdist":"3.1.0","python-apt":"2.6.0","pyyaml":"6.0","setuptools":"66.1.1","six":"1.16.0","toml":"0.10.2","typing-extensions":"4.4.0","wadllib":"1.3.6","watchdog":"2.2.1","wheel":"0.38.4","xmltodict":"0.13.0","yq":"3.1.0"}},"sources_sha256":"11be823fe9dbd76a1152a878d2b22f2095cb93ca8835d67e552ae9b65fa6f051","compared":false,"edited":null,"pytorch":null,"hip_library":null,"rocm_sdk":null,"injections":{"PYTHONHASHSEED":"0","PYTHONDONTWRITEBYTECODE":"1"},"paths":["test_b.py"],"nothing_to_collect":false,"guesses":["test_b.py"],"failure_rate":0}');
INSERT INTO "document" VALUES(5,1,'choice','{"paths":["test_b.py"],"listed":false,"regex":null,"exclusions":[]}');
INSERT INTO "document" VALUES(5,1,'fingerprint','{"sha256":"d77e9ce1c101d8be7fc3aefa9b96635e6a814bfff224942d23fd50097d611174","campaignd":"1.2.0","gpu":{"vendor":null,"arch":"cpu","buses":null},"system":{"host":"vm","kernel":"7.3.0-fc-v793","machine":"x86_64","os":"Debian GNU/Linux 12 (bookworm)","container":"docker","driver":null},"python":{"version":"3.11.2","path":"@PYTHON@"},"pytest":{"version":"7.2.1","plugins":{"pytest-cov":"4.0.0","pytest-rerunfailures":"10.2","pytest-subtests":"0.9.0","pytest-timeout":"2.1.0","pytest-xdist":"3.1.0"}},"torch":null,"triton":null,"checkout":{"path":"@SCRATCH@/project","commit":null,"dirty":null,"diff_sha256":null},"packages":{"argcomplete":"2.0.0","attrs":"22.2.0","blinker":"1.5","coverage":"6.5.0","crcmod":"1.7","cryptography":"38.0.4","dbus-python":"1.3.2","distro":"1.8.0","ephemeral-port-reserve":"1.1.4","execnet":"1.9.0","greenlet":"2.0.2","httplib2":"0.20.4","iniconfig":"1.1.1","lazr-restfulclient":"0.14.5","lazr-uri":"1.0.6","markupsafe":"2.1.2","more-itertools":"8.10.0","mypy":"1.0.1","mypy-extensions":"0.4.3","oauthlib":"3.2.2","packaging":"23.0","perf":"0.1","pip":"23.0.1","pluggy":"1.0.0+repack","psutil":"5.9.4","py":"1.11.0","pyflakes":"2.5.0","pygments":"2.14.0","pygobject":"3.42.2","pyjwt":"2.6.0","pyopenssl":"23.0.0","pyparsing":"3.0.9","pytest":"7.2.1","pytest-cov":"4.0.0","pytest-rerunfailures":"10.2","pytest-subtests":"0.9.0","pytest-timeout":"2.1.0","pytest-xdist":"3.1.0","python-apt":"2.6.0","pyyaml":"6.0","setuptools":"66.1.1","six":"1.16.0","toml":"0.10.2","typing-extensions":"4.4.0","wadllib":"1.3.6","watchdog":"2.2.1","wheel":"0.38.4","xmltodict":"0.13.0","yq":"3.1.0"},"env":{"PATH":"/usr/bin:/bin:/usr/sbin","PYTEST_DISABLE_PLUGIN_AUTOLOAD":"1","PYTHONDONTWRITEBYTECODE":"1","PYTHONHASHSEED":"0"},"injected":["PYTHONHASHSEED","PYTHONDONTWRITEBYTECODE"]}');
INSERT INTO "document" VALUES(5,1,'origins','{"conftests":[],"requests":{},"suites":{"test_b.py":{}},"together":true,"paths":["test_b.py"],"only":null}');
CREATE TABLE duration (
	setting TEXT NOT NULL,
	nodeid TEXT NOT NULL,
	seconds REAL NOT NULL,
	PRIMARY KEY (setting, nodeid)
) WITHOUT ROWID;
INSERT INTO "duration" VALUES('cpu','test_a.py::test_aborts',0.0176);
INSERT INTO "duration" VALUES('cpu','test_a.py::test_fails',0.009);
INSERT INTO "duration" VALUES('cpu','test_a.py::test_flakes',0.0013);
INSERT INTO "duration" VALUES('cpu','test_a.py::test_passes',0.0014);
INSERT INTO "duration" VALUES('cpu','test_a.py::test_skips',0.0012);
INSERT INTO "duration" VALUES('cpu','test_b.py::test_n[0]',0.0012);
CREATE TABLE event (
	seq INTEGER PRIMARY KEY AUTOINCREMENT,
	campaign INTEGER NOT NULL,
	run INTEGER NOT NULL,
	time REAL NOT NULL,
	type TEXT NOT NULL,
	node INTEGER,
	data TEXT -- JSON
);
INSERT INTO "event" VALUES(1,1,1,1.79868828205198693272e+09,'state',NULL,'{"state":"discovering","reason":null,"detail":null}');
INSERT INTO "event" VALUES(2,1,1,1.79868828227999758722e+09,'log',NULL,'{"message":"6 nodes in 1 file, 1 of them excluded; manifest 1c4b40e72493889486d2aa39b430c8cf70fd48d81bb0de794d55c096931536e0"}');
INSERT INTO "event" VALUES(3,1,1,1.79868828228200173377e+09,'state',NULL,'{"state":"running","reason":null,"detail":null}');
INSERT INTO "event" VALUES(4,1,1,1.79868828233862090111e+09,'node_started',1,'{"slot":"cpu.0"}');
INSERT INTO "event" VALUES(5,1,1,1.79868828234932661052e+09,'attempt_finished',1,'{"outcome":"passed"}');
INSERT INTO "event" VALUES(6,1,1,1.79868828234956526753e+09,'node_finished',1,'{"outcome":"passed","duration":0.0014}');
INSERT INTO "event" VALUES(7,1,1,1.79868828234973478314e+09,'eta',NULL,'{"confidence":"low","basis":"4 from their class and suite","active_seconds":{"fast":0.0003,"point":0.0056,"conservative":0.0422},"finish":{"fast":"2026-12-31T03:38:02.350Z","point":"2026-12-31T03:38:02.355Z","conservative":"2026-12-31T03:38:02.392Z"},"done":1,"total":5,"elapsed":0.2978}');
INSERT INTO "event" VALUES(8,1,1,1.79868828235139298441e+09,'node_started',2,'{"slot":"cpu.0"}');
INSERT INTO "event" VALUES(9,1,1,1.79868828236228275301e+09,'attempt_finished',2,'{"outcome":"skipped"}');
INSERT INTO "event" VALUES(10,1,1,1.79868828236234831806e+09,'node_finished',2,'{"outcome":"skipped","duration":0.0012}');
INSERT INTO "event" VALUES(11,1,1,1.79868828236238098147e+09,'node_started',3,'{"slot":"cpu.0"}');
INSERT INTO "event" VALUES(12,1,1,1.79868828236348938945e+09,'attempt_finished',3,'{"outcome":"failed","again":true}');
INSERT INTO "event" VALUES(13,1,1,1.79868828274291467665e+09,'node_started',3,'{"slot":"cpu.0"}');
INSERT INTO "event" VALUES(14,1,1,1.79868828275331377975e+09,'attempt_finished',3,'{"outcome":"passed"}');
INSERT INTO "event" VALUES(15,1,1,1.79868828275337028503e+09,'node_finished',3,'{"outcome":"passed","duration":0.0013,"flaky":true}');
INSERT INTO "event" VALUES(16,1,1,1.79868828275339388842e+09,'node_started',4,'{"slot":"cpu.0"}');
INSERT INTO "event" VALUES(17,1,1,1798688282.76542,'attempt_finished',4,'{"outcome":"failed","again":true}');
INSERT INTO "event" VALUES(18,1,1,1.79868828277250266071e+09,'node_started',4,'{"slot":"cpu.0"}');
INSERT INTO "event" VALUES(19,1,1,1.79868828279496693607e+09,'attempt_finished',4,'{"outcome":"failed"}');
INSERT INTO "event" VALUES(20,1,1,1.79868828279548978801e+09,'node_finished',4,'{"outcome":"failed","duration":0.0122,"signature":"assert N == N"}');
INSERT INTO "event" VALUES(21,1,1,1.79868828280425262448e+09,'node_started',5,'{"slot":"cpu.0"}');
INSERT INTO "event" VALUES(22,1,1,1.79868828281989860534e+09,'attempt_finished',5,'{"outcome":"failed","cause":"SIGABRT","again":true}');
INSERT INTO "event" VALUES(23,1,1,1.79868828303052949901e+09,'node_started',5,'{"slot":"cpu.0"}');
INSERT INTO "event" VALUES(24,1,1,1.79868828304613494867e+09,'attempt_finished',5,'{"outcome":"failed","cause":"SIGABRT"}');
INSERT INTO "event" VALUES(25,1,1,1.79868828304625034335e+09,'node_finished',5,'{"outcome":"failed","duration":0.0147,"signature":"SIGABRT"}');
INSERT INTO "event" VALUES(26,1,1,1.7986882830483386516e+09,'state',NULL,'{"state":"completed","reason":null,"detail":null}');
INSERT INTO "event" VALUES(27,1,2,1.79868828313491868975e+09,'state',NULL,'{"state":"discovering","reason":null,"detail":null}');
INSERT INTO "event" VALUES(28,1,2,1.79868828349336123463e+09,'log',NULL,'{"message":"2 nodes in 1 file, 0 of them excluded; manifest 1ef7fdb6c2b5d74b2f8620069d88d84d94619bd936e8da41d96351ad0e80832a"}');
INSERT INTO "event" VALUES(29,1,2,1.79868828350201582903e+09,'eta',NULL,'{"confidence":"low","basis":"2 from their own history (x1.00)","active_seconds":{"fast":0.0096,"point":0.0269,"conservative":0.0562},"finish":{"fast":"2026-12-31T03:38:03.512Z","point":"2026-12-31T03:38:03.529Z","conservative":"2026-12-31T03:38:03.558Z"},"done":0,"total":2,"elapsed":0.3671}');
INSERT INTO "event" VALUES(30,1,2,1.79868828350203680994e+09,'state',NULL,'{"state":"running","reason":null,"detail":null}');
INSERT INTO "event" VALUES(31,1,2,1.79868828354855728145e+09,'node_started',4,'{"slot":"cpu.0"}');
INSERT INTO "event" VALUES(32,1,2,1798688283.55882,'attempt_finished',4,'{"outcome":"failed","again":true}');
INSERT INTO "event" VALUES(33,1,2,1.79868828358028697966e+09,'node_started',4,'{"slot":"cpu.0"}');
INSERT INTO "event" VALUES(34,1,2,1.79868828358039951325e+09,'attempt_finished',4,'{"outcome":"failed"}');
INSERT INTO "event" VALUES(35,1,2,1.79868828358053064347e+09,'node_finished',4,'{"outcome":"failed","duration":0.009,"signature":"assert N == N"}');
INSERT INTO "event" VALUES(36,1,2,1.79868828374883389471e+09,'node_started',5,'{"slot":"cpu.0"}');
INSERT INTO "event" VALUES(37,1,2,1.79868828374890899661e+09,'attempt_finished',5,'{"outcome":"passed"}');
INSERT INTO "event" VALUES(38,1,2,1.79868828374895238877e+09,'node_finished',5,'{"outcome":"passed","duration":0.0009}');
INSERT INTO "event" VALUES(39,1,2,1.79868828385418701174e+09,'state',NULL,'{"state":"completed","reason":null,"detail":null}');
INSERT INTO "event" VALUES(40,1,1,1.79868828387504029278e+09,'correction',NULL,'{"message":"test_a.py::test_skips is corrected from skipped to xfailed: on purpose"}');
INSERT INTO "event" VALUES(41,2,1,1.79868828399654293059e+09,'state',NULL,'{"state":"discovering","reason":null,"detail":null}');
INSERT INTO "event" VALUES(42,2,1,1.79868828430679154398e+09,'log',NULL,'{"message":"1 node in 1 file, 0 of them excluded; manifest e8ddf9ff92e9a1cd6a67041ab8632e18d93684e781106658410dcf47e458dd57"}');
INSERT INTO "event" VALUES(43,2,1,1.79868828430938649176e+09,'eta',NULL,'{"confidence":"low","basis":"1 from their own history (x1.00)","active_seconds":{"fast":0.0003,"point":0.0009,"conservative":0.0019},"finish":{"fast":"2026-12-31T03:38:04.310Z","point":"2026-12-31T03:38:04.310Z","conservative":"2026-12-31T03:38:04.311Z"},"done":0,"total":1,"elapsed":0.3129}');
INSERT INTO "event" VALUES(44,2,1,1.79868828430941677092e+09,'state',NULL,'{"state":"running","reason":null,"detail":null}');
INSERT INTO "event" VALUES(45,2,1,1.79868828431138706204e+09,'node_started',7,'{"slot":"cpu.0"}');
INSERT INTO "event" VALUES(46,2,1,1.79868828431301164627e+09,'attempt_finished',7,'{"outcome":"passed"}');
INSERT INTO "event" VALUES(47,2,1,1.79868828431308794019e+09,'node_finished',7,'{"outcome":"passed","duration":0.0013}');
INSERT INTO "event" VALUES(48,2,1,1.79868828447410821912e+09,'state',NULL,'{"state":"completed","reason":null,"detail":null}');
INSERT INTO "event" VALUES(49,3,1,1.79868828463112759592e+09,'state',NULL,'{"state":"discovering","reason":null,"detail":null}');
INSERT INTO "event" VALUES(50,3,1,1.79868828497613453864e+09,'log',NULL,'{"message":"1 node in 1 file, 0 of them excluded; manifest e8ddf9ff92e9a1cd6a67041ab8632e18d93684e781106658410dcf47e458dd57"}');
INSERT INTO "event" VALUES(51,3,1,1.79868828497886753085e+09,'eta',NULL,'{"confidence":"low","basis":"1 from their own history (x1.00)","active_seconds":{"fast":0.0004,"point":0.0013,"conservative":0.0028},"finish":{"fast":"2026-12-31T03:38:04.979Z","point":"2026-12-31T03:38:04.980Z","conservative":"2026-12-31T03:38:04.982Z"},"done":0,"total":1,"elapsed":0.3478}');
INSERT INTO "event" VALUES(52,3,1,1.79868828497889590269e+09,'state',NULL,'{"state":"running","reason":null,"detail":null}');
INSERT INTO "event" VALUES(53,3,1,1.79868828498073530198e+09,'node_started',8,'{"slot":"cpu.0"}');
INSERT INTO "event" VALUES(54,3,1,1.79868828499923396105e+09,'attempt_finished',8,'{"outcome":"failed","cause":"SIGABRT"}');
INSERT INTO "event" VALUES(55,3,1,1.79868828499936938289e+09,'node_finished',8,'{"outcome":"failed","duration":0.0176,"signature":"SIGABRT"}');
INSERT INTO "event" VALUES(56,3,1,1.79868828500680875775e+09,'state',NULL,'{"state":"completed","reason":null,"detail":null}');
INSERT INTO "event" VALUES(57,4,1,1.79868828505072259906e+09,'log',NULL,'{"message":"@SCRATCH@/ci.log: there is no totals line, so results may be missing (the log is cut short, or pytest died or ran with -qq); the log names 1 failed"}');
INSERT INTO "event" VALUES(58,4,1,1.79868828505074357989e+09,'log',NULL,'{"message":"@SCRATCH@/ci.log ends before pytest''s totals, so tests may not have run"}');
INSERT INTO "event" VALUES(59,4,1,1.79868828505074787138e+09,'state',NULL,'{"state":"completed"}');
INSERT INTO "event" VALUES(60,5,1,1.798688285163905859e+09,'state',NULL,'{"state":"discovering","reason":null,"detail":null}');
INSERT INTO "event" VALUES(61,5,1,1.79868828539676308634e+09,'log',NULL,'{"message":"3 nodes in 1 file, 0 of them excluded; manifest 20a03499746f55e3c1dca159a345f94e74706eb21e66c8ac6e1bc70fdf6a7473"}');
INSERT INTO "event" VALUES(62,5,1,1.79868828539874362946e+09,'state',NULL,'{"state":"running","reason":null,"detail":null}');
INSERT INTO "event" VALUES(63,5,1,1.79868828540016722681e+09,'node_started',10,'{"slot":"cpu.0"}');
INSERT INTO "event" VALUES(64,5,1,1.79868828541170120241e+09,'attempt_finished',10,'{"outcome":"passed"}');
INSERT INTO "event" VALUES(65,5,1,1.79868828541174793239e+09,'node_finished',10,'{"outcome":"passed","duration":0.0012}');
INSERT INTO "event" VALUES(66,5,1,1.79868828541180324556e+09,'eta',NULL,'{"confidence":"low","basis":"2 from their class and suite","active_seconds":{"fast":0.0001,"point":0.0024,"conservative":0.0194},"finish":{"fast":"2026-12-31T03:38:05.412Z","point":"2026-12-31T03:38:05.414Z","conservative":"2026-12-31T03:38:05.431Z"},"done":1,"total":3,"elapsed":0.2479}');
INSERT INTO "event" VALUES(67,5,1,1.79868828541392970082e+09,'node_started',11,'{"slot":"cpu.0"}');
INSERT INTO "event" VALUES(68,5,1,1.79868828573236966134e+09,'attempt_finished',11,'{"outcome":"interrupted","cause":"pause","again":true}');
INSERT INTO "event" VALUES(69,5,1,1.79868828573474812508e+09,'state',NULL,'{"state":"paused","reason":null,"detail":null}');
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
);
INSERT INTO "night" VALUES(2,'each',1.79868828399555802342e+09,0,1,1,1,0,NULL,'1p','[]');
INSERT INTO "night" VALUES(3,'each',1.79868828463007330892e+09,0,1,1,1,1,3,'1f','[[0,"SIGABRT"]]');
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
INSERT INTO "note" VALUES(1,1,1.79868828387075948716e+09,NULL,'assert N == N','kernels',NULL,'Known',NULL,NULL,NULL);
CREATE TABLE recurrence (
	series TEXT PRIMARY KEY,
	options TEXT NOT NULL, -- JSON
	due_at REAL NOT NULL
) WITHOUT ROWID;
CREATE TABLE result (
	campaign INTEGER NOT NULL,
	run INTEGER NOT NULL,
	node INTEGER NOT NULL,
	position INTEGER NOT NULL DEFAULT 0, -- the order in which the run takes its nodes
	serial INTEGER NOT NULL DEFAULT 0,
	outcome TEXT NOT NULL DEFAULT 'pending',
	flaky INTEGER NOT NULL DEFAULT 0,
	attempt INTEGER, -- the one that the verdict quotes
	attempts INTEGER NOT NULL DEFAULT 0,
	expected REAL, -- what the history said before this run replaced it
	source INTEGER, -- in the latest view: the run that it comes from
	decided REAL, -- when the verdict came; or, while lease is 2, when the node started
	cause TEXT, -- these two are for an exclusion or a correction, which have no attempt
	message TEXT, lease TEXT,
	PRIMARY KEY (campaign, run, node)
) WITHOUT ROWID;
INSERT INTO "result" VALUES(1,0,1,0,0,'passed',0,1,1,-1.0,1,1.79868828234934878345e+09,NULL,NULL,NULL);
INSERT INTO "result" VALUES(1,0,2,1,0,'xfailed',0,2,1,-1.0,1,1.79868828387464189532e+09,'corrected','on purpose',NULL);
INSERT INTO "result" VALUES(1,0,3,2,0,'passed',1,4,2,-1.0,1,1.79868828275332617765e+09,NULL,NULL,NULL);
INSERT INTO "result" VALUES(1,0,4,3,0,'failed',0,9,2,1.21999997645616531372e-02,2,1.79868828358040595055e+09,NULL,NULL,NULL);
INSERT INTO "result" VALUES(1,0,5,4,0,'passed',0,11,1,1.4700000174343585968e-02,2,1.79868828374891424177e+09,NULL,NULL,NULL);
INSERT INTO "result" VALUES(1,0,6,5,0,'excluded',0,NULL,0,NULL,NULL,NULL,'excluded','given to --exclude',NULL);
INSERT INTO "result" VALUES(1,1,1,0,0,'passed',0,1,1,-1.0,1,1.79868828234934878345e+09,NULL,NULL,NULL);
INSERT INTO "result" VALUES(1,1,2,1,0,'skipped',0,2,1,-1.0,1,1.79868828236230230335e+09,NULL,NULL,NULL);
INSERT INTO "result" VALUES(1,1,3,2,0,'passed',1,4,2,-1.0,1,1.79868828275332617765e+09,NULL,NULL,NULL);
INSERT INTO "result" VALUES(1,1,4,3,0,'failed',0,5,2,-1.0,1,1.7986882827949838638e+09,NULL,NULL,NULL);
INSERT INTO "result" VALUES(1,1,5,4,0,'failed',0,7,2,-1.0,1,1.79868828304615640647e+09,NULL,NULL,NULL);
INSERT INTO "result" VALUES(1,1,6,5,0,'excluded',0,NULL,0,NULL,NULL,NULL,'excluded','given to --exclude',NULL);
INSERT INTO "result" VALUES(1,2,4,0,0,'failed',0,9,2,1.21999997645616531372e-02,2,1.79868828358040595055e+09,NULL,NULL,NULL);
INSERT INTO "result" VALUES(1,2,5,1,0,'passed',0,11,1,1.4700000174343585968e-02,2,1.79868828374891424177e+09,NULL,NULL,NULL);
INSERT INTO "result" VALUES(2,0,7,-2000000,0,'passed',0,12,1,8.99999984540045261383e-04,1,1.79868828431303143505e+09,NULL,NULL,NULL);
INSERT INTO "result" VALUES(2,1,7,-2000000,0,'passed',0,12,1,8.99999984540045261383e-04,1,1.79868828431303143505e+09,NULL,NULL,NULL);
INSERT INTO "result" VALUES(3,0,8,-2000000,0,'failed',0,13,1,1.30000000353902578353e-03,1,1.79868828499926233289e+09,NULL,NULL,NULL);
INSERT INTO "result" VALUES(3,1,8,-2000000,0,'failed',0,13,1,1.30000000353902578353e-03,1,1.79868828499926233289e+09,NULL,NULL,NULL);
INSERT INTO "result" VALUES(4,0,9,0,0,'failed',0,14,1,-1.0,1,1.79868828505046153068e+09,NULL,NULL,NULL);
INSERT INTO "result" VALUES(4,1,9,0,0,'failed',0,14,1,-1.0,1,1.79868828505046153068e+09,NULL,NULL,NULL);
INSERT INTO "result" VALUES(5,0,10,-2000000,0,'passed',0,15,1,-1.0,1,1.79868828541171264651e+09,NULL,NULL,NULL);
INSERT INTO "result" VALUES(5,0,11,-1999999,0,'pending',0,NULL,0,NULL,NULL,NULL,NULL,NULL,NULL);
INSERT INTO "result" VALUES(5,0,12,-1999998,0,'pending',0,NULL,0,NULL,NULL,NULL,NULL,NULL,NULL);
INSERT INTO "result" VALUES(5,1,10,-2000000,0,'passed',0,15,1,-1.0,1,1.79868828541171264651e+09,NULL,NULL,NULL);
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
	manifest_sha256 TEXT, -- set last, once the run's nodes are all stored
	setting TEXT NOT NULL, -- mode and architecture: whose durations are comparable
	code TEXT, -- runs with the same value tested the same code in the same environment
	invalid_reason TEXT,
	options TEXT NOT NULL, -- JSON
	memory TEXT NOT NULL DEFAULT '{}', parent INTEGER, is_digested INTEGER NOT NULL DEFAULT 0, -- JSON: what the engine must know after a restart
	PRIMARY KEY (campaign, number)
);
INSERT INTO "run" VALUES(1,1,'primary','completed',NULL,NULL,1.7986882820507411957e+09,1.7986882830481302738e+09,'1c4b40e72493889486d2aa39b430c8cf70fd48d81bb0de794d55c096931536e0','cpu','5daec9c1faf207422a802361eaa04e44363cc82b43a88e37937169aaf6229cf0',NULL,'{"batch_mode":"file","python":"@PYTHON@","retries":1,"exclude":["test_a.py::test_excluded"],"paths":["test_a.py"],"timezone":"UTC","dir":"@SCRATCH@/project"}','{"placement":{"kind":"cpu","wanted":1,"arch":"cpu","buses":[]},"avoided_hosts":[],"intent":"go","pause_until":0,"ignore_window_until":0,"sites":[],"streaks":[{"slot":"cpu.0","aborts":1,"timeouts":0}],"trips":0,"deferred":[],"boot_id":"@BOOT_ID@","warned_of_hazards":true,"known_hosts":[],"odd_hosts":[],"last_trial":0,"unread":[],"found_jobs":0,"measured_seconds":0,"job_seconds":0,"slot_seconds":{"tests":0.135,"startup":0.8554,"checks":0,"idle":0.0042},"failures":[{"nodeid":"test_a.py::test_fails","outcome":"failed","signature":"assert N == N"},{"nodeid":"test_a.py::test_aborts","outcome":"failed","signature":"SIGABRT"}]}',NULL,1);
INSERT INTO "run" VALUES(1,2,'rerun','completed',NULL,NULL,1.79868828313426232343e+09,1.79868828385399532319e+09,'1ef7fdb6c2b5d74b2f8620069d88d84d94619bd936e8da41d96351ad0e80832a','cpu','3f633bf9a65cb575e77179fc75aad62a79a642fea48950eafa03da1e38cbdf1c',NULL,'{"batch_mode":"file","python":"@PYTHON@","retries":1,"timezone":"UTC","dir":"@SCRATCH@/project","env":["FIXED=1"]}','{"placement":{"kind":"cpu","wanted":1,"arch":"cpu","buses":[]},"avoided_hosts":[],"intent":"go","pause_until":0,"ignore_window_until":0,"sites":[],"streaks":[{"slot":"cpu.0","aborts":0,"timeouts":0}],"trips":0,"deferred":[],"boot_id":"@BOOT_ID@","warned_of_hazards":true,"known_hosts":[],"odd_hosts":[],"last_trial":0,"unread":[],"found_jobs":0,"measured_seconds":0,"job_seconds":0,"slot_seconds":{"tests":0.0499,"startup":0.5614,"checks":0,"idle":0.1067},"failures":[{"nodeid":"test_a.py::test_fails","outcome":"failed","signature":"assert N == N"}]}',NULL,1);
INSERT INTO "run" VALUES(2,1,'primary','completed',NULL,NULL,1.79868828399555754663e+09,1.79868828447403907768e+09,'e8ddf9ff92e9a1cd6a67041ab8632e18d93684e781106658410dcf47e458dd57','cpu','3f633bf9a65cb575e77179fc75aad62a79a642fea48950eafa03da1e38cbdf1c',NULL,'{"python":"@PYTHON@","series":"each","batch_mode":"runner","paths":["test_a.py::test_aborts"],"timezone":"UTC","env":["FIXED=1"],"dir":"@SCRATCH@/project"}','{"placement":{"kind":"cpu","wanted":1,"arch":"cpu","buses":[]},"avoided_hosts":[],"intent":"go","pause_until":0,"ignore_window_until":0,"sites":[],"streaks":[{"slot":"cpu.0","aborts":0,"timeouts":0}],"trips":0,"deferred":[],"boot_id":"@BOOT_ID@","warned_of_hazards":true,"known_hosts":[],"odd_hosts":[],"last_trial":0,"unread":[],"is_judged":true,"found_jobs":0,"measured_seconds":0,"job_seconds":0,"slot_seconds":{"tests":0.1572,"startup":0.3082,"checks":0,"idle":0.0047},"failures":[]}',NULL,1);
INSERT INTO "run" VALUES(3,1,'primary','completed',NULL,NULL,1.79868828463007235526e+09,1.79868828500673699375e+09,'e8ddf9ff92e9a1cd6a67041ab8632e18d93684e781106658410dcf47e458dd57','cpu','5daec9c1faf207422a802361eaa04e44363cc82b43a88e37937169aaf6229cf0',NULL,'{"python":"@PYTHON@","series":"each","batch_mode":"runner","retries":0,"paths":["test_a.py::test_aborts"],"timezone":"UTC","dir":"@SCRATCH@/project"}','{"placement":{"kind":"cpu","wanted":1,"arch":"cpu","buses":[]},"avoided_hosts":[],"intent":"go","pause_until":0,"ignore_window_until":0,"sites":[],"streaks":[{"slot":"cpu.0","aborts":1,"timeouts":0}],"trips":0,"deferred":[],"boot_id":"@BOOT_ID@","warned_of_hazards":true,"known_hosts":[],"odd_hosts":[],"last_trial":0,"unread":[],"is_judged":true,"found_jobs":0,"measured_seconds":0,"job_seconds":0,"slot_seconds":{"tests":0.0208,"startup":0.3429,"checks":0,"idle":0.0049},"failures":[{"nodeid":"test_a.py::test_aborts","outcome":"failed","signature":"SIGABRT"}]}',NULL,1);
INSERT INTO "run" VALUES(4,1,'import','completed',NULL,NULL,1.79868828505060720439e+09,1.79868828505063939101e+09,'256b6b7e2f49bdf9592d31e7c9e912bfb1a22efebe1fd7e4f08079c0cae5e4b8','imported','imported d8f06089b1ff0da3',NULL,'{"files":["@SCRATCH@/ci.log"],"revision":null}','{}',NULL,1);
INSERT INTO "run" VALUES(5,1,'primary','paused',NULL,NULL,1.79868828516302919386e+09,NULL,'20a03499746f55e3c1dca159a345f94e74706eb21e66c8ac6e1bc70fdf6a7473','cpu','5daec9c1faf207422a802361eaa04e44363cc82b43a88e37937169aaf6229cf0',NULL,'{"python":"@PYTHON@","batch_mode":"runner","paths":["test_b.py"],"timezone":"UTC","dir":"@SCRATCH@/project"}','{"placement":{"kind":"cpu","wanted":1,"arch":"cpu","buses":[]},"avoided_hosts":[],"intent":"pause","urgent":true,"pause_until":0,"ignore_window_until":0,"sites":[],"streaks":[{"slot":"cpu.0","aborts":0,"timeouts":0}],"trips":0,"deferred":[],"boot_id":"@BOOT_ID@","warned_of_hazards":true,"known_hosts":[],"odd_hosts":[],"last_trial":0,"unread":[],"found_jobs":0,"measured_seconds":0,"job_seconds":0,"slot_seconds":{"tests":0.3338,"startup":0.2301,"checks":0,"idle":0.0048},"failures":[]}',NULL,0);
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
INSERT INTO "stretch" VALUES(1,1,1,1.79868828205197238924e+09,9.96299985000405285973e-01,'completed');
INSERT INTO "stretch" VALUES(2,1,2,1.79868828313491034513e+09,7.19218000000182655639e-01,'completed');
INSERT INTO "stretch" VALUES(3,2,1,1.7986882839965298176e+09,4.72294264000083785504e-01,'completed');
INSERT INTO "stretch" VALUES(4,3,1,1.79868828463111615181e+09,3.7075098500008607516e-01,'completed');
INSERT INTO "stretch" VALUES(5,5,1,1.79868828516389608384e+09,5.70856457999980193562e-01,'paused');
CREATE TABLE suite (
	id INTEGER PRIMARY KEY,
	campaign INTEGER NOT NULL,
	path TEXT NOT NULL,
	note TEXT, -- why it has no nodes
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
DELETE FROM "sqlite_sequence";
INSERT INTO "sqlite_sequence" VALUES('campaign',5);
INSERT INTO "sqlite_sequence" VALUES('event',69);
INSERT INTO "sqlite_sequence" VALUES('batch',11);
COMMIT;
