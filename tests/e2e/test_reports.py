"""Reports in each format, and publishing them through gh."""

import csv
import io
import json
import re
import shutil
import socketserver
import threading
from http.server import BaseHTTPRequestHandler
from xml.etree import ElementTree

import pytest
from harness import PYTHON, Kfd, eventually

HOSTILE = "</script><img src=x onerror=alert(1)> @everyone `|` ]]>"


@pytest.fixture
def finished(cli, project):
    project.tests(f"""
        @pytest.mark.parametrize("m", range(3))
        def test_blas(m):
            try: raise RuntimeError(f"no solution for m={{m}} at {{hex(id(m))}} in /tmp/x{{m}}/k.py")
            except RuntimeError as error: raise Exception("Caused by sample input") from error
        @pytest.mark.parametrize("v", [{HOSTILE!r}])
        def test_hostile(v):
            os.write(1, b"\\0\\xff\\x1b[2J")
            pytest.fail("=1+1\\x1b[31m\\udc80" + v)
        def test_fault(): os.write(2, b"Memory access fault by GPU node-1\\n"); os.abort()
        def test_flaky(): assert not once("a")
        def test_rocm(): pytest.skip("skipIfRocm: no")
        def test_other(): pytest.skip("\\x1b[1mslow")
    """)
    cli.run("--retries", 1, code=1)


def test_clusters_rules_and_notes(cli, project, finished):
    report = cli.json("report")
    assert report["rates"] == {"pass": 12.5, "non_failing": 37.5, "unresolved": 62.5}
    blas, *others = report["clusters"]
    assert (blas["signature"], blas["count"]) == ("RuntimeError: no solution for m=N at <address> in <tmp>", 3)
    assert {cluster["signature"]: cluster["gpu_fault"] for cluster in others}[
        "SIGABRT: Memory access fault by GPU node-N"
    ] == "Memory access fault by GPU node-1"
    assert sorted((skip["rocm"], skip["share"]) for skip in report["skips"]) == [(False, 50), (True, 50)]
    assert re.fullmatch(r"RuntimeError: no solution for m=0 at 0x\w+ in /tmp/x0/k.py", blas["excerpt"])
    assert f"| `{blas['excerpt']}` |" in cli("report").stdout
    assert f"for example: {blas['excerpt']}\n" in cli("summary").stdout
    assert len(cli.results("--signature", blas["signature"])) == 3
    rules = project.put("my.rules", "# ours\r\nGPU fault = access fault by GPU\r\n".encode("utf-16"))
    assert list(cli.results("--signature", "^GPU fault$", "--rules", rules)) == ["test_fault"]
    assert "line 1" in cli("report", "--rules", project.put("bad.rules", "x = ("), code=2).stderr
    cli("note", 1, "--signature", "no solution", "--owner", "math-libs", "Tracked upstream")
    cli.run("--regex", "blas", "--retries", 0, code=1)
    assert "Seen before in campaign 1: Tracked upstream" in cli("report", 2).stdout


def test_text_stays_text_in_every_format(cli, project, finished):
    texts = {form: cli("report", "--format", form).stdout for form in ("md", "html", "junit", "csv")}
    assert not any(
        "\x1b" in text for text in [*texts.values(), cli("results").stdout, cli("status").stdout, cli("log").stdout]
    )
    prose = re.sub(r"(`+).*?\1", "", texts["md"], flags=re.S)
    assert "<img" not in prose and "@everyone" not in prose and "<img" not in texts["html"]
    cases = {case.get("name"): case for case in ElementTree.fromstring(texts["junit"]).iter("testcase")}
    assert len(cases) == 8 and [child.tag for child in cases["test_flaky"]] == ["flakyFailure"]
    assert [child.tag for child in cases[f"test_hostile[{HOSTILE}]"]] == ["failure", "rerunFailure", "system-out"]
    assert not any(cell.startswith("=") for row in csv.reader(io.StringIO(texts["csv"])) for cell in row)
    assert cli.submit("--collect-only", project.put("all.csv", texts["csv"])) == "8"
    assert cli.outcomes(cli("import", project.put("own.xml", texts["junit"])).stdout.strip()) == cli.outcomes(1)


def test_a_note_is_rendered_as_on_github(cli, project):
    project.tests("def test_a(): pass")
    cli.run()
    note = (
        "| GPU | fix |\n|---|--:|\n| <b>MI300</b> | ~~none~~ @someone |\n\n"
        "- [x] see https://example.org/a_b and [this](javascript:alert(1))\n- [ ] bisect\n\n"
        "<script>alert(1)</script>"
    )
    cli("note", 1, note)
    text = cli("report").stdout
    assert "\n| \\<b\\>MI300\\</b\\> | ~~none~~ @\u200bsomeone |\n" in text
    assert "- [x] see <https://example.org/a_b>" in text and "``` \n<script>alert(1)</script>\n```" in text
    assert not re.search(r"\{[a-z_.:]+\}", text), "a format names a member that the model lacks"


def problems_in_junit(cli, campaign=1):
    root = ElementTree.fromstring(cli("report", campaign, "--format", "junit").stdout)
    found = {
        case.get("name"): part for case in root.iter("testcase") for part in case if part.tag in ("failure", "error")
    }
    assert int(root.get("failures")) + int(root.get("errors")) == len(found)
    return found


def test_a_failure_that_awaits_its_retry_shows_in_every_format(cli, project):
    project.tests("""
        def test_a(): pass
        def test_b():
            if not (HERE / "open").exists(): raise ValueError("the first failure")
        def test_c(): once("c"); gate()
    """)
    cli.submit("--batch-mode", "runner")
    eventually((project.root / "c").exists)
    eventually(lambda: "the first failure" in cli("status").stdout)
    report = cli("report").stdout
    assert "**This campaign is unfinished.**" in report and "Planned 3, done 1, pending 2" in report
    cli("cancel", 1)
    cli.reach("cancelled")
    cli("import", project.put("export.jsonl", cli("export", 1).stdout))
    for campaign in (1, 2):
        problems = problems_in_junit(cli, campaign)
        assert problems.keys() == {"test_b", "unfinished"} and "raise ValueError" in problems["test_b"].text
    for form in ("md", "json"):
        assert "raise ValueError" in cli("report", 1, "--format", form).stdout
    assert "raise ValueError" in cli("summary", 1).stdout
    assert len(cli("summary", 1, "--json", "--max-bytes", 500).stdout) <= 500
    table = cli("report", 1, "--format", "csv").stdout
    assert [(row["outcome"], row["cause"], row["message"]) for row in csv.DictReader(io.StringIO(table))][1:] == [
        ("pending", "provisional_failure", "ValueError: the first failure"),
        ("pending", "", ""),
        ("error", "unfinished", "run 1 was cancelled"),
    ]

    project.open_gate()
    cli("rerun", 1, "test_a.py::test_b")
    assert "there is no verdict for 1 test" in cli("wait", 1, code=3).stdout
    assert problems_in_junit(cli).keys() == {"unfinished"}
    cli("rerun", 1, "--from-file", project.put("table.csv", table))
    cli("wait", 1)
    assert not problems_in_junit(cli)


def test_a_failure_that_awaits_a_gpu_check_shows(cli, project):
    Kfd(cli, 1)
    project.tests("def test_a(): once('failed'); raise ValueError('before the check')")
    cli.submit("--retries", 0, "--smoke-command", "[ ! -e failed ] || { touch checking; sleep 600; }")
    eventually((project.root / "checking").exists)
    eventually(lambda: "before the check" in cli("export", 1).stdout)
    assert "before the check" in problems_in_junit(cli)["test_a"].text
    cli("cancel", 1)
    assert cli.reach("cancelled")["provisional_failures"]["count"] == 1
    assert "before the check" in problems_in_junit(cli)["test_a"].text


def test_a_cancelled_rerun_does_not_hide_behind_earlier_passes(cli, project):
    project.tests("""
        def test_a(): assert not os.environ.get("BROKEN"), "it broke"
        def test_b():
            if os.environ.get("BROKEN"): once("b"); gate()
    """)
    cli.run("--batch-mode", "runner")
    cli("rerun", 1, "--select", "all", "--env", "BROKEN=1")
    eventually(lambda: cli.json("status")["provisional_failures"]["count"])
    cli("cancel", 1)
    cli.reach("cancelled")
    assert problems_in_junit(cli).keys() == {"test_a", "unfinished"} and not problems_in_junit(cli, "1:1")
    assert "cancelled and incomplete" in cli("report").stdout
    assert re.search(r"^campaign_unfinished\S* 1$", cli("metrics").stdout, re.MULTILINE)


def test_a_rerun_says_all_that_it_changed_and_no_note_or_reason_is_lost(cli, project):
    project.tests("""
        STEP = int(os.environ.get("STEP", 0))
        def test_changes(): raise [ValueError, OSError, KeyError][STEP]("unsupported")
        def test_breaks(): assert not STEP
        def test_fixed(): assert STEP, "early"
        def test_hides(): pytest.skip("not here") if STEP else pytest.fail("hidden")
        def test_briefly(): assert STEP != 1, "briefly"
        @pytest.mark.parametrize("n", range(2))
        def test_stays(n): raise TypeError("the same")
    """)
    cli.run("--retries", 0, code=1)
    cli(
        "note",
        1,
        "--signature",
        "ValueError",
        "--owner",
        "blas",
        "--link",
        "https://example.org/?a&b#1",
        "| needle |\n|-|",
    )
    cli("wait", cli("rerun", 1, "--select", "all", "--env", "STEP=1").stdout.strip(), code=1)
    opening = cli("report").stdout.split("## Overall result")[0]
    assert "In run 2, 2 tests regressed: `test_a.py::test_breaks`" in opening and "`campaign diagnose 1`" in opening
    cli("note", 1, "--signature", "briefly", "Only in the second run")
    cli("wait", cli("rerun", 1, "--env", "STEP=2").stdout.strip(), code=1)
    for n, reason in enumerate(("one reason", "another reason")):
        cli("correct", 1, f"test_a.py::test_stays[{n}]", "xfailed", "--reason", reason)

    report = cli.json("report")
    first, second, third = (run["changes"] for run in report["runs"])
    assert first is None and (second.pop("still_failing"), third["still_failing"]) == (2, 3)
    assert {kind: [test["nodeid"][16:] for test in tests] for kind, tests in second.items()} == {
        "regressed": ["breaks", "briefly"],
        "changed": ["changes"],
        "fixed": ["fixed"],
        "now_skipped": ["hides"],
    }
    assert [third["changed"][0][side]["signature"][:7] for side in "ab"] == ["OSError", "KeyErro"]
    [cluster] = [cluster for cluster in report["clusters"] if cluster["notes"]]
    assert cluster["signature"].startswith("KeyError") and cluster["notes"][0]["earlier"] and not cluster["owner"]
    assert [note["text"] for note in report["notes"]] == ["Only in the second run"]
    text = cli("report").stdout
    for expected in (
        "1 no longer failed. 2 regressed. 1 failed in another way. 1 began to skip.",
        "on the earlier failure `ValueError: unsupported`",
        "| needle |",
        "<https://example.org/?a&b#1>",
        "a correction: one reason",
        "a correction: another reason",
    ):
        assert expected in text
    assert not re.search(r"\{[a-z_.:]+\}", text), "a format names a member that the model lacks"
    cli("invalidate", "1:2", "--reason", "a wrong setting")
    assert cli.json("report")["runs"][2]["changes"]["changed"][0]["a"]["run"] == 1


class GitHub(BaseHTTPRequestHandler):
    def answer(self):
        state, path = self.server.state, self.path.split("/repos/o/r/")[-1]
        sent = json.loads(self.rfile.read(int(self.headers.get("Content-Length", 0))) or "{}")
        path = "issues/comments/9000000001" if (self.command, path) == ("POST", "issues/6/comments") else path
        state["posts"] += self.command == "POST"
        status = 500 if state["broken"] else 422 if len(sent.get("body", "")) > 65536 else 200 if path in state else 404
        if status == 200 and sent:
            state[path] = sent["body"]
        body = json.dumps({"id": 9000000001, "body": state.get(path), "message": "no"}).encode()
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    do_GET = do_POST = do_PATCH = answer

    def log_message(self, *args):
        pass


@pytest.fixture
def github(cli, project):
    if not shutil.which("gh"):
        pytest.skip("needs gh")
    server = socketserver.UnixStreamServer(str(cli.scratch / "gh.sock"), GitHub)
    server.state = {"issues/6": "Written by a person.", "issues/comments/9000000001": "", "posts": 0, "broken": False}
    project.put("../gh/config.yml", f"http_unix_socket: {cli.scratch}/gh.sock\n")
    cli.env.update(GH_CONFIG_DIR=str(cli.scratch / "gh"), GH_TOKEN="not-a-real-token", GH_NO_UPDATE_NOTIFIER="1")
    threading.Thread(target=server.serve_forever, daemon=True).start()
    yield server.state
    server.shutdown()


def test_one_rolling_comment(cli, project, github):
    project.many(2, "gate()")
    assert "404" in cli.refusal("--progress-issue", "o/r#7")
    cli.submit("--progress-issue", "o/r#6")
    eventually(lambda: "0 of 2 tests" in github["issues/comments/9000000001"])
    github["broken"] = True
    cli("pause", "--now")
    eventually(lambda: "updating --progress-issue failed" in cli("log").stdout)
    github["broken"] = False
    project.open_gate()
    cli("resume")
    eventually(lambda: "completed" in github["issues/comments/9000000001"])
    assert github["posts"] == 1


def test_publish_keeps_the_rest_of_the_issue_and_fits_its_limit(cli, project, github):
    project.many(1, "assert False, 'raw ' + 'log'")
    cli("run", "--python", PYTHON, "--retries", 0, code=1)
    hangs = "".join(
        f'<testcase classname="test_a" name="test_{"x" * 60}[{i}]"><error type="timedout"/></testcase>'
        for i in range(3000)
    )
    cli("import", project.put("big.xml", f"<testsuite>{hangs}</testsuite>"))
    assert [cli.json("publish", campaign, "o/r#6")["trimmed"] for campaign in (1, 2, 1)] == [False, True, False]
    body = github["issues/6"]
    assert (
        body.startswith("Written by a person.\n\n")
        and body.count(" begin -->") == 2
        and body.count("# Campaign 1") == 1
    )
    assert "trimmed to fit" in body and "def test_n" not in body
    assert "404" in cli("publish", 1, "o/r#7", code=2).stderr
