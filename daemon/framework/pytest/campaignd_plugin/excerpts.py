"""Speeds up pytest's tracebacks. It would parse and walk the whole file for each frame of each failure."""

import ast
import contextlib
import functools
import importlib
import warnings
from bisect import bisect_right
from typing import Any


@functools.lru_cache(maxsize=16)
def parsed(source: str) -> ast.Module:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        return ast.parse(source)


def first_line(statement: ast.stmt) -> int:
    return min(int(node.lineno) for node in [statement, *getattr(statement, "decorator_list", ())])


def around(body: list[ast.stmt], line: int) -> list[ast.stmt]:
    """The statement that has the line, and a stand-in for the one after it."""
    starts = [first_line(statement) for statement in body]
    after = max(1, bisect_right(starts, line))
    found, following = body[after - 1], [ast.Pass(lineno=start) for start in starts[after : after + 1]]
    if isinstance(found, ast.ClassDef) and line >= first_line(found.body[0]):
        return [*around(found.body, line), *following]
    return [found, *following]


def speed_up_excerpts() -> None:
    code: Any = importlib.import_module("_pytest._code.code")
    usual: Any = getattr(code, "getstatementrange_ast", None)

    def statement_range(lineno: int, source: Any, assertion: bool = False, astnode: Any = None) -> Any:
        with contextlib.suppress(Exception):  # a test may have patched anything
            tree = astnode or parsed(str(source))
            return (tree, *usual(lineno, source, assertion, ast.Module(around(tree.body, lineno + 1), []))[1:])
        return usual(lineno, source, assertion, astnode)

    if usual:
        code.getstatementrange_ast = statement_range
