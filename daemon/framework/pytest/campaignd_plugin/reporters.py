"""Supports plugins that write one file for a session, by replaying earlier processes' results to a later one.

They all support xdist, and so can work from the serialised reports of another process.
"""

from __future__ import annotations

import os
import shutil
from typing import Any, NamedTuple

import pytest

from campaignd_plugin import Hook, outermost
from campaignd_plugin.records import Records, remove_stale_file


class Reporter(NamedTuple):
    flag: str
    package: str
    path_option: str
    alternative: str  # the command that gives the same for any campaign


# Each key is the option that turns the plugin on.
REPORTERS = {
    "htmlpath": Reporter("--html", "pytest_html", "htmlpath", "campaign report --format html"),
    "json_report": Reporter("--json-report", "pytest_jsonreport", "json_report_file", "campaign report --format json"),
    "csv_path": Reporter("--csv", "pytest_csv", "csv_path", "campaign report --format csv"),
    "report_log": Reporter("--report-log", "pytest_reportlog", "report_log", "campaign export"),
}
NOT_FINISHED = "its process crashed, or was stopped, before the test had finished"


def path_of(reporter: Reporter, options: Any) -> str:
    return os.path.abspath(os.path.expanduser(os.path.expandvars(str(getattr(options, reporter.path_option)))))


def remove_earlier_reports(options: Any) -> None:
    for name, reporter in REPORTERS.items():
        if getattr(options, name, None):
            remove_stale_file(path_of(reporter, options))


class Reporters:
    def __init__(self, records: Records, config: Any, active: list[Reporter]) -> None:
        self.records, self.config, self.active = records, config, active
        self.ran_here: set[str] = set()
        self.has_replayed = self.replayed_failure = False
        self.log_path = ""
        records.subfolder("reports")
        self.paths = [path_of(reporter, config.option) for reporter in active]
        records.requests.setdefault("reports", []).extend({"path": path, "format": "plugin"} for path in self.paths)
        self.may_have_old_files = not records.starts_campaign
        self.ran_before: set[str] | None = None
        # This plugin empties its file at the start, so a retry that crashes would take the whole log with it.
        if REPORTERS["report_log"] in active and not records.starts_campaign:
            self.log_path = os.path.abspath(config.option.report_log)
            config.option.report_log = str(records.subfolder("unfinished") / os.path.basename(self.log_path))

    def remove_files_that_lack(self, nodeid: str) -> None:
        """Removes an earlier process's files if they lack this test, since after a crash they would look complete."""
        if self.ran_before is None:
            entries = self.records.read("reports")
            self.ran_before = {entry["nodeid"] for entry in entries if entry.get("run") == self.records.run}
        if nodeid not in self.ran_before:
            self.may_have_old_files = False
            for path in self.paths:
                remove_stale_file(path)

    def pytest_runtest_logstart(self, nodeid: str, location: object) -> None:
        if self.may_have_old_files:
            self.remove_files_that_lack(nodeid)
        self.ran_here.add(nodeid)
        self.records.append("reports", {"nodeid": nodeid, "location": location, "run": self.records.run})

    @pytest.hookimpl(trylast=True)
    def pytest_runtest_logreport(self, report: Any) -> None:
        data = self.config.hook.pytest_report_to_serializable(config=self.config, report=report)
        self.records.append("reports", {"nodeid": report.nodeid, "report": data})

    def earlier_reports(self) -> list[Any]:
        """Returns the reports of the latest attempt of each test that this process has not run."""
        attempts: dict[str, tuple[Any, list[Any]]] = {}
        for entry in self.records.read("reports"):
            if "location" in entry:
                attempts[entry["nodeid"]] = tuple(entry["location"]), []
            elif entry["nodeid"] in attempts:
                attempts[entry["nodeid"]][1].append(entry["report"])
        reports = []
        for nodeid, (location, phases) in attempts.items():
            if nodeid not in self.ran_here:
                for data in phases:
                    reports.append(self.config.hook.pytest_report_from_serializable(config=self.config, data=data))
                done = {data["when"] for data in phases}
                if "teardown" not in done and "call" not in done:
                    reports.append(pytest.TestReport(nodeid, location, {}, "failed", NOT_FINISHED, "call"))
                    reports.append(pytest.TestReport(nodeid, location, {}, "passed", None, "teardown"))
                elif "teardown" not in done:
                    reports.append(pytest.TestReport(nodeid, location, {}, "failed", NOT_FINISHED, "teardown"))
        return reports

    @outermost
    def pytest_sessionfinish(self) -> Hook:
        packages = {reporter.package for reporter in self.active}
        manager = self.config.pluginmanager
        others = [one for one in manager.get_plugins() if type(one).__module__.split(".")[0] not in packages]
        log_report = manager.subset_hook_caller("pytest_runtest_logreport", others)
        for report in self.earlier_reports():
            self.replayed_failure |= report.failed
            log_report(report=report)
        self.has_replayed = True
        log = getattr(self.config, "_report_log_plugin", None)
        if log and self.replayed_failure:
            write = log._write_json_data
            log._write_json_data = lambda line: write(
                {**line, "exitstatus": 1} if line.get("exitstatus") == 0 else line
            )
        yield

    @pytest.hookimpl(trylast=True)
    def pytest_unconfigure(self) -> None:
        if self.log_path and self.has_replayed:
            os.makedirs(os.path.dirname(self.log_path), exist_ok=True)
            shutil.copyfile(self.config.option.report_log, self.log_path)

    @pytest.hookimpl(optionalhook=True)
    def pytest_json_modifyreport(self, json_report: dict[str, Any]) -> None:
        if self.replayed_failure and not json_report["exitcode"]:
            json_report["exitcode"] = int(pytest.ExitCode.TESTS_FAILED)
