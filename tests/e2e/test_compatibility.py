"""What each release stored, and answered, must open and be answered in every later one. Fields may be added."""

import contextlib
import json
import sqlite3
from collections import Counter

import pytest
from harness import ROOT
from recordings import finish, read, restore

RELEASES = sorted(path for path in (ROOT / "tests/compatibility").glob("[0-9]*"))
UNFINISHED = sorted((ROOT / "tests/compatibility").glob("unfinished-*"))


def assert_contains(now, then, where):
    if isinstance(then, dict):
        for key, value in then.items():
            assert key in now, f"{where}.{key} is gone"
            assert_contains(now[key], value, f"{where}.{key}")
    elif isinstance(then, list):
        assert len(now) == len(then), where
        for index, value in enumerate(then):
            assert_contains(now[index], value, f"{where}[{index}]")
    else:
        assert then == "@ANY@" or now == then, where


@pytest.fixture(params=RELEASES, ids=lambda path: path.name)
def recording(request, cli):
    restore(cli, request.param)
    return [json.loads(line) for line in read(cli, request.param / "exchanges.jsonl").splitlines()]


def test_recorded_commands_and_requests_get_their_replies(cli, recording):
    for exchange in recording:
        if "request" in exchange:
            assert_contains(cli.call(exchange["request"], **exchange["params"]), exchange["reply"], exchange["request"])
        else:
            shown = cli.rows(*exchange["command"], code=exchange["exit"])
            assert_contains(shown, exchange["lines"], " ".join(exchange["command"]))
    assert len(recording) > 30


def test_the_failures_of_an_earlier_release_bear_on_the_order(cli):
    restore(cli, RELEASES[-1])
    with contextlib.closing(sqlite3.connect(cli.home / "store.db")) as store:
        records = dict(store.execute("SELECT nodeid, max(failures) FROM track_record GROUP BY nodeid"))
        assert records.keys() >= {nodeid for (nodeid,) in store.execute("SELECT nodeid FROM duration")}
    results = cli.results("nightly").values()
    assert {bool(records[row["nodeid"]]) for row in results if row["outcome"] == "failed"} == {True}
    assert 0 in records.values()


def test_a_paused_campaign_goes_on_where_it_stopped(cli, project, recording):
    project.open_gate()
    cli("resume", "paused", "--accept-environment")
    assert cli.json("wait", "paused")["counts"]["passed"] == 3
    assert project.names_ran() == ["test_n[1]", "test_n[2]"]
    cli("wait", cli("rerun", "nightly").stdout.strip(), code=1)


@pytest.mark.parametrize("folder", UNFINISHED, ids=lambda path: path.name)
def test_unfinished_runs_reach_the_answers_of_their_release_and_redo_nothing(cli, folder):
    restore(cli, folder)
    for campaign, then in json.loads(read(cli, folder / "answers.json")).items():
        now = finish(cli, campaign)
        repeated = now["starts"] - Counter(then.pop("starts"))
        # The trials that a bisection had made had no controls, so it begins its search again.
        assert not repeated or then["runs"][-1]["kind"] == "bisect", campaign
        assert_contains(now, then, campaign)


def test_a_note_on_a_coarse_signature_stays_with_its_failures_through_exports(cli, project):
    project.tests("def check(): assert False\ndef test_a(): check()")
    cli.run("--retries", 0, code=1)
    assert not cli.results("--signature", "^assert False$")
    as_of_1_0 = {"type": "note", "campaign": 1, "nodeid": None, "signature": "assert False", "text": "Known"}
    export = cli("export", 1).stdout + json.dumps(as_of_1_0) + "\n"
    for campaign in (2, 3):
        (cli.scratch / "export.jsonl").write_text(export)
        cli("import", cli.scratch / "export.jsonl")
        [cluster] = cli.json("report", campaign)["clusters"]
        assert cluster["signature"] == "assert False in check"
        assert [note["text"] for note in cluster["notes"] if not note["seen_before"]] == ["Known"]
        export = cli("export", campaign).stdout
