/* One cycle of a run: gather the facts, let its holdings move, and record the state that follows. */
#include <math.h>

#include "common/clock.h"
#include "common/fs.h"
#include "common/text.h"
#include "common/zone.h"
#include "daemon/engine/background.h"
#include "daemon/engine/cluster.h"
#include "daemon/engine/gpus.h"
#include "daemon/engine/log.h"
#include "daemon/engine/slot.h"
#include "daemon/engine/teller.h"
#include "daemon/engine/work.h"
#include "daemon/store/results.h"
#include "daemon/store/runs.h"
#include "daemon/worker/scratch.h"

static const double STRETCH_SAVE_INTERVAL = 2, DISK_CHECK_INTERVAL = 1, WALL_CLOCK_CHECK = 2;

/* The fuller of the two disks that a run writes to, if it is too full. */
static const char *full_folder(const struct run *run, double needed)
{
	if (fs_free_space(engine.home) < needed)
		return engine.home;
	return run->kind != ON_CLUSTER && fs_free_space(run->temporary) < needed ? run->temporary : NULL;
}

static void check_disk(struct run *run)
{
	if (run->wish != WISH_GO || (!run->holdings && !run->disk_full))
		return;
	if (mono_now() >= run->disk_checked_at + DISK_CHECK_INTERVAL) {
		run->disk_checked_at = mono_now();
		if (full_folder(run, DISK_FULL_BYTES) == engine.home)
			store_shrink(engine.store);
		run->disk_full = full_folder(run, run->disk_full ? 2 * DISK_FULL_BYTES : DISK_FULL_BYTES);
	}
	if (run->disk_full)
		engine_wake_in(DISK_CHECK_INTERVAL);
}

static void end_timed_pause(struct run *run)
{
	double left = json_num(run->memory, "pause_until", INFINITY) - wall_now();

	if (left <= 0)
		run_wish(run, WISH_GO, false);
	else if (!isinf(left))
		engine_wake_in(fmin(left, WALL_CLOCK_CHECK));
}

static struct run_facts gather(const struct run *run)
{
	struct run_facts facts = { .state = run->state,
				   .wish = run->wish,
				   .urgent = json_bool(run->memory, "urgent"),
				   .discovered = run->work,
				   .work_left = run->work && work_is_left(run),
				   .has_processes = run->holdings || run->freezing || run->cancelling_jobs,
				   .owes_probe = holdings_owe_probe(run),
				   .window_closed = run->window.closed,
				   .nothing_fits = run->window.nothing_fits,
				   .disk_full = run->disk_full,
				   .daemon_stopping = engine.stopping,
				   .lack = run->lack };

	LIST_EACH(holding, run->holdings)
		facts.has_device |= holding_is_working(holding);
	facts.waits_for_cluster = run->kind == ON_CLUSTER && run->cluster_detail;
	return facts;
}

static char *explain_gpu(const struct run *run, bool busy)
{
	const struct gpu *gpu = &gpus[run->lacking];
	SCOPED(buf) struct buf pids = { 0 };

	if (!busy)
		return xasprintf("%s is fenced: %s; the campaign goes on by itself once it passes a check",
				 gpu_label(run->lacking).text,
				 gpu->facts.present ? str_or(json_str(gpu->record, "problem"), "it failed a check")
						    : "it has vanished");
	JSON_EACH(client, json_get(gpu->seen, "clients"))
		buf_printf(&pids, "%s%d", pids.len ? ", " : "", client->valueint);
	return xasprintf("%s is in use by pid %s; the campaign goes on by itself once it is free",
			 gpu_label(run->lacking).text, buf_str(&pids));
}

static char *explain_window(const struct run *run)
{
	struct opening next = run->window.opening;

	if (next.opens <= wall_now())
		next = schedule_opening(&run->settings.schedule, next.closes);
	return xasprintf("%s; the next opens %s, or use 'campaign resume %ld --ignore-window'",
			 run->window.closed ? "the window is closed" : "nothing fits into the rest of this window",
			 zone_format(run->settings.schedule.zone, next.opens).text, run->scope.campaign);
}

static char *explain(const struct run *run, struct standing standing)
{
	double pause_until = json_num(run->memory, "pause_until", 0);

	if (standing.state == RUN_HALTED)
		return xstrdup(json_str(run->memory, "halt_detail"));
	if (standing.state == RUN_PAUSED && pause_until > 0)
		return xasprintf("it goes on by itself at %s",
				 zone_format(run->settings.schedule.zone, pause_until).text);
	if (standing.state == RUN_COMPLETED)
		return xstrdup(json_str(json_get(run->memory, "answer"), "summary"));
	if (standing.state != RUN_WAITING)
		return NULL;
	if (str_equal(standing.reason, "window_closed"))
		return explain_window(run);
	if (str_equal(standing.reason, "disk_full"))
		return xasprintf("the disk of %s is full; free some space, and the campaign goes on by itself",
				 str_or(full_folder(run, 2 * DISK_FULL_BYTES), engine.home));
	if (str_equal(standing.reason, "cluster_pending"))
		return xstrdup(run->cluster_detail);
	return explain_gpu(run, str_equal(standing.reason, "gpu_busy"));
}

static void record_state(struct run *run, struct standing standing)
{
	SCOPED(str) char *detail = standing.keep_detail ? NULL : explain(run, standing);
	const char *reason = standing.state == RUN_HALTED ? json_str(run->memory, "halt_reason") : standing.reason;
	bool changed = standing.state != run->state || !str_equal(reason, run->reason);

	if (standing.keep_detail || (!changed && str_equal(detail, run->detail)))
		return;
	run->state = standing.state;
	str_assign(&run->reason, reason);
	str_assign(&run->detail, detail);
	store_set_state(engine.store, run->scope, run->state, reason, detail, wall_now());
	engine_commit_soon();
	run->state_to_tell |= changed;
	if (changed)
		run->lacking_since = mono_now();
}

static void tell_state(struct run *run)
{
	cJSON *data = cJSON_CreateObject();

	json_set_str(data, "state", run_state_name(run->state));
	json_set_str(data, "reason", run->reason);
	json_set_str(data, "detail", run->detail);
	run_event(run, "state", 0, data);
	log_about_run(run->scope, run_state_name(run->state), run->detail);
	run_save(run);
	teller_tell(run->teller);
	run->state_to_tell = false;
}

static const char *why_inactive(const struct run *run)
{
	if (run->work && !work_is_left(run))
		return "completed";
	if (run->state == RUN_RUNNING || run->state == RUN_DISCOVERING)
		return engine.stopping ? "daemon_stopped" : run->wish == WISH_CANCEL ? "cancelled" : "device_changed";
	return str_or(run->reason, run_state_name(run->state));
}

static void account_stretch(struct run *run)
{
	double now = mono_now();
	bool active = false;

	LIST_EACH(holding, run->holdings)
		active |= holding_is_working(holding) ||
			  (run->stretch && !holding->is_probe && (run->kind != ON_CLUSTER || holding->granted));
	if (active && !run->stretch) {
		run->stretch = store_begin_stretch(engine.store, run->scope, wall_now());
		run->stretch_began = run->stretch_saved_at = now;
	} else if (run->stretch && (!active || now >= run->stretch_saved_at + STRETCH_SAVE_INTERVAL)) {
		store_update_stretch(engine.store, run->stretch, now - run->stretch_began,
				     active ? NULL : why_inactive(run));
		run->stretch_saved_at = now;
		run->memory_changed = true;
	}
	if (active) {
		engine_wake_in(run->stretch_saved_at + STRETCH_SAVE_INTERVAL - now);
	} else if (run->stretch) {
		run->earlier_active += now - run->stretch_began;
		run->stretch = 0;
	}
}

/* Tracebacks cite files in the compile caches, so those stay while anything is unresolved. */
static void finish(struct run *run)
{
	struct tally tally = store_tally(engine.store, run->scope);
	SCOPED(str) char *caches = run_artifact(run, "caches");

	if (!tally_unresolved(&tally))
		remove_in_background(caches);
	remove_in_background(run->temporary);
	run_save(run);
	run_abandon(run);
}

void run_advance(struct run *run, struct contest *contest)
{
	end_timed_pause(run);
	window_update(run);
	check_disk(run);
	if (run->frozen && !run->work && !run->loading && engine.swept && !engine.stopping)
		work_load(run);
	struct run_facts facts = gather(run);

	run->leave = run_standing(&facts).leave;
	LIST_EACH(holding, run->holdings)
		holding_advance(holding);
	run->lack = LACK_NONE;
	if (run->leave == STAY && engine.swept && !run->cannot_start)
		holdings_acquire(run, contest);
	provenance_advance(run);
	if (run->kind == ON_CLUSTER)
		cluster_advance(run);

	facts = gather(run);
	struct standing standing = run_standing(&facts);

	if (standing.leave != run->leave)
		engine_poke();
	record_state(run, standing);
	account_stretch(run);
	forecast_advance(run);
	if (run->state_to_tell)
		tell_state(run);
	else if (run->fence_to_tell)
		teller_tell(run->teller);
	if (run->announce_total)
		teller_update_progress(run->teller);
	run->fence_to_tell = run->announce_total = false;
	if (!run_state_is_live(run->state))
		finish(run);
}
