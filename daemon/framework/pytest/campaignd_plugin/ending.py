"""Ends a batch's pytest session, and reports the failures that belong to no test."""

from __future__ import annotations

import gc
import sys
from typing import Any

import pytest
from pytest import ExitCode

from campaignd_plugin import Hook, outermost
from campaignd_plugin.channel import Channel
from campaignd_plugin.terminal import Terminal
from campaignd_plugin.text import bounded, raised


class Untouched(int):
    """An exit status that shows whether a hook has set it again, even to the same number."""


def makes_warnings_errors(config: Any) -> bool:
    filters = [*config.getini("filterwarnings"), *(config.getoption("pythonwarnings") or ()), *sys.warnoptions]
    # Python adds a filter for -bb, which cannot turn pytest's warnings of unraisable exceptions into errors.
    return any(text.lstrip().startswith("e") and text != "error::BytesWarning" for text in filters)


def stop_reason(session: Any) -> str:
    """Why pytest's own loop would run no more tests: -x, a session's timeout, or a hook."""
    reason = session.shouldfail or session.shouldstop
    return reason if isinstance(reason, str) else "a hook stopped the session" if reason else ""


class SessionEnd:
    def __init__(self, channel: Channel, terminal: Terminal) -> None:
        self.channel, self.terminal = channel, terminal
        self.session: Any = None
        self.test_failures = 0

    def report(self, **failure: object) -> None:
        """Without a message, the worker uses what was printed since the last test."""
        self.channel.repair()
        self.channel.send_with_output("session_failure", **failure)

    def begin(self, session: Any) -> None:
        self.session, self.test_failures = session, session.testsfailed
        self.channel.send("closing")
        self.terminal.show_output()
        try:
            # After an early stop, fixtures are still set up for a test that will not run.
            session._setupstate.teardown_exact(None)
        except (pytest.skip.Exception, pytest.xfail.Exception):
            pass
        except BaseException as error:
            failure = raised(error)
            self.report(message=f"a fixture's teardown failed: {failure['message']}", traceback=failure["traceback"])
        if not makes_warnings_errors(session.config):
            gc.freeze()  # pytest 8.4 and later would search the whole heap five times, for warnings that nobody reads

    @outermost
    def pytest_sessionfinish(self, session: Any) -> Hook:
        session.exitstatus = Untouched(session.exitstatus)
        yield

    def finish(self, status: int, error: BaseException | None) -> None:
        session = self.session
        # The failures that reached --maxfail are already reported as their tests', and a retry may clear them.
        reached_maxfail = 0 < (session.config.getoption("maxfail", 0) or 0) <= self.test_failures
        reason = "" if reached_maxfail else stop_reason(session)
        was_set = not isinstance(session.exitstatus, Untouched) or session.testsfailed > self.test_failures
        usual = (ExitCode.OK, ExitCode.NO_TESTS_COLLECTED, ExitCode.TESTS_FAILED if self.test_failures else None)
        if error:
            self.report(**raised(error))
        elif reason:
            self.report(message=bounded(reason))
        elif status and was_set and self.test_failures:  # A hook may only have changed the status for failed tests.
            self.report(status=status, if_said=True)
        elif status not in usual:
            self.report(status=status)
        self.channel.repair()
        self.channel.send("done", status=status)
