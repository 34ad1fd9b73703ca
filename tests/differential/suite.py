"""A generated suite, and how a seed composes one from behaviours."""

from __future__ import annotations

import random
import textwrap
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path
from typing import Callable

from sides import Invocation


class Suite:
    """The files of a project and its command line. Each behaviour adds to them."""

    def __init__(self, seed: int, invocation: Invocation) -> None:
        self.random = random.Random(f"{invocation.framework} {seed}")
        self.invocation = invocation
        self.behaviours: list[str] = []
        self.files: dict[str, str] = defaultdict(str)

    def add(self, name: str, text: str) -> None:
        self.files[name] += textwrap.dedent(text).strip("\n") + "\n"

    def option(self, *arguments: str) -> None:
        self.invocation.arguments += arguments

    def pick(self, *choices: str) -> str:
        return self.random.choice(choices)

    def write(self, project: Path) -> None:
        for name, text in self.files.items():
            (project / name).parent.mkdir(parents=True, exist_ok=True)
            (project / name).write_text(text, encoding="utf-8")


Compose = Callable[[Suite], None]


@dataclass
class Behaviour:
    compose: Compose
    # Whether it is meant to make the runner fail.
    fails: bool
    # A suite has at most one behaviour of a group, since together they would contradict each other.
    groups: set[str]


class Catalogue:
    """The behaviours of one framework. Whatever they are combined with, the runner's verdicts must not vary."""

    def __init__(self) -> None:
        self.behaviours: dict[str, Behaviour] = {}

    def behaviour(self, *groups: str, fails: bool = False) -> Callable[[Compose], Compose]:
        def register(compose: Compose) -> Compose:
            self.behaviours[compose.__name__] = Behaviour(compose, fails, set(groups))
            return compose

        return register

    def choose(self, chance: random.Random) -> list[str]:
        """One failure hides the others from the exit status, so most suites get one failing behaviour or none."""
        passing = [name for name, behaviour in self.behaviours.items() if not behaviour.fails]
        failing = [name for name, behaviour in self.behaviours.items() if behaviour.fails]
        names = chance.sample(passing, chance.randint(3, 7)) + chance.sample(failing, chance.choice([0, 1, 1, 1, 2, 4]))
        chance.shuffle(names)
        chosen: list[str] = []
        for name in names:
            if not any(self.behaviours[name].groups & self.behaviours[other].groups for other in chosen):
                chosen.append(name)
        return chosen

    def compose(self, suite: Suite, names: list[str]) -> None:
        suite.behaviours = names or self.choose(suite.random)
        for name in suite.behaviours:
            self.behaviours[name].compose(suite)
