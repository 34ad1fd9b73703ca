"""What a project asks of its runner holds over all of a campaign's processes: reports, coverage and the cache."""

import json
import subprocess
import xml.etree.ElementTree as ET

import pytest
from harness import DOUBLES, PYTHON, closed_window, eventually, with_plugins

pytestmark = pytest.mark.plugin
BATCH_MODE = None

LIBRARY = "".join(f"def {name}():\n    return 1\n" for name in "abc")


def cases_in(path):
    """The tags within each testcase, by its name."""
    return {case.get("name"): [part.tag for part in case] for case in ET.parse(path).iter("testcase")}


def failures_outside(cli):
    return [failure["message"] for failure in cli.json("status")["session_failures"]]


@pytest.mark.parametrize("how", [(), ("--batch-mode", "file", "--jobs", 2)])
def test_junitxml_is_what_pytest_writes(cli, project, how):
    project.put("pytest.ini", "[pytest]\njunit_suite_name = night\njunit_family = xunit1\naddopts = --junit-prefix=gpu")
    project.tests("""
        def test_property(record_property, record_testsuite_property):
            record_property("size", "<1>")
            record_testsuite_property("arch", "gfx")
        class TestKinds:
            def test_fails(self): assert False
            def test_error(self, missing): pass
            @pytest.mark.xfail
            @pytest.mark.parametrize("text", ["a::b", "<&"])
            def test_expected(self, text): assert text == "<&"
    """)
    project.tests("def test_skips(): pytest.skip('no')", "sub/test_b.py")
    subprocess.run([PYTHON, "-m", "pytest", "--junitxml=own.xml"], cwd=project.root, env=cli.env, capture_output=True)
    cli.run(*how, "--retries", 0, "--", "--junitxml=new/out.xml", code=1)

    def essence(name):
        [suite] = ET.parse(project.root / name).getroot()
        return (
            [suite.get(key) for key in ("name", "tests", "failures", "errors", "skipped")],
            [one.attrib for one in suite.iter("property")],
            {
                (*map(case.get, ("classname", "name", "file")), *(one.tag for one in case if one.tag != "system-out"))
                for case in suite.iter("testcase")
            },
        )

    assert essence("new/out.xml") == essence("own.xml")


def test_junitxml_follows_a_crash_and_a_rerun(cli, project):
    project.tests("def test_a():\n    if once('a'): os.abort()\ndef test_b(): pass")
    cli.run("--retries", 0, "--", "--junitxml=out.xml", code=1)
    cases = cases_in(project.root / "out.xml")
    assert (cases["test_a"][0], cases["test_b"]) == ("failure", [])
    cli("submit", "--python", PYTHON, "--collect-only", "--", "--junitxml=out.xml")
    assert cases_in(project.root / "out.xml") == cases
    cli("rerun", 1)
    cli("wait", 1)
    assert cases_in(project.root / "out.xml") == {"test_a": [], "test_b": []}


def test_junitxml_of_an_unfinished_campaign_is_not_green(cli, project):
    report = project.put("out.xml", '<testsuite tests="1" failures="0"/>')
    project.tests("def test_a(): pass\ndef test_b(): once('b'); gate()")
    cli.submit("--", "--junitxml=out.xml")
    eventually(lambda: cli.outcomes().get("test_a") == "passed" and (project.root / "b").exists())
    assert not report.exists()
    cli.kill_daemon()
    cli("cancel", 1)
    cli.reach("cancelled")
    assert cases_in(report) == {"test_a": [], "test_b": ["skipped"], "unfinished": ["error"]}


def test_a_run_without_discovery_leaves_no_earlier_report(cli, project):
    project.many(1)
    project.put("pytest.ini", "[pytest]\naddopts = -q\n  --junitxml=out.xml\n# --csv=kept.csv")
    report, page, kept = (project.put(name, "<testsuite/>") for name in ("out.xml", "out.html", "kept.csv"))
    cli.submit(*closed_window(), "--", "--html", "out.html")
    cli("cancel", 1)
    cli.reach("cancelled")
    assert cases_in(report) == {"unfinished": ["error"]} and not page.exists() and kept.exists()

    report = project.put("out.json", "{}")
    cli("run", "--gtest", DOUBLES / "blas-test", "--", "--gtest_filter=None", "--gtest_output=json:out.json", code=3)
    assert json.loads(report.read_text())["failures"] == 1
    report.write_text("a later campaign's")
    cli("cancel", 2)
    cli.reach("cancelled")
    assert report.read_text() == "a later campaign's"


def test_a_report_that_cannot_be_written_fails_the_campaign(cli, project):
    project.many(1)
    project.put("taken", "")
    cli.run("--jobs", 2, "--", "--junitxml=taken/out.xml", code=1)
    [message] = failures_outside(cli)
    assert "taken/out.xml: Not a directory" in message


@pytest.mark.parametrize("how", [(), ("--batch-mode", "file", "--jobs", 2)])
def test_coverage_is_that_of_all_processes(cli, project, how):
    with_plugins(cli, "pytest_cov")
    project.put("lib.py", LIBRARY)
    project.put(".coveragerc", "[run]\ndata_file = data/measured\nparallel = true\n[report]\nfail_under = 100")
    project.tests("""
        import lib
        def test_a(): assert lib.a() and "COVERAGE_FILE" not in os.environ
        def test_crashes_once():
            if once("crashed"): os.abort()
            lib.b()
    """)
    project.tests("import lib\ndef test_c(): lib.c()", "test_b.py")
    cli.run(*how, "--", "--cov=lib", "--cov-report=xml:cov.xml")
    assert ET.parse(project.root / "cov.xml").getroot().get("line-rate") == "1"
    assert [path.name for path in (project.root / "data").iterdir()] == ["measured"]
    cli.run(*how, "--", "--cov=lib", "-k", "test_a and not crashes", code=1)
    assert failures_outside(cli) == ["coverage: the total of 66.67% is below the required 100%"]


def test_a_rerun_adds_to_the_coverage(cli, project):
    with_plugins(cli, "pytest_cov")
    project.put("lib.py", LIBRARY)
    project.tests("import lib\ndef test_a(): lib.a(); lib.b()\ndef test_c(): assert not once('c'); lib.c()")
    cli.run("--retries", 0, "--", "--cov=lib", "--cov-fail-under=100", code=1)
    assert len(failures_outside(cli)) == 1
    cli("rerun", 1)
    cli("wait", 1)
    assert "coverage is 100.00%" in cli("log", 1).stdout


def test_later_processes_keep_what_the_first_made(cli, project):
    project.put("pytest.ini", "[pytest]\naddopts = --basetemp=scratch --cache-clear\nlog_file = all.log")
    for name in ("scratch/old", "all.log", ".pytest_cache/v/old"):
        project.put(name, "0\n")
    project.tests("""
        import logging
        def test_first(tmp_path, cache):
            assert tmp_path.parent == HERE / "scratch" and os.listdir(tmp_path.parent) != ["old"]
            assert cache.get("old", None) is None
            cache.set("new", 1)
            logging.warning("first")
        def test_crash(): os.abort()
        def test_later(tmp_path, cache):
            assert (HERE / "scratch/test_first0").exists() and cache.get("new", None) == 1
            logging.warning("later")
    """)
    cli.run("--retries", 0, code=1)
    assert cli.outcomes() == {"test_first": "passed", "test_crash": "failed", "test_later": "passed"}
    assert [line.split()[-1] for line in (project.root / "all.log").read_text().splitlines()] == ["first", "later"]
    assert not (project.root / "scratch/old").exists()


def test_last_failed_chooses_the_same_in_each_process(cli, project):
    failed = project.put(".pytest_cache/v/cache/lastfailed", '{"test_a.py::test_a": true, "test_a.py::test_b": true}')
    project.tests("def test_a(): assert not once('a')\ndef test_b(): assert False\ndef test_c(): pass")
    cli.run("--retries", 1, "--", "--lf", code=1)
    assert cli.outcomes() == {"test_a": "passed", "test_b": "failed"}
    assert json.loads(failed.read_text()) == {"test_a.py::test_b": True}


def test_a_failure_that_awaits_its_retry_can_be_waited_for_and_selected(cli, project):
    project.tests("def test_a(): assert (HERE / 'open').exists(), 'too early'\ndef test_b(): gate()")
    cli.submit("--", "--junitxml=out.xml")
    assert cli.json("wait", "--for", "failure", "--from", 0, code=1)["event"]["nodeid"] == "test_a.py::test_a"
    assert cli.outcomes("--select", "unresolved") == {"test_a": "pending"} and "too early" in cli("results").stdout
    cli("cancel", 1)
    cli.reach("cancelled")
    assert cases_in(project.root / "out.xml")["test_a"][0] == "failure"
    project.open_gate()
    cli("rerun", 1)
    cli("wait", 1, code=3)
    assert cases_in(project.root / "out.xml") == {"test_a": [], "test_b": ["skipped"], "unfinished": ["error"]}


def test_a_plugins_report_has_the_tests_of_earlier_processes(cli, project):
    project.put(
        "pytest_reportlog.py",
        """
        import json
        def pytest_addoption(parser): parser.addoption("--report-log")
        def pytest_configure(config): config.pluginmanager.register(Log(config.option.report_log))
        class Log:
            def __init__(self, path): self.path, self.seen = path, {}
            def pytest_runtest_logreport(self, report):
                if report.when == "call": self.seen[report.head_line] = report.outcome
            def pytest_sessionfinish(self):
                with open(self.path, "w") as file: json.dump(self.seen, file)
        """,
    )
    project.tests("def test_a(): pass\ndef test_b(): os.abort()\ndef test_c(): pass")
    options = "--", "-p", "pytest_reportlog", "--report-log=log.json"
    cli.run("--retries", 0, *options, code=1)
    assert json.loads((project.root / "log.json").read_text()) == cli.outcomes()
    cli("rerun", 1)
    cli("wait", 1, code=1)
    assert not (project.root / "log.json").exists()  # The rerun's only process crashed, and the file was run 1's.
    cli.submit("--jobs", 2, *options)
    assert "--report-log cannot be honoured on several slots: use one slot" in cli.reach("halted")["detail"]


def test_an_option_that_runs_no_test_is_refused(cli, project):
    project.put("pytest.ini", "[pytest]\naddopts = --collect-only")
    project.many(1)
    cli.submit()
    assert "use 'campaign submit --collect-only'" in cli.reach("halted")["detail"]
    assert not project.ran()


@pytest.mark.parametrize("form", ["xml", "json"])
def test_googletests_report_reads_back_as_the_same_results(cli, project, form):
    program = DOUBLES / "blas-test"
    options = "--gtest_filter=Gemm.*:Half/*", f"--gtest_output={form}:reports/"
    cli("run", "--gtest", program, "--retries", 0, "--", *options, code=1)
    cli("import", project.root / f"reports/blas-test.{form}")
    live, read_back = (cli.outcomes(campaign, "--select", "all,excluded") for campaign in (1, 2))
    assert live == read_back and {"passed", "failed", "skipped", "excluded"} == set(live.values())
