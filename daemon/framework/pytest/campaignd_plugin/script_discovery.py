"""Discovery in a PyTorch checkout, where each file has to be run as `__main__` to learn which tests it has.

Importing torch takes far longer than a test file does, so the files share one process where they can. Each is run up to
its call of pytest, and what it did to the interpreter is then undone. That is not possible for a block that sets
something up, so such a file is reported as failing here. The daemon then collects it in a process of its own, as it
does with any file that fails among the others.
"""

from __future__ import annotations

import contextlib
import functools
import os
import runpy
import sys
from collections.abc import Iterator
from pathlib import Path
from types import ModuleType
from typing import Any

from campaignd_plugin import Hook, Job, outermost
from campaignd_plugin.channel import Channel
from campaignd_plugin.collection import Collection
from campaignd_plugin.discovery import Discovery
from campaignd_plugin.main_block import MainBlock
from campaignd_plugin.options import Options
from campaignd_plugin.pytorch import PyTorch, mentions
from campaignd_plugin.script import Script, become_main
from campaignd_plugin.text import bounded


class TestsBegin(BaseException):
    """Raised to stop a file at its call of pytest."""


class NeedsOwnProcess(Exception):
    pass


def stop_at_tests(plugins: list[Any]) -> int:
    raise TestsBegin(*plugins)


def imported(collector: Any) -> object:
    """The module as pytest would get it by itself."""
    return type(collector)._getobj(collector)


def paths_of(module: object) -> list[str]:
    """Its file, or the folders of a package that has no __init__.py."""
    names = getattr(module, "__dict__", {})
    if names.get("__file__"):
        return [names["__file__"]]
    return list(getattr(names.get("__spec__"), "submodule_search_locations", None) or ())


@contextlib.contextmanager
def undone_afterwards(test_folder: Path, usual_path: list[str]) -> Iterator[None]:
    """Undoes what a file does to the process. Only the modules in test/ are unloaded, since their names recur."""
    main, folder, argv, path = sys.modules["__main__"], os.getcwd(), sys.argv[:], sys.path[:]
    environment, modules = dict(os.environ), set(sys.modules)
    checkout = str(test_folder.parent)

    def is_in(inner: object, outer: str) -> bool:
        whole = os.path.join(os.path.abspath(str(inner)), "")
        return whole.startswith((f"{outer}/", f"{os.path.realpath(outer)}/")) and "/site-packages/" not in whole

    sys.path[:] = [entry for entry in path if entry in usual_path or not is_in(entry, checkout)]
    try:
        yield
    finally:
        added = {name: paths_of(sys.modules[name]) for name in set(sys.modules) - modules}
        for name, files in added.items():
            if any(is_in(file, str(test_folder)) for file in files):
                del sys.modules[name]
        # torch generates modules in temporary folders, which it puts on the path once.
        sys.path[:] = [*path, *(entry for entry in sys.path if entry not in path and not is_in(entry, checkout))]
        for name in set(os.environ) - set(environment):
            del os.environ[name]
        os.environ.update(environment)
        sys.argv[:] = argv
        os.chdir(folder)
        become_main(main)


@functools.cache
def listed_by_runner(test_folder: Path) -> set[str] | None:
    try:
        names = runpy.run_path(str(test_folder.parent / "tools/testing/discover_tests.py"))["TESTS"]
    except Exception:
        return None
    return {f"{name}.py" for name in names}


class ScriptDiscovery(Discovery):
    def __init__(self, channel: Channel, job: Job, collection: Collection, options: Options, pytorch: PyTorch) -> None:
        super().__init__(channel, job, collection, options)
        self.pytorch = pytorch
        self.script_traits: dict[str, dict[str, str]] = {}
        if pytorch.own_script:  # It runs before pytest does, and may crash.
            self.move_to(collection.relative(pytorch.own_script.path))

    def is_never_run(self, script: Script, block: MainBlock) -> bool:
        """test/ also holds programs that tests start, and parts of other test files, which must not be run."""
        is_named = self.collection.relative(script.path) in self.pytorch.named_files
        if is_named or block.starts or mentions(script.path, "run_tests("):
            return False
        listed = listed_by_runner(script.test_folder)
        return listed is not None and script.name not in listed

    def without_tests(self, name: str, reason: str) -> ModuleType:
        self.notes[name] = bounded(f"passed over: {reason}")
        return ModuleType("__main__")

    def load(self, script: Script, collector: Any) -> object:
        """Runs the file if that has not been done, and returns the module in which pytest is to find its tests."""
        name = self.collection.name_of(collector)
        if script is not self.pytorch.own_script:
            block = MainBlock(script.path)
            if self.is_never_run(script, block):
                return self.without_tests(name, "PyTorch's runner does not list it, and it does not call run_tests()")
            if block.sets_something_up():
                raise NeedsOwnProcess("what it sets up could change other files")
            with undone_afterwards(script.test_folder, self.pytorch.usual_path):
                script.run(stop_at_tests)
            if script.pytest_args or (isinstance(script.ended_by, TestsBegin) and script.ended_by.args):
                raise NeedsOwnProcess("it gives pytest arguments of its own")
        if script.calls_run_tests:
            self.script_traits[name] = {"script": script.name, "test_folder": str(script.test_folder)}
        if failure := script.failure():
            raise failure
        if script.pytest_args is None:
            return self.without_tests(name, script.why_no_tests())
        return script.module if script.is_collected_as_main else imported(collector)

    @outermost
    def pytest_pycollect_makemodule(self, module_path: Path) -> Hook:
        outcome = yield
        collector = None if outcome.excinfo else outcome.get_result()
        if collector:

            def load_or_import() -> object:
                script = self.pytorch.script_at(module_path)
                return self.load(script, collector) if script else imported(collector)

            collector._getobj = load_or_import

    def traits_of(self, name: str) -> dict[str, object]:
        return {**super().traits_of(name), **self.script_traits.get(name, {})}
