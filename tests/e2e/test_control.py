"""The command line, the daemon's life, and steering a run."""

import os
import re
import signal
import sqlite3
import subprocess

import pytest
from harness import DOUBLES, PYTHON, eventually, is_alive, needs_root
from namespace import namespace


def test_every_command_has_help_with_examples(cli):
    commands = re.findall(r"^  (\w+) {2,}[A-Z]", cli("--help-all").stdout, re.M)
    assert len(commands) >= 33
    for command in commands:
        assert f"Examples:\n  campaign {command}" in cli(command, "--help").stdout
    assert "'status'" in cli("statsu", code=2).stderr and "--timeout?" in cli("submit", "--timout", 1, code=2).stderr
    assert not cli.home.exists()


def test_the_short_help_has_what_is_common_and_points_to_the_rest(cli):
    for words, entry, common, rare in [
        ([], r"^  (\w+) {2,}[A-Z]", {"run", "status", "report"}, "invalidate"),
        (["run"], r"^  (?:-\w, )?--([\w-]+)", {"timeout", "num-gpus"}, "on-trip"),
        (["rerun"], r"^  (?:-\w, )?--([\w-]+)", {"timeout", "select"}, "on-trip"),
        (["set"], r"^  (?:-\w, )?--([\w-]+)", {"timeout"}, "no-timeout"),
    ]:
        short, full = cli(*words, "--help").stdout, cli(*words, "--help-all").stdout
        listed = set(re.findall(entry, short, re.M))
        assert common <= listed and len(listed) <= 17 and "--help-all" in short.splitlines()[-1]
        assert rare not in listed and listed | {rare} <= set(re.findall(entry, full, re.M))
        assert cli("--complete", *words, "--help-").stdout == "--help-all\n"


def test_bad_input_names_the_value_and_changes_nothing(cli, project):
    project.many(1)
    bare = project.put("bare", f'#!/bin/sh\nexec {PYTHON} -S "$@"\n')
    bare.chmod(0o700)
    for options, named in [
        (["--timeout", "0"], "'0'"),
        (["--jobs", "many"], "'many'"),
        (["--batch-mode", "all"], "file|shard|test"),
        (["--env", "A"], "NAME=VALUE"),
        (["--timeout-for", "x"], "REGEX=DURATION"),
        (["--name", "12"], "'12'"),
        (["-C", "/nowhere"], "/nowhere"),
        (["/etc"], "outside"),
        (["--window", "Funday 1:00-2:00"], "Funday"),
        (["--timezone", "../etc"], "../etc"),
        (["--python", bare], f"{bare} has no pytest"),
        (["--python", "/bin/false"], "/bin/false"),
        (["--num-gpus", 1], "--cpu"),
        (["--resume"], "campaign resume"),
        (["--log-file", "/no/such/log"], "/no/such/log"),
        (["--slurm", "'"], "--slurm"),
        (["--progress-issue", "6"], "OWNER/REPO#N"),
        (["--collect-only", "--", "--bogus"], "--bogus"),
    ]:
        assert named in cli.refusal(*options), options
    assert cli.rows("list") == [] and not list(cli.home.glob("identity*"))


def test_racing_clients_a_long_path_and_a_stale_socket(cli):
    cli.env["CAMPAIGN_HOME"] = str(cli.scratch / ("long" * 40) / "state")
    for _ in range(2):
        clients = [cli.start("daemon", "start", stdout=subprocess.PIPE) for _ in range(4)]
        assert len({client.communicate()[0] for client in clients}) == 1 and not any(
            client.returncode for client in clients
        )
        cli.kill_daemon()
    cli("daemon", "status", code=4)


def test_run_outlives_a_hangup_and_ctrl_c_only_detaches(cli, project):
    project.many(2, "gate(f'open{i}')")
    client = cli.start(
        "run", "--python", PYTHON, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, start_new_session=True
    )
    eventually(project.ran)
    os.killpg(client.pid, signal.SIGINT)
    assert b"detached" in client.communicate()[0] and client.returncode == 130
    os.kill(cli.daemon_pid(), signal.SIGHUP)
    project.open_gate("open0")
    project.open_gate("open1")
    cli("wait")
    assert project.names_ran() == ["test_n[0]", "test_n[1]"]


@pytest.mark.parametrize(
    "victim, cause", [("daemon", "daemon_lost"), ("worker", "worker_lost"), ("stop", "daemon_stopped")]
)
def test_it_goes_on_at_the_node_where_it_stopped(cli, project, victim, cause):
    project.many(5, "i == 2 and gate()")
    cli.submit("--retries", 0)
    eventually(
        lambda: (
            [row["nodeid"] for row in cli.json("status")["active"]] == ["test_a.py::test_n[2]"]
            and len(project.ran()) == 3
        )
    )
    waiter = cli.start("wait", 1, stdout=subprocess.DEVNULL)
    if victim == "stop":
        cli("daemon", "stop")
    else:
        os.kill(cli.daemon_pid() if victim == "daemon" else cli.processes("worker")[0], signal.SIGKILL)
    eventually(lambda: not is_alive(project.ran()[0]["pid"]))
    project.open_gate()
    cli("daemon", "start")
    assert waiter.wait() == 0
    assert project.names_ran() == [f"test_n[{i}]" for i in (0, 1, 2, 2, 3, 4)]
    assert cli.history("test_n[2]") == [("interrupted", cause), ("passed", None)]


def test_a_node_that_keeps_killing_its_worker_is_named(cli, project):
    project.tests("""
        def test_before(): pass
        def test_killer():
            os.kill(int(Path(f"/proc/{os.getppid()}/stat").read_text().rsplit(")", 1)[1].split()[1]), signal.SIGKILL)
            time.sleep(600)
        def test_after(): pass
    """)
    cli.run(code=1)
    assert cli.outcomes() == {"test_before": "passed", "test_killer": "failed", "test_after": "passed"}
    assert cli.history("test_killer") == [("interrupted", "worker_lost")] * 2 + [("failed", "worker_lost")]


def test_a_silent_worker_is_replaced(cli, project):
    cli.env["CAMPAIGN_STUCK_AFTER"] = "5"
    project.tests("def test_waits():\n    if once('a'): time.sleep(600)")
    cli.submit()
    eventually(lambda: cli.json("status")["active"] and (project.root / "a").exists())
    os.kill(cli.processes("worker")[0], signal.SIGSTOP)
    cli("wait")
    assert "its worker hung" in cli("log").stdout


def test_pause_resume_cancel_and_the_queue(cli, project):
    project.many(3, "gate(f'open{i}')")
    project.many(1, name="test_b.py")
    cli.submit("test_a.py", "--name", "first")
    eventually(project.ran)
    cli.submit("test_b.py")
    assert cli.json("status", 2)["state"] == "queued" and "say which" in cli("pause", code=2).stderr
    assert cli.json("pause", "first")["state"] == "running"
    project.open_gate("open0")
    cli("wait", 2)
    paused = cli.reach("paused")
    assert (paused["counts"]["passed"], paused["next"], paused["pauses"]) == (1, "test_a.py::test_n[1]", 1)
    cli("resume")
    eventually(lambda: cli.json("status")["active"])
    assert cli.json("pause", "--now", "--until", "2s")["state"] == "paused"
    eventually(lambda: project.names_ran().count("test_n[1]") == 2 or cli.json("status")["resumes"] == 2)
    assert cli.json("cancel", "first")["state"] == "cancelled" and not cli.processes("worker")
    cli("wait", "first", code=3)
    assert list(cli.outcomes("first").values()) == ["passed", "pending", "pending"]


@pytest.mark.parametrize(
    "options, processes", [(["--batch-mode", "test"], 5), (["--batch-mode", "shard", "--shard-size", 2], 3)]
)
def test_batch_modes(cli, project, options, processes):
    project.many(5)
    cli.run(*options)
    assert len({row["pid"] for row in project.ran()}) == processes and len(project.ran()) == 5


def test_a_batch_timeout_ends_the_process_at_a_boundary(cli, project):
    project.many(3, "time.sleep(0.7)")
    cli.run("--batch-timeout", "0.1s")
    assert len({row["pid"] for row in project.ran()}) > 1 and len(project.ran()) == 3


def test_stop_on_failure_halts_until_resumed(cli, project):
    project.many(3, "assert i != 1")
    cli.run("--stop-on-failure", "--retries", 0, code=3)
    assert (cli.json("status")["reason"], cli.json("status")["pending"]) == ("stop_on_failure", 1)
    cli("resume")
    cli("wait", code=1)


def test_collect_only_and_pytest_arguments(cli, project):
    project.many(4)
    assert cli.submit("--collect-only", "--", "-k", "not 2") == "3"
    project.tests("import nothing_here", "test_b.py")
    assert len(cli.rows("submit", "--python", PYTHON, "--collect-only", code=1)) == 5
    assert cli.rows("list") == []


def test_the_environment_is_the_submitters_less_the_login(cli, project):
    project.tests("""
        def test_env():
            assert (os.environ["A"], os.environ["PYTHONHASHSEED"]) == ("1", "0")
            assert not {"B", "SSH_TTY", "OLD"} & set(os.environ)
            assert os.environb[b"RAW"] == b"\\xff"
    """)
    cli("daemon", "start", env={"OLD": "1"})
    cli.run("--env", "A=1", "--unset", "B", env={"B": "2", "SSH_TTY": "x", "RAW": "\udcff"})
    assert (cli.home / "campaigns/1/run-1/environment").stat().st_mode & 0o777 == 0o600


def test_set_changes_limits_and_exclusions_in_mid_run(cli, project):
    project.tests("def test_first(): gate()\ndef test_unwanted(): pass\ndef test_slow(): time.sleep(600)")
    cli.submit()
    eventually(project.ran)
    cli("set", 1, "--timeout", 1, "--retries", 0, "--exclude", "test_a.py::test_unwanted")
    project.open_gate()
    cli("wait", code=1)
    assert cli.outcomes() == {"test_first": "passed", "test_unwanted": "excluded", "test_slow": "timedout"}
    assert project.names_ran() == ["test_first", "test_slow"]


@pytest.mark.parametrize("damage", ["newer", "garbled"])
def test_a_newer_or_damaged_store_is_refused_untouched(cli, project, damage):
    project.many(50)
    cli.run()
    cli("daemon", "stop")
    store = cli.home / "store.db"
    if damage == "newer":
        connection = sqlite3.connect(store)
        connection.execute("PRAGMA user_version = 99")
        connection.close()
    else:
        store.write_bytes(store.read_bytes()[:12288].ljust(store.stat().st_size, b"\x5a"))
    before = store.read_bytes()
    assert ("newer campaignd" if damage == "newer" else "damaged") in cli("list", code=4).stderr
    assert store.read_bytes() == before


def test_remove_and_prune_keep_live_campaigns_and_the_history(cli, project):
    project.tests("""
        def test_fails():
            Path(os.environ["TRITON_CACHE_DIR"], "kernel").write_text("x" * 5000)
            assert False
        def test_passes(): Path(os.environ["TRITON_CACHE_DIR"], "kernel").touch()
        def test_waits(): gate()
    """)
    cli.run("--regex", "fails", "--retries", 0, code=1)
    cli.run("--regex", "passes")
    eventually(lambda: [path.parts[-6] for path in cli.home.glob("campaigns/*/*/caches/*-g*/triton/kernel")] == ["1"])
    cli.submit("--regex", "waits|passes")
    assert "still live" in cli("remove", 3, code=2).stderr
    assert [row["id"] for row in cli.rows("prune", "--keep", 0, "--dry-run")] == [1, 2] and len(cli.rows("list")) == 3
    assert [(row["id"], row["bytes"] >= 5000) for row in cli.rows("prune")] == [(1, True)]
    cli("remove", 1)
    cli("prune", "--keep", 0)
    assert [(row["id"], row["size"] > 0) for row in cli.rows("list")] == [(3, True)]
    cli("cancel", 3)
    project.tests("def test_first(): gate()\ndef test_fails(): pass")
    cli.submit()
    assert "1 from their own history" in eventually(lambda: cli.json("status")["eta"])["basis"]


def test_doctor_gives_a_fix_for_each_problem(cli):
    assert {row["status"] for row in cli.rows("doctor", "--python", PYTHON)} <= {"ok", "warn"}
    failed = [row for row in cli.rows("doctor", "--python", "/no/python", code=1) if row["status"] == "fail"]
    assert [row["check"] for row in failed] == ["python"] and "--python" in failed[0]["fix"]


def test_state_on_nfs_is_refused_with_advice(cli):
    on_nfs = {"LD_PRELOAD": str(DOUBLES / "on_nfs.so")}
    assert "set CAMPAIGN_HOME to a folder on a local disk" in cli("list", env=on_nfs, code=4).stderr
    failed = [row for row in cli.rows("doctor", "--python", PYTHON, env=on_nfs, code=1) if row["status"] == "fail"]
    assert [row["check"] for row in failed] == ["state"] and not (cli.home / "store.db").exists()


@needs_root
def test_submit_warns_if_logout_or_the_container_would_end_it(cli, project):
    project.many(1)
    project.put("../etc/logind.conf", "[Login]\nKillUserProcesses=yes\n")
    session = project.put("../cgroup", "0::/user.slice/user-0.slice/session-3.scope\n")
    with namespace(cli, "mount") as space:
        space.run("mount", "--bind", cli.scratch / "etc", "/etc/systemd")
        space.run("mount", "-t", "tmpfs", "run", "/run")
        space.run("touch", "/run/.containerenv")
        cli("daemon", "start")
        space.run("mount", "--bind", session, f"/proc/{cli.daemon_pid()}/cgroup")
        warnings = cli("submit", "--python", PYTHON).stderr
        assert "loginctl enable-linger" in warnings
        assert ("mounted volume" in warnings) == (cli.home.stat().st_dev == os.stat("/").st_dev)
        assert "KillUserProcesses=yes" in cli("doctor", "--python", PYTHON, code=1).stdout
