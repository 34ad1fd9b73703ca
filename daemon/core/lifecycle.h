/*
 * lifecycle.h - what state a run is in, and what a slot does next.
 *
 * Both are functions of the present facts rather than of events, so the engine can ask at any time, and a restart
 * needs no special case.
 */
#pragma once

#include "daemon/core/devices.h"
#include "proto/outcome.h"

/* What has been asked of a run, by its user or by a rule. It is stored. */
enum wish { WISH_GO, WISH_PAUSE, WISH_HALT, WISH_CANCEL };

/* How soon the slots must give their devices up. */
enum leave { STAY, LEAVE_AT_BOUNDARY, LEAVE_NOW };

struct run_facts {
	enum run_state state;
	enum wish wish;
	bool urgent; /* the wish does not wait for running nodes */
	bool discovered, work_left;
	bool has_processes; /* anything of the run's is alive */
	bool has_device;    /* one that it can work on */
	bool owes_probe;    /* it left a GPU fenced, and has not tried its recovery once */
	bool window_closed, nothing_fits, disk_full, daemon_stopping, waits_for_cluster;
	enum lack lack;
};

struct standing {
	enum run_state state;
	const char *reason; /* of waiting; a halt's reason is stored with the wish */
	enum leave leave;
	bool keep_detail; /* nothing new is known, so the reason and detail stay as they are */
};

struct standing run_standing(const struct run_facts *facts);

struct slot_facts {
	enum leave leave;
	bool worker_ready;
	bool occupied;      /* by a check, discovery or a batch */
	bool has_processes; /* spares, and batches that are exiting, too */
	bool check_due, used_since_check;
	bool may_use_device; /* the first check of the device is this slot's, or has passed */
	bool discovery_wanted, discovered;
	bool held_back; /* the environment is being probed, or another slot needs the device to itself */
};

enum slot_action { SLOT_WAIT, SLOT_CHECK, SLOT_DISCOVER, SLOT_BATCH, SLOT_CLOSE };

enum slot_action slot_next(const struct slot_facts *facts);
