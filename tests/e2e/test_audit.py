"""Audits of skip lists."""

import json
import signal
import subprocess

from harness import PYTHON, Kfd, eventually

BATCH_MODE = None


def audit(cli, *args, code=1):
    return {row["entry"]: row for row in cli.rows("audit", "--python", PYTHON, *args, code=code)}


def findings(rows):
    return {entry.split("::")[-1]: row["finding"] for entry, row in rows.items()}


def test_write_changes_only_what_is_proven_stale(cli, project):
    project.tests("""
        def test_crashes(): os.abort()
        def test_mended(): pass
        def test_flaky(): assert not once("flaked")
        @pytest.mark.parametrize("dtype", ["fp8", "fp16"])
        def test_gemm(dtype): assert dtype != "fp8"
        def test_skips(): pytest.skip("no such device")
        def test_unlisted(): pass
    """)
    project.tests("import no_such_module", "test_broken.py")
    project.tests("pytest.importorskip('no_such_module')", "test_optional.py")
    project.tests("def test_hidden(): pass", "test_deselected.py")
    project.put("pytest.ini", "[pytest]\naddopts = --deselect test_deselected.py")
    project.put("campaign.yaml", "exclude-file: [skips.txt]\nretries: 1\nseries: night\npytest-args: -k unlisted")
    expected = {
        "test_a.py::test_crashes": "still_fails",
        "test_a.py::test_mended": "passes",
        "test_a.py::test_flaky": "flaky",
        "test_a.py::test_gemm": "too_broad",
        "test_a.py::test_gone": "no_match",
        "test_a.py::test_gone[gloo]": "no_match",
        "test_a.py::T::test_wrapped[inductor]": "not_run",
        "test_a.py::TestOpsCUDA::test_add": "not_run",
        "test_a.py::test_add_cuda_int8": "not_run",
        "test_a.py::test_dumps": "no_match",
        "test_a.py::test_skips": "skipped",
        "test_broken.py::test_x": "not_run",
        "test_optional.py::test_x": "skipped",
        "test_deselected.py::test_hidden": "not_run",
        "test_removed.py::test_x": "no_match",
    }
    real = project.put("real.txt", ("# gfx1250\r\n" + "".join(f"{entry}  # why\r\n" for entry in expected)).encode())
    real.chmod(0o640)
    (project.root / "skips.txt").symlink_to(real)
    rows = audit(cli, "skips.txt", "--write")
    assert {entry: row["finding"] for entry, row in rows.items()} == expected
    assert rows["test_a.py::test_gemm"]["passing"] == ["test_a.py::test_gemm[fp16]"]
    kept = [entry.replace("gemm", "gemm[fp8]") for entry in expected if expected[entry] not in ("passes", "no_match")]
    assert real.read_bytes().decode() == "# gfx1250\r\n" + "".join(f"{entry}  # why\r\n" for entry in kept)
    assert real.stat().st_mode & 0o777 == 0o640 and (project.root / "skips.txt").is_symlink()
    assert [project.names_ran().count(f"test_{name}") for name in ("crashes", "mended", "unlisted")] == [2, 5, 0]
    assert cli.rows("flaky") == cli.rows("series") == []
    assert "passes: test_a.py::test_gemm[fp16]" in cli("findings", 1, code=1).stdout
    assert "has changed since" in cli("findings", 1, "--write", code=2).stderr


def test_a_name_is_judged_only_on_its_platform_and_by_all_its_tests(cli, project):
    project.tests("def test_conv(): pass\ndef test_fft(): pass")
    project.tests("def test_conv_big(): assert False", "test_b.py")
    text = 'skip_tests = {"common": {"a": ["test_conv", "test_big"]}, "windows": {"a": ["test_fft"]}}\n'
    path = project.put("skips.py", text)
    rows = audit(cli, path, "test_a.py", "--write", code=0)
    assert findings(rows) == {"test_conv": "not_run", "test_big": "not_run", "test_fft": "other_platform"}
    assert path.read_text() == text and "test_fft" not in project.names_ran()
    rows = audit(cli, path, "test_a.py", "--covers-list")
    assert findings(rows) == {"test_conv": "passes", "test_big": "no_match", "test_fft": "other_platform"}


def test_write_keeps_entries_whose_tests_may_be_where_the_audit_has_not_looked(cli, project):
    Kfd(cli, 1)
    project.put("pytest.ini", "[pytest]\ntestpaths = unit\n")
    project.tests("def test_near(): assert False", "unit/test_a.py")
    project.tests("def test_far(): assert False", "slow/test_b.py")
    names = project.put("names.txt", "not test_near and not test_far\n")
    assert "slow/test_b.py" in audit(cli, names, "--cpu", "--repeat", 1, "--write", code=0)["test_far"]["detail"]

    intel = project.put("skips.py", "skip_dict = {'../../test/test_nn.py': ('test_conv',)}\n")
    assert "not in --dir" in audit(cli, intel, "--cpu", "--write", code=0)["test_conv"]["detail"]

    ids = project.put("ids.txt", "unit/test_a.py::test_streams\n")
    assert findings(audit(cli, ids, "--cpu", "--write", code=0)) == {"test_streams": "not_run"}


def test_a_list_of_only_dead_entries_has_an_answer(cli, project):
    assert findings(audit(cli, project.put("skips.txt", "test_gone.py::test_x\n"))) == {"test_x": "no_match"}
    assert "not both" in cli("audit", "skips.txt", "--skipped", "x", code=2).stderr
    assert "pipe" in cli("audit", "-", "--write", stdin="test_a.py\n", code=2).stderr


def test_write_does_not_empty_a_list_that_is_spelled_from_another_folder(cli, project):
    project.tests("def test_x(): assert False\ndef test_y(): assert False", "python/test_a.py")
    text = "test_a.py::test_x\ntest_a.py::test_y\n"
    path = project.put("skips.txt", text)
    assert "none of its entries" in cli("audit", path, "--python", PYTHON, "--write", code=2).stderr
    assert path.read_text() == text


def test_an_audit_outlives_its_client_and_keeps_what_it_has_not_run(cli, project):
    project.tests("def test_mended(): pass\ndef test_waits(): gate()")
    path = project.put("skips.txt", "test_a.py::test_mended\ntest_a.py::test_waits\n")
    client = cli.start("audit", path, "--python", PYTHON, "--repeat", 1, "--write", stderr=subprocess.DEVNULL)
    eventually(lambda: "test_waits" in project.names_ran() and cli.outcomes()["test_mended"] == "passed")
    client.send_signal(signal.SIGINT)
    assert client.wait() == 130
    cli("cancel", 1)
    rows = map(json.loads, cli("findings", 1, "--write", "--json", code=3).stdout.splitlines())
    assert [row["finding"] for row in rows] == ["passes", "not_run"]
    assert path.read_text() == "test_a.py::test_waits\n"


def test_a_test_that_has_broken_a_gpu_runs_only_when_asked(cli, project):
    Kfd(cli, 1)
    project.tests("def test_culprit(): (HERE / 'sick').touch(); assert False")
    options = project.put("skips.txt", "test_a.py\n"), "--smoke-command", "test ! -e sick"
    assert findings(audit(cli, *options, "--recover-command", "rm sick", code=0)) == {"test_a.py": "still_fails"}
    project.tests("def test_culprit(): pass")
    ran = project.names_ran()
    assert "--include-hazards" in audit(cli, *options, code=0)["test_a.py"]["detail"] and project.names_ran() == ran
    assert findings(audit(cli, *options, "--include-hazards", "--repeat", 2)) == {"test_a.py": "passes"}


def test_narrowing_writes_no_secret_into_the_list(cli, project):
    cli.env["HF_TOKEN"] = "very secret words"
    project.tests("@pytest.mark.parametrize('a', [os.environ['HF_TOKEN'], 'b'])\ndef test_x(a): assert a == 'b'")
    skips = project.put("skips.txt", "test_a.py::test_x\n")
    [row] = cli.rows("audit", skips, "--python", PYTHON, "--repeat", 1, "--write", code=1)
    assert (row["finding"], skips.read_text()) == ("too_broad", "test_a.py::test_x\n")
    assert len(project.ran()) == 2
