"""Watches the ranks that a PyTorch test starts in processes of their own, and tells the worker what becomes of them.

PyTorch reports a crashed rank as a mismatch of exit codes, or not at all, and it ends hung ranks before anything has
looked at their native stacks. worker/rank_watch.c makes the outcome from what we report.
"""

from __future__ import annotations

import contextlib
import faulthandler
import functools
import importlib
import math
import os
import queue
import re
import signal
import sys
import unittest
from datetime import timedelta
from typing import Any

import pytest

from campaignd_plugin import AfterImport, Hook, Job, outermost
from campaignd_plugin.batch import Batch
from campaignd_plugin.channel import Channel

HELPERS = "torch.testing._internal.common_distributed"
BASE_CLASSES = ("MultiProcessTestCase", "MultiProcContinuousTest", "MultiProcContinousTest", "MultiThreadedTestCase")

# Our limit is this many seconds above PyTorch's, which a continuous class may look at only every two minutes.
LIMIT_MARGIN = 150
POLL_SECONDS = 0.1
# When a collective times out, the other ranks that are in it get this long to give up as well.
SECONDS_TO_FOLLOW = 1

# The catcher comes first, as in Channel.catch_crashes. faulthandler also marks the place of the crash in the output.
CATCH_CRASHES = """
import contextlib, faulthandler
with contextlib.suppress(Exception):
    import ctypes
    faulthandler.disable()
    ctypes.CDLL(library).campaign_catch_crashes(keeper)
    faulthandler.enable(all_threads=False)
"""


class CatcherLoader:
    """Unpickling this loads the catcher. A spawned process does that before it imports the test's file."""

    def __init__(self, job: Job) -> None:
        self.variables = {"library": job["catcher"], "keeper": job["keeper"]}

    def __reduce__(self) -> tuple[Any, ...]:
        return exec, (CATCH_CRASHES, self.variables)


class Rank:
    def __init__(self, process: Any) -> None:
        self.process, self.pid = process, process.pid
        self.exit_code: int | None = None
        self.crash_signal = 0
        # In a continuous class, the rank puts its result of each test on a queue.
        self.results: Any = None
        self.has_answered = False

    def owes_result(self) -> bool:
        return not self.has_answered and self.results.empty()


class World:
    """The ranks that were started together: for one test, for a continuous class, or by one call of spawn()."""

    def __init__(self, owner: type | None) -> None:
        self.owner = owner  # the test class, or None for spawn()
        self.ranks: dict[int, Rank] = {}
        self.is_continuous = self.is_given_up = self.is_killed = False

    def collective_timeout(self) -> float:
        timeout = getattr(self.owner, "timeout", None)
        return timeout.total_seconds() if isinstance(timeout, timedelta) else math.inf

    def poll(self) -> None:
        for rank in list(self.ranks.values()):
            with contextlib.suppress(ValueError):  # The test has closed the process object.
                rank.process.is_alive()

    def kill(self) -> None:
        """tearDownClass joins the ranks without a limit, and after a failure some may never leave a collective."""
        self.is_killed = True
        for rank in self.ranks.values():
            with contextlib.suppress(ValueError):
                rank.process.kill()
                rank.process.join(SECONDS_TO_FOLLOW)


def rank_of(process: Any) -> tuple[int, type | None] | None:
    """Returns the number and the test class of a process that is about to start as a rank."""
    target = getattr(process, "_target", None)
    owner = getattr(target, "__self__", None)
    if isinstance(owner, type) and issubclass(owner, unittest.TestCase):
        named = re.fullmatch(r"process (\d+)", process.name)
        return (int(named[1]), owner) if named else None
    if target and target is getattr(sys.modules.get("torch.multiprocessing.spawn"), "_wrap", None):
        return process._args[1], None
    return None


def says_timed_out(result: object) -> bool:
    """Whether a rank's result is an error of a collective or a store that has waited in vain."""
    is_error = isinstance(result, Exception) and not isinstance(result, unittest.SkipTest)
    return is_error and bool(re.search(r"(?i)timed out|\bwait timeout", str(result)))


class Ranks:
    def __init__(self, channel: Channel, job: Job, batch: Batch) -> None:
        self.channel, self.job, self.batch = channel, job, batch
        self.getpid, self.pid = os.getpid, os.getpid()
        self.item: Any = None
        self.case: Any = None  # the item's instance of its TestCase
        self.limit = math.inf  # PyTorch's own, for the present test
        self.world: World | None = None  # that of the present test
        self.latest: World | None = None  # the one whose ranks were started last
        self.starting: set[str] = set()  # the names of the processes that are being started as ranks
        self.wait_began = 0.0  # for the rank of a continuous class whose result is due
        self.last_failure: Any = None
        self.watches_timeouts = False
        if "torch.multiprocessing" in sys.modules:
            self.watch_starts()
        else:
            AfterImport("torch.multiprocessing", lambda module: self.watch_starts())

    def is_in_test(self) -> bool:
        """A forked child of the test has a copy of this object, and must keep off the channel."""
        return self.item is not None and self.getpid() == self.pid

    def send(self, kind: str, **fields: object) -> None:
        self.channel.repair()
        self.channel.send(kind, **fields)

    def watch_starts(self) -> None:
        base: Any = importlib.import_module("multiprocessing.process").BaseProcess
        spawn: Any = importlib.import_module("multiprocessing.spawn")
        usual_start, usual_data = base.start, spawn.get_preparation_data

        @functools.wraps(usual_start)
        def start(process: Any) -> None:
            __tracebackhide__ = True
            found = rank_of(process)
            if not found:
                usual_start(process)
                return
            arguments = process._args  # start() deletes them
            self.starting.add(process.name)
            try:
                usual_start(process)
            finally:
                self.starting.discard(process.name)
            self.add_rank(process, *found, arguments)

        def get_preparation_data(name: str) -> dict[str, Any]:
            return {**usual_data(name), **({"campaignd": CatcherLoader(self.job)} if name in self.starting else {})}

        base.start, spawn.get_preparation_data = start, get_preparation_data

    def add_rank(self, process: Any, number: int, owner: type | None, arguments: tuple[Any, ...]) -> None:
        world = self.latest
        if not world or world.owner is not owner or number in world.ranks:
            world = self.latest = World(owner)
        rank = world.ranks[number] = Rank(process)
        self.watch_exit(world, rank)
        # A rank of a continuous class has two queues: its tests, and then its results.
        queues = [argument for argument in arguments if hasattr(argument, "cancel_join_thread")]
        if hasattr(owner, "poison_pill") and queues:
            world.is_continuous, rank.results = True, queues[-1]
            rank.results.get = functools.partial(self.get_result, world, rank, rank.results.get)
        self.report(world)

    def watch_exit(self, world: World, rank: Rank) -> None:
        """However the test asks whether a process has ended, the answer comes from this method."""
        popen = rank.process._popen
        usual = popen.poll

        def poll(*args: Any) -> int | None:
            code: int | None = usual(*args)
            if code is not None and vars(popen).pop("poll", None):
                rank.crash_signal = -code if self.is_crash(world, code) else 0
                rank.exit_code = code
                if rank.crash_signal and world is self.world:
                    self.report(world)
            return code

        popen.poll = poll

    def is_crash(self, world: World, code: int) -> bool:
        if code >= 0 or -code in (signal.SIGTERM, signal.SIGINT):
            return False
        if -code == signal.SIGKILL:  # Once one rank has failed, this is how the others are ended.
            return not world.is_killed and not any(rank.exit_code for rank in world.ranks.values())
        return True

    def unexpected(self, number: int) -> int:
        """Returns the signal, or 0 if the test has declared that its ranks are to die of it."""
        declared = getattr(self.case, "special_return_code_checks", {})
        test = getattr(getattr(self.case, getattr(self.case, "_testMethodName", ""), None), "__wrapped__", None)
        return 0 if declared and declared.get(test) in (number, -number) else number

    def report(self, world: World) -> None:
        if not self.is_in_test():
            return
        self.world, self.case = world, getattr(self.item, "_testcase", None) or self.case
        # spawn() raises if any rank crashes, and a class with its own check looks at each rank's exit code.
        check = getattr(world.owner, "_check_return_codes", None)
        test_sees_crashes = not world.owner or bool(check and check.__module__ != HELPERS)
        ranks = [
            {"number": number, "pid": rank.pid, "signal": self.unexpected(rank.crash_signal)}
            for number, rank in sorted(world.ranks.items())
        ]
        self.send("ranks", ranks=ranks, test_sees_crashes=test_sees_crashes)

    def report_hang(self, seconds: float) -> None:
        """Returns once the worker has taken the stacks."""
        if self.is_in_test():
            self.send("ranks_hung", seconds=seconds)
            self.batch.await_proceed()

    def get_result(self, world: World, rank: Rank, usual: Any, block: bool = True, timeout: Any = None) -> object:
        """Waits for a rank of a continuous class. PyTorch takes an exception that is returned as the test's failure.

        Left to itself, PyTorch notices a dead rank only after minutes, or in 2.8 never.
        """
        __tracebackhide__ = True
        if not block or not self.is_in_test():
            return usual(block, timeout)
        if world is not self.world:
            self.report(world)
        began = self.channel.now()
        self.wait_began = self.wait_began or began
        while not world.is_given_up:
            with contextlib.suppress(queue.Empty):
                return self.take_result(world, rank, usual(True, POLL_SECONDS))
            world.poll()
            now = self.channel.now()
            for number, other in world.ranks.items():
                if other.exit_code is not None and other.owes_result():
                    world.is_given_up = True
                    # NCCL's watchdog aborts the ranks whose collective has timed out. The one to blame is still there.
                    if now - self.wait_began >= world.collective_timeout():
                        self.report_hang(round(now - self.wait_began))
                    return RuntimeError(f"Rank {number} exited with {other.exit_code} before it had finished the test")
            if timeout is not None and now - began >= timeout:
                if now - self.wait_began >= self.limit:  # PyTorch is about to give up on this rank.
                    world.is_given_up = True
                    self.report_hang(self.limit)
                raise queue.Empty
        # PyTorch would now wait just as long for each of the other ranks, only to discard their results.
        return RuntimeError("The test has already failed")

    def take_result(self, world: World, rank: Rank, result: object) -> object:
        waited, self.wait_began = self.channel.now() - self.wait_began, 0.0
        rank.has_answered = True
        if says_timed_out(result):
            for other in world.ranks.values():
                if not other.has_answered:
                    other.results._poll(SECONDS_TO_FOLLOW)
            world.poll()
            if any(other.exit_code is None and other.owes_result() for other in world.ranks.values()):
                world.is_given_up = True
                self.report_hang(round(waited))
        return result

    def watch_timeouts(self, base: Any) -> None:
        """At its limit, MultiProcessTestCase logs the Python stacks of its ranks, and then ends them."""
        usual = base._get_timedout_process_traceback

        def log_stacks(*args: Any, **kwargs: Any) -> None:
            self.report_hang(self.limit)
            usual(*args, **kwargs)

        base._get_timedout_process_traceback, self.watches_timeouts = log_stacks, True

    def follow_limit(self, item: Any, helpers: Any) -> None:
        self.limit = helpers.get_timeout(item.originalname)
        # A limit that the user has chosen for all tests holds, and so does one that they have lowered for this test.
        if 0 < self.job["default_timeout"] <= self.batch.timeout:
            self.send("limit", at_least=self.limit + LIMIT_MARGIN)
        if not self.watches_timeouts:
            self.watch_timeouts(helpers.MultiProcessTestCase)

    @outermost
    def pytest_runtest_protocol(self, item: Any) -> Hook:
        self.item, self.limit, self.wait_began = item, math.inf, 0.0
        outcome = yield
        if outcome.excinfo and self.world and self.world.is_continuous and self.is_in_test():  # It was interrupted.
            self.world.kill()
        for rank in self.world.ranks.values() if self.world else ():
            rank.has_answered = False
        self.item = self.case = self.world = self.latest = self.last_failure = None

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_setup(self, item: Any) -> None:
        if helpers := sys.modules.get(HELPERS):
            bases = tuple(getattr(helpers, name) for name in BASE_CLASSES if hasattr(helpers, name))
            if issubclass(getattr(item, "cls", None) or object, bases):
                with contextlib.suppress(AttributeError):  # another version of PyTorch
                    self.follow_limit(item, helpers)

    def restart_if_unusable(self, item: Any, report: Any) -> None:
        """After a failure a continuous class skips the rest of its tests, so those need another process."""
        world = self.world if self.world and self.world.is_continuous else None
        is_poisoned = getattr(item.cls, "poison_pill", False) is True
        has_lost_rank = world and any(rank.exit_code is not None for rank in world.ranks.values())
        if not is_poisoned and not has_lost_rank and not report.failed:
            return
        self.batch.stopping = True
        self.send("unusable")
        if world and (is_poisoned or has_lost_rank):
            world.kill()

    @outermost
    def pytest_runtest_makereport(self, item: Any) -> Hook:
        outcome = yield
        if not (self.world or HELPERS in sys.modules) or outcome.excinfo or not self.is_in_test():
            return
        report = outcome.get_result()
        # A plugin that reruns a failed test in this process gets only the skip that the failure has brought about.
        if report.skipped and self.last_failure and "Previous test failed" in str(report.longrepr):
            report.outcome, report.longrepr = "failed", self.last_failure
        if report.failed:
            self.last_failure = report.longrepr
        if self.world:
            self.world.poll()
        if report.when != "teardown" and hasattr(getattr(item, "cls", None), "poison_pill"):
            self.restart_if_unusable(item, report)
        if report.failed and re.search(r"Thread \d+ terminated or timed out", report.longreprtext):
            faulthandler.dump_traceback(2)  # These ranks are threads of this process, and are still where they hung.
        if report.when == "teardown" and self.world and any(rank.crash_signal for rank in self.world.ranks.values()):
            self.send("ranks_crashed")
            self.batch.await_proceed()
