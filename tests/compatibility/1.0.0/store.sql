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
INSERT INTO "attempt" VALUES(1,1,1,1,1,0,'passed',NULL,1798191171.8878,0.001,'cpu.0','vm',NULL,NULL,NULL);
INSERT INTO "attempt" VALUES(2,1,2,1,1,0,'skipped',NULL,1798191171.8999,0.0013,'cpu.0','vm','skipIfRocm',NULL,NULL);
INSERT INTO "attempt" VALUES(3,1,3,1,1,0,'failed',NULL,1798191171.9101,0.0135,'cpu.0','vm','AssertionError: assert not True
 +  where True = once(''flaked'')','>   def test_flakes(): assert not once("flaked")
E   AssertionError: assert not True
E    +  where True = once(''flaked'')

test_a.py:17: AssertionError',NULL);
INSERT INTO "attempt" VALUES(4,1,3,2,1,0,'passed',NULL,1798191172.2703,0.0012,'cpu.0','vm',NULL,NULL,NULL);
INSERT INTO "attempt" VALUES(5,1,4,2,1,0,'failed',NULL,1798191172.2704,0.0346,'cpu.0','vm','assert 1 == 2','>   def test_fails(): assert 1 == 2
E   assert 1 == 2

test_a.py:18: AssertionError',NULL);
INSERT INTO "attempt" VALUES(6,1,4,3,1,0,'failed',NULL,1798191172.3503,0.0102,'cpu.0','vm','assert 1 == 2','>   def test_fails(): assert 1 == 2
E   assert 1 == 2

test_a.py:18: AssertionError',NULL);
INSERT INTO "attempt" VALUES(7,1,5,4,1,0,'failed','SIGABRT',1798191172.3886,0.0045,'cpu.0','vm','the process ended with SIGABRT','Fatal Python error: Aborted

Current thread 0x00007f2ed33be040 (most recent call first):
  File "@SCRATCH@/project/test_a.py", line 19 in test_aborts
  File "/usr/lib/python3/dist-packages/_pytest/python.py", line 195 in pytest_pyfunc_call
  File "/usr/lib/python3/dist-packages/pluggy/_callers.py", line 39 in _multicall
  File "/usr/lib/python3/dist-packages/pluggy/_manager.py", line 80 in _hookexec
  File "/usr/lib/python3/dist-packages/pluggy/_hooks.py", line 265 in __call__
  File "/usr/lib/python3/dist-packages/_pytest/python.py", line 1789 in runtest
  File "/usr/lib/python3/dist-packages/_pytest/runner.py", line 167 in pytest_runtest_call
  File "/usr/lib/python3/dist-packages/pluggy/_callers.py", line 39 in _multicall
  File "/usr/lib/python3/dist-packages/pluggy/_manager.py", line 80 in _hookexec
  File "/usr/lib/python3/dist-packages/pluggy/_hooks.py", line 265 in __call__
  File "/usr/lib/python3/dist-packages/_pytest/runner.py", line 260 in <lambda>
  File "/usr/lib/python3/dist-packages/_pytest/runner.py", line 339 in from_call
  File "/usr/lib/python3/dist-packages/_pytest/runner.py", line 259 in call_runtest_hook
  File "/usr/lib/python3/dist-packages/_pytest/runner.py", line 220 in call_and_report
  File "/usr/lib/python3/dist-packages/_pytest/runner.py", line 131 in runtestprotocol
  File "/usr/lib/python3/dist-packages/_pytest/runner.py", line 112 in pytest_runtest_protocol
  File "/usr/lib/python3/dist-packages/pluggy/_callers.py", line 39 in _multicall
  File "/usr/lib/python3/dist-packages/pluggy/_manager.py", line 80 in _hookexec
  File "/usr/lib/python3/dist-packages/pluggy/_hooks.py", line 265 in __call__
  File "<campaignd>", line 443 in run_node
  File "<campaignd>", line 468 in run_leases
  File "<campaignd>", line 483 in pytest_runtestloop
  File "/usr/lib/python3/dist-packages/pluggy/_callers.py", line 39 in _multicall
  File "/usr/lib/python3/dist-packages/pluggy/_manager.py", line 80 in _hookexec
  File "/usr/lib/python3/dist-packages/pluggy/_hooks.py", line 265 in __call__
  File "/usr/lib/python3/dist-packages/_pytest/main.py", line 324 in _main
  File "/usr/lib/python3/dist-packages/_pytest/main.py", line 270 in wrap_session
  File "/usr/lib/python3/dist-packages/_pytest/main.py", line 317 in pytest_cmdline_main
  File "/usr/lib/python3/dist-packages/pluggy/_callers.py", line 39 in _multicall
  File "/usr/lib/python3/dist-packages/pluggy/_manager.py", line 80 in _hookexec
  File "/usr/lib/python3/dist-packages/pluggy/_hooks.py", line 265 in __call__
  File "/usr/lib/python3/dist-packages/_pytest/config/__init__.py", line 167 in main
  File "<campaignd>", line 518 in main
  File "<campaignd>", line 522 in <module>
  File "<string>", line 4 in <module>
',NULL);
INSERT INTO "attempt" VALUES(8,1,5,5,1,0,'failed','SIGABRT',1798191172.6461,0.0047,'cpu.0','vm','the process ended with SIGABRT','Fatal Python error: Aborted

Current thread 0x00007f48c18e7040 (most recent call first):
  File "@SCRATCH@/project/test_a.py", line 19 in test_aborts
  File "/usr/lib/python3/dist-packages/_pytest/python.py", line 195 in pytest_pyfunc_call
  File "/usr/lib/python3/dist-packages/pluggy/_callers.py", line 39 in _multicall
  File "/usr/lib/python3/dist-packages/pluggy/_manager.py", line 80 in _hookexec
  File "/usr/lib/python3/dist-packages/pluggy/_hooks.py", line 265 in __call__
  File "/usr/lib/python3/dist-packages/_pytest/python.py", line 1789 in runtest
  File "/usr/lib/python3/dist-packages/_pytest/runner.py", line 167 in pytest_runtest_call
  File "/usr/lib/python3/dist-packages/pluggy/_callers.py", line 39 in _multicall
  File "/usr/lib/python3/dist-packages/pluggy/_manager.py", line 80 in _hookexec
  File "/usr/lib/python3/dist-packages/pluggy/_hooks.py", line 265 in __call__
  File "/usr/lib/python3/dist-packages/_pytest/runner.py", line 260 in <lambda>
  File "/usr/lib/python3/dist-packages/_pytest/runner.py", line 339 in from_call
  File "/usr/lib/python3/dist-packages/_pytest/runner.py", line 259 in call_runtest_hook
  File "/usr/lib/python3/dist-packages/_pytest/runner.py", line 220 in call_and_report
  File "/usr/lib/python3/dist-packages/_pytest/runner.py", line 131 in runtestprotocol
  File "/usr/lib/python3/dist-packages/_pytest/runner.py", line 112 in pytest_runtest_protocol
  File "/usr/lib/python3/dist-packages/pluggy/_callers.py", line 39 in _multicall
  File "/usr/lib/python3/dist-packages/pluggy/_manager.py", line 80 in _hookexec
  File "/usr/lib/python3/dist-packages/pluggy/_hooks.py", line 265 in __call__
  File "<campaignd>", line 443 in run_node
  File "<campaignd>", line 468 in run_leases
  File "<campaignd>", line 483 in pytest_runtestloop
  File "/usr/lib/python3/dist-packages/pluggy/_callers.py", line 39 in _multicall
  File "/usr/lib/python3/dist-packages/pluggy/_manager.py", line 80 in _hookexec
  File "/usr/lib/python3/dist-packages/pluggy/_hooks.py", line 265 in __call__
  File "/usr/lib/python3/dist-packages/_pytest/main.py", line 324 in _main
  File "/usr/lib/python3/dist-packages/_pytest/main.py", line 270 in wrap_session
  File "/usr/lib/python3/dist-packages/_pytest/main.py", line 317 in pytest_cmdline_main
  File "/usr/lib/python3/dist-packages/pluggy/_callers.py", line 39 in _multicall
  File "/usr/lib/python3/dist-packages/pluggy/_manager.py", line 80 in _hookexec
  File "/usr/lib/python3/dist-packages/pluggy/_hooks.py", line 265 in __call__
  File "/usr/lib/python3/dist-packages/_pytest/config/__init__.py", line 167 in main
  File "<campaignd>", line 518 in main
  File "<campaignd>", line 522 in <module>
  File "<string>", line 4 in <module>
',NULL);
INSERT INTO "attempt" VALUES(9,2,4,6,1,0,'failed',NULL,1798191173.4195,0.0155,'cpu.0','vm','assert 1 == 2','>   def test_fails(): assert 1 == 2
E   assert 1 == 2

test_a.py:18: AssertionError',NULL);
INSERT INTO "attempt" VALUES(10,2,4,7,1,0,'failed',NULL,1798191173.4528,0.0101,'cpu.0','vm','assert 1 == 2','>   def test_fails(): assert 1 == 2
E   assert 1 == 2

test_a.py:18: AssertionError',NULL);
INSERT INTO "attempt" VALUES(11,2,5,8,1,0,'passed',NULL,1798191173.4703,0.0012,'cpu.0','vm',NULL,NULL,NULL);
INSERT INTO "attempt" VALUES(12,1,7,NULL,1,0,'failed',NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL);
INSERT INTO "attempt" VALUES(13,1,8,9,1,0,'passed',NULL,1798191173.9906,0.0013,'cpu.0','vm',NULL,NULL,NULL);
INSERT INTO "attempt" VALUES(14,1,9,9,1,0,'interrupted','pause',1798191174.0024,0.039,'cpu.0','vm','interrupted: pause',NULL,NULL);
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
INSERT INTO "batch" VALUES(1,1,1,'cpu.0','vm',1,1.79819117167210197451e+09,1.79819117192667818068e+09);
INSERT INTO "batch" VALUES(2,1,1,'cpu.0','vm',1,1.79819117192674946784e+09,1.79819117231400299071e+09);
INSERT INTO "batch" VALUES(3,1,1,'cpu.0','vm',1,1.7981911723140234947e+09,1.79819117236422204974e+09);
INSERT INTO "batch" VALUES(4,1,1,'cpu.0','vm',1,1.7981911723642346859e+09,1.79819117239346575737e+09);
INSERT INTO "batch" VALUES(5,1,1,'cpu.0','vm',1,1.79819117239348983759e+09,1.79819117265116071701e+09);
INSERT INTO "batch" VALUES(6,1,2,'cpu.0','vm',1,1.79819117303955459596e+09,1.79819117344828200344e+09);
INSERT INTO "batch" VALUES(7,1,2,'cpu.0','vm',1,1.79819117344829487803e+09,1.79819117346766328812e+09);
INSERT INTO "batch" VALUES(8,1,2,'cpu.0','vm',1,1.79819117346768450734e+09,1.79819117347295570367e+09);
INSERT INTO "batch" VALUES(9,3,1,'cpu.0','vm',3,1.79819117381541228295e+09,1798191174.04179);
CREATE TABLE campaign (
	id INTEGER PRIMARY KEY AUTOINCREMENT,
	name TEXT UNIQUE,
	created REAL NOT NULL,
	token TEXT NOT NULL -- random; tells this campaign from one with the same id in another store
);
INSERT INTO "campaign" VALUES(1,'nightly',1.79819117137179136276e+09,'79d4a0d051');
INSERT INTO "campaign" VALUES(2,'imported',1.79819117352770543099e+09,'e9ed5ab5f1');
INSERT INTO "campaign" VALUES(3,'paused',1.79819117361477160453e+09,'d6c2c511d4');
CREATE TABLE correction (
	id INTEGER PRIMARY KEY,
	campaign INTEGER NOT NULL,
	node INTEGER NOT NULL,
	time REAL NOT NULL,
	was TEXT NOT NULL,
	outcome TEXT NOT NULL,
	reason TEXT NOT NULL
);
INSERT INTO "correction" VALUES(1,1,2,1.79819117352350926397e+09,'skipped','xfailed','on purpose');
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
INSERT INTO "document" VALUES(1,1,'project','{"fingerprint":{"system":{"host":"vm","kernel":"7.3.0-fc-v793","machine":"x86_64","os":"Debian GNU/Linux 12 (bookworm)","container":"docker","driver":null},"python":{"version":"3.11.2","path":"@PYTHON@"},"pytest":{"version":"7.2.1","plugins":{"pytest-rerunfailures":"10.2","pytest-subtests":"0.9.0","pytest-timeout":"2.1.0","pytest-xdist":"3.1.0"}},"torch":null,"triton":null,"checkout":{"path":"@SCRATCH@/project","commit":null,"dirty":null,"diff_sha256":null},"packages":{"argcomplete":"2.0.0","attrs":"22.2.0","blinker":"1.5","crcmod":"1.7","cryptography":"38.0.4","dbus-python":"1.3.2","distro":"1.8.0","execnet":"1.9.0","httplib2":"0.20.4","iniconfig":"1.1.1","lazr-restfulclient":"0.14.5","lazr-uri":"1.0.6","more-itertools":"8.10.0","mypy":"1.0.1","mypy-extensions":"0.4.3","oauthlib":"3.2.2","packaging":"23.0","perf":"0.1","pip":"23.0.1","pluggy":"1.0.0+repack","psutil":"5.9.4","py":"1.11.0","pyflakes":"2.5.0","pygments":"2.14.0","pygobject":"3.42.2","pyjwt":"2.6.0","pyopenssl":"23.0.0","pyparsing":"3.0.9","pytest":"7.2.1","pytest-rerunfailures":"10.2","pytest-subtests":"0.9.0","pytest-timeout":"2.1.0","pytest-xdist":"3.1.0","python-apt":"2.6.0","pyyaml":"6.0","setuptools":"66.1.1","six":"1.16.0","toml":"0.10.2","typing-extensions":"4.4.0","wadllib":"1.3.6","wheel":"0.38.4","xmltodict":"0.13.0","yq":"3.1.0"}},"sources_sha256":"289ba01285871ef32104dffdd1aaf9313fd853a5e9a22f23c41b4b2a8dbbbd31","pytorch":null,"hip_library":null,"rocm_sdk":null,"guesses":["test_a.py"],"injections":{"PYTHONHASHSEED":"0","PYTHONDONTWRITEBYTECODE":"1"},"paths":["test_a.py"],"nothing_to_collect":false,"failure_rate":0}');
INSERT INTO "document" VALUES(1,1,'choice','{"paths":["test_a.py"],"listed":false,"regex":null,"exclusions":[{"node":"test_a.py::test_excluded","reason":"given to --exclude"}]}');
INSERT INTO "document" VALUES(1,1,'fingerprint','{"sha256":"140e58fdb277012c0d4d2c3b3a148a9255c95ca8381df1ff26413dd61df16f27","campaignd":"1.0.0","gpu":{"vendor":null,"arch":"cpu","buses":null},"system":{"host":"vm","kernel":"7.3.0-fc-v793","machine":"x86_64","os":"Debian GNU/Linux 12 (bookworm)","container":"docker","driver":null},"python":{"version":"3.11.2","path":"@PYTHON@"},"pytest":{"version":"7.2.1","plugins":{"pytest-rerunfailures":"10.2","pytest-subtests":"0.9.0","pytest-timeout":"2.1.0","pytest-xdist":"3.1.0"}},"torch":null,"triton":null,"checkout":{"path":"@SCRATCH@/project","commit":null,"dirty":null,"diff_sha256":null},"packages":{"argcomplete":"2.0.0","attrs":"22.2.0","blinker":"1.5","crcmod":"1.7","cryptography":"38.0.4","dbus-python":"1.3.2","distro":"1.8.0","execnet":"1.9.0","httplib2":"0.20.4","iniconfig":"1.1.1","lazr-restfulclient":"0.14.5","lazr-uri":"1.0.6","more-itertools":"8.10.0","mypy":"1.0.1","mypy-extensions":"0.4.3","oauthlib":"3.2.2","packaging":"23.0","perf":"0.1","pip":"23.0.1","pluggy":"1.0.0+repack","psutil":"5.9.4","py":"1.11.0","pyflakes":"2.5.0","pygments":"2.14.0","pygobject":"3.42.2","pyjwt":"2.6.0","pyopenssl":"23.0.0","pyparsing":"3.0.9","pytest":"7.2.1","pytest-rerunfailures":"10.2","pytest-subtests":"0.9.0","pytest-timeout":"2.1.0","pytest-xdist":"3.1.0","python-apt":"2.6.0","pyyaml":"6.0","setuptools":"66.1.1","six":"1.16.0","toml":"0.10.2","typing-extensions":"4.4.0","wadllib":"1.3.6","wheel":"0.38.4","xmltodict":"0.13.0","yq":"3.1.0"},"env":{"PATH":"/usr/bin:/bin:/usr/sbin","PYTEST_DISABLE_PLUGIN_AUTOLOAD":"1","PYTHONDONTWRITEBYTECODE":"1","PYTHONHASHSEED":"0"},"injected":["PYTHONHASHSEED","PYTHONDONTWRITEBYTECODE"]}');
INSERT INTO "document" VALUES(1,2,'project','{"fingerprint":{"system":{"host":"vm","kernel":"7.3.0-fc-v793","machine":"x86_64","os":"Debian GNU/Linux 12 (bookworm)","container":"docker","driver":null},"python":{"version":"3.11.2","path":"@PYTHON@"},"pytest":{"version":"7.2.1","plugins":{"pytest-rerunfailures":"10.2","pytest-subtests":"0.9.0","pytest-timeout":"2.1.0","pytest-xdist":"3.1.0"}},"torch":null,"triton":null,"checkout":{"path":"@SCRATCH@/project","commit":null,"dirty":null,"diff_sha256":null},"packages":{"argcomplete":"2.0.0","attrs":"22.2.0","blinker":"1.5","crcmod":"1.7","cryptography":"38.0.4","dbus-python":"1.3.2","distro":"1.8.0","execnet":"1.9.0","httplib2":"0.20.4","iniconfig":"1.1.1","lazr-restfulclient":"0.14.5","lazr-uri":"1.0.6","more-itertools":"8.10.0","mypy":"1.0.1","mypy-extensions":"0.4.3","oauthlib":"3.2.2","packaging":"23.0","perf":"0.1","pip":"23.0.1","pluggy":"1.0.0+repack","psutil":"5.9.4","py":"1.11.0","pyflakes":"2.5.0","pygments":"2.14.0","pygobject":"3.42.2","pyjwt":"2.6.0","pyopenssl":"23.0.0","pyparsing":"3.0.9","pytest":"7.2.1","pytest-rerunfailures":"10.2","pytest-subtests":"0.9.0","pytest-timeout":"2.1.0","pytest-xdist":"3.1.0","python-apt":"2.6.0","pyyaml":"6.0","setuptools":"66.1.1","six":"1.16.0","toml":"0.10.2","typing-extensions":"4.4.0","wadllib":"1.3.6","wheel":"0.38.4","xmltodict":"0.13.0","yq":"3.1.0"}},"sources_sha256":"289ba01285871ef32104dffdd1aaf9313fd853a5e9a22f23c41b4b2a8dbbbd31","pytorch":null,"hip_library":null,"rocm_sdk":null,"guesses":["test_a.py"],"injections":{"PYTHONHASHSEED":"0","PYTHONDONTWRITEBYTECODE":"1"},"paths":["test_a.py"],"nothing_to_collect":false,"failure_rate":1}');
INSERT INTO "document" VALUES(1,2,'choice','{"paths":["test_a.py"],"listed":true,"wanted":["test_a.py::test_fails","test_a.py::test_aborts"],"exclusions":[]}');
INSERT INTO "document" VALUES(1,2,'fingerprint','{"sha256":"90443c3631bea82fed29e19db9771a0585512ca12bf2151b0c138c497654063c","campaignd":"1.0.0","gpu":{"vendor":null,"arch":"cpu","buses":null},"system":{"host":"vm","kernel":"7.3.0-fc-v793","machine":"x86_64","os":"Debian GNU/Linux 12 (bookworm)","container":"docker","driver":null},"python":{"version":"3.11.2","path":"@PYTHON@"},"pytest":{"version":"7.2.1","plugins":{"pytest-rerunfailures":"10.2","pytest-subtests":"0.9.0","pytest-timeout":"2.1.0","pytest-xdist":"3.1.0"}},"torch":null,"triton":null,"checkout":{"path":"@SCRATCH@/project","commit":null,"dirty":null,"diff_sha256":null},"packages":{"argcomplete":"2.0.0","attrs":"22.2.0","blinker":"1.5","crcmod":"1.7","cryptography":"38.0.4","dbus-python":"1.3.2","distro":"1.8.0","execnet":"1.9.0","httplib2":"0.20.4","iniconfig":"1.1.1","lazr-restfulclient":"0.14.5","lazr-uri":"1.0.6","more-itertools":"8.10.0","mypy":"1.0.1","mypy-extensions":"0.4.3","oauthlib":"3.2.2","packaging":"23.0","perf":"0.1","pip":"23.0.1","pluggy":"1.0.0+repack","psutil":"5.9.4","py":"1.11.0","pyflakes":"2.5.0","pygments":"2.14.0","pygobject":"3.42.2","pyjwt":"2.6.0","pyopenssl":"23.0.0","pyparsing":"3.0.9","pytest":"7.2.1","pytest-rerunfailures":"10.2","pytest-subtests":"0.9.0","pytest-timeout":"2.1.0","pytest-xdist":"3.1.0","python-apt":"2.6.0","pyyaml":"6.0","setuptools":"66.1.1","six":"1.16.0","toml":"0.10.2","typing-extensions":"4.4.0","wadllib":"1.3.6","wheel":"0.38.4","xmltodict":"0.13.0","yq":"3.1.0"},"env":{"FIXED":"1","PATH":"/usr/bin:/bin:/usr/sbin","PYTEST_DISABLE_PLUGIN_AUTOLOAD":"1","PYTHONDONTWRITEBYTECODE":"1","PYTHONHASHSEED":"0"},"injected":["PYTHONHASHSEED","PYTHONDONTWRITEBYTECODE"]}');
INSERT INTO "document" VALUES(3,1,'project','{"fingerprint":{"system":{"host":"vm","kernel":"7.3.0-fc-v793","machine":"x86_64","os":"Debian GNU/Linux 12 (bookworm)","container":"docker","driver":null},"python":{"version":"3.11.2","path":"@PYTHON@"},"pytest":{"version":"7.2.1","plugins":{"pytest-rerunfailures":"10.2","pytest-subtests":"0.9.0","pytest-timeout":"2.1.0","pytest-xdist":"3.1.0"}},"torch":null,"triton":null,"checkout":{"path":"@SCRATCH@/project","commit":null,"dirty":null,"diff_sha256":null},"packages":{"argcomplete":"2.0.0","attrs":"22.2.0","blinker":"1.5","crcmod":"1.7","cryptography":"38.0.4","dbus-python":"1.3.2","distro":"1.8.0","execnet":"1.9.0","httplib2":"0.20.4","iniconfig":"1.1.1","lazr-restfulclient":"0.14.5","lazr-uri":"1.0.6","more-itertools":"8.10.0","mypy":"1.0.1","mypy-extensions":"0.4.3","oauthlib":"3.2.2","packaging":"23.0","perf":"0.1","pip":"23.0.1","pluggy":"1.0.0+repack","psutil":"5.9.4","py":"1.11.0","pyflakes":"2.5.0","pygments":"2.14.0","pygobject":"3.42.2","pyjwt":"2.6.0","pyopenssl":"23.0.0","pyparsing":"3.0.9","pytest":"7.2.1","pytest-rerunfailures":"10.2","pytest-subtests":"0.9.0","pytest-timeout":"2.1.0","pytest-xdist":"3.1.0","python-apt":"2.6.0","pyyaml":"6.0","setuptools":"66.1.1","six":"1.16.0","toml":"0.10.2","typing-extensions":"4.4.0","wadllib":"1.3.6","wheel":"0.38.4","xmltodict":"0.13.0","yq":"3.1.0"}},"sources_sha256":"289ba01285871ef32104dffdd1aaf9313fd853a5e9a22f23c41b4b2a8dbbbd31","pytorch":null,"hip_library":null,"rocm_sdk":null,"guesses":["test_b.py"],"injections":{"PYTHONHASHSEED":"0","PYTHONDONTWRITEBYTECODE":"1"},"paths":["test_b.py"],"nothing_to_collect":false,"failure_rate":0}');
INSERT INTO "document" VALUES(3,1,'choice','{"paths":["test_b.py"],"listed":false,"regex":null,"exclusions":[]}');
INSERT INTO "document" VALUES(3,1,'fingerprint','{"sha256":"140e58fdb277012c0d4d2c3b3a148a9255c95ca8381df1ff26413dd61df16f27","campaignd":"1.0.0","gpu":{"vendor":null,"arch":"cpu","buses":null},"system":{"host":"vm","kernel":"7.3.0-fc-v793","machine":"x86_64","os":"Debian GNU/Linux 12 (bookworm)","container":"docker","driver":null},"python":{"version":"3.11.2","path":"@PYTHON@"},"pytest":{"version":"7.2.1","plugins":{"pytest-rerunfailures":"10.2","pytest-subtests":"0.9.0","pytest-timeout":"2.1.0","pytest-xdist":"3.1.0"}},"torch":null,"triton":null,"checkout":{"path":"@SCRATCH@/project","commit":null,"dirty":null,"diff_sha256":null},"packages":{"argcomplete":"2.0.0","attrs":"22.2.0","blinker":"1.5","crcmod":"1.7","cryptography":"38.0.4","dbus-python":"1.3.2","distro":"1.8.0","execnet":"1.9.0","httplib2":"0.20.4","iniconfig":"1.1.1","lazr-restfulclient":"0.14.5","lazr-uri":"1.0.6","more-itertools":"8.10.0","mypy":"1.0.1","mypy-extensions":"0.4.3","oauthlib":"3.2.2","packaging":"23.0","perf":"0.1","pip":"23.0.1","pluggy":"1.0.0+repack","psutil":"5.9.4","py":"1.11.0","pyflakes":"2.5.0","pygments":"2.14.0","pygobject":"3.42.2","pyjwt":"2.6.0","pyopenssl":"23.0.0","pyparsing":"3.0.9","pytest":"7.2.1","pytest-rerunfailures":"10.2","pytest-subtests":"0.9.0","pytest-timeout":"2.1.0","pytest-xdist":"3.1.0","python-apt":"2.6.0","pyyaml":"6.0","setuptools":"66.1.1","six":"1.16.0","toml":"0.10.2","typing-extensions":"4.4.0","wadllib":"1.3.6","wheel":"0.38.4","xmltodict":"0.13.0","yq":"3.1.0"},"env":{"PATH":"/usr/bin:/bin:/usr/sbin","PYTEST_DISABLE_PLUGIN_AUTOLOAD":"1","PYTHONDONTWRITEBYTECODE":"1","PYTHONHASHSEED":"0"},"injected":["PYTHONHASHSEED","PYTHONDONTWRITEBYTECODE"]}');
CREATE TABLE duration (
	setting TEXT NOT NULL,
	nodeid TEXT NOT NULL,
	seconds REAL NOT NULL,
	PRIMARY KEY (setting, nodeid)
) WITHOUT ROWID;
INSERT INTO "duration" VALUES('cpu','test_a.py::test_aborts',0.0012);
INSERT INTO "duration" VALUES('cpu','test_a.py::test_fails',0.0101);
INSERT INTO "duration" VALUES('cpu','test_a.py::test_flakes',0.0012);
INSERT INTO "duration" VALUES('cpu','test_a.py::test_passes',0.001);
INSERT INTO "duration" VALUES('cpu','test_a.py::test_skips',0.0013);
INSERT INTO "duration" VALUES('cpu','test_b.py::test_n[0]',0.0013);
CREATE TABLE event (
	seq INTEGER PRIMARY KEY AUTOINCREMENT,
	campaign INTEGER NOT NULL,
	run INTEGER NOT NULL,
	time REAL NOT NULL,
	type TEXT NOT NULL,
	node INTEGER,
	data TEXT -- JSON
);
INSERT INTO "event" VALUES(1,1,1,1.79819117137306857113e+09,'state',NULL,'{"state":"discovering","reason":null,"detail":null}');
INSERT INTO "event" VALUES(2,1,1,1.79819117167008876798e+09,'log',NULL,'{"message":"6 nodes in 1 file, 1 of them excluded; manifest 1c4b40e72493889486d2aa39b430c8cf70fd48d81bb0de794d55c096931536e0"}');
INSERT INTO "event" VALUES(3,1,1,1.79819117167221641543e+09,'state',NULL,'{"state":"running","reason":null,"detail":null}');
INSERT INTO "event" VALUES(4,1,1,1.79819117188791823382e+09,'node_started',1,'{"slot":"cpu.0"}');
INSERT INTO "event" VALUES(5,1,1,1.79819117189841437337e+09,'attempt_finished',1,'{"outcome":"passed"}');
INSERT INTO "event" VALUES(6,1,1,1.79819117189864587785e+09,'node_finished',1,'{"outcome":"passed","duration":0.001}');
INSERT INTO "event" VALUES(7,1,1,1.79819117189878535266e+09,'eta',NULL,'{"confidence":"low","basis":"4 from their class and suite","active_seconds":{"fast":0.0006,"point":0.004,"conservative":0.0253},"finish":{"fast":"2026-12-25T09:32:51.899Z","point":"2026-12-25T09:32:51.903Z","conservative":"2026-12-25T09:32:51.924Z"},"done":1,"total":5,"elapsed":0.5257}');
INSERT INTO "event" VALUES(8,1,1,1.79819117189999985693e+09,'node_started',2,'{"slot":"cpu.0"}');
INSERT INTO "event" VALUES(9,1,1,1.79819117191028428077e+09,'attempt_finished',2,'{"outcome":"skipped"}');
INSERT INTO "event" VALUES(10,1,1,1.79819117191035175327e+09,'node_finished',2,'{"outcome":"skipped","duration":0.0013}');
INSERT INTO "event" VALUES(11,1,1,1.7981911719103844166e+09,'node_started',3,'{"slot":"cpu.0"}');
INSERT INTO "event" VALUES(12,1,1,1.79819117192235970498e+09,'attempt_finished',3,'{"outcome":"failed","again":true}');
INSERT INTO "event" VALUES(13,1,1,1.79819117227056837074e+09,'node_started',3,'{"slot":"cpu.0"}');
INSERT INTO "event" VALUES(14,1,1,1.79819117227060675618e+09,'attempt_finished',3,'{"outcome":"passed"}');
INSERT INTO "event" VALUES(15,1,1,1.79819117227066087717e+09,'node_finished',3,'{"outcome":"passed","duration":0.0012,"flaky":true}');
INSERT INTO "event" VALUES(16,1,1,1.79819117227068758007e+09,'node_started',4,'{"slot":"cpu.0"}');
INSERT INTO "event" VALUES(17,1,1,1.79819117230385375023e+09,'attempt_finished',4,'{"outcome":"failed","again":true}');
INSERT INTO "event" VALUES(18,1,1,1.79819117235043883324e+09,'node_started',4,'{"slot":"cpu.0"}');
INSERT INTO "event" VALUES(19,1,1,1.79819117236067748072e+09,'attempt_finished',4,'{"outcome":"failed"}');
INSERT INTO "event" VALUES(20,1,1,1.79819117236097502712e+09,'node_finished',4,'{"outcome":"failed","duration":0.0102,"signature":"assert N == N"}');
INSERT INTO "event" VALUES(21,1,1,1.79819117238871669772e+09,'node_started',5,'{"slot":"cpu.0"}');
INSERT INTO "event" VALUES(22,1,1,1.79819117239342284204e+09,'attempt_finished',5,'{"outcome":"failed","cause":"SIGABRT","again":true}');
INSERT INTO "event" VALUES(23,1,1,1.79819117264736938474e+09,'node_started',5,'{"slot":"cpu.0"}');
INSERT INTO "event" VALUES(24,1,1,1.79819117265101838113e+09,'attempt_finished',5,'{"outcome":"failed","cause":"SIGABRT"}');
INSERT INTO "event" VALUES(25,1,1,1.79819117265112376211e+09,'node_finished',5,'{"outcome":"failed","duration":0.0047,"signature":"SIGABRT"}');
INSERT INTO "event" VALUES(26,1,1,1.79819117265197014809e+09,'state',NULL,'{"state":"completed","reason":null,"detail":null}');
INSERT INTO "event" VALUES(27,1,2,1.79819117272395396231e+09,'state',NULL,'{"state":"discovering","reason":null,"detail":null}');
INSERT INTO "event" VALUES(28,1,2,1.79819117303069329265e+09,'log',NULL,'{"message":"2 nodes in 1 file, 0 of them excluded; manifest 1ef7fdb6c2b5d74b2f8620069d88d84d94619bd936e8da41d96351ad0e80832a"}');
INSERT INTO "event" VALUES(29,1,2,1.79819117303964662551e+09,'eta',NULL,'{"confidence":"low","basis":"2 from their own history (x1.00)","active_seconds":{"fast":0.0071,"point":0.0149,"conservative":0.0311},"finish":{"fast":"2026-12-25T09:32:53.047Z","point":"2026-12-25T09:32:53.055Z","conservative":"2026-12-25T09:32:53.071Z"},"done":0,"total":2,"elapsed":0.3157}');
INSERT INTO "event" VALUES(30,1,2,1.7981911730396702289e+09,'state',NULL,'{"state":"running","reason":null,"detail":null}');
INSERT INTO "event" VALUES(31,1,2,1.79819117341960716251e+09,'node_started',4,'{"slot":"cpu.0"}');
INSERT INTO "event" VALUES(32,1,2,1.79819117344698762889e+09,'attempt_finished',4,'{"outcome":"failed","again":true}');
INSERT INTO "event" VALUES(33,1,2,1.79819117345436024673e+09,'node_started',4,'{"slot":"cpu.0"}');
INSERT INTO "event" VALUES(34,1,2,1.79819117346269059182e+09,'attempt_finished',4,'{"outcome":"failed"}');
INSERT INTO "event" VALUES(35,1,2,1.79819117346286606786e+09,'node_finished',4,'{"outcome":"failed","duration":0.0101,"signature":"assert N == N"}');
INSERT INTO "event" VALUES(36,1,2,1.79819117347040295599e+09,'node_started',5,'{"slot":"cpu.0"}');
INSERT INTO "event" VALUES(37,1,2,1.79819117347171092032e+09,'attempt_finished',5,'{"outcome":"passed"}');
INSERT INTO "event" VALUES(38,1,2,1.7981911734717664718e+09,'node_finished',5,'{"outcome":"passed","duration":0.0012}');
INSERT INTO "event" VALUES(39,1,2,1.7981911735143373013e+09,'state',NULL,'{"state":"completed","reason":null,"detail":null}');
INSERT INTO "event" VALUES(40,1,1,1.79819117352379512784e+09,'correction',NULL,'{"message":"test_a.py::test_skips is corrected from skipped to xfailed: on purpose"}');
INSERT INTO "event" VALUES(41,2,1,1.79819117352785181997e+09,'state',NULL,'{"state":"completed"}');
INSERT INTO "event" VALUES(42,3,1,1.7981911736159086227e+09,'state',NULL,'{"state":"discovering","reason":null,"detail":null}');
INSERT INTO "event" VALUES(43,3,1,1.79819117381383252146e+09,'log',NULL,'{"message":"3 nodes in 1 file, 0 of them excluded; manifest 20a03499746f55e3c1dca159a345f94e74706eb21e66c8ac6e1bc70fdf6a7473"}');
INSERT INTO "event" VALUES(44,3,1,1.79819117381547641755e+09,'state',NULL,'{"state":"running","reason":null,"detail":null}');
INSERT INTO "event" VALUES(45,3,1,1.79819117399066138269e+09,'node_started',8,'{"slot":"cpu.0"}');
INSERT INTO "event" VALUES(46,3,1,1.79819117400092029568e+09,'attempt_finished',8,'{"outcome":"passed"}');
INSERT INTO "event" VALUES(47,3,1,1.79819117400099182124e+09,'node_finished',8,'{"outcome":"passed","duration":0.0013}');
INSERT INTO "event" VALUES(48,3,1,1.79819117400105714802e+09,'eta',NULL,'{"confidence":"low","basis":"2 from their class and suite","active_seconds":{"fast":0.0004,"point":0.0026,"conservative":0.0181},"finish":{"fast":"2026-12-25T09:32:54.001Z","point":"2026-12-25T09:32:54.004Z","conservative":"2026-12-25T09:32:54.019Z"},"done":1,"total":3,"elapsed":0.3852}');
INSERT INTO "event" VALUES(49,3,1,1.79819117400245356559e+09,'node_started',9,'{"slot":"cpu.0"}');
INSERT INTO "event" VALUES(50,3,1,1.79819117404173898699e+09,'attempt_finished',9,'{"outcome":"interrupted","cause":"pause","again":true}');
INSERT INTO "event" VALUES(51,3,1,1.79819117404300808909e+09,'state',NULL,'{"state":"paused","reason":null,"detail":null}');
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
INSERT INTO "note" VALUES(1,1,1.79819117352010488506e+09,NULL,'assert N == N','kernels',NULL,'Known');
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
INSERT INTO "result" VALUES(1,0,1,0,0,0,'passed',0,1,1,-1.0,1,1.79819117189843297004e+09,NULL,NULL);
INSERT INTO "result" VALUES(1,0,2,1,0,0,'xfailed',0,2,1,-1.0,1,1.79819117352350926397e+09,'corrected','on purpose');
INSERT INTO "result" VALUES(1,0,3,2,0,0,'passed',1,4,2,-1.0,1,1.79819117227061581612e+09,NULL,NULL);
INSERT INTO "result" VALUES(1,0,4,3,0,0,'failed',0,10,2,1.0200000368058681488e-02,2,1.79819117346271777155e+09,NULL,NULL);
INSERT INTO "result" VALUES(1,0,5,4,0,0,'passed',0,11,1,4.69999993219971656799e-03,2,1.79819117347172284125e+09,NULL,NULL);
INSERT INTO "result" VALUES(1,0,6,5,0,0,'excluded',0,NULL,0,NULL,NULL,NULL,'excluded','given to --exclude');
INSERT INTO "result" VALUES(1,1,1,0,0,0,'passed',0,1,1,-1.0,1,1.79819117189843297004e+09,NULL,NULL);
INSERT INTO "result" VALUES(1,1,2,1,0,0,'skipped',0,2,1,-1.0,1,1.79819117191030311588e+09,NULL,NULL);
INSERT INTO "result" VALUES(1,1,3,2,0,0,'passed',1,4,2,-1.0,1,1.79819117227061581612e+09,NULL,NULL);
INSERT INTO "result" VALUES(1,1,4,3,0,0,'failed',0,6,2,-1.0,1,1.79819117236070084571e+09,NULL,NULL);
INSERT INTO "result" VALUES(1,1,5,4,0,0,'failed',0,8,2,-1.0,1,1.79819117265103912356e+09,NULL,NULL);
INSERT INTO "result" VALUES(1,1,6,5,0,0,'excluded',0,NULL,0,NULL,NULL,NULL,'excluded','given to --exclude');
INSERT INTO "result" VALUES(1,2,4,0,0,0,'failed',0,10,2,1.0200000368058681488e-02,2,1.79819117346271777155e+09,NULL,NULL);
INSERT INTO "result" VALUES(1,2,5,1,0,0,'passed',0,11,1,4.69999993219971656799e-03,2,1.79819117347172284125e+09,NULL,NULL);
INSERT INTO "result" VALUES(2,0,7,0,0,0,'failed',0,12,1,-1.0,1,1.79819117352778983119e+09,NULL,NULL);
INSERT INTO "result" VALUES(2,1,7,0,0,0,'failed',0,12,1,-1.0,1,1.79819117352778983119e+09,NULL,NULL);
INSERT INTO "result" VALUES(3,0,8,0,0,0,'passed',0,13,1,-1.0,1,1.79819117400093555448e+09,NULL,NULL);
INSERT INTO "result" VALUES(3,0,9,1,0,0,'pending',0,NULL,0,NULL,NULL,NULL,NULL,NULL);
INSERT INTO "result" VALUES(3,0,10,2,0,0,'pending',0,NULL,0,NULL,NULL,NULL,NULL,NULL);
INSERT INTO "result" VALUES(3,1,8,0,0,0,'passed',0,13,1,-1.0,1,1.79819117400093555448e+09,NULL,NULL);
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
INSERT INTO "run" VALUES(1,1,'primary','completed',NULL,NULL,1.79819117137179112437e+09,1.79819117265190410613e+09,'1c4b40e72493889486d2aa39b430c8cf70fd48d81bb0de794d55c096931536e0','cpu','70770052812e07e8aabc2614e1407bc01bf5aa489787ca7c782433889afbe7df',NULL,'{"python":"@PYTHON@","retries":1,"exclude":["test_a.py::test_excluded"],"paths":["test_a.py"],"timezone":"UTC","dir":"@SCRATCH@/project"}','{"placement":{"kind":"cpu","arch":"cpu","wanted":1,"hide_gpus":false},"config_args":["-c","@SCRATCH@/project/pytest.ini","--confcutdir=@SCRATCH@/project"],"slot_seconds":{"tests":0.1363,"startup":1.1399,"checks":0,"idle":0.0027},"boot_id":"3d9fcf81-4040-4ba4-a688-5687826daf32","warned_of_hazards":true,"failures":[{"nodeid":"test_a.py::test_fails","outcome":"failed","signature":"assert N == N"},{"nodeid":"test_a.py::test_aborts","outcome":"failed","signature":"SIGABRT"}],"streaks":{"cpu.0":{"aborts":1,"timeouts":0}}}');
INSERT INTO "run" VALUES(1,2,'rerun','completed',NULL,NULL,1.7981911727229034901e+09,1.79819117351429247852e+09,'1ef7fdb6c2b5d74b2f8620069d88d84d94619bd936e8da41d96351ad0e80832a','cpu','da9117340816b0222e442d7d169bc6e405ceac2f9a04963ac287eb57c5b49ac1',NULL,'{"python":"@PYTHON@","retries":1,"timezone":"UTC","dir":"@SCRATCH@/project","env":["FIXED=1"]}','{"placement":{"kind":"cpu","arch":"cpu","wanted":1,"hide_gpus":false},"config_args":["-c","@SCRATCH@/project/pytest.ini","--confcutdir=@SCRATCH@/project"],"slot_seconds":{"tests":0.0557,"startup":0.6914,"checks":0,"idle":0.0433},"boot_id":"3d9fcf81-4040-4ba4-a688-5687826daf32","warned_of_hazards":true,"failures":[{"nodeid":"test_a.py::test_fails","outcome":"failed","signature":"assert N == N"}]}');
INSERT INTO "run" VALUES(2,1,'import','completed',NULL,NULL,1.79819117352783131597e+09,1.7981911735278460979e+09,'256b6b7e2f49bdf9592d31e7c9e912bfb1a22efebe1fd7e4f08079c0cae5e4b8','imported','imported ce90d314612f46ac',NULL,'{"files":["@SCRATCH@/ci.log"],"revision":null}','{}');
INSERT INTO "run" VALUES(3,1,'primary','paused',NULL,NULL,1.7981911736147713661e+09,NULL,'20a03499746f55e3c1dca159a345f94e74706eb21e66c8ac6e1bc70fdf6a7473','cpu','70770052812e07e8aabc2614e1407bc01bf5aa489787ca7c782433889afbe7df',NULL,'{"python":"@PYTHON@","paths":["test_b.py"],"timezone":"UTC","dir":"@SCRATCH@/project"}','{"placement":{"kind":"cpu","arch":"cpu","wanted":1,"hide_gpus":false},"config_args":["-c","@SCRATCH@/project/pytest.ini","--confcutdir=@SCRATCH@/project"],"slot_seconds":{"tests":0.0539,"startup":0.3697,"checks":0,"idle":0.0035},"boot_id":"3d9fcf81-4040-4ba4-a688-5687826daf32","warned_of_hazards":true,"wish":"pause","urgent":true}');
CREATE TABLE stretch (
	id INTEGER PRIMARY KEY,
	campaign INTEGER NOT NULL,
	run INTEGER NOT NULL,
	began REAL NOT NULL,
	seconds REAL NOT NULL DEFAULT 0, -- by the monotonic clock
	ended_by TEXT -- the state or reason that followed
);
INSERT INTO "stretch" VALUES(1,1,1,1798191171.37305,1.27886869799999658425e+00,'completed');
INSERT INTO "stretch" VALUES(2,1,2,1.79819117272394227982e+09,7.90388967999888336635e-01,'completed');
INSERT INTO "stretch" VALUES(3,3,1,1.79819117361589193336e+09,4.2710275499985073111e-01,'paused');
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
