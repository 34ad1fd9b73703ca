"""campaign.yaml: where it is found, what its paths mean, and whose it has to be. Unit tests cover its syntax."""

import os

import pytest
from harness import PYTHON

BATCH_MODE = None
SETTINGS = f"""\
python: {PYTHON}
paths: [tests, docs]
env:
  TEAM: no
  OLD: 1
exclude: [tests/test_a.py::test_quick_but_bad, docs/test_b.py]
pytest-args: -k 'not skipped'
num-gpus: 8
profiles:
  quick:
    regex: quick
    junit: results.xml
"""


def test_the_file_serves_a_folder_below_it_and_the_command_line_wins(cli, project):
    project.tests(
        """
        def test_quick(): assert os.environ["TEAM"] == "no" and "OLD" not in os.environ
        def test_quick_but_bad(): assert False
        def test_quick_but_skipped(): assert False
        def test_quick_but_deselected(): assert False
        def test_slow(): assert False
        """,
        "tests/test_a.py",
    )
    project.put("docs/test_b.py", "def test_quick(): assert False")
    project.put(".git", "")
    project.put("campaign.yaml", SETTINGS.replace("\n", "\r\n").encode("utf-16"))
    options = "-C", "tests", "--profile", "quick", "--cpu", "--unset", "OLD"
    said = cli("submit", *options, "--", "--deselect", "tests/test_a.py::test_quick_but_deselected").stderr
    assert f"using {project.root}/campaign.yaml with the profile quick\n" in said
    assert "campaign.yaml:2: docs is left out" in said and 'campaign.yaml:12: "junit" does nothing' in said
    cli("wait")
    assert cli.outcomes() == {"test_quick": "passed", "test_quick_but_bad": "excluded"}

    origins = cli.json("spec")["origins"]
    assert origins["regex"] == "../campaign.yaml:11" and origins["pytest_args"] == "../campaign.yaml:7, command line"
    assert (origins["cpu"], origins["timezone"]) == ("command line", "default")
    cli("spec", "-o", "saved.json")
    assert "origins" not in (project.root / "saved.json").read_text()
    assert "campaign submit --no-spec" in cli("report").stdout
    assert cli("--complete", "run", "--profile", "q").stdout == "quick\n"


def test_the_ids_in_its_lists_match_from_a_folder_below_it(cli, project):
    project.many(3, name="tests/test_a.py")
    project.many(5, name="test_b.py")
    project.put(".git", "")
    project.put("ci/skips.txt", "tests/test_a.py::test_n[1]  # hangs")
    project.put("campaign.yaml", "exclude-file: ci/skips.txt")
    cli.prefix = ["env", "--chdir", "tests"]
    for typed in ([], ["test_a.py"]):
        assert "2 tests in 1 file; 1 excluded" in cli("submit", "--python", PYTHON, "--collect-only", *typed).stderr


def test_a_mistake_that_only_the_daemon_finds_has_its_line_too(cli, project):
    project.many(1)
    for mistake in ("exclude-file: gone.txt", "paths: [gone.py::test_x]", "window: [always, Mon]"):
        project.put("campaign.yaml", f"cpu: true\n{mistake}\n")
        assert "campaign.yaml:2: " in cli.refusal(), mistake
    project.put("campaign.yaml", "window: always")
    assert "campaign.yaml:" not in cli.refusal("--window", "Tue")


def test_the_search_ends_at_the_root_of_the_repository(cli, project):
    project.put("campaign.yaml", "timeuot: 1")
    project.put("inner/below/test_a.py", "")
    options = "-C", "inner/below", "--profile", "quick"
    assert "there is no campaign.yaml" in cli.refusal(*options)
    project.put(".git", "")
    assert "campaign.yaml:1: there is no option 'timeuot'" in cli.refusal(*options)
    project.put("inner/.git", "")
    assert "there is no campaign.yaml" in cli.refusal(*options)
    assert "would do nothing" in cli.refusal("--no-spec", *options)


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can give a file away")
def test_a_file_of_another_user_is_read_only_if_it_is_named(cli, project):
    project.many(3)
    path = project.put("campaign.yaml", "regex: '1'")
    os.chown(path, 4242, 4242)
    assert f"--spec {path}" in cli.refusal()
    assert cli.submit("--collect-only", "--spec", path) == "1"
    assert cli.submit("--collect-only", "--no-spec") == "3"


def test_a_baseline_may_have_the_name_of_a_folder(cli, project):
    project.tests("def test_known(): assert False", "nightly/test_a.py")
    cli.run("--name", "nightly", "--retries", 0, code=1)
    project.put("campaign.yaml", f"python: {PYTHON}\nretries: 0\nbaseline: nightly\n")
    cli("run")
