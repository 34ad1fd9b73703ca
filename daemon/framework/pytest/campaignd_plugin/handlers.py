"""Does for one entry what its handler in the CUSTOM_HANDLERS of PyTorch's run_test.py does before the tests.

Some entries are no file, and some have only an error to give. For those we write test/ENTRY.py in a mirror of the
checkout, and make the mirror this process's project. From there on, it is a test file like any other.
"""

from __future__ import annotations

import hashlib
import importlib
import os
import shutil
import sys
import unittest
from collections.abc import Callable, Iterator
from pathlib import Path, PurePath
from typing import Any

import pytest

from campaignd_plugin import Job
from campaignd_plugin.backends import UnderMpiexec, prepare_backend
from campaignd_plugin.channel import Channel
from campaignd_plugin.extensions import Extensions, load_handler
from campaignd_plugin.mirror import make_mirror
from campaignd_plugin.pytorch import InstalledTorch, test_folder_above

LONGEST_DOCTESTS = 1800
MOST_DOCTESTS_NAMED = 10


def cases_in(suite: Any) -> Iterator[unittest.TestCase]:
    for member in suite:
        yield from [member] if isinstance(member, unittest.TestCase) else cases_in(member)


def classes_under(folder: str) -> dict[str, type]:
    """The classes of the tests that `unittest discover` finds. Where a name recurs, the module's is put before it."""
    loader = unittest.TestLoader()
    classes: dict[str, type] = {}
    for found in dict.fromkeys(map(type, cases_in(loader.discover(folder)))):
        name = found.__name__
        classes[f"{found.__module__}.{name}" if name in classes else name] = found
    if loader.errors:
        raise ImportError(*loader.errors)
    return classes


class Doctests:
    """The runner calls xdoctest in its own process, and has one verdict for all examples. So have we."""

    SOURCE = "def test_doctests(run_doctests):\n    run_doctests()\n"

    def __init__(self, channel: Channel, job: Job, test_folder: Path, entry: str) -> None:
        self.channel, self.job, self.test_folder, self.entry = channel, job, test_folder, entry

    def run(self) -> None:
        self.channel.send("limit", seconds=LONGEST_DOCTESTS, instead_of=self.job["default_timeout"])
        xdoctest: Any = importlib.import_module("xdoctest.runner")
        usual = xdoctest.doctest_module
        failed: list[str] = []

        def noting_failures(*args: Any, **kwargs: Any) -> Any:
            summary = usual(*args, **kwargs)
            failed.extend(f"{example.modname}.{example.callname}" for example in summary.get("failed", ()))
            return summary

        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(xdoctest, "doctest_module", noting_failures)
            status = load_handler(self.test_folder, self.entry)[1](self.test_folder)
        if status:
            more = f" and {len(failed) - MOST_DOCTESTS_NAMED} more" if len(failed) > MOST_DOCTESTS_NAMED else ""
            pytest.fail(f"doctests failed: {', '.join(failed[:MOST_DOCTESTS_NAMED])}{more}", pytrace=False)

    @pytest.fixture
    def run_doctests(self) -> Callable[[], None]:
        return self.run


class MustFail:
    @pytest.hookimpl(tryfirst=True)
    def pytest_itemcollected(self, item: Any) -> None:
        item.add_marker(pytest.mark.xfail(strict=True, reason="PyTorch's runner requires this file to fail"))


class Entry:
    """Each method in HANDLERS may change the job and the environment, and add to `plugins`."""

    def __init__(self, channel: Channel, job: Job) -> None:
        self.channel, self.job, self.root = channel, job, Path(job["root"])
        self.handler, self.name = job["handler"].split(":", 1)
        self.test_folder = Path(test_folder_above(self.root / "conftest.py", "run_test.py") or self.root / "test")
        self.checkout, self.path = self.test_folder.parent, self.test_folder / f"{self.name}.py"
        self.file = os.path.relpath(self.path, self.root)
        self.mirrors = Path(job["shared"], "pytorch")
        self.plugins: list[object] = []

    def move_to(self, mirror: Path) -> None:
        job = self.job
        if job.get("unbuilt"):
            sys.meta_path.insert(0, InstalledTorch(job["project"]))
        for key in ("root", "workdir"):
            job[key] = job.get(key) and str(mirror / Path(job[key]).relative_to(self.checkout))
        os.chdir(job["root"])
        sys.dont_write_bytecode = True  # It would reach the checkout through the links.

    def stand_in(self, source: str) -> None:
        """Has pytest import a file with this source in place of the entry's."""
        mirror = self.mirrors / hashlib.sha256(ascii((self.name, source)).encode()).hexdigest()[:12]
        own = PurePath(self.path.relative_to(self.checkout))
        make_mirror(self.checkout, mirror, own, lambda path: path.write_text(source))
        self.move_to(mirror)
        self.job["runs_scripts"] = False

    def fail(self, problem: str, log: str = "") -> None:
        self.stand_in(f"print({log!a}, end='')\nPROBLEM = {' '.join(problem.split())!a}\nraise RuntimeError(PROBLEM)\n")

    def pass_over(self, reason: str) -> None:
        self.stand_in(f"import pytest\npytest.skip({reason!a}, allow_module_level=True)\n")

    def unknown(self) -> None:
        self.fail(
            f"PyTorch's runner gives {self.name} the handler {self.handler}, which campaignd does not know: "
            f"run it with 'python test/run_test.py -i {self.name}'"
        )

    def by_backend(self) -> None:
        backend = os.environ.get("BACKEND")
        if not backend:
            self.pass_over("this torch has no distributed backend")
        elif backend == "mpi" and not shutil.which("mpiexec"):
            self.pass_over("there is no mpiexec")
        else:
            prepare_backend(self.job)
            if backend == "mpi":
                self.plugins.append(UnderMpiexec(self.test_folder, f"{self.name}.py"))

    def still_building(self) -> None:
        """This shows the file in `status`, and starts the limit on its collection anew."""
        self.channel.send_with_output("collecting", file=self.file)

    def with_extensions(self) -> None:
        """The entries that are built without ninja share their builds."""
        chosen = {"test_cpp_extensions_aot_ninja": "1", "test_cpp_extensions_aot_no_ninja": "0"}
        uses_ninja = chosen.get(self.handler, os.environ.get("USE_NINJA")) == "1"
        mirror = self.mirrors / ("ninja" if uses_ninja else "plain")
        is_file = self.handler == "run_test_with_openreg"
        built = Extensions(self.checkout, mirror, self.name, is_file).build(self.still_building)
        if built.problem:
            self.fail(built.problem, built.log)
            return
        os.environ.update(built.variables)
        python_path = built.variables.get("PYTHONPATH", "").split(os.pathsep)
        sys.path[:0] = [folder for folder in python_path if folder.startswith(str(mirror))]
        if built.folder:
            self.stand_in(f"from {__name__} import classes_under\nglobals().update(classes_under({built.folder!a}))\n")
        elif not is_file:
            self.move_to(mirror)

    def doctests(self) -> None:
        self.stand_in(Doctests.SOURCE)
        self.plugins.append(Doctests(self.channel, self.job, self.test_folder, self.name))

    def must_fail(self) -> None:
        self.plugins.append(MustFail())


# By the name of the runner's function.
HANDLERS = {
    "test_distributed": Entry.by_backend,
    "test_cpp_extensions_aot_ninja": Entry.with_extensions,
    "test_cpp_extensions_aot_no_ninja": Entry.with_extensions,
    "test_autoload_enable": Entry.with_extensions,
    "test_autoload_disable": Entry.with_extensions,
    "run_test_with_openreg": Entry.with_extensions,
    "test_openreg": Entry.with_extensions,
    "run_doctests": Entry.doctests,
    "run_ci_sanity_check": Entry.must_fail,
}


def apply_handler(channel: Channel, job: Job) -> list[object]:
    """Sets the process up for the job's handler, if it has one, and returns the plugins that this needs."""
    if not job.get("handler"):
        return []
    entry = Entry(channel, job)
    job["paths"], job["only"] = [entry.file], [entry.file]
    HANDLERS.get(entry.handler, Entry.unknown)(entry)
    return entry.plugins
