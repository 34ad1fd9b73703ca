"""Experiments with controls."""

import shlex
import signal
import subprocess

import pytest
from harness import PYTHON, Kfd, closed_window, eventually


def by_lead(rows):
    return {row["nodeids"][0].split("::")[-1]: row for row in rows}


def diagnose(cli, *options):
    return by_lead(cli.rows("diagnose", *options, seconds=600))


def cure_of(finding):
    assert finding["finding"] == "change", finding["summary"]
    return {change["key"]: change["value"] for change in finding["changes"]}


def test_each_kind_of_finding_on_two_gpus(cli, project):
    Kfd(cli, 2)
    project.tests("""
        STATE, env = [], os.environ.get
        def test_unset(): assert not env("HSA_TOOLS_DISABLE_REGISTER"), "no device events"
        def test_pair():
            if env("HSA_ENABLE_SDMA"): pytest.skip("needs the copy engines")
            assert (env("TORCH_BLAS_PREFER_HIPBLASLT"), env("OPENBLAS_NUM_THREADS")) == ("0", "8"), "no solution"
        def test_slow(): time.sleep(2.5)
        def test_plain_bug():
            if env("PYTORCH_NO_CUDA_MEMORY_CACHING"): pytest.skip("needs the allocator")
            raise ValueError("a bug")
        def test_lowering():
            if env("TORCH_BISECT_BACKEND", "inductor") == "inductor" and env("TORCH_BISECT_SUBSYSTEM") != "lowerings":
                raise KeyError("wrong code")
        def test_coin():
            with open(HERE / "tosses", "a") as tosses: assert tosses.write("x") and tosses.tell() % 2 == 0, "tails"
        def test_once(): assert not once("first"), "only once"
    """)
    project.tests(
        "STATE = []\ndef test_1(): STATE.append(1)\ndef test_2(): pass\ndef test_victim(): assert not STATE",
        "test_b.py",
    )
    check = '[ -z "$HSA_ENABLE_SDMA" ]'  # no change may reach it
    options = "--num-gpus", 2, "--smoke-command", check, "--retries", 0, "--timeout", 2
    cli.run(*options, "--env", "HSA_TOOLS_DISABLE_REGISTER=1", code=1)
    before, ran = cli.outcomes(), len(project.ran())
    found = diagnose(cli)
    assert cure_of(found["test_unset"]) == {"env.HSA_TOOLS_DISABLE_REGISTER": None}
    assert cure_of(found["test_pair"]) == {"env.TORCH_BLAS_PREFER_HIPBLASLT": "0", "env.OPENBLAS_NUM_THREADS": "8"}
    assert cure_of(found["test_slow"]) == {"timeout": 6}
    assert (found["test_victim"]["finding"], found["test_victim"]["polluters"]) == ("order", ["test_b.py::test_1"])
    assert (found["test_coin"]["finding"], found["test_coin"]["rate"]) == ("flaky", 50)
    assert found["test_once"]["finding"] == "not_reproduced"
    assert (found["test_lowering"]["finding"], found["test_lowering"]["stage"]) == ("unexplained", "inductor/lowerings")
    effects = {change["key"]: change["effect"] for change in found["test_plain_bug"]["in_vain"]}
    assert effects["env.PYTORCH_NO_CUDA_MEMORY_CACHING"] == "spoils" and effects["env.HSA_ENABLE_SDMA"] == "none"
    assert effects["env.MIOPEN_FIND_MODE"] == "not_applicable" and not found["test_plain_bug"]["stage"]

    assert {row["gpu"] for row in project.ran()[ran:]} == {"0", "1"}
    assert cli.outcomes() == before and not cli.rows("flaky") and by_lead(cli.rows("findings")) == found
    assert found["test_plain_bug"]["excerpt"]
    assert "the profiler being turned off" in cli("report").stdout
    for name in ("test_unset", "test_slow"):
        assert found[name]["rerun"] in cli("findings").stdout
        cli("wait", cli(*shlex.split(found[name]["rerun"])[1:]).stdout.strip())


def test_a_cluster_is_split_and_a_later_campaign_tries_the_finding_first(cli, project):
    project.tests("""
        @pytest.mark.parametrize("n", range(14))
        def test_n(n):
            if os.environ.get("MODE" if n % 7 != 3 else "OTHER") != "b": raise ValueError("wrong")
    """)
    cli.run("--retries", 0, "--on-failure", "continue", code=1)
    rows = cli.rows("diagnose", "--vary", "MODE=a,b", "--vary", "OTHER=b", "--regex", r"\[\d+\]")
    assert [(cure_of(row), len(row["nodeids"])) for row in rows] == [({"env.MODE": "b"}, 12), ({"env.OTHER": "b"}, 2)]
    cli.run("--retries", 0, "--regex", r"\[3\]", code=1)
    [again] = cli.rows("diagnose")
    assert cure_of(again) == {"env.OTHER": "b"} and [trial["runs"] for trial in again["trials"]] == [5, 4]


def test_another_build_is_tried_and_one_that_cannot_start_is_no_cure(cli, project):
    project.tests("def test_a(): assert os.environ.get('BUILD')")
    for name, body in (("broken", "exit 1"), ("good", f'BUILD=1 exec {PYTHON} "$@"')):
        project.put(name, f"#!/bin/sh\n{body}\n").chmod(0o755)
    cli.run("--retries", 0, code=1)
    assert "no interpreter 'nowhere'" in cli("diagnose", "--vary", "python=nowhere", code=2).stderr
    [found] = cli.rows("diagnose", "--vary", "python=./broken,./good")
    assert cure_of(found) == {"python": str(project.root / "good")}


@pytest.mark.parametrize("mode", ["file", "runner"])
def test_a_trial_is_one_process_and_a_change_that_hides_the_test_is_no_cure(cli, project, mode):
    project.tests("""
        env = os.environ.get
        with open(HERE / "imports", "a") as imports: imports.write("" if env("BREAK") else "x")
        assert not env("BREAK")
        @pytest.mark.parametrize("n", [] if env("VANISH") else [env("RENAME", "a")])
        def test_n(n):
            if not env("CURE"): raise ValueError("wrong")
    """)
    cli.run("--retries", 0, "--batch-mode", mode, code=1)
    project.put("imports", "")
    [found] = cli.rows("diagnose", *(f"--vary={name}=1" for name in ("BREAK", "RENAME", "VANISH", "CURE")))
    assert cure_of(found) == {"env.CURE": "1"}
    spoilers = {change["key"] for change in found["in_vain"] if change["effect"] == "spoils"}
    assert spoilers == {"env.BREAK", "env.RENAME", "env.VANISH"}
    importable = [trial for trial in found["trials"] if {"key": "env.BREAK", "value": "1"} not in trial["changes"]]
    assert (project.root / "imports").stat().st_size == sum(trial["runs"] for trial in importable)


def test_a_file_that_cannot_be_imported_is_diagnosed(cli, project):
    project.tests("if not os.environ.get('CURE'): raise ImportError('no library')\ndef test_a(): pass")
    cli.run(code=1)
    assert cure_of(cli.json("diagnose", "--vary", "CURE=1")) == {"env.CURE": "1"}


def test_submit_diagnoses_by_itself_through_a_restart(cli, project):
    project.tests("def test_a():\n    once('run') or gate()\n    assert os.environ.get('MINE') == 'a b'")
    switches = project.put("mine.rules", "# ours\r\n\r\nMINE='a b'\tour own library\r\n")
    cli.submit("--retries", 0, "--diagnose", "--switches", switches)
    waiter = cli.start("wait", stdout=subprocess.PIPE, text=True)
    eventually(lambda: len(project.ran()) == 2)
    cli.kill_daemon()
    project.open_gate()
    assert "1 cured by a change" in waiter.communicate()[0] and waiter.returncode == 1
    assert cli.json("findings")["points_to"] == "our own library"

    project.many(1)
    cli.run("--diagnose")
    assert "nothing to diagnose" in cli("log").stdout and "no diagnosis" in cli("findings", code=2).stderr


def test_it_obeys_windows_and_its_budget_and_ctrl_c_only_detaches(cli, project):
    project.tests("def test_a():\n    once('run') or gate()\n    assert False")
    cli.run("--retries", 0, code=1)
    client = cli.start("diagnose", "--budget", 2, *closed_window(), stderr=subprocess.PIPE)
    assert b"run 1:2" in client.stderr.readline()
    client.send_signal(signal.SIGINT)
    assert client.wait() == 130
    cli.reach("waiting", "window_closed")
    cli("set", 1, "--window", "always")
    assert "1 not finished" in cli("wait", code=1).stdout and not cli.json("findings")["complete"]


@pytest.mark.parametrize(
    ("option", "message"),
    [
        (("--vary", "A"), "not NAME=VALUE"),
        (("--vary", "timeout=soon"), "not a duration"),
        (("--vary", "HF_TOKEN=x"), "secret"),
        (("--switches", "bad"), "line 3: 'B' is not NAME=VALUE"),
        (("--switches", "bad-pattern"), "line 1"),
    ],
)
def test_bad_candidates_are_refused_at_once(cli, project, option, message):
    project.many(1)
    project.put("bad", "A=1\n\nB ; what\n")
    project.put("bad-pattern", "A=1 ; what ; (\n")
    assert message in cli.refusal("--diagnose", *option)


def test_compare_says_how_the_nodes_ran_and_wait_how_a_diagnostic_run_went(cli, project):
    project.tests("STATE = []\ndef test_1(): STATE.append(1)\ndef test_2(): assert not STATE")
    cli.run("--retries", 0, code=1)
    cli("rerun", 1, "--env", "IRRELEVANT=1", "--diagnostic")
    assert "run 2 itself: 1 passed" in cli("wait", 1, code=1).stdout
    found = cli.json("compare", "1:1", "1:2")
    assert found["ran_differently"] == [{"nodeid": "test_a.py::test_2", "a": 1, "b": 0}]
    assert not found["exactly_one_change"] and "campaign diagnose 1" in found["advice"]


def test_set_changes_neither_a_running_limit_nor_the_command_on_record(cli, project):
    project.tests("def test_1(): gate()\ndef test_2(): pass")
    cli.submit("--timeout", 100)
    eventually(lambda: cli.json("status")["active"])
    assert cli.json("set", 1, "--timeout", 200)["active"][0]["timeout"] == 100
    project.open_gate()
    cli("wait")
    assert [cli.attempts(name)[0]["timeout"] for name in ("test_1", "test_2")] == [100, 200]
    [run] = cli.json("report")["runs"]
    assert "--timeout 100" in run["command"] and run["sets"][0]["command"] == "campaign set 1 --timeout 200"
