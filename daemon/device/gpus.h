/*
 * gpus.h - the table of this host's GPUs: what the latest scan saw of each, which run has it, and its health. An
 * `entry` is a position in this table. It stays the same even if the GPU vanishes, which changes the runtime's indexes.
 */
#pragma once

#include "common/timefmt.h"
#include "daemon/device/device.h"
#include "daemon/device/hive.h"
#include "daemon/gpu/gpu_info.h"

/* The state of a GPU's hive (hive.h). Each of its GPUs has a copy, and they are kept equal. */
struct hive {
	struct hive_history history;
	long last_fault;
	double fault_at, watched_at;
	bool is_down; /* No check has passed since the fault, so another fault is not counted again. */
};

struct gpu {
	struct gpu_info info; /* from the latest scan that listed it */
	cJSON *record;        /* what the store keeps: problem, distrusted_until, last_check, faults and hive */
	int index;            /* as its vendor's runtime numbers it; -1 while it is missing */
	int position;         /* among the GPUs of all vendors; -1 while it is missing */
	struct device_facts facts;
	struct hive hive;
	const struct pool *owner;
	struct process stuck; /* a process of ours that survived SIGKILL */
};

extern struct gpu gpus[MAX_GPUS];
extern size_t gpu_count;

#define ALL_GPUS (~(device_set)0)
#define GPU_EACH(entry, set)                                                                                           \
	for (size_t entry = 0; (entry) < gpu_count; (entry)++)                                                         \
		if ((set)&device_bit(entry))

/* Starts a scan, and calls back with its output (scan.h), or with NULL if the driver did not answer. */
void gpus_scan(void (*done)(void *context, const cJSON *present), void *context);

/* Has gpus_advance scan if the latest scan is older than this. The request holds for one cycle. */
void gpus_keep_fresh(double seconds);
void gpus_advance(void);

/* Whether the latest scan failed, or the running one is overdue. */
bool gpus_driver_is_silent(void);

/* The GPU's facts, without the clients that this run ignores (--ignore-client). */
struct device_facts gpu_facts_for(size_t entry, const struct pool *pool);

/* Returns the GPUs with these PCI addresses, and adds those that are not in the table yet. */
device_set gpus_named(const struct strv *buses);
const char *gpu_bus(size_t entry);

/* "GPU 0 (0000:47:00.0)". */
struct short_text gpu_label(size_t entry);

/* Appends "NAME=VALUE", and "NAME" to unset, so that a process sees these GPUs and no other. */
void gpus_visibility(device_set set, struct strv *assignments);

/* Gives the GPUs to `owner`, or releases them if that is NULL. */
void gpus_claim(device_set set, const struct pool *owner);

/* Call it after killing an earlier daemon's processes, which need time to leave the driver's list of clients. */
void gpus_note_sweep(void);

/* Writes the record to the store, as the functions below do themselves. */
void gpu_save(size_t entry);
void gpu_record_check(size_t entry, bool ok, const char *detail);
void gpu_record_fault(size_t entry, const char *line);

/* With `seconds` above 0, a passed check would prove nothing, so no daemon probes the GPU for that long. */
void gpu_fence(size_t entry, long run, const char *problem, double seconds);
void gpu_unfence(size_t entry);

/* Records a process of ours that cannot be killed, unless its pid is 0. The second tells if it still exists. */
void gpus_note_stuck(device_set set, struct process stuck);
bool gpu_has_stuck_process(size_t entry);

void gpus_close(void);
