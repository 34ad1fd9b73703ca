"""Installing, upgrading, the manual and completion."""

import json
import os
import re
import socket
import subprocess
import threading

import pytest
from harness import ROOT, eventually, make, needs_root
from namespace import namespace

pytestmark = pytest.mark.system


@pytest.fixture
def installed(cli):
    make("install", f"DESTDIR={cli.scratch}/staged", "PREFIX=/opt/c")
    cli.binary = cli.scratch / "staged/opt/c/bin/campaign"
    return cli.scratch / "staged/opt/c"


def test_uninstall_removes_what_install_put(cli, installed):
    assert "ExecStart=/opt/c/bin/campaignd" in (installed / "share/systemd/user/campaignd.service").read_text()
    make("uninstall", f"DESTDIR={cli.scratch}/staged", "PREFIX=/opt/c")
    assert [path for path in installed.rglob("*") if not path.is_dir()] == []
    make("install", f"DESTDIR={cli.scratch}/staged", "PREFIX=/opt/c")


@needs_root
def test_the_package_runs_the_demo_as_an_ordinary_user_with_no_checkout(cli, project):
    package, root = make("deb").splitlines()[-1], cli.scratch / "root"
    assert "libuv1" in subprocess.check_output(["dpkg-deb", "--field", package, "Depends"], text=True)
    project.put(root / "var/lib/dpkg/status", "")
    (root / "var/lib/dpkg/updates").mkdir()
    dpkg = ["dpkg", f"--root={root}", "--log=/dev/null", "--force-depends", "--path-include=*", "--install", package]
    subprocess.run(dpkg, check=True, capture_output=True)
    cli.scratch.chmod(0o755)
    os.chown(cli.scratch / "tmp", 65534, 65534)
    with namespace(cli, "mount") as space:
        space.run("mount", "-t", "tmpfs", "nothing", ROOT)
        as_user = ["setpriv", "--reuid=65534", "--regid=65534", "--clear-groups", "env", "--chdir=/"]
        try:
            shown = space.run(*as_user, root / "usr/share/doc/campaignd/docs/example/demo", root / "usr/bin/campaign")
        finally:
            space.run("umount", ROOT)
    assert "22 passed" in shown and "1 timedout" in shown and "SIGSEGV" in shown and "about to read address 0" in shown
    assert not cli.processes() and not list((cli.scratch / "tmp").glob("tmp.*"))


def test_a_running_campaign_keeps_the_image_that_it_started_with(cli, project, installed):
    project.many(3, "gate()")
    cli.submit("--batch-mode", "test")
    eventually(project.ran)
    cli("pause", "--now")
    (installed / "bin/campaignd").unlink()
    project.put(installed / "bin/campaignd", "#!/bin/sh\nexit 1\n").chmod(0o755)
    project.open_gate()
    cli("resume")
    assert cli.json("wait")["counts"]["passed"] == 3


def test_a_daemon_of_another_version_gets_advice(cli):
    def answer_as_an_older_daemon():
        with listener.accept()[0] as link:
            request = json.loads(link.makefile().readline())
            reply = {"jsonrpc": "2.0", "id": request["id"], "error": {"code": -32601, "message": "no such method"}}
            link.sendall(json.dumps(reply).encode() + b"\n")

    cli.home.mkdir()
    with socket.socket(socket.AF_UNIX) as listener:
        listener.bind(str(cli.home / "control.sock"))
        listener.listen()
        threading.Thread(target=answer_as_an_older_daemon, daemon=True).start()
        assert "run 'campaign daemon stop'" in cli("flaky", code=4).stderr


def test_the_manual_is_well_formed_and_has_every_option(cli, installed):
    pages = [installed / "share/man/man1/campaign.1", installed / "share/man/man8/campaignd.8"]
    lint = subprocess.run(["mandoc", "-Tlint", "-Werror", *pages], capture_output=True, text=True)
    assert (lint.returncode, lint.stdout) == (0, "")
    manual = re.sub(".\b", "", subprocess.check_output(["mandoc", "-Tascii", "-Owidth=999", pages[0]], text=True))
    for command in cli("--complete", "").stdout.split():
        assert f"campaign {command}" in manual
        assert all(option in manual for option in cli("--complete", command, "--").stdout.split())


def test_the_reference_of_commands_is_current(cli):
    make("reference", f"REFERENCE={cli.scratch}/commands.md")
    committed = (ROOT / "docs/reference/commands.md").read_text()
    assert committed.split() == (cli.scratch / "commands.md").read_text().split(), "run 'make reference'"


@pytest.mark.parametrize(
    "shell, load",
    [
        ("bash --norc", ". {}/share/bash-completion/completions/campaign"),
        ("zsh -f", "fpath=({}/share/zsh/site-functions $fpath); autoload compinit; compinit -uD"),
    ],
)
def test_tab_completes_commands_options_campaigns_and_files(cli, project, installed, terminal, shell, load):
    project.many(1)
    cli.run("--name", "nightly")
    terminal.start(f"PATH={installed}/bin:$PATH {shell}")
    terminal.tmux("send-keys", f"cd {project.root}; {load.format(installed)}; echo $((6 * 7))ready", "Enter")
    terminal.screen("42ready")
    terminal.tmux("send-keys", "campaign reru\tnig\t--batch-mo\tsh\t--from-file test_\t")
    terminal.screen("campaign rerun nightly --batch-mode shard --from-file test_a.py")
