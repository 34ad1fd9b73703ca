#include "daemon/report/series_judgement.h"

#include "daemon/framework/pytest/nodeid.h"
#include "daemon/loop/masking.h"
#include "daemon/report/baseline.h"
#include "daemon/store/runs.h"
#include "daemon/store/view.h"
#include "proto/options.h"

enum { EXAMPLES = 10 };

static struct scope view_of(long campaign)
{
	return (struct scope){ .campaign = campaign, .run = LATEST_VIEW };
}

static struct scope first_run_of(long campaign)
{
	return (struct scope){ .campaign = campaign, .run = 1 };
}

/* A night stores its fingerprint when it begins to test, so one without it has not got past its preparation. */
static bool is_prepared(struct store *store, long campaign)
{
	SCOPED(json) cJSON *fingerprint = store_document(store, first_run_of(campaign), "fingerprint");

	return fingerprint;
}

static void read_and_mark(struct series_history *history, struct store *store, struct scope scope, bool is_completing,
			  struct diff_side *results)
{
	SCOPED(json) cJSON *first = store_run(store, first_run_of(scope.campaign));
	bool counts = is_prepared(store, scope.campaign) && !json_str(first, "invalid_reason") &&
		      json_str(first, "manifest_sha256");
	bool is_completed = is_completing || str_equal(json_str(first, "state"), "completed");

	/* Reruns may have made up for all that a cancelled night left out. */
	if (str_equal(json_str(first, "state"), "cancelled") && !store_tally(store, scope).nodes[OUTCOME_PENDING])
		is_completed = store_view_has_reruns(store, scope.campaign);
	diff_side_read(results, store, scope, NULL);
	results->has_all &= counts;
	series_history_mark(history, scope.campaign, results, counts && is_completed);
}

static void add_listed(struct diff_side *side, const cJSON *nodeids, enum outcome outcome)
{
	JSON_EACH(nodeid, nodeids)
		if (cJSON_IsString(nodeid) && !string_index_get(&side->positions, nodeid->valuestring))
			diff_side_add(side,
				      (struct diff_test){ .nodeid = xstrdup(nodeid->valuestring), .outcome = outcome });
}

/*
 * Version 1.1 kept nothing of a removed night but the judgement of the night after it. That says which tests failed
 * in the removed one. Those that it calls new are taken to have passed there, though some may not have existed.
 */
static void recover_removed_baseline(struct series_history *history, struct store *store, long campaign)
{
	SCOPED(json) cJSON *judgement = store_document(store, view_of(campaign), "judgement");
	SCOPED(diff_side) struct diff_side removed = { 0 };
	SCOPED(diff_side) struct diff_side after = { 0 };
	long baseline = json_int(judgement, "campaign", 0);

	if (!baseline || series_history_night(history, baseline))
		return;
	JSON_EACH(change, json_get(judgement, "changes"))
		diff_side_add(&removed, (struct diff_test){ .nodeid = xstrdup(str_or(json_str(change, "nodeid"), "?")),
							    .outcome = OUTCOME_FAILED,
							    .signature = xstrdup(json_str(change, "a")) });
	add_listed(&removed, json_get(judgement, "known_failures"), OUTCOME_FAILED);
	add_listed(&removed, json_get(judgement, "unexpected_passes"), OUTCOME_FAILED);
	add_listed(&removed, json_get(judgement, "new_failures"), OUTCOME_PASSED);
	add_listed(&removed, json_get(judgement, "lost"), OUTCOME_PASSED);
	diff_side_read(&after, store, view_of(campaign), NULL);
	ARRAY_EACH(test, after.tests, after.count) {
		if (test->is_outside && !json_count(judgement, "new_session_failures"))
			diff_side_add(&removed, (struct diff_test){ .nodeid = xstrdup(test->nodeid),
								    .outcome = test->outcome,
								    .is_outside = true });
	}
	series_history_mark(history, baseline, &removed, true);
}

static bool can_be_read(struct store *store, const struct night_row *night)
{
	return !night->is_removed && !store_view_is_stale(store, night->campaign);
}

/* The daemon brings stored marks up to date in the background. A judgement does not rely on its having done so. */
static void catch_up(struct series_history *history, struct store *store, long campaign)
{
	for (size_t i = 0; i < history->night_count && history->nights[i].campaign <= campaign; i++) {
		size_t count = history->night_count;

		if (!history->nights[i].marks)
			recover_removed_baseline(history, store, history->nights[i].campaign);
		i += history->night_count - count; /* A recovered night is inserted before this one. */
	}
	ARRAY_EACH(night, history->nights, history->night_count) {
		SCOPED(diff_side) struct diff_side results = { 0 };

		if (night->campaign < campaign && night->is_due && can_be_read(store, night))
			read_and_mark(history, store, view_of(night->campaign), false, &results);
	}
}

static void read_baseline(struct night *night, struct store *store)
{
	const struct night_row *baseline = NULL;

	ARRAY_EACH(earlier, night->history.nights, night->history.night_count)
		if (earlier->campaign < night->campaign && earlier->is_baseline)
			baseline = earlier;
	if (baseline && can_be_read(store, baseline))
		diff_side_read(&night->baseline, store, view_of(baseline->campaign), NULL);
	else if (baseline)
		series_history_results(&night->history, store, baseline->campaign, &night->baseline);
	series_history_fill_in(&night->history, store, &night->baseline);
}

bool night_read(struct night *night, struct store *store, struct scope scope, bool is_completing)
{
	SCOPED(str) char *series = store_series_of_night(store, scope.campaign);

	if (!series)
		return false;
	SCOPED(json) cJSON *first = store_run(store, first_run_of(scope.campaign));

	night->campaign = scope.campaign;
	series_history_read(&night->history, store, series);
	if (!series_history_night(&night->history, scope.campaign))
		return false;
	catch_up(&night->history, store, scope.campaign);
	if (first)
		read_and_mark(&night->history, store, scope, is_completing, &night->results);
	else
		series_history_results(&night->history, store, scope.campaign, &night->results);
	night->is_unprepared = first && !is_prepared(store, scope.campaign);
	if (!night->is_unprepared)
		read_baseline(night, store);
	night->diff = diff_of(&night->baseline, &night->results);
	night->states = series_history_replay(&night->history, scope.campaign);
	/* A night that could not be prepared has failed, whatever its --fail-on says. */
	night->fail_on = xstrdup(night->is_unprepared ? "new"
						      : str_or(option_text(json_get(first, "options"), OPT_fail_on),
							       "new,changed,lost"));
	return true;
}

void night_drop(struct night *night)
{
	series_history_drop(&night->history);
	diff_side_drop(&night->baseline);
	diff_side_drop(&night->results);
	diff_drop(&night->diff);
	free(night->states);
	free(night->fail_on);
}

static bool is_regression(const struct test_state *state)
{
	return state && state->since && !state->acceptance;
}

/* NULL if the history does not have the test. */
static const struct test_state *state_of(const struct night *night, const struct diff_pair *pair)
{
	const struct diff_test *test = diff_side_find(&night->history.tests, diff_nodeid(pair));

	return test ? &night->states[test - night->history.tests.tests] : NULL;
}

/* Like diff_change_of, but a test that someone has accepted since the baseline has no change. */
static enum change_kind unaccepted_change(const struct night *night, const struct diff_pair *pair)
{
	enum change_kind change = diff_change_of(&night->diff, pair);

	if (change == CHANGE_NONE || night->is_unprepared)
		return change;
	const struct test_state *state = state_of(night, pair);
	bool is_accepted = state && state->acceptance && state->acceptance->night > night->baseline.scope.campaign;

	return is_accepted ? CHANGE_NONE : change;
}

/* The kinds of --fail-on for which the night is red. Of the regressions, only those that began after `after` count. */
static cJSON *red_kinds(const struct night *night, long after)
{
	SCOPED(strv) struct strv kinds = { 0 };
	bool has_failing = false, has_lost = false;

	ARRAY_EACH(state, night->states, night->history.tests.count) {
		if (!is_regression(state) || state->since <= after)
			continue;
		has_failing |= test_state_fails(state);
		has_lost |= test_state_is_lost(state);
	}
	if (has_failing)
		strv_push(&kinds, CHANGE_NAMES[CHANGE_NEW]);
	if (has_lost)
		strv_push(&kinds, CHANGE_NAMES[CHANGE_LOST]);
	ARRAY_EACH(pair, night->diff.pairs, night->diff.count) {
		enum change_kind change = unaccepted_change(night, pair);

		if (change != CHANGE_NONE && !strv_contains(&kinds, CHANGE_NAMES[change]))
			strv_push(&kinds, CHANGE_NAMES[change]);
	}
	return json_from_strv(&kinds);
}

static void add_regression(cJSON *judgement, const struct night *night, size_t number)
{
	const struct test_state *state = &night->states[number];
	const char *nodeid = night->history.tests.tests[number].nodeid;
	const struct diff_test *now = diff_side_find(&night->results, nodeid);

	/* Tests that were deleted long ago, and accepted then, would pile up for ever. */
	if (state->acceptance && !now && state->acceptance->night != night->campaign)
		return;
	cJSON *shown = json_push_object(json_get(judgement, state->acceptance ? "accepted" : "regressions"));

	json_set_str(shown, "nodeid", now ? now->nodeid : nodeid);
	json_set_str(shown, "outcome", test_state_outcome(state));
	json_set_int(shown, "passed_in", state->passed_in);
	json_set_int(shown, "since", state->since);
	json_set_time(shown, "since_time", series_history_night(&night->history, state->since)->began);
	if (state->acceptance) {
		json_set_time(shown, "accepted_time", state->acceptance->time);
		json_set_str(shown, "reason", state->acceptance->reason);
	}
}

cJSON *night_describe(const struct night *night)
{
	cJSON *judgement = baseline_of_diff(&night->diff);

	json_set_str(judgement, "fail_on", night->fail_on);
	json_set(judgement, "red", red_kinds(night, 0));
	json_array_at(judgement, "regressions");
	json_array_at(judgement, "accepted");
	for (size_t number = 0; number < night->history.tests.count; number++)
		if (night->states[number].since)
			add_regression(judgement, night, number);
	return judgement;
}

cJSON *night_judge(struct store *store, struct scope scope)
{
	SCOPED(night) struct night night = { 0 };

	return night_read(&night, store, scope, false) ? night_describe(&night) : NULL;
}

static void add_changes(cJSON *brief, const struct night *night, const cJSON *judgement)
{
	long baseline = night->baseline.scope.campaign;
	SCOPED(json) cJSON *recent = cJSON_CreateObject();

	json_set(recent, "red", red_kinds(night, baseline));
	json_set_num(brief, "baseline", baseline ? (double)baseline : NAN);
	json_set_bool(brief, "failed", judgement_fails(judgement, night->fail_on));
	json_set_bool(brief, "newly_failed", judgement_fails(recent, night->fail_on));
	for (enum change_kind kind = 0; kind < CHANGE_NONE; kind++) {
		json_set(json_object_at(brief, "examples"), CHANGE_NAMES[kind],
			 judgement_examples(judgement, kind, EXAMPLES));
		json_set_int(brief, CHANGE_NAMES[kind], judgement_count(judgement, kind));
	}
}

cJSON *night_summary(const struct night *night, const cJSON *judgement)
{
	cJSON *brief = cJSON_CreateObject();
	const cJSON *oldest = judgement_oldest_regression(judgement);

	/* A night that was cut short can be red, but not green. One whose preparation failed has that as its result. */
	if (series_history_night(&night->history, night->campaign)->is_baseline ||
	    (night->is_unprepared && night->results.count))
		add_changes(brief, night, judgement);
	else if (judgement_fails(judgement, night->fail_on))
		json_set_bool(brief, "failed", true);
	json_set_int(brief, "regressions", json_count(judgement, "regressions"));
	json_set_num(brief, "red_since", json_num(oldest, "since", NAN));
	json_set_str(brief, "red_since_time", json_str(oldest, "since_time"));
	json_set_int(brief, "accepted", json_count(judgement, "accepted"));
	return brief;
}

void night_store_summary(struct store *store, const struct night *night, const cJSON *brief)
{
	SCOPED(json) cJSON *campaign = store_campaign(store, night->campaign);

	if (json_str(campaign, "series"))
		store_put_document(store, view_of(night->campaign), "judgement_in_brief", brief);
	store_set_night_judged(store, night->campaign, series_history_night(&night->history, night->campaign)->changes,
			       json_int(brief, "regressions", 0), json_int(brief, "red_since", 0));
}

cJSON *night_stored_summary(struct store *store, const cJSON *campaign)
{
	if (!json_str(campaign, "series"))
		return NULL;
	SCOPED(json) cJSON *brief = store_document(store, view_of(json_int(campaign, "id", 0)), "judgement_in_brief");
	/* Until a night is judged, it shows the regressions that the nights before it left. */
	SCOPED(json) cJSON *state = brief ? NULL : store_series_standing(store, json_str(campaign, "series"));
	cJSON *shown = cJSON_CreateObject();

	json_set_str(shown, "name", json_str(campaign, "series"));
	json_merge(shown, brief ? brief : state);
	return shown;
}

/* People copy ids from our output, which is masked, and may spell them with or without the folder test/. */
static bool is_named(const struct diff_test *test, const char *name)
{
	SCOPED(str) char *masked = masked_copy(test->nodeid);
	SCOPED(str) char *longer = xasprintf("test/%s", test->nodeid);

	return nodeid_is_under(test->nodeid, name) || nodeid_is_under(masked, name) || nodeid_is_under(longer, name) ||
	       (test->is_outside && str_starts(masked, name) && masked[strlen(name)] == ' ');
}

int night_choose_red(const struct night *night, const struct strv *names, cJSON *numbers, cJSON *nodeids, struct err *e)
{
	const struct diff_side *tests = &night->history.tests;
	SCOPED(mem) bool *has_changed = xcalloc(tests->count + 1, sizeof *has_changed);
	SCOPED(mem) bool *is_used = xcalloc(names->count + 1, sizeof *is_used);

	/* A failed preparation is not a test, so it cannot be accepted. */
	ARRAY_EACH(pair, night->diff.pairs, night->diff.count) {
		const struct test_state *state = state_of(night, pair);

		if (state && !night->is_unprepared && unaccepted_change(night, pair) != CHANGE_NONE)
			has_changed[state - night->states] = true;
	}
	for (size_t number = 0; number < tests->count; number++) {
		bool is_chosen = !names->count;

		if (!has_changed[number] && !is_regression(&night->states[number]))
			continue;
		for (size_t i = 0; i < names->count; i++)
			if (is_named(&tests->tests[number], names->items[i]))
				is_chosen = is_used[i] = true;
		if (is_chosen) {
			json_push_num(numbers, (double)number);
			json_push_str(nodeids, tests->tests[number].nodeid);
		}
	}
	for (size_t i = 0; i < names->count; i++)
		if (!is_used[i])
			return err_input(e, "'%.300s' names no test that keeps the series red, so nothing was accepted",
					 names->items[i]);
	return 0;
}
