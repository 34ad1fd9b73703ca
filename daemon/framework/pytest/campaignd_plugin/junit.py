"""The daemon writes --junitxml's file for the whole campaign. This saves the properties that tests give pytest."""

import importlib
import os
from typing import Any

import pytest

from campaignd_plugin import Hook, outermost
from campaignd_plugin.records import Records, remove_stale_file
from campaignd_plugin.text import clean

USUAL_ATTRIBUTES = {"classname", "name", "time"}


class JUnit:
    def __init__(self, records: Records, root: str, is_first_session: bool) -> None:
        self.records, self.root, self.is_first_session = records, root, is_first_session
        self.writer: Any = None
        self.suite_properties_kept = 0

    def absolute(self, path: str) -> str:
        return os.path.normpath(os.path.join(self.root, os.path.expanduser(os.path.expandvars(path))))

    @outermost
    def pytest_load_initial_conftests(self, early_config: Any) -> Hook:
        """Removes the old file early, since the daemon will not learn its path if a conftest fails to import."""
        path = getattr(early_config.known_args_namespace, "xmlpath", None)
        if path and self.records.starts_campaign:
            remove_stale_file(self.absolute(path))
        yield

    @pytest.hookimpl(tryfirst=True)
    def pytest_sessionstart(self, session: Any) -> None:
        config = session.config
        self.writer = config.stash.get(importlib.import_module("_pytest.junitxml").xml_key, None)
        if not self.writer:
            return
        # PyTorch's files run in test/, but the path was given from the campaign's folder.
        path = self.absolute(config.option.xmlpath or self.writer.logfile)
        if self.records.starts_campaign:
            remove_stale_file(path)
        # The project's hooks may read the file at the session's end, so the first session does write it.
        if not self.is_first_session:
            self.writer.logfile = os.devnull
        report = {"path": path, "format": "junit", "name": self.writer.suite_name, "prefix": self.writer.prefix}
        self.records.requests.setdefault("reports", []).append(report)

    @pytest.hookimpl(trylast=True)
    def pytest_runtest_logreport(self, report: Any) -> None:
        if not (self.writer and self.records.counts and report.when == "teardown"):
            return
        self.keep_suite_properties()
        for reporter in self.writer.node_reporters_ordered[-1:]:
            case = reporter.to_xml()
            properties = [(clean(one.get("name")), clean(one.get("value"))) for one in case.iter("property")]
            if properties or set(case.attrib) - USUAL_ATTRIBUTES:
                attributes = {name: clean(value) for name, value in case.attrib.items() if name != "time"}
                entry = {"nodeid": clean(report.nodeid), "attributes": attributes, "properties": properties}
                self.records.append("junit", entry)

    def keep_suite_properties(self) -> None:
        if new := self.writer.global_properties[self.suite_properties_kept :]:
            self.suite_properties_kept += len(new)
            self.records.append("junit", {"properties": [(clean(name), clean(value)) for name, value in new]})

    @pytest.hookimpl(trylast=True)
    def pytest_sessionfinish(self) -> None:
        if self.writer and self.records.counts:
            self.keep_suite_properties()
