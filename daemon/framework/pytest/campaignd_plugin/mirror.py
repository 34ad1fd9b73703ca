"""A mirror of a checkout is a folder of symbolic links to its files, in which one path is our own.

PyTorch's runner builds extensions and makes test files inside the checkout. We do that in a mirror, so the checkout may
be read-only, and campaigns that share it do not wipe each other's builds.
"""

import os
import shutil
import tempfile
from collections.abc import Callable
from pathlib import Path, PurePath

# What is written to these would reach the checkout through a link.
NOT_LINKED = {".git", "__pycache__", ".pytest_cache", "test-reports"}


def make_mirror(checkout: Path, mirror: Path, own: PurePath, create: Callable[[Path], object]) -> None:
    """Makes the mirror unless it is there. `create` is given the place of `own`, a path relative to the checkout."""
    if mirror.exists():
        return
    mirror.parent.mkdir(parents=True, exist_ok=True)
    draft = Path(tempfile.mkdtemp(dir=mirror.parent))
    for folder in reversed(own.parents):
        (draft / folder).mkdir(exist_ok=True)
        for name in os.listdir(checkout / folder) if (checkout / folder).is_dir() else ():
            if name not in NOT_LINKED and not own.is_relative_to(folder / name):
                (draft / folder / name).symlink_to(checkout / folder / name)
    create(draft / own)
    try:
        draft.rename(mirror)
    except OSError:
        if not mirror.exists():  # Otherwise another process was faster.
            raise
        shutil.rmtree(draft)


def write_whole(path: Path, content: bytes) -> None:
    """Nobody sees half of the file, and a link in its place is replaced instead of being followed."""
    draft = path.with_name(f".{path.name}.{os.getpid()}")
    draft.write_bytes(content)
    draft.replace(path)
