"""Records this version's store and replies in a new folder beside this file. A released folder is never changed."""

import contextlib
import json
import re
import sqlite3
import tempfile
from pathlib import Path

from harness import PYTHON, Product, Project, eventually
from recordings import placeholders

NODE = "test_a.py::test_fails"
COMMANDS = [
    "list",
    "status nightly",
    "status nightly:2",
    "status paused",
    "wait nightly",
    "wait nightly --baseline nightly:1",
    "results nightly",
    "results nightly:1 --select unresolved --regex fails",
    "results nightly --signature SIGABRT",
    f"show nightly {NODE}",
    "log nightly",
    "watch nightly --from 3",
    "report nightly",
    "compare nightly:1 nightly:2",
    "compare nightly:2 nightly:1",
    "env nightly",
    "spec nightly",
    "flaky",
    "export nightly",
    "results imported",
    "results nightly --group-by signature",
    "compare imported nightly --parity",
    "summary nightly",
    "notes nightly",
    "findings nightly",
    "baseline nightly",
    "results nightly --select unresolved --format ids",
    "series",
    "series each",
    "wait each",
    "wait nightly --for failure --from 0",
    "gpus",
    "schedule --window 18:00-08:00 --timezone America/Chicago --from 2026-03-07 --count 2",
    "status 99",
    "submit --retries x",
    "remove imported --dry-run",
    "prune --keep 1 --dry-run",
    "daemon status",
    "set paused --timeout 5m --priority 2",
    "note nightly --owner me later",
    f"correct nightly {NODE} skipped --reason later",
    "invalidate nightly:2 --reason later",
    f"submit --python {PYTHON} --collect-only test_b.py",
    f"submit --python {PYTHON} --name new --per-test-timeout 60 --retry-attempts 0 "
    "--batch-mode shard --shard-size 2 --cpu test_a.py --regex passes",
    "wait new",
    "rerun new --select all --diagnostic",
    "wait new",
    "cancel paused",
    "wait paused",
]
REQUESTS = [
    ("status", {"campaign": "1"}),
    ("results", {"campaign": "nightly", "select": "p2"}),
    ("list", {"no_sizes": True}),
    ("show", {"campaign": "1", "node": NODE}),
    ("status", {"campaign": "none"}),
    ("nothing", {}),
]
# These depend on the moment or the machine, or are sentences for people.
UNSTABLE = {
    "wall_seconds",
    "size",
    "bytes",
    "pid",
    "version",
    "generated",
    "warnings",
    "eta",
    "basis",
    "detail",
    "next",
}
UNSTABLE_WHEN_LIVE = UNSTABLE | {
    "state",
    "created",
    "finished",
    "submitted",
    "active_seconds",
    "slot_seconds",
    "slots",
    "active",
    "time",
    "progress",
    "seq",
}


def loosen(value, keys):
    if isinstance(value, dict):
        return {key: "@ANY@" if key in keys else loosen(inner, keys) for key, inner in value.items()}
    return [loosen(inner, keys) for inner in value] if isinstance(value, list) else value


def make_history(cli, project):
    project.put("conftest.py", "")
    project.tests("""
        def test_passes(): pass
        def test_skips(): pytest.skip("skipIfRocm")
        def test_flakes(): assert not once("flaked")
        def test_fails(): assert 1 == 2
        def test_aborts(): os.environ.get("FIXED") or os.abort()
        def test_excluded(): pass
    """)
    project.many(3, "i and gate()", "test_b.py")
    cli.run("--name", "nightly", "--retries", 1, "--exclude", "test_a.py::test_excluded", "test_a.py", code=1)
    cli("wait", cli("rerun", "nightly", "--env", "FIXED=1").stdout.strip(), code=1)
    cli("note", "nightly", "--signature", "assert", "--owner", "kernels", "Known")
    cli("correct", "nightly", "test_a.py::test_skips", "xfailed", "--reason", "on purpose")
    cli.run("--series", "each", "--batch-mode", "runner", "--env", "FIXED=1", "test_a.py::test_aborts")
    cli.run("--series", "each", "--batch-mode", "runner", "--retries", 0, "test_a.py::test_aborts", code=1)
    cli("import", "--name", "imported", project.put("../ci.log", f"{NODE} FAILED\n"))
    cli.submit("--name", "paused", "--batch-mode", "runner", "test_b.py")
    eventually(lambda: cli.json("status")["counts"]["passed"] and cli.json("status")["active"])
    cli("pause", "--now")
    cli("daemon", "stop")


def dump(path):
    with contextlib.closing(sqlite3.connect(path)) as store:
        pragmas = [
            f"PRAGMA {name} = {store.execute(f'PRAGMA {name}').fetchone()[0]};"
            for name in ("auto_vacuum", "application_id", "user_version")
        ]
        return "\n".join([*pragmas, *store.iterdump()])


def exchanges(cli):
    for method, params in REQUESTS:
        reply = cli.call(method, **params)
        yield {
            "request": method,
            "params": params,
            "reply": loosen(reply, UNSTABLE | ({"message"} if "error" in reply else set())),
        }
    keys = UNSTABLE
    for command in map(str.split, COMMANDS):
        keys = UNSTABLE_WHEN_LIVE if command[0] == "set" else keys
        done = cli(command[0], "--json", *command[1:], code=None)
        yield {
            "command": command,
            "exit": done.returncode,
            "lines": loosen([json.loads(line) for line in done.stdout.splitlines()], keys),
        }


def write(cli, path, text):
    for placeholder, value in placeholders(cli).items():
        text = text.replace(value, placeholder)
    path.write_text(text + "\n")


def save(cli, folder):
    kept = [*cli.project.root.glob("test_*.py"), *cli.home.glob("campaigns/*/run-*/*")]
    files = {str(path.relative_to(cli.scratch)): path.read_text() for path in kept if path.is_file()}
    # The limits and the cores of this machine could not be granted on another.
    files = {name: re.sub(r"CAMPAIGN_INHERITED=[^\0]*\0", "", text) for name, text in files.items()}
    write(cli, folder / "files.json", json.dumps(files, indent=1))
    write(cli, folder / "store.sql", dump(cli.home / "store.db"))


@contextlib.contextmanager
def new_product():
    with tempfile.TemporaryDirectory() as scratch:
        product = Product(Path(scratch), Project(Path(scratch, "project")))
        with contextlib.closing(product):
            yield product


def record(cli):
    folder = Path(__file__).parent / cli("--version").stdout.split()[1]
    folder.mkdir()
    make_history(cli, cli.project)
    save(cli, folder)
    cli("daemon", "start")
    write(cli, folder / "exchanges.jsonl", "\n".join(map(json.dumps, exchanges(cli))))


if __name__ == "__main__":
    with new_product() as product:
        record(product)
