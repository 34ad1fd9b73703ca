"""Windows, the ETA, notifications and the live view."""

import glob
import json
import subprocess
import time

import pytest
from harness import SANITIZED, eventually, is_alive, seconds_of, window

FAKETIME = glob.glob("/usr/lib/*/faketime/libfaketimeMT.so.1")


def test_the_repeated_hour_opens_twice(cli):
    openings = cli.rows(
        "schedule", "--window", "01:30-01:45", "--timezone", "America/Chicago", "--from", "2026-11-01", "--count", 3
    )
    assert [opening["open"] for opening in openings] == [
        "2026-11-01T06:30:00Z",
        "2026-11-01T07:30:00Z",
        "2026-11-02T07:30:00Z",
    ]


def test_closing_interrupts_at_no_cost_and_ignore_window_runs_on(cli, project):
    project.tests("def test_long(): gate()")
    cli.submit("--retries", 0)
    eventually(project.ran)
    now = int(time.time())
    cli("set", 1, *window(now - 60, now + 3))
    status = cli.reach("waiting", "window_closed")
    assert not is_alive(project.ran()[0]["pid"]) and "--ignore-window" in status["detail"]
    project.open_gate()
    cli("resume", "--ignore-window")
    cli("wait")
    assert cli.history("test_long") == [("interrupted", "window"), ("passed", None)]


def test_a_node_longer_than_the_longest_window_times_out(cli, project):
    project.tests("def test_endless(): time.sleep(600)")
    cli.submit("--window", "Mon 00:00-00:00:01")
    now = int(time.time())
    cli("set", 1, *window(now + 3, now + 15))
    cli("wait", code=1)
    assert cli.history("test_endless") == [("timedout", "window")]


def test_history_holds_back_what_would_overrun_and_the_eta_knows_the_windows(cli, project):
    report = """<testsuite><testcase classname="test_a" name="test_quick" time="0"/>
        <testcase classname="test_a" name="test_slow" time="7200"/></testsuite>"""
    cli("import", project.put("past.xml", report))
    project.tests("def test_quick(): pass\ndef test_slow(): pass")
    now = int(time.time())
    cli.submit(*window(now - 3 * 3600, now + 600))
    status = cli.reach("waiting", "window_closed")
    assert project.names_ran() == ["test_quick"] and "nothing fits" in status["detail"]
    assert seconds_of(status["eta"]["finish"]["fast"]) > now + 21 * 3600
    cli("set", 2, "--window", "always")
    cli("wait")


@pytest.mark.skipif(not FAKETIME or SANITIZED, reason="needs libfaketime")
def test_a_step_of_the_clock_is_noticed(cli, project):
    clock = project.put("clock", "@2027-01-01 12:00:00")
    cli(
        "daemon",
        "start",
        env={
            "LD_PRELOAD": FAKETIME[0],
            "FAKETIME_TIMESTAMP_FILE": str(clock),
            "FAKETIME_NO_CACHE": "1",
            "FAKETIME_DONT_FAKE_MONOTONIC": "1",
            "NO_FAKE_STAT": "1",
        },
    )
    project.many(1)
    cli.submit("--window", "22:00-23:00")
    cli.reach("waiting", "window_closed")
    project.put("later", "@2027-01-01 22:30:00").rename(clock)
    cli("wait")


def test_a_notifier_that_fails_or_hangs_harms_nothing(cli, project):
    project.many(1)
    cli.run("--notify-command", "cat >>told; [ -e hung ] || { touch hung; sleep 600; }; exit 7", "--log-file", "my.log")
    told = project.root / "told"
    eventually(
        lambda: (
            told.exists()
            and '"completed"' in told.read_text()
            and "--notify-command failed: exit 7" in cli("log").stdout
        )
    )
    assert [json.loads(line)["state"] for line in told.read_text().splitlines()] == [
        "discovering",
        "running",
        "completed",
    ]
    eventually(lambda: "passed   test_a.py::test_n[0]" in (project.root / "my.log").read_text())


def test_a_stream_resumes_across_a_crash_without_gap_or_repeat(cli, project):
    project.many(6, "i == 3 and gate()")
    cli.submit()
    watcher = cli.start("watch", "--json", "--from", 0, stdout=subprocess.PIPE, text=True)
    eventually(lambda: len(project.ran()) == 4)
    cli.kill_daemon()
    project.open_gate()
    assert [json.loads(line) for line in watcher.communicate()[0].splitlines()] == cli.rows("log")


def test_the_live_view_in_a_terminal(cli, project, terminal):
    project.tests(f"def test_bad(): raise ValueError('x=12\\x1b[2J')\ndef test_{'long_' * 30}name(): gate()")
    cli.submit("--retries", 0)
    terminal.start(f"{cli.binary} watch; echo exit $?; read line")
    shown = terminal.screen("long_name ")
    assert "50%" in shown and "1 failed" in shown and r"ValueError: x=12\x1b[2J" in shown and "/ 5m 00s" in shown
    terminal.tmux("resize-window", "-x", "50")
    eventually(
        lambda: any(
            line.startswith("[#") and line.endswith("1/2") for line in terminal.tmux("capture-pane", "-p").splitlines()
        )
    )
    cli("daemon", "stop")
    terminal.screen("daemon is not running")
    project.open_gate()
    cli("daemon", "start")
    assert (
        "completed" in terminal.screen("exit 0")
        and terminal.tmux("display", "-p", "#{alternate_on}#{cursor_flag}") == "01\n"
    )
