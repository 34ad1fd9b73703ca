"""For `audit --skipped`: lifts the skips in the source whose reason matches, and finds the tests that they skip.

pytest's marks are taken off the collected tests. Decorators must be caught when they are applied; lifting.py does that.
"""

from __future__ import annotations

import contextlib
import importlib
import re
import unittest
from collections.abc import Iterator
from typing import Any

import pytest

from campaignd_plugin import AfterImport, Hook, Job
from campaignd_plugin.channel import Channel
from campaignd_plugin.collection import Collection, LiftedSkip
from campaignd_plugin.lifting import Lifter, Place, place_of_caller, place_of_use
from campaignd_plugin.text import bounded, clean, skip_reason

SKIP_MARKS = ("skip", "skipif")


def reason_of_mark(item: Any, mark: Any) -> str | None:
    """Returns None if the mark does not skip the test. pytest itself reports a mark that is malformed."""
    skipping: Any = importlib.import_module("_pytest.skipping")
    with contextlib.suppress(Exception, pytest.fail.Exception):
        if mark.name == "skip":
            return str(skipping.Skip(*mark.args, **mark.kwargs).reason)
        conditions = (mark.kwargs["condition"],) if "condition" in mark.kwargs else mark.args
        if not conditions:
            return str(mark.kwargs.get("reason", ""))
        for condition in conditions:
            is_true, reason = skipping.evaluate_condition(item, mark, condition)
            if is_true:
                return str(reason)
    return None


def is_unplaced_skip(decorator: Any) -> bool:
    """Whether it looks like skipCUDAIfRocm. What unittest.skip returns is either not lifted, or knows its place."""
    name = getattr(decorator, "__qualname__", type(decorator).__name__)
    return "skip" in name.partition(".")[0].lower() and getattr(decorator, "__module__", "") != "unittest.case"


class Skips:
    def __init__(self, lifter: Lifter, job: Job, collection: Collection, warnings: list[str]) -> None:
        self.lifter, self.collection, self.warnings = lifter, collection, warnings
        self.is_discovery = bool(job.get("discover"))
        # Marks cannot be hashed. Each is kept beside its place, so that no other object gets its id.
        self.places: dict[int, tuple[Any, Place]] = {}
        self.watch_marks()
        AfterImport("torch.testing._internal.common_utils", self.watch_sandcastle_skips)
        AfterImport("torch.testing._internal.opinfo.core", self.watch_opinfo)

    def place_of(self, mark: Any) -> Place | None:
        return self.places[id(mark)][1] if id(mark) in self.places else None

    def watch_marks(self) -> None:
        """A mark does not know where it was written. Each use gets a copy of it, since it may be put on many tests."""
        decorator_class: Any = pytest.MarkDecorator
        usual = decorator_class.__call__

        def call(decorator: Any, /, *args: Any, **kwargs: Any) -> Any:
            if decorator.name not in SKIP_MARKS:
                return usual(decorator, *args, **kwargs)
            copy = decorator.with_args()
            result = usual(copy, *args, **kwargs)
            if isinstance(result, decorator_class):
                self.places[id(result.mark)] = (result.mark, place_of_caller())
            else:
                self.places[id(copy.mark)] = (copy.mark, place_of_use(self.place_of(decorator.mark)))
            return result

        decorator_class.__call__ = call

    def watch_sandcastle_skips(self, helpers: Any) -> None:
        """These two set unittest's attributes themselves, so the reason of one would hide that of another."""
        lifter, usual, usual_if = (
            self.lifter,
            helpers.skip_but_pass_in_sandcastle,
            helpers.skip_but_pass_in_sandcastle_if,
        )

        def skip(reason: str) -> Any:
            return lifter.skip(reason) if lifter.matches(reason) else usual(reason)

        def skip_if(condition: object, reason: str) -> Any:
            return lifter.skip(reason) if condition and lifter.matches(reason) else usual_if(condition, reason)

        helpers.skip_but_pass_in_sandcastle, helpers.skip_but_pass_in_sandcastle_if = skip, skip_if

    def watch_opinfo(self, core: Any) -> None:
        """An operator's decorators are applied far from the list that names them, and that is the place to report."""

        def watch(info_class: Any) -> None:
            usual = info_class.__init__

            def init(info: Any, *args: Any, **kwargs: Any) -> None:
                usual(info, *args, **kwargs)
                info.decorators = type(info.decorators)(
                    self.lifter.listed_here(each) if is_unplaced_skip(each) else each for each in info.decorators
                )

            info_class.__init__ = self.lifter.usual_update_wrapper(init, usual)

        watch(core.DecorateInfo)
        watch(core.OpInfo)

    def matching_marks(self, item: Any) -> Iterator[tuple[Any, Any, str]]:
        for node, mark in item.iter_markers_with_node():
            reason = reason_of_mark(item, mark) if mark.name in SKIP_MARKS else None
            if reason is not None and self.lifter.matches(reason):
                yield node, mark, reason

    def lifted_decorators(self, item: Any) -> Iterator[tuple[Place, str]]:
        """No test has been set up yet, so a decorator that looks at `self` is given an instance without any state."""
        if not isinstance(item, pytest.Function):
            return
        owner: Any = item.cls
        decorated = [item.obj]
        if owner and issubclass(owner, unittest.TestCase):
            decorated += [owner, owner.setUpClass, owner.setUp]
        parameters = item.callspec.params if hasattr(item, "callspec") else {}
        for decorator in (each for part in decorated for each in self.lifter.decorators_of(part)):
            instance = [owner.__new__(owner)] if owner else []
            if (reason := decorator.lifted_reason(*instance, **parameters)) is not None:
                yield decorator.place, reason

    def describe(self, item: Any, place: Place | None, reason: str) -> LiftedSkip:
        """A skip whose place is not known, such as a bare `pytest.mark.skip` on a parameter, gets that of the test."""
        if place and place.file:
            file, line = place.file, place.line
        else:
            path, lines_before, _ = item.reportinfo()
            file, line = str(path), (lines_before or 0) + 1
        return LiftedSkip(self.collection.relative(file) or clean(file), line, bounded(reason))

    @pytest.hookimpl(hookwrapper=True)
    def pytest_collection(self, session: Any) -> Hook:
        yield
        # A mark of a class or a module is shared, so none is removed until all tests have been looked at.
        marks = {item: list(self.matching_marks(item)) for item in session.items}
        for node, mark, _ in (found for of_item in marks.values() for found in of_item):
            node.own_markers[:] = [other for other in node.own_markers if other is not mark]
        if not self.is_discovery:
            return
        self.collection.lifted = {}
        for item, of_item in marks.items():
            found = [*((self.place_of(mark), reason) for _, mark, reason in of_item), *self.lifted_decorators(item)]
            if found:
                self.collection.lifted[item] = [self.describe(item, place, reason) for place, reason in found]

    def pytest_collectreport(self, report: Any) -> None:
        if report.skipped and self.lifter.matches(reason := skip_reason(report)):
            self.warnings.append(f"{report.nodeid} skips itself at import, which cannot be lifted: {reason[:200]}")


def start_lifting(channel: Channel, job: Job) -> Lifter | None:
    """Call this before any of the project is imported. Returns None unless the run is an audit of skips."""
    if job.get("lift_skips") is None:
        return None
    try:
        lifter = Lifter(job["lift_skips"])
    except re.error as error:  # The daemon's check accepts a few things that Python does not have.
        channel.send("uncollectable", file=None, fatal=True, message=f"refused: --skipped is no Python regex: {error}")
        channel.exit(1)
    lifter.install()
    return lifter
