"""Skip lists in other teams' formats: we write them, and read what we write."""

import shlex
import subprocess
import sys

from harness import Kfd

BATCH_MODE = None


def test_each_format_skips_the_failures_and_names_what_else_it_takes(cli, project):
    project.tests("""
        class TestA:
            def test_bad(self): assert 0, "it's wrong"
            def test_bad_too(self): pass
        @pytest.mark.parametrize("x", ["a,b", "c"])
        def test_p(x): assert x == "c"
    """)
    cli.run("--retries", 0, code=1)
    cli("note", 1, "--signature", "wrong", "ticket 7")
    written = {}
    for form in ("ids", "deselect", "k", "disabled-tests", "therock"):
        done = written[form] = cli("results", 1, "--select", "unresolved", "--format", form)
        assert ("test_bad_too" in done.stderr) == (form in ("deselect", "k", "therock"))
        assert ("ticket 7" in done.stdout) == (form not in ("deselect", "k"))
        assert (
            len(cli.json("report", 1, "--baseline", project.put(form, done.stdout))["baseline"]["known_failures"]) == 2
        )
    for arguments in (["-k", written["k"].stdout.strip()], shlex.split(written["deselect"].stdout)):
        command = [sys.executable, "-m", "pytest", "--collect-only", "-q", *arguments]
        assert (
            "(3 deselected)"
            in subprocess.run(command, cwd=project.root, env=cli.env, capture_output=True, text=True).stdout
        )
    cli.run("--exclude-file", project.put("skips.py", written["therock"].stdout.encode("utf-16")))
    assert len(cli.results("--select", "excluded")) == 3


def test_a_name_with_spaces_is_written_read_back_and_narrowed_to(cli, project):
    project.tests("""
        def good(): pass
        def bad(): assert False, "wrong"
        globals().update({"test one, two": bad, "test three": lambda: bad(), "test four": good})
    """)
    cli.run("--retries", 0, code=1)
    failures = ["test_a.py::test one, two", "test_a.py::test three"]
    lists = {
        "ids.txt": cli("results", 1, "--select", "unresolved", "--format", "ids").stdout,
        "report.csv": cli("report", 1, "--format", "csv").stdout.replace("test_a.py::test four", ""),
    }
    audited = project.put("audited.txt", "test_a.py\n")
    cli("audit", audited, "--cpu", "--repeat", 1, "--write", code=1)
    assert audited.read_text() == "".join(f'"{nodeid}"  #\n' for nodeid in failures)
    for path in [audited, *(project.put(name, text) for name, text in lists.items())]:
        campaign = cli.run("--exclude-file", path)
        assert [row["nodeid"] for row in cli.rows("results", campaign, "--select", "excluded")] == failures


def test_deselect_spells_ids_from_a_rootdir_above_the_campaign(cli, project):
    project.tests("def test_bad(): assert False\ndef test_good(): pass", "python/test_a.py")
    cli.run("-C", project.root / "python", "--retries", 0, code=1)
    text = cli("results", 1, "--select", "unresolved", "--format", "deselect").stdout
    assert text == "--deselect=python/test_a.py::test_bad\n"
    cli.run("-C", project.root / "python", "--exclude-file", project.put("skips.txt", text))
    assert cli.outcomes(2) == {"test_bad": "excluded", "test_good": "passed"}


def test_a_list_from_an_amd_gpu_holds_there_for_a_project_that_is_not_pytorch(cli, project):
    Kfd(cli, 1)
    project.tests("class TestA:\n    def test_bad(self): assert False\n    def test_good(self): pass")
    cli.run("--smoke-command", "true", "--retries", 0, code=1)
    text = cli("results", 1, "--select", "unresolved", "--format", "disabled-tests").stdout
    assert '["rocm"]' in text
    cli.run("--smoke-command", "true", "--disabled-tests", project.put("disabled.json", text))
    assert cli.outcomes(2) == {"test_bad": "excluded", "test_good": "passed"}
