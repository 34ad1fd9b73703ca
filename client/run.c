/* run.c - `campaign run` and `audit`, at a terminal or as a CI job: it submits, follows, and writes the files. */
#include "client/actions.h"
#include "client/audit.h"
#include "client/baseline.h"
#include "client/console.h"
#include "client/daemon.h"
#include "client/follow.h"
#include "client/interrupt.h"
#include "client/result_files.h"
#include "client/screen.h"
#include "client/start.h"
#include "common/clock.h"
#include "common/fs.h"
#include "proto/home.h"
#include "proto/job_lock.h"
#include "proto/outcome.h"

/*
 * These are seconds since a signal. Jenkins waits 5 s for a job to end, and GitHub kills it after 10 s. The
 * files are worth being late for, and the closing list is not.
 */
static const double WRITE_FILES_AT = 0.5, TESTS_GONE_BY = 3, REQUESTS_DONE_BY = 4.3, EXIT_BY = 4.7, GIVE_UP_AT = 9.5;
static const double TIME_TO_PRINT = 0.3;

struct job {
	const char *method; /* The one that starts the campaign. */
	struct console *console;
	struct result_files files;
	int lock;           /* The campaign is cancelled once this is closed. It is -1 after that, and without --ci. */
	char *campaign;     /* It is NULL until it has been submitted. */
	cJSON *wait_params; /* They include the campaign. */
	bool json, is_audit, writes_list;
};

static void release_lock(struct job *job)
{
	fd_drop(&job->lock);
	job->lock = -1;
}

static void job_drop(struct job *job)
{
	release_lock(job);
	console_drop(&job->console);
	result_files_drop(&job->files);
	free(job->campaign);
	cJSON_Delete(job->wait_params);
}

/* Moves the params that `run` has for its wait out of `params`. A series keeps its --fail-on, for later nights. */
static cJSON *take_wait_params(cJSON *params)
{
	cJSON *taken = cJSON_CreateObject();

	json_set_str(taken, "baseline", json_str(params, "baseline"));
	if (json_get(params, "baseline") && !option_value(params, OPT_series)) {
		option_put(taken, OPT_fail_on, json_copy(option_value(params, OPT_fail_on)));
		json_remove(params, KEY_OF(OPT_fail_on));
	}
	json_remove(params, "baseline");
	return taken;
}

/* A wrong --baseline should be refused now, and not after hours of tests. */
static int prepare_wait(struct job *job, cJSON *params, struct err *e)
{
	job->wait_params = take_wait_params(params);
	if (baseline_resolve(job->wait_params, e) < 0)
		return -1;
	/* The campaign keeps it, so that a search for culprits knows where its tests passed. */
	if (json_get(job->wait_params, "baseline"))
		json_copy_members(params, job->wait_params, "baseline");
	return 0;
}

static int submit(struct job *job, cJSON *params, struct err *e)
{
	SCOPED(json) cJSON *reply = prepare_wait(job, params, e) < 0 ? NULL : submit_and_warn(job->method, params, e);

	if (!reply)
		return -1;
	job->campaign = xasprintf("%ld", json_int(reply, "id", 0));
	json_set_str(job->wait_params, "campaign", job->campaign);
	if (job->console)
		console_follow(job->console, json_int(reply, "id", 0));
	return 0;
}

/* The request fails if it has no answer by that many seconds after a signal. */
static cJSON *ask(const struct job *job, const char *method, double seconds)
{
	SCOPED(json) cJSON *params = campaign_params(job->campaign);

	interrupt_allow(seconds);
	return daemon_call(method, params, IGNORE_ERROR);
}

static int write_files(const struct job *job, bool is_update, struct err *e)
{
	interrupt_allow(is_update ? REQUESTS_DONE_BY : GIVE_UP_AT - TIME_TO_PRINT);
	return result_files_write(&job->files, job->campaign, is_update, e);
}

static cJSON *watch_params(const struct job *job)
{
	cJSON *params = campaign_params(job->campaign);

	json_set_int(params, "from", 0);
	return params;
}

/* Writes the results so far, for a campaign that goes on without us. */
static int detach(struct job *job, struct err *e)
{
	if (write_files(job, false, e) < 0)
		return -1;
	return interrupt_exit_code() ? interrupt_exit_code() : EXIT_INTERRUPTED;
}

/* `written` is what write_files has returned. The findings are printed even if that has failed. */
static int conclude_audit(const struct job *job, int written, struct err *e)
{
	int code = audit_conclude(job->campaign, job->writes_list, job->json, written < 0 ? IGNORE_ERROR : e);

	return written < 0 ? -1 : code;
}

static int run_attached(struct job *job, struct invocation *call, struct err *e)
{
	bool live = !job->json && stdout_is_terminal(), has_files = result_files_are_wanted(call);

	if (submit(job, call->params, e) < 0)
		return -1;
	SCOPED(json) cJSON *params = watch_params(job);

	if (has_files)
		interrupt_catch(false, GIVE_UP_AT);
	else
		detach_on_ctrl_c();
	tell("submitted as campaign %s", job->campaign);
	if (job->is_audit)
		tell("it goes on after Ctrl-C; 'campaign findings %s%s' then gives the answer", job->campaign,
		     job->writes_list ? " --write" : "");
	int code = job->json ? 0 : watch_campaign(params, false, live, e);
	SCOPED(json) cJSON *status = code ? NULL : daemon_follow("wait", job->wait_params, NULL, NULL, e);

	if (!status && interrupt_exit_code())
		tell("detached; campaign %s goes on", job->campaign);
	if (!status && (code > 0 || interrupt_exit_code()))
		return detach(job, e);
	/* A baseline that can no longer be read is no reason to lose the results. */
	int written = code ? -1 : write_files(job, false, status ? e : IGNORE_ERROR);

	if (status && job->is_audit)
		return conclude_audit(job, written, e);
	if (status)
		print_ending(status, job->campaign, job->json, live);
	return status && written == 0 ? exit_code_of(status) : -1;
}

static int tie(struct job *job, cJSON *params, struct err *e)
{
	SCOPED(str) char *home = home_path(e);
	SCOPED(str) char *name = NULL;

	if (option_value(params, OPT_every))
		return err_input(e, "--every makes campaigns that outlive a CI job: leave out --ci, or --every");
	if (!home || (job->lock = job_lock_take(home, &name, e)) < 0)
		return -1;
	json_set_str(params, KEY_OF(OPT_tied_to), name);
	daemon_start_for_job();
	return 0;
}

static void on_tick(void *console)
{
	console_tick(console);
}

static void close_log(const struct job *job, const cJSON *status)
{
	if (!status)
		return;
	interrupt_allow(REQUESTS_DONE_BY);
	/* The failures of an audit are expected, and get neither a closing list nor annotations. */
	if (job->is_audit)
		return;
	console_close(job->console, status);
	if (job->json)
		print_json(status);
}

/* Returns the status once the campaign's processes are gone, or NULL if they are not gone by that time. */
static cJSON *cancel(struct job *job, double seconds)
{
	release_lock(job);
	cJSON *status = ask(job, "cancel", seconds);

	/* The request is refused if the daemon has already ended the campaign. */
	return status || interrupt_is_due() ? status : ask(job, "status", seconds);
}

/* A test may take its time to end, so the files do not wait for it. They are written again if time is left for that. */
static int abort_job(struct job *job, struct err *e)
{
	SCOPED(json) cJSON *status = cancel(job, WRITE_FILES_AT);
	double began = mono_now();
	int written = write_files(job, false, e);
	double took = mono_now() - began;

	interrupt_exit_by(fmax(EXIT_BY, interrupt_seconds() + TIME_TO_PRINT));
	if (!status && (status = cancel(job, TESTS_GONE_BY)) && interrupt_seconds() + 2 * took < REQUESTS_DONE_BY)
		write_files(job, true, IGNORE_ERROR);
	if (!status)
		status = ask(job, "status", REQUESTS_DONE_BY);
	if (written < 0)
		tell("%s", e->msg);
	tell("the job is aborted, so campaign %s is cancelled", job->campaign);
	close_log(job, status);
	return interrupt_exit_code();
}

static int run_in_job(struct job *job, struct invocation *call, struct err *e)
{
	if (tie(job, call->params, e) < 0 || result_files_reset(&job->files, e) < 0 ||
	    submit(job, call->params, e) < 0) {
		if (!interrupt_exit_code())
			return -1;
		tell("the job is aborted before any test has run");
		return interrupt_exit_code();
	}
	tell("submitted as campaign %s", job->campaign);
	SCOPED(json) cJSON *params = watch_params(job);
	SCOPED(json) cJSON *watched = daemon_watch(params, console_event, on_tick, job->console, e);
	SCOPED(json) cJSON *status = watched ? daemon_follow("wait", job->wait_params, NULL, NULL, e) : NULL;

	if (!status && interrupt_exit_code())
		return abort_job(job, e);
	int written = watched ? write_files(job, false, status ? e : IGNORE_ERROR) : -1;

	close_log(job, status ? status : watched);
	if (run_state_parse(str_or(json_str(watched, "state"), "completed")) == RUN_HALTED) {
		cJSON_Delete(cancel(job, REQUESTS_DONE_BY));
		tell("campaign %s is cancelled, since it cannot be resumed after its job", job->campaign);
	}
	if (status && job->is_audit)
		return conclude_audit(job, written, e);
	return status && written == 0 ? exit_code_of(status) : -1;
}

int action_run(struct invocation *call, struct err *e)
{
	bool is_ci = json_bool(call->local, "ci");
	SCOPED(job) struct job job = { .method = submit_method(call),
				       .is_audit = str_equal(call->command->name, "audit"),
				       .writes_list = json_bool(call->local, "write"),
				       .console = is_ci ? console_new(call->json) : NULL,
				       .lock = -1,
				       .json = call->json };

	if (cJSON_IsTrue(option_value(call->params, OPT_collect_only)))
		return prepare_wait(&job, call->params, e) < 0 ? -1 : collect_only(call, e);
	if (is_ci)
		interrupt_catch(true, GIVE_UP_AT);
	if (audit_check_writable(call, e) < 0 || result_files_prepare(&job.files, call, e) < 0)
		return -1;
	return is_ci ? run_in_job(&job, call, e) : run_attached(&job, call, e);
}
