"""The benchmarks of GoogleTest programs."""

import subprocess
from concurrent.futures import ThreadPoolExecutor

from harness import DOUBLES, resident_megabytes
from measure import LONGEST, product, report, timed

COMMAND = DOUBLES / "blas-test", "--gtest_filter=Quick/*"


def run(cli, code=0):
    cli.batch_mode = None
    return timed(
        cli, "run", "--cpu", "--retries", 0, "--gtest", COMMAND[0], "--", COMMAND[1], code=code, seconds=LONGEST
    )


def gtest(cli):
    cli.env.update(CASES="20000", CASE_MICROSECONDS="10000")
    with ThreadPoolExecutor() as beside:  # both only sleep
        plain = beside.submit(timed, subprocess.run, COMMAND, env=cli.env, stdout=subprocess.DEVNULL, check=True)
        ours, alone = run(cli), plain.result()
    assert cli.json("status")["counts"]["passed"] == 20000
    report(f"gtest: {ours / alone:.3f} x the program alone ({ours:.0f} s, {alone:.0f} s)", ours <= 1.1 * alone)


def million(_):
    for crashes in (0, 20):
        with product() as cli:
            cli.env.update(CASES="1000000", CRASH_EVERY=str(crashes and 1000000 // crashes))
            seconds, peak = run(cli, int(bool(crashes))), resident_megabytes(cli.daemon_pid(), "VmHWM")
            counts = cli.json("status")["counts"]
            assert (counts["passed"], counts["failed"]) == (1000000 - crashes, crashes)
        report(
            f"million: {seconds:.0f} s with {crashes} crashes; the daemon peaks at {peak:.0f} MB",
            peak < 250 and (crashes > 0 or seconds < 300),
        )
