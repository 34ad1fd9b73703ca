"""The server of `campaign web`: who gets in, what it passes on, and how it outlasts the daemon."""

import base64
import contextlib
import hashlib
import http.client
import json
import os
import re
import signal
import socket
import subprocess
from pathlib import Path
from urllib.parse import urlencode

import pytest
from harness import BUILD, PATIENCE, eventually, is_alive, write_junit

SECRET = "ghp_S3CR3Tzzzzzzzz"


class Server:
    def __init__(self, process):
        self.process, self.address = process, json.loads(process.stdout.readline())
        self.port, self.token = self.address["port"], self.address["token"]

    def send(self, path, method="GET", body=None, **headers):
        connection = http.client.HTTPConnection("127.0.0.1", self.port, timeout=PATIENCE)
        connection.request(method, path, body, {"Authorization": f"Bearer {self.token}", **headers})
        return connection

    def get(self, path, **how):
        with contextlib.closing(self.send(path, **how)) as connection:
            response = connection.getresponse()
            return response, response.read().decode()

    def refusal(self, path, **how):
        """The status, and the kind of error if there is one."""
        response, text = self.get(path, **how)
        return response.status, json.loads(text)["error"]["kind"] if response.status != 200 else None

    def ask(self, method, **params):
        response, text = self.get(api(method, **params))
        assert response.status == 200, text
        return json.loads(text)

    def connect(self):
        return socket.create_connection(("127.0.0.1", self.port), timeout=PATIENCE)

    def threads(self):
        return len(os.listdir(f"/proc/{self.process.pid}/task"))


def api(method, **params):
    return f"/api/{method}?{urlencode({'params': json.dumps(params)})}"


@contextlib.contextmanager
def serving(cli, *arguments):
    with cli.start("web", "--json", *arguments, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as process:
        try:
            server = Server(process)
            yield server
        finally:
            process.terminate()
        assert server.token not in process.stderr.read() and process.wait() == 0


@pytest.fixture
def server(cli):
    with serving(cli) as started:
        yield started


def is_closed(link):
    try:
        return link.recv(1, socket.MSG_DONTWAIT) == b""
    except BlockingIOError:
        return False
    except ConnectionError:
        return True


def test_it_prints_its_url_first_and_says_why_it_cannot_start(cli):
    cli("import", write_junit(cli.scratch / "a.xml", 1), "--name", "night")
    with cli.start("web", "night", stdout=subprocess.PIPE, text=True) as process:
        try:
            url = re.fullmatch(r"http://127\.0\.0\.1:(\d+)/\?token=(\w{48})#campaign=1\n", process.stdout.readline())
            assert "already in use; give another --port" in cli("web", "--port", url[1], code=4).stderr
            listening = subprocess.check_output(["ss", "-Hltn", f"sport = :{url[1]}"], text=True)
            assert [line.split()[3] for line in listening.splitlines()] == [f"127.0.0.1:{url[1]}"]
            for pid in cli.processes():
                assert url[2].encode() not in Path(f"/proc/{pid}/cmdline").read_bytes()
        finally:
            process.terminate()
        assert f"ssh -N -L {url[1]}:127.0.0.1:{url[1]} " in process.stdout.read()
    with serving(cli, "1:1", "--port", url[1]) as again:
        assert again.address["url"] == f"http://127.0.0.1:{url[1]}/?token={again.token}#campaign=1:1"
        assert again.token != url[2]
    assert "nowhere" in cli("web", "nowhere", code=2).stderr and "65535" in cli("web", "--port", 65536, code=2).stderr
    for program in ("campaign", "campaignd"):
        assert "microhttpd" not in subprocess.check_output(["readelf", "--dynamic", BUILD / program], text=True)


def test_it_serves_only_reads_and_only_to_a_local_holder_of_the_token(server):
    for path in ("/", "/api/list", "/other"):
        for given in ("", server.token[:-1], server.token + "0", server.token[:-1] + "x"):
            assert server.refusal(path, Authorization=f"Bearer {given}") == (403, "token")
            assert server.refusal(f"{path}?token={given}", Authorization="") == (403, "token")
    for host in ("elsewhere.example", "localhost.example", "127.0.0.1.example:80", "localhost:80@example", ""):
        assert server.refusal("/", Host=host) == (403, "host")
    for host in ("localhost:9", "LOCALHOST", "[::1]:8000", "127.0.0.1:1"):
        assert server.refusal(f"/?token={server.token}", Host=host, Authorization="") == (200, None)
    for method in ("POST", "PUT", "DELETE", "OPTIONS"):
        assert server.refusal("/api/list", method=method) == (405, "method")
    for path in ("/api/cancel", "/api/daemon", "/api/report", "/api/", "/../store.db"):
        assert server.refusal(path) == (404, "path")
    for path in ("/api/list?params=[]", "/api/list?params={", api("page", ask="campaigns", rules="/a/file")):
        assert server.refusal(path) == (400, "input")
    assert server.refusal(api("status", campaign="7")) == (400, "input")
    assert server.refusal("/", **{"Content-Length": "1000000000"}) == (400, "input")


def test_the_policy_allows_the_pages_own_code_and_no_other(server):
    response, html = server.get("/")
    policy = dict(part.split(" ", 1) for part in response.headers["Content-Security-Policy"].split("; "))
    for tag in ("script", "style"):
        code = re.search(rf"<{tag}>(.*?)</{tag}>", html, re.S)[1].encode()
        assert policy[f"{tag}-src"] == f"'sha256-{base64.b64encode(hashlib.sha256(code).digest()).decode()}'"
    assert policy["default-src"] == policy["frame-ancestors"] == "'none'" and policy["connect-src"] == "'self'"
    assert response.headers["Referrer-Policy"] == "no-referrer" and response.headers["Cache-Control"] == "no-store"
    assert "Set-Cookie" not in response.headers and server.token not in html


def test_answers_come_during_a_run_with_secrets_masked(cli, project, server):
    project.tests("""
        def test_fails(): raise ValueError(os.environ["MY_TOKEN"])
        def test_waits():
            print("it is", os.environ["MY_TOKEN"], flush=True)
            gate()
    """)
    cli.submit("--retries", 0, "--env", f"MY_TOKEN={SECRET}")
    eventually(lambda: "it is ***" in str(server.ask("tail", campaign="1")))
    eventually(lambda: server.ask("page", ask="tests", campaign="1", outcome="unresolved", words="ValueError")["rows"])
    test = str(server.ask("page", ask="test", campaign="1", test="test_a.py::test_fails"))
    assert "ValueError: ***" in test and SECRET not in test
    assert server.ask("status", campaign="1")["state"] == server.ask("list")[0]["state"] == "running"
    assert server.ask("gpus") == []


def test_a_daemon_that_died_is_started_again_but_not_one_that_was_stopped(cli, server):
    cli("daemon", "stop")
    assert server.refusal("/api/list") == (503, "stopped") and "<script" in server.get("/")[1]
    cli("daemon", "status", code=4)
    cli("daemon", "start")
    assert server.ask("list") == []
    cli.kill_daemon()
    assert server.refusal("/api/list") == (503, "gone")
    eventually(lambda: server.refusal("/api/list") == (200, None))
    pid = cli.daemon_pid()
    server.process.terminate()
    server.process.wait()
    assert is_alive(pid)
    with pytest.raises(ConnectionRefusedError):  # The new daemon has not inherited the port.
        server.connect()


def test_a_query_that_waits_delays_no_other_and_ends_with_its_browser(cli, server):
    pid, idle = cli.daemon_pid(), server.threads()
    os.kill(pid, signal.SIGSTOP)
    try:
        left, kept = server.send("/api/list"), server.send("/api/list")
        assert server.refusal("/other") == (404, "path")
        left.close()
        eventually(lambda: server.threads() == idle + 1, 10)
    finally:
        os.kill(pid, signal.SIGCONT)
    with contextlib.closing(kept):
        assert kept.getresponse().read() == b"[]"


def test_requests_and_connections_are_bounded(server):
    with contextlib.suppress(ConnectionError):  # It may close the connection before all is sent.
        assert server.get("/?" + "x" * 200_000)[0].status in (414, 431)
    eventually(lambda: server.threads() == 2)
    with contextlib.ExitStack() as stack:
        owner = stack.enter_context(contextlib.closing(server.send("/api/list")))
        owner.getresponse().read()
        strangers = [stack.enter_context(server.connect()) for _ in range(70)]

        def all_are_closed_though_they_keep_sending():
            assert server.threads() <= 2 + 64
            for link in strangers:
                with contextlib.suppress(ConnectionError):
                    link.send(b"G")
            return all(is_closed(link) for link in strangers)

        for link in strangers:
            link.setblocking(False)
        eventually(all_are_closed_though_they_keep_sending, 30)
        owner.request("GET", f"/api/list?token={server.token}")
        assert owner.getresponse().read() == b"[]"
    assert server.ask("list") == []
