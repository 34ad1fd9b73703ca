"""Runs pytest for a campaignd worker: as discovery, or as a batch of leased nodes.

The worker runs this file as __main__, and docs/protocol.md describes what the two say to each other.
It has no dependency but pytest 7 to 9, and runs on Python 3.9 and later.
"""

from __future__ import annotations

import faulthandler
import fcntl
import gc
import importlib
import io
import json
import os
import resource
import select
import signal
import sys
import time
import traceback
import types
from collections import deque
from collections.abc import Generator
from importlib.machinery import ModuleSpec, PathFinder
from typing import Any

import pytest

STACK_DUMP_SIGNAL = signal.SIGRTMIN + 9
# The worker cuts text to its limits; this only keeps a huge message from being encoded and sent whole.
LONGEST_TEXT = 200_000
NODES_PER_MESSAGE = 500
# Nearly all that imports allocate stays, so searching it for garbage at the usual pace is wasted.
GC_THRESHOLD_WHILE_IMPORTING = 100_003  # a number that no project would choose
Hook = Generator[None, Any, None]


def clean(text: str) -> str:
    """Text that any JSON reader takes: no NUL and no lone surrogate."""
    return text.encode("utf-8", "backslashreplace").decode().replace("\0", "\\x00")


def bounded(text: object) -> str:
    whole = str(text)
    if len(whole) > LONGEST_TEXT:
        half = LONGEST_TEXT // 2
        whole = f"{whole[:half]}\n[... {len(whole) - LONGEST_TEXT} characters cut ...]\n{whole[-half:]}"
    return clean(whole)


class Channel:
    """The worker's pipes, opened through /proc so that they can be opened again after a test closes them.

    Tests patch os, time and json, so the functions that it needs are bound before any test is imported.
    """

    def __init__(self, paths: dict[str, str], marker: str) -> None:
        self._open, self._close, self._fstat, self._dup2 = os.open, os.close, os.fstat, os.dup2
        self._read, self._write, self._getpid, self._exit = os.read, os.write, os.getpid, os._exit
        self._fcntl, self._poll, self._clock = fcntl.fcntl, select.poll, time.clock_gettime
        self._encode, self._decode = json.JSONEncoder(separators=(",", ":")).encode, json.JSONDecoder().decode
        self._paths, self._marker, self._owner = paths, marker.encode(), os.getpid()
        self._unread = b""
        self._readable = self._poll()
        self._fds: dict[str, tuple[int, int]] = {}
        self.repair()

    def now(self) -> float:
        return self._clock(1)  # CLOCK_MONOTONIC

    def _is_intact(self, name: str) -> bool:
        try:
            fd, inode = self._fds[name]
            return self._fstat(fd).st_ino == inode
        except (KeyError, OSError):
            return False

    def repair(self) -> None:
        """Reopens what a test closed or replaced, and stops a forked copy that fell back into pytest."""
        if self._getpid() != self._owner:
            self._exit(0)
        for name, path in self._paths.items():
            if self._is_intact(name):
                continue
            low = self._open(path, os.O_RDONLY if name == "orders" else os.O_WRONLY)
            try:
                fd = self._fcntl(low, fcntl.F_DUPFD_CLOEXEC, 200)  # out of the way of the tests' own files
                self._close(low)
            except OSError:
                fd = low
            self._fds[name] = (fd, self._fstat(fd).st_ino)
            if name == "orders":
                self._readable = self._poll()
                self._readable.register(fd, select.POLLIN)
            if name == "stacks":
                self.arm_stack_dumps()

    def arm_stack_dumps(self) -> None:
        fd = self._fds["stacks"][0]
        faulthandler.disable()
        faulthandler.enable(fd, all_threads=True)
        faulthandler.unregister(STACK_DUMP_SIGNAL)
        faulthandler.register(STACK_DUMP_SIGNAL, fd, all_threads=True)

    def restore_output(self) -> None:
        self._dup2(self._fds["output"][0], 1)
        self._dup2(self._fds["output"][0], 2)

    def _write_all(self, name: str, data: bytes) -> None:
        while data:
            try:
                data = data[self._write(self._fds[name][0], data) :]
            except BlockingIOError:  # a test set O_NONBLOCK
                self._fcntl(self._fds[name][0], fcntl.F_SETFL, 0)

    def print(self, text: str) -> None:
        self._write_all("output", text.encode())

    def send(self, kind: str, **fields: object) -> None:
        self._write_all("events", self._encode({"type": kind, **fields}).encode() + b"\n")

    def send_with_output(self, kind: str, **fields: object) -> None:
        """Sends an event that owns all the output since the last such event."""
        self._write_all("output", self._marker)
        self.send(kind, **fields)

    def receive_job(self) -> dict[str, Any]:
        """The first order. Those behind it stay unread."""
        while b"\n" not in self._unread:
            self._read_orders()
        line, self._unread = self._unread.split(b"\n", 1)
        return dict(self._decode(os.fsdecode(line)))

    def _read_orders(self) -> None:
        data = self._read(self._fds["orders"][0], 1 << 16)
        if not data:
            self._exit(1)
        self._unread += data

    def receive(self, wait: bool) -> list[dict[str, Any]]:
        while self._readable.poll(None if wait and b"\n" not in self._unread else 0):
            self._read_orders()
        *lines, self._unread = self._unread.split(b"\n")
        return [self._decode(line.decode("utf-8", "surrogateescape")) for line in lines]


def keep_bytecode_out_of(root: str, cache: str) -> None:
    """Caches the project's bytecode elsewhere. PYTHONPYCACHEPREFIX would also recompile every installed package."""
    loader: Any = importlib.import_module("importlib._bootstrap_external")
    rewrite: Any = importlib.import_module("_pytest.assertion.rewrite")
    for_import, for_pytest = loader.cache_from_source, rewrite.get_cache_dir

    def is_in_project(path: object) -> bool:
        return str(path).startswith(root + "/") and "/site-packages/" not in str(path)

    def cache_from_source(path: Any, *args: Any, **kwargs: Any) -> Any:
        usual = for_import(path, *args, **kwargs)
        return cache + usual if is_in_project(path) else usual

    def get_cache_dir(path: Any) -> Any:
        usual = for_pytest(path)
        return type(usual)(cache + str(usual)) if is_in_project(path) else usual

    loader.cache_from_source, rewrite.get_cache_dir = cache_from_source, get_cache_dir
    sys.dont_write_bytecode = False


class InstalledTorch:
    """Finds torch anywhere but in the unbuilt checkout, which a conftest or a test may put on sys.path."""

    def __init__(self, root: str) -> None:
        self.root = os.path.realpath(root)

    def find_spec(self, name: str, path: object = None, target: object = None) -> ModuleSpec | None:
        if name != "torch":
            return None
        return PathFinder.find_spec(name, [folder for folder in sys.path if os.path.realpath(folder) != self.root])


def failure_of(report: Any) -> dict[str, str]:
    text = report.longreprtext
    message = getattr(getattr(report.longrepr, "reprcrash", None), "message", None)
    if not message:
        errors = [line[1:].strip() for line in text.splitlines() if line.startswith("E ")]
        message = errors[-1] if errors else text
    return {"message": bounded(message), "traceback": bounded(text)}


def skip_reason(report: Any) -> str:
    reason = str(report.longrepr[2] if isinstance(report.longrepr, tuple) else report.longrepr)
    return bounded(reason.removeprefix("Skipped: "))


class Plugin:
    """What discovery and batches share: options that cannot be allowed to choose nodes, and a quiet terminal."""

    OVERRIDES = {
        "maxfail": 0,
        "collectonly": False,
        "setuponly": False,
        "setupplan": False,
        "usepdb": False,
        "trace": False,
        "lf": False,
        "failedfirst": False,
        "newfirst": False,
        "stepwise": False,
        "stepwise_skip": False,
        "continue_on_collection_errors": True,
        "numprocesses": 0,
        "dist": "no",
        "distload": False,
        "tx": [],
        "looponfail": False,
        "timeout": 0,
        "session_timeout": 0,
    }

    def __init__(self, channel: Channel, job: dict[str, Any]) -> None:
        self.channel, self.job = channel, job
        self.usual_gc_threshold = gc.get_threshold()[0]
        gc.set_threshold(GC_THRESHOLD_WHILE_IMPORTING)

    def is_wanted(self, file: str) -> bool:
        return self.job.get("only") in (None, file)

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_collection(self, session: Any) -> Hook:
        if "only" in self.job:  # the user's own arguments may name other paths
            session.config.args = [os.path.join(self.job["root"], path) for path in self.job["paths"]]
        yield

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_cmdline_main(self, config: Any) -> Hook:
        for name, value in self.OVERRIDES.items():
            if hasattr(config.option, name):
                setattr(config.option, name, value)
        # These two have no option that works whether or not their plugin is loaded.
        config._inicache["cache_dir"] = os.path.join(self.job["cache"], "pytest")
        config._inicache["faulthandler_timeout"] = 0
        if self.job.get("workdir"):
            os.chdir(self.job["workdir"])
        yield

    @pytest.hookimpl(trylast=True)
    def pytest_configure(self, config: Any) -> None:
        """Other plugins expect a terminal reporter, so it is replaced by one that writes nowhere."""
        usual = config.pluginmanager.get_plugin("terminalreporter")
        if usual is not None:
            unhooked = ["runtest_logstart", "runtest_logreport", "runtest_logfinish", "runtestloop", "sessionfinish"]
            quiet = type("QuietReporter", (type(usual),), {f"pytest_{name}": None for name in unhooked})
            config.pluginmanager.unregister(usual)
            config.pluginmanager.register(quiet(config, open(os.devnull, "w")), "terminalreporter")
        self.channel.arm_stack_dumps()

    @pytest.hookimpl(tryfirst=True)
    def pytest_make_collect_report(self, collector: Any) -> Any:
        file = file_of(collector)
        if file and not self.is_wanted(file):
            return pytest.CollectReport(collector.nodeid, "passed", None, [])
        return None


def file_of(collector: Any) -> str | None:
    """The test file that a collector belongs to; None for the session, a folder or a package."""
    inside = any(
        isinstance(node, pytest.File) and not isinstance(node, pytest.Package) for node in collector.listchain()
    )
    return clean(collector.nodeid.split("::")[0]) if inside else None


class Discovery(Plugin):
    """Collects every file, saying which one it is at so that a crash or a hang has a culprit."""

    def __init__(self, channel: Channel, job: dict[str, Any]) -> None:
        super().__init__(channel, job)
        self.current: str | None = None
        self.notes: dict[str, str] = {}
        self.broken: set[str] = set()
        self.skipped = set(job["skip"])
        self.closed_folders = tuple(
            file.removesuffix("conftest.py") for file in self.skipped if os.path.basename(file) == "conftest.py"
        )

    def is_wanted(self, file: str) -> bool:
        return super().is_wanted(file) and not self.is_skipped(file)

    def is_skipped(self, file: str) -> bool:
        return file in self.skipped or file.startswith(self.closed_folders)

    def move_to(self, file: str | None) -> None:
        if file != self.current:
            self.current = file
            self.channel.repair()
            self.channel.send_with_output("collecting", file=file)

    def report_broken(self, file: str, failure: dict[str, str], fatal: bool = False) -> None:
        if file not in self.broken:
            self.broken.add(file)
            self.channel.repair()
            self.channel.send_with_output("uncollectable", file=file, fatal=fatal, **failure)

    @pytest.hookimpl(tryfirst=True)
    def pytest_load_initial_conftests(self, early_config: Any) -> None:
        # pytest looks for its configuration near its arguments, and a batch has other arguments.
        cutoff = early_config.known_args_namespace.confcutdir or "/"
        self.channel.send("configured", args=["-c", str(early_config.inipath or os.devnull), f"--confcutdir={cutoff}"])
        self.watch_conftests(early_config.pluginmanager)

    def watch_conftests(self, manager: Any) -> None:
        """No hook surrounds a conftest's import, and one that fails takes the whole collection with it."""
        import_conftest = manager._importconftest
        seen: set[str] = set()

        def watched(path: Any, *args: Any, **kwargs: Any) -> Any:
            file = clean(os.path.relpath(path, self.job["root"]))
            if self.is_skipped(file):
                return types.ModuleType("conftest")
            if file in seen:
                return import_conftest(path, *args, **kwargs)
            seen.add(file)
            outer = self.current
            self.move_to(file)
            try:
                module = import_conftest(path, *args, **kwargs)
            except Exception as error:
                self.report_broken(file, raised(error.__cause__ or error), fatal=True)
                os._exit(1)
            self.move_to(outer)
            return module

        manager._importconftest = watched

    def pytest_collectstart(self, collector: Any) -> None:
        file = file_of(collector)
        if file and self.is_wanted(file):
            self.notes.setdefault(file, "no tests")
        self.move_to(file if file in self.notes else None)

    def pytest_collectreport(self, report: Any) -> None:
        file = clean(report.nodeid.split("::")[0])
        if report.failed:
            self.report_broken(file, failure_of(report))
        elif report.skipped and file in self.notes:
            self.notes[file] = f"skipped at import: {skip_reason(report)}"

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_collection_modifyitems(self) -> Hook:
        self.move_to(None)
        yield

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtestloop(self, session: Any) -> bool:
        suites: dict[str, dict[str, bool]] = {file: {} for file in self.notes}
        for item in session.items:
            nodeid = clean(item.nodeid)
            suites.setdefault(nodeid.split("::")[0], {})[nodeid] = item.get_closest_marker("serial") is not None
        self.channel.repair()
        for file, nodes in suites.items():
            ids = [] if file in self.broken else list(nodes)
            for start in range(0, len(ids) or 1, NODES_PER_MESSAGE):
                part = ids[start : start + NODES_PER_MESSAGE]
                serial = [index for index, nodeid in enumerate(part) if nodes[nodeid]]
                self.channel.send("suite", file=file, nodes=part, serial=serial, note=None if ids else self.notes[file])
        self.channel.send("collected")
        return True


def raised(error: BaseException) -> dict[str, str]:
    text = "".join(traceback.format_exception(type(error), error, error.__traceback__))
    return {"message": bounded(f"{type(error).__name__}: {error}"), "traceback": bounded(text)}


class Batch(Plugin):
    """Collects one file, then runs the nodes that the worker leases to it, looking one ahead."""

    def __init__(self, channel: Channel, job: dict[str, Any]) -> None:
        super().__init__(channel, job)
        self.items: dict[str, list[Any]] = {}
        self.queue: deque[tuple[int, list[Any], bool]] = deque()
        self.collect_failure: dict[str, str] | None = None
        self.has_last_lease = self.stopping = self.may_proceed = False
        self.failed = self.proven = False

    def pytest_collectreport(self, report: Any) -> None:
        if report.failed and not self.collect_failure:
            self.collect_failure = failure_of(report)

    @pytest.hookimpl(optionalhook=True, tryfirst=True)
    def pytest_timeout_set_timer(self, settings: Any) -> bool:
        """A test's own timeout mark is enforced by the worker: pytest-timeout's alarm can pass for an xfail."""
        self.channel.repair()
        self.channel.send("limit", seconds=settings.timeout)
        return True

    @pytest.hookimpl(trylast=True)
    def pytest_runtest_logreport(self, report: Any) -> None:
        is_subtest = hasattr(report, "context")
        if report.passed and not hasattr(report, "wasxfail"):
            self.proven |= report.when == "call" and not is_subtest
            return
        self.channel.repair()
        if report.failed or report.outcome == "rerun":
            self.failed = report.failed
            for title, text in report.sections:
                if title == f"Captured log {report.when}":
                    self.channel.print(f"--- {title} ---\n{bounded(text)}\n")
            self.channel.send("phase", when=report.when, outcome=report.outcome, **failure_of(report))
        elif not is_subtest:
            self.proven = True
            if hasattr(report, "wasxfail"):
                outcome = "xpassed" if report.passed else "xfailed"
                message = bounded(report.wasxfail).removeprefix("reason: ")
            else:
                outcome, message = "skipped", skip_reason(report)
            self.channel.send("phase", when=report.when, outcome=outcome, message=message)

    def take_orders(self, wait: bool) -> None:
        for order in self.channel.receive(wait):
            self.stopping |= order["type"] == "stop"
            self.may_proceed |= order["type"] == "proceed"
            if order["type"] == "lease":
                self.has_last_lease = order["last"]
                for key, nodeid, careful in order["nodes"]:
                    if nodeid in self.items:
                        self.queue.append((key, self.items[nodeid], careful))
                    else:
                        self.report_vanished(key, nodeid)

    def report_vanished(self, key: int, nodeid: str) -> None:
        stem = nodeid.split("[")[0] + "["
        similar = [other for other in self.items if other.startswith(stem)][:3] if "[" in nodeid else []
        hint = f"; it has {', '.join(similar)}" if similar else ""
        self.channel.send("vanished", key=key, message=f"pytest no longer collects this id{hint}")

    def run_node(self, key: int, items: list[Any], careful: bool) -> None:
        self.channel.send("start", key=key, careful=careful)
        self.may_proceed = not careful
        while not self.may_proceed:
            self.take_orders(wait=True)
        self.failed = self.proven = False
        streams = sys.stdout, sys.stderr
        began = self.channel.now()
        try:
            # An id is nearly always one item, but pytest does not promise it.
            for item, following in zip(items, [*items[1:], self.queue[0][1][0] if self.queue else None]):
                item.config.hook.pytest_runtest_protocol(
                    item=item, nextitem=item.parent if following is item else following
                )
        except BaseException as error:  # pytest.exit, KeyboardInterrupt, or a broken plugin
            self.channel.repair()
            self.channel.send("phase", when="call", outcome="failed", **raised(error))
            self.failed = self.stopping = True
        duration = self.channel.now() - began
        self.channel.repair()
        self.restore_streams(*streams)
        self.channel.send_with_output("end", duration=duration, proven=self.proven)

    def restore_streams(self, stdout: Any, stderr: Any) -> None:
        """What pytest's capture would have done between tests."""
        self.channel.restore_output()
        sys.stdout = unbuffered(1) if getattr(stdout, "closed", False) else stdout
        sys.stderr = unbuffered(2) if getattr(stderr, "closed", False) else stderr

    def run_leases(self) -> None:
        while True:
            self.take_orders(wait=False)
            while len(self.queue) < 2 and not self.has_last_lease and not self.stopping:
                self.take_orders(wait=True)
            if self.stopping or not self.queue:
                return
            self.run_node(*self.queue.popleft())
            if (self.failed or not self.proven) and not self.job.get("keep_going"):
                return

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtestloop(self, session: Any) -> bool:
        self.channel.repair()
        if self.collect_failure:
            self.channel.send_with_output("uncollectable", file=self.job["only"], fatal=True, **self.collect_failure)
            return True
        for item in session.items:
            self.items.setdefault(clean(item.nodeid), []).append(item)
        if gc.get_threshold()[0] == GC_THRESHOLD_WHILE_IMPORTING:  # else the project chose its own
            gc.set_threshold(self.usual_gc_threshold)
        self.channel.arm_stack_dumps()
        memory = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024
        self.channel.send_with_output("ready", count=len(self.items), memory=memory)
        self.run_leases()
        self.channel.send("closing")
        try:
            # After an early end, fixtures are still up for a node that will not come. Their errors are no node's.
            session._setupstate.teardown_exact(None)
        except BaseException:
            traceback.print_exc()
        self.channel.repair()
        self.channel.send("done")
        gc.freeze()  # pytest 8.4 and later would now search the whole heap five times, for warnings that nobody reads
        return True


def unbuffered(fd: int) -> io.TextIOWrapper:
    return io.TextIOWrapper(io.FileIO(fd, "w", closefd=False), "utf-8", "backslashreplace", write_through=True)


def main() -> int:
    channel = Channel(**json.loads(sys.argv[2]))
    job = channel.receive_job()
    sys.stdout, sys.stderr = unbuffered(1), unbuffered(2)
    if "only" in job:
        # pytest reads a bracket in a path as the start of a parameter, so such a file is reached through its folder.
        job["paths"] = [os.path.dirname(job["only"].split("[")[0]) or "." if "[" in job["only"] else job["only"]]
    if job["keep_bytecode_out"]:
        keep_bytecode_out_of(job["root"], os.path.join(job["cache"], "bytecode"))
    # Look like `python -m pytest` to conftests that read sys.argv, and to multiprocessing's children.
    sys.modules["__main__"].__file__ = os.path.join(os.path.dirname(pytest.__file__), "__main__.py")
    if job.get("workdir"):
        sys.meta_path.insert(0, InstalledTorch(job["root"]))
    elif not getattr(sys.flags, "safe_path", False):
        sys.path.insert(0, job["root"])
    # Capture is the worker's job: pytest's own keeps everything in memory, and loses it in a crash.
    args = [*job["config_args"], *job["args"], f"--rootdir={job['root']}", "--capture=no", "--color=no"]
    args += [path if not path.startswith("-") else f"./{path}" for path in job["paths"]]
    sys.argv[:] = [str(sys.modules["__main__"].__file__), *args]
    status = pytest.main(args, plugins=[Discovery(channel, job) if "skip" in job else Batch(channel, job)])
    gc.unfreeze()  # so that the interpreter's exit runs every finalizer
    return int(status)


if __name__ == "__main__":
    sys.exit(main())
