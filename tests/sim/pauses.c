#include "tests/sim/pauses.h"

#include <math.h>

#include "common/text.h"
#include "tests/sim/tally.h"
#include "tests/sim/trace.h"
#include "tests/sim/windows.h"
#include "tests/sim/worker.h"

/* Every pause and resume that was sent, newest first. */
static struct control_call {
	struct control_call *next;
	const struct call *call;
	double ended;
} * control_calls;

static bool may_apply_to(const struct call *call, const struct run *run)
{
	return !call->run || call->run->campaign == run->campaign;
}

static bool surely_applies_to(const struct call *call, const struct run *run)
{
	return call->run ? call->run == run : run->first_seen < call->sent;
}

/* Two calls that overlap in time may have reached the daemon in either order, so neither promises anything. */
static bool overlaps_other_call(const struct call *call, const struct run *run)
{
	LIST_EACH(other, control_calls)
		if (other->call != call && may_apply_to(other->call, run) && other->ended >= call->sent)
			return true;
	return false;
}

static void check_nothing_is_left(const struct call *call)
{
	LIST_EACH(worker, workers) {
		if (!worker->processes && !worker->commands)
			continue;
		if (worker->run && worker->run->is_paused)
			violation("a pause was answered while worker %d of run %ld:%d has processes", worker->pid,
				  worker->run->campaign, worker->run->number);
		if (!worker->run && worker->gpus && !call->run && worker->spawned < call->sent)
			violation("pause --all was answered while --collect-only is on a GPU");
	}
}

static void on_ended(struct call *call, const cJSON *result)
{
	LIST_EACH(control_call, control_calls)
		if (control_call->call == call)
			control_call->ended = mono_now();
	if (!result || !str_equal(call->method, "pause") || json_get(call->params, "until") ||
	    (call->run && !json_bool(call->params, "now")))
		return;
	LIST_EACH(run, runs) {
		if (surely_applies_to(call, run) && !overlaps_other_call(call, run) && run_state_is_live(run->state)) {
			run->is_paused = true;
			tally("checked", "binding pause");
		}
	}
	check_nothing_is_left(call);
}

static void send_control_call(const char *method, struct run *target, cJSON *params)
{
	const struct call *call = client_call(method, params, target, on_ended);
	struct control_call *control_call = seed_alloc(sizeof *control_call);

	if (!call)
		return;
	*control_call = (struct control_call){ .next = control_calls, .call = call, .ended = INFINITY };
	control_calls = control_call;
	LIST_EACH(run, runs) {
		if (!may_apply_to(call, run))
			continue;
		run->is_paused = false;
		/* The daemon may handle the call late, when the next window has already closed again. */
		if (json_bool(params, "ignore_window"))
			run->ignores_windows_until = windows_next_opening(windows_next_opening(wall_now()));
	}
}

void pauses_send_pause(struct run *run, cJSON *params)
{
	send_control_call("pause", run, params);
}

void pauses_send_resume(struct run *run, cJSON *params)
{
	send_control_call("resume", run, params);
}

bool pauses_was_urgent(const struct run *run)
{
	LIST_EACH(control_call, control_calls)
		if (may_apply_to(control_call->call, run) && json_bool(control_call->call->params, "now"))
			return true;
	return false;
}

/* A resume lifts a halt, and so does the end of a `pause --until`. Either may have come just after the cause. */
bool pauses_halt_is_due(const struct run *run)
{
	if (run->halt_due_at == 0)
		return false;
	LIST_EACH(control_call, control_calls)
		if (may_apply_to(control_call->call, run) && control_call->ended >= run->halt_cause_began)
			return false;
	return true;
}

void pauses_expect_halt(struct run *run, double cause_began)
{
	if (pauses_halt_is_due(run))
		return;
	run->halt_cause_began = cause_began;
	run->halt_due_at = mono_now();
}
