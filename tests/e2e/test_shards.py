"""--shard divides the tests, and import joins the shards' exports."""

import json
import shutil
import subprocess

import pytest
from harness import PYTHON

BATCH_MODE = None


def run_shard(cli, shard, *options, code=0):
    campaign = cli.run("--shard", shard, "--retries", 0, *options, code=code)
    export = cli.scratch / f"{campaign}.jsonl"
    cli("export", campaign, "-o", export)
    return export


def chosen(cli, shard, *options):
    found = cli.rows("submit", "--python", PYTHON, "--collect-only", "--shard", shard, *options)
    return {node["nodeid"] for node in found}


def changed(export, name, change):
    """A copy of an export, with a change to the record of its run."""
    first, *rest = export.read_text().splitlines()
    change(run := json.loads(first))
    (copy := export.with_name(name)).write_text("\n".join([json.dumps(run), *rest]))
    return copy


def test_shards_are_joined_into_one_campaign_that_has_each_test_once(cli, project):
    project.many(3)
    project.many(4, "assert i or not once('failed')", name="test_b.py")
    one = run_shard(cli, "1/2", "--exclude", "test_b.py::test_n[3]")
    two = run_shard(cli, "2/2", "--exclude", "test_b.py::test_n[3]", code=1)
    ran = [row["nodeid"] for row in project.ran()]
    assert len(ran) == len(set(ran)) == 6
    cli("rerun", 2)
    cli("wait", 2)
    two.write_text(cli("export", 2).stdout.replace('"host":"', '"host":"other-'))

    folder = cli.scratch / "artifacts"
    for export in (one, two):
        (folder / export.stem).mkdir(parents=True)
        shutil.copy(export, folder / export.stem / "export.jsonl")
    whole = cli("import", folder).stdout.strip()
    status = cli.json("wait", whole)
    assert (status["total"], status["counts"]["passed"], status["excluded"]) == (6, 6, 1)
    assert cli.history("test_b.py::test_n[0]", whole) == [("failed", None), ("passed", None)]
    assert len(cli.json("report", whole)["runs"][0]["hosts"]) == 2

    said = cli("import", one)
    assert "shard 2/2 is missing" in said.stderr
    counts = cli.json("wait", said.stdout.strip(), code=1)["counts"]
    assert (counts["passed"], counts["missed"]) == (3, 3)
    # No baseline excuses a missing shard, and its tests are no known failures.
    partial = said.stdout.strip()
    for name, text in {"partial.jsonl": cli("export", partial).stdout, "known.txt": "test_a.py\ntest_b.py\n"}.items():
        (cli.scratch / name).write_text(text)
        assert len(cli.json("wait", partial, "--baseline", cli.scratch / name, code=1)["baseline"]["new_failures"]) == 3
    assert "test_" not in cli("baseline", partial).stdout

    aborted = changed(two, "aborted", lambda run: run.update(state="cancelled"))
    assert (
        "shard 2/2 was not finished" in cli.json("status", cli("import", one, aborted).stdout.strip() + ":1")["detail"]
    )
    lines = one.read_text().splitlines(keepends=True)
    (cut := cli.scratch / "cut").write_text("".join(lines[:-1]))
    cli("wait", cli("import", cut, two).stdout.strip(), code=3)

    campaigns = len(cli.rows("list"))
    cut.write_text("".join(lines[:3]))
    (strayed := cli.scratch / "strayed").write_text(cli("export", "2:1").stdout + lines[-1])
    (both := cli.scratch / "both").write_text(one.read_text() + two.read_text())
    cli("export", whole, "-o", joined := cli.scratch / "joined")
    for files, message in (
        ([two, one, two], "shard 2/2 is given twice"),
        ([one, changed(two, "of3", lambda run: run["shard"].update(count=3))], "numbers of shards differ"),
        ([one, changed(two, "timed", lambda run: run["shard"].update(durations_sha256="0"))], "different durations"),
        ([one, joined], "not a shard"),
        ([one, project.root / "pytest.ini"], "is no export"),
        ([cut, two], "cut short"),
        ([strayed, one], "is not among its tests"),
        ([both], "each shard's own file"),
    ):
        assert message in cli("import", *files, code=2).stderr
    assert len(cli.rows("list")) == campaigns


def test_an_empty_shard_passes_and_shards_of_other_code_or_tests_are_refused(cli, project):
    project.many(2)
    empty = run_shard(cli, "3/3")
    assert "shard 3/3 is empty" in cli("status").stdout and not project.ran()
    other_tests = run_shard(cli, "2/3", "--regex", "1")
    assert "only the second chose test_a.py::test_n[0]" in cli("import", empty, other_tests, code=2).stderr
    project.many(2, "assert True")
    assert "different code" in cli("import", empty, run_shard(cli, "2/3"), code=2).stderr
    for shard in ("0/3", "4/3", "3", "1/0", "1/1001"):
        assert "--shard" in cli.refusal("--shard", shard)


def test_the_division_follows_the_durations_and_nothing_else(cli, project):
    project.many(12)
    project.many(3, name="test_b.py")
    seconds = {f"test_a.py::test_n[{i}]": 1 + i * i for i in range(12)}
    seconds |= {f"test_b.py::test_n[{i}]": 5 for i in range(3)}
    records = [{"type": "run"}, *({"type": "result", "nodeid": test, "duration": seconds[test]} for test in seconds)]
    export = project.put("times.jsonl", "\n".join(map(json.dumps, records)))
    first = chosen(cli, "1/2", "--durations", export)
    assert 0.475 < sum(seconds[test] for test in first) / sum(seconds.values()) < 0.525

    project.put("conftest.py", "def pytest_collection_modifyitems(items): items.reverse()")
    saved = project.put("times.json", json.dumps(seconds, indent=1).replace("\n", "\r\n").encode("utf-16"))
    assert chosen(cli, "2/2", "--durations", saved, "--batch-mode", "file", "--jobs", 2) == set(seconds) - first
    for text, message in (("", "is empty"), ('{"a": "1"}', "not a number"), ('{"type":"run"}\n{"ty', "line 2")):
        assert message in cli.refusal("--durations", project.put("bad", text))


@pytest.mark.skipif(not shutil.which("cmake"), reason="needs CMake")
def test_ctest_tests_that_are_tied_together_share_a_shard(cli, project):
    project.put(
        "CMakeLists.txt",
        """
        cmake_minimum_required(VERSION 3.20)
        project(tied NONE)
        enable_testing()
        foreach(name a b c d e f)
          add_test(NAME ${name} COMMAND true)
        endforeach()
        set_tests_properties(a PROPERTIES FIXTURES_SETUP database)
        set_tests_properties(c f PROPERTIES FIXTURES_REQUIRED database)
        set_tests_properties(b PROPERTIES DEPENDS e)
        """,
    )
    subprocess.run(["cmake", "-B", "build"], cwd=project.root, check=True, capture_output=True)
    shards = [chosen(cli, f"{k}/3", "--ctest", "-C", "build") for k in (1, 2, 3)]
    assert sorted("".join(sorted(test[-1] for test in shard)) for shard in shards) == ["acf", "be", "d"]


def test_equal_changes_are_the_same_code_however_git_prints_them(cli, project):
    project.many(2)
    project.commit()
    project.many(2, "assert True")
    one = run_shard(cli, "1/2")
    with open(project.root / ".git/config", "a") as config:
        config.write("[core]\nabbrev = 12\n[diff]\nnoprefix = true\ncontext = 1\n")
    cli("import", one, run_shard(cli, "2/2"))
