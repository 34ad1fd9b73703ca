"""Runs a project under its own runner, and under campaignd, in the same surroundings."""

from __future__ import annotations

import json
import os
import shutil
import subprocess
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from readers import read_ctest, read_gtest, read_pytest
from verdicts import PYTEST_OPTIONS, SKIPPED_FILE_NOTE, Result


@dataclass
class Invocation:
    """How a user starts a suite. The program is pytest's interpreter, or the GoogleTest program in the project."""

    framework: str
    program: str = ""
    arguments: list[str] = field(default_factory=list)
    environment: dict[str, str] = field(default_factory=dict)
    # Shell commands that the user has run before, such as umask.
    shell: list[str] = field(default_factory=list)
    seconds: float = 300


class Side:
    """A folder with one side's temporary files, reports and output. The two sides' names should be equally long."""

    def __init__(self, folder: Path, project: Path, invocation: Invocation) -> None:
        self.folder, self.project, self.invocation = folder, project, invocation
        (folder / "tmp").mkdir(parents=True)
        self.environment = {**invocation.environment, "TMPDIR": str(folder / "tmp")}

    def call(self, log: str, command: Sequence[str], *, as_user: bool = True) -> int | None:
        """Output goes to files, since a child that a test leaves behind would keep a pipe open."""
        script = "; ".join([*(self.invocation.shell if as_user else []), 'exec "$@"'])
        with open(self.folder / f"{log}.out", "w") as out, open(self.folder / f"{log}.err", "w") as err:
            try:
                return subprocess.run(
                    ["sh", "-c", script, "sh", *command],
                    cwd=self.project,
                    env=self.environment,
                    stdin=subprocess.DEVNULL,
                    stdout=out,
                    stderr=err,
                    timeout=self.invocation.seconds,
                ).returncode
            except subprocess.TimeoutExpired:
                return None

    def text(self, name: str) -> str:
        return (self.folder / name).read_text(errors="replace")


def run_own(side: Side) -> Result:
    """Raises OSError if the runner ended without a report, since there is then nothing to compare with."""
    how, report = side.invocation, side.folder / "report"
    if how.framework == "pytest":
        # The plugin is copied so that the project cannot import this folder's other modules by accident.
        plugins = side.folder / "plugins"
        plugins.mkdir()
        shutil.copy(Path(__file__).with_name("pytest_summary.py"), plugins)
        side.environment["PYTHONPATH"] = os.pathsep.join(
            filter(None, [how.environment.get("PYTHONPATH"), str(plugins)])
        )
        options = ["-p", "pytest_summary", f"--summary-json={report}", *PYTEST_OPTIONS]
        status = side.call("run", [how.program, "-m", "pytest", *options, *how.arguments])
        return Result(status, read_pytest(side.text(report.name)))
    if how.framework == "gtest":
        # GoogleTest 1.12 writes invalid JSON after a failure outside the tests, so this asks for XML.
        status = side.call("run", [str(side.project / how.program), *how.arguments, f"--gtest_output=xml:{report}.xml"])
        return Result(status, read_gtest(how.program, side.text("report.xml"), side.text("run.out"), status))
    status = side.call("run", ["ctest", *how.arguments])
    side.call("list", ["ctest", *how.arguments, "--show-only=json-v1"])
    return Result(status, read_ctest(side.text("list.out"), side.text("run.out")))


def run_campaign(side: Side, client: Path) -> Result:
    """Uses a daemon of its own, which sees no GPU of this machine."""
    how, campaign = side.invocation, str(client)
    side.environment |= {"CAMPAIGN_HOME": str(side.folder / "state"), "CAMPAIGN_SYSROOT": str(side.folder / "sysroot")}
    framework = {"pytest": ["--python", how.program], "gtest": ["--gtest", how.program], "ctest": ["--ctest"]}
    try:
        # A daemon is usually there already, started from another shell than the one that submits.
        side.call("start", [campaign, "list"], as_user=False)
        status = side.call("run", [campaign, "run", *framework[how.framework], "--retries", "0", "--", *how.arguments])
        side.call("results", [campaign, "results", "--json", "--select", "all"])
        side.call("excluded", [campaign, "results", "--json", "--select", "excluded"])
        has_report = side.call("report", [campaign, "report", "--format", "json"]) == 0
    finally:
        side.call("stop", [campaign, "daemon", "stop"])
    rows = [json.loads(line) for line in (side.text("results.out") + side.text("excluded.out")).split("\n") if line]
    files = json.loads(side.text("report.out"))["suites"] if has_report else []
    skipped = {file["suite"]: "skipped" for file in files if (file.get("note") or "").startswith(SKIPPED_FILE_NOTE)}
    return Result(status, skipped | {row["nodeid"]: row["outcome"] for row in rows})
