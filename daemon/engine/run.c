/* A run's life in memory: loading, remembering, and letting go. */
#include "daemon/engine/run.h"

#include <math.h>
#include <stdarg.h>

#include "common/clock.h"
#include "common/text.h"
#include "daemon/engine/cluster.h"
#include "daemon/engine/gpus.h"
#include "daemon/engine/slot.h"
#include "daemon/engine/teller.h"
#include "daemon/engine/work.h"
#include "daemon/framework/pytest/origins.h"
#include "daemon/intake/environment.h"
#include "daemon/intake/launch.h"
#include "daemon/intake/placement.h"
#include "daemon/store/events.h"
#include "daemon/store/runs.h"

static const char *const WISHES[] = { "go", "pause", "halt", "cancel" };
const char *const ACTIVITY_NAMES[] = { "tests", "startup", "checks", "idle" };
static const double FIRST_START_COST = 0.5;

const cJSON *run_placement(const struct run *run)
{
	return json_get(run->memory, "placement");
}

char *run_artifact(const struct run *run, const char *name)
{
	return artifact_path(engine.home, run->scope.campaign, run->scope.run, name);
}

double run_active_seconds(const struct run *run)
{
	return run->earlier_active + (run->stretch ? mono_now() - run->stretch_began : 0);
}

double run_timeout_for(const struct run *run, const char *nodeid)
{
	return settings_timeout_for(&run->settings, json_get(run->project, "pytorch"), nodeid);
}

int run_planned_slots(const struct run *run)
{
	return run->settings.jobs * (run->kind == ON_CPU ? 1 : run->wanted / run->settings.gpus_per_job);
}

void run_remember(struct run *run, const char *key, cJSON *value)
{
	if (value)
		json_set(run->memory, key, value);
	else
		json_remove(run->memory, key);
	run->memory_changed = true;
}

void run_save(struct run *run)
{
	if (!run->memory_changed)
		return;
	for (size_t i = 0; i < ACTIVITY_COUNT; i++)
		json_set_seconds(json_object_at(run->memory, "slot_seconds"), ACTIVITY_NAMES[i], run->slot_time[i]);
	store_set_memory(engine.store, run->scope, run->memory);
	run->memory_changed = false;
}

void run_event(struct run *run, const char *type, long node, cJSON *data)
{
	store_add_event(engine.store, run->scope, wall_now(), type, node, data);
	cJSON_Delete(data);
}

static cJSON *formatted(const char *format, va_list args)
{
	SCOPED(buf) struct buf clean = { 0 };
	char text[2048];
	int length = vsnprintf(text, sizeof text, format, args);

	text_add_utf8(&clean, text, length < (int)sizeof text ? (size_t)length : sizeof text - 1);
	return cJSON_CreateString(clean.data);
}

void run_say(struct run *run, const char *format, ...)
{
	cJSON *data = cJSON_CreateObject();
	va_list args;

	va_start(args, format);
	json_set(data, "message", formatted(format, args));
	va_end(args);
	run_event(run, "log", 0, data);
}

void run_wish(struct run *run, enum wish wish, bool urgent)
{
	run->wish = wish;
	run_remember(run, "wish", cJSON_CreateString(WISHES[wish]));
	run_remember(run, "urgent", urgent ? cJSON_CreateTrue() : NULL);
	run_remember(run, "pause_until", NULL);
	engine_poke();
}

void run_halt(struct run *run, const char *reason, const char *format, ...)
{
	va_list args;

	if (run->wish == WISH_CANCEL || run->wish == WISH_HALT)
		return;
	run_wish(run, WISH_HALT, json_bool(run->memory, "urgent"));
	run_remember(run, "halt_reason", cJSON_CreateString(reason));
	va_start(args, format);
	run_remember(run, "halt_detail", formatted(format, args));
	va_end(args);
}

static void apply_placement(struct run *run)
{
	const cJSON *placement = run_placement(run);
	const char *kind = json_str(placement, "kind");

	run->kind = str_equal(kind, "gpu") ? ON_GPUS : str_equal(kind, "cluster") ? ON_CLUSTER : ON_CPU;
	run->eligible = gpus_named(json_get(placement, "buses"));
	run->wanted = (int)json_int(placement, "wanted", 1);
}

static int apply_options(struct run *run, const cJSON *options, struct err *e)
{
	cJSON_Delete(run->options);
	run->options = json_copy(options);
	settings_drop(&run->settings);
	run->window.valid_until = 0;
	return settings_parse(&run->settings, options, e);
}

void run_reconfigure(struct run *run, const cJSON *options, const cJSON *placement)
{
	struct err ignored;

	apply_options(run, options, &ignored);
	run_remember(run, "placement", json_copy(placement));
	apply_placement(run);
	free(run->setting);
	run->setting = placement_setting(placement, &run->env);
	store_set_options(engine.store, run->scope, options, run->setting);
	engine_add_run(run);
}

static void recall(struct run *run)
{
	SCOPED(json) cJSON *activity = store_activity(engine.store, run->scope, 0);
	int wish = str_index(WISHES, ARRAY_LEN(WISHES), json_str(run->memory, "wish"));

	run->wish = wish < 0 ? WISH_GO : (enum wish)wish;
	run->earlier_active = json_num(activity, "seconds", 0);
	run->failure_rate = json_num(run->project, "failure_rate", 0);
	for (size_t i = 0; i < ACTIVITY_COUNT; i++)
		run->slot_time[i] = json_num(json_get(run->memory, "slot_seconds"), ACTIVITY_NAMES[i], 0);
	apply_placement(run);
}

struct run *run_load(const cJSON *row, bool just_submitted)
{
	struct run *run = xcalloc(1, sizeof *run);
	const char *kind = json_str(row, "kind");
	struct err e;

	*run = (struct run){ .references = 1,
			     .scope = { json_int(row, "campaign", 0), (int)json_int(row, "number", 0) },
			     .token = xstrdup(json_str(row, "token")),
			     .setting = xstrdup(json_str(row, "setting")),
			     .created = json_num(row, "created", 0),
			     .counts = str_equal(kind, "primary") || str_equal(kind, "rerun"),
			     .is_bisection = str_equal(kind, "bisect"),
			     .memory = json_copy(json_get(row, "memory")),
			     .state = run_state_parse(json_str(row, "state")),
			     .reason = xstrdup(json_str(row, "reason")),
			     .detail = xstrdup(json_str(row, "detail")),
			     .frozen = json_str(row, "manifest_sha256"),
			     .just_probed = just_submitted,
			     .probed_at = mono_now(),
			     .lacking_since = mono_now(),
			     .start_cost = FIRST_START_COST,
			     .disk_checked_at = -INFINITY,
			     .forecast_at = -INFINITY,
			     .forecast_told_at = -INFINITY };
	run->state_to_tell = just_submitted;
	run->counts &= !json_str(row, "invalid_reason");
	run->project = store_document(engine.store, run->scope, "project");
	run->origins = store_document(engine.store, run->scope, "origins");
	if (!run->origins)
		run->origins = run->frozen ? origins_of_old_run(json_get(run->memory, "config_args"))
					   : origins_presumed(json_get(run->project, "paths"));
	recall(run);
	SCOPED(str) char *environment = run_artifact(run, "environment");
	int parsed = apply_options(run, json_get(row, "options"), &e);

	if (parsed < 0 || environment_load(environment, &run->env, &e) < 0) {
		run_halt(run, "preflight_failed", "%s; mend that and restart the daemon, or cancel the campaign",
			 e.msg);
		run->cannot_start = true;
	}
	environment_inject(&run->env, json_get(run->project, "injections"));
	run->temporary = temporary_path(&run->env, run->token, run->scope.run);
	run->teller = teller_new(run, just_submitted);
	if (run->kind == ON_CLUSTER && !just_submitted)
		cluster_cancel_leftovers(run);
	engine_add_run(run);
	return run;
}

struct run *run_hold(struct run *run)
{
	run->references++;
	return run;
}

void run_release(struct run *run)
{
	engine_poke();
	if (--run->references)
		return;
	work_drop(&run->work);
	settings_drop(&run->settings);
	strv_drop(&run->env);
	cJSON_Delete(run->options);
	cJSON_Delete(run->project);
	cJSON_Delete(run->origins);
	cJSON_Delete(run->memory);
	free(run->token);
	free(run->setting);
	free(run->temporary);
	free(run->reason);
	free(run->detail);
	free(run->cluster_detail);
	free(run);
}

void run_abandon(struct run *run)
{
	while (run->holdings)
		holding_free(run->holdings);
	teller_let_go(run->teller);
	LIST_UNLINK(engine.runs, run);
	run->dropped = true;
	run_release(run);
}
