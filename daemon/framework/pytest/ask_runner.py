"""Imports PyTorch's test/run_test.py, and prints what it would run and how, as one line of JSON.

It runs in the campaign's own interpreter and environment. Its argument is JSON: `dir`, `runner` (the path of
run_test.py), `selections` (each has the runner's `arguments`, and may have the entries to `include`), and `absent` if
some of the GPUs that the tests will get are not in view (their `count`, `in_view` and `arch`).

The runner's main() is never called, since that downloads lists and creates folders.
"""

from __future__ import annotations

import contextlib
import glob
import importlib.util
import json
import os
import socket
import subprocess
import sys
import traceback
from types import ModuleType, SimpleNamespace
from typing import Any

# With the first two the runner takes itself to be in PyTorch's own CI. With the third, importing torch's test helpers
# allocates memory on a GPU.
HIDDEN_VARIABLES = ("CI", "GITHUB_ACTIONS", "NUM_PARALLEL_PROCS")


def refuse_network(event: str, arguments: tuple[Any, ...]) -> None:
    is_connection = event == "socket.connect" and arguments[0].family in (socket.AF_INET, socket.AF_INET6)
    if is_connection or event == "urllib.Request":
        raise OSError("campaignd lets nothing be downloaded while it asks for the plan")


def tolerate_rocminfo_without_gpus() -> None:
    """The runner sizes its pool by rocminfo. It can do without one that fails, but not one that finds no GPU."""
    check_output = subprocess.check_output

    def checked(command: Any, *args: Any, **kwargs: Any) -> Any:
        if command != ["rocminfo"]:
            return check_output(command, *args, **kwargs)
        with contextlib.suppress(OSError):
            if " gfx" in str(output := check_output(command, *args, **kwargs)):
                return output
        raise subprocess.CalledProcessError(1, command)

    subprocess.check_output = checked  # type: ignore[assignment]


def stand_in_for_gpus(absent: dict[str, Any]) -> None:
    """The GPUs are busy, or on other hosts of a cluster. The runner only counts them and reads their architecture."""
    if not importlib.util.find_spec("torch"):
        return
    torch: Any = importlib.import_module("torch")
    for name in ("cuda", "accelerator"):
        if hasattr(torch, name):
            getattr(torch, name).device_count = lambda: absent["count"]
    if hasattr(torch, "cuda") and not absent["in_view"]:
        properties = SimpleNamespace(gcnArchName=absent.get("arch", ""))
        torch.cuda.get_device_properties = lambda device=None: properties


def import_runner(path: str, absent: dict[str, Any] | None) -> Any:
    for name in HIDDEN_VARIABLES:
        os.environ.pop(name, None)
    sys.addaudithook(refuse_network)
    tolerate_rocminfo_without_gpus()
    sys.argv[:] = [path]
    sys.path.insert(0, os.path.dirname(path))
    os.chdir(os.path.dirname(os.path.dirname(path)))
    if not importlib.util.find_spec("pkg_resources"):  # Only main() uses it, and setuptools has dropped it.
        sys.modules["pkg_resources"] = ModuleType("pkg_resources")
    if absent:
        stand_in_for_gpus(absent)
    runner: Any = importlib.import_module("run_test")
    if absent:
        runner.TEST_CUDA = True
    runner.NUM_PROCS = 2  # With a pool of one process, it would call every file serial.
    return runner


def select(runner: Any, selection: dict[str, list[str]]) -> list[str]:
    """An entry that this checkout lacks is left out. The runner itself ignores an option that it lacks."""
    included = [name for name in selection.get("include", []) if name in runner.TESTS]
    if selection.get("include") and not included:
        return []
    # The runner makes its selection by removing names from its own lists.
    lists = [(value, value[:]) for value in vars(runner).values() if isinstance(value, list)]
    sys.argv[1:] = [*selection["arguments"], *(["-i", *included] if included else [])]
    try:
        return list(runner.get_selected_tests(runner.parse_args()))
    finally:
        for value, before in lists:
            value[:] = before


def name_of(handler: Any) -> str:
    return str(getattr(handler, "__name__", None) or type(handler).__name__)


def describe(request: dict[str, Any]) -> dict[str, Any]:
    runner = import_runner(request["runner"], request.get("absent"))
    tests = os.path.dirname(request["runner"])

    def file_of(name: str) -> str:
        return os.path.relpath(f"{tests}/{name}.py", request["dir"])

    def names_like(pattern: str) -> list[str]:
        found = glob.glob(f"{glob.escape(tests)}/{pattern}.py", recursive=True)
        return sorted(path[len(tests) + 1 : -len(".py")] for path in found)

    def has_file(name: str) -> bool:
        return os.path.exists(f"{tests}/{name}.py")

    handlers = runner.CUSTOM_HANDLERS
    # pytest also finds files in a folder that the runner does not list.
    unlisted = [*filter(has_file, handlers), *names_like("distributed/**/test_*"), *names_like("distributed/**/*_test")]
    prefixes = getattr(runner, "ROCM_BLOCKLIST", [])
    return {
        "entries": [
            {
                "name": name,
                "file": file_of(name),
                "handler": name_of(handlers[name]) if name in handlers else None,
                "serial": bool(runner.must_serial(name)),
                "has_file": has_file(name),
            }
            for name in dict.fromkeys([*runner.TESTS, *unlisted])
            if has_file(name) or name in handlers
        ],
        "own_file": file_of("run_test"),
        "distributed_folder": os.path.relpath(f"{tests}/distributed", request["dir"]),
        "backends": {
            backend: {name: str(value) for name, value in variables.items()}
            for backend, variables in getattr(runner, "DISTRIBUTED_TESTS_CONFIG", {}).items()
        },
        "rocm_blocklist": [file_of(name) for prefix in prefixes for name in names_like(f"{glob.escape(prefix)}*")],
        "selected": [file_of(name) for selection in request["selections"] for name in select(runner, selection)],
    }


def explain(error: BaseException, checkout: str) -> str:
    """Gives the error, and the last line of the checkout that led to it."""
    frames = [frame for frame in traceback.extract_tb(error.__traceback__) if frame.filename.startswith(f"{checkout}/")]
    place = f" (at {os.path.relpath(frames[-1].filename, checkout)}:{frames[-1].lineno})" if frames else ""
    return f"{type(error).__name__}: {' '.join(str(error).split())[:300]}{place}"


def main() -> None:
    request = json.loads(sys.argv[1])
    try:
        plan = describe(request)
    except BaseException as error:
        plan = {"problem": explain(error, os.path.dirname(os.path.dirname(request["runner"])))}
    # On a line of its own, after whatever the imports have printed.
    sys.stdout.flush()
    with open(1, "wb", closefd=False) as out:
        out.write(b"\n" + json.dumps({"runner_plan": plan}, ensure_ascii=False).encode("utf-8", "replace") + b"\n")
    os._exit(0)  # Unloading torch takes a second.


if __name__ == "__main__":
    main()
