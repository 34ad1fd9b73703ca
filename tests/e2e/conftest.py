import shutil
import tempfile
from pathlib import Path

import pytest
from harness import Product, Project, Terminal


@pytest.fixture
def scratch():
    """Short, for the sockets that go in it."""
    folder = Path(tempfile.mkdtemp(prefix="ct"))
    yield folder
    shutil.rmtree(folder, ignore_errors=True)


@pytest.fixture
def project(scratch):
    return Project(scratch / "project")


@pytest.fixture
def cli(scratch, project, request):
    """Most modules are about a process for each file. One that sets `BATCH_MODE = None` gets the default."""
    product = Product(scratch, project, getattr(request.module, "BATCH_MODE", "file"))
    yield product
    product.close()


@pytest.fixture
def terminal(cli):
    window = Terminal(cli)
    yield window
    window.tmux("kill-server")
