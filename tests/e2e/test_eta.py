"""--durations gives a forecast before any test has ended."""

import json

from harness import eventually


def test_a_files_time_is_shared_among_its_tests_and_the_excluded_take_their_part(cli, project):
    project.tests("def test_first(): gate()\ndef test_b(): pass\ndef test_c(): pass\ndef test_d(): pass")
    times = project.put("test-times.json", json.dumps({"default": {"default": {"test_a": 4000}}}))
    cli.submit("--durations", times, "--exclude", "test_a.py::test_d")
    eta = eventually(lambda: cli.json("status")["eta"])
    assert eta["basis"] == "3 from their file's time in --durations (x1.00)"
    assert 2900 < eta["active_seconds"]["point"] < 3100


def test_an_export_gives_each_test_its_time(cli, project):
    project.tests("def test_old(): pass\ndef test_new(): gate()")
    cli.run("--regex", "old")
    # The store has a history of test_old, which would win, so the export is made to tell of test_new.
    rows = [json.loads(line) for line in cli("export", 1).stdout.splitlines() if "test_new" not in line]
    export = "".join(json.dumps(row | {"duration": 500} if "duration" in row else row) + "\n" for row in rows)
    cli.submit("--regex", "new", "--durations", project.put("export.jsonl", export.replace("test_old", "test_new")))
    eta = eventually(lambda: cli.json("status")["eta"])
    assert eta["basis"] == "1 from --durations (x1.00)" and 450 < eta["active_seconds"]["point"] < 550

    cli("cancel", 2)
    cli("import", project.root / "export.jsonl")
    campaign = cli.submit("--regex", "new")
    eta = eventually(lambda: cli.json("status", campaign)["eta"])
    assert "their own history" in eta["basis"] and 450 < eta["active_seconds"]["point"] < 550


def test_a_shard_has_its_part_of_a_file_and_ends_by_its_time_limit(cli, project):
    project.tests("\n".join(f"def test_{n}(): gate()" for n in range(40)))
    times = project.put("test-times.json", json.dumps({"default": {"default": {"test_a": 4000}}}))
    cli.submit("--durations", times, "--shard", "1/2", "--time-limit", "10m")
    status = eventually(lambda: (now := cli.json("status"))["eta"] and now)
    assert status["total"] == 20 and 1900 < status["eta"]["active_seconds"]["point"] < 2100
    assert status["eta"]["finish"]["conservative"] == status["schedule"]["time_limit"]
