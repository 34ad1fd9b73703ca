"""Replaces pytest's terminal reporter and its capture, since the worker takes the output.

Our reporter does nothing while tests run, and prints what the project's hooks write at the session's end.
"""

import importlib
import io
import sys
from typing import Any

import pytest

from campaignd_plugin import Hook, Job, outermost
from campaignd_plugin.channel import unbuffered
from campaignd_plugin.text import LONGEST_TEXT

UNHOOKED = ["runtest_logstart", "runtest_logreport", "runtest_logfinish", "runtestloop", "sessionfinish"]


def is_foreign(hook_implementation: Any) -> bool:
    return not hook_implementation.function.__module__.startswith(("_pytest.", "campaignd_plugin."))


class NullStream(io.StringIO):
    def write(self, text: str) -> int:
        return len(text)


class StatsCollector:
    """Fills the reporter's `stats`, which a project's hooks may read at the session's end."""

    def __init__(self, reporter: Any) -> None:
        self.reporter = reporter

    def pytest_runtest_logreport(self, report: Any) -> None:
        config = self.reporter.config
        category = config.hook.pytest_report_teststatus(report=report, config=config)[0]
        self.reporter.stats.setdefault(category, []).append(report)


class Terminal:
    def __init__(self, job: Job) -> None:
        self.job = job
        self.reporter: Any = None
        self.project_captures = False

    @outermost
    def pytest_load_initial_conftests(self, early_config: Any) -> Hook:
        """Capture is the worker's job: pytest's own keeps everything in memory, and loses it in a crash."""
        options = early_config.known_args_namespace
        self.project_captures = getattr(options, "capture", "no") != "no"
        options.capture = "no"
        yield

    @outermost
    def pytest_cmdline_main(self, config: Any) -> Hook:
        config.option.capture = config.option.color = "no"
        yield

    @pytest.hookimpl(trylast=True)
    def pytest_configure(self, config: Any) -> None:
        """Other plugins expect a terminal reporter, so it is replaced by one that writes nowhere."""
        usual = config.pluginmanager.get_plugin("terminalreporter")
        if usual is not None:
            unhooked = {f"pytest_{name}": None for name in [*UNHOOKED, "terminal_summary"]}
            self.reporter = type("QuietReporter", (type(usual),), unhooked)(config, NullStream())
            config.pluginmanager.unregister(usual)
            config.pluginmanager.register(self.reporter, "terminalreporter")

    def pytest_collection_finish(self, session: Any) -> None:
        hook = session.config.hook
        endings = (hook.pytest_sessionfinish, hook.pytest_terminal_summary, hook.pytest_unconfigure)
        if self.reporter and any(is_foreign(one) for ending in endings for one in ending.get_hookimpls()):
            session.config.pluginmanager.register(StatsCollector(self.reporter))
        if self.project_captures and self.job.get("one_process"):
            keep_effects_of_capture(session.config)

    def show_output(self) -> None:
        if self.reporter:
            self.reporter._tw._file = unbuffered(1)

    @pytest.hookimpl(trylast=True)
    def pytest_sessionfinish(self, session: Any, exitstatus: int) -> None:
        if self.reporter and not self.reporter.no_summary:
            config = session.config
            config.hook.pytest_terminal_summary(terminalreporter=self.reporter, exitstatus=exitstatus, config=config)


class RecordedOutput(io.FileIO):
    """Writes straight to a descriptor, and keeps a copy of the start of what it wrote."""

    def __init__(self, fd: int) -> None:
        super().__init__(fd, "w", closefd=False)
        self.copy = bytearray()

    def write(self, data: Any) -> int:
        written = super().write(data)
        if len(self.copy) < LONGEST_TEXT:
            self.copy += bytes(data)[:written]
        return written


class CapturedSections:
    """Gives reports the `capstdout` and `capstderr` that a project's hooks may judge a test by."""

    def __init__(self) -> None:
        self.outputs = {"stdout": RecordedOutput(1), "stderr": RecordedOutput(2)}
        for name, output in self.outputs.items():
            setattr(sys, name, io.TextIOWrapper(output, "utf-8", "backslashreplace", write_through=True))

    def record(self, item: Any, when: str) -> Hook:
        yield
        for name, output in self.outputs.items():
            item.add_report_section(when, name, output.copy.decode(errors="replace"))
            output.copy.clear()

    @pytest.hookimpl(hookwrapper=True)
    def pytest_runtest_setup(self, item: Any) -> Hook:
        yield from self.record(item, "setup")

    @pytest.hookimpl(hookwrapper=True)
    def pytest_runtest_call(self, item: Any) -> Hook:
        yield from self.record(item, "call")

    @pytest.hookimpl(hookwrapper=True)
    def pytest_runtest_teardown(self, item: Any) -> Hook:
        yield from self.record(item, "teardown")


def keep_effects_of_capture(config: Any) -> None:
    """Imitates what tests and hooks can see of pytest's capture: a stdin that fails, and captured sections."""
    sys.stdin = importlib.import_module("_pytest.capture").DontReadFromInput()
    readers = (config.hook.pytest_runtest_makereport, config.hook.pytest_runtest_logreport)
    is_ours = all(type(getattr(stream, "buffer", None)) is io.FileIO for stream in (sys.stdout, sys.stderr))
    if is_ours and any(is_foreign(one) for reader in readers for one in reader.get_hookimpls()):
        config.pluginmanager.register(CapturedSections())
