"""`campaign doctor --self-test`."""

import signal
import subprocess

from harness import DOUBLES, PYTHON, Kfd, eventually

SELF_TEST = ("doctor", "--self-test", "--python", PYTHON)


def details(findings, check, status):
    return [row["detail"] for row in findings if (row["check"], row["status"]) == (check, status)]


def use_torch(cli, source=""):
    cli.project.put("site/torch/__init__.py", (DOUBLES.parents[1] / "tests/doubles/torch.py").read_text() + source)
    cli.project.put("site/torch/version.py", "__version__ = '2.9.0'\nhip = '6.3.0'\ncuda = None\n")
    cli.env["PYTHONPATH"] = str(cli.project.root / "site")


def test_no_gpu_tested_is_a_failure(cli):
    Kfd(cli, 2).occupy(0, 4000001)
    shown = cli(*SELF_TEST, code=1, env={"ROCR_VISIBLE_DEVICES": "0", "HIP_API_TOKEN": "s3cr3t-0f-0urs"}).stdout
    words = " ".join(shown.split())
    assert "GPU 0 (gfx942) was not tested: it is in use by pid 4000001" in words and "GPU 1 is hidden" in words
    assert "no GPU was tested" in words and "HIP_API_TOKEN=***" in words and shown.endswith("```\n")
    findings = cli.call(
        "doctor",
        self_test=True,
        python=PYTHON,
        environment=["ROCR_VISIBLE_DEVICES=0", f"CAMPAIGN_SYSROOT={cli.sysroot}"],
    )["result"]
    assert details(findings, "self-test", "fail") == ["no GPU was tested"]
    assert not cli.rows("list")


def test_a_healthy_gpu_passes_and_only_a_broken_ones_campaign_is_kept(cli, rig):
    rig.add_gpus(90402, 90402)
    rig.set_fault(1, "wrong")
    use_torch(cli)
    findings = cli.rows(*SELF_TEST, code=1, env={**rig.env, "PYTEST_ADDOPTS": "-k nothing"})
    assert [text.split(": ", 1)[1] for text in details(findings, "verdict", "ok")] == [
        "test_pass: passed as expected, then checked",
        "test_failure: failed as expected, then checked",
        "test_crash: failed/SIGABRT as expected, then checked",
        "test_hang: timedout as expected, then checked",
    ]
    assert "added two tensors" in details(findings, "smoke", "ok")[1]
    [failure] = details(findings, "smoke", "fail")
    assert failure.startswith("GPU 1") and "wrong data" in failure
    assert [(row["id"], row["state"]) for row in cli.rows("list")] == [(2, "cancelled")]


def test_an_abort_in_the_gpus_work_is_not_taken_for_the_intended_one(cli, rig):
    rig.add_gpus(90402)
    use_torch(
        cli, "import os\nequal = lambda a, b: 'crash' not in os.getenv('PYTEST_CURRENT_TEST', '') or os.abort()\n"
    )
    [difference] = details(cli.rows(*SELF_TEST, code=1, env=rig.env), "verdict", "fail")
    assert "test_crash: failed/SIGABRT, but that came before" in difference


def test_ctrl_c_leaves_nothing_behind(cli, rig):
    rig.add_gpus(90402)
    cli.env.update(rig.env)
    with cli.start(*SELF_TEST, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True) as doctor:
        assert any("test_pass has ended" in line for line in doctor.stderr)
        doctor.send_signal(signal.SIGINT)
        assert doctor.wait() == 130
    assert not cli.rows("list")
    eventually(lambda: not cli.processes("pytest"))
