"""Notes the project's files that tests rewrite, so that the daemon does not take that for an edit from outside.

The catcher's audit hook (daemon/stacks/catcher/writes.c) sees what this process and its forks write, but cannot see
what a command writes. We assume that a command wrote a file if the file changed between the command's start and the end
of the test, and the command, or a script of the project that it runs, names that file.
"""

import contextlib
import importlib
import os
import re
from collections.abc import Iterator
from stat import S_ISREG
from typing import Any

import pytest

from campaignd_plugin import Job

FILE_NAME = re.compile(r"[\w./+-]+")
LONGEST_SCRIPT = 256 << 10


def texts_in(arguments: object) -> Iterator[str]:
    """The strings and paths among the arguments of an audit event. They include the `cwd` of a Popen."""
    if isinstance(arguments, (list, tuple)):
        for argument in arguments:
            yield from texts_in(argument)
    elif isinstance(arguments, (str, bytes, os.PathLike)):
        yield os.fsdecode(arguments)


def files_named(texts: list[str], folders: set[str]) -> dict[str, os.stat_result]:
    names = {name for text in texts for name in (text, *FILE_NAME.findall(text)) if "." in name or "/" in name}
    found = {}
    for path in {os.path.join(folder, name) for folder in folders for name in names}:
        with contextlib.suppress(OSError, ValueError):
            if S_ISREG((status := os.stat(path)).st_mode):
                found[os.path.realpath(path)] = status
    return found


class Rewrites:
    def __init__(self, job: Job) -> None:
        self.root: str = job["project"]
        self.commands: list[tuple[int, bytes, object]] = []
        with contextlib.suppress(ImportError, OSError, AttributeError):
            ctypes: Any = importlib.import_module("ctypes")
            self.library = ctypes.PyDLL(job["catcher"])
            self.library.campaign_watch_writes(
                os.fsencode(self.root), os.fsencode(job["rewritten"]), ctypes.py_object(self.commands)
            )

    def note_writes_of(self, started: int, cwd: str, texts: list[str]) -> None:
        folders = {self.root, cwd, *(path for text in texts if os.path.isdir(path := os.path.join(cwd, text)))}
        files = files_named(texts, folders)
        for path, status in list(files.items()):
            if path.startswith(self.root + "/") and status.st_size <= LONGEST_SCRIPT:
                with contextlib.suppress(OSError, UnicodeError), open(path, encoding="utf-8") as script:
                    files.update(files_named([script.read()], {*folders, os.path.dirname(path)}))
        for path, status in files.items():
            if status.st_ctime_ns >= started:
                self.library.campaign_note_write(os.fsencode(path))

    def note_writes(self) -> None:
        earliest: dict[tuple[bytes, tuple[str, ...]], int] = {}
        # A fixture may have replaced the functions that this calls, and that must not fail a test.
        with contextlib.suppress(Exception):
            while self.commands:
                started, cwd, arguments = self.commands.pop()
                earliest[cwd, tuple(texts_in(arguments))] = started
            for (cwd, texts), started in earliest.items():
                self.note_writes_of(started, os.fsdecode(cwd), list(texts))

    @pytest.hookimpl(tryfirst=True)
    def pytest_collectreport(self) -> None:
        self.note_writes()

    @pytest.hookimpl(trylast=True)
    def pytest_collection_finish(self) -> None:
        self.note_writes()

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_logreport(self, report: Any) -> None:
        if self.commands and report.when == "teardown":
            self.note_writes()

    pytest_sessionfinish = pytest_collection_finish
