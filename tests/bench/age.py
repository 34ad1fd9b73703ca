"""The benchmarks of a daemon that has run for a year, and of its largest requests."""

import random
import statistics
import subprocess
import time
from pathlib import Path

import native
import shapes
from harness import resident_megabytes, write_junit
from measure import LONGEST, campaign, product, report, timed

NODES = 28000


def start_seconds(cli):
    cli("daemon", "stop")
    return timed(cli, "daemon", "start")


def measure_year(cli):
    with product() as new:
        rounds = [(start_seconds(cli), start_seconds(new)) for _ in range(21)]
    aged, empty = map(statistics.median, zip(*rounds))
    report(
        f"year: a start takes {aged / empty:.1f} x an empty store's ({1000 * aged:.0f} ms, {1000 * empty:.0f} ms)",
        aged <= 2 * empty,
    )
    seconds = statistics.median(timed(cli, "flaky", "--json") for _ in range(3))
    report(f"year: flaky takes {seconds:.2f} s to find {len(cli.rows('flaky'))} nodes", seconds < 1)


def year(cli):
    """Each night 1% of the nodes fail for good, and 10 by chance. The code changes each week."""
    chance = random.Random(1)
    for night in range(365):
        failing = {*range(0, NODES, 100), *chance.sample(range(NODES), 10)}
        path = write_junit(
            cli.scratch / "r.xml", NODES, lambda i, failing=failing: '<failure message="x"/>' * (i in failing)
        )
        cli("import", path, "--revision", night // 7)
    measure_year(cli)


def peak_of(cli, *command):
    """In MB: the daemon's, and the largest of all our other processes."""
    cli("daemon", "stop")
    cli("daemon", "start")
    pid, others = cli.daemon_pid(), 0
    client = cli.start(*command, stdout=subprocess.DEVNULL)
    while client.poll() is None:
        for other in set(cli.processes()) - {pid}:
            try:
                others = max(others, resident_megabytes(other, "VmHWM"))
            except (OSError, IndexError, TypeError):
                continue
        time.sleep(0.02)
    assert client.returncode == 0
    return resident_megabytes(pid, "VmHWM"), others


def slowest_answer(cli, *command):
    """In ms, while the command runs."""
    client, slowest = cli.start(*command, stdout=subprocess.DEVNULL), 0
    while client.poll() is None:
        slowest = max(slowest, timed(lambda: cli.call("daemon", action="status")))
        time.sleep(0.002)
    assert client.returncode == 0
    return 1000 * slowest


def report_hold(cli, what, *command):
    held = slowest_answer(cli, *command)
    report(f"the loop is held for at most {held:.0f} ms by {command[0]}, of {what}", held < 100)


def large(cli):
    failure = '<failure message="boom">' + f"{'x' * 99}\n" * 200 + "</failure>"
    path, exported = write_junit(cli.scratch / "r.xml", 20000, lambda _: failure), cli.scratch / "export.jsonl"
    for name, command in {
        "import": ("import", path),
        "JUnit": ("report", "--format", "junit"),
        "export": ("export", "-o", exported),
        "import of the export": ("import", exported),
    }.items():
        daemon, others = peak_of(cli, *command)
        report(
            f"large: {name} takes {daemon:.0f} MB in the daemon, and {others:.0f} MB outside it",
            max(daemon, others) < 100,
        )
    report_hold(cli, "20,000 failures of 20 KB", "import", path, "--into", 1)
    report_hold(cli, "20,000 failures of 20 KB", "remove", 1)


def stalls(cli):
    path = write_junit(cli.scratch / "r.xml", 10 * NODES)
    cli("import", path, seconds=LONGEST)
    cli("import", path, seconds=LONGEST)
    for command in (
        ("import", path, "--into", 1),
        ("invalidate", "1:2", "--reason", "x"),
        ("remove", 1),
        ("prune", "--keep", 0),
    ):
        report_hold(cli, "280,000 tests", *command)


def megabytes_at_rest(pid):
    """Waits until the daemon has used no CPU time for two seconds, since it digests a run after that has ended."""

    def ticks():
        return Path(f"/proc/{pid}/stat").read_text().split()[13:15]

    before = None
    while before != (before := ticks()):
        time.sleep(2)
    return resident_megabytes(pid)


def resident(cli):
    """The daemon's memory before each piece of work, on a fresh start, and after it."""

    def measure(name, work):
        cli("daemon", "stop")
        cli("list")
        pid = cli.daemon_pid()
        before = megabytes_at_rest(pid)
        work()
        after, peak = megabytes_at_rest(pid), resident_megabytes(pid, "VmHWM")
        report(
            f"resident: after {name} of 400,000 tests the daemon has {after / before:.2f} x its size before "
            f"({after:.1f} MB, {before:.1f} MB; {peak:.0f} MB at its peak)",
            after <= 1.5 * before,
        )

    def write_reports():
        for form in ("html", "json"):
            cli("report", "--format", form, "-o", cli.scratch / "report", seconds=LONGEST)

    path = write_junit(cli.scratch / "r.xml", 400000, lambda i: '<failure message="x"/>' * (i % 10 == 0))
    measure("an import", lambda: cli("import", path, seconds=LONGEST))
    measure("reports", write_reports)
    cli.env["CASES"] = "400000"
    measure("a run", lambda: native.run(cli))


def disk(_):
    def megabytes():
        cli("daemon", "stop")
        return (cli.home / "store.db").stat().st_size / 1e6

    with product() as cli:
        shapes.trivial(cli.project, NODES // 1000)
        sizes = []
        for _ in range(9):
            campaign(cli, "--series", "nightly")
            sizes.append(megabytes())
    report(
        f"disk: a night of {NODES} nodes adds {sizes[2] - sizes[1]:.1f} MB, "
        f"and {sizes[8] - sizes[7]:.1f} MB once an old one shrinks for it"
    )
