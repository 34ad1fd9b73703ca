"""The folder in which a campaign's processes leave what later processes, and the daemon, need from them."""

import contextlib
import json
import os
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from campaignd_plugin import Job


def remove_stale_file(path: str) -> None:
    """An earlier run's report must not pass for this run's. A device such as /dev/null is left alone."""
    if os.path.isfile(path) and not os.path.abspath(path).startswith(("/dev/std", "/dev/fd/", "/proc/")):
        with contextlib.suppress(OSError):  # The same problem is reported when the new file is written.
            os.remove(os.path.realpath(path))


class Records:
    def __init__(self, job: Job) -> None:
        settings = job.get("records") or {}
        self.folder = Path(settings.get("folder") or job["cache"])
        self.run: int = settings.get("run", 0)
        # Trials, diagnostic reruns and --collect-only do not count, and leave the project's files alone.
        self.counts: bool = settings.get("counts", False)
        # This process stands for the start of a plain pytest run, so it clears what pytest clears at its start.
        self.starts_campaign = self.counts and self.run == 1 and bool(job.get("discover"))
        self.process = f"{job['run']}-{os.urandom(4).hex()}"
        self.requests: dict[str, Any] = {}  # What discovery asks the daemon to do when the run ends.
        self.journal_name = f"{time.time_ns()}-{self.process}"

    def subfolder(self, name: str) -> Path:
        path = self.folder / name
        path.mkdir(parents=True, exist_ok=True)
        # On a cluster the folder is in the project, so git must not see it, and the daemon must remove it.
        (self.folder / ".gitignore").write_text("*\n")
        self.requests["has_records"] = True
        return path

    def append(self, journal: str, entry: object) -> None:
        """Adds an entry to this process's own file. That is opened each time, since a test may close any descriptor."""
        path = self.folder / journal / self.journal_name
        if not path.exists():
            self.subfolder(journal)
        with path.open("a", encoding="utf-8") as file:
            file.write(json.dumps(entry, default=str, skipkeys=True) + "\n")

    def read(self, journal: str) -> Iterator[Any]:
        """The entries of all other processes, oldest first. A line that a crash cut short is left out."""
        for path in sorted((self.folder / journal).glob("*")):
            if path.name != self.journal_name:
                with path.open(encoding="utf-8") as file:
                    yield from (json.loads(line) for line in file if line.endswith("\n"))
