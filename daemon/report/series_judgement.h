/*
 * series_judgement.h - judges a night, which is one campaign of a series.
 *
 * The judgement has two parts. The changes are what differs from the baseline, the last night that completed. The
 * regressions are the tests that passed in any earlier night, and have failed or been lost since.
 */
#pragma once

#include "daemon/report/series_history.h"

/* A zeroed one is empty. */
struct night {
	long campaign;
	struct series_history history;
	struct diff_side baseline, results;
	struct diff diff;
	struct test_state *states; /* By the numbers of the history's tests. */
	char *fail_on;
	bool is_unprepared; /* Its preparation failed or has not ended, so it has tested nothing. */
};

/*
 * Returns false if the campaign is in no series. A run is not marked as completed until its judgement is stored, so
 * `is_completing` says that run 1 is about to be. This reads every result, so it belongs in a thread.
 */
bool night_read(struct night *night, struct store *store, struct scope scope, bool is_completing);
void night_drop(struct night *night);

/* Returns what baseline_of_diff does, with `fail_on`, `red`, `regressions` and `accepted`. */
cJSON *night_describe(const struct night *night);

/* night_read and night_describe in one; NULL if the campaign is in no series. */
cJSON *night_judge(struct store *store, struct scope scope);

/* Reduces that description to the few figures that a status has as `series`. */
cJSON *night_summary(const struct night *night, const cJSON *judgement);

/* These read and store those figures. Reading adds the series' name, and gives NULL if the campaign is in none. */
cJSON *night_stored_summary(struct store *store, const cJSON *campaign);
void night_store_summary(struct store *store, const struct night *night, const cJSON *brief);

/*
 * Appends the numbers and the ids of the tests that make the night red and lie under one of `names`, or of all such
 * tests if there are no names. Fails if a name stands for none.
 */
int night_choose_red(const struct night *night, const struct strv *names, cJSON *numbers, cJSON *nodeids,
		     struct err *e);
