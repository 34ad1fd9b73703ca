"""--order likely and --changed. tests/unit/test_ordering.c has the policy."""

import contextlib
import json
import sqlite3

BATCH_MODE = None
BREAKABLE = "def test_{0}(): assert '{0}' not in os.environ.get('BAD', '')\n"


def names_of_run(cli, project, *options, code=0):
    before = len(project.ran())
    cli.run("--retries", 0, *options, code=code)
    return [name.removeprefix("test_") for name in project.names_ran()[before:]]


def test_history_puts_new_tests_first_and_known_failures_last(cli, project):
    for file, names in {"a": "k", "b": "s", "c": "pr"}.items():
        project.tests("".join(map(BREAKABLE.format, names)), f"test_{file}.py")
    cli.run("--retries", 0, "--env", "BAD=kr", code=1)
    cli.run("--retries", 0, "--env", "BAD=k", code=1)
    project.tests(BREAKABLE.format("n"), "test_d.py")
    assert names_of_run(cli, project, "--order", "likely") == list("nprsk")
    assert len({row["pid"] for row in project.ran()[-5:]}) == 1


def test_what_a_limit_left_out_goes_first_in_the_next_run(cli, project):
    for name, body in {"a": "pass", "b": "gate()", "c": "pass"}.items():
        project.tests(f"def test_{name}(): {body}", f"test_{name}.py")
    cli.run("--time-limit", "3s", code=None)
    first = cli.outcomes(1)
    project.open_gate()
    second = [first[f"test_{name}"] for name in names_of_run(cli, project, "--time-limit", "5m")]
    # On a busy host the first run may not even reach test_a.
    assert second == ["not_run", "not_run", first["test_a"]]


def test_changed_puts_first_what_was_edited_then_its_users_then_what_shares_a_word(cli, project):
    sources = {
        "a": "def test_other(): pass",
        "b": "def test_solver_converges(): pass",
        "c": "from pkg import (\n    sparse_solver,\n)\ndef test_importer(): pass",
        "d": "def test_edited(): pass",
    }
    for name, source in sources.items():
        project.tests(source, f"sub/test_{name}.py")
    project.put("sub/pkg/sparse_solver.py", "")
    assert "not in a git checkout" in cli.refusal("--changed", "HEAD")
    project.commit()
    assert "--changed --output=x: git has no such commit" in cli.refusal("--changed=--output=x")
    project.put("sub/pkg/sparse_solver.py", "STEPS = 2\n")
    project.commit()
    project.tests(sources["d"] + "\n", "sub/test_d.py")
    ran = names_of_run(cli, project, "--dir", "sub", "--changed", "HEAD~1")
    assert ran == ["edited", "importer", "solver_converges", "other"]


def test_only_the_runs_that_count_in_an_accepted_import_become_history(cli, project):
    project.tests(BREAKABLE.format("a"))
    cli.run("--retries", 0, "--env", "BAD=a", code=1)
    first, rest = cli("export", 1).stdout.split("\n", 1)

    def export(**changes):
        return json.dumps(json.loads(first) | changes) + "\n" + rest

    def history_after(text, code=0):
        cli("import", project.put("export.jsonl", text), code=code)
        with contextlib.closing(sqlite3.connect(cli.home / "store.db")) as store:
            queries = "SELECT verdicts, failures FROM track_record", "SELECT nodeid FROM duration"
            return [row for query in queries for row in store.execute(f"{query} WHERE setting = 'imported'")]

    assert not history_after(export() + '{"type": "resu', code=2)
    assert not history_after(export(invalid_reason="a broken machine"))
    assert not history_after(export(setting="cpu audit"))
    assert history_after(export() + export(kind="diagnostic")) == [(1, 1), ("test_a.py::test_a",)]
