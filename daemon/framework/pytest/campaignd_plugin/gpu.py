"""Finds out whether the tests' torch has lost sight of its GPU, as it does if it is imported during a reset."""

from __future__ import annotations

import os
import signal
import sys
import warnings

from campaignd_plugin import Job

MASKS = ("ROCR_VISIBLE_DEVICES", "HIP_VISIBLE_DEVICES", "CUDA_VISIBLE_DEVICES")
GIVEN_MASKS = [os.environ.get(name) for name in MASKS]
NO_GPU, PATIENCE = 42, 20


def sees_no_gpu(job: Job) -> bool:
    torch = sys.modules.get("torch")
    version = getattr(torch, "version", None)
    is_gpu_build = getattr(version, "hip", None) or getattr(version, "cuda", None)
    hides_it_on_purpose = [os.environ.get(name) for name in MASKS] != GIVEN_MASKS
    if not torch or not job.get("on_gpu") or not is_gpu_build or hides_it_on_purpose:
        return False
    # A child inherits the answer that torch has cached; and if it has none, the tests can still fork after it.
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        child = os.fork()
    if not child:
        try:
            signal.signal(signal.SIGALRM, signal.SIG_DFL)
            signal.alarm(PATIENCE)
            os._exit(0 if torch.cuda.is_available() else NO_GPU)
        finally:
            os._exit(1)
    try:
        return os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]) == NO_GPU
    except ChildProcessError:  # the project ignores SIGCHLD
        return not torch.cuda.is_available()
