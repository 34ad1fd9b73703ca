/* series_results.h - what a series remembers of its nights, even of removed ones. See schema_3.sql. */
#pragma once

#include "daemon/store/store.h"

struct night_row {
	long campaign, changes;
	double began;
	bool is_removed, is_baseline;
	bool is_due; /* Something has happened that its marks may not show yet. */
	char *marks; /* NULL if it has never been judged. */
};

struct acceptance_row {
	long night;
	double time;
	char *reason;
	cJSON *tests;
};

struct series_test_row {
	const char *nodeid, *digest;
	bool is_outside;
};

/* These two give an array, oldest first. The caller frees it and what its rows point to. */
struct night_row *store_night_rows(struct store *store, const char *series, size_t *count);
struct acceptance_row *store_acceptances(struct store *store, const char *series, size_t *count);

/* Visits the tests in the order of their numbers. A row is valid only during its visit. */
void store_each_series_test(struct store *store, const char *series,
			    void (*visit)(void *context, const struct series_test_row *row), void *context);
void store_add_series_test(struct store *store, const char *series, long number, const struct series_test_row *row);

/* Returns the name of the campaign's series, even if the campaign is removed, or NULL. The caller frees it. */
char *store_series_of_night(struct store *store, long campaign);

/* Returns NULL once they have been dropped, because the night can be no baseline any more. */
cJSON *store_night_signatures(struct store *store, long campaign);

/* Returns the commits that a removed night tested, in the form of a fingerprint; or NULL. */
cJSON *store_night_commits(struct store *store, long campaign);

/* `signatures` is JSON text. */
void store_put_night(struct store *store, const char *series, const struct night_row *night, const char *signatures);

/* Notes that the night's judgement has taken in `changes`. That makes the judgements of later nights due. */
void store_set_night_judged(struct store *store, long campaign, long changes, long regressions, long red_since);

void store_mark_night_due(struct store *store, long campaign);

/* It makes the judgement of its night due. */
void store_add_acceptance(struct store *store, const char *series, const struct acceptance_row *acceptance);

/* Returns the oldest night whose judgement is due, in the series of `campaign` or with 0 in any series; or 0. */
long store_night_to_judge(struct store *store, long campaign);

/* Returns the newest night of the series that has ended or halted, even if it is removed; or 0. */
long store_newest_night_at_rest(struct store *store, const char *series);

/* Returns `regressions`, `red_since` and `red_since_time` as of that night, or NULL if there is none. */
cJSON *store_series_standing(struct store *store, const char *series);
