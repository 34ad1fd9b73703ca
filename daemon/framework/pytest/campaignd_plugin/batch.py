"""Runs the tests that the worker leases to this process. pytest must know the next test, so we stay one ahead."""

from __future__ import annotations

import importlib
import resource
import sys
from collections import deque
from typing import Any, NamedTuple

import pytest

from campaignd_plugin import Hook, Job, outermost
from campaignd_plugin.channel import Channel, unbuffered
from campaignd_plugin.collection import Collection
from campaignd_plugin.ending import SessionEnd, stop_reason
from campaignd_plugin.gpu import sees_no_gpu
from campaignd_plugin.survey import unread_variables
from campaignd_plugin.text import bounded, failure_of, raised, skip_reason

# How long after pytest-timeout's alarm the worker steps in. The alarm cannot interrupt native code.
ALARM_GRACE = 5


class Lease(NamedTuple):
    key: int
    items: list[Any]
    timeout: float
    sync_start: bool  # The test must not begin until the daemon has committed its start.


class BeforeOtherLoops:
    """If another plugin has its own run loop, this takes over before it, and then calls it for one test at a time."""

    def __init__(self, batch: Batch) -> None:
        self.batch = batch

    @outermost
    def pytest_runtestloop(self, session: Any) -> Hook:
        manager = session.config.pluginmanager
        once_only = [plugin for plugin in (self, manager.get_plugin("_cov")) if plugin]
        self.batch.other_loops = manager.subset_hook_caller("pytest_runtestloop", once_only)
        self.batch.serve(session)
        session.items = []
        yield


class Batch:
    def __init__(self, channel: Channel, job: Job, collection: Collection, session_end: SessionEnd) -> None:
        self.channel, self.job, self.collection, self.session_end = channel, job, collection, session_end
        self.items: dict[str, list[Any]] = {}
        self.queue: deque[Lease] = deque()
        self.collect_failures: dict[str, dict[str, str]] = {}
        self.other_loops: Any = None
        self.has_last_lease = self.stopping = self.may_proceed = False
        self.in_test = self.failed = self.has_result = self.shared_teardown_failed = False
        self.expected_error = self.why_pytest_stopped = ""
        self.timeout = 0.0
        self.alarm_is_set = self.limit_is_for_call = False
        self.watch_teardowns()
        if "in_company" in job:
            self.watch_expected_failures()

    def watch_teardowns(self) -> None:
        """Notes when a fixture shared by several tests fails to tear down, which pytest reports as one test's error."""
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
        """Keeps the error of an expected failure in unittest, which pytest drops. A shared GPU may have caused it."""
        item_class: Any = importlib.import_module("_pytest.unittest").TestCaseFunction
        usual = item_class.addExpectedFailure

        def add_expected_failure(item: Any, case: Any, excinfo: Any, *args: Any, **kwargs: Any) -> None:
            __tracebackhide__ = True
            self.expected_error = raised(excinfo[1])["message"] if isinstance(excinfo, tuple) else ""
            usual(item, case, excinfo, *args, **kwargs)

        item_class.addExpectedFailure = add_expected_failure

    def pytest_collectreport(self, report: Any) -> None:
        if report.failed:
            self.collect_failures[report.nodeid.split("::")[0]] = failure_of(report)

    @outermost
    def pytest_collection(self, session: Any) -> Hook:
        yield
        if self.job.get("own_loop"):
            session.config.pluginmanager.register(BeforeOtherLoops(self))

    @pytest.hookimpl(optionalhook=True, tryfirst=True)
    def pytest_timeout_set_timer(self, settings: Any) -> bool | None:
        """The project's limit replaces our default, and gives way only to a shorter one that the user chose.

        Where tests share one process, pytest-timeout's alarm is left to end the test, so that the others keep their
        state. Otherwise the worker ends the process, after it has taken the stacks.
        """
        default = self.job["default_timeout"]
        holds = self.timeout == default or settings.timeout <= self.timeout
        self.alarm_is_set = holds and self.job.get("one_process", False) and settings.method == "signal"
        self.limit_is_for_call = settings.func_only
        self.channel.repair()
        self.channel.send(
            "limit", seconds=settings.timeout, instead_of=default, by_driver=self.alarm_is_set, grace=ALARM_GRACE
        )
        return None if self.alarm_is_set else True

    @pytest.hookimpl(optionalhook=True, tryfirst=True)
    def pytest_timeout_cancel_timer(self) -> None:
        if self.limit_is_for_call:
            self.limit_is_for_call = False
            self.channel.repair()
            self.channel.send("limit_over")

    def pytest_keyboard_interrupt(self) -> None:
        """If the worker sent the interrupt, this makes it wait while the fixtures are torn down."""
        self.channel.repair()
        self.channel.send("interrupted")

    @pytest.hookimpl(trylast=True)
    def pytest_runtest_logreport(self, report: Any) -> None:
        is_subtest = hasattr(report, "context")
        if report.passed and not hasattr(report, "wasxfail"):
            self.has_result |= report.when == "call" and not is_subtest
            return
        self.channel.repair()
        if not self.in_test:
            if report.failed:
                failure = failure_of(report)
                message = bounded(f"a plugin ran {report.nodeid} by itself, and it failed: {failure['message']}")
                self.session_end.report(message=message, traceback=failure["traceback"])
        elif report.failed or report.outcome == "rerun":
            self.report_failure(report)
        elif not is_subtest:
            self.has_result = True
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
        # The attempt shows only the test's own failure, which a retry may clear, so this one is reported apart.
        if is_shared and (self.failed or not report.failed):
            message = f"a fixture's teardown failed: {failure['message']}"
            self.channel.send("session_failure", message=message, traceback=failure["traceback"])
        self.failed = report.failed
        for title, text in report.sections:
            if title == f"Captured log {report.when}":
                self.channel.print(f"--- {title} ---\n{bounded(text)}\n")
        timed_out = self.alarm_is_set and report.failed and failure["message"].startswith("Failed: Timeout")
        outcome = "timedout" if timed_out else report.outcome
        self.channel.send("phase", when=report.when, outcome=outcome, shared=is_shared, **failure)

    def read_orders(self, wait: bool) -> None:
        for order in self.channel.receive(wait):
            self.stopping |= order["type"] == "stop"
            self.may_proceed |= order["type"] == "proceed"
            if order["type"] == "lease" and not self.has_last_lease:
                self.add_leases(order)

    def add_leases(self, lease: dict[str, Any]) -> None:
        self.has_last_lease = lease["last"]
        for key, nodeid, timeout, sync_start in lease["nodes"]:
            if nodeid in self.items:
                self.queue.append(Lease(key, self.items[nodeid], timeout, sync_start))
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
        if failure := self.collect_failures.get(nodeid.split("::")[0]):
            hint = f", since its file now fails: {failure['message']}"
        self.channel.send("vanished", key=key, message=f"pytest no longer collects this id{hint}")

    def await_proceed(self) -> None:
        while not self.may_proceed and (self.in_test or not self.stopping):
            self.read_orders(wait=True)
        self.may_proceed = False

    def run_items(self, items: list[Any]) -> None:
        """An id nearly always has one item, but pytest allows several."""
        for item, following in zip(items, [*items[1:], self.queue[0].items[0] if self.queue else None]):
            item.config.hook.pytest_runtest_protocol(
                item=item, nextitem=item.parent if following is item else following
            )

    def run_test(self, lease: Lease) -> None:
        items, self.timeout, self.in_test = lease.items, lease.timeout, True
        self.channel.send("start", key=lease.key, careful=lease.sync_start)
        if lease.sync_start:
            self.await_proceed()
        self.failed = self.has_result = self.shared_teardown_failed = self.alarm_is_set = False
        streams = sys.stdout, sys.stderr
        began = self.channel.now()
        try:
            if self.other_loops:
                items[0].session.items = list(items)
                self.other_loops(session=items[0].session)
            else:
                self.run_items(items)
        except BaseException as error:  # pytest.exit, KeyboardInterrupt, or a broken plugin
            self.end_session_for(error, items[0].session)
        duration = self.channel.now() - began
        self.in_test = False
        self.channel.repair()
        self.restore_streams(*streams)
        if names := self.job.pop("survey", None):
            self.channel.send("surveying")
            self.channel.send("unread", unread=unread_variables(names))
        after = self.job["after_failure"] if self.failed or not self.has_result else "go"
        self.stopping |= after == "stop"
        waits = after == "ask" and not self.stopping
        self.channel.send_with_output("end", duration=duration, proven=self.has_result, waits=waits)
        if waits:
            self.await_proceed()

    def end_session_for(self, error: BaseException, session: Any) -> None:
        self.channel.repair()
        if isinstance(error, KeyboardInterrupt):
            session.config.hook.pytest_keyboard_interrupt(excinfo=pytest.ExceptionInfo.from_current())
        failure = raised(error)
        self.channel.send("phase", when="call", outcome="failed", **failure)
        self.failed = True
        if self.job.get("one_process"):
            self.why_pytest_stopped = failure["message"]
        else:
            self.stopping = True

    def restore_streams(self, stdout: Any, stderr: Any) -> None:
        """Undoes a test's redirection or closing of its output, as pytest's capture would have."""
        self.channel.restore_output()
        sys.stdout = unbuffered(1) if getattr(stdout, "closed", False) else stdout
        sys.stderr = unbuffered(2) if getattr(stderr, "closed", False) else stderr

    def run_leases(self, session: Any) -> None:
        while True:
            self.read_orders(wait=False)
            while len(self.queue) < 2 and not self.has_last_lease and not self.stopping:
                self.read_orders(wait=True)
            if self.stopping or not self.queue:
                return
            lease = self.queue.popleft()
            if self.job.get("one_process") and (why := self.why_pytest_stopped or stop_reason(session)):
                self.channel.send("vanished", key=lease.key, message=bounded(f"pytest stopped before it: {why}"))
            else:
                self.run_test(lease)

    def serve(self, session: Any) -> None:
        self.channel.repair()
        if self.collect_failures and not self.job.get("together"):
            first = next(iter(self.collect_failures.values()))
            self.channel.send_with_output("uncollectable", file=self.job.get("file"), fatal=True, **first)
            self.channel.exit(1)
        for item in session.items:
            self.items.setdefault(self.collection.identify(item)[1], []).append(item)
        self.channel.arm_stack_dumps()
        memory = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024
        marks = self.collection.marks.get(self.job.get("file") or "")
        is_blind = not self.job.get("discover") and sees_no_gpu(self.job)  # Discovery has just checked this.
        self.channel.send_with_output("ready", memory=memory, marks=marks, sees_no_gpu=is_blind)
        self.run_leases(session)
        self.session_end.begin(session)

    def pytest_runtestloop(self, session: Any) -> bool:
        self.collection.before_first_test(session)
        if self.other_loops:
            self.run_items(session.items)
        else:
            self.serve(session)
        return True
