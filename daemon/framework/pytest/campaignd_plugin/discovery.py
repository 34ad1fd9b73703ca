"""Finds the tests. The worker is told each file before its import, so that it knows which one crashed or hung."""

from __future__ import annotations

import contextlib
import os
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pytest

from campaignd_plugin import Hook, Job, outermost
from campaignd_plugin.channel import Channel
from campaignd_plugin.collection import Collection, LiftedSkip, file_of
from campaignd_plugin.gpu import sees_no_gpu
from campaignd_plugin.options import Options
from campaignd_plugin.pytorch import test_folder_above
from campaignd_plugin.text import clean, failure_of, raised, skip_reason

TESTS_PER_MESSAGE = 500
CONFIGURATIONS = ("pytest.ini", ".pytest.ini", "pytest.toml", ".pytest.toml", "pyproject.toml", "tox.ini", "setup.cfg")
# With these plugins and marks, a test may rely on those before it.
ORDERING_PLUGINS = ("pytest_dependency", "pytest_depends", "pytest_order", "pytest_ordering", "pytest_steps")
ORDERING_MARKS = {"dependency", "depends", "order"}


class Discovery:
    def __init__(self, channel: Channel, job: Job, collection: Collection, options: Options) -> None:
        self.channel, self.job, self.collection, self.options = channel, job, collection, options
        self.current: str | None = None
        self.files: dict[str, Any] = {}
        self.notes: dict[str, str] = {}
        self.broken: set[str] = set()
        self.items: list[Any] | None = None
        self.lifted: dict[str, list[LiftedSkip]] = {}
        self.ordering = ""
        self.session: Any = None
        collection.around_conftest = self.importing_conftest
        collection.before_first_test = self.pytest_runtestloop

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

    @contextlib.contextmanager
    def importing_conftest(self, name: str) -> Iterator[None]:
        outer = self.current
        self.move_to(name)
        try:
            yield
        except Exception as error:
            self.report_broken(name, raised(error.__cause__ or error), fatal=True)
            self.channel.exit(1)
        self.move_to(outer)

    @pytest.hookimpl(tryfirst=True)
    def pytest_cmdline_main(self) -> None:
        if self.options.refusal:
            self.channel.repair()
            self.channel.send("uncollectable", file=None, fatal=True, message=f"refused: {self.options.refusal}")
            self.channel.exit(1)

    def pytest_collectstart(self, collector: Any) -> None:
        file = file_of(collector)
        name = self.collection.name_of(file) if file else None
        if name and self.collection.is_wanted(name):
            self.files[name] = file
            self.notes.setdefault(name, "no tests")
        self.move_to(name if name in self.notes else None)

    @outermost
    def pytest_make_collect_report(self, collector: Any) -> Hook:
        outcome = yield
        if outcome.excinfo:
            return
        report, file = outcome.get_result(), file_of(collector)
        name = self.collection.name_of(file) if file else clean(report.nodeid)
        if report.failed:
            self.report_broken(name, failure_of(report))
        elif report.skipped and name in self.notes:
            self.notes[name] = f"skipped at import: {skip_reason(report)}"

    @outermost
    def pytest_collection_modifyitems(self) -> Hook:
        self.move_to(None)
        yield

    @outermost
    def pytest_collection(self, session: Any) -> Hook:
        if not (yield).excinfo:
            self.session, self.items = session, list(session.items)

    def pytest_runtestloop(self, session: Any) -> None:
        self.finish(own_loop=len(session.items) < len(self.items or ()))

    @pytest.hookimpl(tryfirst=True)
    def pytest_sessionfinish(self) -> None:
        """We only get to this hook, or the ones below, if another plugin's run loop has taken the place of ours."""
        if self.items is not None:
            self.finish(own_loop=True)

    pytest_runtest_protocol = pytest_runtest_logstart = pytest_runtest_setup = pytest_sessionfinish
    pytest_runtest_makereport = pytest_runtest_logreport = pytest_sessionfinish

    def can_be_named(self, name: str) -> bool:
        """Whether plain pytest, given only the file, would collect it as here."""
        file, collection = self.files[name], self.collection
        root = file.config.rootpath
        below_root = [folder for folder in file.path.parents if root in folder.parents]
        # The first conftests may define options that the user has passed.
        needed = collection.first_conftests if self.job["args"] else []
        return (
            collection.relative(file.path) is not None
            and "[" not in name
            and "::" not in name
            and not any(os.path.exists(folder / ini) for folder in below_root for ini in CONFIGURATIONS)
            and all(name.startswith(path.removesuffix("conftest.py")) or path.startswith("../") for path in needed)
        )

    def traits_of(self, name: str) -> dict[str, object]:
        if name not in self.files:  # A plugin made these tests without a file.
            return {"whole": True, "indirect": True}
        spelling = clean(self.files[name].nodeid)
        traits = {"marks": self.collection.marks.get(name), "indirect": not self.can_be_named(name)}
        traits["has_deselected"] = name in self.collection.files_with_deselected
        renamed = {} if spelling == name else {"as": spelling}
        return {**{key: value for key, value in traits.items() if value}, **renamed}

    def list_suites(self) -> dict[str, dict[str, tuple[int, bool]]]:
        suites: dict[str, dict[str, tuple[int, bool]]] = {file: {} for file in self.notes}
        for position, item in enumerate(self.items or ()):
            suite, nodeid = self.collection.identify(item)
            if self.collection.lifted is not None:
                if item not in self.collection.lifted:
                    self.notes[suite] = "no skip matches"
                    continue
                self.lifted[nodeid] = self.collection.lifted[item]
            marks = {mark.name for mark in item.iter_markers()}
            suites.setdefault(suite, {}).setdefault(nodeid, (position, "serial" in marks))
            if not marks.isdisjoint(ORDERING_MARKS):
                self.ordering = f"tests are marked '{min(marks & ORDERING_MARKS)}'"
        return suites

    def skips_of(self, ids: list[str]) -> list[dict[str, object]]:
        tests: dict[LiftedSkip, list[str]] = {}
        for nodeid in ids:
            for skip in dict.fromkeys(self.lifted.get(nodeid, ())):
                tests.setdefault(skip, []).append(nodeid)
        return [{**skip._asdict(), "tests": skipped} for skip, skipped in tests.items()]

    def send_suite(self, file: str, nodes: dict[str, tuple[int, bool]]) -> None:
        ids, traits = [] if file in self.broken else list(nodes), self.traits_of(file)
        for start in range(0, len(ids) or 1, TESTS_PER_MESSAGE):
            part = ids[start : start + TESTS_PER_MESSAGE]
            self.channel.send(
                "suite",
                file=file,
                nodes=part,
                positions=[nodes[nodeid][0] for nodeid in part] if self.job.get("session") else [],
                serial=[index for index, nodeid in enumerate(part) if nodes[nodeid][1]],
                note=None if ids else self.notes.get(file),
                traits=traits,
                lifted=self.skips_of(part) or None,
            )

    def warn_of_ordering(self) -> None:
        loaded = [f"{name.replace('_', '-')} is loaded" for name in ORDERING_PLUGINS if name in sys.modules]
        if (sign := loaded[0] if loaded else self.ordering) and not self.job.get("like_pytest"):
            self.options.warnings.append(
                f"{sign}, so tests may rely on earlier ones, and be skipped or fail without them: "
                "--on-failure continue keeps the process after a failure, "
                "and --batch-mode session runs all files in one, in pytest's order"
            )

    def end_session(self) -> None:
        """The next process runs the session's hooks again, so what they set up in this one must be undone."""
        config = self.session.config
        with contextlib.suppress(Exception):
            config.hook.pytest_sessionfinish(session=self.session, exitstatus=pytest.ExitCode.OK)
        with contextlib.suppress(Exception):
            config._ensure_unconfigure()

    def finish(self, own_loop: bool) -> None:
        """Sends the tests and exits, or with `then_runs` stays to run them, unless another plugin's loop has them."""
        stays = bool(self.job.get("then_runs")) and not own_loop
        self.session.config.pluginmanager.unregister(self)
        self.collection.around_conftest = lambda name: contextlib.nullcontext()
        self.collection.before_first_test = lambda session: None
        if self.job.get("ends_session") or (self.job.get("then_runs") and not stays):
            self.end_session()
        self.channel.repair()
        for file, nodes in self.list_suites().items():
            self.send_suite(file, nodes)
        self.warn_of_ordering()
        self.channel.send(
            "collected",
            conftests=self.collection.conftests,
            selective=self.collection.is_selective,
            own_loop=own_loop,
            stays=stays,
            sees_no_gpu=sees_no_gpu(self.job),
            test_folder=test_folder_above(Path(str(sys.modules["__main__"].__file__))),
            requests=self.options.records.requests,
            warnings=[clean(warning) for warning in self.options.warnings],
        )
        if not stays:
            self.channel.exit(0)
