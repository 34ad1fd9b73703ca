"""An import is green only if its files prove that the job ran to its end and that nothing failed."""

import subprocess

import pytest
from harness import DOUBLES
from test_imports import RULE, case, prefixed, pytest_output, suite

HEADER = "=" * 20 + " test session starts " + "=" * 20


def take(cli, *files, code=1):
    """Imports the files, and returns the outcomes by id and the failures outside the tests as one text."""
    reply = cli.json("import", *files)
    cli("wait", reply["id"], code=code)
    rows = cli.rows("results", reply["id"], "--select", "all,excluded")
    outcomes = {row["nodeid"]: "flaky" if row["flaky"] else row["outcome"] for row in rows}
    return outcomes, "\n".join(failure["message"] for failure in reply["session_failures"])


def session(collected, *lines):
    return "\n".join([HEADER, f"collected {collected} items", *lines, ""])


X_PASSES = session(1, "a.py::x PASSED [100%]", "= 1 passed in 1.00s =")
GTEST = "[==========] Running 2 tests from 1 test suite.\n[ RUN      ] A.B\n[       OK ] A.B (0 ms)\n"
GTEST_END = "[==========] 2 tests from 1 test suite ran. (0 ms total)\n"
CTEST = "Test project /b\n    Start 1: a\n1/2 Test #1: a ....   Passed    0.01 sec\n"
RUNNER = f"{RULE}\nRunning: a.py::x\n{RULE}\n✓ PASSED (1.00s)\n"
NOT_PROVEN = [
    (session(2, "a.py::x PASSED [ 50%]"), "ends before pytest's totals"),
    (session(2, "a.py ."), "ends before pytest's totals"),
    (session(2, "a.py::x PASSED [ 50%]", "= 1 passed, 1 error in 1.00s ="), "does not name"),
    (session(2, "a.py::x PASSED [ 50%]", "!!!! KeyboardInterrupt !!!!", "= 1 passed in 1.00s ="), "KeyboardInterrupt"),
    (session(2, "a.py::x PASSED [ 50%]", "! _pytest.outcomes.Exit: bye !", "= 1 passed in 1.00s ="), "bye"),
    (session(2, "a.py::x PASSED [ 50%]", "INTERNALERROR> OSError", "= 1 passed in 1.00s ="), "INTERNALERROR"),
    (X_PASSES + "Fatal Python error: Segmentation fault\n", "crashed after"),
    (X_PASSES + "##[error]The operation was canceled.\n", "canceled"),
    (f"<testsuite>{case()}<testc", "the rest of the file is lost"),
    (suite(case(), tests=1, errors=1), "does not name"),
    (suite(case() + '<testcase time="0.000"/>', tests=1), "interrupted"),
    (suite(case() + '<testcase classname="pytest" name="internal"><error/></testcase>'), "internal error"),
    ('<testsuites failures="1" name="AllTests"><testcase name="B" status="run"/></testsuites>', "does not name"),
    ('{"failures": 1, "name": "AllTests", "testsuites": []}', "does not name"),
    (RUNNER, "ends before the summary"),
    (f"{RUNNER}Total tests run: 2\nPassed: 1\nTimed out: 1\n", "counts 1 unresolved test"),
    (GTEST, "ends before GoogleTest's totals"),
    (f"{GTEST}{GTEST_END}[  PASSED  ] 1 test.\n", "does not name"),
    (f"{GTEST}{GTEST_END}[  PASSED  ] 2 tests.\n[  FAILED  ] 0 tests, listed below:\n", "outside the tests"),
    (CTEST, "ends before ctest's totals"),
    (f"{CTEST}50% tests passed, 1 tests failed out of 2\n", "does not name"),
    (f"{CTEST}100% tests passed, 0 tests failed out of 1\n", "stopped early"),
]


def test_passes_alone_do_not_make_a_job_green(cli, project):
    for text, why in NOT_PROVEN:
        outcomes, said = take(cli, project.put("input", text))
        assert set(outcomes.values()) <= {"passed"} and why in said, text


def test_a_report_that_a_killed_process_left_in_a_folder_is_not_passed_over(cli, project):
    project.put("reports/a.xml", suite(case()))
    project.put("reports/coverage.xml", "<coverage/>")
    take(cli, "reports", code=0)
    for rest in "", "<testsuite><testc":
        project.put("reports/b.xml", rest)
        assert "b.xml" in take(cli, "reports")[1]


def test_a_whole_retry_clears_a_killed_job(cli, project):
    assert take(cli, project.put("killed.log", session(1, "a.py::x ")))[0] == {"a.py::x": "error"}
    cli("import", project.put("again.log", X_PASSES), "--into", 1)
    cli("wait", 1)


@pytest.mark.parametrize(
    "ending",
    [
        "Fatal Python error: Aborted",
        "FAILED [ 66%]\n!!!!! stopping after 1 failures !!!!!\n= 1 failed, 1 passed in 1.00s =",
    ],
)
def test_pytorchs_fresh_processes_finish_a_job(cli, project, ending):
    skipping = "stepcurrent: skipping 1 already run items."
    first = session(3, "a.py::w PASSED [ 33%]", f"a.py::x {ending}")
    retry = session(3, skipping, "a.py::x PASSED [100%]", "= 1 passed, 2 deselected in 1.00s =")
    rest = session(3, skipping, "a.py::y PASSED [100%]", "= 1 passed, 2 deselected in 1.00s =")
    outcomes = {"a.py::w": "passed", "a.py::x": "flaky", "a.py::y": "passed"}
    assert take(cli, project.put("ci.log", first + retry + rest), code=0) == (outcomes, "")
    assert "not run" in take(cli, project.put("ci.log", first + retry))[1].replace("have ", "")


@pytest.mark.plugin
def test_words_that_tests_print_are_decided_by_pytests_own_account(cli, project):
    project.tests(
        """
        @pytest.fixture
        def says(request):
            yield
            print(request.param)
        @pytest.mark.parametrize("says", ["\\nFAILED", "SKIPPED", "\\nERROR", "\\nRERUN"], indirect=True, ids="abcd")
        def test_good(says): print("hi")
        @pytest.mark.parametrize("says", ["\\nPASSED"], indirect=True, ids="a")
        def test_bad(says): assert False
    """
    )
    expected = {f"test_a.py::test_good[{name}]": "passed" for name in "abcd"} | {"test_a.py::test_bad[a]": "failed"}
    assert take(cli, project.put("ci.log", pytest_output(cli, project, "-vs", "-rN"))) == (expected, "")
    outcomes, said = take(cli, project.put("ci.log", pytest_output(cli, project, "-vs", "-rN", "--tb=no")))
    assert outcomes == expected | {"test_a.py::test_good[a]": "missed", "test_a.py::test_bad[a]": "missed"}
    assert "does not tell which is pytest's" in said


def announce(backend, method="env"):
    return f"Running distributed tests for the {backend} backend with {method} init_method\n"


def test_only_a_retry_makes_a_failure_flaky(cli, project):
    fails, other = case("<failure/>"), case(name="test_x")
    x_fails = session(1, "a.py::x FAILED [100%]", "= 1 failed in 1.00s =")
    for number, files in enumerate(
        [
            {"dist-gloo-init-env/1.xml": suite(fails), "dist-gloo-init-file/2.xml": suite(case())},
            {"namesakes.xml": suite(fails + case())},
            {"cuda.xml": suite(other + fails), "cpu.xml": suite(other + case())},
            {"ci.log": announce("gloo") + x_fails + announce("gloo", "file") + X_PASSES},
        ]
    ):
        outcomes, _ = take(cli, *(project.put(f"{number}/{name}", text) for name, text in files.items()))
        assert "failed" in outcomes.values() and "flaky" not in outcomes.values(), files
    log = project.put("ci.log", announce("nccl") + x_fails + X_PASSES)
    assert take(cli, log, code=0)[0] == {"a.py::x[nccl]": "flaky"}


def test_a_test_is_one_for_each_backend(cli, project):
    def report(body):
        return suite(f'<testcase classname="a" name="x">{body}</testcase>')

    expected = {"a.py::x[nccl]": "failed", "a.py::x[gloo]": "passed", "a.py::x": "passed"}
    for folder in ("dist-nccl-init-env", "dist-gloo-init-env", "dist-gloo-init-file", "dist-packages"):
        project.put(f"reports/{folder}/a/1.xml", report("<failure/>" if "nccl" in folder else ""))
    assert take(cli, "reports") == (expected, "")
    x_fails = session(1, "a.py::x FAILED [100%]", "= 1 failed in 1.00s =")
    stored = "Test results will be stored in test-reports/{}/a/1.xml\n".format
    for parts in (
        [announce("nccl"), announce("gloo"), "Running a 1/1 ... [2026-01-01 00:00:00]\n"],
        [stored("dist-nccl-init-env"), stored("dist-gloo"), stored("python-pytest")],
    ):
        log = parts[0] + x_fails + parts[1] + X_PASSES + parts[2] + X_PASSES
        assert take(cli, project.put("ci.log", log)) == (expected, "")


def test_googletests_log_has_the_results_of_its_report(cli, project):
    command = [DOUBLES / "blas-test", "--gtest_filter=Gemm.*:Half/*:NoDevice.*", "--gtest_color=yes"]
    done = subprocess.run([*command, "--gtest_output=xml"], cwd=project.root, env=cli.env, capture_output=True)
    log = project.put("ci.log", prefixed("12:00:00 [gpu] ", done.stdout.decode()))
    expected = take(cli, "test_detail.xml", "--program", "blas-test")
    assert take(cli, log, "--program", "blas-test") == expected
    assert set(expected[0].values()) == {"passed", "failed", "skipped", "error", "excluded"}
    assert cli.results(1)["Gemm.Fails"]["message"] == cli.results(2)["Gemm.Fails"]["message"]


def test_rerun_failed_gives_a_googletest_log_to_the_one_program(cli, project):
    log = project.put("console.log", "[ RUN      ] Gemm.Fails\n[  FAILED  ] Gemm.Fails (0 ms)\n")
    cli("run", "--gtest", DOUBLES / "blas-test", "--rerun-failed", log, "--retries", 0, code=1)
    assert cli.outcomes() == {"Gemm.Fails": "failed"}


def test_googletests_namesakes_crashes_and_nameless_cases(cli, project):
    log = project.put("t.log", f"{GTEST}[ RUN      ] A.B\nno newline")
    assert take(cli, log)[0] == {"t::A.B": "passed", "t::A.B#2": "failed"}
    test = '{"name": "B", "status": "RUN", "classname": "A"}'
    nameless = '{"name": "", "status": "RUN", "failures": [{"failure": "t.cc:1\\n2 handles are open"}]}'
    suites = f'{{"testsuite": [{test}, {test}]}}  {{"name": "NonTestSuiteFailure", "testsuite": [{nameless}]}}'
    outcomes, said = take(cli, project.put("t.json", f'{{"name": "AllTests", "testsuites": [{suites}]}}'))
    assert outcomes == {"t::A.B": "passed", "t::A.B#2": "passed"} and "2 handles are open" in said


def test_ctests_log_has_the_results_of_its_report(cli, project):
    project.put(
        "CTestTestfile.cmake",
        """
        add_test(twin sh -c "echo '[  FAILED  ] A.B (0 ms)'; exit 1")
        add_test(twin true)
        add_test("a b." sh -c "kill -SEGV $$")
        add_test(skips false)
        add_test(off true)
        add_test(gone nonesuch)
        set_tests_properties(skips PROPERTIES SKIP_RETURN_CODE 1)
        set_tests_properties(off PROPERTIES DISABLED 1)
    """,
    )
    outcomes = {"twin": "failed", "twin[2]": "passed", "a b.": "failed", "skips": "skipped", "off": "excluded"}
    expected = {f"ctest::{name}": outcome for name, outcome in (outcomes | {"gone": "error"}).items()}
    for number, option in enumerate(["-V", "--output-on-failure"], 1):
        done = subprocess.run(
            ["ctest", "-j2", option, "--output-junit", "r.xml"], cwd=project.root, capture_output=True
        )
        assert take(cli, project.put("ci.log", done.stdout + done.stderr)) == (expected, "")
        assert "A.B" in cli.json("show", number, "ctest::twin")["attempts"][0]["traceback"]
    assert take(cli, "r.xml") == (expected, "") and cli.results(1)["a b."]["cause"] == "SIGSEGV"
    assert take(cli, project.put("ci.log", f"{CTEST}    Start 2: b\n"))[0]["ctest::b"] == "error"


def test_catch2_counts_assertions_and_writes_allowed_failures_twice(cli, project):
    results = {
        ("global", "a.b/c"): '<failure message="x==2">\nFAILED:\n  CHECK( x==2 )\nat c.cc:4\n</failure>',
        ("global", "may"): '<skipped message="TEST_CASE tagged with !mayfail"/><failure/>',
        ("global", "skips"): '<skipped type="SKIP"/>',
        ("Pool", "fills"): "",
    }
    cases = "".join(f'<testcase classname="c.{a}" name="{b}">{text}</testcase>' for (a, b), text in results.items())
    report = project.put("r.xml", suite(cases, name="c", hostname="tbd", tests=9, failures=2))
    expected = {"c::a.b/c": "failed", "c::may": "xfailed", "c::skips": "skipped", "c::Pool.fills": "passed"}
    assert take(cli, report) == (expected, "") and cli.results()["a.b/c"]["message"] == "CHECK( x==2 )"
