/*
 * slot.h - the devices that a run holds, the slots on them, and the pytest processes in those.
 *
 * A holding is one job's worth of devices with --jobs slots; or one fenced GPU that is being probed; or one Slurm
 * job. It is given up by letting its slots close, and is never reused.
 */
#pragma once

#include "daemon/core/claim.h"
#include "daemon/engine/remote.h"
#include "daemon/engine/run.h"

struct holding {
	struct holding *next;
	struct run *run;
	enum device_kind kind;
	device_set devices;
	char name[64]; /* "cpu", "gpu0", "gpu0+1", "slurm3" */
	int jobs;
	struct slot *slots;
	struct slot *exclusive; /* the slot that needs it to itself */
	enum leave leave;       /* its own reason to go, besides the run's */
	bool is_probe, proven, failed, granted;
	bool has_whole_window; /* it was taken as the longest window opened */
};

enum role { ROLE_DISCOVERY, ROLE_SPARE, ROLE_BATCH, ROLE_LEAVING };

/* A pytest process. */
struct batch {
	struct batch *next;
	long id;
	enum role role;
	char *file, *marks; /* `file` is NULL if it has all files */
	cJSON *job;
	bool awaits_check, saw_fault; /* after a failure, it goes on only if its GPU is well */
	bool may_widen, ready, has_last_lease, stopping, interrupted;
	int suite, piece;
	int *leased; /* every node that it was given */
	size_t leased_count;
	int running, started;        /* a node or -1, and how many it has begun */
	double began, running_since; /* monotonic */
	long row;
	cJSON *collection_failure;
};

struct slot {
	struct slot *next;
	struct holding *holding;
	struct run *run;
	int id; /* the queue's owner */
	char name[80];
	char *host, *job;
	int cores;
	double memory;

	struct remote *remote;
	bool ready, closing;
	bool inquest; /* Slurm is being asked why its job ended */
	bool had_whole_allocation;
	double told_stop_at;
	long last_process;

	struct batch *batches, *current; /* `current` is the discovery or the batch */
	int piece;
	double next_claim_at, next_spares_at;
	int nodes_started;
	bool has_leased, gives_piece_up, guess_failed;

	bool check_cancelled, check_due, used_since_check, wants_tensor_check, checked_at_end;
	struct check_step *steps;
	size_t step_count, step; /* a check is under way while step < step_count */
	cJSON *unsettled;        /* worker messages: attempts, and the end of a batch that never began a node */

	enum activity activity;
	double activity_since;
};

/* holding.c */
void holdings_acquire(struct run *run, struct contest *contest);
void holding_advance(struct holding *holding);
void holding_free(struct holding *holding);
bool holding_is_working(const struct holding *holding);
bool holdings_owe_probe(const struct run *run);

/* One of its GPUs is sick: fence it, void what is unsettled, and give everything up. */
void holding_fail(struct slot *witness, device_set sick, const char *problem);
void holding_drop_spares(struct holding *holding);

/* Takes an excluded node, or every lease, back from the batches. */
void holdings_withdraw_node(struct run *run, int node);
void holdings_recall_leases(struct run *run);

/* slot.c */
void slot_add(struct holding *holding, int number);
void slot_advance(struct slot *slot);
void slot_free(struct slot *slot);
enum leave slot_leave(const struct slot *slot);
void slot_order(struct slot *slot, const char *type, const struct batch *batch, cJSON *fields);

/* Its worker is gone. `cause` is that of the attempt that it was running. */
void slot_lose(struct slot *slot, const char *cause, bool had_whole_allocation);

/* check.c */
void check_begin(struct slot *slot);
void check_hear(struct slot *slot, const cJSON *message);
void check_forget(struct slot *slot);
bool check_adds_tensors(const struct run *run);

static inline bool slot_is_checking(const struct slot *slot)
{
	return slot->step < slot->step_count;
}

/* batch.c */
struct batch *batch_start(struct slot *slot, enum role role, cJSON *job);
struct batch *batch_start_for(struct slot *slot, enum role role, const char *file);
bool batch_serves(const struct slot *slot, const struct batch *batch, const char *file);
void batch_begin(struct slot *slot);
void batch_feed(struct slot *slot);
void batch_stop(struct slot *slot, struct batch *batch);
void batch_interrupt(struct slot *slot, struct batch *batch, const char *cause, bool gently);
void batch_hear(struct slot *slot, struct batch *batch, const cJSON *message);

/* The batch will run no more nodes: its leases go back, and the slot is free. */
void batch_retire(struct slot *slot, struct batch *batch);
void batch_free(struct slot *slot, struct batch *batch);
void slot_release_piece(struct slot *slot);
struct claim slot_claim(const struct slot *slot);

/* discover.c */
void discover_begin(struct slot *slot);
void discover_hear(struct slot *slot, const cJSON *message);

/* Once the device has been found healthy after it. */
void discover_settle(struct slot *slot);
void discover_abandon(struct slot *slot);

/* spare.c */
void spares_adjust(struct slot *slot);
void spares_drop(struct slot *slot);

/* The suite of the slot's newest spare, or -1. */
int spares_warm_suite(const struct slot *slot);

/* When the work has been loaded: steers it to the slots that started a process for it during discovery. */
void spares_claim_guesses(struct run *run);
void spares_note_death(struct slot *slot, const char *file);
