"""Builds the C++ extensions that some of PyTorch's tests import, by calling the handler in run_test.py.

What is built, and with which commands, differs in each version. So the handler itself runs, in a mirror of the checkout
that has a copy of test/cpp_extensions, up to the point where it would start the tests. Each of its commands runs once
for all processes of a run on one host, whether it succeeds or fails.
"""

from __future__ import annotations

import importlib.util
import json
import os
import re
import select
import shlex
import shutil
import signal
import stat
import subprocess
import sys
import traceback
import warnings
from collections.abc import Callable
from pathlib import Path, PurePath
from types import ModuleType
from typing import Any, NamedTuple, NoReturn

import pytest

from campaignd_plugin.inductor import locked
from campaignd_plugin.mirror import make_mirror, write_whole
from campaignd_plugin.text import describe

SOURCES = PurePath("test/cpp_extensions")
EARLIER_BUILDS = ("build", "install", "dist", "*.egg-info", "__pycache__")
LONGEST_BUILD = 3600
KEPT_OF_LOG = 50_000
# The most telling line of a log is the compiler's or the linker's first error, and otherwise the last of any program.
COMPILER_ERROR = re.compile(r"\S+:\d+: (fatal )?error: .*|undefined reference to .*|CMake Error.*")
OTHER_ERROR = re.compile(r"^.*error.*$", re.IGNORECASE | re.MULTILINE)


class Built(NamedTuple):
    """Where a handler got to. It has one of `file`, `folder` and `problem`."""

    variables: dict[str, str]  # Those that it sets for the tests.
    file: str = ""  # The file in test/ that it runs.
    folder: str = ""  # The folder in which it has unittest look for tests.
    problem: str = ""
    log: str = ""


class HandlerStopped(BaseException):
    def __init__(self, built: Built) -> None:
        self.built = built


def import_runner() -> Any:
    """Where there is an /opt/rocm, the runner sizes its pool by rocminfo, and raises if that is absent or sees no GPU.

    No handler uses the pool, so the runner is told that rocminfo has failed, which it accepts.
    """
    usual = subprocess.check_output

    def check_output(command: Any, *args: Any, **kwargs: Any) -> Any:
        if command == ["rocminfo"]:
            raise subprocess.CalledProcessError(1, command)
        return usual(command, *args, **kwargs)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(subprocess, "check_output", check_output)
        return importlib.import_module("run_test")


def load_handler(test_folder: Path, entry: str) -> tuple[Any, Callable[[Path], int]]:
    """Returns run_test.py as a module, and a function that calls the entry's handler for some folder of tests."""
    warnings.simplefilter("ignore", BytesWarning)  # Only the tests get -bb, and not their runner.
    sys.path.insert(0, str(test_folder))
    sys.argv[:] = [str(test_folder / "run_test.py")]
    if not importlib.util.find_spec("pkg_resources"):  # Only its main() uses this, and setuptools has dropped it.
        sys.modules.setdefault("pkg_resources", ModuleType("pkg_resources"))
    runner = import_runner()
    test, options = runner.ShardedTest(entry, 1, 1), runner.parse_args()
    return runner, lambda folder: int(runner.CUSTOM_HANDLERS[entry](test, str(folder), options))


def copy_sources(source: Path, target: Path) -> None:
    shutil.copytree(source, target, ignore=shutil.ignore_patterns(*EARLIER_BUILDS), ignore_dangling_symlinks=True)
    for path in (target, *target.rglob("*")):
        path.chmod(path.stat().st_mode | stat.S_IWUSR)


def end_of(log: Path) -> str:
    return log.read_bytes()[-KEPT_OF_LOG:].decode(errors="replace") if log.exists() else ""


def telling_line(log: str) -> str:
    first = COMPILER_ERROR.search(log)
    lines = [first[0]] if first else OTHER_ERROR.findall(log) or log.strip().splitlines()
    return f": {lines[-1].strip()[:300]}" if lines else ""


class Handler:
    """Takes the place of the runner's shell() and run_test() while a handler runs. It lives in a child process."""

    def __init__(self, mirror: Path, entry: str, log: Path) -> None:
        self.mirror, self.entry, self.log = mirror, entry, log
        self.test_folder, self.file = mirror / "test", mirror / "test" / f"{entry}.py"
        self.record = mirror / ".commands.json"
        # The failure of each command that has run in this mirror, or None if it succeeded.
        self.commands: dict[str, Any] = json.loads(self.record.read_bytes()) if self.record.exists() else {}
        self.usual_variables: dict[str, str] = {}
        self.content = b""

    def failure_of(self, command: list[str], folder: Path) -> dict[str, str]:
        words = shlex.join(["python" if command[0] == sys.executable else os.path.basename(command[0]), *command[1:]])
        log = self.log.read_text(errors="replace").replace(f"{self.mirror}/", "")
        problem = f"`{words}` failed in {folder.relative_to(self.mirror)}{telling_line(log)}"
        return {"problem": problem, "log": log[-KEPT_OF_LOG:]}

    def build(self, command: list[str], folder: Path, env: Any) -> None:
        key = shlex.join([str(folder), *command])
        if key not in self.commands:
            status = subprocess.call(command, cwd=folder, env=env, stdin=subprocess.DEVNULL)
            self.commands[key] = self.failure_of(command, folder) if status else None
        if failure := self.commands[key]:
            raise HandlerStopped(Built({}, **failure))

    def stop_at_tests(self, env: Any, file: str = "", folder: str = "") -> NoReturn:
        changed = {
            name: value for name, value in (env or os.environ).items() if self.usual_variables.get(name) != value
        }
        if file:  # The handler may have made it, and then removes it on its way out.
            self.content = (self.test_folder / file).read_bytes()
        raise HandlerStopped(Built(changed, file=file, folder=folder))

    def shell(self, command: list[str], cwd: str = ".", env: Any = None, **others: object) -> int:
        if Path(cwd).is_relative_to(self.mirror / SOURCES):
            self.build(command, Path(cwd), env)
            return 0
        if "discover" in command and "-s" in command:
            self.stop_at_tests(env, folder=command[command.index("-s") + 1])
        if command[-1].endswith(".py"):
            self.stop_at_tests(env, file=command[-1])
        raise HandlerStopped(Built({}, problem=f"campaignd does not know the tests of `{shlex.join(command)}`"))

    def run_test(self, test: Any, *args: object, env: Any = None, **others: object) -> NoReturn:
        self.stop_at_tests(env, file=f"{test.name}.py")

    def call(self, checkout: Path, is_file: bool) -> Built:
        if not is_file:  # An interrupted runner leaves its copy in the checkout, and ours must not be written there.
            self.file.unlink(missing_ok=True)
        runner, call_handler = load_handler(checkout / "test", self.entry)
        runner.shell, runner.run_test, self.usual_variables = self.shell, self.run_test, dict(os.environ)
        try:
            status = call_handler(self.test_folder)
        except HandlerStopped as stop:
            write_whole(self.record, json.dumps(self.commands).encode())
            if stop.built.file and not is_file:
                write_whole(self.file, self.content)
            return stop.built
        log = end_of(self.log)
        last = "".join(log.strip().splitlines()[-1:])
        return Built({}, problem=f"its handler gave up before the tests, with status {status}: {last}", log=log)


class Extensions:
    def __init__(self, checkout: Path, mirror: Path, entry: str, is_file: bool) -> None:
        """Without `is_file`, the entry's file is made in the mirror."""
        self.checkout, self.mirror, self.entry, self.is_file = checkout, mirror, entry, is_file
        stem = f"{mirror.name}-{entry.replace('/', '-')}"
        self.log, self.answer = mirror.with_name(f"{stem}.log"), mirror.with_name(f"{stem}.json")

    def write_answer(self) -> None:
        with locked(self.mirror.with_suffix(".lock"), wait=True):
            if self.answer.exists():
                return
            signal.signal(signal.SIGALRM, signal.SIG_DFL)
            signal.alarm(LONGEST_BUILD)
            log = os.open(self.log, os.O_WRONLY | os.O_CREAT | os.O_TRUNC | os.O_APPEND, 0o600)
            os.dup2(log, 1)
            os.dup2(log, 2)
            try:
                make_mirror(self.checkout, self.mirror, SOURCES, lambda own: copy_sources(self.checkout / SOURCES, own))
                built = Handler(self.mirror, self.entry, self.log).call(self.checkout, self.is_file)
            except (Exception, SystemExit) as error:
                traceback.print_exc()
                built = Built({}, problem=f"its handler failed with {describe(error)}", log=end_of(self.log))
            write_whole(self.answer, json.dumps(built._asdict()).encode())

    def in_child(self, is_alive: Callable[[], None]) -> int:
        """The runner imports torch, but the tests need a process in which that happens after the build."""
        ended, running = os.pipe()
        child = os.fork()
        if not child:
            try:
                self.write_answer()
            except OSError:
                traceback.print_exc()
            finally:
                os._exit(0)
        os.close(running)
        while not select.select([ended], [], [], 1)[0]:
            is_alive()
        os.close(ended)
        return os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])

    def build(self, is_alive: Callable[[], None]) -> Built:
        """Builds, unless another process has. `is_alive` is called each second until then."""
        self.mirror.parent.mkdir(parents=True, exist_ok=True)
        status = 0 if self.answer.exists() else self.in_child(is_alive)
        if self.answer.exists():
            return Built(**json.loads(self.answer.read_bytes()))
        if status >= 0:
            raise OSError(f"cannot write {self.answer}")
        how = "took more than an hour" if -status == signal.SIGALRM else f"died of {signal.Signals(-status).name}"
        built = Built({}, problem=f"its build {how}", log=end_of(self.log))
        write_whole(self.answer, json.dumps(built._asdict()).encode())
        return built
