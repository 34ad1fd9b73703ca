"""Drives the built binaries as a user would."""

import json
import os
import signal
import socket
import subprocess
import sys
import textwrap
import time
from datetime import datetime
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("CAMPAIGN_BUILD", ROOT / "build")).resolve()
DOUBLES = ROOT / "build/doubles"
PYTHON = os.environ.get("CAMPAIGN_TEST_PYTHON", sys.executable)
SANITIZED = BUILD.name == "asan"
FREEZER = Path("/sys/fs/cgroup/freezer")
PATIENCE = 90

PRELUDE = """import os, signal, subprocess, sys, threading, time, unittest
from pathlib import Path
import pytest
HERE = Path({root!r})
def once(name):
    try:
        os.close(os.open(HERE / name, os.O_CREAT | os.O_EXCL))
    except FileExistsError:
        return False
    return True
def gate(name="open"):
    while not (HERE / name).exists():
        time.sleep(0.01)
"""
# The tests' own account of what ran, to hold the product's against.
WITNESS = """import json, os, time
def pytest_runtest_logstart(nodeid, now=time.time, dumps=json.dumps):
    seen = {"nodeid": nodeid, "pid": os.getpid(), "time": now(), "gpu": os.environ.get("ROCR_VISIBLE_DEVICES")}
    with open(os.path.join(os.path.dirname(__file__), "ran.jsonl"), "a") as log:
        log.write(dumps(seen) + "\\n")
"""

needs_root = pytest.mark.skipif(
    subprocess.run(["unshare", "--mount", "true"], capture_output=True).returncode != 0,
    reason="needs root, with the right to make namespaces",
)


def eventually(condition, seconds=PATIENCE):
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, f"still false after {seconds} s"
        time.sleep(0.03)
    return value


def make(*arguments):
    """One at a time, since tests run side by side and share the build folder."""
    env = {name: value for name, value in os.environ.items() if not name.startswith(("MAKE", "MFLAGS"))}
    command = ["flock", BUILD, "make", "-s", "-C", ROOT, f"BUILD={os.path.relpath(BUILD, ROOT)}", *arguments]
    return subprocess.check_output(command, env=env, text=True)


def with_plugins(cli, *modules):
    if subprocess.run([PYTHON, "-c", f"import {', '.join(modules)}"], capture_output=True).returncode:
        pytest.skip(f"{PYTHON} lacks one of {modules}")
    del cli.env["PYTEST_DISABLE_PLUGIN_AUTOLOAD"]


def is_alive(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rsplit(")", 1)[1].split()[0] not in "ZX"
    except OSError:
        return False


def seconds_of(rfc3339):
    return datetime.fromisoformat(rfc3339.replace("Z", "+00:00")).timestamp()


def window(opens, closes):
    return "--window", "-".join(time.strftime("%H:%M:%S", time.gmtime(edge)) for edge in (opens, closes))


def closed_window():
    """Half a minute, two hours from now."""
    opens = time.time() + 7200
    return window(opens, opens + 30)


def resident_megabytes(pid, field="VmRSS"):
    return int(Path(f"/proc/{pid}/status").read_text().split(f"{field}:")[1].split()[0]) / 1024


def write_junit(path, count, body=lambda _: ""):
    """Cases in files of 20; `body` gives what is inside each."""
    with open(path, "w", encoding="utf-8") as out:
        out.write("<testsuite>")
        out.writelines(
            f'<testcase classname="test_{i // 20}" name="test_{i}">{body(i)}</testcase>' for i in range(count)
        )
        out.write("</testsuite>")
    return path


class Project:
    def __init__(self, root):
        self.root = root
        self.put("pytest.ini", "[pytest]\n")
        self.put("conftest.py", WITNESS)

    def put(self, name, text):
        path = self.root / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(text if isinstance(text, bytes) else textwrap.dedent(text).encode())
        return path

    def tests(self, source, name="test_a.py"):
        self.put(name, PRELUDE.format(root=str(self.root)) + textwrap.dedent(source))

    def many(self, count, body="pass", name="test_a.py"):
        self.tests(f"@pytest.mark.parametrize('i', range({count}))\ndef test_n(i): {body}\n", name)

    def open_gate(self, name="open"):
        (self.root / name).touch()

    def ran(self):
        log = self.root / "ran.jsonl"
        return [json.loads(line) for line in log.read_text().split("\n")[:-1]] if log.exists() else []

    def names_ran(self):
        return [row["nodeid"].split("::")[-1] for row in self.ran()]

    def commit(self):
        self.put(".gitignore", "ran.jsonl\nopen\n")
        for command in (["init", "-q"], ["add", "-A"], ["commit", "-qm", "state"]):
            subprocess.run(
                ["git", "-c", "user.name=t", "-c", "user.email=t@t.test", *command], cwd=self.root, check=True
            )


class Product:
    def __init__(self, scratch, project, batch_mode="file"):
        """Campaigns get `batch_mode` unless they choose one. With None they get the product's default."""
        self.scratch, self.project, self.batch_mode = scratch, project, batch_mode
        self.home, self.sysroot = scratch / "state", scratch / "sysroot"
        self.binary, self.prefix = BUILD / "campaign", []
        (scratch / "tmp").mkdir()
        self.env = {
            "PATH": "/usr/bin:/bin:/usr/sbin",
            "HOME": str(scratch),
            "LANG": "C.UTF-8",
            "TZ": "UTC",
            "TMPDIR": str(scratch / "tmp"),
            "CAMPAIGN_HOME": str(self.home),
            "CAMPAIGN_SYSROOT": str(self.sysroot),
            "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1",
            "TEST_SCRATCH": str(scratch),
            "ASAN_OPTIONS": f"log_path={scratch}/sanitizer:verify_asan_link_order=0:intercept_tls_get_addr=0",
            "UBSAN_OPTIONS": f"log_path={scratch}/sanitizer:print_stacktrace=1",
        }

    def command(self, *args):
        if self.batch_mode and args[:1] in [("run",), ("submit",)] and not {"--batch-mode", "--spec"} & set(args):
            args = (args[0], "--batch-mode", self.batch_mode, *args[1:])
        return [*self.prefix, str(self.binary), *map(str, args)]

    def start(self, *args, **how):
        return subprocess.Popen(
            self.command(*args), env=self.env, cwd=self.project.root, stdin=subprocess.DEVNULL, **how
        )

    def __call__(self, *args, code=0, env=None, stdin="", seconds=2 * PATIENCE):
        done = subprocess.run(
            self.command(*args),
            env={**self.env, **(env or {})},
            cwd=self.project.root,
            input=stdin,
            capture_output=True,
            text=True,
            timeout=seconds,
        )
        assert code in (None, done.returncode), f"{args} exited {done.returncode}: {done.stderr}{done.stdout[-2000:]}"
        return done

    def rows(self, command, *args, **how):
        return [json.loads(line) for line in self(command, "--json", *args, **how).stdout.split("\n")[:-1]]

    def json(self, *args, **how):
        [only] = self.rows(*args, **how)
        return only

    def submit(self, *options, **how):
        return self("submit", "--python", PYTHON, *options, **how).stdout.strip()

    def refusal(self, *options, **how):
        return self("submit", "--python", PYTHON, *options, code=2, **how).stderr

    def run(self, *options, code=0, **how):
        campaign = self.submit(*options, **how)
        self("wait", campaign, code=code)
        return campaign

    def reach(self, state, reason=None, campaign=()):
        def status_if_there():
            status = self.json("status", *campaign)
            return status["state"] == state and reason in (None, status["reason"]) and status

        return eventually(status_if_there)

    def results(self, *args):
        """By the last part of the id."""
        rows = self.rows("results", *args)
        assert len({row["nodeid"] for row in rows}) == len(rows)
        return {row["nodeid"].split("::")[-1]: row for row in rows}

    def outcomes(self, *args):
        return {name: row["outcome"] for name, row in self.results(*args).items()}

    def attempts(self, name, campaign=1):
        return self.json("show", campaign, name if ".py" in name else f"test_a.py::{name}")["attempts"]

    def history(self, name, campaign=1):
        return [(attempt["outcome"], attempt["cause"]) for attempt in self.attempts(name, campaign)]

    def daemon_pid(self):
        return self.json("daemon", "status")["pid"]

    def kill_daemon(self):
        pid = self.daemon_pid()
        os.kill(pid, signal.SIGKILL)
        eventually(lambda: not is_alive(pid))

    def processes(self, word=""):
        """Those that descend from this test's commands, and have the word in their command line."""
        found = []
        for folder in Path("/proc").glob("[0-9]*"):
            try:
                is_ours = f"TEST_SCRATCH={self.scratch}\0".encode() in (folder / "environ").read_bytes()
                if is_ours and word.encode() in (folder / "cmdline").read_bytes() and is_alive(folder.name):
                    found.append(int(folder.name))
            except OSError:
                pass
        return found

    def connect(self):
        link = socket.socket(socket.AF_UNIX)
        link.connect(str(self.home / "control.sock"))
        link.settimeout(PATIENCE)
        return link

    def call(self, method, **params):
        with self.connect() as link:
            link.sendall(json.dumps({"jsonrpc": "2.0", "id": 1, "method": method, "params": params}).encode() + b"\n")
            return json.loads(link.makefile().readline())

    def close(self):
        self("daemon", "stop", code=None)
        try:
            eventually(lambda: not self.processes(), 15)
        finally:
            for pid in self.processes():
                os.kill(pid, signal.SIGKILL)
        # A leak check that we killed half-way says only that it could not finish.
        reports = [path.read_text() for path in self.scratch.glob("sanitizer*")]
        assert not [report for report in reports if "SUMMARY" in report or "runtime error" in report], reports[0]


class Terminal:
    """80 by 24, in a tmux server of its own."""

    def __init__(self, cli):
        self.cli = cli

    def tmux(self, *args):
        command = ["tmux", "-S", self.cli.scratch / "tmux", *args]
        return subprocess.run(command, env=self.cli.env, capture_output=True, text=True, check=True).stdout

    def start(self, command):
        self.tmux("new-session", "-d", "-x", "80", "-y", "24", command)

    def screen(self, wanted):
        return eventually(lambda: wanted in (shown := self.tmux("capture-pane", "-p", "-J")) and shown)


class Kfd:
    """A KFD tree under the sysroot."""

    def __init__(self, cli, count, hive=0):
        self.hive = hive
        self.sysroot, self.root = cli.sysroot, cli.sysroot / "sys/class/kfd/kfd"
        self.put("dev/kfd", "")
        self.put("dev/kmsg", "")
        self.put("sys/class/kfd/kfd/topology/nodes/0/properties", "cpu_cores_count 64\nsimd_count 0\n")
        for index in range(count):
            self.add(index)

    def put(self, name, text):
        (self.sysroot / name).parent.mkdir(parents=True, exist_ok=True)
        (self.sysroot / name).write_text(text)

    def add(self, index, location=None):
        node = f"sys/class/kfd/kfd/topology/nodes/{index + 1}"
        self.put(f"{node}/gpu_id", f"{500 + index}\n")
        self.put(
            f"{node}/properties",
            f"simd_count 304\ngfx_target_version 90402\ndomain 0\nunique_id {0xAB00 + index}\n"
            f"location_id {location or (index + 1) << 8}\ndrm_render_minor {128 + index}\nhive_id {self.hive}\n",
        )
        self.put(f"dev/dri/renderD{128 + index}", "")

    def hide(self, index):
        (self.sysroot / f"dev/dri/renderD{128 + index}").unlink()

    def occupy(self, index, pid):
        self.put(f"sys/class/kfd/kfd/proc/{pid}/vram_{500 + index}", "4096\n")

    def vacate(self, index, pid):
        self.put(f"sys/class/kfd/kfd/proc/{pid}/vram_{500 + index}", "0\n")


def nvidia(bus, capability=90, mig=0, client=0, blocks=0):
    """Describes a GPU to tests/doubles/nvml.c."""
    return f"{bus} {capability} {mig} {client} {blocks}\n"


def add_nvidia(cli, *gpus):
    """Puts the doubles of NVIDIA's libraries to use. The project's file `mode` then says how a check goes."""
    (cli.sysroot / "dev").mkdir(parents=True, exist_ok=True)
    (cli.sysroot / "dev/nvidiactl").touch()
    cli.env.update(
        LD_LIBRARY_PATH=str(DOUBLES),
        FAKE_NVIDIA_GPUS=str(cli.project.put("nvidia", "".join(gpus))),
        FAKE_GPU_MODE=str(cli.project.put("mode", "healthy")),
    )
