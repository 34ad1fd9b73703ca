/* slot.h - one worker's processes, and the piece of the queue that they work on. */
#pragma once

#include "daemon/core/slot_state.h"
#include "daemon/engine/batch.h"

struct slot {
	struct slot *next;
	struct allocation *allocation;
	struct slot_context context;
	enum slot_state state;
	int id;     /* the queue's owner */
	int number; /* in its holding */
	int cores;
	double memory, told_stop_at;

	struct batch *batches, *current; /* `current` is the one that occupies it */
	int piece;
	double next_claim_at, next_spares_at;
	double claimed_at, passed_over_since; /* its piece; and one that must run elsewhere, or 0 */
	bool has_used_piece, guess_failed;
	long resets_heard;

	enum check_need need;
	bool need_is_covered; /* by the check that is running */

	enum activity activity;
	double activity_since;
};

/* Adds a process; one that is no spare occupies the slot. Takes `job`. */
struct batch *slot_start(struct slot *slot, enum batch_state state, cJSON *job);
void slot_hear(struct slot *slot, const struct message *message);
void slot_need_check(struct slot *slot, enum check_need need);
void slot_drop_spares(struct slot *slot);

/* A fault has reached these processes: all of them, or those whose start is in doubt. None begins another node. */
void slot_suffer_fault(struct slot *slot, enum gpu_finding finding);

/* At its next node. */
void slot_stop_batch(struct slot *slot);

/* A safety rule has tripped here, so the batch ends and the GPU is checked. */
void slot_heed_trip(struct slot *slot);

/* Its worker is gone. `cause` is that of the attempt that it was running. */
void slot_lose(struct slot *slot, enum cause cause);
void slot_release_piece(struct slot *slot);

/* Lets go of its work. */
void slot_vacate(struct slot *slot);
void slot_free(struct slot *slot);

/* --jobs auto has gone below it. */
static inline bool slot_rests(const struct slot *slot)
{
	return slot->context.run->settings.finds_jobs && slot->number >= slot->context.run->settings.jobs;
}

/* The node that it is running, or -1. */
int slot_running_node(const struct slot *slot);

/* The suite of its newest spare, or -1. */
int slot_warm_suite(const struct slot *slot);
