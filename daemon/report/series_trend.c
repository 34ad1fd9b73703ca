#include "daemon/report/series_trend.h"

enum { MOST_NIGHTS = 30 };

/* The tests are listed in this order. The first three are those of enum change_kind. */
enum { LIST_FIXED = CHANGE_NONE, LIST_STILL_FAILING, LIST_OTHER, LIST_COUNT };

static const char *list_name(int list)
{
	static const char *const names[] = { "fixed", "still_failing", "other" };

	return list < CHANGE_NONE ? CHANGE_NAMES[list] : names[list - CHANGE_NONE];
}

/* What the nights so far say about one test. */
struct course {
	char marks[MOST_NIGHTS + 1];           /* One for each night that is shown. */
	bool failed_in_baseline;               /* The baseline is that of the next night. */
	bool has_failed, has_passed, has_skip; /* These are about the nights that are shown. */
	const struct night_row *failing_since;
	const struct diff_pair *tonight;
};

struct night_counts {
	long total, passed, skipped, unresolved, new_failures, fixed, still_failing;
};

static void count_test(struct night_counts *counts, const struct course *course, enum outcome outcome, bool is_outside)
{
	if (outcome_is_unresolved(outcome)) {
		counts->new_failures += !course->failed_in_baseline;
		counts->still_failing += course->failed_in_baseline;
	}
	if (is_outside)
		return;
	counts->total += outcome_is_verdict(outcome) || outcome == OUTCOME_NOT_RUN;
	counts->passed += outcome == OUTCOME_PASSED;
	counts->skipped += outcome == OUTCOME_SKIPPED;
	counts->unresolved += outcome_is_unresolved(outcome);
	counts->fixed += outcome == OUTCOME_PASSED && course->failed_in_baseline;
}

static void advance(struct course *course, const struct night_row *night, enum outcome outcome)
{
	bool fails = outcome_is_unresolved(outcome);

	if (fails && !course->failing_since)
		course->failing_since = night;
	if (night->is_baseline && outcome != OUTCOME_NOT_RUN)
		course->failed_in_baseline = fails;
	if (!fails && (outcome_is_verdict(outcome) || (night->is_baseline && !course->failed_in_baseline)))
		course->failing_since = NULL;
}

static void show_mark(struct course *course, char mark)
{
	enum outcome outcome = outcome_of_mark(mark);

	course->marks[strlen(course->marks)] = mark;
	course->has_failed |= outcome_is_unresolved(outcome);
	course->has_passed |= outcome == OUTCOME_PASSED;
	course->has_skip |= outcome == OUTCOME_SKIPPED || outcome == OUTCOME_XFAILED;
}

static void add_night(cJSON *nights, const struct night_row *night, struct night_counts counts)
{
	cJSON *shown = json_push_object(nights);

	json_set_int(shown, "id", night->campaign);
	json_set_time(shown, "began", night->began);
	json_set_bool(shown, "is_baseline", night->is_baseline);
	json_set_bool(shown, "is_removed", night->is_removed);
	json_set_int(shown, "total", counts.total);
	json_set_int(shown, "passed", counts.passed);
	json_set_int(shown, "skipped", counts.skipped);
	json_set_int(shown, "unresolved", counts.unresolved);
	json_set_int(shown, "new", counts.new_failures);
	json_set_int(shown, "fixed", counts.fixed);
	json_set_int(shown, "still_failing", counts.still_failing);
}

/* The nights that are too old to be shown are replayed too, since a failure may have begun in one of them. */
static void replay(const struct night *last, struct course *courses, cJSON *nights)
{
	const struct series_history *history = &last->history;
	size_t left = 0;

	ARRAY_EACH(night, history->nights, history->night_count)
		left += night->marks && night->campaign <= last->campaign;
	ARRAY_EACH(night, history->nights, history->night_count) {
		if (!night->marks || night->campaign > last->campaign)
			continue;
		SCOPED(str) char *marks = series_history_marks(history, night);
		struct night_counts counts = { 0 };
		bool is_shown = left-- <= MOST_NIGHTS;

		for (size_t number = 0; number < history->tests.count; number++) {
			enum outcome outcome = outcome_of_mark(marks[number]);

			count_test(&counts, &courses[number], outcome, history->tests.tests[number].is_outside);
			advance(&courses[number], night, outcome);
			if (is_shown)
				show_mark(&courses[number], marks[number]);
		}
		if (is_shown)
			add_night(nights, night, counts);
	}
}

/* Returns LIST_COUNT for a test of which there is nothing to tell. */
static int list_of(const struct night *night, const struct course *course, const struct test_state *state)
{
	const struct diff_pair *pair = course->tonight;
	enum change_kind change = pair ? diff_change_of(&night->diff, pair) : CHANGE_NONE;

	if (change != CHANGE_NONE)
		return (int)change;
	if (pair && diff_fails(pair->b))
		return LIST_STILL_FAILING;
	if (pair && diff_fails(pair->a) && diff_has_outcome(pair->b, OUTCOME_PASSED))
		return LIST_FIXED;
	bool is_regression = state->since && !state->acceptance;

	return is_regression || course->has_failed || (course->has_passed && course->has_skip) ? LIST_OTHER
											       : LIST_COUNT;
}

static void add_test(cJSON *tests, const struct night *night, size_t number, const struct course *course, int list)
{
	const struct diff_test *known = &night->history.tests.tests[number];
	const struct diff_test *now = course->tonight ? course->tonight->b : NULL;
	const struct test_state *state = &night->states[number];
	const struct night_row *since = course->failing_since;
	SCOPED(str) char *message = now && now->message ? text_excerpt(now->message) : NULL;
	cJSON *shown = json_push_object(tests);

	since = since ? since : series_history_night(&night->history, state->since);
	json_set_str(shown, "nodeid", now ? now->nodeid : known->nodeid);
	json_set_str(shown, "change", list_name(list));
	json_set_str(shown, "outcome",
		     now                 ? outcome_name(now->outcome)
		     : known->is_outside ? "gone"
					 : test_state_outcome(state));
	json_set_str(shown, "message", message);
	json_set_num(shown, "since", since ? (double)since->campaign : NAN);
	json_set_time(shown, "since_time", since ? since->began : 0);
	json_set_bool(shown, "is_regression", state->since && !state->acceptance);
	json_set_bool(shown, "is_accepted", state->acceptance);
	json_set_bool(shown, "is_outside", known->is_outside);
	json_set_str(shown, "history", course->marks);
}

cJSON *night_trend(const struct night *night)
{
	const struct diff_side *known = &night->history.tests;
	SCOPED(mem) struct course *courses = xcalloc(known->count + 1, sizeof *courses);
	long baseline = night->baseline.scope.campaign;
	cJSON *trend = cJSON_CreateObject();

	json_set_str(trend, "name", night->history.name);
	json_set_num(trend, "baseline", baseline ? (double)baseline : NAN);
	cJSON *counts = json_object_at(trend, "counts");

	replay(night, courses, json_array_at(trend, "nights"));
	ARRAY_EACH(pair, night->diff.pairs, night->diff.count) {
		const struct diff_test *test = diff_side_find(known, diff_nodeid(pair));

		if (test)
			courses[test - known->tests].tonight = pair;
	}
	cJSON *tests = json_array_at(trend, "tests");

	for (int list = 0; list < LIST_COUNT; list++) {
		long count = 0;

		for (size_t number = 0; number < known->count; number++) {
			if (list_of(night, &courses[number], &night->states[number]) != list)
				continue;
			add_test(tests, night, number, &courses[number], list);
			count++;
		}
		if (list != LIST_OTHER)
			json_set_int(counts, list_name(list), count);
	}
	return trend;
}

cJSON *series_trend(struct store *store, struct scope scope)
{
	SCOPED(night) struct night night = { 0 };

	return night_read(&night, store, scope, false) ? night_trend(&night) : NULL;
}
