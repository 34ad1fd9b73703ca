"""What is run is what was asked for: specs, options without effect, `set`, pasted lists and quotas."""

import json
import os
import re
import shutil

import pytest
from harness import PYTHON, Kfd, eventually

BATCH_MODE = None
OK = ("--smoke-command", "true")


def test_a_committed_spec_tests_the_clone_that_it_is_in(cli, project):
    project.put("src/library.py", "WORKS = True")
    project.put("test_a.py", "import library\ndef test_a(): assert library.WORKS\ndef test_known(): assert False")
    python = project.put("venv/python", f'#!/bin/sh\nexec {PYTHON} "$@"\n')
    python.chmod(0o700)
    known = project.put("ci/known.txt", "test_a.py::test_known")
    options = "--python", python, "--exclude-file", known, "--env", f"PYTHONPATH={project.root}/src", "--retries", 0
    assert f"testing {project.root}\n" in cli("run", *options, project.root / "test_a.py").stderr
    cli("spec", "-o", "ci/team.json")
    assert str(project.root) not in (project.root / "ci/team.json").read_text()
    assert cli.json("spec")["dir"] == "."

    clone = shutil.copytree(project.root, cli.scratch / "clone", ignore=shutil.ignore_patterns("__pycache__"))
    (clone / "src/library.py").write_text("WORKS = False")
    (clone / "ci/known.txt").write_text("")
    done = cli("submit", "--spec", os.path.relpath(clone / "ci/team.json", project.root))
    assert done.stdout == "2\n" and f"testing {clone}\n" in done.stderr
    cli("wait", 2, code=1)
    assert cli.outcomes(2) == {"test_a": "failed", "test_known": "failed"}
    assert cli.call("spec", campaign="2")["result"]["python"] == f"{clone}/venv/python"

    old = project.put(
        "old.json", json.dumps({"dir": str(clone), "python": PYTHON, "env": [f"PYTHONPATH={clone}/src"], "budget": 60})
    )
    done = cli("submit", "--spec", old, "--collect-only")
    assert done.stdout == "2\n" and str(clone) in done.stderr and '"budget"' in done.stderr


def test_an_option_that_would_do_nothing_is_refused(cli, project):
    project.many(1, "gate()")
    cli.submit("--cpu", "--repeat", 2, "--retries", 0, "--shard-size", 100)
    for command, advice in [
        ("submit --budget 1m", "--diagnose"),
        ("submit --shard-size 5", "--batch-mode shard"),
        ("run --fail-on lost", "--baseline"),
        ("submit --notify-on failure", "--notify-command"),
        ("submit --notify-on new --notify-command cat", "--series"),
        ("submit --cpu --gpu-waves", "--cpu"),
        ("submit --slurm=-pa --lend", "--slurm"),
        ("set 1 --retries 1", "--repeat"),
        ("set 1 --lend", "--cpu"),
        ("rerun 1 --diagnostic --retries 1", "--repeat 1"),
        ("rerun 1 --diagnostic --accept-settings", "imported"),
        ("wait 1 --fail-on lost", "--baseline"),
        ("wait 1 --from 0", "--for"),
        ("note 1 text --remove 1", "--edit"),
        ("daemon stop --foreground", "start"),
    ]:
        said = cli(*command.split(), code=2).stderr
        assert "would do nothing" in said and advice in said, command
    assert "would do nothing" in cli.call("submit", dir=str(project.root), keep=1)["error"]["message"]
    assert len(cli.rows("list")) == 1


def test_set_takes_back_whatever_it_sets(cli, project):
    offered = {word[2:] for word in cli("--complete", "set", "1", "--").stdout.split()}
    assert {name for name in offered if not name.startswith("no-") and f"no-{name}" not in offered} == {
        *("timezone", "json", "help", "help-all")
    }
    Kfd(cli, 1)
    project.many(5, "gate()")
    project.put("test_broken.py", "import no_such_library")
    listed = project.put("listed.txt", "test_a.py::test_n[2]\ntest_a.py::test_n[3]")
    excluded = "--exclude", "test_a.py::test_n[1]", "--exclude", "test_broken.py", "--exclude-file", listed
    cli.submit(*OK, *excluded, "--batch-mode", "runner")
    eventually(project.ran)
    before = cli.json("spec")
    cli("set", 1, "--lend", "--ignore-client", "a", "--ignore-client", "b", "--timeout-for", "x=1h", "--timeout", 99)
    cli("set", 1, "--no-lend", "--no-ignore-client", "a", "--no-timeout-for", "x", "--no-timeout")
    assert cli.json("spec") == {**before, "ignore_client": ["b"]}
    assert "result" in cli.call("set", campaign="1", no_ignore_client=True) and cli.json("spec") == before
    assert "has no --exclude" in cli("set", 1, "--no-exclude", "test_a.py::test_n[2]", code=2).stderr
    assert "not both" in cli("set", 1, "--lend", "--no-lend", code=2).stderr

    cli("set", "--no-exclude-file", 1, "--no-exclude", "./test_a.py::test_n[1]", "--no-exclude", "test_broken.py")
    cli("set", 1, "--exclude", "test_a.py::test_n[3]")
    project.open_gate()
    cli("wait", code=1)
    assert project.names_ran() == [f"test_n[{i}]" for i in (0, 1, 2, 4)]
    outcomes = cli.outcomes()
    assert outcomes["test_n[3]"] == "excluded" and outcomes["test_broken.py"] == "error"
    assert re.search(r"campaign set 1 .*--no-exclude-file", cli("report").stdout)


def test_pasted_spaces_do_not_defeat_an_exclusion(cli, project):
    project.many(4)
    project.put("test_b\u3000c.py", "def test_x(): pass\ndef test_y(): pass\ndef test_z(): pass")
    listed = project.put(
        "listed.txt",
        "\u00a0# known failures\n"
        "test_a.py::test_n[0]\u00a0#\u00a0see [1]\n"
        "\u2003test_a.py::\u200btest_n[1]\u202f\n"
        "test_b\u3000c.py::test_x\u2009\u00a0#\u3000flaky\n"
        "test_b\u3000c.py::test_y\u200b#hangs\n",
    )
    cli.run("--exclude-file", listed, "--exclude", "test_a.py::test_n[2]\u00a0")
    assert project.names_ran() == ["test_n[3]", "test_z"]
    assert [cli.results()[name]["message"] for name in ("test_n[0]", "test_x")] == ["see [1]", "flaky"]


@pytest.mark.parametrize(
    "own, files",
    [
        ("0::/pod/box", {"pod/cpu.max": "100000 100000", "pod/box/cpu.max": "max 100000"}),
        ("2:cpu,cpuacct:/docker/box", {"cpu/cpu.cfs_quota_us": "150000", "cpu/cpu.cfs_period_us": "100000"}),
    ],
    ids=["v2", "v1"],
)
def test_jobs_auto_keeps_within_a_cpu_quota(cli, project, own, files):
    kfd = Kfd(cli, 1)
    kfd.put("proc/self/cgroup", own)
    for name, text in files.items():
        kfd.put(f"sys/fs/cgroup/{name}", text)
    project.many(3000, "sum(range(3_000_000))")
    cli.submit(*OK, "--jobs", "auto")
    assert eventually(lambda: (shown := cli.json("status")["sharing"])["jobs"] == 1 and shown)["reason"] == "cpu"
    assert cli.json("status")["sharing"]["variables"]["OMP_NUM_THREADS"] == "1"
