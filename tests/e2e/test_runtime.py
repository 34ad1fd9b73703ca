"""Campaigns on the real HIP runtime, whose GPUs fail in the check and under the tests. See tests/rig/rig.h."""

import re

import pytest
from harness import ROOT, eventually

BATCH_MODE = None
# For each fault, patterns for what the check says of it and for what a test that meets it says. Most of the words are
# the runtime's. After a memory fault or a reset HIP 6 aborts, while HIP 7 returns an error from every later call.
WORDS = {
    "wrongfill": ("wrong data", "the GPU's answer is wrong"),
    "fault": ("Memory access fault by GPU|hipErrorIllegalAddress", "Memory access fault by GPU|illegal memory access"),
    "reset": ("HW Exception by GPU|hipErrorLaunchFailure", "HW Exception by GPU|unspecified launch failure"),
    "hang": ("no answer", "timed out.*libhsa-runtime64"),
    "full": ("hipErrorOutOfMemory", "HIP error: out of memory"),
}
DEADLINES = "--smoke-timeout", 10, "--timeout", 10


@pytest.fixture
def options(rig, project):
    """Gives the campaign two GPUs, and its tests the module hip_calls."""
    rig.add_gpus(90402, 90402)
    project.put("hip_calls.py", (ROOT / "tests/rig/hip_calls.py").read_text())
    return *rig.options, *DEADLINES, "--num-gpus", "all"


def fenced(cli):
    return {gpu["index"]: gpu["last_check"]["detail"] for gpu in cli.rows("gpus") if gpu["state"] == "unhealthy"}


def says(attempt, pattern):
    return re.search(pattern, " ".join(attempt[field] or "" for field in ("message", "traceback", "output")), re.DOTALL)


def skip_unless_the_runtime_aborts(cli):
    if not any(gpu["last_check"]["detail"].startswith("HIP 6.") for gpu in cli.rows("gpus")):
        pytest.skip("HIP 7 does not tell a reset from a kernel that failed")


def test_a_gpu_that_fails_its_first_check_gets_no_test_until_it_is_well(cli, project, rig, options):
    project.tests("""
        from hip_calls import *
        @pytest.mark.parametrize("i", range(4))
        def test_n(i):
            use_gpu()
            (HERE / f"ran-on-{gpu_index()}").touch()
            gate()
    """)
    rig.set_fault(0, "wrong")
    cli.submit(*options, "--batch-mode", "test", "--timeout", 300)
    assert "wrong data" in eventually(lambda: fenced(cli))[0]
    eventually((project.root / "ran-on-1").exists)
    assert not (project.root / "ran-on-0").exists()
    rig.clear_fault(0, "wrong")
    eventually((project.root / "ran-on-0").exists)
    project.open_gate()
    cli("wait")
    assert [cli.history(f"test_n[{i}]") for i in range(4)] == [[("passed", None)]] * 4


@pytest.mark.parametrize("kind", WORDS)
def test_a_gpu_that_breaks_under_a_test_is_fenced_and_the_test_is_cleared(cli, project, options, kind):
    project.tests(f"""
        from hip_calls import *
        def test_unlucky():
            if once("broken"):
                (HERE / "broken").write_text(str(gpu_index()))
                break_gpu({kind!r})
            use_gpu()
        def test_next(): use_gpu()
    """)
    cli.run(*options)
    check_says, test_says = WORDS[kind]
    [(gpu, detail)] = fenced(cli).items()
    assert gpu == int((project.root / "broken").read_text()) and re.search(check_says, detail)
    assert cli.outcomes() == {"test_unlucky": "passed", "test_next": "passed"}
    assert cli.history("test_unlucky") == [("void", "gpu_fault"), ("passed", None)]
    assert says(cli.attempts("test_unlucky")[0], test_says)


def test_bugs_of_tests_are_their_own_and_fence_no_gpu(cli, project, rig, options):
    outcomes = {"wrongfill": "failed", "fault": "failed", "hang": "timedout", "full": "failed"}
    project.tests(f"""
        from hip_calls import *
        @pytest.mark.parametrize("step", ["bug", "next"])
        @pytest.mark.parametrize("kind", {list(outcomes)})
        def test_n(kind, step): meet_fault(kind) if step == "bug" else use_gpu()
    """)
    cli.run(*options, "--retries", 0, code=1)
    for kind, outcome in outcomes.items():
        [attempt] = cli.attempts(f"test_n[{kind}-bug]")
        assert attempt["outcome"] == outcome and says(attempt, WORDS[kind][1])
        assert attempt["cause"] == ("SIGABRT" if says(attempt, "Memory access fault") else None)
        assert cli.history(f"test_n[{kind}-next]") == [("passed", None)]
    assert all(event["ok"] for event in cli.rows("log") if event["type"] == "health") and not fenced(cli)


def test_a_reset_that_is_over_before_the_check_fails_no_test(cli, project, options):
    """The rig has no kernel log, like most containers, so only the runtime's last words show the reset."""
    project.tests("""
        from hip_calls import *
        def test_unlucky(): meet_fault("reset") if once("reset") else use_gpu()
    """)
    cli.run(*options, "--retries", 0, code=None)
    skip_unless_the_runtime_aborts(cli)
    assert cli.history("test_unlucky") == [("void", "gpu_fault"), ("passed", None)] and not fenced(cli)


def test_a_test_that_resets_every_gpu_is_convicted_alone(cli, project, rig, options):
    project.tests("""
        from hip_calls import *
        def test_before(): use_gpu()
        def test_culprit(): break_gpu("reset")
        def test_after(): use_gpu()
    """)
    cli.run(*options, "--recover-command", 'rm "$CAMPAIGN_RIG/faults/reset-gpu$CAMPAIGN_GPU_INDEX"', code=1)
    assert cli.outcomes() == {"test_before": "passed", "test_culprit": "failed", "test_after": "passed"}
    assert cli.history("test_culprit") == [("void", "gpu_fault"), ("failed", "gpu_fault")]
    assert says(cli.attempts("test_culprit")[-1], WORDS["reset"][1])


def test_a_runtime_that_finds_no_gpu_halts_the_run_with_its_own_error(cli, project, rig, options):
    project.many(1)
    cli.run(*options, "--env", f"CAMPAIGN_RIG={project.root}", code=3)
    status = cli.json("status")
    assert status["reason"] == "preflight_failed" and re.search("hipError(No|Invalid)Device", status["detail"])
