"""Generates a suite for each seed, runs it under its own runner and under campaignd, and prints what differs."""

from __future__ import annotations

import argparse
import re
import shutil
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from xml.etree.ElementTree import ParseError

import ctest_behaviours
import gtest_behaviours
import pytest_behaviours
from sides import Invocation, Side, run_campaign, run_own
from suite import Suite
from verdicts import Result, differences

BUILD = Path(__file__).resolve().parents[2] / "build"
FRAMEWORKS = {
    "pytest": (pytest_behaviours.begin, pytest_behaviours.CATALOGUE),
    "gtest": (gtest_behaviours.begin, gtest_behaviours.CATALOGUE),
    "ctest": (ctest_behaviours.begin, ctest_behaviours.CATALOGUE),
}


def generate(framework: str, seed: int, options: argparse.Namespace) -> Suite:
    program = options.python if framework == "pytest" else "program"
    environment = {"PATH": "/usr/bin:/bin", "LANG": "C.UTF-8", "TZ": "UTC"}
    suite = Suite(seed, Invocation(framework, program, environment=environment, shell=["ulimit -c 0"]))
    begin, catalogue = FRAMEWORKS[framework]
    begin(suite)
    catalogue.compose(suite, options.behaviours)
    return suite


def lay_out(suite: Suite, folder: Path, options: argparse.Namespace) -> Side:
    project = folder / "project"
    suite.write(project)
    if suite.invocation.framework == "gtest":
        shutil.copy(options.gtest_program, project / suite.invocation.program)
    # campaignd watches a repository for changes, and most projects are in one.
    subprocess.run(["git", "init", "-q", "--template=", project], check=True, capture_output=True)
    side = Side(folder, project, suite.invocation)
    side.environment["HOME"] = str(folder)
    return side


def without_random_ids(result: Result) -> Result:
    """One behaviour puts a random number in an id, which no two runs can share."""
    verdicts = {re.sub(r"random-[0-9a-f]{16}", "random", test): outcome for test, outcome in result.verdicts.items()}
    return Result(result.status, verdicts)


def try_seed(framework: str, seed: int, options: argparse.Namespace) -> tuple[int, list[str]]:
    """Returns the number of tests, and lines that describe the differences if there are any."""
    suite = generate(framework, seed, options)
    # The name is short and always as long, since some tests put a socket in their temporary folder.
    folder = Path(tempfile.mkdtemp(prefix="seed-", dir="/tmp"))
    try:
        own = without_random_ids(run_own(lay_out(suite, folder / "own", options)))
        ours = without_random_ids(run_campaign(lay_out(suite, folder / "our", options), options.client.resolve()))
        count, found = len(own.verdicts), differences(own, ours)
    except (OSError, ValueError, ParseError) as error:
        count, found = 0, [f"could not be compared: {error}"]
    heading = f"{framework} seed {seed}: {' '.join(suite.behaviours)}"
    if options.keep == "all" or (options.keep == "different" and found):
        heading += f" (kept in {folder})"
        if not found:
            print(heading, flush=True)
    else:
        shutil.rmtree(folder, ignore_errors=True)
    return count, [heading, *found] if found else []


def seed_range(text: str) -> range:
    first, _, last = text.partition("-")
    seeds = range(int(first), int(last or first) + 1)
    if not seeds:
        raise ValueError(text)
    return seeds


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--frameworks", nargs="+", choices=FRAMEWORKS, default=list(FRAMEWORKS))
    parser.add_argument("--seeds", type=seed_range, default="1-300", metavar="FIRST[-LAST]")
    parser.add_argument("--behaviours", nargs="+", default=[], metavar="NAME", help="use these, not the seed's choice")
    parser.add_argument("--client", type=Path, default=BUILD / "campaign")
    parser.add_argument("--python", default=sys.executable, help="the interpreter that has pytest and its plugins")
    parser.add_argument("--gtest-program", type=Path, default=BUILD / "doubles/planned-test")
    parser.add_argument("--jobs", type=int, default=2)
    parser.add_argument(
        "--keep", choices=["none", "different", "all"], default="none", help="which seeds' folders stay"
    )
    options = parser.parse_args()
    for framework in options.frameworks:
        if unknown := set(options.behaviours) - set(FRAMEWORKS[framework][1].behaviours):
            parser.error(f"{framework} has no behaviour named {', '.join(sorted(unknown))}")
    return options


def try_framework(framework: str, options: argparse.Namespace) -> bool:
    tests = different = 0
    with ThreadPoolExecutor(options.jobs) as pool:
        results = pool.map(lambda seed: try_seed(framework, seed, options), options.seeds)
        for done, (count, lines) in enumerate(results, 1):
            tests += count
            if lines:
                different += 1
                print("\n    ".join(lines), flush=True)
            if done % 10 == 0 or done == len(options.seeds):
                print(
                    f"{framework}: {done} of {len(options.seeds)} seeds, {tests} tests, {different} seeds differ",
                    flush=True,
                )
    return not different


if __name__ == "__main__":
    chosen = parse_options()
    agreements = [try_framework(framework, chosen) for framework in chosen.frameworks]
    sys.exit(0 if all(agreements) else 1)
