"""Large but legal requests, inputs beyond their limits, and a store that has grown old."""

import contextlib
import itertools
import os
import resource
import signal
import sqlite3
import subprocess
from pathlib import Path
from xml.etree import ElementTree

import pytest
from harness import PYTHON, SANITIZED, eventually, is_alive, resident_megabytes, write_junit

FAILURE = '<failure message="boom">' + 'line "é" \\ of a long traceback\n' * 650 + "</failure>"


def query(cli, sql):
    with contextlib.closing(sqlite3.connect(f"file:{cli.home}/store.db?mode=ro", uri=True)) as store:
        return store.execute(sql).fetchone()[0]


def test_long_answers_are_streamed_and_stay_whole(cli):
    cli("import", write_junit(cli.scratch / "r.xml", 2000, lambda _: FAILURE))
    cli("report", "--format", "junit", "-o", junit := cli.scratch / "out.xml")
    suites = ElementTree.parse(junit).getroot()
    assert [len(suite) for suite in suites] == [int(suite.get("tests")) for suite in suites] == [20] * 100
    assert {case[0].text for case in suites.iter("testcase")} == {ElementTree.fromstring(FAILURE).text.strip()}
    exported = cli("export").stdout
    assert len(exported) > 40e6 and (SANITIZED or resident_megabytes(cli.daemon_pid(), "VmHWM") < 35)
    with cli.connect() as link:
        link.sendall(
            b'{"jsonrpc":"2.0","id":1,"method":"export"}\n' + b'{"jsonrpc":"2.0","id":2,"method":"list"}\n' * 5
        )
        replies = sorted(itertools.islice(link.makefile(), 6), key=len)
    assert cli.call("export")["result"] == {"format": "jsonl", "text": exported}
    assert all(reply.startswith('{"jsonrpc":"2.0","id":') and reply.endswith("}\n") for reply in replies)


def test_a_long_change_shows_all_at_once(cli):
    cli("import", write_junit(cli.scratch / "a.xml", 20000, lambda _: "<failure/>"))
    cli("correct", 1, "test_999.py::test_19999", "xfailed", "--reason", "known")
    later, seen = write_junit(cli.scratch / "b.xml", 20100), set()
    for command in (("import", later, "--into", 1), ("invalidate", "1:2", "--reason", "wrong build")):
        client = cli.start(*command, stdout=subprocess.DEVNULL)
        for _ in iter(client.poll, 0):
            counts = cli.call("status")["result"]["counts"]
            seen.add((counts["passed"], counts["failed"], counts["xfailed"]))
        counts = cli.json("status")["counts"]
        assert (counts["passed"], counts["xfailed"]) == ((20100, 0) if command[0] == "import" else (0, 1))
    assert seen == {(0, 19999, 1), (20100, 0, 0)}


@pytest.mark.parametrize("column", ["staged_run", "stale_run"])
def test_a_crash_in_a_long_change_leaves_all_or_nothing(cli, column):
    cli("import", write_junit(cli.scratch / "a.xml", 3, lambda _: "<failure/>"))
    pid = cli.daemon_pid()
    client = cli.start("import", write_junit(cli.scratch / "b.xml", 60000), "--into", 1, stderr=subprocess.DEVNULL)
    while not query(cli, f"SELECT {column} FROM campaign"):
        assert client.poll() is None
    os.kill(pid, signal.SIGKILL)
    assert client.wait() == 4
    expected = 3 if column == "staged_run" else 60000
    assert len(cli.rows("results")) == cli.json("status")["total"] == expected
    eventually(lambda: not query(cli, "SELECT staged_run FROM campaign"))
    assert query(cli, "SELECT count(*) FROM node") == expected
    assert cli("import", cli.scratch / "a.xml", "--into", 1).stdout == ("1:2\n" if expected == 3 else "1:3\n")


def test_queries_that_are_abandoned_do_no_harm(cli):
    cli("import", write_junit(cli.scratch / "a.xml", 5000, lambda i: "<failure/>" * (i % 2)), "--revision", "a")
    cli("import", write_junit(cli.scratch / "a.xml", 5000), "--revision", "a")
    pid = cli.daemon_pid()
    for method, params in [
        *(("report", f'{{"campaign":"1","format":"{form}"}}') for form in ("md", "html", "json", "junit")),
        ("compare", '{"a":"1","b":"2","parity":true}'),
        ("flaky", "{}"),
        ("summary", '{"campaign":"1"}'),
    ]:
        for other_calls in range(6):
            with cli.connect() as link:
                link.sendall(f'{{"jsonrpc":"2.0","id":1,"method":"{method}","params":{params}}}\n'.encode() * 3)
                assert all(cli.call("status")["result"] for _ in range(other_calls**2))
    assert len(cli.rows("flaky")) == 2500 and is_alive(pid)


def held_report(cli):
    """A client, and the process that reads for it, which has been stopped in the middle."""

    def attempt():
        client = cli.start("report", "--format", "html", stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True)
        while client.poll() is None:
            for reader in cli.processes("/proc/self/exe\0read\0"):
                with contextlib.suppress(OSError):
                    if Path(f"/proc/{reader}/oom_score_adj").read_text() == "1000\n":
                        os.kill(reader, signal.SIGSTOP)
                        return client, reader
        client.communicate()

    return eventually(attempt)


def test_a_read_and_the_daemon_end_apart(cli):
    cli("import", write_junit(cli.scratch / "a.xml", 20000, lambda _: "<failure/>"))
    pid = cli.daemon_pid()
    client, reader = held_report(cli)
    os.kill(reader, signal.SIGKILL)
    assert "lack of memory" in client.communicate()[1] and client.returncode == 4

    if not SANITIZED:
        client, reader = held_report(cli)
        resource.prlimit(reader, resource.RLIMIT_AS, (1, 1))
        os.kill(reader, signal.SIGCONT)
        assert "the daemon and its campaigns go on" in client.communicate()[1] and client.returncode == 4

    client, reader = held_report(cli)
    client.kill()
    client.communicate()
    eventually(lambda: not is_alive(reader))
    assert cli.daemon_pid() == pid

    client, reader = held_report(cli)
    os.kill(pid, signal.SIGKILL)
    assert "not sent again" in client.communicate()[1] and client.returncode == 4
    eventually(lambda: not cli.processes())


def awaits_a_reply(pid):
    with contextlib.suppress(OSError):
        has_socket = any(os.readlink(fd).startswith("socket:") for fd in Path(f"/proc/{pid}/fd").iterdir())
        return has_socket and "S (sleeping)" in Path(f"/proc/{pid}/status").read_text()


def test_a_request_that_the_daemon_never_read_is_sent_again(cli):
    cli("import", write_junit(cli.scratch / "a.xml", 3))
    os.kill(pid := cli.daemon_pid(), signal.SIGSTOP)
    client = cli.start("results", "--json", stdout=subprocess.PIPE)
    eventually(lambda: awaits_a_reply(client.pid))
    os.kill(pid, signal.SIGKILL)
    assert len(client.communicate()[0].splitlines()) == 3 and client.returncode == 0


@pytest.mark.skipif(SANITIZED, reason="the sanitizer cannot run under a limit of its address space")
def test_a_daemon_that_dies_of_a_request_tells_that_client_alone(cli):
    cli("daemon", "start")
    limit = int(resident_megabytes(pid := cli.daemon_pid(), "VmSize") + 4) << 20
    with cli.connect() as bystander, cli.connect() as link:
        resource.prlimit(pid, resource.RLIMIT_CORE, (0, 0))
        resource.prlimit(pid, resource.RLIMIT_AS, (limit, limit))
        link.sendall(b'{"jsonrpc":"2.0","id":1,"method":"wait","params":{"x":[' + b"0," * 200000 + b"0]}}\n")
        assert b"while it handled this request" in link.recv(4096) and not bystander.recv(4096)


def test_flaky_is_the_same_with_and_without_digests(cli):
    for night in range(3):
        path = write_junit(cli.scratch / "a.xml", 9000, lambda i, night=night: "<failure/>" * (i % 1000 == night))
        cli("import", path, "--revision", "a" if night else "other")
    eventually(lambda: query(cli, "SELECT sum(is_digested) FROM run") == 3)
    found = cli.rows("flaky")
    assert [(row["passes"], row["failures"], row["campaigns"]) for row in found] == [(1, 1, 2)] * 18
    cli("daemon", "stop")
    with contextlib.closing(sqlite3.connect(cli.home / "store.db")) as store:
        store.executescript("DELETE FROM digest; UPDATE run SET is_digested = 0")
    assert cli.rows("flaky") == found
    cli("invalidate", "3:1", "--reason", "wrong build")
    assert not cli.rows("flaky")


def test_flakiness_on_one_revision_is_not_laid_on_a_neighbour(cli):
    for night in range(12):
        path = write_junit(cli.scratch / "a.xml", 100, lambda i, night=night: "<failure/>" * (i == 55 and night % 2))
        cli("import", path, "--revision", night // 2)
    assert [(row["nodeid"], row["passes"]) for row in cli.rows("flaky")] == [("test_2.py::test_55", 6)]


def test_old_nights_keep_their_failures_and_lose_the_rest(cli, project):
    project.tests("def test_passes(): print('chatter')\ndef test_fails(): print('evidence'); assert 0")
    for night in range(8):
        cli.run("--series", "nightly", "--retries", 0, code=int(not night))
    eventually(lambda: query(cli, "SELECT sum(is_thinned) FROM campaign") == 1)
    assert cli.outcomes(1) == cli.outcomes(2) and "evidence" in cli.attempts("test_fails")[0]["output"]
    assert [cli.attempts("test_passes", night)[0]["output"] for night in (1, 2)] == ["", "chatter\n"]
    assert {event.get("nodeid") for event in cli.rows("log", 1)} == {None, "test_a.py::test_fails"}


@pytest.mark.parametrize("ending", ["stop", "crash"])
def test_damage_deep_in_a_large_store_is_found(cli, ending):
    cli("import", write_junit(cli.scratch / "r.xml", 2000, lambda _: FAILURE))
    cli("daemon", "stop")
    if ending == "crash":
        cli("list")
        cli.kill_daemon()
    with open(cli.home / "store.db", "r+b") as store:
        store.seek(20 << 20)
        store.write(b"\x5a" * 65536)
    assert "damaged" in eventually(lambda: (done := cli("daemon", "start", code=None)).returncode and done.stderr)


@pytest.mark.parametrize(
    ("option", "text", "limit"),
    [
        ("--disabled-tests", '{"a":[' + "0," * 9_000_000 + "0]}", "16 MiB"),
        ("--disabled-tests", '{"a":[' + "0," * 1_000_000 + "0]}", "500000 values"),
        ("--spec", '{"a":[' + "[]," * 1_000_000 + "0]}", "500000 values"),
        ("--from-file", "a.py::t\n" * 250_001, "250000 ids"),
        ("--switches", "#" * (2 << 20), "1 MiB"),
    ],
    ids=["bytes", "values", "spec", "list", "switches"],
)
def test_an_input_beyond_its_limit_is_refused(cli, project, option, text, limit):
    project.many(1, "assert 0")
    path = project.put("input", text)
    if option == "--switches":
        assert limit in cli("diagnose", cli.run("--retries", 0, code=1), option, path, code=2).stderr
    else:
        assert limit in cli.refusal(option, path)


def test_a_line_without_end_from_a_test_is_named(cli, project):
    project.tests("""
        def test_floods(request):
            channel = next(p.channel for p in request.config.pluginmanager.get_plugins() if hasattr(p, "channel"))
            while True: channel._write_all("events", b"x" * (1 << 20))
        def test_next(): pass
    """)
    cli.run("--retries", 0, code=1)
    results = cli.results()
    assert "longer than the limit of 64 MiB" in results["test_floods"]["message"]
    assert results["test_next"]["outcome"] == "passed"


def test_too_few_descriptors_are_named(cli):
    cli.prefix = ["prlimit", "--nofile=20"]
    assert "too few file descriptors" in cli("list", code=4).stderr
    cli.prefix = []
    cli("list")
    resource.prlimit(cli.daemon_pid(), resource.RLIMIT_NOFILE, (64, 64))
    with contextlib.ExitStack() as links:
        for _ in range(35):
            links.enter_context(cli.connect())
        assert "too few file descriptors" in cli("submit", "--python", PYTHON, code=4).stderr
    eventually(lambda: cli("list", code=None).returncode == 0)


def test_a_state_folder_that_cannot_be_written_is_named(cli):
    cli("list")
    cli("daemon", "stop")
    cli.home.chmod(0o500)
    cli.prefix = ["setpriv", "--bounding-set=-dac_override"] if os.geteuid() == 0 else []
    assert "cannot write in the state folder" in cli("list", code=4).stderr
    cli.home.chmod(0o700)
