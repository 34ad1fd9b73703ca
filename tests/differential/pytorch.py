"""Compares files of a real PyTorch checkout, test for test, between PyTorch's own way of running them and campaignd.

PyTorch's side is that of test/run_test.py without its retries: `python -bb FILE --use-pytest -x` from test/, and
after a failure a fresh process for the rest of the file. The files are of PyTorch 2.8, and are cheap on a CPU.

With --distributed, PyTorch's side is the real run_test.py, on files of each base class and handler that a CPU can run.
It writes its reports into the checkout. With --presets, each preset's files are compared with run_test.py --dry-run.
"""

from __future__ import annotations

import argparse
import json
import os
import shutil
import sqlite3
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from contextlib import closing
from pathlib import Path

from project import describe
from pytorch_stages import DISTRIBUTED, STAGES, dry_run, expression, run_distributed, template_as_test
from readers import read_pytest
from sides import Invocation, Side
from verdicts import Result, differences

FILES = [
    # The block only calls run_tests(), or Dynamo's or Inductor's.
    "test_pytree.py",
    "test_shape_ops.py",
    "test_dlpack.py",
    "test_native_functions.py",
    "test_autoload.py",
    "nn/test_pruning.py",
    "torch_np/test_basic.py",
    "torch_np/test_dtype.py",
    "distributions/test_constraints.py",
    "dynamo/test_sources.py",
    "inductor/test_ordered_set.py",
    # The block turns on the check that a test leaves the default dtype alone.
    "test_complex.py",
    "test_type_info.py",
    "nn/test_load_state_dict.py",
    # The tests spawn ranks, which import the file.
    "distributed/test_c10d_logger.py",
    # The block has a condition that a CPU meets.
    "inductor/test_codegen_triton.py",
    "inductor/test_graph_transform_observer.py",
    # It has one that needs a GPU, or `needs=` does.
    "functorch/test_ac.py",
    "inductor/test_pad_mm.py",
    "inductor/test_inductor_utils.py",
    "inductor/test_cudagraph_trees_expandable_segments.py",
    # The block never calls run_tests(), there is no block, or the file exits at import.
    "optim/test_swa_utils.py",
    "distributed/optim/test_named_optimizer.py",
    "distributed/test_c10d_ucc.py",
]


def run_file(side: Side, name: str) -> Result:
    """PyTorch's conftest remembers the last test that began, and --scs goes on behind it."""
    result, key, report = Result(0, {}), name.replace("/", "-"), side.folder / "summary.json"
    options = ["-p", "pytest_summary", f"--summary-json={report}", "-o", f"cache_dir={side.folder}/cache"]
    command = [side.invocation.program, "-bb", name, "--use-pytest", "-x", "-p", "no:xdist", *options]
    while True:
        report.unlink(missing_ok=True)
        step = f"--scs={key}" if result.verdicts else f"--sc={key}"
        status = side.call(f"{key}-{len(result.verdicts)}", [*command, step])
        reported = read_pytest(report.read_text()) if report.exists() else {}
        verdicts = {test: outcome for test, outcome in reported.items() if outcome != "missed"}
        result.verdicts |= verdicts
        if status in (0, 5):
            return result
        result.status = 1
        if not verdicts:  # The file failed before its tests, or the process crashed and left no summary.
            result.verdicts[f"test/{name}"] = "error"
            return result


def run_own(side: Side, files: list[str]) -> Result:
    plugins = side.folder / "plugins"
    plugins.mkdir()
    shutil.copy(Path(__file__).with_name("pytest_summary.py"), plugins)
    side.environment["PYTHONPATH"] = os.pathsep.join(filter(None, [os.environ.get("PYTHONPATH"), str(plugins)]))
    results = [run_file(side, name) for name in files]
    verdicts = {test: outcome for result in results for test, outcome in result.verdicts.items()}
    return Result(int(any(result.status for result in results)), verdicts)


def prepare_campaign(side: Side) -> list[str]:
    side.environment |= {"CAMPAIGN_HOME": str(side.folder / "state"), "CAMPAIGN_SYSROOT": str(side.folder / "sysroot")}
    return ["--cpu", "--python", side.invocation.program, "--retries", "0"]


def run_campaign(side: Side, files: list[str], client: str, arguments: Sequence[str] = ()) -> Result:
    options = prepare_campaign(side)
    try:
        status = side.call("run", [client, "run", *options, *(f"test/{name}" for name in files), *arguments])
        side.call("results", [client, "results", "--json", "--select", "all"])
        side.call("report", [client, "report", "--format", "json"])
    finally:
        side.call("stop", [client, "daemon", "stop"])
    for suite in json.loads(side.text("report.out") or "{}").get("suites", ()):
        if suite["note"]:
            print(f"{suite['suite']}: {suite['note']}")
    rows = [json.loads(line) for line in side.text("results.out").split("\n") if line]
    return Result(status, {row["nodeid"]: row["outcome"] for row in rows})


def preset_entries(side: Side, preset: str, client: str) -> set[str]:
    """To collect a whole stage would take hours, so the campaign waits for a window, and its plan is read instead."""
    start = time.time() + 7200
    window = "-".join(time.strftime("%H:%M", time.localtime(edge)) for edge in (start, start + 600))
    try:
        if side.call(preset, [client, "submit", *prepare_campaign(side), "--preset", preset, "--window", window]):
            sys.exit(side.text(f"{preset}.err"))
    finally:
        side.call("stop", [client, "daemon", "stop"])
    with closing(sqlite3.connect(side.folder / "state/store.db")) as store:
        [choice] = store.execute("SELECT body FROM document WHERE name = 'choice' ORDER BY campaign DESC").fetchone()
    return {path.removeprefix("test/").removesuffix(".py") for path in json.loads(choice)["paths"]}


def compare_presets(own: Side, ours: Side, client: str) -> list[str]:
    found = []
    for preset in STAGES:
        theirs, mine = dry_run(own, preset), preset_entries(ours, preset, client)
        print(f"{preset}: PyTorch has {len(theirs)} entries, campaign {len(mine)}", flush=True)
        found += [f"{preset}: only PyTorch has {entry}" for entry in sorted(theirs - mine)]
        found += [f"{preset}: only campaign has {entry}" for entry in sorted(mine - theirs)]
    return found


def timed(name: str, run: Callable[[], Result], kept: Path | None = None) -> Result:
    began = time.monotonic()
    result = Result(**json.loads(kept.read_text())) if kept and kept.exists() else run()
    describe(name, result, time.monotonic() - began)
    if kept:
        kept.write_text(json.dumps(vars(result)))
    return result


def compare(run_theirs: Callable[[], Result], run_ours: Callable[[], Result], kept: Path | None) -> list[str]:
    own = timed("PyTorch", run_theirs, kept)
    if not own.verdicts:
        return ["PyTorch ran no test, so nothing was compared"]
    return differences(own, timed("campaign", run_ours))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("checkout", type=Path)
    parser.add_argument("python", help="an interpreter that has torch and pytest")
    parser.add_argument("files", nargs="*", help="other files than the usual ones, from test/")
    parser.add_argument("--distributed", action="store_true", help="compare distributed tests with run_test.py")
    parser.add_argument("--presets", action="store_true", help="compare the presets' files with its dry runs")
    parser.add_argument("--keep", type=Path, help="write PyTorch's results to this file, or read them if it exists")
    parser.add_argument("--client", type=Path, default=Path(__file__).resolve().parents[2] / "build/campaign")
    options = parser.parse_args()
    checkout, python, client = options.checkout.resolve(), shutil.which(options.python), str(options.client.resolve())
    if not python or not (checkout / "test/run_test.py").exists():
        parser.error("give a PyTorch checkout and an interpreter")
    # With CI set, PyTorch writes reports into the checkout. campaignd sets the other two unless the user has.
    environment = {"PYTHONHASHSEED": "0", "PYTHONDONTWRITEBYTECODE": "1", **os.environ}
    environment.pop("CI", None)
    invocation = Invocation("pytest", os.path.abspath(python), environment=environment, seconds=3600)
    folder = Path(tempfile.mkdtemp(prefix="compare-"))
    own, ours = Side(folder / "own", checkout / "test", invocation), Side(folder / "our", checkout, invocation)
    print(f"{checkout}, with output in {folder}", flush=True)

    if options.presets:
        found = compare_presets(own, ours, client)
    elif options.distributed:
        entries = [name.removesuffix(".py") for name in options.files] or list(DISTRIBUTED)
        arguments = ["--preset", "distributed", "--", "-k", expression(entries)]
        with template_as_test(checkout):
            found = compare(
                lambda: run_distributed(own, entries),
                lambda: run_campaign(ours, [f"{entry}.py" for entry in entries], client, arguments),
                options.keep,
            )
    else:
        files = options.files or FILES
        found = compare(lambda: run_own(own, files), lambda: run_campaign(ours, files, client), options.keep)
    if found:
        print("\n".join(found))
        return 1
    print("No difference.")
    shutil.rmtree(folder, ignore_errors=True)
    return 0


if __name__ == "__main__":
    sys.exit(main())
