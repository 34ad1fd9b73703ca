"""Runs a PyTorch test file as its own runner does: `python -bb FILE --use-pytest`, from test/.

The file is the module `__main__`. It calls PyTorch's run_tests(), which calls pytest.main(), and we replace that call.
So whatever the file and run_tests() do before it happens just as it does without us.
"""

from __future__ import annotations

import builtins
import contextlib
import os
import sys
import traceback
import unittest
from collections.abc import Callable, Iterator
from importlib.machinery import SourceFileLoader
from pathlib import Path
from types import ModuleType
from typing import Any

import pytest

from campaignd_plugin.main_block import MainBlock
from campaignd_plugin.text import describe

USE_MAIN_MODULE = "--use-main-module"
PASSING_EXITS = (None, 0, pytest.ExitCode.NO_TESTS_COLLECTED)  # as run_test.py judges a file


def become_main(module: ModuleType) -> None:
    sys.modules["__main__"] = module
    # common_utils imports __main__ only once, and run_tests() checks the classes there.
    if helpers := sys.modules.get("torch.testing._internal.common_utils"):
        vars(helpers)["__main__"] = module


class Script:
    def __init__(self, path: Path, test_folder: Path, user_args: list[str]) -> None:
        self.path, self.test_folder = path, test_folder
        self.name = str(path.relative_to(test_folder))
        # With CI set, run_tests() would ask pytest for a report of this process alone, and then read it.
        self.args = ["--use-pytest", *(["--save-xml="] if os.environ.get("CI") else []), *user_args]
        self.module = ModuleType("__main__")
        self.pytest_args: list[str] | None = None  # The file's own arguments for pytest; None until it calls pytest.
        self.calls_run_tests = True  # and not unittest.main() or pytest.main()
        self.is_collected_as_main = True
        self.ended_by: BaseException | None = None

    def take_args(self, args: list[str]) -> None:
        """run_tests() passes the file's name and our arguments on to pytest. Only the others are the file's own."""
        own = [arg for arg in args if not arg.split("::")[0].endswith(".py")]
        for arg in [*self.args, USE_MAIN_MODULE]:
            with contextlib.suppress(ValueError):
                own.remove(arg)
        self.pytest_args = own

    @contextlib.contextmanager
    def intercepting(self, start_tests: Callable[[list[Any]], int]) -> Iterator[None]:
        """Replaces the first call of pytest.main() or unittest.main(). Later ones are a test's own, and go through."""
        usual_pytest, usual_unittest = pytest.main, unittest.main

        def restore() -> None:
            vars(pytest)["main"], vars(unittest)["main"] = usual_pytest, usual_unittest

        def pytest_main(args: Any = None, plugins: Any = None) -> int:
            if self.pytest_args is not None:
                return usual_pytest(args, plugins)
            restore()
            words = [str(arg) for arg in args or ()]
            self.calls_run_tests = self.is_collected_as_main = USE_MAIN_MODULE in words
            self.take_args(words)
            return start_tests(list(plugins or ()))

        def unittest_main(*args: Any, **kwargs: Any) -> object:
            if self.pytest_args is not None:
                return usual_unittest(*args, **kwargs)
            restore()
            self.calls_run_tests, self.pytest_args = False, []
            sys.exit(start_tests([]))

        vars(pytest)["main"], vars(unittest)["main"] = pytest_main, unittest_main
        try:
            yield
        finally:
            restore()

    def run(self, start_tests: Callable[[list[Any]], int]) -> None:
        """`start_tests` stands in for pytest.main(), and is given the file's own plugins."""
        loader = SourceFileLoader("__main__", str(self.path))
        vars(self.module).update(__file__=str(self.path), __cached__=None, __loader__=loader, __builtins__=builtins)
        vars(self.module)["__annotations__"] = {}
        become_main(self.module)
        os.chdir(self.test_folder)
        sys.argv[:] = [self.name, *self.args]
        if not getattr(sys.flags, "safe_path", False):
            sys.path.insert(0, str(self.path.resolve().parent))
        try:
            with self.intercepting(start_tests):
                exec(loader.get_code("__main__") or "", vars(self.module))
        except KeyboardInterrupt:
            raise
        except BaseException as error:
            self.ended_by = error

    def failure(self) -> Exception | None:
        """What made the file fail before its tests began, as an exception that pytest reports as an error."""
        error = self.ended_by
        if not error or self.pytest_args is not None or (isinstance(error, SystemExit) and error.code in PASSING_EXITS):
            return None
        if isinstance(error, Exception) and not isinstance(error, unittest.SkipTest):
            return error
        failure = RuntimeError(f"python {self.name} fails before its tests begin, with {describe(error)}")
        return failure.with_traceback(error.__traceback__)

    def why_no_tests(self) -> str:
        block = MainBlock(self.path)
        if not self.ended_by:
            return block.explain_return(vars(self.module))
        frames = traceback.walk_tb(self.ended_by.__traceback__)
        line = next((line for frame, line in frames if frame.f_globals is vars(self.module)), 0)
        cause = self.ended_by.__context__
        status = int(getattr(self.ended_by, "code", None) or 0)
        return block.explain_exit(line, status) + (f", after {describe(cause)}" if cause else "")
