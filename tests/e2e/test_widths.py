"""Tests that need different numbers of GPUs in one campaign. The simulator and the unit tests cover the packing."""

from harness import Kfd, eventually

BATCH_MODE = None
OK = ("--smoke-command", "true")
SEEN = "len(os.environ['ROCR_VISIBLE_DEVICES'].split(','))"


def seen_by(project):
    return [(row["nodeid"].split("::")[-1], row["gpu"]) for row in project.ran()]


def test_a_wide_job_stays_in_one_hive_and_narrow_work_fills_the_gap(cli, project):
    kfd = Kfd(cli, 0)
    for index, kfd.hive in enumerate((7, 9, 7, 9)):
        kfd.add(index)
    kfd.occupy(0, 4194000)
    project.tests("""
        def test_narrow(): (HERE / "open").touch(); gate("wide")
        def test_pair(): (HERE / "wide").touch(); gate()
    """)
    assert "is not REGEX=N" in cli.refusal("--gpus-for", "test_pair=0")
    cli.run(*OK, "--num-gpus", 3, "--gpus-for", "test_[np]=1", "--gpus-for", "test_pair=2")
    assert sorted(seen_by(project)) == [("test_narrow", "2"), ("test_pair", "1,3")]


def test_a_skip_runs_again_with_its_gpus_and_so_do_its_trials(cli, project):
    Kfd(cli, 2)
    project.tests(f"""
        def test_victim():
            if {SEEN} < 2: pytest.skip("Need at least 2 CUDA devices")
            assert False
    """)
    cli.run(*OK, "--num-gpus", 2, "--retries", 0, "--batch-mode", "session", code=1)
    assert cli.history("test_victim") == [("void", "needs_2_gpus"), ("failed", None)]
    before = len(project.ran())
    cli("bisect", 1, "test_a.py::test_victim", code=None)
    assert set(seen_by(project)[before:]) == {("test_victim", "0,1")}


def test_a_skip_whose_reason_only_a_rank_has_logged_runs_again(cli, project):
    Kfd(cli, 2)
    project.tests(f"""
        def test_ranks():
            if {SEEN} < 2:
                print("Process 0 skipping test test_ranks for following reason: requires 2 GPUs", file=sys.stderr)
                pytest.skip("Test skipped at subprocess level, look at subprocess log for skip reason")
    """)
    cli.run(*OK, "--num-gpus", 2)
    assert cli.history("test_ranks") == [("void", "needs_2_gpus"), ("passed", None)]


def test_a_file_that_skips_at_import_for_want_of_gpus_is_named(cli, project):
    Kfd(cli, 2)
    project.many(1)
    project.tests("pytest.skip('requires 2 GPUs', allow_module_level=True)", "test_pair.py")
    project.tests("pytest.skip('requires Triton', allow_module_level=True)", "test_other.py")
    cli.run(*OK)
    warnings = str(cli.json("status")["warnings"])
    assert "test_pair.py skips at import for want of 2 GPUs" in warnings and "test_other.py" not in warnings


def test_without_num_gpus_the_other_tests_keep_their_one_process(cli, project):
    Kfd(cli, 3)
    project.tests("def test_wide(): gate()\ndef test_next(): pass\ndef test_last(): pass", "test_wide.py")
    project.many(20)
    cli.submit(*OK, "--gpus-for", "test_wide.py=3")
    eventually(project.ran)
    cli("set", 1, "--no-gpu-ids")
    assert seen_by(project) == [("test_wide", "0,1,2")]
    project.open_gate()
    cli("wait")
    assert [len(gpus.split(",")) for _, gpus in seen_by(project)] == [3] * 3 + [1] * 20
    assert len({row["pid"] for row in project.ran()[3:]}) == 1


def test_a_rerun_does_not_quietly_give_a_test_fewer_gpus(cli, project):
    kfd = Kfd(cli, 2)
    project.tests(f"def test_pair(): assert {SEEN} < 2")
    cli.run(*OK, "--gpus-for", "pair=2", "--retries", 0, code=1)
    kfd.hide(1)
    assert "needs more GPUs than the 1 that can be used" in cli("rerun", 1, code=2).stderr
    cli("rerun", 1, "--num-gpus", 1)
    cli("wait")
