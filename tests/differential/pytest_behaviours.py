"""Ordinary things that pytest suites do."""

from __future__ import annotations

from suite import Catalogue, Suite

CATALOGUE = Catalogue()
behaviour = CATALOGUE.behaviour

IMPORTS = """
import atexit, os, pathlib, shutil, signal, socket, subprocess, sys, tempfile, threading, time, unittest, warnings
import pytest
import shared
"""
FILES = ["test_a.py", "test_b.py", "test_c.py"]
SCOPES = ["function", "class", "module", "package", "session"]


def begin(suite: Suite) -> None:
    suite.invocation.environment["PYTEST_DISABLE_PLUGIN_AUTOLOAD"] = "1"
    suite.add("pytest.ini", "[pytest]")
    suite.add("shared.py", "import pathlib\nROOT = pathlib.Path(__file__).parent\nstate = {}")
    suite.add("conftest.py", IMPORTS)
    for name in FILES:
        suite.add(name, IMPORTS + "def test_plain(): pass")


def tests(suite: Suite, *sources: str) -> None:
    """Puts each source in some file, so that pytest's usual order runs them in the order given."""
    for name, source in zip(sorted(suite.pick(*FILES) for _ in sources), sources):
        suite.add(name, source)


def hook(suite: Suite, source: str) -> None:
    """Makes a plugin of the source, since one conftest.py can define each hook only once."""
    name = f"plugin_{len(suite.files)}"
    suite.add(f"{name}.py", IMPORTS)
    suite.add(f"{name}.py", source)
    suite.add("conftest.py", f"pytest_plugins = [*globals().get('pytest_plugins', []), '{name}']")


# State that tests share


@behaviour()
def state_between_files(suite: Suite) -> None:
    suite.add("test_a.py", "def test_registers(): shared.state['model'] = 1")
    suite.add("test_c.py", "def test_looks_up(): assert shared.state['model']")


@behaviour()
def state_from_import(suite: Suite) -> None:
    suite.add("test_c.py", "shared.state['imported'] = True")
    suite.add("test_a.py", "def test_sees_a_later_import(): assert shared.state['imported']")


@behaviour(fails=True)
def state_across_a_failure(suite: Suite) -> None:
    tests(
        suite,
        """
        class Steps(unittest.TestCase):
            def test_1_builds(self): type(self).model = 1
            def test_2_fails(self): self.fail()
            def test_3_uses(self): assert self.model
        """,
    )


@behaviour(fails=True)
def polluter(suite: Suite) -> None:
    tests(
        suite,
        "def test_pollutes(): os.environ['POLLUTED'] = '1'",
        "def test_victim(): assert 'POLLUTED' not in os.environ",
    )


@behaviour()
def changed_folder(suite: Suite) -> None:
    tests(
        suite,
        "def test_moves(): os.mkdir(shared.ROOT / 'away'); os.chdir(shared.ROOT / 'away')",
        "def test_has_moved(): assert os.getcwd().endswith('away'); os.chdir(shared.ROOT)",
    )


@behaviour()
def import_happens_once(suite: Suite) -> None:
    tests(
        suite,
        """
        with open(shared.ROOT / 'imports', 'a') as log: log.write('x')
        def test_imported_once(): assert (shared.ROOT / 'imports').read_text() == 'x'
        """,
    )


# Fixtures


def fixture(suite: Suite, name: str, body: str) -> None:
    suite.add("conftest.py", f"@pytest.fixture(scope='{suite.pick(*SCOPES)}')\ndef {name}():\n    {body}")
    tests(
        suite, *(f"class Test_{name}_{i}:\n    def test_x(self, {name}): pass\n    test_y = test_x" for i in range(2))
    )


@behaviour()
def fixture_with_a_lock(suite: Suite) -> None:
    fixture(suite, "lock", "os.mkdir(shared.ROOT / 'lock'); yield; os.rmdir(shared.ROOT / 'lock')")


@behaviour()
def fixture_skips(suite: Suite) -> None:
    fixture(suite, "absent", "pytest.skip('no device')")


@behaviour(fails=True)
def fixture_set_up_fails(suite: Suite) -> None:
    fixture(suite, "bad_start", "raise OSError('no database')")


@behaviour(fails=True)
def fixture_teardown_fails(suite: Suite) -> None:
    fixture(suite, "bad_end", "yield; raise OSError('still in use')")


@behaviour()
def fixture_made_once(suite: Suite) -> None:
    suite.add("conftest.py", "@pytest.fixture(scope='session')\ndef schema(): os.mkdir(shared.ROOT / 'schema')")
    tests(suite, *(f"def test_schema_{i}(schema): pass" for i in range(3)))


@behaviour()
def fixture_with_parameters(suite: Suite) -> None:
    suite.add(
        "conftest.py",
        """
        @pytest.fixture(scope='session', params=['x', 'y'])
        def backend(request): os.mkdir(shared.ROOT / f'backend_{request.param}')
        """,
    )
    tests(suite, *(f"def test_backend_{i}(backend): pass" for i in range(3)))


@behaviour(fails=True)
def unittest_class_fails(suite: Suite) -> None:
    tests(
        suite,
        f"""
        class Broken(unittest.TestCase):
            @classmethod
            def {suite.pick("setUpClass", "tearDownClass", "setUp", "tearDown")}(cls): raise OSError('broken')
            def test_one(self): pass
            def test_two(self): pass
        """,
    )


# Outcomes, marks and ids


@behaviour(fails=True)
def failures(suite: Suite) -> None:
    ways = ["assert 1 == 2", "sys.exit(0)", "pytest.fail('no', pytrace=False)", "raise ValueError('\\0\\x1b[31m<&')"]
    tests(suite, *(f"def test_fails_{i}(): {suite.pick(*ways)}" for i in range(suite.random.choice([1, 2, 15]))))


@behaviour()
def skips_and_expected_failures(suite: Suite) -> None:
    tests(
        suite,
        "@pytest.mark.skipif(True, reason='not here')\ndef test_marked_skip(): assert False",
        "def test_skips(): pytest.importorskip('no_such_module')",
        "@pytest.mark.xfail\ndef test_xfails(): assert False",
        "@pytest.mark.xfail\ndef test_xpasses(): pass",
        "@pytest.mark.xfail(run=False)\ndef test_never_run(): os.abort()",
        "class Known(unittest.TestCase):\n    @unittest.expectedFailure\n    def test_bug(self): self.fail()",
    )


@behaviour(fails=True)
def wrong_expected_failures(suite: Suite) -> None:
    tests(
        suite,
        suite.pick(
            "@pytest.mark.xfail(strict=True)\ndef test_strict(): pass",
            "@pytest.mark.xfail(raises=KeyError)\ndef test_other_error(): raise ValueError",
            "class Mended(unittest.TestCase):\n    @unittest.expectedFailure\n    def test_bug(self): pass",
        ),
    )


@behaviour()
def skipped_file(suite: Suite) -> None:
    suite.add("test_b_optional.py", "import pytest\npytest.importorskip('no_such_module')\ndef test_x(): pass")


@behaviour()
def deselection(suite: Suite) -> None:
    suite.add("pytest.ini", "markers = unwanted")
    tests(suite, "@pytest.mark.unwanted\ndef test_unwanted(): assert False")
    suite.option(suite.pick("-m", "-k"), "not unwanted")


@behaviour()
def odd_ids(suite: Suite) -> None:
    tests(
        suite, "@pytest.mark.parametrize('x', ['a b', 'a::b', '[', 'é', '', '\\n', '%s', 1, 1])\ndef test_odd(x): pass"
    )


@behaviour()
def ids_differ_in_each_process(suite: Suite) -> None:
    tests(suite, "@pytest.mark.parametrize('x', ['random-' + os.urandom(8).hex()])\ndef test_key(x): pass")


@behaviour()
def doctests(suite: Suite) -> None:
    suite.add("test_manual.txt", ">>> 1 + 1\n2")


@behaviour(fails=True)
def subtests(suite: Suite) -> None:
    suite.add("conftest.py", "pytest_plugins = [*globals().get('pytest_plugins', [])]")
    suite.add("conftest.py", "if pytest.version_tuple < (9,): pytest_plugins.append('pytest_subtests')")
    tests(
        suite,
        f"""
        class Parts(unittest.TestCase):
            def test_parts(self):
                for i in range(3):
                    with self.subTest(i=i): assert i != {suite.pick("0", "2")}
        def test_good_parts(subtests):
            with subtests.test('one'): pass
        """,
    )


# Collection


@behaviour("stop", fails=True)
def collection_error(suite: Suite) -> None:
    suite.add("test_b_broken.py", suite.pick("import no_such_module", "def test_x(:", "raise OSError('no data')"))


@behaviour("stop", fails=True)
def files_of_one_name(suite: Suite) -> None:
    suite.add("one/test_same.py", "def test_one(): pass")
    suite.add("two/test_same.py", "def test_two(): pass")


@behaviour()
def nested_conftest(suite: Suite) -> None:
    suite.add("inner/__init__.py", "")
    suite.add("inner/conftest.py", "import shared\nshared.state['inner'] = True")
    suite.add("inner/test_inner.py", "def test_inner(): pass")
    tests(suite, "def test_sees_inner_conftest(): assert shared.state['inner']")


# Hooks and plugins


@behaviour()
def ordering(suite: Suite) -> None:
    order = suite.pick("items.reverse()", "items.sort(key=lambda item: item.name[::-1])")
    hook(
        suite,
        f"""
        def pytest_collection_modifyitems(items): {order}
        def pytest_collection_finish(session): shared.state['due'] = [item.nodeid for item in session.items]
        @pytest.fixture(autouse=True)
        def in_order(request):
            due = shared.state['due']
            shared.state.setdefault('ran', []).append(due.index(request.node.nodeid))
            assert shared.state['ran'] == sorted(shared.state['ran'])
        """,
    )


@behaviour()
def session_start_cleans(suite: Suite) -> None:
    hook(
        suite,
        """
        def pytest_sessionstart():
            shutil.rmtree(shared.ROOT / 'out', ignore_errors=True)
            os.mkdir(shared.ROOT / 'out')
        """,
    )
    tests(
        suite,
        "def test_writes_output(): (shared.ROOT / 'out/x').touch()",
        "def test_reads_output(): assert (shared.ROOT / 'out/x').exists()",
    )


@behaviour()
def hook_changes_a_report(suite: Suite) -> None:
    hook(
        suite,
        """
        @pytest.hookimpl(hookwrapper=True)
        def pytest_runtest_makereport(item):
            report = (yield).get_result()
            if item.name == 'test_forgiven': report.outcome = 'passed'
        """,
    )
    tests(suite, "def test_forgiven(): assert False")


@behaviour()
def option_of_the_project(suite: Suite) -> None:
    suite.add("conftest.py", "def pytest_addoption(parser): parser.addoption('--flavour')")
    suite.option("--flavour=mild")
    tests(suite, "def test_option(request): assert request.config.getoption('flavour') == 'mild'")


@behaviour(fails=True)
def session_finish_fails(suite: Suite) -> None:
    action = suite.pick("session.exitstatus = 1", "raise OSError('leak')")
    hook(suite, f"def pytest_sessionfinish(session):\n    if shared.state.get('leak'): {action}")
    tests(suite, "def test_leaks(): shared.state['leak'] = True")


@behaviour()
def session_finish_counts(suite: Suite) -> None:
    hook(
        suite,
        """
        finished = set()
        def pytest_runtest_logfinish(nodeid): finished.add(nodeid)
        def pytest_sessionfinish(session):
            if len(finished) != session.testscollected: session.exitstatus = 1
        """,
    )


@behaviour("stop", fails=True)
def stop_early(suite: Suite) -> None:
    suite.option(suite.pick("-x", "--maxfail=2"))
    tests(suite, "def test_stops_1(): assert False", "def test_stops_2(): assert False")


@behaviour(fails=True)
def timeout_of_the_project(suite: Suite) -> None:
    """Every other test gets a long limit, so that only the one that sleeps can run out on a loaded machine."""
    suite.option("-p", "pytest_timeout")
    suite.add("pytest.ini", "timeout_func_only = true")
    mark = suite.pick("", "@pytest.mark.timeout(0.2, func_only=True)\n")
    if not mark:
        suite.add("pytest.ini", "timeout = 0.2")
    hook(
        suite,
        """
        def pytest_itemcollected(item):
            if item.name != 'test_sleeps': item.add_marker(pytest.mark.timeout(900))
        """,
    )
    tests(suite, mark + "def test_sleeps(): time.sleep(5)")


def coverage(suite: Suite, *calls: str) -> None:
    suite.option("-p", "pytest_cov.plugin", "--cov=library", "--cov-fail-under=100")
    suite.add("library.py", "def one():\n    return 1\ndef two():\n    return 2")
    tests(suite, *(f"def test_covers_{call}(): import library; library.{call}()" for call in calls))


@behaviour("coverage", "descriptors")
def coverage_reaches_its_floor(suite: Suite) -> None:
    coverage(suite, "one", "two")


@behaviour("coverage", "descriptors", fails=True)
def coverage_below_its_floor(suite: Suite) -> None:
    coverage(suite, "one")


@behaviour()
def report_file(suite: Suite) -> None:
    suite.option("--junitxml=report.xml")


@behaviour(fails=True)
def warnings_as_errors(suite: Suite) -> None:
    suite.add("pytest.ini", "filterwarnings = error::FutureWarning")
    tests(suite, "def test_warns(): warnings.warn('soon', FutureWarning)")


# The process and its surroundings


@behaviour("capture")
def captured_output(suite: Suite) -> None:
    tests(
        suite,
        "def test_capsys(capsys): print('x'); assert capsys.readouterr().out == 'x\\n'",
        "def test_capfd(capfd): os.system('echo x >&2'); assert capfd.readouterr().err == 'x\\n'",
        "def test_caplog(caplog): import logging; logging.getLogger('x').error('x'); assert caplog.messages == ['x']",
        "def test_noise(): os.write(1, bytes(range(256)) * 400)",
    )


@behaviour("capture")
def standard_input(suite: Suite) -> None:
    if suite.pick("captured", "free") == "free":
        suite.option("-s")
        tests(suite, "def test_stdin(): assert sys.stdin.read() == ''")
    else:
        tests(suite, "def test_stdin():\n    with pytest.raises(OSError): input()")


@behaviour("capture", "descriptors")
def closed_descriptors(suite: Suite) -> None:
    """The options turn off the parts of pytest that keep descriptors of their own."""
    suite.option("-s", "-p", "no:faulthandler", "-p", "no:logging")
    tests(suite, "def test_closes(): os.closerange(3, 1024)", "def test_after_closing(): pass")


@behaviour()
def own_process_group(suite: Suite) -> None:
    tests(suite, f"def test_group(): {suite.pick('os.setpgid(0, 0)', 'os.setpgrp()')}")


@behaviour()
def signals(suite: Suite) -> None:
    tests(
        suite,
        f"""
        def test_signal():
            seen, number = [], signal.{suite.pick("SIGUSR1", "SIGUSR2", "SIGTERM", "SIGINT", "SIGHUP")}
            before = signal.signal(number, lambda *_: seen.append(1))
            signal.raise_signal(number)
            signal.signal(number, before)
            assert seen
        """,
    )


@behaviour()
def forked_child(suite: Suite) -> None:
    tests(
        suite,
        """
        def test_fork():
            child = os.fork()
            if not child: os._exit(3)
            assert os.waitpid(child, 0)[1] == 3 << 8
        """,
    )


@behaviour("descriptors")
def child_outlives_its_test(suite: Suite) -> None:
    """The child ends when its input closes, which is when pytest exits."""
    tests(
        suite,
        "def test_starts_child(): shared.state['child'] = subprocess.Popen(['cat'], stdin=subprocess.PIPE)",
        "def test_child_lives(): assert shared.state['child'].poll() is None",
    )


@behaviour("descriptors")
def server_on_loopback(suite: Suite) -> None:
    tests(
        suite,
        "def test_listens(): shared.state['server'] = socket.create_server(('127.0.0.1', 0))",
        "def test_connects(): socket.create_connection(shared.state['server'].getsockname()).close()",
    )


@behaviour()
def socket_in_temporary_folder(suite: Suite) -> None:
    """The path of a socket holds only 107 bytes."""
    tests(
        suite,
        """
        def test_unix_socket():
            with socket.socket(socket.AF_UNIX) as server: server.bind(os.path.join(tempfile.gettempdir(), 's' * 60))
        """,
    )


@behaviour()
def temporary_files(suite: Suite) -> None:
    tests(
        suite,
        "def test_leaves_file(tmp_path): (tmp_path / 'x').touch(); (shared.ROOT / 'where').write_text(str(tmp_path))",
        "def test_finds_file(): assert os.listdir((shared.ROOT / 'where').read_text()) == ['x']",
    )


@behaviour()
def rewritten_file(suite: Suite) -> None:
    suite.add("generated.py", "VALUE = 0")
    tests(suite, "def test_generates(): (shared.ROOT / 'generated.py').write_text('VALUE = 11')")


@behaviour()
def patched_library(suite: Suite) -> None:
    target = suite.pick("time.time", "time.monotonic", "json.dumps", "os.write", "os.getpid", "builtins.open")
    tests(suite, f"def test_patches(monkeypatch): monkeypatch.setattr('{target}', lambda *_, **__: 0)")


@behaviour()
def limits_of_the_submitter(suite: Suite) -> None:
    suite.invocation.shell += ["umask 027", "ulimit -Sn 333"]
    tests(suite, "def test_limits(): assert subprocess.getoutput('umask; ulimit -n').split() == ['0027', '333']")


@behaviour(fails=True)
def exit_handler_fails(suite: Suite) -> None:
    tests(suite, f"def test_registers_handler(): atexit.register({suite.pick('os._exit, 3', 'os.abort')})")
