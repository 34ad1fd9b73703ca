"""Floods, rude clients and full disks stall nothing and grow nothing."""

import contextlib
import json
import os
import resource
import socket
import subprocess

import pytest
from harness import PYTHON, SANITIZED, eventually, needs_root, resident_megabytes
from namespace import namespace

STATUS = b'{"jsonrpc":"2.0","id":1,"method":"daemon","params":{"action":"status"}}\n'


def test_a_gigabyte_of_output_keeps_its_head_and_tail(cli, project):
    project.tests("""
        def test_floods():
            print("the start", end="")
            for _ in range(1024): sys.stdout.write("x" * 2**20)
            print("the end", end="")
            assert False
        def test_waits(): gate()
    """)
    cli.submit("--retries", 0)
    eventually(lambda: len(project.ran()) == 2)
    output = cli.attempts("test_floods")[0]["output"]
    assert (
        output.startswith("the start")
        and output.endswith("the end")
        and "bytes cut ...]" in output
        and len(output) < 140_000
    )
    assert SANITIZED or max(resident_megabytes(pid, "VmHWM") for pid in cli.processes("campaignd\0")) < 30


def test_a_selection_too_large_for_any_command_line(cli, project):
    project.many(1)
    ids = "".join(f"test_a.py::test_{'x' * 130}[{i}]\n" for i in range(44_000)) + "test_a.py::test_n[0]\n"
    cli.run("--from-file", project.put("ids.txt", ids), code=1)
    assert (cli.json("status")["counts"]["missed"], cli.json("status")["counts"]["passed"]) == (44_000, 1)
    assert len(cli.rows("results")) == 44_001


def test_beyond_a_limit_comes_a_clear_refusal(cli, project):
    project.tests("@pytest.mark.parametrize('v', ['x' * 20000])\ndef test_long(v): pass")
    assert "longer than the limit" in cli.refusal("--collect-only")
    with open(project.root / "huge.txt", "wb") as huge:
        huge.truncate(300 << 20)
    assert "limit of 32 MiB" in cli.refusal("--from-file", "huge.txt")


def test_garbage_and_half_messages(cli):
    cli("daemon", "start")
    with cli.connect() as half, cli.connect() as link:
        half.sendall(STATUS[:20])
        replies = link.makefile("rb")
        for line, code in [
            (b"\xff\0{", -32700),
            (b"[" * 5000, -32700),
            (b"[1]", -32600),
            (b'{"jsonrpc":"2.0","id":1,"method":"x"}', -32601),
            (b'{"jsonrpc":"2.0","id":1,"method":"status","params":{"campaign":{}}}', -32602),
        ]:
            link.sendall(line + b"\n")
            assert json.loads(replies.readline())["error"]["code"] == code
        with contextlib.suppress(ConnectionError):
            link.sendall(b"x" * (17 << 20))
        assert b"limit of 16 MiB" in replies.readline()
        half.sendall(STATUS[20:])
        half.shutdown(socket.SHUT_WR)
        assert json.loads(half.makefile().read())["result"]["pid"] == cli.daemon_pid()


def test_a_thousand_clients_and_some_that_never_read(cli, project):
    resource.setrlimit(resource.RLIMIT_NOFILE, (resource.getrlimit(resource.RLIMIT_NOFILE)[1],) * 2)
    project.many(3000, "gate()")
    cli.submit()
    clients = [cli.connect() for _ in range(1000)]
    for deaf in clients[:20]:
        deaf.sendall(b'{"jsonrpc":"2.0","id":1,"method":"watch","params":{"from":0}}\n')
    clients[20].setblocking(False)
    with pytest.raises(BlockingIOError):
        for _ in range(1_000_000):
            clients[20].send(STATUS)
    for client in clients[21:]:
        client.sendall(STATUS)
    project.open_gate()
    cli("wait")
    assert all(b'"pid"' in client.recv(1000) for client in clients[21:])
    assert SANITIZED or resident_megabytes(cli.daemon_pid()) < 50
    for client in clients:
        client.close()


@needs_root
def test_another_user_is_refused_whatever_the_modes(cli):
    cli("daemon", "start")
    for path in (cli.scratch, cli.home, cli.home / "control.sock"):
        path.chmod(0o777)
    script = "import socket; s = socket.socket(socket.AF_UNIX); "
    script += f"s.connect('{cli.home}/control.sock'); print(s.makefile().read())"
    assert (
        "another user"
        in subprocess.run(["/usr/bin/python3", "-c", script], user=65534, capture_output=True, text=True).stdout
    )


@needs_root
@pytest.mark.parametrize("variable", ["CAMPAIGN_HOME", "TMPDIR"])
def test_a_full_disk_blames_no_test(cli, project, variable):
    disk = cli.scratch / "small"
    disk.mkdir()
    with namespace(cli, "mount") as space:
        space.run("mount", "-t", "tmpfs", "-o", "size=6m", "small", disk)
        cli.env[variable] = str(disk / "here")
        project.many(40, f"i == 5 and once('a') and Path('{disk}/filler').write_bytes(bytes(9 << 20))")
        cli.submit("--retries", 0)
        assert cli.reach("waiting", "disk_full")["counts"]["failed"] == 0
        space.run("rm", disk / "filler")
        assert cli.json("wait")["counts"]["passed"] == 40


@pytest.mark.skipif(SANITIZED, reason="the sanitizer keeps freed memory")
def test_memory_and_descriptors_are_flat(cli, project):
    project.many(3)
    pid = cli.json("daemon", "start")["pid"]

    def after(campaigns):
        for _ in range(campaigns):
            cli("run", "--python", PYTHON)
            cli("report")
        return resident_megabytes(pid), len(os.listdir(f"/proc/{pid}/fd"))

    total = int(os.environ.get("SOAK_CAMPAIGNS", 16))
    (early_memory, early_descriptors), (memory, descriptors) = after(total // 4), after(total - total // 4)
    print(
        f"after {total // 4} and {total} campaigns: {early_memory:.1f} and {memory:.1f} MB, "
        f"{early_descriptors} and {descriptors} descriptors"
    )
    assert memory < early_memory + 4 and descriptors <= early_descriptors + 2
