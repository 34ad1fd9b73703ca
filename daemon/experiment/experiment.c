#include "daemon/experiment/experiment.h"

#include <math.h>

#include "common/clock.h"
#include "common/hash.h"
#include "common/text.h"
#include "daemon/engine/active_interval.h"
#include "daemon/engine/engine.h"
#include "daemon/engine/run_commands.h"
#include "daemon/engine/verdict.h"
#include "daemon/experiment/diagnosis.h"
#include "daemon/intake/choice.h"
#include "daemon/store/journal.h"
#include "daemon/store/results.h"

static const char *name_of(const struct run *run)
{
	return run_view(run).kind == KIND_BISECT ? "bisection" : "diagnosis";
}

int experiment_check_change(const struct run *run, const struct option *option, struct err *e)
{
	if (run_kind_has_trials(run_view(run).kind) && !(option->flags & SETTABLE_IN_TRIALS))
		return err_input(
			e,
			"run %d is a %s, whose trials must stay alike: only --window, --timezone, --priority, --gpu-ids and --ignore-client can change",
			run_scope(run).run, name_of(run));
	return 0;
}

/* Its nodes need no discovery: the campaign has them all. */
static void freeze(struct run *run)
{
	SCOPED(choice) struct choice choice = { 0 };
	SCOPED(buf) struct buf text = { 0 };
	long position = 0;

	store_thaw(loop.store, run_scope(run));
	store_choice(loop.store, run_scope(run), &choice);
	STRV_EACH(nodeid, &choice.wanted) {
		store_add_node(loop.store, run_scope(run), false,
			       &(struct new_node){ .position = position++, .nodeid = nodeid });
		buf_printf(&text, "%s\n", nodeid);
	}
	store_freeze(loop.store, run_scope(run), sha256_of(buf_str(&text), text.len).hex);
}

static void add_open_node(void *nodes, const struct open_node *node)
{
	if (node->is_open)
		strv_push(nodes, node->nodeid);
}

static void list_nodes(struct run *run, struct strv *nodes)
{
	SCOPED(json) cJSON *row = store_run(loop.store, run_scope(run));

	if (!json_str(row, "manifest_sha256"))
		freeze(run);
	store_each_node(loop.store, run_scope(run), NULL, add_open_node, nodes);
}

static int most_trials(const struct run *run)
{
	return run_view(run).kind == KIND_BISECT ? 1
						 : (int)fmax(1, floor((double)run_view(run).record->placement.wanted /
								      run_view(run).settings->gpus_per_job));
}

/* It takes over `planned->variation`. */
static void start_trial(struct run *run, const struct trial_plan *planned)
{
	struct scope examined = { .campaign = run_scope(run).campaign, .run = run_plan_base(run_view(run).plan) };
	SCOPED(origins) struct origins *earlier = store_origins(loop.store, examined);
	SCOPED(run_spec) struct run_spec spec = run_spec_copy(run_view(run).spec);
	SCOPED(choice) struct choice choice = { 0 };
	SCOPED(run_plan) struct run_plan plan = { .runs_each = planned->runs_each, .variation = planned->variation };
	struct run_record record = { .placement = run_view(run).record->placement };

	record.placement.wanted = (int)fmin(record.placement.wanted, run_view(run).settings->gpus_per_job);
	choice_of_nodes(&choice, &plan, run_project(run), &planned->nodes, earlier);
	/* A broken conftest does not stand for its folder here: a trial runs exactly what it is given. */
	strv_drop(&choice.wanted);
	strv_extend(&choice.wanted, planned->nodes.items);
	/* Nothing but a crash may end its one process. */
	run_spec_set_choice(&spec, OPT_on_failure, ON_FAILURE_CONTINUE);
	run_spec_set_number(&spec, OPT_batch_timeout, 1e9);
	run_spec_set_number(&spec, OPT_retries, 0);
	run_spec_set_number(&spec, OPT_jobs, 1);
	struct scope trial = store_add_run(loop.store, run_scope(run).campaign,
					   &(struct new_run){ .kind = KIND_TRIAL,
							      .setting = run_view(run).setting,
							      .code = NULL,
							      .options = spec.json,
							      .created = wall_now(),
							      .record = &record,
							      .parent = run_scope(run).run,
							      .number = run_new_trial_number(run) });

	store_put_option_origins(loop.store, trial, &spec);
	store_put_work(loop.store, trial, run_view(run).build, &plan, &choice);
	engine_add_run(trial);
}

static bool keep_verdict(void *judged, const struct result_row *row)
{
	*(struct judged *)judged = (struct judged){ row->outcome, cause_parse(row->cause) };
	return false;
}

static void end_trial(struct run *run, struct run *trial)
{
	SCOPED(choice) struct choice choice = { 0 };
	const char *last = store_choice(loop.store, run_scope(trial), &choice)
				   ? choice.wanted.items[choice.wanted.count - 1]
				   : NULL;
	struct trial_facts facts = { .last = { .outcome = OUTCOME_PENDING },
				     .processes = store_count_processes(loop.store, run_scope(trial)) };

	store_each_result(loop.store, run_scope(trial), store_find_node(loop.store, run_scope(run).campaign, last) - 1,
			  keep_verdict, &facts.last);
	diagnosis_learn(run, trial,
			!run_trial_facts(trial, &facts)   ? TRIAL_NO_NODE
			: run_view(trial).plan->runs_each ? TRIAL_PASSED
							  : trial_judge(&facts));
	run_end_trial(trial);
}

/* Each node's verdict in the run is its last attempt, or in a diagnosis its first control; one without is excluded. */
static void close_node(struct run *run, const char *nodeid)
{
	long key = store_find_node(loop.store, run_scope(run).campaign, nodeid);
	SCOPED(json) cJSON *attempts = store_attempts(loop.store, run_scope(run), key);
	struct verdict_row row = {
		.node = key, .attempts = cJSON_GetArraySize(attempts), .time = wall_now(), .expected = -1
	};
	SCOPED(str) char *reason = xasprintf("the %s did not need it", name_of(run));

	JSON_EACH(attempt, attempts) {
		enum outcome outcome = outcome_parse(json_str(attempt, "outcome"));

		if (outcome_is_verdict(outcome) && !(run_view(run).kind == KIND_DIAGNOSIS && row.decision.is_verdict))
			row.decision = (struct decision){ .is_verdict = true,
							  .flaky = false,
							  .outcome = outcome,
							  .attempt = json_int(attempt, "id", 0) };
	}
	if (row.decision.is_verdict)
		verdict_record(run, nodeid, &row, NAN);
	else
		store_exclude(loop.store, run_scope(run), false, key, reason);
}

/* Only its active time counts. */
static bool is_out_of_time(const struct run *run)
{
	double left = run_view(run).kind == KIND_DIAGNOSIS ? run_view(run).spec->budget - active_interval_seconds(run)
							   : INFINITY;

	if (left > 0 && !isinf(left) && active_interval_is_open(run))
		loop_wake_in(left);
	return left <= 0;
}

/* Returns how many go on. */
static int end_trials(struct run *run, bool *has_trials)
{
	int live = 0;

	RUN_EACH(trial) {
		*has_trials |= run_view(trial).parent == run;
		if (run_view(trial).parent != run || run_control(trial).intent == INTENT_CANCEL)
			continue;
		if (run_trial_is_over(trial))
			end_trial(run, trial);
		else if (is_out_of_time(run))
			run_steer(trial, CONTROL_CANCEL, 0);
		else
			live++;
	}
	return live;
}

static void advance(struct run *run)
{
	SCOPED(strv) struct strv nodes = { 0 };
	bool has_trials = false;
	int live = end_trials(run, &has_trials);

	if (run_view(run).record->control.intent != INTENT_GO || loop.stopping || live >= most_trials(run) ||
	    (has_trials && run_view(run).awaits_trials))
		return;
	list_nodes(run, &nodes);
	/* The next is in the queue before the last has left its device, so that no lower priority slips in between. */
	for (; live < most_trials(run) && !run_view(run).awaits_trials; live++) {
		struct trial_plan plan = { 0 };

		if (is_out_of_time(run) || !diagnosis_next(run, &plan))
			run_await_trials(run);
		else
			start_trial(run, &plan);
		has_trials |= !run_view(run).awaits_trials;
		strv_drop(&plan.nodes);
	}
	if (has_trials)
		return;
	SCOPED(json) cJSON *answer = diagnosis_answer(run);
	SCOPED(str) char *text = json_text(answer);

	run_conclude(run, text);
	STRV_EACH(nodeid, &nodes)
		close_node(run, nodeid);
}

void experiments_advance(void)
{
	RUN_EACH(run)
		if (run_view(run).phase == RUN_DELEGATING && !run_view(run).record->answer)
			advance(run);
}
