"""Which GPUs the tests see.

Tests are kept on their job's AMD GPUs if they change ROCR_VISIBLE_DEVICES, or use amdsmi, which ignores it. We also
check whether their torch sees no GPU at all, as happens if it is imported during a GPU reset.
"""

from __future__ import annotations

import contextlib
import functools
import os
import signal
import subprocess
import sys
import warnings
from typing import Any

from campaignd_plugin import AfterImport, Job

MASK = "ROCR_VISIBLE_DEVICES"
MASKS = (MASK, "HIP_VISIBLE_DEVICES", "CUDA_VISIBLE_DEVICES")
MOST_GPUS = 64  # A test that names a higher index wants to see none.
GIVEN_MASKS = [os.environ.get(name) for name in MASKS]
NO_GPU, TIME_LIMIT = 42, 20


def sees_no_gpu(job: Job) -> bool:
    torch = sys.modules.get("torch")
    version = getattr(torch, "version", None)
    is_gpu_build = getattr(version, "hip", None) or getattr(version, "cuda", None)
    hides_it_on_purpose = [os.environ.get(name) for name in MASKS] != GIVEN_MASKS
    if not torch or not job.get("on_gpu") or not is_gpu_build or hides_it_on_purpose:
        return False
    # We ask in a child. It inherits any answer that torch has cached, and this process stays free to fork later.
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        child = os.fork()
    if not child:
        try:
            signal.signal(signal.SIGALRM, signal.SIG_DFL)
            signal.alarm(TIME_LIMIT)
            os._exit(0 if torch.cuda.is_available() else NO_GPU)
        finally:
            os._exit(1)
    try:
        return os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]) == NO_GPU
    except ChildProcessError:  # the project ignores SIGCHLD
        return not torch.cuda.is_available()


def confine(mask: str | None, given: str) -> str:
    """Turns a mask that a test chose into one that names only the job's GPUs. It takes "0" for the first of them."""
    own, entries = given.split(","), [entry.strip() for entry in (given if mask is None else mask).split(",")]
    if set(entries) <= set(own):
        return ",".join(entries)
    chosen = []
    for position, entry in enumerate(entries):
        if entry.upper().startswith("GPU-"):
            chosen.append(own[position % len(own)])
        elif entry.isdecimal() and int(entry) < MOST_GPUS:
            chosen.append(own[int(entry) % len(own)])
        else:
            break
    return ",".join(dict.fromkeys(chosen))


def confine_changes_of_mask(given: str) -> None:
    """A mask that a test sets counts among all of the host's GPUs, so it could name another job's.

    os.environ keeps what the test wrote. Only the runtime and the test's children get the confined value.
    """
    popen: Any = subprocess.Popen
    putenv, unsetenv, start_child = os.putenv, os.unsetenv, popen.__init__

    def put(name: Any, value: Any) -> None:
        putenv(name, confine(os.fsdecode(value), given) if os.fsdecode(name) == MASK else value)

    def unset(name: Any) -> None:
        if os.fsdecode(name) == MASK:
            putenv(name, given)
        else:
            unsetenv(name)

    @functools.wraps(start_child)
    def start(*args: Any, **options: Any) -> None:
        __tracebackhide__ = True
        if options.get("env") is not None:
            env = {os.fsdecode(name): value for name, value in options["env"].items()}
            options["env"] = {**env, MASK: confine(os.fsdecode(env[MASK]) if MASK in env else None, given)}
        start_child(*args, **options)

    os.putenv, os.unsetenv = put, unset
    popen.__init__ = start


def correct_amdsmi_index(cuda: Any, given: str) -> None:
    """torch passes its own device number to amdsmi, which numbers all of the host's GPUs, so we translate it."""
    usual = cuda._get_amdsmi_device_index

    @functools.wraps(usual)
    def amdsmi_index(device: Any) -> int:
        index: int = usual(device)
        if not os.environ.get("HIP_VISIBLE_DEVICES", "").startswith("GPU-"):  # torch looks a UUID up by itself
            with contextlib.suppress(IndexError, ValueError):
                index = int(confine(os.environ.get(MASK), given).split(",")[index])
        # amdsmi may number the GPUs in another order than ROCr, so the PCI address decides where torch can tell it.
        with contextlib.suppress(Exception):
            gpu, amdsmi = cuda.get_device_properties(device), cuda.amdsmi
            address = f"{gpu.pci_domain_id:04x}:{gpu.pci_bus_id:02x}:{gpu.pci_device_id:02x}."
            addresses = map(amdsmi.amdsmi_get_gpu_device_bdf, amdsmi.amdsmi_get_processor_handles())
            partitions = [i for i, other in enumerate(addresses) if other.lower().startswith(address)]
            return partitions[index % len(partitions)]
        return index

    cuda._get_amdsmi_device_index = cuda.memory._get_amdsmi_device_index = amdsmi_index


def keep_to_given_gpus() -> None:
    if given := os.environ.get(MASK, ""):
        confine_changes_of_mask(given)
        AfterImport("torch.cuda", lambda cuda: correct_amdsmi_index(cuda, given))
