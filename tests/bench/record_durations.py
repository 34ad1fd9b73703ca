"""usage: campaign export ID | record_durations.py 'What it was' [OTHER-EXPORT] > recorded/NAME.txt

For backtest.c, from a run on one slot. A line is a suite's number and then one class, in milliseconds: N is a test,
N/M a test that took M in the other export, sN the wait for a new process, and rN an attempt that brought no verdict.
Suites that did not finish are left out.
"""

import itertools
import json
import sys
from collections import Counter
from datetime import datetime
from pathlib import Path

rows = [json.loads(line) for line in sys.stdin]
others = [json.loads(line) for path in sys.argv[2:] for line in Path(path).read_text().splitlines()]
elsewhere = {row["nodeid"]: row["duration"] for row in others if row["type"] == "result"}
done = {row["nodeid"] for row in rows if row["type"] == "result" and row["outcome"] != "pending"}
unfinished = {row["nodeid"].split("::")[0] for row in rows if "nodeid" in row and row["nodeid"] not in done}
attempts = [row for row in rows if row["type"] == "attempt" and row["batch"] and row["started"]]
attempts.sort(key=lambda row: row["id"])
left, suites, ended, batch = Counter(row["nodeid"] for row in attempts), {}, None, None
for row in attempts:
    began = datetime.fromisoformat(row["started"].replace("Z", "+00:00")).timestamp()
    wait = 0 if ended is None else max(0, began - ended)
    ended = began + (row["duration"] or 0)
    left[row["nodeid"]] -= 1
    is_first, batch = row["batch"] != batch, row["batch"]
    # An export does not say how long the first process took to start.
    words = [f"s{1000 * wait:.0f}"] if is_first and suites else []
    words.append(f"{'r' if left[row['nodeid']] else ''}{1000 * (ended - began + (0 if is_first else wait)):.0f}")
    if not left[row["nodeid"]] and elsewhere.get(row["nodeid"]) is not None:
        words[-1] += f"/{1000 * elsewhere[row['nodeid']]:.1f}"
    suites.setdefault(row["nodeid"].split("::")[0], []).append((row["nodeid"].rsplit("::", 1)[0], " ".join(words)))

print(f"# {sys.argv[1]}")
for number, file in enumerate(file for file in suites if file not in unfinished):
    print(f"# {file}")
    for _, members in itertools.groupby(suites[file], key=lambda member: member[0]):
        print(number, *(words for _, words in members))
