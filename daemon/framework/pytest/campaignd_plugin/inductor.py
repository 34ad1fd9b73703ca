"""Shares between a run's processes on one host what Inductor would work out again in each."""

from __future__ import annotations

import contextlib
import fcntl
import hashlib
import os
import sys
from collections.abc import Callable, Iterator
from importlib.machinery import ModuleSpec, PathFinder
from pathlib import Path
from types import ModuleType
from typing import Any

FINISHED_HEADER = b"gpch"  # GCC writes this last, at the start of the file


class AfterImport:
    """Calls a function on a module as soon as it has been imported, by whoever needs it."""

    def __init__(self, name: str, action: Callable[[Any], None]) -> None:
        self.name, self.action = name, action

    def find_spec(self, name: str, path: Any = None, target: object = None) -> ModuleSpec | None:
        spec = PathFinder.find_spec(name, path) if name == self.name else None
        if spec and spec.loader:
            loader: Any = spec.loader

            def exec_module(module: ModuleType) -> None:
                del loader.exec_module
                loader.exec_module(module)
                with contextlib.suppress(OSError, AttributeError):  # a full disk, or another version: nothing is shared
                    self.action(module)

            loader.exec_module = exec_module
        return spec


@contextlib.contextmanager
def locked(path: Path, wait: bool) -> Iterator[bool]:
    """Gives whether it has the lock. A kill releases it."""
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
    """Each costs a compilation and an import of torch. Only a success is shared: a failure may be a circumstance."""
    usual, toolchain = module.VecISA.check_build, module._get_isa_dry_compile_fingerprint
    known, supported = module.supported_vec_isa_list, module.x86_isa_checker
    is_helping = False
    folder.mkdir(parents=True, exist_ok=True)

    def probe_the_next(isa: Any) -> None:
        """Inductor will ask for that too, so the time until another process has its answer is not lost."""
        nonlocal is_helping
        later = known[known.index(isa) + 1 :] if any(other is isa for other in known) and not is_helping else []
        is_helping = True
        try:
            any(set(str(other).split()) <= set(supported()) and other for other in later)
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
    """Inductor keeps precompiled headers in TMPDIR, and would take one that a kill cut short for done."""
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
    actions = {"cpu_vec_isa": lambda module: share_vector_probes(module, folder / "probes")}
    if has_own_tmpdir:
        actions["codecache"] = lambda module: share_headers(module, folder / "headers")
    sys.meta_path[:0] = [AfterImport(f"torch._inductor.{name}", action) for name, action in actions.items()]
