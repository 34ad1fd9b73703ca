"""Runs the nodes that the worker leases to it, looking one ahead."""

from __future__ import annotations

import importlib
import resource
import sys
from collections import deque
from typing import Any

import pytest

from campaignd_plugin import Hook, Job
from campaignd_plugin.channel import Channel, unbuffered
from campaignd_plugin.collection import Collection
from campaignd_plugin.ending import Ending
from campaignd_plugin.gpu import sees_no_gpu
from campaignd_plugin.survey import unread_variables
from campaignd_plugin.text import bounded, failure_of, raised, skip_reason


class BeforeOtherLoops:
    """Serves the leases before a plugin's own run loop can take any item. That loop then gets one node at a time."""

    def __init__(self, batch: Batch) -> None:
        self.batch = batch

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_runtestloop(self, session: Any) -> Hook:
        manager = session.config.pluginmanager
        once_only = [plugin for plugin in (self, manager.get_plugin("_cov")) if plugin]
        self.batch.other_loops = manager.subset_hook_caller("pytest_runtestloop", once_only)
        self.batch.serve(session)
        session.items = []
        yield


class Batch:
    def __init__(self, channel: Channel, job: Job, collection: Collection, ending: Ending) -> None:
        self.channel, self.job, self.collection, self.ending = channel, job, collection, ending
        self.items: dict[str, list[Any]] = {}
        self.queue: deque[tuple[int, list[Any], bool]] = deque()
        self.collect_failure: dict[str, str] | None = None
        self.other_loops: Any = None
        self.has_last_lease = self.stopping = self.may_proceed = False
        self.in_node = self.failed = self.proven = self.shared_teardown_failed = False
        self.expected_error = ""
        self.watch_teardowns()
        if "in_company" in job:
            self.watch_expected_failures()

    def watch_teardowns(self) -> None:
        """pytest lays the failed teardown of a wider fixture on whichever test happens to be next to it."""
        fixture_class: Any = importlib.import_module("_pytest.fixtures").FixtureDef
        usual = fixture_class.finish

        def finish(fixture: Any, request: Any) -> None:
            __tracebackhide__ = True
            try:
                usual(fixture, request)
            except BaseException:
                self.shared_teardown_failed |= fixture.scope != "function"
                raise

        fixture_class.finish = finish

    def watch_expected_failures(self) -> None:
        """Company may be why it failed, and for unittest's pytest keeps no trace of how."""
        item_class: Any = importlib.import_module("_pytest.unittest").TestCaseFunction
        usual = item_class.addExpectedFailure

        def add_expected_failure(item: Any, case: Any, excinfo: Any, *args: Any, **kwargs: Any) -> None:
            __tracebackhide__ = True
            self.expected_error = raised(excinfo[1])["message"] if isinstance(excinfo, tuple) else ""
            usual(item, case, excinfo, *args, **kwargs)

        item_class.addExpectedFailure = add_expected_failure

    def pytest_collectreport(self, report: Any) -> None:
        if report.failed and not self.collect_failure:
            self.collect_failure = failure_of(report)

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_collection(self, session: Any) -> Hook:
        yield
        if self.job.get("own_loop"):
            session.config.pluginmanager.register(BeforeOtherLoops(self))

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
        if not self.in_node:
            if report.failed:
                failure = failure_of(report)
                message = bounded(f"a plugin ran {report.nodeid} by itself, and it failed: {failure['message']}")
                self.ending.report(message=message, traceback=failure["traceback"])
        elif report.failed or report.outcome == "rerun":
            self.report_failure(report)
        elif not is_subtest:
            self.proven = True
            if hasattr(report, "wasxfail"):
                outcome = "xpassed" if report.passed else "xfailed"
                message = bounded(report.wasxfail).removeprefix("reason: ")
            else:
                outcome, message = "skipped", skip_reason(report)
            error, self.expected_error = self.expected_error, ""
            if outcome == "xfailed" and "in_company" in self.job and not error:
                error = failure_of(report)["message"]
            self.channel.send("phase", when=report.when, outcome=outcome, message=message, traceback=error)

    def report_failure(self, report: Any) -> None:
        failure = failure_of(report)
        is_shared, self.shared_teardown_failed = self.shared_teardown_failed and report.when != "call", False
        # The node's own failure names the attempt, and a retry may clear that one.
        if is_shared and (self.failed or not report.failed):
            message = f"a fixture's teardown failed: {failure['message']}"
            self.channel.send("session_failure", message=message, traceback=failure["traceback"])
        self.failed = report.failed
        for title, text in report.sections:
            if title == f"Captured log {report.when}":
                self.channel.print(f"--- {title} ---\n{bounded(text)}\n")
        self.channel.send("phase", when=report.when, outcome=report.outcome, shared=is_shared, **failure)

    def take_orders(self, wait: bool) -> None:
        for order in self.channel.receive(wait):
            self.stopping |= order["type"] == "stop"
            self.may_proceed |= order["type"] == "proceed"
            if order["type"] == "lease" and not self.has_last_lease:
                self.take_lease(order)

    def take_lease(self, lease: dict[str, Any]) -> None:
        self.has_last_lease = lease["last"]
        for key, nodeid, careful in lease["nodes"]:
            if nodeid in self.items:
                self.queue.append((key, self.items[nodeid], careful))
            elif lease["may_widen"]:
                self.has_last_lease = True
                self.channel.send("widen")
                return
            else:
                self.report_vanished(key, nodeid)

    def report_vanished(self, key: int, nodeid: str) -> None:
        stem = nodeid.split("[")[0] + "["
        similar = [other for other in self.items if other.startswith(stem)][:3] if "[" in nodeid else []
        hint = f"; it has {', '.join(similar)}" if similar else ""
        self.channel.send("vanished", key=key, message=f"pytest no longer collects this id{hint}")

    def await_proceed(self) -> None:
        while not self.may_proceed and (self.in_node or not self.stopping):
            self.take_orders(wait=True)
        self.may_proceed = False

    def run_items(self, items: list[Any]) -> None:
        """An id is nearly always one item, but pytest does not promise it."""
        for item, following in zip(items, [*items[1:], self.queue[0][1][0] if self.queue else None]):
            item.config.hook.pytest_runtest_protocol(
                item=item, nextitem=item.parent if following is item else following
            )

    def run_node(self, key: int, items: list[Any], careful: bool) -> None:
        self.in_node = True
        self.channel.send("start", key=key, careful=careful)
        if careful:
            self.await_proceed()
        self.failed = self.proven = self.shared_teardown_failed = False
        streams = sys.stdout, sys.stderr
        began = self.channel.now()
        try:
            if self.other_loops:
                items[0].session.items = list(items)
                self.other_loops(session=items[0].session)
            else:
                self.run_items(items)
        except BaseException as error:  # pytest.exit, KeyboardInterrupt, or a broken plugin
            self.channel.repair()
            self.channel.send("phase", when="call", outcome="failed", **raised(error))
            self.failed = self.stopping = True
        duration = self.channel.now() - began
        self.in_node = False
        self.channel.repair()
        self.restore_streams(*streams)
        if names := self.job.pop("survey", None):
            self.channel.send("surveying")
            self.channel.send("unread", unread=unread_variables(names))
        after = self.job["after_failure"] if self.failed or not self.proven else "go"
        self.stopping |= after == "stop"
        waits = after == "ask" and not self.stopping
        self.channel.send_with_output("end", duration=duration, proven=self.proven, waits=waits)
        if waits:
            self.await_proceed()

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

    def serve(self, session: Any) -> None:
        self.channel.repair()
        if self.collect_failure:
            self.channel.send_with_output(
                "uncollectable", file=self.job.get("file"), fatal=True, **self.collect_failure
            )
            self.channel.exit(1)
        for item in session.items:
            self.items.setdefault(self.collection.identify(item)[1], []).append(item)
        self.channel.arm_stack_dumps()
        memory = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024
        marks = self.collection.marks.get(self.job.get("file") or "")
        self.channel.send_with_output(
            "ready", count=len(self.items), memory=memory, marks=marks, sees_no_gpu=sees_no_gpu(self.job)
        )
        self.run_leases()
        self.ending.begin(session)

    def pytest_runtestloop(self, session: Any) -> bool:
        if self.other_loops:
            self.run_items(session.items)
        else:
            self.serve(session)
        return True
