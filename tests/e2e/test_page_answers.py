"""What the page is told: the method `page`, and the same answers packed into a file."""

import base64
import json
import random
import re
import zlib

from harness import write_junit


def parts_of(page):
    packed = re.findall(r'data-part="([^"]+)">([^<]*)<', page)
    return {name: json.loads(zlib.decompress(base64.b64decode(text))) for name, text in packed}


def details_in(parts):
    return {test["nodeid"]: test for name, part in parts.items() if "/details/" in name for test in part}


def test_the_file_and_the_socket_give_the_same_answers_without_secrets(cli, project):
    def ask(what, **query):
        return cli.call("page", ask=what, campaign="2", **query)["result"]

    def found(**query):
        return [row["nodeid"].split("::")[1] for row in ask("tests", **query)["rows"]]

    assert cli("list") and cli.call("page", ask="campaigns")["result"]["campaigns"] == []
    secret = cli.env["MY_TOKEN"] = "hunterhunterhunter"
    project.tests("""
        LATER = os.environ.get("LATER")
        def test_known(): raise ValueError("no kernel\\nfor Bfloat")
        def test_passes(): pass
        @pytest.mark.parametrize("word", [os.environ["MY_TOKEN"]])
        def test_breaks(word):
            print("printed", word)
            if LATER: raise OSError(word)
        def test_skips(): pytest.skip("needs bfloat")
    """)
    cli.run("--retries", 0, "--series", "nightly", code=None)
    cli.run("--retries", 0, "--series", "nightly", "--env", "LATER=1", code=1)
    cli("note", 2, "--signature", "ValueError", "--owner", "blas", "It is *known*")

    breaks = "test_breaks[***]"
    assert found() == [breaks, "test_known", "test_passes", "test_skips"]
    assert found(words="BFLOAT test_a") == ["test_known", "test_skips"]
    assert found(outcome="new") == found(words=breaks) == found(cluster="OSError: ***") == [breaks]
    assert found(offset=2, limit=1, file="test_a.py") == ["test_passes"] and not found(file="other.py")
    assert [row["owner"] for row in ask("clusters")["rows"]] == [None, "blas"]
    assert "no such test" in cli.call("page", ask="test", campaign="2", test="x")["error"]["message"]
    assert "needs a campaign" in cli.call("page", ask="overview")["error"]["message"]

    page = cli("report", 2, "--format", "html").stdout
    parts = parts_of(page)
    assert secret not in page + json.dumps(parts)
    assert [parts["2/overview"]["news"][kind] for kind in ("new", "known", "fixed")] == [1, 1, 0]
    for what in ("overview", "files", "series", "reruns", "runs", "report"):
        assert parts[f"2/{what}"] == ask(what)
    assert parts["2/clusters"] == [ask("cluster", signature=row["signature"]) for row in ask("clusters")["rows"]]
    details = details_in(parts)
    assert len(details) == 2 and all(test == ask("test", test=nodeid) for nodeid, test in details.items())
    assert "printed ***" in details[f"test_a.py::{breaks}"]["attempts"][0]["output"]


def test_a_file_has_the_details_of_every_failure_of_each_campaign(cli):
    failure = f'<failure message="x">{"a line of the traceback " * 100}</failure>'
    for count in (300, 2):
        cli("import", write_junit(cli.scratch / "a.xml", count, lambda _: failure))
    parts = parts_of(cli("report", 1, 2, "--format", "html").stdout)
    assert [campaign["key"] for campaign in parts["campaigns"]["campaigns"]] == ["1", "2"]
    assert "1/details/2" in parts and parts["1/overview"]["left_out"] is None
    for nodeid, *_, details, _, _ in parts["1/tests"]:
        assert nodeid in [test["nodeid"] for test in parts[f"1/details/{details}"]]
    assert (len(parts["1/tests"]), len(parts["2/tests"])) == (300, 2)


def test_a_full_file_keeps_an_example_of_each_cluster_and_says_what_it_left_out(cli):
    def failure(index):
        noise = base64.encodebytes(random.Random(index).randbytes(6000)).decode()
        return f'<failure message="{"rare" if index == 299 else "common"}">{noise}</failure>'

    cli("import", write_junit(cli.scratch / "a.xml", 300, failure))
    for _ in range(31):  # With 32 campaigns in the file, each has room for 1 MB.
        cli("import", write_junit(cli.scratch / "a.xml", 1))
    page = cli("report", *range(1, 33), "--format", "html").stdout
    parts = parts_of(page)
    kept = details_in(parts)
    assert 1e6 < len(page) < 2e6 and len(parts["1/tests"]) == 300
    assert {test["signature"] for test in kept.values()} == {"common", "rare"}
    assert f"of {300 - len(kept)} of the 300 failures" in parts["1/overview"]["left_out"]
