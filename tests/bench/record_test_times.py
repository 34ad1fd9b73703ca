"""usage: record_test_times.py test-times.json JOB OTHER-JOB > FILE

For backtest.c: one job of PyTorch's CI as a campaign, with another job's times as its durations. The published times
are of whole files, so each file is one test. record_durations.py describes the lines.
"""

import json
import sys
from pathlib import Path

times = json.loads(Path(sys.argv[1]).read_text())
job, other = (times[name]["default"] for name in sys.argv[2:4])
print(f"# {sys.argv[2]}, with the durations of {sys.argv[3]}")
for number, (file, seconds) in enumerate(job.items()):
    print(number, f"{1000 * seconds:.0f}" + (f"/{1000 * other[file]:.0f}" if file in other else ""))
