/*
 * series_history.h - how each test of a series has fared, night by night.
 *
 * The series numbers its tests, and each night has a letter, its mark, for each of them. A night's marks depend on
 * that night alone, so a rerun, a correction or an invalidation replaces them without touching the others. They are a
 * few bytes, and stay when the night is removed. Which tests keep the series red is not stored: it follows from
 * replaying the marks and the acceptances in order.
 *
 * A history is read and worked on in a thread. The loop then saves what has changed.
 */
#pragma once

#include "daemon/report/diff.h"
#include "daemon/store/series_results.h"

struct series_history {
	char *name;
	struct diff_side tests; /* A test's number is its position here. Only ids and `is_outside` are set. */
	size_t saved_tests;
	struct string_index masked; /* The positions of tests whose ids are stored masked, by digest. */

	struct night_row *nights;
	size_t night_count;
	struct acceptance_row *acceptances;
	size_t acceptance_count;

	/* The nights whose marks have changed, and are not saved yet. */
	struct unsaved_night {
		long campaign;
		char *signatures;
	} * unsaved;
	size_t unsaved_count;
};

void series_history_read(struct series_history *history, struct store *store, const char *name);
void series_history_drop(struct series_history *history);

/* Saves a little of what has changed, and returns whether there is more. */
bool series_history_save_some(struct series_history *history, struct store *store);

/* Returns NULL if the series has no such night. */
struct night_row *series_history_night(const struct series_history *history, long campaign);

/* Makes the night's marks from its results, adding the night if need be. Pointers to nights become invalid. */
void series_history_mark(struct series_history *history, long campaign, const struct diff_side *results,
			 bool is_baseline);

/*
 * Gives each test that is `not_run` in a night's results its outcome from the last earlier night that ran it. A known
 * failure would otherwise be new each time that it gets its turn.
 */
void series_history_fill_in(const struct series_history *history, struct store *store, struct diff_side *results);

/* Returns a night's mark for each test of the history, by number. The caller frees them. */
char *series_history_marks(const struct series_history *history, const struct night_row *night);

/* The marks for "gone" and "not collected" give OUTCOME_UNKNOWN. */
enum outcome outcome_of_mark(char mark);

/* Rebuilds a night's results from its marks. They have no messages. */
void series_history_results(const struct series_history *history, struct store *store, long campaign,
			    struct diff_side *results);

/* What the marks and acceptances up to some night say about a test. */
struct test_state {
	long passed_in; /* The last night in which it passed, or 0. */
	long since;     /* The first night after that in which it failed or was lost; 0 if it has not regressed. */
	char mark;      /* From the last night in which it was not pending, excluded or not_run. */
	const struct acceptance_row *acceptance;
};

/* Returns a state for each test of the history, by number. The caller frees the array. */
struct test_state *series_history_replay(const struct series_history *history, long last_night);

/* The name of its outcome, or "gone" or "not collected". */
const char *test_state_outcome(const struct test_state *state);

/* Both are true of a test whose file cannot be collected. */
bool test_state_fails(const struct test_state *state);
bool test_state_is_lost(const struct test_state *state);
