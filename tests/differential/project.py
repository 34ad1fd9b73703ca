"""Compares a real project, test for test, between its own runner and `campaign run --retries 0`.

Both sides run in the project's folder, one after the other, since a build folder cannot be moved. Each starts from a
fresh copy of the folder, and the original is put back at the end.
"""

from __future__ import annotations

import argparse
import os
import shutil
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from sides import Invocation, Side, run_campaign, run_own
from verdicts import Result, differences


@contextmanager
def fresh_copy(project: Path) -> Iterator[None]:
    shelter = Path(tempfile.mkdtemp(prefix=f"{project.name}-original-", dir=project.parent))
    original = project.rename(shelter / project.name)
    try:
        shutil.copytree(original, project, symlinks=True)
        yield
    finally:
        shutil.rmtree(project, ignore_errors=True)
        original.rename(project)
        shelter.rmdir()


def describe(name: str, result: Result, seconds: float) -> None:
    counts = ", ".join(f"{count} {outcome}" for outcome, count in Counter(result.verdicts.values()).most_common())
    print(f"{name}: exit status {result.status}, {len(result.verdicts)} tests ({counts}), {seconds:.0f} s", flush=True)


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__, epilog="Arguments after -- go to the runner.")
    parser.add_argument("dir", type=Path, help="pytest's root folder, or the build folder")
    framework = parser.add_mutually_exclusive_group()
    framework.add_argument("--python", default=sys.executable, help="run pytest with this interpreter (the default)")
    framework.add_argument(
        "--gtest", metavar="PROGRAM", help="run this GoogleTest program, by its path from the folder"
    )
    framework.add_argument("--ctest", action="store_true", help="run ctest")
    parser.add_argument("--client", type=Path, default=Path(__file__).resolve().parents[2] / "build/campaign")
    parser.add_argument("--seconds", type=float, default=3600, help="the limit for each side")
    words = sys.argv[1:]
    split = words.index("--") if "--" in words else len(words)
    options = parser.parse_args(words[:split])
    options.arguments = words[split + 1 :]
    if not options.dir.is_dir():
        parser.error(f"{options.dir} is not a folder")
    if Path.cwd().is_relative_to(options.dir.resolve()):
        parser.error("run this from outside the project, whose folder it replaces for a while")
    return options


def main() -> int:
    options = parse_options()
    project, client = options.dir.resolve(), options.client.resolve()
    framework = "ctest" if options.ctest else "gtest" if options.gtest else "pytest"
    program = os.path.normpath(options.gtest or options.python)
    # campaignd fixes the seed of hashes unless the user has, and ids or an order may depend on it.
    environment = {"PYTHONHASHSEED": "0", **os.environ}
    invocation = Invocation(framework, program, options.arguments, environment, seconds=options.seconds)
    folder = Path(tempfile.mkdtemp(prefix="compare-"))
    print(f"{project}, with reports and output in {folder}", flush=True)

    with fresh_copy(project):
        began = time.monotonic()
        own = run_own(Side(folder / "own", project, invocation))
        describe(framework, own, time.monotonic() - began)
    with fresh_copy(project):
        began = time.monotonic()
        ours = run_campaign(Side(folder / "our", project, invocation), client)
        describe("campaign", ours, time.monotonic() - began)

    found = differences(own, ours) if own.verdicts else [f"{framework} found no test, so nothing was compared"]
    if found:
        print("\n".join(found))
        return 1
    print("No difference.")
    shutil.rmtree(folder, ignore_errors=True)
    return 0


if __name__ == "__main__":
    sys.exit(main())
