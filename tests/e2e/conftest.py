import shutil
import tempfile
from pathlib import Path

import pytest
from harness import Product, Project, Terminal
from rig import ROCM, Rig


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Runs before -m selects, so that `-m rig` finds every test that uses the fixture."""
    for item in items:
        if "rig" in item.fixturenames:
            item.add_marker("rig")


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


@pytest.fixture
def rig(cli):
    if not ROCM:
        pytest.skip("needs CAMPAIGN_TEST_ROCM, the folder of a ROCm installation")
    return Rig(cli.sysroot)
