"""Seeded faults against campaigns whose outcomes are known. CHAOS_FAULTS and CHAOS_SEED set the size."""

import contextlib
import os
import random
import signal
import sqlite3
import time
from collections import Counter

from harness import DOUBLES, Kfd, closed_window, eventually

FAULTS = int(os.environ.get("CHAOS_FAULTS", 25))
FAULTS_PER_CAMPAIGN = 50
BODY = "time.sleep(0.05); i % 10 == 3 and pytest.skip('no'); assert i % 25 != 7 and not (HERE / 'sick').exists()"
NODES = 50


def expected_outcome(nodeid):
    i = int(nodeid.split("[")[1][:-1])
    return "skipped" if i % 10 == 3 else "failed" if i % 25 == 7 else "passed"


class Chaos:
    def __init__(self, cli, campaign, chance):
        self.cli, self.campaign, self.chance = cli, campaign, chance

    def strike(self, word, number):
        victims = self.cli.processes(word)
        with contextlib.suppress(ProcessLookupError, IndexError):
            victim = self.chance.choice(victims)
            os.kill(victim, number)
            if number == signal.SIGSTOP:
                time.sleep(self.chance.uniform(0, 0.8))
                os.kill(victim, signal.SIGCONT)
        return bool(victims)

    def steer(self, *commands):
        """False if the campaign has just completed."""
        return all(self.cli(name, self.campaign, *options, code=None).returncode == 0 for name, *options in commands)

    def sicken_gpu(self):
        self.cli.project.open_gate("sick")
        return True

    def inject(self):
        faults = {
            f"{number.name} {name}": lambda word=word, number=number: self.strike(word, number)
            for name, word in {
                "daemon": "--detached",
                "worker": "\0worker",
                "keeper": "\0keeper",
                "pytest": "<campaignd>",
            }.items()
            for number in (signal.SIGKILL, signal.SIGSTOP)
        }
        faults["pause"] = lambda: self.steer(["pause"], ["resume"])
        faults["pause --now"] = lambda: self.steer(["pause", "--now"], ["resume"])
        faults["window"] = lambda: self.steer(["set", *closed_window()], ["set", "--window", "always"])
        faults["gpu"] = self.sicken_gpu
        name = self.chance.choice(sorted(faults))
        return [name] if faults[name]() else []


def check_record(cli, campaign, seen):
    """Returns how many verdicts are wrong because the test's own process, or its GPU, was hit."""
    rows = {row["nodeid"]: row for row in cli.rows("results", campaign)}
    finished = Counter(event["nodeid"] for event in cli.rows("log", campaign) if event["type"] == "node_finished")
    assert finished == dict.fromkeys(rows, 1)
    assert all(rows[nodeid] == row for nodeid, row in seen.items())
    wrong = [row for nodeid, row in rows.items() if row["outcome"] != expected_outcome(nodeid)]
    assert all(row["cause"] in ("SIGKILL", "worker_lost", "gpu_fault", "collection") for row in wrong), wrong
    return len(wrong)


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
        (project.root / "sick").unlink(missing_ok=True)
        campaign = cli.submit("--jobs", 2, "--smoke-command", "test ! -e sick", "--recover-command", "rm -f sick")
        chaos, seen, enough = Chaos(cli, campaign, chance), {}, min(FAULTS, len(injected) + FAULTS_PER_CAMPAIGN)
        while len(injected) < enough and cli.json("status", campaign)["state"] != "completed":
            time.sleep(chance.uniform(0, 0.7))
            for row in cli.rows("results", campaign, "--select", "passed,skipped,unresolved"):
                assert seen.setdefault(row["nodeid"], row) == row
            if not (project.root / "sick").exists() or chance.random() < 0.2:
                injected += chaos.inject()
        # A fault may have been taken for a GPU that never worked, which rightly asks for a person.
        while cli("wait", campaign, code=None).returncode == 3:
            assert cli.json("status", campaign)["reason"] == "preflight_failed"
            cli("resume", campaign)
        wrong += check_record(cli, campaign, seen)
        verdicts += 4 * NODES
    eventually(lambda: cli.processes() == [cli.daemon_pid()])
    check_store(cli)
    print(
        f"{len(injected)} faults, {verdicts} verdicts, {wrong} of them of a test that was itself hit: "
        f"{dict(Counter(injected))}"
    )


def test_a_crash_at_each_commit(cli, project):
    project.many(8, "i == 3 and pytest.skip('no'); assert i != 7")
    cli("daemon", "start")
    for commit in range(1, 200):
        campaign = cli.submit("--retries", 1, *closed_window())
        cli("daemon", "stop")
        crashed = cli.scratch / f"crashed-{commit}"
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
        cli("set", campaign, "--window", "always", code=None)
        cli("wait", campaign, code=1)
        assert check_record(cli, campaign, {}) == 0
        if not crashed.exists():
            break
    print(f"crashed at each of {commit - 1} commits")
    assert 8 < commit < 199
    check_store(cli)
