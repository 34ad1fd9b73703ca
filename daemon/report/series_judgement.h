/*
 * series_judgement.h - the judgement of a campaign in a series.
 *
 * It has two parts. The news is what differs from the last night that completed. The regressions are the tests that
 * passed in any earlier night, and have failed or been lost since.
 */
#pragma once

#include "daemon/report/series_history.h"

/* A zeroed one is empty. */
struct night {
	long campaign;
	struct series_history history;
	struct diff_side baseline, results;
	struct diff diff;
	struct test_standing *standings; /* By the numbers of the history's tests. */
	char *fail_on;
	bool is_unprepared; /* Its preparation failed or has not ended, so it has tested nothing. */
};

/*
 * False if the campaign is in no series. `is_completing` counts run 1 as completed, which it is not called until its
 * judgement is stored. This reads every result, so it belongs in a thread.
 */
bool night_read(struct night *night, struct store *store, struct scope scope, bool is_completing);
void night_drop(struct night *night);

/* As baseline_of_diff, with `fail_on`, `red`, `regressions` and `accepted`. */
cJSON *night_describe(const struct night *night);

/* night_read and night_describe in one; NULL if the campaign is in no series. */
cJSON *night_judge(struct store *store, struct scope scope);

/* The few figures of that description that a status has as `series`. */
cJSON *night_abridge(const struct night *night, const cJSON *judgement);

/* Those figures as they are stored, with the name of the series; NULL if the campaign is in none. */
cJSON *night_in_brief(struct store *store, const cJSON *campaign);
void night_store_brief(struct store *store, const struct night *night, const cJSON *brief);

/*
 * Appends the numbers and the ids of the tests that make the night red and lie under one of `names`, or of all such
 * tests if there are no names. Fails if a name stands for none.
 */
int night_choose_red(const struct night *night, const struct strv *names, cJSON *numbers, cJSON *nodeids,
		     struct err *e);
