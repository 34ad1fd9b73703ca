"""Checks and blame where a job has several GPUs, and skips for want of them."""

import csv
import io

from harness import Kfd

OK = ("--smoke-command", "true")
SICK = ("--smoke-command", "test ! -e sick$CAMPAIGN_GPU_INDEX", "--recover-command", "rm -f sick$CAMPAIGN_GPU_INDEX")
SEEN = "os.environ['ROCR_VISIBLE_DEVICES'].split(',')"


def test_skips_for_want_of_gpus_are_counted_apart(cli, project):
    Kfd(cli, 1)
    project.tests("""
        def test_pair():
            if not (HERE / "open").exists(): pytest.skip("Need at least 2 CUDA devices")
        def test_eight(): pytest.skip("Test requires 8+ GPUs")
        def test_four(): pytest.skip("fewer than 4 devices detected")
        def test_other(): pytest.skip("Not enough GPU memory")
    """)
    cli.run(*OK)
    causes = [row["cause"] for row in csv.DictReader(io.StringIO(cli("report", "--format", "csv").stdout))]
    assert causes == ["needs_2_gpus", "needs_8_gpus", "needs_4_gpus", ""]
    assert "4 skipped, 3 of them for want of GPUs" in cli("status").stdout
    assert "skipped for want of GPUs: 3" in cli("summary").stdout
    assert "Skipped for want of 8 GPUs: 1 test" in cli("report").stdout
    assert '<property name="cause" value="needs_4_gpus"/>' in cli("report", "--format", "junit").stdout

    def counted():
        report = cli.json("report", "--format", "json")
        assert cli.json("status")["skipped_for_gpus"] == report["skipped_for_gpus"]
        return [need["gpus"] for need in report["gpus_needed"]]

    project.open_gate()
    cli("rerun", 1, "test_a.py::test_pair")
    cli("wait")
    assert counted() == [4, 8]
    cli("correct", 1, "test_a.py::test_four", "passed", "--reason", "ran on another host")
    assert counted() == [8]
    cli("invalidate", "1:2", "--reason", "a mistake")
    assert counted() == [2, 8]


def test_every_gpu_that_a_job_broke_is_fenced_and_its_test_convicted(cli, project):
    Kfd(cli, 3)
    project.tests("""
        def test_culprit():
            (HERE / "sick0").touch(), (HERE / "sick2").touch()
            assert False
    """)
    cli.run(*SICK, "--gpus-per-job", 3, "--spares", 0, code=1)
    assert cli.history("test_culprit")[-1] == ("failed", "gpu_fault")
    checks = [(event["device"], event["ok"]) for event in cli.rows("log") if event["type"] == "health"]
    first = checks.index(("gpu0", False))
    assert checks[first : first + 3] == [("gpu0", False), ("gpu1", True), ("gpu2", False)]


def test_a_skip_runs_again_with_the_gpus_that_it_asks_for(cli, project):
    Kfd(cli, 4)
    project.tests(f"""
        def test_pair():
            if len({SEEN}) < 2: pytest.skip("multi-GPU not supported")
            assert False
        def test_never(): pytest.skip("Need at least 2 CUDA devices")
        def test_eight(): pytest.skip("Need at least 8 CUDA devices")
    """)
    cli.run(*OK, "--num-gpus", "all", "--retries", 0, "--spares", 0, code=1)
    assert cli.history("test_pair") == [("void", "needs_2_gpus"), ("failed", None)]
    assert cli.history("test_never") == [("void", "needs_2_gpus"), ("skipped", None)]
    assert cli.history("test_eight") == [("skipped", "needs_8_gpus")]


def test_a_test_that_breaks_two_gpus_in_turn_is_convicted_in_each_campaign(cli, project):
    Kfd(cli, 2)
    project.tests(f"""
        def test_culprit():
            (HERE / ("sick" + {SEEN}[0])).touch()
            assert not once("failed")
    """)
    for campaign in (1, 2):
        (project.root / "failed").unlink(missing_ok=True)
        cli.run(*SICK, "--num-gpus", "all", "--spares", 0, code=1)
        assert cli.history("test_culprit", campaign) == [("void", "gpu_fault"), ("failed", "gpu_fault")]
