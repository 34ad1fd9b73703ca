"""A PyTorch test file gets what `python -bb FILE --use-pytest` gives it, on a checkout in PyTorch's shape."""

import json
import subprocess
import textwrap

import pytest
from harness import PYTHON

pytestmark = pytest.mark.plugin
BATCH_MODE = None

HELPERS = """
    import importlib.util, sys, unittest
    ARGS = [arg for arg in sys.argv if arg not in ("--use-pytest", "--pytest-single-test")]
    ARGS = ARGS[1:] if "--pytest-single-test" in sys.argv else ARGS
    class TestCase(unittest.TestCase):
        is_checked = False
    def run_tests(needs="sys"):
        import pytest
        if importlib.util.find_spec(needs):
            sys.exit(pytest.main([*ARGS, "--use-main-module"]))
"""
CONFTEST = """
    import sys, pytest
    def pytest_addoption(parser):
        parser.addoption("--use-main-module", action="store_true")
    def pytest_pycollect_makemodule(module_path, parent):
        if parent.config.getoption("--use-main-module"):
            module = pytest.Module.from_parent(parent, path=module_path)
            module._getobj = lambda: sys.modules["__main__"]
            return module
"""
HEAD = "from torch.testing._internal.common_utils import TestCase, run_tests\n"
FAILS = "def test_never(): assert False"


@pytest.fixture
def script(cli, project):
    project.put("../site/torch/__init__.py", "")
    project.put("../site/torch/testing/_internal/common_utils.py", HELPERS)
    project.put("test/run_test.py", "")
    project.put("test/conftest.py", CONFTEST)
    cli.env["PYTHONPATH"] = str(cli.scratch / "site")

    def write(name, source, block="run_tests()"):
        main = f"\nif __name__ == '__main__':\n{textwrap.indent(textwrap.dedent(block), '    ')}\n" if block else ""
        project.tests(HEAD + textwrap.dedent(source) + main, f"test/{name}.py")

    return write


def notes(cli):
    suites = cli.json("report")["suites"]
    return {suite["suite"][5:-3]: suite["note"] for suite in suites if "passed over" in str(suite["note"])}


def test_a_block_holds_for_its_own_file_alone(cli, project, script):
    project.put("tools/stats/import_test_stats.py", "def get_disabled_tests(folder): raise OSError('a download')")
    script(
        "test_a",
        """
        import multiprocessing
        def rank(): sys.exit(sys.flags.bytes_warning)
        def test_set_up(): assert TestCase.is_checked and test_set_up.__module__ == "__main__"
        def test_bytes(): str(b"x")
        def test_rank():
            child = multiprocessing.get_context("spawn").Process(target=rank)
            child.start()
            child.join()
            assert child.exitcode == 2
        """,
        """
        sys.path.insert(0, str(HERE))
        from tools.stats.import_test_stats import get_disabled_tests
        get_disabled_tests(".")
        TestCase.is_checked = True
        def test_made_in_the_block(): pass
        run_tests()
        """,
    )
    script("test_b", "def test_not_set_up(): assert not TestCase.is_checked", "if not TestCase.is_checked: run_tests()")
    cli.run("--retries", 0, code=1)
    passing = ("test_set_up", "test_rank", "test_made_in_the_block", "test_not_set_up")
    assert cli.outcomes() == {"test_bytes": "failed", **dict.fromkeys(passing, "passed")}
    for name, said in (("test_set_up", "1 passed"), ("test_bytes", "BytesWarning")):
        repro = cli.json("show", 1, f"test/test_a.py::{name}")["repro"]
        assert f" -bb test_a.py --use-pytest --pytest-single-test test_a.py::{name}" in repro
        project.put("tools/stats/import_test_stats.py", "def get_disabled_tests(folder): pass")
        assert said in subprocess.run(repro, shell=True, env=cli.env, capture_output=True, text=True).stdout


def test_files_that_share_discovery_do_not_see_each_other(cli, project, script):
    for folder in "ab":
        project.put(f"test/{folder}/shapes.py", f"SHAPES = ['{folder}']")
        script(
            f"{folder}/test_x",
            """
            from shapes import SHAPES
            SHAPES.append(os.environ.get("SEEN", "first"))
            os.environ["SEEN"] = "later"
            with open(HERE / "pids", "a") as log: print(os.getpid(), file=log)
            @pytest.mark.parametrize("shape", SHAPES)
            def test_n(shape): pass
            """,
        )
    found = [row["nodeid"] for row in cli.rows("submit", "--python", PYTHON, "--collect-only")]
    assert found == [f"test/{folder}/test_x.py::test_n[{shape}]" for folder in "ab" for shape in (folder, "first")]
    assert len(set((project.root / "pids").read_text().split())) == 1


def test_a_file_that_starts_no_tests_is_passed_over_and_the_report_says_why(cli, project, script):
    project.put("tools/testing/discover_tests.py", "TESTS = ['test_exit', 'test_no_block']")
    script("test_exit", f"{FAILS}\nif not hasattr(os, 'ucc'):\n    sys.exit(0)", None)
    script("test_gate", f"HAS_CPU, HAS_GPU = True, False\n{FAILS}", "if HAS_CPU and HAS_GPU:\n    run_tests()")
    script("test_needs", FAILS, "run_tests(needs='absent')")
    script("test_no_block", FAILS, None)
    script("jit/test_part", FAILS, "raise RuntimeError('use test_jit.py')")
    script("test_runs", "def test_runs(): pass")
    cli.run()
    assert cli.outcomes() == {"test_runs": "passed"}
    reasons = {
        "test_exit": "`not hasattr(os, 'ucc')` is true",
        "test_gate": "`HAS_CPU and HAS_GPU` is false",
        "test_needs": "`run_tests(needs='absent')` returns at once",
        "test_no_block": "no __main__ block",
        "jit/test_part": "does not list it",
    }
    found = notes(cli)
    assert found.keys() == reasons.keys() and all(reasons[name] in found[name] for name in reasons), found
    assert all("HAS_CPU and HAS_GPU" in cli("report", "--format", form).stdout for form in ("md", "html"))
    assert "test/test_exit.py is passed over" in cli("wait").stdout
    cli.run("test/test_gate.py", code=3)
    assert "HAS_GPU` is false" in cli.json("status")["detail"] and list(notes(cli)) == ["test_gate"]
    cli.run("test/test_gate.py::test_never", code=1)
    [named] = cli.rows("results", 3)
    assert named["outcome"] == "missed" and "HAS_GPU` is false" in named["message"]
    cli.run("--batch-mode", "session", "--retries", 0, "test/test_gate.py", code=1)


def test_a_file_that_fails_before_its_tests_is_an_error(cli, script):
    script("test_exit", FAILS, "sys.exit(3)")
    script("test_raise", FAILS, "raise ValueError('in the block')")
    script("test_skip", "raise unittest.SkipTest('no')")
    cli.run("--retries", 0, code=1)
    rows = cli.rows("results")
    assert [row["outcome"] for row in rows] == ["error"] * 3
    said = ("SystemExit: 3", "ValueError: in the block", "SkipTest: no")
    assert all(words in row["message"] for words, row in zip(said, rows)), rows


def test_other_ways_to_start_tests_and_what_follows_them(cli, script):
    script("test_a", "class T(TestCase):\n    def test_unittest(self): assert ON", "ON = True\nunittest.main()")
    script("test_b", f"def test_pytest(): pass\n{FAILS}", "sys.exit(pytest.main([__file__, '-k', 'not never']))")
    script("test_c", "def test_then(): pass", "try:\n    run_tests()\nfinally:\n    raise OSError('afterwards')")
    cli.run("--retries", 0, code=1)
    assert cli.outcomes() == dict.fromkeys(("test_unittest", "test_pytest", "test_then"), "passed")
    assert "OSError: afterwards" in json.dumps(cli.json("status")["session_failures"])
