"""Decides which files of a PyTorch checkout run as scripts, and lets pytest collect such a file while it runs."""

from __future__ import annotations

import contextlib
import functools
import os
import sys
from importlib.machinery import ModuleSpec, PathFinder
from pathlib import Path
from types import ModuleType
from typing import Any

import pytest

from campaignd_plugin import AfterImport, Hook, Job, outermost
from campaignd_plugin.script import USE_MAIN_MODULE, Script

# pytest takes run_test.py for a test file by its name. As a script it would start the whole suite.
NO_TEST_FILES = ("__init__.py", "conftest.py", "run_test.py")


class InstalledTorch:
    """Finds torch anywhere but in the unbuilt checkout, which a conftest or a test may put on sys.path."""

    def __init__(self, root: str) -> None:
        self.root = os.path.realpath(root)

    def find_spec(self, name: str, path: object = None, target: object = None) -> ModuleSpec | None:
        if name != "torch":
            return None
        return PathFinder.find_spec(name, [folder for folder in sys.path if os.path.realpath(folder) != self.root])


def test_folder_above(path: Path, marker: str = "dynamo_expected_failures") -> str | None:
    return next((str(up) for up in path.parents if up.name == "test" and os.path.exists(up / marker)), None)


def pose_as(path: Path) -> bool:
    """Points __main__ at a test file in a process that does not run it as a script.

    An installed torch finds its lists of known failures by walking up from __main__, once, at import.
    """
    if found := bool(test_folder_above(path)):
        sys.modules["__main__"].__file__ = str(path)
    return found


def mentions(path: Path, word: str) -> bool:
    with contextlib.suppress(OSError):
        return word.encode() in path.read_bytes()
    return False


@functools.cache
def collects_main_modules(test_folder: Path) -> bool:
    return mentions(test_folder / "conftest.py", USE_MAIN_MODULE)


def forbid_downloads(module: Any) -> None:
    """Some test files download the list of disabled tests. A campaign takes that from --disabled-tests instead."""
    module.fetch_and_cache = module.get_disabled_tests = lambda *args, **kwargs: {}


class PyTorch:
    def __init__(self, job: Job) -> None:
        self.job, self.root = job, Path(job["root"])
        self.usual_path = sys.path[:]
        self.workdir = job.get("workdir")
        named = job.get("only") or job["paths"]
        self.named_files = {path if os.path.exists(self.root / path) else path.split("::")[0] for path in named}
        if job.get("unbuilt"):
            sys.meta_path.insert(0, InstalledTorch(job["root"]))
        if job.get("runs_scripts"):
            AfterImport("tools.stats.import_test_stats", forbid_downloads)
        # A process that is about one file runs that file as __main__ from the start.
        self.own_file: str | None = job.get("file")
        if job.get("discover") and len(self.named_files) == 1:
            self.own_file = min(self.named_files - set(job["skip"]), default=None)
        self.own_script: Script | None = None
        if self.own_file:
            self.own_script = self.script_at(Path(os.path.normpath(self.root / self.own_file)))

    def script_at(self, path: Path) -> Script | None:
        """Returns None for a file that is simply imported.

        Other projects have a test/run_test.py too. Only PyTorch's conftest shows that every file is run as a script.
        """
        if self.own_script and path == self.own_script.path:
            return self.own_script
        is_test_file = path.suffix == ".py" and path.name not in NO_TEST_FILES
        if not self.job.get("runs_scripts") or not is_test_file or not os.path.isfile(path):
            return None
        folder = test_folder_above(path, "run_test.py") or test_folder_above(path)
        if folder and (collects_main_modules(Path(folder)) or mentions(path, "run_tests")):
            return Script(path, Path(folder), self.job["args"])
        return None

    def pose_as_a_test_file(self) -> None:
        """A conftest may import torch before any test file is reached."""
        names = [*([self.own_file] if self.own_file else []), *self.job["paths"], "test", "."]
        for path in (self.root / name for name in names):
            if pose_as(path if path.suffix == ".py" else path / "conftest.py"):
                break

    def enter_root(self) -> None:
        """The user's arguments are relative to the campaign's folder, so pytest starts there, and then goes back."""
        self.workdir = os.getcwd()
        os.chdir(self.root)

    @outermost
    def pytest_cmdline_main(self, config: Any) -> Hook:
        if self.workdir:
            for name in ("ignore", "ignore_glob"):  # pytest resolves these as it goes
                setattr(config.option, name, [os.path.abspath(path) for path in config.getoption(name) or []])
            os.chdir(self.workdir)
        yield

    def pytest_collectstart(self, collector: Any) -> None:
        if isinstance(collector, pytest.Module) and not self.own_script:
            pose_as(collector.path)

    def running_module(self, script: Script) -> ModuleType:
        if failure := script.failure():
            raise failure
        if script.pytest_args is None:  # It did start its tests in discovery, so they will be `missed`.
            print(f"{script.name} is passed over: {script.why_no_tests()}")
            return ModuleType("__main__")
        return script.module

    @pytest.hookimpl(hookwrapper=True)
    def pytest_pycollect_makemodule(self, module_path: Path) -> Hook:
        outcome, script = (yield), self.own_script
        if script and script.path == module_path and script.is_collected_as_main and not outcome.excinfo:
            outcome.get_result()._getobj = lambda: self.running_module(script)
