"""Whatever a test does to its process, each node gets the one verdict that it earned."""

import subprocess

import pytest
from harness import eventually, is_alive, with_plugins

pytestmark = pytest.mark.plugin


def test_the_outcome_table(cli, project):
    project.tests("""
        @pytest.fixture
        def up(): raise OSError("no setup")
        @pytest.fixture
        def down():
            yield
            raise OSError("no teardown")
        def test_pass(): print("FAILED, ERROR")
        @pytest.mark.skip(reason="later")
        def test_skip(): pass
        @pytest.mark.xfail(run=False, reason="known")
        def test_xfail(): pass
        @pytest.mark.xfail
        def test_xpass(): pass
        @pytest.mark.xfail(strict=True)
        def test_strict(): pass
        def test_setup(up): pass
        def test_teardown(down): pass
        def test_both(down): assert 1 == 2
        def test_hard_exit(): os._exit(0)
        def test_segv(): os.kill(os.getpid(), signal.SIGSEGV)
        def test_pytest_exit(): pytest.exit("enough", 0)
        def test_interrupt(): raise KeyboardInterrupt
        def test_group_kill(): os.killpg(0, signal.SIGTERM)
        def test_last(): pass
    """)
    cli.run("--retries", 0, code=1)
    rows = cli.results()
    assert {name: (row["outcome"], row["cause"]) for name, row in rows.items()} == {
        "test_pass": ("passed", None),
        "test_skip": ("skipped", None),
        "test_xfail": ("xfailed", None),
        "test_xpass": ("passed", "xpass"),
        "test_strict": ("failed", None),
        "test_setup": ("error", None),
        "test_teardown": ("error", None),
        "test_both": ("failed", None),
        "test_hard_exit": ("failed", "exit 0"),
        "test_segv": ("failed", "SIGSEGV"),
        "test_pytest_exit": ("failed", None),
        "test_interrupt": ("failed", None),
        "test_group_kill": ("failed", "SIGTERM"),
        "test_last": ("passed", None),
    }
    assert rows["test_skip"]["message"] == "later" and "known" in rows["test_xfail"]["message"]
    assert "no teardown" in cli.attempts("test_both")[0]["traceback"]


def test_tampering_with_descriptors_clock_and_process(cli, project):
    project.tests("""
        def test_closes_everything(): os.closerange(0, 4096)
        def test_replaces_everything():
            null = os.open(os.devnull, os.O_RDWR)
            for fd in range(1024): os.dup2(null, fd)
        def test_closes_stdout(): sys.stdout.close()
        def test_patches(monkeypatch):
            import json
            time.time = time.monotonic = lambda: 0
            for owner, name in ((os, "write"), (os, "getpid"), (json, "dumps")): monkeypatch.setattr(owner, name, None)
            os.chdir("/")
        def test_forks_back_into_pytest():
            if child := os.fork(): os.waitpid(child, 0)
        def test_prints():
            print("from python")
            os.write(2, b"from native code")
            assert False
    """)
    cli.run("--retries", 0, code=1)
    assert list(cli.outcomes().values()) == ["passed"] * 5 + ["failed"]
    assert len({row["pid"] for row in project.ran()}) == 1
    assert cli.attempts("test_prints")[0]["output"] == "from python\nfrom native code"


def test_a_crash_keeps_its_signal_stack_and_last_words(cli, project):
    project.tests("""
        def test_before(): print("not mine")
        def deep_inside():
            os.write(2, b"Memory access fault by GPU node-2\\n")
            os.abort()
        def test_aborts_once():
            if once("a"): deep_inside()
        def test_after(): pass
    """)
    cli.run()
    first, second = cli.attempts("test_aborts_once")
    assert first["cause"] == "SIGABRT" and "deep_inside" in first["traceback"]
    assert "in test_aborts_once" in first["traceback"] and "pluggy" not in first["traceback"]
    assert first["output"] == "Memory access fault by GPU node-2\n"
    assert second["outcome"] == "passed" and cli.results()["test_aborts_once"]["flaky"]
    assert project.names_ran() == ["test_before", "test_aborts_once", "test_aborts_once", "test_after"]


def test_a_crash_right_after_quick_tests_keeps_its_stack(cli, project):
    project.many(40, "i % 4 == 3 and os.abort()")
    cli.run("--retries", 0, code=1)
    assert all("in test_n" in cli.attempts(name)[0]["traceback"] for name in cli.results("--select", "failed"))


def test_deadlines_are_enforced_from_outside(cli, project):
    project.tests("""
        def helper(): time.sleep(600)
        @pytest.mark.xfail
        def test_hung():
            for number in (signal.SIGALRM, signal.SIGTERM): signal.signal(number, signal.SIG_IGN)
            threading.Thread(target=helper).start()
            time.sleep(600)
        def test_spinning():
            while True: pass
        def test_allowed_longer(): time.sleep(2.5)
    """)
    cli.run("--timeout", 2, "--timeout-for", "longer=1m", "--retries", 0, code=1)
    assert list(cli.outcomes().values()) == ["timedout", "timedout", "passed"]
    [hung], [spinning] = cli.attempts("test_hung"), cli.attempts("test_spinning")
    assert "no CPU" in hung["message"] and "in helper" in hung["traceback"] and "in test_hung" in hung["traceback"]
    assert "still using CPU" in spinning["message"]


def test_a_skip_on_retry_clears_nothing_and_a_first_sigkill_is_void(cli, project):
    project.tests("""
        def test_gives_up():
            assert not once("a")
            pytest.skip("not again")
        def test_killed_once():
            if once("b"): os.kill(os.getpid(), signal.SIGKILL)
        def test_killed_always(): os.kill(os.getpid(), signal.SIGKILL)
    """)
    cli.run("--retries", 1, code=1)
    assert cli.history("test_gives_up") == [("failed", None), ("skipped", None)]
    assert cli.history("test_killed_always") == [("void", "SIGKILL"), ("failed", "SIGKILL"), ("failed", "SIGKILL")]
    assert [(row["outcome"], row["flaky"]) for row in cli.results().values()] == [
        ("failed", False),
        ("passed", False),
        ("failed", False),
    ]


@pytest.mark.parametrize("autoload", [False, True])
def test_any_failing_subtest_fails_the_node(cli, project, autoload):
    if autoload:
        del cli.env["PYTEST_DISABLE_PLUGIN_AUTOLOAD"]
    project.tests("""
        class T(unittest.TestCase):
            def test_mixed(self):
                for i in range(2):
                    with self.subTest(i=i): self.assertEqual(i, 1)
            def test_fine(self):
                with self.subTest(): pass
    """)
    cli.run("--retries", 0, code=1)
    assert cli.outcomes() == {"test_fine": "passed", "test_mixed": "failed"}


def test_addopts_cannot_change_what_gets_a_verdict(cli, project):
    with_plugins(cli, "xdist", "pytest_timeout", "pytest_rerunfailures")
    project.put("pytest.ini", "[pytest]\naddopts = -x -n 4 --reruns 1 --lf --sw\n")
    project.tests("""
        def test_broken(): assert False
        def test_slow(): time.sleep(0.6)
        def test_rerun(): assert not once("a")
        @pytest.mark.xfail
        @pytest.mark.timeout(0.5)
        def test_own_limit(): time.sleep(600)
    """)
    cli.run("--retries", 0, code=1)
    assert [(row["outcome"], row["flaky"]) for row in cli.results().values()] == [
        ("failed", False),
        ("passed", False),
        ("passed", True),
        ("timedout", False),
    ]


def test_nothing_outlives_or_holds_up_its_batch(cli, project):
    project.tests("""
        import atexit
        def test_leaks():
            (HERE / "pid").write_text(str(subprocess.Popen(["sleep", "600"], start_new_session=True).pid))
            threading.Thread(target=time.sleep, args=(600,)).start()
    """)
    project.tests("import atexit\natexit.register(os._exit, 0)\ndef test_fails(): assert False", "test_b.py")
    cli.run("--retries", 0, code=1)
    assert cli.outcomes() == {"test_leaks": "passed", "test_fails": "failed"}
    assert not is_alive((project.root / "pid").read_text())
    assert "test_a.py hung after its last test" in cli("log").stdout


def test_a_leaked_process_is_reported(cli, project):
    project.tests("def test_leaks(): subprocess.Popen(['sleep', '600'])")
    cli.run()
    assert "leaked processes, which were killed: sleep" in cli("log").stdout


def test_files_that_cannot_be_collected_are_one_node_each(cli, project):
    project.tests("raise ImportError('no triton')", "test_raises.py")
    project.tests("os._exit(1)", "test_exits.py")
    project.tests("def at_import(): time.sleep(600)\nat_import()", "test_hangs.py")
    project.tests("pytest.skip('no GPU', allow_module_level=True)", "test_skips.py")
    project.tests("sys.polluted = True\ndef test_first(): pass", "test_a.py")
    project.tests("assert not hasattr(sys, 'polluted')\ndef test_fine_alone(): pass", "test_b.py")
    project.put("sub/conftest.py", "raise RuntimeError('bad conftest')")
    project.tests("def test_below(): pass", "sub/test_below.py")
    cli.run("--collect-timeout", 6, code=1)
    assert cli.outcomes() == {
        "test_first": "passed",
        "test_fine_alone": "passed",
        "test_raises.py": "error",
        "test_exits.py": "error",
        "test_hangs.py": "error",
        "sub/conftest.py": "error",
    }
    assert "at_import" in cli.attempts("test_hangs.py")[0]["traceback"]
    assert "no triton" in cli.attempts("test_raises.py")[0]["message"]
    assert {row["suite"]: row["note"] for row in cli.json("report")["suites"]}[
        "test_skips.py"
    ] == "skipped at import: no GPU"


def test_a_file_that_stops_importing_spends_a_bounded_budget(cli, project):
    project.tests("assert once('imported')\ndef test_one(): pass\ndef test_two(): pass")
    cli.run("--spares", 0, code=1)
    assert [(row["outcome"], row["cause"]) for row in cli.results().values()] == [("error", "collection")] * 2


def test_ids_are_opaque_and_matched_by_name(cli, project):
    project.tests("""
        import uuid
        @pytest.mark.parametrize("v", {"a b", "x::y", "q]", 'c,"d"', "é\\n", "$(id)", "it's"})
        def test_odd(v): assert False
        @pytest.mark.parametrize("v", [uuid.uuid4().hex])
        def test_random(v): pass
    """)
    cli.run("--retries", 0, code=1)
    *odd, random = cli.rows("results")
    assert [row["nodeid"] for row in odd] == [row["nodeid"] for row in project.ran()] and len(odd) == 7
    assert (random["outcome"], random["cause"]) == (
        "missed",
        "vanished",
    ) and "it has test_a.py::test_random[" in random["message"]
    repro = cli.json("show", 1, "test_a.py::test_odd[it's]")["repro"]
    assert "1 failed" in subprocess.run(repro, shell=True, env=cli.env, capture_output=True, text=True).stdout


def test_fixtures_last_as_long_as_in_plain_pytest(cli, project):
    project.tests("""
        @pytest.fixture(scope="session")
        def shared():
            open(HERE / "log", "a").write("up ")
            yield
            open(HERE / "log", "a").write("down ")
        @pytest.mark.parametrize("i", range(300))
        def test_n(i, shared): pass
    """)
    cli.run()
    assert (project.root / "log").read_text() == "up down "
    assert sorted(path.name for path in project.root.iterdir()) == [
        "conftest.py",
        "log",
        "pytest.ini",
        "ran.jsonl",
        "test_a.py",
    ]


def test_repeat_keeps_the_worst(cli, project):
    project.tests("""
        class T(unittest.TestCase):
            def test_coin(self): assert not once("a")
            def test_steady(self): pass
    """)
    cli.run("--repeat", 4, code=1)
    assert [(row["outcome"], row["flaky"], row["attempts"]) for row in cli.results().values()] == [
        ("failed", True, 4),
        ("passed", False, 4),
    ]


def test_tests_and_the_exit_have_the_usual_garbage_collector(cli, project):
    project.tests("""
        import gc
        class Cycle:
            def __del__(self, mkdir=os.mkdir, path=str(HERE / "finalized")): mkdir(path)
        def test_usual():
            fresh = subprocess.check_output([sys.executable, "-c", "import gc; print(gc.get_threshold())"], text=True)
            assert str(gc.get_threshold()) == fresh.strip() and gc.isenabled()
            gc.disable()
            garbage = Cycle()
            garbage.itself = garbage
    """)
    project.tests("import gc\ngc.set_threshold(5)\ndef test_own(): assert gc.get_threshold()[0] == 5", "test_b.py")
    cli.run("--retries", 0)
    assert cli.outcomes() == {"test_usual": "passed", "test_own": "passed"}
    eventually((project.root / "finalized").exists)


@pytest.mark.plugin
def test_a_traceback_has_the_excerpts_that_pytest_gives(cli, project):
    project.tests("""
        def helper(
            value,
        ):
            if value:
                raise ValueError(
                    "deep"
                )
            # a comment
            else:
                pass
        @pytest.mark.filterwarnings("ignore")
        class TestOuter:
            class TestInner:
                def test_last(self):
                    helper(
                        1)
            @pytest.mark.filterwarnings("ignore")
            def other(self): pass
    """)
    cli.run("--retries", 0, code=1)
    [attempt] = cli.attempts("TestOuter::TestInner::test_last")
    command = [cli.json("env")["python"]["path"], "-m", "pytest", "-p", "no:cacheprovider"]
    plain = subprocess.run(command, cwd=project.root, env=cli.env, capture_output=True, text=True).stdout
    source = [
        [line.rstrip() for line in text.splitlines() if line.startswith(("    ", ">"))]
        for text in (attempt["traceback"], plain)
    ]
    assert source[0] == source[1] and len(source[0]) > 8
