"""pytest's options that would choose nodes behind the campaign's back, or that assume a single process."""

from __future__ import annotations

import contextlib
import fcntl
import os
import shutil
from pathlib import Path
from typing import Any

import pytest

from campaignd_plugin import Hook, Job

OVERRIDES = {
    "collectonly": False,
    "setuponly": False,
    "setupplan": False,
    "usepdb": False,
    "trace": False,
    "lf": False,
    "failedfirst": False,
    "newfirst": False,
    "stepwise": False,
    "stepwise_skip": False,
    "continue_on_collection_errors": True,
    "numprocesses": 0,
    "dist": "no",
    "distload": False,
    "tx": [],
    "looponfail": False,
    "cacheclear": False,
    "clean_alluredir": False,
}

# These end a session early. That means nothing where a campaign is cut into many sessions.
SESSION_LIMITS = {"maxfail": 0, "session_timeout": float("inf")}

# Files that each process would write over the last one's: the option, and what gives the same for the whole campaign.
WHOLE_FILES = {
    "xmlpath": ("--junitxml", "campaign report --format junit"),
    "xmlpath_reruns": ("--junit-xml-reruns", "campaign report --format junit"),
    "htmlpath": ("--html", "campaign report --format html"),
    "json_report": ("--json-report", "campaign report --format json"),
    "csv_path": ("--csv", "campaign report --format csv"),
    "report_log": ("--report-log", "campaign export"),
    "store_durations": ("--store-durations", "campaign results --json"),
}


def hold(folder: Path) -> bool:
    """Locks a folder for as long as this process lives."""
    try:
        fcntl.flock(os.open(folder, os.O_RDONLY), fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    except OSError:  # a file system without locks
        pass
    return True


class Options:
    def __init__(self, job: Job) -> None:
        self.job = job
        self.is_like_pytest = bool(job.get("follows_runner")) and not job.get("is_pytorch")
        self.only_collects = bool(job.get("discover")) and not job.get("then_runs")
        self.warnings: list[str] = []
        self.requests: dict[str, Any] = {}
        # It names this process among all that share the project's folder.
        self.name = f"{job['run']}-{os.urandom(4).hex()}"

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_load_initial_conftests(self, early_config: Any) -> Hook:
        """pytest-cov starts here. A process's own figure means nothing, so it neither reports nor fails on it."""
        early = early_config.known_args_namespace
        if getattr(early, "cov_source", None) and not early.no_cov:
            early.cov_report, early.cov_fail_under = {"": None}, 0
            stem = os.path.join(self.job["root"], os.environ.get("COVERAGE_FILE", ".coverage"))
            os.environ["COVERAGE_FILE"] = f"{stem}.{self.name}"
            self.warnings.append(
                "--cov makes no report, and --cov-fail-under is not checked, since no process runs every test: "
                f"at the end, run 'coverage combine {stem}.{self.job['run']}-*' and then 'coverage report'"
            )
        yield

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_cmdline_main(self, config: Any) -> Hook:
        for name, value in (OVERRIDES if self.is_like_pytest else {**OVERRIDES, **SESSION_LIMITS}).items():
            if hasattr(config.option, name):
                setattr(config.option, name, value)
        # These two have no option that works whether or not their plugin is loaded.
        config._inicache["cache_dir"] = os.path.join(self.job["cache"], "pytest")
        config._inicache["faulthandler_timeout"] = 0
        for name, (flag, alternative) in WHOLE_FILES.items():
            if getattr(config.option, name, None):
                setattr(config.option, name, None)
                self.warnings.append(f"{flag} is ignored, since no process runs every test: use '{alternative}'")
        if config.option.basetemp:
            config.option.basetemp = self.own_basetemp(Path(config.option.basetemp).absolute())
        self.separate_log_file(config)
        yield

    def own_basetemp(self, shared: Path) -> str:
        """pytest empties it at each start. Here discovery does that, to what earlier runs have let go of."""
        for old in shared.glob("campaign-*") if self.job.get("discover") else []:
            if hold(old):
                shutil.rmtree(old, ignore_errors=True)
        own = shared / f"campaign-{self.name}"
        if not self.only_collects:
            own.mkdir(parents=True, exist_ok=True)
            hold(own)
        return str(own / "tmp")

    def separate_log_file(self, config: Any) -> None:
        with contextlib.suppress(ValueError):  # the logging plugin may be off
            if path := config.getoption("log_file") or config.getini("log_file"):
                own = os.path.abspath(f"{path}.{self.name}")
                config.option.log_file = os.devnull if self.only_collects else own
                self.warnings.append(
                    f"pytest's log file is written in parts, one a process: {path}.{self.job['run']}-*"
                )
