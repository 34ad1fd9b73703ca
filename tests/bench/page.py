"""The benchmark of the report's page, in a browser, while a campaign of 400,000 tests runs."""

import statistics

import native
from browser import Browser, live_page
from harness import eventually
from measure import LONGEST, report, timed

TESTS, SLOW_TESTS, CLUSTERS = 400000, 6000, 10000
# What is typed into the search, and the line that the page then shows.
SEARCHES = {"an id": ("Runs/390001", "1 of 400,000 tests"), "a message": ("kernel jjjj", "1 of 400,000 tests")}


def start_campaign(cli):
    """One test in 20 fails. The last tests take 10 ms each, and this returns when they have begun."""
    cli.batch_mode = None
    cli.env.update(CASES=str(TESTS), FAIL_EVERY="20", FAILURE_KINDS=str(CLUSTERS))
    cli.env.update(PAUSE_FROM=str(TESTS - SLOW_TESTS), CASE_MICROSECONDS="10000")
    cli("submit", "--cpu", "--retries", 0, "--gtest", native.COMMAND[0], "--", native.COMMAND[1])
    eventually(lambda: cli.json("status")["progress"]["done"] > TESTS - SLOW_TESTS, LONGEST)


def first_screen_seconds(browser, url):
    def load():
        browser.open(url)
        browser.see(f"in {CLUSTERS:,} clusters", "Failures by signature")

    return timed(load)


def search_seconds(browser, url, words, expected):
    def search():
        browser.fill("Search", words)
        browser.see(expected)

    browser.open(url)
    browser.click("Tests")
    return timed(search)


def measure_live_page(browser, url):
    """Each of the five rounds loads the page anew, so that no answer comes from its memory."""
    seconds = statistics.median(first_screen_seconds(browser, url) for _ in range(5))
    report(f"page: the live page shows its first screen after {seconds:.2f} s", seconds < 1)
    for what, (words, expected) in SEARCHES.items():
        seconds = statistics.median(search_seconds(browser, url, words, expected) for _ in range(5))
        report(f"page: it answers a search for {what} after {seconds:.2f} s", seconds < 1)


def measure_file(cli):
    path = cli.scratch / "report.html"
    seconds = timed(cli, "report", "--format", "html", "-o", path, seconds=LONGEST)
    megabytes = path.stat().st_size / 1e6
    report(f"page: the file has {megabytes:.1f} MB, and takes {seconds:.0f} s", megabytes < 15)


def page(cli):
    start_campaign(cli)
    browser = Browser(cli.scratch)
    try:
        with live_page(cli, 1) as url:
            measure_live_page(browser, url)
    finally:
        browser.close()
    assert cli.json("status")["state"] == "running"
    cli("wait", code=1, seconds=LONGEST)
    measure_file(cli)
