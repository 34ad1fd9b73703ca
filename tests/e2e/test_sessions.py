"""What lies between and around the nodes: shared fixtures, hooks, and tests that rely on each other."""

import json
import subprocess
import xml.etree.ElementTree as ET

import pytest
from harness import PYTHON, WITNESS, Kfd, eventually, with_plugins

pytestmark = pytest.mark.plugin

LEAK_CHECK = """
    held = []
    @pytest.fixture(scope="{scope}", autouse=True)
    def nothing_is_left():
        yield
        assert not held or (HERE / "mended").exists(), "LEAKED"
    class TestSteps:
        def test_allocates(self): held.append(1)
"""


def pytest_version():
    said = subprocess.check_output([PYTHON, "-c", "import pytest; print(*pytest.version_tuple[:2])"], text=True)
    return tuple(map(int, said.split()))


def assert_said_everywhere(cli, words):
    assert words in cli("wait", code=1).stdout and words in cli("status").stdout
    assert words in json.dumps(cli.json("status")["session_failures"])
    assert all(words in cli("report", "--format", form).stdout for form in ("md", "html", "json", "junit"))


def processes(project):
    """The names that ran, process by process."""
    groups = {}
    for row in project.ran():
        groups.setdefault(row["pid"], []).append(row["nodeid"].split("::test_")[-1])
    return list(groups.values())


@pytest.mark.parametrize("scope", ["class", "module", "session"])
def test_neither_a_retry_nor_a_rerun_hides_a_failed_teardown(cli, project, scope):
    project.tests(LEAK_CHECK.format(scope=scope) + "        def test_last(self): pass")
    cli.run(code=1)
    assert cli.history("TestSteps::test_last") == [("error", "teardown")]
    assert "LEAKED" in cli.json("report")["clusters"][0]["signature"]
    cli("wait", cli("rerun", 1).stdout.strip(), code=1)
    project.open_gate("mended")
    cli("wait", cli("rerun", 1, "test_a.py::TestSteps::test_last").stdout.strip())
    assert processes(project) == [["allocates", "last"]] * 3


def test_a_teardown_between_the_parameters_of_a_fixture(cli, project):
    project.tests("""
        @pytest.fixture(scope="module", params=["a", "b"])
        def device(request):
            yield
            assert request.param == "b", "LEAKED"
        def test_on(device): pass
    """)
    cli.run(code=1)
    assert cli.history("test_on[b]") == [("error", "teardown")]


@pytest.mark.parametrize("rest", ["", "        def test_last(self): pass"], ids=["on the last node", "early"])
def test_a_teardown_that_fails_after_a_flaky_node(cli, project, rest):
    flaky = "        def test_flaky(self): assert not once('a')\n"
    project.tests(LEAK_CHECK.format(scope="module") + flaky + rest)
    project.many(1, name="test_b.py")
    cli.run(code=1)
    assert set(cli.outcomes().values()) == {"passed"}
    assert_said_everywhere(cli, "LEAKED")
    assert ET.fromstring(cli("report", "--format", "junit").stdout).get("errors") == "1"
    cli("wait", cli("rerun", 1, "test_b.py").stdout.strip())
    cli("wait", 1, code=1)
    project.open_gate("mended")
    cli("wait", cli("rerun", 1, "test_a.py").stdout.strip())
    cli("wait", 1)
    cli("wait", "1:1", code=1)


def test_a_teardown_that_fails_at_a_pause(cli, project):
    project.tests(
        LEAK_CHECK.format(scope="module") + "        def test_gate(self): gate()\n        def test_z(self): pass"
    )
    cli.submit()
    eventually(lambda: "test_gate" in project.names_ran())
    cli("pause")
    project.open_gate()
    cli.reach("paused")
    cli("resume")
    assert_said_everywhere(cli, "LEAKED")


@pytest.mark.parametrize(
    "hook",
    [
        "def pytest_sessionfinish(session): print('COMPLAINT'); session.exitstatus = 1",
        "def pytest_sessionfinish(): raise OSError('COMPLAINT')",
        "def pytest_sessionfinish(): pytest.exit('COMPLAINT', 7)",
        "def pytest_unconfigure(): raise OSError('COMPLAINT')",
        "def pytest_terminal_summary(terminalreporter):\n"
        "    if terminalreporter.stats.get('passed'):\n"
        "        terminalreporter.write_line('COMPLAINT'); terminalreporter._session.exitstatus = 1",
        "@pytest.hookimpl(hookwrapper=True)\n"
        "def pytest_runtestloop(session): yield; print('COMPLAINT'); session.testsfailed += 1",
        "def pytest_runtest_teardown(item): item.session.shouldfail = 'COMPLAINT'",
        "def pytest_sessionfinish(): print('COMPLAINT'); os.abort()",
    ],
)
@pytest.mark.parametrize("flaky", [False, True], ids=["alone", "beside a failure"])
def test_a_hook_fails_the_session(cli, project, hook, flaky):
    project.put("conftest.py", f"import os, pytest\n{hook}")
    project.tests(f"def test_a(): pass\ndef test_b(): assert not ({flaky} and once('a'))")
    cli.run("--retries", 0, code=1)
    assert cli.outcomes() == {"test_a": "passed", "test_b": "failed" if flaky else "passed"}
    assert_said_everywhere(cli, "COMPLAINT")


def test_a_crash_at_the_exit_fails_the_session_and_is_known_to_a_baseline(cli, project):
    project.tests("import atexit\ndef test_a(): atexit.register(os.abort)")
    cli.run(code=1)
    assert_said_everywhere(cli, "SIGABRT")
    cli("run", "--python", PYTHON, "--baseline", 1)
    project.tests("import atexit\ndef test_b(): atexit.register(os.abort)", "test_b.py")
    assert "test_a.py and of 1 more file" in cli("run", "--python", PYTHON, "--baseline", 1, code=1).stdout


def test_an_unraisable_exception_at_the_end(cli, project):
    if pytest_version() < (8, 4):
        pytest.skip("earlier versions do not look")
    project.many(1)
    cli.run("--", "-W", "error")
    project.tests("""
        import gc
        class Cycle:
            def __del__(self): raise OSError("COMPLAINT")
        def test_a():
            gc.disable()
            garbage = Cycle()
            garbage.itself = garbage
    """)
    cli.run()
    cli.run("--", "-W", "error", code=1)
    assert_said_everywhere(cli, "COMPLAINT")


STEPS = """
    state = []
    def test_load(): state.append(1)
    def test_loss(): assert state[0] == 2, "WRONG-LOSS"
    def test_fit(): assert False
    def test_save(): assert state
"""


def test_the_verdict_quotes_the_first_failure(cli, project):
    project.tests(STEPS + "    def test_then_crashes():\n        assert not once('a'), 'FIRST'\n        os.abort()")
    cli.run(code=1)
    rows = cli.results()
    assert "WRONG-LOSS" in rows["test_loss"]["message"] and "IndexError" in cli.attempts("test_loss")[2]["message"]
    assert "FIRST" in rows["test_then_crashes"]["message"] and rows["test_then_crashes"]["cause"] is None


def test_continue_keeps_the_process_unless_it_dies_and_retries_in_fresh_ones(cli, project):
    project.tests(STEPS + "    def test_crash(): os.abort()\n    def test_after(): pass")
    cli.run("--on-failure", "continue", "--retries", 1, "--jobs", 2, code=1)
    assert "".join(outcome[0] for outcome in cli.outcomes().values()) == "pffpfp"
    assert processes(project) == [["load", "loss", "fit", "save", "crash"], ["loss"], ["fit"], ["crash"], ["after"]]


def test_continue_on_a_gpu_needs_its_word(cli, project):
    Kfd(cli, 1)
    project.tests("""
        def test_plain(): assert False
        def test_second(): pass
        def test_sticky(): raise RuntimeError("HIP error: an illegal memory access was encountered")
        def test_third(): pass
        def test_breaks(): once("a") and ((HERE / "sick").touch(), pytest.fail("x"))
        def test_last(): pass
    """)
    health = ("--smoke-command", "test ! -e sick", "--recover-command", "rm sick")
    cli.run("--on-failure", "continue", "--retries", 0, *health, code=1)
    assert processes(project) == [["plain", "second", "sticky"], ["third", "breaks"], ["last"], ["breaks"]]
    assert cli.history("test_breaks") == [("void", "gpu_fault"), ("passed", None)]


def test_a_session_is_one_process_in_pytests_order(cli, project):
    order = "def pytest_collection_modifyitems(items): items.sort(key=lambda item: item.name)"
    project.put("conftest.py", WITNESS + order)
    project.tests("def test_2(): assert False\ndef test_4(): assert not hasattr(sys, 'polluted')")
    project.tests("def test_3(): sys.polluted = True\ndef test_1(): pass", "test_b.py")
    project.tests("import missing", "test_c.py")
    project.tests("assert 'test_b' not in sys.modules\ndef test_0(): pass", "test_d.py")
    cli.run("--batch-mode", "session", "--retries", 0, "--jobs", 2, code=1)
    assert sorted(processes(project)) == [["0"], ["1", "2", "3", "4"]]
    assert [suite["total"] for suite in cli.json("report")["suites"]] == [2, 2, 1, 1]
    assert cli.json("bisect", 1, "test_a.py::test_4")["polluters"] == ["test_b.py::test_3"]


@pytest.mark.parametrize("how", ["plugin", "mark"])
def test_ordering_plugins_bring_a_hint(cli, project, how):
    project.put("pytest_dependency.py", "")
    project.tests("@pytest.mark.order(1)\ndef test_a(): pass" if how == "mark" else "def test_a(): pass")
    load = ("--", "-p", "pytest_dependency") if how == "plugin" else ()
    said = cli("run", "--python", PYTHON, *load).stdout
    assert "--on-failure continue" in said and "--batch-mode session" in said
    cli.run("--batch-mode", "session", *load)
    assert not cli.json("status")["warnings"]


def test_each_process_has_its_own_basetemp(cli, project):
    project.put("pytest.ini", "[pytest]\naddopts = --basetemp=scratch")
    project.tests("def test_a(tmp_path): (tmp_path / 'a').touch(); once('a'); gate('b'); assert os.listdir(tmp_path)")
    project.tests("def test_b(tmp_path_factory): gate('a'); tmp_path_factory.mktemp('x'); once('b')", "test_b.py")
    for _ in range(2):
        cli.run("--jobs", 2, "--retries", 0, "--spares", 0)
        assert len(list(project.root.glob("scratch/*/tmp"))) == 2  # those of the run before are gone


def test_all_processes_write_one_log_file(cli, project):
    project.put("pytest.ini", "[pytest]\nlog_file = all.log")
    for name in "ab":
        project.many(1, f"import logging; logging.warning('from {name}')", f"test_{name}.py")
    cli.run("--jobs", 2)
    assert sorted((project.root / "all.log").read_text().split()[3::4]) == ["a", "b"]


def test_a_plugins_limit_on_the_session_is_off(cli, project):
    with_plugins(cli, "pytest_timeout")
    project.put("pytest.ini", "[pytest]\nsession_timeout = 0.001")
    project.many(2)
    cli.run()
