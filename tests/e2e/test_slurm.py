"""Debian's Slurm with two nodes and four stand-in GPUs, in a network of its own."""

import os
import re
import shutil
import stat

import pytest
from harness import BUILD, PYTHON, eventually, needs_root
from namespace import namespace

pytestmark = [
    pytest.mark.system,
    needs_root,
    pytest.mark.skipif(not shutil.which("slurmd", path="/usr/sbin"), reason="needs Slurm"),
]
NODES = {"east": 17101, "west": 17102}
CLUSTER = ("--slurm", "-p lab", "--smoke-command", "true")


def write_configuration(folder):
    settings = {
        "ClusterName": "lab",
        "SlurmctldHost": "localhost",
        "SlurmUser": "root",
        "AuthInfo": f"socket={folder}/munge",
        "StateSaveLocation": folder,
        "SlurmdSpoolDir": f"{folder}/%n",
        "SlurmctldPidFile": f"{folder}/controller.pid",
        "SlurmdPidFile": f"{folder}/%n.pid",
        "ProctrackType": "proctrack/linuxproc",
        "SelectType": "select/cons_tres",
        "SelectTypeParameters": "CR_CPU",
        "SlurmdParameters": "config_overrides",
        "GresTypes": "gpu",
        "MailProg": "/bin/true",
        "KillWait": 3,
        "SlurmdTimeout": 10,
        "ReturnToService": 2,
    }
    lines, gres = [f"{key}={value}" for key, value in settings.items()], []
    for node, port in NODES.items():
        (folder / node).mkdir(parents=True)
        lines.append(f"NodeName={node} NodeHostname=localhost Port={port} CPUs=4 Gres=gpu:2")
        gres.append(f"NodeName={node} Name=gpu File={folder}/{node}-gpu[0-1]")
        for index in range(2):
            os.mknod(folder / f"{node}-gpu{index}", stat.S_IFCHR | 0o600, os.stat(os.devnull).st_rdev)
    (folder / "slurm.conf").write_text("\n".join([*lines, "PartitionName=lab Nodes=ALL Default=YES", ""]))
    (folder / "gres.conf").write_text("\n".join([*gres, ""]))


@pytest.fixture
def slurm(cli):
    folder = cli.scratch / "slurm"
    write_configuration(folder)
    cli.scratch.chmod(0o755)
    cli.env["SLURM_CONF"] = str(folder / "slurm.conf")
    with namespace(cli, "mount", "net", "pid") as space:
        space.run("ip", "link", "set", "lo", "up")
        # getaddrinfo wants an address other than 127.0.0.1.
        space.run("ip", "address", "add", "127.0.0.2/8", "dev", "lo")
        space.run("mungekey", "--create", f"--keyfile={folder}/key")
        space.run(
            "munged",
            f"--socket={folder}/munge",
            *(f"--{kind}-file={folder}/{kind}" for kind in ("key", "pid", "log", "seed")),
        )
        space.serve("slurmctld", "-D", "-c")
        for node in NODES:
            space.serve("slurmd", "-D", "-N", node)
        eventually(lambda: space.run("sh", "-c", "sinfo -h -t idle -o %D || true") == "2\n")
        yield space


def jobs(slurm, states="PENDING,RUNNING"):
    """Each job's node, by its id."""
    return dict(line.split(":") for line in slurm.run("squeue", "-h", "-t", states, "-o", "%i:%N").split())


def test_a_cancelled_job_and_a_killed_slurmd_change_no_outcome(cli, project, slurm):
    body = "i == 4 and gate(); i % 5 == 1 and pytest.skip('no'); i == 6 and os.abort(); assert i != 8"
    for name in "abcd":
        project.many(10, body, f"test_{name}.py")
    cli.submit(*CLUSTER, "--num-gpus", 4, "--retries", 0)
    eventually(lambda: project.names_ran().count("test_n[4]") == 4)
    active = eventually(lambda: len(rows := cli.json("status")["active"]) == 4 and rows)
    assert sorted(row["host"] for row in active) == ["east", "east", "west", "west"]
    assert {row["gpu"] for row in project.ran()} == {"0", "1"} and "west" in cli("status").stdout

    slurm.run("scancel", next(job for job, node in jobs(slurm).items() if node == "east"))
    slurm.run("sh", "-c", f"kill -KILL $(cat {cli.scratch}/slurm/west.pid)")
    eventually(lambda: cli("log").stdout.count("on west ended") == 2 and project.names_ran().count("test_n[4]") > 4)
    project.open_gate()
    cli("wait", code=1)
    assert not jobs(slurm)

    attempts = [attempt for name in "abcd" for attempt in cli.attempts(f"test_{name}.py::test_n[4]")]
    assert sorted(attempt["host"] for attempt in attempts if attempt["outcome"] == "interrupted") == [
        "east",
        "west",
        "west",
    ]
    assert {attempt["host"] for attempt in attempts if attempt["outcome"] == "passed"} == {"east"}
    assert set(cli.json("env")["hosts"]) == set(NODES) and "west" in cli("report").stdout
    cli.run("--cpu", "--retries", 0, code=1)
    remote, local = ([(row["nodeid"], row["outcome"], row["cause"]) for row in cli.rows("results", n)] for n in (1, 2))
    assert remote == local and len(local) == 40


def test_it_waits_for_slurm_and_leaves_no_job_behind(cli, project, slurm):
    project.many(2, "gate()")
    slurm.run("scontrol", "update", "PartitionName=lab", "State=DOWN")
    cli.submit(*CLUSTER)
    assert "PartitionDown" in cli.reach("waiting", "cluster_pending")["detail"]
    [orphan] = jobs(slurm)
    slurm.run("sh", "-c", f"kill -KILL {cli.daemon_pid()}")
    eventually(lambda: cli.json("status") and orphan not in jobs(slurm) and len(jobs(slurm)) == 1)
    cli("pause")
    cli.reach("paused")
    assert not jobs(slurm)
    slurm.run("scontrol", "update", "PartitionName=lab", "State=UP")
    cli("resume")
    eventually(project.ran)
    cli("cancel", 1)
    assert not jobs(slurm)


def test_output_and_stacks_come_from_the_cluster(cli, project, slurm):
    project.tests("def test_waits(): print('loading'); gate()")
    cli.submit(*CLUSTER)
    eventually(lambda: "\nloading\n" in cli("tail").stdout)
    assert re.search(r"(?s)on (east|west).*\(libc\.so\.6\).*in test_waits", cli("stack").stdout)


def test_a_host_whose_gpu_fails_its_check_is_avoided(cli, project, slurm):
    project.many(3, "assert os.environ['SLURMD_NODENAME'] == 'west'")
    cli.run("--slurm", "-p lab", "--smoke-command", '[ "$SLURMD_NODENAME" = west ]')
    assert "on east, the smoke check failed" in cli("log").stdout


def test_a_host_that_lacks_the_interpreter_is_named(cli, project, slurm):
    python = project.put("python", f'#!/bin/sh\nexec {PYTHON} "$@"\n')
    python.chmod(0o755)
    project.many(1)
    slurm.run("scontrol", "update", "PartitionName=lab", "State=DOWN")
    cli.submit(*CLUSTER, "--python", python)
    cli.reach("waiting", "cluster_pending")
    python.unlink()
    slurm.run("scontrol", "update", "PartitionName=lab", "State=UP")
    assert cli.json("wait", code=3)["reason"] == "environment_changed", "the login node lacks it too"
    [line, *_] = [line for line in cli("log").stdout.splitlines() if f"the interpreter {python} is missing" in line]
    assert "on east" in line or "on west" in line


def test_a_host_that_lacks_campaignd_is_named(cli, project, slurm):
    for program in ("campaign", "campaignd"):
        shutil.copy(BUILD / program, cli.scratch)
    cli.binary = cli.scratch / "campaign"
    project.many(1)
    cli("daemon", "start")
    (cli.scratch / "campaignd").unlink()
    detail = cli.json("status", cli.run(*CLUSTER, code=3))["detail"]
    assert re.search(f"on (east|west), campaignd cannot be run .*{cli.scratch}/campaignd", detail)


def test_hosts_that_differ_are_flagged(cli, project, slurm):
    project.put("../on-west/odd-1.0.dist-info/METADATA", "Name: odd\nVersion: 1.0\n")
    python = project.put("python", f'#!/bin/sh\nPYTHONPATH={cli.scratch}/on-$SLURMD_NODENAME exec {PYTHON} "$@"\n')
    python.chmod(0o755)
    for name in "abc":
        project.many(1, "gate()", f"test_{name}.py")
    cli.submit(*CLUSTER, "--python", python, "--num-gpus", 3)
    eventually(lambda: cli.json("status")["differing_hosts"])
    assert "packages.odd" in cli("report").stdout


def test_a_node_that_outlasts_a_whole_allocation_times_out(cli, project, slurm):
    project.tests("def test_endless(): time.sleep(600)")
    cli.submit(*CLUSTER)
    eventually(lambda: project.ran() and cli.json("status")["active"])
    slurm.run("scontrol", "update", f"JobId={next(iter(jobs(slurm)))}", "EndTime=now+1")
    cli("wait", code=1)
    assert cli.history("test_endless") == [("timedout", "allocation")]


def test_arguments_that_srun_refuses_are_reported(cli, project, slurm):
    project.many(1)
    cli.run("--slurm", "-p nowhere", "--smoke-command", "true", code=3)
    assert "nvalid partition" in cli.json("status")["detail"]


def test_each_job_has_the_gpus_of_its_tests_if_a_host_has_that_many(cli, project, slurm):
    project.tests("""
        def test_one(): pass
        def test_pair(): pass
        def test_three(): pytest.skip("Need at least 3 CUDA devices")
    """)
    cli.run(*CLUSTER, "--num-gpus", 4, "--gpus-for", "test_pair=2")
    widths = {row["nodeid"].split("::")[-1]: len(row["gpu"].split(",")) for row in project.ran()}
    assert widths == {"test_one": 1, "test_pair": 2, "test_three": 1}
    assert cli.history("test_three")[-1] == ("skipped", "needs_3_gpus")
    assert "Slurm has no host with 3 GPUs" in cli("log").stdout
