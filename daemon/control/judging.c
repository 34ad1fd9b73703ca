#include "daemon/control/judging.h"

#include "common/clock.h"
#include "common/text.h"
#include "daemon/control/methods.h"
#include "daemon/loop/background.h"
#include "daemon/loop/log.h"
#include "daemon/report/series_judgement.h"
#include "daemon/store/view.h"
#include "proto/commands.h"

static const double PAUSE_AFTER_FAILURE = 60;

struct job {
	struct job *next;
	long campaign, outages;
	bool is_completing;
	void (*done)(void *context, bool is_stored);
	void *context;

	/* Only for `series accept`. */
	struct request *request;
	cJSON *accepted_numbers, *accepted_ids;

	struct night night;
	cJSON *brief; /* NULL if the night could not be judged, and `error` then says why. */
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
	if (!job->request)
		return 0;
	json_to_strv(json_get(job->request->params, "nodes"), &names);
	return night_choose_red(&job->night, &names, job->accepted_numbers, job->accepted_ids, e);
}

static void judge(void *context)
{
	struct job *job = context;

	if (read_night(job, &job->error) < 0)
		return;
	SCOPED(json) cJSON *judgement = night_describe(&job->night);

	job->brief = night_summary(&job->night, judgement);
}

static void answer_acceptance(struct job *job)
{
	struct acceptance_row acceptance = { .night = job->campaign,
					     .time = wall_now(),
					     .reason = (char *)json_str(job->request->params, "reason"),
					     .tests = job->accepted_numbers };
	cJSON *reply = cJSON_CreateObject();

	if (json_first(acceptance.tests))
		store_add_acceptance(loop.store, job->night.history.name, &acceptance);
	json_set_str(reply, "name", job->night.history.name);
	json_set_int(reply, "night", job->campaign);
	json_set(reply, "accepted", json_steal(&job->accepted_ids));
	request_reply(job->request, reply);
}

static void free_job(void *context)
{
	struct job *job = context;

	night_drop(&job->night);
	cJSON_Delete(job->brief);
	cJSON_Delete(job->accepted_numbers);
	cJSON_Delete(job->accepted_ids);
}

static void end_job(struct job *job, bool is_stored)
{
	if (job->request && is_stored)
		answer_acceptance(job);
	else if (job->request)
		request_fail(job->request, &job->error);
	if (job->done)
		job->done(job->context, is_stored);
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

static bool save(void *context)
{
	struct job *job = context;
	/* An outage rolls back what earlier slices have written. */
	bool can_save = job->brief && !loop.outage && job->outages == loop.outages;

	if (can_save && repeat_briefly(save_some, job))
		return true;
	if (can_save) {
		night_store_summary(loop.store, &job->night, job->brief);
	} else if (job->brief) {
		err_format(&job->error, ERR_SYSTEM, "%s", str_or(loop.outage, "the store could not be written"));
	} else if (job->error.kind != ERR_INPUT) {
		log_warning("night %ld cannot be judged: %s", job->campaign, job->error.msg);
		paused_until = mono_now() + PAUSE_AFTER_FAILURE;
		loop_wake_in(PAUSE_AFTER_FAILURE);
	}
	is_busy = false;
	end_job(job, can_save);
	return false;
}

static void on_judged(void *job)
{
	in_slices(save, job);
}

static struct job *add_job(long campaign)
{
	struct job *job = xcalloc(1, sizeof *job);

	job->campaign = campaign;
	LIST_APPEND(waiting_jobs, job);
	loop_poke();
	return job;
}

void judging_ask(long campaign, bool is_completing, void (*done)(void *context, bool is_stored), void *context)
{
	struct job *job = add_job(campaign);

	job->is_completing = is_completing;
	job->done = done;
	job->context = context;
}

void judging_accept(struct request *request, long campaign)
{
	struct job *job = add_job(campaign);

	job->request = request;
	job->accepted_numbers = cJSON_CreateArray();
	job->accepted_ids = cJSON_CreateArray();
}

bool judging_is_behind(long campaign)
{
	return !loop.outage && !loop.stopping && mono_now() >= paused_until &&
	       store_night_to_judge(loop.store, campaign);
}

bool judging_holds_up(const struct request *request)
{
	const char *method = request->method->name;

	if (is_choice("prune|series|metrics", method))
		return judging_is_behind(0);
	return is_choice("status|summary|report|remove", method) && judging_is_behind(request->scope.campaign);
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
	struct job *job = waiting_jobs ? waiting_jobs : add_job(store_night_to_judge(loop.store, 0));

	if (store_view_is_stale(loop.store, job->campaign))
		return;
	waiting_jobs = job->next;
	job->outages = loop.outages;
	is_busy = true;
	offload(judge, on_judged, job);
}
