/* Campaigns that are planned for later, their preparation when that time comes, and the recurrence of a series. */
#include <unistd.h>

#include "common/clock.h"
#include "common/fs.h"
#include "common/hash.h"
#include "common/secrets.h"
#include "common/zone.h"
#include "daemon/core/recurrence.h"
#include "daemon/core/time_limit.h"
#include "daemon/intake/environment.h"
#include "daemon/intake/launch.h"
#include "daemon/loop/background.h"
#include "daemon/loop/log.h"
#include "daemon/service/ci_jobs.h"
#include "daemon/service/notifier.h"
#include "daemon/service/service.h"
#include "daemon/store/events.h"
#include "daemon/store/journal.h"
#include "daemon/store/series.h"
#include "daemon/worker/capture.h"
#include "proto/limits.h"

/* A timer does not notice a suspend or a step of the clock, so we check the wall clock every WALL_CLOCK_CHECK. */
static const double WALL_CLOCK_CHECK = 10, COMMAND_TIMEOUT = 12 * 3600;

/* The stored options of a recurrence have their origins under this key, unless a release up to 1.2 wrote them. */
#define ORIGINS_KEY "option_origins"

/* A planned campaign whose time has come. */
struct preparation {
	struct preparation *next;
	long campaign;
	struct run_spec spec;
	struct strv env;
	struct task *task; /* The --before-command, while it runs. */
	double timeout;    /* How long that command may take. */
	bool is_ready;     /* It waits for scheduled_take_prepared. */
	struct notifier *notifier;
};

static struct preparation *preparations;
static double next_check; /* This is by the wall clock. */
static long outages_seen;

static int recurrence_of(const struct run_spec *spec, struct recurrence *recurrence, struct err *e)
{
	*recurrence = (struct recurrence){ .zone = str_or(spec->timezone, "UTC"), .offset = zone_offset };
	return zone_check(recurrence->zone, e) < 0 ? -1 : recurrence_parse(recurrence, str_or(spec->every, ""), e);
}

int scheduled_check_options(const struct run_spec *spec, struct err *e)
{
	const char *series = spec->series;
	struct recurrence recurrence;

	if (!series)
		return 0;
	SCOPED(json) cJSON *newest = store_campaign(loop.store, store_find_campaign(loop.store, series));

	if (!str_equal(json_str(newest, "series"), series) &&
	    (is_choice("accept|stop", series) || check_campaign_name(series, e) < 0))
		return err_input(e, "--series: '%.300s' is taken, or is not a valid name (see --name)", series);
	return spec->every ? recurrence_of(spec, &recurrence, e) : 0;
}

static char *environment_path(const char *series)
{
	return xasprintf("%s/series-%.16s", loop.home, sha256_of(series, strlen(series)).hex);
}

static void set_state(long campaign, enum run_state state, const char *reason, const char *detail)
{
	SCOPED(json) cJSON *row = store_campaign(loop.store, campaign);
	SCOPED(json) cJSON *data = cJSON_CreateObject();

	json_set_str(data, "state", run_state_name(state));
	json_set_str(data, "reason", reason);
	json_set_str(data, "detail", detail);
	if (state != RUN_WAITING) /* It is no longer planned. */
		store_place_campaign(loop.store, campaign, json_str(row, "series"), 0);
	store_set_state(loop.store, (struct scope){ campaign, 1 }, state, reason, detail, wall_now());
	store_add_event(loop.store, (struct scope){ campaign, 1 }, wall_now(), "state", 0, data);
	next_check = 0;
	loop_commit_soon();
	loop_poke();
}

static long add_planned(const struct run_spec *spec, const char *name, const struct strv *env, double time,
			struct err *e)
{
	SCOPED(str) char *folder = artifacts_path(loop.home, store_next_campaign(loop.store), 1);
	SCOPED(str) char *detail =
		xasprintf("it begins %s", zone_format(str_or(spec->timezone, "UTC"), floor(time)).text);

	if (fs_make_dirs(folder, e) < 0 || environment_save(FORMATTED("%s/environment", folder), env, e) < 0)
		return 0;
	long campaign = store_add_campaign(loop.store, name, wall_now());

	store_place_campaign(loop.store, campaign, spec->series, time);
	store_add_run(
		loop.store, campaign,
		&(struct new_run){ .kind = KIND_PRIMARY, .setting = "", .options = spec->json, .created = wall_now() });
	store_put_option_origins(loop.store, (struct scope){ .campaign = campaign, .run = 1 }, spec);
	set_state(campaign, RUN_WAITING, "scheduled", detail);
	return campaign;
}

static void store_recurrence(const struct run_spec *spec, double due_at)
{
	SCOPED(json) cJSON *options = json_copy(spec->json);

	json_set(options, ORIGINS_KEY, run_spec_encode_origins(spec));
	store_set_recurrence(loop.store, spec->series, options, due_at);
}

long scheduled_plan(const struct run_spec *spec, const char *name, const struct strv *env, struct err *e)
{
	struct recurrence recurrence;

	if (!spec->every)
		return add_planned(spec, name, env, wall_now(), e);
	SCOPED(str) char *path = environment_path(spec->series);

	if (recurrence_of(spec, &recurrence, e) < 0)
		return 0;
	scheduled_stop_series(spec->series);
	double first = recurrence_next(&recurrence, wall_now());
	long campaign = environment_save(path, env, e) < 0 ? 0 : add_planned(spec, name, env, first, e);

	if (campaign)
		store_recurrence(spec, recurrence_next(&recurrence, first));
	return campaign;
}

static struct preparation *preparation_of(long campaign)
{
	LIST_EACH(preparation, preparations)
		if (preparation->campaign == campaign)
			return preparation;
	return NULL;
}

void scheduled_cancel(long campaign)
{
	struct preparation *preparation = preparation_of(campaign);

	if (preparation && preparation->task)
		task_cancel(preparation->task);
	set_state(campaign, RUN_CANCELLED, NULL, NULL);
}

void scheduled_stop_series(const char *series)
{
	SCOPED(json) cJSON *nights = store_nights(loop.store, series);
	SCOPED(str) char *path = environment_path(series);

	JSON_EACH(night, nights)
		if (campaign_is_planned(json_int(night, "id", 0)) && !preparation_of(json_int(night, "id", 0)))
			scheduled_cancel(json_int(night, "id", 0));
	unlink(path);
	store_set_recurrence(loop.store, series, NULL, 0);
}

static void end_preparation(struct preparation *preparation)
{
	LIST_UNLINK(preparations, preparation);
	run_spec_drop(&preparation->spec);
	strv_drop(&preparation->env);
	free(preparation);
	next_check = 0;
}

static bool may_go_on(const struct preparation *preparation)
{
	return !loop.stopping && !loop.outage && campaign_is_planned(preparation->campaign);
}

static void on_failed_night_judged(void *owner, cJSON *unused, const struct err *failure)
{
	struct preparation *preparation = owner;

	notifier_finish(preparation->notifier);
	if (!failure)
		prune_series(&preparation->spec, preparation->campaign);
	end_preparation(preparation);
}

/*
 * Completes a campaign that could not start, with a single test in error that says why. No live run will see it through
 * its judgement, so the preparation lasts until then.
 */
static void fail_night(struct preparation *preparation, const char *nodeid, const char *message, const char *output)
{
	struct scope run = { .campaign = preparation->campaign, .run = 1 };
	struct new_node node = { .suite = store_add_suite(loop.store, run.campaign, nodeid, NULL), .nodeid = nodeid };
	struct verdict_row verdict = { .node = store_add_node(loop.store, run, true, &node),
				       .decision = { .is_verdict = true, .outcome = OUTCOME_ERROR },
				       .attempts = 1,
				       .time = wall_now(),
				       .expected = -1 };
	struct attempt attempt = { .node = verdict.node,
				   .outcome = OUTCOME_ERROR,
				   .settled = true,
				   .started = wall_now(),
				   .duration = NAN,
				   .message = message,
				   .output = output };

	verdict.decision.attempt = store_add_attempt(loop.store, run, &attempt);
	store_set_verdict(loop.store, run, true, &verdict);
	store_freeze(loop.store, run, sha256_of(nodeid, strlen(nodeid)).hex);
	set_state(run.campaign, RUN_COMPLETED, NULL, message);
	preparation->notifier = notifier_of(run, &preparation->spec, &preparation->env);
	judge_night(run.campaign, false, NULL, (struct caller){ .done = on_failed_night_judged, .owner = preparation });
}

static void on_started(void *preparation, cJSON *answer, const struct err *failure)
{
	cJSON_Delete(answer);
	if (failure && may_go_on(preparation))
		fail_night(preparation, "submission", failure->msg, NULL);
	else
		end_preparation(preparation);
}

long scheduled_take_prepared(struct caller *caller)
{
	LIST_EACH(preparation, preparations) {
		if (!preparation->is_ready)
			continue;
		preparation->is_ready = false;
		*caller = (struct caller){ .done = on_started, .owner = preparation };
		return preparation->campaign;
	}
	return 0;
}

static void on_command_done(void *owner, const struct task_result *result)
{
	struct preparation *preparation = owner;
	SCOPED(str) char *path = artifact_path(loop.home, preparation->campaign, 1, "before-command.log");
	SCOPED(str) char *output = bounded_text(result->out, MAX_OUTPUT_BYTES, &(struct strv){ 0 });
	SCOPED(str) char *message = result->timed_out && preparation->timeout < COMMAND_TIMEOUT
					    ? xasprintf("--before-command did not end within the time limit of %s",
							format_duration(preparation->spec.time_limit).text)
					    : xasprintf("--before-command failed: %s", result->problem);
	SCOPED(str) char *where =
		xasprintf("--before-command took %s; its output is in %s", format_duration(result->seconds).text, path);

	if (result->cancelled || !may_go_on(preparation)) {
		end_preparation(preparation);
		return;
	}
	/* A full disk shows in the steps that follow. */
	if (fs_write(path, result->out, strlen(result->out), 0600, IGNORE_ERROR) == 0)
		log_event((struct scope){ preparation->campaign, 1 }, "log", where);
	preparation->is_ready = result->ok;
	if (!result->ok)
		fail_night(preparation, "before-command", message, output);
}

double scheduled_limit_begins(long campaign, const struct run_spec *spec, double prepared_at)
{
	SCOPED(json) cJSON *row = store_campaign(loop.store, campaign);

	return spec->every ? prepared_at : json_num(row, "planned_at", prepared_at);
}

static double timeout_of_command(const struct preparation *preparation)
{
	const struct run_spec *spec = &preparation->spec;
	double now = wall_now();
	struct time_limit limit =
		time_limit_of(spec->time_limit, scheduled_limit_begins(preparation->campaign, spec, now));

	return spec->every ? COMMAND_TIMEOUT : time_limit_timeout(&limit, COMMAND_TIMEOUT, now);
}

static void prepare(long campaign)
{
	SCOPED(str) char *path = artifact_path(loop.home, campaign, 1, "environment");
	SCOPED(strv) struct strv argv = { 0 };
	SCOPED(strv) struct strv secrets = { 0 };
	struct preparation *preparation = NEW(struct preparation, .next = preparations, .campaign = campaign,
					      .spec = store_spec(loop.store, (struct scope){ campaign, 1 }));

	preparations = preparation;
	if (environment_load(path, &preparation->env, IGNORE_ERROR) < 0 || !preparation->spec.before_command) {
		preparation->is_ready = true;
		return;
	}
	SCOPED(str) char *script = xasprintf("exec 2>&1\n%s", preparation->spec.before_command);

	set_state(campaign, RUN_WAITING, "preparing", "--before-command is running");
	preparation->timeout = timeout_of_command(preparation);
	argv_for_shell(&argv, script);
	secrets_of(&preparation->env, &secrets);
	run_cancellable_task(&(struct task_spec){ .argv = &argv,
						  .env = &preparation->env,
						  .cwd = preparation->spec.dir,
						  .timeout = preparation->timeout,
						  .secrets = &secrets },
			     on_command_done, preparation, &preparation->task);
}

/* Only each night's first run counts. A diagnosis that is still going on does not hold up the next night. */
static enum last_night state_of_series(const char *series, struct run **halted)
{
	SCOPED(json) cJSON *nights = store_nights(loop.store, series);
	enum last_night state = LAST_NIGHT_OVER;

	JSON_EACH(night, nights) {
		if (!run_state_is_live(run_state_parse(json_str(night, "state"))))
			continue;
		*halted = run_find((struct scope){ json_int(night, "id", 0), 1 });
		if (!*halted || !str_equal(json_str(night, "state"), "halted"))
			return LAST_NIGHT_LIVE;
		state = LAST_NIGHT_HALTED;
	}
	return state;
}

/* Plans the next night of the series if that is due. Returns when to check again. */
static double recur(cJSON *series, double now)
{
	const char *name = json_str(series, "name");
	SCOPED(json) cJSON *origins = cJSON_DetachItemFromObject(json_get(series, "options"), ORIGINS_KEY);
	SCOPED(run_spec) struct run_spec spec = run_spec_of(json_get(series, "options"));
	struct run *halted = NULL;
	enum night_action action =
		recurrence_step(json_num(series, "due_at", INFINITY), now, state_of_series(name, &halted));
	SCOPED(str) char *path = environment_path(name);
	SCOPED(strv) struct strv env = { 0 };
	struct recurrence recurrence;
	struct err e;

	run_spec_decode_origins(&spec, origins);
	if (action == NIGHT_WAIT)
		return json_num(series, "due_at", INFINITY);
	if (action == NIGHT_CANCEL_LAST) {
		if (run_steer(halted, CONTROL_CANCEL, 0))
			run_log(halted, "it is cancelled, since the next night of %s is due", name);
		return now + 1;
	}
	if (recurrence_of(&spec, &recurrence, &e) < 0) {
		log_warning("series %s: %s", name, e.msg);
		return INFINITY;
	}
	if (action == NIGHT_SKIP)
		log_warning("series %s: a night is left out, since the last has not finished", name);
	else if (environment_load(path, &env, &e) < 0 || !add_planned(&spec, NULL, &env, now, &e))
		log_warning("series %s: a night is left out: %s", name, e.msg);
	store_recurrence(&spec, recurrence_next(&recurrence, now));
	loop_commit_soon();
	return now;
}

static double check_schedule(double now)
{
	SCOPED(json) cJSON *all = store_all_series(loop.store);
	double next = INFINITY;

	JSON_EACH(series, all)
		if (json_get(series, "due_at"))
			next = fmin(next, recur(series, now));
	SCOPED(json) cJSON *planned = store_planned_campaigns(loop.store);

	JSON_EACH(campaign, planned) {
		double time = json_num(campaign, "planned_at", 0);

		if (preparation_of(json_int(campaign, "id", 0)))
			continue;
		if (time > now || store_is_dirty(loop.store)) /* A start reads only what is committed. */
			next = fmin(next, time);
		else
			prepare(json_int(campaign, "id", 0));
	}
	return next;
}

static void cancel_if_job_has_ended(const struct preparation *preparation)
{
	if (!ci_job_has_ended(&preparation->spec) || !campaign_is_planned(preparation->campaign))
		return;
	log_event((struct scope){ .campaign = preparation->campaign, .run = 1 }, "log", CI_JOB_HAS_ENDED);
	scheduled_cancel(preparation->campaign);
}

bool scheduled_has_work(void)
{
	return preparations || !isinf(next_check);
}

void scheduled_advance(void)
{
	double now = wall_now();

	LIST_EACH(preparation, preparations)
		if (loop.stopping && preparation->task)
			task_cancel(preparation->task);
	if (loop.stopping || loop.outage || !engine_has_swept())
		return;
	if (now >= next_check || outages_seen != loop.outages)
		next_check = check_schedule(now);
	outages_seen = loop.outages;
	LIST_EACH(preparation, preparations)
		cancel_if_job_has_ended(preparation);
	if (!isinf(next_check))
		loop_wake_in(fmin(fmax(next_check - now, 0.01), WALL_CLOCK_CHECK));
}
