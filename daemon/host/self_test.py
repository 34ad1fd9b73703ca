"""The tests of `campaign doctor --self-test`. They go wrong on the host only, once the GPU's work is done."""

import os
import resource
import runpy
import signal
import time
from pathlib import Path

import pytest


def use_gpu() -> None:
    if os.environ["CAMPAIGN_SELF_TEST"] == "tensors":
        runpy.run_path(str(Path(__file__).with_name("add_tensors.py")), run_name="__main__")


# Importing torch and starting the runtime may take minutes, which must not count against the limit of test_hang.
use_gpu()


def begin() -> None:
    """A GPU can also abort a process or hang it. The printed line proves that the test got past the GPU's work."""
    use_gpu()
    print("the rest is on purpose", flush=True)


def test_pass() -> None:
    begin()


def test_failure() -> None:
    begin()
    pytest.fail("this test fails on purpose")


def test_crash() -> None:
    begin()
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    os.abort()


def test_hang() -> None:
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, signal.SIG_IGN)
    begin()
    time.sleep(3600)
