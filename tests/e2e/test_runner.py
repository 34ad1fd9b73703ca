"""What PyTorch's own runner does for its tests, on a checkout in PyTorch's shape."""

import json
import subprocess

import pytest
from harness import PYTHON, ROOT, eventually

pytestmark = pytest.mark.plugin

# As an installed torch finds its lists: above __main__, once, at import.
KNOWN_FAILURES = """
    import sys
    from pathlib import Path
    above = Path(getattr(sys.modules["__main__"], "__file__", "/")).absolute().parents
    KNOWN = {path.name for up in above if up.name == "test" for path in up.glob("dynamo_expected_failures/*")}
"""
RUNNER = """
ROCM_BLOCKLIST += ["test_jit_leg", "test_absent"]
CUSTOM_HANDLERS["distributed/test_store"] = run_test_with_subprocess
"""


@pytest.fixture
def checkout(cli, project):
    project.put("../site/torch/__init__.py", KNOWN_FAILURES)
    project.put("test/run_test.py", "raise SystemExit('the runner of another project must not be imported')")
    project.put("test/conftest.py", "import torch")
    project.put("test/dynamo_expected_failures/test_known", "")
    cli.env["PYTHONPATH"] = str(cli.scratch / "site")
    return project


@pytest.mark.parametrize("folder, path", [(".", "test/sub"), ("test", "sub"), ("..", "project/test/sub/test_a.py")])
def test_known_failures_are_known_and_children_spawn(cli, checkout, folder, path):
    checkout.tests(
        """
        import multiprocessing, torch
        assert __name__ != "__mp_main__"
        @pytest.mark.parametrize("listed", torch.KNOWN)
        def test_listed(listed):
            child = multiprocessing.get_context("spawn").Process(target=print)
            child.start()
            child.join()
            assert child.exitcode == 0
    """,
        "test/sub/test_a.py",
    )
    cli.run("-C", folder, path, "--retries", 0)
    [row] = cli.rows("results")
    assert row["nodeid"].endswith("[test_known]") and row["outcome"] == "passed"
    repro = cli.json("show", 1, row["nodeid"])["repro"]
    assert "1 passed" in subprocess.run(repro, shell=True, env=cli.env, capture_output=True, text=True).stdout


def test_tests_run_from_the_test_folder_and_paths_stay_the_users(cli, checkout):
    checkout.tests("def test_here(): assert Path.cwd() == HERE / 'test'", "test/test_a.py")
    checkout.tests("def test_ignored(): assert False", "test/zz/test_b.py")
    cli.run("--", "--ignore=test/zz", "--ignore=test/run_test.py")
    assert cli.outcomes() == {"test_here": "passed"}


def test_slow_tests_get_an_estimate_and_a_longer_limit(cli, checkout):
    slow = {"test_pool (__main__.Gpu)": 1000.0, "test_pool (__main__.Other)": 9, "malformed": "x"}
    checkout.put("test/slow_tests.json", json.dumps(slow))
    checkout.tests(
        """
        class Gpu(unittest.TestCase):
            def test_a(self): pass
            def test_pool(self): gate()
            def test_z(self): pass
    """,
        "test/test_a.py",
    )

    def while_it_runs(*options):
        campaign = cli.submit("test/test_a.py", *options)
        status = eventually(lambda: "test_pool" in str((now := cli.json("status"))["active"]) and now)
        cli("cancel", campaign)
        cli("wait", code=3)
        return status

    status = while_it_runs()
    assert status["active"][0]["timeout"] == 3000 and "1 from slow_tests.json" in status["eta"]["basis"]
    assert 950 < status["eta"]["active_seconds"]["point"] < 1050  # test_z is not taken for slow
    assert while_it_runs("--timeout", 300)["active"][0]["timeout"] == 300
    assert while_it_runs("--timeout-for", "pool=100")["active"][0]["timeout"] == 100


def test_the_slowest_file_starts_first(cli, checkout):
    checkout.put("test/run_test.py", "")  # With no path given, pytest takes it for a test file by its name.
    checkout.put("test/slow_tests.json", json.dumps({"test_pool (__main__.Gpu)": 1000.0}))
    for name in "abc":
        checkout.many(3, "gate()", f"test/test_{name}.py")
    checkout.tests("class Gpu(unittest.TestCase):\n    def test_pool(self): once('open')", "test/test_z.py")
    cli.run("--jobs", 2, "--retries", 0, "--timeout-for", "test_n=30", "--spares", 0)
    assert "test_pool" in checkout.names_ran()[:2]


def test_the_runners_lists_of_files(cli, checkout):
    checkout.put("test/run_test.py", (ROOT / "tests/doubles/run_test.py").read_text() + RUNNER)
    for name in ("distributed/test_store", "test_jit_legacy"):
        checkout.many(2, name=f"test/{name}.py")
    said = cli("submit", "--python", PYTHON, "test").stderr
    cli("wait")
    assert len({row["pid"] for row in checkout.ran()}) == 3
    assert len({row["pid"] for row in checkout.ran() if "test_store" in row["nodeid"]}) == 2
    for text in (said, cli("report").stdout.replace("\\", ""), cli("wait").stdout):
        assert "ROCM_BLOCKLIST" in text and "test/test_jit_legacy.py" in text
    cli.run("test", "--exclude", "test/test_jit_legacy.py")
    assert not cli.json("status")["warnings"]
