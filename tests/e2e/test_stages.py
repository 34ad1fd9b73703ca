"""The plan of PyTorch's run_test.py, and the stages of its CI, on a checkout in PyTorch's shape."""

import json
import socket

import pytest
from harness import PYTHON, ROOT, Kfd, closed_window, eventually

BATCH_MODE = None
RUN_TEST = (ROOT / "tests/doubles/run_test.py").read_text()
TORCH = """
    import os
    from types import SimpleNamespace
    def in_view(): return list(filter(None, os.environ.get("ROCR_VISIBLE_DEVICES", "").split(",")))
    cuda = SimpleNamespace(
        device_count=lambda: len(in_view()),
        get_device_properties=lambda index: in_view()[index] and SimpleNamespace(gcnArchName="gfx942"),
    )
"""
# As in the real one, the lists depend on the GPUs. The test learns from `asked` which of them the runner saw.
LISTS = """
import torch
assert "CI" not in os.environ
(HERE / "asked").write_text(str(len(torch.in_view())))
TESTS.remove("distributed/test_unlisted")
if os.getenv("PYTORCH_TEST_WITH_ROCM") and "gfx942" in torch.cuda.get_device_properties(0).gcnArchName:
    ROCM_BLOCKLIST += ["test_blocked", "distributed/rpc/"]
CUSTOM_HANDLERS["distributed/test_spawn"] = test_distributed
DISTRIBUTED_TESTS_CONFIG["gloo"] = {"WORLD_SIZE": str(torch.cuda.device_count() or 3)}
if torch.cuda.device_count():
    DISTRIBUTED_TESTS_CONFIG["nccl"] = {"WORLD_SIZE": str(torch.cuda.device_count())}
"""
# The id shows the surroundings in which the file was collected, and the test passes if it runs in the same.
SURROUNDINGS = """
    import torch
    def surroundings(): return f"{len(torch.in_view())}{'w' * ('PYTORCH_TEST_WITH_INDUCTOR' in os.environ)}"
    @pytest.mark.parametrize("collected", [surroundings()])
    def test_x(collected): assert collected == surroundings()
"""
FILES = "test_ops test_blocked inductor/test_torchinductor distributed/test_spawn distributed/rpc/test_agent"
FILES += " distributed/fsdp/test_core distributed/test_unlisted"
HEALTHY = ("--smoke-command", "true")


@pytest.fixture
def checkout(cli, project):
    project.put("../site/torch/__init__.py", TORCH)
    project.put("../site/torch/version.py", "__version__ = '2.9.0'\nhip = '7.0'")
    project.put("test/run_test.py", RUN_TEST + LISTS)
    for name in FILES.split():
        project.tests(SURROUNDINGS, f"test/{name}.py")
    cli.env.update(PYTHONPATH=str(cli.scratch / "site"), CI="1")
    return project


def short(rows):
    return sorted(row["nodeid"].removeprefix("test/").replace(".py::test_x", "") for row in rows)


def collected(cli, *options):
    return short(cli.rows("submit", "--python", PYTHON, "--collect-only", *options))


def test_three_stages_in_one_campaign(cli, checkout):
    Kfd(cli, 6)
    cli.submit("--preset", "core,distributed", "--preset", "inductor-ci", *HEALTHY, *closed_window())
    cli("set", 1, "--no-window", "--jobs", 1)  # This chooses the devices again.
    cli("wait")
    assert short(cli.rows("results", "--select", "passed")) == [
        "distributed/fsdp/test_core[4]",
        "distributed/test_spawn[4][gloo]",
        "distributed/test_spawn[4][nccl]",
        "inductor/test_torchinductor[1]",
        "test_ops[1]",
        "test_ops[1w][inductor]",
    ]
    assert (checkout.root / "test/asked").read_text() == "4"
    assert cli.json("spec")["preset"] == "core,distributed,inductor-ci"
    assert cli.json("env")["env"]["TORCH_SERIALIZATION_DEBUG"] == "1"
    again = ["test/distributed/test_spawn.py::test_x[4][nccl]", "test/test_ops.py::test_x[1w][inductor]"]
    cli("rerun", 1, *again)
    cli("wait")
    assert sorted(row["nodeid"] for row in cli.rows("results", "1:2", "--select", "passed")) == again


def test_paths_and_options_narrow_a_stage(cli, checkout):
    Kfd(cli, 3)
    stage = ("--preset", "distributed", "test/distributed", *HEALTHY)
    assert collected(cli, *stage, "--env", "BACKEND=gloo") == [
        "distributed/fsdp/test_core[3]",
        "distributed/test_spawn[3][gloo]",
    ]
    assert "only the backends gloo, nccl" in cli.refusal(*stage, "--env", "BACKEND=ucc")
    assert "test/inductor has none of its files" in cli.refusal("--preset", "distributed", "test/inductor")
    assert collected(cli, "test/distributed/test_unlisted.py", "--num-gpus", 2) == ["distributed/test_unlisted[2]"]
    assert collected(cli, "--preset", "inductor-ci") == ["inductor/test_torchinductor[1]", "test_ops[1w]"]
    assert "than the 3 that can be used" in cli.refusal("--gpus-for", "ops=4")
    assert "give it more with --num-gpus" in cli.refusal("--gpus-for", "ops=2", "--num-gpus", 1)


def test_a_repro_command_has_the_world_size_that_its_test_had(cli, checkout):
    Kfd(cli, 4)
    spawn = "test/distributed/test_spawn.py"
    source = """
        SIZE = os.environ["WORLD_SIZE"]
        def test_1(): assert SIZE == "1"
        def test_2(): assert SIZE == "2"
        def test_3():
            if SIZE != "3": pytest.skip("Test requires world size of 3")
    """
    checkout.tests(source, spawn)
    widths = ("--num-gpus", 4, "--gpus-for", "test_spawn=1", "--gpus-for", "::test_2=2")
    cli.run(spawn, *HEALTHY, *widths, "--env", "BACKEND=gloo")
    for size in (1, 2, 3):
        shown = cli.json("show", 1, f"{spawn}::test_{size}[gloo]")
        assert shown["outcome"] == "passed" and f" WORLD_SIZE={size} " in shown["repro"]


def test_the_runner_is_not_shown_a_gpu_that_a_campaign_holds(cli, checkout):
    Kfd(cli, 1)
    checkout.many(1, "gate()", "test/test_holds.py")
    cli.submit("test/test_holds.py", *HEALTHY)
    eventually(checkout.ran)
    second = cli.submit("--preset", "distributed", *HEALTHY)
    assert (checkout.root / "test/asked").read_text() == "0"
    checkout.open_gate()
    cli("wait", second)
    assert short(cli.rows("results", second)) == [
        "distributed/fsdp/test_core[1]",
        "distributed/test_spawn[1][gloo]",
        "distributed/test_spawn[1][nccl]",
    ]


def test_without_a_plan_nothing_runs(cli, checkout):
    checkout.put("test/run_test.py", "import absent_module\n" + RUN_TEST)
    for choice in (["--preset", "core"], ["test/test_ops.py"]):
        assert "No module named 'absent_module' (at test/run_test.py:1)" in cli.refusal("--cpu", *choice)
    assert "no test/run_test.py" in cli.refusal("--cpu", "-C", "test", "--preset", "core")
    with socket.create_server(("127.0.0.1", 0)) as server:
        checkout.put("test/run_test.py", f"{RUN_TEST}import socket\nsocket.create_connection({server.getsockname()})")
        assert "lets nothing be downloaded" in cli.refusal("--cpu", "--preset", "core")
    checkout.put("test/run_test.py", RUN_TEST + "os.abort()")
    assert "SIGABRT" in cli.refusal("--cpu", "--preset", "core")
    assert not checkout.ran()
    said = cli("run", "--python", PYTHON, "--cpu", "--batch-mode", "session", "test/test_ops.py").stderr
    assert "no file gets its special set-up" in said and checkout.ran()


def test_what_is_disabled_under_inductor_runs_without_it(cli, checkout):
    checkout.tests("class TestA:\n    def test_y(self): pass", "test/test_ops.py")
    disabled = checkout.put("disabled.json", json.dumps({"test_y (__main__.TestA)": ["url", ["inductor"]]}))
    cli.run("--cpu", "--preset", "core,inductor-ci", "--disabled-tests", disabled, "test/test_ops.py")
    assert cli.outcomes() == {"test_y": "passed", "test_y[inductor]": "excluded"}
