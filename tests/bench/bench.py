"""usage: bench.py [NAME...]

Each figure is a ratio of two sides measured in this run. docs/reference/performance.md has the method.
"""

import os
import re
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import age
import native
import page
import shapes
from harness import PYTHON, ROOT, Kfd, closed_window, eventually, resident_megabytes
from measure import LONGEST, campaign, product, report, timed

CHECKOUT, TORCH_PYTHON = os.environ.get("PYTORCH"), shutil.which("python3")
NO_CHECKOUT = "not measured; set PYTORCH to a checkout, with its python3 first on PATH"
PYTORCH_FILES = [f"test/inductor/test_{name}.py" for name in ("config", "ordered_set", "indexing", "utils")]
INDUCTOR_TESTS = "CpuTests and (" + " or ".join(f"test_{letter}" for letter in "efghiklmn") + ")"
ON_GPU = ("--smoke-command", "true")


def plain(cli, *options, python=PYTHON, **how):
    how = {"cwd": cli.project.root, "env": cli.env, **how}
    return timed(subprocess.run, [python, "-m", "pytest", "-q", *options], stdout=subprocess.DEVNULL, check=True, **how)


def plain_verdicts(cli, *options, python=PYTHON, **how):
    """Seconds, and the nodes that passed and that failed."""
    how, began = {"cwd": cli.project.root, "env": cli.env, **how}, time.monotonic()
    command = [python, "-m", "pytest", "-q", "-rpf", "-p", "no:cacheprovider", *options]
    said = subprocess.run(command, capture_output=True, text=True, **how).stdout
    found = re.findall(r"^(PASSED|FAILED) (?:\[[\d.]+s\] )?(\S+::\S+)", said, re.MULTILINE)
    return time.monotonic() - began, {nodeid: word.lower() for word, nodeid in found}


def verdicts(cli):
    return {row["nodeid"]: row["outcome"] for row in cli.rows("results") if row["outcome"] in ("passed", "failed")}


def cpu_seconds(pid):
    return sum(int(task.read_text().split()[0]) for task in Path(f"/proc/{pid}/task").glob("*/schedstat")) / 1e9


def trivial(cli):
    shapes.trivial(cli.project)
    rounds = [
        (campaign(cli, "--batch-mode", "runner"), campaign(cli), plain(cli), plain(cli, "-p", "xdist.plugin", "-n1"))
        for _ in range(3)
    ]
    ours, by_file, theirs, xdist = map(statistics.median, zip(*rounds))
    assert cli.json("status")["counts"]["passed"] == 20000
    report(
        f"trivial: {ours / theirs:.2f} x plain pytest ({ours:.1f} s, {theirs:.1f} s); "
        f"--batch-mode file {by_file / theirs:.2f} x; xdist -n 1 {xdist / theirs:.2f} x",
        max(ours, by_file) <= theirs,
    )


def rocky(cli):
    shapes.rocky(cli.project)
    cold, warm = (campaign(cli, "--spares", spares, code=1) for spares in (0, 12))
    assert [row["outcome"] for row in cli.rows("results", 1)] == [row["outcome"] for row in cli.rows("results", 2)]
    report(
        f"rocky: --spares 12 is {cold / warm:.1f} x as fast as --spares 0 ({warm:.1f} s, {cold:.1f} s)",
        cold >= 7.5 * warm,
    )


def skewed(cli):
    def xdist(how):
        return plain(cli, "-p", "xdist.plugin", "-n8", f"--dist={how}")

    def one_round():
        with product() as new:
            shapes.skewed(new.project)
            return campaign(new, "--jobs", 8), campaign(new, "--jobs", 8), xdist("load")

    ideal = shapes.skewed(cli.project) / 8
    first, second, by_load = (statistics.median(side) / ideal for side in zip(*(one_round() for _ in range(3))))
    by_file = xdist("loadfile") / ideal
    report(
        f"skewed: {first:.3f} x work / 8 without history, {second:.3f} x with; "
        f"xdist loadfile {by_file:.3f} x, load {by_load:.3f} x",
        max(first, second) <= min(1.1, by_file, by_load),
    )


def crowded(cli):
    failing = shapes.crowded(cli.project)
    Kfd(cli, 1)
    seconds, found = [], []
    for jobs in ("auto", "auto", 1):
        seconds.append(campaign(cli, "--jobs", jobs, code=1, device=ON_GPU))
        found.append(verdicts(cli))
    first, second, alone = seconds
    assert found[0] == found[1] == found[2] and {node for node in found[2] if found[2][node] == "failed"} == failing
    xdist, theirs = plain_verdicts(cli, "-p", "xdist.plugin", "-n8")
    report(
        f"crowded: --jobs auto is {alone / first:.1f} x as fast as --jobs 1, and {alone / second:.1f} x with history "
        f"({first:.1f} s, {second:.1f} s, {alone:.1f} s); xdist -n 8 is {alone / xdist:.1f} x, "
        f"with {len(found[2].items() - theirs.items())} wrong verdicts",
        alone >= 3.5 * first and alone >= 5 * second,
    )


def broken(cli):
    shapes.broken(cli.project)
    Kfd(cli, 1)
    ours, (theirs, expected) = campaign(cli, code=1, device=ON_GPU), plain_verdicts(cli, "--tb=native")
    assert verdicts(cli) == expected
    report(f"broken: {ours / theirs:.2f} x plain pytest ({ours:.1f} s, {theirs:.1f} s)", ours <= 2 * theirs)


def enter_pytorch(cli, files=PYTORCH_FILES):
    """Gives `cli` this environment, and returns the options that run the files."""
    cli.env = {**os.environ, **{name: cli.env[name] for name in ("CAMPAIGN_HOME", "TMPDIR", "TEST_SCRATCH")}}
    del cli.env["PYTHONPATH"]
    return ["--python", TORCH_PYTHON, "-C", CHECKOUT, *files]


def pytorch(cli):
    if not CHECKOUT:
        return report(f"pytorch: {NO_CHECKOUT}")
    options = enter_pytorch(cli)

    def file_by_file():
        env = {**cli.env, "TMPDIR": (empty := tempfile.mkdtemp(dir=cli.scratch)), "TORCHINDUCTOR_CACHE_DIR": empty}
        return sum(
            plain(cli, "-p", "no:cacheprovider", file, python=TORCH_PYTHON, cwd=CHECKOUT, env=env)
            for file in PYTORCH_FILES
        )

    rounds = [(campaign(cli, *options), file_by_file()) for _ in range(3)]
    ours, theirs = map(statistics.median, zip(*rounds))
    report(
        f"pytorch: {theirs / ours:.2f} x as fast as pytest once per file ({ours:.1f} s, {theirs:.1f} s)",
        theirs >= 1.25 * ours,
    )


def against_plain_pytorch(cli, options, selection=()):
    """Both sides' seconds on one file, each with empty caches."""
    ours = campaign(cli, *options, "--", *selection, code=None)
    env = {**cli.env, "TMPDIR": tempfile.mkdtemp(dir=cli.scratch)}
    file = next(option for option in options if option.endswith(".py"))
    theirs, expected = plain_verdicts(cli, file, *selection, python=TORCH_PYTHON, cwd=CHECKOUT, env=env)
    assert verdicts(cli) == expected
    return ours, theirs


def inductor(cli):
    if not CHECKOUT:
        return report(f"inductor: {NO_CHECKOUT}")
    options = enter_pytorch(cli, ["test/inductor/test_torchinductor.py"])
    ours, theirs = against_plain_pytorch(cli, [*options, "--jobs", "auto"], ["-k", INDUCTOR_TESTS])
    report(
        f"inductor: {cli.json('status')['total']} tests with --jobs auto are {theirs / ours:.2f} x as fast as "
        f"plain pytest ({ours:.0f} s, {theirs:.0f} s)",
        theirs >= 1.6 * ours,
    )


def one_file(cli):
    if not CHECKOUT:
        return report(f"one_file: {NO_CHECKOUT}")
    options = enter_pytorch(cli, ["test/inductor/test_indexing.py"])
    ours, theirs = map(statistics.median, zip(*(against_plain_pytorch(cli, options) for _ in range(3))))
    report(f"one_file: {ours / theirs:.2f} x plain pytest ({ours:.1f} s, {theirs:.1f} s)", ours <= theirs)


def stacks(cli):
    if not CHECKOUT:
        return report(f"stacks: {NO_CHECKOUT}")
    shapes.many_ranks(cli.project, 40)
    enter_pytorch(cli, [])
    cli.submit("--cpu", "--python", TORCH_PYTHON, "--timeout", LONGEST)
    eventually(lambda: cli("tail").stdout.count("loaded") == 39, LONGEST)
    began = time.monotonic()
    shown = cli("stack").stdout
    seconds = time.monotonic() - began
    assert "main thread of 39 processes" in shown and "(libtorch_python.so)" in shown and "missing" not in shown
    report(f"stacks: {seconds:.1f} s for 40 processes that have torch loaded", seconds < 10)


def scale(_):
    costs = []
    for files in (44, 440):
        with product() as cli:
            shapes.trivial(cli.project, files)
            seconds = campaign(cli)
            assert cli.json("status")["counts"]["passed"] == 1000 * files
            costs.append((seconds / files, resident_megabytes(cli.daemon_pid(), "VmHWM")))
    (small_time, small_memory), (large_time, large_memory) = costs
    time_ratio, memory_ratio = large_time / small_time, large_memory / small_memory / 10
    report(
        f"scale: 440,000 tests take {time_ratio:.2f} x the time and {memory_ratio:.2f} x the memory a test of 44,000 "
        f"({large_time:.2f} and {small_time:.2f} ms a test; "
        f"daemon peaks of {large_memory:.0f} and {small_memory:.0f} MB)",
        max(time_ratio, memory_ratio) <= 1.2 and small_memory < 50 and large_memory <= 85,
    )


def status_p99(cli, goes_on):
    """In ms; and that of `--version`, which needs no daemon and so shows what the busy cores alone cost."""
    times = []
    while goes_on():
        times.append((timed(cli, "status", "--json"), timed(cli, "--version")))
        time.sleep(0.01)
    return [1000 * statistics.quantiles(side, n=100)[98] for side in zip(*times)]


def status_during(name, cli, *options):
    cli.submit("--cpu", *options)
    watchers = [cli.start("watch", "--json", stdout=subprocess.DEVNULL) for _ in range(50)]
    busy, floor = status_p99(cli, lambda: watchers[-1].poll() is None)
    assert [watcher.wait() for watcher in watchers] == [0] * 50
    report(
        f"status during {name}: p99 {busy / floor:.1f} x that of --version ({busy:.1f} ms, {floor:.1f} ms)",
        busy <= 3 * floor,
    )


def status(cli):
    for name, shape, options in [
        ("trivial", shapes.trivial, []),
        ("rocky", shapes.rocky, ["--spares", 12]),
        ("skewed", shapes.skewed, ["--jobs", 8]),
        ("44,000 tests", lambda project: shapes.trivial(project, 44), []),
        ("440,000 tests", lambda project: shapes.trivial(project, 440), []),
    ]:
        with product() as new:
            shape(new.project)
            status_during(name, new, *options)
    if not CHECKOUT:
        return report(f"status during pytorch: {NO_CHECKOUT}")
    status_during("pytorch", cli, *enter_pytorch(cli))


def idle(cli):
    def share_of_a_core():
        before = cpu_seconds(pid)
        time.sleep(30)
        return 100 * (cpu_seconds(pid) - before) / 30

    shapes.trivial(cli.project, 1)
    campaign(cli)
    pid = cli.daemon_pid()
    resting = share_of_a_core()
    cli.submit("--cpu", *closed_window())
    waiting = share_of_a_core()
    report(
        f"idle: {resting:.3f}% of a core, and {waiting:.3f}% while a campaign waits for its window",
        max(resting, waiting) < 0.1,
    )


def cluster(cli):
    work = shapes.wide(cli.project, 64)
    (cli.scratch / "bin").mkdir()
    (cli.scratch / "bin/srun").symlink_to(ROOT / "tests/doubles/srun")
    for unused in ("squeue", "scancel"):
        (cli.scratch / "bin" / unused).symlink_to(shutil.which("true"))
    cli.env["PATH"] = f"{cli.scratch}/bin:{cli.env['PATH']}"
    seconds = timed(
        lambda: cli(
            "wait", cli.submit("--slurm", "-p any", "--num-gpus", 64, "--smoke-command", "true"), seconds=LONGEST
        )
    )
    shown, cpu = cli.json("status"), cpu_seconds(cli.daemon_pid())
    assert shown["counts"]["passed"] == work
    report(
        f"cluster: 64 slots are {work / seconds:.1f} x one ideal slot ({seconds:.0f} s; "
        f"slot seconds {shown['slot_seconds']}); "
        f"the daemon used {100 * cpu / seconds:.1f}% of a core, {1000 * cpu / work:.2f} ms a test"
    )


if __name__ == "__main__":
    known = [trivial, rocky, skewed, crowded, broken, pytorch, inductor, one_file, stacks]
    known += [scale, status, idle, cluster, age.year, age.large, age.stalls, age.resident, age.disk]
    known += [native.gtest, native.million, page.page]
    benchmarks = {each.__name__: each for each in known}
    if not set(sys.argv[1:]) <= set(benchmarks):
        sys.exit(f"{__doc__}NAME is one of: {', '.join(benchmarks)}")
    for name in sys.argv[1:] or benchmarks:
        with product() as fresh:
            benchmarks[name](fresh)
