"""The installed units under a real user manager, and the daemon as a container's first process."""

import os
import socket
import subprocess
from pathlib import Path

import pytest
from harness import BUILD, eventually, make, needs_root
from namespace import namespace

pytestmark = [pytest.mark.system, needs_root]
MANAGER = "/lib/systemd/systemd"
HOLD = "i == 3 and gate(); assert not {k.split('_')[0] for k in os.environ} & {'LISTEN', 'NOTIFY', 'WATCHDOG'}"


@pytest.fixture
def cgroup(scratch):
    mounts = [line.split() for line in Path("/proc/mounts").read_text().splitlines()]
    roots = [fields[1] for fields in mounts if fields[2] == "cgroup2" and os.access(fields[1], os.W_OK)]
    if not roots or not os.path.exists(MANAGER):
        pytest.skip("needs systemd, and a cgroup2 hierarchy to write in")
    group = Path(roots[0], scratch.name)
    group.mkdir()
    yield group
    eventually(lambda: "populated 0" in (group / "cgroup.events").read_text())
    for folder, _, _ in os.walk(group, topdown=False):
        os.rmdir(folder)


@pytest.fixture
def manager(cli, project, cgroup):
    make("install", f"PREFIX={cli.scratch}/.local")
    units = cli.scratch / ".local/share/systemd/user"
    for target in ("basic", "sockets", "shutdown", "default"):
        project.put(units / f"{target}.target", "[Unit]\n")
    quicker = "[Service]\nWatchdogSec=3\nRestartSec=0\nTimeoutAbortSec=1\nLimitCORE=0\nStandardOutput=null\n"
    project.put(units / "campaignd.service.d/test.conf", quicker)
    del cli.env["CAMPAIGN_HOME"]
    cli.home, cli.binary = cli.scratch / ".local/state/campaignd", cli.scratch / ".local/bin/campaign"
    cli.env.update(XDG_RUNTIME_DIR="/run/user", SYSTEMD_UNIT_PATH=str(units))
    cli.env.update(SYSTEMD_GENERATOR_PATH="/run/none", SYSTEMD_ENVIRONMENT_GENERATOR_PATH="/run/none")
    join = ["sh", "-c", f'echo $$ >{cgroup}/cgroup.procs && exec "$@"', "sh"]
    with namespace(cli, "cgroup", "mount", "net", "pid", launcher=join) as space:
        space.run("mount", "-t", "tmpfs", "run", "/run")
        space.run("mount", "-t", "cgroup2", "cgroups", "/sys/fs/cgroup")
        space.run("mkdir", "-p", "-m", "700", "/run/systemd/system", "/run/user")
        space.serve("sh", "-c", f"echo $$ >/sys/fs/cgroup/cgroup.procs && exec {MANAGER} --user")
        eventually(lambda: os.path.exists(space.path("/run/user/systemd/private")))
        yield space


def service(manager, name):
    return manager.run("systemctl", "--user", "show", "--value", "-p", name, "campaignd.service").strip()


def test_socket_activation_and_a_watchdog_restart_lose_nothing(cli, project, manager):
    project.many(6, HOLD + "; assert 'socket' not in subprocess.getoutput(f'ls -l /proc/{os.getpid()}/fd')")
    manager.run("systemctl", "--user", "start", "campaignd.socket")
    cli("daemon", "status", code=4)
    assert service(manager, "ActiveState") == "inactive"
    cli.submit("--retries", 0)
    assert str(cli.daemon_pid()) == service(manager, "MainPID")
    eventually(lambda: service(manager, "StatusText") == "campaign 1 running, 3 of 6 done" and len(project.ran()) == 4)
    seen = cli.rows("results", "--select", "passed")
    manager.run("systemctl", "--user", "kill", "--kill-who=main", "--signal=STOP", "campaignd.service")
    eventually(lambda: service(manager, "NRestarts") == "1" and service(manager, "SubState") == "running")
    project.open_gate()
    cli("wait")
    assert cli.rows("results")[:3] == seen
    assert project.names_ran() == [f"test_n[{i}]" for i in (0, 1, 2, 3, 3, 4, 5)]


def test_the_client_starts_the_unit_and_a_clean_stop_costs_nothing(cli, project, manager):
    project.many(4, HOLD)
    cli.submit("--retries", 0)
    assert str(cli.daemon_pid()) == service(manager, "MainPID")
    eventually(lambda: len(project.ran()) == 4)
    manager.run("systemctl", "--user", "stop", "campaignd.service")
    assert service(manager, "Result") == "success"
    project.open_gate()
    cli("wait")
    assert cli.history("test_n[3]") == [("interrupted", "daemon_stopped"), ("passed", None)]


def test_the_unit_takes_over_from_a_detached_daemon(cli, project, manager):
    project.many(4, HOLD)
    cli.submit("--retries", 0, env={"XDG_RUNTIME_DIR": ""})
    eventually(lambda: len(project.ran()) == 4)
    assert service(manager, "MainPID") == "0"
    manager.run("systemctl", "--user", "start", "campaignd.service")
    project.open_gate()
    cli("wait")
    assert str(cli.daemon_pid()) == service(manager, "MainPID")


def test_systemd_knows_every_key_of_the_units(scratch):
    make("install", f"PREFIX={scratch}")
    units = [*scratch.glob("share/systemd/user/*"), f"{scratch}/lib/systemd/system/campaignd@.service"]
    done = subprocess.run(
        ["systemd-analyze", "verify", "--man=no", "--recursive-errors=no", *units], capture_output=True
    )
    assert (done.returncode, done.stderr, len(units)) == (0, b"", 3)


def test_under_the_journal_it_sends_fields_and_keeps_no_file(cli, project):
    project.many(1)
    with namespace(cli, "mount", "pid") as space, socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as journal:
        space.run("mount", "-t", "tmpfs", "run", "/run")
        space.run("mkdir", "-p", "/run/systemd/journal")
        journal.bind(space.path("/run/systemd/journal/socket"))
        journal.settimeout(60)
        space.serve("sh", "-c", f"JOURNAL_STREAM=$(stat -c %d:%i {cli.scratch}/servers.log) exec {BUILD}/campaignd")
        assert b"serves" in journal.recv(9999)
        cli.run()
        assert b"CAMPAIGN_ID=1\nCAMPAIGN_RUN=1\nCAMPAIGN_STATE=discovering\n" in journal.recv(9999)
    assert not (cli.home / "daemon.log").exists()


def test_a_new_container_on_the_same_state_continues(cli, project):
    def start_container():
        cli.prefix = ["unshare", "--pid", "--mount-proc", "--kill-child"]
        container = cli.start("daemon", "start", "--foreground", stderr=subprocess.PIPE)
        cli.prefix = []
        assert b"serves" in container.stderr.readline()
        return container

    project.many(5, HOLD)
    with start_container() as first:
        cli.submit("--retries", 0)
        eventually(lambda: cli.json("status")["counts"]["passed"] == 3 and len(project.ran()) == 4)
        first.kill()
    eventually(lambda: not cli.processes())
    project.open_gate()
    with start_container() as second:
        try:
            cli("wait")
        finally:
            cli("daemon", "stop")
    assert second.returncode == 0 and project.names_ran() == [f"test_n[{i}]" for i in (0, 1, 2, 3, 3, 4)]
