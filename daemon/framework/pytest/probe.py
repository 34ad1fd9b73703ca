"""Describes an interpreter and a project, as one line of JSON, without importing torch or pytest.

It runs in the campaign's own interpreter and environment. Its argument is JSON: `dir`, and optionally `paths` (to
guess the first test files), `needs_runner` and `lists_inductor` (for presets), `identity` (where to list the files
whose change means other code), `earlier` (such a list, to compare the sources with), and `rewritten` (the notes of what
tests have rewritten).
"""

from __future__ import annotations

import ast
import contextlib
import glob
import hashlib
import importlib.util
import itertools
import json
import os
import platform
import re
import runpy
import subprocess
import sys
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

GUESSES = 4
MOST_SLOW_TESTS = 10_000
LONGEST_SLOW_TEST = 7 * 86400
LARGEST_UNVERSIONED_PROJECT = 20_000
NOT_SOURCE = {"__pycache__", "node_modules", "site-packages", "build", "dist", "venv"}
CONFIGURATION = ("conftest.py", "pytest.ini", ".pytest.ini", "pytest.toml", "pyproject.toml", "tox.ini", "setup.cfg")
# Tests also compile sources, fill templates and run scripts. Any other file is data, unless it is executable.
CODE = re.compile(
    r"\.(py[ix]?|px[di]|ipynb|pth|so(\.\d+)*|[ch](c|h|pp|xx)?|cuh?|hip|cl|metal|mm?|in[cl]?|[sS]|f(90)?|rs|go|java|[jt]s"
    r"|mlir|ll|ptx|proto|jinja2?|j2|(ba)?sh|cmake|mk)$|/(Makefile|CMakeLists\.txt)$"
)
# Equal changes must give equal diffs in every clone, whatever its user prefers. These are git's defaults.
DIFF_SETTINGS = (
    "core.quotePath=true",
    "diff.algorithm=myers",
    "diff.context=3",
    "diff.indentHeuristic=true",
    "diff.interHunkContext=0",
    "diff.orderFile=/dev/null",
    "diff.relative=false",
    "diff.renames=true",
    "diff.submodule=short",
    "diff.suppressBlankEmpty=false",
)
# By default the ids of the files' contents are shortened to a length that grows with the size of the clone.
DIFF_FORMAT = ("--no-color", "--binary", "--full-index", "--no-textconv", "--src-prefix=a/", "--dst-prefix=b/")


def read_bytes(path: str | None) -> bytes:
    try:
        return Path(path or os.devnull).read_bytes()
    except OSError:
        return b""


def read(path: str) -> str:
    try:
        with open(path, encoding="utf-8", errors="replace") as file:
            return file.read()
    except OSError:
        return ""


def matching(folder: str, pattern: str) -> list[str]:
    return sorted(glob.glob(os.path.join(glob.escape(folder), pattern)))


def package_folder(name: str) -> str | None:
    try:
        spec = importlib.util.find_spec(name)
    except (ImportError, ValueError):
        return None
    return os.path.dirname(spec.origin) if spec and spec.origin else None


def assigned(path: str) -> dict[str, ast.expr]:
    """The top-level assignments of a Python file."""
    try:
        statements = ast.parse(read(path)).body
    except (SyntaxError, ValueError):
        return {}
    values = {}
    for statement in statements:
        if isinstance(statement, (ast.Assign, ast.AnnAssign)) and statement.value:
            target = statement.targets[0] if isinstance(statement, ast.Assign) else statement.target
            values[getattr(target, "id", "")] = statement.value
    return values


def constants(path: str) -> dict[str, Any]:
    return {name: value.value for name, value in assigned(path).items() if isinstance(value, ast.Constant)}


def output_of(*command: str, timeout: float | None = None) -> bytes:
    """The output is empty if the command fails."""
    try:
        return subprocess.check_output(command, stdin=subprocess.DEVNULL, stderr=subprocess.DEVNULL, timeout=timeout)
    except (OSError, subprocess.SubprocessError):
        return b""


def git(folder: str, *args: str) -> bytes:
    # In a container the checkout often belongs to another user; its tests are about to run anyway.
    return output_of("git", "--no-optional-locks", "-c", "safe.directory=*", "-C", folder, *args)


def is_code(path: str) -> bool:
    """A folder that git tracks is a submodule, and counts as executable."""
    return bool(CODE.search(path)) or os.path.basename(path) in CONFIGURATION or os.access(path, os.X_OK)


def code_among(folder: str, listing: bytes) -> list[str]:
    paths = (os.path.join(folder, name) for name in os.fsdecode(listing).split("\0") if name)
    return list(filter(is_code, paths))


def describe_checkout(folder: str, watched: list[str], modified: list[str]) -> dict[str, Any] | None:
    """Adds git's own files and the tracked code to `watched`, and the code that differs from HEAD to `modified`."""
    found = git(
        folder, "rev-parse", "HEAD", "--git-path", "HEAD", "--git-path", "logs/HEAD", "--symbolic-full-name", "HEAD"
    )
    tracked = git(folder, "ls-files", "-z") if found else b""
    if not tracked:
        return None
    commit, head, head_log, branch = os.fsdecode(found).splitlines()
    reference = os.fsdecode(git(folder, "rev-parse", "--git-path", branch)).strip()
    watched += [os.path.join(folder, name) for name in (head, head_log, reference) if name]
    watched += [path for path in code_among(folder, tracked) if not os.path.isdir(path)]
    changes = ["--no-ext-diff", "--ignore-submodules=dirty", "HEAD", "--", "."]
    settings = [word for setting in DIFF_SETTINGS for word in ("-c", setting)]
    diff = git(folder, *settings, "diff", *DIFF_FORMAT, *changes)
    if diff:
        modified += code_among(folder, git(folder, "diff", "--name-only", "--no-renames", "--relative", "-z", *changes))
    return {"commit": commit, "dirty": bool(diff), "diff_sha256": hashlib.sha256(diff).hexdigest() if diff else None}


def source_files(folder: str) -> Iterator[str]:
    for parent, folders, files in os.walk(folder):
        folders[:] = sorted(name for name in folders if not name.startswith(".") and name not in NOT_SOURCE)
        yield from (os.path.join(parent, name) for name in sorted(files) if name.endswith(".py"))


def hash_sources(folder: str) -> str | None:
    """Without git, this hash takes the place of the commit, so that a fixed test is not taken for a flaky one."""
    digest = hashlib.sha256()
    for count, path in enumerate(source_files(folder)):
        if count == LARGEST_UNVERSIONED_PROJECT:
            return None
        digest.update(os.fsencode(os.path.relpath(path, folder)) + b"\0" + read(path).encode() + b"\0")
    return digest.hexdigest()


def untracked_sources(folder: str, is_checkout: bool) -> list[str]:
    """Without git, the list also has configuration files that do not exist yet, so that a new one is noticed."""
    if is_checkout:
        patterns = ["*.py", *CONFIGURATION]
        listed = os.fsdecode(git(folder, "ls-files", "-z", "--others", "--exclude-standard", "--", *patterns))
        found = (name for name in listed.split("\0") if name and NOT_SOURCE.isdisjoint(name.split("/")))
        return [os.path.join(folder, name) for name in itertools.islice(found, LARGEST_UNVERSIONED_PROJECT)]
    sources = list(itertools.islice(source_files(folder), LARGEST_UNVERSIONED_PROJECT))
    conftests = (os.path.join(os.path.dirname(path), "conftest.py") for path in sources)
    return sorted({*sources, *conftests, *(os.path.join(folder, name) for name in CONFIGURATION)})


def digest_of(path: str) -> bytes:
    if os.path.isdir(path):
        return (git(path, "rev-parse", "HEAD") or b"folder").strip()
    try:
        return hashlib.sha256(Path(path).read_bytes()).hexdigest().encode() if os.path.isfile(path) else b"none"
    except OSError:
        return b"none"


def interpreter_files(package_metadata: Iterable[str]) -> list[str]:
    files = [sys.executable, os.path.realpath(sys.executable), f"{sys.prefix}/pyvenv.cfg", os.__file__]
    files += [f"{folder}/__init__.py" for name in ("pytest", "_pytest", "pluggy") if (folder := package_folder(name))]
    files += [f"{folder}/_version.py"] if (folder := package_folder("_pytest")) else []
    files += [path for entry in sys.path if entry for path in matching(entry, "*.pth")]
    return [*files, *package_metadata]


def installed_packages() -> tuple[dict[str, str], dict[str, str]]:
    """Returns each package's version and metadata folder. Parsing folder names is far faster than the metadata."""
    versions: dict[str, str] = {}
    folders: dict[str, str] = {}
    for entry in sys.path:
        for folder in matching(entry, "*-info"):
            name, _, version = os.path.basename(folder).rsplit(".", 1)[0].partition("-")
            name = re.sub(r"[_.]+", "-", name).lower()
            if name not in versions:
                stated = None if version else re.search(r"^Version: (.*)", read(f"{folder}/PKG-INFO"), re.M)
                versions[name], folders[name] = stated[1] if stated else version.split("-py")[0], folder
    return dict(sorted(versions.items())), folders


def describe_torch(watched: list[str]) -> dict[str, Any] | None:
    folder = package_folder("torch")
    if not folder:
        return None
    watched += [f"{folder}/version.py", f"{folder}/__init__.py", *matching(folder, "lib/libtorch*.so")]
    found = constants(f"{folder}/version.py")
    names = {"version": "__version__", "commit": "git_version", "hip": "hip", "cuda": "cuda"}
    return {**{key: found.get(name) for key, name in names.items()}, "path": folder}


def describe_triton(versions: dict[str, str], folders: dict[str, str], watched: list[str]) -> dict[str, Any] | None:
    folder = package_folder("triton")
    if not folder:
        return None
    watched += [f"{folder}/__init__.py", f"{folder}/_C/libtriton.so"]
    name = next((name for name in versions if re.fullmatch(r"(pytorch-)?triton(-rocm)?", name)), "")
    source_version = constants(f"{folder}/__init__.py").get("__version__")
    version = versions.get(name) or source_version
    origin = json.loads(read(f"{folders.get(name)}/direct_url.json") or "{}")
    in_version = re.search(r"git([0-9a-f]{7,})", str(version))
    commit = origin.get("vcs_info", {}).get("commit_id") or (in_version and in_version[1])
    if not commit and origin.get("url", "").startswith("file://"):
        commit = git(origin["url"].removeprefix("file://"), "rev-parse", "HEAD").decode().strip()
    return {"version": version, "source_version": source_version, "commit": commit or None, "path": folder}


def find_hip_library(torch: dict[str, Any] | None) -> str | None:
    """The copy that the tests will load: a wheel's own, before the system's."""
    folders = [torch and f"{torch['path']}/lib", *(f"{entry}/_rocm_sdk_core/lib" for entry in sys.path)]
    found = (path for folder in folders if folder for path in matching(folder, "libamdhip64.so*"))
    return next(found, None) or (linked_hip_library(f"{torch['path']}/lib/libc10_hip.so") if torch else None)


def linked_hip_library(library: str) -> str | None:
    """A torch from source or from conda has no copy of its own, and may name the folder of one in its run path."""
    if not os.path.exists(library):
        return None
    found = re.search(r"libamdhip64\S* => (/.*) \(0x", os.fsdecode(output_of("ldd", library, timeout=20)))
    return found[1] if found else None


def describe_system() -> dict[str, Any]:
    release = re.search(r'^PRETTY_NAME="?([^"\n]*)', read("/etc/os-release"), re.M)
    markers = {"/.dockerenv": "docker", "/run/.containerenv": "podman", "/.singularity.d": "apptainer"}
    container = next((name for path, name in markers.items() if os.path.exists(path)), os.environ.get("container"))  # noqa: SIM112
    sysroot = os.environ.get("CAMPAIGN_SYSROOT", "")
    driver = read(f"{sysroot}/sys/module/amdgpu/version") or read(f"{sysroot}/sys/module/nvidia/version")
    system = os.uname()
    return {
        "host": system.nodename,
        "kernel": system.release,
        "machine": system.machine,
        "os": release and release[1],
        "container": container,
        "driver": driver.strip() or None,
    }


def find_checkout(folder: str) -> str | None:
    """The folder itself, or the checkout whose test/ it is in."""
    markers = ["tools/testing/discover_tests.py", "test/run_test.py", "test/inductor", "test/dynamo_expected_failures"]
    if any(os.path.exists(f"{folder}/{marker}") for marker in [*markers, "torch/__init__.py"]):
        return folder
    above = (str(path.parent) for path in (Path(folder), *Path(folder).parents) if path.name == "test")
    return next((root for root in above if any(os.path.exists(f"{root}/{marker}") for marker in markers)), None)


def find_runner(checkout: str, is_needed: bool) -> str | None:
    """Other projects have a test/run_test.py too, and importing one of those might start their tests."""
    path = f"{checkout}/test/run_test.py"
    source = read(path)
    is_pytorchs = "must_serial" in source or "tools.testing.discover_tests" in source
    return path if is_pytorchs or (is_needed and os.path.isfile(path)) else None


def slow_tests(checkout: str) -> dict[str, dict[str, float]]:
    """Seconds by test and class. They are only estimates, so a file that cannot be read is passed over."""
    try:
        entries = dict(json.loads(read(f"{checkout}/test/slow_tests.json").lstrip("\ufeff")))
    except (ValueError, TypeError, RecursionError):
        return {}
    slow: dict[str, dict[str, float]] = {}
    for title, seconds in itertools.islice(entries.items(), MOST_SLOW_TESTS):
        match = re.fullmatch(r"\s*(\S+)\s+\((?:\S*\.)?(\w+)\)\s*", str(title))
        if match and isinstance(seconds, (int, float)) and 0 < seconds < LONGEST_SLOW_TEST:
            slow.setdefault(match[1], {})[match[2]] = round(seconds, 3)
    return slow


def describe_pytorch(folder: str, request: dict[str, Any]) -> dict[str, Any] | None:
    checkout = find_checkout(folder)
    if not checkout:
        return None
    is_unbuilt = os.path.exists(f"{folder}/torch/__init__.py") and not matching(folder, "torch/_C*.so")
    facts: dict[str, Any] = {
        "unbuilt": is_unbuilt and package_folder("torch") != f"{folder}/torch",
        "in_test_folder": checkout == folder and os.path.isfile(f"{folder}/test/run_test.py"),
        "slow": slow_tests(checkout),
        "runner": find_runner(checkout, bool(request.get("needs_runner"))),
    }
    if request.get("lists_inductor"):
        try:
            listed = runpy.run_path(f"{folder}/tools/testing/discover_tests.py")["TESTS"]
            facts["inductor"] = [f"test/{name}.py" for name in listed if name.startswith("inductor/")]
        except Exception as error:
            facts["list_error"] = f"{type(error).__name__}: {error}"
    return facts


def guess_first_files(folder: str, paths: list[str]) -> list[str]:
    """PyTorch's files are run as scripts, and its test/ also holds programs that must not be run."""
    files = source_files(os.path.join(folder, paths[0] if paths else "."))
    needed = "run_tests(" if find_checkout(folder) else ""
    found = (file for file in files if os.path.basename(file).startswith("test_") and needed in read(file))
    return [os.path.relpath(file, folder) for file in itertools.islice(found, GUESSES)]


def identity_entry(path: str) -> bytes:
    try:
        status = os.lstat(path)
    except OSError:
        return b"-1 -1 %s" % os.fsencode(path)
    return b"%d %d %s" % (status.st_mtime_ns, status.st_size, os.fsencode(path))


def write_identity(path: str, watched: list[str], untracked: list[str], digests: dict[str, bytes]) -> None:
    """Writes the list of files to watch, with an empty entry before the untracked ones. A full disk is ignored."""
    contents = (b"= %s %s" % (digest, os.fsencode(file)) for file, digest in digests.items())
    entries = [*map(identity_entry, watched), *contents, b"", *map(identity_entry, untracked)]
    with contextlib.suppress(OSError):
        Path(f"{path}.new").write_bytes(b"".join(entry + b"\0" for entry in entries))
        os.replace(f"{path}.new", path)


class Earlier:
    """The list from write_identity() that the run last accepted. It has digests of the code that differs from HEAD."""

    def __init__(self, listed: bytes) -> None:
        self.entries = set(listed.split(b"\0"))
        fields = (entry.split(b" ", 2) for entry in self.entries if entry.startswith(b"="))
        self.digests = {os.fsdecode(path): digest for _, digest, path in fields}
        # Using this list again leaves out the files that tests have added since.
        untracked = listed.partition(b"\0\0")[2].split(b"\0")[:-1]
        self.untracked = [os.fsdecode(entry.split(b" ", 2)[2]) for entry in untracked]

    def find_edited(self, digests: dict[str, bytes], rewritten: bytes) -> str | None:
        """Returns a source that was changed, and not by a test. A list from version 1.1 has times but no digests."""
        by_tests = set(os.fsdecode(rewritten).split("\0"))
        for path in sorted({*digests, *self.digests}):
            if (
                self.digests.get(path) != (digests.get(path) or digest_of(path))
                and (path in self.digests or identity_entry(path) not in self.entries)
                and by_tests.isdisjoint([path, *map(str, Path(path).parents)])
            ):
                return path
        return None


def describe(request: dict[str, Any]) -> dict[str, Any]:
    folder = request["dir"]
    watched: list[str] = []
    versions, folders = installed_packages()
    pytest_folder = package_folder("_pytest") if package_folder("pytest") else None
    pytest_version = re.search(r"version = ['\"](.*?)['\"]", read(f"{pytest_folder}/_version.py"))
    plugins = {name: versions[name] for name in versions if "[pytest11]" in read(f"{folders[name]}/entry_points.txt")}
    torch = describe_torch(watched)
    modified: list[str] = []
    checkout = describe_checkout(folder, watched, modified)
    fingerprint = {
        "system": describe_system(),
        "python": {"version": platform.python_version(), "path": sys.executable},
        "pytest": pytest_folder and {"version": pytest_version[1] if pytest_version else "unknown", "plugins": plugins},
        "torch": torch,
        "triton": describe_triton(versions, folders, watched),
        "checkout": {"path": folder, **(checkout or {"commit": None, "dirty": None, "diff_sha256": None})},
        "packages": versions,
    }
    listed = read_bytes(request.get("earlier"))
    earlier = Earlier(listed) if b"\0\0" in listed else None
    untracked = earlier.untracked if earlier else untracked_sources(folder, bool(checkout))
    digests = {path: digest_of(path) for path in (*modified, *untracked)}
    if request.get("identity"):
        write_identity(request["identity"], [*watched, *interpreter_files(folders.values())], untracked, digests)
    devel = (path for entry in sys.path if os.path.isdir(path := f"{entry}/_rocm_sdk_devel"))
    return {
        "fingerprint": fingerprint,
        "sources_sha256": None if checkout else hash_sources(folder),
        "compared": bool(earlier),
        "edited": earlier and earlier.find_edited(digests, read_bytes(request.get("rewritten"))),
        "pytorch": describe_pytorch(folder, request),
        "hip_library": find_hip_library(torch),
        "rocm_sdk": next(devel, None),
        "first_files": guess_first_files(folder, request.get("paths", [])),
    }


if __name__ == "__main__":
    # On a line of its own, after whatever a sitecustomize or the checkout's own script has printed.
    text = json.dumps(describe(json.loads(sys.argv[1])), ensure_ascii=False)
    sys.stdout.flush()
    sys.stdout.buffer.write(b"\n" + text.encode("utf-8", "replace") + b"\n")
