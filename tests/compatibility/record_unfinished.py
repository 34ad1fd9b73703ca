"""Records a store whose runs are unfinished in the folder that is named, with what the same build then makes of them.

CAMPAIGN_BUILD=RELEASE/build PYTHONPATH=tests/e2e python3 tests/compatibility/record_unfinished.py FOLDER
"""

import contextlib
import json
import sqlite3
import sys
from pathlib import Path

from harness import eventually
from record import new_product, save, write
from recordings import finish

# Each campaign has a file and a gate of its own name. The killed one comes first, since it goes on by itself.
CAMPAIGNS = ["killed", "paused", "searching", "discovering", "diagnosing"]
# The trials have 0, 8, 4, 6, 5 and 1 earlier nodes.
POLLUTED = """
    {on_import}
    SEEN = set()
    @pytest.mark.parametrize("i", range(8))
    def test_n(i): SEEN.add(i)
    def test_victim():
        {in_victim}
        assert 5 not in SEEN
"""


def submit_until_gate(cli, name):
    cli.project.many(6, f"i == 2 and gate({name!r}); assert i not in (0, 4)", f"test_{name}.py")
    cli.submit("--name", name, "--retries", 0, f"test_{name}.py")

    def is_at_gate():
        status = cli.json("status", name)
        return status["progress"]["done"] == 2 and status["active"]

    eventually(is_at_gate)


def pause_bisection(cli, name, on_import="", in_victim=""):
    """Pauses it where the given code waits at the gate."""
    gate, held = cli.project.root / name, cli.project.root / "held"
    wait = f"once('held'); gate({name!r})"
    source = POLLUTED.format(on_import=on_import.format(wait), in_victim=in_victim.format(wait))
    cli.project.tests(source, f"test_{name}.py")
    gate.touch()
    cli.run("--name", name, "--retries", 0, f"test_{name}.py", code=1)
    gate.unlink()
    held.unlink(missing_ok=True)
    with cli.start("bisect", name, f"test_{name}.py::test_victim") as client:
        eventually(held.exists)
        cli("pause", name, "--now")
        client.kill()


def pause_diagnosis(cli, name):
    """Pauses it in the first trial that has the cure."""
    test = f"if os.environ.get('CURE'): once('cured'); gate({name!r})\n    else: assert False"
    cli.project.tests(f"def test_ill():\n    {test}\n", f"test_{name}.py")
    cli.run("--name", name, "--retries", 0, f"test_{name}.py", code=1)
    with cli.start("diagnose", name, "--vary", "CURE=1") as client:
        eventually((cli.project.root / "cured").exists)
        cli("pause", name, "--now")
        client.kill()


def forget_host(store_path):
    with contextlib.closing(sqlite3.connect(store_path)) as store, store:
        for name, at in (("fingerprint", "$"), ("latest_fingerprint", "$"), ("project", "$.fingerprint")):
            store.execute(
                "UPDATE document SET body = json_replace(body, :at || '.system.host', 'host', "
                ":at || '.system.kernel', '6.1.0', :at || '.system.container', NULL, "
                ":at || '.packages', json('{}'), :at || '.pytest.plugins', json('{}')) WHERE name = :name",
                {"name": name, "at": at},
            )
        for table in ("attempt", "batch"):
            store.execute(f"UPDATE {table} SET host = 'host' WHERE host IS NOT NULL")


def record(cli, folder):
    folder.mkdir()
    submit_until_gate(cli, "paused")
    cli("pause", "paused", "--now")
    pause_bisection(cli, "searching", in_victim="if len(SEEN) == 6: {}")
    pause_bisection(cli, "discovering", on_import="{}")
    pause_diagnosis(cli, "diagnosing")
    submit_until_gate(cli, "killed")
    cli.kill_daemon()
    eventually(lambda: not cli.processes())
    forget_host(cli.home / "store.db")
    save(cli, folder)
    write(cli, folder / "answers.json", json.dumps({name: finish(cli, name) for name in CAMPAIGNS}, indent=1))


if __name__ == "__main__":
    with new_product() as product:
        record(product, Path(sys.argv[1]))
