"""Seeded faults against campaigns whose outcomes are known. CHAOS_FAULTS and CHAOS_SEED set the size."""

import contextlib
import math
import os
import random
import signal
import sqlite3
import time
from collections import Counter, namedtuple
from pathlib import Path

from harness import DOUBLES, Kfd, closed_window, eventually, seconds_of

FAULTS = int(os.environ.get("CHAOS_FAULTS", 25))
FAULTS_PER_CAMPAIGN = 50
BODY = "time.sleep(0.05); i % 10 == 3 and pytest.skip('no'); assert i % 25 != 7 and not (HERE / 'sick').exists()"
NODES = 50
RECOVER = "rm -f sick; date +%s.%N >>cures"
# From docs/reference/verdicts.md: fewer hits than these must leave a verdict right.
HITS_NEEDED = {"SIGKILL": 2, "worker_lost": 3, "gpu_fault": 2, "collection": 3}
# How far the daemon's idea of the running node may be from the tests' own.
LAG = 0.3

Kill = namedtuple("Kill", "role pids time")
Span = namedtuple("Span", "pid began ended")


def expected_outcome(nodeid):
    i = int(nodeid.split("[")[1][:-1])
    return "skipped" if i % 10 == 3 else "failed" if i % 25 == 7 else "passed"


def role_of(pid):
    arguments = Path(f"/proc/{pid}/cmdline").read_bytes()
    roles = {b"--detached": "daemon", b"\0worker": "worker", b"\0keeper": "keeper"}
    return next((role for word, role in roles.items() if word in arguments), "pytest")


def tree_of(pid, candidates):
    """The process, and those of the candidates that descend from it."""
    parents = {}
    for other in candidates:
        with contextlib.suppress(OSError):
            parents[other] = int(Path(f"/proc/{other}/stat").read_text().rsplit(")", 1)[1].split()[1])
    tree = {pid}
    while children := {child for child, parent in parents.items() if parent in tree} - tree:
        tree |= children
    return tree


def spans_of(nodeid, starts):
    """Each time that the node ran: until its process went on to another, or it began again."""
    for index, start in enumerate(starts):
        if start["nodeid"] == nodeid:
            ends = (row["time"] for row in starts[index + 1 :] if row["pid"] == start["pid"] or row["nodeid"] == nodeid)
            yield Span(start["pid"], start["time"], next(ends, math.inf))


class Chaos:
    """Injects faults into one campaign, and knows which nodes they can have hit."""

    def __init__(self, cli, campaign, chance):
        self.cli, self.campaign, self.chance = cli, campaign, chance
        self.kills, self.gpu_faults = [], []

    def strike(self, word, number):
        victims = self.cli.processes(word)
        with contextlib.suppress(ProcessLookupError, FileNotFoundError, IndexError):
            victim = self.chance.choice(victims)
            if number == signal.SIGKILL:
                self.kill(victim)
            else:
                os.kill(victim, signal.SIGSTOP)
                time.sleep(self.chance.uniform(0, 0.8))
                os.kill(victim, signal.SIGCONT)
        return bool(victims)

    def kill(self, victim):
        role, tree = role_of(victim), tree_of(victim, self.cli.processes())
        # The keeper of a check: to kill it fails the check.
        if role == "keeper" and not tree & set(self.cli.processes("\0-u\0/proc/")):
            self.gpu_faults.append(time.time())
        os.kill(victim, signal.SIGKILL)
        self.kills.append(Kill(role, tree, time.time()))

    def steer(self, *commands):
        """False if the campaign has just completed."""
        return all(self.cli(name, self.campaign, *options, code=None).returncode == 0 for name, *options in commands)

    def sicken_gpu(self):
        self.cli.project.open_gate("sick")
        self.gpu_faults.append(time.time())
        return True

    def inject(self):
        faults = {
            f"{number.name} {name}": lambda word=word, number=number: self.strike(word, number)
            for name, word in {
                "daemon": "--detached",
                "worker": "\0worker",
                "keeper": "\0keeper",
                "pytest": "\0-u\0/proc/",
            }.items()
            for number in (signal.SIGKILL, signal.SIGSTOP)
        }
        faults["pause"] = lambda: self.steer(["pause"], ["resume"])
        faults["pause --now"] = lambda: self.steer(["pause", "--now"], ["resume"])
        faults["window"] = lambda: self.steer(["set", *closed_window()], ["set", "--window", "always"])
        faults["gpu"] = self.sicken_gpu
        name = self.chance.choice(sorted(faults))
        return [name] if faults[name]() else []

    def gpu_hits(self, spans):
        """Faults that one recovery cured are one, and a start can suffer from only one."""
        log = self.cli.project.root / "cures"
        cures = [float(line) for line in log.read_text().split()] if log.exists() else []
        hits = set()
        for fault in self.gpu_faults:
            cured = min((cure for cure in cures if cure > fault), default=math.inf)
            hits |= {(span, cured) for span in spans if span.began < cured and fault < span.ended + LAG}
        return min(len({span for span, _ in hits}), len({cured for _, cured in hits}))

    def early_deaths(self, nodeid, kills, starts):
        """Processes killed before their first node, since the last one that got as far in this node's file."""
        decided = next(
            seconds_of(event["time"])
            for event in self.cli.rows("log", self.campaign)
            if event["type"] == "node_finished" and event["nodeid"] == nodeid
        )
        firsts = {start["pid"]: start for start in reversed(starts)}
        file = nodeid.split("::")[0]
        began = [start["time"] for start in firsts.values() if start["nodeid"].startswith(file)]
        since = max((moment for moment in began if moment < decided - LAG), default=0)
        return sum(kill.pids.isdisjoint(firsts) and since - LAG < kill.time < decided + LAG for kill in kills)

    def hits(self, nodeid, cause):
        """How many of the faults that lead to this cause can have hit the node."""
        starts = self.cli.project.ran()
        spans = list(spans_of(nodeid, starts))
        if cause == "gpu_fault":
            return self.gpu_hits(spans)
        roles = ("worker",) if cause == "worker_lost" else ("keeper", "pytest")
        kills = [kill for kill in self.kills if kill.role in roles]
        if cause == "collection":
            return self.early_deaths(nodeid, kills, starts)
        return sum(
            any(span.pid in kill.pids and span.began - LAG < kill.time < span.ended + LAG for kill in kills)
            for span in spans
        )


def check_record(cli, campaign, seen):
    """Returns the verdicts that are wrong."""
    rows = {row["nodeid"]: row for row in cli.rows("results", campaign)}
    finished = Counter(event["nodeid"] for event in cli.rows("log", campaign) if event["type"] == "node_finished")
    assert finished == dict.fromkeys(rows, 1)
    assert all(rows[nodeid] == row for nodeid, row in seen.items())
    return [row for nodeid, row in rows.items() if row["outcome"] != expected_outcome(nodeid)]


def check_store(cli):
    cli("daemon", "stop")
    with contextlib.closing(sqlite3.connect(cli.home / "store.db")) as store:
        assert store.execute("PRAGMA integrity_check").fetchall() == [("ok",)]


def test_random_faults(cli, project):
    Kfd(cli, 1)
    chance = random.Random(int(os.environ.get("CHAOS_SEED", 1)))
    for name in "abcd":
        project.many(NODES, BODY, f"test_{name}.py")
    injected, wrong, verdicts = [], 0, 0
    while len(injected) < FAULTS:
        for name in ("sick", "cures", "ran.jsonl"):
            (project.root / name).unlink(missing_ok=True)
        campaign = cli.submit("--jobs", 2, "--smoke-command", "test ! -e sick", "--recover-command", RECOVER)
        chaos, seen, enough = Chaos(cli, campaign, chance), {}, min(FAULTS, len(injected) + FAULTS_PER_CAMPAIGN)
        while len(injected) < enough and cli.json("status", campaign)["state"] != "completed":
            time.sleep(chance.uniform(0, 0.7))
            for row in cli.rows("results", campaign, "--select", "passed,skipped,unresolved"):
                # A test that has failed and awaits its retry is selected too, and has no verdict yet.
                if row["outcome"] != "pending" or row["nodeid"] in seen:
                    assert seen.setdefault(row["nodeid"], row) == row
            if not (project.root / "sick").exists() or chance.random() < 0.2:
                injected += chaos.inject()
        # A fault may have been taken for a GPU that never worked, which rightly asks for a person.
        while cli("wait", campaign, code=None).returncode == 3:
            assert cli.json("status", campaign)["reason"] == "preflight_failed"
            cli("resume", campaign)
        for row in check_record(cli, campaign, seen):
            assert chaos.hits(row["nodeid"], row["cause"]) >= HITS_NEEDED.get(row["cause"], math.inf), row
            wrong += 1
        verdicts += 4 * NODES
    eventually(lambda: cli.processes() == [cli.daemon_pid()])
    check_store(cli)
    print(
        f"{len(injected)} faults, {verdicts} verdicts, {wrong} of them of a test that was itself hit: "
        f"{dict(Counter(injected))}"
    )


def crash_at_each_commit(cli, *options):
    """Returns the causes of the failing node's attempts."""
    cli.project.many(8, "i == 3 and pytest.skip('no'); assert i != 7")
    cli("daemon", "start")
    causes = set()
    for commit in range(1, 200):
        campaign = cli.submit(*options, *closed_window())
        cli("daemon", "stop")
        crashed = cli.scratch / f"crashed-{campaign}"
        cli(
            "daemon",
            "start",
            env={
                "LD_PRELOAD": str(DOUBLES / "crash_at_sync.so"),
                "CRASH_AT_SYNC": str(commit),
                "CRASH_MARKER": str(crashed),
            },
            code=None,
        )
        if cli("set", campaign, "--window", "always", code=None).returncode:
            cli("set", campaign, "--window", "always")  # The client does not repeat a request that the daemon died in.
        cli("wait", campaign, code=1)
        # The daemon still commits after the campaign has ended, and must not die while the record is being read.
        cli("daemon", "stop", code=None)
        assert check_record(cli, campaign, {}) == []
        causes |= {cause for _, cause in cli.history("test_n[7]", campaign)}
        if not crashed.exists():
            break
    print(f"crashed at each of {commit - 1} commits")
    assert 8 < commit < 199
    check_store(cli)
    return causes


def test_a_crash_at_each_commit(cli):
    crash_at_each_commit(cli, "--retries", 1)


def test_a_crash_at_each_commit_on_a_gpu(cli):
    Kfd(cli, 1)
    # The check outlasts the time between commits, so one of them holds an unsettled failure. Their numbers shift with
    # timing, so a sweep can step over that one.
    options = ("--retries", 0, "--smoke-command", "sleep 0.08")
    assert any("unchecked" in crash_at_each_commit(cli, *options) for _ in range(4))
