"""A CMake build's tests get the verdicts that ctest gives them."""

import re
import subprocess

import pytest
from harness import DOUBLES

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
    folder = build(project, RULES, "add_test(NAME gone COMMAND nonesuch)")
    run(cli, "--retries", 0)
    assert not (folder / "Testing").exists()
    subprocess.run(["ctest", "--output-junit", "report.xml"], cwd=folder, capture_output=True)
    assert not cli("import", folder / "report.xml").stderr
    ours, theirs = (cli.outcomes(number, "--select", "all,excluded") for number in (1, 2))
    assert {name for name in ours if ours[name] == "timedout"} == {"hangs", "hangs_later"} and len(ours) == len(
        RULES
    ) + 1
    assert str(sorted(ours.items())).replace("timedout", "failed") == str(sorted(theirs.items())).replace(
        "timedout", "failed"
    )
    assert {name for name in ours if ours[name] == "error"} == {"gone", "lacks_file", "needs_bad"}
    assert cli.results(1)["crash_is_no_failure"]["cause"] == "SIGSEGV"
    assert "PROCESSORS is not honoured" in str(cli.json("status", 1)["warnings"])
    said = subprocess.run(cli.json("show", 1, "must fail")["repro"], shell=True, capture_output=True, text=True).stdout
    assert "0 tests failed out of 1" in said
    run(cli, "--", "-L", "quick", code=0)
    run(cli, "--", "-R", "nothing", code=3)
    assert cli.outcomes(3) == {"wide": "passed"} and cli.json("status", 4)["reason"] == "no_tests"
    assert "has no CTestTestfile.cmake" in cli("submit", "--ctest", code=2).stderr


def test_fixtures_serve_retries_and_reruns(cli, project):
    folder = build(project, FIXTURE)
    run(cli, "--retries", 1)
    assert (folder / "ran").read_text().split() == ["writes", "prepare", "reads", "reads", "tidy"]
    for name in ("ran", "written"):
        (folder / name).unlink()
    (folder / "fixed").touch()
    cli("wait", cli("rerun", 1).stdout.strip())
    assert (folder / "ran").read_text().split() == ["writes", "prepare", "reads", "tidy"]
    assert set(cli.outcomes(1).values()) == {"passed"} and list(cli.outcomes("1:2")) == ["reads"]


def test_a_server_that_a_fixture_starts_is_there_after_a_failure(cli, project):
    is_served = "kill -0 $(cat pid)", "FIXTURES_REQUIRED server"
    tests = {"start": ("sleep 600 & echo $! >pid", "FIXTURES_SETUP server"), "first": is_served, "fails": ("false", "")}
    build(project, {**tests, "second": is_served, "stop": ("kill $(cat pid) || true", "FIXTURES_CLEANUP server")})
    run(cli, "--retries", 0)
    assert [name for name, outcome in cli.outcomes().items() if outcome != "passed"] == ["fails"]


def test_jobs_keep_locks_serial_tests_and_fixtures(cli, project):
    tests = {"prepare": FIXTURE["prepare"], "tidy": FIXTURE["tidy"]}
    for i in range(16):
        work = "mkdir held && sleep 0.4 && rmdir held" if i % 2 else "sleep 0.4"
        script = f"touch in{i}; {work} && test -e data && rm in{i}"
        tests[f"t{i}"] = script, "FIXTURES_REQUIRED data" + " RESOURCE_LOCK gpu" * (i % 2)
        if i == 7:
            tests["alone"] = "sleep 0.3; ! ls in*", "RUN_SERIAL ON"
    folder = build(project, tests)
    run(cli, "--jobs", 4, "--retries", 0, code=0)
    assert not (folder / "data").exists()
    assert len({cli.json("show", 1, f"ctest::t{i}")["attempts"][0]["slot"] for i in range(16)}) > 1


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
