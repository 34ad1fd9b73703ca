#include "tests/sim/pauses.h"

#include <math.h>

#include "common/text.h"
#include "tests/sim/tally.h"
#include "tests/sim/trace.h"
#include "tests/sim/windows.h"
#include "tests/sim/worker.h"

/* Every pause and resume, newest first. */
static struct steering {
	struct steering *next;
	const struct call *call;
	double ended;
} * steerings;

static bool may_apply_to(const struct call *call, const struct run *run)
{
	return !call->run || call->run->campaign == run->campaign;
}

static bool surely_applies_to(const struct call *call, const struct run *run)
{
	return call->run ? call->run == run : run->first_seen < call->sent;
}

/* The daemon may have taken two calls that overlap in either order. */
static bool has_rival(const struct call *call, const struct run *run)
{
	LIST_EACH(other, steerings)
		if (other->call != call && may_apply_to(other->call, run) && other->ended >= call->sent)
			return true;
	return false;
}

static void check_nothing_is_left(const struct call *call)
{
	LIST_EACH(worker, workers) {
		if (!worker->processes && !worker->commands)
			continue;
		if (worker->run && worker->run->is_held)
			violation("a pause was answered while worker %d of run %ld:%d has processes", worker->pid,
				  worker->run->campaign, worker->run->number);
		if (!worker->run && worker->gpus && !call->run && worker->spawned < call->sent)
			violation("pause --all was answered while --collect-only is on a GPU");
	}
}

static void on_ended(struct call *call, const cJSON *result)
{
	LIST_EACH(steering, steerings)
		if (steering->call == call)
			steering->ended = mono_now();
	if (!result || !str_equal(call->method, "pause") || json_get(call->params, "until") ||
	    (call->run && !json_bool(call->params, "now")))
		return;
	LIST_EACH(run, runs) {
		if (surely_applies_to(call, run) && !has_rival(call, run) && run_state_is_live(run->state)) {
			run->is_held = true;
			tally("checked", "binding pause");
		}
	}
	check_nothing_is_left(call);
}

static void steer(const char *method, struct run *target, cJSON *params)
{
	const struct call *call = client_call(method, params, target, on_ended);
	struct steering *steering = lasting(sizeof *steering);

	if (!call)
		return;
	*steering = (struct steering){ .next = steerings, .call = call, .ended = INFINITY };
	steerings = steering;
	LIST_EACH(run, runs) {
		if (!may_apply_to(call, run))
			continue;
		run->is_held = false;
		/* The daemon may come to it late, in the next closed period. */
		if (json_bool(params, "ignore_window"))
			run->ignores_windows_until = windows_next_opening(windows_next_opening(wall_now()));
	}
}

void pauses_send_pause(struct run *run, cJSON *params)
{
	steer("pause", run, params);
}

void pauses_send_resume(struct run *run, cJSON *params)
{
	steer("resume", run, params);
}
