"""A pytest plugin that writes pytest's own summary as JSON, since its JUnit file does not keep the tests' ids."""

from __future__ import annotations

import json
import os
import time
from typing import Any

# run_test.py runs some files several times, and names each pass in this variable.
PYTORCH_PASS = os.environ.get("TEST_REPORT_SOURCE_OVERRIDE", "")

collected: list[str] = []


def pytest_addoption(parser: Any) -> None:
    parser.addoption("--summary-json", help="a file, or a folder in which each process leaves one")


def pytest_collection_finish(session: Any) -> None:
    collected.extend(item.nodeid for item in session.items)


def pytest_unconfigure(config: Any) -> None:
    reports = [
        {
            "id": report.nodeid,
            "category": category,
            "failed": report.failed,
            "subtest": hasattr(report, "context"),
            "message": getattr(getattr(report.longrepr, "reprcrash", None), "message", ""),
        }
        for category, entries in config.pluginmanager.get_plugin("terminalreporter").stats.items()
        for report in entries
        if hasattr(report, "longrepr")
    ]
    path = config.getoption("--summary-json")
    with open(f"{path}/{time.time_ns()}.json" if os.path.isdir(path) else path, "w") as out:
        json.dump({"collected": collected, "reports": reports, "pytorch_pass": PYTORCH_PASS}, out)
