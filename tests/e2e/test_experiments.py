"""Bisections and diagnostic runs: steering them, and running them beside a run that counts."""

import json
import subprocess
import time

import pytest
from harness import PATIENCE, Kfd, eventually, window

OK = ("--smoke-command", "true")
VICTIM, POLLUTER = "test_a.py::test_victim", "test_a.py::test_n[2]"
# After three controls the trials have 4, 2 and 1 earlier tests, so the gate holds the fifth. Five more confirm.
POLLUTED = """
    SEEN = set()
    @pytest.mark.parametrize("i", range(4))
    def test_n(i): SEEN.add(i)
    def test_victim():
        if len(SEEN) == 2:
            once("held")
            gate()
        assert 2 not in SEEN
"""


@pytest.fixture
def bisect_halfway(cli, project):
    """Runs a campaign with the given options, and returns the client of a bisection that is in its fifth trial."""
    clients = []

    def start(*options):
        project.tests(POLLUTED)
        cli.run("--retries", 0, *options, code=1)
        clients.append(cli.start("bisect", "--json", 1, VICTIM, stdout=subprocess.PIPE))
        eventually((project.root / "held").exists)
        return clients[-1]

    yield start
    for client in clients:
        client.kill()
        client.wait()


def answer_of(client):
    return json.loads(client.communicate(timeout=PATIENCE)[0])


def states(cli, *runs):
    return [cli.json("status", f"1:{run}")["state"] for run in runs]


def submit_until_gate(cli, project, *options):
    """Leaves run 1 in test_waits. A rerun of test_fails waits at the same gate."""
    project.tests("""
        def test_quick(): assert False
        def test_fails(): assert not once("failed") and gate()
        def test_waits(): gate()
    """)
    cli.submit("--retries", 0, *options)
    eventually(lambda: cli.json("status", 1)["counts"]["failed"] == 2 and "test_waits" in project.names_ran())


def test_set_changes_only_when_and_where_a_bisection_runs(cli, project, bisect_halfway):
    Kfd(cli, 2)
    client = bisect_halfway(*OK)
    for options in (
        ["--jobs", 2],
        ["--retries", 2],
        ["--timeout", "1s"],
        ["--exclude", POLLUTER],
        ["--num-gpus", 2],
        ["--priority", 1, "--jobs", 2],
    ):
        assert "bisection" in cli("set", 1, *options, code=2).stderr
    for options in (["--window", "always"], ["--timezone", "Asia/Tokyo"], ["--priority", 1], ["--gpu-ids", 1]):
        cli("set", 1, *options)
    assert cli.json("status", "1:2")["schedule"]["timezone"] == "Asia/Tokyo"
    project.open_gate()
    assert answer_of(client)["polluters"] == [POLLUTER]
    assert project.ran()[-1]["gpu"] == "1"


def test_a_trial_longer_than_every_window_ends_the_bisection(cli, bisect_halfway):
    client = bisect_halfway()
    cli("pause", 1, "--now")
    now = int(time.time())
    cli("set", 1, *window(now + 2, now + 8))
    cli("resume", 1)
    answer = answer_of(client)
    assert (answer["result"], answer["polluters"]) == ("inconclusive", []) and "window" in answer["summary"]
    assert states(cli, 2) == ["completed"]


def test_a_bisection_is_one_run_and_survives_a_pause_and_a_crash(cli, project, bisect_halfway):
    def trials():
        return project.names_ran().count("test_victim") - 1

    client = bisect_halfway()
    cli("pause", 1, "--now")
    assert states(cli, 2) == ["paused"]
    cli("resume", 1)
    eventually(lambda: trials() == 6)
    client.kill()
    cli.kill_daemon()
    eventually(lambda: not cli.processes())
    project.open_gate()
    cli("wait", "1:2", code=None)
    _, bisection = cli.json("report", 1)["runs"]
    assert (bisection["state"], bisection["bisection"]["polluters"]) == ("completed", [POLLUTER])
    assert POLLUTER in cli.json("status", "1:2")["detail"]
    assert trials() == 11 + 2  # only the fifth began again
    verdicts = [(row["run"], row["outcome"]) for row in cli.attempts("test_victim") if row["outcome"] != "interrupted"]
    assert verdicts == [(1, "failed")] + [(2, {"P": "passed", "F": "failed"}[sign]) for sign in "PPPFPFPFPFF"]
    assert cli.outcomes("1:2")["test_victim"] == "failed"
    assert cli.json("rerun", 1)["run"] == 3


def test_a_bisection_keeps_its_gpu_between_trials(cli, project, bisect_halfway):
    Kfd(cli, 1)
    client = bisect_halfway(*OK, "--priority", 1)
    project.tests("def test_behind(): pass", "test_b.py")
    behind = cli.submit(*OK, "test_b.py")
    project.open_gate()
    assert answer_of(client)["polluters"] == [POLLUTER]
    cli("wait", behind)
    assert project.names_ran()[-1] == "test_behind"
    # Had it held the GPU even without running a test, it would have checked it.
    last_trial = max(event["seq"] for event in cli.rows("log", 1) if event["type"] == "attempt_finished")
    assert min(event["seq"] for event in cli.rows("log", behind) if event["type"] == "health") > last_trial


def test_a_bisection_runs_beside_the_first_run(cli, project):
    Kfd(cli, 2)
    project.tests(POLLUTED)
    project.tests("def test_waits(): gate('last')", "test_b.py")
    project.open_gate()
    cli.submit(*OK, "--retries", 0)
    eventually(lambda: "test_waits" in project.names_ran())
    assert cli.json("bisect", 1, VICTIM)["polluters"] == [POLLUTER]
    assert states(cli, 1, 2) == ["running", "completed"] and project.ran()[-1]["gpu"] == "1"
    project.open_gate("last")
    counts = cli.json("wait", 1, code=1)["counts"]
    assert (counts["passed"], counts["failed"]) == (5, 1)
    assert project.names_ran().count("test_waits") == 1


def test_a_campaign_steers_all_its_live_runs_and_a_run_only_itself(cli, project):
    Kfd(cli, 2)
    submit_until_gate(cli, project, *OK)
    cli("rerun", 1, "--diagnostic", "test_a.py::test_fails")
    eventually(lambda: states(cli, 1, 2) == ["running", "running"])
    assert "still live" in cli("rerun", 1, code=2).stderr
    status = cli.json("status", 1)
    assert (status["kind"], status["progress"]["run"]) == ("primary", 1)
    cli("pause", "1:2", "--now")
    assert states(cli, 1, 2) == ["running", "paused"]
    cli("resume", "1:2")
    eventually(lambda: states(cli, 1, 2) == ["running", "running"])
    cli("pause", 1, "--now")
    assert states(cli, 1, 2) == ["paused", "paused"]
    cli("resume", "1:1")
    eventually(lambda: states(cli, 1, 2) == ["running", "paused"])
    cli("pause", "1:1", "--now")
    cli("resume", 1)
    eventually(lambda: states(cli, 1, 2) == ["running", "running"])
    cli("cancel", "1:2")
    assert states(cli, 1, 2) == ["running", "cancelled"]
    cli("rerun", 1, "--diagnostic", "test_a.py::test_fails")
    cli("cancel", 1)
    assert states(cli, 1, 3) == ["cancelled", "cancelled"]


def test_a_campaign_with_any_live_run_is_not_removed(cli, project):
    def assert_kept():
        assert "still live" in cli("remove", 1, code=2).stderr
        cli("prune", "--keep", 0)
        assert [campaign["id"] for campaign in cli.rows("list")] == [1]

    submit_until_gate(cli, project)
    cli("pause", 1, "--now")
    cli("rerun", 1, "--diagnostic", "test_a.py::test_quick")
    cli("wait", "1:2", code=1)
    assert cli.json("status", 1)["state"] == "paused"
    assert_kept()
    cli("rerun", 1, "--diagnostic", "test_a.py::test_fails")
    cli("cancel", "1:1")
    assert_kept()
    cli("cancel", 1)
    cli("prune", "--keep", 0)
    assert cli.rows("list") == []
