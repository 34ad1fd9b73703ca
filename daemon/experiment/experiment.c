#include "daemon/experiment/experiment.h"

#include "common/clock.h"
#include "common/hash.h"
#include "daemon/engine/active_interval.h"
#include "daemon/engine/engine.h"
#include "daemon/engine/run_commands.h"
#include "daemon/engine/verdict.h"
#include "daemon/experiment/kind.h"
#include "daemon/intake/choice.h"
#include "daemon/intake/launch.h"
#include "daemon/store/journal.h"
#include "daemon/store/results.h"

static const struct experiment_kind *const KINDS[] = { [KIND_BISECT] = &BISECTION,
						       [KIND_DIAGNOSIS] = &DIAGNOSIS,
						       [KIND_CULPRIT] = &CULPRIT_SEARCH,
						       [KIND_BUNDLE] = &BUNDLE_TRIALS };

static const struct experiment_kind *kind_of(const struct run *run)
{
	return KINDS[run_view(run).kind];
}

int experiment_check_change(const struct run *run, const struct option *option, struct err *e)
{
	if (run_kind_has_trials(run_view(run).kind) && !(option->flags & SETTABLE_IN_TRIALS))
		return err_input(
			e,
			"run %d is a %s, whose trials must all run with the same settings: only --window, --timezone, --priority, --gpu-ids and --ignore-client can change",
			run_scope(run).run, kind_of(run)->name);
	return 0;
}

/*
 * Stores a manifest of tests that the campaign already has. Tests that need not run in the given order keep the
 * campaign's, which has those of a file together. All are serial, so that no spare process waits on their device.
 */
static void store_manifest(struct scope run, const struct strv *tests, bool in_given_order)
{
	SCOPED(buf) struct buf text = { 0 };

	store_thaw(loop.store, run);
	for (size_t i = 0; i < tests->count; i++) {
		long position = in_given_order ? (long)i : store_find_node(loop.store, run.campaign, tests->items[i]);

		store_add_node(loop.store, run, false,
			       &(struct new_node){ .position = position, .nodeid = tests->items[i], .serial = true });
		buf_printf(&text, "%s\n", tests->items[i]);
	}
	store_freeze(loop.store, run, sha256_of(buf_str(&text), text.len).hex);
}

static bool has_collected(struct scope run, const struct strv *tests)
{
	STRV_EACH(nodeid, tests) {
		SCOPED(json) cJSON *result =
			store_result(loop.store, run, store_find_node(loop.store, run.campaign, nodeid));
		enum cause cause = cause_parse(json_str(result, "cause"));

		if (!result || cause == CAUSE_COLLECTION || cause == CAUSE_VANISHED)
			return false;
	}
	return true;
}

static struct scope add_trial_run(struct run *run, const struct run_spec *options, bool may_restart)
{
	struct run_view view = run_view(run);
	SCOPED(run_spec) struct run_spec spec = run_spec_copy(options);
	struct run_record record = { .placement = view.record->placement };

	/* Otherwise nothing but a crash may end its one process. */
	if (!may_restart)
		run_spec_set_choice(&spec, OPT_on_failure, ON_FAILURE_CONTINUE);
	run_spec_set_number(&spec, OPT_batch_timeout, 1e9);
	run_spec_set_number(&spec, OPT_retries, 0);
	run_spec_set_number(&spec, OPT_jobs, 1);
	struct scope scope = store_add_run(loop.store, run_scope(run).campaign,
					   &(struct new_run){ .kind = KIND_TRIAL,
							      .setting = view.setting,
							      .options = spec.json,
							      .created = wall_now(),
							      .record = &record,
							      .parent = run_scope(run).run,
							      .number = run_new_trial_number(run) });

	store_put_option_origins(loop.store, scope, &spec);
	return scope;
}

/*
 * A trial does not discover what the examined run has discovered. If its changes break an import or alter an id, its
 * test process reports that. It has to discover only if collection is the very thing that failed, if that run has no
 * origins that fit, as when it was imported, or if the trial has another build, whose tests may be others. A trial
 * that runs a script collects nothing.
 *
 * It frees what `trial` points to.
 */
static void start_trial(struct run *run, struct trial_spec *trial)
{
	struct run_view view = run_view(run);
	SCOPED(build) struct build own_build = trial->build;
	SCOPED(run_spec) struct run_spec own_options = trial->options;
	bool has_own_build = trial->overrides.build_folder;
	struct project project =
		has_own_build ? (struct project){ .spec = &own_options, .build = &own_build } : run_project(run);
	struct scope scope = add_trial_run(run, project.spec, trial->may_restart),
		     examined = { .campaign = scope.campaign, .run = run_plan_base(view.plan) };
	SCOPED(origins) struct origins *origins = store_origins(loop.store, examined);
	SCOPED(run_plan) struct run_plan plan = { .runs_each = trial->runs_each, .variation = trial->overrides };
	SCOPED(choice) struct choice choice = { 0 };

	choice_of_nodes(&choice, &plan, project, &trial->tests, origins);
	/* A broken conftest does not stand for its folder here: a trial runs exactly what it is given. */
	strv_drop(&choice.wanted);
	choice.wanted = trial->tests;
	choice.regex = trial->regex;
	store_put_work(loop.store, scope, project.build, &plan, &choice);
	if (!has_own_build && origins && origins->is_discovered && has_collected(examined, &trial->tests) &&
	    origins->collected.together == launch_discovery_request(&plan, view.settings).together) {
		store_manifest(scope, &trial->tests, !trial->runs_each);
		/* Its process opens only the files that its own discovery would have opened. */
		strv_drop(&origins->collected.paths);
		strv_extend(&origins->collected.paths, plan.collect.paths.items);
		strv_drop(&origins->collected.only);
		strv_extend(&origins->collected.only, plan.collect.only.items);
		store_put_origins(loop.store, scope, origins);
	} else if (plan.variation.script) {
		store_manifest(scope, &trial->tests, true);
		if (origins)
			store_put_origins(loop.store, scope, origins);
	}
	engine_add_run(scope);
}

static void close_test(struct run *run, const char *nodeid)
{
	long key = store_find_node(loop.store, run_scope(run).campaign, nodeid);
	SCOPED(json) cJSON *attempts = store_attempts(loop.store, run_scope(run), key);
	struct verdict_row row = {
		.node = key, .attempts = cJSON_GetArraySize(attempts), .time = wall_now(), .expected = -1
	};
	SCOPED(str) char *reason = xasprintf("the %s did not need it", kind_of(run)->name);

	JSON_EACH(attempt, attempts) {
		enum outcome outcome = outcome_parse(json_str(attempt, "outcome"));

		if (outcome_is_verdict(outcome) && !(kind_of(run)->keeps_first_verdict && row.decision.is_verdict))
			row.decision = (struct decision){ .is_verdict = true,
							  .outcome = outcome,
							  .attempt = json_int(attempt, "id", 0) };
	}
	if (row.decision.is_verdict)
		verdict_record(run, nodeid, &row, NAN);
	else
		store_exclude(loop.store, run_scope(run), false, key, reason);
}

static void add_open_test(void *tests, const struct open_node *node)
{
	if (node->is_open)
		strv_push(tests, node->nodeid);
}

static void finish(struct run *run)
{
	SCOPED(strv) struct strv tests = { 0 };

	kind_of(run)->conclude(run);
	store_each_node(loop.store, run_scope(run), NULL, add_open_test, &tests);
	STRV_EACH(nodeid, &tests)
		close_test(run, nodeid);
}

/* Only the time in which a run is active counts against its budget. */
static bool is_out_of_time(const struct run *run)
{
	if (!kind_of(run)->has_budget)
		return false;
	double left = run_view(run).spec->budget - active_interval_seconds(run);

	if (left > 0 && !isinf(left) && active_interval_is_open(run))
		loop_wake_in(left);
	return left <= 0;
}

/* Returns how many trials go on. `has_trials` also counts those that are still leaving their devices. */
static int end_trials(struct run *run, bool *has_trials)
{
	int live = 0;

	RUN_EACH(trial) {
		if (run_view(trial).parent != run)
			continue;
		*has_trials = true;
		if (run_control(trial).intent == INTENT_CANCEL)
			continue;
		if (run_trial_is_over(trial)) {
			kind_of(run)->learn(run, trial);
			run_end_trial(trial);
		} else if (is_out_of_time(run)) {
			run_steer(trial, CONTROL_CANCEL, 0);
		} else {
			live++;
		}
	}
	return live;
}

static void advance(struct run *run)
{
	bool has_trials = false;
	int live = end_trials(run, &has_trials);
	struct run_view view = run_view(run);
	/* If the trials turn out wider than usual, the engine has some of them wait. */
	int most = view.settings->one_job_at_a_time || kind_of(run)->runs_one_trial_at_a_time
			   ? 1
			   : (int)fmax(1, floor((double)view.record->placement.wanted / view.settings->gpus_per_job));

	if (view.record->control.intent == INTENT_CANCEL && kind_of(run)->answers_when_cancelled)
		kind_of(run)->conclude(run);
	if (view.record->control.intent != INTENT_GO || loop.stopping || live >= most ||
	    view.own_work != OWN_WORK_NONE || (has_trials && view.awaits_trials))
		return;
	SCOPED(json) cJSON *row = store_run(loop.store, run_scope(run));
	SCOPED(choice) struct choice choice = { 0 };

	if (!json_str(row, "manifest_sha256") && store_choice(loop.store, run_scope(run), &choice))
		store_manifest(run_scope(run), &choice.wanted, true);
	/* The next is in the queue before the last has left its device, so that no lower priority slips in between. */
	for (; live < most && !run_view(run).awaits_trials; live++) {
		struct trial_spec trial = { 0 };

		if (!is_out_of_time(run) && kind_of(run)->next(run, &trial)) {
			start_trial(run, &trial);
			has_trials = true;
		} else {
			run_await_trials(run);
		}
	}
	if (!has_trials && run_view(run).own_work == OWN_WORK_NONE)
		finish(run);
}

void experiments_advance(void)
{
	RUN_EACH(run)
		if (run_view(run).phase == RUN_DELEGATING && !run_view(run).record->answer)
			advance(run);
	for (size_t i = 0; i < ARRAY_LEN(KINDS); i++)
		if (KINDS[i] && KINDS[i]->advance_own_work)
			KINDS[i]->advance_own_work();
}
