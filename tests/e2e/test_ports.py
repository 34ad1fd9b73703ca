"""Distributed tests listen on fixed ports, so each process has a network of its own, or else they take turns."""

import shutil
import socket
import subprocess

import pytest
from harness import BUILD, Kfd, eventually, needs_root

OK = ("--smoke-command", "true", "--retries", 0)
USER = 61001
AS_USER = ["setpriv", f"--reuid={USER}", f"--regid={USER}", "--clear-groups"]


@pytest.fixture
def server():
    """A server on the host's network. The tests of the checkout use its port."""
    with socket.create_server(("127.0.0.1", 0)) as listener:
        yield listener


@pytest.fixture
def checkout(cli, project, server):
    project.put("tools/testing/discover_tests.py", "TESTS = []")
    project.put("test/run_test.py", "TESTS, CUSTOM_HANDLERS = [], {}\ndef must_serial(name): return False")
    project.put("test/conftest.py", "")
    cli.env["PORT"] = str(server.getsockname()[1])
    return project


def add_distributed(project, name, source):
    source = f'\n        import ctypes, socket\n        ADDRESS = "127.0.0.1", int(os.environ["PORT"]){source}'
    project.tests(source, f"test/distributed/test_{name}.py")


def become_user(cli):
    if subprocess.run([*AS_USER, "unshare", "--map-root-user", "--net", "true"], capture_output=True).returncode:
        pytest.skip("needs user namespaces")
    for program in ("campaignd", "campaign"):
        cli.binary = shutil.copy(BUILD / program, cli.scratch)
    subprocess.run(["chown", "-R", f"{USER}:{USER}", cli.scratch], check=True)
    cli.prefix = AS_USER


@needs_root
@pytest.mark.parametrize("uid", [0, USER])
def test_two_jobs_hold_one_port_at_the_same_time(cli, checkout, uid):
    for name, other in ("ab", "ba"):
        add_distributed(
            checkout,
            name,
            f"""
        def test_{name}():
            assert os.getuid() == {uid} and os.environ["GLOO_SOCKET_IFNAME"] == "lo"
            with socket.create_server(ADDRESS), socket.create_connection(ADDRESS):
                once("{name}")
                gate("{other}")
        {"def test_crashes(): ctypes.string_at(0)" if name == "a" else ""}
        """,
        )
    Kfd(cli, 8)
    if uid:
        become_user(cli)
    cli.run(*OK, "--num-gpus", "all", "--env", "GLOO_SOCKET_IFNAME=eth9", "test/distributed", code=1)
    assert cli.outcomes() == {"test_a": "passed", "test_b": "passed", "test_crashes": "failed"}
    assert "Native stack" in cli.attempts("test/distributed/test_a.py::test_crashes")[0]["traceback"]


@needs_root
def test_a_test_that_needs_the_hosts_network_gets_it(cli, checkout):
    add_distributed(
        checkout,
        "a",
        """
        def test_asks(): socket.create_connection(ADDRESS).close()
        def test_fails(): raise ConnectionRefusedError
        """,
    )
    add_distributed(
        checkout,
        "b",
        """
        @pytest.mark.skipif(socket.socket().connect_ex(ADDRESS) != 0, reason="no server")
        def test_skips(): pass
        """,
    )
    cli.run(*OK, "--cpu", "test/distributed", code=1)
    void = ("void", "no_network")
    assert cli.history("test/distributed/test_a.py::test_asks") == [void, ("passed", None)]
    assert cli.history("test/distributed/test_a.py::test_fails")[-1] == ("failed", None)
    assert cli.history("test/distributed/test_b.py::test_skips") == [void, ("passed", None)]


@needs_root
def test_a_session_does_not_take_a_distributed_file_onto_the_hosts_network(cli, checkout):
    add_distributed(checkout, "a", "\n        def test_listens(): socket.create_server(ADDRESS).close()")
    checkout.tests("def test_before(): pass", "test/ao/test_b.py")
    checkout.tests("def test_after(): pass", "test/nn/test_c.py")
    cli.run(*OK, "--cpu", "--batch-mode", "session", "test/ao", "test/distributed", "test/nn")
    pids = {row["nodeid"].split("::")[-1]: row["pid"] for row in checkout.ran()}
    assert pids["test_before"] == pids["test_after"] != pids["test_listens"]


def test_without_namespaces_jobs_take_turns_and_the_wait_is_free(cli, checkout, server):
    server.close()
    add_distributed(
        checkout,
        "a",
        """
        def test_holds():
            with socket.create_server(ADDRESS):
                once("holds")
                gate()
        """,
    )
    add_distributed(checkout, "b", "\n        def test_waits(): socket.create_server(ADDRESS).close()")
    checkout.tests("def test_plain(): time.sleep(1)", "test/test_plain.py")
    Kfd(cli, 3)
    cli.env["CAMPAIGN_HOST_NETWORK"] = "1"
    one = (*OK, "--num-gpus", 1)
    holder = cli.submit(*one, "test/distributed/test_a.py")
    eventually((checkout.root / "holds").exists)
    waiter = cli.submit(*one, "--timeout", 0.5, "test/distributed/test_b.py")
    eventually(lambda: "take turns" in cli("log", waiter).stdout)
    cli.run(*one, "test/test_plain.py")
    assert cli.json("status", waiter)["state"] == "running"
    checkout.open_gate()
    cli("wait", holder)
    cli("wait", waiter)
    assert cli.history("test/distributed/test_b.py::test_waits", waiter) == [("passed", None)]
