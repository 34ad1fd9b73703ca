"""A terminal reporter that costs nothing while tests run, and lets hooks be heard at the session's end."""

from __future__ import annotations

import io
from typing import Any

import pytest

from campaignd_plugin.channel import unbuffered

UNHOOKED = ["runtest_logstart", "runtest_logreport", "runtest_logfinish", "runtestloop", "sessionfinish"]


def is_foreign(hook_implementation: Any) -> bool:
    return not hook_implementation.function.__module__.startswith(("_pytest.", "campaignd_plugin."))


class Nowhere(io.StringIO):
    def write(self, text: str) -> int:
        return len(text)


class Tally:
    """Fills the reporter's `stats`, by which hooks judge a session."""

    def __init__(self, reporter: Any) -> None:
        self.reporter = reporter

    def pytest_runtest_logreport(self, report: Any) -> None:
        config = self.reporter.config
        category = config.hook.pytest_report_teststatus(report=report, config=config)[0]
        self.reporter.stats.setdefault(category, []).append(report)


class Terminal:
    reporter: Any = None

    @pytest.hookimpl(trylast=True)
    def pytest_configure(self, config: Any) -> None:
        """Other plugins expect a terminal reporter, so it is replaced by one that writes nowhere."""
        usual = config.pluginmanager.get_plugin("terminalreporter")
        if usual is not None:
            unhooked = {f"pytest_{name}": None for name in [*UNHOOKED, "terminal_summary"]}
            self.reporter = type("QuietReporter", (type(usual),), unhooked)(config, Nowhere())
            config.pluginmanager.unregister(usual)
            config.pluginmanager.register(self.reporter, "terminalreporter")

    def pytest_collection_finish(self, session: Any) -> None:
        hook = session.config.hook
        endings = (hook.pytest_sessionfinish, hook.pytest_terminal_summary, hook.pytest_unconfigure)
        if self.reporter and any(is_foreign(one) for ending in endings for one in ending.get_hookimpls()):
            session.config.pluginmanager.register(Tally(self.reporter))

    def speak_up(self) -> None:
        if self.reporter:
            self.reporter._tw._file = unbuffered(1)

    @pytest.hookimpl(trylast=True)
    def pytest_sessionfinish(self, session: Any, exitstatus: int) -> None:
        if self.reporter and not self.reporter.no_summary:
            config = session.config
            config.hook.pytest_terminal_summary(terminalreporter=self.reporter, exitstatus=exitstatus, config=config)
