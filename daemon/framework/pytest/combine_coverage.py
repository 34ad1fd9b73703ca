"""Combines what a campaign's processes measured, and has pytest-cov report on it and check --cov-fail-under.

The argument is JSON with the plugin's request (`options`, `data_file`), the `folder` of the processes' data files, the
number of the `run`, whether that `is_whole` or a rerun of some tests, whether the campaign `has_failures`, and the file
for the `table`. The last line printed is the answer: `total`, `floor` and `is_below`, or why it `skipped`.
"""

from __future__ import annotations

import contextlib
import importlib
import json
import os
import shutil
import sys
from collections.abc import Generator
from pathlib import Path
from typing import Any

import pytest


class EmptySession:
    """A session of no tests, in which the project's version of pytest-cov decides as it would have at the end."""

    def __init__(self, request: dict[str, Any]) -> None:
        self.request = request
        self.answer: dict[str, Any] | None = None

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_load_initial_conftests(self, early_config: Any) -> Generator[None, Any, None]:
        vars(early_config.known_args_namespace).update(self.request["options"], cov_append=True)
        yield

    def pytest_collection(self, session: Any) -> bool:
        session.testsfailed = int(self.request["has_failures"])  # for --no-cov-on-fail
        return True

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtestloop(self) -> bool:
        return True

    def pytest_sessionfinish(self, session: Any, exitstatus: int) -> None:
        plugin = session.config.pluginmanager.get_plugin("_cov")
        if exitstatus != pytest.ExitCode.INTERNAL_ERROR:
            is_below = session.testsfailed > self.request["has_failures"]
            self.answer = {"total": plugin.cov_total, "floor": plugin.options.cov_fail_under, "is_below": is_below}


def has_source_changed(part: Path) -> bool:
    data = importlib.import_module("coverage").CoverageData(str(part))
    data.read()
    return any(os.path.exists(file) and os.path.getmtime(file) > part.stat().st_mtime for file in data.measured_files())


def report(request: dict[str, Any], parts: list[Path]) -> dict[str, Any]:
    data_file = Path(request["data_file"])
    data_file.parent.mkdir(parents=True, exist_ok=True)
    if not request["options"]["cov_append"]:
        data_file.unlink(missing_ok=True)
    session = EmptySession(request)
    copies = [Path(f"{data_file}.campaign.{number}") for number in range(len(parts))]
    os.environ.update(COVERAGE_FILE=str(data_file), PYTEST_DISABLE_PLUGIN_AUTOLOAD="1", PYTEST_ADDOPTS="")
    os.environ.pop("PYTEST_PLUGINS", None)
    arguments = ["-q", "-c", os.devnull, "--noconftest", "-p", "no:cacheprovider", "-p", "pytest_cov.plugin"]
    try:
        for part, copy in zip(parts, copies):
            shutil.copyfile(part, copy)
        with open(request["table"], "w", encoding="utf-8") as table, contextlib.redirect_stdout(table):
            pytest.main([*arguments, "--color=no", "--capture=no"], [session])
    finally:
        for copy in copies:
            copy.unlink(missing_ok=True)
    if session.answer is None:
        sys.exit(f"pytest-cov failed: see {request['table']}")
    return session.answer


def combine(request: dict[str, Any]) -> dict[str, Any]:
    """This may be killed and run again, so no process's data is removed before the combined data has been saved."""
    folder, prefix = Path(request["folder"]), f"run-{request['run']}."
    parts = [part for part in sorted(folder.glob("run-*")) if not part.name.endswith("-journal")]
    own = [part for part in parts if part.name.startswith(prefix)]
    earlier = [] if request["is_whole"] else [part for part in parts if part not in own]
    whole = folder / f"{prefix}whole"
    if not request["is_whole"] and not whole.exists() and (not earlier or any(map(has_source_changed, earlier))):
        for part in own:
            part.unlink()
        cause = "the code has changed since the other tests ran" if earlier else "the other tests were not measured"
        return {"skipped": f"{cause}; rerun all tests to have it"}
    if not own and not earlier:
        sys.exit(f"no process left its data in {folder}")
    answer = report(request, [*earlier, *own])
    if os.path.exists(request["data_file"]):
        os.replace(shutil.copyfile(request["data_file"], folder / "next"), whole)
        for part in set(parts) - {whole}:
            part.unlink()
    return answer


if __name__ == "__main__":
    print("\n" + json.dumps(combine(json.loads(sys.argv[1]))))
