"""Which tests and ends a search for culprits takes, and where its answer is shown."""

import signal
import subprocess

from harness import PYTHON, closed_window

BATCH_MODE = None
TESTS = """
import pytest
@pytest.mark.parametrize("op", "ab")
def test_op(op): assert op not in open("broken").read()
def test_always(): assert False
"""


def commit(project, broken, subject):
    project.put("broken", broken)
    identity = ["-c", "user.name=Ada", "-c", "user.email=ada@example.test"]
    for command in (["init", "-q"], ["add", "-A"], ["commit", "-q", "--allow-empty", "-m", subject]):
        subprocess.run(["git", *identity, *command], cwd=project.root, check=True)
    return subprocess.check_output(["git", "rev-parse", "HEAD"], cwd=project.root, text=True).strip()


def begin(project):
    project.put("conftest.py", "")
    project.put("test_a.py", TESTS)
    return commit(project, "", "Begin")


def named(culprits):
    return {nodeid.split("::")[1]: culprit["revisions"] for culprit in culprits for nodeid in culprit["nodeids"]}


def tried_by(cli, *options):
    """Gives the tests and the ends of a search, which is quick because nothing builds."""
    answer = cli.json("culprit", *options, "--build", "false")
    tests = [test["nodeid"].split("::")[1] for test in answer["undecided"]]
    return tests, {build["revision"] for build in answer["built"]}


def test_a_series_searches_each_regression_once_and_reports_it(cli, project, tmp_path):
    secret = "hunter2hunter2"
    build = f"API_TOKEN={secret}; echo $API_TOKEN; echo $CAMPAIGN_REVISION >> {tmp_path}/builds"
    night = ["--series", "nightly", "--retries", 0, "--culprit-build", build]
    good = begin(project)
    cli.run(*night, code=1)
    first = commit(project, "a", "Break <a> | `a`")
    # No search of this regression's first night decides it, so the next night has one, and no later night.
    cli.run(*night[:-2], code=1)
    assert tried_by(cli, 2) == (["test_op[a]"], {good, first})
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    with cli.start("culprit", 2, "--build", "true", *closed_window(), **quiet):
        cli.reach("waiting", "window_closed")
        cli("cancel", 2)
    cli.run(*night, code=1)
    second = commit(project, "ab", "Break b")
    cli.run(*night, code=1)

    assert named(cli.json("findings", 3, "--culprits")["culprits"]) == {"test_op[a]": [first]}
    assert named(cli.json("findings", 4, "--culprits")["culprits"]) == {"test_op[b]": [second]}
    assert len((tmp_path / "builds").read_text().split()) == 4
    assert [(row["finding"], row["revisions"]) for row in cli.rows("findings", 4)] == [("culprit", [second])]
    clusters = cli.json("report", 4)["clusters"]
    assert named(one for cluster in clusters for one in cluster["culprits"]) == {
        "test_op[a]": [first],
        "test_op[b]": [second],
    }
    assert f'{first[:12]} "Break <a> | `a`" by Ada' in cli("summary", 4).stdout
    assert f"{second} Break b, by Ada" in cli("findings", 4, "--culprits").stdout

    exported = cli("export", 4).stdout
    assert secret not in exported + cli("report", 4).stdout + cli("log", 4).stdout
    (tmp_path / "night.jsonl").write_text(exported)
    imported = cli("import", tmp_path / "night.jsonl").stdout.strip().split(":")[0]
    assert named(cli.json("findings", imported, "--culprits")["culprits"]) == {"test_op[b]": [second]}
    assert second[:12] in cli("report", imported).stdout and second[:12] in cli("findings", imported).stdout

    # A search by hand takes the older regression too, from its last pass, although that night is gone.
    for earlier in (1, 2, 3):
        cli("remove", earlier)
    tests, revisions = tried_by(cli, 4)
    assert tests == ["test_op[a]", "test_op[b]"] and {good, second} <= revisions


def test_the_ends_come_from_a_baseline_or_are_asked_for(cli, project, tmp_path):
    def refusal(*options):
        return cli("culprit", *options, "--build", "true", code=2).stderr

    good = begin(project)
    cli.run("--retries", 0, code=1)
    bad = commit(project, "a", "Break a")
    cli("run", "--python", PYTHON, "--retries", 0, "--baseline", 1, code=1)

    assert "give --good REV" in refusal(1)
    # With this variable, git takes the checkout for another user's, as in a container.
    foreign = ["--env", "GIT_TEST_ASSUME_DIFFERENT_OWNER=1"]
    assert "no commit 'no-such-tag'" in refusal(2, "--good", "no-such-tag", *foreign)
    assert "is a regression" in refusal(2, "--regex", "always")
    assert "the same commit" in refusal(2, "--bad", good)
    assert "not a git repository" in refusal(2, "--repo", tmp_path / "tmp")
    assert refusal(2, "--good", bad, "--bad", good)
    assert "--culprit-build would do nothing" in cli.refusal("--culprit-build", "true")
    assert len(cli.json("report", 2)["runs"]) == 1

    cli("export", 1, "-o", tmp_path / "good.jsonl")
    assert tried_by(cli, 2) == tried_by(cli, 2, "--baseline", tmp_path / "good.jsonl") == (["test_op[a]"], {good, bad})
    assert tried_by(cli, 2, "--select", "failed", "--exclude", "test_a.py::test_op") == (["test_always"], {good, bad})

    with cli.start("culprit", 2, "--build", "sleep 600", stderr=subprocess.PIPE, text=True) as client:
        assert any("build 1" in line for line in client.stderr)
        client.send_signal(signal.SIGINT)
        assert client.wait() == 130
    assert not cli.json("findings", 2, "--culprits")["complete"]
    assert cli.json("cancel", 2)["state"] == "cancelled"
