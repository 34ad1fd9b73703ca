"""The folder of `make portable`, in roots that have glibc and nothing else. `make test-portable` runs these."""

import http.client
import json
import os
import shutil
import subprocess
import sys
from datetime import datetime, timedelta
from pathlib import Path
from zoneinfo import ZoneInfo

import pytest
from harness import BUILD, ROOT

FOLDER, BASE, TOOLS = BUILD / "portable", BUILD / "portable-base", BUILD / "portable-tools"
SYSROOT = BASE / "x86_64-conda-linux-gnu/sysroot"
GLIBC = {"oldest": SYSROOT / "lib64", "this machine's": Path("/lib/x86_64-linux-gnu")}
PARTS = "ld-linux-x86-64.so.2 libc.so.6 libm.so.6 libdl.so.2 libpthread.so.0 librt.so.1 libutil.so.1 libresolv.so.2"
MOUNTED_AT = "/mnt/any path"
ENTER = """
set -e
root=$1 folder=$2 mounted_at=$3 tools=$4
shift 4
mount -t proc proc "$root/proc"
for device in null zero urandom; do mount --bind /dev/$device "$root/dev/$device"; done
mount --bind -o ro "$folder" "$root$mounted_at"
mount --bind -o ro "$tools" "$root$tools"
exec unshare --root="$root" --wd=/work "$@"
"""


class Image:
    """Each command is the first process of a new container, as under `docker run`, so nothing outlives it."""

    def __init__(self, root, glibc):
        self.root, self.work = root, root / "work"
        for folder in ("lib64", "proc", "dev", "tmp", "work", "bin", MOUNTED_AT, TOOLS):
            Path(f"{root}/{folder}").mkdir(parents=True, exist_ok=True)
        for device in ("null", "zero", "urandom"):
            (root / "dev" / device).touch()
        for name in PARTS.split():
            shutil.copy(glibc / name, root / "lib64")
        (root / "lib").symlink_to("lib64")
        (root / "bin/campaign").symlink_to(f"{MOUNTED_AT}/bin/campaign")
        self.env = {"PATH": f"/bin:/usr/bin:{TOOLS}/bin", "CAMPAIGN_HOME": "/state", "LANG": "C.UTF-8"}

    def command(self, *arguments):
        unshare = ["unshare", "--mount", "--pid", "--kill-child"] + ["--map-root-user"] * (os.geteuid() != 0)
        return [*unshare, "sh", "-c", ENTER, "sh", self.root, FOLDER, MOUNTED_AT, TOOLS, "/bin/campaign", *arguments]

    def campaign(self, *arguments, code=0):
        done = subprocess.run(self.command(*arguments), env=self.env, capture_output=True, text=True, timeout=90)
        assert done.returncode == code, done.stdout + done.stderr
        return done.stdout + done.stderr * bool(code)

    def run(self, *arguments, code=0):
        """Returns the outcomes that occurred, with their counts."""
        self.campaign("run", "--cpu", "--name", "it", "--retries", "0", *arguments, code=code)
        counts = json.loads(self.campaign("status", "it", "--json"))["counts"]
        return {outcome: counts[outcome] for outcome in ("passed", "failed", "error", "missed") if counts[outcome]}


@pytest.fixture(params=GLIBC)
def image(request, tmp_path):
    return Image(tmp_path / "root", GLIBC[request.param])


@pytest.fixture(scope="module")
def gtest_program(tmp_path_factory):
    program = tmp_path_factory.mktemp("gtest") / "cases"
    source, code = Path(__file__).with_name("cases.cpp"), program.with_suffix(".o")
    subprocess.run(["g++", "-c", source, f"-I{TOOLS}/include", "-o", code], check=True)
    old_glibc = [f"--sysroot={SYSROOT}", f"-B{SYSROOT}/usr/lib64", f"-Wl,-rpath-link,{SYSROOT}/lib64"]
    libraries = [f"-L{TOOLS}/lib", f"-Wl,--disable-new-dtags,-rpath,{TOOLS}/lib", "-lgtest_main", "-lgtest"]
    subprocess.run(["gcc", *old_glibc, code, *libraries, TOOLS / "lib/libstdc++.so.6", "-o", program], check=True)
    return program


def test_googletest_runs_and_a_crash_has_its_stack(image, gtest_program):
    shutil.copy(gtest_program, image.work)
    assert image.run("--gtest", "./cases", code=1) == {"passed": 1, "failed": 1}
    shown = image.campaign("show", "it", "Crashes")
    assert "SIGSEGV" in shown and "gemm" in shown and "TestBody" in shown


def test_ctest_runs(image, gtest_program):
    shutil.copy(gtest_program, image.work)
    (image.work / "CTestTestfile.cmake").write_text(
        "".join(f"add_test({name} /work/cases --gtest_filter=Gemm.{name})\n" for name in ("Passes", "Crashes"))
    )
    assert image.run("--ctest", code=1) == {"passed": 1, "failed": 1}


def test_pytest_runs_and_sees_nothing_of_the_folder(image):
    (image.work / "test_a.py").write_text(f"""
import ctypes, os
def test_crashes():
    ctypes.string_at(0)
def test_environment():
    assert "LD_LIBRARY_PATH" not in os.environ and {MOUNTED_AT!r} not in str(os.environ)
def test_libraries():
    import sqlite3, zlib
    assert {MOUNTED_AT!r} not in open("/proc/self/maps").read()
""")
    assert image.run(code=1) == {"passed": 2, "failed": 1}
    shown = image.campaign("show", "it", "test_a.py::test_crashes")
    assert "SIGSEGV" in shown and "ffi_call" in shown


def test_the_images_library_path_does_not_replace_the_folders_libraries(image, gtest_program):
    shutil.copy(gtest_program, image.work)
    (image.root / "broken").mkdir()
    for library in FOLDER.glob("lib/*"):
        (image.root / "broken" / library.name).write_text("not a library")
    image.env["LD_LIBRARY_PATH"] = "/broken"
    zoned = ("--window", "always", "--timezone", "Asia/Kolkata")
    assert image.run("--gtest", "./cases", *zoned, "--", "--gtest_filter=*Passes") == {"passed": 1}


def test_time_zones_and_utf16_need_nothing_from_the_image(image):
    (image.work / "test_a.py").write_text("def test_a(): pass\ndef test_b(): assert 0\n")
    (image.work / "ids.txt").write_text("test_a.py::test_a\r\n", encoding="utf-16")
    assert image.run("--from-file", "ids.txt") == {"passed": 1}
    soon = datetime.now(ZoneInfo("Asia/Kolkata")) + timedelta(hours=2)
    window = f"{soon:%H:%M}-{soon + timedelta(minutes=1):%H:%M}"
    image.campaign("submit", "--cpu", "--name", "later", "--timezone", "Asia/Kolkata", "--window", window)
    assert f"{soon:%Y-%m-%d %H:%M} IST" in " ".join(image.campaign("status", "later").split())


def test_the_live_page_needs_nothing_from_the_image(image):
    with subprocess.Popen(image.command("web", "--json"), env=image.env, stdout=subprocess.PIPE) as server:
        try:
            address = json.loads(server.stdout.readline())
            connection = http.client.HTTPConnection("127.0.0.1", address["port"], timeout=30)
            connection.request("GET", f"/?token={address['token']}")
            assert b"<script" in connection.getresponse().read()
        finally:
            server.kill()


def add_libraries(folder, source, *flags):
    """Builds a program, and gives it its libraries."""
    (folder / "bin").mkdir()
    compile_it = ["gcc", "-xc", "-", *flags, "-o", folder / "bin/program"]
    subprocess.run(compile_it, input=source, text=True, check=True)
    script = [sys.executable, ROOT / "systemd/portable/add_libraries.py", folder, "--base", BASE, "--sysroot", SYSROOT]
    return subprocess.run([*script, "--glibc", "2.28"], capture_output=True, text=True)


def test_a_new_library_is_shipped_with_those_that_it_needs_and_their_licences(tmp_path):
    source = "int elf_errno(void); int f(void) { return elf_errno(); }"
    assert add_libraries(tmp_path, source, "-shared", "-fPIC", f"-L{BASE}/lib", "-lelf").returncode == 0
    assert {"libelf.so.1", "libz.so.1"} <= set(os.listdir(tmp_path / "lib"))
    assert not (tmp_path / "lib/libc.so.6").exists()
    assert list(tmp_path.glob("share/licenses/elfutils/*")) and list(tmp_path.glob("share/licenses/libzlib/*"))


def test_a_file_that_needs_a_newer_glibc_is_refused(tmp_path):
    done = add_libraries(tmp_path, "int main(void) {}")
    assert done.returncode == 1 and "needs GLIBC_2.34, which glibc 2.28 lacks" in done.stderr
