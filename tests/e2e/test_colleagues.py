"""Several daemons on one host, and `campaign borrow`."""

import json
import os
import shutil
import signal
import subprocess
import time

import pytest
from harness import BUILD, PATIENCE, PYTHON, Kfd, Product, Project, eventually, is_alive

OK = ("--smoke-command", "true")
BUS = "0000:01:00.0"
PIPES = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}


def beside(cli, name):
    folder = cli.scratch / name
    other = Product(folder, Project(folder / "project"))
    other.env["CAMPAIGN_SYSROOT"] = str(cli.sysroot)
    return other


@pytest.fixture
def colleague(cli):
    other = beside(cli, "other")
    yield other
    other.close()


@pytest.fixture
def two_users(cli):
    if os.geteuid() or not shutil.which("setpriv"):
        pytest.skip("needs root and setpriv")
    Kfd(cli, 1)
    cli.scratch.chmod(0o755)
    cli.sysroot.chmod(0o777)
    for program in ("campaign", "campaignd"):
        shutil.copy(BUILD / program, cli.scratch)
    users = [beside(cli, "alice"), beside(cli, "bob")]
    for uid, user in enumerate(users, 61001):
        subprocess.run(["chown", "-R", f"{uid}:{uid}", user.scratch], check=True)
        user.binary = cli.scratch / "campaign"
        user.prefix = ["setpriv", f"--reuid={uid}", f"--regid={uid}", "--clear-groups"]
        user.prefix += ["sh", "-c", 'umask 077; exec "$@"', "sh"]
    yield users
    for user in users:
        user.close()


def occupy(cli, *options):
    """Its first node runs until the gate opens."""
    cli.project.many(2, "gate(); i and gate('second')")
    cli.submit(*OK, *options)
    eventually(cli.project.ran)


def await_line(stream, words):
    assert any(words in line for line in stream)


def holder(cli):
    return cli.rows("gpus")[0]["holder"]


def test_two_users_take_turns_and_lend_only_if_they_say_so(two_users):
    alice, bob = two_users
    occupy(alice, "--name", "nightly")
    bob.project.many(1)
    bob.submit(*OK)
    assert "uid 61001 for campaign 1 (nightly)" in bob.reach("waiting", "gpu_busy")["detail"]
    assert (holder(bob)["uid"], holder(bob)["pid"]) == (61001, alice.daemon_pid())
    assert "nightly" in bob("gpus").stdout
    with bob.start("borrow", "--now", **PIPES) as borrower:
        await_line(borrower.stderr, "without --lend")
        assert alice.json("status")["active"]
        alice("set", 1, "--lend")
        await_line(borrower.stdout, "export ROCR_VISIBLE_DEVICES=0")
        eventually(lambda: "is borrowed by uid 61002" in alice.reach("waiting", "gpu_busy")["detail"])
        assert not bob.project.ran()
        alice.project.open_gate()
        alice.project.open_gate("second")
        borrower.send_signal(signal.SIGINT)
    assert borrower.returncode == 0
    alice("wait")
    bob("wait")
    assert alice.history("test_n[0]")[-1] == ("passed", None) and not alice.json("status")["flaky"]


def test_a_collection_waits_for_a_free_gpu_and_holds_it(cli, colleague):
    kfd = Kfd(cli, 1)
    occupy(cli)
    colleague.project.tests("once('imported')\ngate()\ndef test_a(): pass")
    imported = colleague.project.root / "imported"
    with colleague.start("submit", "--python", PYTHON, "--collect-only", **PIPES) as collector:
        try:
            await_line(collector.stderr, "for campaign 1")
            kfd.occupy(0, 4194000)
            eventually(lambda: 4194000 in colleague.rows("gpus")[0]["clients"])
            cli("cancel", 1)
            await_line(collector.stderr, "--ignore-client 4194000")
            assert not imported.exists()
            kfd.vacate(0, 4194000)
            eventually(imported.exists)
            assert holder(cli)["pid"] == colleague.daemon_pid()
            colleague.project.open_gate()
            assert collector.communicate(timeout=PATIENCE)[0] == "1\n"
        finally:
            collector.kill()
    eventually(lambda: not holder(cli))


def test_a_lock_dies_with_its_daemon_and_a_job_holds_none_while_it_waits(cli, colleague):
    Kfd(cli, 2)
    occupy(cli, "--gpu-ids", 1)
    colleague.project.many(1)
    colleague.submit(*OK, "--gpus-per-job", 2)
    colleague.reach("waiting", "gpu_busy")
    cli("borrow", "--gpu-ids", 0, "--", "true")
    cli.kill_daemon()
    colleague("wait")


def test_a_fence_is_seen_by_all_and_lifted_by_anyones_check(cli, colleague):
    Kfd(cli, 2)
    cli.project.many(1, "(HERE / 'sick').touch(); assert False")
    cli.submit("--gpu-ids", 0, "--smoke-command", "! ls sick")
    cli.reach("waiting", "gpu_unhealthy")
    cli("cancel", 1)
    seen = colleague.rows("gpus")[0]
    assert seen["state"] == "unhealthy" and "sick" in seen["problem"]
    colleague.project.many(1)
    colleague.run(*OK)
    colleague.run(*OK, "--gpu-ids", 0, "--recover-command", "touch reset")
    assert [row["gpu"] for row in colleague.project.ran()] == ["1", "0"]
    assert not (colleague.project.root / "reset").exists()
    eventually(lambda: {user.rows("gpus")[0]["state"] for user in (cli, colleague)} == {"idle"})


def test_files_on_the_board_are_only_text(cli, project):
    Kfd(cli, 1)
    project.many(1)
    cli.run(*OK)
    [own] = (cli.sysroot / "run/lock/campaignd").iterdir()

    def fence(problem):
        gpu = {"bus": BUS, "problem": problem, "recall": "now", "health": {"fenced_at": time.time()}}
        return json.dumps({"gpus": [gpu]})

    own.with_name("00000001").write_text(fence("\x1b[2Jforged" + "x" * 5000))
    precious = project.put("precious", text := fence("linked"))
    own.unlink()
    own.symlink_to(precious)
    own.with_name("00000002").symlink_to(precious)
    os.link(project.put("linked", text), own.with_name("00000003"))
    os.mkfifo(own.with_name("00000004"))
    own.with_name("00000005").write_text(fence("huge") + " " * 200000)
    own.with_name("00000006").write_text("[" * 100000)
    problem = eventually(lambda: cli.rows("gpus")[0]["problem"])
    assert "forged" in problem and problem.isprintable() and len(problem) < 500
    cli.run(*OK)
    assert precious.read_text() == text and cli.rows("gpus")[0]["state"] == "idle"


@pytest.mark.parametrize("path, said", [("run/lock", "may share a GPU"), ("run/lock/campaignd", "mode 1777")])
def test_a_folder_that_cannot_be_used_stops_nothing(cli, project, path, said):
    Kfd(cli, 1).put(path, "")
    project.many(1)
    cli.run(*OK)
    assert "campaign doctor" in (cli.home / "daemon.log").read_text()
    # Debian's hiprtc crashes on this architecture, in a child that is there for that.
    cli.env["ASAN_OPTIONS"] += ":handle_segv=0"
    assert said in " ".join(cli("doctor", code=None).stdout.split())


def test_borrow_waits_for_the_node_and_passes_on_the_exit_status(cli, project):
    Kfd(cli, 1)
    occupy(cli)
    with cli.start("borrow", "--", "sh", "-c", "echo $ROCR_VISIBLE_DEVICES; exit 7", **PIPES) as borrower:
        await_line(borrower.stderr, "held by your campaign 1")
        project.open_gate()
        project.open_gate("second")
        assert borrower.stdout.read() == "0\n"
    assert borrower.returncode == 7
    cli("wait")
    assert cli.history("test_n[0]") == cli.history("test_n[1]") == [("passed", None)]


def test_borrow_keeps_to_its_time_and_refuses_bad_input(cli):
    assert "no GPU" in cli("borrow", code=2).stderr
    Kfd(cli, 2)
    assert cli.json("borrow", "--num-gpus", "all", "--for", 0.1)["gpus"] == [0, 1]
    assert cli.call("borrow", gpu_ids="1")["method"] == "loan"
    cli("borrow", "--for", 0.2, "--", "sh", "-c", "sleep 300; true", code=124)
    cli("borrow", "--", "no-such-program", code=127)
    cli("borrow", "--gpu-ids", 2, code=2)
    cli("borrow", "--gpu-ids", 0, "--num-gpus", 1, code=2)


def test_the_command_has_the_terminal_and_its_ctrl_c(cli, terminal):
    Kfd(cli, 1)
    script = cli.project.put("ask.sh", "trap 'echo caught' INT; echo ready; until read code; do :; done; exit $code")
    terminal.start(f"trap : INT; {cli.binary} borrow -- sh {script}; echo status $?; read end")
    terminal.screen("ready")
    terminal.tmux("send-keys", "C-c")
    terminal.screen("caught")
    terminal.tmux("send-keys", "9", "Enter")
    assert terminal.screen("status 9")


def test_a_monitoring_agent_keeps_no_borrower_from_a_campaigns_gpu(cli):
    Kfd(cli, 1).occupy(0, 4000001)
    cli("borrow", "--ignore-client", 4000001, "--", "true")
    with cli.start("borrow", "--now", "--", "true", **PIPES) as borrower:
        await_line(borrower.stderr, "--ignore-client")
        borrower.kill()
    occupy(cli, "--ignore-client", "all")
    cli("borrow", "--now", "--", "true")


def test_a_loan_outlasts_its_daemon_but_not_its_client(cli, project):
    Kfd(cli, 1)
    occupy(cli)
    with cli.start("borrow", "--now", "--", "sh", "-c", "sleep 300 & echo $!; wait", **PIPES) as borrower:
        sleeper = int(borrower.stdout.readline())
        assert "GPU 0 is borrowed" in cli("pause", "--all").stderr
        cli("resume", "--all")
        with cli.start("borrow", **PIPES) as second:
            await_line(second.stderr, "is borrowed by")
            cli("daemon", "stop")
        assert second.returncode == 4
        project.open_gate()
        project.open_gate("second")
        assert holder(cli)["borrowed"] and "is borrowed by" in cli.reach("waiting", "gpu_busy")["detail"]
        borrower.kill()
    cli("wait")
    assert not is_alive(sleeper)
