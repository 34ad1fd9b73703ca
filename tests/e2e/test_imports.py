"""Reading results and lists that were made elsewhere."""

import subprocess
import sys

import pytest
from harness import PYTHON

RULE = "=" * 70


def summary(cli, *files):
    campaign = cli("import", *files).stdout.strip()
    return {row["nodeid"]: (row["outcome"], row["attempts"], row["flaky"]) for row in cli.rows("results", campaign)}


@pytest.mark.plugin
def test_plain_pytests_xml_and_log_import_as_a_campaign_would_run(cli, project):
    project.tests(
        """
        @pytest.fixture
        def down():
            yield
            raise OSError
        class TestOuter:
            class TestInner:
                @pytest.mark.parametrize("v", ["1.5", "a] PASSED b", "x::y"])
                def test_p(self, v): assert v == "1.5"
        class TestSub(unittest.TestCase):
            def test_sub(self):
                with self.subTest("a b", i=1): self.fail()
        def test_teardown(down): pass
        def test_both(down): assert False
        def test_skip(): pytest.skip("no")
        def test_xfail(): pytest.xfail("known")
        @pytest.mark.xfail
        def test_xpass(): pass
    """,
        "pkg/test_a.py",
    )
    project.tests("import missing", "test_broken.py")
    command = [PYTHON, "-m", "pytest", "-v", "--color=yes", "--continue-on-collection-errors", "--junitxml=out.xml"]
    log = subprocess.run(command, cwd=project.root, env=cli.env, capture_output=True, text=True).stdout
    project.put("out.log", "".join(f"2026-01-02T03:04:05.678Z {line}\r\n" for line in log.splitlines()))
    expected = cli.outcomes(cli.run("--retries", 0, code=1))
    assert cli.outcomes(cli("import", "out.xml").stdout.strip()) == expected
    assert cli.outcomes(cli("import", "out.log").stdout.strip()) == expected


def test_a_ci_log_with_reruns_retries_and_a_cut(cli, project):
    log = project.put(
        "ci.log",
        """\
        Running 4 items in this shard: test/test_c.py::T::test_a, test/test_c.py::T::test_b
        test_c.py::T::test_a W0101 something printed
        PASSED [1.5s]     [ 25%]
        test_c.py::T::test_b ('RERUN', {'yellow': True}) [0.1s] [ 50%]
        test_c.py::T::test_b FAILED [0.1s] [ 50%]
        = 1 failed, 1 passed, 1 rerun in 2.00s =
        ============ test session starts ============
        test_c.py::T::test_b PASSED [0.1s] [ 33%]
        test_c.py::T::test_c Fatal Python error: Aborted
        ============ test session starts ============
        test_c.py::T::test_d and then the log was cu""",
    )
    assert "session 3 ends before pytest's totals" in cli("import", log).stderr
    assert summary(cli, log) == {
        "test/test_c.py::T::test_a": ("passed", 1, False),
        "test/test_c.py::T::test_b": ("passed", 3, True),
        "test/test_c.py::T::test_c": ("failed", 1, False),
        "test/test_c.py::T::test_d": ("error", 1, False),
    }


def test_a_folder_of_pytorchs_reports_merges_by_time(cli, project):
    case = """<testsuite timestamp="2026-01-01T00:00:0{}">
        <testcase classname="T" name="test_x" file="inductor/test_c.py">{}</testcase></testsuite>"""
    project.put("reports/deep/z.xml", case.format(1, '<rerun message="a"/><failure message="b"/>'))
    project.put("reports/deep/a.xml", case.format(2, ""))
    assert summary(cli, "reports") == {"test/inductor/test_c.py::T::test_x": ("passed", 3, True)}


def test_a_run_tests_log_imports_and_feeds_rerun_failed(cli, project):
    verdicts = ["✓ PASSED (1.00s)", "✗ FAILED (2.00s)", "✗ TIMEDOUT (300.00s)"]
    log = project.put(
        "runner.log",
        "".join(
            f"{RULE}\nRunning: test_a.py::test_n[{i}]\n{RULE}\noutput\n{verdict}\n"
            for i, verdict in enumerate(verdicts)
        )
        + "Failed tests:\n  - test_a.py::test_n[1] (2.00s, signal=SIGABRT)\n",
    )
    cli("import", log)
    assert [(row["outcome"], row["cause"]) for row in cli.results().values()] == [
        ("passed", None),
        ("failed", "SIGABRT"),
        ("timedout", None),
    ]
    project.many(3)
    assert list(cli.outcomes(cli.run("--rerun-failed", log))) == ["test_n[1]"]
    assert cli.submit("--collect-only", "--rerun-failed", log, "--rerun-include-timeouts") == "2"
    assert cli("import", project.put("r.log", "test_a.py::test_n[1] PASSED\n"), "--into", 1).stdout == "1:2\n"
    assert cli.outcomes(1)["test_n[1]"] == "passed"


@pytest.mark.parametrize(
    "content, said",
    [('<!DOCTYPE a [<!ENTITY b "c">]><a>&b;</a>', "entities"), ("<a>" * 500, "nests"), ("hello", "no test results")],
)
def test_what_proves_nothing_is_refused(cli, project, content, said):
    assert said in cli("import", project.put("input", content), code=2).stderr and cli.rows("list") == []


def pytest_output(cli, project, *options, python=PYTHON):
    command = [python, "-m", "pytest", "-p", "no:cacheprovider", *options]
    return subprocess.run(command, cwd=project.root, env=cli.env, capture_output=True, text=True).stdout


def imported(cli, *files):
    """The outcomes by node id, and the mismatches."""
    reply = cli.json("import", *files)
    return {row["nodeid"]: row["outcome"] for row in cli.rows("results", reply["id"])}, reply["mismatches"]


AWKWARD = """
    import logging, warnings
    from base import Base
    @pytest.fixture
    def down():
        yield
        raise OSError("down")
    @pytest.fixture
    def noisy():
        yield
        print("closing")
    class TestHeir(Base): pass
    @pytest.mark.parametrize("v", ["1.5", "a] PASSED b", "x::y", "a - b", "c] - [d"])
    def test_p(v): assert v == "1.5", "bad [x] - y[0]"
    def test_teardown(down): pass
    def test_both(down): assert False
    def test_skip(): pytest.skip("a reason so long that it is cut or wrapped, " * 3)
    def test_xfail(): pytest.xfail("known")
    @pytest.mark.xfail(reason="why")
    def test_xpass(): pass
    @pytest.mark.xfail(strict=True)
    def test_strict(): pass
    def test_prints(): print("aten.ops::add\\nno newline", end="")
    def test_closes(noisy): warnings.warn("w")
    def test_logs(): logging.error("FAILED to connect")
    def test_boasts():
        print("PASSED")
        assert False
    def test_deselected(): pass
"""
AWKWARD_OUTCOMES = {"test_broken.py": "error"} | {
    f"test_a.py::{name}": outcome
    for outcome, names in {
        "passed": ["TestHeir::test_inherited", "test_p[1.5]", "test_xpass", "test_prints", "test_closes", "test_logs"],
        "failed": ["test_p[a] PASSED b]", "test_p[x::y]", "test_p[a - b]", "test_p[c] - [d]"]
        + ["test_both", "test_strict", "test_boasts"],
        "error": ["test_teardown"],
        "skipped": ["test_skip"],
        "xfailed": ["test_xfail"],
    }.items()
    for name in names
}


def run_awkward(cli, project, options, python=PYTHON):
    project.tests(AWKWARD)
    project.put("base.py", "class Base:\n    def test_inherited(self): pass\n")
    project.put("test_broken.py", "import missing")
    options = ["--continue-on-collection-errors", "-k", "not deselected", *options.split()]
    return project.put("out.log", pytest_output(cli, project, *options, python=python))


@pytest.mark.plugin
@pytest.mark.parametrize(
    "options",
    [
        "-v -rN --tb=short",
        "-vv -rA --tb=line --color=yes",
        "-v -o console_output_style=classic --tb=native",
        "-v -o console_output_style=count --tb=no",
        "-v -s",
        "-o log_cli=true -rEfpxXs",
    ],
)
def test_every_verbose_style_agrees_with_its_totals(cli, project, options):
    assert imported(cli, run_awkward(cli, project, options)) == (AWKWARD_OUTCOMES, [])


@pytest.mark.plugin
@pytest.mark.parametrize(
    "options, named, said",
    [
        ("", "failed error", "not named, so not imported: 6 passed, 1 skipped, 1 xfailed, 1 xpassed"),
        ("-q -rA", "failed error passed xfailed", "not named, so not imported: 1 skipped"),
        ("-qq", "failed error", "no totals line"),
    ],
)
def test_dots_import_what_the_summary_names_and_say_the_rest(cli, project, options, named, said):
    log = run_awkward(cli, project, options)
    outcomes, [mismatch] = imported(cli, log)
    assert outcomes == {node: outcome for node, outcome in AWKWARD_OUTCOMES.items() if outcome in named.split()}
    assert said in mismatch["message"] and said in cli("log", 1).stdout and said in cli("import", log).stderr
    assert "assert v ==" in cli.attempts("test_p[c] - [d]")[0]["traceback"]


def test_xdist_with_reruns_subtests_and_a_lost_worker(cli, project):
    project.tests(
        """
        @pytest.mark.flaky(reruns=1)
        def test_flaky(): assert not once("a")
        def test_crash(): os._exit(1)
        def test_sub(subtests):
            with subtests.test("a b", i=1): assert False
        @pytest.mark.parametrize("v", ["a] b", "c] [d"])
        def test_p(v): pass
    """
    )
    plugins = ["-p", "xdist.plugin", "-p", "pytest_rerunfailures", "-p", "pytest_subtests"]
    log = project.put("out.log", pytest_output(cli, project, *plugins, "-v", "-n2", python=sys.executable))
    assert cli.json("import", log)["warnings"] == []
    assert summary(cli, log) == {
        "test_a.py::test_flaky": ("passed", 2, True),
        "test_a.py::test_crash": ("failed", 1, False),
        "test_a.py::test_sub": ("failed", 1, False),
        "test_a.py::test_p[a] b]": ("passed", 1, False),
        "test_a.py::test_p[c] [d]": ("passed", 1, False),
    }
    assert "crashed" in cli.attempts("test_crash")[0]["traceback"]


@pytest.mark.parametrize(
    "lines",
    [
        "a.py::t SUBFAILED[a b] (i=1) [100%]\na.py::t SUBPASSED(i=2) [100%]\na.py::t PASSED [100%]",
        "a.py::t [a b] (i=1) SUBFAIL [100%]\na.py::t PASSED [100%]",
        "[gw0] 1.5ms SUBFAILED[a b] (i=[1] + (2)) a.py::t \n[gw0] 0.000us PASSED a.py::t ",
        "a.py::t PASSED 1m 5s\n= short test summary info =\nSUBFAILED[a b] (i=1) a.py::t - assert 0",
        "a.py::t PASSED\n= short test summary info =\n[a b] (i=1) SUBFAIL a.py::t - assert 0",
    ],
)
def test_a_failed_subtest_fails_its_node_in_every_spelling(cli, project, lines):
    log = project.put("out.log", f"{lines}\n= 1 failed, 1 passed, 1 subtests passed in 65.00s (0:01:05) =\n")
    assert imported(cli, log) == ({"a.py::t": "failed"}, [])


SESSION = """\
============================= test session starts ==============================
platform linux -- Python 3.12.1, pytest-8.4.0, pluggy-1.6.0
a.py::test_x \x1b[32mPASSED\x1b[0m [ 50%]
a.py::test_y [note] loading
{0} [100%]
=========================== short test summary info ============================
{0} a.py::\x1b[1mtest_y\x1b[0m
========================= {1} in 3.10s =========================="""
FAILING, PASSING = SESSION.format("FAILED", "1 failed, 1 passed"), SESSION.format("PASSED", "2 passed")
TIME = "2026-01-02T03:04:05.678901Z"
WRAPPERS = {
    "github": lambda line: f"\ufeff{TIME} ##[group]x\n{TIME} {'##[error]' * line.startswith('FAILED')}{line}\n",
    "gh": lambda line: f"unit (3.12)\tRun tests\t{TIME} {line}\n".replace("\x1b", "^["),
    "jenkins": lambda line: f"[{TIME}] \x1b[8mha:////4Ab+c=\x1b[0m{line}\n",
    "jenkins branch": lambda line: f"03:04:05  [Unit tests] {line}\n03:04:05  [Pipeline] sh\n",
    "gitlab": lambda line: f"\x1b[0Ksection_start:17:step[collapsed=true]\r\x1b[0K{line}\r\n",
    "gitlab streams": lambda line: f"{TIME} 01O {line[:12]}\n{TIME} 01O+{line[12:]}\n",
    "buildkite": lambda line: f"\x1b_bk;t=1700000000000\x07{line}\r\r\n",
    "compose": lambda line: f"tests-1  | {line}\r",
}


def wrap(system, text):
    return "".join(map(WRAPPERS[system], text.split("\n")))


@pytest.mark.parametrize("system", WRAPPERS)
def test_a_ci_systems_escapes_and_prefixes_change_nothing(cli, project, system):
    log = project.put("ci.log", wrap(system, FAILING).encode())
    assert imported(cli, log) == ({"a.py::test_x": "passed", "a.py::test_y": "failed"}, [])


def test_each_session_is_held_against_its_own_totals(cli, project):
    listing = "a.py::test_x\na.py::test_y\n\n2 tests collected in 0.01s"
    sessions = [listing, FAILING, FAILING.replace("1 failed, 1 passed", "3 passed"), FAILING.split("\n==")[0]]
    _, [wrong, cut] = imported(cli, project.put("ci.log", "\n".join(sessions)))
    assert (wrong["counted"]["passed"], wrong["found"]["passed"], wrong["found"]["failed"]) == (3, 1, 1)
    assert "session 2" in wrong["message"] and "not counted by pytest: 1 failed" in wrong["message"]
    assert cut["counted"] == {} and "session 3: there is no totals line" in cut["message"]
    assert cli.results()["test_x"]["attempts"] == 3


def test_a_pytest_in_a_tests_captured_output_is_not_a_session(cli, project):
    failure = f"= FAILURES =\n_ test_z _\n--- Captured stdout call ---\n{PASSING}\n"
    log = project.put("ci.log", f"b.py::test_z FAILED\n{failure}= 1 failed in 1.00s =\n")
    assert imported(cli, log) == ({"b.py::test_z": "failed"}, [])


def test_output_is_not_taken_for_a_pass_where_the_log_breaks_off(cli, project):
    log = project.put("ci.log", "a.py::test_x PASSED\na.py::test_y step one PASSED\n")
    assert imported(cli, log)[0] == {"a.py::test_x": "passed", "a.py::test_y": "error"}


def test_a_log_that_names_nothing_says_what_it_counts(cli, project):
    said = cli("import", project.put("ci.log", "...  [100%]\n3 passed in 0.01s\n"), code=2).stderr
    assert "pytest counts 3 passed, but the log names none" in said


def test_shard_lines_give_each_file_its_path_from_the_root(cli, project):
    ids = ["tests/k/test_a.py::test_x", "tests/test_a.py::test_x", "tests/k/test_b.py::test_y[a, b]"]
    lines = "".join(f"{node.removeprefix('tests/')} PASSED\n" for node in ids)
    log = project.put("ci.log", f"Running 3 items in this shard: {', '.join(ids)}\n{lines}")
    assert list(imported(cli, log)[0]) == ids


def test_a_run_tests_pass_that_pytest_counts_as_a_failure_is_told(cli, project):
    text = f"{RULE}\nRunning: a.py::t\n{RULE}\n= 1 failed, 1 passed in 1.00s =\n✓ PASSED (1.00s)\n"
    assert "1 failed, 1 passed for a.py::t, but the log calls it passed" in cli("import", project.put("r", text)).stderr
    assert cli.outcomes() == {"t": "failed"}


def suite(cases, **attributes):
    spelled = "".join(f' {name}="{value}"' for name, value in attributes.items())
    return f"<testsuite{spelled}>{cases}</testsuite>"


def case(result="", name="test_y"):
    return f'<testcase classname="a" name="{name}">{result}</testcase>'


def interleaved(first, second):
    return "".join(f"{a}\n{b}\n" for a, b in zip(first.split("\n"), second.split("\n")))


def prefixed(prefix, text):
    return "\n".join(prefix + line for line in text.split("\n"))


ON_TWO_HOSTS = {
    "junit": [suite(case("<failure/>"), hostname="gpu1"), suite(suite(case()), hostname="gpu2")],
    "gh jobs": [interleaved(prefixed(f"gpu1\ts\t{TIME} ", FAILING), prefixed(f"gpu2\ts\t{TIME} ", PASSING))],
    "branches": [interleaved(prefixed("[gpu1] ", FAILING), prefixed("[gpu2] ", PASSING))],
    "runners": [f"Runner name: 'gpu1'\n{FAILING}", f"Running on gpu2 in /ws\n{PASSING}"],
    "platforms": [FAILING, PASSING.replace("linux", "darwin")],
}


@pytest.mark.parametrize("kind", ON_TWO_HOSTS)
def test_a_pass_on_another_host_is_not_a_retry(cli, project, kind):
    files = [project.put(f"{i}.txt", text) for i, text in enumerate(ON_TWO_HOSTS[kind])]
    reply = cli.json("import", *files)
    row = cli.results()["test_y"]
    assert (row["outcome"], row["flaky"], reply["mismatches"]) == ("failed", False, [])
    assert "does not clear" in reply["warnings"][0]
    assert len({attempt["host"] for attempt in cli.attempts("a.py::test_y")}) == 2
    assert cli.rows("flaky") == []


def test_a_pass_on_the_same_or_an_unnamed_host_is_a_retry(cli, project):
    failure = project.put("1.xml", suite(case("<failure/>"), hostname="gpu1"))
    for retry in suite(case(), hostname="gpu1"), PASSING:
        assert summary(cli, failure, project.put("2.txt", retry))["a.py::test_y"] == ("passed", 2, True)
    assert [(row["passes"], row["failures"]) for row in cli.rows("flaky")] == [(2, 2)]


def test_rerun_failed_says_when_its_file_does_not_add_up(cli, project):
    project.tests("def test_y(): pass", "a.py")
    report = project.put("r.xml", suite(case("<failure/>"), tests=2, failures=2))
    assert "counts 2 tests, 2 failed, but holds 1 test" in cli("run", "--cpu", "--rerun-failed", report).stderr


@pytest.mark.plugin
@pytest.mark.parametrize("family", ["xunit1", "xunit2"])
def test_pytests_junit_agrees_with_its_counts_under_any_name(cli, project, family):
    run_awkward(cli, project, f"--junitxml=out.xml -o junit_family={family} -o junit_suite_name=nightly")
    assert imported(cli, "out.xml") == (AWKWARD_OUTCOMES, [])
    assert cli.results()["test_both"]["attempts"] == 1


def test_an_empty_case_is_a_rerun_unless_the_suite_counts_it(cli, project):
    cases = case() + case(name="test_x") + case()
    for tests, expected in (2, ("passed", 2, True)), (3, ("passed", 2, False)):
        report = project.put("r.xml", suite(cases, name="any", tests=tests))
        assert summary(cli, report)["a.py::test_y"] == expected and imported(cli, report)[1] == []


def test_junit_counts_are_checked_in_nested_and_broken_files(cli, project):
    inner = suite(case(), name="inner", tests=3, failures=1) + suite(case("<error/>", "test_x"), tests=1, errors=1)
    [mismatch] = imported(cli, project.put("r.xml", suite(inner, tests=4, failures=1)))[1]
    assert (mismatch["counted"], mismatch["found"]) == ({"tests": 3, "failed": 1}, {"tests": 1, "failed": 0})
    assert "'inner' counts 3 tests, 1 failed, but holds 1 test, 0 failed" in cli("log").stdout
    for text in f'<testsuites tests="2">{suite(case(), tests=1)}</testsuites>', f'<testsuite tests="2">{case()}<test':
        assert "counts 2 tests, but holds 1 test" in cli("import", project.put("r.xml", text)).stderr


def test_junits_file_attribute_gives_the_path(cli, project):
    cases = {
        "tests/v3.1/test_a.py::lower::test_1": ("tests.v3.1.test_a.lower", "test_1", "tests/v3.1/test_a.py"),
        "tests/v3.1/test_a.py::T::test_heir": ("tests.v3.1.test_a.T", "test_heir", "tests/v3.1/base.py"),
        "src/test_b.py::T::test_2": ("T", "test_2", "src\\test_b.py"),
        "src/test_b.py::T::test_3": ("test_b.T", "test_3 (i=1)", "./src/test_b.py"),
        "src/test_b.py::test_4": ("prefix.src.test_b", "test_4", "src/test_b.py"),
        "src/test_b.py::T::setUpClass": ("", "setUpClass (src.test_b.T)", "src/test_b.py"),
        "src/test_b.py::T::test_5": ("src.test_b.T", "test_5", "/ci/work/src/test_b.py"),
        "tests/v3.1/test_c.py": ("", "tests.v3.1.test_c", "tests/v3.1/test_c.py"),
    }
    text = "".join('<testcase classname="{}" name="{}" file="{}" line="1"/>'.format(*c) for c in cases.values())
    assert list(imported(cli, project.put("r.xml", suite(text)))[0]) == list(cases)


@pytest.mark.plugin
def test_from_file_reads_what_pytest_collects(cli, project):
    project.tests(
        """
        @pytest.mark.unregistered
        @pytest.mark.parametrize("v", ["a, b", 'c "d', "e] # f", "g;h"])
        def test_p(v): pass
        def test_deselected(): pass
    """
    )
    project.put("test_broken.py", "import missing")
    listing = pytest_output(cli, project, "--collect-only", "-q", "--color=yes", "-k", "not deselected")
    listing = listing.replace("\n", "  \r\n")
    cli.run("--from-file", project.put("ids.txt", f"Using --randomly-seed=1\n{listing}"), "--retries", 0, code=1)
    passes = dict.fromkeys(["test_p[a, b]", 'test_p[c "d]', "test_p[e] # f]", "test_p[g;h]"], "passed")
    assert cli.outcomes() == passes | {"test_broken.py": "error"}


@pytest.mark.plugin
@pytest.mark.parametrize("options, said", [("--co -qq", "as -qq prints"), ("--co", "tree"), ("-v", "--rerun-failed")])
def test_from_file_says_why_other_output_of_pytest_holds_no_ids(cli, project, options, said):
    project.many(2)
    assert said in cli.refusal("--from-file", project.put("ids.txt", pytest_output(cli, project, *options.split())))


@pytest.mark.parametrize("piece", ["PASSED (", "PASSED [", "SUBFAIL[", "] "])
def test_long_lines_of_near_misses_are_read_quickly(cli, project, piece):
    log = project.put("ci.log", "a.py::t output\n" + f"{piece * 3000}x\n" * 500 + "FAILED [100%]\n")
    assert cli.json("import", log, seconds=20)["counts"]["failed"] == 1


def test_a_path_may_have_spaces(cli, project):
    log = (
        "my tests/a.py::t PASSED\nmy tests/a.py::u output\nsee also b.py::v\nFAILED\n= 1 failed, 1 passed in 1.00s =\n"
    )
    outcomes = {"my tests/a.py::t": "passed", "my tests/a.py::u": "failed"}
    assert imported(cli, project.put("ci.log", log)) == (outcomes, [])
