"""The benchmark of the report's page, at 400,000 tests."""

import statistics

import native
from harness import eventually, write_junit
from measure import LONGEST, report, timed

TESTS, CLUSTERS = 400000, 10000
QUERIES = {
    "the overview": {"ask": "overview"},
    "a search for an id": {"ask": "tests", "words": "test_399999"},
    "a search for a message": {"ask": "tests", "words": "kernel jjjj"},
}


def failure(index):
    """One test in 20 fails, and two share a cluster. A signature drops digits, so these are spelled as letters."""
    name = "".join(chr(ord("a") + int(digit)) for digit in str(index // 20 % CLUSTERS))
    message = f"RuntimeError: no kernel {name} for size {index}"
    return "" if index % 20 else f'<failure message="{message}">in test_{index}\n{message}</failure>'


def page(cli):
    def ask(query):
        answer = cli.call("page", campaign="1", **query)["result"]
        assert answer["clusters"]["total"] == CLUSTERS if query["ask"] == "overview" else answer["matches"]

    cli("import", write_junit(cli.scratch / "r.xml", TESTS, failure), seconds=LONGEST)
    path = cli.scratch / "report.html"
    seconds = timed(cli, "report", 1, "--format", "html", "-o", path, seconds=LONGEST)
    megabytes = path.stat().st_size / 1e6
    report(f"page: the file has {megabytes:.1f} MB, and takes {seconds:.0f} s", megabytes < 15)

    cli.batch_mode = None
    cli.env.update(CASES="20000", CASE_MICROSECONDS="10000")
    cli("submit", "--cpu", "--gtest", native.COMMAND[0], "--", native.COMMAND[1])
    eventually(lambda: cli.json("status", 2)["counts"]["passed"])
    for name, query in QUERIES.items():
        seconds = statistics.median(timed(ask, query) for _ in range(5))
        report(f"page: {name} takes {seconds:.2f} s during a run", seconds < 1)
    cli("cancel", 2)
