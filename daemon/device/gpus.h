/* gpus.h - this host's GPUs: what the latest scan saw, who owns each, and its health. An entry keeps its place. */
#pragma once

#include "common/json.h"
#include "common/proctree.h"
#include "daemon/device/device.h"
#include "proto/limits.h"

struct gpu {
	cJSON *seen;   /* from the latest scan that had it */
	cJSON *record; /* stored: problem, last_check, faults */
	int index;     /* as its vendor's runtime numbers it; -1 while it is missing */
	int position;  /* among those of all vendors; likewise */
	struct device_facts facts;
	const struct pool *owner;
	struct process stuck; /* a process of ours that would not die */
};

extern struct gpu gpus[MAX_GPUS];
extern size_t gpu_count;
extern char *const VISIBILITY_VARIABLES[];

#define GPU_EACH(entry, set)                                                                                           \
	for (size_t entry = 0; (entry) < gpu_count; (entry)++)                                                         \
		if ((set)&device_bit(entry))

/* Scans, then calls back with the GPUs that are present; NULL if the driver did not answer. */
void gpus_scan(void (*done)(void *context, const cJSON *present), void *context);

/* Asks, for this cycle, that the scan be no older than this. */
void gpus_keep_fresh(double seconds);
void gpus_advance(void);

/* The latest scan failed, or the present one is overdue. */
bool gpus_driver_is_silent(void);

/* Its facts, less the clients that this run ignores. */
struct device_facts gpu_facts_for(size_t entry, const struct pool *pool);

device_set gpus_named(const struct strv *buses);
const char *gpu_bus(size_t entry);

/* "GPU 0 (0000:47:00.0)". */
struct gpu_label {
	char text[64];
};
struct gpu_label gpu_label(size_t entry);

/* Appends "NAME=VALUE", and "NAME" to unset, so that a process sees these GPUs and no other. */
void gpus_visibility(device_set set, struct strv *assignments);

/* NULL releases them. */
void gpus_claim(device_set set, const struct pool *owner);

/* An earlier daemon's processes may just have been swept off them. */
void gpus_note_sweep(void);

void gpu_record_check(size_t entry, bool ok, const char *detail);
void gpu_record_fault(size_t entry, const char *line);

/* With `seconds` above 0 its check proves nothing, and nobody probes it for that long. */
void gpu_fence(size_t entry, long run, const char *problem, double seconds);
void gpu_unfence(size_t entry);

/* Nothing happens if its pid is 0. */
void gpus_note_stuck(device_set set, struct process stuck);

/* Whether that process of ours is still there. */
bool gpu_is_held(size_t entry);

/* As `campaign gpus` prints it. */
cJSON *gpu_to_json(size_t entry);
void gpus_close(void);
