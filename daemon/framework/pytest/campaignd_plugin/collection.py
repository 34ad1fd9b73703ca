"""Collects tests, in the same way for discovery and for a batch.

Both start pytest with the same arguments, so that it finds the same root, configuration and first conftests. A batch
then only leaves out the files and folders that it does not need. Ids are relative to the campaign's folder, whatever
pytest takes as its root.
"""

from __future__ import annotations

import contextlib
import hashlib
import importlib
import os
import types
from collections.abc import Callable, Iterator
from pathlib import Path, PurePath
from typing import Any, NamedTuple

import pytest

from campaignd_plugin import Hook, Job
from campaignd_plugin.text import clean


class LiftedSkip(NamedTuple):
    file: str
    line: int
    reason: str


def file_of(node: Any) -> Any:
    """The test file that a node belongs to; None for the session, a folder or a package."""
    while node is not None and (not isinstance(node, pytest.File) or isinstance(node, pytest.Package)):
        node = node.parent
    return node


def accept_any_path() -> None:
    """pytest reads a bracket or '::' in an argument as part of a test's name, even where it is part of a folder's."""
    main: Any = importlib.import_module("_pytest.main")
    usual = main.resolve_collection_argument

    def resolve(folder: Path, argument: str, *args: Any, **kwargs: Any) -> Any:
        if ("[" in argument or "::" in argument) and os.path.exists(folder / argument):
            return usual(folder / argument, ".", *args, **{**kwargs, "as_pypath": False})
        return usual(folder, argument, *args, **kwargs)

    main.resolve_collection_argument = resolve


class Collection:
    def __init__(self, job: Job) -> None:
        self.root = job["root"]
        self.inside = os.path.join(self.root, "")
        self.label = f"[{job['label']}]" if job.get("label") else ""
        self.named = set(job["paths"])
        self.only = None if job.get("only") is None else set(job["only"])
        self.skipped = set(job["skip"])
        self.skipped_folders = tuple(
            file.removesuffix("conftest.py") for file in self.skipped if os.path.basename(file) == "conftest.py"
        )
        wanted = [PurePath(file) for file in [*(self.only or ()), *job["conftests"]]]
        self.wanted_paths = {str(path) for file in wanted for path in (file, *file.parents)}
        self.around_conftest: Callable[[str], Any] = lambda name: contextlib.nullcontext()
        self.before_first_test: Callable[[Any], None] = lambda session: None
        self.first_conftests: list[str] = []
        self.conftests = self.first_conftests  # those that the collection itself reached, once it has begun
        self.names: dict[Any, str] = {}
        self.as_collected: list[tuple[Any, str, int]] = []
        self.deselected: set[str] = set()
        self.is_selective = False
        self.files_with_deselected: set[str] = set()
        self.marks: dict[str, str] = {}
        # In an audit of skips, discovery reports only these tests, each with the skips that were lifted from it.
        self.lifted: dict[Any, list[LiftedSkip]] | None = None
        accept_any_path()

    def relative(self, path: object) -> str | None:
        whole = str(path)
        return clean(whole[len(self.inside) :]) if whole.startswith(self.inside) else None

    def name_of(self, file: Any) -> str:
        if file not in self.names:
            self.names[file] = self.relative(file.path) or clean(file.nodeid or file.path.name)
        return self.names[file]

    def identify(self, item: Any) -> tuple[str, str]:
        """Returns the item's file and its id. If the file runs once for each of several labels, the id ends in ours."""
        nodeid, file = clean(item.nodeid), file_of(item)
        if file is None:
            return nodeid.split("::")[0] or nodeid, nodeid + self.label
        name = self.name_of(file)
        if name != file.nodeid:
            nodeid = nodeid.replace(f"{clean(file.nodeid)}::", f"{name}::", 1)
        return name, nodeid + self.label

    def is_skipped(self, name: str) -> bool:
        return name in self.skipped or name.startswith(self.skipped_folders)

    def is_wanted(self, name: str) -> bool:
        return (self.only is None or name in self.only) and not self.is_skipped(name)

    def is_unneeded(self, path: object) -> bool:
        name = self.relative(path)
        return bool(name) and (name in self.skipped or (self.only is not None and name not in self.wanted_paths))

    @pytest.hookimpl(tryfirst=True)
    def pytest_load_initial_conftests(self, early_config: Any) -> None:
        """Wraps the import of conftests, which has no hook, so that we can name or skip one that fails."""
        import_conftest = early_config.pluginmanager._importconftest
        seen: set[str] = set()

        def watched(path: Any, *args: Any, **kwargs: Any) -> Any:
            name = clean(os.path.relpath(path, self.root))
            if self.is_skipped(name):
                return types.ModuleType("conftest")
            if name in seen:
                return import_conftest(path, *args, **kwargs)
            seen.add(name)
            self.conftests.append(name)
            with self.around_conftest(name):
                return import_conftest(path, *args, **kwargs)

        early_config.pluginmanager._importconftest = watched

    @contextlib.contextmanager
    def fewer_arguments(self, config: Any) -> Iterator[None]:
        """Hides the paths that this process does not need from pytest, which would scan the folder of each."""

        def can_leave_out(argument: str) -> bool:
            paths = [os.path.normpath(os.path.join(self.root, text)) for text in (argument, argument.split("::")[0])]
            if argument in self.named:  # It need not exist, since a handler makes its file only for its own group.
                return self.is_unneeded(paths[0])
            return self.is_unneeded(next((path for path in paths if os.path.exists(path)), ""))

        usual, config.args = config.args, [argument for argument in config.args if not can_leave_out(argument)]
        yield
        config.args = usual

    @pytest.hookimpl(hookwrapper=True, trylast=True)
    def pytest_collection(self, session: Any) -> Hook:
        self.conftests = []
        for implementation in session.config.hook.pytest_collection_modifyitems.get_hookimpls():
            if implementation.plugin_name in ("main", "mark"):  # --deselect, -k and -m
                implementation.function = self.noting_deselection(implementation)
        # With -x, pytest would stop at a file that fails, and the tests of the later ones would have no name.
        maxfail, session.config.option.maxfail = session.config.option.maxfail, 0
        with self.fewer_arguments(session.config):
            yield
        session.config.option.maxfail = maxfail
        self.compare_with_collected(session.items)

    def pytest_ignore_collect(self, collection_path: Path) -> bool | None:
        # pytest 7 enters a package through its __init__.py.
        return True if collection_path.name != "__init__.py" and self.is_unneeded(collection_path) else None

    @pytest.hookimpl(tryfirst=True)
    def pytest_make_collect_report(self, collector: Any) -> Any:
        file = file_of(collector)
        if file and not self.is_wanted(self.name_of(file)):
            return pytest.CollectReport(collector.nodeid, "passed", None, [])
        return None

    def pytest_itemcollected(self, item: Any) -> None:
        self.as_collected.append((item, item.nodeid, len(item.own_markers)))

    def noting_deselection(self, implementation: Any) -> Callable[..., None]:
        usual, position = implementation.function, implementation.argnames.index("items")

        def select(*args: Any) -> None:
            before = list(args[position])
            usual(*args)
            if len(args[position]) != len(before):
                self.deselected |= {item.nodeid for item in before} - {item.nodeid for item in args[position]}

        return select

    def compare_with_collected(self, items: list[Any]) -> None:
        """Notes the tests that hooks dropped or marked, since a batch that collects fewer files may differ in that."""
        kept = {item.nodeid for item in items}
        marked: dict[str, list[str]] = {}
        for item, nodeid, mark_count in self.as_collected:
            self.is_selective |= nodeid not in kept and nodeid not in self.deselected
            if item.nodeid not in kept:
                self.files_with_deselected.add(self.identify(item)[0])
            if len(item.own_markers) != mark_count and item.nodeid in kept:
                suite, name = self.identify(item)
                marked.setdefault(suite, []).append(f"{name} {[mark.name for mark in item.own_markers]}")
        for suite, lines in marked.items():
            self.marks[suite] = hashlib.sha256(clean("\n".join(sorted(lines))).encode()).hexdigest()[:16]
        self.as_collected, self.deselected = [], set()
