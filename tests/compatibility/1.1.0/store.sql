PRAGMA auto_vacuum = 2;
PRAGMA application_id = 1668116580;
PRAGMA user_version = 2;
BEGIN TRANSACTION;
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
INSERT INTO "attempt" VALUES(1,1,1,1,1,0,'passed',NULL,1798289223.616,0.0018,'cpu.0','vm',NULL,NULL,NULL,0,300.0);
INSERT INTO "attempt" VALUES(2,1,2,1,1,0,'skipped',NULL,1798289223.6285,0.0017,'cpu.0','vm','skipIfRocm',NULL,NULL,0,300.0);
INSERT INTO "attempt" VALUES(3,1,3,1,1,0,'failed',NULL,1798289223.639,0.0176,'cpu.0','vm','AssertionError: assert not True
 +  where True = once(''flaked'')','>   def test_flakes(): assert not once("flaked")
E   AssertionError: assert not True
E    +  where True = once(''flaked'')

test_a.py:17: AssertionError',NULL,0,300.0);
INSERT INTO "attempt" VALUES(4,1,3,2,1,0,'passed',NULL,1798289224.1972,0.0013,'cpu.0','vm',NULL,NULL,NULL,0,300.0);
INSERT INTO "attempt" VALUES(5,1,4,2,1,0,'failed',NULL,1798289224.2098,0.019,'cpu.0','vm','assert 1 == 2','>   def test_fails(): assert 1 == 2
E   assert 1 == 2

test_a.py:18: AssertionError',NULL,0,300.0);
INSERT INTO "attempt" VALUES(6,1,4,3,1,0,'failed',NULL,1798289224.233,0.0176,'cpu.0','vm','assert 1 == 2','>   def test_fails(): assert 1 == 2
E   assert 1 == 2

test_a.py:18: AssertionError',NULL,0,300.0);
INSERT INTO "attempt" VALUES(7,1,5,4,1,0,'failed','SIGABRT',1798289224.2707,0.0195,'cpu.0','vm','the process ended with SIGABRT','Native stack of the main thread of process 2038, python3:
  +0x8aeec (libc.so.6)
  raise (libc.so.6)
  abort (libc.so.6)
  60 frames of the interpreter (python3.11)
  +0x27249 (libc.so.6)
  __libc_start_main (libc.so.6)
  _start (python3.11)

Fatal Python error: Aborted

Current thread 0x00007f78e0b68040 (most recent call first):
  File "@SCRATCH@/project/test_a.py", line 19 in test_aborts
',NULL,0,300.0);
INSERT INTO "attempt" VALUES(8,1,5,5,1,0,'failed','SIGABRT',1798289224.5963,0.0226,'cpu.0','vm','the process ended with SIGABRT','Native stack of the main thread of process 2044, python3:
  +0x8aeec (libc.so.6)
  raise (libc.so.6)
  abort (libc.so.6)
  60 frames of the interpreter (python3.11)
  +0x27249 (libc.so.6)
  __libc_start_main (libc.so.6)
  _start (python3.11)

Fatal Python error: Aborted

Current thread 0x00007facdffad040 (most recent call first):
  File "@SCRATCH@/project/test_a.py", line 19 in test_aborts
',NULL,0,300.0);
INSERT INTO "attempt" VALUES(9,2,4,6,1,0,'failed',NULL,1798289225.268,0.0321,'cpu.0','vm','assert 1 == 2','>   def test_fails(): assert 1 == 2
E   assert 1 == 2

test_a.py:18: AssertionError',NULL,0,300.0);
INSERT INTO "attempt" VALUES(10,2,4,7,1,0,'failed',NULL,1798289225.3618,0.0338,'cpu.0','vm','assert 1 == 2','>   def test_fails(): assert 1 == 2
E   assert 1 == 2

test_a.py:18: AssertionError',NULL,0,300.0);
INSERT INTO "attempt" VALUES(11,2,5,8,1,0,'passed',NULL,1798289225.6262,0.0016,'cpu.0','vm',NULL,NULL,NULL,0,300.0);
INSERT INTO "attempt" VALUES(12,1,7,NULL,1,0,'failed',NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,0,NULL);
INSERT INTO "attempt" VALUES(13,1,8,9,1,0,'passed',NULL,1798289226.2237,0.0022,'cpu.0','vm',NULL,NULL,NULL,0,300.0);
INSERT INTO "attempt" VALUES(14,1,9,9,1,0,'interrupted','pause',1798289226.2359,0.0336,'cpu.0','vm','interrupted: pause',NULL,NULL,0,300.0);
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
INSERT INTO "batch" VALUES(1,1,1,'cpu.0','vm',1,1.79828922359291672704e+09,1.79828922366340637206e+09);
INSERT INTO "batch" VALUES(2,1,1,'cpu.0','vm',1,1.79828922366355252264e+09,1.79828922422784709929e+09);
INSERT INTO "batch" VALUES(3,1,1,'cpu.0','vm',1,1.7982892242278850079e+09,1.79828922426607751847e+09);
INSERT INTO "batch" VALUES(4,1,1,'cpu.0','vm',1,1.79828922426610183712e+09,1.79828922429106855397e+09);
INSERT INTO "batch" VALUES(5,1,1,'cpu.0','vm',1,1.79828922429111814494e+09,1.79828922461975836749e+09);
INSERT INTO "batch" VALUES(6,1,2,'cpu.0','vm',1,1.79828922526209211349e+09,1.79828922531604671478e+09);
INSERT INTO "batch" VALUES(7,1,2,'cpu.0','vm',1,1.79828922531609725955e+09,1.79828922541380429268e+09);
INSERT INTO "batch" VALUES(8,1,2,'cpu.0','vm',1,1.79828922541384172441e+09,1.79828922562905025479e+09);
INSERT INTO "batch" VALUES(9,3,1,'cpu.0','vm',3,1.79828922621987676621e+09,1.79828922626996016501e+09);
CREATE TABLE campaign (
	id INTEGER PRIMARY KEY AUTOINCREMENT,
	name TEXT UNIQUE,
	created REAL NOT NULL,
	token TEXT NOT NULL -- random; tells this campaign from one with the same id in another store
, planned_at REAL, series TEXT, staged_run INTEGER, stale_run INTEGER, fresh_until INTEGER, is_thinned INTEGER NOT NULL DEFAULT 0);
INSERT INTO "campaign" VALUES(1,'nightly',1.79828922321109771725e+09,'ba77511fbc',NULL,NULL,NULL,NULL,NULL,0);
INSERT INTO "campaign" VALUES(2,'imported',1.79828922573383378981e+09,'d72981d960',NULL,NULL,NULL,NULL,NULL,0);
INSERT INTO "campaign" VALUES(3,'paused',1.7982892258484406471e+09,'2326385667',NULL,NULL,NULL,NULL,NULL,0);
CREATE TABLE correction (
	id INTEGER PRIMARY KEY,
	campaign INTEGER NOT NULL,
	node INTEGER NOT NULL,
	time REAL NOT NULL,
	was TEXT NOT NULL,
	outcome TEXT NOT NULL,
	reason TEXT NOT NULL
);
INSERT INTO "correction" VALUES(1,1,2,1.79828922571227383612e+09,'skipped','xfailed','on purpose');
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
INSERT INTO "digest" VALUES(1,1,NULL,1798289224.5963,X'723602F7B46393560100000001000000A9360AD97AD4A21103000000010001009854F72A0FB0470A0400000000000200502CB5FAB9BAC2580500000000000200');
INSERT INTO "digest" VALUES(1,2,NULL,1798289225.6262,X'9854F72A0FB0470A0400000000000200502CB5FAB9BAC2580500000001000000');
INSERT INTO "digest" VALUES(2,1,NULL,1.79828922573439908025e+09,X'9854F72A0FB0470A0700000000000100');
CREATE TABLE document (
	campaign INTEGER NOT NULL,
	run INTEGER NOT NULL,
	name TEXT NOT NULL,
	body TEXT NOT NULL, -- JSON
	PRIMARY KEY (campaign, run, name)
);
INSERT INTO "document" VALUES(1,1,'project','{"fingerprint":{"system":{"host":"vm","kernel":"7.3.0-fc-v793","machine":"x86_64","os":"Debian GNU/Linux 12 (bookworm)","container":"docker","driver":null},"python":{"version":"3.11.2","path":"@PYTHON@"},"pytest":{"version":"7.2.1","plugins":{"pytest-cov":"4.0.0","pytest-rerunfailures":"10.2","pytest-subtests":"0.9.0","pytest-timeout":"2.1.0","pytest-xdist":"3.1.0"}},"torch":null,"triton":null,"checkout":{"path":"@SCRATCH@/project","commit":null,"dirty":null,"diff_sha256":null},"packages":{"argcomplete":"2.0.0","attrs":"22.2.0","blinker":"1.5","coverage":"6.5.0","crcmod":"1.7","cryptography":"38.0.4","dbus-python":"1.3.2","distro":"1.8.0","execnet":"1.9.0","httplib2":"0.20.4","iniconfig":"1.1.1","lazr-restfulclient":"0.14.5","lazr-uri":"1.0.6","more-itertools":"8.10.0","mypy":"1.0.1","mypy-extensions":"0.4.3","oauthlib":"3.2.2","packaging":"23.0","perf":"0.1","pip":"23.0.1","pluggy":"1.0.0+repack","psutil":"5.9.4","py":"1.11.0","pyflakes":"2.5.0","pygments":"2.14.0","pygobject":"3.42.2","pyjwt":"2.6.0","pyopenssl":"23.0.0","pyparsing":"3.0.9","pytest":"7.2.1","pytest-cov":"4.0.0","pytest-rerunfailures":"10.2","pytest-subtests":"0.9.0","pytest-timeout":"2.1.0","pytest-xdist":"3.1.0","python-apt":"2.6.0","pyyaml":"6.0","setuptools":"66.1.1","six":"1.16.0","toml":"0.10.2","typing-extensions":"4.4.0","wadllib":"1.3.6","wheel":"0.38.4","xmltodict":"0.13.0","yq":"3.1.0"}},"sources_sha256":"b256ea09b13ae8fb48bf9e1fd9bb47aa626a5dbf386f8e80e58684f53150f5f1","untracked":{"sources_sha256":"2b47ac19f2bfa27e7e716e016cc739330dea0bc54b2d53a7ad5be4791213bfcb"},"touched":null,"pytorch":null,"hip_library":null,"rocm_sdk":null,"injections":{"PYTHONHASHSEED":"0","PYTHONDONTWRITEBYTECODE":"1"},"paths":["test_a.py"],"nothing_to_collect":false,"guesses":["test_a.py"],"failure_rate":0}');
INSERT INTO "document" VALUES(1,1,'choice','{"paths":["test_a.py"],"listed":false,"regex":null,"exclusions":[{"node":"test_a.py::test_excluded","reason":"given to --exclude"}]}');
INSERT INTO "document" VALUES(1,1,'fingerprint','{"sha256":"8b9897090fb5e35094cc9d12424390a1f68f6dc4426a8499af909099f6916985","campaignd":"1.1.0","gpu":{"vendor":null,"arch":"cpu","buses":null},"system":{"host":"vm","kernel":"7.3.0-fc-v793","machine":"x86_64","os":"Debian GNU/Linux 12 (bookworm)","container":"docker","driver":null},"python":{"version":"3.11.2","path":"@PYTHON@"},"pytest":{"version":"7.2.1","plugins":{"pytest-cov":"4.0.0","pytest-rerunfailures":"10.2","pytest-subtests":"0.9.0","pytest-timeout":"2.1.0","pytest-xdist":"3.1.0"}},"torch":null,"triton":null,"checkout":{"path":"@SCRATCH@/project","commit":null,"dirty":null,"diff_sha256":null},"packages":{"argcomplete":"2.0.0","attrs":"22.2.0","blinker":"1.5","coverage":"6.5.0","crcmod":"1.7","cryptography":"38.0.4","dbus-python":"1.3.2","distro":"1.8.0","execnet":"1.9.0","httplib2":"0.20.4","iniconfig":"1.1.1","lazr-restfulclient":"0.14.5","lazr-uri":"1.0.6","more-itertools":"8.10.0","mypy":"1.0.1","mypy-extensions":"0.4.3","oauthlib":"3.2.2","packaging":"23.0","perf":"0.1","pip":"23.0.1","pluggy":"1.0.0+repack","psutil":"5.9.4","py":"1.11.0","pyflakes":"2.5.0","pygments":"2.14.0","pygobject":"3.42.2","pyjwt":"2.6.0","pyopenssl":"23.0.0","pyparsing":"3.0.9","pytest":"7.2.1","pytest-cov":"4.0.0","pytest-rerunfailures":"10.2","pytest-subtests":"0.9.0","pytest-timeout":"2.1.0","pytest-xdist":"3.1.0","python-apt":"2.6.0","pyyaml":"6.0","setuptools":"66.1.1","six":"1.16.0","toml":"0.10.2","typing-extensions":"4.4.0","wadllib":"1.3.6","wheel":"0.38.4","xmltodict":"0.13.0","yq":"3.1.0"},"env":{"PATH":"/usr/bin:/bin:/usr/sbin","PYTEST_DISABLE_PLUGIN_AUTOLOAD":"1","PYTHONDONTWRITEBYTECODE":"1","PYTHONHASHSEED":"0"},"injected":["PYTHONHASHSEED","PYTHONDONTWRITEBYTECODE"]}');
INSERT INTO "document" VALUES(1,1,'origins','{"conftests":[],"suites":{"test_a.py":{}},"paths":["test_a.py"],"only":null}');
INSERT INTO "document" VALUES(1,2,'project','{"fingerprint":{"system":{"host":"vm","kernel":"7.3.0-fc-v793","machine":"x86_64","os":"Debian GNU/Linux 12 (bookworm)","container":"docker","driver":null},"python":{"version":"3.11.2","path":"@PYTHON@"},"pytest":{"version":"7.2.1","plugins":{"pytest-cov":"4.0.0","pytest-rerunfailures":"10.2","pytest-subtests":"0.9.0","pytest-timeout":"2.1.0","pytest-xdist":"3.1.0"}},"torch":null,"triton":null,"checkout":{"path":"@SCRATCH@/project","commit":null,"dirty":null,"diff_sha256":null},"packages":{"argcomplete":"2.0.0","attrs":"22.2.0","blinker":"1.5","coverage":"6.5.0","crcmod":"1.7","cryptography":"38.0.4","dbus-python":"1.3.2","distro":"1.8.0","execnet":"1.9.0","httplib2":"0.20.4","iniconfig":"1.1.1","lazr-restfulclient":"0.14.5","lazr-uri":"1.0.6","more-itertools":"8.10.0","mypy":"1.0.1","mypy-extensions":"0.4.3","oauthlib":"3.2.2","packaging":"23.0","perf":"0.1","pip":"23.0.1","pluggy":"1.0.0+repack","psutil":"5.9.4","py":"1.11.0","pyflakes":"2.5.0","pygments":"2.14.0","pygobject":"3.42.2","pyjwt":"2.6.0","pyopenssl":"23.0.0","pyparsing":"3.0.9","pytest":"7.2.1","pytest-cov":"4.0.0","pytest-rerunfailures":"10.2","pytest-subtests":"0.9.0","pytest-timeout":"2.1.0","pytest-xdist":"3.1.0","python-apt":"2.6.0","pyyaml":"6.0","setuptools":"66.1.1","six":"1.16.0","toml":"0.10.2","typing-extensions":"4.4.0","wadllib":"1.3.6","wheel":"0.38.4","xmltodict":"0.13.0","yq":"3.1.0"}},"sources_sha256":"b256ea09b13ae8fb48bf9e1fd9bb47aa626a5dbf386f8e80e58684f53150f5f1","untracked":{"sources_sha256":"2b47ac19f2bfa27e7e716e016cc739330dea0bc54b2d53a7ad5be4791213bfcb"},"touched":null,"pytorch":null,"hip_library":null,"rocm_sdk":null,"injections":{"PYTHONHASHSEED":"0","PYTHONDONTWRITEBYTECODE":"1"},"paths":["test_a.py"],"nothing_to_collect":false,"guesses":["test_a.py"],"failure_rate":1,"conftests":[],"only":["test_a.py"]}');
INSERT INTO "document" VALUES(1,2,'choice','{"paths":["test_a.py"],"listed":true,"wanted":["test_a.py::test_fails","test_a.py::test_aborts"],"exclusions":[]}');
INSERT INTO "document" VALUES(1,2,'fingerprint','{"sha256":"fa7825b989020e6f5e3efd50acf8d55da679151b7e8b9ad5b2e002970d1add16","campaignd":"1.1.0","gpu":{"vendor":null,"arch":"cpu","buses":null},"system":{"host":"vm","kernel":"7.3.0-fc-v793","machine":"x86_64","os":"Debian GNU/Linux 12 (bookworm)","container":"docker","driver":null},"python":{"version":"3.11.2","path":"@PYTHON@"},"pytest":{"version":"7.2.1","plugins":{"pytest-cov":"4.0.0","pytest-rerunfailures":"10.2","pytest-subtests":"0.9.0","pytest-timeout":"2.1.0","pytest-xdist":"3.1.0"}},"torch":null,"triton":null,"checkout":{"path":"@SCRATCH@/project","commit":null,"dirty":null,"diff_sha256":null},"packages":{"argcomplete":"2.0.0","attrs":"22.2.0","blinker":"1.5","coverage":"6.5.0","crcmod":"1.7","cryptography":"38.0.4","dbus-python":"1.3.2","distro":"1.8.0","execnet":"1.9.0","httplib2":"0.20.4","iniconfig":"1.1.1","lazr-restfulclient":"0.14.5","lazr-uri":"1.0.6","more-itertools":"8.10.0","mypy":"1.0.1","mypy-extensions":"0.4.3","oauthlib":"3.2.2","packaging":"23.0","perf":"0.1","pip":"23.0.1","pluggy":"1.0.0+repack","psutil":"5.9.4","py":"1.11.0","pyflakes":"2.5.0","pygments":"2.14.0","pygobject":"3.42.2","pyjwt":"2.6.0","pyopenssl":"23.0.0","pyparsing":"3.0.9","pytest":"7.2.1","pytest-cov":"4.0.0","pytest-rerunfailures":"10.2","pytest-subtests":"0.9.0","pytest-timeout":"2.1.0","pytest-xdist":"3.1.0","python-apt":"2.6.0","pyyaml":"6.0","setuptools":"66.1.1","six":"1.16.0","toml":"0.10.2","typing-extensions":"4.4.0","wadllib":"1.3.6","wheel":"0.38.4","xmltodict":"0.13.0","yq":"3.1.0"},"env":{"FIXED":"1","PATH":"/usr/bin:/bin:/usr/sbin","PYTEST_DISABLE_PLUGIN_AUTOLOAD":"1","PYTHONDONTWRITEBYTECODE":"1","PYTHONHASHSEED":"0"},"injected":["PYTHONHASHSEED","PYTHONDONTWRITEBYTECODE"]}');
INSERT INTO "document" VALUES(1,2,'origins','{"conftests":[],"suites":{"test_a.py":{}},"paths":["test_a.py"],"only":["test_a.py"]}');
INSERT INTO "document" VALUES(3,1,'project','{"fingerprint":{"system":{"host":"vm","kernel":"7.3.0-fc-v793","machine":"x86_64","os":"Debian GNU/Linux 12 (bookworm)","container":"docker","driver":null},"python":{"version":"3.11.2","path":"@PYTHON@"},"pytest":{"version":"7.2.1","plugins":{"pytest-cov":"4.0.0","pytest-rerunfailures":"10.2","pytest-subtests":"0.9.0","pytest-timeout":"2.1.0","pytest-xdist":"3.1.0"}},"torch":null,"triton":null,"checkout":{"path":"@SCRATCH@/project","commit":null,"dirty":null,"diff_sha256":null},"packages":{"argcomplete":"2.0.0","attrs":"22.2.0","blinker":"1.5","coverage":"6.5.0","crcmod":"1.7","cryptography":"38.0.4","dbus-python":"1.3.2","distro":"1.8.0","execnet":"1.9.0","httplib2":"0.20.4","iniconfig":"1.1.1","lazr-restfulclient":"0.14.5","lazr-uri":"1.0.6","more-itertools":"8.10.0","mypy":"1.0.1","mypy-extensions":"0.4.3","oauthlib":"3.2.2","packaging":"23.0","perf":"0.1","pip":"23.0.1","pluggy":"1.0.0+repack","psutil":"5.9.4","py":"1.11.0","pyflakes":"2.5.0","pygments":"2.14.0","pygobject":"3.42.2","pyjwt":"2.6.0","pyopenssl":"23.0.0","pyparsing":"3.0.9","pytest":"7.2.1","pytest-cov":"4.0.0","pytest-rerunfailures":"10.2","pytest-subtests":"0.9.0","pytest-timeout":"2.1.0","pytest-xdist":"3.1.0","python-apt":"2.6.0","pyyaml":"6.0","setuptools":"66.1.1","six":"1.16.0","toml":"0.10.2","typing-extensions":"4.4.0","wadllib":"1.3.6","wheel":"0.38.4","xmltodict":"0.13.0","yq":"3.1.0"}},"sources_sha256":"b256ea09b13ae8fb48bf9e1fd9bb47aa626a5dbf386f8e80e58684f53150f5f1","untracked":{"sources_sha256":"2b47ac19f2bfa27e7e716e016cc739330dea0bc54b2d53a7ad5be4791213bfcb"},"touched":null,"pytorch":null,"hip_library":null,"rocm_sdk":null,"injections":{"PYTHONHASHSEED":"0","PYTHONDONTWRITEBYTECODE":"1"},"paths":["test_b.py"],"nothing_to_collect":false,"guesses":["test_b.py"],"failure_rate":0}');
INSERT INTO "document" VALUES(3,1,'choice','{"paths":["test_b.py"],"listed":false,"regex":null,"exclusions":[]}');
INSERT INTO "document" VALUES(3,1,'fingerprint','{"sha256":"8b9897090fb5e35094cc9d12424390a1f68f6dc4426a8499af909099f6916985","campaignd":"1.1.0","gpu":{"vendor":null,"arch":"cpu","buses":null},"system":{"host":"vm","kernel":"7.3.0-fc-v793","machine":"x86_64","os":"Debian GNU/Linux 12 (bookworm)","container":"docker","driver":null},"python":{"version":"3.11.2","path":"@PYTHON@"},"pytest":{"version":"7.2.1","plugins":{"pytest-cov":"4.0.0","pytest-rerunfailures":"10.2","pytest-subtests":"0.9.0","pytest-timeout":"2.1.0","pytest-xdist":"3.1.0"}},"torch":null,"triton":null,"checkout":{"path":"@SCRATCH@/project","commit":null,"dirty":null,"diff_sha256":null},"packages":{"argcomplete":"2.0.0","attrs":"22.2.0","blinker":"1.5","coverage":"6.5.0","crcmod":"1.7","cryptography":"38.0.4","dbus-python":"1.3.2","distro":"1.8.0","execnet":"1.9.0","httplib2":"0.20.4","iniconfig":"1.1.1","lazr-restfulclient":"0.14.5","lazr-uri":"1.0.6","more-itertools":"8.10.0","mypy":"1.0.1","mypy-extensions":"0.4.3","oauthlib":"3.2.2","packaging":"23.0","perf":"0.1","pip":"23.0.1","pluggy":"1.0.0+repack","psutil":"5.9.4","py":"1.11.0","pyflakes":"2.5.0","pygments":"2.14.0","pygobject":"3.42.2","pyjwt":"2.6.0","pyopenssl":"23.0.0","pyparsing":"3.0.9","pytest":"7.2.1","pytest-cov":"4.0.0","pytest-rerunfailures":"10.2","pytest-subtests":"0.9.0","pytest-timeout":"2.1.0","pytest-xdist":"3.1.0","python-apt":"2.6.0","pyyaml":"6.0","setuptools":"66.1.1","six":"1.16.0","toml":"0.10.2","typing-extensions":"4.4.0","wadllib":"1.3.6","wheel":"0.38.4","xmltodict":"0.13.0","yq":"3.1.0"},"env":{"PATH":"/usr/bin:/bin:/usr/sbin","PYTEST_DISABLE_PLUGIN_AUTOLOAD":"1","PYTHONDONTWRITEBYTECODE":"1","PYTHONHASHSEED":"0"},"injected":["PYTHONHASHSEED","PYTHONDONTWRITEBYTECODE"]}');
INSERT INTO "document" VALUES(3,1,'origins','{"conftests":[],"suites":{"test_b.py":{}},"paths":["test_b.py"],"only":null}');
CREATE TABLE duration (
	setting TEXT NOT NULL,
	nodeid TEXT NOT NULL,
	seconds REAL NOT NULL,
	PRIMARY KEY (setting, nodeid)
) WITHOUT ROWID;
INSERT INTO "duration" VALUES('cpu','test_a.py::test_aborts',0.0016);
INSERT INTO "duration" VALUES('cpu','test_a.py::test_fails',0.0338);
INSERT INTO "duration" VALUES('cpu','test_a.py::test_flakes',0.0013);
INSERT INTO "duration" VALUES('cpu','test_a.py::test_passes',0.0018);
INSERT INTO "duration" VALUES('cpu','test_a.py::test_skips',0.0017);
INSERT INTO "duration" VALUES('cpu','test_b.py::test_n[0]',0.0022);
CREATE TABLE event (
	seq INTEGER PRIMARY KEY AUTOINCREMENT,
	campaign INTEGER NOT NULL,
	run INTEGER NOT NULL,
	time REAL NOT NULL,
	type TEXT NOT NULL,
	node INTEGER,
	data TEXT -- JSON
);
INSERT INTO "event" VALUES(1,1,1,1.7982892232123141289e+09,'state',NULL,'{"state":"discovering","reason":null,"detail":null}');
INSERT INTO "event" VALUES(2,1,1,1.79828922359013485907e+09,'log',NULL,'{"message":"6 nodes in 1 file, 1 of them excluded; manifest 1c4b40e72493889486d2aa39b430c8cf70fd48d81bb0de794d55c096931536e0"}');
INSERT INTO "event" VALUES(3,1,1,1.79828922359303283694e+09,'state',NULL,'{"state":"running","reason":null,"detail":null}');
INSERT INTO "event" VALUES(4,1,1,1.79828922361612439156e+09,'node_started',1,'{"slot":"cpu.0"}');
INSERT INTO "event" VALUES(5,1,1,1.79828922362654185294e+09,'attempt_finished',1,'{"outcome":"passed"}');
INSERT INTO "event" VALUES(6,1,1,1.79828922362679409982e+09,'node_finished',1,'{"outcome":"passed","duration":0.0018}');
INSERT INTO "event" VALUES(7,1,1,1.79828922362701272962e+09,'eta',NULL,'{"confidence":"low","basis":"4 from their class and suite","active_seconds":{"fast":0.0004,"point":0.0072,"conservative":0.0543},"finish":{"fast":"2026-12-26T12:47:03.627Z","point":"2026-12-26T12:47:03.634Z","conservative":"2026-12-26T12:47:03.681Z"},"done":1,"total":5,"elapsed":0.4148}');
INSERT INTO "event" VALUES(8,1,1,1.79828922362868452071e+09,'node_started',2,'{"slot":"cpu.0"}');
INSERT INTO "event" VALUES(9,1,1,1.79828922363918471336e+09,'attempt_finished',2,'{"outcome":"skipped"}');
INSERT INTO "event" VALUES(10,1,1,1.79828922363925552364e+09,'node_finished',2,'{"outcome":"skipped","duration":0.0017}');
INSERT INTO "event" VALUES(11,1,1,1.79828922363928794857e+09,'node_started',3,'{"slot":"cpu.0"}');
INSERT INTO "event" VALUES(12,1,1,1.7982892236503045559e+09,'attempt_finished',3,'{"outcome":"failed","again":true}');
INSERT INTO "event" VALUES(13,1,1,1.79828922419726753233e+09,'node_started',3,'{"slot":"cpu.0"}');
INSERT INTO "event" VALUES(14,1,1,1.79828922420999884604e+09,'attempt_finished',3,'{"outcome":"passed"}');
INSERT INTO "event" VALUES(15,1,1,1.79828922421008801464e+09,'node_finished',3,'{"outcome":"passed","duration":0.0013,"flaky":true}');
INSERT INTO "event" VALUES(16,1,1,1.79828922421012258529e+09,'node_started',4,'{"slot":"cpu.0"}');
INSERT INTO "event" VALUES(17,1,1,1.79828922422243285181e+09,'attempt_finished',4,'{"outcome":"failed","again":true}');
INSERT INTO "event" VALUES(18,1,1,1.79828922423309636117e+09,'node_started',4,'{"slot":"cpu.0"}');
INSERT INTO "event" VALUES(19,1,1,1.7982892242630517483e+09,'attempt_finished',4,'{"outcome":"failed"}');
INSERT INTO "event" VALUES(20,1,1,1.7982892242633776665e+09,'node_finished',4,'{"outcome":"failed","duration":0.0176,"signature":"assert N == N"}');
INSERT INTO "event" VALUES(21,1,1,1.79828922427082467079e+09,'node_started',5,'{"slot":"cpu.0"}');
INSERT INTO "event" VALUES(22,1,1,1.79828922429103279113e+09,'attempt_finished',5,'{"outcome":"failed","cause":"SIGABRT","again":true}');
INSERT INTO "event" VALUES(23,1,1,1.79828922459636902811e+09,'node_started',5,'{"slot":"cpu.0"}');
INSERT INTO "event" VALUES(24,1,1,1.79828922461961388584e+09,'attempt_finished',5,'{"outcome":"failed","cause":"SIGABRT"}');
INSERT INTO "event" VALUES(25,1,1,1.79828922461973261838e+09,'node_finished',5,'{"outcome":"failed","duration":0.0226,"signature":"SIGABRT"}');
INSERT INTO "event" VALUES(26,1,1,1.79828922462297368049e+09,'state',NULL,'{"state":"completed","reason":null,"detail":null}');
INSERT INTO "event" VALUES(27,1,2,1.79828922473996663088e+09,'state',NULL,'{"state":"discovering","reason":null,"detail":null}');
INSERT INTO "event" VALUES(28,1,2,1.79828922525978922839e+09,'log',NULL,'{"message":"2 nodes in 1 file, 0 of them excluded; manifest 1ef7fdb6c2b5d74b2f8620069d88d84d94619bd936e8da41d96351ad0e80832a"}');
INSERT INTO "event" VALUES(29,1,2,1.79828922526222276688e+09,'eta',NULL,'{"confidence":"low","basis":"2 from their own history (x1.00)","active_seconds":{"fast":0.0143,"point":0.0402,"conservative":0.084},"finish":{"fast":"2026-12-26T12:47:05.277Z","point":"2026-12-26T12:47:05.302Z","conservative":"2026-12-26T12:47:05.346Z"},"done":0,"total":2,"elapsed":0.5223}');
INSERT INTO "event" VALUES(30,1,2,1.79828922526225209238e+09,'state',NULL,'{"state":"running","reason":null,"detail":null}');
INSERT INTO "event" VALUES(31,1,2,1.7982892252680730819e+09,'node_started',4,'{"slot":"cpu.0"}');
INSERT INTO "event" VALUES(32,1,2,1.79828922530922079084e+09,'attempt_finished',4,'{"outcome":"failed","again":true}');
INSERT INTO "event" VALUES(33,1,2,1.79828922536191105835e+09,'node_started',4,'{"slot":"cpu.0"}');
INSERT INTO "event" VALUES(34,1,2,1.79828922541014051437e+09,'attempt_finished',4,'{"outcome":"failed"}');
INSERT INTO "event" VALUES(35,1,2,1.79828922541031622885e+09,'node_finished',4,'{"outcome":"failed","duration":0.0338,"signature":"assert N == N"}');
INSERT INTO "event" VALUES(36,1,2,1.79828922562627983089e+09,'node_started',5,'{"slot":"cpu.0"}');
INSERT INTO "event" VALUES(37,1,2,1.79828922562672472006e+09,'attempt_finished',5,'{"outcome":"passed"}');
INSERT INTO "event" VALUES(38,1,2,1.798289225626802206e+09,'node_finished',5,'{"outcome":"passed","duration":0.0016}');
INSERT INTO "event" VALUES(39,1,2,1.79828922570134305952e+09,'state',NULL,'{"state":"completed","reason":null,"detail":null}');
INSERT INTO "event" VALUES(40,1,1,1.79828922571258664137e+09,'correction',NULL,'{"message":"test_a.py::test_skips is corrected from skipped to xfailed: on purpose"}');
INSERT INTO "event" VALUES(41,2,1,1.79828922573445034024e+09,'log',NULL,'{"message":"@SCRATCH@/ci.log: there is no totals line, so results may be missing (the log is cut short, or pytest died or ran with -qq); the log names 1 failed"}');
INSERT INTO "event" VALUES(42,2,1,1.79828922573446869847e+09,'state',NULL,'{"state":"completed"}');
INSERT INTO "event" VALUES(43,3,1,1.79828922584913873669e+09,'state',NULL,'{"state":"discovering","reason":null,"detail":null}');
INSERT INTO "event" VALUES(44,3,1,1.7982892262171239853e+09,'log',NULL,'{"message":"3 nodes in 1 file, 0 of them excluded; manifest 20a03499746f55e3c1dca159a345f94e74706eb21e66c8ac6e1bc70fdf6a7473"}');
INSERT INTO "event" VALUES(45,3,1,1.79828922621996665004e+09,'state',NULL,'{"state":"running","reason":null,"detail":null}');
INSERT INTO "event" VALUES(46,3,1,1.79828922622384119035e+09,'node_started',8,'{"slot":"cpu.0"}');
INSERT INTO "event" VALUES(47,3,1,1.7982892262341206073e+09,'attempt_finished',8,'{"outcome":"passed"}');
INSERT INTO "event" VALUES(48,3,1,1.79828922623420453075e+09,'node_finished',8,'{"outcome":"passed","duration":0.0022}');
INSERT INTO "event" VALUES(49,3,1,1.79828922623429441444e+09,'eta',NULL,'{"confidence":"low","basis":"2 from their class and suite","active_seconds":{"fast":0.0002,"point":0.0044,"conservative":0.0356},"finish":{"fast":"2026-12-26T12:47:06.235Z","point":"2026-12-26T12:47:06.239Z","conservative":"2026-12-26T12:47:06.270Z"},"done":1,"total":3,"elapsed":0.3852}');
INSERT INTO "event" VALUES(50,3,1,1.79828922623618841169e+09,'node_started',9,'{"slot":"cpu.0"}');
INSERT INTO "event" VALUES(51,3,1,1.79828922626992273332e+09,'attempt_finished',9,'{"outcome":"interrupted","cause":"pause","again":true}');
INSERT INTO "event" VALUES(52,3,1,1.79828922627376389499e+09,'state',NULL,'{"state":"paused","reason":null,"detail":null}');
CREATE TABLE hazard (
	arch TEXT NOT NULL,
	nodeid TEXT NOT NULL,
	cause TEXT NOT NULL,
	PRIMARY KEY (arch, nodeid)
) WITHOUT ROWID;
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
INSERT INTO "node" VALUES(7,2,2,'test_a.py::test_fails');
INSERT INTO "node" VALUES(8,3,3,'test_b.py::test_n[0]');
INSERT INTO "node" VALUES(9,3,3,'test_b.py::test_n[1]');
INSERT INTO "node" VALUES(10,3,3,'test_b.py::test_n[2]');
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
INSERT INTO "note" VALUES(1,1,1.79828922570882272715e+09,NULL,'assert N == N','kernels',NULL,'Known',NULL,NULL,NULL);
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
INSERT INTO "result" VALUES(1,0,1,0,0,'passed',0,1,1,-1.0,1,1.79828922362656450266e+09,NULL,NULL,NULL);
INSERT INTO "result" VALUES(1,0,2,1,0,'xfailed',0,2,1,-1.0,1,1.79828922571227383612e+09,'corrected','on purpose',NULL);
INSERT INTO "result" VALUES(1,0,3,2,0,'passed',1,4,2,-1.0,1,1.7982892242100226879e+09,NULL,NULL,NULL);
INSERT INTO "result" VALUES(1,0,4,3,0,'failed',0,9,2,1.75999999046325683593e-02,2,1.7982892254101641178e+09,NULL,NULL,NULL);
INSERT INTO "result" VALUES(1,0,5,4,0,'passed',0,11,1,2.26000007241964340209e-02,2,1.798289225626740694e+09,NULL,NULL,NULL);
INSERT INTO "result" VALUES(1,0,6,5,0,'excluded',0,NULL,0,NULL,NULL,NULL,'excluded','given to --exclude',NULL);
INSERT INTO "result" VALUES(1,1,1,0,0,'passed',0,1,1,-1.0,1,1.79828922362656450266e+09,NULL,NULL,NULL);
INSERT INTO "result" VALUES(1,1,2,1,0,'skipped',0,2,1,-1.0,1,1.79828922363920497892e+09,NULL,NULL,NULL);
INSERT INTO "result" VALUES(1,1,3,2,0,'passed',1,4,2,-1.0,1,1.7982892242100226879e+09,NULL,NULL,NULL);
INSERT INTO "result" VALUES(1,1,4,3,0,'failed',0,5,2,-1.0,1,1.79828922426307129863e+09,NULL,NULL,NULL);
INSERT INTO "result" VALUES(1,1,5,4,0,'failed',0,7,2,-1.0,1,1.79828922461963415144e+09,NULL,NULL,NULL);
INSERT INTO "result" VALUES(1,1,6,5,0,'excluded',0,NULL,0,NULL,NULL,NULL,'excluded','given to --exclude',NULL);
INSERT INTO "result" VALUES(1,2,4,0,0,'failed',0,9,2,1.75999999046325683593e-02,2,1.7982892254101641178e+09,NULL,NULL,NULL);
INSERT INTO "result" VALUES(1,2,5,1,0,'passed',0,11,1,2.26000007241964340209e-02,2,1.798289225626740694e+09,NULL,NULL,NULL);
INSERT INTO "result" VALUES(2,0,7,0,0,'failed',0,12,1,-1.0,1,1.7982892257342135906e+09,NULL,NULL,NULL);
INSERT INTO "result" VALUES(2,1,7,0,0,'failed',0,12,1,-1.0,1,1.7982892257342135906e+09,NULL,NULL,NULL);
INSERT INTO "result" VALUES(3,0,8,0,0,'passed',0,13,1,-1.0,1,1798289226.23414,NULL,NULL,NULL);
INSERT INTO "result" VALUES(3,0,9,1,0,'pending',0,NULL,0,NULL,NULL,NULL,NULL,NULL,NULL);
INSERT INTO "result" VALUES(3,0,10,2,0,'pending',0,NULL,0,NULL,NULL,NULL,NULL,NULL,NULL);
INSERT INTO "result" VALUES(3,1,8,0,0,'passed',0,13,1,-1.0,1,1798289226.23414,NULL,NULL,NULL);
INSERT INTO "result" VALUES(3,1,9,1,0,'pending',0,NULL,0,NULL,NULL,NULL,NULL,NULL,NULL);
INSERT INTO "result" VALUES(3,1,10,2,0,'pending',0,NULL,0,NULL,NULL,NULL,NULL,NULL,NULL);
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
INSERT INTO "run" VALUES(1,1,'primary','completed',NULL,NULL,1.79828922321109724042e+09,1.7982892246228265762e+09,'1c4b40e72493889486d2aa39b430c8cf70fd48d81bb0de794d55c096931536e0','cpu','e4e7fe39e8fe28d5a0f705dea20631c67cb5968f0c7f0c9e53ded346d215e37f',NULL,'{"python":"@PYTHON@","retries":1,"exclude":["test_a.py::test_excluded"],"paths":["test_a.py"],"timezone":"UTC","dir":"@SCRATCH@/project"}','{"placement":{"kind":"cpu","wanted":1,"arch":"cpu","buses":[]},"avoided_hosts":[],"intent":"go","pause_until":0,"ignore_window_until":0,"sites":[],"streaks":[{"slot":"cpu.0","aborts":1,"timeouts":0}],"trips":0,"deferred":[],"boot_id":"@BOOT_ID@","warned_of_hazards":true,"known_hosts":[],"odd_hosts":[],"bisect":{"passing":0,"failing":0,"from":0,"to":0,"broken_trials":0},"last_trial":0,"unread":[],"found_jobs":0,"measured_seconds":0,"job_seconds":0,"slot_seconds":{"tests":0.1752,"startup":1.2275,"checks":0,"idle":0.005},"failures":[{"nodeid":"test_a.py::test_fails","outcome":"failed","signature":"assert N == N"},{"nodeid":"test_a.py::test_aborts","outcome":"failed","signature":"SIGABRT"}]}',NULL,1);
INSERT INTO "run" VALUES(1,2,'rerun','completed',NULL,NULL,1.79828922473923540114e+09,1.79828922570130395885e+09,'1ef7fdb6c2b5d74b2f8620069d88d84d94619bd936e8da41d96351ad0e80832a','cpu','595878ec52d5ae906011e7340dc5f14b3e36f11009a74fb8edd483e108dd03dd',NULL,'{"python":"@PYTHON@","retries":1,"timezone":"UTC","dir":"@SCRATCH@/project","env":["FIXED=1"]}','{"placement":{"kind":"cpu","wanted":1,"arch":"cpu","buses":[]},"avoided_hosts":[],"intent":"go","pause_until":0,"ignore_window_until":0,"sites":[],"streaks":[{"slot":"cpu.0","aborts":0,"timeouts":0}],"trips":0,"deferred":[],"boot_id":"@BOOT_ID@","warned_of_hazards":true,"known_hosts":[],"odd_hosts":[],"bisect":{"passing":0,"failing":0,"from":0,"to":0,"broken_trials":0},"last_trial":0,"unread":[],"found_jobs":0,"measured_seconds":0,"job_seconds":0,"slot_seconds":{"tests":0.1256,"startup":0.7591,"checks":0,"idle":0.0746},"failures":[{"nodeid":"test_a.py::test_fails","outcome":"failed","signature":"assert N == N"}]}',NULL,1);
INSERT INTO "run" VALUES(2,1,'import','completed',NULL,NULL,1.79828922573439908025e+09,1.79828922573444104191e+09,'256b6b7e2f49bdf9592d31e7c9e912bfb1a22efebe1fd7e4f08079c0cae5e4b8','imported','imported 4b1bcdf6e964665d',NULL,'{"files":["@SCRATCH@/ci.log"],"revision":null}','{}',NULL,1);
INSERT INTO "run" VALUES(3,1,'primary','paused',NULL,NULL,1.79828922584844040871e+09,NULL,'20a03499746f55e3c1dca159a345f94e74706eb21e66c8ac6e1bc70fdf6a7473','cpu','e4e7fe39e8fe28d5a0f705dea20631c67cb5968f0c7f0c9e53ded346d215e37f',NULL,'{"python":"@PYTHON@","paths":["test_b.py"],"timezone":"UTC","dir":"@SCRATCH@/project"}','{"placement":{"kind":"cpu","wanted":1,"arch":"cpu","buses":[]},"avoided_hosts":[],"intent":"pause","urgent":true,"pause_until":0,"ignore_window_until":0,"sites":[],"streaks":[{"slot":"cpu.0","aborts":0,"timeouts":0}],"trips":0,"deferred":[],"boot_id":"@BOOT_ID@","warned_of_hazards":true,"known_hosts":[],"odd_hosts":[],"bisect":{"passing":0,"failing":0,"from":0,"to":0,"broken_trials":0},"last_trial":0,"unread":[],"found_jobs":0,"measured_seconds":0,"job_seconds":0,"slot_seconds":{"tests":0.0507,"startup":0.3666,"checks":0,"idle":0.0043},"failures":[]}',NULL,0);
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
INSERT INTO "stretch" VALUES(1,1,1,1.79828922321228766439e+09,1.41069670399974711472e+00,'completed');
INSERT INTO "stretch" VALUES(2,1,2,1.79828922473995351789e+09,9.61421774999507761094e-01,'completed');
INSERT INTO "stretch" VALUES(3,3,1,1.79828922584912371642e+09,4.24661136000395345035e-01,'paused');
CREATE TABLE suite (
	id INTEGER PRIMARY KEY,
	campaign INTEGER NOT NULL,
	path TEXT NOT NULL,
	note TEXT, -- why it has no nodes
	UNIQUE (campaign, path)
);
INSERT INTO "suite" VALUES(1,1,'test_a.py',NULL);
INSERT INTO "suite" VALUES(2,2,'test_a.py',NULL);
INSERT INTO "suite" VALUES(3,3,'test_b.py',NULL);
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
INSERT INTO "tally" VALUES(2,0,'failed',1,0);
INSERT INTO "tally" VALUES(2,0,'pending',0,0);
INSERT INTO "tally" VALUES(2,1,'failed',1,0);
INSERT INTO "tally" VALUES(2,1,'pending',0,0);
INSERT INTO "tally" VALUES(3,0,'passed',1,0);
INSERT INTO "tally" VALUES(3,0,'pending',2,0);
INSERT INTO "tally" VALUES(3,1,'passed',1,0);
INSERT INTO "tally" VALUES(3,1,'pending',2,0);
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
DELETE FROM "sqlite_sequence";
INSERT INTO "sqlite_sequence" VALUES('campaign',3);
INSERT INTO "sqlite_sequence" VALUES('event',52);
INSERT INTO "sqlite_sequence" VALUES('batch',9);
COMMIT;
