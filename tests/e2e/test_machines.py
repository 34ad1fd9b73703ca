"""Hosts as they are: with monitoring agents, strangers, mixed cards and sensors that block."""

import getpass
import os
import subprocess

import pytest
from harness import FREEZER, PYTHON, ROOT, Kfd, add_nvidia, eventually, needs_root, nvidia

OK = ("--smoke-command", "true")
NOTE_MASKS = (
    "(HERE / 'masks').write_text(' '.join(os.environ.get(name, '-') for name in "
    "('ROCR_VISIBLE_DEVICES', 'CUDA_VISIBLE_DEVICES', 'CUDA_DEVICE_ORDER')))"
)


@pytest.fixture
def agent():
    """A process that is no campaign's, with an escape sequence and a secret in its command line."""
    argv = ["agent\033[2J", "-c", "read line", "--token=hunter2"]
    with subprocess.Popen(argv, executable="/bin/sh", stdin=subprocess.PIPE) as process:
        yield process.pid


def install_torch(cli, build):
    cli.project.put("../site/torch/version.py", f"__version__ = '2.9.0'\n{build}\n")
    cli.project.put("../site/torch/__init__.py", (ROOT / "tests/doubles/torch.py").read_text())
    cli.env["PYTHONPATH"] = str(cli.scratch / "site")


def masks_of_run(cli, *options, **how):
    cli.project.many(1, NOTE_MASKS)
    cli.run(*options, **how)
    return (cli.project.root / "masks").read_text()


def block(path):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.unlink(missing_ok=True)
    os.mkfifo(path)


def test_agents_are_named_and_can_be_ignored(cli, project, agent):
    kfd = Kfd(cli, 1)
    kfd.occupy(0, agent)
    kfd.occupy(0, 4194000)
    project.many(1)
    assert "not a pid" in cli.refusal("--ignore-client", "/bin/sh")
    cli.submit(*OK)
    detail = cli.reach("waiting", "gpu_busy")["detail"]
    assert f"pid {agent} ({getpass.getuser()}: agent" in detail and "--ignore-client" in detail
    assert "\033" not in detail and "hunter2" not in detail
    assert sorted(cli.json("gpus")["clients"]) == sorted([agent, 4194000])
    cli("set", 1, "--ignore-client", "sh")
    eventually(lambda: "in use by pid 4194000;" in cli.json("status")["detail"])
    cli("set", 1, "--ignore-client", 4194000)
    cli("wait")
    assert cli.json("spec", 1)["ignore_client"] == ["sh", "4194000"]
    cli.run(*OK, "--ignore-client", "all")
    assert "ignore_client" not in cli("compare", 1, 2).stdout


def test_a_stranger_in_mid_run_is_told_apart_from_our_own(cli, project, agent):
    kfd = Kfd(cli, 1)
    project.many(
        1, "child = subprocess.Popen(['/bin/sleep', '600'], env={}); print(child.pid, file=open('child', 'w')); gate()"
    )
    cli.submit(*OK)
    child = project.root / "child"
    for pid in (int(eventually(lambda: child.exists() and child.read_text())), project.ran()[0]["pid"], 4194000):
        kfd.occupy(0, pid)
    assert cli.json("gpus")["clients"] == []
    kfd.occupy(0, agent)
    assert cli.json("gpus")["clients"] == [agent]
    assert cli.json("status")["gpus"][0]["client_details"][0]["user"] == getpass.getuser()
    for command in ("gpus", "status", "log"):
        eventually(
            lambda command=command: cli(command).stdout.count(f"shared with another program: pid {agent} (") == 1
        )
    kfd.vacate(0, agent)
    cli("gpus")
    project.open_gate()
    cli("wait")
    assert "is no longer shared" in cli("log").stdout


def test_in_a_container_a_pid_of_the_host_names_nobody(cli, agent):
    Kfd(cli, 1).occupy(0, agent)
    (cli.sysroot / "proc/self/ns").mkdir(parents=True)
    (cli.sysroot / "proc/self/ns/pid").symlink_to("pid:[4026532999]")
    assert cli.json("gpus")["client_details"] == [{"pid": agent, "user": None, "command": None}]


def test_a_run_keeps_to_one_architecture_unless_told(cli, project):
    kfd = Kfd(cli, 3)
    integrated = kfd.root / "topology/nodes/1/properties"
    integrated.write_text(integrated.read_text().replace("90402", "100306").replace("304", "4"))
    project.many(1, NOTE_MASKS)
    assert "--gpu-ids" in cli.refusal("--num-gpus", 3)
    assert masks_of_run(cli, *OK, "--num-gpus", "all", "--gpus-per-job", 2) == "1,2 - -"
    assert masks_of_run(cli, *OK, "--gpu-ids", "0,2", "--gpus-per-job", 2) == "0,2 - -"
    assert masks_of_run(cli, *OK, env={"ROCR_VISIBLE_DEVICES": "0,2"}) == "2 - -"


def test_both_vendors_are_listed_and_torch_chooses(cli, project):
    Kfd(cli, 1)
    add_nvidia(cli, nvidia(0x41), nvidia(0x2A, client=4194000))
    assert [(gpu["vendor"], gpu["index"], gpu["bus"], gpu["state"]) for gpu in cli.rows("gpus")] == [
        ("amd", 0, "0000:01:00.0", "idle"),
        ("nvidia", 0, "0000:2a:00.0", "busy"),
        ("nvidia", 1, "0000:41:00.0", "idle"),
    ]
    install_torch(cli, "hip = '7.0'")
    assert masks_of_run(cli, *OK) == "0 - -"
    assert "no GPU 1" in cli.refusal("--gpu-ids", 1)
    install_torch(cli, "cuda = '12.8'")
    check = "test $CAMPAIGN_GPU_INDEX$CAMPAIGN_GPU_BUS = 10000:41:00.0"
    assert masks_of_run(cli, "--gpu-ids", 1, "--smoke-command", check) == "- 1 PCI_BUS_ID"
    assert "hidden" in cli.refusal("--gpu-ids", 0, env={"CUDA_VISIBLE_DEVICES": "1"})
    smoke = [row["detail"] for row in cli.rows("doctor", "--python", PYTHON, code=None) if row["check"] == "smoke"]
    assert "another vendor" in smoke[0] and smoke[2] == "GPU 1 (sm_90): CUDA: fill, copy and kernel verified"


def test_the_built_in_check_on_nvidia(cli, project):
    add_nvidia(cli, nvidia(1))
    assert masks_of_run(cli) == "- 0 PCI_BUS_ID"
    assert cli.json("gpus")["last_check"]["detail"] == "CUDA: fill, copy and kernel verified"
    project.put("mode", "corrupt")
    cli.run(code=3)


def test_a_torch_for_the_other_vendor_is_refused(cli, project):
    Kfd(cli, 1)
    project.many(1)
    install_torch(cli, "cuda = '12.8'")
    assert "built for NVIDIA" in cli.refusal()


def test_mig_is_refused_by_name_and_whole_gpus_beside_it_work(cli, project):
    add_nvidia(cli, nvidia(1, mig=1), nvidia(2))
    assert "MIG mode" in cli("gpus").stdout
    assert masks_of_run(cli, *OK, "--num-gpus", "all") == "- GPU-double-2 PCI_BUS_ID"
    assert "MIG" in cli.refusal("--gpu-ids", 0)
    for mask in ("0", "MIG-1234"):
        assert "MIG" in cli.refusal(env={"CUDA_VISIBLE_DEVICES": mask})


def test_sensors_that_block_cost_only_their_own_readings(cli, project):
    kfd = Kfd(cli, 2)
    add_nvidia(cli, nvidia(9, blocks=1))
    kfd.put("sys/class/drm/renderD129/device/hwmon/hwmon1/temp2_input", "41000\n")
    kfd.occupy(1, 4194001)
    sensor = cli.sysroot / "sys/class/drm/renderD128/device/hwmon/hwmon0/temp1_input"
    for path in (sensor, sensor.parents[2] / "mem_info_vram_used", kfd.root / "proc/4194000/vram_501"):
        block(path)
    assert [(gpu["temperature"], gpu["clients"], gpu["silent"]) for gpu in cli.rows("gpus", seconds=15)] == [
        (None, [], ["memory_used", "temperature"]),
        (41, [4194001], ["client 4194000"]),
        (None, [], ["temperature"]),
    ]
    assert masks_of_run(cli, *OK) == "0 - -"
    sensor.unlink()
    sensor.write_text("39000\n")
    eventually(lambda: cli.rows("gpus")[0]["temperature"] == 39)


@needs_root
@pytest.mark.skipif(not os.access(FREEZER, os.W_OK), reason="needs the cgroup v1 freezer")
def test_a_sensor_in_state_d_does_not_hold_back_the_scan(cli):
    add_nvidia(cli, nvidia(1, blocks=1), nvidia(2))
    group = FREEZER / cli.scratch.name
    group.mkdir()
    cli.env["FAKE_NVIDIA_FREEZER"] = str(group / "tasks")
    try:
        (group / "freezer.state").write_text("FROZEN")
        assert [gpu["temperature"] for gpu in cli.rows("gpus", seconds=15)] == [None, 50]
        assert (group / "tasks").read_text()
    finally:
        (group / "freezer.state").write_text("THAWED")
        eventually(lambda: not (group / "tasks").read_text())
        group.rmdir()


def test_a_queued_campaign_says_what_it_waits_for(cli, project):
    kfd = Kfd(cli, 1)
    project.many(1, "gate()")
    for device in (OK, ["--cpu"]):
        first = cli.submit(*device, "--name", f"first{len(device)}")
        cli.reach("running", campaign=[first])
        second = cli.submit(*device)
        holder = f"held by campaign {first} (first{len(device)})"
        eventually(lambda second=second, holder=holder: holder in cli.json("status", second)["detail"])
        assert holder in cli("status", second).stdout and cli.json("status", second)["reason"] is None
    block(kfd.root / "topology/nodes/0/properties")
    cli("cancel", 1)
    eventually(lambda: "driver does not answer" in cli.json("status", 2)["detail"])
