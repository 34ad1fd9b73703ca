/*
 * Starting a run. Its options are read in a thread, the build is probed while the GPUs are scanned, its devices are
 * chosen, PyTorch's runner is asked for its plan, its tests are chosen in a thread, and then it is stored and made
 * live. Each step calls the one above it.
 */
#include <unistd.h>

#include "common/clock.h"
#include "common/fs.h"
#include "common/hash.h"
#include "common/inherited.h"
#include "common/secrets.h"
#include "daemon/collect/collect.h"
#include "daemon/device/gpus.h"
#include "daemon/host/survival.h"
#include "daemon/intake/changes.h"
#include "daemon/intake/environment.h"
#include "daemon/intake/launch.h"
#include "daemon/intake/runner_groups.h"
#include "daemon/intake/submission.h"
#include "daemon/loop/background.h"
#include "daemon/loop/github.h"
#include "daemon/report/report.h"
#include "daemon/revisions/git_range.h"
#include "daemon/service/culprit_start.h"
#include "daemon/service/service.h"
#include "daemon/store/given_durations.h"
#include "daemon/store/series.h"
#include "daemon/worker/self.h"

static const double PROBE_TIMEOUT = 120;

struct start {
	struct caller caller;
	void (*report_wait)(void *owner, const char *detail);
	struct submission submission;
	struct culprit_start search;
	struct scope baseline;
	char *identity; /* The probe writes this file, which then moves into the run's folder. */
	cJSON *changes; /* What git has said for --changed. */
	int awaited;    /* How many of the probe, the scan and git have not ended. */
	double began;   /* by the wall clock */
	bool failed;
	struct err error;
};

static void finish(void *owner, cJSON *answer, const struct err *failure)
{
	SCOPED(mem) struct start *start = owner;

	start->caller.done(start->caller.owner, answer, answer ? NULL : failure);
	unlink(start->identity);
	submission_drop(&start->submission);
	culprit_start_drop(&start->search);
	free(start->identity);
	cJSON_Delete(start->changes);
}

/* Ends the start if its last step has failed or the daemon is stopping, and returns whether it did. */
static bool gives_up(struct start *start)
{
	if (!start->failed && loop.stopping)
		start->failed = err_system(&start->error, "the daemon is stopping: submit again");
	if (!start->failed)
		return false;
	finish(start, NULL, &start->error);
	return true;
}

static int store_files(const struct start *start, struct scope run, struct err *e)
{
	SCOPED(str) char *folder = artifacts_path(loop.home, run.campaign, run.run);
	SCOPED(str) char *identity = xasprintf("%s/identity", folder);

	if (fs_make_dirs(folder, e) < 0 ||
	    environment_save(FORMATTED("%s/environment", folder), &start->submission.env, e) < 0)
		return -1;
	if (rename(start->identity, identity) < 0)
		return err_system(e, "cannot write %s: %s", identity, strerror(errno));
	return 0;
}

static int create_run(const struct start *start, struct scope *scope, struct err *e)
{
	const struct submission *submission = &start->submission;
	const char *name = submission->given.name;
	long campaign = submission->planned ? submission->planned : submission->base.campaign;
	SCOPED(json) cJSON *existing = store_campaign(loop.store, campaign);
	double submitted_at =
		submission->planned ? scheduled_limit_begins(campaign, &submission->spec, start->began) : start->began;

	if (submission->planned && !campaign_is_planned(campaign))
		return err_input(e, "it has been cancelled");
	*scope = (struct scope){ .campaign = campaign ? campaign : store_next_campaign(loop.store),
				 .run = submission->planned ? 1 : (int)json_int(existing, "runs", 0) + 1 };
	if (store_files(start, *scope, e) < 0)
		return -1;
	if (submission->planned)
		store_forget_plan(loop.store, campaign);
	*scope = store_add_run(loop.store, campaign ? campaign : store_add_campaign(loop.store, name, wall_now()),
			       &(struct new_run){ .kind = submission->kind,
						  .setting = submission->setting,
						  .code = submission->code,
						  .options = submission->spec.json,
						  .created = wall_now(),
						  .record = &(struct run_record){ .placement = submission->placement,
										  .submitted_at = submitted_at } });
	if (submission->kind == KIND_PRIMARY)
		store_place_campaign(loop.store, scope->campaign, submission->spec.series, 0);
	store_put_option_origins(loop.store, *scope, &submission->spec);
	store_put_work(loop.store, *scope, &submission->build, &submission->plan, &submission->choice);
	store_put_document(loop.store, *scope, "fingerprint", submission->fingerprint);
	if (submission->encoded_durations)
		store_put_given_durations(loop.store, *scope, submission->encoded_durations);
	if (submission->audited.path)
		audited_list_save(loop.store, *scope, &submission->audited);
	if (start->changes)
		store_put_document(loop.store, *scope, CHANGES_DOCUMENT, start->changes);
	if (submission->kind == KIND_DIAGNOSIS)
		diagnosis_state_save(loop.store, *scope, &submission->diagnosis_state);
	if (submission->kind == KIND_CULPRIT)
		culprit_state_save(loop.store, *scope, &submission->culprit_state);
	if (store_check(loop.store, e) < 0)
		return -1;
	engine_add_run(*scope);
	return 0;
}

static bool is_to_be_planned(const struct submission *submission)
{
	return submission->kind == KIND_PRIMARY && !submission->planned && !submission->given.collect_only &&
	       (submission->spec.every || submission->spec.before_command);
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

static int check_target(long campaign, enum run_kind kind, const char *name, struct err *e)
{
	return campaign ? check_no_live_run(campaign, kind, e) : check_campaign_name(name, e);
}

/* The target is checked again, because other runs may have been added while this one was prepared. */
static int store_submission(const struct start *start, struct scope *scope, struct err *e)
{
	const struct submission *submission = &start->submission;

	if (loop.outage)
		return err_system(e, "%s", loop.outage);
	if (check_target(submission->base.campaign, submission->kind, submission->given.name, e) < 0)
		return -1;
	if (!is_to_be_planned(submission))
		return create_run(start, scope, e);
	scope->campaign = scheduled_plan(&submission->spec, submission->given.name, &submission->env, e);
	return scope->campaign ? 0 : -1;
}

static void create(struct start *start)
{
	struct submission *submission = &start->submission;
	struct scope scope = { .run = 1 };

	if (store_submission(start, &scope, &start->error) < 0) {
		finish(start, NULL, &start->error);
		return;
	}
	if (submission->kind == KIND_PRIMARY && json_str(submission->params, "baseline"))
		culprit_remember_baseline(loop.store, scope.campaign, start->baseline,
					  json_str(submission->params, "baseline"));
	SCOPED(json) cJSON *row = store_campaign(loop.store, scope.campaign);
	cJSON *answer = cJSON_CreateObject();

	json_set_int(answer, "id", scope.campaign);
	json_set_int(answer, "run", scope.run);
	json_set_str(answer, "name", json_str(row, "name"));
	json_set_str(answer, "dir", submission->spec.dir);
	warn_of_niceness(submission);
	survival_add_warnings(loop.home, submission->warnings);
	json_set(answer, "warnings", json_steal(&submission->warnings));
	finish(start, answer, NULL);
}

static void on_issue_checked(void *owner, const cJSON *reply, const char *problem)
{
	struct start *start = owner;

	if (problem)
		start->failed = err_input(&start->error,
					  "--progress-issue: cannot read %s: %s; check the name and 'gh auth status'",
					  start->submission.spec.progress_issue, problem);
	if (!gives_up(start))
		create(start);
}

static bool is_abandoned(const void *owner)
{
	return ((const struct start *)owner)->caller.client->has_left;
}

static void on_collection_waits(void *owner, const char *detail)
{
	const struct start *start = owner;

	start->report_wait(start->caller.owner, detail);
}

static void on_completed(void *context)
{
	static const struct collect_handlers handlers = { .done = finish,
							  .waits = on_collection_waits,
							  .is_abandoned = is_abandoned };
	struct start *start = context;
	const struct submission *submission = &start->submission;
	const char *target = submission->spec.progress_issue;
	struct issue issue;

	if (gives_up(start))
		return;
	if (submission->given.collect_only)
		collect_start(submission, &handlers, start);
	else if (target && issue_parse(target, &issue, &start->error) == 0)
		github_call(&submission->env, "GET", FORMATTED("repos/%s/issues/%ld", issue.repository, issue.number),
			    NULL, on_issue_checked, start);
	else
		create(start);
}

static void complete_in_thread(void *context)
{
	struct start *start = context;
	SCOPED(store) struct store *reader = store_open_reader(loop.home, &start->error);

	start->failed = !reader || submission_complete(&start->submission, reader, &start->error) < 0;
}

static void on_runner_answered(void *owner, const struct task_result *result)
{
	struct start *start = owner;

	runner_plan_parse(&start->submission.runner, result->out, result->problem);
	if (!gives_up(start))
		offload(complete_in_thread, on_completed, start);
}

/* Runs a command that only looks at the project. */
static void examine(struct start *start, struct task_spec spec, task_done *done)
{
	SCOPED(strv) struct strv secrets = { 0 };

	secrets_of(&start->submission.env, &secrets);
	spec.cwd = start->submission.build.dir;
	spec.secrets = &secrets;
	spec.has_our_limits = true;
	run_task(&spec, done, start);
}

/* Importing torch opens the GPUs in view, so only those are shown that are healthy and that nobody uses. */
static device_set idle_gpus(const struct placement *placement, int wanted)
{
	device_set eligible = placement->kind == DEVICE_GPU ? gpus_named(&placement->buses) : 0, idle = 0;

	GPU_EACH(entry, eligible) {
		const struct device_facts *facts = &gpus[entry].facts;

		if (facts->present && !facts->owned && !facts->has_clients && !facts->health.fenced &&
		    __builtin_popcountll(idle) < wanted)
			idle |= device_bit(entry);
	}
	return idle;
}

static void ask_runner(struct start *start)
{
	const struct submission *submission = &start->submission;
	const struct placement *placement = &submission->placement;
	device_set in_view = idle_gpus(placement, distributed_gpus(&submission->spec, placement));
	SCOPED(strv) struct strv masks = { 0 };
	SCOPED(strv) struct strv argv = { 0 };
	const char *input = submission_ask_runner(submission, __builtin_popcountll(in_view), &argv);

	if (placement->kind != DEVICE_CPU || placement->hide_gpus)
		gpus_visibility(in_view, &masks);
	SCOPED(strv) struct strv env = env_with(&submission->build.env, masks.items);

	examine(start,
		(struct task_spec){
			.argv = &argv, .env = &env, .input = input, .timeout = submission->spec.collect_timeout },
		on_runner_answered);
}

static void complete_when_ready(struct start *start)
{
	const struct build *build = &start->submission.build;

	if (--start->awaited > 0)
		return;
	start->failed = start->failed || submission_place(&start->submission, &start->error) < 0;
	if (gives_up(start))
		return;
	if (build->probe.pytorch && build->probe.pytorch->runner)
		ask_runner(start);
	else
		offload(complete_in_thread, on_completed, start);
}

static void on_scanned(void *context, const cJSON *present)
{
	struct start *start = context;

	start->submission.gpus = json_copy(present);
	complete_when_ready(start);
}

static void on_probed(void *owner, const struct task_result *result)
{
	struct start *start = owner;
	bool has_answer = probe_answer_parse(&start->submission.build.probe, result->out);

	if (strstr(result->problem, "No space left"))
		start->failed = err_system(&start->error, "the disk of %s is full: free some space", loop.home);
	else if (!has_answer && !start->submission.spec.python)
		start->failed = err_system(&start->error, "the programs could not be examined: %s", result->problem);
	else if (!has_answer)
		start->failed = err_input(
			&start->error, "%s does not work as Python 3.9 or later: %s; choose another with --python PATH",
			start->submission.spec.python, result->problem);
	complete_when_ready(start);
}

static void on_changes_listed(void *owner, const struct task_result *result)
{
	struct start *start = owner;
	const char *revision = start->submission.spec.changed;

	start->changes = changes_parse(revision, result->out, result->ok ? NULL : result->problem, &start->error);
	start->failed |= !start->changes;
	if (start->changes && !json_count(start->changes, "files"))
		json_push_format(start->submission.warnings, "no file has changed since %s", revision);
	complete_when_ready(start);
}

static void list_changes(struct start *start)
{
	SCOPED(strv) struct strv argv = { 0 };

	changes_command(start->submission.spec.changed, &argv);
	start->awaited++;
	examine(start, (struct task_spec){ .argv = &argv, .env = &start->submission.env, .timeout = PROBE_TIMEOUT },
		on_changes_listed);
}

static void ask_git(struct start *start, const struct strv *argv, task_done *done)
{
	start->awaited++;
	examine(start, (struct task_spec){ .argv = argv, .env = &start->submission.env, .timeout = GIT_RANGE_TIMEOUT },
		done);
}

static void on_range_listed(void *owner, const struct task_result *result)
{
	struct start *start = owner;

	start->failed =
		start->failed || culprit_start_take_range(&start->search, result->out,
							  result->ok ? NULL : result->problem, &start->error) < 0;
	complete_when_ready(start);
}

static void on_commits_looked_up(void *owner, const struct task_result *result)
{
	struct start *start = owner;
	SCOPED(strv) struct strv argv = { 0 };

	start->failed = start->failed ||
			culprit_start_range_command(&start->search, result->out, result->ok ? NULL : result->problem,
						    &argv, &start->error) < 0;
	if (!start->failed && !loop.stopping)
		ask_git(start, &argv, on_range_listed);
	complete_when_ready(start);
}

static void find_ends(struct start *start)
{
	SCOPED(strv) struct strv argv = { 0 };

	culprit_start_lookup_command(&start->search, &argv);
	ask_git(start, &argv, on_commits_looked_up);
}

static int check_options(const struct submission *submission, struct err *e)
{
	SCOPED(settings) struct settings settings = { 0 };

	if (settings_parse(&settings, submission_project(submission), e) < 0 ||
	    (!settings.slurm && inherited_check(&submission->env, e) < 0))
		return -1;
	return submission->kind == KIND_PRIMARY ? scheduled_check_options(&submission->spec, e) : 0;
}

static void on_begun(void *context)
{
	struct start *start = context;
	const struct submission *submission = &start->submission;
	SCOPED(strv) struct strv argv = { 0 };

	start->failed = start->failed || check_options(submission, &start->error) < 0;
	if (gives_up(start))
		return;
	/* The --before-command may be what builds the project, so there is nothing to probe yet. */
	if (is_to_be_planned(submission) && submission->spec.before_command) {
		create(start);
		return;
	}
	const char *input = submission_probe(submission, start->identity, &argv);

	start->awaited = 2;
	if (submission->spec.changed)
		list_changes(start);
	if (submission->kind == KIND_CULPRIT && !submission->spec.versions)
		find_ends(start);
	examine(start,
		(struct task_spec){ .argv = &argv, .env = &submission->env, .input = input, .timeout = PROBE_TIMEOUT },
		on_probed);
	gpus_scan(on_scanned, start);
}

static void begin_in_thread(void *context)
{
	struct start *start = context;
	SCOPED(store) struct store *reader = store_open_reader(loop.home, &start->error);

	start->search.submission = &start->submission;
	start->failed = !reader || submission_begin(&start->submission, reader, &start->error) < 0;
	if (!start->failed && start->submission.kind == KIND_CULPRIT)
		start->failed = culprit_start_choose_tests(&start->search, reader, &start->error) < 0;
}

int start_run(const struct start_order *order, struct caller caller, struct err *e)
{
	static const cJSON no_params = { .type = cJSON_Object };
	bool is_primary = order->kind == KIND_PRIMARY;
	struct submission submission = { .home = loop.home,
					 .params = order->params ? order->params : &no_params,
					 .view = order->scope,
					 .planned = is_primary ? order->scope.campaign : 0,
					 .kind = order->kind };

	if (!is_primary)
		submission.base = order->kind == KIND_BISECT ? order->scope : settings_run_of(order->scope);
	if (check_target(submission.base.campaign, order->kind, option_text(order->params, OPT_name), e) < 0)
		return -1;
	strv_extend(&submission.caller_env, order->env ? order->env->items : environ);
	offload(begin_in_thread, on_begun,
		NEW(struct start, .began = wall_now(), .caller = caller, .report_wait = order->report_wait,
		    .submission = submission, .baseline = order->baseline, .search.baseline = order->baseline,
		    .search.is_automatic = order->is_automatic,
		    .identity = xasprintf("%s/identity-%s", loop.home, random_hex(12).hex)));
	return 0;
}

void start_prepared_campaigns(void)
{
	struct start_order order = { .kind = KIND_PRIMARY };
	struct caller caller;

	while ((order.scope.campaign = scheduled_take_prepared(&caller)))
		start_run(&order, caller, IGNORE_ERROR); /* Without a name to check, it cannot fail at once. */
}
