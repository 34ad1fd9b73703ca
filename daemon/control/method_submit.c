/* submit, rerun, bisect and diagnose: prepare off the loop, probe and scan, then create the run. */
#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "common/clock.h"
#include "common/fs.h"
#include "common/hash.h"
#include "common/inherited.h"
#include "common/secrets.h"
#include "common/text.h"
#include "daemon/control/methods.h"
#include "daemon/control/scheduled_run.h"
#include "daemon/device/gpus.h"
#include "daemon/engine/collect.h"
#include "daemon/engine/run.h"
#include "daemon/host/survival.h"
#include "daemon/intake/environment.h"
#include "daemon/intake/launch.h"
#include "daemon/intake/submission.h"
#include "daemon/loop/background.h"
#include "daemon/loop/github.h"
#include "daemon/store/runs.h"
#include "daemon/store/series.h"
#include "proto/rpc.h"

static const double PROBE_TIMEOUT = 120;

struct intake {
	struct request *request;
	struct submission submission;
	int (*step)(struct submission *submission, struct store *reader, struct err *e);
	void (*next)(struct intake *intake);
	char *identity;
	int awaited;
	bool failed;
	struct err error;
};

static void release(struct intake *intake)
{
	unlink(intake->identity);
	submission_drop(&intake->submission);
	free(intake->identity);
	free(intake);
}

static void give_up(struct intake *intake)
{
	request_fail(intake->request, &intake->error);
	release(intake);
}

static void take_step(void *context)
{
	struct intake *intake = context;
	SCOPED(store) struct store *reader = store_open_reader(loop.home, &intake->error);

	intake->failed = !reader || intake->step(&intake->submission, reader, &intake->error) < 0;
}

static void after_step(void *context)
{
	struct intake *intake = context;

	if (!intake->failed && loop.stopping)
		intake->failed = err_system(&intake->error, "the daemon is stopping: submit again");
	if (intake->failed)
		give_up(intake);
	else
		intake->next(intake);
}

static int store_files(const struct intake *intake, long campaign, int run, struct err *e)
{
	SCOPED(str) char *folder = artifacts_path(loop.home, campaign, run);
	SCOPED(str) char *environment = artifact_path(loop.home, campaign, run, "environment");
	SCOPED(str) char *identity = artifact_path(loop.home, campaign, run, "identity");

	if (fs_make_dirs(folder, e) < 0 || environment_save(environment, &intake->submission.env, e) < 0)
		return -1;
	return rename(intake->identity, identity) < 0 ? err_system(e, "cannot write %s: %s", identity, strerror(errno))
						      : 0;
}

static int create_run(const struct intake *intake, struct scope *scope, struct err *e)
{
	const struct submission *submission = &intake->submission;
	const char *name = submission->given.name;
	long campaign = submission->base.campaign;

	if (loop.outage)
		return err_system(e, "%s", loop.outage);
	if ((campaign ? check_no_live_run(campaign, submission->kind, e) : check_campaign_name(name, e)) < 0)
		return -1;
	if (submission->planned && !night_is_planned(submission->planned))
		return err_input(e, "it has been cancelled");
	campaign = submission->planned ? submission->planned : campaign;
	SCOPED(json) cJSON *existing = store_campaign(loop.store, campaign);

	if (store_files(intake, campaign ? campaign : store_next_campaign(loop.store),
			submission->planned ? 1 : (int)json_int(existing, "runs", 0) + 1, e) < 0)
		return -1;
	if (submission->planned)
		store_forget_plan(loop.store, campaign);
	*scope = store_add_run(
		loop.store, campaign ? campaign : store_add_campaign(loop.store, name, wall_now()),
		&(struct new_run){ .kind = submission->kind,
				   .setting = submission->setting,
				   .code = submission->code,
				   .options = submission->spec.json,
				   .created = wall_now(),
				   .record = &(struct run_record){ .placement = submission->placement } });
	if (submission->kind == KIND_PRIMARY)
		store_place_campaign(loop.store, scope->campaign, submission->spec.series, 0);
	store_put_option_origins(loop.store, *scope, &submission->spec);
	store_put_work(loop.store, *scope, &submission->build, &submission->plan, &submission->choice);
	store_put_document(loop.store, *scope, "fingerprint", submission->fingerprint);
	if (submission->diagnosis_state)
		store_put_document(loop.store, *scope, "casebook", submission->diagnosis_state);
	return store_check(loop.store, e);
}

static bool bisection_is_answered(struct request *request)
{
	if (!has_come_to_rest(request->scope))
		return false;
	SCOPED(json) cJSON *row = store_run(loop.store, request->scope);
	SCOPED(run_record) struct run_record record = run_record_of(row);
	cJSON *answer = json_copy(record.answer);

	if (!answer) {
		answer = cJSON_CreateObject();
		json_set_str(answer, "nodeid", json_str(request->params, "node"));
		json_array_at(answer, "polluters");
		json_set_str(answer, "result", json_str(row, "state"));
		json_set_str(answer, "summary", str_or(json_str(row, "detail"), "the run was cancelled"));
	}
	json_set_int(answer, "run", request->scope.run);
	request_reply(request, answer);
	return true;
}

static bool is_to_be_planned(const struct submission *submission)
{
	return submission->kind == KIND_PRIMARY && !submission->planned && night_needs_plan(&submission->spec) &&
	       !submission->given.collect_only;
}

static int plan(const struct submission *submission, struct scope *scope, struct err *e)
{
	const char *name = submission->given.name;

	if (loop.outage)
		return err_system(e, "%s", loop.outage);
	*scope = (struct scope){
		check_campaign_name(name, e) < 0 ? 0 : nights_plan(&submission->spec, name, &submission->env, e), 1
	};
	return scope->campaign ? 0 : -1;
}

/* Unlike a limit, niceness only slows tests down, and only on a busy host, so it is no reason to refuse. */
static void warn_of_niceness(struct submission *submission)
{
	struct inherited wanted, own;

	if (submission->spec.slurm || !inherited_get(&submission->env, &wanted))
		return;
	inherited_take(&own);
	/* RLIMIT_NICE allows a niceness down to 20 minus its value. */
	if (wanted.niceness < own.niceness && geteuid() != 0 &&
	    own.limits[RLIMIT_NICE].rlim_cur < (rlim_t)(20 - wanted.niceness))
		json_push_format(submission->warnings,
				 "tests get the daemon's niceness of %ld, which it may not lower to %ld: run 'campaign "
				 "daemon stop' and start it from this shell",
				 own.niceness, wanted.niceness);
}

static void create(struct intake *intake)
{
	struct request *request = intake->request;
	bool is_plan = is_to_be_planned(&intake->submission);

	if (is_plan ? plan(&intake->submission, &request->scope, &intake->error) < 0
		    : create_run(intake, &request->scope, &intake->error) < 0) {
		give_up(intake);
		return;
	}
	if (!is_plan)
		engine_add_run(request->scope);
	if (intake->submission.kind == KIND_BISECT) {
		request_wait(request, bisection_is_answered);
	} else {
		SCOPED(json) cJSON *row = store_campaign(loop.store, request->scope.campaign);
		cJSON *reply = cJSON_CreateObject();

		json_set_int(reply, "id", request->scope.campaign);
		json_set_int(reply, "run", request->scope.run);
		json_set_str(reply, "name", json_str(row, "name"));
		json_set_str(reply, "dir", intake->submission.spec.dir);
		warn_of_niceness(&intake->submission);
		survival_add_warnings(loop.home, intake->submission.warnings);
		json_set(reply, "warnings", json_steal(&intake->submission.warnings));
		request_reply(request, reply);
	}
	release(intake);
}

static void on_issue_checked(void *owner, const cJSON *reply, const char *problem)
{
	struct intake *intake = owner;

	if (problem)
		intake->failed = err_input(&intake->error,
					   "--progress-issue: cannot read %s: %s; check the name and 'gh auth status'",
					   intake->submission.spec.progress_issue, problem);
	intake->next = create;
	after_step(intake);
}

static void on_collected(void *owner, cJSON *found, const struct err *e)
{
	struct intake *intake = owner;

	if (found)
		request_reply(intake->request, found);
	else
		request_fail(intake->request, e);
	release(intake);
}

static bool is_abandoned(const void *owner)
{
	return !((const struct intake *)owner)->request->connection;
}

static void on_collection_waits(void *owner, const char *detail)
{
	const struct connection *connection = ((struct intake *)owner)->request->connection;
	SCOPED(json) cJSON *news = cJSON_CreateObject();

	json_set_str(news, "detail", detail);
	SCOPED(str) char *text = json_text(news);

	if (!connection)
		return;
	rpc_write_notification(&connection->link->outgoing, "waiting", text);
	link_flush(connection->link);
}

static void proceed(struct intake *intake)
{
	static const struct collect_handlers handlers = { .done = on_collected,
							  .waits = on_collection_waits,
							  .is_abandoned = is_abandoned };
	const struct submission *submission = &intake->submission;
	const char *target = submission->spec.progress_issue;
	struct issue issue;

	if (submission->given.collect_only) {
		collect_start(submission, &handlers, intake);
	} else if (target && issue_parse(target, &issue, &intake->error) == 0) {
		SCOPED(str) char *path = xasprintf("repos/%s/issues/%ld", issue.repository, issue.number);

		github_call(&submission->env, "GET", path, NULL, on_issue_checked, intake);
	} else {
		create(intake);
	}
}

static void complete_when_ready(struct intake *intake)
{
	if (--intake->awaited)
		return;
	intake->step = submission_complete;
	intake->next = proceed;
	if (intake->failed)
		give_up(intake);
	else
		offload(take_step, after_step, intake);
}

static void on_scanned(void *context, const cJSON *present)
{
	struct intake *intake = context;

	intake->submission.gpus = json_copy(present);
	complete_when_ready(intake);
}

static void on_probed(void *owner, const struct task_result *result)
{
	struct intake *intake = owner;
	bool has_answer = probe_answer_parse(&intake->submission.build.probe, result->out);

	if (strstr(result->problem, "No space left"))
		intake->failed = err_system(&intake->error, "the disk of %s is full: free some space", loop.home);
	else if (!has_answer && !intake->submission.spec.python)
		intake->failed = err_system(&intake->error, "the programs could not be examined: %s", result->problem);
	else if (!has_answer)
		intake->failed =
			err_input(&intake->error,
				  "%s does not work as Python 3.9 or later: %s; choose another with --python PATH",
				  intake->submission.spec.python, result->problem);
	complete_when_ready(intake);
}

static void probe(struct intake *intake)
{
	const struct submission *submission = &intake->submission;
	SCOPED(settings) struct settings settings = { 0 };
	SCOPED(strv) struct strv argv = { 0 };
	SCOPED(strv) struct strv secrets = { 0 };
	const char *input = submission_probe(submission, intake->identity, &argv);

	if (settings_parse(&settings, submission_project(submission), &intake->error) < 0 ||
	    (!settings.slurm && inherited_check(&submission->env, &intake->error) < 0) ||
	    (submission->kind == KIND_PRIMARY && nights_check(&submission->spec, &intake->error) < 0)) {
		give_up(intake);
		return;
	}
	/* What there is to probe may not have been built yet. */
	if (is_to_be_planned(submission) && submission->spec.before_command) {
		create(intake);
		return;
	}
	intake->awaited = 2;
	secrets_of(&submission->env, &secrets);
	run_task(&(struct task_spec){ .argv = &argv,
				      .env = &submission->env,
				      .cwd = submission->build.dir,
				      .input = input,
				      .timeout = PROBE_TIMEOUT,
				      .secrets = &secrets,
				      .has_our_limits = true },
		 on_probed, intake);
	gpus_scan(on_scanned, intake);
}

static void begin(struct request *request, struct scope base, enum run_kind kind)
{
	struct intake *intake = xcalloc(1, sizeof *intake);

	*intake = (struct intake){ .request = request,
				   .step = submission_begin,
				   .next = probe,
				   .submission = { .home = loop.home,
						   .params = request->params,
						   .base = base,
						   .view = request->scope,
						   .planned = kind == KIND_PRIMARY ? request->scope.campaign : 0,
						   .kind = kind },
				   .identity = xasprintf("%s/identity-%s", loop.home, random_hex(12).hex) };
	request_environment(request, &intake->submission.caller_env);
	if (base.campaign ? check_no_live_run(base.campaign, kind, &intake->error) < 0
			  : check_campaign_name(option_text(request->params, OPT_name), &intake->error) < 0)
		give_up(intake);
	else
		offload(take_step, after_step, intake);
}

void handle_submit(struct request *request)
{
	begin(request, (struct scope){ 0 }, KIND_PRIMARY);
}

void handle_rerun(struct request *request)
{
	begin(request, (struct scope){ request->scope.campaign, request->scope.run ? request->scope.run : 1 },
	      cJSON_IsTrue(option_value(request->params, OPT_diagnostic)) ? KIND_DIAGNOSTIC : KIND_RERUN);
}

void handle_bisect(struct request *request)
{
	struct err e;

	if (find_node(loop.store, request->scope.campaign, json_str(request->params, "node"), &e))
		begin(request, request->scope, KIND_BISECT);
	else
		request_fail(request, &e);
}

void handle_diagnose(struct request *request)
{
	begin(request, (struct scope){ request->scope.campaign, request->scope.run ? request->scope.run : 1 },
	      KIND_DIAGNOSIS);
}
