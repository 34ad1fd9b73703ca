/* bundle_run.h - starting the run that tries a bundle's test with the libraries' logging on, and then its repro.sh. */
#pragma once

#include "daemon/service/service.h"

/* All of it is copied. */
struct bundle_order {
	struct scope failed_in;   /* The run, and not the latest view, that has the test's verdict. */
	const struct strv *tests; /* Those that must run before it in its process, if any, and then the test. */
	bool may_break_gpu;       /* The user has named the test, so it runs even if it has broken a GPU or a host. */
	const struct strv *env;   /* The client's, which only an imported campaign needs; or NULL. */
	const char *cwd;          /* The same. */

	/*
	 * The text of repro.sh, which `sh` runs in the campaign's folder. Its environment has little more than HOME,
	 * LD_LIBRARY_PATH, the campaign's PATH with the interpreter's folder first, that interpreter in PYTHON, and the
	 * masks of the GPUs that it was granted. So it must not set such a mask (*_VISIBLE_DEVICES) itself.
	 */
	const char *script;
	const struct strv *script_env; /* What it leaves to its reader and needs here, as NAME=VALUE; or NULL. */
};

/*
 * The answer is that of start_run, with the number of the new `run`. That run queues, shows its progress, halts and is
 * cancelled like any other. Once it has_come_to_rest, triage/bundle_trials.h reads what came of it. A failure, at once
 * or through the caller, says why nothing can run; a bundle is still of use then.
 */
int bundle_run_start(const struct bundle_order *order, struct caller caller, struct err *e);
