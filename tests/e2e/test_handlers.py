"""The entries of PyTorch's CUSTOM_HANDLERS, on a checkout in PyTorch's shape."""

import subprocess
import textwrap

import pytest
from test_main_blocks import CONFTEST, HEAD, HELPERS

pytestmark = pytest.mark.plugin
BATCH_MODE = None

# Its handlers have the same steps as PyTorch's.
RUNNER = """
    import argparse, collections, os, shutil, subprocess, sys
    try: assert " gfx" in subprocess.check_output(["rocminfo"], encoding="ascii")
    except subprocess.CalledProcessError: pass
    ShardedTest = collections.namedtuple("ShardedTest", "name shard num_shards")
    DISTRIBUTED_TESTS_CONFIG = {"test": {"WORLD_SIZE": "1"}, "mpi": {"WORLD_SIZE": "2"}, "gloo": {"WORLD_SIZE": "3"}}
    def parse_args(): return argparse.Namespace()
    def get_selected_tests(options): return TESTS
    def must_serial(name): return False
    def shell(command, cwd=None, env=None): return subprocess.call(command, cwd=cwd, env=env)
    def run_test(test, folder, options): return shell([sys.executable, f"{test.name}.py"], cwd=folder)
    def install(folder):
        status = shell([sys.executable, "setup.py", "install"], cwd=folder)
        os.environ["PYTHONPATH"] = f"{folder}/install:{os.environ['PYTHONPATH']}"
        return status
    def aot(test, folder, options, ninja):
        os.environ["USE_NINJA"] = ninja
        if status := install(f"{folder}/cpp_extensions"):
            return status
        shutil.copyfile(f"{folder}/test_cpp_extensions_aot.py", f"{folder}/{test.name}.py")
        try: return run_test(test, folder, options)
        finally: os.remove(f"{folder}/{test.name}.py")
    def autoload(folder, switch):
        os.environ["TORCH_DEVICE_BACKEND_AUTOLOAD"] = switch
        return install(f"{folder}/cpp_extensions") or shell([sys.executable, "test_autoload.py"], cwd=folder)
    def test_cpp_extensions_aot_ninja(*args): return aot(*args, "1")
    def test_cpp_extensions_aot_no_ninja(*args): return aot(*args, "0")
    def test_autoload_enable(test, folder, options): return autoload(folder, "1")
    def run_test_with_openreg(test, folder, options):
        return install(f"{folder}/cpp_extensions/openreg") or run_test(test, folder, options)
    def test_openreg(test, folder, options):
        command = [sys.executable, "-m", "unittest", "discover", "-s", f"{folder}/cpp_extensions/openreg/tests", "-v"]
        return install(f"{folder}/cpp_extensions/openreg") or shell(command, cwd=folder)
    def run_doctests(*args):
        import xdoctest.runner
        return len(xdoctest.runner.doctest_module("torch")["failed"])
    def test_distributed(*args): pass
    def run_ci_sanity_check(*args): pass
    def run_on_the_moon(*args): pass
    CUSTOM_HANDLERS = {
        "test_cpp_extensions_aot_ninja": test_cpp_extensions_aot_ninja,
        "test_cpp_extensions_aot_no_ninja": test_cpp_extensions_aot_no_ninja,
        "test_autoload_enable": test_autoload_enable,
        "test_privateuse1": run_test_with_openreg,
        "test_openreg": test_openreg,
        "doctests": run_doctests,
        "distributed/test_spawn": test_distributed,
        "test_ci_sanity_check_fail": run_ci_sanity_check,
        "new/test_moon": run_on_the_moon,
    }
    TESTS = list(CUSTOM_HANDLERS)
"""
SETUP = """
    import os, pathlib
    with open(os.environ["TEST_SCRATCH"] + "/builds", "a") as log: print(os.path.basename(os.getcwd()), file=log)
    pathlib.Path("install").mkdir()
    pathlib.Path("install/built.py").write_text(f"NINJA = {os.environ.get('USE_NINJA') == '1'}")
"""
XDOCTEST = """
    from types import SimpleNamespace
    def doctest_module(package): return {"failed": [SimpleNamespace(modname=package, callname="add")]}
"""
MPIEXEC = """#!/bin/sh
[ "$1" = -n ] || exit 1
export RANKS=$2
shift 2
exec "$@"
"""
AOT = "test/test_cpp_extensions_aot"


@pytest.fixture
def script(cli, project):
    project.put("../site/torch/__init__.py", "")
    project.put("../site/torch/testing/_internal/common_utils.py", HELPERS)
    project.put("test/run_test.py", RUNNER)
    project.put("test/conftest.py", CONFTEST)
    (project.root / "conftest.py").unlink()
    project.put("../bin/rocminfo", "#!/bin/sh\necho 'Name: CPU'\n").chmod(0o755)  # as with --cpu on a host with ROCm
    cli.env.update(PYTHONPATH=str(cli.scratch / "site"), PATH=f"{cli.scratch}/bin:{cli.env['PATH']}")

    def write(name, source):
        project.tests(f"{HEAD}{textwrap.dedent(source)}\nif __name__ == '__main__': run_tests()\n", f"test/{name}.py")

    return write


def outcomes(cli):
    return {row["nodeid"].removeprefix("test/"): row["outcome"] for row in cli.rows("results")}


def builds(cli):
    return sorted((cli.scratch / "builds").read_text().split())


def test_extensions_are_built_once_and_outside_the_checkout(cli, project, script):
    project.put("test/cpp_extensions/setup.py", SETUP)
    project.put("test/cpp_extensions/openreg/setup.py", SETUP)
    project.put(
        "test/cpp_extensions/openreg/tests/test_device.py",
        "import built, unittest\nclass TestDevice(unittest.TestCase):\n    def test_count(self): pass",
    )
    project.put(f"{AOT}_ninja.py", "left_by_an_interrupted_runner")
    script(
        "test_cpp_extensions_aot",
        "import built\ndef test_ninja(): assert built.NINJA and os.path.isdir('cpp_extensions/install')",
    )
    script("test_autoload", "import built\ndef test_on(): assert os.environ['TORCH_DEVICE_BACKEND_AUTOLOAD'] == '1'")
    script("test_privateuse1", "def test_child(): subprocess.run([sys.executable, '-c', 'import built'], check=True)")
    before = {path: path.is_file() and path.read_bytes() for path in project.root.rglob("*")}
    others = [f"test/test_{name}.py" for name in ("autoload_enable", "privateuse1", "openreg")]
    cli.run("--retries", 0, "--jobs", 2, f"{AOT}.py", *others, code=1)
    assert outcomes(cli) == {
        "test_cpp_extensions_aot_ninja.py::test_ninja": "passed",
        "test_cpp_extensions_aot_no_ninja.py::test_ninja": "failed",
        "test_autoload_enable.py::test_on": "passed",
        "test_privateuse1.py::test_child": "passed",
        "test_openreg.py::TestDevice::test_count": "passed",
    }
    assert builds(cli) == ["cpp_extensions", "cpp_extensions", "openreg"]
    assert {path: path.is_file() and path.read_bytes() for path in project.root.rglob("*")} == before
    repro = cli.json("show", 1, f"{AOT}_no_ninja.py::test_ninja")["repro"]
    assert "run_test.py -i test_cpp_extensions_aot_no_ninja" in repro


def test_the_file_that_is_copied_never_runs_by_itself(cli, project, script):
    project.put("test/run_test.py", f"{RUNNER}    del TESTS[2:]\n")
    project.put("test/cpp_extensions/setup.py", SETUP)
    script("test_cpp_extensions_aot", "import built\ndef test_a(): pass")
    copies = [f"test_cpp_extensions_aot_{kind}.py::test_a" for kind in ("ninja", "no_ninja")]
    for choice in (["--from-file", project.put("list.txt", f"{AOT}.py::test_a\n")], ["test"]):
        cli.run(*choice)
        assert outcomes(cli) == dict.fromkeys(copies, "passed")


def test_a_failed_build_is_one_error_until_it_is_mended(cli, project, script):
    fails = 'print("a.cpp:3:1: error: expected a name\\nerror: command c++ failed")\nraise SystemExit(1)'
    project.put("test/cpp_extensions/setup.py", f"{textwrap.dedent(SETUP)}{fails}")
    script("test_cpp_extensions_aot", "def test_a(): pass\ndef test_b(): pass")
    cli.run(f"{AOT}_ninja.py", code=1)
    [row] = cli.rows("results")
    assert (row["nodeid"], row["outcome"], builds(cli)) == (f"{AOT}_ninja.py", "error", ["cpp_extensions"])
    assert "in test/cpp_extensions: a.cpp:3:1: error: expected a name" in row["message"]
    assert "command c++ failed" in cli("show", 1, row["nodeid"]).stdout
    project.put("test/cpp_extensions/setup.py", SETUP)
    cli("wait", cli("rerun", 1).stdout.strip())
    assert list(outcomes(cli).values()) == ["passed"] * 3


def test_each_backend_has_its_surroundings(cli, project, script):
    project.put("../bin/mpiexec", MPIEXEC).chmod(0o755)
    script(
        "distributed/test_spawn",
        """
        BACKEND, FOLDER = os.environ["BACKEND"], Path(os.environ["TEMP_DIR"])
        if BACKEND != "test":
            def test_folder():
                assert sorted(os.listdir(FOLDER)) == ["barrier", "test_dir"] and os.environ["WORLD_SIZE"] == "3"
            def test_ranks():
                if os.environ.get("RANKS") != "2": pytest.skip("no mpiexec")
            def test_skips(): pytest.skip("not today")
        """,
    )
    cli.run("--retries", 0, "test/distributed/test_spawn.py", code=1)
    assert cli.outcomes() == {
        **{"test_folder[gloo]": "passed", "test_ranks[gloo]": "skipped", "test_skips[gloo]": "skipped"},
        **{"test_folder[mpi]": "failed", "test_ranks[mpi]": "passed", "test_skips[mpi]": "skipped"},
    }
    assert cli.results()["test_skips[mpi]"]["message"] == "not today"
    for name in ("test_folder[gloo]", "test_ranks[mpi]"):
        repro = cli.json("show", 1, f"test/distributed/test_spawn.py::{name}")["repro"]
        assert "1 passed" in subprocess.run(repro, shell=True, env=cli.env, capture_output=True, text=True).stdout


def test_doctests_the_sanity_check_and_an_unknown_handler(cli, project, script):
    project.put("../site/xdoctest/runner.py", XDOCTEST)
    script("test_ci_sanity_check_fail", "def test_fails(): assert 'CI' not in os.environ\ndef test_passes(): pass")
    script("new/test_moon", "def test_unprepared(): pass")
    cli.run("--retries", 0, "test/doctests.py", "test/test_ci_sanity_check_fail.py", "test/new", code=1)
    assert outcomes(cli) == {
        "doctests.py::test_doctests": "failed",
        "test_ci_sanity_check_fail.py::test_fails": "xfailed",
        "test_ci_sanity_check_fail.py::test_passes": "failed",
        "new/test_moon.py": "error",
    }
    results = cli.results()
    assert "doctests failed: torch.add" in results["test_doctests"]["message"]
    assert "new/test_moon the handler run_on_the_moon" in results["test/new/test_moon.py"]["message"]
