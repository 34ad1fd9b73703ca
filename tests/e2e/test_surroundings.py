"""What happens around a test is not its verdict: a changing environment, our own litter, a deleted state folder."""

import os
import resource
import shutil
import signal
import subprocess
from pathlib import Path

import pytest
from harness import PYTHON, ROOT, Kfd, eventually, is_alive, needs_root
from namespace import namespace


@pytest.fixture
def venv(scratch):
    """It reaches pytest through a .pth file."""
    folder = scratch / "venv"
    subprocess.run([PYTHON, "-m", "venv", "--without-pip", folder], check=True)
    script = "import sys; print(*sys.path[1:], sep='\\n')"
    (next(folder.glob("lib/*/site-packages")) / "pytest.pth").write_bytes(
        subprocess.check_output([PYTHON, "-c", script])
    )
    return folder


def after(cli, command, *args, **how):
    """Runs the client from a shell that has first run `command`."""
    cli.prefix = ["bash", "-c", f'{command} && exec "$@"', "bash"]
    try:
        return cli(*args, **how)
    finally:
        cli.prefix = []


def assert_halts_unblamed(cli):
    status = cli.json("wait", code=3)
    assert status["reason"] == "environment_changed", status["detail"]
    assert set(cli.outcomes().values()) <= {"passed", "pending"}
    return status


def start_with_a_test_that_needs(cli, project, needed, venv, *options):
    opened = cli.scratch / "open"
    project.tests(f"def test_running():\n    gate({str(opened)!r})\n    assert Path({str(needed)!r}).exists()")
    project.tests("def test_later(): pass", "test_b.py")
    cli("submit", "--python", venv / "bin/python", "--retries", 0, *options)
    eventually(project.ran)
    return opened


@pytest.mark.parametrize(
    "pattern", ["venv", "venv/lib/*/site-packages/pytest.pth", "project/test_b.py", "project/conftest.py"]
)
def test_what_goes_in_mid_run_halts_it_until_it_is_back(cli, project, venv, pattern):
    project.put("test_b.py", "")
    [victim] = cli.scratch.glob(pattern)
    gate = start_with_a_test_that_needs(cli, project, victim, venv, "--spares", 2)
    victim.rename(cli.scratch / "aside")
    gate.touch()
    assert_halts_unblamed(cli)
    assert cli.history("test_running") == [("interrupted", "environment_changed")]
    (cli.scratch / "aside").rename(victim)
    cli("resume")
    assert cli.json("wait")["counts"]["passed"] == 2


def test_a_killed_probe_is_no_change_of_the_environment(cli, project, venv):
    doomed = cli.scratch / "doomed"
    (next(venv.glob("lib/*/site-packages")) / "killer.pth").write_text(
        f"import os; os.path.exists('{doomed}') and (os.unlink('{doomed}'), os.kill(os.getpid(), 9))\n"
    )
    gate = start_with_a_test_that_needs(cli, project, venv, venv)
    cli("daemon", "stop")
    doomed.touch()
    gate.touch()
    cli("daemon", "start")
    assert cli.json("wait")["counts"]["passed"] == 2 and not doomed.exists()


def test_a_check_that_lost_its_folder_fences_no_gpu(cli, project, venv):
    Kfd(cli, 1)
    gate = start_with_a_test_that_needs(cli, project, venv, venv, "--smoke-command", "test -e pytest.ini")
    project.root.rename(cli.scratch / "aside")
    project.root = cli.scratch
    gate.touch()
    assert_halts_unblamed(cli)
    assert "fenced" not in cli("gpus").stdout
    cli("resume", "--accept-environment")
    assert_halts_unblamed(cli)


def test_a_cluster_notices_an_edit_before_the_next_batch(cli, project, venv):
    cli.env["PATH"] = f"{ROOT}/tests/doubles:{cli.env['PATH']}"
    gate = start_with_a_test_that_needs(cli, project, venv, venv, "--slurm", "-p lab", "--smoke-command", "true")
    project.tests("def test_later(): assert False", "test_b.py")
    gate.touch()
    assert_halts_unblamed(cli)


@pytest.mark.parametrize("has_git", [False, True])
def test_an_edit_that_git_does_not_track_can_be_accepted(cli, project, venv, has_git):
    if has_git:
        project.commit()
    gate = start_with_a_test_that_needs(cli, project, venv, venv)
    project.tests("def test_later(): pytest.skip()", "test_b.py")
    gate.touch()
    assert "test_b.py" in assert_halts_unblamed(cli)["detail"]
    cli("resume", "--accept-environment")
    cli("wait")
    assert cli.outcomes() == {"test_running": "passed", "test_later": "skipped"}


def test_files_that_tests_write_or_touch_halt_nothing(cli, project):
    project.put("library.py", "")
    project.tests("""
        (HERE / "library.py").touch()
        def test_writes(): (HERE / "generated.py").write_text(str(os.getpid()))
        def test_touches():
            test_writes()
            (HERE / "library.py").touch()
            assert False
    """)
    cli.run("--retries", 0, "--spares", 0, code=1)
    assert cli.outcomes() == {"test_writes": "passed", "test_touches": "failed"}


def test_an_edit_halts_one_process_in_which_all_tests_pass(cli, project):
    project.put("library.py", "X = 0")
    project.many(2, "gate()")
    cli.submit("--batch-mode", "runner")
    eventually(project.ran)
    project.put("library.py", "X = 1")
    project.open_gate()
    assert "library.py" in assert_halts_unblamed(cli)["detail"]
    assert list(cli.outcomes().values()) == ["passed", "pending"]


REWRITING = """
    import shutil
    (HERE / "at_import.py").write_text(str(os.getpid()))
    def test_rewrites(monkeypatch):
        (HERE / "written.py").write_text("X = 11")
        (HERE / "new").write_text("X = 11")
        os.replace(HERE / "new", HERE / "replaced.py")
        shutil.rmtree(HERE / "removed")
        (HERE / "moved").rename(HERE / "aside")
        os.system("echo X = 11 > by_shell.py; echo 11 | tee dat?.txt")
        monkeypatch.chdir("/")
        subprocess.run([sys.executable, "generate.py"], cwd=HERE / "tools", check=True)
    def test_fails(): assert False
"""


@pytest.mark.parametrize(
    "has_git, options",
    [(True, "--batch-mode runner"), (False, "--spares 2"), (True, "--slurm=-plab --smoke-command true")],
)
def test_what_tests_rewrite_is_no_edit_but_an_edit_beside_it_is(cli, project, has_git, options):
    cli.env["PATH"] = f"{ROOT}/tests/doubles:{cli.env['PATH']}"
    for name in ("at_import", "written", "replaced", "removed/a", "moved/a", "by_shell", "by_script", "library"):
        project.put(f"{name}.py", "X = 0")
    project.put("data.txt", "0")
    project.put("tools/generate.py", "open('../by_script.py', 'w').write('X = 11')")
    project.tests(REWRITING)
    project.tests("def test_waits(): os.system('true'); gate(); assert False", "test_b.py")
    if has_git:
        project.commit()
    cli.submit("--retries", 0, *options.split())
    eventually(lambda: "test_waits" in project.names_ran())
    assert project.names_ran() == ["test_rewrites", "test_fails", "test_waits"]
    assert "runner" not in options or len({row["pid"] for row in project.ran()}) == 1
    cli("pause", "--now")
    cli.reach("paused")
    cli("resume")
    eventually(lambda: len(project.ran()) == 4)
    project.put("library.py", "X = 1")
    project.open_gate()
    assert "library.py" in cli.json("wait", code=3)["detail"]
    project.put("library.py", "X = 0")
    cli("resume")
    cli("wait", code=1)
    assert cli.history("test_rewrites") == [("passed", None)] and cli.history("test_fails") == [("failed", None)]


def test_a_program_that_a_ctest_fixture_builds_again_is_no_edit(cli, project):
    shutil.copy("/bin/true", project.root / "program")
    project.put(
        "CTestTestfile.cmake",
        f"""
        add_test(build sh -c "cp /bin/false program && echo built >> log")
        add_test(use {project.root}/program)
        set_tests_properties(build PROPERTIES FIXTURES_SETUP built)
        set_tests_properties(use PROPERTIES FIXTURES_REQUIRED built)
        """,
    )
    cli("run", "--ctest", "--batch-mode", "runner", "--retries", 0, code=1)
    assert cli.outcomes() == {"build": "passed", "use": "failed"}
    assert (project.root / "log").read_text() == "built\n"


def test_a_temporary_folder_goes_with_its_batch_and_follows_no_link(cli, project):
    precious = project.put("precious/file", "")
    project.tests("""
        def test_litters(tmp_path):
            (tmp_path / "link").symlink_to(HERE / "precious")
            (HERE / "folder").write_text(os.environ["TMPDIR"])
            tmp_path.chmod(0)
            os.abort()
    """)
    project.many(1, "gate()", "test_b.py")
    cli.submit("--retries", 0)
    eventually(lambda: len(project.ran()) == 2)
    eventually(lambda: not Path((project.root / "folder").read_text()).exists())
    assert precious.exists()


def test_the_next_worker_sweeps_up_after_a_killed_one(cli, project):
    project.many(1, "once('first') and (HERE / 'folder').symlink_to(os.environ['TMPDIR']); gate()")
    cli.submit()
    eventually((project.root / "folder").exists)
    [worker] = cli.processes("campaignd\0worker")
    os.kill(worker, signal.SIGKILL)
    eventually(lambda: len(project.ran()) == 2 and not (project.root / "folder").exists())


def test_of_abandoned_caches_only_what_is_cited_stays(cli, project):
    project.tests("""
        def test_crashes():
            cache = Path(os.environ["TORCHINDUCTOR_CACHE_DIR"])
            (cache / "cited.py").write_text("import os; os.abort()")
            (cache / "other.so").touch()
            exec(compile((cache / "cited.py").read_text(), cache / "cited.py", "exec"))
    """)
    cli.run("--retries", 0, "--spares", 0, code=1)
    assert Path(cli.attempts("test_crashes")[0]["traceback"].split('"')[1]).read_text() == "import os; os.abort()"
    assert not list(cli.home.rglob("other.so"))


def test_only_what_a_batch_made_in_shared_memory_is_reclaimed(cli, project):
    shared = cli.sysroot / "dev/shm"
    shared.mkdir(parents=True)
    (shared / "older").touch()
    project.tests(f"""
        def test_dies():
            shared = Path({str(shared)!r})
            (shared / f"torch_{{os.getpid()}}_1_0").touch()
            held = [open(shared / name, "a") for name in ("older", "own", "in_use")]
            once("opened")
            gate()
            os.abort()
    """)
    cli.submit("--retries", 0)
    eventually((project.root / "opened").exists)
    (shared / "strangers").touch()
    eventually(
        lambda: any(" in_use" in notes.read_text() for notes in cli.scratch.glob("tmp/*/*.lock") if notes.exists())
    )
    with open(shared / "in_use"):
        project.open_gate()
        cli("wait", code=1)
    assert sorted(os.listdir(shared)) == ["in_use", "older", "strangers"]


@needs_root
def test_full_shared_memory_is_a_full_disk(cli, project):
    shared = cli.sysroot / "dev/shm"
    shared.mkdir(parents=True)
    with namespace(cli, "mount") as space:
        space.run("mount", "-t", "tmpfs", "-o", "size=8m", "small", shared)
        space.run("fallocate", "-l", "7m", shared / "strangers")
        project.many(1, f"Path(f'{shared}/torch_{{os.getpid()}}_1_0').write_bytes(bytes(2 << 20))")
        cli.submit("--retries", 0)
        assert str(shared) in cli.reach("waiting", "disk_full")["detail"]
        space.run("rm", shared / "strangers")
        cli("wait")


@needs_root
@pytest.mark.parametrize("folder", ["tmp_path", "Path(os.environ['TRITON_CACHE_DIR'])"])
def test_a_test_that_fills_the_disk_of_the_store_gets_its_verdict(cli, project, folder):
    disk = cli.scratch / "small"
    disk.mkdir()
    project.tests(f"""
        def test_fills(tmp_path): ({folder} / "big").write_bytes(bytes(50 << 20))
        def test_after(tmp_path): (tmp_path / "small").write_bytes(bytes(1 << 20))
    """)
    with namespace(cli, "mount") as space:
        space.run("mount", "-t", "tmpfs", "-o", "size=40m", "small", disk)
        cli.env |= {"CAMPAIGN_HOME": str(disk / "state"), "TMPDIR": str(disk)}
        cli.run("--retries", 0, code=1)
        assert cli.outcomes() == {"test_fills": "failed", "test_after": "passed"}


def test_a_daemon_whose_state_is_deleted_leaves_nothing(cli, project):
    project.tests("""
        def test_compiles():
            gate()
            os.makedirs(os.environ["TRITON_CACHE_DIR"], exist_ok=True)
            gate("never")
    """)
    cli.submit("--spares", 0)
    eventually(project.ran)
    shutil.rmtree(cli.home)
    project.open_gate()
    eventually(lambda: not cli.processes())
    assert not cli.home.exists() and not os.listdir(cli.scratch / "tmp")


def test_an_idle_daemon_leaves_its_successor_alone(cli):
    first = cli.json("daemon", "start")["pid"]
    shutil.rmtree(cli.home)
    second = cli.json("daemon", "start")["pid"]
    eventually(lambda: not is_alive(first))
    assert cli.daemon_pid() == second and not (cli.home / "stopped").exists()
    assert (cli.home / "store.db-wal").exists()


@pytest.mark.parametrize("pattern", [None, "/cores/%p"])
def test_on_a_gpu_cores_are_off_unless_they_have_a_pattern(cli, project, pattern):
    Kfd(cli, 1)
    hard = resource.getrlimit(resource.RLIMIT_CORE)[1]
    expected = (hard if pattern else 0, hard)
    project.many(1, f"import resource; assert resource.getrlimit(resource.RLIMIT_CORE) == {expected}")
    command = "submit", "--python", PYTHON, "--smoke-command", "true"
    after(cli, "ulimit -Sc hard", *command, env={"HSA_COREDUMP_PATTERN": pattern} if pattern else None)
    cli("wait")


SHOW_LIMITS = "ulimit -Sa; ulimit -Ha; umask; nice; ionice; grep Cpus_allowed /proc/self/status; env | grep INHERITED"


def test_tests_get_their_submitters_limits_also_after_a_restart_and_in_a_rerun(cli, project):
    project.many(1, f"subprocess.run(['bash', '-c', {SHOW_LIMITS!r}], stdout=open('seen', 'a')); assert False")
    first, last = min(os.sched_getaffinity(0)), max(os.sched_getaffinity(0))
    restricted = f"ulimit -St 500 -Sf 90000 -Ss 4096; umask 077; taskset -pc {first} $$ >/dev/null"
    submitter = f"ulimit -Ss 65536; ulimit -n 300; umask 002; renice 3 $$; ionice -c3 -p $$; taskset -pc {last} $$"
    after(cli, restricted, "daemon", "start")
    assert os.sched_getaffinity(cli.daemon_pid()) >= os.sched_getaffinity(0)
    assert resource.prlimit(cli.daemon_pid(), resource.RLIMIT_CPU)[0] != 500
    after(cli, f"{submitter}; ({SHOW_LIMITS}) >expected; true", "run", "--python", PYTHON, "--retries", 0, code=1)
    cli("daemon", "stop")
    after(cli, restricted, "rerun", 1)
    cli("wait", code=1)
    assert (project.root / "seen").read_text() == 2 * (project.root / "expected").read_text()
    assert "CAMPAIGN_INHERITED" not in cli("env").stdout + cli("report", "--format", "json").stdout


def test_a_hard_limit_that_the_daemon_cannot_raise_blames_no_test(cli, project):
    project.many(1, "gate()")
    unprivileged = 'set -- setpriv --bounding-set -sys_resource "$@"' if os.geteuid() == 0 else "true"
    cli.submit()
    cli("daemon", "stop")
    after(cli, f"ulimit -t 500; {unprivileged}", "daemon", "start")
    assert "CPU time (ulimit -Ht) is 500" in cli.refusal()
    assert "CPU time" in assert_halts_unblamed(cli)["detail"]
    cli("daemon", "stop")
    project.open_gate()
    cli("resume")
    cli("wait")


def test_a_cluster_gives_the_submitters_limits_and_its_own_cores(cli, project):
    cli.env["PATH"] = f"{ROOT}/tests/doubles:{cli.env['PATH']}"
    project.tests(f"""
        import resource
        def test_sees():
            assert (resource.getrlimit(resource.RLIMIT_NOFILE)[0], os.umask(0)) == (300, 0o027)
            assert os.sched_getaffinity(0) >= {os.sched_getaffinity(0)}
    """)
    submitter = f"ulimit -Sn 300; umask 027; taskset -pc {min(os.sched_getaffinity(0))} $$"
    after(cli, submitter, "run", "--python", PYTHON, "--slurm", "-p lab", "--smoke-command", "true")


@pytest.mark.parametrize("call", ["setpgrp", "setsid"])
def test_a_test_may_signal_its_group_and_make_its_own(cli, project, call):
    project.tests(f"""
        import signal
        def test_signals():
            assert os.getpgid(os.getppid()) != os.getpgrp()
            assert signal.getsignal(signal.SIGRTMAX) == signal.getsignal(signal.SIGQUIT) == signal.SIG_DFL
            with pytest.raises(KeyboardInterrupt):
                os.killpg(0, signal.SIGINT)
                gate("never")
        def test_leads():
            os.{call}()
            assert os.getpgrp() == os.getpid()
    """)
    after(cli, "trap '' INT QUIT RTMAX", "daemon", "start")
    cli.run("--retries", 0)
    assert cli.outcomes() == {"test_signals": "passed", "test_leads": "passed"}


def test_a_test_has_its_folder_and_what_is_left_of_the_login(cli, project):
    project.tests("""
        def test_sees():
            assert os.environ["PWD"] == os.environ["XDG_RUNTIME_DIR"] == str(HERE)
            assert not {"SSH_AUTH_SOCK", "DBUS_SESSION_BUS_ADDRESS"} & set(os.environ)
    """)
    gone = cli.scratch / "gone"
    login = {"XDG_RUNTIME_DIR": project.root, "SSH_AUTH_SOCK": gone, "DBUS_SESSION_BUS_ADDRESS": f"unix:path={gone}"}
    cli.run(env=login)
