"""A batch, a rerun and the repro command collect what discovery collected."""

import subprocess

import pytest
from harness import PYTHON, WITNESS

pytestmark = pytest.mark.plugin


def by_id(cli, *args):
    return {row["nodeid"]: row["outcome"] for row in cli.rows("results", *args)}


def reproduce(cli, nodeid):
    """The last line of pytest's output."""
    repro = cli.call("show", campaign="1", node=nodeid)["result"]["repro"]
    done = subprocess.run(repro, shell=True, env=cli.env, capture_output=True, text=True)
    return done.stdout.strip().split("\n")[-1].strip("= ")


def assert_fails_everywhere(cli, nodeid):
    assert by_id(cli)[nodeid] == "failed"
    cli("wait", cli("rerun", 1, "--select", "failed").stdout.strip(), code=1)
    assert by_id(cli, "1:2") == {nodeid: "failed"}
    assert reproduce(cli, nodeid).startswith("1 failed in")


@pytest.mark.parametrize("named, file", [("lib", "tests/test_ops.py"), ("lib.tests.test_ops", "test_ops.py")])
def test_an_installed_package(cli, project, named, file):
    project.put("../site/lib/__init__.py", "")
    project.put("../site/lib/tests/__init__.py", "")
    project.put("../site/lib/tests/conftest.py", "import pytest\n@pytest.fixture\ndef two(): return 2")
    project.put("../site/lib/tests/test_ops.py", "def test_ok(two): pass\ndef test_bad(two): assert two == 3")
    cli.env["PYTHONPATH"] = str(cli.scratch / "site")
    cli.run("--retries", 0, "--", "--pyargs", named, code=1)
    assert by_id(cli) == {f"{file}::test_ok": "passed", f"{file}::test_bad": "failed"}
    assert_fails_everywhere(cli, f"{file}::test_bad")


def test_a_configuration_above_the_folder(cli, project):
    project.put("pytest.ini", "[pytest]\npython_files = check_*.py\npythonpath = src\n")
    project.put("src/lib.py", "")
    project.tests(
        """
        import lib
        def test_root(request): assert request.config.rootpath == HERE and request.node.nodeid.startswith("tests/")
        def test_bad(): assert False
        def test_deselected(): pass
    """,
        "tests/check_a.py",
    )
    cli.run("-C", "tests", "--retries", 0, "--", "--deselect", "tests/check_a.py::test_deselected", code=1)
    assert by_id(cli) == {"check_a.py::test_root": "passed", "check_a.py::test_bad": "failed"}
    assert_fails_everywhere(cli, "check_a.py::test_bad")


def test_a_configuration_below_the_folder_counts_only_where_pytest_takes_it(cli, project):
    project.put("sub/pytest.ini", "[pytest]\nxfail_strict = true\n")
    project.tests("@pytest.mark.xfail\ndef test_x(): pass\ndef test_bad(): assert False", "sub/test_a.py")
    cli.run("--retries", 0, code=1)
    assert by_id(cli)["sub/test_a.py::test_x"] == "passed"
    assert reproduce(cli, "sub/test_a.py::test_x").startswith("1 xpassed")
    assert_fails_everywhere(cli, "sub/test_a.py::test_bad")
    cli.run("--retries", 0, "sub", code=1)
    assert by_id(cli, 2)["sub/test_a.py::test_x"] == "failed"


def test_the_conftests_of_other_folders_have_their_say(cli, project):
    project.put("tests/conftest.py", "def pytest_addoption(parser): parser.addoption('--size')")
    project.put("a/deep/conftest.py", "import sys\nsys.prepared = True")
    project.put("z/conftest.py", "import sys\ndef pytest_collection_modifyitems(): sys.modified = True")
    project.tests(
        """
        assert sys.prepared
        def test_ok(request): assert sys.modified and request.config.getoption("--size") == "3"
        def test_bad(): assert False
    """,
        "other/test_a.py",
    )
    cli.run("--retries", 0, "--", "--size=3", code=1)
    assert cli.outcomes() == {"test_ok": "passed", "test_bad": "failed"}
    assert_fails_everywhere(cli, "other/test_a.py::test_bad")


@pytest.mark.parametrize(
    "hook, outcomes",
    [
        ("items[:] = items[::2]", "ppppp"),
        ("del items[:5]", "pppp"),
        ("for item in items[1::2]: item.add_marker(pytest.mark.skip)", "pspspspsp"),
        ("for n, item in enumerate(items): item._nodeid += f'@{n}'", "p" * 9),
        ("for n, item in enumerate(items): item._nodeid = f'Step {n} works'", "p" * 9),
    ],
)
def test_hooks_that_look_at_the_whole_collection(cli, project, hook, outcomes):
    project.put("conftest.py", f"{WITNESS}import pytest\ndef pytest_collection_modifyitems(items):\n    {hook}")
    for name in "abc":
        project.many(3, f"assert (i, {name!r}) != (2, 'c')", f"test_{name}.py")
    cli.run("--retries", 0, code=1)
    *others, last = cli.rows("results")
    assert "".join(row["outcome"][0] for row in others) == outcomes[:-1]
    assert [row["nodeid"] for row in project.ran()] == [row["nodeid"] for row in [*others, last]]
    assert_fails_everywhere(cli, last["nodeid"])


def test_a_batch_opens_only_its_own_file_unless_it_needs_the_others(cli, project):
    project.put("registry.py", "KERNELS = []")
    note = "open(HERE / 'imports', 'a').write(__name__[-1])\n"
    project.tests(note + "import registry\nregistry.KERNELS.append('mm')\ndef test_a(): pass")
    project.tests(note + "def test_b(): pass\ndef test_not(): pass", "test_b.py")
    cli.run("--spares", 0, "--", "-k", "not test_not")
    assert (project.root / "imports").read_text() == "abab"
    project.tests("import registry\n@pytest.mark.parametrize('k', registry.KERNELS)\ndef test_c(k): pass", "test_c.py")
    cli.run()
    assert cli.outcomes(2)["test_c[mm]"] == "passed"


@pytest.mark.parametrize("folder", ["gfx[942]", "a::b", "-x", "@x", "two words.d", "é"])
def test_any_folder_name(cli, project, folder):
    project.tests("def test_ok(): pass\ndef test_bad(): assert False", f"{folder}/test_a.py")
    project.tests("def test_other(): pass", "test_b.py")
    cli.run("--retries", 0, code=1)
    assert cli.outcomes() == {"test_ok": "passed", "test_bad": "failed", "test_other": "passed"}
    assert_fails_everywhere(cli, f"{folder}/test_a.py::test_bad")
    cli.run("--retries", 0, "-C", project.root / folder, code=1)
    assert by_id(cli, 2) == {"test_a.py::test_ok": "passed", "test_a.py::test_bad": "failed"}
    cli.run("--retries", 0, f"./{folder}/test_a.py::test_ok")
    assert by_id(cli, 3) == {f"{folder}/test_a.py::test_ok": "passed"}


def test_doctests_and_failures_of_every_kind_have_words(cli, project):
    project.put("pkg/__init__.py", '"""\n>>> 1 + 1\n2\n"""')
    project.put("pkg/ops.py", 'def half(x):\n    """\n    >>> half(4)\n    3\n    """\n    return x // 2')
    project.put("pkg/raises.py", '"""\n>>> 1 / 0\n"""')
    project.put("guide.rst", ">>> print('a')\nb\n")
    project.tests("""
        def test_no_fixture(gone): pass
        def test_bare(): pytest.fail("", pytrace=False)
        @pytest.mark.xfail(strict=True)
        def test_strict(): pass
    """)
    cli.run("--retries", 0, "--", "--doctest-modules", "--doctest-glob=*.rst", code=1)
    rows = cli.results()
    assert rows.pop("pkg")["outcome"] == "passed"
    assert rows["pkg.ops.half"]["message"] == "doctest half(4): Expected: 3 Got: 2"
    assert rows["guide.rst"]["message"] == "doctest print('a'): Expected: b Got: a"
    assert rows["pkg.raises"]["message"].startswith("doctest 1 / 0: UNEXPECTED EXCEPTION: ZeroDivisionError")
    assert rows["test_no_fixture"]["message"].startswith("fixture 'gone' not found")
    assert "XPASS" in rows["test_strict"]["message"] and "failed" in rows["test_bare"]["message"].lower()


OWN_LOOP = """
import asyncio, inspect, pytest
def take(session):
    own = [item for item in session.items if inspect.iscoroutinefunction(item.function)]
    session.items = [item for item in session.items if item not in own]
    return own
def run(own):
    for item in own:
        call = pytest.CallInfo.from_call(lambda: asyncio.run(item.function()), "call")
        item.ihook.pytest_runtest_logreport(report=pytest.TestReport.from_item_and_call(item, call))
"""


@pytest.mark.parametrize(
    "loop",
    [
        "@pytest.hookimpl(hookwrapper=True)\ndef pytest_runtestloop(session):\n own = take(session); yield; run(own)",
        "@pytest.hookimpl(hookwrapper=True, tryfirst=True)\ndef pytest_runtestloop(session): run(take(session)); yield",
        "@pytest.hookimpl(tryfirst=True)\ndef pytest_runtestloop(session): run(take(session))",
    ],
    ids=["after", "before", "instead"],
)
def test_a_plugin_that_runs_items_in_its_own_loop(cli, project, loop):
    project.put("conftest.py", OWN_LOOP + loop)
    project.tests("""
        async def test_good(): pass
        def test_plain(): pass
        async def test_bad(): assert False, "real bug"
        async def test_hangs(): time.sleep(600)
    """)
    cli.run("--retries", 0, "--timeout-for", "hangs=1", code=1)
    assert list(cli.outcomes().values()) == ["passed", "passed", "failed", "timedout"]
    assert "real bug" in cli.results()["test_bad"]["message"] and not cli.json("status")["session_failures"]


def test_an_item_that_a_plugin_swallows_does_not_pass(cli, project):
    project.put("conftest.py", OWN_LOOP + "def pytest_runtestloop(session): take(session)")
    project.tests("async def test_lost(): pass\ndef test_plain(): pass")
    cli.run("--retries", 0, code=1)
    assert cli.outcomes() == {"test_lost": "error", "test_plain": "passed"}
    assert len(cli.rows("submit", "--python", PYTHON, "--collect-only")) == 2
