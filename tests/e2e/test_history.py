"""Telling flaky from broken from polluted."""

import json
import subprocess

import pytest
from harness import PYTHON


def test_flaky_is_not_fixed_or_broken_and_a_baseline_hides_the_known(cli, project):
    source = """
        class T(unittest.TestCase):
            def test_coin(self): assert not once("a")
            def test_fixed(self): assert {}
            def test_known(self): assert False
    """
    project.tests(source.format(False))
    cli.run("--retries", 0, code=1)
    cli("run", "--python", PYTHON, "--retries", 0, "--baseline", 1)
    assert cli.json("wait", 1, "--baseline", 2, code=1)["baseline"]["new_failures"] == ["test_a.py::T::test_coin"]
    project.tests(source.format(True))
    cli.run("--retries", 0, code=1)
    assert [(row["nodeid"], row["passes"], row["failures"]) for row in cli.rows("flaky")] == [
        ("test_a.py::T::test_coin", 1, 1)
    ]
    assert json.loads(cli("flaky", "--format", "disabled-tests").stdout) == {"test_coin (__main__.T)": ["", ["linux"]]}
    assert cli("flaky", "--format", "issue").stdout.startswith("DISABLED test_coin (__main__.T)\n\nPlatforms: linux")
    assert [past["outcome"] for past in cli.json("show", 3, "test_a.py::T::test_fixed")["history"]] == [
        "passed",
        "failed",
        "failed",
    ]
    assert cli.json("compare", 3, 2, code=1)["regressed"] == ["test_a.py::T::test_fixed"]


@pytest.mark.parametrize(
    "passes_if, result, polluters",
    [
        ("5 not in SEEN", "found", [5]),
        ("not {1, 3} <= SEEN", "found", [0, 1, 2, 3]),
        ("False", "fails_alone", []),
        ("not once('a')", "not_reproduced", []),
    ],
)
def test_bisect(cli, project, passes_if, result, polluters):
    project.tests(
        f"SEEN = set()\n@pytest.mark.parametrize('i', range(8))\ndef test_n(i): SEEN.add(i)\n"
        f"def test_victim(): assert {passes_if}"
    )
    cli.run("--retries", 1, code=None)
    before = cli.outcomes()
    assert ("campaign bisect 1" in cli("report").stdout) == (result != "fails_alone")
    answer = cli.json("bisect", 1, "test_a.py::test_victim")
    assert (answer["result"], answer["polluters"]) == (result, [f"test_a.py::test_n[{i}]" for i in polluters])
    assert cli.outcomes() == before
    if polluters:
        assert subprocess.run(answer["repro"], shell=True, env=cli.env, capture_output=True).returncode == 1
