"""Reads a test file's `if __name__ == "__main__":` block, to find side effects or explain why it ran no tests."""

import ast
import contextlib
import itertools
from collections.abc import Iterator
from pathlib import Path
from typing import Any

DEFINITIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)
WITHOUT_EFFECT = (ast.If, ast.Import, ast.ImportFrom, ast.Assert, ast.Raise, ast.Pass)
HARMLESS_CALLS = ("print", "sys.exit", "warnings.warn")
# PyTorch's helpers read these once, when they are first imported.
SETTINGS = ("os.environ", "os.putenv", "sys.argv")


def statements_in(node: ast.AST, *around: ast.AST) -> Iterator[tuple[ast.stmt, tuple[ast.AST, ...]]]:
    """Each statement outside of functions and classes, with the nodes around it, outermost first."""
    for child in ast.iter_child_nodes(node):
        if isinstance(child, ast.stmt):
            yield child, around
        if not isinstance(child, (*DEFINITIONS, ast.expr)):
            yield from statements_in(child, *around, child)


def is_main_guard(node: ast.AST) -> bool:
    return isinstance(node, ast.If) and "'__main__'" in ast.unparse(node.test)


def called_by(statement: ast.stmt) -> str:
    """The function that a statement only calls; empty for any other statement."""
    value = statement.value if isinstance(statement, ast.Expr) else None
    return ast.unparse(value.func) if isinstance(value, ast.Call) else ""


def calls_runner(statement: ast.stmt) -> bool:
    called = called_by(statement)
    return called.split(".")[-1] == "run_tests" or called in ("unittest.main", "pytest.main")


def changes_settings(statement: ast.stmt) -> bool:
    targets = [statement.target] if isinstance(statement, ast.AugAssign) else getattr(statement, "targets", [])
    return any(text.startswith(SETTINGS) for text in [called_by(statement), *map(ast.unparse, targets)])


def imports_helpers(statement: ast.stmt) -> bool:
    return isinstance(statement, (ast.Import, ast.ImportFrom)) and "torch.testing._internal" in ast.unparse(statement)


def condition_for(branch: ast.If, inner: ast.AST) -> ast.expr:
    """What must be true for `inner`, a statement in one of the two arms, to be run."""
    return branch.test if inner in branch.body else ast.UnaryOp(ast.Not(), branch.test)


def conditions_for(statement: ast.stmt, around: tuple[ast.AST, ...]) -> list[ast.expr]:
    pairs = zip(around, [*around[1:], statement])
    conditions = [condition_for(outer, inner) for outer, inner in pairs if isinstance(outer, ast.If)]
    return [condition for condition in conditions if ast.unparse(condition) != "__name__ == '__main__'"]


class MainBlock:
    def __init__(self, path: Path) -> None:
        try:
            self.statements = list(statements_in(ast.parse(path.read_bytes())))
        except (SyntaxError, ValueError):  # running the file will report it
            self.statements = []
        self.own_functions = {one.name for one, _ in self.statements if isinstance(one, DEFINITIONS)}
        self.inside = [one for one, around in self.statements if any(map(is_main_guard, around))]
        self.starts = [(one, around) for one, around in self.statements if calls_runner(one)]

    def is_harmless(self, statement: ast.stmt) -> bool:
        calls = (node.func for node in ast.walk(statement) if isinstance(node, ast.Call))
        if any(ast.unparse(function) in self.own_functions for function in calls):
            return False
        return (
            isinstance(statement, WITHOUT_EFFECT) or calls_runner(statement) or called_by(statement) in HARMLESS_CALLS
        )

    def sets_something_up(self) -> bool:
        """Whether the block does more than decide if the tests run, or the file changes how PyTorch's helpers load."""
        early = itertools.takewhile(lambda one: not imports_helpers(one), (one for one, _ in self.statements))
        return any(map(changes_settings, early)) or not all(map(self.is_harmless, self.inside))

    def explain_return(self, names: dict[str, Any]) -> str:
        """Why the file, whose globals are `names`, came to its end without starting its tests."""
        reasons = []
        for statement, around in self.starts:
            for condition in conditions_for(statement, around):
                with contextlib.suppress(Exception):
                    if not eval(ast.unparse(condition), names):
                        reasons.append(f"`{ast.unparse(condition)}` is false")
                        break
            else:
                return (
                    f"`{ast.unparse(statement)}` returns at once, as Dynamo's and Inductor's do when something that "
                    "they need is missing, and under PYTORCH_TEST_WITH_DYNAMO or PYTORCH_TEST_WITH_CROSSREF"
                )
        if reasons:
            return f"it does not reach run_tests(), since {' and '.join(reasons)}"
        return "its __main__ block does not reach run_tests()" if self.inside else "it has no __main__ block"

    def explain_exit(self, line: int, status: int) -> str:
        conditions = [
            f"`{ast.unparse(condition)}`"
            for statement, around in self.statements
            if statement.lineno == line
            for condition in conditions_for(statement, around)
        ]
        since = f", since {' and '.join(dict.fromkeys(conditions))} is true" if conditions else ""
        return f"it exits with status {status} at line {line}{since}"
