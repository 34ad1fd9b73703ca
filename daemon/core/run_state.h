/*
 * run_state.h - a run's three state machines: what has been asked of it (control), how far its work has been prepared
 * (phase), and the state that it shows.
 *
 * The last is a function of the present facts rather than of events, so a restart needs no special case.
 */
#pragma once

#include "daemon/core/devices.h"
#include "proto/cause.h"
#include "proto/outcome.h"

enum intent { INTENT_GO, INTENT_PAUSE, INTENT_HALT, INTENT_CANCEL };

/* What its user, or a rule, has asked of a run. */
struct control {
	enum intent intent;
	bool urgent;        /* Running tests are interrupted, not waited for. */
	double pause_until; /* by the wall clock; 0 for no end */
};

enum control_event {
	CONTROL_PAUSE,
	CONTROL_PAUSE_NOW,
	CONTROL_RESUME,
	CONTROL_RESUME_ALL,
	CONTROL_HALT,
	CONTROL_CANCEL,
	CONTROL_TICK,
};
enum { CONTROL_DO_APPLY = 1, CONTROL_DO_FORGIVE = 2 /* forget what led to the halt */ };

struct control_step {
	struct control next;
	unsigned actions; /* none if the event changes nothing */
};

/* `time` is the end of a pause, or for a tick the present. */
struct control_step control_step(struct control control, enum control_event event, double time);

enum run_phase {
	RUN_UNDISCOVERED,
	RUN_IN_DISCOVERY,
	RUN_FREEZING, /* Its manifest is being stored. */
	RUN_FROZEN,
	RUN_LOADING,
	RUN_LOADED,
	RUN_DELEGATING, /* Its trials do the work. */
	RUN_BROKEN,     /* What was stored of it cannot be read. */
};
enum phase_event { PHASE_BEGIN, PHASE_FINISH, PHASE_GIVE_UP };

enum run_phase phase_step(enum run_phase phase, enum phase_event event);

enum reason {
	REASON_NONE,
	/* Why a run waits. */
	REASON_WINDOW_CLOSED,
	REASON_DISK_FULL,
	REASON_STORE_LOCKED,
	REASON_CLUSTER_PENDING,
	REASON_GPU_BUSY,
	REASON_GPU_UNHEALTHY,
	/* Why it has halted. */
	REASON_PREFLIGHT_FAILED,
	REASON_NO_TESTS,
	REASON_ENVIRONMENT_CHANGED,
	REASON_SAFETY_RULE,
	REASON_STOP_ON_FAILURE,
	REASON_COUNT,
};
extern const char *const REASON_NAMES[REASON_COUNT];

/* How soon devices must be given up. */
enum release { RELEASE_NEVER, RELEASE_AT_BOUNDARY, RELEASE_NOW };

struct run_facts {
	struct control control;
	enum reason halt_reason;
	bool discovered, work_left;
	bool has_processes; /* Something that the run started is still alive. */
	bool has_device;    /* It holds one that it can work on. */
	bool owes_probe;    /* It has fenced a GPU, and has not yet tried to recover it. */
	bool window_closed, nothing_fits, disk_full, daemon_stopping;
	bool time_is_up; /* Its --time-limit has come. */
	enum wait_reason wait_reason;
};

struct run_step {
	enum run_state next;
	enum reason reason;
	bool is_undecided; /* Nothing new is known, so the reason and its detail stay as they are. */
	enum release release;
	enum cause cause; /* of the attempts that the release interrupts */
};

struct run_step run_step(enum run_state state, const struct run_facts *facts);
