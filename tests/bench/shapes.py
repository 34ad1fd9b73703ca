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
