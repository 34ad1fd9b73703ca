"""For a diagnosis, finds the environment variables that no loaded library or module mentions, and so none reads."""

import contextlib
import mmap
import struct
import sys
from collections.abc import Iterator
from pathlib import Path


def constants_of(image: mmap.mmap) -> Iterator[tuple[int, int]]:
    """The ranges of a file that may hold a name. Most of a GPU library is code for the device."""
    if image[:5] != b"\x7fELF\x02":
        yield 0, len(image)
        return
    (table,), (size, count, names_at) = struct.unpack_from("Q", image, 40), struct.unpack_from("3H", image, 58)
    sections = [struct.unpack_from("2I4Q", image, table + size * number) for number in range(count)]
    for name, _, _, _, start, length in sections:
        at = sections[names_at][4] + name
        if image[at : image.find(b"\0", at)].startswith((b".rodata", b".lrodata", b".data")):
            yield start, start + length
    if not sections:
        yield 0, len(image)


def loaded_files() -> set[str]:
    """Returns the loaded libraries, and the source files of the imported modules."""
    mappings = [line.split(None, 5) for line in Path("/proc/self/maps").read_text(errors="replace").splitlines()]
    modules = (getattr(module, "__dict__", {}).get("__file__") for module in list(sys.modules.values()))
    libraries = {fields[5] for fields in mappings if "x" in fields[1] and fields[5:]}
    return libraries | {path for path in modules if isinstance(path, str)}


def unread_variables(names: list[str]) -> list[str]:
    unread = set(names)
    for path in loaded_files():
        with contextlib.suppress(OSError, ValueError, struct.error), open(path, "rb") as file:
            image = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
            for start, end in constants_of(image):
                data = image[start:end]
                unread = {name for name in unread if name.encode() not in data}
    return sorted(unread)
