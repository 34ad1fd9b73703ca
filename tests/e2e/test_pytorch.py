"""Presets, lists, provenance and reruns, on a checkout in PyTorch's shape."""

import json
import os
import subprocess

import pytest
from harness import BUILD, PYTHON, ROOT, Kfd, eventually

RUN_TEST = (ROOT / "tests/doubles/run_test.py").read_text()
LIST = "test_a.py::test_n[2]\ntest_a.py::test_p[a, b]\n"
TABLE = 'owner,test_name\nme,test_a.py::test_n[2]\nme,"test_a.py::test_p[a, b]"\n'


@pytest.fixture
def checkout(cli, project):
    project.put("tools/testing/discover_tests.py", "TESTS = ['test_ops'] + [f'inductor/test_{n}' for n in 'ab']")
    project.put("test/run_test.py", RUN_TEST + "CI_SERIAL_LIST.append('inductor/test_b')")
    project.put("torch/__init__.py", "raise ImportError('the unbuilt checkout')")
    project.put("../site/torch/__init__.py", "")
    project.put("../site/torch/version.py", "__version__ = '2.9.0'\ngit_version = 'abc'\nhip = None")
    cli.env["PYTHONPATH"] = str(cli.scratch / "site")
    for name in ("inductor/test_a", "inductor/test_b", "inductor/test_unlisted", "test_ops"):
        project.many(
            1, "import torch; subprocess.run([sys.executable, '-c', 'import torch'], check=True)", f"test/{name}.py"
        )
    return project


def test_presets_and_injected_variables(cli, checkout):
    assert "--cpu" in cli.refusal("--preset", "inductor")
    Kfd(cli, 1)
    assert "CPU build of torch" in cli.refusal("--preset", "inductor")
    checkout.put("../site/torch/version.py", "__version__ = '2.9.0'\ngit_version = 'abc'\nhip = '7.0'")
    cli.run("--include-inductor-all-tests", "--smoke-command", "true", "--unset", "HSA_FORCE_FINE_GRAIN_PCIE")
    assert [row["nodeid"].split("::")[0] for row in cli.rows("results")] == [
        "test/inductor/test_a.py",
        "test/inductor/test_b.py",
    ]
    native = cli.json("env")
    assert (native["env"]["PYTORCH_TEST_WITH_ROCM"], native["env"]["HSA_FORCE_FINE_GRAIN_PCIE"]) == ("1", None)
    assert "TORCHINDUCTOR_USE_STATIC_CUDA_LAUNCHER" in native["injected"] and native["torch"]["commit"] == "abc"
    cli.run("--preset", "inductor-wrapped", "--cpu")
    assert (
        cli.json("env")["env"]["PYTORCH_TEST_WITH_INDUCTOR"] == "1"
        and "PYTORCH_TEST_WITH_ROCM" not in cli.json("env")["env"]
    )
    repro = cli.json("show", 2, "test/test_ops.py::test_n[0]")["repro"]
    (checkout.root / "conftest.py").unlink()  # PyTorch has none there, and with one plain pytest imports the checkout
    assert subprocess.run(repro, shell=True, env=cli.env, capture_output=True).returncode == 0


def test_serial_nodes_have_the_device_to_themselves(cli, checkout):
    alone = """
        def others():
            mine = os.environ["TEST_SCRATCH"].encode()
            def is_pytest(folder):
                try: command, environ = (folder / "cmdline").read_bytes(), (folder / "environ").read_bytes()
                except OSError: return False
                return b"campaign 1: " in command and mine in environ
            return [p for p in Path("/proc").glob("[0-9]*") if int(p.name) != os.getpid() and is_pytest(p)]
        {mark}
        def test_alone(): assert not others()
    """
    checkout.tests(
        alone.format(mark="@pytest.mark.serial") + "    def test_usual(): time.sleep(0.5)", "test/inductor/test_a.py"
    )
    checkout.tests(alone.format(mark=""), "test/inductor/test_b.py")
    cli.run("--cpu", "--jobs", 3, "--retries", 0, "test/inductor", "test/test_ops.py")
    assert cli.json("status")["total"] == 5


@pytest.mark.parametrize(
    "content",
    [
        LIST.encode("utf-16"),
        LIST.replace("\n", "\r").encode(),
        ("# mine\n\n" + LIST + LIST).encode("utf-8-sig"),
        TABLE.encode(),
        ("My list;\r\n\r\n" + TABLE.replace("me,", "mé;").replace("owner,test_name", "Owner;Test Name")).encode(
            "cp1252"
        ),
        TABLE.replace("me,", "me\t").replace("owner,test_name", "owner\tNODEID").encode("utf-16-le"),
        ("test_name\n" + LIST).encode(),
        LIST.replace("test_a", "/on/another/host/test_a").encode(),
    ],
)
def test_lists_as_people_save_them(cli, project, content):
    project.tests(
        "@pytest.mark.parametrize('v', ['a, b'])\ndef test_p(v): pass\n"
        "@pytest.mark.parametrize('i', range(3))\ndef test_n(i): pass"
    )
    nodes = cli.rows("submit", "--python", PYTHON, "--collect-only", project.put("nodes.csv", content))
    assert [node["nodeid"] for node in nodes] == LIST.splitlines()


@pytest.mark.parametrize(
    "content, said",
    [
        ("a.py::x\nname,owner\n", "line 2"),
        ("test_name,o\na.py::x[a, b],me\n", "line 2"),
        ('"a.py::x\n', "never closed"),
        ("# nothing\n", "names no test"),
        ("PK\x03\x04", "spreadsheet"),
    ],
)
def test_an_ambiguous_list_is_refused_with_its_line(cli, content, said):
    assert said in cli.refusal("--from-file", "-", stdin=content)


def test_exclusions_and_disabled_tests(cli, project):
    project.tests("""
        class TestOpsCUDA:
            def test_mm_cuda_float16(self): pass
            def test_mac(self): pass
            def test_listed(self): pass
    """)
    disabled = project.put(
        "d.json",
        json.dumps(
            {"test_mm (__main__.TestOps)": [1, "u/1", ["other"]], "test_mac (__main__.TestOps)": ["u", ["mac"]]}
        ),
    )
    cli.run(
        "--disabled-tests",
        disabled,
        "--exclude-file",
        project.put("x.txt", "test_a.py::TestOpsCUDA::test_listed  # hangs\n"),
    )
    assert [row["message"] for row in cli.results("--select", "excluded").values()] == ["disabled: u/1", "hangs"]
    cli("wait", cli("rerun", 1, "--select", "all").stdout.strip())
    cli("wait", cli("rerun", 1, "--select", "disabled", "--repeat", 150).stdout.strip())
    assert set(project.names_ran()) == {"test_mac", "test_mm_cuda_float16"}
    assert [row["earned_return"] for row in cli.json("report")["runs"][2]["repeats"]] == [True]


def test_a_spec_repeats_a_campaign(cli, project):
    project.many(3)
    cli.run("--regex", "[01]", "--timeout", "1m", "--env", "A=1", "--", "-W", "error")
    project.put("spec.json", cli("spec").stdout.encode("utf-16"))
    cli("run", "--spec", "spec.json")
    assert cli.json("spec", 1) == cli.json("spec", 2) and cli.json("env", 1)["sha256"] == cli.json("env", 2)["sha256"]
    assert "line 2" in cli.refusal("--spec", project.put("bad.json", '{"retries": 1\n"x"}'))


def test_secrets_appear_in_no_output(cli, project):
    project.tests("def test_tells(): print(os.environ); assert os.environ['HF_TOKEN'] + os.environ['PIP_INDEX'] == ''")
    cli.run(
        "--retries", 0, "--env", "HF_TOKEN=hunter2hunter2", "--env", "PIP_INDEX=https://me:swordfish@x.test", code=1
    )
    shown = [
        cli(*args).stdout for args in (["env"], ["spec"], ["export"], ["report"], ["show", 1, "test_a.py::test_tells"])
    ]
    assert (
        all("hunter2hunter2" not in text and "swordfish" not in text for text in shown)
        and "'HF_TOKEN': '***'" in shown[-1]
    )
    assert not any(b"hunter2hunter2" in path.read_bytes() for path in cli.home.glob("store.db*"))


def test_a_lock_left_by_a_killed_batch_hangs_nobody(cli, project):
    project.tests("""
        LOCK = Path(os.environ["TORCH_EXTENSIONS_DIR"], "lock")
        def test_dies_holding_it():
            LOCK.touch()
            os.abort()
        def test_needs_it(): assert not LOCK.exists()
    """)
    cli.run("--spares", 4, "--retries", 1, code=1)
    assert cli.history("test_needs_it") == [("passed", None)]


def test_a_change_of_the_checkout_halts_the_run(cli, project):
    project.many(1, "gate()")
    project.many(1, name="test_b.py")
    project.put("library.py", "")
    project.commit()
    cli.submit()
    eventually(project.ran)
    project.put("library.py", "changed = True")
    project.open_gate()
    cli("wait", code=3)
    cli("resume")
    assert cli.json("wait", code=3)["reason"] == "environment_changed" and len(project.ran()) == 1
    cli("resume", "--accept-environment")
    cli("wait")
    assert "checkout.dirty" in [difference["key"] for difference in cli.json("env")["changes"][0]["differences"]]


def test_a_rerun_of_a_mended_file_runs_its_tests(cli, project):
    project.tests("import missing")
    cli.run(code=1)
    project.many(2)
    assert "HSA_XNACK is '1' in this shell" in cli("rerun", 1, env={"HSA_XNACK": "1"}).stderr
    cli("wait")
    assert cli.outcomes() == {"test_a.py": "passed", "test_n[0]": "passed", "test_n[1]": "passed"}
    cli("invalidate", "1:2", "--reason", "no")
    assert cli.outcomes() == {"test_a.py": "error"}


def test_from_a_primary_pass_to_its_causes(cli, project):
    project.tests(
        """
        def test_fine(): pass
        def test_hotswap(): assert "HSA_HOTSWAP_ENABLE" not in os.environ, "hot swap"
        def test_profiler(): assert "HSA_TOOLS_DISABLE_REGISTER" not in os.environ, "Failed to capture device events"
        def test_max_pool(): time.sleep(3.5)
        def test_layout(): os.environ.get("USE_DDP_WRAPPER") == "0" or time.sleep(600)
        def test_known_bad(): assert False
    """,
        "test/test_ops.py",
    )
    script = r"""
        campaign run --name nightly -C "$PYTORCH" --timeout "$LIMIT" --retries 0 \
            --env HSA_HOTSWAP_ENABLE=1 --env HSA_TOOLS_DISABLE_REGISTER=1 --diagnose --vary USE_DDP_WRAPPER=0
        campaign findings nightly
        campaign rerun nightly --unset HSA_HOTSWAP_ENABLE --unset HSA_TOOLS_DISABLE_REGISTER
        campaign wait nightly
        campaign rerun nightly:3 --select p1 --regex max_pool --timeout 15m
        campaign wait nightly
        campaign compare nightly:1 nightly:3
        campaign rerun nightly:3 --select p1 --env USE_DDP_WRAPPER=0 --diagnostic
        campaign wait nightly
        campaign rerun nightly
        campaign invalidate nightly:6 --reason 'HSA_HOTSWAP_ENABLE was still set'
        campaign note nightly --signature 'timeout in test_layout' --owner comms 'Passes without DDP'
        campaign correct nightly test/test_ops.py::test_known_bad xfailed --reason 'known upstream'
        campaign report nightly -o report.md
        campaign export nightly -o journal.jsonl
    """
    env = {
        **cli.env,
        "PATH": f"{BUILD}:{os.path.dirname(PYTHON)}:{cli.env['PATH']}",
        "PYTORCH": str(project.root),
        "LIMIT": "2s",
    }
    done = subprocess.run(["sh", "-c", script], env=env, cwd=cli.scratch, capture_output=True, text=True)
    assert "4 cured by a change" in done.stdout and "--env USE_DDP_WRAPPER=0" in done.stdout, done.stderr + done.stdout
    assert list(cli.outcomes().values()) == ["passed"] * 4 + ["timedout", "xfailed"]
    assert list(cli.outcomes("1:1").values()) == ["passed", "failed", "failed", "timedout", "timedout", "failed"]
    assert [run["run"] for run in cli.json("report")["runs"] if run["counts_in_latest_view"]] == [1, 3, 4]
    assert "INVALID rerun" in (cli.scratch / "report.md").read_text()
    assert {"manifest", "started", "result", "correction"} < {
        json.loads(line)["type"] for line in open(cli.scratch / "journal.jsonl")
    }
