"""With pytest-cov, each process only measures. combine_coverage.py reports and checks --cov-fail-under at the end."""

import importlib
import json
import os
from collections import defaultdict
from pathlib import Path
from typing import Any

from campaignd_plugin import Hook, Job, outermost
from campaignd_plugin.records import Records


def flush(collector: Any, saved: dict[str, set[Any]]) -> None:
    """Writes what has been measured since the last time, so that a crash does not lose it."""
    # A write takes a millisecond or two, and most tests of a large suite reach no line that is new.
    if all(saved[file].issuperset(lines) for file, lines in collector.data.copy().items()):
        return
    written = {file: lines.copy() for file, lines in collector.data.copy().items() if lines}

    def forget_written() -> None:
        """Replaces coverage's own clearing, which would lose the lines that another thread ran during the write."""
        for file, lines in written.items():
            saved[file].update(lines)
            if isinstance(lines, set):  # It is a dict before coverage 6, and is then just written again.
                collector.data[file].difference_update(lines)

    collector._clear_data = forget_written
    try:
        collector.flush_data()
    finally:
        del collector._clear_data


class Cov:
    def __init__(self, records: Records, job: Job) -> None:
        self.records, self.job = records, job
        self.plugin: Any = None
        self.request: dict[str, Any] = {}
        self.saved: dict[str, set[Any]] = defaultdict(set)
        self.users_variable = os.environ.get("COVERAGE_FILE")

    @outermost
    def pytest_load_initial_conftests(self, early_config: Any) -> Hook:
        """pytest-cov starts to measure in this hook."""
        early = early_config.known_args_namespace
        if getattr(early, "cov_source", None) and not early.no_cov:
            early.numprocesses, early.distload, early.dist = 0, False, "no"
            options = {name: value for name, value in vars(early).items() if name.startswith(("cov_", "no_cov"))}
            options = json.loads(json.dumps(options, default=str))  # Another plugin's options may begin alike.
            whole = importlib.import_module("coverage").Coverage(config_file=early.cov_config, data_suffix=True)
            if self.records.starts_campaign and not early.cov_append:
                whole.erase()
            self.request = {"options": options, "data_file": os.path.abspath(whole.config.data_file)}
            parts = self.records.subfolder("coverage") if self.records.counts else Path(self.job["cache"])
            os.environ["COVERAGE_FILE"] = str(parts / f"run-{self.records.run}.{self.records.process}")
        yield

    def pytest_plugin_registered(self, plugin: Any, manager: Any) -> None:
        if not self.request or plugin is not manager.get_plugin("_cov"):
            return
        self.plugin = plugin
        plugin._should_report = lambda: False
        # pytest-cov has read the variable by now, and tests must see the user's own.
        del os.environ["COVERAGE_FILE"]
        if self.users_variable is not None:
            os.environ["COVERAGE_FILE"] = self.users_variable
        self.records.requests["coverage"] = self.request

    def save(self) -> None:
        if self.plugin and self.records.counts and (collector := self.plugin.cov_controller.cov._collector):
            flush(collector, self.saved)

    @outermost
    def pytest_collection_modifyitems(self) -> Hook:
        """What the imports ran counts too, even in a process that only collects."""
        yield
        self.save()

    def pytest_runtest_logfinish(self) -> None:
        self.save()
