"""As much of PyTorch's test/run_test.py as campaignd asks about. A test appends lines that fill the lists."""

import argparse
import os
from pathlib import Path

HERE = Path(__file__).parent
TESTS = sorted(str(path.relative_to(HERE))[:-3] for path in HERE.rglob("test_*.py"))
ROCM_BLOCKLIST, CI_SERIAL_LIST = [], []
CUSTOM_HANDLERS, DISTRIBUTED_TESTS_CONFIG = {}, {}
NUM_PROCS = 1


def run_test_with_subprocess():
    raise NotImplementedError


def test_distributed():
    raise NotImplementedError


def parse_args():
    parser = argparse.ArgumentParser()
    parser.add_argument("-i", "--include", nargs="+", choices=TESTS, default=TESTS)
    for flag in ("--distributed-tests", "--exclude-distributed-tests", "--inductor"):
        parser.add_argument(flag, action="store_true")
    return parser.parse_known_args()[0]


def get_selected_tests(options):
    """Like the real one, it removes names from TESTS itself."""
    blocked = tuple(ROCM_BLOCKLIST) if os.getenv("PYTORCH_TEST_WITH_ROCM") == "1" else ()
    for name in options.include[:]:
        is_unwanted = options.exclude_distributed_tests if name.startswith("distributed") else options.distributed_tests
        if is_unwanted or name.startswith(blocked):
            options.include.remove(name)
    return options.include


def must_serial(name):
    return "distributed" in name or name in CUSTOM_HANDLERS or name in CI_SERIAL_LIST or NUM_PROCS == 1
