"""Reads verdicts from the runners' own reports, with no code of campaignd's, and spells ids as campaignd does."""

from __future__ import annotations

import json
import re
from collections import defaultdict
from xml.etree import ElementTree

from verdicts import CTEST, GTEST, PYTEST, worst

GTEST_LINE = re.compile(r"\[ +(OK|FAILED|SKIPPED) +\] (.*?)(?:, where .*)? \(\d+ ms\)$", re.M)
CTEST_LINE = re.compile(
    r"^ *(?:\d+/\d+)? +Test +#\d+: (.*) \.+(?:   |[\w ]*\*\*\*)"
    r"(Passed|Failed|Skipped|Timeout|Exception|Not Run \(Disabled\)|Not Run)",
    re.M,
)


def read_pytest(summary: str) -> dict[str, str]:
    """The summary is the file that pytest_summary.py writes."""
    content = json.loads(summary)
    words = defaultdict(list)
    for report in content["reports"]:
        if report["failed"] and re.match(r"Failed: Timeout [>(]", report["message"]):
            words[report["id"]].append("timeout")
        elif report["subtest"]:
            # Only a failure of a subtest says something about the whole test.
            if report["failed"]:
                words[report["id"]].append("failed")
        # A set-up or a teardown that passed has no category, and a try that pytest repeated is not the last word.
        elif report["category"] not in ("", "rerun"):
            words[report["id"]].append(report["category"])
    unrun = dict.fromkeys(content["collected"], PYTEST["not run"])
    return unrun | {test: worst(PYTEST[word] for word in said) for test, said in words.items()}


def has_started(element: ElementTree.Element) -> bool:
    """GoogleTest dates a test or a suite that it never started at the epoch, in local time."""
    return not element.attrib["timestamp"].startswith(("1969", "1970"))


def read_gtest(program: str, report: str, output: str, status: int | None) -> dict[str, str]:
    """The XML report has only the last of several repeats, so the earlier ones are taken from the output."""
    root = ElementTree.fromstring(report)
    # A failure outside all tests is reported as a test with no name.
    failed_globally = root.find("*/testcase[@name='']/failure") is not None
    tests = [case for case in root.iter("testcase") if case.get("name")]
    started = set(filter(has_started, tests))
    started_suites = {suite.get("name") for suite in root.findall("testsuite") if has_started(suite)}
    # Only its set-up can keep a suite that has started from starting any of its tests.
    stopped_suites = started_suites - {case.get("classname") for case in started}
    printed = defaultdict(list)
    for word, name in GTEST_LINE.findall(output):
        printed[name].append(word)

    # Tests of one name are numbered in the order in which they ran, which is the report's.
    named = defaultdict(list)
    for case in tests:
        named[f"{case.get('classname')}.{case.get('name')}"].append(case)

    def word_for(case: ElementTree.Element) -> str:
        if case.get("status") == "notrun":
            return "disabled"
        if case in started:
            if case.find("failure") is not None:
                return "FAILED"
            return "SKIPPED" if case.get("result") == "skipped" else "OK"
        if case.get("classname") in stopped_suites:
            return "set-up failed" if status else "set-up skipped"
        if not started_suites:
            return "set-up failed" if failed_globally else "set-up skipped"
        return "not run"

    verdicts = {}
    for name, namesakes in named.items():
        for number, case in enumerate(namesakes, 1):
            # The output does not say which of several tests of one name it means.
            words = [word_for(case), *(printed[name] if case in started and len(namesakes) == 1 else [])]
            test = f"{program}::{name}" + (f"#{number}" if number > 1 else "")
            verdicts[test] = worst(GTEST[word] for word in words)
    return verdicts


def read_ctest(listing: str, output: str) -> dict[str, str]:
    """ctest's JUnit file does not tell a timeout from a failure, so this reads the line that it prints for each test.

    Under --repeat a test has several lines, and ctest goes by the last.
    """
    words = {}
    for test in json.loads(listing)["tests"]:
        # If ctest stops before it comes to a disabled test, only its listing says that the test is disabled.
        is_disabled = {"name": "DISABLED", "value": True} in test.get("properties", [])
        words[test["name"]] = "Not Run (Disabled)" if is_disabled else "not run"
    words.update(CTEST_LINE.findall(output))
    return {f"ctest::{name}": CTEST[word] for name, word in words.items()}
