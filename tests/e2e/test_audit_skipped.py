"""`audit --skipped` lifts the skips whose reason matches, and no others."""

import pytest
from harness import PYTHON

pytestmark = pytest.mark.plugin

# These decide at each call, as PyTorch's do.
DECORATORS = """
    import functools, sys, types, unittest
    TEST_SKIPS = {"rocm": types.SimpleNamespace(exit_code=78, message="Test skipped for ROCm")}
    def skipIfRocm(test):
        @functools.wraps(test)
        def wrapper(*args, **kwargs):
            if TEST_SKIPS: raise unittest.SkipTest("not on the ROCm stack")
            return test(*args, **kwargs)
        return wrapper
    class skipOn:
        def __init__(self, device, reason): self.device, self.reason = device, reason
        def __call__(self, test):
            @functools.wraps(test)
            def wrapper(case):
                if case.device == self.device: raise unittest.SkipTest(self.reason)
                return test(case)
            return wrapper
    def skip_ranks(test):
        @functools.wraps(test)
        def wrapper(*args):
            return sys.exit(TEST_SKIPS["rocm"].exit_code) if TEST_SKIPS else test(*args)
        return wrapper
    def broken(test): return unittest.skipIf(True, "ROCm again")(test)
"""
TESTS = """
    import multiprocessing
    from decorators import *
    shared = pytest.mark.skipif("os.name", reason="ROCm")
    def wipe(): (HERE / "wiped").touch()
    def test_plain(): wipe()
    @pytest.mark.skipif(False, reason="ROCm")
    def test_not_skipped_here(): wipe()
    @pytest.mark.skip(reason="wipes the disk")
    def test_other_reason(): wipe()
    @shared  # test_shared
    def test_shared(): pass
    @pytest.mark.parametrize("n", [
        1,
        pytest.param(2, marks=pytest.mark.skip("ROCm")),  # test_parameter[2]
    ])
    def test_parameter(n): assert n == 1
    @pytest.mark.skip("ROCm")  # test_in_class test_marked_twice
    class TestMarked:
        def test_in_class(self): pass
        @pytest.mark.skip("wipes the disk")
        def test_marked_twice(self): wipe()
    @unittest.skipUnless(False, "ROCm")  # test_of_case test_decorated_twice
    class Skipped(unittest.TestCase):
        def test_of_case(self): pass
        @unittest.skip("wipes the disk")
        def test_decorated_twice(self): wipe()
    class Gpu(unittest.TestCase):
        device = "cuda"
        @broken  # test_by_helper
        def test_by_helper(self): pass
        @skipIfRocm  # test_at_call
        def test_at_call(self): self.fail()
        @skipOn("cuda", "ROCm")  # test_wrapped_twice
        @skipOn("cuda", "wipes the disk")
        def test_wrapped_twice(self): wipe()
        @skipOn("cpu", "ROCm")
        def test_other_device(self): wipe()
        @skip_ranks  # test_in_rank
        def test_in_rank(self):
            if not multiprocessing.parent_process():
                rank = multiprocessing.get_context("spawn").Process(target=run_rank)
                rank.start()
                rank.join()
                assert rank.exitcode == 0
    def run_rank(): Gpu().test_in_rank()
"""


def audit(cli, *options, code):
    return cli.rows("audit", "--skipped", "ROCm", "--repeat", 1, "--python", PYTHON, *options, code=code)


def names(rows, *keys):
    return {nodeid.split("::")[-1] for row in rows for key in keys for nodeid in row[key]}


def test_only_matching_skips_are_lifted_and_each_has_its_line(cli, project):
    project.put("decorators.py", DECORATORS)
    project.tests(TESTS)
    source = (project.root / "test_a.py").read_text()
    rows = audit(cli, code=1)
    assert names(rows, "passing") == {"test_shared", "test_in_class", "test_of_case", "test_by_helper", "test_in_rank"}
    assert names(rows, "failing") == {"test_parameter[2]", "test_at_call"}
    assert names(rows, "skipped") == {"test_marked_twice", "test_decorated_twice", "test_wrapped_twice"}
    for row in rows:
        expected = source.splitlines()[row["line"] - 1].partition("#")[2].split()
        assert (row["file"], names([row], "passing", "failing", "skipped")) == ("test_a.py", set(expected))
    assert set(project.names_ran()) == names(rows, "passing", "failing", "skipped")
    assert not (project.root / "wiped").exists() and (project.root / "test_a.py").read_text() == source


def test_a_skip_is_not_stale_if_only_some_of_its_tests_ran(cli, project):
    project.tests("""
        pytestmark = pytest.mark.skip("ROCm")
        def test_asked_for(): pass
        def test_left_out(): assert False
    """)
    [row] = audit(cli, "test_a.py::test_asked_for", code=None)
    assert (row["entry"], row["finding"], row["stale"]) == ("test_a.py", "not_run", False)
