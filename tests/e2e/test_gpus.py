"""The GPU queue and its checks, on a KFD tree of files and a double of CUDA. test_runtime.py has the real HIP."""

import ctypes.util
import os
import subprocess

import pytest
from harness import BUILD, FREEZER, ROOT, SANITIZED, Kfd, add_nvidia, eventually, needs_root, nvidia

OK = ("--smoke-command", "true")


def health(cli):
    return [event for event in cli.rows("log") if event["type"] == "health"]


def test_inventory(cli):
    kfd = Kfd(cli, 12)
    kfd.hide(1)
    kfd.add(3, location=(3 << 8) + 1)
    kfd.put("sys/class/drm/renderD128/device/hwmon/hwmon3/temp2_input", "41000\n")
    kfd.put("sys/class/kfd/kfd/topology/nodes/1/mem_banks/0/properties", "heap_type 1\nsize_in_bytes 1000000\n")
    kfd.occupy(2, 77)
    gpus = cli.rows("gpus")
    assert [gpu["render_node"][-3:] for gpu in gpus] == [str(minor) for minor in range(128, 140) if minor != 129]
    assert (gpus[0]["arch"], gpus[0]["temperature"], gpus[0]["memory"]) == ("gfx942", 41, 1000000)
    assert [(gpu["bus"], gpu["state"]) for gpu in gpus[1:3]] == [("0000:03:00.0", "busy"), ("0000:03:00.1", "idle")]
    assert "pid 77" in cli("gpus").stdout


def test_masks_groups_and_campaigns_side_by_side(cli, project):
    Kfd(cli, 5)
    project.many(1, "gate(); assert not {'HIP_VISIBLE_DEVICES', 'GPU_DEVICE_ORDINAL'} & set(os.environ)")
    masks = {
        "ROCR_VISIBLE_DEVICES": "1,GPU-000000000000ab03,4",
        "HIP_VISIBLE_DEVICES": "1,2",
        "GPU_DEVICE_ORDINAL": "0",
    }
    cli.submit(*OK, "--gpus-per-job", 2, env=masks)
    cli.submit(*OK)
    eventually(lambda: len(project.ran()) == 2)
    assert sorted(row["gpu"] for row in project.ran()) == ["0", "3,4"]
    assert [gpu["owner"] for gpu in cli.rows("gpus")] == [2, None, None, 1, 1]
    assert "hidden" in cli.refusal("--gpu-ids", 0, env=masks)
    cli("pause", "--all", "--now")
    assert not cli.processes("worker") and {gpu["state"] for gpu in cli.rows("gpus")} == {"idle"}
    project.open_gate()
    cli("resume", "--all")
    cli("wait", 1)
    cli("wait", 2)


def test_it_waits_for_a_stranger_and_ignores_clients_while_it_runs(cli, project):
    kfd = Kfd(cli, 1)
    kfd.occupy(0, 4000001)
    project.many(2, "gate()")
    cli.submit(*OK, "--batch-mode", "test")
    assert "4000001" in cli.reach("waiting", "gpu_busy")["detail"]
    kfd.vacate(0, 4000001)
    eventually(project.ran)
    kfd.occupy(0, 4000002)  # our own process, under its pid on the host
    cli("gpus")
    project.open_gate()
    cli("wait")


@pytest.mark.parametrize(
    "mode, said", [("corrupt", "wrong data"), ("fail", "CUDA_ERROR_LAUNCH_FAILED"), ("hang", "no answer")]
)
def test_the_built_in_check_fails_on_a_bad_gpu(cli, project, mode, said):
    add_nvidia(cli, nvidia(1))
    project.put("mode", mode)
    project.many(1)
    cli.run("--smoke-timeout", 3, code=3)
    status = cli.json("status")
    assert status["reason"] == "preflight_failed" and said in status["detail"] and not project.ran()
    project.put("mode", "healthy")
    cli("resume")
    cli("wait")


def test_the_built_in_check_surrounds_every_batch(cli, project):
    add_nvidia(cli, nvidia(1))
    project.many(2)
    cli.run("--batch-mode", "test")
    assert ["kernel verified" in check["detail"] for check in health(cli)] == [True] * 4


@pytest.mark.skipif(
    not ctypes.util.find_library("amdhip64") or os.path.exists("/dev/kfd") or SANITIZED, reason="needs HIP and no GPU"
)
def test_the_real_runtime_without_a_device_fails_and_matches_our_declarations():
    done = subprocess.run(
        [BUILD / "campaignd", "smoke", '{"vendor": "amd", "arch": "gfx90a"}'], capture_output=True, text=True
    )
    assert done.returncode == 1 and "hipInit failed: hipError" in done.stderr
    subprocess.run(
        [
            "g++",
            "-std=c++17",
            "-fsyntax-only",
            "-D__HIP_PLATFORM_AMD__",
            f"-I{ROOT}",
            ROOT / "tests/doubles/hip_headers.cpp",
        ],
        check=True,
    )


def test_a_gpu_build_of_torch_needs_a_gpu_and_adds_tensors(cli, project):
    project.put("site/torch/version.py", "__version__ = '2.9.0'\ncuda = '12.8'\n")
    project.put("site/torch/__init__.py", (ROOT / "tests/doubles/torch.py").read_text())
    cli.env["PYTHONPATH"] = str(project.root / "site")
    project.many(1)
    assert "GPU build of torch" in cli.refusal("test_a.py")
    cli("daemon", "stop")
    add_nvidia(cli, nvidia(1))
    cli.run("test_a.py")
    checks = [check["check"] for check in health(cli)]
    assert checks[:2] == checks[-2:] == ["smoke", "torch"] and checks.count("torch") == 2


def test_a_sick_gpu_is_fenced_recovered_and_blames_only_the_culprit(cli, project):
    kfd = Kfd(cli, 1)
    project.tests(f"""
        def test_culprit():
            with open("{kfd.sysroot}/dev/kmsg", "a") as log:
                log.write("3,1,1,-;amdgpu 0000:01:00.0: GPU reset begin!\\n3,2,2,-;amdgpu 0000:09:00.0: other\\n")
            (HERE / "sick").touch()
            assert once("a") is False
        def test_innocent(): pass
    """)
    told = project.root / "told"
    cli.run(
        "--smoke-command", "test ! -e sick", "--recover-command", "rm sick", "--notify-command", f"cat >>{told}", code=1
    )
    assert cli.history("test_culprit") == [("void", "gpu_fault"), ("failed", "gpu_fault")]
    assert cli.attempts("test_culprit")[0]["output"] == "[kernel] amdgpu 0000:01:00.0: GPU reset begin!\n"
    assert project.names_ran() == ["test_culprit", "test_innocent", "test_culprit"]
    [gpu] = cli.rows("gpus")
    assert gpu["state"] == "idle" and gpu["faults"] and "gpu_unhealthy" in told.read_text()
    assert "must be named" in cli("rerun", 1, code=2).stderr
    project.tests("def test_culprit(): pass\ndef test_innocent(): pass")
    assert "has broken a GPU" in cli("run", "--python", cli.json("spec", 1)["python"], *OK).stderr
    assert project.names_ran()[3:] == ["test_innocent", "test_culprit"]


def test_an_unsettled_failure_is_no_verdict(cli, project):
    Kfd(cli, 1)
    project.tests("def test_fails_once(): assert not once('failed')")
    cli.submit(
        "--retries",
        0,
        "--smoke-command",
        "[ ! -e failed ] || { touch checking; until [ -e open ]; do sleep .02; done; }",
    )
    eventually((project.root / "checking").exists)
    assert cli.outcomes() == {"test_fails_once": "pending"}
    cli.kill_daemon()
    project.open_gate()
    cli("wait")
    assert cli.history("test_fails_once") == [("interrupted", "unchecked"), ("passed", None)]


def test_a_vanished_gpu_is_fenced_and_the_run_moves(cli, project):
    kfd = Kfd(cli, 2)
    project.tests("def test_long():\n    if once('a'): time.sleep(600)")
    cli.submit(*OK)
    eventually((project.root / "a").exists)
    kfd.hide(0)
    assert [(gpu["index"], gpu["state"]) for gpu in cli.rows("gpus")][1] == (None, "unhealthy")
    cli("wait")
    assert cli.history("test_long") == [("void", "gpu_fault"), ("passed", None)]


@needs_root
@pytest.mark.skipif(not os.access(FREEZER, os.W_OK), reason="needs the cgroup v1 freezer")
def test_a_process_in_state_d_fences_the_gpu_until_it_is_gone(cli, project):
    Kfd(cli, 1)
    cli.env["CAMPAIGN_STUCK_AFTER"] = "2"
    project.tests("def test_stuck(): time.sleep(600)\ndef test_after(): pass")
    cli.submit(*OK)
    group = FREEZER / cli.scratch.name
    group.mkdir()
    try:
        (group / "cgroup.procs").write_text(str(eventually(project.ran)[0]["pid"]))
        (group / "freezer.state").write_text("FROZEN")
        assert "cannot be killed" in cli.reach("waiting", "gpu_unhealthy")["detail"]
        assert cli.history("test_stuck") == [("failed", "gpu_fault")]
    finally:
        (group / "freezer.state").write_text("THAWED")
        eventually(lambda: not (group / "cgroup.procs").read_text())
        group.rmdir()
    cli("wait", code=1)
    assert cli.outcomes()["test_after"] == "passed"


@needs_root
def test_a_node_that_took_the_host_down_gets_no_second_chance(cli, project):
    project.many(3, "i or time.sleep(600)")
    cli.submit()
    eventually(lambda: cli.json("status")["active"] and project.ran())
    cli.kill_daemon()
    boot = project.put("boot", "another boot\n")
    cli.prefix = [
        "unshare",
        "-m",
        "sh",
        "-c",
        f'mount --bind {boot} /proc/sys/kernel/random/boot_id && exec "$@"',
        "sh",
    ]
    cli("wait", code=1)
    assert cli.history("test_n[0]") == [("missed", "host_lost")] and project.names_ran() == [
        "test_n[0]",
        "test_n[1]",
        "test_n[2]",
    ]


def test_trips_defer_the_suite_and_five_in_a_row_halt(cli, project):
    project.many(8, "raise RuntimeError('HIP error: invalid device function')")
    project.many(1, "print('invalid device function')", name="test_b.py")
    cli.run("--retries", 0, code=3)
    status = cli.json("status")
    assert (status["reason"], status["counts"]["failed"], status["counts"]["passed"]) == ("safety_rule", 6, 1)
    assert project.ran()[1]["nodeid"].startswith("test_b.py")


def test_an_abort_streak_survives_a_restart_and_a_rerun_does_not_repeat_it(cli, project):
    project.many(4, "i == 2 and gate(); os.abort()")
    cli.submit("--retries", 0, "--max-adjacent-aborts", 3, "--on-trip", "halt")
    eventually(lambda: cli.json("status")["counts"]["failed"] == 2)
    cli.kill_daemon()
    project.open_gate()
    cli("wait", code=3)
    assert cli.json("status")["pending"] == 1
    cli("resume")
    cli("wait", code=1)
    cli("rerun", 1)
    cli("wait", code=1)
