"""Series, parity, the write-up, handing over, and what agents use."""

import csv
import json
import os
import re
import shutil
import subprocess
import time

import pytest
from harness import BUILD, PYTHON, Kfd, Product, Project, add_nvidia, eventually, nvidia


def soon(seconds=3):
    return time.strftime("%H:%M:%S", time.gmtime(time.time() + seconds))


def run_script(cli, script, **variables):
    env = {**cli.env, "PATH": f"{BUILD}:{os.path.dirname(PYTHON)}:{cli.env['PATH']}", **variables}
    return subprocess.run(["sh", "-c", script], env=env, cwd=cli.project.root, capture_output=True, text=True)


def test_a_series_fails_on_what_is_new_changed_or_lost(cli, project):
    def night(*options, code):
        cli.run("--retries", 0, "--series", "nightly", "--keep", 4, *told, *options, code=code)
        return [cli.json("status", "nightly")["series"][kind] for kind in ("new", "changed", "lost")]

    told = "--notify-on", "lost,changed", "--notify-command", f"cat >> {cli.scratch}/told"
    project.tests("def test_known(): assert 1 == 2\ndef test_ok(): pass\ndef test_spared(): pass")
    project.many(30, name="test_b.py")
    assert night(code=1) == [1, 0, 0] and night("--exclude", "test_a.py::test_spared", code=0) == [0, 0, 0]
    project.tests("raise unittest.SkipTest('no triton')", "test_b.py")
    assert night(code=1) == [0, 0, 30]
    plain = cli("wait", 3, "--baseline", 2).stdout
    assert "test_b.py: 30 tests" in plain and "30 lost" in plain
    cli("wait", 3, "--baseline", 2, "--fail-on", "new,lost", code=1)
    project.tests("def test_known(): os.abort()\ndef test_ok(): pytest.skip()")
    assert (
        night("--fail-on", "new", code=0) == [0, 1, 2] and "Changed (failing in another way): 1" in cli("report").stdout
    )
    assert night(code=1) == [0, 0, 0] and cli.json("status")["series"]["red_since"] == 3
    assert len(cli.json("series", "accept", "nightly")["accepted"]) == 32
    assert [(row["id"], row["failed"]) for row in cli.rows("series", "nightly")] == [
        (2, False),
        (3, True),
        (4, False),
        (5, False),
    ]
    assert [json.loads(line)["id"] for line in open(cli.scratch / "told")] == [3, 4]
    assert cli.json("wait", 2)["baseline"]["campaign"] == 1, "it stays judged against the night that is pruned"
    assert "is the name of" in cli.refusal("--name", "nightly") and "need a --series" in cli.refusal("--every", "1:00")
    assert "not a day" in cli.refusal("--series", "x", "--every", "Mo-Xy 1:00")


def test_a_regression_keeps_a_series_red_until_it_passes_or_is_accepted(cli, project):
    def night(fails, *options, code):
        cli.run("--retries", 0, "--series", "s", "--keep", 1, "--env", f"FAILS={fails}", *told, *options, code=code)
        return standing(code)

    def standing(code):
        regressions = cli.json("wait", "s", code=code)["baseline"]["regressions"]
        series = cli.json("status", "s")["series"]
        assert (series["failed"], series["regressions"]) == (bool(code), len(regressions))
        return {row["nodeid"].split("::")[-1]: row["since"] for row in regressions}

    told = "--notify-on", "failure", "--notify-command", f"cat >> {cli.scratch}/told"
    project.tests("""
        FAILS = os.environ["FAILS"]
        if "import" in FAILS: import no_such_library
        def test_a(): assert "a" not in FAILS
        def test_b(): assert "b" not in FAILS
    """)
    assert night("", code=0) == {}
    cli("remove", 1)
    assert night("import", code=1) == night("import", code=1) == {"test_a": 2, "test_b": 2}
    assert night("", "--before-command", "false", code=1) == {"test_a": 2, "test_b": 2}
    assert night("a", code=1) == {"test_a": 2}
    for command in ("wait", "status", "series", "summary", "report"):
        assert "night 2" in cli(command, "s", code=None).stdout, command
    assert 'campaign_series_regressions{campaign="5",name="",series="s"} 1' in cli("metrics").stdout

    cli("wait", cli("rerun", "s", "--env", "FAILS=").stdout.strip())
    assert standing(0) == {}
    cli("invalidate", "s:2", "--reason", "not our setting")
    assert standing(1) == {"test_a": 2}
    assert "names no test" in cli("series", "accept", "s", "test_a.py::test_b", code=2).stderr
    cli("series", "accept", "s", "test_a.py::test_a", "--reason", "ticket 7")
    assert night("a", code=0) == {} and "ticket 7" in cli("report").stdout
    cli("correct", "s", "test_a.py::test_a", "passed", "--reason", "it is the GPU")
    cli("prune", "--keep", 0)
    assert night("a", code=1) == {"test_a": 7}
    eventually(lambda: [json.loads(line)["id"] for line in open(cli.scratch / "told")] == [2, 4, 5, 7])


def test_the_report_of_a_night_has_the_trend_and_begins_with_what_is_new(cli, project):
    project.tests("""
        @pytest.mark.parametrize("name", "abcde")
        def test_n(name): assert name not in os.environ["FAILS"], "wrong"
    """)
    for fails in ("ad", "ab", "ac"):
        cli.run("--retries", 0, "--series", "s", "--keep", 2, "--env", f"FAILS={fails}", code=1)
    trend = cli.json("report", "s")["trend"]
    assert [(test["nodeid"][-2], test["change"], test["since"], test["history"]) for test in trend["tests"]] == [
        ("c", "new", 3, "ppf"),
        ("b", "fixed", None, "pfp"),
        ("a", "still_failing", 1, "fff"),
        ("d", "other", None, "fpp"),
    ]
    counts = [[night[key] for key in ("total", "new", "fixed", "still_failing")] for night in trend["nights"]]
    assert counts == [[5, 2, 0, 0], [5, 1, 1, 1], [5, 1, 1, 1]] and all(night["began"] for night in trend["nights"])
    assert len(cli.json("report", 2)["trend"]["nights"]) == 2
    text = cli("report", "s").stdout
    assert "## What is new\n\n- Since night 2, 1 test began to fail: `test_a.py::test_n[c]`" in text
    assert "Fixed (failed before; passing now): 1" in text and "`test_a.py::test_n[a]`: failed since night 1" in text
    assert f"| {trend['nights'][2]['began']} | 3 | 5 | 3 | 2 | 1 | 1 | 1 |" in text


def test_a_cancelled_night_and_a_failure_outside_the_tests_leave_a_series_red(cli, project):
    project.tests("""
        import atexit
        def test_a():
            if "GATE" in os.environ: gate()
            if "DIES" in os.environ: atexit.register(os.abort)
    """)
    cli.run("--series", "s")
    cli.run("--series", "s", "--env", "DIES=1", code=1)
    assert "SIGABRT" in cli("compare", 1, 2, code=1).stdout
    cli.submit("--series", "s", "--env", "GATE=1")
    eventually(lambda: cli.json("status", 3)["active"])
    assert cli.json("compare", 1, 3, code=3)["incomplete"]
    cli("cancel", 3)
    assert cli.json("wait", 3, code=3)["series"]["failed"]
    cli.run("--series", "s", "--env", "DIES=1", code=1)
    assert cli.json("series")["red_since"] == 2
    cli.run("--series", "s")


def test_compare_fails_on_a_file_that_no_longer_imports_and_promises_only_what_diagnose_tries(cli, project):
    project.tests("if 'B' in os.environ: import no_such_library\ndef test_a(): pass")
    project.tests("def test_b(): assert 'B' not in os.environ", "test_b.py")
    project.commit()
    cli.run()
    project.put("README", "another commit")
    project.commit()
    cli.run("--retries", 0, "--env", "B=1", code=1)
    for how in ((), ("--parity",), ("--parity", "--format", "md")):
        assert "no_such_library" in cli("compare", 1, 2, *how, code=1).stdout
    found = cli.json("compare", 1, 2, code=1)
    assert sorted(found["regressed"]) == ["test_a.py", "test_a.py::test_a", "test_b.py::test_b"]
    [test] = [test for test in found["tests"] if test["nodeid"] == "test_b.py::test_b"]
    assert (test["a"]["outcome"], test["b"]["outcome"]) == ("passed", "failed") and "assert" in test["b"]["message"]
    assert found["cannot_try"] == ["checkout.commit", "options.retries"] and "tries env.B" in found["advice"]

    for file in ("test/test_b.py", "test_other.py"):
        case = (
            f'<testsuite><testcase classname="{file[:-3].replace("/", ".")}" file="{file}" name="test_b"/></testsuite>'
        )
        cli("import", project.put("ci.xml", case))
    assert cli.json("compare", 3, 1)["compared"] == 1
    assert "Nothing was compared" in cli("compare", 4, 1, code=1).stdout


def test_a_failed_preparation_is_the_nights_result_and_no_baseline(cli, project):
    project.many(2)
    cli.run("--series", "s")
    told = "--notify-on", "failure", "--notify-command", f"cat > {cli.scratch}/told"
    cli.run("--series", "s", "--fail-on", "lost", "--before-command", "echo no compiler >&2; exit 3", *told, code=1)
    assert "no compiler" in cli.json("show", "s", "before-command")["attempts"][0]["output"]
    eventually(lambda: (cli.scratch / "told").exists() and '"failed":true' in (cli.scratch / "told").read_text())
    cli.run("--series", "s", "--before-command", "true", "test_absent.py", code=1)
    assert "test_absent.py" in cli.json("results", "s")["message"]
    cli.run("--series", "s", "--before-command", "cp test_a.py test_built.py", "test_a.py", "test_built.py")
    assert cli.json("status", "s")["series"]["baseline"] == 1 and cli.json("status", "s")["total"] == 4


def test_a_planned_night_survives_a_restart_and_can_be_called_off(cli, project):
    project.many(1)
    cli.submit(
        "--before-command", "echo began >> began; until [ -e open ]; do sleep 0.05; done", "--env", "HF_TOKEN=hunter2"
    )
    cli.reach("waiting", "preparing")
    eventually((project.root / "began").exists)
    cli.kill_daemon()
    cli("daemon", "start")
    eventually(lambda: (project.root / "began").read_text().count("began") == 2)
    assert "has not begun" in cli("rerun", 1, code=2).stderr
    assert cli.json("cancel", 1)["state"] == "cancelled"
    eventually(lambda: not cli.processes("until"))
    cli.submit("--series", "s", "--every", soon(7200))
    assert cli.json("status", "s")["reason"] == "scheduled" and cli.json("series")["next"]
    assert not cli.json("series", "stop", "s")["next"] and cli.json("wait", "s", code=3)["state"] == "cancelled"
    assert not project.ran() and b"hunter2" not in b"".join(path.read_bytes() for path in cli.home.glob("store.db*"))


def test_a_nightly_that_runs_itself(cli, project):
    add_nvidia(cli, nvidia(1))
    upstream = Project(cli.scratch / "upstream")
    upstream.put("build.sh", "#!/bin/sh\necho compiled\n").chmod(0o755)
    upstream.commit()
    subprocess.run(["git", "clone", "-q", upstream.root, cli.scratch / "clone"], check=True)
    upstream.tests("def test_pulled(): pytest.fail('not yet')")
    upstream.commit()
    script = r"""
        campaign submit -C "$PYTORCH" --series nightly --every "$AT" --keep 30 --diagnose \
            --before-command 'git pull --ff-only && ./build.sh' \
            --notify-on failure,halted --notify-command 'cat > "$HOME/last-failure.json"'
        campaign wait nightly
        campaign series nightly
        campaign metrics > campaign.prom.new && mv campaign.prom.new campaign.prom
        campaign series stop nightly
    """
    done = run_script(cli, script, PYTORCH=str(cli.scratch / "clone"), AT=soon())
    assert re.search(r"\n1 .* failed ", done.stdout), done.stdout + done.stderr
    assert json.loads((cli.scratch / "last-failure.json").read_text())["series"]["examples"]["new"] == [
        "test_a.py::test_pulled"
    ]
    assert (cli.home / "campaigns/1/run-1/before-command.log").read_text().endswith("compiled\n")
    metrics = (project.root / "campaign.prom").read_text()
    assert 'campaign_nodes{campaign="1",name="",series="nightly",outcome="failed"} 1\n' in metrics
    assert re.search(r'campaign_gpu_healthy\{bus="[^"]+",arch="sm_90"\} 1\n', metrics)
    assert cli.json("findings")["finding"] == "unexplained" and not cli.json("series")["every"]


def test_parity(cli, project):
    project.tests("""
        B = os.environ.get("B")
        def test_only_b(): assert not B, "=wrong"
        def test_both(): assert False
        def test_swapped(): pytest.skip("skipIfRocm") if B else pytest.fail("on a")
        def test_given_up():
            if B: pytest.xfail("no kernel")
        if B:
            def test_added(): pass
    """)
    cli.run("--retries", 0, code=1)
    cli.run("--retries", 0, "--env", "B=1", code=1)
    parity = cli.json("compare", 1, 2, "--parity", code=1)
    assert {kind: [nodeid[11:] for nodeid in parity[kind]] for kind, count in parity["counts"].items() if count} == {
        "fails_only_a": ["test_swapped"],
        "fails_only_b": ["test_only_b"],
        "fails_both": ["test_both"],
        "skipped_only_b": ["test_swapped"],
        "xfailed_only_b": ["test_given_up"],
        "missing_from_a": ["test_added"],
    }
    sides = {test["nodeid"][11:]: test for test in parity["sides"]}
    assert len(sides) == 5 and sides["test_added"]["a"] is None
    assert sides["test_swapped"]["kinds"] == ["fails_only_a", "skipped_only_b"]
    assert all("assert False" in sides["test_both"][side]["message"] for side in "ab")
    text = cli("compare", 1, 2, "--parity", "--format", "md", code=1).stdout
    assert re.search(r"test_given_up` \| passed \|  \| xfailed \| `.*no kernel`", text)
    assert "test_swapped (failed in A, skipped in B)" in cli("compare", 1, 2, "--parity", code=1).stdout
    rows = list(csv.reader(cli("compare", 1, 2, "--parity", "--format", "csv", code=1).stdout.splitlines()))
    assert ["test_a.py::test_swapped", "skipped_only_b", "skipIfRocm"] in rows and len(rows) == 7
    assert "skipIfRocm" in text and "<script" in cli("compare", 1, 2, "--parity", "--format", "html", code=1).stdout


@pytest.fixture
def worked_on(cli, project):
    project.tests("""
        def test_cured(): assert os.environ.get("FIXED"), "no device events"
        def test_open(): raise ValueError("the evidence")
        def test_known(): raise KeyError("upstream")
        def test_skips(): pytest.skip("needs our own lab")
        def test_out(): pass
    """)
    smoke = "--smoke-command", f"touch {cli.scratch}/checked"
    cli.run(
        "--name",
        "primary",
        "--retries",
        0,
        "--env",
        "HF_TOKEN=hunter2",
        "--exclude",
        "test_a.py::test_out",
        *smoke,
        code=1,
    )
    cli("diagnose", "--regex", "cured", "--vary", "FIXED=1")
    cli("wait", cli("rerun", 1, "--env", "FIXED=1").stdout.strip(), code=1)
    cli("correct", 1, "test_a.py::test_known", "xfailed", "--reason", "known upstream")
    cli("note", 1, "--signature", "evidence", "--owner", "math-libs", "--confidence", "high", "Ours")


def test_the_write_up(cli, project, worked_on):
    text = "It is **RCCL**:\n\n- see @someone\n\n<script>alert(1)</script>\n\n```\nleft open"
    cli("note", "1:3", "--file", project.put("note.md", text.replace("\n", "\r\n")))
    [_, note] = cli.rows("notes")
    assert (note["run"], note["text"]) == (3, text)
    (cli.home / "skips.rules").write_text("Lab only = own lab\n")
    cli.run("--name", "second", "--retries", 0, "--env", "PYTORCH_TEST_WITH_INDUCTOR=1", code=1)
    first, second = cli("report", "primary", "second").stdout.split("\n# ")[1:]
    assert first.startswith("primary: campaign 1") and second.startswith("second (wrapped): campaign 2")
    for expected in (
        "run 3 had 3 tests (the unresolved tests) with FIXED=1: 1 passed, 2 failed. 1 no longer failed.",
        "| passed | run 3, with FIXED=1 |",
        "| xfailed | a correction: known upstream |",
        "| `math-libs` | high |",
        "| `math-libs` | 1 | 1 | 100.00% |",
        "| Lab only |",
        "It is **RCCL**:",
        "left open\n",
    ):
        assert expected in first
    assert (
        first.count("0 pauses") == 3
        and "``` \n<script>" in first
        and "@someone" not in first
        and not re.search(r"\b1 tests", first)
    )
    assert "Seen before in campaign 1: Ours" in second and "math-libs" not in second
    assert "<script>alert" not in cli("report", 1, 2, "--format", "html").stdout
    assert [model["id"] for model in cli.json("report", 1, 2)["campaigns"]] == [1, 2]

    cli("note", 1, "--edit", note["id"], "Shorter")
    assert cli.rows("notes", "1:3")[0]["text"] == "Shorter"
    cli("note", 1, "--remove", note["id"])
    assert "has no note" in cli("note", 2, "--remove", 1, code=2).stderr and len(cli.rows("notes", 1)) == 1


def test_an_export_is_imported_whole_and_runs_nothing_unasked(cli, project, worked_on):
    cli("export", 1, "-o", handed := cli.scratch / "handed.jsonl")
    assert "hunter2" not in handed.read_text()
    (cli.scratch / "theirs").mkdir()
    colleague = Product(cli.scratch / "theirs", Project(cli.scratch / "theirs/checkout"))
    shutil.copy(project.root / "test_a.py", colleague.project.root)
    Kfd(colleague, 1)
    try:
        for broken, message in (
            (handed.read_text()[:-30], "cut short"),
            (handed.read_text().replace('"test_a.py::', '"../a.py::'), "inside"),
        ):
            assert message in colleague("import", project.put("broken.jsonl", broken), code=2).stderr
        theirs = colleague("import", handed).stdout.strip()
        for run in ("", ":1", ":2", ":3"):
            assert colleague.rows("results", theirs + run) == cli.rows("results", "1" + run)
        ours, copy = cli.json("report", 1), colleague.json("report", theirs)
        for part in ("corrections", "environment", "owners", "resolved", "rates"):
            assert copy[part] == ours[part]
        assert copy["findings"][0]["rerun"].startswith(f"campaign rerun {theirs} ") and len(colleague.rows("list")) == 1

        said = colleague("rerun", f"{theirs}:3", "test_a.py::test_cured", "--python", PYTHON, "--cpu").stderr
        colleague("wait", theirs, code=1)
        assert "FIXED=1" in said and "smoke_command" in said and colleague.outcomes()["test_cured"] == "failed"
        assert not (cli.scratch / "checked").exists()
        colleague("rerun", f"{theirs}:3", "test_a.py::test_cured", "--python", PYTHON, "--accept-settings")
        colleague("wait", theirs, code=1)
        assert colleague.outcomes()["test_cured"] == "passed" and (cli.scratch / "checked").exists()
    finally:
        colleague.close()


def test_the_loop_of_a_coding_agent(cli, project):
    project.tests("def test_a(): raise ValueError('the evidence')")
    script = """
        id=$(campaign submit)
        campaign wait "$id" --for failure --from 0
        campaign summary "$id" --max-bytes 4000
        campaign wait "$id"
        campaign diagnose "$id" --json
    """
    done = run_script(cli, script)
    # The summary is made while the test's retries may still be running.
    assert re.search(r"1 x (\(provisional\) )?ValueError: the evidence", done.stdout), done.stdout
    assert '"finding":"unexplained"' in done.stdout, done.stderr


def test_wait_for_misses_no_event_and_summary_keeps_to_its_size(cli, project):
    project.tests("""
        @pytest.mark.parametrize("n", range(40))
        def test_n(n): raise type(f"Kind{chr(65 + n % 26)}{'x' * (n // 26)}Error", (Exception,), {})("größe " * 300)
        def test_last(): gate()
    """)
    cli.submit("--retries", 0, "--on-failure", "continue")
    first = cli.json("wait", "--for", "failure", "--from", 0, code=1)
    second = cli.json("wait", "--for", "failure", "--from", first["seq"], code=1)
    assert [reply["event"]["nodeid"] for reply in (first, second)] == ["test_a.py::test_n[0]", "test_a.py::test_n[1]"]
    eventually(lambda: cli.json("status")["pending"] == 1)
    seq = cli.json("status")["seq"]
    project.open_gate()
    assert cli.json("wait", "--for", "state", "--from", seq)["event"]["state"] == "completed"
    for limit in (500, 2000, 8192):
        for form in ((), ("--json",)):
            assert limit / 4 < len(cli("summary", "--max-bytes", limit, *form).stdout.encode()) <= limit
    summary = cli.json("summary")
    assert len(summary["clusters"]) + summary["more_clusters"] == 40 and summary["next"] == ["campaign diagnose 1"]
