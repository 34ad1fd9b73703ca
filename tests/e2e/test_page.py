"""The HTML report and the live page, in headless Chromium. All tests share one browser and one daemon."""

import itertools
import os
import re
import shutil
import tempfile
from pathlib import Path

import pytest
from browser import NARROW, WIDE, Browser, live_page
from harness import DOUBLES, Kfd, Product, Project

pytestmark = [
    pytest.mark.skipif(not shutil.which("chromium"), reason="needs Chromium"),
    pytest.mark.xdist_group("browser"),
]

HOSTILE = "</script><img src=x onerror=alert(1)>&#=%2F"
SECRET = "hunter2-hunter2-hunter2"
LONG_NAME = "test_a_name_that_is_longer_than_a_phone_is_wide_and_differs_only_at_its_end"
LONG_SIGNATURE = "ck::tensor_operation::device::DeviceGemm<" + "ck::Sequence<ck::half_t,ck::RowMajor>," * 12 + ">"
NOTE = f"""| arch | result |
|---|---|
| gfx942 | wrong sums |

See [the ticket](https://tracker.invalid/7), [not this](javascript:alert(1)) and {HOSTILE}
"""


@pytest.fixture(scope="module")
def cli():
    scratch = Path(tempfile.mkdtemp(prefix="ct"))
    product = Product(scratch, Project(scratch / "project"), batch_mode=None)
    Kfd(product, 2)
    yield product
    try:
        product.close()
    finally:
        shutil.rmtree(scratch, ignore_errors=True)


@pytest.fixture(scope="module")
def browser():
    with tempfile.TemporaryDirectory(prefix="ct", ignore_cleanup_errors=True) as folder:
        chromium = Browser(Path(folder))
        yield chromium
        chromium.close()


@pytest.fixture
def page(browser):
    browser.emulate()
    browser.problems.clear()
    browser.requests.clear()
    yield browser
    browser.send("Page.navigate", url="about:blank")
    assert not browser.problems


def save(cli, *command):
    """Returns the URL of the file."""
    handle, path = tempfile.mkstemp(".html", dir=cli.scratch)
    os.close(handle)
    cli(*command, "--format", "html", "-o", path, code=None)
    return Path(path).as_uri()


def import_results(cli, results, *options):
    """`results` maps a test's name to None if it passed, or else to its element of JUnit and its message."""
    cases = "".join(
        f'<testcase classname="test_ci" name="{name}">'
        + ('<{} message="{}"/>'.format(*end) if end else "")
        + "</testcase>"
        for name, end in results.items()
    )
    return cli("import", cli.project.put("ci.xml", f"<testsuite>{cases}</testsuite>"), *options).stdout.strip()


def assert_readable(page):
    for width, scheme in ((NARROW, "dark"), (WIDE, "light")):
        page.emulate(width, scheme)
        page.settle()
        assert not page.probe("flaws"), f"{page.url} at {width} px, {scheme}"


@pytest.fixture(scope="module")
def morning(cli):
    """The report of a night of pytest."""
    cli.project.tests(
        f"""
        @pytest.mark.parametrize("m", range(3))
        def test_blas(m):
            print(f"tuning kernel {{m}} with", os.environ["API_TOKEN"])
            raise RuntimeError(f"no solution for m={{m}}")
        @pytest.mark.parametrize("v", [{HOSTILE!r}])
        def test_hostile(v):
            print(v)
            raise ValueError(v)
        def test_template(): raise TypeError({LONG_SIGNATURE!r})
        def test_rocm(): pytest.skip("skipIfRocm: no")
        """,
        "test_ops.py",
    )
    cli.project.tests(f"def {LONG_NAME}_one(): assert 0\ndef {LONG_NAME}_two(): pass", "test_nn.py")
    options = "--cpu", "--name", "morning", "--retries", 0, "--env", f"API_TOKEN={SECRET}"
    cli.run(*options, "test_ops.py", "test_nn.py", code=1)
    cli("wait", cli("rerun", "morning", "test_ops.py::test_blas[2]").stdout.strip(), code=1)
    cli("note", "morning", "--signature", "no solution", "--owner", "math-libs", NOTE)
    return save(cli, "report", "morning")


def test_the_first_screen_leads_to_a_failed_test_with_all_its_evidence(page, morning):
    page.open(morning)
    text = page.see("no solution")
    assert page.probe("isInView", "no solution") and len(re.findall(r"\b1 skipped", text)) <= 1
    page.click("no solution")
    page.click("test_blas[2]")
    text = page.see("tuning kernel 2", 'raise RuntimeError(f"no solution', "History", "Attempt 1", "Attempt 2")
    assert SECRET not in text
    page.click("Copy the repro command")
    copied = page.until(lambda: page.evaluate("navigator.clipboard.readText()"), "the clipboard")
    assert "pytest" in copied and "test_ops.py::test_blas[2]" in copied
    page.back()
    page.click("test_blas[1]")
    page.see("tuning kernel 1", without=["tuning kernel 2"])
    assert {url.split("#")[0] for url in page.requests if not url.startswith(("data:", "blob:"))} == {morning}


def test_a_search_and_its_filters_are_in_the_url(page, morning):
    page.open(morning)
    page.click("Tests")
    page.see("test_rocm")
    page.press("/")
    page.send("Input.insertText", text="SOLUTION m=1")
    page.see("test_blas[1]", without=["test_blas[0]"])
    page.open(page.url)
    page.see("test_blas[1]", without=["test_blas[0]"])
    page.fill("Search", "nonesuch")
    page.see("No test matches")

    page.click("Overview")
    page.click("Tests")
    page.choose("File", "test_nn.py")
    page.see("end_one", "end_two", without=["test_blas"])
    page.choose("Outcome", "passed")
    page.see("end_two", without=["end_one"])
    page.open(page.url)
    page.see("end_two", without=["end_one", "test_blas"])
    page.press("j")
    page.press("Enter")
    page.until(lambda: "end_two" in page.evaluate("document.querySelector('h1')?.innerText ?? ''"), "the test")


def test_hostile_text_stays_text_and_a_note_has_its_table_and_link(page, morning):
    page.open(morning)
    page.click("Tests")
    page.click("test_hostile")
    page.see("raise ValueError(v)")
    page.open(page.url)
    page.see("raise ValueError(v)", f"test_hostile[{HOSTILE}]", f"ValueError: {HOSTILE}")
    assert not page.evaluate("document.images.length")

    page.click("Failures")
    page.click("no solution")
    page.see("math-libs", HOSTILE, without=["|---|"])
    assert page.row("gfx942").split("\t") == ["gfx942", "wrong sums"]
    links = page.evaluate("[...document.links].map((link) => link.getAttribute('href'))")
    assert [link for link in links if not link.startswith("#")] == ["https://tracker.invalid/7"]
    assert not page.evaluate("document.images.length")


def test_every_view_can_be_read_wide_and_narrow_light_and_dark(page, morning):
    page.open(morning)
    page.see("no solution")
    tabs = page.evaluate("shown('nav a').map(nameOf)")
    assert len(tabs) >= 5
    for step in (*tabs, "Failures", "DeviceGemm", "test_template", "Failures", "no solution", "Tests"):
        page.click(step)
        assert_readable(page)
    page.emulate(NARROW)
    for end in ("end_one", "end_two"):
        page.probe("pointAt", end)
        assert page.probe("isInView", end)


def test_the_checks_of_readability_notice_flaws(cli, page):
    markup = """<h1>Title</h1><p style="color: #bbb">faint</p><p style="font-size: 7px; width: 2000px">small</p>
        <nav style="position: fixed; inset: 0 0 auto; height: 90px"></nav>"""
    page.open(cli.project.put("flawed.html", markup).as_uri())
    assert page.probe("flaws")[1:] == [
        '"faint" has a contrast of 1.9',
        '"small" is 7.0 px high',
        'the heading "Title" is covered',
    ]
    assert "px wide" in page.probe("flaws")[0]


def test_a_stale_or_mistyped_url_says_what_is_missing(page, morning):
    for fragment, said in (
        ("view=test&test=test_gone", "no such test"),
        ("view=cluster&signature=GoneError", "that signature"),
    ):
        page.open(f"{morning}#{fragment}")
        page.see(said)
        page.click("Overview")
        page.see("no solution")


def test_one_of_600_clusters_opens_in_place_and_back_returns_to_its_row(cli, page):
    kinds = ["".join(letters) for letters in itertools.product("ghijklmnop", repeat=3)][:600]
    campaign = import_results(cli, {f"test_{kind}": ("failure", f"KeyError: {kind}") for kind in kinds})
    page.open(save(cli, "report", campaign))
    page.click("Failures")
    page.click("Next")
    last = re.findall(r"KeyError: (\w+)", page.see("51 to 100 of 600"))[-1]
    page.click(f"KeyError: {last}")
    assert page.probe("isInView", f"KeyError: {last}")
    cluster = page.url
    page.back()
    assert page.probe("isInView", f"KeyError: {last}")

    # The URL names the same cluster in a later report, where it has another place.
    import_results(cli, {f"test_{kind}": None for kind in kinds if kind != last}, "--into", campaign)
    page.open(save(cli, "report", campaign) + cluster[cluster.index("#") :])
    page.see(f"KeyError: {last}", f"test_{last}")


def test_a_rerun_tells_what_it_fixed_broke_and_changed(cli, page):
    was, now = ("failure", "ValueError: unsupported dtype"), ("failure", "OSError: out of handles")
    first = {"test_mended": was, "test_broken": None, "test_other_way": was, "test_gpu": now, "test_known": now}
    campaign = import_results(cli, first)
    cli("note", campaign, "--signature", "unsupported dtype", "Asked the compiler team")
    import_results(cli, {"test_mended": None, "test_broken": now, "test_other_way": now}, "--into", campaign)
    cli("correct", campaign, "test_ci.py::test_gpu", "passed", "--reason", "a loose cable")
    cli("correct", campaign, "test_ci.py::test_known", "xfailed", "--reason", "known upstream")
    page.open(save(cli, "report", campaign))
    page.click("Reruns")
    page.see("test_mended")
    headings = [page.heading_over(name).lower() for name in ("test_mended", "test_broken", "test_other_way")]
    assert [re.search("fixed|regressed|changed", heading)[0] for heading in headings] == [
        "fixed",
        "regressed",
        "changed",
    ]
    assert_readable(page)
    page.click("test_other_way")
    page.see("unsupported dtype", "out of handles", "Asked the compiler team")
    page.click("Report")
    assert "a loose cable" in page.row("test_gpu") and "known upstream" in page.row("test_known")


def test_a_series_puts_what_is_new_first_and_plots_its_trend(cli, page):
    cli.project.tests(
        """
        TONIGHT = "TONIGHT" in os.environ
        @pytest.mark.parametrize("i", range(60))
        def test_an_old_one(i): pytest.fail("as ever", pytrace=False)
        def test_mended(): assert TONIGHT
        def test_tonight(): assert not TONIGHT, "fresh trouble"
        """,
        "test_night.py",
    )
    night = "--cpu", "--retries", 0, "--series", "nightly", "test_night.py"
    cli.run(*night, code=1)
    cli.run(*night, "--env", "TONIGHT=1", code=1)
    page.open(save(cli, "report", "nightly"))
    text = page.see("fresh trouble", "as ever")
    assert text.index("fresh trouble") < text.index("as ever") and page.probe("isInView", "fresh trouble")
    page.click("Series")
    text = page.see("test_tonight", "test_mended", "test_an_old_one", without=["Unexpected passes"])
    assert text.index("test_tonight") < text.index("test_an_old_one")
    for name, heading in (("test_tonight", "new"), ("test_mended", "fixed"), ("test_an_old_one", "still failing")):
        assert heading in page.heading_over(name).lower()
    assert page.evaluate("shown('main svg[role=img]').length")
    assert sum(bool(re.search(r"\d\d-\d\d", head)) for head in page.evaluate("shown('thead th').map(nameOf)")) == 2
    assert_readable(page)


def test_parity_has_both_sides_of_each_test_and_a_search(cli, page):
    expected = 'skipped type="pytest.xfail"', "known on this card"
    a = import_results(cli, {"test_conv": ("failure", "wrong on the first"), "test_fft": None})
    b = import_results(cli, {"test_conv": ("skipped", "skipIfRocm"), "test_fft": expected})
    page.open(save(cli, "compare", a, b, "--parity"))
    assert re.search(r"(?s)failed.*wrong on the first.*skipped.*skipIfRocm", page.row("test_conv"))
    assert re.search(r"(?s)passed.*xfailed.*known on this card", page.row("test_fft"))
    assert_readable(page)
    page.fill("Search", "this card")
    page.see("test_fft", without=["test_conv"])
    page.open(page.url)
    page.see("test_fft", without=["test_conv"])


def test_googletest_has_its_stacks_and_a_cluster_its_finding_and_culprit(cli, page):
    program = shutil.copy(DOUBLES / "blas-test", cli.project.root)
    chosen = "--regex", r"Hard.Crashes|Order\.|Switch\."
    cli("run", "--cpu", "--name", "blas", "--gtest", program, "--retries", 0, *chosen, code=1)
    cli("diagnose", "blas", "--regex", "Victim")
    build = "[ $CAMPAIGN_REVISION = rocm-new ] || echo HSA_ENABLE_SDMA=0 >> $CAMPAIGN_ENV"
    versions = cli.project.put("versions", "rocm-old\nrocm-new\n")
    cli("culprit", "blas", "blas-test::Switch.NeedsNoSdma", "--versions", versions, "--build", build)
    cli("note", "blas", "--signature", "SDMA", "--owner", "runtime-team", "Seen since the upgrade")
    page.open(save(cli, "report", "blas"))
    page.click("Failures")
    page.click("SDMA")
    page.see("rocm-new", "runtime-team", "Seen since the upgrade", "Switch.NeedsNoSdma", without=["SIGSEGV"])
    page.click("Failures")
    page.click("spoiled")
    page.see("Order.Victim", "Order.Spoils", without=["SIGSEGV"])
    page.click("Failures")
    page.click("SIGSEGV")
    page.click("Hard.Crashes")
    page.see("last words", "launch_kernel", "TestBody", "--gtest_filter=Hard.Crashes")


def test_ctest_and_a_gpu_fault_in_one_report(cli, page):
    project = cli.project
    reset = f"echo '3,1,1,-;amdgpu 0000:01:00.0: GPU reset begin!' >> {cli.sysroot}/dev/kmsg; touch {project.root}/sick"
    project.put("cmake/CTestTestfile.cmake", 'add_test(solver sh -c "echo residual too large; exit 3")')
    project.put("faulty/CTestTestfile.cmake", f'add_test(resets sh -c "{reset}; exit 1")')
    cli("run", "--cpu", "--name", "solvers", "--ctest", "-C", "cmake", "--retries", 0, code=1)
    checks = "--smoke-command", f"test ! -e {project.root}/sick", "--recover-command", f"rm {project.root}/sick"
    cli("run", "--gpu-ids", 0, "--name", "faulty", "--ctest", "-C", "faulty", *checks, code=1)
    report = save(cli, "report", "solvers", "faulty")
    page.open(report)
    page.click("solvers")
    page.click("Tests")
    page.click("ctest::solver")
    page.see("residual too large", "ctest ")
    page.open(report)
    page.click("faulty")
    page.see("GPU fault")
    page.click("Tests")
    page.click("ctest::resets")
    page.see("GPU reset begin!", "not count")
    page.click("Timeline")
    assert_readable(page)


def test_the_live_page_follows_a_run_through_a_restart_of_the_daemon(cli, page):
    cli.project.tests(
        """
        def test_first(): pass
        def test_slow():
            print("warming up with", os.environ["API_TOKEN"], flush=True)
            gate("print")
            print("second epoch", flush=True)
            gate("fail")
            raise ArithmeticError("loss is not finite")
        def test_last(): gate("end")
        """,
        "test_live.py",
    )
    options = "--gpu-ids", 1, "--smoke-command", "true", "--retries", 0, "--env", f"API_TOKEN={SECRET}"
    cli.submit("--name", "tonight", *options, "test_live.py")
    with live_page(cli, "tonight") as url:
        page.open(url)
        page.see("test_slow", "1 of 3", "ETA")
        assert_readable(page)
        page.click("GPUs")
        page.see("gfx942", "healthy", "tonight", "test_slow")
        assert_readable(page)
        page.click("test_slow")
        page.see("warming up with")
        cli.project.open_gate("print")
        assert SECRET not in page.see("second epoch")

        page.click("Campaigns")
        assert "running" in page.row("tonight")
        page.click("tonight")
        page.see("test_slow")
        cli.project.open_gate("fail")
        page.see("loss is not finite", "test_last")
        cli("daemon", "stop")
        page.see("campaign daemon start", "loss is not finite")
        cli.project.open_gate("end")
        cli("daemon", "start")
        page.see("completed", without=["campaign daemon start"])
        page.click("Timeline")
        assert_readable(page)
    page.see("campaign web")


def test_the_live_page_says_when_the_cluster_that_it_shows_has_gone(cli, page):
    cli.project.tests("def test_mends(): assert os.environ.get('MENDED'), 'not yet'", "test_mends.py")
    campaign = cli.run("--cpu", "--retries", 0, "test_mends.py", code=1)
    with live_page(cli, campaign) as url:
        page.open(url)
        page.click("not yet")
        page.see("test_mends", "campaign diagnose")
        cli("wait", cli("rerun", campaign, "--env", "MENDED=1").stdout.strip())
        page.see("No test of this campaign fails with that signature", without=["test_mends"])
