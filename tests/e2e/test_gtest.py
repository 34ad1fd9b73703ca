"""GoogleTest programs: tests/doubles/gtest_cases.cpp has the cases."""

import json
import shutil
import subprocess

import pytest
from harness import DOUBLES, ROOT, Kfd, eventually

BATCH_MODE = None
GEMM = {
    "Gemm.Passes": "passed",
    "Gemm.Fails": "failed",
    "Gemm.Skips": "skipped",
    "Gemm.FailsInFreeWords": "failed",
    "Gemm.FailsThenSkips": "failed",
    "Gemm.Lies": "failed",
    "Gemm.Throws": "failed",
    "Gemm.DISABLED_Old": "excluded",
    "Gemm.HasItsOwnEnvironment": "passed",
    "GemmDeathTest.Dies": "passed",
    "GemmDeathTest.DiesAfresh": "passed",
    "NoDevice.First": "error",
    "NoDevice.Second": "error",
    "Half/Typed/0.Works": "passed",
}
ONLY_GEMM = "--gtest_filter=Gemm*:NoDevice.*:Half/*"


@pytest.fixture
def program(cli, project):
    (project.root / "bin").mkdir()
    return shutil.copy(DOUBLES / "blas-test", project.root / "bin")


def run(cli, *options, code=1, **env):
    return cli("run", "--gtest", "bin/blas-test", "--retries", 0, *options, code=code, env=env)


def starts(cli):
    return len((cli.scratch / "starts").read_text().split())


@pytest.mark.parametrize("how", ["usual", "quiet", "static", "file", "wrapped"])
def test_outcomes_are_told_apart(cli, project, program, how):
    if how == "static":
        shutil.copy(DOUBLES / "blas-test-static", program)
    if how == "wrapped":
        project.put("bin/blas-test", f'#!/bin/sh\n{DOUBLES}/blas-test "$@"\n')
    run(cli, *["--batch-mode", how] * (how == "file"), "--", ONLY_GEMM, MODE=how)
    results = cli.results("--select", "all,excluded")
    assert {name: row["outcome"] for name, row in results.items()} == GEMM
    assert results["Gemm.Fails"]["message"] == "Expected equality of these values: 1 2 wrong sum & 100%"
    assert [results[name]["message"] for name in ("Gemm.Skips", "NoDevice.Second", "Gemm.DISABLED_Old")] == [
        "Failed to find fp8",
        "Failed no handle",
        "disabled",
    ]
    assert not cli.json("status")["session_failures"]
    assert how == "file" or starts(cli) == 2  # the second is a death test
    assert how == "static" or cli.json("show", 1, "Gemm.Passes")["attempts"][0]["output"].endswith("only mine\n")


def test_a_crash_a_hang_or_an_exit_costs_one_node(cli, program):
    run(cli, "--timeout", 2, "--regex", "Hard")
    assert {name: (row["outcome"], row["cause"]) for name, row in cli.results().items()} == {
        "Hard.Crashes": ("failed", "SIGSEGV"),
        "Hard.Exits": ("failed", "exit 0"),
        "Hard.Hangs": ("timedout", None),
        "Hard.Survives": ("passed", None),
    }
    signatures = {row["signature"] for row in cli.json("report")["clusters"]}
    assert {"SIGSEGV in launch_kernel (blas-test)", "timeout in wait_for_device (blas-test)"} < signatures
    shown = cli.json("show", 1, "Hard.Crashes")
    assert "last words" in shown["attempts"][0]["output"]
    assert "Hard.Crashes" in subprocess.run(shown["repro"], shell=True, capture_output=True, text=True).stdout


def test_a_timeout_interrupts_as_ctrl_c_does_and_covers_a_suites_set_up(cli, program):
    run(cli, "--timeout", 1, "--regex", "Tidy|Stuck")
    assert cli.outcomes() == {"Tidy.WaitsForCtrlC": "timedout", "Stuck.Never": "timedout"}
    assert (cli.scratch / "tidy").read_text() == "torn down"
    assert "wait_for_device" in cli.json("show", 1, "Stuck.Never")["attempts"][0]["traceback"]


@pytest.mark.parametrize("mode", ["no arguments", "own flags", "own order", "quiet", "static"])
def test_a_main_of_the_projects_own(cli, program, mode):
    if mode == "static":
        shutil.copy(DOUBLES / "blas-test-static", program)
    if mode == "quiet":
        subprocess.run(["strip", program], check=True)
    run(cli, MODE=mode, GTEST_FILTER="Own.*")
    twins = [cli.outcomes()[name] for name in ("Own.Twin", "Own.Twin#2")]
    assert cli.outcomes() == {
        "Own.Aborts": "failed",
        "Own.ClosesDescriptors": "passed",
        "Own.FailsInAChild": "passed",
        "Own.Overruns": "failed",
        "Own.Größe": "passed",
        "Own.Twin": twins[0],
        "Own.Twin#2": twins[1],
    }
    assert twins == ["passed", "failed"] or (mode == "own order" and twins == ["failed", "passed"])
    assert starts(cli) <= 2 + (mode == "static") and not cli.json("status")["session_failures"]


def test_a_stripped_program_whose_main_ignores_us_is_still_listed(cli, program):
    subprocess.run(["strip", program], check=True)
    run(cli, MODE="no arguments", GTEST_FILTER="Order.*")
    assert cli.outcomes() == {"Order.Spoils": "passed", "Order.Bystander": "passed", "Order.Victim": "failed"}


def test_a_program_that_shuffles_itself_has_one_process(cli, program):
    run(cli, "--", "--gtest_filter=Quick/*", code=0, MODE="own order", CASES="3000")
    assert cli.json("status")["counts"]["passed"] == 3000 and starts(cli) == 1


def test_a_failure_on_any_rank_fails_the_test(cli, project, program):
    rank = f'MPI_LOCALNRANKS=2 {DOUBLES}/blas-test "$@"'
    project.put("bin/blas-test", f"#!/bin/sh\nRANK=1 MODE=quiet {rank} &\nRANK=0 {rank}\nwait\n")
    run(cli, "--", "--gtest_filter=Ranks.*")
    assert cli.outcomes() == {"Ranks.Agree": "passed", "Ranks.Differ": "failed", "Ranks.Skip": "skipped"}
    assert starts(cli) == 2


def test_its_flags_and_variables_hold(cli, project, program):
    project.put("flags", "--gtest_filter=Order.*\n--gtest_repeat=2\n--gtest_output=json:report.json\n")
    run(cli, "--", "--gtest_flagfile=flags")
    assert {row["attempts"] for row in cli.rows("results")} == {2} and starts(cli) == 1
    assert json.loads((project.root / "report.json").read_text())["failures"] == 1
    run(cli, code=0, GTEST_FILTER="Order.*", GTEST_TOTAL_SHARDS="2", GTEST_SHARD_INDEX="1")
    assert cli.outcomes(2) == {"Order.Bystander": "passed"}
    run(cli, "--", "--gtest_filter=Gemm.Fails:Gemm.Skips:Order.Spoils", "--gtest_fail_fast")
    assert cli.outcomes(3) == {"Gemm.Fails": "failed", "Gemm.Skips": "missed", "Order.Spoils": "missed"}
    for flag in ("--gtest_repeat=-1", "--gtest_list_tests", "--gtest_stream_result_to=127.0.0.1:1"):
        assert flag.split("=")[0] in cli("submit", "--gtest", "bin/blas-test", "--", flag, code=2).stderr


def test_one_process_runs_a_sparse_selection_and_no_python_is_needed(cli, program):
    Kfd(cli, 1)
    (tools := cli.scratch / "tools").mkdir()
    for name in ("ldd", "true"):
        (tools / name).symlink_to(shutil.which(name))
    run(cli, "--regex", "Runs/.*7$", "--smoke-command", "true", code=0, CASES="30000", PATH=str(tools))
    assert cli.json("status")["counts"]["passed"] == 3000 and starts(cli) == 1
    fingerprint = cli.json("env")
    assert list(fingerprint["programs"]) == ["bin/blas-test"] and "libstdc++" in str(fingerprint["libraries"])


def test_a_long_filter_is_folded_and_takes_in_no_other_test(cli, program):
    run(cli, "--regex", "Runs/(?!15555$)", code=0, CASES="16001")
    assert cli.json("status")["counts"]["passed"] == 16000 and starts(cli) == 1


def test_a_cluster_runs_it_with_the_same_fingerprint(cli, program):
    (tools := cli.scratch / "tools").mkdir()
    (tools / "srun").symlink_to(ROOT / "tests/doubles/srun")
    for name in ("squeue", "scancel"):
        (tools / name).symlink_to(shutil.which("true"))
    cluster = "--slurm", "-p any", "--num-gpus", 2, "--smoke-command", "true"
    run(cli, *cluster, "--regex", "Crashes|Survives", PATH=f"{tools}:{cli.env['PATH']}")
    assert cli.outcomes() == {"Hard.Crashes": "failed", "Hard.Survives": "passed"}
    fingerprint = cli.json("env")
    assert {str(host["programs"]) for host in fingerprint["hosts"].values()} == {str(fingerprint["programs"])}


def test_several_jobs_share_a_program(cli, program):
    run(cli, "--regex", "Runs", "--jobs", 3, CASES="3000", CASE_MICROSECONDS="1000", CRASH_EVERY="1000")
    counts = cli.json("status")["counts"]
    assert (counts["passed"], counts["failed"]) == (2997, 3)


@pytest.mark.parametrize(
    ("mode", "outcome", "words"),
    [
        ("fail", "error", "no device"),
        ("crash", "error", "SIGABRT"),
        ("skip", "skipped", "no GPU here"),
    ],
)
def test_a_program_whose_own_set_up_ends_it(cli, program, mode, outcome, words):
    run(cli, "--regex", "Survives|Bystander", code=int(outcome == "error"), MODE=mode)
    assert {(row["outcome"], words in row["message"]) for row in cli.rows("results")} == {(outcome, True)}


@pytest.mark.parametrize(
    ("regex", "mode", "words"),
    [("Leaky", "", "leaked"), ("Survives", "crash at the end", "SIGABRT"), ("Survives", "check at the end", "exit 3")],
)
def test_a_failure_outside_the_tests_fails_the_run(cli, program, regex, mode, words):
    run(cli, "--regex", regex, MODE=mode)
    [failure] = cli.json("status")["session_failures"]
    assert words in failure["message"] and set(cli.outcomes().values()) == {"passed"}


def test_programs_that_cannot_be_listed(cli, project, program):
    project.put("lib.c", "int f(void) { return 0; }")
    project.put("main.c", "int f(void); int main(void) { return f(); }")
    subprocess.run(
        "cc -shared lib.c -o libgone.so && cc main.c -L. -lgone -o broken", shell=True, cwd=project.root, check=True
    )
    cli("run", "--gtest", "broken", "/bin/true", "bin/blas-test", "--regex", "Survives", code=1)
    results = cli.results()
    assert cli.outcomes() == {"broken": "error", "true": "error", "Hard.Survives": "passed"}
    assert "libgone.so: cannot open shared object file" in results["broken"]["message"]
    assert "there is no program" in cli("submit", "--gtest", "typo", code=2).stderr
    for nothing in ("Nothing.*", "*DISABLED*"):
        run(cli, "--", f"--gtest_filter={nothing}", code=3)
        assert cli.json("status")["reason"] == "no_tests"


def test_nodes_are_named_excluded_and_rerun(cli, program):
    named = "bin/blas-test::Hard.Survives", "bin/blas-test::Gemm", "bin/blas-test::Half/Typed/0.Works"
    cli("run", "--gtest", *named, "--exclude", "bin/blas-test::Gemm.Fails", "--retries", 1, code=1)
    expected = {name: outcome for name, outcome in GEMM.items() if name.startswith(("Gemm.", "Half"))}
    assert cli.outcomes("--select", "all,excluded") == {**expected, "Gemm.Fails": "excluded", "Hard.Survives": "passed"}
    cli("wait", cli("rerun", 1, named[2], "bin/blas-test::Gemm.DISABLED_Old", named[0]).stdout.strip())
    assert list(cli.outcomes("1:2").values()) == ["passed"] * 3


def test_a_diagnosis_finds_switches_and_polluters(cli, program):
    run(cli, "--regex", "Order|Switch")
    found = {row["nodeids"][0].split("::")[1]: row for row in cli.rows("diagnose")}
    assert found["Switch.NeedsNoSdma"]["changes"] == [{"key": "env.HSA_ENABLE_SDMA", "value": "0"}]
    assert found["Order.Victim"]["polluters"] == ["bin/blas-test::Order.Spoils"]


def test_a_pause_and_a_rebuild_blame_no_test(cli, program):
    cli("submit", "--gtest", "bin/blas-test", "--regex", "Hangs|Survives")
    [active] = eventually(lambda: cli.json("status")["active"])
    with open(f"/proc/{active['pid']}/comm") as name:
        assert name.read() == "blas-test\n" and "wait_for_device" in cli("stack").stdout
    cli("pause", "--now")
    cli.reach("paused")
    shutil.copy(DOUBLES / "blas-test-static", program)
    (cli.scratch / "open").touch()
    cli("resume")
    assert "programs.bin/blas-test changed" in cli.reach("halted", "environment_changed")["detail"]
    cli("resume", "--accept-environment")
    cli("wait")


@pytest.mark.parametrize("form", ["xml", "json"])
def test_its_own_reports_are_imported_to_the_same_ids(cli, program, form):
    run(cli, "--", ONLY_GEMM)
    subprocess.run(
        [program, ONLY_GEMM, f"--gtest_output={form}:reports/"], cwd=cli.scratch, env=cli.env, capture_output=True
    )
    assert not cli("import", cli.scratch / "reports", "--program", "bin/blas-test").stderr
    live, imported = (
        {row["nodeid"]: row["outcome"] for row in cli.rows("results", n, "--select", "all,excluded")} for n in (1, 2)
    )
    assert live == imported and cli.results(2)["Gemm.Fails"]["message"] == cli.results(1)["Gemm.Fails"]["message"]
    cli("import", cli.scratch / f"reports/blas-test.{form}", "--into", 1)
    assert cli.json("status", 1)["total"] == len(GEMM) - 1
    cli("wait", cli("rerun", 2, "--gtest", "bin/blas-test", "--retries", 0).stdout.strip(), code=1)
    assert cli.results(2)["NoDevice.First"]["message"] == "Failed no handle"
