"""Only a pass counts in company, and a bad build is not crawled through."""

import json
import os

import pytest
from harness import Kfd, eventually

CORES = min(len(os.sched_getaffinity(0)), 64)
OK = ("--smoke-command", "true")
BROKEN = "raise RuntimeError('no solution')"


def test_what_did_not_pass_in_company_is_decided_alone_and_remembered(cli, project):
    Kfd(cli, 1)
    project.tests("""
        SHARES = "OPENBLAS_NUM_THREADS" in os.environ
        def test_first(): once("a"); gate("b")
        def test_large(): assert not SHARES
        @pytest.mark.skipif(SHARES, reason="Insufficient cuda memory")
        def test_guarded(): assert False
        @pytest.mark.skip(reason="not on Fridays")
        def test_plain_skip(): pass
        @pytest.mark.xfail(strict=True)
        def test_mended():
            if SHARES: raise OSError("Address already in use")
        class Old(unittest.TestCase):
            @unittest.expectedFailure
            def test_mended_too(self):
                if SHARES: raise MemoryError("HIP out of memory")
            @unittest.expectedFailure
            def test_known(self): assert False
        def test_last(): once("done")
    """)
    project.tests('def test_neighbour(): once("b"); gate("done")', "test_b.py")
    cli.run(*OK, "--jobs", 2, "--retries", 0, code=1)
    void = ("void", "company")
    assert cli.history("test_large") == [void, ("passed", None)]
    for name in ("test_guarded", "test_mended", "Old::test_mended_too"):
        assert [cli.history(name)[0], cli.history(name)[1][0]] == [void, "failed"]
    assert cli.history("test_plain_skip") == [("skipped", None)]
    assert cli.history("Old::test_known") == [("xfailed", None)]
    assert cli.json("status")["flaky"] == 0
    assert "test_a.py::test_large` needs the GPU to itself" in cli("report", "--format", "md").stdout
    assert int(cli.json("env")["in_company"]["TORCHINDUCTOR_COMPILE_THREADS"]) == max(1, CORES // 2)

    cli.run(*OK, "--jobs", 2, "--retries", 0, code=1)
    assert cli.history("test_large", 2) == [("passed", None)]


def test_jobs_auto_grows_within_its_limit_and_says_why(cli, project):
    Kfd(cli, 1)
    project.many(3000, "time.sleep(0.1)")
    cli.submit(*OK, "--jobs", "auto:2")
    reasons = ("limit", "cpu")  # the second if other tests fill the cores
    sharing = eventually(lambda: (shown := cli.json("status")["sharing"])["reason"] in reasons and shown)
    assert (sharing["jobs"], sharing["most"]) == (2, 2)
    assert "2 of at most 2" in cli("status").stdout
    for wrong in ("auto:0", "auto:", "auto:x", "automatic"):
        assert "auto" in cli.refusal("--jobs", wrong)


def test_an_established_signature_is_waived_and_nothing_else_is(cli, project):
    told = cli.scratch / "told"
    project.tests(f"""
        SPOILED = []
        @pytest.mark.parametrize("n", range(40))
        def test_n(n): {BROKEN}
        def test_spoils(): SPOILED.append(1); {BROKEN}
        def test_victim(): assert not SPOILED
        def test_crash(): os.abort()
        def test_other(): assert False
    """)
    cli.run("--cpu", "--notify-command", f"cat >>{told}", code=1)
    rows = {row["nodeid"].split("::")[1]: row for row in cli.rows("results")}
    assert [rows[f"test_n[{n}]"]["retry_waived"] for n in range(40)] == [False] * 10 + [True] * 30
    assert [(rows[name]["attempts"], rows[name]["retry_waived"]) for name in ("test_crash", "test_other")] == [
        (3, False)
    ] * 2
    assert cli.history("test_victim") == [("void", "used_process"), ("passed", None)]
    assert cli.history("test_spoils") == [("void", "used_process"), ("failed", None)], "the last is a sample"
    assert not rows["test_victim"]["flaky"] and len({seen["pid"] for seen in project.ran()}) < 45
    assert "10 of the 10 tests so far failed in the same way: RuntimeError: no solution" in cli("log").stdout
    eventually(lambda: any(json.loads(line)["common_failure"] for line in told.read_text().splitlines()))


def test_a_sample_that_passes_gives_the_others_their_retries(cli, project):
    project.tests(f"""
        SPOILED = []
        @pytest.mark.parametrize("n", range(12))
        def test_n(n): SPOILED.append(n); {BROKEN}
        @pytest.mark.parametrize("n", range(6))
        def test_victim(n):
            if SPOILED: {BROKEN}
    """)
    cli.run("--cpu", "--retries", 0, code=1)
    assert [row["outcome"] for row in cli.rows("results")] == ["failed"] * 12 + ["passed"] * 6
    assert "passed in a fresh process, so tests that fail like this are retried again" in cli("log").stdout


@pytest.mark.parametrize("options, attempts", [(("--retries", 1), 2), (("--on-failure", "restart"), 3)])
def test_retries_that_were_asked_for_are_never_waived(cli, project, options, attempts):
    project.many(13, BROKEN)
    cli.run("--cpu", *options, code=1)
    assert {(row["attempts"], row["retry_waived"]) for row in cli.rows("results")} == {(attempts, False)}


INDUCTOR = """
    import os, tempfile
    class VecISA:
        def __init__(self, name): self.name = name
        def __str__(self): return self.name
        def build_arch_flags(self): return self.name
        def check_build(self, code):
            with open(os.environ["TEST_SCRATCH"] + "/probed", "a") as log: print(self.name, file=log)
            return self.name == "avx2"
    supported_vec_isa_list, x86_isa_checker, _get_isa_dry_compile_fingerprint = [], list, str
    _HEADER_DIR = os.path.join(tempfile.gettempdir(), "torchinductor_me", "precompiled_headers")
"""


def test_inductors_passed_probes_and_whole_headers_outlive_a_kill(cli, project):
    for module in ("cpu_vec_isa", "codecache"):
        project.put(f"../site/torch/_inductor/{module}.py", INDUCTOR)
    cli.env["PYTHONPATH"] = str(cli.scratch / "site")
    project.tests("""
        def headers():
            from torch._inductor import codecache, cpu_vec_isa
            assert [cpu_vec_isa.VecISA(name).check_build("") for name in ("amx", "avx2")] == [False, True]
            return Path(codecache._HEADER_DIR)
        def test_killed():
            (headers() / "whole.h.gch").write_text("gpch+014")
            (headers() / "cut.h.gch").write_text("gpcWrite")
            os.abort()
        def test_after(): assert [path.name for path in headers().glob("*.gch")] == ["whole.h.gch"]
    """)
    cli.run("--cpu", "--retries", 0, code=1)
    assert cli.history("test_killed") == [("failed", "SIGABRT")] and cli.outcomes()["test_after"] == "passed"
    assert (cli.scratch / "probed").read_text().split() == ["amx", "avx2", "amx", "amx"]
