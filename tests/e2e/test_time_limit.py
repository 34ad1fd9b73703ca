"""--time-limit, and where its outcome not_run goes. The simulator has GPUs, queues and restarts under a limit."""

import xml.etree.ElementTree as xml

from harness import SANITIZED, closed_window, is_alive

BATCH_MODE = None
LIMIT = ("--time-limit", "6s" if SANITIZED else "3s", "--order", "usual")
TESTS = """
def test_ok(): pass
def test_bad(): assert 1 == 2
def test_long():
    if os.environ.get("SLOW"):
        gate()
def test_known(): assert False
def test_last(): pass
"""


def test_a_limit_keeps_failures_and_the_rest_is_neither_lost_nor_fixed(cli, project, scratch):
    project.tests(TESTS)
    cli.run("--series", "s", "--retries", 0, code=1)
    night = cli.run("--series", "s", "--env", "SLOW=1", *LIMIT)
    expected = {"test_ok": "passed", "test_bad": "failed"}
    expected |= dict.fromkeys(["test_long", "test_known", "test_last"], "not_run")
    assert cli.outcomes(night) == expected and not is_alive(project.ran()[-1]["pid"])
    assert cli.history("test_long", night) == [("interrupted", "time_limit")]
    status = cli.json("status", night)
    assert (status["state"], status["not_run"], status["pending"], status["unfinished"]) == ("completed", 3, 0, None)
    assert "3 not run" in cli("status", night).stdout and "test_a.py::test_last" in cli("report", night).stdout
    baseline = cli.json("wait", night)["baseline"]
    assert baseline["lost"] == baseline["unexpected_passes"] == baseline["regressions"] == []

    junit = cli("report", night, "--format", "junit").stdout
    assert [skip.get("type") for skip in xml.fromstring(junit).iter("skipped")] == ["not_run"] * 3
    for name, text in ("out.xml", junit), ("out.jsonl", cli("export", night).stdout):
        (scratch / name).write_text(text)
        assert cli.outcomes(cli("import", scratch / name).stdout.strip()) == expected

    # The known failure is not new when it gets its turn again.
    cli.run("--series", "s", "--retries", 0)
    project.open_gate()
    cli("rerun", night, "--select", "not_run", "--retries", 0)
    cli("wait", night)
    assert cli.outcomes(night) == {**expected, "test_long": "passed", "test_known": "failed", "test_last": "passed"}
    cli("invalidate", f"{night}:2", "--reason", "to rebuild the latest view")
    assert cli.outcomes(night) == expected


def test_a_run_that_waits_until_its_limit_fails(cli, project):
    project.tests("def test_ok(): pass")
    campaign = cli.submit("--time-limit", "0.5s", *closed_window())
    assert "no test ran" in cli("wait", campaign, code=1).stdout
    assert len(list(xml.fromstring(cli("report", campaign, "--format", "junit").stdout).iter("error"))) == 1
    cli("wait", campaign, "--baseline", project.put("last.jsonl", cli("export", campaign).stdout), code=1)


def test_a_known_collection_error_is_no_test_that_ran(cli, project):
    project.tests("def test_long(): gate()")
    project.put("test_broken.py", "import absent_module")
    known = project.put("known.txt", "test_broken.py\n")
    campaign = cli.run(*LIMIT, code=1)
    [failure] = cli.json("wait", campaign, "--baseline", known, code=1)["baseline"]["new_session_failures"]
    assert "no test ran" in failure


def test_the_limit_counts_the_before_command_and_ends_it(cli, project):
    project.tests("def test_ok(): pass")
    campaign = cli.run("--time-limit", "0.3s", "--before-command", "sleep 1000", code=1)
    assert "time limit" in cli.results(campaign)["before-command"]["message"]
    # Tests stop an eighth before the limit, so this command leaves them no time.
    cli.run("--time-limit", "2.4s", "--before-command", "sleep 2.05", code=1)
    assert not project.ran()
