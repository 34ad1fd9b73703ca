"""No command, format or notification gives a secret away, however it is spelled."""

import contextlib
import json
import re
import sqlite3

import pytest
from harness import PYTHON, eventually

PLAIN, AWKWARD = "ghp_S3CR3Tzzzzzzzz", "a'S3CR3T\\b\"<é&|😀 \tz"
SOURCE = """
    import base64, html, json, shlex, urllib.parse
    SECRETS = os.environ["MY_TOKEN"], os.environ["DB_PASSWORD"]
    @pytest.mark.parametrize("secret", SECRETS)
    def test_fails(secret):
        for spell in (repr, ascii, json.dumps, html.escape, shlex.quote, urllib.parse.quote, urllib.parse.quote_plus):
            print(spell(secret), repr(spell(secret)), secret.encode())
        print(base64.b64encode(b"user:" + secret.encode()))
        if "FIXED" not in os.environ: raise ValueError(repr(secret))
    @pytest.mark.parametrize("secret", SECRETS)
    def test_flaky(secret): assert not once(secret[0])
    @pytest.mark.parametrize("secret", SECRETS[:1])
    def test_waits(secret):
        print(SECRETS)
        gate()
"""
NODE = "test_a.py::test_fails[***2]"
# What each command is given. One that is missing here fails the test.
WHILE_RUNNING = {"tail": [], "stack": [], "status": [], "metrics": [], "set": [1, "--retries", 1], "resume": ["--all"]}
AFTERWARDS = {
    "note": [1, f"It is {AWKWARD}", "--node", NODE, "--link", f"https://example.org/{PLAIN}"],
    "correct": [1, NODE, "error", "--reason", AWKWARD],
    "diagnose": [1, "--regex", "fails", "--budget", 1, "--vary", f"X={PLAIN}"],
    "bisect": [1, NODE],
    **{name: [1] for name in ("watch", "wait", "summary", "log", "results", "report", "env", "spec", "findings")},
    **{name: [1] for name in ("notes", "export", "baseline")},
    **{name: [] for name in ("list", "flaky", "gpus", "schedule", "doctor")},
    "show": [1, NODE],
    "series": ["nightly"],
    "compare": ["1:1", 1],
    "publish": [1, "o/r#1"],
    "import": [f"/no/such/{PLAIN}"],
    "borrow": ["--gpu-ids", PLAIN, "--for", 1],
    "run": ["--python", PYTHON, "--regex", "flaky"],
    "submit": ["--python", PYTHON, "--collect-only"],
    "audit": ["skips.txt", "--python", PYTHON, "--repeat", 1],
    "bundle": [1, NODE, "--no-run", "-o", "ticket"],
    "culprit": [1, "--build", "true", "--good", PLAIN],
    "rerun": [1, NODE],
    "pause": ["--all"],
    "cancel": [1],
    "invalidate": ["1:1", "--reason", PLAIN],
    "prune": [],
    "remove": [1],
    "daemon": ["status"],
}
GH = """#!/bin/sh
case $3 in PATCH | POST) cat >>"$TEST_SCRATCH/told" ;; esac
echo '{"id": 1, "body": ""}'
"""


def assert_masked(text, where):
    assert not re.findall(".{0,60}(?:S3CR3T|UzNDUjNU|MzQ1IzV|TM0NSM1).{0,40}", text), where


def walk(cli, commands):
    for name, arguments in commands.items():
        formats = re.search(r"--format .*?\b([\w-]+(?:(?:, | or |\|)[\w-]+)+)", cli(name, "--help").stdout, re.S)
        choices = re.split(r", | or |\|", formats[1]) if formats else []
        assert bool(choices) == (name in ("report", "summary", "compare", "flaky", "results"))
        parity = ["--parity"] * (name == "compare")
        for extra in ([], ["--json"], *(["--format", choice, *parity] for choice in choices)):
            done = cli(name, *extra, *arguments, code=None)
            assert_masked(done.stdout + done.stderr, (name, extra))
            assert done.stdout or "--format" not in extra, done.stderr


@pytest.fixture
def told(cli, project):
    project.tests(SOURCE)
    project.put("skips.txt", "test_a.py::test_fails\n")
    project.put("../bin/gh", GH).chmod(0o755)
    cli.env.update(MY_TOKEN=PLAIN, DB_PASSWORD=AWKWARD, PATH=f"{cli.scratch}/bin:{cli.env['PATH']}")
    return cli.scratch / "told"


def test_every_command_masks(cli, project, told):
    # `web` does not end by itself, so test_web.py looks at what it serves.
    assert set(cli("--complete", "").stdout.split()) - {"help", "web"} == {*WHILE_RUNNING, *AFTERWARDS}
    telling = "--notify-command", f"cat >>{told} # {PLAIN}", "--log-file", told, "--progress-issue", "o/r#1"
    cli.submit("--series", "nightly", "--env", f"X={AWKWARD}", *telling, "--", "-o", f"cache_dir=/{PLAIN}")
    eventually(lambda: "test_waits" in str(cli.json("status")["active"]))
    walk(cli, WHILE_RUNNING)
    project.open_gate()
    cli("wait", code=1)
    walk(cli, AFTERWARDS)
    assert NODE in told.read_text() and '"counts"' in told.read_text() and "<!-- campaign" in told.read_text()
    assert_masked(told.read_text() + (cli.home / "daemon.log").read_text(), "notifications")


@pytest.mark.parametrize("ending", ["stop", "crash"])
def test_a_masked_id_can_be_shown_and_rerun_after_a_restart(cli, project, told, ending):
    cli.run("--regex", "fails", code=1)
    cli.kill_daemon() if ending == "crash" else cli("daemon", "stop")
    del cli.env["MY_TOKEN"], cli.env["DB_PASSWORD"]
    assert [row["nodeid"] for row in cli.rows("results")] == [NODE, "test_a.py::test_fails[***]"]
    assert cli.json("show", 1, NODE)["message"] == "ValueError: '***'"
    cli("wait", cli("rerun", 1, NODE, "--env", "FIXED=1").stdout.strip())
    assert list(cli.outcomes(1).values()) == ["passed", "failed"]
    assert all(json.loads(line) for line in cli("export").stdout.splitlines())


def test_a_password_that_is_one_of_our_words_breaks_no_answer(cli, project):
    project.tests("def test_a(): pass")
    cli.run(env={"A_PASSWORD": "passed", "B_PASSWORD": "completed"})
    assert cli.json("status")["counts"]["passed"] == 1 and cli.outcomes() == {"test_a": "passed"}


CONFTEST = "def pytest_addoption(parser): parser.addoption('--password'); parser.addoption('--max-tokens')"
NAMED = """
    TOKENS = [f"ghp_{'3RC3S'[::-1]}T{n:030}" for n in range(2)]
    @pytest.mark.parametrize("token", TOKENS)
    def test_hf_models(token, request):
        password = request.config.getoption("--password")
        print(password, os.environ["HEADERS"].split()[-1], "Authorization: Basic", token[4:])
        assert password[::-1] == "drow T3RC3S" and "FIXED" in os.environ
"""


def test_secrets_are_known_by_name_and_by_shape_and_a_rerun_gets_them(cli, project):
    project.put("conftest.py", CONFTEST)
    project.tests(NAMED)
    header = "HEADERS=Authorization: Bearer b_S3CR3T"
    cli.run("--env", header, "--", "--password", "S3CR3T word", "--max-tokens=409600", code=1)
    cli.kill_daemon()
    first, second = (row["nodeid"] for row in cli.rows("results"))
    assert first != second and first.startswith("test_a.py::test_hf_models[***")
    walk(cli, {"report": [1], "export": [1], "spec": [1], "env": [1], "show": [1, first]})
    spec = project.put("../spec.json", cli("spec", 1).stdout)
    assert "--max-tokens=409600" in spec.read_text()
    assert "in place of a secret" in cli("submit", "--spec", spec, code=2).stderr
    cli("wait", cli("rerun", 1, second, "--env", "FIXED=1").stdout.strip())
    assert list(cli.outcomes(1).values()) == ["failed", "passed"]


def test_remove_leaves_no_secret_in_any_file(cli, project):
    """Rows with and without the secret share pages, which are split many times."""

    def junit(name, parameter):
        cases = (f'<testcase file="t.py" name="test_{n * 7919 % 3001}[{parameter}]" time="1"/>' for n in range(3000))
        return project.put(name, f"<testsuite>{''.join(cases)}</testsuite>")

    cli("import", junit("kept.xml", "kept"))
    cli("import", junit("removed.xml", "https://me:pw_S3CR3T@example.org"))
    cli("import", junit("later.xml", "later"))
    project.put("conftest.py", CONFTEST)
    project.tests("def test_a(): pass")
    cli.run("--", "--password=o_S3CR3T")
    with open(cli.home / "daemon.log.1", "w") as log:
        log.write("an old line with o_S3CR3T in it\n")
    cli("remove", 2)
    cli("remove", 4)
    assert [path for path in cli.home.rglob("*") if path.is_file() and b"S3CR3T" in path.read_bytes()] == []
    cli("daemon", "stop")
    with contextlib.closing(sqlite3.connect(cli.home / "store.db")) as store:
        assert store.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
        assert store.execute("SELECT count(*) FROM duration WHERE nodeid LIKE '%t.py::%'").fetchall() == [(6000,)]
