"""A CMake build's tests get the verdicts that ctest gives them."""

import json
import os
import re
import subprocess

import pytest
from harness import DOUBLES, Kfd, eventually

BATCH_MODE = None

RULES = {
    "passes": ("true", ""),
    "fails": ("false", ""),
    "must fail": ("false", "WILL_FAIL ON"),
    "should_have_failed": ("true", "WILL_FAIL ON"),
    "crash_is_no_failure": ("kill -SEGV $$", "WILL_FAIL ON"),
    "skips": ("exit 77", "SKIP_RETURN_CODE 77"),
    "says_skip": ("echo no GPU; exit 1", 'SKIP_REGULAR_EXPRESSION "no [A-Z]+"'),
    "says_so": ("echo $WORD; exit 3", 'ENVIRONMENT WORD=good PASS_REGULAR_EXPRESSION "bad;good"'),
    "says_too_little": ("echo fine", 'PASS_REGULAR_EXPRESSION "^fine$"'),
    "says_error": ("echo a{2}; echo d", r'FAIL_REGULAR_EXPRESSION "a{2}.\\d"'),
    "modified": (
        "test $A,$B = x:y,",
        'ENVIRONMENT "A=y;B=b" ENVIRONMENT_MODIFICATION "A=path_list_prepend:x;B=unset:"',
    ),
    "elsewhere": ("test $PWD = /usr", "WORKING_DIRECTORY /usr"),
    "lacks_file": ("true", "REQUIRED_FILES nonesuch"),
    "off": ("false", "DISABLED ON"),
    "hangs": ("sleep 600", "TIMEOUT 1"),
    "hangs_later": ("echo go; sleep 600", 'TIMEOUT_AFTER_MATCH "1;go"'),
    "bad_setup": ("false", "FIXTURES_SETUP bad"),
    "needs_bad": ("true", "FIXTURES_REQUIRED bad"),
    "needs_disabled": ("true", "FIXTURES_REQUIRED unused"),
    "disabled_setup": ("false", "FIXTURES_SETUP unused DISABLED ON"),
    "says_error_late": ("(sleep 0.2; echo ERROR) & echo ok", "FAIL_REGULAR_EXPRESSION ERROR"),
    "mimics_ctest": ("echo '    Start 1: passes'; echo '   Passed    0.01 sec'; false", ""),
    "wide": ("true", 'PROCESSORS 2 LABELS "quick;big"'),
}
FIXTURE = {
    "tidy": ("rmdir data && echo tidy >>ran", "FIXTURES_CLEANUP data"),
    "reads": (
        "test -e data -a -e written && echo reads >>ran && test -e fixed",
        "FIXTURES_REQUIRED data DEPENDS writes",
    ),
    "writes": ("touch written && echo writes >>ran", ""),
    "prepare": ("mkdir data && echo prepare >>ran", "FIXTURES_SETUP data"),
}


def build(project, tests, more=""):
    lines = ["cmake_minimum_required(VERSION 3.22)", "project(p NONE)", "enable_testing()", more]
    for name, (script, properties) in tests.items():
        lines.append(f'add_test(NAME "{name}" COMMAND sh -c [[{script}]])')
        lines += [f'set_tests_properties("{name}" PROPERTIES {properties})'] * bool(properties)
    project.put("CMakeLists.txt", "\n".join(lines))
    subprocess.run(["cmake", "-B", "build"], cwd=project.root, capture_output=True, check=True)
    return project.root / "build"


def run(cli, *options, code=1):
    return cli("run", "--ctest", "-C", "build", *options, code=code)


def test_properties_are_honoured_as_ctest_does(cli, project):
    folder = build(project, RULES, "add_test(NAME gone COMMAND nonesuch)\nadd_test(elsewhen NOT_AVAILABLE)")
    run(cli, "--retries", 0, "--", "--output-on-failure", "-j", 4)
    subprocess.run(["ctest", "--output-junit", "report.xml"], cwd=folder, capture_output=True)
    assert not cli("import", folder / "report.xml").stderr
    ours, theirs = (cli.outcomes(number, "--select", "all,excluded") for number in (1, 2))
    assert {name for name in ours if ours[name] == "timedout"} == {"hangs", "hangs_later"} and len(ours) == len(
        RULES
    ) + 2
    assert str(sorted(ours.items())).replace("timedout", "failed") == str(sorted(theirs.items())).replace(
        "timedout", "failed"
    )
    assert {name for name in ours if ours[name] == "error"} == {"gone", "elsewhen", "lacks_file", "needs_bad"}
    assert cli.results(1)["crash_is_no_failure"]["cause"] == "SIGSEGV"
    assert "sleep" in cli.json("show", 1, "ctest::hangs")["attempts"][0]["traceback"]
    assert "Failed test dependencies: bad_setup" in cli.results(1)["needs_bad"]["message"]
    said = subprocess.run(cli.json("show", 1, "must fail")["repro"], shell=True, capture_output=True, text=True).stdout
    assert re.search(r"100% tests passed.* out of 1\n", said)
    run(cli, "--", "-Q", "-L", "quick", code=0)
    run(cli, "--", "-R", "nothing", code=3)
    assert cli.outcomes(3) == {"wide": "passed"} and cli.json("status", 4)["reason"] == "no_tests"
    assert "has no CTestTestfile.cmake" in cli("submit", "--ctest", code=2).stderr
    assert "-T cannot be used" in cli("submit", "--ctest", "-C", "build", "--", "-T", "memcheck", code=2).stderr


def test_retries_and_reruns_get_their_fixtures(cli, project):
    folder = build(project, FIXTURE)
    run(cli, "--retries", 1, "--", "--output-junit", "all.xml")
    assert (folder / "ran").read_text().split() == ["writes", "prepare", "reads", "tidy", "prepare", "reads", "tidy"]
    assert (folder / "all.xml").read_text().count("<testcase ") == 4
    (folder / "ran").unlink()
    (folder / "fixed").touch()
    cli("wait", cli("rerun", 1).stdout.strip())
    assert (folder / "ran").read_text().split() == ["prepare", "reads", "tidy"]
    assert set(cli.outcomes(1).values()) == {"passed"} and list(cli.outcomes("1:2")) == ["reads"]


def served(**scripts):
    return {
        "start": ("sleep 600 >/dev/null 2>&1 & echo $! >pid; echo start >>ran", "FIXTURES_SETUP server"),
        **{name: (f"kill -0 $(cat pid) && {script}", "FIXTURES_REQUIRED server") for name, script in scripts.items()},
        "stop": ("kill $(cat pid) && echo stop >>ran", "FIXTURES_CLEANUP server"),
    }


def test_a_server_outlives_a_crash_and_a_hang(cli, project):
    folder = build(project, served(crashes="kill -SEGV $$", hangs="{ sleep 600 & wait; }", last="true"))
    run(cli, "--retries", 0, "--timeout", 2)
    assert {name: outcome for name, outcome in cli.outcomes().items() if outcome != "passed"} == {
        "crashes": "failed",
        "hangs": "timedout",
    }
    assert (folder / "ran").read_text().split() == ["start", "stop"]
    assert "Crashed in" in cli.json("show", 1, "crashes")["attempts"][0]["traceback"]


@pytest.mark.parametrize("how", [[], ["--now"]])
def test_a_pause_cleans_up_and_a_resumed_run_sets_up_again(cli, project, how):
    folder = build(project, served(waits="touch waiting && until test -e go; do sleep 0.05; done", last="true"))
    custom = 'set(CTEST_CUSTOM_PRE_TEST "sh -c \\"echo pre >>ran\\"")\n'
    (folder / "CTestCustom.cmake").write_text(custom + custom.replace("PRE", "POST").replace("pre", "post"))
    cli("submit", "--ctest", "-C", "build")
    eventually((folder / "waiting").exists)
    cli("pause", *how)
    if not how:
        (folder / "go").touch()
    cli.reach("paused")
    assert (folder / "ran").read_text().split() == ["pre", "start", "stop", "post"]
    (folder / "go").touch()
    cli("resume")
    cli("wait")
    assert (folder / "ran").read_text().split() == ["pre", "start", "stop", "post"] * 2
    assert list(cli.outcomes().values()) == ["passed"] * 4


def test_the_next_test_waits_for_the_gpus_check_and_keeps_its_time(cli, project):
    Kfd(cli, 1)
    next_test = "test -e checked && sleep 0.1", "FIXTURES_REQUIRED server TIMEOUT 2"
    folder = build(project, {**served(fails="! touch failed"), "next": next_test})
    check = f"cd {folder}; if test -e failed -a ! -e checked; then sleep 2.1; touch checked; fi"
    run(cli, "--retries", 0, "--smoke-command", check)
    assert [name for name, outcome in cli.outcomes().items() if outcome != "passed"] == ["fails"]
    assert (folder / "ran").read_text().split() == ["start", "stop"]


def test_jobs_keep_locks_serial_tests_and_fixtures(cli, project):
    tests = {**FIXTURE, "alone": ("sleep 0.3; ! ls in*", "RUN_SERIAL ON")}
    for i in range(12):
        work = "mkdir held && sleep 0.3 && rmdir held" if i % 2 else "sleep 0.3"
        tests[f"t{i}"] = f"touch in{i}; {work} && rm in{i}", "RESOURCE_LOCK gpu" * (i % 2)
    folder = build(project, tests)
    (folder / "fixed").touch()
    run(cli, "--jobs", 4, "--retries", 0, code=0)
    assert (folder / "ran").read_text().split() == ["writes", "prepare", "reads", "tidy"]
    assert len({cli.json("show", 1, f"ctest::t{i}")["attempts"][0]["slot"] for i in range(12)}) > 1


def test_names_repeats_and_an_early_stop_are_ctests(cli, project):
    project.put(
        "build/CTestTestfile.cmake",
        """
        add_test(twin true)
        add_test(twin sh -c "test -e again || ! touch again")
        add_test("odd\\n.*(" sh -c "test -z $LD_PRELOAD$CAMPAIGN_CTEST_GATE")
        add_test(fails false)
        add_test(late true)
        """,
    )
    cli.env.pop("LD_PRELOAD", None)
    run(cli, "--retries", 0, "--", "--repeat", "until-pass:2", "--stop-on-failure")
    assert list(cli.outcomes().values()) == ["passed", "passed", "passed", "failed", "missed"]
    assert cli.results()["twin[2]"]["flaky"]


def test_a_preset_holds_from_either_folder(cli, project):
    preset = {"name": "ci", "configurePreset": "ci", "environment": {"WORD": "good"}}
    preset |= {"filter": {"exclude": {"name": "soak"}}, "output": {"outputJUnitFile": "ci.xml"}}
    presets = [preset, {"name": "mute", "inherits": "ci", "output": {"quiet": True}}]
    configure = [{"name": "ci", "binaryDir": "${sourceDir}/build"}]
    project.put("CMakePresets.json", json.dumps({"version": 6, "configurePresets": configure, "testPresets": presets}))
    folder = build(project, {"soak": ("false", ""), "quick": ("test $WORD = good", ""), "fails": ("false", "")})
    for number, where in enumerate([".", "build"], 1):
        cli("run", "--ctest", "-C", where, "--retries", 1, "--", "--preset", "ci", code=1)
        assert cli.outcomes(number) == {"quick": "passed", "fails": "failed"}
        assert (folder / "ci.xml").read_text().count("<testcase ") == 2
    assert subprocess.run(cli.json("show", 2, "quick")["repro"], shell=True, capture_output=True).returncode == 0
    assert "'quiet'" in cli("submit", "--ctest", "--", "--preset", "mute", code=2).stderr


def test_a_ctest_that_loads_no_library_is_refused(cli, project):
    build(project, {"passes": ("true", "")})
    project.put("bin/ctest", f'#!/bin/sh\nunset LD_PRELOAD\nPATH="{os.environ["PATH"]}" exec ctest "$@"\n')
    (project.root / "bin/ctest").chmod(0o755)
    cli.env["PATH"] = f"{project.root}/bin:{cli.env['PATH']}"
    assert "dynamically linked" in cli("submit", "--ctest", "-C", "build", code=2).stderr


def test_an_entry_is_expanded_into_its_cases(cli, project):
    entries = f"""
        add_test(NAME blas COMMAND {DOUBLES}/blas-test --gtest_filter=Switch.*:Hard.*-*Hangs)
        set_tests_properties(blas PROPERTIES ENVIRONMENT HSA_ENABLE_SDMA=0 FIXTURES_REQUIRED data)
        add_test(NAME judged COMMAND {DOUBLES}/blas-test --gtest_filter=Gemm.F*)
        set_tests_properties(judged PROPERTIES WILL_FAIL ON)
    """
    build(project, {name: FIXTURE[name] for name in ("prepare", "tidy")}, entries)
    run(cli, "--expand-gtest", "--retries", 0)
    assert {row["nodeid"]: row["outcome"] for row in cli.rows("results")} == {
        **dict.fromkeys(["blas::Hard.Crashes", "blas::Hard.Exits"], "failed"),
        **dict.fromkeys(["blas::Hard.Survives", "blas::Switch.NeedsNoSdma"], "passed"),
        **dict.fromkeys(["ctest::prepare", "ctest::tidy", "ctest::judged"], "passed"),
    }
    assert "judged is not expanded" in str(cli.json("status")["warnings"])
    said = subprocess.run(
        cli.json("show", 1, "NeedsNoSdma")["repro"], shell=True, capture_output=True, text=True
    ).stdout
    assert re.search(r"PASSED +\] 1 test", said)
    cli("wait", cli("rerun", 1).stdout.strip(), code=1)
    assert [row["cause"] for row in cli.rows("results", "1:2")] == ["SIGSEGV", "exit 0"]


@pytest.mark.parametrize(("options", "limit"), [([], 900), (["--timeout", 60], 60)])
def test_a_longer_timeout_holds_unless_the_user_gave_one(cli, project, options, limit):
    build(project, {"long": ("true", "TIMEOUT 900")})
    run(cli, *options, code=0)
    assert cli.json("show", 1, "long")["attempts"][0]["timeout"] == limit
