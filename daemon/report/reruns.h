/* reruns.h - what each rerun changed, test by test. */
#pragma once

#include "daemon/report/report.h"

/*
 * Compares a run with the verdicts that earlier runs had left, without regard to corrections. The lists `regressed`,
 * `changed`, `fixed` and `now_skipped` have each test's `nodeid`, and its result before as `a` and in the run as `b`.
 * `still_failing` is a count. Returns NULL for run 1, and for a run that is left out of the latest view.
 */
cJSON *rerun_changes(struct store *store, struct scope run, struct signer *signer);

/*
 * Returns the campaign's notes on signatures that some tests had until a rerun, each with those tests as `nodeids` and
 * with `earlier` set. A report on a single run has none.
 */
cJSON *notes_on_earlier_failures(const struct report_source *source);
