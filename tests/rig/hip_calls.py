"""What the tests of a campaign on the rig import, to use their GPU through the real runtime or to make it fail."""

import ctypes
import functools
import os
from pathlib import Path

FAULTS = Path(os.environ["CAMPAIGN_RIG"]) / "faults"
DEVICE_TO_HOST = 2


@functools.cache
def runtime():
    library = ctypes.CDLL(f"{os.environ['ROCM_PATH']}/lib/libamdhip64.so")
    library.hipGetErrorString.restype = ctypes.c_char_p
    return library


def call(function, *arguments):
    """Raises an error in the form that PyTorch gives it."""
    if status := getattr(runtime(), function)(*arguments):
        raise RuntimeError(f"HIP error: {runtime().hipGetErrorString(status).decode()}")


def gpu_index():
    """The GPU that the runtime really uses, whatever the masks say. The rig puts GPU 0 on bus 1."""
    address = ctypes.create_string_buffer(32)
    call("hipDeviceGetPCIBusId", address, len(address), 0)
    return int(address.value.split(b":")[1], 16) - 1


def use_gpu():
    """Fills 4 MiB, which is more than the runtime keeps in reserve, and reads it back."""
    words = (ctypes.c_uint32 * (1 << 20))()
    memory, size = ctypes.c_void_p(), ctypes.c_size_t(ctypes.sizeof(words))
    call("hipMalloc", ctypes.byref(memory), size)
    call("hipMemsetD32", memory, 42, ctypes.c_size_t(len(words)))
    call("hipMemcpy", words, memory, size, DEVICE_TO_HOST)
    assert set(words) == {42}, "the GPU's answer is wrong"


def break_gpu(kind):
    """From now on every process on this GPU meets the fault."""
    use_gpu()
    (FAULTS / f"{kind}-gpu{gpu_index()}").touch()
    use_gpu()


def meet_fault(kind):
    """Only this process meets the fault, and only during this call, so the GPU passes its next check."""
    use_gpu()
    fault = FAULTS / f"{kind}-pid{os.getpid()}"
    fault.touch()
    try:
        use_gpu()
    finally:
        fault.unlink()
