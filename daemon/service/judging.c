/*
 * Judges the nights of a series in a thread, and stores the outcome.
 *
 * One night is judged at a time, because a judgement gives out the numbers of the series' new tests. Besides those
 * that are asked for, it judges each night that the store has marked as due: one that was cancelled, halted, corrected
 * or invalidated, one that follows such a night, and one that an earlier version has left.
 */
#include "common/clock.h"
#include "daemon/loop/background.h"
#include "daemon/loop/log.h"
#include "daemon/report/series_judgement.h"
#include "daemon/service/service.h"
#include "daemon/store/view.h"

static const double PAUSE_AFTER_FAILURE = 60;

struct job {
	struct job *next;
	long campaign, outages;
	bool is_completing;
	struct caller caller;

	/* These are only for `series accept`. */
	const cJSON *params;
	cJSON *accepted_numbers, *accepted_ids;

	struct night night;
	cJSON *summary; /* NULL if the night could not be judged, and `error` then says why. */
	struct err error;
};

static struct job *waiting_jobs;
static bool is_busy;
static double paused_until;

static int read_night(struct job *job, struct err *e)
{
	SCOPED(store) struct store *reader = store_open_reader(loop.home, e);
	SCOPED(strv) struct strv names = { 0 };

	if (!reader)
		return -1;
	bool is_night =
		night_read(&job->night, reader, (struct scope){ .campaign = job->campaign }, job->is_completing);

	if (store_check(reader, e) < 0)
		return -1;
	if (!is_night)
		return err_input(e, "campaign %ld is no longer in a series", job->campaign);
	if (!job->params)
		return 0;
	job->accepted_numbers = cJSON_CreateArray();
	job->accepted_ids = cJSON_CreateArray();
	json_to_strv(json_get(job->params, "nodes"), &names);
	return night_choose_red(&job->night, &names, job->accepted_numbers, job->accepted_ids, e);
}

static void judge(void *context)
{
	struct job *job = context;

	if (read_night(job, &job->error) < 0)
		return;
	SCOPED(json) cJSON *judgement = night_describe(&job->night);

	job->summary = night_summary(&job->night, judgement);
}

static cJSON *store_acceptance(struct job *job)
{
	struct acceptance_row acceptance = { .night = job->campaign,
					     .time = wall_now(),
					     .reason = (char *)json_str(job->params, "reason"),
					     .tests = job->accepted_numbers };
	cJSON *reply = cJSON_CreateObject();

	if (json_first(acceptance.tests))
		store_add_acceptance(loop.store, job->night.history.name, &acceptance);
	json_set_str(reply, "name", job->night.history.name);
	json_set_int(reply, "night", job->campaign);
	json_set(reply, "accepted", json_steal(&job->accepted_ids));
	return reply;
}

static void free_job(void *context)
{
	struct job *job = context;

	night_drop(&job->night);
	cJSON_Delete(job->summary);
	cJSON_Delete(job->accepted_numbers);
	cJSON_Delete(job->accepted_ids);
}

static void end_job(struct job *job, bool is_stored)
{
	cJSON *answer = job->params && is_stored ? store_acceptance(job) : NULL;

	if (job->caller.done)
		job->caller.done(job->caller.owner, answer, is_stored ? NULL : &job->error);
	/* A large night is many thousands of small blocks, which the loop has no time for. */
	offload(free_job, free, job);
	loop_commit_soon();
	loop_poke();
}

static bool save_some(void *context)
{
	struct job *job = context;

	return series_history_save_some(&job->night.history, loop.store);
}

static void save(void *context)
{
	struct job *job = context;
	/* An outage rolls back what earlier slices have written. */
	bool can_save = job->summary && !loop.outage && job->outages == loop.outages;

	if (can_save && repeat_briefly(save_some, job)) {
		loop_later(save, job);
		return;
	}
	if (can_save) {
		night_store_summary(loop.store, &job->night, job->summary);
	} else if (job->summary) {
		err_format(&job->error, ERR_SYSTEM, "%s", str_or(loop.outage, "the store could not be written"));
	} else if (job->error.kind != ERR_INPUT) {
		log_warning("night %ld cannot be judged: %s", job->campaign, job->error.msg);
		paused_until = mono_now() + PAUSE_AFTER_FAILURE;
		loop_wake_in(PAUSE_AFTER_FAILURE);
	}
	is_busy = false;
	end_job(job, can_save);
}

void judge_night(long campaign, bool is_completing, const cJSON *acceptance, struct caller caller)
{
	LIST_APPEND(waiting_jobs, NEW(struct job, .campaign = campaign, .is_completing = is_completing,
				      .params = acceptance, .caller = caller));
	loop_poke();
}

bool judging_is_behind(long campaign)
{
	return !loop.outage && !loop.stopping && mono_now() >= paused_until &&
	       store_night_to_judge(loop.store, campaign);
}

void judging_advance(void)
{
	while (waiting_jobs && (loop.stopping || loop.outage)) {
		struct job *job = waiting_jobs;

		waiting_jobs = job->next;
		err_format(&job->error, ERR_SYSTEM, "%s", str_or(loop.outage, "the daemon is stopping"));
		end_job(job, false);
	}
	if (is_busy || (!waiting_jobs && !judging_is_behind(0)))
		return;
	if (store_is_dirty(loop.store)) { /* A reader sees only what is committed. */
		loop_commit_soon();
		loop_poke();
		return;
	}
	if (!waiting_jobs)
		judge_night(store_night_to_judge(loop.store, 0), false, NULL, (struct caller){ 0 });
	struct job *job = waiting_jobs;

	if (store_view_is_stale(loop.store, job->campaign))
		return;
	waiting_jobs = job->next;
	job->outages = loop.outages;
	is_busy = true;
	offload(judge, save, job);
}
