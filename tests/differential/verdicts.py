"""What a runner's words mean as campaignd's outcomes, and the comparison of the two sides.

Every deliberate difference between a runner and campaignd is stated here, with its reason. Anything else is a fault.
"""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass

# campaignd exists to go on, so it runs the files that can be collected. pytest does that only when asked to.
PYTEST_OPTIONS = ["--continue-on-collection-errors"]

# The keys are the categories of pytest's summary, and the two cases that the reader tells apart from them.
PYTEST = {
    "passed": "passed",
    "failed": "failed",
    "error": "error",
    "skipped": "skipped",
    "xfailed": "xfailed",
    # It does not fail the run, and campaignd keeps "xpass" as the cause.
    "xpassed": "passed",
    # pytest-timeout can only fail a test, but campaignd has an outcome for a limit that ran out.
    "timeout": "timedout",
    # After -x or pytest.exit(), pytest says nothing of the other tests. campaignd accounts for every test.
    "not run": "missed",
}

# pytest counts a file that skips itself at import as one skip. Such a file has no tests, so campaignd gives it no
# verdict but a note in the report. A note that begins with these words is taken for that skip.
SKIPPED_FILE_NOTE = "skipped at import"

GTEST = {
    "OK": "passed",
    "FAILED": "failed",
    "SKIPPED": "skipped",
    # A disabled test is in no total on either side.
    "disabled": "excluded",
    # GoogleTest calls these tests skipped, or even passed. They never ran, and the program fails because of it.
    "set-up failed": "error",
    # GoogleTest's report calls these completed, although its global set-up asked to skip them and they never ran.
    "set-up skipped": "skipped",
    # After --gtest_fail_fast, GoogleTest calls the other tests skipped. They did not choose that, as with pytest's -x.
    "not run": "missed",
}

CTEST = {
    "Passed": "passed",
    "Failed": "failed",
    "Skipped": "skipped",
    "Timeout": "timedout",
    # A signal ended the test, and campaignd keeps the signal as the cause.
    "Exception": "failed",
    # The program, a required file or a fixture is missing. ctest fails the run, but the test itself did not fail.
    "Not Run": "error",
    # A disabled test is in no total on either side.
    "Not Run (Disabled)": "excluded",
    # After --stop-on-failure, ctest says nothing of the other tests, as with pytest's -x.
    "not run": "missed",
}

# A test has one verdict, but a runner may report on it several times: for its phases, its subtests or its repeats.
# The first of these that occurs is the verdict.
WORST_FIRST = ["timedout", "failed", "error", "xfailed", "skipped", "passed", "missed", "excluded"]


def worst(outcomes: Iterable[str]) -> str:
    return min(outcomes, key=WORST_FIRST.index)


@dataclass
class Result:
    """What one side made of a suite. The verdicts are outcomes by test id; no status means that it never ended."""

    status: int | None
    verdicts: dict[str, str]


def differences(own: Result, ours: Result) -> list[str]:
    """Runners use different numbers for a failure, so exit statuses are compared only as zero or not."""
    found = []
    if own.status is None or ours.status is None or (own.status == 0) != (ours.status == 0):
        theirs, mine = ("none (it hung)" if side.status is None else side.status for side in (own, ours))
        found.append(f"exit status: runner {theirs}, campaign {mine}")
    for test in {**own.verdicts, **ours.verdicts}:
        theirs, mine = (side.verdicts.get(test, "absent") for side in (own, ours))
        if theirs != mine:
            found.append(f"{test!r}: runner {theirs}, campaign {mine}")
    return found
