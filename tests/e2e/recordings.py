"""The stores under tests/compatibility, which earlier releases wrote."""

import contextlib
import json
import sqlite3
from collections import Counter
from pathlib import Path

from harness import PYTHON


def placeholders(cli):
    """What a recording leaves to the machine that replays it."""
    boot_id = Path("/proc/sys/kernel/random/boot_id").read_text().strip()
    return {"@SCRATCH@": str(cli.scratch), "@PYTHON@": PYTHON, "@BOOT_ID@": boot_id}


def read(cli, path):
    text = path.read_text()
    for placeholder, value in placeholders(cli).items():
        text = text.replace(placeholder, value)
    return text


def restore(cli, folder, more_sql=""):
    for name, text in json.loads(read(cli, folder / "files.json")).items():
        cli.project.put(cli.scratch / name, text.encode())
    with contextlib.closing(sqlite3.connect(cli.home / "store.db")) as store:
        store.executescript(read(cli, folder / "store.sql") + more_sql)
    cli("daemon", "start")


def finish(cli, campaign):
    """Takes a campaign to its end. Returns what it found, and how often each node was started for that."""
    earlier = len(cli.project.ran())
    cli("resume", campaign, "--accept-environment")
    cli.project.open_gate(campaign)
    counts = cli.json("wait", campaign, code=None)["counts"]
    runs = cli.json("report", campaign)["runs"]
    return {
        "counts": counts,
        "runs": [{key: run[key] for key in ("run", "kind", "state", "counts", "bisection")} for run in runs],
        "starts": Counter(row["nodeid"] for row in cli.project.ran()[earlier:]),
    }
