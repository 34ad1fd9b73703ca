/* trial.h - what a trial showed. It is one process that runs some nodes, and last the one in question. */
#pragma once

#include "daemon/core/ledger.h"

enum trial_ending {
	TRIAL_PASSED,
	TRIAL_FAILED,
	TRIAL_DISTURBED, /* from outside, so it is simply tried again */
	TRIAL_BROKE,     /* its process ended early */
	TRIAL_TOO_LONG,  /* for the longest window */
	TRIAL_NO_NODE,
};

struct trial_facts {
	struct judged last; /* the verdict of the node in question; pending if it has none */
	int processes;      /* that ran a node */
	enum cause cut_by;  /* why its process was told to end, if it was */
	bool had_whole_window;
};

enum trial_ending trial_judge(const struct trial_facts *facts);

/* In words for the user, why a trial that ended in this way gave no verdict. */
const char *trial_obstacle(enum trial_ending ending);
