"""What each release stored, and answered, must open and be answered in every later one. Fields may be added."""

import contextlib
import json
import sqlite3

import pytest
from harness import PYTHON, ROOT

RELEASES = sorted(path for path in (ROOT / "tests/compatibility").glob("[0-9]*"))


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
def recording(request, cli, project):
    def read(name):
        return (request.param / name).read_text().replace("@SCRATCH@", str(cli.scratch)).replace("@PYTHON@", PYTHON)

    for name, text in json.loads(read("files.json")).items():
        project.put(cli.scratch / name, text.encode())
    with contextlib.closing(sqlite3.connect(cli.home / "store.db")) as store:
        store.executescript(read("store.sql"))
    cli("daemon", "start")
    return [json.loads(line) for line in read("exchanges.jsonl").splitlines()]


def test_recorded_commands_and_requests_get_their_replies(cli, recording):
    for exchange in recording:
        if "request" in exchange:
            assert_contains(cli.call(exchange["request"], **exchange["params"]), exchange["reply"], exchange["request"])
        else:
            shown = cli.rows(*exchange["command"], code=exchange["exit"])
            assert_contains(shown, exchange["lines"], " ".join(exchange["command"]))
    assert len(recording) > 30


def test_a_paused_campaign_goes_on_where_it_stopped(cli, project, recording):
    project.open_gate()
    cli("resume", "paused", "--accept-environment")
    assert cli.json("wait", "paused")["counts"]["passed"] == 3
    assert project.names_ran() == ["test_n[1]", "test_n[2]"]
    cli("wait", cli("rerun", "nightly").stdout.strip(), code=1)
