"""`run --ci` from a signal to the end, the files of `run`, and the daemon that a job starts."""

import json
import os
import signal
import subprocess
import time
from pathlib import Path
from xml.etree import ElementTree

from harness import PYTHON, SANITIZED, eventually, is_alive

BATCH_MODE = None
FILES = ("--junit", "out/results.xml", "--export", "out/results.jsonl")
MARKS = {"RUNNER_TRACKING_ID": "github_1", "JENKINS_NODE_COOKIE": "cookie", "BUILD_ID": "7"}
UNFINISHED = {"unfinished": ["error"]}


def start_job(cli, *options, marks=None):
    return subprocess.Popen(
        cli.command("run", "--ci", "--python", PYTHON, *FILES, *options),
        env={**cli.env, **(marks or {})},
        cwd=cli.project.root,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
    )


def cases(project):
    report = ElementTree.parse(project.root / "out/results.xml")
    return {
        case.get("name"): [child.tag for child in case if child.tag in ("failure", "error", "skipped")]
        for case in report.iter("testcase")
    }


def exported(project, kind):
    records = map(json.loads, (project.root / "out/results.jsonl").read_text().splitlines())
    return [record for record in records if record["type"] == kind]


def pid_in(project, name):
    return int(eventually(lambda: (project.root / name).exists() and (project.root / name).read_text()))


def marked(cli):
    def has_mark(pid):
        try:
            variables = Path(f"/proc/{pid}/environ").read_bytes().split(b"\0")
        except OSError:
            return False
        return {b"RUNNER_TRACKING_ID=github_1", b"JENKINS_NODE_COOKIE=cookie"} & set(variables)

    return list(filter(has_mark, cli.processes()))


def test_an_abort_leaves_the_files_and_no_test_and_spares_another_job(cli, project):
    project.tests("""
        def test_ok(): assert os.environ["BUILD_ID"] == "7"
        def test_bad(): assert False
        def test_deaf():
            signal.signal(signal.SIGINT, signal.SIG_IGN)
            signal.signal(signal.SIGTERM, signal.SIG_IGN)
            (HERE / "pid").write_text(str(os.getpid()))
            gate("never")
        def test_unreached(): pass
    """)
    project.tests("def test_other(): assert 'BUILD_ID' not in os.environ", "test_b.py")
    job = start_job(cli, "test_a.py", marks=MARKS)
    test = pid_in(project, "pid")
    daemon, other = cli.daemon_pid(), cli.submit("test_b.py", env=MARKS)
    assert marked(cli) == [job.pid]
    job.stdout.close()
    began = time.monotonic()
    job.send_signal(signal.SIGHUP)
    job.send_signal(signal.SIGTERM)
    assert job.wait() == 128 + signal.SIGHUP
    assert SANITIZED or time.monotonic() - began < 5
    eventually(lambda: not is_alive(test), 2)
    expected = {"test_ok": [], "test_bad": ["failure"], "test_deaf": ["skipped"], "test_unreached": ["skipped"]}
    assert cases(project) == {**expected, **UNFINISHED}
    assert [record["nodeid"] for record in exported(project, "result")] == ["test_a.py::test_ok"]
    assert sorted(os.listdir(project.root / "out")) == ["results.jsonl", "results.xml"]
    cli("wait", other)
    assert (cli.daemon_pid(), cli.json("status", 1)["state"]) == (daemon, "cancelled")


def test_a_job_outlasts_a_daemon_and_a_killed_one_leaves_nothing(cli, project):
    project.tests("def test_long(): gate('never')")
    project.put("out/results.xml", '<testsuite><testcase name="of_the_last_job"/></testsuite>')
    stale_export = project.put("out/results.jsonl", "{}\n")
    with start_job(cli) as job:
        eventually(project.ran)
        cli.kill_daemon()
        eventually(lambda: len(project.ran()) == 2)
        job.send_signal(signal.SIGSTOP)
        cli.kill_daemon()
        job.kill()
    assert cases(project) == UNFINISHED and not stale_export.exists()
    assert cli.json("wait", 1, code=3, env=MARKS)["state"] == "cancelled"
    eventually(lambda: not cli.processes())
    assert len(project.ran()) == 2 and not (cli.home / "stopped").exists()


def test_a_killed_job_ends_its_before_command(cli, project):
    with start_job(cli, "--before-command", "echo $$ > pid; exec sleep 100") as job:
        command = pid_in(project, "pid")
        job.kill()
    cli.reach("cancelled")
    eventually(lambda: not is_alive(command), 10)


def test_an_abort_before_the_campaign_exists(cli, project):
    python = project.put(
        "python", f'#!/bin/sh\necho $$ > pid\nuntil [ -e open ]; do sleep 0.02; done\nexec {PYTHON} "$@"\n'
    )
    python.chmod(0o755)
    project.tests("def test_ok(): pass")
    with start_job(cli, "--python", python) as job:
        pid_in(project, "pid")
        job.send_signal(signal.SIGINT)
        assert job.wait() == 130
    project.open_gate()
    eventually(lambda: [status["state"] for status in cli.rows("list", "--no-sizes")] == ["cancelled"])
    assert cases(project) == UNFINISHED and not project.ran()


def test_a_halt_ends_the_job_and_its_campaign(cli, project):
    said = cli("run", "--ci", "--json", "--python", PYTHON, *FILES, code=3).stdout
    assert json.loads(said)["reason"] == "no_tests"
    assert cases(project) == UNFINISHED and cli.json("status")["state"] == "cancelled"


def test_without_ci_a_signal_writes_the_files_and_the_campaign_goes_on(cli, project):
    project.tests("def test_long(): gate()")
    client = cli.start("run", "--python", PYTHON, *FILES, stdout=subprocess.DEVNULL)
    eventually(project.ran)
    client.send_signal(signal.SIGTERM)
    assert client.wait() == 143 and cases(project) == {"test_long": ["skipped"], **UNFINISHED}
    project.open_gate()
    cli("wait")


def test_a_bad_path_is_refused_before_anything_is_changed(cli, project):
    kept = project.put("kept.xml", "old")
    for export, problem in [
        ("pytest.ini/a", "Not a directory"),
        (".", "not the name of a file"),
        ("./kept.xml", "both"),
    ]:
        assert problem in cli("run", "--ci", "--junit", kept, "--export", export, code=2).stderr
    assert "--every" in cli("run", "--ci", "--junit", kept, "--series", "s", "--every", "18:00", code=2).stderr
    assert kept.read_text() == "old" and not cli.processes()
