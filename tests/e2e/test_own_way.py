"""By default, a pytest project gets the process that pytest itself would give it."""

import time

import pytest
from harness import Kfd, eventually, window, with_plugins

BATCH_MODE = None
pytestmark = pytest.mark.plugin

SESSION_LOG = """
    import atexit, os, pytest
    def note(word):
        with open(os.path.join(os.path.dirname(__file__), "sessions"), "a") as log:
            log.write(word + " ")
    def pytest_sessionstart():
        note("start")
        atexit.register(note, "exit")
    def pytest_sessionfinish(): note("finish")
    @pytest.fixture(scope="session", autouse=True)
    def database():
        note("up")
        yield
        note("down")
"""
WHOLE_SESSION = ["start", "up", "down", "finish", "exit"]


def log_sessions(project):
    project.put("logged.py", SESSION_LOG)
    project.put("pytest.ini", "[pytest]\naddopts = -p logged\n")
    return lambda: (project.root / "sessions").read_text().split()


def test_one_process_collects_and_runs_all_files_and_retries_follow(cli, project):
    sessions = log_sessions(project)
    project.put("state.py", "built = []")
    project.tests("import state\ndef test_builds(): state.built.append(1)\ndef test_bad(): assert False")
    project.tests(
        """
        import state, uuid
        @pytest.mark.parametrize("key", [uuid.uuid4().hex])
        def test_uses(key): assert state.built
        """,
        "test_b.py",
    )
    cli.run("--retries", 1, code=1)
    assert [name.split("[")[0] for name in project.names_ran()] == ["test_builds", "test_bad", "test_uses", "test_bad"]
    assert list(cli.outcomes().values()) == ["passed", "failed", "passed"]
    assert sessions() == 2 * WHOLE_SESSION


def test_after_a_crash_the_rest_come_before_its_retry_and_collect_as_the_first_did(cli, project):
    project.tests("def test_crashes(): os.abort()\ndef test_next(): assert 'SEEN' in os.environ")
    project.tests("os.environ['SEEN'] = '1'\nraise ImportError('half way')", "test_b.py")
    cli.run("--retries", 1, code=1)
    assert project.names_ran() == ["test_crashes", "test_next", "test_crashes"]
    assert cli.outcomes() == {"test_crashes": "failed", "test_next": "passed", "test_b.py": "error"}


def test_many_retries_share_a_process(cli, project):
    project.many(40, "assert False")
    cli.run("--retries", 1, code=1)
    assert len(project.ran()) == 80
    assert len({row["pid"] for row in project.ran()}) <= 12


def test_an_error_that_only_the_whole_suite_has_stays_in_a_rerun(cli, project):
    project.put("a/test_x.py", "def test_a(): pass")
    project.put("b/test_x.py", "def test_b(): pass")
    cli.run(code=1)
    cli("rerun", 1)
    cli("wait", 1, code=1)
    assert cli.outcomes() == {"test_a": "passed", "b/test_x.py": "error"}


def test_a_file_that_kills_the_collection_is_left_out_of_later_processes(cli, project):
    project.tests("os.abort()")
    project.tests("def test_flaky(): assert not once('tried')", "test_b.py")
    cli.run(code=1)
    assert cli.outcomes() == {"test_a.py": "error", "test_flaky": "passed"}


def test_named_tests_run_in_the_order_given(cli, project):
    project.tests("def test_1(): pass\ndef test_2(): pass")
    project.tests("def test_3(): pass", "test_b.py")
    cli.run("test_a.py::test_2", "test_b.py::test_3", "test_a.py::test_1")
    assert project.names_ran() == ["test_2", "test_3", "test_1"]


def test_each_slot_has_one_process_as_under_xdist(cli, project):
    project.many(30, "time.sleep(0.2 if i < 12 else 0); assert i != 3")
    project.many(30, name="test_b.py")
    cli.run("--cpu", "-j", 2, "--retries", 0, code=1)
    assert len(project.ran()) == 60
    assert len({row["pid"] for row in project.ran()}) <= 2


@pytest.mark.parametrize("mode", ["runner", "file"])
@pytest.mark.parametrize("how", ["pause", "timeout"])
def test_an_interrupted_test_lets_fixtures_tear_down(cli, project, how, mode):
    sessions = log_sessions(project)
    project.tests("def test_waits():\n    once('begun')\n    gate()")
    cli.submit("--batch-mode", mode, "--spares", 0, "--retries", 0, "--timeout", 1 if how == "timeout" else 300)
    if how == "pause":
        eventually((project.root / "begun").exists)
        cli("pause", "--now")
        cli.reach("paused")
    else:
        cli("wait", code=1)
        assert "in gate" in cli.attempts("test_waits")[0]["traceback"]
    assert sessions()[-5:] == WHOLE_SESSION if mode == "runner" else {"down", "finish"} <= set(sessions())


def test_a_closing_window_lets_fixtures_tear_down(cli, project):
    sessions = log_sessions(project)
    project.tests("def test_waits():\n    once('begun')\n    gate()")
    cli.submit()
    eventually((project.root / "begun").exists)
    now = time.time()
    cli("set", 1, *window(now - 77, now + 12))  # Work stops an eighth of the window before its end.
    cli.reach("waiting", "window_closed")
    eventually(lambda: not cli.processes("all files"))
    assert sessions() == WHOLE_SESSION


def test_maxfail_and_exit_leave_the_rest_missed(cli, project):
    project.tests("def test_1(): assert False\ndef test_2(): pytest.exit('no database')\ndef test_3(): pass")
    cli.run("--retries", 0, "--", "-x", code=1)
    assert list(cli.outcomes(1).values()) == ["failed", "missed", "missed"]
    cli.run("--retries", 0, code=1)
    assert list(cli.outcomes(2).values()) == ["failed", "failed", "missed"]
    assert "no database" in cli.results(2)["test_3"]["message"]


def test_the_projects_timeouts_hold_and_keep_the_process(cli, project):
    with_plugins(cli, "pytest_timeout")
    project.put("pytest.ini", "[pytest]\ntimeout = 900\n")
    project.tests("""
        STATE = []
        def test_builds(): STATE.append(1)
        @pytest.mark.timeout(0.2)
        def test_hangs(): gate()
        def test_uses(): assert STATE
    """)
    cli.run("--retries", 0, code=1)
    assert list(cli.outcomes().values()) == ["passed", "timedout", "passed"]
    assert [cli.attempts(name)[0]["timeout"] for name in ("test_builds", "test_hangs")] == [900, 0.2]
    cli.run("--retries", 0, "--timeout", 100, code=1)
    assert cli.attempts("test_builds", 2)[0]["timeout"] == 100


def test_the_temporary_folder_and_the_streams_are_as_under_pytest(cli, project):
    project.put(
        "conftest.py",
        """
        import pytest
        @pytest.hookimpl(hookwrapper=True)
        def pytest_runtest_makereport():
            report = (yield).get_result()
            if report.when == "call" and "forbidden" in report.capstdout:
                report.outcome, report.longrepr = "failed", "it printed"
        """,
    )
    project.tests("""
        import tempfile
        def test_temporary(): (Path(tempfile.gettempdir()) / "kept").touch()
        def test_prints(): print("forbidden")
        def test_reads():
            with pytest.raises(OSError): input()
    """)
    cli.run("--retries", 0, code=1)
    assert cli.outcomes() == {"test_temporary": "passed", "test_prints": "failed", "test_reads": "passed"}
    assert cli.attempts("test_prints")[0]["output"] == "forbidden\n"
    assert (cli.scratch / "tmp/kept").exists()


@pytest.mark.parametrize("plugin", ["capture", "terminal", "cacheprovider"])
def test_a_project_may_turn_pytests_own_plugins_off(cli, project, plugin):
    project.tests(f"def test_arguments(): assert sys.argv[1:] == ['-p', 'no:{plugin}']")
    cli.run("--", "-p", f"no:{plugin}")


def test_a_process_that_is_killed_in_its_teardown_is_not_green(cli, project):
    project.put("conftest.py", "import os\ndef pytest_sessionfinish(): os.kill(os.getpid(), 15)")
    project.many(1)
    cli.run(code=1)
    assert "SIGTERM" in cli.json("status")["session_failures"][0]["message"]


def test_a_crash_between_two_tests_is_not_green(cli, project):
    Kfd(cli, 1)
    project.tests("""
        def crash_during_the_check():
            gate("checking")
            os.abort()
        def test_1():
            if once("failed"):
                (HERE / "pid").write_text(str(os.getpid()))
                threading.Thread(target=crash_during_the_check).start()
                assert False
        def test_2(): pass
    """)
    check = "test ! -e pid || { touch checking; while kill -0 $(cat pid); do sleep 0.05; done; }"
    cli.run("--smoke-command", check, code=1)
    assert cli.outcomes() == {"test_1": "passed", "test_2": "passed"}
    assert "between two tests, the process ended with SIGABRT" in cli.json("status")["session_failures"][0]["message"]


def test_on_a_gpu_only_an_error_that_sticks_ends_the_process(cli, project):
    Kfd(cli, 1)
    project.tests("""
        def test_1(): assert False
        def test_2(): raise RuntimeError("HIP error: an illegal memory access was encountered")
        def test_3(): pass
    """)
    cli.run("--smoke-command", "true", "--retries", 0, code=1)
    first, second, third = (row["pid"] for row in project.ran())
    assert first == second != third


def test_a_skip_that_follows_an_excused_failure_is_run_again(cli, project):
    project.tests("""
        class T(unittest.TestCase):
            spoiled = False
            def setUp(self):
                if T.spoiled: self.skipTest("an earlier test failed")
            def fails(self): T.spoiled = True; raise NotImplementedError
            def test_z(self): pass
        for i in range(13): setattr(T, f"test_{i:02}", T.fails)
    """)
    cli.run("--batch-mode", "file", "--retries", 0, code=1)
    assert list(cli.outcomes().values()) == ["failed"] * 13 + ["passed"]
    assert ("void", "follows_failure") in cli.history("T::test_z")


def test_a_series_keeps_the_way_that_it_ran(cli, project):
    project.many(1)
    cli.run("--series", "nightly", "--batch-mode", "file")
    cli.run("--series", "nightly")
    cli.run("--series", "other")
    assert [cli.json("spec", campaign)["batch_mode"] for campaign in (2, 3)] == ["file", "runner"]
