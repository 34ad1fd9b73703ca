"""Turns pytest's reports and Python's exceptions into text for the worker."""

import traceback
from typing import Any

# The worker cuts text to its limits; this only keeps a huge message from being encoded and sent whole.
LONGEST_TEXT = 200_000


def clean(text: str) -> str:
    """Text that any JSON reader takes: no NUL and no lone surrogate."""
    return text.encode("utf-8", "backslashreplace").decode().replace("\0", "\\x00")


def bounded(text: object) -> str:
    whole = str(text)
    if len(whole) > LONGEST_TEXT:
        half = LONGEST_TEXT // 2
        whole = f"{whole[:half]}\n[... {len(whole) - LONGEST_TEXT} characters cut ...]\n{whole[-half:]}"
    return clean(whole)


def doctest_message(lines: list[str]) -> str:
    """pytest lists the docstring, each line numbered, up to the failed example; then comes doctest's own finding."""
    listed = next((at for at, line in enumerate(lines) if not line.startswith(tuple("0123456789?") + ("EXAMPLE",))), 0)
    example = next((line.split(">>>", 1)[1].strip() for line in reversed(lines[:listed]) if ">>>" in line), "")
    finding = "\n".join(lines[listed:]).split("\nTraceback (most recent call last)")[0]
    return f"doctest {example}: {' '.join(finding.split())}"


def message_of(longrepr: Any, text: str) -> str:
    if message := getattr(getattr(longrepr, "reprcrash", None), "message", None):
        return str(message)
    if examples := getattr(longrepr, "reprlocation_lines", None):
        return doctest_message(examples[0][1])
    if problem := getattr(longrepr, "errorstring", None):  # a missing fixture
        return str(problem)
    errors = [line[1:].strip() for line in text.splitlines() if line.startswith("E ") and line[1:].strip()]
    return errors[-1] if errors else text.strip()


def failure_of(report: Any) -> dict[str, str]:
    text = report.longreprtext
    message = message_of(report.longrepr, text) or f"it failed in {report.when}, and pytest gave no reason"
    return {"message": bounded(message), "traceback": bounded(text)}


def raised(error: BaseException) -> dict[str, str]:
    text = "".join(traceback.format_exception(type(error), error, error.__traceback__))
    return {"message": bounded(describe(error)), "traceback": bounded(text)}


def describe(error: BaseException) -> str:
    members = "; ".join(describe(member) for member in getattr(error, "exceptions", ()))
    cause = f"\nCaused by {type(error.__cause__).__name__}: {error.__cause__}" if error.__cause__ else ""
    return members or f"{type(error).__name__}: {error}{cause}"


def skip_reason(report: Any) -> str:
    reason = str(report.longrepr[2] if isinstance(report.longrepr, tuple) else report.longrepr)
    return bounded(reason.removeprefix("Skipped: "))
