"""Where features meet: the store's lock, invalid runs, --collect-only, and the checks of a shared GPU."""

import contextlib
import sqlite3
import subprocess
import time

from harness import PATIENCE, PYTHON, Kfd, eventually, is_alive

OK = ("--smoke-command", "true")
COLLECT = ("submit", "--python", PYTHON, "--collect-only")


def test_a_brief_lock_on_the_store_interrupts_no_test(cli, project):
    project.tests("def test_ends(): gate()\ndef test_goes_on(): gate('unlocked')")
    cli.submit()
    eventually(project.ran)
    with contextlib.closing(sqlite3.connect(cli.home / "store.db", timeout=PATIENCE)) as store:
        store.execute("BEGIN IMMEDIATE")
        project.open_gate()  # gives the daemon a result to write
        release_at = time.monotonic() + 3
        while time.monotonic() < release_at:
            status = cli.json("status", 1)
            assert (status["state"], status["reason"]) == ("running", None)
            time.sleep(0.2)
    project.open_gate("unlocked")
    cli("wait")
    assert project.names_ran() == ["test_ends", "test_goes_on"]
    assert cli.history("test_ends") == cli.history("test_goes_on") == [("passed", None)]


def test_an_invalid_run_excuses_no_abort(cli, project):
    project.many(3, "assert os.environ.get('ABORT') and os.abort()")
    cli.run("--retries", 0, code=1)
    cli("rerun", 1, "--env", "ABORT=1")
    cli("wait", code=1)
    cli("invalidate", "1:2", "--reason", "the wrong build")
    cli("rerun", 1, "--env", "ABORT=1", "--max-adjacent-aborts", 2, "--on-trip", "halt")
    assert cli.json("wait", code=3)["reason"] == "safety_rule"


def test_pause_all_ends_a_collection(cli, project):
    Kfd(cli, 1)
    project.tests("once(f'importer-{os.getpid()}')\ngate()")
    with cli.start(*COLLECT, stderr=subprocess.PIPE, text=True) as client:
        try:
            [marker] = eventually(lambda: list(project.root.glob("importer-*")))
            cli("pause", "--all")
            assert not is_alive(marker.name.split("-")[1])
            assert "pause" in client.communicate(timeout=PATIENCE)[1] and client.returncode != 0
        finally:
            client.kill()


def test_a_collection_never_sees_a_fenced_gpu(cli, project):
    def collected(*options):
        return [node["nodeid"] for node in cli.rows(*COLLECT, "test_b.py", *options)]

    Kfd(cli, 3)
    project.many(1, "gate()")
    project.tests(
        "@pytest.mark.parametrize('gpu', [os.environ['ROCR_VISIBLE_DEVICES']])\ndef test_on(gpu): pass", "test_b.py"
    )
    once = cli.scratch / "checked"
    cli.submit("--smoke-command", f"mkdir {once}", "--gpu-ids", 0, "test_b.py")
    eventually(lambda: cli.rows("gpus")[0]["state"] == "unhealthy")
    cli("cancel", 1)
    cli.submit(*OK, "--gpu-ids", 1, "test_a.py")
    eventually(project.ran)
    gpus = cli.rows("gpus")
    assert (gpus[0]["state"], gpus[1]["owner"], gpus[2]["state"]) == ("unhealthy", 2, "idle")
    assert collected() == ["test_b.py::test_on[2]"]
    with cli.start(*COLLECT, "--gpu-ids", "0,1", stderr=subprocess.PIPE, text=True) as client:
        try:
            assert "held by campaign 2" in client.stderr.readline()
        finally:
            client.kill()
    refused = cli(*COLLECT, "test_b.py", "--gpu-ids", 0, code=None)
    assert refused.returncode != 0 and "fenced" in refused.stderr


def test_the_slots_of_a_gpu_share_its_checks(cli, project):
    def checks():
        return (project.root / "checks").read_text().split()

    Kfd(cli, 1)
    for name in "abc":
        project.tests(f"def test_{name}(): assert gate()", f"test_{name}.py")
    cli.submit("--jobs", 3, "--retries", 0, "--smoke-command", "echo begin >>checks; sleep 0.3; echo end >>checks")
    eventually(lambda: len(project.ran()) == 3)
    before_tests = checks().count("begin")
    assert before_tests <= 2  # the first check, and the one after discovery
    project.open_gate()  # three failures at once, each in need of a check
    assert cli.json("wait", code=1)["counts"]["failed"] == 3
    in_all = checks().count("begin")
    assert in_all > before_tests and checks() == ["begin", "end"] * in_all
