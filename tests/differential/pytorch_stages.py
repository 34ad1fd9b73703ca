"""PyTorch's side of the comparisons that need the real test/run_test.py: its distributed stage, and its dry runs."""

from __future__ import annotations

import contextlib
import json
import os
import re
import shutil
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

from readers import read_pytest
from sides import Side
from verdicts import Result, worst

# On a CPU, every continuous class of PyTorch 2.8 skips, except that of its template. run_test.py needs a test's name.
TEMPLATE, TEMPLATE_COPY = "distributed/_test_template", "distributed/test_from_template"

# Each entry has the -k expression that chooses its tests. Every rank, and every test of a file that has a handler,
# imports torch again, so few of those are chosen.
DISTRIBUTED = {
    # These are plain test cases. The first has a fixed port.
    "distributed/test_backends": "",
    "distributed/test_control_collectives": "",
    "distributed/test_fake_pg": "",
    "distributed/checkpoint/test_traverse": "",
    "distributed/pipelining/test_schedule": "",
    # Their ranks are threads.
    "distributed/test_multi_threaded_pg": "",
    "distributed/test_c10d_pypg": "",
    # Their ranks are spawned for each test: DistributedTestBase, DTensorTestBase and FSDPTest.
    "distributed/test_c10d_logger": "test_get_or_create_logger",
    "distributed/tensor/test_api": "test_distribute_tensor_errors",
    "distributed/fsdp/test_fsdp_flatten_params": "test_flatten_nothing",
    # Their ranks are spawned once for the class.
    "distributed/test_composability": "",
    TEMPLATE_COPY: "",
    # Their handler gives each test a process. One of the store's tests has a fixed port.
    "distributed/test_store": "test_address_already_in_use and not LibUv or test_nominal and RendezvousTCPTest",
    "distributed/test_pg_wrapper": "ProcessGroupGlooWrapperTest and test_collective_hang",
    # Its handler runs it for each backend.
    "distributed/test_distributed_spawn": "test_get_backend",
}

# The arguments of each run_test.py that a stage of PyTorch's CI starts.
STAGES = {
    "core": ["--exclude-jit-executor --exclude-distributed-tests --exclude-quantization-tests"],
    "distributed": ["--distributed-tests"],
    "inductor-ci": [
        "--inductor -i test_modules test_ops test_ops_gradients test_torch",
        "-i inductor/test_torchinductor inductor/test_torchinductor_opinfo inductor/test_aot_inductor",
    ],
}

# run_test.py insists on two plugins that it does not use here, pytest-flakefinder and pytest-xdist.
RUN_TEST = "import run_test; run_test.check_pip_packages = lambda: None; run_test.main()"


def expression(entries: list[str]) -> str:
    return " or ".join(
        f"({Path(entry).name}.py and ({chosen}))" if (chosen := DISTRIBUTED.get(entry)) else f"{Path(entry).name}.py"
        for entry in entries
    )


@contextlib.contextmanager
def template_as_test(checkout: Path) -> Iterator[None]:
    copy = Path(shutil.copy(checkout / f"test/{TEMPLATE}.py", checkout / f"test/{TEMPLATE_COPY}.py"))
    try:
        yield
    finally:
        copy.unlink()


def run_distributed(side: Side, entries: list[str]) -> Result:
    """A test's last try is its verdict. Of a backend's two passes, the worse stands."""
    plugins, summaries = side.folder / "plugins", side.folder / "summaries"
    plugins.mkdir()
    summaries.mkdir()
    shutil.copy(Path(__file__).with_name("pytest_summary.py"), plugins)
    side.environment |= {
        "PYTHONPATH": os.pathsep.join(filter(None, [os.environ.get("PYTHONPATH"), str(plugins)])),
        "PYTEST_ADDOPTS": f"-p pytest_summary --summary-json={summaries}",
    }
    options = ["--verbose", "--keep-going", "--pytest-k-expr", expression(entries), "-i", *entries, "--save-xml"]
    status = side.call("run", [side.invocation.program, "-c", RUN_TEST, *options])
    passes: dict[str, dict[str, str]] = defaultdict(dict)
    for summary in (path.read_text() for path in sorted(summaries.iterdir())):
        tag = json.loads(summary)["pytorch_pass"]
        label = f"[{tag.split('-')[1]}]" if tag.startswith("dist-") else ""
        for test, outcome in read_pytest(summary).items():
            if outcome != "missed" or tag not in passes[test + label]:
                passes[test + label][tag] = outcome
    return Result(status, {test: worst(outcomes.values()) for test, outcomes in passes.items()})


def dry_run(side: Side, stage: str) -> set[str]:
    entries = set()
    for number, arguments in enumerate(STAGES[stage]):
        side.call(f"{stage}-{number}", [side.invocation.program, "-c", RUN_TEST, "--dry-run", *arguments.split()])
        entries |= set(re.findall(r"^ +(\S+) \d+/\d+$", side.text(f"{stage}-{number}.err"), re.M))
    return entries
