"""--order likely and --changed. tests/unit/test_ordering.c has the policy."""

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
