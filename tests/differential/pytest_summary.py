"""A pytest plugin that writes pytest's own summary as JSON, since its JUnit file does not keep the tests' ids."""

from __future__ import annotations

import json
from typing import Any

collected: list[str] = []


def pytest_addoption(parser: Any) -> None:
    parser.addoption("--summary-json")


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
    with open(config.getoption("--summary-json"), "w") as out:
        json.dump({"collected": collected, "reports": reports}, out)
