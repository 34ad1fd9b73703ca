"""A suite with one of each thing that a long campaign meets."""

import ctypes
import os
import time
from pathlib import Path

import pytest

LEFT_BEHIND = []


@pytest.mark.parametrize("size", range(20))
def test_passes(size):
    time.sleep(0.1)
    LEFT_BEHIND.append(size)
    assert sum(range(size)) == size * (size - 1) // 2


@pytest.mark.skip(reason="skipIfRocm: not ported yet")
def test_is_skipped():
    raise NotImplementedError


def test_flakes():
    assert not LEFT_BEHIND, "passes only in a fresh process"


@pytest.mark.parametrize("rows", [64, 128])
def test_addmm(rows):
    """Imitates a library's bug that one of PyTorch's environment variables works around."""
    if os.environ.get("DISABLE_ADDMM_HIP_LT") != "1":
        raise RuntimeError(f"no hipBLASLt solution for m={rows}")


def test_crashes():
    print("about to read address 0")
    ctypes.string_at(0)


def test_hangs():
    time.sleep(3600)


def test_runs_after_all_that():
    assert Path(__file__).exists()
