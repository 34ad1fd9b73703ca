#include "daemon/engine/advance.h"

#include "common/clock.h"
#include "common/zone.h"
#include "daemon/device/gpus.h"
#include "daemon/engine/active_interval.h"
#include "daemon/engine/allocation.h"
#include "daemon/engine/disk_space.h"
#include "daemon/engine/drive.h"
#include "daemon/engine/env_check.h"
#include "daemon/engine/forecast.h"
#include "daemon/engine/run_private.h"
#include "daemon/loop/log.h"

/* Timers do not notice a suspend or a step of the wall clock, so we look at that clock at least this often. */
static const double WALL_CLOCK_CHECK = 2;

static void wake_at(double time, double now)
{
	if (time > 0 && !isinf(time))
		loop_wake_in(fmin(time - now, WALL_CLOCK_CHECK));
}

static void follow_clock(struct run *run)
{
	double now = wall_now();

	run_steer(run, CONTROL_TICK, now);
	window_update(&run->window, &run->settings.schedule, run_root(run)->record.ignore_window_until, now);
	cutoff_follow_clock(run);
	struct control control = run_control(run);

	wake_at(control.intent == INTENT_GO ? run->window.valid_until : control.pause_until, now);
	if (!run->cutoff.time_is_up)
		wake_at(run->cutoff.limit.stop.at, now);
}

bool run_has_processes(const struct run *run)
{
	if (run_owes_post_run(run) || run->own_work == OWN_WORK_UNDER_WAY)
		return true;
	FAMILY_EACH(member, run)
		if (member->allocations || member->phase == RUN_FREEZING || member->pool.is_cancelling ||
		    (member != run && run_control(member).intent == INTENT_CANCEL))
			return true;
	return false;
}

/* While an experiment waits, it is its newest trial that knows which device or disk it waits for. */
static const struct run *newest_trial_or_self(const struct run *run)
{
	const struct run *newest = run;

	LIST_EACH(trial, live_runs)
		if (trial->parent == run)
			newest = trial;
	return newest;
}

static bool family_is_working(const struct run *run)
{
	FAMILY_EACH(member, run)
		if (allocations_are_working(member))
			return true;
	return false;
}

/* This is not stored with the state, since it changes with each device that changes hands. */
char *run_explain_wait(const struct run *run)
{
	const struct pool *pool = &run->pool;

	if (run->own_work != OWN_WORK_NONE)
		return xstrdup(run->own_work_detail);
	FAMILY_EACH(member, run)
		if (member->pool.wait_reason)
			pool = &member->pool;
	bool is_stalled =
		!family_is_working(run) && pool->wait_reason == WAIT_REASON_UNKNOWN && gpus_driver_is_silent();

	return run->step.next == RUN_QUEUED || is_stalled ? pool_explain_wait(pool) : NULL;
}

static struct run_step step_of(const struct run *run)
{
	const struct run *newest = newest_trial_or_self(run);
	struct run_facts facts = { .control = run_control(run),
				   .halt_reason = run_root(run)->record.halt_reason,
				   .discovered = run->work || run->phase == RUN_DELEGATING || run_is_through(run),
				   .work_left = !run_is_through(run) && !run->record.answer,
				   .has_processes = run_has_processes(run),
				   .has_device = family_is_working(run) || run->own_work >= OWN_WORK_DUE,
				   .owes_probe = run->work && fence_probe_is_due(&run->pool),
				   .window_closed = run->window.closed,
				   .nothing_fits = newest->window.nothing_fits,
				   .disk_full = disk_space_full_folder(newest),
				   .daemon_stopping = loop.stopping,
				   .time_is_up = run->cutoff.time_is_up,
				   .wait_reason = run->own_work == OWN_WORK_QUEUED ? WAIT_REASON_QUEUED
										   : newest->pool.wait_reason };

	return run_step(run->step.next, &facts);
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

/* A bisection goes on after its client has gone, so its status must name the test that it found. */
static char *describe_answer(const cJSON *answer)
{
	const char *summary = json_str(answer, "summary");
	const char *first = cJSON_GetStringValue(json_first(json_get(answer, "polluters")));

	return first ? xasprintf("%s: %s%s", summary, first, json_count(answer, "polluters") > 1 ? ", ..." : "")
		     : xstrdup(summary);
}

static char *explain(const struct run *run, struct run_step step)
{
	double pause_until = run->record.control.pause_until;

	if (step.next == RUN_HALTED)
		return xstrdup(run->record.halt_detail);
	if (step.next == RUN_PAUSED && pause_until > 0)
		return xasprintf("it goes on by itself at %s",
				 zone_format(run->settings.schedule.zone, pause_until).text);
	if (step.next == RUN_COMPLETED)
		return run->record.answer ? describe_answer(run->record.answer) : cutoff_explain(run);
	if (step.reason == REASON_WINDOW_CLOSED)
		return explain_window(run);
	if (step.reason == REASON_DISK_FULL)
		return xasprintf("the disk of %s is full; free some space, and the campaign goes on by itself",
				 disk_space_full_folder(newest_trial_or_self(run)));
	return step.next == RUN_WAITING ? pool_explain_wait(&newest_trial_or_self(run)->pool) : NULL;
}

static void record_state(struct run *run, struct run_step step)
{
	SCOPED(str) char *detail = step.is_undecided ? xstrdup(run->detail) : explain(run, step);

	step.reason = step.is_undecided ? run->step.reason : step.reason;
	bool changed = step.next != run->step.next || step.reason != run->step.reason;

	if (step.release != run->step.release)
		loop_poke();
	run->step = step;
	if (run->traits.is_hidden || (!changed && str_equal(detail, run->detail)))
		return;
	str_assign(&run->detail, detail);
	store_set_state(loop.store, run->scope, step.next, REASON_NAMES[step.reason], detail, wall_now());
	loop_commit_soon();
	if (changed)
		run_note(run, UPDATE_OF_STATE);
}

/* NULL while the run is active. It stays active while it leaves a failed device, and from one trial to the next. */
static const char *why_inactive(const struct run *run)
{
	enum run_state state = run->step.next;
	bool was_active = active_interval_is_open(run), seems_active = state == RUN_RUNNING || state == RUN_DISCOVERING;

	if (run->own_work == OWN_WORK_UNDER_WAY || (run->own_work == OWN_WORK_DUE && seems_active && !loop.stopping))
		return NULL;
	FAMILY_EACH(member, run) {
		if (allocations_are_working(member) || (was_active && member != run && seems_active && !loop.stopping))
			return NULL;
		LIST_EACH(allocation, member->allocations)
			if (was_active && allocation->state == ALLOCATION_FAILED)
				return NULL;
	}
	if (run_is_through(run) || (run->cutoff.time_is_up && run_control(run).intent == INTENT_GO) ||
	    run->record.answer || (seems_active && run->awaits_trials))
		return "completed";
	if (seems_active && loop.stopping)
		return "daemon_stopped";
	if (seems_active)
		return run_control(run).intent == INTENT_CANCEL ? "cancelled" : "device_changed";
	return str_or(REASON_NAMES[run->step.reason], run_state_name(state));
}

void advance_run(struct run *run, struct reservations *reservations)
{
	follow_clock(run);
	disk_space_advance(run);
	struct run_step before = step_of(run);
	bool may_take = before.release == RELEASE_NEVER && run->phase < RUN_DELEGATING;

	run->step.release = before.release;
	run->step.cause = before.cause;
	drive_allocations(run, may_take ? reservations : NULL);
	cutoff_conclude(run);
	env_check_advance(run, may_take && allocations_are_working(run));
	record_state(run, step_of(run));
	if (run->traits.is_hidden)
		return;
	active_interval_advance(run, why_inactive(run));
	forecast_advance(run);
	if (run->update != UPDATE_OF_STATE)
		return;
	RUN_EVENT(run, "state", 0, EVENT_TEXT("state", run_state_name(run->step.next)),
		  EVENT_TEXT("reason", REASON_NAMES[run->step.reason]), EVENT_TEXT("detail", run->detail));
	log_about_run(run->scope, run_state_name(run->step.next), run->detail);
}
