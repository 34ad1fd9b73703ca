"""Checks whether the tests' torch sees no GPU, as happens if it is imported during a GPU reset."""

import os
import signal
import sys
import warnings

from campaignd_plugin import Job

MASKS = ("ROCR_VISIBLE_DEVICES", "HIP_VISIBLE_DEVICES", "CUDA_VISIBLE_DEVICES")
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
