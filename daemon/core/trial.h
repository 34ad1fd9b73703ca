/* trial.h - how a trial ended whose one process had to run some earlier tests, and then the test in question. */
#pragma once

#include "daemon/core/ledger.h"

enum trial_ending {
	TRIAL_HAS_VERDICT,
	TRIAL_DISTURBED, /* A pause, a window or a restart ended it, so it is simply tried again. */
	TRIAL_BROKE,     /* Its process ended before it reached the test. */
	TRIAL_TOO_LONG,  /* It does not fit into the longest window. */
	TRIAL_NO_TEST,   /* The test was not collected. */
};

struct trial_facts {
	struct judged last; /* The verdict of the test in question, which is pending if it has none. */
	int processes;      /* How many processes ran a test. */
	enum cause cut_by;  /* Why the first of them was told to end, if it was. */
	bool had_whole_window;
};

enum trial_ending trial_judge(const struct trial_facts *facts);

/* In words for the user, why a trial that ended in this way gave no verdict. */
const char *trial_obstacle(enum trial_ending ending);
