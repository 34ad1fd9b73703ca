"""What differed between two runs, as compare counts it, as a diagnosis tries it, and as a repro command restores it."""

import subprocess

from harness import PYTHON


def environment_with_triton(project, name, version):
    """Returns the variables of a shell in which that virtual environment is active."""
    root = project.root.parent / name
    subprocess.run([PYTHON, "-m", "venv", "--without-pip", "--system-site-packages", root], check=True)
    [packages] = root.glob("lib/*/site-packages")
    (packages / f"triton-{version}.dist-info").mkdir()
    (packages / "triton").mkdir()
    (packages / "triton/__init__.py").write_text(f"__version__ = {version!r}")
    return {"PATH": f"{root}/bin:/usr/bin:/bin", "VIRTUAL_ENV": str(root)}


def test_a_new_triton_is_one_change_and_a_diagnosis_tries_the_old_one(cli, project):
    project.tests("def test_a():\n    import triton\n    assert triton.__version__ == '3.1'")
    old, new = environment_with_triton(project, "old", "3.1"), environment_with_triton(project, "new", "3.2")
    cli.env.update(old)
    cli.run("--retries", 0, "--python", "python3")
    cli.env.update(new)
    cli.run("--retries", 0, "--python", "python3", "--priority", 3, "--spares", 0, "--on-failure", "auto", code=1)
    compared = cli.json("compare", 1, 2, code=1)
    assert compared["differences"] == [{"key": "triton.version", "a": "3.1", "b": "3.2"}]
    assert compared["exactly_one_change"]
    [found] = cli.rows("diagnose", 2)
    assert found["changes"] == [{"key": "python", "value": f"{old['VIRTUAL_ENV']}/bin/python3"}]
    assert "run 1:1" in found["points_to"]


def test_a_repro_has_the_variables_of_the_shell_but_no_secret(cli, project):
    project.tests("def test_a(): assert (os.environ.get('HSA_XNACK'), os.environ.get('PYTHONPATH')) != ('1', 'a $b')")
    fresh = dict(cli.env)
    cli.env.update(HSA_XNACK="1", PYTHONPATH="a $b", HIP_LAUNCH_BLOCKING="1", DIARY="private")
    cli.env.update(TORCH_HUB_TOKEN="hunter2hunter2", TRITON_MIRROR="https://me:opensesame1@example.org")
    cli.run("--retries", 0, "--unset", "HIP_LAUNCH_BLOCKING", code=1)
    repro = cli.json("show", 1, "test_a.py::test_a")["repro"]
    assert subprocess.run(repro, shell=True, env=fresh, capture_output=True).returncode == 1
    assert not [word for word in ("TORCH_HUB", "TRITON_MIRROR", "DIARY", "BLOCKING=") if word in repro]
    assert repro in cli("report").stdout
