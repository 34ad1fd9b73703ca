"""Copies into a folder every library that the programs in its bin need, with the licences.

A library comes from the conda environment if that has it, and otherwise from this machine. Those of glibc are left to
the image, so a file that needs a newer glibc than the oldest that we support is refused.
"""

from __future__ import annotations

import argparse
import json
import os
import re
import shutil
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

# A process has only one library of each name, and the GPU runtime that we load must get the image's own of these.
NEVER_SHIPPED = ("libstdc++.so.6", "libgcc_s.so.1")
ADVICE = "add its conda-forge package to systemd/portable/packages"


@dataclass(frozen=True)
class Package:
    name: str
    version: str
    origin: str
    licence: str
    licence_texts: Path | None


def output_of(*command: str | Path) -> str:
    return subprocess.run(command, env={**os.environ, "LC_ALL": "C"}, stdout=subprocess.PIPE, text=True).stdout


def needed_by(file: Path) -> list[str]:
    return re.findall(r"\(NEEDED\).*\[(.+)\]", output_of("readelf", "--dynamic", file))


def check_glibc(file: Path, oldest: str) -> None:
    def numbers(version: str) -> list[int]:
        return [int(part) for part in version.split(".")]

    for version in re.findall(r"Name: GLIBC_(\S+)", output_of("readelf", "--version-info", file)):
        # A name such as GLIBC_ABI_DT_RELR stands for a feature of a recent loader.
        if not version[0].isdigit() or numbers(version) > numbers(oldest):
            sys.exit(f"{file} needs GLIBC_{version}, which glibc {oldest} lacks: {ADVICE}")


def conda_package(base: Path, *, name: str = "", file: str = "") -> Package:
    """Finds a package by its name, or by one of its files."""
    for path in base.glob("conda-meta/*.json"):
        record = json.loads(path.read_text())
        if record["name"] == name or file in record["files"]:
            info = Path(record["extracted_package_dir"], "info")
            if not info.is_dir():
                sys.exit(f"the licence of {record['name']} has left micromamba's cache: remove {base}, and try again")
            # A package in the public domain, such as SQLite, has no text.
            texts = info / "licenses" if (info / "licenses").is_dir() else None
            return Package(
                record["name"], f"{record['version']}-{record['build']}", "conda-forge", record["license"], texts
            )
    sys.exit(f"no package in {base} has {name or file}: {ADVICE}")


def debian_package(library: Path) -> Package:
    owner = output_of("dpkg-query", "--search", f"*/{library.parent.name}/{library.name}").partition(": ")[0]
    name = owner.partition(":")[0]
    text = Path("/usr/share/doc", name, "copyright")
    if not name or not text.is_file():
        sys.exit(f"cannot find the licence of {library}: {ADVICE}")
    version = output_of("dpkg-query", "--show", "--showformat=${Version}", owner)
    return Package(name, version, "the build machine", "see its copyright file", text)


def find_library(name: str, base: Path) -> tuple[Path, Package]:
    if (base / "lib" / name).exists():
        library = (base / "lib" / name).resolve()
        return library, conda_package(base, file=str(library.relative_to(base.resolve())))
    library = Path(output_of("cc", f"-print-file-name={name}").strip())
    if not library.is_absolute():
        sys.exit(f"cannot find {name}: {ADVICE}")
    return library.resolve(), debian_package(library.resolve())


def copy_libraries(folder: Path, also: list[str], base: Path, sysroot: Path, glibc: str) -> dict[Package, list[str]]:
    """Returns the names of the copied libraries, by their package."""
    shipped: dict[Package, list[str]] = {}
    wanted = list(also)
    for program in sorted(folder.glob("bin/*")):
        check_glibc(program, glibc)
        wanted += needed_by(program)
    (folder / "lib").mkdir()
    while wanted:
        name = wanted.pop()
        if (sysroot / "lib64" / name).exists() or (folder / "lib" / name).exists():
            continue
        if name in NEVER_SHIPPED:
            sys.exit(f"a library needs {name}, which would hide the image's own from the GPU runtime")
        library, package = find_library(name, base)
        check_glibc(library, glibc)
        shutil.copyfile(library, folder / "lib" / name)
        shipped.setdefault(package, []).append(name)
        wanted += needed_by(library)
    return shipped


def copy_licences(target: Path, shipped: dict[Package, list[str]]) -> None:
    target.mkdir(parents=True)
    lines = [
        "# Other people's work in this folder",
        "",
        "Each file is an unchanged copy from the package named here, whose recipe or source package gives its source.",
        "A file in `lib` may be replaced by another build of the same library.",
        "",
        "| Package | Version | From | Licence | Libraries |",
        "|---|---|---|---|---|",
    ]
    for package in sorted(shipped, key=lambda package: package.name):
        libraries = ", ".join(sorted(shipped[package]))
        lines.append(f"| {package.name} | {package.version} | {package.origin} | {package.licence} | {libraries} |")
        if package.licence_texts and package.licence_texts.is_dir():
            shutil.copytree(package.licence_texts, target / package.name)
        elif package.licence_texts:
            (target / package.name).mkdir()
            shutil.copy(package.licence_texts, target / package.name)
    # Debian's copyright files and the LGPL's version 3 both refer to texts that they do not include.
    if Path("/usr/share/common-licenses").is_dir():
        shutil.copytree("/usr/share/common-licenses", target / "common-licenses")
    (target / "README.md").write_text("\n".join(lines) + "\n")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--base", type=Path, required=True, help="the conda environment")
    parser.add_argument("--sysroot", type=Path, required=True, help="the files of the oldest glibc")
    parser.add_argument("--glibc", required=True, help="its version")
    parser.add_argument("--also", nargs="*", default=[], help="libraries that the programs load with dlopen")
    parser.add_argument("--data", nargs="*", default=[], help="packages of which only data is shipped")
    args = parser.parse_args()
    shipped = copy_libraries(args.folder, args.also, args.base, args.sysroot, args.glibc)
    for name in args.data:
        shipped.setdefault(conda_package(args.base, name=name), [])
    copy_licences(args.folder / "share/licenses", shipped)


if __name__ == "__main__":
    main()
