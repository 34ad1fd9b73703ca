/*
 * A search for culprits: it asks core/culprit_search.h for each step, and makes a build or a trial of it.
 *
 * A trial runs each of its tests once, however many repeats the step wants. A repeat in the same process would find
 * the caches and the state that the first run left, so a test that fails only on a cold start would seem flaky.
 */
#include "common/fs.h"
#include "common/index.h"
#include "daemon/experiment/culprit_answer.h"
#include "daemon/experiment/culprit_results.h"
#include "daemon/experiment/culprit_work.h"
#include "daemon/experiment/experiment.h"
#include "daemon/experiment/kind.h"
#include "daemon/framework/pytest/nodeid.h"
#include "daemon/store/results.h"

/* With more tests in a trial, a new process after each failure would take longer than the builds do. */
enum { MOST_TESTS_WITH_RESTARTS = 100 };

/* A status must be quick, so it reads this small document instead of the state. */
static void save_progress(const struct run *run, const struct culprit_state *state,
			  const struct culprit_conclusion *found)
{
	SCOPED(json) cJSON *before = store_document(loop.store, run_scope(run), PROGRESS_DOCUMENT);
	SCOPED(json) cJSON *progress = cJSON_CreateObject();
	const struct culprit_step *step = &found->next;
	bool has_revision = step->action == CULPRIT_BUILD || step->action == CULPRIT_RUN;
	long builds = (long)state->builds.count, undecided = 0;
	double seconds = 0;

	for (size_t i = 0; i < state->tests.count; i++)
		undecided += found->verdicts[i].finding == CULPRIT_SEARCHING;
	ARRAY_EACH(build, state->builds.items, state->builds.count)
		seconds += build->seconds;
	json_set_int(progress, "builds", builds);
	json_set_int(progress, "builds_left", found->builds_left);
	json_set_seconds(progress, "build_seconds", builds ? seconds / (double)builds : NAN);
	json_set_int(progress, "tests", (long)state->tests.count);
	json_set_int(progress, "undecided", undecided);
	json_set_int(progress, "culprits", found->culprit_count);
	json_set_str(progress, "revision", has_revision ? state->revisions.items[step->revision].id : NULL);
	json_set_str(progress, "doing", !has_revision ? NULL : step->action == CULPRIT_BUILD ? "building" : "testing");
	if (cJSON_Compare(before, progress, true))
		return;
	store_put_document(loop.store, run_scope(run), PROGRESS_DOCUMENT, progress);
	if (step->action == CULPRIT_BUILD)
		run_log(run, "%ld of %zu test%s undecided, about %d build%s left", undecided, state->tests.count,
			plural((long)state->tests.count), found->builds_left, plural(found->builds_left));
}

/*
 * Chooses the test that failed last, with all that ran before it then. Other tests of the step that are among those
 * get their own predecessors in the same process, so the trial counts for them too.
 */
static void choose_with_predecessors(struct scope run, const struct culprit_state *state,
				     const struct culprit_step *step, struct trial_spec *trial)
{
	const struct sought_test *tests = state->tests.items;
	SCOPED(strv) struct strv sorted = { 0 };
	int last = step->tests[0];

	for (int i = 0; i < step->test_count; i++)
		if (tests[step->tests[i]].attempt > tests[last].attempt)
			last = step->tests[i];
	run.run = tests[last].attempt_run;
	store_predecessors(loop.store, run, tests[last].attempt, &trial->tests);
	strv_extend(&sorted, trial->tests.items);
	strv_sort(&sorted);
	for (int i = 0; i < step->test_count; i++)
		if (tests[step->tests[i]].attempt_run == run.run &&
		    strv_find(&sorted, tests[step->tests[i]].nodeid) >= 0)
			json_push_num(trial->overrides.search_step, step->tests[i]);
	strv_push(&trial->tests, tests[last].nodeid);
	json_push_num(trial->overrides.search_step, last);
}

/*
 * At the ends all tests run together, so one may fail there only for what an earlier one leaves behind. Without that
 * one it would pass on every later build, and the bad end would be named. So a test keeps the earlier tests of the
 * search that shared its process in the campaign, even when they need no more runs. Their results are not counted.
 */
static void choose_with_earlier_tests(const struct culprit_state *state, const struct culprit_step *step,
				      struct trial_spec *trial)
{
	const struct sought_test *tests = state->tests.items;
	SCOPED(string_index) struct string_index last_of_batch = { 0 };
	int taken = 0;

	ARRAY_EACH(position, step->tests, step->test_count)
		if (tests[*position].batch)
			*string_index_at(&last_of_batch, FORMATTED("%ld", tests[*position].batch)) = (size_t)*position;
	for (int i = 0; taken < step->test_count; i++) {
		bool is_asked_for = step->tests[taken] == i;
		bool comes_earlier = (size_t)i < string_index_get(&last_of_batch, FORMATTED("%ld", tests[i].batch));

		if (is_asked_for)
			json_push_num(trial->overrides.search_step, step->tests[taken++]);
		if (is_asked_for || (comes_earlier && !tests[i].is_timeout && !tests[i].is_hazard))
			strv_push(&trial->tests, tests[i].nodeid);
	}
}

/*
 * A file that could not be collected passes as soon as it can be, while its tests may take hours. Returns a regex that
 * leaves those out, or NULL. A file keeps its tests if the search has one of them too.
 */
static char *regex_without_tests_of_files(const struct culprit_state *state)
{
	SCOPED(string_index) struct string_index needed = { 0 };
	SCOPED(buf) struct buf files = { 0 };

	ARRAY_EACH(test, state->tests.items, state->tests.count) {
		SCOPED(str) char *file = nodeid_file(test->nodeid);

		*string_index_at(&needed, file) += !test->is_file;
	}
	ARRAY_EACH(test, state->tests.items, state->tests.count) {
		SCOPED(str) char *file = nodeid_file(test->nodeid);

		if (!string_index_get(&needed, file))
			buf_printf(&files, "%s\\Q%s\\E::", files.len ? "|" : "", file);
	}
	return files.len ? xasprintf("\\A(?!%s)", buf_str(&files)) : NULL;
}

static void plan_trial(struct run *run, const struct culprit_state *state, const struct culprit_step *step,
		       struct trial_spec *trial)
{
	*trial = (struct trial_spec){ .runs_each = !step->after_predecessors,
				      .overrides = { .search_step = cJSON_CreateArray(),
						     .build_folder = culprit_build_folder(state->builds.count) },
				      .options = culprit_trial_options(run, state) };
	codec_copy(BUILD_FIELDS, &trial->build, &state->latest);
	if (step->after_predecessors) {
		choose_with_predecessors(run_scope(run), state, step, trial);
		return;
	}
	choose_with_earlier_tests(state, step, trial);
	trial->regex = regex_without_tests_of_files(state);
	trial->may_restart = trial->tests.count <= MOST_TESTS_WITH_RESTARTS;
}

static bool next(struct run *run, struct trial_spec *trial)
{
	SCOPED(culprit_state) struct culprit_state state = culprit_state_load(loop.store, run_scope(run));
	const struct past_build *latest = culprit_latest_build(&state);

	if (!state.revisions.count) {
		culprit_work_add(run, WORK_BEGIN, 0, &state);
		return false;
	}
	if (latest && !latest->problem && !latest->fingerprint) {
		culprit_work_add(run, WORK_PROBE, latest->revision, &state);
		return false;
	}
	SCOPED(culprit_conclusion) struct culprit_conclusion found = culprit_state_conclude(&state);
	enum culprit_action action = found.next.action;

	save_progress(run, &state, &found);
	if (action == CULPRIT_RUN)
		plan_trial(run, &state, &found.next, trial);
	else if (action != CULPRIT_DONE)
		culprit_work_add(run, action == CULPRIT_BUILD ? WORK_BUILD : WORK_LIST_MERGE, found.next.revision,
				 &state);
	return action == CULPRIT_RUN;
}

static void learn(struct run *run, const struct run *trial)
{
	SCOPED(culprit_state) struct culprit_state state = culprit_state_load(loop.store, run_scope(run));

	culprit_count_trial(trial, &state);
	culprit_state_save(loop.store, run_scope(run), &state);
}

static void conclude(struct run *run)
{
	SCOPED(culprit_state) struct culprit_state state = culprit_state_load(loop.store, run_scope(run));

	if (!state.revisions.count) {
		culprit_give_answer(run, &state, NULL);
		return;
	}
	SCOPED(culprit_conclusion) struct culprit_conclusion found = culprit_state_conclude(&state);

	culprit_give_answer(run, &state, &found);
}

const struct experiment_kind CULPRIT_SEARCH = { .name = "search for culprits",
						.answers_when_cancelled = true,
						.runs_one_trial_at_a_time = true,
						.keeps_first_verdict = true,
						.next = next,
						.learn = learn,
						.conclude = conclude,
						.advance_own_work = culprit_work_advance };
