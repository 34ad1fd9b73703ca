/* ctest_run.h - following one ctest that runs tests, and telling the worker what becomes of those that are leased. */
#pragma once

#include "daemon/framework/native/channel.h"
#include "daemon/framework/native/ctest.h"

/* What a run is to do about one entry, and how far that has got. */
struct part {
	bool is_selected; /* ctest is asked for it; it adds fixtures by itself */
	bool is_leased;   /* the entry or some of its cases, and they have not begun */
	bool has_started, has_ended;
};

struct ctest_run {
	const cJSON *job;
	const struct listing *listing;
	struct part *parts; /* one for each entry */

	/* An earlier ctest was cut short, and this one only runs the clean-ups that it owed, whose verdicts nobody
	 * gets. */
	bool only_cleans_up;

	/* The rest says how it went. */
	bool was_cut_short;      /* by a stop, or by a signal */
	bool has_reached_a_test; /* ctest got past its own start */
	bool has_failures;
	char *last_words;
};

void ctest_run(struct ctest_run *run);

/* The next lease of the entry, or of one of its cases; or NULL. */
const struct lease *ctest_find_lease(const cJSON *job, const struct entry *entry);

/* Reports the test as an error. */
void ctest_report_unrun(const struct lease *lease, const char *explanation);
