"""What happens around a test on a GPU host is not its verdict."""

from harness import ROOT, Kfd, eventually

OK = ("--smoke-command", "true")


def test_a_reset_of_the_hive_convicts_only_its_cause_across_campaigns(cli, project):
    kfd = Kfd(cli, 3, hive=7)
    project.tests(f"""
        def test_culprit():
            gate("b"), gate("c")
            with open("{kfd.sysroot}/dev/kmsg", "a") as log:
                log.write("3,1,1,-;amdgpu 0000:01:00.0: GPU reset begin!\\n")
            once("reset")
            os.abort()
    """)
    for name in "bc":
        project.tests(f"def test_{name}():\n    if once('{name}'): gate('reset'); os.abort()", f"test_{name}.py")
    cli.submit(*OK, "--retries", 0, "--gpu-ids", "0-1", "test_a.py", "test_b.py")
    cli.submit(*OK, "--retries", 0, "--gpu-ids", 2, "test_c.py")
    cli("wait", 2)
    assert cli.history("test_c.py::test_c", 2) == [("void", "gpu_fault"), ("passed", None)]
    cli("wait", 1, code=1)
    assert [(row["outcome"], row["cause"]) for row in cli.rows("results", 1)] == [
        ("failed", "gpu_fault"),
        ("passed", None),
    ]


def test_the_skips_of_a_process_that_began_during_a_fault_are_void(cli, project):
    Kfd(cli, 1)
    project.tests("""
        IS_BLIND = not once("discovered") and once("sick-once") and once("sick")
        @pytest.mark.skipif(IS_BLIND, reason="requires a GPU")
        def test_broken(): assert False
    """)
    recovering = ("--smoke-command", "test ! -e sick", "--recover-command", "rm sick")
    cli.run(*recovering, "--spares", 0, "--retries", 0, code=1)
    assert cli.history("test_broken") == [("void", "gpu_unhealthy"), ("failed", None)]


def test_a_batch_whose_torch_sees_no_gpu_runs_nothing(cli, project):
    Kfd(cli, 1)
    project.put("site/torch/version.py", "__version__ = '2.9.0'\nhip = '7.0'\n")
    project.put("site/torch/__init__.py", (ROOT / "tests/doubles/torch.py").read_text() + "from . import version\n")
    cli.env["PYTHONPATH"] = str(project.root / "site")
    project.tests("""
        import torch
        if not once("discovered") and not (HERE / "open").exists():
            torch.cuda.is_available = lambda: False
        def test_a(): assert torch.cuda.is_available()
    """)
    cli.run(*OK, "--spares", 0, "test_a.py", code=3)
    assert "torch does not see it" in cli.json("status")["detail"] and not project.ran()
    project.open_gate()
    cli("resume")
    cli("wait")


def test_a_gpu_whose_failures_pass_elsewhere_is_fenced(cli, project):
    Kfd(cli, 2)
    for name in "ab":
        project.many(4, "assert os.environ['ROCR_VISIBLE_DEVICES'] == '1'; gate()", f"test_{name}.py")
    cli.submit(*OK, "--num-gpus", "all")
    eventually(lambda: sum(row["gpu"] == "0" for row in project.ran()) >= 8)
    project.open_gate()
    assert cli.json("wait")["counts"]["passed"] == 8
    sick, well = cli.rows("gpus")
    assert (sick["state"], well["state"]) == ("unhealthy", "idle") and "passing elsewhere" in sick["problem"]
    assert "gpu0 is not used any more" in cli("report").stdout
    cli.kill_daemon()
    cli.run(*OK, "--num-gpus", "all")
    assert cli.rows("gpus")[0]["state"] == "unhealthy"


def test_a_check_that_never_passed_fences_and_resets_nothing(cli, project):
    Kfd(cli, 4)
    project.many(1, "gate()")
    cli.submit(*OK)
    eventually(project.ran)
    cli.run("--smoke-command", "echo no such library; false", "--recover-command", "touch reset", code=3)
    halted = cli.json("status", 2)
    assert halted["reason"] == "preflight_failed" and "no such library" in halted["detail"]
    assert [gpu["state"] for gpu in cli.rows("gpus")] == ["running", "idle", "idle", "idle"]
    assert not (project.root / "reset").exists()
    project.open_gate()
    cli("wait", 1)
