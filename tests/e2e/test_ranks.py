"""Ranks that crash or hang, under base classes that start and judge them as PyTorch's do."""

import subprocess

import pytest

pytestmark = pytest.mark.plugin

LIBRARY = """
#include <stdlib.h>
#include <unistd.h>
void pack(void) { *(volatile int *)8 = 1; }
void give_up(void) { write(2, "no kernel 17\\n", 13); abort(); }
void nccl_wait(void) { for (;;) pause(); }
"""
SPAWN = """
    import multiprocessing
    def _wrap(function, rank): function(rank)
    def spawn(function, count):
        start = multiprocessing.get_context("fork").Process
        for process in (ranks := [start(target=_wrap, args=(function, rank)) for rank in range(count)]): process.start()
        for process in ranks: process.join()
        for process in ranks:
            if process.exitcode: raise RuntimeError(f"a process terminated with signal {-process.exitcode}")
"""
# Ranks are forked, which is quick, unless a test needs the stack of a crash.
HELPERS = """
    import functools, multiprocessing, queue, sys, time, types, unittest
    import torch.multiprocessing
    LIMITS = {}
    def get_timeout(name): return LIMITS.get(name, 300)
    def start(target, rank, *args):
        context = multiprocessing.get_context(target.__self__.method)
        process = context.Process(target=target, name=f"process {rank}", args=(rank, *args))
        process.start()
        return process
    class Base(unittest.TestCase):
        rank, world_size, method = None, 2, "fork"
        def __init__(self, name="runTest"):
            super().__init__(name)
            if test := getattr(self, name, None):
                run = functools.wraps(test)(lambda self: self.wait(test) if self.rank is None else test())
                setattr(self, name, types.MethodType(run, self))
        @classmethod
        def run_as(cls, rank, name):
            cls.rank = rank
            getattr(cls(name), name)()
    class MultiProcessTestCase(Base):
        def setUp(self):
            self.special_return_code_checks = {}
            self.processes = [start(self._run, rank, self._testMethodName) for rank in range(self.world_size)]
        @classmethod
        def _run(cls, rank, name):
            try: cls.run_as(rank, name)
            except Exception: sys.exit(10)
        def _get_timedout_process_traceback(self): pass
        def wait(self, test):
            deadline = time.time() + get_timeout(self._testMethodName)
            while None in [process.exitcode for process in self.processes]:
                time.sleep(0.02)
                if time.time() > deadline:
                    self._get_timedout_process_traceback()
                    raise RuntimeError("Process 0 terminated or timed out")
            codes = [process.exitcode for process in self.processes]
            if 10 in codes: raise ValueError("a rank has raised")
            expected = self.special_return_code_checks.get(test, 0)
            self.assertEqual(codes[0], expected, f"Expected exit code {expected} but got {codes[0]}")
        def tearDown(self):
            for process in self.processes: process.terminate()
    class MultiProcContinuousTest(Base):
        poison_pill = False
        @classmethod
        def setUpClass(cls):
            cls.queues = [[multiprocessing.Queue() for _ in "io"] for _ in range(cls.world_size)]
            cls.processes = [start(cls._worker_loop, rank, *pair) for rank, pair in enumerate(cls.queues)]
        @classmethod
        def _worker_loop(cls, rank, tasks, results):
            while name := tasks.get():
                try: results.put(cls.run_as(rank, name))
                except Exception as error: results.put(error)
        @classmethod
        def tearDownClass(cls):
            for tasks, _ in cls.queues: tasks.put(None)
            for process in cls.processes: process.join()
        def setUp(self):
            if self.poison_pill: self.skipTest("Previous test failed, skipping")
            for tasks, _ in self.queues: tasks.put(self._testMethodName)
        def result_from(self, results):
            try: return results.get(timeout=get_timeout(self._testMethodName))
            except queue.Empty: return RuntimeError("Process timed out")
        def wait(self, test):
            if errors := [error for _, results in self.queues if (error := self.result_from(results))]:
                type(self).poison_pill = True
                raise errors[0]
"""
HEAD = """
    import ctypes, os, time, unittest
    from torch.testing._internal.common_distributed import LIMITS, MultiProcContinuousTest, MultiProcessTestCase
    lib = ctypes.CDLL("./libvendor.so")
    def load_data(): time.sleep(600)
    def barrier(): lib.nccl_wait()
    def all_reduce(): lib.nccl_wait()
"""


@pytest.fixture
def ranks(cli, project):
    project.put("../site/torch/__init__.py", "")
    project.put("../site/torch/multiprocessing/__init__.py", "")
    project.put("../site/torch/multiprocessing/spawn.py", SPAWN)
    project.put("../site/torch/testing/_internal/common_distributed.py", HELPERS)
    cli.env["PYTHONPATH"] = str(cli.scratch / "site")
    command = ["gcc", "-shared", "-fPIC", "-w", "-xc", "-", "-o", project.root / "libvendor.so"]
    subprocess.run(command, input=LIBRARY.encode(), check=True)
    return lambda source: project.put("test_a.py", HEAD + source.replace("\n    ", "\n"))


def signatures(cli):
    groups = cli.rows("results", "--group-by", "signature")
    return {nodeid.split("::")[-1]: group["signature"] for group in groups for nodeid in group["nodeids"]}


def test_a_crashed_rank_is_a_crash_unless_pytorch_passes_the_test(cli, ranks):
    ranks("""
        from torch.multiprocessing.spawn import spawn
        class T(MultiProcessTestCase):
            method = "spawn"
            def test_second(self): self.rank and lib.pack()
            def test_both(self): lib.pack()
            def test_aborts(self):
                if not self.rank: lib.give_up()
                time.sleep(0.3)
                print("the peer has gone")
        class Forked(MultiProcessTestCase):
            def setUp(self):
                super().setUp()
                self.special_return_code_checks = {getattr(self.test_is_to_abort, '__wrapped__', None): -6}
            def test_aborts_after_an_exception(self): os.abort() if self.rank else 1 / 0
            def test_is_to_abort(self): os.abort()
        def test_spawn(): spawn(lambda rank: rank and lib.pack(), 2)
        def test_spawn_is_to_crash():
            with unittest.TestCase().assertRaises(RuntimeError): test_spawn()
    """)
    cli.run("--retries", 0, "--on-failure", "continue", code=1)
    assert signatures(cli) == {
        "test_both": "SIGSEGV in pack (libvendor.so)",
        "test_aborts": "SIGABRT: no kernel N",
        "test_aborts_after_an_exception": "ValueError: a rank has raised",
        "test_spawn": "SIGSEGV",
    }
    [passed] = cli.attempts("T::test_second")
    assert (passed["outcome"], passed["cause"], passed["timeout"]) == ("passed", "rank_crashed", 450)
    assert passed["message"] == "rank 1 ended with SIGSEGV in pack (libvendor.so)"
    assert "main thread of rank 1 (process" in passed["traceback"] and "in test_second" in passed["traceback"]
    assert cli.attempts("T::test_both")[0]["traceback"].count("\n  pack (libvendor.so)") == 2
    assert cli.history("Forked::test_is_to_abort") == cli.history("test_spawn_is_to_crash") == [("passed", None)]


def test_a_hang_is_named_after_the_rank_that_is_not_where_the_others_are(cli, ranks):
    ranks("""
        LIMITS.update(test_late=1, test_left=1, test_other_collective=1, test_continuous=1)
        class T(MultiProcessTestCase):
            def test_late(self): barrier() if self.rank else load_data()
            def test_left(self): self.rank or barrier()
            def test_our_limit(self): barrier()
            def test_waits_for_a_crashed_rank(self): lib.pack() if self.rank else barrier()
        class Three(MultiProcessTestCase):
            world_size = 3
            def test_other_collective(self): all_reduce() if self.rank == 1 else barrier()
        class C(MultiProcContinuousTest):
            def test_continuous(self): self.rank or load_data()
    """)
    limits = ("--timeout-for", "our_limit|crashed=1", "--max-adjacent-timeouts", 0)
    cli.run("--retries", 0, *limits, "--batch-mode", "test", "-j", 6, code=1)
    waiting = "the others are in nccl_wait (libvendor.so)"
    assert signatures(cli) == {
        "test_late": f"timeout: rank 0 is in load_data (test_a.py), {waiting}",
        "test_left": f"timeout: rank 1 has finished, {waiting}",
        "test_our_limit": "timeout in nccl_wait (libvendor.so)",
        "test_waits_for_a_crashed_rank": "SIGSEGV",
        "test_other_collective": "timeout: rank 1 is in all_reduce (test_a.py), the others are in barrier (test_a.py)",
        "test_continuous": "timeout: rank 0 is in load_data (test_a.py), the others have finished",
    }
    [attempt] = cli.attempts("Three::test_other_collective")
    assert attempt["outcome"] == "timedout" and attempt["message"].startswith("timed out after 1s")
    assert "Python stack of the main thread of ranks 0, 2 (" in attempt["traceback"]


def test_a_continuous_class_gets_a_new_process_after_each_failure(cli, ranks):
    ranks("""
        class C(MultiProcContinuousTest):
            def test_1_raises(self): 1 / 0
            def test_2_crashes(self): lib.pack() if self.rank else barrier()
            @unittest.expectedFailure
            def test_3_is_to_raise(self): 1 / 0
            def test_4_passes(self): pass
            def test_5_passes(self): pass
    """)
    cli.run("--retries", 0, "--on-failure", "continue", code=1)
    assert list(cli.outcomes().values()) == ["failed", "failed", "xfailed", "passed", "passed"]
    assert signatures(cli)["test_2_crashes"] == "SIGSEGV"
    pids = [row["pid"] for row in cli.project.ran()]
    assert len(pids) == 5 and len(set(pids)) == 4
