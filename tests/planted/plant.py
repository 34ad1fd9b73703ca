"""Plants each fault of faults.py in a copy of the source, and fails unless a unit test or the simulator catches it."""

from __future__ import annotations

import argparse
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

from faults import FAULTS, Fault

ROOT = Path(__file__).resolve().parents[2]
FOLDERS = ["common", "daemon", "proto", "systemd", "tests/sim", "tests/unit"]
FILES = ["Makefile", "tests/tests.mk", "tests/packages"]
UNIT_TESTS = sorted(f"build/unit/{source.stem}" for source in ROOT.glob("tests/unit/test_*.c"))
UNIT_TEST_SECONDS = 60
SEEDS = 300


class Problem(Exception):
    """The reason why the copy could not be tested, or why its tests proved nothing."""


def sources(tree: Path) -> set[Path]:
    paths = [tree / name for name in FILES] + [path for folder in FOLDERS for path in (tree / folder).rglob("*")]
    return {path.relative_to(tree) for path in paths if path.is_file() and "__pycache__" not in path.parts}


def update_copy(copy: Path) -> None:
    """Makes the copy equal to the source. Only files that differ are written, so that make rebuilds only those."""
    wanted = sources(ROOT)
    # The object of a file that has since been deleted would stay in the archives.
    if sources(copy) - wanted:
        shutil.rmtree(copy)
    for path in wanted:
        target = copy / path
        if not target.exists() or target.read_bytes() != (ROOT / path).read_bytes():
            target.parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / path, target)


def run(copy: Path, *command: str, timeout: float | None = None) -> tuple[int, str]:
    """Returns the command's exit status and all its output."""
    # The options of the make that started this script, such as -k or -B, are not meant for the copy.
    env = {name: value for name, value in os.environ.items() if name not in ("MAKEFLAGS", "MAKELEVEL")}
    done = subprocess.run(
        command, cwd=copy, env=env, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, timeout=timeout, check=False
    )
    return done.returncode, done.stdout.decode(errors="replace")


def build(copy: Path, *targets: str) -> None:
    status, output = run(copy, "make", "BUILD=build", "CFLAGS=-O0", *targets)
    if status:
        raise Problem("it does not compile:\n" + re.sub(r"(?m)^  (CC|LD)  .*\n", "", output))


def failing_unit_test(copy: Path) -> str | None:
    build(copy, *UNIT_TESTS)
    for program in UNIT_TESTS:
        name = Path(program).name
        try:
            status, output = run(copy, program, timeout=UNIT_TEST_SECONDS)
        except subprocess.TimeoutExpired:
            return f"{name}, which hangs"
        if status:
            case = re.search(r"(?m)^\[  FAILED  \] (\w+)$", output)
            return f"{name}: {case[1]}" if case else f"{name}, which ends with status {status}"
    return None


def failing_seed(copy: Path) -> str | None:
    """Returns the simulator's line on the lowest seed that fails, which names the broken invariant."""
    build(copy, "build/sim")
    status, output = run(copy, "build/sim", "--seeds", str(SEEDS), "--fail-fast")
    failures = list(re.finditer(r"(?m)^seed (\d+).*", output))
    if status and not failures:
        raise Problem(f"the simulator ends with status {status}, but no seed fails:\n{output}")
    return min(failures, key=lambda line: int(line[1]))[0] if failures else None


def first_failure(copy: Path) -> str | None:
    return failing_unit_test(copy) or failing_seed(copy)


def plant(copy: Path, fault: Fault) -> None:
    file = copy / fault.path
    text = file.read_text(encoding="utf-8") if file.exists() else ""
    pieces = re.split(r"\s+".join(map(re.escape, fault.old.split())), text)
    if len(pieces) != 2:
        raise Problem(
            f"it no longer applies: {fault.path} has `{fault.old}` {len(pieces) - 1} times, not once. "
            "Update tests/planted/faults.py."
        )
    file.write_text(fault.new.join(pieces), encoding="utf-8")


def is_caught(copy: Path, fault: Fault) -> bool:
    print(f"{fault.name}: {fault.effect}", flush=True)
    update_copy(copy)
    try:
        plant(copy, fault)
        failure = first_failure(copy)
    except Problem as problem:
        print(f"    FAILED: {problem}")
        return False
    print(f"    caught by {failure}" if failure else f"    FAILED: the unit tests and {SEEDS} seeds pass with it")
    return failure is not None


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, default=ROOT / "build", help="the copy is made in BUILD/planted")
    parser.add_argument("names", nargs="*", metavar="FAULT", help="plant only these")
    args = parser.parse_args()
    if unknown := set(args.names) - {fault.name for fault in FAULTS}:
        parser.error(f"tests/planted/faults.py has no fault named {', '.join(sorted(unknown))}")
    faults = [fault for fault in FAULTS if not args.names or fault.name in args.names]
    copy = args.build.resolve() / "planted"

    # A test that fails anyway would seem to catch every fault.
    update_copy(copy)
    try:
        if failure := first_failure(copy):
            raise Problem(failure)
    except Problem as problem:
        sys.exit(f"Nothing was planted, because the unchanged copy in {copy} fails: {problem}")
    print(f"The unchanged copy passes the unit tests and {SEEDS} seeds.")

    failed = [fault.name for fault in faults if not is_caught(copy, fault)]
    print(f"{len(faults) - len(failed)} of {len(faults)} planted faults were caught.", flush=True)
    if failed:
        sys.exit(f"Failed: {', '.join(failed)}")


if __name__ == "__main__":
    main()
