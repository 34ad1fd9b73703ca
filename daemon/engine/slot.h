/* slot.h - one worker, its test processes, and the piece of the queue that they work on. */
#pragma once

#include "daemon/core/slot_state.h"
#include "daemon/engine/batch.h"

struct slot {
	struct slot *next;
	struct allocation *allocation;
	struct slot_context context;
	enum slot_state state;
	int id;     /* unique in the run; the queue knows the slot by it */
	int number; /* within its allocation, from 0 */
	int cores;  /* of the worker's host, as is `memory` */
	double memory;
	double sent_stop_at; /* the end of the window or the time limit, as the worker last got it */

	struct batch *batches; /* all its processes, spares included */
	struct batch *current; /* the one that occupies the slot, or NULL */
	int piece;
	double claimed_at, next_claim_at, next_spares_at;
	double passed_over_since; /* when it first left a test that must run in another failure domain; or 0 */
	bool has_used_piece;      /* A batch has begun on the piece. */
	bool guess_failed;        /* A spare has died while it started. */
	long resets_seen;

	enum check_need need;
	bool need_is_covered; /* The need arose before the latest check began. */

	enum activity activity;
	double activity_since;
};

/* Starts a process. Unless it is a spare, it occupies the slot. */
void slot_start(struct slot *slot, enum batch_state state, struct job job);

/* Passes a worker's message on to the process that it is about. */
void slot_handle_message(struct slot *slot, const struct message *message);
void slot_need_check(struct slot *slot, enum check_need need);

/* The allocation's check has passed. If that check began after the slot needed one, the slot may go on. */
void slot_pass_check(struct slot *slot);
void slot_drop_spares(struct slot *slot);

/* A GPU fault has occurred. The processes that it may have harmed are stopped, and the GPU is checked. */
void slot_handle_fault(struct slot *slot, enum gpu_finding finding);

/* Tells the current batch to stop before its next test. */
void slot_stop_batch(struct slot *slot);

/* The circuit breaker has tripped in this slot, so its batch ends and its GPU is checked. */
void slot_handle_trip(struct slot *slot);

/* The worker has died, and all its processes with it. A test that was running is interrupted with `cause`. */
void slot_lose(struct slot *slot, enum cause cause);
void slot_release_piece(struct slot *slot);

/* Gives back the piece, the reservations and the discovery that the slot has. */
void slot_vacate(struct slot *slot);
void slot_free(struct slot *slot);

/* Whether the slot must stay idle because --jobs auto has lowered the number of jobs. */
bool slot_is_surplus(const struct slot *slot);

/* The test that it is running, or -1. */
int slot_running_node(const struct slot *slot);

/* The suite of its newest spare, or -1. */
int slot_warm_suite(const struct slot *slot);
