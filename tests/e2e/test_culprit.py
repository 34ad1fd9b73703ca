"""A search for culprits as a run: its builds and trials, and what interrupts them."""

import subprocess

from harness import closed_window, eventually

BATCH_MODE = None


def head(project):
    return subprocess.check_output(["git", "rev-parse", "HEAD"], cwd=project.root, text=True).strip()


def names(nodeids):
    return sorted(nodeid.split("::")[-1] for nodeid in nodeids)


def test_each_failure_is_followed_to_its_own_commit(cli, project):
    project.tests("""
        AT, STATE = int(open("number").read()), []
        def test_values(): assert "x" not in ["x"] * (AT >= 1) + ["word" * AT]
        def test_two_faults():
            if AT == 1: raise KeyError("an earlier fault")
            if AT >= 3: raise ValueError(f"cannot load {__file__}")
        def test_two_checks():
            earlier, later = int(AT == 1), int(AT >= 3)
            assert earlier == 0
            assert later == 0
        def test_polluter(): STATE.append(AT >= 3)
        def test_victim(): assert not any(STATE)
        def test_always(): STATE.append(None); raise OSError("it leaves its state behind")
        def test_after_always(): assert not (None in STATE and AT >= 2)
        @pytest.mark.xfail(AT == 1, reason="known")
        def test_unmarked(): assert AT < 1
        @pytest.mark.xfail(AT >= 1, reason="known", strict=True)
        def test_mended(): assert AT != 1
    """)
    commits = []
    for number in range(4):
        project.put("number", str(number))
        project.commit()
        commits.append(head(project))
    cli.run("--retries", 0, code=1)
    before = cli.outcomes()
    answer = cli.json("culprit", 1, "--good", commits[0], "--build", "true")
    assert [(one["revisions"], names(one["nodeids"]), names(one["after_others"])) for one in answer["culprits"]] == [
        ([commits[1]], ["test_values"], []),
        (commits[1:3], ["test_unmarked"], []),
        ([commits[2]], ["test_after_always", "test_mended"], []),
        ([commits[3]], ["test_two_checks", "test_two_faults", "test_victim"], ["test_victim"]),
    ]
    assert all(one["failures"] > 1 and one["passes"] > 1 for one in answer["culprits"])
    assert cli.outcomes() == before and not cli.rows("flaky")
    assert cli.json("status")["search"]["builds"] == answer["builds"] == 4


def test_a_file_that_cannot_be_collected_is_searched_without_running_its_tests(cli, project, scratch):
    project.tests("def test_fine(): pass")
    project.tests("if os.environ['LABEL'] == 'new': import no_such_module\ndef test_inside(): pass", "test_b.py")
    cli.run("--retries", 0, "--env", "LABEL=new", code=1)
    (scratch / "versions").write_text("old\nnew\n")
    build = "echo LABEL=$CAMPAIGN_REVISION >> $CAMPAIGN_ENV"
    answer = cli.json("culprit", 1, "test_b.py", "--versions", scratch / "versions", "--build", build)
    assert [(one["revisions"], one["nodeids"]) for one in answer["culprits"]] == [(["new"], ["test_b.py"])]
    assert "test_inside" not in project.names_ran()


def test_a_search_obeys_its_window_and_its_user_and_outlives_the_daemon(cli, project, scratch):
    project.tests("def test_new(): gate('go'); assert os.environ['LABEL'] == 'old'")
    project.open_gate("go")
    cli.run("--retries", 0, "--env", "LABEL=new", code=1)
    (project.root / "go").unlink()
    (scratch / "versions").write_text("old\nnew\n")
    begun, ended = scratch / "begun", scratch / "ended"
    build = f"""
        echo >> {begun}; until [ -e {project.root}/open ]; do sleep 0.02; done
        echo $CAMPAIGN_REVISION >> {ended}; echo LABEL=$CAMPAIGN_REVISION >> $CAMPAIGN_ENV
    """

    def await_build(number):
        eventually(lambda: begun.exists() and len(begun.read_text()) == number)

    def search(*options):
        quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        return cli.start("culprit", 1, "--versions", scratch / "versions", "--build", build, *options, **quiet)

    with search(*closed_window()) as client:
        cli.reach("waiting", "window_closed")
        client.kill()
    assert not begun.exists()
    cli("set", 1, "--window", "always")
    await_build(1)
    status = cli.reach("running")
    assert not status["slots"] and (status["search"]["builds"], status["search"]["doing"]) == (0, "building")
    assert "0 made, about 2 left" in cli("status").stdout
    cli("pause", 1, "--now")
    cli.reach("paused")
    assert not cli.processes("until")
    cli("resume", 1)
    await_build(2)
    cli.kill_daemon()
    cli("daemon", "start")
    await_build(3)
    project.open_gate()
    eventually(lambda: cli.json("status")["active"])
    cli.kill_daemon()
    project.open_gate("go")
    cli("daemon", "start")
    status = cli.reach("completed")
    assert status["detail"] == "1 culprit for 1 test in 2 builds" and sorted(ended.read_text().split()) == [
        "new",
        "old",
    ]

    (project.root / "open").unlink()
    begun.unlink()
    with search("--window", "always"):
        await_build(1)
        cli("cancel", 1)
    cli.reach("cancelled")
    assert not cli.processes("until")
