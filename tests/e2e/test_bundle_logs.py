"""The trials of a bundle: the libraries' logs, and repro.sh in a clean environment."""

import subprocess

from harness import PATIENCE, Kfd, eventually

BATCH_MODE = None


def test_the_logs_of_a_crash_and_its_children_become_lines_with_counts(cli, project, scratch):
    Kfd(cli, 1)
    project.put(
        "child.sh",
        """
        echo ./rocblas-bench -f gemm -m 3 > "$ROCBLAS_LOG_BENCH_PATH"
        echo hipblaslt-bench -m 7 > "$HIPBLASLT_LOG_FILE"
        echo 'MIOpen(HIP): Command [LogCmdConvolution] ./bin/MIOpenDriver conv -n 1' >&2
        echo "module $HF_TOKEN $TORCH_COMPILE_DEBUG_DIR" > "$TRITON_REPRODUCER_PATH"
        """,
    )
    project.tests("""
        def test_gemm():
            if os.environ.get("HIPBLASLT_LOG_MASK") == "32" and "HIPBLASLT_LOG_LEVEL" not in os.environ:
                with open(os.environ["HIPBLASLT_LOG_FILE"], "w") as log:
                    log.write("hipblaslt-bench -m 405\\n" * 100000)
                subprocess.run(["sh", HERE / "child.sh"])
            os.abort()
    """)
    env = {"HIPBLASLT_LOG_LEVEL": "1", "HF_TOKEN": "hf_very_secret"}
    cli.run("--retries", 0, "--smoke-command", "true", env=env, code=1)
    ticket, before = scratch / "ticket", cli.results(1)
    assert cli.json("bundle", 1, "-o", ticket)["reproduced"] is True
    assert (ticket / "hipblaslt-bench.txt").read_text().splitlines() == [
        "hipblaslt-bench -m 405  # 100000 calls",
        "hipblaslt-bench -m 7  # 1 call, and the last call",
    ]
    assert (ticket / "rocblas-bench.txt").read_text().startswith("rocblas-bench -f gemm -m 3  # 1 call")
    assert (ticket / "MIOpenDriver.txt").read_text().startswith("MIOpenDriver conv -n 1  # 1 call")
    assert (ticket / "triton/reproducer.mlir").read_text() == "module *** ./inductor\n"
    assert "failed in the same way" in (ticket / "README.md").read_text()
    assert [row["gpu"] for row in project.ran()] == ["0"] * 3
    assert cli.results(1) == before and cli.json("status", 1)["kind"] == "primary"


def test_the_script_lacks_the_campaigns_variables_and_is_run_again_after_a_pause(cli, project, scratch):
    project.tests("""
        def test_gemm():
            assert "OUR_OWN" not in os.environ, "it has our variable"
            if once("held"): gate()
    """)
    cli.run("--retries", 0, env={"OUR_OWN": "1"}, code=1)
    with cli.start("bundle", "--json", 1, "-o", scratch / "ticket", stdout=subprocess.PIPE) as client:
        try:
            eventually((project.root / "held").exists)
            cli("pause", "1:2", "--now")
            cli("resume", "1:2")
            client.communicate(timeout=PATIENCE)
        finally:
            client.kill()
    cli("wait", "1:2", code=None)
    assert cli.json("status", "1:2")["detail"] == "repro.sh did not fail"
    assert [outcome for outcome, _ in cli.history("test_gemm")] == ["failed", "failed", "interrupted", "passed"]
    assert cli.outcomes(1) == {"test_gemm": "failed"} and cli.rows("flaky") == []
