PRAGMA auto_vacuum = 2;
PRAGMA application_id = 1668116580;
PRAGMA user_version = 1;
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
);
INSERT INTO "attempt" VALUES(1,1,1,1,1,0,'passed',NULL,1798194883.3732,0.001,'cpu.0','vm',NULL,NULL,NULL);
INSERT INTO "attempt" VALUES(2,1,2,1,1,0,'skipped',NULL,1798194883.3842,0.0014,'cpu.0','vm','skipIfRocm',NULL,NULL);
INSERT INTO "attempt" VALUES(3,1,3,1,1,0,'failed',NULL,1798194883.3934,0.0162,'cpu.0','vm','AssertionError: assert not True
 +  where True = once(''flaked'')','>   def test_flakes(): assert not once("flaked")
E   AssertionError: assert not True
E    +  where True = once(''flaked'')

test_a.py:17: AssertionError',NULL);
INSERT INTO "attempt" VALUES(4,1,3,2,1,0,'passed',NULL,1798194883.7863,0.0011,'cpu.0','vm',NULL,NULL,NULL);
INSERT INTO "attempt" VALUES(5,1,4,2,1,0,'failed',NULL,1798194883.7864,0.0155,'cpu.0','vm','assert 1 == 2','>   def test_fails(): assert 1 == 2
E   assert 1 == 2

test_a.py:18: AssertionError',NULL);
INSERT INTO "attempt" VALUES(6,1,4,3,1,0,'failed',NULL,1798194883.8175,0.016,'cpu.0','vm','assert 1 == 2','>   def test_fails(): assert 1 == 2
E   assert 1 == 2

test_a.py:18: AssertionError',NULL);
INSERT INTO "attempt" VALUES(7,1,5,4,1,0,'failed','SIGABRT',1798194883.8503,0.0051,'cpu.0','vm','the process ended with SIGABRT','Fatal Python error: Aborted

Current thread 0x00007f9b0ee0e040 (most recent call first):
  File "@SCRATCH@/project/test_a.py", line 19 in test_aborts
',NULL);
INSERT INTO "attempt" VALUES(8,1,5,5,1,0,'failed','SIGABRT',1798194884.2253,0.0049,'cpu.0','vm','the process ended with SIGABRT','Fatal Python error: Aborted

Current thread 0x00007fab98b88040 (most recent call first):
  File "@SCRATCH@/project/test_a.py", line 19 in test_aborts
',NULL);
INSERT INTO "attempt" VALUES(9,2,4,6,1,0,'failed',NULL,1798194885.0463,0.0159,'cpu.0','vm','assert 1 == 2','>   def test_fails(): assert 1 == 2
E   assert 1 == 2

test_a.py:18: AssertionError',NULL);
INSERT INTO "attempt" VALUES(10,2,4,7,1,0,'failed',NULL,1798194885.091,0.0166,'cpu.0','vm','assert 1 == 2','>   def test_fails(): assert 1 == 2
E   assert 1 == 2

test_a.py:18: AssertionError',NULL);
INSERT INTO "attempt" VALUES(11,2,5,8,1,0,'passed',NULL,1798194885.1983,0.0012,'cpu.0','vm',NULL,NULL,NULL);
INSERT INTO "attempt" VALUES(12,1,7,NULL,1,0,'failed',NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL);
INSERT INTO "attempt" VALUES(13,1,8,9,1,0,'passed',NULL,1798194885.9255,0.0009,'cpu.0','vm',NULL,NULL,NULL);
INSERT INTO "attempt" VALUES(14,1,9,9,1,0,'interrupted','pause',1798194885.937,0.0265,'cpu.0','vm','interrupted: pause',NULL,NULL);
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
INSERT INTO "batch" VALUES(1,1,1,'cpu.0','vm',1,1.79819488310540771488e+09,1.79819488341075634958e+09);
INSERT INTO "batch" VALUES(2,1,1,'cpu.0','vm',1,1.7981948834108223915e+09,1.79819488381462931634e+09);
INSERT INTO "batch" VALUES(3,1,1,'cpu.0','vm',1,1.79819488381465387343e+09,1.79819488384679603571e+09);
INSERT INTO "batch" VALUES(4,1,1,'cpu.0','vm',1,1.79819488384681725498e+09,1.7981948838557202816e+09);
INSERT INTO "batch" VALUES(5,1,1,'cpu.0','vm',1,1.79819488385575103764e+09,1.79819488423063468928e+09);
INSERT INTO "batch" VALUES(6,1,2,'cpu.0','vm',1,1.79819488475832080839e+09,1.79819488507544517517e+09);
INSERT INTO "batch" VALUES(7,1,2,'cpu.0','vm',1,1.7981948850754611492e+09,1.79819488510966753961e+09);
INSERT INTO "batch" VALUES(8,1,2,'cpu.0','vm',1,1.79819488510968303676e+09,1.79819488519853568075e+09);
INSERT INTO "batch" VALUES(9,3,1,'cpu.0','vm',3,1.79819488569597268111e+09,1.79819488596375417705e+09);
CREATE TABLE campaign (
	id INTEGER PRIMARY KEY AUTOINCREMENT,
	name TEXT UNIQUE,
	created REAL NOT NULL,
	token TEXT NOT NULL -- random; tells this campaign from one with the same id in another store
);
INSERT INTO "campaign" VALUES(1,'nightly',1.798194882765791893e+09,'e31d86c1c4');
INSERT INTO "campaign" VALUES(2,'imported',1.79819488525520229335e+09,'1eb19d3a22');
INSERT INTO "campaign" VALUES(3,'paused',1.79819488536168050761e+09,'14e431615f');
CREATE TABLE correction (
	id INTEGER PRIMARY KEY,
	campaign INTEGER NOT NULL,
	node INTEGER NOT NULL,
	time REAL NOT NULL,
	was TEXT NOT NULL,
	outcome TEXT NOT NULL,
	reason TEXT NOT NULL
);
INSERT INTO "correction" VALUES(1,1,2,1.79819488525096082692e+09,'skipped','xfailed','on purpose');
CREATE TABLE device (
	bus TEXT PRIMARY KEY,
	record TEXT NOT NULL -- JSON: whether it is fenced and why, its last check and its recent faults
) WITHOUT ROWID;
CREATE TABLE document (
	campaign INTEGER NOT NULL,
	run INTEGER NOT NULL,
	name TEXT NOT NULL,
	body TEXT NOT NULL, -- JSON
	PRIMARY KEY (campaign, run, name)
);
INSERT INTO "document" VALUES(1,1,'project','{"fingerprint":{"system":{"host":"vm","kernel":"7.3.0-fc-v793","machine":"x86_64","os":"Debian GNU/Linux 12 (bookworm)","container":"docker","driver":null},"python":{"version":"3.11.2","path":"@PYTHON@"},"pytest":{"version":"7.2.1","plugins":{"pytest-rerunfailures":"10.2","pytest-subtests":"0.9.0","pytest-timeout":"2.1.0","pytest-xdist":"3.1.0"}},"torch":null,"triton":null,"checkout":{"path":"@SCRATCH@/project","commit":null,"dirty":null,"diff_sha256":null},"packages":{"argcomplete":"2.0.0","attrs":"22.2.0","blinker":"1.5","crcmod":"1.7","cryptography":"38.0.4","dbus-python":"1.3.2","distro":"1.8.0","execnet":"1.9.0","httplib2":"0.20.4","iniconfig":"1.1.1","lazr-restfulclient":"0.14.5","lazr-uri":"1.0.6","more-itertools":"8.10.0","mypy":"1.0.1","mypy-extensions":"0.4.3","oauthlib":"3.2.2","packaging":"23.0","perf":"0.1","pip":"23.0.1","pluggy":"1.0.0+repack","psutil":"5.9.4","py":"1.11.0","pyflakes":"2.5.0","pygments":"2.14.0","pygobject":"3.42.2","pyjwt":"2.6.0","pyopenssl":"23.0.0","pyparsing":"3.0.9","pytest":"7.2.1","pytest-rerunfailures":"10.2","pytest-subtests":"0.9.0","pytest-timeout":"2.1.0","pytest-xdist":"3.1.0","python-apt":"2.6.0","pyyaml":"6.0","setuptools":"66.1.1","six":"1.16.0","toml":"0.10.2","typing-extensions":"4.4.0","wadllib":"1.3.6","wheel":"0.38.4","xmltodict":"0.13.0","yq":"3.1.0"}},"sources_sha256":"7823a6c428dc4ac3a540f20af26f2a6ba5a32a5474d0eb947272542254864dea","pytorch":null,"hip_library":null,"rocm_sdk":null,"guesses":["test_a.py"],"injections":{"PYTHONHASHSEED":"0","PYTHONDONTWRITEBYTECODE":"1"},"paths":["test_a.py"],"nothing_to_collect":false,"failure_rate":0}');
INSERT INTO "document" VALUES(1,1,'choice','{"paths":["test_a.py"],"listed":false,"regex":null,"exclusions":[{"node":"test_a.py::test_excluded","reason":"given to --exclude"}]}');
INSERT INTO "document" VALUES(1,1,'fingerprint','{"sha256":"b80e4e65930d75037e8facf53ede5d7ff67b7a883488ee1177f9549b15836fe6","campaignd":"1.0.0","gpu":{"vendor":null,"arch":"cpu","buses":null},"system":{"host":"vm","kernel":"7.3.0-fc-v793","machine":"x86_64","os":"Debian GNU/Linux 12 (bookworm)","container":"docker","driver":null},"python":{"version":"3.11.2","path":"@PYTHON@"},"pytest":{"version":"7.2.1","plugins":{"pytest-rerunfailures":"10.2","pytest-subtests":"0.9.0","pytest-timeout":"2.1.0","pytest-xdist":"3.1.0"}},"torch":null,"triton":null,"checkout":{"path":"@SCRATCH@/project","commit":null,"dirty":null,"diff_sha256":null},"packages":{"argcomplete":"2.0.0","attrs":"22.2.0","blinker":"1.5","crcmod":"1.7","cryptography":"38.0.4","dbus-python":"1.3.2","distro":"1.8.0","execnet":"1.9.0","httplib2":"0.20.4","iniconfig":"1.1.1","lazr-restfulclient":"0.14.5","lazr-uri":"1.0.6","more-itertools":"8.10.0","mypy":"1.0.1","mypy-extensions":"0.4.3","oauthlib":"3.2.2","packaging":"23.0","perf":"0.1","pip":"23.0.1","pluggy":"1.0.0+repack","psutil":"5.9.4","py":"1.11.0","pyflakes":"2.5.0","pygments":"2.14.0","pygobject":"3.42.2","pyjwt":"2.6.0","pyopenssl":"23.0.0","pyparsing":"3.0.9","pytest":"7.2.1","pytest-rerunfailures":"10.2","pytest-subtests":"0.9.0","pytest-timeout":"2.1.0","pytest-xdist":"3.1.0","python-apt":"2.6.0","pyyaml":"6.0","setuptools":"66.1.1","six":"1.16.0","toml":"0.10.2","typing-extensions":"4.4.0","wadllib":"1.3.6","wheel":"0.38.4","xmltodict":"0.13.0","yq":"3.1.0"},"env":{"PATH":"/usr/bin:/bin:/usr/sbin","PYTEST_DISABLE_PLUGIN_AUTOLOAD":"1","PYTHONDONTWRITEBYTECODE":"1","PYTHONHASHSEED":"0"},"injected":["PYTHONHASHSEED","PYTHONDONTWRITEBYTECODE"]}');
INSERT INTO "document" VALUES(1,2,'project','{"fingerprint":{"system":{"host":"vm","kernel":"7.3.0-fc-v793","machine":"x86_64","os":"Debian GNU/Linux 12 (bookworm)","container":"docker","driver":null},"python":{"version":"3.11.2","path":"@PYTHON@"},"pytest":{"version":"7.2.1","plugins":{"pytest-rerunfailures":"10.2","pytest-subtests":"0.9.0","pytest-timeout":"2.1.0","pytest-xdist":"3.1.0"}},"torch":null,"triton":null,"checkout":{"path":"@SCRATCH@/project","commit":null,"dirty":null,"diff_sha256":null},"packages":{"argcomplete":"2.0.0","attrs":"22.2.0","blinker":"1.5","crcmod":"1.7","cryptography":"38.0.4","dbus-python":"1.3.2","distro":"1.8.0","execnet":"1.9.0","httplib2":"0.20.4","iniconfig":"1.1.1","lazr-restfulclient":"0.14.5","lazr-uri":"1.0.6","more-itertools":"8.10.0","mypy":"1.0.1","mypy-extensions":"0.4.3","oauthlib":"3.2.2","packaging":"23.0","perf":"0.1","pip":"23.0.1","pluggy":"1.0.0+repack","psutil":"5.9.4","py":"1.11.0","pyflakes":"2.5.0","pygments":"2.14.0","pygobject":"3.42.2","pyjwt":"2.6.0","pyopenssl":"23.0.0","pyparsing":"3.0.9","pytest":"7.2.1","pytest-rerunfailures":"10.2","pytest-subtests":"0.9.0","pytest-timeout":"2.1.0","pytest-xdist":"3.1.0","python-apt":"2.6.0","pyyaml":"6.0","setuptools":"66.1.1","six":"1.16.0","toml":"0.10.2","typing-extensions":"4.4.0","wadllib":"1.3.6","wheel":"0.38.4","xmltodict":"0.13.0","yq":"3.1.0"}},"sources_sha256":"7823a6c428dc4ac3a540f20af26f2a6ba5a32a5474d0eb947272542254864dea","pytorch":null,"hip_library":null,"rocm_sdk":null,"guesses":["test_a.py"],"injections":{"PYTHONHASHSEED":"0","PYTHONDONTWRITEBYTECODE":"1"},"paths":["test_a.py"],"nothing_to_collect":false,"failure_rate":1}');
INSERT INTO "document" VALUES(1,2,'choice','{"paths":["test_a.py"],"listed":true,"wanted":["test_a.py::test_fails","test_a.py::test_aborts"],"exclusions":[]}');
INSERT INTO "document" VALUES(1,2,'fingerprint','{"sha256":"6d141183dd1c954e3a990727da8d58fd2f57c290f4d7319fd1cc665a97b97278","campaignd":"1.0.0","gpu":{"vendor":null,"arch":"cpu","buses":null},"system":{"host":"vm","kernel":"7.3.0-fc-v793","machine":"x86_64","os":"Debian GNU/Linux 12 (bookworm)","container":"docker","driver":null},"python":{"version":"3.11.2","path":"@PYTHON@"},"pytest":{"version":"7.2.1","plugins":{"pytest-rerunfailures":"10.2","pytest-subtests":"0.9.0","pytest-timeout":"2.1.0","pytest-xdist":"3.1.0"}},"torch":null,"triton":null,"checkout":{"path":"@SCRATCH@/project","commit":null,"dirty":null,"diff_sha256":null},"packages":{"argcomplete":"2.0.0","attrs":"22.2.0","blinker":"1.5","crcmod":"1.7","cryptography":"38.0.4","dbus-python":"1.3.2","distro":"1.8.0","execnet":"1.9.0","httplib2":"0.20.4","iniconfig":"1.1.1","lazr-restfulclient":"0.14.5","lazr-uri":"1.0.6","more-itertools":"8.10.0","mypy":"1.0.1","mypy-extensions":"0.4.3","oauthlib":"3.2.2","packaging":"23.0","perf":"0.1","pip":"23.0.1","pluggy":"1.0.0+repack","psutil":"5.9.4","py":"1.11.0","pyflakes":"2.5.0","pygments":"2.14.0","pygobject":"3.42.2","pyjwt":"2.6.0","pyopenssl":"23.0.0","pyparsing":"3.0.9","pytest":"7.2.1","pytest-rerunfailures":"10.2","pytest-subtests":"0.9.0","pytest-timeout":"2.1.0","pytest-xdist":"3.1.0","python-apt":"2.6.0","pyyaml":"6.0","setuptools":"66.1.1","six":"1.16.0","toml":"0.10.2","typing-extensions":"4.4.0","wadllib":"1.3.6","wheel":"0.38.4","xmltodict":"0.13.0","yq":"3.1.0"},"env":{"FIXED":"1","PATH":"/usr/bin:/bin:/usr/sbin","PYTEST_DISABLE_PLUGIN_AUTOLOAD":"1","PYTHONDONTWRITEBYTECODE":"1","PYTHONHASHSEED":"0"},"injected":["PYTHONHASHSEED","PYTHONDONTWRITEBYTECODE"]}');
INSERT INTO "document" VALUES(3,1,'project','{"fingerprint":{"system":{"host":"vm","kernel":"7.3.0-fc-v793","machine":"x86_64","os":"Debian GNU/Linux 12 (bookworm)","container":"docker","driver":null},"python":{"version":"3.11.2","path":"@PYTHON@"},"pytest":{"version":"7.2.1","plugins":{"pytest-rerunfailures":"10.2","pytest-subtests":"0.9.0","pytest-timeout":"2.1.0","pytest-xdist":"3.1.0"}},"torch":null,"triton":null,"checkout":{"path":"@SCRATCH@/project","commit":null,"dirty":null,"diff_sha256":null},"packages":{"argcomplete":"2.0.0","attrs":"22.2.0","blinker":"1.5","crcmod":"1.7","cryptography":"38.0.4","dbus-python":"1.3.2","distro":"1.8.0","execnet":"1.9.0","httplib2":"0.20.4","iniconfig":"1.1.1","lazr-restfulclient":"0.14.5","lazr-uri":"1.0.6","more-itertools":"8.10.0","mypy":"1.0.1","mypy-extensions":"0.4.3","oauthlib":"3.2.2","packaging":"23.0","perf":"0.1","pip":"23.0.1","pluggy":"1.0.0+repack","psutil":"5.9.4","py":"1.11.0","pyflakes":"2.5.0","pygments":"2.14.0","pygobject":"3.42.2","pyjwt":"2.6.0","pyopenssl":"23.0.0","pyparsing":"3.0.9","pytest":"7.2.1","pytest-rerunfailures":"10.2","pytest-subtests":"0.9.0","pytest-timeout":"2.1.0","pytest-xdist":"3.1.0","python-apt":"2.6.0","pyyaml":"6.0","setuptools":"66.1.1","six":"1.16.0","toml":"0.10.2","typing-extensions":"4.4.0","wadllib":"1.3.6","wheel":"0.38.4","xmltodict":"0.13.0","yq":"3.1.0"}},"sources_sha256":"7823a6c428dc4ac3a540f20af26f2a6ba5a32a5474d0eb947272542254864dea","pytorch":null,"hip_library":null,"rocm_sdk":null,"guesses":["test_b.py"],"injections":{"PYTHONHASHSEED":"0","PYTHONDONTWRITEBYTECODE":"1"},"paths":["test_b.py"],"nothing_to_collect":false,"failure_rate":0}');
INSERT INTO "document" VALUES(3,1,'choice','{"paths":["test_b.py"],"listed":false,"regex":null,"exclusions":[]}');
INSERT INTO "document" VALUES(3,1,'fingerprint','{"sha256":"b80e4e65930d75037e8facf53ede5d7ff67b7a883488ee1177f9549b15836fe6","campaignd":"1.0.0","gpu":{"vendor":null,"arch":"cpu","buses":null},"system":{"host":"vm","kernel":"7.3.0-fc-v793","machine":"x86_64","os":"Debian GNU/Linux 12 (bookworm)","container":"docker","driver":null},"python":{"version":"3.11.2","path":"@PYTHON@"},"pytest":{"version":"7.2.1","plugins":{"pytest-rerunfailures":"10.2","pytest-subtests":"0.9.0","pytest-timeout":"2.1.0","pytest-xdist":"3.1.0"}},"torch":null,"triton":null,"checkout":{"path":"@SCRATCH@/project","commit":null,"dirty":null,"diff_sha256":null},"packages":{"argcomplete":"2.0.0","attrs":"22.2.0","blinker":"1.5","crcmod":"1.7","cryptography":"38.0.4","dbus-python":"1.3.2","distro":"1.8.0","execnet":"1.9.0","httplib2":"0.20.4","iniconfig":"1.1.1","lazr-restfulclient":"0.14.5","lazr-uri":"1.0.6","more-itertools":"8.10.0","mypy":"1.0.1","mypy-extensions":"0.4.3","oauthlib":"3.2.2","packaging":"23.0","perf":"0.1","pip":"23.0.1","pluggy":"1.0.0+repack","psutil":"5.9.4","py":"1.11.0","pyflakes":"2.5.0","pygments":"2.14.0","pygobject":"3.42.2","pyjwt":"2.6.0","pyopenssl":"23.0.0","pyparsing":"3.0.9","pytest":"7.2.1","pytest-rerunfailures":"10.2","pytest-subtests":"0.9.0","pytest-timeout":"2.1.0","pytest-xdist":"3.1.0","python-apt":"2.6.0","pyyaml":"6.0","setuptools":"66.1.1","six":"1.16.0","toml":"0.10.2","typing-extensions":"4.4.0","wadllib":"1.3.6","wheel":"0.38.4","xmltodict":"0.13.0","yq":"3.1.0"},"env":{"PATH":"/usr/bin:/bin:/usr/sbin","PYTEST_DISABLE_PLUGIN_AUTOLOAD":"1","PYTHONDONTWRITEBYTECODE":"1","PYTHONHASHSEED":"0"},"injected":["PYTHONHASHSEED","PYTHONDONTWRITEBYTECODE"]}');
CREATE TABLE duration (
	setting TEXT NOT NULL,
	nodeid TEXT NOT NULL,
	seconds REAL NOT NULL,
	PRIMARY KEY (setting, nodeid)
) WITHOUT ROWID;
INSERT INTO "duration" VALUES('cpu','test_a.py::test_aborts',0.0012);
INSERT INTO "duration" VALUES('cpu','test_a.py::test_fails',0.0166);
INSERT INTO "duration" VALUES('cpu','test_a.py::test_flakes',0.0011);
INSERT INTO "duration" VALUES('cpu','test_a.py::test_passes',0.001);
INSERT INTO "duration" VALUES('cpu','test_a.py::test_skips',0.0014);
INSERT INTO "duration" VALUES('cpu','test_b.py::test_n[0]',0.0009);
CREATE TABLE event (
	seq INTEGER PRIMARY KEY AUTOINCREMENT,
	campaign INTEGER NOT NULL,
	run INTEGER NOT NULL,
	time REAL NOT NULL,
	type TEXT NOT NULL,
	node INTEGER,
	data TEXT -- JSON
);
INSERT INTO "event" VALUES(1,1,1,1.79819488276718664164e+09,'state',NULL,'{"state":"discovering","reason":null,"detail":null}');
INSERT INTO "event" VALUES(2,1,1,1.79819488310357546807e+09,'log',NULL,'{"message":"6 nodes in 1 file, 1 of them excluded; manifest 1c4b40e72493889486d2aa39b430c8cf70fd48d81bb0de794d55c096931536e0"}');
INSERT INTO "event" VALUES(3,1,1,1.79819488310551619525e+09,'state',NULL,'{"state":"running","reason":null,"detail":null}');
INSERT INTO "event" VALUES(4,1,1,1.79819488337333917619e+09,'node_started',1,'{"slot":"cpu.0"}');
INSERT INTO "event" VALUES(5,1,1,1.79819488338260507587e+09,'attempt_finished',1,'{"outcome":"passed"}');
INSERT INTO "event" VALUES(6,1,1,1.79819488338279175757e+09,'node_finished',1,'{"outcome":"passed","duration":0.001}');
INSERT INTO "event" VALUES(7,1,1,1.79819488338296437266e+09,'eta',NULL,'{"confidence":"low","basis":"4 from their class and suite","active_seconds":{"fast":0.0006,"point":0.004,"conservative":0.0253},"finish":{"fast":"2026-12-25T10:34:43.384Z","point":"2026-12-25T10:34:43.387Z","conservative":"2026-12-25T10:34:43.408Z"},"done":1,"total":5,"elapsed":0.6158}');
INSERT INTO "event" VALUES(8,1,1,1.79819488338431692124e+09,'node_started',2,'{"slot":"cpu.0"}');
INSERT INTO "event" VALUES(9,1,1,1.79819488339353513719e+09,'attempt_finished',2,'{"outcome":"skipped"}');
INSERT INTO "event" VALUES(10,1,1,1.79819488339359498029e+09,'node_finished',2,'{"outcome":"skipped","duration":0.0014}');
INSERT INTO "event" VALUES(11,1,1,1.79819488339362311361e+09,'node_started',3,'{"slot":"cpu.0"}');
INSERT INTO "event" VALUES(12,1,1,1798194883.40565,'attempt_finished',3,'{"outcome":"failed","again":true}');
INSERT INTO "event" VALUES(13,1,1,1.79819488378647327417e+09,'node_started',3,'{"slot":"cpu.0"}');
INSERT INTO "event" VALUES(14,1,1,1.79819488378650927545e+09,'attempt_finished',3,'{"outcome":"passed"}');
INSERT INTO "event" VALUES(15,1,1,1.79819488378656101227e+09,'node_finished',3,'{"outcome":"passed","duration":0.0011,"flaky":true}');
INSERT INTO "event" VALUES(16,1,1,1.79819488378658699986e+09,'node_started',4,'{"slot":"cpu.0"}');
INSERT INTO "event" VALUES(17,1,1,1.79819488381267356871e+09,'attempt_finished',4,'{"outcome":"failed","again":true}');
INSERT INTO "event" VALUES(18,1,1,1.79819488381755447385e+09,'node_started',4,'{"slot":"cpu.0"}');
INSERT INTO "event" VALUES(19,1,1,1.79819488384544944764e+09,'attempt_finished',4,'{"outcome":"failed"}');
INSERT INTO "event" VALUES(20,1,1,1.79819488384577679633e+09,'node_finished',4,'{"outcome":"failed","duration":0.016,"signature":"assert N == N"}');
INSERT INTO "event" VALUES(21,1,1,1.79819488385042786605e+09,'node_started',5,'{"slot":"cpu.0"}');
INSERT INTO "event" VALUES(22,1,1,1.79819488385567641253e+09,'attempt_finished',5,'{"outcome":"failed","cause":"SIGABRT","again":true}');
INSERT INTO "event" VALUES(23,1,1,1.79819488422680854797e+09,'node_started',5,'{"slot":"cpu.0"}');
INSERT INTO "event" VALUES(24,1,1,1.79819488423048424725e+09,'attempt_finished',5,'{"outcome":"failed","cause":"SIGABRT"}');
INSERT INTO "event" VALUES(25,1,1,1.798194884230602026e+09,'node_finished',5,'{"outcome":"failed","duration":0.0049,"signature":"SIGABRT"}');
INSERT INTO "event" VALUES(26,1,1,1.79819488423166799545e+09,'state',NULL,'{"state":"completed","reason":null,"detail":null}');
INSERT INTO "event" VALUES(27,1,2,1.79819488434276723862e+09,'state',NULL,'{"state":"discovering","reason":null,"detail":null}');
INSERT INTO "event" VALUES(28,1,2,1.79819488475647211076e+09,'log',NULL,'{"message":"2 nodes in 1 file, 0 of them excluded; manifest 1ef7fdb6c2b5d74b2f8620069d88d84d94619bd936e8da41d96351ad0e80832a"}');
INSERT INTO "event" VALUES(29,1,2,1.79819488475840687756e+09,'eta',NULL,'{"confidence":"low","basis":"2 from their own history (x1.00)","active_seconds":{"fast":0.01,"point":0.0209,"conservative":0.0437},"finish":{"fast":"2026-12-25T10:34:44.768Z","point":"2026-12-25T10:34:44.779Z","conservative":"2026-12-25T10:34:44.802Z"},"done":0,"total":2,"elapsed":0.4157}');
INSERT INTO "event" VALUES(30,1,2,1.79819488475843048099e+09,'state',NULL,'{"state":"running","reason":null,"detail":null}');
INSERT INTO "event" VALUES(31,1,2,1.79819488504642415044e+09,'node_started',4,'{"slot":"cpu.0"}');
INSERT INTO "event" VALUES(32,1,2,1.79819488507038068771e+09,'attempt_finished',4,'{"outcome":"failed","again":true}');
INSERT INTO "event" VALUES(33,1,2,1.79819488509118747708e+09,'node_started',4,'{"slot":"cpu.0"}');
INSERT INTO "event" VALUES(34,1,2,1.79819488510116147995e+09,'attempt_finished',4,'{"outcome":"failed"}');
INSERT INTO "event" VALUES(35,1,2,1.79819488510131788249e+09,'node_finished',4,'{"outcome":"failed","duration":0.0166,"signature":"assert N == N"}');
INSERT INTO "event" VALUES(36,1,2,1.79819488519840884211e+09,'node_started',5,'{"slot":"cpu.0"}');
INSERT INTO "event" VALUES(37,1,2,1.79819488519845080377e+09,'attempt_finished',5,'{"outcome":"passed"}');
INSERT INTO "event" VALUES(38,1,2,1.79819488519850873941e+09,'node_finished',5,'{"outcome":"passed","duration":0.0012}');
INSERT INTO "event" VALUES(39,1,2,1.79819488524208307266e+09,'state',NULL,'{"state":"completed","reason":null,"detail":null}');
INSERT INTO "event" VALUES(40,1,1,1.79819488525120210645e+09,'correction',NULL,'{"message":"test_a.py::test_skips is corrected from skipped to xfailed: on purpose"}');
INSERT INTO "event" VALUES(41,2,1,1.79819488525534939768e+09,'state',NULL,'{"state":"completed"}');
INSERT INTO "event" VALUES(42,3,1,1.79819488536296176904e+09,'state',NULL,'{"state":"discovering","reason":null,"detail":null}');
INSERT INTO "event" VALUES(43,3,1,1.79819488569419741628e+09,'log',NULL,'{"message":"3 nodes in 1 file, 0 of them excluded; manifest 20a03499746f55e3c1dca159a345f94e74706eb21e66c8ac6e1bc70fdf6a7473"}');
INSERT INTO "event" VALUES(44,3,1,1.79819488569604516033e+09,'state',NULL,'{"state":"running","reason":null,"detail":null}');
INSERT INTO "event" VALUES(45,3,1,1.79819488592557716367e+09,'node_started',8,'{"slot":"cpu.0"}');
INSERT INTO "event" VALUES(46,3,1,1.79819488593576645848e+09,'attempt_finished',8,'{"outcome":"passed"}');
INSERT INTO "event" VALUES(47,3,1,1.79819488593584656714e+09,'node_finished',8,'{"outcome":"passed","duration":0.0009}');
INSERT INTO "event" VALUES(48,3,1,1.79819488593589186663e+09,'eta',NULL,'{"confidence":"low","basis":"2 from their class and suite","active_seconds":{"fast":0.0003,"point":0.0018,"conservative":0.0125},"finish":{"fast":"2026-12-25T10:34:45.936Z","point":"2026-12-25T10:34:45.938Z","conservative":"2026-12-25T10:34:45.948Z"},"done":1,"total":3,"elapsed":0.5729}');
INSERT INTO "event" VALUES(49,3,1,1.79819488593706727028e+09,'node_started',9,'{"slot":"cpu.0"}');
INSERT INTO "event" VALUES(50,3,1,1.798194885963719368e+09,'attempt_finished',9,'{"outcome":"interrupted","cause":"pause","again":true}');
INSERT INTO "event" VALUES(51,3,1,1.79819488596446728709e+09,'state',NULL,'{"state":"paused","reason":null,"detail":null}');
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
);
INSERT INTO "note" VALUES(1,1,1.79819488524807119369e+09,NULL,'assert N == N','kernels',NULL,'Known');
CREATE TABLE result (
	campaign INTEGER NOT NULL,
	run INTEGER NOT NULL,
	node INTEGER NOT NULL,
	position INTEGER NOT NULL DEFAULT 0, -- the order in which the run takes its nodes
	serial INTEGER NOT NULL DEFAULT 0,
	lease INTEGER NOT NULL DEFAULT 0, -- 0 free, 1 leased, 2 started
	outcome TEXT NOT NULL DEFAULT 'pending',
	flaky INTEGER NOT NULL DEFAULT 0,
	attempt INTEGER, -- the one that the verdict quotes
	attempts INTEGER NOT NULL DEFAULT 0,
	expected REAL, -- what the history said before this run replaced it
	source INTEGER, -- in the latest view: the run that it comes from
	decided REAL, -- when the verdict came; or, while lease is 2, when the node started
	cause TEXT, -- these two are for an exclusion or a correction, which have no attempt
	message TEXT,
	PRIMARY KEY (campaign, run, node)
) WITHOUT ROWID;
INSERT INTO "result" VALUES(1,0,1,0,0,0,'passed',0,1,1,-1.0,1,1.79819488338262057302e+09,NULL,NULL);
INSERT INTO "result" VALUES(1,0,2,1,0,0,'xfailed',0,2,1,-1.0,1,1.79819488525096082692e+09,'corrected','on purpose');
INSERT INTO "result" VALUES(1,0,3,2,0,0,'passed',1,4,2,-1.0,1,1.79819488378651738168e+09,NULL,NULL);
INSERT INTO "result" VALUES(1,0,4,3,0,0,'failed',0,10,2,1.60000007599592208862e-02,2,1.79819488510118746758e+09,NULL,NULL);
INSERT INTO "result" VALUES(1,0,5,4,0,0,'passed',0,11,1,4.900000058114528656e-03,2,1.79819488519846057894e+09,NULL,NULL);
INSERT INTO "result" VALUES(1,0,6,5,0,0,'excluded',0,NULL,0,NULL,NULL,NULL,'excluded','given to --exclude');
INSERT INTO "result" VALUES(1,1,1,0,0,0,'passed',0,1,1,-1.0,1,1.79819488338262057302e+09,NULL,NULL);
INSERT INTO "result" VALUES(1,1,2,1,0,0,'skipped',0,2,1,-1.0,1,1.79819488339355134957e+09,NULL,NULL);
INSERT INTO "result" VALUES(1,1,3,2,0,0,'passed',1,4,2,-1.0,1,1.79819488378651738168e+09,NULL,NULL);
INSERT INTO "result" VALUES(1,1,4,3,0,0,'failed',0,6,2,-1.0,1,1.79819488384547638898e+09,NULL,NULL);
INSERT INTO "result" VALUES(1,1,5,4,0,0,'failed',0,8,2,-1.0,1,1.79819488423050737385e+09,NULL,NULL);
INSERT INTO "result" VALUES(1,1,6,5,0,0,'excluded',0,NULL,0,NULL,NULL,NULL,'excluded','given to --exclude');
INSERT INTO "result" VALUES(1,2,4,0,0,0,'failed',0,10,2,1.60000007599592208862e-02,2,1.79819488510118746758e+09,NULL,NULL);
INSERT INTO "result" VALUES(1,2,5,1,0,0,'passed',0,11,1,4.900000058114528656e-03,2,1.79819488519846057894e+09,NULL,NULL);
INSERT INTO "result" VALUES(2,0,7,0,0,0,'failed',0,12,1,-1.0,1,1.79819488525528025629e+09,NULL,NULL);
INSERT INTO "result" VALUES(2,1,7,0,0,0,'failed',0,12,1,-1.0,1,1.79819488525528025629e+09,NULL,NULL);
INSERT INTO "result" VALUES(3,0,8,0,0,0,'passed',0,13,1,-1.0,1,1.79819488593577861781e+09,NULL,NULL);
INSERT INTO "result" VALUES(3,0,9,1,0,0,'pending',0,NULL,0,NULL,NULL,NULL,NULL,NULL);
INSERT INTO "result" VALUES(3,0,10,2,0,0,'pending',0,NULL,0,NULL,NULL,NULL,NULL,NULL);
INSERT INTO "result" VALUES(3,1,8,0,0,0,'passed',0,13,1,-1.0,1,1.79819488593577861781e+09,NULL,NULL);
INSERT INTO "result" VALUES(3,1,9,1,0,0,'pending',0,NULL,0,NULL,NULL,NULL,NULL,NULL);
INSERT INTO "result" VALUES(3,1,10,2,0,0,'pending',0,NULL,0,NULL,NULL,NULL,NULL,NULL);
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
	memory TEXT NOT NULL DEFAULT '{}', -- JSON: what the engine must know after a restart
	PRIMARY KEY (campaign, number)
);
INSERT INTO "run" VALUES(1,1,'primary','completed',NULL,NULL,1.798194882765791893e+09,1.79819488423158812522e+09,'1c4b40e72493889486d2aa39b430c8cf70fd48d81bb0de794d55c096931536e0','cpu','33a327c010e78eb9646b2854e70a02597f849fc684d2770f0e237e054dc39257',NULL,'{"python":"@PYTHON@","retries":1,"exclude":["test_a.py::test_excluded"],"paths":["test_a.py"],"timezone":"UTC","dir":"@SCRATCH@/project"}','{"placement":{"kind":"cpu","arch":"cpu","wanted":1,"hide_gpus":false},"config_args":["-c","@SCRATCH@/project/pytest.ini","--confcutdir=@SCRATCH@/project"],"slot_seconds":{"tests":0.121,"startup":1.3405,"checks":0,"idle":0.003},"boot_id":"3d9fcf81-4040-4ba4-a688-5687826daf32","warned_of_hazards":true,"failures":[{"nodeid":"test_a.py::test_fails","outcome":"failed","signature":"assert N == N"},{"nodeid":"test_a.py::test_aborts","outcome":"failed","signature":"SIGABRT"}],"streaks":{"cpu.0":{"aborts":1,"timeouts":0}}}');
INSERT INTO "run" VALUES(1,2,'rerun','completed',NULL,NULL,1.79819488434144806859e+09,1.79819488524202680587e+09,'1ef7fdb6c2b5d74b2f8620069d88d84d94619bd936e8da41d96351ad0e80832a','cpu','03fc68e8b46b8203c99076d2e222d41d665a6fd2dcee7cdeac61cfd92b44050d',NULL,'{"python":"@PYTHON@","retries":1,"timezone":"UTC","dir":"@SCRATCH@/project","env":["FIXED=1"]}','{"placement":{"kind":"cpu","arch":"cpu","wanted":1,"hide_gpus":false},"config_args":["-c","@SCRATCH@/project/pytest.ini","--confcutdir=@SCRATCH@/project"],"slot_seconds":{"tests":0.075,"startup":0.7758,"checks":0,"idle":0.0485},"boot_id":"3d9fcf81-4040-4ba4-a688-5687826daf32","warned_of_hazards":true,"failures":[{"nodeid":"test_a.py::test_fails","outcome":"failed","signature":"assert N == N"}]}');
INSERT INTO "run" VALUES(2,1,'import','completed',NULL,NULL,1.79819488525532507894e+09,1.79819488525534248351e+09,'256b6b7e2f49bdf9592d31e7c9e912bfb1a22efebe1fd7e4f08079c0cae5e4b8','imported','imported 2d64bba7a45fa1ed',NULL,'{"files":["@SCRATCH@/ci.log"],"revision":null}','{}');
INSERT INTO "run" VALUES(3,1,'primary','paused',NULL,NULL,1.79819488536168050761e+09,NULL,'20a03499746f55e3c1dca159a345f94e74706eb21e66c8ac6e1bc70fdf6a7473','cpu','33a327c010e78eb9646b2854e70a02597f849fc684d2770f0e237e054dc39257',NULL,'{"python":"@PYTHON@","paths":["test_b.py"],"timezone":"UTC","dir":"@SCRATCH@/project"}','{"placement":{"kind":"cpu","arch":"cpu","wanted":1,"hide_gpus":false},"config_args":["-c","@SCRATCH@/project/pytest.ini","--confcutdir=@SCRATCH@/project"],"slot_seconds":{"tests":0.0408,"startup":0.5578,"checks":0,"idle":0.0029},"boot_id":"3d9fcf81-4040-4ba4-a688-5687826daf32","warned_of_hazards":true,"wish":"pause","urgent":true}');
CREATE TABLE stretch (
	id INTEGER PRIMARY KEY,
	campaign INTEGER NOT NULL,
	run INTEGER NOT NULL,
	began REAL NOT NULL,
	seconds REAL NOT NULL DEFAULT 0, -- by the monotonic clock
	ended_by TEXT -- the state or reason that followed
);
INSERT INTO "stretch" VALUES(1,1,1,1.79819488276716518398e+09,1.46444114600035391049e+00,'completed');
INSERT INTO "stretch" VALUES(2,1,2,1.79819488434275412554e+09,8.99320159000126295723e-01,'completed');
INSERT INTO "stretch" VALUES(3,3,1,1.79819488536294364933e+09,6.01514607000353862531e-01,'paused');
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
DELETE FROM "sqlite_sequence";
INSERT INTO "sqlite_sequence" VALUES('campaign',3);
INSERT INTO "sqlite_sequence" VALUES('event',51);
INSERT INTO "sqlite_sequence" VALUES('batch',9);
COMMIT;
