"""The manual shows only commands and options that exist, its CI jobs work, and its links lead somewhere."""

import os
import re
import shlex
import shutil
import subprocess
import textwrap
from xml.etree import ElementTree

from harness import BUILD, PYTHON, ROOT

GUIDE = [ROOT / "README.md", *sorted(ROOT.glob("docs/guide/*.md"))]
FENCED = re.compile(r"^```(\w*)\n(.*?)^```", re.S | re.M)
OPTION = re.compile(r"(?<![\w-])--?[A-Za-z][\w-]*")
# The guide names these by themselves, as options of pytest, ctest or Docker.
OPTIONS_OF_OTHER_PROGRAMS = {"--junitxml", "--cov", "--ipc"}


def code_in(page):
    """Yields each command line of a code block, without the output, and each piece of code in the prose."""
    text = page.read_text()
    for language, block in FENCED.findall(text):
        lines = block.replace("\\\n", " ").splitlines()
        yield from (line for line in lines if language != "console" or line.startswith("$ "))
    yield from re.findall(r"`([^`]+)`", FENCED.sub("", text))


def anchors_in(page):
    """Spells each heading as GitHub does in a link."""
    headings = re.findall(r"^#+ (.*)", FENCED.sub("", page.read_text()), re.M)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def test_every_command_and_option_in_the_guide_exists(cli):
    def options_of(*command):
        return set(OPTION.findall(cli(*command, "--help-all").stdout))

    commands = re.findall(r"^### (\w+)$", (ROOT / "docs/reference/commands.md").read_text(), re.M)
    options = {command: options_of(command) for command in commands}
    all_options = OPTIONS_OF_OTHER_PROGRAMS.union(*options.values())
    checked = 0
    for page in GUIDE:
        for code in code_in(page):
            if call := re.search(r"(?:^|[ (])campaign (.*?)(?: -- |\)$| # |$)", code):
                words = shlex.split(call[1])
                assert words[0] in [*commands, "--help", "--help-all"], f"{page.name}: {code}"
                known = options.get(words[0], all_options)
            elif code.startswith("--"):
                words, known = shlex.split(code), all_options
            else:
                continue
            assert {word for word in words if OPTION.fullmatch(word)} <= known, f"{page.name}: {code}"
            checked += 1
    assert checked > 100


def ci_example(language, word):
    blocks = FENCED.findall((ROOT / "docs/guide/ci.md").read_text())
    return next(block for kind, block in blocks if kind == language and word in block)


def run_step(cli, script, **variables):
    """Runs it as both CI systems do, with a shell that stops at the first error."""
    env = {**cli.env, "PATH": f"{BUILD}:{os.path.dirname(PYTHON)}:{cli.env['PATH']}", **variables}
    return subprocess.run(["sh", "-ec", script], cwd=cli.project.root, env=env, capture_output=True, text=True)


def test_the_github_workflow_runs_each_test_once_and_joins_the_shards(cli, project):
    workflow = ci_example("yaml", "runs-on")
    shard = re.search(r"run: (exec .*)", workflow)[1]
    join = textwrap.dedent(re.search(r"run: \|\n((?: {10}.*\n)+)", workflow)[1])
    project.tests("def test_ok(): pass", "tests/test_a.py")
    project.tests("def test_bad(): assert False", "tests/test_b.py")
    codes = []
    for number in "12":
        codes.append(run_step(cli, shard, SHARD=number, GITHUB_ACTIONS="true").returncode)
        artifact = project.root / f"shards/shard-{number}"
        artifact.mkdir(parents=True)
        for name in (
            re.search(r"path: \|\n((?: {12}.*\n)+)", workflow)[1].replace("${{ matrix.shard }}", number).split()
        ):
            shutil.move(project.root / name, artifact)
    joined = run_step(cli, join)
    assert (sorted(codes), joined.returncode) == ([0, 1], 1), joined.stderr
    assert cli.outcomes(3) == {"test_ok": "passed", "test_bad": "failed"}


def test_the_jenkins_stage_leaves_the_report_that_it_publishes(cli, project):
    stage = ci_example("groovy", "stage(")
    project.tests("def test_ok(): pass", "tests/test_a.py")
    done = run_step(cli, stage.split("'''")[1], JENKINS_NODE_COOKIE="a", BUILD_ID="7")
    assert done.returncode == 0, done.stderr
    report = ElementTree.parse(project.root / re.search(r"junit '(.*)'", stage)[1])
    assert [case.get("name") for case in report.iter("testcase")] == ["test_ok"]


def test_troubleshooting_has_every_reason():
    names = re.search(r"REASON_NAMES\[\] = \{(.*?)\}", (ROOT / "daemon/core/run_state.c").read_text(), re.S)[1]
    reasons = {"scheduled", "preparing", *re.findall(r'"(\w+)"', names)}
    assert reasons == set(re.findall(r"^### `(\w+)`", (ROOT / "docs/guide/troubleshooting.md").read_text(), re.M))


def test_every_link_and_anchor_in_the_manual_resolves():
    broken = []
    for page in [ROOT / "README.md", *ROOT.glob("docs/**/*.md")]:
        prose = re.sub(r"`[^`\n]*`", "", FENCED.sub("", page.read_text()))
        for link in re.findall(r"\]\((?!\w+://)([^)\s]+)\)", prose):
            path, _, anchor = link.partition("#")
            target = page.parent / path if path else page
            if not target.exists() or (anchor and anchor not in anchors_in(target)):
                broken.append(f"{page.relative_to(ROOT)}: {link}")
    assert not broken, "\n".join(broken)
