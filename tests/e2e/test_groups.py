"""Files that are collected and run in surroundings of their own. tests/unit/test_discovery.c has the rules."""

import pytest
from harness import PYTHON, ROOT, Kfd

BATCH_MODE = None
OPTIONS = ("--smoke-command", "true", "--num-gpus", 4, "--gpus-for", "^multi/=2")
IN_VIEW = "len(os.environ['ROCR_VISIBLE_DEVICES'].split(','))"
ONE_FOR_EACH_GPU = f"@pytest.mark.parametrize('n', [{IN_VIEW}])\ndef test_%s(n): assert n == {IN_VIEW}\n"
SPAWN = "test/distributed/test_spawn.py"
TWO_BACKENDS = """
CUSTOM_HANDLERS["distributed/test_spawn"] = test_distributed
DISTRIBUTED_TESTS_CONFIG.update(gloo={"WORLD_SIZE": "3"}, ucc={"WORLD_SIZE": "3"})
"""
BY_BACKEND = """
    IS_GLOO = os.environ["BACKEND"] == "gloo"
    assert IS_GLOO or (HERE / "mended").exists()
    class TestRanks:
        def test_passes(self): pass
        def test_fails(self): assert not IS_GLOO or os.environ.get("CURE")
"""


@pytest.mark.parametrize("mode", ["runner", "file"])
def test_a_file_is_collected_with_the_gpus_that_it_runs_with(cli, project, mode):
    Kfd(cli, 4)
    project.tests(ONE_FOR_EACH_GPU % "plain")
    project.put("multi/conftest.py", f"import os\nassert {IN_VIEW} == 2")
    project.tests(ONE_FOR_EACH_GPU % "pair", "multi/test_b.py")
    cli.run(*OPTIONS, "--batch-mode", mode)
    assert cli.outcomes() == {"test_plain[1]": "passed", "test_pair[2]": "passed"}


def test_collect_only_and_an_import_that_needs_two(cli, project):
    Kfd(cli, 4)
    project.tests(ONE_FOR_EACH_GPU % "plain")
    project.tests(f"if {IN_VIEW} < 2: os._exit(1)\n" + ONE_FOR_EACH_GPU % "pair", "multi/test_b.py")
    found = cli.rows("submit", "--python", PYTHON, "--collect-only", *OPTIONS)
    assert [node["nodeid"] for node in found] == ["test_a.py::test_plain[1]", "multi/test_b.py::test_pair[2]"]


def test_a_hook_that_chooses_by_position_loses_no_test(cli, project):
    Kfd(cli, 4)
    project.put("conftest.py", "def pytest_collection_modifyitems(items): del items[1::2]")
    for name in ("multi/test_b.py", "multi/test_c.py", "multi/test_d.py", "test_a.py", "test_e.py"):
        project.many(1, name=name)
    cli.run(*OPTIONS)
    assert {row["nodeid"].split("::")[0]: row["outcome"] for row in cli.rows("results")} == dict.fromkeys(
        ("test_a.py", "multi/test_b.py", "multi/test_d.py"), "passed"
    )


def test_a_label_lasts_through_errors_reruns_and_trials(cli, project):
    project.put("../site/torch/__init__.py", "")
    cli.env["PYTHONPATH"] = str(cli.scratch / "site")
    project.put("test/run_test.py", (ROOT / "tests/doubles/run_test.py").read_text() + TWO_BACKENDS)
    project.tests(BY_BACKEND, SPAWN)
    cli.run("--cpu", "--retries", 0, f"{SPAWN}::TestRanks", code=1)
    assert cli.outcomes() == {f"{SPAWN}[ucc]": "error", "test_passes[gloo]": "passed", "test_fails[gloo]": "failed"}
    [finding] = cli.rows("diagnose", 1, "--regex", "gloo", "--vary", "CURE=1")
    assert [change["key"] for change in finding["changes"]] == ["env.CURE"]
    project.put("mended", "")
    cli("rerun", 1, f"{SPAWN}[ucc]")
    cli("wait", code=1)
    assert cli.outcomes("1:3") == dict.fromkeys((f"{SPAWN}[ucc]", "test_passes[ucc]", "test_fails[ucc]"), "passed")
