"""What `run --ci` prints for a job's log, and baselines that are files."""

import json
import re
import subprocess

from harness import PYTHON, eventually

BATCH_MODE = None
NOISY = r"""
@pytest.mark.parametrize("i", ["##[error]id"])
def test_noisy(i):
    print("::error::out\n  ::add-mask::x\r::stop-commands::y\n\u200b:\u200b:error::z\nsee #\u200b#[group] \x1b[2J")
    raise ValueError("</pre> 100%\n::notice::message ##[warning]too")
def test_waits(): gate()
@pytest.mark.parametrize("name", "abcdefghijklmnopqrstuv")
def test_kind(name): raise KeyError(name * 3)
def test_known(): raise OSError("known")
"""


def test_the_log_shows_failures_as_they_come_and_github_obeys_none_of_their_text(cli, project):
    project.tests(NOISY, "sub/test_a.py")
    project.commit()
    log, summary = cli.scratch / "log", cli.scratch / "summary.md"
    summary.write_text("earlier\n")
    known = project.put("known.txt", "test_a.py::test_known  # ticket 7\n")
    cli.env.update(GITHUB_ACTIONS="true", GITHUB_STEP_SUMMARY=str(summary))
    options = ("--python", PYTHON, "-C", "sub", "--retries", 0, "--baseline", known)
    with log.open("w") as out:
        job = cli.start("run", "--ci", *options, stdout=out, stderr=subprocess.STDOUT)
    eventually(lambda: "raise ValueError" in log.read_text())
    project.open_gate()
    assert job.wait(60) == 1

    text = log.read_text().replace("\u200b", "")
    commands = [line for line in text.splitlines() if line.lstrip().startswith("::")]
    assert "##[" not in text and "\x1b" not in text and r"\::add-mask::x" in text
    assert [line.split()[0] for line in commands] == ["::error"] * 10 + ["::warning"] * 10
    assert "4 more kinds" in commands[-1] and "test_known" not in "".join(commands)
    line = int(re.match(r"::error file=sub/test_a.py,line=(\d+),title=test_a.py%3A%3Atest_noisy", commands[0])[1])
    assert "raise ValueError" in (project.root / "sub/test_a.py").read_text().splitlines()[line - 1]
    assert "100%25" in commands[0] and "test_known (known)" in text and "test_known: ticket 7" in text
    page = summary.read_text()
    assert page.startswith("earlier\n") and "test_kind[v]" in page and "ticket 7" in page
    assert page.count("<pre>") == page.count("</pre>")
    shown = cli("show", 1, "noisy", "--json").stdout
    assert "##[" not in shown and json.loads(shown)["nodeid"].endswith("[##[error]id]")


def test_a_baseline_is_a_list_or_an_export(cli, project):
    project.tests(
        "@pytest.mark.parametrize('i', [1, 2])\ndef test_some(i): assert i == 1\n"
        "def test_fixed(): pass\ndef test_other(): raise KeyError(os.environ['KEY'])\n"
    )
    wrong = project.put("wrong.txt", "test_a.py::test_some\nnot an id\n")
    assert "wrong.txt, line 2" in cli("run", "--baseline", wrong, code=2).stderr
    assert "not a file" in cli("run", "--baseline", "absent.txt", code=2).stderr
    cli.run("--retries", 0, "--env", "KEY=old", "--name", "first", code=1)

    rows = "Node ID;Reason\r\n./test_a.py::test_some;größe\r\ntest_a.py::test_fixed;\r\ntest_a.py::test_gone;x\r\n"
    (project.root / "known.csv").write_bytes(rows.encode("utf-16"))
    judged = cli.json("wait", 1, "--baseline", "known.csv", code=1)["baseline"]
    assert judged["new_failures"] == ["test_a.py::test_other"]
    assert judged["reasons"] == [{"nodeid": "test_a.py::test_some[2]", "reason": "größe"}]
    assert judged["unexpected_passes"] == ["test_a.py::test_fixed"]
    assert judged["unmatched"] == [{"nodeid": "test_a.py::test_gone", "line": 4}]
    report = cli("report", 1, "--baseline", "known.csv").stdout
    assert "größe" in report and "test_gone" in report

    project.put("listed", cli("baseline", "first").stdout)
    cli("wait", 1, "--baseline", "listed")
    project.put("first", "")
    assert "./first" in cli("wait", 1, "--baseline", "first").stderr
    cli("wait", 1, "--baseline", "./first", code=1)

    export = project.put("first.jsonl", cli("export", 1).stdout)
    cli.run("--retries", 0, "--env", "KEY=new", code=1)
    judged = cli.json("wait", 2, "--baseline", export)["baseline"]
    assert judged["changed"] == ["test_a.py::test_other"] and len(judged["known_failures"]) == 2
    odd = export.read_text().replace("test_a.py::test_other", r"sums.yaml::one, \"two\" #3")
    imported = cli("import", project.put("odd.jsonl", odd.replace("test_a.py::test_some[2]", "folder"))).stdout.strip()
    judged = cli.json("wait", imported, "--baseline", project.put("odd.txt", cli("baseline", imported).stdout))[
        "baseline"
    ]
    assert sorted(judged["known_failures"]) == ["folder", 'sums.yaml::one, "two" #3']
    cli("correct", 1, "test_a.py::test_other", "passed", "--reason", "a broken machine")
    export.write_text(cli("export", 1).stdout)
    cli("wait", 2, "--baseline", export, code=1)
    export.write_text(export.read_text()[:-20])
    assert "cut short" in cli("wait", 2, "--baseline", export, code=2).stderr


def test_a_build_that_fails_again_is_no_known_failure(cli):
    first, second = (cli.run("--before-command", "false", code=1) for _ in range(2))
    assert cli.json("wait", second, "--baseline", first, code=1)["baseline"]["new_failures"] == ["before-command"]
