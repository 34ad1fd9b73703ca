"""Lifts the skip decorators whose reason matches a pattern, at the moment when they are applied to a test.

A spawned rank imports the test's file anew, so it is sent this module's code and runs it first. That is why the module
imports nothing but the standard library.
"""

from __future__ import annotations

import contextlib
import functools
import importlib
import inspect
import linecache
import marshal
import os
import re
import sys
import types
import unittest
from collections.abc import Callable
from typing import Any, NamedTuple

OWN_CODE = sys._getframe().f_code

# This attribute of a test or a class has indexes into Lifter.decorators. functools.wraps passes it on to wrappers.
DECORATORS = "_campaignd_skip_decorators"

# The frames of these packages lie between a skip in the project's source and us.
LIBRARIES = ("campaignd_plugin", "functools", "unittest", "_pytest")


class Place(NamedTuple):
    file: str
    line: int
    is_decorator: bool  # The line is a decorator, or the definition that it belongs to.


NOWHERE = Place("", 0, is_decorator=False)


class Decorator(NamedTuple):
    place: Place
    # Given the test's arguments, this returns the reason if the decorator would skip the test and is lifted.
    lifted_reason: Callable[..., str | None]


class TestReached(BaseException):
    """Raised in place of a test that a decorator has let through."""


def is_at_decorator(frame: types.FrameType, file: str) -> bool:
    """Before Python 3.11, a frame that applies a decorator may be at the line of the definition."""
    text = linecache.getline(file, frame.f_lineno).lstrip()
    if text.startswith("@"):
        return not text.partition("(")[0].endswith("wraps")
    return text.startswith(("def ", "async def ", "class ")) and frame.f_lineno != frame.f_code.co_firstlineno


def place_of_caller() -> Place:
    """Where the project asks for a skip. A function that makes the skip for its caller is passed over."""
    frame: types.FrameType | None = sys._getframe()
    innermost = None
    while frame and (package := str(frame.f_globals.get("__name__")).partition(".")[0]) != "pluggy":
        if frame.f_code.co_name.startswith("instantiate_"):  # PyTorch applies a decorator that was named elsewhere.
            return NOWHERE
        if package not in LIBRARIES:
            file = os.path.abspath(frame.f_globals.get("__file__") or frame.f_code.co_filename)
            place = Place(file, frame.f_lineno, is_at_decorator(frame, file))
            if place.is_decorator or not frame.f_code.co_flags & inspect.CO_OPTIMIZED:  # the body of a module or class
                return place
            innermost = innermost or place
        frame = frame.f_back
    return innermost or NOWHERE


def place_of_use(made: Place | None) -> Place:
    """A skip may be made once and then be put on many tests, or be made in a list that a library applies later."""
    if made and made.is_decorator:
        return made
    applied = place_of_caller()
    return made if made and not applied.is_decorator else applied


def copy_of(function: Any, names: dict[str, Any], closure: Any) -> Any:
    copy = types.FunctionType(function.__code__, names, function.__name__, function.__defaults__, closure)
    copy.__kwdefaults__ = function.__kwdefaults__
    return copy


def holds(cell: types.CellType, value: object) -> bool:
    with contextlib.suppress(ValueError):  # The variable has no value yet.
        return cell.cell_contents is value
    return False


def is_skip_wrapper(wrapper: object, test: object) -> bool:
    """Whether a decorator such as skipIfRocm has made `wrapper`, which decides at each call whether `test` runs."""
    if not isinstance(wrapper, types.FunctionType) or isinstance(test, type):
        return False
    maker = wrapper.__qualname__.partition(".")[0].lower()
    return (
        "skip" in maker
        and not maker.startswith("test")
        and not wrapper.__code__.co_flags & (inspect.CO_GENERATOR | inspect.CO_COROUTINE | inspect.CO_ASYNC_GENERATOR)
        and any("skip" in name.lower() for name in wrapper.__code__.co_names)
        and any(holds(cell, test) for cell in wrapper.__closure__ or ())
    )


def reason_in(error: BaseException, names: dict[str, Any]) -> str | None:
    """The reason, if the error is a skip. A rank of PyTorch skips by exiting with a status from TEST_SKIPS."""
    if isinstance(error, unittest.SkipTest) or type(error).__name__ == "Skipped":
        return str(error)
    known = names.get("TEST_SKIPS", {}).values() if isinstance(error, SystemExit) else ()
    return next((str(skip.message) for skip in known if skip.exit_code == getattr(error, "code", None)), None)


class Lifter:
    def __init__(self, pattern: str) -> None:
        self.pattern = re.compile(pattern)
        self.decorators: list[Decorator] = []
        self.listed_at: Place | None = None  # Where the decorator that is now being applied was put in a list.
        self.usual_skip: Any = unittest.skip
        self.usual_update_wrapper: Any = functools.update_wrapper

    def __reduce__(self) -> tuple[Any, ...]:
        """Unpickling a lifter installs a new one."""
        names = {"__name__": __name__, "code": marshal.dumps(OWN_CODE), "pattern": self.pattern.pattern}
        return exec, ("import marshal; exec(marshal.loads(code)); Lifter(pattern).install()", names)

    def install(self) -> None:
        spawn: Any = importlib.import_module("multiprocessing.spawn")
        usual_data = spawn.get_preparation_data
        spawn.get_preparation_data = lambda name: {**usual_data(name), "campaignd_lifter": self}
        # skipIf, skipUnless and wraps look these up at each call, so it does not matter how they were imported.
        vars(unittest)["skip"] = vars(unittest.case)["skip"] = self.skip
        vars(functools)["update_wrapper"] = self.update_wrapper

    def matches(self, reason: object) -> bool:
        return bool(self.pattern.search(str(reason)))

    def note(self, test: Any, decorator: Decorator) -> Any:
        setattr(test, DECORATORS, (*vars(test).get(DECORATORS, ()), len(self.decorators)))
        self.decorators.append(decorator)
        return test

    def decorators_of(self, test: object) -> list[Decorator]:
        """Those of a function, or of a class and its bases."""
        if isinstance(test, type):
            return [self.decorators[index] for base in test.__mro__ for index in vars(base).get(DECORATORS, ())]
        return [self.decorators[index] for index in getattr(test, DECORATORS, ())]

    def own_copy(self, test: Any) -> Any:
        """One function may serve the tests of many parameters, of which only some are skipped."""
        if isinstance(test, type):
            return test
        if isinstance(test, types.FunctionType):
            return self.usual_update_wrapper(copy_of(test, test.__globals__, test.__closure__), test)
        return self.usual_update_wrapper(lambda *args, **kwargs: test(*args, **kwargs), test)

    def skip(self, reason: Any) -> Any:
        """Takes the place of unittest.skip, which can also be used without a reason."""
        if isinstance(reason, types.FunctionType):
            return self.skip("")(reason)
        if not self.matches(reason):
            return self.usual_skip(reason)
        made = place_of_caller()
        return lambda test: self.note(
            self.own_copy(test), Decorator(self.listed_at or place_of_use(made), lambda *args, **kwargs: str(reason))
        )

    def reason_to_skip(self, wrapper: Any, test: Any, args: Any, kwargs: Any) -> str | None:
        """Asks a skip wrapper whether it skips, by calling a copy of it that has a stand-in for the test."""
        reached = []

        def stand_in(*args: Any, **kwargs: Any) -> None:
            reached.append(True)
            raise TestReached

        replacement = types.CellType(self.usual_update_wrapper(stand_in, test))
        closure = tuple(replacement if holds(cell, test) else cell for cell in wrapper.__closure__)
        try:
            copy_of(wrapper, wrapper.__globals__, closure)(*args, **kwargs)
        except KeyboardInterrupt:
            raise
        except BaseException as error:
            return None if reached else reason_in(error, wrapper.__globals__)
        return None

    def update_wrapper(self, wrapper: Any, wrapped: Any, *args: Any, **kwargs: Any) -> Any:
        """Takes the place of functools.update_wrapper, through which every decorator that skips at call time passes."""
        if not is_skip_wrapper(wrapper, wrapped):
            return self.usual_update_wrapper(wrapper, wrapped, *args, **kwargs)

        def lifted_reason(*args: Any, **kwargs: Any) -> str | None:
            reason = self.reason_to_skip(wrapper, wrapped, args, kwargs)
            return reason if reason is not None and self.matches(reason) else None

        def bypass(*args: Any, **kwargs: Any) -> Any:
            __tracebackhide__ = True
            return (wrapper if lifted_reason(*args, **kwargs) is None else wrapped)(*args, **kwargs)

        self.usual_update_wrapper(wrapper, wrapped, *args, **kwargs)
        # pytest evaluates a condition that is a string among the globals of the outermost wrapper.
        outer = copy_of(bypass, wrapper.__globals__, bypass.__closure__)
        self.usual_update_wrapper(outer, wrapped, *args, **kwargs)
        return self.note(outer, Decorator(self.listed_at or place_of_caller(), lifted_reason))

    def listed_here(self, decorator: Any) -> Any:
        """Returns the decorator in a form that remembers the caller's place until it is applied."""
        place = place_of_caller()

        def apply(test: Any) -> Any:
            outer, self.listed_at = self.listed_at, place
            try:
                return decorator(test)
            finally:
                self.listed_at = outer

        return apply
