#include "daemon/experiment/experiment.h"

#include <math.h>

#include "common/clock.h"
#include "common/hash.h"
#include "common/text.h"
#include "daemon/engine/active_interval.h"
#include "daemon/engine/engine.h"
#include "daemon/engine/verdict.h"
#include "daemon/engine/work.h"
#include "daemon/experiment/diagnosis.h"
#include "daemon/intake/submission.h"
#include "daemon/store/results.h"
#include "proto/commands.h"

static const char *name_of(const struct run *run)
{
	return run->kind == KIND_BISECT ? "bisection" : "diagnosis";
}

int experiment_check_change(const struct run *run, const cJSON *params, struct err *e)
{
	JSON_EACH(param, run_kind_has_trials(run->kind) ? params : NULL)
		if (!is_choice("campaign|cwd|window|timezone|priority|gpu_ids|ignore_client", param->string))
			return err_input(
				e,
				"run %d is a %s, whose trials must stay alike: only --window, --timezone, --priority, --gpu-ids and --ignore-client can change",
				run->scope.run, name_of(run));
	return 0;
}

/* Its nodes need no discovery: the campaign has them all. */
static void freeze(struct run *run)
{
	SCOPED(json) cJSON *choice = store_document(loop.store, run->scope, "choice");
	SCOPED(buf) struct buf text = { 0 };
	long position = 0;

	store_thaw(loop.store, run->scope);
	JSON_EACH(nodeid, json_get(choice, "wanted")) {
		store_add_node(loop.store, run->scope, false,
			       &(struct new_node){ .position = position++, .nodeid = nodeid->valuestring });
		buf_printf(&text, "%s\n", nodeid->valuestring);
	}
	store_freeze(loop.store, run->scope, sha256_of(buf_str(&text), text.len).hex);
}

static void add_open_node(void *nodes, const struct open_node *node)
{
	if (node->is_open)
		strv_push(nodes, node->nodeid);
}

static void list_nodes(struct run *run, struct strv *nodes)
{
	SCOPED(json) cJSON *row = store_run(loop.store, run->scope);

	if (!json_str(row, "manifest_sha256"))
		freeze(run);
	store_each_node(loop.store, run->scope, NULL, add_open_node, nodes);
}

static int most_trials(const struct run *run)
{
	return run->kind == KIND_BISECT
		       ? 1
		       : (int)fmax(1, floor((double)run->record.placement.wanted / run->settings.gpus_per_job));
}

static void start_trial(struct run *run, const struct trial_plan *plan)
{
	SCOPED(json) cJSON *project = json_copy(run->project);
	SCOPED(json) cJSON *base = store_document(
		loop.store, (struct scope){ run->scope.campaign, (int)json_int(project, "base", 1) }, "origins");
	SCOPED(json) cJSON *choice = submission_narrow(project, base, &plan->nodes, run->options);
	SCOPED(json) cJSON *options = json_copy(run->options);
	struct run_record record = { .placement = run->record.placement };

	record.placement.wanted = (int)fmin(record.placement.wanted, run->settings.gpus_per_job);
	json_set(project, "variation", json_copy(plan->variation));
	json_set_bool(project, "runs_each", plan->runs_each);
	/* Nothing but a crash may end its one process. */
	json_set_str(options, "on_failure", "continue");
	json_set_num(options, "batch_timeout", 1e9);
	json_set_int(options, "retries", 0);
	json_set_int(options, "jobs", 1);
	json_set(choice, "wanted", json_from_strv(&plan->nodes));
	json_set_bool(choice, "listed", true);
	json_remove(choice, "exclusions");
	run->record.last_trial = store_trial_number(loop.store, run->scope.campaign, run->record.last_trial);
	struct scope trial = store_add_run(loop.store, run->scope.campaign,
					   &(struct new_run){ .kind = KIND_TRIAL,
							      .setting = run->setting,
							      .code = NULL,
							      .options = options,
							      .created = wall_now(),
							      .record = &record,
							      .parent = run->scope.run,
							      .number = run_edit(run)->last_trial });

	store_put_document(loop.store, trial, "project", project);
	store_put_document(loop.store, trial, "choice", choice);
	engine_add_run(trial);
}

static bool keep_verdict(void *judged, const struct result_row *row)
{
	*(struct judged *)judged = (struct judged){ row->outcome, cause_parse(row->cause) };
	return false;
}

/* If its process ended early, the state that it built is gone, and what it has not run is of no use. */
static bool is_over(const struct run *trial)
{
	bool has_lost_its_process = trial->first_process.is_over && !json_bool(trial->project, "runs_each");

	return trial->cannot_start ||
	       (trial->work && !trial->work->queue.pending && (!trial->work->queue.open || has_lost_its_process));
}

static void end_trial(struct run *run, struct run *trial)
{
	SCOPED(json) cJSON *choice = store_document(loop.store, trial->scope, "choice");
	const cJSON *last = cJSON_GetArrayItem(json_get(choice, "wanted"), (int)json_count(choice, "wanted") - 1);
	struct trial_facts facts = { .last = { .outcome = OUTCOME_PENDING },
				     .processes = store_count_processes(loop.store, trial->scope),
				     .cut_by = trial->first_process.cut_by,
				     .had_whole_window = trial->first_process.had_whole_window };

	store_each_result(loop.store, trial->scope,
			  store_find_node(loop.store, run->scope.campaign, cJSON_GetStringValue(last)) - 1,
			  keep_verdict, &facts.last);
	diagnosis_learn(run, trial,
			trial->cannot_start                      ? TRIAL_NO_NODE
			: json_bool(trial->project, "runs_each") ? TRIAL_PASSED
								 : trial_judge(&facts));
	run->has_no_next_trial = false;
	cJSON_Delete(run->origins);
	run->origins = json_copy(trial->origins);
	store_put_document(loop.store, run->scope, "origins", run->origins);
	run_steer(trial, CONTROL_CANCEL, 0);
}

/* Each node's verdict in the run is its last attempt, or in a diagnosis its first control; one without is excluded. */
static void close_node(struct run *run, const char *nodeid)
{
	long key = store_find_node(loop.store, run->scope.campaign, nodeid);
	SCOPED(json) cJSON *attempts = store_attempts(loop.store, run->scope, key);
	struct verdict_row row = {
		.node = key, .attempts = cJSON_GetArraySize(attempts), .time = wall_now(), .expected = -1
	};
	SCOPED(str) char *reason = xasprintf("the %s did not need it", name_of(run));

	JSON_EACH(attempt, attempts) {
		enum outcome outcome = outcome_parse(json_str(attempt, "outcome"));

		if (outcome_is_verdict(outcome) && !(run->kind == KIND_DIAGNOSIS && row.decision.is_verdict))
			row.decision = (struct decision){ .is_verdict = true,
							  .flaky = false,
							  .outcome = outcome,
							  .attempt = json_int(attempt, "id", 0) };
	}
	if (row.decision.is_verdict)
		verdict_record(run, nodeid, &row, NAN);
	else
		store_exclude(loop.store, run->scope, false, key, reason);
}

/* Only its active time counts. */
static bool is_out_of_time(const struct run *run)
{
	double left = run->kind == KIND_DIAGNOSIS ? json_num(run->settings.options, "budget", INFINITY) -
							    active_interval_active_seconds(run)
						  : INFINITY;

	if (left > 0 && !isinf(left) && active_interval_is_open(run))
		loop_wake_in(left);
	return left <= 0;
}

/* Returns how many go on. */
static int end_trials(struct run *run, bool *has_trials)
{
	int live = 0;

	LIST_EACH(trial, live_runs) {
		*has_trials |= trial->parent == run;
		if (trial->parent != run || run_control(trial).intent == INTENT_CANCEL)
			continue;
		if (is_over(trial))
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

	if (run->record.control.intent != INTENT_GO || loop.stopping || live >= most_trials(run) ||
	    (has_trials && run->has_no_next_trial))
		return;
	list_nodes(run, &nodes);
	/* The next is in the queue before the last has left its device, so that no lower priority slips in between. */
	for (; live < most_trials(run) && !run->has_no_next_trial; live++) {
		struct trial_plan plan = { 0 };

		run->has_no_next_trial = is_out_of_time(run) || !diagnosis_next(run, &plan);
		if (!run->has_no_next_trial)
			start_trial(run, &plan);
		has_trials |= !run->has_no_next_trial;
		strv_drop(&plan.nodes);
		cJSON_Delete(plan.variation);
	}
	if (has_trials)
		return;
	run_edit(run)->answer = diagnosis_answer(run);
	STRV_EACH(nodeid, &nodes)
		close_node(run, nodeid);
}

void experiments_advance(void)
{
	LIST_EACH(run, live_runs)
		if (run->phase == RUN_DELEGATING && !run->record.answer)
			advance(run);
}
