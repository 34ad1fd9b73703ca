/* repro_script.h - a run's repro command as a script for another machine, which has a checkout and no campaignd. */
#pragma once

#include "daemon/report/local_paths.h"

struct repro_request {
	const struct strv *nodeids; /* They run in one process, and the last is the one that fails. */
	const char *failure;        /* What that test printed about its failure. */
	double hang_limit;          /* It hung for this many seconds; or 0. */
};

struct repro_script {
	char *text;
	struct strv left_out; /* The variables that it does not set, because their values are true only here. */
	struct strv local; /* NAME=VALUE for those, and for the ones by which it finds a file outside the checkout. */
};

/* It takes the variables out of `run`, so that cannot make another command afterwards. */
struct repro_script repro_script_make(struct repro_source *run, const struct local_paths *paths,
				      struct repro_request request);
void repro_script_drop(struct repro_script *script);
