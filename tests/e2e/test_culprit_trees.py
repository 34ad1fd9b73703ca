"""The two scripts through which a search uses git, and a search's work tree from end to end."""

import os
import shutil
import subprocess
from pathlib import Path

from harness import DOUBLES, PYTHON, eventually

SCRIPTS = Path(__file__).parents[2] / "daemon/revisions"
ENV = {"PATH": os.environ["PATH"], "GIT_CONFIG_NOSYSTEM": "1"}


def git(folder, *args):
    settings = ["-c", "user.name=Ann", "-c", "user.email=a@t.test", "-c", "protocol.file.allow=always"]
    done = subprocess.run(["git", *settings, *map(str, args)], cwd=folder, env=ENV, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout.strip()


def commit(folder, **files):
    if not (folder / ".git").exists():
        folder.mkdir(exist_ok=True)
        git(folder, "init", "-b", "main")
    for name, text in files.items():
        (folder / name).write_text(text)
    git(folder, "add", "-A")
    git(folder, "commit", "--allow-empty", "-m", f"Change {' '.join(files)}")
    return git(folder, "rev-parse", "HEAD")


def script(name, *args, code=0):
    done = subprocess.run(["sh", SCRIPTS / name, *args], env=ENV, capture_output=True, text=True)
    assert done.returncode == code, done.stderr
    return done.stdout + done.stderr


def files_of(folder):
    return {path: (path.lstat().st_mtime_ns, path.lstat().st_ctime_ns) for path in folder.rglob("*")}


def test_a_range_follows_first_parents_and_names_what_is_wrong(scratch):
    user = scratch / "user"
    fork = commit(user, a="1")
    git(user, "checkout", "-b", "side")
    side = commit(user, b="1")
    git(user, "checkout", "main")
    main = commit(user, a="2")
    git(user, "tag", "-am", "release", "v1")
    git(user, "merge", "--no-edit", "side")
    merge = git(user, "rev-parse", "HEAD")

    def listed(bad, *goods):
        rows = [
            line.replace("\x1f", " ").split() for line in script("git_range.sh", user, bad, *goods).split("\n")[1:-1]
        ]
        return [row[1] for row in rows]

    assert listed("HEAD", "v1", side) == ["1", "2", fork, main, merge]
    assert listed(side, main) == ["1", fork, side]
    assert "is older than" in script("git_range.sh", user, fork, main)
    assert "has no commit '--all'" in script("git_range.sh", user, "HEAD", "--all")
    git(scratch, "clone", "--depth=1", f"file://{user}", "shallow")
    assert "--unshallow" in script("git_range.sh", scratch / "shallow", "HEAD", fork)


def test_a_tree_has_submodules_and_needs_nothing_but_the_checkout(scratch):
    user, tree, library, inner = (scratch / name for name in ("a user's", "tree", "library", "inner"))
    commit(inner, deep="1")
    commit(library, code="1")
    git(library, "submodule", "add", inner, "inner")
    commit(library)
    bare = commit(user, a="1")
    git(user, "submodule", "add", library, "third party/library")
    git(user, "submodule", "update", "--init", "--recursive")
    older = commit(user)
    commit(user / "third party/library", code="2")
    newer = commit(user, a="2")
    git(user, "tag", "v2")
    library.rename(scratch / "unreachable")
    inner.rename(scratch / "unreachable too")
    before = files_of(user)

    script("check_out.sh", user, tree, older, newer)
    assert (tree / "third party/library/code").read_text() == "1"
    assert (tree / "third party/library/inner/deep").exists()
    git(tree, "submodule", "update", "--init", "--recursive")
    for name in ("built", "a", ".git/index.lock"):
        (tree / name).write_text("left")
    script("check_out.sh", user, tree, newer, newer)
    assert [(tree / name).read_text() for name in ("built", "a", "third party/library/code")] == ["left", "2", "2"]
    assert git(tree, "describe", "--tags", "--dirty") == "v2"
    assert files_of(user) == before

    git(user, "update-index", "--cacheinfo", f"160000,{'1' * 40},third party/library")
    git(user, "commit", "-m", "Name a commit that nobody has")
    lost = git(user, "rev-parse", "HEAD")
    assert "has no commit" in script("check_out.sh", user, tree, lost, lost, code=3)
    user.rename(scratch / "gone")
    script("check_out.sh", user, tree, bare, newer)
    assert sorted(path.name for path in tree.rglob("*") if path.is_file() and ".git" not in path.parts) == [
        "a",
        "built",
    ]


def test_a_commit_that_cannot_be_checked_out_does_not_build_and_leaves_no_files(scratch):
    user, tree = scratch / "user", scratch / "tree"
    first = commit(user, a="1")
    broken = commit(user, **{".gitattributes": "large filter=lost\n", "added": "1", "large": "1"})
    git(user, "rm", ".gitattributes", "added", "large")
    last = commit(user, a="2")
    script("check_out.sh", user, tree, first, last)
    git(tree, "config", "filter.lost.smudge", "false")
    git(tree, "config", "filter.lost.required", "true")

    script("check_out.sh", user, tree, broken, last, code=3)
    script("check_out.sh", user, tree, last, last)
    assert sorted(path.name for path in tree.iterdir()) == [".git", "a"] and (tree / "a").read_text() == "2"


def test_tests_move_into_the_tree_which_is_reused_until_it_is_pruned(cli, project, scratch):
    user = project.root
    check = "import value; assert value.good and 'True' in Path(request.config.getoption('source')).read_text()"
    project.tests(f"def test_value(request):\n    {check}", "tests/test_a.py")
    project.put("tests/conftest.py", "def pytest_addoption(parser): parser.addoption('--source')")
    project.put("tests/pytest.ini", "[pytest]\n")
    project.put(".gitignore", "ran.jsonl\nlib\nenv\n")
    good, bad = commit(user, source="good = True"), commit(user, source="good = False")
    project.put("lib/value.py", "good = False")
    project.put("env/pyvenv.cfg", "home = /usr/bin\ninclude-system-site-packages = true\n")
    (user / "env/bin").mkdir()
    (user / "env/bin/python").symlink_to(PYTHON)
    (scratch / "link").symlink_to(user)
    surroundings = ["--dir", "tests", "--env", f"PYTHONPATH={scratch}/link/lib", "--python", user / "env/bin/python"]
    cli("run", *surroundings, "--retries", 0, "--", f"--source={scratch}/link/source", code=1)
    build = """mkdir -p "$PYTHONPATH"; cp source "$PYTHONPATH/value.py"; echo >> count
        echo "MY_TOKEN=$(echo hunter | sed s/r/r2hunter2/)" | tee -a "$CAMPAIGN_ENV" | cut -d= -f2"""

    answer = cli.json("culprit", 1, "--good", good, "--build", build, code=None)
    assert [one["revisions"] for one in answer["culprits"]] == [[bad]]
    [count] = cli.home.glob("trees/*/work/*/count")
    assert count.read_text() == "\n\n" and (user / "lib/value.py").read_text() == "good = False"
    assert [path.read_text() for path in cli.home.glob("campaigns/1/*/builds/*.log")] == ["***\n"] * 2
    cli("prune", "--dry-run")
    assert count.exists()
    cli("prune")
    assert not list(cli.home.glob("trees/*"))


def test_a_program_that_is_named_through_a_link_moves_into_the_tree_and_keeps_its_ids(cli, project, scratch):
    user = project.root
    project.put(".gitignore", "bin\n")
    good = commit(user, source="old")
    commit(user, source="new")
    (user / "bin").mkdir()
    shutil.copy(DOUBLES / "blas-test", user / "bin")
    (scratch / "link").symlink_to(user)
    cli("run", "--gtest", scratch / "link/bin/blas-test", "--regex", "Gemm.Fails$", "--retries", 0, code=1)
    build = f"rm -rf bin; if grep -q new source; then mkdir bin; cp {DOUBLES}/blas-test bin; fi"

    answer = cli.json("culprit", 1, "--good", good, "--build", build)
    assert [one["ok"] for one in answer["built"]] == [True, False]
    [test] = answer["undecided"]
    assert test["nodeid"] == "blas-test::Gemm.Fails" and "it fails on the first revision" in test["reason"]


def test_a_build_ends_at_its_limit_and_keeps_its_tree_from_prune(cli, project):
    project.tests("def test_a(): assert False")
    cli.run("--retries", 0, code=1)
    versions = project.put("versions.txt", "\ufeffold\r\nnew\r\n")
    search = ["culprit", 1, "--versions", versions, "--build", "setsid sleep 98765 & echo $CAMPAIGN_REVISION; wait"]
    assert cli.json(*search, "--build-timeout", "200ms", code=None)["culprits"] == []
    assert "--build-timeout" in (cli.home / "campaigns/1/run-2/builds/1.log").read_text()
    assert not cli.processes("98765")

    with cli.start(*search, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL):
        eventually(lambda: cli.processes("sleep\0" + "98765"))
        cli("prune")
        kept = list(cli.home.glob("trees/*/work"))
        cli("cancel", 1)
    assert kept and not cli.processes("98765")
    cli("remove", 1)
    assert not list(cli.home.glob("trees/*"))


def test_no_search_waits_for_one_that_has_halted(cli, project, scratch):
    def halt(campaign, build):
        cli("culprit", campaign, "--versions", scratch / "versions", "--build", build, code=3)
        return cli.json("status", campaign)["detail"]

    project.tests("def test_a(): assert False", "suite/test_a.py")
    (scratch / "versions").write_text("old\nnew\n")
    cli.run("--dir", "suite", "--retries", 0, code=1)
    cli.run("--dir", "suite", "--retries", 0, code=1)
    assert "is gone" in halt(1, f'mv "$CAMPAIGN_DIR" {scratch}/away')
    (scratch / "away").rename(project.root / "suite")
    # This build succeeds, and its search halts because it cannot store the environment of the tests.
    assert "work tree" not in halt(2, 'mkdir "${CAMPAIGN_ENV%/*}/environment"')
    cli("cancel", 1)
    assert "campaign 2 (run 2) has halted" in halt(1, "true")
