"""Spares and balance, by what happens rather than by how long it takes."""

import os
import signal
from pathlib import Path

from harness import Kfd, eventually, is_alive

ANNOUNCE = "(HERE / f'imported-{os.getpid()}').touch()\n"


def waiting_spare(project):
    def is_offered_to_the_oom_killer(pid):
        return is_alive(pid) and Path(f"/proc/{pid}/oom_score_adj").read_text() == "1000\n"

    eventually(project.ran)
    imports = lambda: [int(path.name.split("-")[1]) for path in project.root.glob("imported-*")]  # noqa: E731
    return eventually(lambda: [pid for pid in imports() if is_offered_to_the_oom_killer(pid)])[0]


def test_the_next_file_is_ready_before_its_turn(cli, project):
    project.many(1, "gate()")
    project.tests(
        ANNOUNCE + "def test_next(): assert Path('/proc/self/oom_score_adj').read_text() != '1000\\n'", "test_b.py"
    )
    cli.submit("--retries", 0)
    spare = waiting_spare(project)
    project.open_gate()
    cli("wait")
    assert project.ran()[1]["pid"] == spare
    assert set(cli.json("status")["slot_seconds"]) == {"tests", "startup", "checks", "idle"}


def test_the_first_file_of_a_folder_is_imported_during_discovery(cli, project):
    project.tests(ANNOUNCE + "gate()\ndef test_first(): pass")
    cli.submit("--retries", 0)
    eventually(lambda: len(list(project.root.glob("imported-*"))) == 2)
    project.open_gate()
    cli("wait")
    assert len(list(project.root.glob("imported-*"))) == 2 and len(project.ran()) == 1


def test_a_spares_death_is_no_attempt_and_a_pause_drops_it(cli, project):
    project.many(1, "gate()")
    project.tests(ANNOUNCE + "def test_next(): pass", "test_b.py")
    cli.submit()
    first = waiting_spare(project)
    os.kill(first, signal.SIGKILL)
    eventually(lambda: not is_alive(first))
    second = waiting_spare(project)
    cli("pause")
    eventually(lambda: not is_alive(second))
    project.open_gate()
    cli("resume")
    cli("wait")
    assert cli.history("test_b.py::test_next") == [("passed", None)]


def test_a_gpu_fault_line_drops_the_spares_though_the_check_passes(cli, project):
    Kfd(cli, 1)
    project.many(1, "gate(); print('Memory access fault by GPU node-1')")
    project.tests(ANNOUNCE + "def test_next(): pass", "test_b.py")
    cli.submit("--smoke-command", "true")
    spare = waiting_spare(project)
    project.open_gate()
    cli("wait")
    assert project.ran()[1]["pid"] != spare


def test_idle_slots_take_contiguous_pieces_of_one_suite(cli, project):
    project.many(60, "time.sleep(0.5)")
    cli.run("--jobs", 3)
    by_process = {}
    for row in project.ran():
        by_process.setdefault(row["pid"], []).append(int(row["nodeid"].split("[")[1][:-1]))
    assert len(by_process) >= 3 and sorted(sum(by_process.values(), [])) == list(range(60))
    assert all(piece == list(range(piece[0], piece[-1] + 1)) for piece in by_process.values())
