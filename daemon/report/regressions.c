#include "daemon/report/regressions.h"

#include "daemon/report/known_list.h"
#include "daemon/report/series_judgement.h"
#include "daemon/store/journal.h"
#include "daemon/store/runs.h"
#include "proto/options.h"

const char *const COMPONENT_NAMES[COMPONENT_COUNT] = { "checkout", "torch", "triton" };

struct tested_commits tested_commits_of(const cJSON *fingerprint, const char *label)
{
	struct tested_commits tested = { .label = xstrdup(label),
					 .is_dirty = json_bool(json_get(fingerprint, "checkout"), "dirty") };

	for (enum component component = 0; component < COMPONENT_COUNT; component++) {
		const char *commit = json_str(json_get(fingerprint, COMPONENT_NAMES[component]), "commit");

		/* A build without git records a word such as "Unknown", and an export may hold any text. */
		if (str_or(commit, NULL) && !commit[strspn(commit, "0123456789abcdef")])
			tested.commits[component] = xstrdup(commit);
	}
	return tested;
}

void tested_commits_drop(struct tested_commits *commits)
{
	free(commits->label);
	for (enum component component = 0; component < COMPONENT_COUNT; component++)
		free(commits->commits[component]);
}

/* Returns the position in `passes` of that run, and adds it if need be. */
static size_t pass_of_run(struct regressions *regressions, struct store *store, struct scope run)
{
	SCOPED(str) char *label =
		run.run > 1 ? xasprintf("run %ld:%d", run.campaign, run.run) : xasprintf("campaign %ld", run.campaign);

	for (size_t i = 0; i < regressions->pass_count; i++)
		if (str_equal(regressions->passes[i].label, label))
			return i;
	SCOPED(json) cJSON *fingerprint = store_document(store, run, "fingerprint");

	if (!fingerprint && run.run == 1)
		fingerprint = store_night_commits(store, run.campaign);
	*ARRAY_PUSH(regressions->passes, regressions->pass_count) = tested_commits_of(fingerprint, label);
	return regressions->pass_count - 1;
}

/* The run that gave the test its result in that campaign, since a rerun may have had another commit than run 1. */
static struct scope run_of_result(struct store *store, long campaign, const char *nodeid)
{
	long node = store_find_node(store, campaign, nodeid);
	SCOPED(json) cJSON *result =
		node ? store_result(store, (struct scope){ .campaign = campaign, .run = LATEST_VIEW }, node) : NULL;
	int run = (int)json_int(result, "run", 1);

	return (struct scope){ .campaign = campaign, .run = run > 0 ? run : 1 };
}

/* Returns the failure that stands for the pair's test in B, unless there is none or it has been added. */
static const struct diff_test *new_failure_of(const struct regressions *regressions, const struct diff_pair *pair)
{
	const struct diff_test *failure = pair->error ? pair->error : pair->b;

	if (diff_is_outside(pair) || !diff_fails(failure) || regressions_find(regressions, failure->nodeid))
		return NULL;
	return failure;
}

static void add(struct regressions *regressions, const char *nodeid, struct regression regression)
{
	*ARRAY_PUSH(regressions->items, regressions->count) = regression;
	*string_index_at(&regressions->positions, nodeid) = regressions->count;
}

static void read_series(struct regressions *regressions, struct store *store, struct scope scope)
{
	SCOPED(night) struct night night = { 0 };

	if (!night_read(&night, store, scope, false))
		return;
	SCOPED(diff) struct diff diff = diff_of(&night.history.tests, &night.results);

	if (night.baseline.scope.campaign)
		pass_of_run(regressions, store, (struct scope){ .campaign = night.baseline.scope.campaign, .run = 1 });
	ARRAY_EACH(pair, diff.pairs, diff.count) {
		const struct test_state *state = pair->a ? &night.states[pair->a - night.history.tests.tests] : NULL;
		const struct diff_test *failure = new_failure_of(regressions, pair);

		if (!failure || !state || !state->since || state->acceptance)
			continue;
		size_t pass = pass_of_run(regressions, store, run_of_result(store, state->passed_in, pair->a->nodeid));

		add(regressions, failure->nodeid, (struct regression){ .pass = pass, .since = state->since });
	}
}

static void read_campaign(struct regressions *regressions, struct store *store, struct scope scope,
			  struct scope baseline)
{
	SCOPED(stored_diff) struct stored_diff stored = { 0 };
	const struct diff *diff = stored_diff_read(&stored, store, baseline, scope, NULL);

	pass_of_run(regressions, store,
		    (struct scope){ .campaign = baseline.campaign, .run = baseline.run ? baseline.run : 1 });
	ARRAY_EACH(pair, diff->pairs, diff->count) {
		const struct diff_test *failure = new_failure_of(regressions, pair);

		if (!failure || !diff_has_outcome(pair->a, OUTCOME_PASSED))
			continue;
		struct scope run = { .campaign = baseline.campaign, .run = pair->a->run > 0 ? pair->a->run : 1 };

		add(regressions, failure->nodeid, (struct regression){ .pass = pass_of_run(regressions, store, run) });
	}
}

/* A list has only the known failures, so any other test is taken to have passed. */
static void read_file(struct regressions *regressions, struct store *store, struct scope scope,
		      const struct baseline_file *file)
{
	SCOPED(json) cJSON *unmatched = cJSON_CreateArray();
	SCOPED(diff_side) struct diff_side now = { 0 };
	SCOPED(diff_side) struct diff_side listed = { 0 };

	diff_side_read(&now, store, scope, NULL);
	known_list_apply_stored(file, store, scope.campaign, &now, &listed, unmatched);
	SCOPED(diff) struct diff diff = diff_of(file->is_export ? &file->results : &listed, &now);

	*ARRAY_PUSH(regressions->passes, regressions->pass_count) = tested_commits_of(file->fingerprint, file->path);
	ARRAY_EACH(pair, diff.pairs, diff.count) {
		const struct diff_test *failure = new_failure_of(regressions, pair);

		if (failure && (file->is_export ? diff_has_outcome(pair->a, OUTCOME_PASSED) : !diff_fails(pair->a)))
			add(regressions, failure->nodeid, (struct regression){ .pass = 0 });
	}
}

void regressions_read(struct regressions *regressions, struct store *store, struct scope scope, struct scope baseline,
		      const struct baseline_file *file)
{
	if (baseline.campaign)
		read_campaign(regressions, store, scope, baseline);
	else if (file->path)
		read_file(regressions, store, scope, file);
	else
		read_series(regressions, store, scope);
}

void regressions_drop(struct regressions *regressions)
{
	ARRAY_EACH(pass, regressions->passes, regressions->pass_count)
		tested_commits_drop(pass);
	free(regressions->passes);
	free(regressions->items);
	string_index_drop(&regressions->positions);
}

const struct regression *regressions_find(const struct regressions *regressions, const char *nodeid)
{
	size_t position = string_index_get(&regressions->positions, nodeid);

	return position ? &regressions->items[position - 1] : NULL;
}
