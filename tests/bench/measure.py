"""What all benchmarks use."""

import contextlib
import tempfile
import time
from pathlib import Path

from harness import Product, Project

LONGEST = 3600


@contextlib.contextmanager
def product():
    with tempfile.TemporaryDirectory(prefix="cb") as folder:
        cli = Product(Path(folder), Project(Path(folder, "project")))
        try:
            yield cli
        finally:
            cli.close()


def timed(action, *args, **how):
    began = time.monotonic()
    action(*args, **how)
    return time.monotonic() - began


def campaign(cli, *options, code=0, device=("--cpu",)):
    """Seconds from the submission to the end of `wait`."""
    return timed(lambda: cli("wait", cli.submit(*device, *options), code=code, seconds=LONGEST))


def report(text, met=None):
    print(text + {None: "", True: ": met", False: ": MISSED"}[met], flush=True)
