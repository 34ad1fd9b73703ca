"""Stacks, live output, and signatures that tell causes apart."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from harness import BUILD, PATIENCE, PYTHON, ROOT, Terminal, eventually
from recordings import restore

LIBRARY = r"""
#include <cerrno>
#include <csetjmp>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <mutex>
#include <stdexcept>
#include <sys/epoll.h>
#include <thread>
#include <unistd.h>
#include <vector>
namespace vendor {
template <class T> struct Solver {
    static std::vector<T> find(const std::vector<T> &) { *(volatile int *)0 = 1; return {}; }
};
void lock_twice(std::mutex &mutex) { mutex.lock(); mutex.lock(); }
}
static void hidden() { *(volatile int *)8 = 1; }
static sigjmp_buf back;
extern "C" {
void solve() { vendor::Solver<int>::find({}); }
void pack() { hidden(); }
void pack_in_threads() { for (int i = 0; i < 8; i++) std::thread(pack).detach(); for (;;) pause(); }
int recurse(int n) { volatile char room[256]; room[0] = 1; return recurse(n + 1) + room[0]; }
void init_rank() { static std::mutex mutex; vendor::lock_twice(mutex); }
void synchronize() { for (volatile int done = 0; !done;) continue; }
void give_up(const char *why) { if (why) fprintf(stderr, "%s\n", why); abort(); }
void throw_out() { std::thread([] { throw std::runtime_error("watchdog timeout after 600 s\nframe #0: x"); }).join(); }
int survive() {
    struct sigaction own = {}, before;
    own.sa_handler = [](int) { siglongjmp(back, 1); };
    sigaction(SIGSEGV, &own, &before);
    if (!sigsetjmp(back, 1)) hidden();
    return sigaction(SIGSEGV, &before, nullptr);
}
int poll_on(int fd) {
    epoll_event event = { EPOLLIN };
    int set = epoll_create1(0);
    epoll_ctl(set, EPOLL_CTL_ADD, fd, &event);
    return epoll_wait(set, &event, 1, -1);
}
void block_in_vfork() { if (!vfork()) for (;;) pause(); }
void be_agent() { signal(SIGQUIT, [](int) { puts("wave_1: pc=0x100 (stopped)"); fflush(stdout); }); }
}
"""
LOAD = "import ctypes\nlib = ctypes.CDLL(str(HERE / 'libvendor.so'))\n"
WITHOUT_PTRACE = """import ctypes, os, struct, sys
rules = [(0x20, 0, 0, 0), (0x15, 0, 1, 101), (6, 0, 0, 0x50001), (6, 0, 0, 0x7FFF0000)]
program = ctypes.create_string_buffer(b"".join(struct.pack("HBBI", *rule) for rule in rules))
libc = ctypes.CDLL(None)
assert libc.prctl(38, 1, 0, 0, 0) == libc.prctl(22, 2, struct.pack("HP", len(rules), ctypes.addressof(program))) == 0
os.execv(sys.argv[1], sys.argv[1:])
"""


@pytest.fixture(scope="session")
def library(tmp_path_factory):
    path = tmp_path_factory.mktemp("native") / "libvendor.so"
    subprocess.run(
        ["g++", "-shared", "-fPIC", "-s", "-w", "-xc++", "-", "-o", path], input=LIBRARY.encode(), check=True
    )
    return path


@pytest.fixture
def native(project, library):
    shutil.copy(library, project.root)
    return lambda source: project.tests(LOAD + re.sub(r"(?m)^ {8}", "", source))


def clusters(cli):
    groups = cli.rows("results", "--group-by", "signature")
    return {group["signature"]: [nodeid.split("::")[-1] for nodeid in group["nodeids"]] for group in groups}


@pytest.mark.plugin
def test_crashes_are_named_by_their_frame_and_aborts_by_their_last_words(cli, native):
    native("""
        def test_template(): lib.solve()
        def test_stripped(): lib.pack()
        def test_many_threads(): lib.pack_in_threads()
        def test_overflow(): lib.recurse(0)
        def test_silent(): lib.give_up(None)
        def test_words_1(): print("step"); lib.give_up(b"no kernel 17 for this shape")
        def test_words_2(): lib.give_up(b"no kernel 4 for this shape")
        def test_thrown(): lib.throw_out()
        def test_no_library(): os.abort()
    """)
    cli.run("--retries", 0, "--max-adjacent-aborts", 0, code=1)
    assert clusters(cli) == {
        "SIGSEGV in vendor::Solver::find (libvendor.so)": ["test_template"],
        "SIGSEGV in pack (libvendor.so)": ["test_stripped", "test_many_threads"],
        "SIGSEGV in recurse (libvendor.so)": ["test_overflow"],
        "SIGABRT in give_up (libvendor.so)": ["test_silent"],
        "SIGABRT: no kernel N for this shape": ["test_words_1", "test_words_2"],
        "SIGABRT: watchdog timeout after N s": ["test_thrown"],
        "SIGABRT": ["test_no_library"],
    }
    [attempt] = cli.attempts("test_template")
    assert attempt["cause"] == "SIGSEGV" and "in test_template" in attempt["traceback"]
    assert "\n  solve (libvendor.so)\n" in cli("report").stdout
    assert len(cli.results("--signature", "^SIGSEGV in ")) == 4


def test_handlers_debuggers_and_death_tests_work_as_ever(cli, native):
    native("""
        def test_own_handler(): assert lib.survive() == 0
        def test_death():
            if not (child := os.fork()): lib.pack()
            assert os.WTERMSIG(os.waitpid(child, 0)[1]) == signal.SIGSEGV
        def test_untraced():
            assert "TracerPid:\\t0\\n" in Path("/proc/self/status").read_text() and "CAMPAIGN_CHANNEL" not in os.environ
    """)
    cli.run("--retries", 0)


@pytest.mark.plugin
def test_stuck_spinning_and_slow_are_told_apart(cli, project, native):
    project.put("rank.py", "import ctypes\ndef main(): ctypes.CDLL('./libvendor.so').init_rank()\nmain()\n")
    native("""
        import concurrent.futures, itertools
        def wait_for_ever(): time.sleep(600)
        def test_ranks():
            for rank in [subprocess.Popen([sys.executable, "rank.py"], cwd=HERE) for _ in range(3)]: rank.wait()
        def test_thread():
            (thread := threading.Thread(target=lib.init_rank)).start()
            thread.join()
        def test_beside_a_pool():
            concurrent.futures.ProcessPoolExecutor(2).submit(int).result()
            print("once")
            wait_for_ever()
        def test_spins(): lib.synchronize()
        def test_prints():
            while True: print("step"); time.sleep(0.1)
        def test_computes():
            for i in itertools.count(): eval(compile("sum(range(1000000))", str(i), "eval"))
        def test_in_kernel(): lib.block_in_vfork()
    """)
    cli.run("--retries", 0, "--timeout", 4, "--max-adjacent-timeouts", 0, "--batch-mode", "test", "-j", 4, code=1)
    found = clusters(cli)
    [in_kernel] = [signature for signature in found if signature.endswith("(kernel)")]
    assert {signature: sorted(names) for signature, names in found.items()} == {
        "timeout in vendor::lock_twice (libvendor.so)": ["test_ranks", "test_thread"],
        "timeout in wait_for_ever (test_a.py)": ["test_beside_a_pool"],
        "timeout, spinning in synchronize (libvendor.so)": ["test_spins"],
        "timeout, slow": ["test_computes", "test_prints"],
        in_kernel: ["test_in_kernel"],
    }
    stacks = cli.attempts("test_ranks")[0]["traceback"]
    assert stacks.count("the main thread of 3 processes") == 2 and 'rank.py", line 2 in main' in stacks
    assert "pluggy" not in stacks and "blocked in the kernel" in cli.attempts("test_in_kernel")[0]["traceback"]
    assert "hung" not in cli.attempts("test_prints")[0]["message"]
    assert list(cli.results("--signature", "timeout in wait_for_ever (test_a.py)")) == ["test_beside_a_pool"]


def test_python_stacks_of_children_have_the_right_lines(cli, project):
    """CAMPAIGN_TEST_OTHER_PYTHONS may name more interpreters."""
    pythons = [PYTHON, *os.environ.get("CAMPAIGN_TEST_OTHER_PYTHONS", "").split()]
    child = "import time\ndef größe():\n    for _ in [1]:\n" + "        pass\n" * 300 + "\n" * 200
    child += "        print('there', flush=True)\n        time.sleep(600)\n        pass\nclass A:\n    größe()\n"
    for number in range(len(pythons)):
        project.put(f"kind{number}名.py", child)
    project.tests(f"""
        def test_parent():
            children = [subprocess.Popen([python, f"kind{{n}}名.py"]) for n, python in enumerate({pythons!r})]
            gate()
    """)
    cli.submit()
    for number in range(len(pythons)):
        frames = rf'kind{number}名.py", line 505 in größe\n.*, line 508 in A\n.*, line 507 in <module>\n'
        eventually(lambda frames=frames: re.search(frames, cli("stack").stdout))


def test_where_ptrace_is_refused_the_attempt_says_so_and_doctor_has_the_fix(cli, project, native):
    native("def test_hangs(): lib.init_rank()\ndef test_crashes(): lib.pack()")
    assert {row["check"]: row["status"] for row in cli.rows("doctor", code=None)}["stacks"] == "ok"
    cli.prefix = [sys.executable, str(project.put("deny.py", WITHOUT_PTRACE))]
    cli.env["ASAN_OPTIONS"] += ":detect_leaks=0"  # that needs ptrace
    cli.run("--retries", 0, "--timeout", 2, code=1)
    for name in ("test_hangs", "test_crashes"):
        assert re.search(rf"(?s)ptrace is refused.*in {name}", cli.attempts(name)[0]["traceback"])
    assert list(clusters(cli)) == ["timeout in test_hangs (test_a.py)", "SIGSEGV"]
    assert "seccomp" in {row["check"]: row["fix"] for row in cli.rows("doctor", code=None)}["stacks"]


def test_the_debug_agent_is_asked_for_the_waves(cli, project, library):
    shutil.copy(library, project.root / "librocm-debug-agent.so.2")
    project.tests("""
        import ctypes
        def test_with():
            ctypes.CDLL(str(HERE / os.environ["HSA_TOOLS_LIB"])).be_agent()
            gate()
        def test_without(): gate()
    """)
    cli.run("--gpu-waves", "--retries", 0, "--timeout", 1, code=1)
    assert "wave_1: pc=" in cli.attempts("test_with")[0]["output"]
    assert "no process has loaded" in cli.attempts("test_without")[0]["traceback"]


@pytest.mark.plugin
def test_a_running_node_is_seen_and_runs_on(cli, project, native):
    os.mkfifo(project.root / "fifo")
    native("""
        def test_before(): print("old news")
        def test_waits():
            print("\\x1b]0;title\\x07 key", os.environ["HF_TOKEN"], end=" hunter2")
            assert lib.poll_on(os.open(HERE / "fifo", os.O_RDWR)) == 1
            print("-secret\\nlast words")
        def test_waits_not(): gate()
    """)
    cli.submit("--retries", 0, env={"HF_TOKEN": "hunter2-secret"})
    shown = eventually(lambda: "key" in (text := cli("tail").stdout) and text)
    assert shown.endswith("test_a.py::test_waits <==\n\\x1b]0;title\\x07 key *** \n")
    follower = cli.start("tail", "-f", "test_waits", stdout=subprocess.PIPE, text=True)
    assert "test_waits" in follower.stdout.readline()
    stacks = eventually(lambda: "poll_on (libvendor.so)" in (text := cli("stack", 1, "waits").stdout) and text)
    assert "in test_waits" in stacks

    active = eventually(lambda: (row := cli.json("status")["active"][0])["cpu_percent"] is not None and row)
    assert active["pid"] == project.ran()[0]["pid"] and active["cpu_percent"] < 50 and active["quiet_seconds"] > 0
    assert Path(f"/proc/{active['pid']}/cmdline").read_text().endswith("\0campaign 1: test_a.py\0")
    assert cli.json("tail", active["slot"])["nodeid"] == "test_a.py::test_waits"
    assert "\nrunning for" in cli("show", 1, "_waits").stdout and cli.json("show", 1, "befo")["running"] is None
    assert "several tests" in cli("show", 1, "wait", code=2).stderr
    assert "no running test or slot 'before'" in cli("stack", "before", code=2).stderr

    (project.root / "fifo").write_text("go")
    assert follower.stdout.read().endswith("key *** ***\nlast words\n")
    follower = cli.start("tail", "-f", stdout=subprocess.DEVNULL)
    project.open_gate()
    assert follower.wait(PATIENCE) == 0 and cli.json("wait")["counts"]["passed"] == 3
    assert "running no test" in cli("tail").stderr


def test_watch_marks_a_node_that_is_quiet_or_late_and_shows_its_output(cli, project):
    project.tests("def test_a(): print('loading the weights'); once('first') or gate()")
    cli.run()
    cli.submit("--timeout", 24, "--retries", 9)
    terminal = Terminal(cli)
    terminal.start(f"{BUILD}/campaign watch")
    terminal.screen(" usually ")
    terminal.screen(" quiet ")
    terminal.tmux("send-keys", "o")
    terminal.screen("loading the weights")
    terminal.tmux("send-keys", "q")
    terminal.screen("Campaign 2: running")
    terminal.tmux("kill-server")


@pytest.mark.parametrize("style", ["auto", "native", "short"])
def test_exceptions_are_named_by_their_own_cause(cli, project, style):
    project.tests(r"""
        def quoted(error, depth=1):
            frames = '  File "worker.py", line 9, in step\n    run()\n' * depth
            return f"Traceback (most recent call last):\n{frames}{error}\n"
        def ranks(*errors, depth=1):
            raise RuntimeError("".join(f"Process {n} exited with error code 10 and exception:\n{quoted(error, depth)}\n"
                                       for n, error in enumerate(errors)))
        def mismatch(absolute, relative):
            return (f"Tensor-likes are not close!\n\nMismatched elements: 3 / 100 (3.0%)\n"
                    f"Greatest absolute difference: {absolute} at index (1,) (up to 1e-05 allowed)\n"
                    f"Greatest relative difference: {relative} at index (2,) (up to 1.3e-06 allowed)")
        def check_view(): unittest.TestCase().assertTrue(False)
        def check_pool(): assert False
        def test_rank(): ranks("ValueError: 1 rank")
        def test_rank_echo():
            ranks("RuntimeError: Connection closed by peer", "ValueError: 2 rank", "KeyError: 1", depth=70)
        def test_worker():
            raise Exception("SubprocException: An exception occurred in a subprocess:\n\n" + quoted("Bad: ptxas"))
        def test_rank_bare(): ranks("AssertionError")
        def test_view_1(): check_view()
        def test_view_2(): check_view()
        def test_pool(): check_pool()
        def test_near(): raise AssertionError(mismatch(3e-5, 0.5))
        def test_gross(): raise AssertionError(mismatch(4.2, 1.0))
        def test_rank_gross(): ranks("AssertionError: " + mismatch(7, "inf"))
        def test_nan():
            try: raise AssertionError(mismatch("nan", "nan"))
            except AssertionError as error: raise Exception("Caused by sample input at index 3") from error
        def test_long(): raise ValueError("convolution " * 30)
    """)
    cli.run("--on-failure", "continue", "--retries", 0, "--", f"--tb={style}", code=1)
    assert clusters(cli) == {
        "ValueError: N rank": ["test_rank", "test_rank_echo"],
        "Bad: ptxas": ["test_worker"],
        "AssertionError in step": ["test_rank_bare"],
        "AssertionError: False is not true in check_view": ["test_view_1", "test_view_2"],
        "assert False in check_pool": ["test_pool"],
        "AssertionError: Tensor-likes are not close! (near miss)": ["test_near"],
        "AssertionError: Tensor-likes are not close! (gross mismatch)": ["test_gross", "test_rank_gross"],
        "AssertionError: Tensor-likes are not close! (NaN or infinity)": ["test_nan"],
        "ValueError: " + "convolution " * 15 + "...": ["test_long"],
    }


def test_a_failure_is_shown_with_its_numbers_and_not_only_its_signature(cli, project):
    project.tests("def test_a(): raise ValueError('not close\\n\\n3 of 100 differ')\ndef test_b(): assert 41 == 42")
    ran = cli("run", "--python", PYTHON, "--retries", 1, code=1).stdout
    assert "attempt failed, will run again: test_a.py::test_a: ValueError: not close 3 of 100 differ" in ran
    for text in (ran, cli("status").stdout, cli("results", "--group-by", "signature").stdout):
        assert "ValueError: not close 3 of 100 differ" in text and "assert 41 == 42" in text


def test_results_are_grouped_by_suite_and_class(cli, project):
    project.tests("class TestA:\n    def test_1(self): pass\n    def test_2(self): assert 0\ndef test_3(): pass")
    project.many(4, name="test_b.py")
    cli.run("--retries", 0, code=1)
    assert cli("results", "--group-by", "suite").stdout.splitlines() == [
        "     4  test_b.py  4 passed",
        "     3  test_a.py  2 passed, 1 failed",
    ]
    [group] = cli.rows("results", "--group-by", "class", "--regex", "test_a", "--limit", 1)
    assert (group["class"], group["count"]) == ("TestA", 2)


def test_a_note_on_a_released_signature_stays_with_its_campaigns(cli, project):
    changes = """UPDATE attempt SET output = 'LLVM ERROR: no' WHERE cause = 'SIGABRT';
        INSERT INTO note (campaign, time, signature, text) VALUES (1, 1, 'SIGABRT', 'ours');"""
    restore(cli, ROOT / "tests/compatibility/1.0.0", changes)
    project.tests("def test_new(): print('LLVM ERROR: no'); os.abort()", "test_new.py")
    later = cli.run("test_new.py", "--retries", 0, code=1)
    for campaign, expected in (("1:1", ["ours"]), (later, [])):
        found = {cluster["signature"]: cluster["notes"] for cluster in cli.json("report", campaign)["clusters"]}
        assert [note["text"] for note in found["SIGABRT: LLVM ERROR: no"]] == expected
