"""Starts a PyTorch test file as PyTorch's own runner does: `python test_x.py`, from test/."""

from __future__ import annotations

import ast
import os
import sys
from importlib.machinery import ModuleSpec, PathFinder
from pathlib import Path
from typing import Any

import pytest

from campaignd_plugin import Hook, Job

# What a __main__ block does besides its set-up. The second downloads a list that --disabled-tests takes.
NOT_SET_UP = {"run_tests", "get_disabled_tests", "main", "exit"}


class InstalledTorch:
    """Finds torch anywhere but in the unbuilt checkout, which a conftest or a test may put on sys.path."""

    def __init__(self, root: str) -> None:
        self.root = os.path.realpath(root)

    def find_spec(self, name: str, path: object = None, target: object = None) -> ModuleSpec | None:
        if name != "torch":
            return None
        return PathFinder.find_spec(name, [folder for folder in sys.path if os.path.realpath(folder) != self.root])


def test_folder_above(path: Path) -> str | None:
    folders = (up for up in path.parents if up.name == "test" and os.path.exists(up / "dynamo_expected_failures"))
    return next(map(str, folders), None)


def pose_as(path: Path) -> bool:
    """An installed torch finds its lists of known failures by walking up from __main__, once, at import."""
    if found := bool(test_folder_above(path)):
        sys.modules["__main__"].__file__ = str(path)
    return found


class SetUpOnly(ast.NodeTransformer):
    def visit_Expr(self, node: ast.Expr) -> ast.stmt:
        called = ast.unparse(node.value.func).split(".")[-1] if isinstance(node.value, ast.Call) else None
        return ast.copy_location(ast.Pass(), node) if called in NOT_SET_UP else node


def set_up_as_main(module: Any) -> None:
    """Expandable segments are the one thing under test that only a __main__ block turns on."""
    source = Path(module.__file__).read_bytes()
    for block in ast.parse(source).body if b"expandable_segments:True" in source else []:
        is_main = isinstance(block, ast.If) and ast.unparse(block.test) == "__name__ == '__main__'"
        if isinstance(block, ast.If) and is_main and "expandable_segments:True" in ast.unparse(block):
            set_up = SetUpOnly().visit(ast.Module(block.body, []))
            exec(compile(set_up, module.__file__, "exec"), vars(module))


class PyTorch:
    def __init__(self, job: Job) -> None:
        self.job, root = job, Path(job["root"])
        self.own_file = root / job["file"] if job.get("file") else None
        if job.get("unbuilt"):
            sys.meta_path.insert(0, InstalledTorch(job["root"]))
        # A conftest may import torch before any test file is reached.
        places = [*(root / path for path in job["paths"]), root / "test", root]
        candidates = [place if place.suffix == ".py" else place / "conftest.py" for place in places]
        any(pose_as(path) for path in [self.own_file, *candidates] if path)

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_cmdline_main(self, config: Any) -> Hook:
        if self.job.get("workdir"):
            for name in ("ignore", "ignore_glob"):  # pytest resolves these as it goes
                setattr(config.option, name, [os.path.abspath(path) for path in config.getoption(name) or []])
            os.chdir(self.job["workdir"])
        yield

    def pytest_collectstart(self, collector: Any) -> None:
        if isinstance(collector, pytest.Module) and self.own_file in (None, collector.path):
            pose_as(collector.path)

    def pytest_collection_finish(self, session: Any) -> None:
        for item in session.items if self.own_file and self.own_file.suffix == ".py" else []:
            if item.path == self.own_file and (module := getattr(item, "module", None)):
                if self.job.get("is_pytorch") or test_folder_above(self.own_file):
                    set_up_as_main(module)
                return
