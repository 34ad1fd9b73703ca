"""The surroundings of a distributed file of PyTorch's that runs once for each backend."""

from __future__ import annotations

import functools
import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

import pytest

from campaignd_plugin import Job
from campaignd_plugin.gpu import GIVEN_MASKS

# These have a rank for each GPU.
ON_GPUS = ("nccl", "gloo", "ucc")


def prepare_backend(job: Job) -> None:
    scratch = None if job["has_own_tmpdir"] else os.environ.get("PYTEST_DEBUG_TEMPROOT")
    os.environ["TEMP_DIR"] = folder = tempfile.mkdtemp(dir=scratch)
    tempfile.tempdir = None  # A test file may still choose its own TMPDIR.
    for name in ("barrier", "test_dir"):
        os.mkdir(os.path.join(folder, name))
    # The runner was asked with one number of GPUs, and this process may have been given another.
    mask = None if "" in GIVEN_MASKS else next(filter(None, GIVEN_MASKS), None)
    if mask and job["torch_uses_gpus"] and os.environ["BACKEND"] in ON_GPUS:
        os.environ["WORLD_SIZE"] = str(len(mask.split(",")))


@functools.cache
def mpiexec() -> list[str]:
    """The command, with those of the runner's options that this kind of MPI knows."""
    command = ["mpiexec"]
    for option in ("--allow-run-as-root", "--noprefix"):
        trial = subprocess.run([*command, option, "-n", "1", "true"], capture_output=True, check=False)
        command += [] if trial.returncode else [option]
    return command


class UnderMpiexec:
    """Runs each test in ranks that mpiexec starts. This process only collects, and passes on what they report."""

    def __init__(self, test_folder: Path, script: str) -> None:
        self.test_folder, self.script = test_folder, script

    def run(self, item: Any) -> None:
        __tracebackhide__ = True
        test = "::".join([self.script, *item.nodeid.split("::")[1:]])
        python = [sys.executable, "-bb", self.script, "--use-pytest", "--pytest-single-test", test]
        command = [*mpiexec(), "-n", os.environ["WORLD_SIZE"], *python, "-rfEsx", "--color=no"]
        output = ""
        with subprocess.Popen(command, cwd=self.test_folder, stdout=subprocess.PIPE, errors="replace") as ranks:
            for line in ranks.stdout or ():
                print(line, end="")
                output += line
        if ranks.returncode:
            errors = re.findall(r"^E +(\S.*)", output, re.MULTILINE)
            pytest.fail(errors[0] if errors else f"mpiexec exited with status {ranks.returncode}", pytrace=False)
        if re.search(r"\b\d+ passed\b", output):
            return
        if skipped := re.search(r"SKIPPED \[\d+\] \S+ (.*)", output):
            pytest.skip(skipped[1])
        if re.search(r"\b\d+ xfailed\b", output):
            pytest.xfail("as its ranks report")
        pytest.fail("the ranks of mpiexec did not run it", pytrace=False)

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_protocol(self, item: Any) -> bool:
        phases: dict[Any, Any] = {"setup": lambda: None, "call": lambda: self.run(item), "teardown": lambda: None}
        item.ihook.pytest_runtest_logstart(nodeid=item.nodeid, location=item.location)
        for when, phase in phases.items():
            call = pytest.CallInfo.from_call(phase, when, reraise=KeyboardInterrupt)
            item.ihook.pytest_runtest_logreport(report=item.ihook.pytest_runtest_makereport(item=item, call=call))
        item.ihook.pytest_runtest_logfinish(nodeid=item.nodeid, location=item.location)
        return True
