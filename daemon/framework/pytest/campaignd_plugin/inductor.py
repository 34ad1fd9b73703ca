"""Lets a run's processes on one host share Inductor's CPU feature checks and precompiled headers."""

import contextlib
import fcntl
import hashlib
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from campaignd_plugin import AfterImport

FINISHED_HEADER = b"gpch"  # GCC writes this last, at the start of the file


@contextlib.contextmanager
def locked(path: Path, wait: bool) -> Iterator[bool]:
    """Tries to lock the file, and yields whether it could. The lock does not outlive the process."""
    with contextlib.ExitStack() as stack:
        try:
            lock = stack.enter_context(open(path, "a"))
            fcntl.flock(lock, fcntl.LOCK_EX | (0 if wait else fcntl.LOCK_NB))
            stack.callback(fcntl.flock, lock, fcntl.LOCK_UN)  # a forked child may have the descriptor
        except OSError:
            has_lock = False
        else:
            has_lock = True
        yield has_lock


def share_vector_probes(module: Any, folder: Path) -> None:
    """Each check compiles a program and imports torch. Only successes are shared, since a failure may be temporary."""
    usual, toolchain = module.VecISA.check_build, module._get_isa_dry_compile_fingerprint
    known, supported = module.supported_vec_isa_list, module.x86_isa_checker
    is_helping = False
    folder.mkdir(parents=True, exist_ok=True)

    def probe_the_next(isa: Any) -> None:
        """While another process checks `isa`, this one does the checks that Inductor will ask for next."""
        nonlocal is_helping
        later = known[known.index(isa) + 1 :] if any(other is isa for other in known) and not is_helping else []
        is_helping = True
        try:
            for other in later:
                if set(str(other).split()) <= set(supported()) and bool(other):  # bool() runs the check.
                    break
        finally:
            is_helping = False

    def check_build(isa: Any, *args: Any) -> bool:
        facts = (type(isa).__name__, args, toolchain(isa.build_arch_flags()), os.environ.get("LD_LIBRARY_PATH"))
        passed = folder / hashlib.sha256(repr(facts).encode()).hexdigest()
        for wait in (False, True):
            with locked(passed.with_suffix(".lock"), wait) as has_lock:
                if passed.exists():
                    return True
                if has_lock or wait:
                    if works := bool(usual(isa, *args)):
                        with contextlib.suppress(OSError):
                            passed.touch()
                    return works
            probe_the_next(isa)
        return False

    module.VecISA.check_build = check_build


def share_headers(module: Any, folder: Path) -> None:
    """Links Inductor's folder of headers to the shared one, after removing any that a kill left half written."""
    own = Path(module._HEADER_DIR)
    (folder / "locks").mkdir(parents=True, exist_ok=True)
    for header in folder.glob("*.gch"):
        lock = folder / "locks" / f"{header.name.split('.')[0]}.lock"
        with locked(lock, wait=False) as is_idle, open(header, "rb") as content:
            if is_idle and content.read(len(FINISHED_HEADER)) != FINISHED_HEADER:
                header.unlink()
    own.parent.mkdir(parents=True, exist_ok=True)
    own.symlink_to(folder)


def share_inductors_work(folder: Path, has_own_tmpdir: bool) -> None:
    AfterImport("torch._inductor.cpu_vec_isa", lambda module: share_vector_probes(module, folder / "probes"))
    if has_own_tmpdir:
        AfterImport("torch._inductor.codecache", lambda module: share_headers(module, folder / "headers"))
