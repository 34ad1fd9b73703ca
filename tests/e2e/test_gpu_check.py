"""The built-in check never passes by doing less, and starts wherever torch starts. Most of it runs on the rig."""

import json
import re
import subprocess
from pathlib import Path

import pytest
from harness import BUILD, DOUBLES, PYTHON, ROOT, eventually
from rig import ROCM

BATCH_MODE = None
LIB = Path(ROCM or "/", "lib").resolve()
VERIFIED = "fill, copy and kernel verified on "
INSTALLATION = "a fault of the installation, not of the GPU: "
NO_KERNEL = "only fill and copy verified; hiprtc cannot target gfx942"


def check(cli, rig, env=None, **spec):
    """Runs the check alone, and returns its exit code and the line that it ends with."""
    done = subprocess.run(
        [BUILD / "campaignd", "smoke", json.dumps({"vendor": "amd", **spec})],
        env={**cli.env, **(rig.env if rig else {}), **(env or {})},
        cwd=cli.project.root,
        capture_output=True,
        text=True,
        timeout=120,
    )
    return done.returncode, (done.stderr if done.returncode else done.stdout).splitlines()[-1]


def build_library(path, source, *options):
    path.parent.mkdir(parents=True, exist_ok=True)
    command = ["cc", "-shared", "-fPIC", "-w", "-o", path, "-xc", "-", "-xnone", "-Wl,--no-as-needed", *options]
    subprocess.run(command, input=source, text=True, check=True)
    return str(path)


def runtime_with(project, source):
    """Makes a library that is the real runtime, but for the functions that the C source defines."""
    path = project.root / "rocm/lib/libamdhip64.so"
    return build_library(path, source, LIB / "libamdhip64.so", LIB / "libhiprtc.so", f"-Wl,-rpath,{LIB}")


def compiler_that_says(log):
    return f"""
        int hiprtcCompileProgram() {{ return 6; }}
        int hiprtcGetProgramLogSize(void *program, long *size) {{ *size = sizeof "{log}"; return 0; }}
        int hiprtcGetProgramLog(void *program, char *log) {{ __builtin_strcpy(log, "{log}"); return 0; }}
    """


def doctor_on_the_check(cli, env):
    findings = cli.rows("doctor", "--python", PYTHON, env=env, code=None)
    return next(finding for finding in findings if finding["check"] == "smoke")


def test_a_gpu_that_cannot_load_code_fails(cli, rig):
    rig.add_gpus(90402)
    rig.set_fault(0, "latefull")
    code, said = check(cli, rig)
    assert code == 1 and said.startswith("hipModuleLoadData failed")


@pytest.mark.parametrize(
    "version, env, arch",
    [
        (100301, {"HSA_OVERRIDE_GFX_VERSION": "10.3.0"}, "gfx1030"),
        (100301, {"HSA_OVERRIDE_GFX_VERSION_1": "10.3.0"}, "gfx1030"),
        (90010, {"HSA_XNACK": "1"}, "gfx90a"),
        (90010, {"HSA_XNACK": "0"}, "gfx90a"),
    ],
)
def test_the_kernel_is_compiled_for_what_the_runtime_loads(cli, rig, version, env, arch):
    rig.add_gpus(version)
    assert check(cli, rig, env)[1].endswith(VERIFIED + arch)


@pytest.mark.parametrize(
    "source, cause",
    [
        ("int hiprtcCompileProgram() { __builtin_trap(); }", "it crashed"),
        ("int pause(); int hiprtcCompileProgram() { pause(); }", "it did not finish within"),
        (compiler_that_says("warning: first\\nerror: No space left on device"), "error: No space left on device"),
    ],
    ids=["crash", "hang", "error"],
)
def test_a_broken_compiler_fails_the_check_and_is_not_remembered(cli, project, rig, tmp_path, source, cause):
    rig.add_gpus(90402)
    broken = runtime_with(project, source)
    code, said = check(cli, rig, library=broken, cache=str(tmp_path), timeout=3 if "pause" in source else 60)
    assert code == 1 and said.startswith(INSTALLATION + "hiprtc did not compile") and cause in said
    assert VERIFIED in check(cli, rig, cache=str(tmp_path))[1]
    # Once there is code, the compiler is not needed again.
    assert VERIFIED in check(cli, rig, library=broken, cache=str(tmp_path))[1]


def test_damaged_code_in_the_cache_is_compiled_again(cli, rig, tmp_path):
    rig.add_gpus(90402)
    check(cli, rig, cache=str(tmp_path))
    cached = tmp_path / "smoke-gfx942.hsaco"
    whole = cached.read_bytes()
    for damaged in b"", whole[:40] + b"\xff" * 8 + whole[48:]:
        cached.write_bytes(damaged)
        assert VERIFIED in check(cli, rig, cache=str(tmp_path))[1]
        assert cached.read_bytes() != damaged


def test_a_compiler_that_lacks_the_architecture_falls_back_and_all_say_so(cli, project, rig):
    rig.add_gpus(90402)
    runtime_with(project, compiler_that_says("clang: error: invalid target ID 'gfx942'"))
    rocm = str(project.root / "rocm")
    project.many(1)
    cli.run(*rig.options, "--env", f"ROCM_PATH={rocm}", "test_a.py")
    assert NO_KERNEL in cli("report").stdout
    finding = doctor_on_the_check(cli, {**rig.env, "ROCM_PATH": rocm})
    assert finding["status"] == "warn" and NO_KERNEL in finding["detail"]


def test_comgr_is_asked_before_hiprtc_can_crash_on_an_unknown_architecture(cli, project, rig):
    rig.add_gpus(90402)
    runtime = runtime_with(project, "int hiprtcCompileProgram() { __builtin_trap(); }")
    source = "int amd_comgr_get_isa_count(long *count) { return *count = 0; } int amd_comgr_get_isa_name() {}"
    build_library(project.root / "rocm/lib/libamd_comgr.so", source, "-Wl,-soname,libamd_comgr.so.3")
    code, said = check(cli, rig, library=runtime)
    assert code == 0 and said.endswith(NO_KERNEL)


@pytest.mark.parametrize(
    "version, env, advice",
    [
        (130000, {}, "older than the GPU, and does not know gfx1300"),
        (110502, {}, "older than the GPU, and does not know gfx1152"),
        (90402, {"HSA_OVERRIDE_GFX_VERSION": "9.4"}, "HSA_OVERRIDE_GFX_VERSION=9.4 names no architecture"),
    ],
)
def test_the_doctor_advises_no_reset_for_a_gpu_that_the_runtime_does_not_know(cli, rig, version, env, advice):
    rig.add_gpus(version)
    finding = doctor_on_the_check(cli, {**rig.env, **env})
    assert finding["status"] == "fail" and advice in finding["detail"] and "reset" not in finding["fix"]


def test_an_installation_that_breaks_during_a_run_resets_no_gpu(cli, project, rig):
    rig.add_gpus(90402)
    runtime = Path(runtime_with(project, ""))
    whole = runtime.read_bytes()
    project.many(1, "gate()")
    cli.submit(
        *rig.options, "--env", f"ROCM_PATH={runtime.parents[1]}", "--recover-command", "touch reset", "test_a.py"
    )
    eventually(project.ran)
    runtime.unlink()
    runtime.write_text("cut short")
    project.open_gate()

    def failed_checks():
        return [event for event in cli.rows("log") if event["type"] == "health" and not event["ok"]]

    # The second one is the fenced GPU's probe, which the command would have come before.
    eventually(lambda: len(failed_checks()) >= 2)
    assert failed_checks()[1]["detail"].startswith(INSTALLATION + "cannot load the HIP runtime")
    runtime.write_bytes(whole)
    cli("wait")
    assert not (project.root / "reset").exists()


def test_a_memory_fault_in_the_check_is_named(cli, rig):
    rig.add_gpus(90402)
    rig.set_fault(0, "fault")
    finding = doctor_on_the_check(cli, rig.env)
    assert "Memory access fault by GPU" in finding["detail"] and "reset" in finding["fix"]


@pytest.mark.parametrize("folder", ["torch/lib", "_rocm_sdk_core/lib", "elsewhere"])
def test_it_starts_on_the_runtime_of_torch(cli, project, rig, folder):
    """PyTorch's wheels have comgr without its version, TheRock's have only versions, and a build has a run path."""
    rig.add_gpus(90402)
    lib = project.root / "site" / folder
    lib.mkdir(parents=True)
    for path in LIB.glob("*.so*"):
        is_rocm = path.name.startswith(("libamd", "libhip", "libhsa"))
        if not (
            path.name.startswith("libamd_comgr.so.") if folder == "torch/lib" else is_rocm and path.suffix == ".so"
        ):
            (lib / path.name).symlink_to(path.resolve())
    project.put("site/torch/__init__.py", "")
    if folder == "elsewhere":
        build_library(project.root / "site/torch/lib/libc10_hip.so", "", LIB / "libamdhip64.so", f"-Wl,-rpath,{lib}")
    finding = doctor_on_the_check(cli, {**rig.env, "ROCM_PATH": "", "PYTHONPATH": str(project.root / "site")})
    assert finding["status"] == "ok" and VERIFIED in finding["detail"]


def test_rocm_path_comes_before_the_system_and_a_missing_hiprtc_is_named(cli, project, rig):
    rig.add_gpus(90402)
    rocm = project.root / "rocm"
    # The real runtime of HIP 6 has hiprtc inside, so this one only claims a GPU.
    names = set(re.findall(r"X\((hip[A-Z]\w+)", (ROOT / "daemon/gpu/hip_api.h").read_text())) - {"hipGetDeviceCount"}
    source = "".join(f"int {name}() {{ return 0; }}" for name in names)
    build_library(rocm / "lib/libamdhip64.so.7", source + "int hipGetDeviceCount(int *n) { *n = 1; return 0; }")
    project.put("rocm/lib/libhiprtc.so.7", "cut short")
    code, said = check(cli, rig, {"ROCM_PATH": str(rocm)})
    assert code == 1 and said.startswith(INSTALLATION) and f"{rocm}/lib/libhiprtc.so.7" in said


def test_our_declarations_match_the_headers_of_the_rig(rig):
    command = ["g++", "-std=c++17", "-fsyntax-only", "-D__HIP_PLATFORM_AMD__", f"-I{ROOT}", f"-I{ROCM}/include"]
    subprocess.run([*command, ROOT / "tests/doubles/hip_headers.cpp"], check=True)


@pytest.mark.parametrize("status, blames_installation", [(2, False), (221, True)])
def test_a_cuda_gpu_that_cannot_load_code_fails(cli, project, status, blames_installation):
    source = f"int cuModuleLoadData() {{ return {status}; }}"
    build_library(project.root / "libcuda.so.1", source, DOUBLES / "libcuda.so.1")
    code, said = check(cli, None, {"LD_LIBRARY_PATH": str(project.root)}, vendor="nvidia")
    assert code == 1 and "cuModuleLoadData failed" in said and said.startswith(INSTALLATION) == blames_installation


def test_a_gpu_that_the_runtime_does_not_know_never_passes_as_its_neighbour(cli, project, rig):
    rig.add_gpus(110502, 90402)
    project.many(1)
    cli.run(*rig.options, "--gpu-ids", 0, "test_a.py", code=3)
    cli.run(*rig.options, "--gpu-ids", 1, "test_a.py")
    unknown, known = (gpu["last_check"]["detail"] for gpu in cli.rows("gpus"))
    assert "does not know gfx1152" in unknown and VERIFIED + "gfx942" in known
