/* slot_state.h - the state machine of a slot and its worker. On a GPU, a check comes between any two batches. */
#pragma once

#include "daemon/core/run_state.h"

enum slot_state {
	SLOT_NO_WORKER,
	SLOT_STARTING,
	SLOT_IDLE, /* It may be waiting for a check that another slot runs. */
	SLOT_CHECKING,
	SLOT_BUSY,
	SLOT_LOST, /* Its worker has died, and we are finding out why. */
	SLOT_CLOSING,
	SLOT_CLOSED,
};

enum slot_event { SLOT_TICK, SLOT_WORKER_FIT, SLOT_OCCUPIED, SLOT_WORKER_GONE, SLOT_LOSS_EXPLAINED };

enum check_need {
	CHECK_NOT_NEEDED,
	CHECK_BEFORE_USE,
	CHECK_OWED, /* The slot has used the device, and may not give it up without a check. */
};

struct slot_facts {
	enum release release;
	bool may_start_worker;
	bool is_busy;       /* It runs discovery, or a batch that is not waiting for a check. */
	bool has_processes; /* Spares and exiting batches count too. */
	enum check_need need;
	bool check_is_running, check_is_ours;
	bool held_back; /* The environment or the disk is being examined, or another slot needs the device alone. */
	bool has_work, may_discover;
};

enum {
	SLOT_DO_START_WORKER = 1,
	SLOT_DO_CHECK = 2,
	SLOT_DO_DISCOVER = 4,
	SLOT_DO_BATCH = 8,
	SLOT_DO_CLOSE = 16,
	SLOT_DO_ASK_DEVICE = 32,
	SLOT_DO_RECORD_LOSS = 64,
};

struct slot_step {
	enum slot_state next;
	unsigned actions;
};

struct slot_step slot_step(enum slot_state state, enum slot_event event, const struct slot_facts *facts);

static inline bool slot_is_ready(enum slot_state state)
{
	return state >= SLOT_IDLE && state <= SLOT_BUSY;
}
