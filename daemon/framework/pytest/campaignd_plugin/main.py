"""Makes the process look like `python -m pytest`, and runs pytest with the plugins that the job needs."""

import functools
import gc
import importlib
import json
import os
import sys
from importlib.machinery import ModuleSpec
from pathlib import Path
from typing import Any

import pytest

from campaignd_plugin import GC_THRESHOLD_WHILE_IMPORTING, USUAL_GC_THRESHOLD, Job
from campaignd_plugin.batch import Batch
from campaignd_plugin.channel import Channel, unbuffered
from campaignd_plugin.collection import Collection
from campaignd_plugin.discovery import Discovery
from campaignd_plugin.ending import SessionEnd
from campaignd_plugin.excerpts import speed_up_excerpts
from campaignd_plugin.gpu import keep_to_given_gpus
from campaignd_plugin.handlers import apply_handler
from campaignd_plugin.inductor import share_inductors_work
from campaignd_plugin.options import Options
from campaignd_plugin.pytorch import PyTorch
from campaignd_plugin.ranks import Ranks
from campaignd_plugin.rewrites import Rewrites
from campaignd_plugin.script import Script
from campaignd_plugin.script_discovery import ScriptDiscovery
from campaignd_plugin.skips import Skips, start_lifting
from campaignd_plugin.terminal import Terminal


def keep_bytecode_out_of(root: str, cache: str) -> None:
    """Caches the project's bytecode elsewhere. PYTHONPYCACHEPREFIX would also recompile every installed package."""
    loader: Any = importlib.import_module("importlib._bootstrap_external")
    rewrite: Any = importlib.import_module("_pytest.assertion.rewrite")
    for_import, for_pytest = loader.cache_from_source, rewrite.get_cache_dir

    def is_in_project(path: object) -> bool:
        return str(path).startswith(root + "/") and "/site-packages/" not in str(path)

    def cache_from_source(path: Any, *args: Any, **kwargs: Any) -> Any:
        usual = for_import(path, *args, **kwargs)
        return cache + usual if is_in_project(path) else usual

    def get_cache_dir(path: Any) -> Any:
        usual = for_pytest(path)
        return type(usual)(cache + str(usual)) if is_in_project(path) else usual

    loader.cache_from_source, rewrite.get_cache_dir = cache_from_source, get_cache_dir
    sys.dont_write_bytecode = False


class Startup:
    """Restores the garbage collector once the tests are collected, and keeps our stack dumps armed."""

    def __init__(self, channel: Channel) -> None:
        self.channel = channel

    @pytest.hookimpl(trylast=True)
    def pytest_configure(self) -> None:
        self.channel.arm_stack_dumps()  # pytest has just replaced our faulthandler with its own.

    @pytest.hookimpl(trylast=True)
    def pytest_collection_finish(self) -> None:
        if gc.get_threshold()[0] == GC_THRESHOLD_WHILE_IMPORTING:  # else the project chose its own
            gc.set_threshold(USUAL_GC_THRESHOLD)


def pytest_arguments(job: Job) -> list[str]:
    args = [*job.get("config_args", ()), *job["args"]]
    return args + [f"./{path}" if path.startswith(("-", "@")) else path for path in job["paths"]]


def pose_as_pytest(job: Job) -> None:
    """Conftests may read sys.argv, and multiprocessing's children would re-run a __main__ that is not a package's."""
    main = sys.modules["__main__"]
    main.__file__ = os.path.join(os.path.dirname(pytest.__file__), "__main__.py")
    main.__spec__ = ModuleSpec("pytest.__main__", None)
    if not job.get("unbuilt") and not getattr(sys.flags, "safe_path", False):
        sys.path.insert(0, job["root"])
    sys.argv[:] = [main.__file__, *pytest_arguments(job)]


def run_script(script: Script, pytorch: PyTorch, args: list[str], plugins: list[object]) -> int:
    """Runs a PyTorch test file, and pytest at the point where the file calls it. Returns the file's exit status."""

    def start_tests(own_plugins: list[Any]) -> int:
        pytorch.enter_root()
        return pytest.main([*(script.pytest_args or ()), *args], [*own_plugins, *plugins])

    script.run(start_tests)
    if script.pytest_args is None:  # It never called pytest, whose collection now reports why.
        return int(start_tests([]))
    error = script.ended_by
    if error and not (isinstance(error, SystemExit) and isinstance(error.code or 0, int)):
        raise error
    return int(getattr(error, "code", None) or 0)


def main() -> int:
    channel = Channel(**json.loads(os.environ.pop("CAMPAIGN_CHANNEL")))
    job = channel.receive_job()
    channel.catch_crashes(job["catcher"], job["keeper"])
    os.environ.update(job.get("in_company", {}))
    sys.stdout, sys.stderr = unbuffered(1), unbuffered(2)
    if job["keep_bytecode_out"]:
        keep_bytecode_out_of(job["root"], os.path.join(job["cache"], "bytecode"))
        if job["follows_runner"]:  # A Python that a test starts writes its bytecode as it does under pytest.
            os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
    keep_to_given_gpus()
    share_inductors_work(Path(job["shared"]), job["has_own_tmpdir"])
    lifter = start_lifting(channel, job)
    handler_plugins = apply_handler(channel, job)
    args, pytorch = pytest_arguments(job), PyTorch(job)
    if pytorch.own_script:
        job["only"] = [pytorch.own_file]  # PyTorch's runner never collects another file beside it
        run_pytest = functools.partial(run_script, pytorch.own_script, pytorch)
    else:
        run_pytest = functools.partial(pytest.main)
        pose_as_pytest(job)
        pytorch.pose_as_a_test_file()
    options, collection, terminal = Options(job), Collection(job), Terminal(job)
    plugins: list[object] = [Startup(channel), Rewrites(job), pytorch, options, collection, terminal, *handler_plugins]
    if lifter:
        plugins.append(Skips(lifter, job, collection, options.warnings))
    if job.get("discover"):
        if job.get("runs_scripts"):
            plugins.append(ScriptDiscovery(channel, job, collection, options, pytorch))
        else:
            plugins.append(Discovery(channel, job, collection, options))
        if not job.get("then_runs"):
            return int(run_pytest(args, plugins))
    speed_up_excerpts()
    session_end, failure = SessionEnd(channel, terminal), None
    batch = Batch(channel, job, collection, session_end)
    try:
        status = int(run_pytest(args, [*plugins, session_end, batch, Ranks(channel, job, batch)]))
    except BaseException as error:
        if not session_end.session:
            raise
        status, failure = 1, error
    if session_end.session:
        session_end.finish(status, failure)
    gc.unfreeze()  # so that the interpreter's exit runs every finalizer
    return status
