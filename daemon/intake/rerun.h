/* rerun.h - choosing the nodes of a later run from what the campaign has recorded. */
#pragma once

#include "daemon/store/store.h"

struct rerun {
	const cJSON *params;
	long campaign;
	const char *home, *dir;
	/* Filled in. */
	struct strv *nodeids;
	cJSON *warnings;
	double *failure_rate;
};
int rerun_choose(const struct rerun *rerun, struct store *reader, struct err *e);

/* The nodes that ran before the victim, and then the victim. Sets base->run to the run in which it failed. */
int bisection_choose(const cJSON *params, struct scope *base, struct store *reader, struct strv *nodeids,
		     struct err *e);
