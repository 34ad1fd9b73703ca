#include "daemon/control/scheduled_run.h"

#include <math.h>
#include <string.h>
#include <unistd.h>

#include "common/clock.h"
#include "common/fs.h"
#include "common/hash.h"
#include "common/secrets.h"
#include "common/text.h"
#include "common/zone.h"
#include "daemon/control/judging.h"
#include "daemon/control/methods.h"
#include "daemon/core/recurrence.h"
#include "daemon/engine/notifier.h"
#include "daemon/engine/run.h"
#include "daemon/intake/environment.h"
#include "daemon/intake/launch.h"
#include "daemon/loop/background.h"
#include "daemon/loop/log.h"
#include "daemon/store/events.h"
#include "daemon/store/journal.h"
#include "daemon/store/series.h"
#include "daemon/worker/capture.h"
#include "proto/commands.h"
#include "proto/limits.h"

/* Timers are blind to a suspend and to steps of the clock. */
static const double WALL_CLOCK_CHECK = 10, COMMAND_TIMEOUT = 12 * 3600;

/* A planned campaign whose time has come. */
struct preparation {
	struct preparation *next;
	long campaign;
	struct run_spec spec;
	struct strv env;
	struct task *task;
};

static struct preparation *preparations;
static double next_look; /* by the wall clock */
static long outages_seen;

static int recurrence_of(const struct run_spec *spec, struct recurrence *recurrence, struct err *e)
{
	*recurrence = (struct recurrence){ .zone = str_or(spec->timezone, "UTC"), .offset = zone_offset };
	return zone_check(recurrence->zone, e) < 0 ? -1 : recurrence_parse(recurrence, str_or(spec->every, ""), e);
}

int nights_check(const struct run_spec *spec, struct err *e)
{
	const char *series = spec->series;
	SCOPED(json) cJSON *newest =
		series ? store_campaign(loop.store, store_find_campaign(loop.store, series)) : NULL;
	struct recurrence recurrence;

	if (!series)
		return 0;
	if (!str_equal(json_str(newest, "series"), series) &&
	    (is_choice("accept|stop", series) || check_campaign_name(series, e) < 0))
		return err_input(e, "--series: '%.300s' is taken, or will not do as a name (see --name)", series);
	return spec->every ? recurrence_of(spec, &recurrence, e) : 0;
}

static char *environment_path(const char *series)
{
	return xasprintf("%s/series-%.16s", loop.home, sha256_of(series, strlen(series)).hex);
}

static void set_state(long campaign, enum run_state state, const char *reason, const char *detail)
{
	SCOPED(json) cJSON *data = cJSON_CreateObject();

	json_set_str(data, "state", run_state_name(state));
	json_set_str(data, "reason", reason);
	json_set_str(data, "detail", detail);
	store_set_state(loop.store, (struct scope){ campaign, 1 }, state, reason, detail, wall_now());
	store_add_event(loop.store, (struct scope){ campaign, 1 }, wall_now(), "state", 0, data);
	next_look = 0;
	loop_commit_soon();
	loop_poke();
}

static long add_planned(const struct run_spec *spec, const char *name, const struct strv *env, double time,
			struct err *e)
{
	SCOPED(str) char *folder = artifacts_path(loop.home, store_next_campaign(loop.store), 1);
	SCOPED(str) char *path = xasprintf("%s/environment", folder);
	SCOPED(str) char *detail =
		xasprintf("it begins %s", zone_format(str_or(spec->timezone, "UTC"), floor(time)).text);

	if (fs_make_dirs(folder, e) < 0 || environment_save(path, env, e) < 0)
		return 0;
	long campaign = store_add_campaign(loop.store, name, wall_now());

	store_place_campaign(loop.store, campaign, spec->series, time);
	store_add_run(loop.store, campaign,
		      &(struct new_run){ .kind = KIND_PRIMARY,
					 .setting = "",
					 .code = NULL,
					 .options = spec->json,
					 .created = wall_now() });
	store_put_option_origins(loop.store, (struct scope){ .campaign = campaign, .run = 1 }, spec);
	set_state(campaign, RUN_WAITING, "scheduled", detail);
	return campaign;
}

long nights_plan(const struct run_spec *spec, const char *name, const struct strv *env, struct err *e)
{
	struct recurrence recurrence;

	if (!spec->every)
		return add_planned(spec, name, env, wall_now(), e);
	SCOPED(str) char *path = environment_path(spec->series);

	if (recurrence_of(spec, &recurrence, e) < 0)
		return 0;
	nights_stop(spec->series);
	double first = recurrence_next(&recurrence, wall_now());
	long campaign = environment_save(path, env, e) < 0 ? 0 : add_planned(spec, name, env, first, e);

	if (campaign)
		store_set_recurrence(loop.store, spec->series, spec->json, recurrence_next(&recurrence, first));
	return campaign;
}

bool night_is_planned(long campaign)
{
	SCOPED(json) cJSON *row = store_campaign(loop.store, campaign);

	return json_get(row, "planned_at");
}

static struct preparation *preparation_of(long campaign)
{
	LIST_EACH(preparation, preparations)
		if (preparation->campaign == campaign)
			return preparation;
	return NULL;
}

static void end_plan(long campaign)
{
	SCOPED(json) cJSON *row = store_campaign(loop.store, campaign);

	store_place_campaign(loop.store, campaign, json_str(row, "series"), 0);
}

void night_cancel(long campaign)
{
	struct preparation *preparation = preparation_of(campaign);

	if (preparation && preparation->task)
		task_cancel(preparation->task);
	end_plan(campaign);
	set_state(campaign, RUN_CANCELLED, NULL, NULL);
}

bool nights_stop(const char *series)
{
	SCOPED(json) cJSON *nights = store_nights(loop.store, series);
	SCOPED(str) char *path = environment_path(series);

	JSON_EACH(night, nights)
		if (night_is_planned(json_int(night, "id", 0)) && !preparation_of(json_int(night, "id", 0)))
			night_cancel(json_int(night, "id", 0));
	unlink(path);
	return store_set_recurrence(loop.store, series, NULL, 0);
}

void nights_prune(const struct run_spec *spec, long newest)
{
	SCOPED(json) cJSON *nights = spec->keep ? store_nights(loop.store, spec->series) : NULL;
	SCOPED(json) cJSON *ids = cJSON_CreateArray();
	SCOPED(json) cJSON *fingerprint = store_document(loop.store, (struct scope){ newest, 1 }, "fingerprint");
	long needed = fingerprint ? newest : store_previous_night(loop.store, newest), left = 0;

	JSON_EACH(night, nights)
		left += json_int(night, "id", 0) <= newest;
	JSON_EACH(night, nights)
		if (left-- > spec->keep && json_get(night, "finished") && json_int(night, "id", 0) != needed)
			json_push_num(ids, json_num(night, "id", 0));
	if (json_first(ids))
		remove_campaigns(ids);
}

/* A night whose preparation has failed has no run that could see it through its judgement. */
struct failed_night {
	long campaign;
	struct run_spec spec;
	struct notifier *notifier;
};

static void on_failed_night_judged(void *context, bool is_stored)
{
	SCOPED(mem) struct failed_night *failed = context;

	notifier_tell(failed->notifier, false);
	notifier_update_progress(failed->notifier);
	notifier_let_go(failed->notifier);
	if (is_stored)
		nights_prune(&failed->spec, failed->campaign);
	run_spec_drop(&failed->spec);
}

/* Its one node says why there are no others. */
static void fail_night(const struct preparation *preparation, const char *nodeid, const char *message,
		       const char *output)
{
	struct scope run = { preparation->campaign, 1 };

	if (loop.stopping || loop.outage || !night_is_planned(run.campaign))
		return;
	struct verdict_row verdict = { .node = store_add_node(
					       loop.store, run, true,
					       &(struct new_node){
						       .suite = store_add_suite(loop.store, run.campaign, nodeid, NULL),
						       .position = 0,
						       .nodeid = nodeid }),
				       .decision = { .is_verdict = true, .flaky = false, .outcome = OUTCOME_ERROR },
				       .attempts = 1,
				       .time = wall_now(),
				       .expected = -1 };

	verdict.decision.attempt = store_add_attempt(loop.store, run,
						     &(struct attempt_row){ .node = verdict.node,
									    .batch = 0,
									    .outcome = OUTCOME_ERROR,
									    .settled = true,
									    .started = wall_now(),
									    .duration = NAN,
									    .message = message,
									    .output = output });
	store_set_verdict(loop.store, run, true, &verdict);
	store_freeze(loop.store, run, sha256_of(nodeid, strlen(nodeid)).hex);
	end_plan(run.campaign);
	set_state(run.campaign, RUN_COMPLETED, NULL, message);
	struct failed_night *failed = xcalloc(1, sizeof *failed);

	*failed = (struct failed_night){ .campaign = run.campaign,
					 .spec = run_spec_copy(&preparation->spec),
					 .notifier = notifier_of(run, &preparation->spec, &preparation->env) };
	judging_ask(run.campaign, false, on_failed_night_judged, failed);
}

static void end_preparation(void *context)
{
	struct preparation *preparation = context;

	LIST_UNLINK(preparations, preparation);
	run_spec_drop(&preparation->spec);
	strv_drop(&preparation->env);
	free(preparation);
	next_look = 0;
}

static void on_refused(void *preparation, const char *why)
{
	fail_night(preparation, "submission", why, NULL);
}

static void submit(struct preparation *preparation)
{
	handle_submit(request_of_our_own((struct scope){ preparation->campaign, 1 }, preparation, on_refused,
					 end_preparation));
}

static void on_command_done(void *owner, const struct task_result *result)
{
	struct preparation *preparation = owner;
	SCOPED(str) char *path = artifact_path(loop.home, preparation->campaign, 1, "before-command.log");
	SCOPED(str) char *output = bounded_text(result->out, MAX_OUTPUT_BYTES, &(struct strv){ 0 });
	SCOPED(str) char *message = xasprintf("--before-command failed: %s", result->problem);
	SCOPED(json) cJSON *said = cJSON_CreateObject();
	SCOPED(str) char *where =
		xasprintf("--before-command took %s; its output is in %s", format_duration(result->seconds).text, path);
	struct err ignored; /* a full disk shows in what follows */
	bool goes_on = !result->cancelled && !loop.stopping && !loop.outage && night_is_planned(preparation->campaign);

	json_set_str(said, "message", where);
	if (goes_on && fs_write(path, result->out, strlen(result->out), 0600, &ignored) == 0)
		store_add_event(loop.store, (struct scope){ preparation->campaign, 1 }, wall_now(), "log", 0, said);
	if (goes_on && result->ok) {
		submit(preparation);
		return;
	}
	if (goes_on)
		fail_night(preparation, "before-command", message, output);
	end_preparation(preparation);
}

static void prepare(long campaign)
{
	struct preparation *preparation = xcalloc(1, sizeof *preparation);
	SCOPED(str) char *path = artifact_path(loop.home, campaign, 1, "environment");
	SCOPED(strv) struct strv argv = { 0 };
	SCOPED(strv) struct strv secrets = { 0 };
	struct err e;

	*preparation = (struct preparation){ .next = preparations,
					     .campaign = campaign,
					     .spec = store_spec(loop.store,
								(struct scope){ .campaign = campaign, .run = 1 }) };
	preparations = preparation;
	if (environment_load(path, &preparation->env, &e) < 0 || !preparation->spec.before_command) {
		submit(preparation);
		return;
	}
	SCOPED(str) char *script = xasprintf("exec 2>&1\n%s", preparation->spec.before_command);

	set_state(campaign, RUN_WAITING, "preparing", "--before-command is running");
	argv_for_shell(&argv, script);
	secrets_of(&preparation->env, &secrets);
	run_cancellable_task(&(struct task_spec){ .argv = &argv,
						  .env = &preparation->env,
						  .cwd = preparation->spec.dir,
						  .input = NULL,
						  .timeout = COMMAND_TIMEOUT,
						  .secrets = &secrets },
			     on_command_done, preparation, &preparation->task);
}

/* A diagnosis does not count: it only queues. */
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

/* Returns when to look again. */
static double recur(const cJSON *series, double now)
{
	const char *name = json_str(series, "name");
	SCOPED(run_spec) struct run_spec spec = run_spec_of(json_get(series, "options"));
	struct run *halted = NULL;
	enum night_action action =
		recurrence_step(json_num(series, "due_at", INFINITY), now, state_of_series(name, &halted));
	SCOPED(str) char *path = environment_path(name);
	SCOPED(strv) struct strv env = { 0 };
	struct recurrence recurrence;
	struct err e;

	if (action == NIGHT_WAIT)
		return json_num(series, "due_at", INFINITY);
	if (action == NIGHT_CANCEL_LAST) {
		if (run_steer(halted, CONTROL_CANCEL, 0))
			run_say(halted, "it is cancelled, since the next night of %s is due", name);
		return now + 1;
	}
	if (recurrence_of(&spec, &recurrence, &e) < 0) {
		log_warning("series %s: %s", name, e.msg);
		return INFINITY;
	}
	if (action == NIGHT_SKIP)
		log_warning("series %s: a night is left out, since the last is not over", name);
	else if (environment_load(path, &env, &e) < 0 || !add_planned(&spec, NULL, &env, now, &e))
		log_warning("series %s: a night is left out: %s", name, e.msg);
	store_set_recurrence(loop.store, name, spec.json, recurrence_next(&recurrence, now));
	loop_commit_soon();
	return now;
}

static double look(double now)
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
		if (time > now || store_is_dirty(loop.store)) /* the submission reads what is committed */
			next = fmin(next, time);
		else
			prepare(json_int(campaign, "id", 0));
	}
	return next;
}

void nights_advance(void)
{
	double now = wall_now();

	LIST_EACH(preparation, loop.stopping ? preparations : NULL)
		if (preparation->task)
			task_cancel(preparation->task);
	if (loop.stopping || loop.outage || !engine_has_swept())
		return;
	if (now >= next_look || outages_seen != loop.outages)
		next_look = look(now);
	outages_seen = loop.outages;
	if (!isinf(next_look))
		loop_wake_in(fmin(fmax(next_look - now, 0.01), WALL_CLOCK_CHECK));
}
