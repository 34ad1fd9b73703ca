"""Suites that each bring out one of a runner's costs."""

import random


def parametrized(count, body):
    return (
        f"import os, time\nimport pytest\n@pytest.mark.parametrize('i', range({count}))\ndef test_n(i):\n    {body}\n"
    )


def trivial(project, files=20):
    """A thousand empty tests a file."""
    project.put("conftest.py", "")
    for number in range(files):
        project.put(f"test_{number:03}.py", parametrized(1000, "pass"))


def rocky(project):
    """Of 90 short tests 12 fail or crash, and each process takes 3 s to start. It sleeps, as if cores were plenty."""
    project.put("conftest.py", "import time\ntime.sleep(3)\n")
    body = "time.sleep(0.02); i in (3, 17) and os.abort(); assert i not in (10, 24)"
    for number in range(3):
        project.put(f"test_{number}.py", parametrized(30, body))


def skewed(project):
    """Sixteen files of sleeps. The last has 64 tests, fewer than most, and 40% of the time. Returns the total."""
    chance = random.Random(8)
    project.put("conftest.py", "")
    shares = [chance.uniform(1, 6) for _ in range(15)]
    files = [(chance.randint(20, 120), 192 * share / sum(shares)) for share in shares] + [(64, 128)]
    for number, (count, seconds) in enumerate(files):
        project.put(f"test_{number:02}.py", parametrized(count, f"time.sleep({seconds / count})"))
    return 320


def wide(project, slots):
    """Two minutes of one-second sleeps for each slot, in files of unequal size. Returns the total."""
    project.put("conftest.py", "")
    for number in range(slots):
        project.put(f"test_{number:02}.py", parametrized(60 * (1 + 2 * (number % 2)), "time.sleep(1)"))
    return 120 * slots


ONE_GPU = """import fcntl, os, pathlib, time
import pytest
USERS = pathlib.Path(__file__).parent / "users"
USERS.mkdir(exist_ok=True)

def kernel(seconds):
    with open(USERS.with_suffix(".lock"), "a") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        time.sleep(seconds)

def is_shared():
    for _ in range(15):
        if set(os.listdir(USERS)) - {str(os.getpid())}:
            return True
        time.sleep(0.02)
    return False

@pytest.fixture(autouse=True)
def in_use():
    (USERS / str(os.getpid())).touch()
    yield
    (USERS / str(os.getpid())).unlink()
"""


def crowded(project):
    """600 tests that compile for 0.2 s, asleep, and then have the GPU for 0.03 s. Returns the tests that fail alone.

    Six more, unmarked, fail or skip in company."""
    project.put("conftest.py", ONE_GPU)
    odd = [
        "assert not is_shared(), 'HIP out of memory'",
        "is_shared() and pytest.skip('Insufficient cuda memory'); assert False",
        "assert not is_shared(), 'slower than the baseline'",
    ]
    for number in range(6):
        body = f"if i == {20 + 10 * number}: {odd[number % 3]}\n    else: time.sleep(0.2); kernel(0.03)"
        project.put(f"test_{number}.py", "from conftest import is_shared, kernel\n" + parametrized(101, body))
    return {"test_1.py::test_n[30]", "test_4.py::test_n[60]"}


def broken(project):
    """Of 2,000 tests of 20 ms, 1,600 fail in one way. A process takes 1 s to start."""
    project.put("conftest.py", "import time\ntime.sleep(1)\n")
    launch = "def launch():\n    raise RuntimeError('could not find valid hipblaslt solution')\n"
    tests = [f"def test_{i}():\n    time.sleep(0.02){'; launch()' * bool(i % 5)}\n" for i in range(500)]
    for number in range(4):
        project.put(f"test_{number}.py", "\n".join(["import time", launch, *tests]))


def many_ranks(project, processes):
    """One test whose children each import torch, and wait in it for ever."""
    project.put("rank.py", "import torch\nprint('loaded', flush=True)\ntorch.futures.Future().wait()\n")
    project.tests(f"""
        import torch
        def test_ranks():
            for rank in [subprocess.Popen([sys.executable, "rank.py"]) for _ in range({processes - 1})]: rank.wait()
    """)
