"""Adapts or refuses those options of pytest that assume a single process, or that a campaign cannot honour."""

import fcntl
import importlib
import os
import shutil
from pathlib import Path
from typing import Any

from campaignd_plugin import Hook, Job, outermost
from campaignd_plugin.choices import Choices
from campaignd_plugin.cov import Cov
from campaignd_plugin.junit import JUnit
from campaignd_plugin.records import Records
from campaignd_plugin.reporters import REPORTERS, Reporters, remove_earlier_reports

# The campaign's slots take the place of xdist, and a file that fails to collect gets a verdict of its own.
OVERRIDES = {"numprocesses": 0, "dist": "no", "distload": False, "tx": [], "continue_on_collection_errors": True}

# These end a session early. That means nothing where a campaign is cut into many sessions.
SESSION_LIMITS = {"maxfail": 0, "session_timeout": float("inf")}

# With these pytest runs no test, or needs a terminal: the flag, and what to do instead.
IMPOSSIBLE = {
    "collectonly": ("--collect-only", "use 'campaign submit --collect-only'"),
    "setupplan": ("--setup-plan", "run pytest itself for that"),
    "setuponly": ("--setup-only", "run pytest itself for that"),
    "looponfail": ("--looponfail", "use 'campaign rerun' after each change"),
    "usepdb": ("--pdb", "debug with the command that 'campaign show' gives for a failed test"),
    "trace": ("--trace", "debug with the command that 'campaign show' gives for a failed test"),
}

# These write files that need a single session: the flag, and the command that gives the same for any campaign.
SESSION_FILES = {
    **{name: (reporter.flag, reporter.alternative) for name, reporter in REPORTERS.items()},
    "store_durations": ("--store-durations", "campaign results --json"),
    "xmlpath_reruns": ("--junit-xml-reruns", "campaign report --format junit"),
}

# What pytest and its plugins clear at the start of a session.
CLEARING = ("cacheclear", "clean_alluredir", "clean_durations")

LOG_FILE_HANDLER: Any = importlib.import_module("_pytest.logging")._FileHandler


def try_lock(folder: Path) -> bool:
    """Locks a folder for as long as this process lives. Returns false if another process has it."""
    try:
        fcntl.flock(os.open(folder, os.O_RDONLY), fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    except OSError:  # a file system without locks
        pass
    return True


class Options:
    def __init__(self, job: Job) -> None:
        self.job, self.records = job, Records(job)
        self.warnings: list[str] = []
        self.refusal = ""
        self.only_collects = bool(job.get("discover")) and not job.get("then_runs")
        self.is_like_pytest = bool(job.get("follows_runner")) and not job.get("is_pytorch")
        # One process at a time runs the tests, so each can take over from the one before it.
        self.is_sequential = self.is_like_pytest and not job.get("several_slots")
        self.is_first_session = self.is_sequential and self.records.starts_campaign
        self.uses_projects_cache = self.is_like_pytest and self.records.counts

    def refuse(self, flag: str, reason: str) -> None:
        """Keeps the first refusal. Discovery reports it and exits before pytest is configured."""
        self.refusal = self.refusal or f"{flag} {reason} (if it is in addopts, '-- -o addopts=' leaves those out)"

    def pytest_addoption(self, pluginmanager: Any) -> None:
        pluginmanager.register(JUnit(self.records, self.job["project"], self.is_first_session))
        pluginmanager.register(Cov(self.records, self.job))
        pluginmanager.register(Choices(self.records, self.uses_projects_cache, self.is_first_session))

    @outermost
    def pytest_load_initial_conftests(self, early_config: Any) -> Hook:
        """A conftest may fail to import, so an earlier run's reports are removed before that."""
        if self.records.starts_campaign:
            remove_earlier_reports(early_config.known_args_namespace)
        yield

    @outermost
    def pytest_cmdline_main(self, config: Any) -> Hook:
        for name, (flag, advice) in IMPOSSIBLE.items():
            if getattr(config.option, name, False) and self.is_like_pytest and self.records.starts_campaign:
                self.refuse(flag, f"cannot be honoured in a campaign: leave it out, and {advice}")
        overrides = {**OVERRIDES, **dict.fromkeys(IMPOSSIBLE, False)}
        if not self.records.starts_campaign:
            overrides.update(dict.fromkeys(CLEARING, False))
        if not self.is_like_pytest:
            overrides.update(SESSION_LIMITS)
            config._inicache["faulthandler_timeout"] = 0
        for name, value in overrides.items():
            if hasattr(config.option, name):
                setattr(config.option, name, value)
        if not self.uses_projects_cache:
            config._inicache["cache_dir"] = os.path.join(self.job["cache"], "pytest")
        self.handle_session_files(config)
        if config.option.basetemp and not self.is_first_session:
            config.option.basetemp = self.own_basetemp(Path(config.option.basetemp).absolute())
        self.share_log_file()
        yield

    def handle_session_files(self, config: Any) -> None:
        if self.records.starts_campaign:
            remove_earlier_reports(config.option)
        asked = [name for name in SESSION_FILES if getattr(config.option, name, None)]
        # A rerun of an imported campaign, for one, does not have the reports of the tests that it leaves out.
        has_all_reports = self.records.run == 1 or (self.records.folder / "reports").is_dir()
        if self.is_sequential and self.records.counts and has_all_reports:
            if active := [REPORTERS[name] for name in asked if name in REPORTERS]:
                config.pluginmanager.register(Reporters(self.records, config, active))
            return
        for name in asked:
            flag, alternative = SESSION_FILES[name]
            if self.is_like_pytest and self.records.starts_campaign:
                self.refuse(flag, f"cannot be honoured on several slots: use one slot, or '{alternative}' in its place")
            setattr(config.option, name, None)
            self.warnings.append(f"{flag} is ignored, since no process runs every test: use '{alternative}'")

    def own_basetemp(self, shared: Path) -> str:
        """pytest empties --basetemp at each start, so each process gets a subfolder. Discovery removes unused ones."""
        for old in shared.glob("campaign-*") if self.job.get("discover") else []:
            if try_lock(old):
                shutil.rmtree(old, ignore_errors=True)
        own = shared / f"campaign-{self.records.process}"
        if not self.only_collects:
            own.mkdir(parents=True, exist_ok=True)
            try_lock(own)
        return str(own / "tmp")

    def share_log_file(self) -> None:
        """All processes append to pytest's log file, and only the first empties it. pytest 7 has no option for it."""
        usual, records = LOG_FILE_HANDLER.__init__, self.records

        def open_to_append(self: Any, path: str, mode: str = "a", **kwargs: Any) -> None:
            if records.starts_campaign:
                open(path, mode).close()
            usual(self, path if records.counts else os.devnull, mode="a", **kwargs)

        LOG_FILE_HANDLER.__init__ = open_to_append

    def pytest_sessionstart(self) -> None:
        del LOG_FILE_HANDLER.__init__  # A test may run a pytest of its own in this process.
