#include "daemon/core/run_state.h"

const char *const REASON_NAMES[] = {
	NULL,          "window_closed",  "disk_full",        "store_locked", "cluster_pending",
	"gpu_busy",    "gpu_unhealthy",  "preflight_failed", "no_tests",     "environment_changed",
	"safety_rule", "stop_on_failure"
};

struct control_step control_step(struct control control, enum control_event event, double time)
{
	struct control_step same = { .next = control }, go = { { .intent = INTENT_GO }, CONTROL_DO_APPLY };
	bool halted = control.intent == INTENT_HALT;

	if (control.intent == INTENT_CANCEL)
		return same;
	switch (event) {
	case CONTROL_PAUSE:
	case CONTROL_PAUSE_NOW:
		/* Pausing a halted run leaves it halted, so that a later `resume --all` does not clear the halt. */
		return (struct control_step){ { .intent = halted && time == 0 ? INTENT_HALT : INTENT_PAUSE,
						.urgent = event == CONTROL_PAUSE_NOW,
						.pause_until = time },
					      CONTROL_DO_APPLY };
	case CONTROL_RESUME:
		go.actions |= halted ? CONTROL_DO_FORGIVE : 0;
		return go;
	case CONTROL_RESUME_ALL:
		return halted ? same : go;
	case CONTROL_HALT:
		return halted ? same
			      : (struct control_step){ { .intent = INTENT_HALT, .urgent = control.urgent },
						       CONTROL_DO_APPLY };
	case CONTROL_CANCEL:
		return (struct control_step){ { .intent = INTENT_CANCEL, .urgent = true }, CONTROL_DO_APPLY };
	case CONTROL_TICK:
		break;
	}
	return control.pause_until > 0 && time >= control.pause_until ? go : same;
}

enum run_phase phase_step(enum run_phase phase, enum phase_event event)
{
	static const enum run_phase next[][3] = {
		/* On begin, finish, give up. */
		[RUN_UNDISCOVERED] = { RUN_IN_DISCOVERY, RUN_UNDISCOVERED, RUN_UNDISCOVERED },
		[RUN_IN_DISCOVERY] = { RUN_IN_DISCOVERY, RUN_FREEZING, RUN_UNDISCOVERED },
		[RUN_FREEZING] = { RUN_FREEZING, RUN_FROZEN, RUN_UNDISCOVERED },
		[RUN_FROZEN] = { RUN_LOADING, RUN_FROZEN, RUN_FROZEN },
		[RUN_LOADING] = { RUN_LOADING, RUN_LOADED, RUN_BROKEN },
		[RUN_LOADED] = { RUN_LOADED, RUN_LOADED, RUN_FROZEN },
		[RUN_DELEGATING] = { RUN_DELEGATING, RUN_DELEGATING, RUN_DELEGATING },
		[RUN_BROKEN] = { RUN_BROKEN, RUN_BROKEN, RUN_BROKEN },
	};

	return next[phase][event];
}

static struct run_step without_device(enum run_state state, enum wait_reason wait_reason)
{
	switch (wait_reason) {
	case WAIT_REASON_PENDING:
		return (struct run_step){ .next = RUN_WAITING, .reason = REASON_CLUSTER_PENDING };
	case WAIT_REASON_BUSY:
		return (struct run_step){ .next = RUN_WAITING, .reason = REASON_GPU_BUSY };
	case WAIT_REASON_UNHEALTHY:
		return (struct run_step){ .next = RUN_WAITING, .reason = REASON_GPU_UNHEALTHY };
	case WAIT_REASON_NONE:
	case WAIT_REASON_UNKNOWN:
		if (state != RUN_PAUSED && state != RUN_HALTED)
			return (struct run_step){ .next = state, .is_undecided = true };
		break;
	case WAIT_REASON_QUEUED:
		break;
	}
	return (struct run_step){ .next = RUN_QUEUED };
}

static enum cause cause_of_stop(const struct run_facts *facts)
{
	if (facts->time_is_up)
		return CAUSE_TIME_LIMIT;
	return facts->window_closed ? CAUSE_WINDOW : CAUSE_DAEMON_STOPPED;
}

/* A state such as paused promises that the devices are free, so it is shown only once the run's processes are gone. */
static struct run_step once_empty(enum run_state state, const struct run_facts *facts, enum run_state next,
				  enum reason reason, enum release release)
{
	struct run_step step = { .next = facts->has_processes ? state : next,
				 .reason = reason,
				 .is_undecided = facts->has_processes,
				 .release = release };

	if (facts->control.intent == INTENT_CANCEL)
		step.cause = CAUSE_CANCEL;
	else if (step.release == RELEASE_NOW && !facts->control.urgent)
		step.cause = cause_of_stop(facts);
	else if (step.release != RELEASE_NEVER)
		step.cause = CAUSE_PAUSE;
	return step;
}

struct run_step run_step(enum run_state state, const struct run_facts *facts)
{
	enum intent intent = facts->control.intent;
	bool stops_now = facts->control.urgent || facts->window_closed || facts->daemon_stopping || facts->time_is_up;
	enum release as_asked = stops_now ? RELEASE_NOW : RELEASE_AT_BOUNDARY;

	if (intent == INTENT_CANCEL)
		return once_empty(state, facts, RUN_CANCELLED, REASON_NONE, RELEASE_NOW);
	if (facts->discovered && !facts->work_left && !(facts->owes_probe && intent == INTENT_GO && !stops_now))
		return once_empty(state, facts, RUN_COMPLETED, REASON_NONE, as_asked);
	if (intent == INTENT_PAUSE)
		return once_empty(state, facts, RUN_PAUSED, REASON_NONE, as_asked);
	if (intent == INTENT_HALT)
		return once_empty(state, facts, RUN_HALTED, facts->halt_reason, as_asked);
	/* A run that is resumed after its limit completes in a moment, and `wait` must not take it for halted. */
	if (facts->time_is_up && (state == RUN_HALTED || state == RUN_PAUSED))
		return once_empty(state, facts, RUN_QUEUED, REASON_NONE, RELEASE_NOW);
	if (facts->daemon_stopping || facts->time_is_up)
		return (struct run_step){
			.next = state, .is_undecided = true, .release = RELEASE_NOW, .cause = cause_of_stop(facts)
		};
	if (facts->window_closed)
		return once_empty(state, facts, RUN_WAITING, REASON_WINDOW_CLOSED, RELEASE_NOW);
	if (facts->disk_full)
		return once_empty(state, facts, RUN_WAITING, REASON_DISK_FULL, RELEASE_AT_BOUNDARY);
	if (facts->has_device)
		return (struct run_step){ .next = facts->discovered ? RUN_RUNNING : RUN_DISCOVERING };
	if (facts->nothing_fits)
		return once_empty(state, facts, RUN_WAITING, REASON_WINDOW_CLOSED, RELEASE_NEVER);
	return without_device(state, facts->wait_reason);
}
