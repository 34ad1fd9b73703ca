#include "daemon/engine/run_commands.h"

#include "common/clock.h"
#include "daemon/engine/dispatch.h"
#include "daemon/engine/env_check.h"
#include "daemon/engine/run_private.h"
#include "daemon/store/view.h"

void run_override(struct run *run, bool accept_environment, bool ignore_window)
{
	run_edit(run)->accept_environment |= accept_environment;
	if (ignore_window && !schedule_is_always_open(&run->settings.schedule))
		run_edit(run)->ignore_window_until = window_next(&run->settings.schedule, wall_now()).opens;
	FAMILY_EACH(member, run) {
		if (accept_environment)
			env_check_request(member);
		if (ignore_window)
			member->window.valid_until = 0;
	}
}

void run_invalidate(struct run *run)
{
	run->counts = false;
	run_steer(run, CONTROL_CANCEL, 0);
}

static void record_change(struct run_record *record, const struct run_change *change)
{
	if (!record->sets) {
		record->submitted = json_copy(change->before->json);
		record->sets = cJSON_CreateArray();
	}
	cJSON *set = json_push_object(record->sets);
	cJSON *options = json_set(set, "options", json_copy(change->given->json));

	json_set_time(set, "time", wall_now());
	json_remove(options, "campaign");
	json_remove(options, "cwd");
}

void run_apply_change(struct run *run, const struct run_change *change)
{
	struct run_record *record = run_edit(run);

	record_change(record, change);
	if (change->changes_window)
		record->ignore_window_until = 0;
	/* A lease carries its test's timeout, so the tests must be leased again. */
	SLOT_EACH(slot, run)
		if (change->changes_timeout && slot->current && slot->current->leased_count)
			slot_stop_batch(slot);
	/* A worker is told only at its start whether the project's own limit for a test may replace ours. */
	if (run_spec_has(change->before, OPT_timeout) && !run_spec_has(&run->spec, OPT_timeout))
		run->pool.revision++;
	if (change->replaces_exclusions) {
		exclusions_drop(&record->late_exclusions);
		record->readmits = true;
	} else if (change->rules->count && run->work) {
		run_log(run, "tests newly excluded: %ld", dispatch_exclude(run, change->rules));
	}
	if (!run->work || record->readmits)
		ARRAY_EACH(rule, change->rules->items, change->rules->count)
			exclusions_add(&record->late_exclusions, rule);
}

enum post_run run_due_post_run(struct run *run)
{
	enum post_run step = run_owes_post_run(run);

	if (run->record.reported_end != RUN_END_NONE && run->allocations && run_end_of(run) == RUN_END_NONE)
		run_edit(run)->reported_end = RUN_END_NONE; /* It has been resumed. */
	if (step == POST_RUN_NONE || run->post_run != POST_RUN_NONE || loop.stopping)
		return POST_RUN_NONE;
	/* A process may still be writing its coverage after its last verdict, and may yet fail as it exits. */
	if (step != POST_RUN_DIAGNOSIS && (run->allocations || store_view_is_stale(loop.store, run->scope.campaign)))
		return POST_RUN_NONE;
	if (!store_is_dirty(loop.store))
		return step;
	/* The steps read the store in another process, which sees only what is committed. */
	loop_commit_soon();
	loop_poke();
	return POST_RUN_NONE;
}

struct run *run_begin_post_run(struct run *run)
{
	run->post_run = run_owes_post_run(run);
	run->post_run_end = run_end_of(run);
	return run_hold(run);
}

void run_end_post_run(struct run *run, bool is_done)
{
	if (is_done && !run->dropped) {
		struct run_record *record = run_edit(run);

		record->has_combined_coverage |= run->post_run == POST_RUN_COVERAGE;
		record->is_judged |= run->post_run == POST_RUN_JUDGEMENT;
		record->has_asked_for_culprits |= run->post_run == POST_RUN_CULPRITS;
		record->has_asked_for_diagnosis |= run->post_run == POST_RUN_DIAGNOSIS;
		if (run->post_run == POST_RUN_REPORTS)
			record->reported_end = run->post_run_end;
	}
	run->post_run = POST_RUN_NONE;
	run_release(run);
}

int run_new_trial_number(struct run *run)
{
	run_edit(run)->last_trial = store_trial_number(loop.store, run->scope.campaign, run->record.last_trial);
	return run->record.last_trial;
}

void run_await_trials(struct run *run)
{
	run->awaits_trials = true;
}

void run_set_own_work(struct run *run, enum own_work work, const char *detail)
{
	enum own_work before = run->own_work;

	run->own_work = work;
	str_assign(&run->own_work_detail, detail);
	if (before == OWN_WORK_NONE && work != OWN_WORK_NONE)
		run_hold(run);
	if (before != OWN_WORK_NONE && work == OWN_WORK_NONE) {
		run->awaits_trials = false;
		run_release(run);
	}
}

bool run_trial_is_over(const struct run *trial)
{
	/* If its process ended early, the state that it built is gone, and what it has not run is of no use. */
	bool has_lost_its_process = trial->first_process.is_over && !trial->plan.runs_each;

	return trial->cannot_start ||
	       (trial->work && !trial->work->queue.pending && (!trial->work->queue.open || has_lost_its_process));
}

bool run_trial_facts(const struct run *trial, struct trial_facts *facts)
{
	facts->cut_by = trial->first_process.cut_by;
	facts->had_whole_window = trial->first_process.had_whole_window;
	return !trial->cannot_start;
}

void run_end_trial(struct run *trial)
{
	trial->parent->awaits_trials = false;
	if (!trial->plan.variation.build_folder)
		run_set_origins(trial->parent, origins_copy(trial->origins));
	run_steer(trial, CONTROL_CANCEL, 0);
}

void run_conclude(struct run *run, const char *answer)
{
	run_edit(run)->answer = json_parse(answer);
}
