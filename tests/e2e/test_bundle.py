"""A bundle is all that a team without campaignd gets, and it has nothing else of ours."""

import shutil
import subprocess

import pytest
from harness import DOUBLES, PYTHON

BATCH_MODE = None


def text_of(folder):
    return "".join(path.read_text() for path in folder.rglob("*") if path.is_file())


def hand_over(project, to):
    """Nothing stays at our path, so a script that still names it fails."""
    project.root.rename(to)
    project.root.mkdir()
    return to


def run_elsewhere(script, checkout):
    env = {"PATH": "/usr/bin:/bin", "PYTHON": PYTHON, "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
    return subprocess.run(["sh", script], cwd=checkout, env=env, capture_output=True, text=True)


def test_a_bundle_has_one_cluster_and_reproduces_in_another_checkout(cli, project, scratch):
    project.put("lib/helper.py", "NAME = 'gemm'")
    project.tests("""
        import helper
        def test_other(): assert False, "somebody else's"
        def test_slow(): time.sleep(0.3); raise RuntimeError("no kernel for `gemm` @team")
        @pytest.mark.parametrize("word", ["it's $(touch run) in /home/x"])
        def test_quick(word):
            print(os.environ.get("HF_TOKEN"), os.environ.get("HOME"), __file__)
            if os.environ.get("HSA_XNACK") == "1": raise RuntimeError(f"no kernel for `{helper.NAME}` @team")
    """)
    env = {
        "HSA_XNACK": "1",
        "HF_TOKEN": "hf_very_secret",
        "PYTHONPATH": f"{project.root}/lib:{scratch}/mine",
        "MIOPEN_USER_DB_PATH": f"{scratch}/db",
        "HIPCC_FLAGS": f"-I{project.root}/lib -I/srv/unreleased/include",
        "TENSILE_OPTIONS": '{"library": "/srv/unreleased/library"}',
    }
    cli.run("--retries", 0, env=env, code=1)
    cli("note", 1, "--signature", "no kernel", f"See {project.root}/lib")
    cli("note", 1, "--signature", "somebody", "Private to the others")
    cli("note", 1, "Private to the campaign")
    ticket, before = scratch / "ticket", cli.results(1)
    assert "has 2 clusters" in cli("bundle", 1, "-o", ticket, code=2).stderr and not ticket.exists()

    answer = cli.json("bundle", 1, "--signature", "no kernel", "-o", ticket)
    assert (answer["count"], answer["reproduced"], "test_quick" in answer["nodeid"]) == (2, True, True)
    assert cli.results(1) == before
    readme, everything = (ticket / "README.md").read_text(), text_of(ticket)
    assert "it reproduced the failure" in readme and "See ./lib" in readme and "MIOPEN_USER_DB_PATH" in readme
    for private in ("hf_very_secret", str(scratch), "test_other", "somebody", "Private", "/srv/unreleased"):
        assert private not in everything

    assert "replaces no file" in cli("bundle", 1, "test_a.py::test_other", "-o", ticket, code=2).stderr
    cli("bundle", 1, "--signature", "no kernel", "--from-run", answer["run"], "-o", scratch / "again")
    assert (scratch / "again/README.md").read_text() == readme
    assert cli.json("bundle", 1, "test_a.py", "--no-run", "-o", scratch / "both")["reproduced"] is None
    assert "test_other" in (scratch / "both/repro-2.sh").read_text()

    theirs = hand_over(project, scratch / "their checkout")
    done = run_elsewhere(ticket / "repro.sh", theirs)
    assert done.returncode == 1 and "no kernel for `gemm`" in done.stdout and not (theirs / "run").exists()


def test_the_script_first_runs_the_test_that_a_bisection_has_blamed(cli, project, scratch):
    project.tests("""
        def test_spoils(): os.environ["SPOILED"] = "1"
        def test_victim(): assert "SPOILED" not in os.environ, "spoiled"
    """)
    cli.run("--retries", 0, code=1)
    cli("bisect", 1, "test_a.py::test_victim")
    cli("bundle", 1, "--no-run", "-o", scratch / "ticket")
    assert "1 failed, 1 passed" in run_elsewhere(scratch / "ticket/repro.sh", project.root).stdout


def test_the_script_finds_a_project_that_holds_a_package_of_its_own_name(cli, project, scratch):
    project.put("kernels/pytest.ini", "[pytest]\n")
    project.put("kernels/kernels/__init__.py", "")
    project.tests("def test_gemm(): assert False", "kernels/test_a.py")
    project.commit()
    cli.run("-C", project.root / "kernels", "--retries", 0, code=1)
    cli("bundle", 1, "--no-run", "-o", scratch / "ticket")
    for folder in (project.root, project.root / "kernels"):
        assert "1 failed" in run_elsewhere(scratch / "ticket/repro.sh", folder).stdout


def test_each_outside_path_in_an_argument_gets_a_variable(cli, project, scratch):
    project.put("conftest.py", "def pytest_addoption(parser): parser.addoption('--data')")
    project.tests("""
        @pytest.mark.parametrize("word", ["k=/literal"])
        def test_gemm(word, request): assert False, request.config.getoption("--data").replace(os.getcwd(), "")
    """)
    cli.run("--retries", 0, "--", "--data=a=/srv/unreleased/a,/srv/unreleased/b,c=1", code=1)
    cli("bundle", 1, "--no-run", "-o", scratch / "ticket")
    assert "/srv/unreleased" not in (scratch / "ticket/repro.sh").read_text()
    assert "a=/repro-a,/repro-b,c=1" in run_elsewhere(scratch / "ticket/repro.sh", project.root).stdout


@pytest.mark.parametrize(
    ("parameter", "summary"),
    [
        ("os.environ['WEIGHTS'] + '/a.bin'", "1 failed, 1 passed"),
        ("os.environ['HF_TOKEN']", "1 failed, 1 passed"),
        ("__file__", "1 failed in"),
    ],
)
def test_the_script_finds_a_test_whose_parameter_is_private(cli, project, scratch, parameter, summary):
    project.tests(f"""
        os.environ.setdefault("WEIGHTS", "/theirs"), os.environ.setdefault("HF_TOKEN", "theirs")
        @pytest.mark.parametrize("word", ["good", {parameter}])
        def test_load(word): assert word == "good", "cannot load"
    """)
    cli.run("--retries", 0, "--env", f"WEIGHTS={scratch}/weights", "--env", "HF_TOKEN=hf_very_secret", code=1)
    assert cli.json("bundle", 1, "-o", scratch / "ticket")["reproduced"]
    assert str(scratch) not in text_of(scratch / "ticket") and "hf_very_secret" not in text_of(scratch / "ticket")
    assert summary in run_elsewhere(scratch / "ticket/repro.sh", hand_over(project, scratch / "theirs")).stdout


def test_a_googletest_program_is_found_in_their_checkout(cli, project, scratch):
    shutil.copy(DOUBLES / "blas-test", project.root)
    cli("run", "--gtest", project.root / "blas-test", "--retries", 0, "--", "--gtest_filter=Gemm.Fails", code=1)
    cli("bundle", 1, "--no-run", "-o", scratch / "ticket")
    done = run_elsewhere(scratch / "ticket/repro.sh", hand_over(project, scratch / "theirs"))
    assert done.returncode == 1 and "[  FAILED  ] Gemm.Fails" in done.stdout
    assert str(scratch) not in text_of(scratch / "ticket")


def test_an_imported_failure_gets_the_command_that_pytorch_printed(cli, project, scratch):
    printed = "PYTORCH_TEST_WITH_ROCM=1 python test/test_ops.py T.test_add"
    project.put(
        "report.xml",
        '<testsuite><testcase classname="T" file="test_ops.py" name="test_add"><failure message="wrong">'
        f"To execute this test, run the following from the base repo dir:\n    {printed}\n"
        "</failure></testcase></testsuite>",
    )
    cli("import", "report.xml")
    assert "imported" in cli("bundle", 1, "-o", scratch / "ticket").stderr
    project.put("test/test_ops.py", "import os, sys; print(os.environ['PYTORCH_TEST_WITH_ROCM'], *sys.argv)")
    assert run_elsewhere(scratch / "ticket/repro.sh", project.root).stdout == "1 test/test_ops.py T.test_add\n"
