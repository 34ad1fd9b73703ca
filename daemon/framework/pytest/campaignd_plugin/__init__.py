"""Runs pytest for a campaignd worker, either to discover the tests or to run a batch of them.

The worker loads these modules from memory, and docs/internals/worker-protocol.md describes the messages between the
two. They have no dependency but pytest 7 to 9, and run on Python 3.9 and later.
"""

import contextlib
import gc
import sys
from collections.abc import Callable, Generator
from importlib.machinery import PathFinder
from typing import Any

# Nearly all that imports allocate stays alive, pytest's own included, so collecting at the usual pace wastes time.
GC_THRESHOLD_WHILE_IMPORTING = 100_003  # a number that no project would choose
USUAL_GC_THRESHOLD = gc.get_threshold()[0]
gc.set_threshold(GC_THRESHOLD_WHILE_IMPORTING)

import pytest  # noqa: E402

Hook = Generator[None, Any, None]
Job = dict[str, Any]

# Marks a hook that runs before those of all other plugins up to its `yield`, and after them from there on.
outermost = pytest.hookimpl(hookwrapper=True, tryfirst=True)


class AfterImport:
    """Calls `action` on a module once something imports it, so that we need not import it ourselves."""

    def __init__(self, name: str, action: Callable[[Any], None]) -> None:
        self.name, self.action = name, action
        sys.meta_path.insert(0, self)

    def find_spec(self, name: str, path: Any = None, target: object = None) -> Any:
        spec = PathFinder.find_spec(name, path) if name == self.name else None
        if spec and spec.loader:
            loader: Any = spec.loader

            def exec_module(module: object) -> None:
                del loader.exec_module
                loader.exec_module(module)
                # A full disk, or a version that lacks what the action uses, must not fail the import.
                with contextlib.suppress(OSError, AttributeError):
                    self.action(module)

            loader.exec_module = exec_module
        return spec
