"""Plants two faults in a history of real PyTorch's Python sources, and checks that `campaign culprit` names them.

The history has torch/nn of the installed torch, and test/nn/test_pruning.py of a checkout of the same version, which
is 2.8. Its build links the rest of the installed package into the tree, so nothing is compiled.
"""

from __future__ import annotations

import argparse
import json
import os
import shlex
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

SOURCE = "torch/nn/utils/prune.py"
# Each replaces a piece of that file, and breaks a test.
FAULTS = [
    ("round(amount * tensor_size)", "int(amount * tensor_size)", "test_compute_nparams_to_prune"),
    ("k=nparams_toprune, largest=False", "k=nparams_toprune, largest=True", "test_l1_unstructured_pruning"),
]
TESTS = "test_compute_nparams_to_prune|test_l1_unstructured_pruning|test_identity_pruning"
FIND_TORCH = "import importlib.util; print(importlib.util.find_spec('torch').submodule_search_locations[0])"


def output_of(*command: str | Path, cwd: Path) -> str:
    return subprocess.check_output(command, cwd=cwd, text=True).strip()


def commit(root: Path, subject: str) -> str:
    output_of("git", "add", "-A", cwd=root)
    output_of("git", "-c", "user.name=Tester", "-c", "user.email=t@example.test", "commit", "-qm", subject, cwd=root)
    return output_of("git", "rev-parse", "HEAD", cwd=root)


def lay_out(root: Path, installed: Path, checkout: Path) -> None:
    shutil.copytree(installed / "nn", root / "torch/nn", ignore=shutil.ignore_patterns("__pycache__"))
    (root / "test").mkdir()
    shutil.copy(checkout / "test/nn/test_pruning.py", root / "test")
    (root / ".gitignore").write_text("/torch/*\n!/torch/nn\n__pycache__\n.pytest_cache\n")
    (root / "build.sh").write_text(
        f"for entry in {shlex.quote(str(installed))}/*; do\n"
        '    test -e "torch/${entry##*/}" || ln -s "$entry" torch/\n'
        "done\n"
    )
    output_of("git", "init", "-q", cwd=root)
    commit(root, "Begin with the released sources")
    output_of("sh", "build.sh", cwd=root)


def make_history(root: Path, commits: int) -> dict[str, list[str]]:
    """Returns the revisions that a search should name for each broken test."""
    planted, expected = {commits // 3: FAULTS[0], 2 * commits // 3 + 1: FAULTS[1]}, {}
    for number in range(1, commits + 1):
        text = (root / SOURCE).read_text() + f"# Change {number}\n"
        if number in planted:
            if planted[number][0] not in text:
                sys.exit(f"{SOURCE} is not that of PyTorch 2.8")
            text = text.replace(planted[number][0], planted[number][1])
        (root / SOURCE).write_text(text)
        revision = commit(root, f"Change {number}")
        if number in planted:
            expected[planted[number][2]] = [revision]
    return expected


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("checkout", type=Path)
    parser.add_argument("--python", default=sys.executable, help="an interpreter that has torch and pytest")
    parser.add_argument("--client", type=Path, default=Path(__file__).parents[2] / "build/campaign")
    parser.add_argument("--commits", type=int, default=12)
    options = parser.parse_args()
    client = options.client.resolve()
    with tempfile.TemporaryDirectory() as scratch:
        root = Path(scratch, "pytorch")
        os.environ["CAMPAIGN_HOME"] = f"{scratch}/state"
        lay_out(root, Path(output_of(options.python, "-c", FIND_TORCH, cwd=Path(scratch))), options.checkout)
        night = [str(client), "run", "test", "--cpu", "--series", "nightly", "--retries", "0", "--regex", TESTS]
        night += ["--python", options.python, "--env", f"PYTHONPATH={root}"]
        try:
            subprocess.run(night, cwd=root, check=True)
            expected = make_history(root, options.commits)
            subprocess.run(night, cwd=root, check=False)
            began = time.monotonic()
            answer = json.loads(output_of(client, "culprit", "nightly", "--build", "sh build.sh", "--json", cwd=root))
        finally:
            output_of(client, "daemon", "stop", cwd=root)
    found = {nodeid.split("::")[-1]: one["revisions"] for one in answer["culprits"] for nodeid in one["nodeids"]}
    is_right = len(answer["culprits"]) == len(FAULTS) and expected.items() <= found.items()
    print(f"{answer['summary']}; {time.monotonic() - began:.0f} s")
    print("Both faults were found." if is_right else f"Expected {expected}, but found {found}.")
    return 0 if is_right else 1


if __name__ == "__main__":
    sys.exit(main())
