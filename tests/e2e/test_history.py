"""Importing results, and telling flaky from broken from polluted."""

import json
import subprocess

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
    assert "test_d began" in cli("import", log).stderr
    assert summary(cli, log) == {
        "test/test_c.py::T::test_a": ("passed", 1, False),
        "test/test_c.py::T::test_b": ("passed", 3, True),
        "test/test_c.py::T::test_c": ("failed", 1, False),
    }


def test_a_folder_of_pytorchs_reports_merges_by_time(cli, project):
    case = """<testsuite timestamp="2026-01-01T00:00:0{}">
        <testcase classname="T" name="test_x" file="inductor/test_c.py">{}</testcase></testsuite>"""
    project.put("reports/z.xml", case.format(1, '<rerun message="a"/><failure message="b"/>'))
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


def test_flaky_is_not_fixed_or_broken_and_a_baseline_hides_the_known(cli, project):
    source = """
        class T(unittest.TestCase):
            def test_coin(self): assert not once("a")
            def test_fixed(self): assert {}
            def test_known(self): assert False
    """
    project.tests(source.format(False))
    cli.run("--retries", 0, code=1)
    cli("run", "--python", PYTHON, "--retries", 0, "--baseline", 1)
    assert cli.json("wait", 1, "--baseline", 2, code=1)["baseline"]["new_failures"] == ["test_a.py::T::test_coin"]
    project.tests(source.format(True))
    cli.run("--retries", 0, code=1)
    assert [(row["nodeid"], row["passes"], row["failures"]) for row in cli.rows("flaky")] == [
        ("test_a.py::T::test_coin", 1, 1)
    ]
    assert json.loads(cli("flaky", "--format", "disabled-tests").stdout) == {"test_coin (__main__.T)": ["", ["linux"]]}
    assert cli("flaky", "--format", "issue").stdout.startswith("DISABLED test_coin (__main__.T)\n\nPlatforms: linux")
    assert [past["outcome"] for past in cli.json("show", 3, "test_a.py::T::test_fixed")["history"]] == [
        "passed",
        "failed",
        "failed",
    ]
    assert cli.json("compare", 3, 2, code=1)["regressed"] == ["test_a.py::T::test_fixed"]


@pytest.mark.parametrize(
    "passes_if, result, polluters",
    [
        ("5 not in SEEN", "found", [5]),
        ("not {1, 3} <= SEEN", "found", [0, 1, 2, 3]),
        ("False", "fails_alone", []),
        ("not once('a')", "not_reproduced", []),
    ],
)
def test_bisect(cli, project, passes_if, result, polluters):
    project.tests(
        f"SEEN = set()\n@pytest.mark.parametrize('i', range(8))\ndef test_n(i): SEEN.add(i)\n"
        f"def test_victim(): assert {passes_if}"
    )
    cli.run("--retries", 1, code=None)
    before = cli.outcomes()
    assert ("campaign bisect 1" in cli("report").stdout) == (result != "fails_alone")
    answer = cli.json("bisect", 1, "test_a.py::test_victim")
    assert (answer["result"], answer["polluters"]) == (result, [f"test_a.py::test_n[{i}]" for i in polluters])
    assert cli.outcomes() == before
    if polluters:
        assert subprocess.run(answer["repro"], shell=True, env=cli.env, capture_output=True).returncode == 1
