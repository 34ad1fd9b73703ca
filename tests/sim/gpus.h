/* gpus.h - the GPUs of this host and of the cluster's, and their health. It defines process_read. */
#pragma once

#include "common/json.h"

/* A bit for each GPU. Those from FIRST_CLUSTER_GPU on stand for a cluster host each. */
typedef unsigned gpu_set;
enum { FIRST_CLUSTER_GPU = 8, GPU_COUNT = 12, STRANGER_PID = 800 };

#define GPU_EACH(gpu, set)                                                                                             \
	for (int gpu = 0; gpu < GPU_COUNT; gpu++)                                                                      \
		if ((set) >> gpu & 1)

void gpus_install(int local_count);
int gpus_local_count(void);

/* What `campaignd scan` prints. The caller frees it. */
char *gpus_scan(void);
const char *gpus_bus(int gpu);
gpu_set gpus_at_bus(const char *bus);

/* By a list of indexes into the latest scan. */
gpu_set gpus_in_mask(const char *mask);

/* Tests fail on a sick GPU, and so do checks. It stays so at least until the daemon has stored a failed check. */
void gpus_sicken(gpu_set set);
void gpus_make_liar(int gpu);

/* Of another architecture than the rest. */
void gpus_make_odd(int gpu);
void gpus_vanish(gpu_set set);
void gpus_host_stranger(gpu_set set, double seconds);

/* Leaves a process on them that cannot be killed for a while, and returns its pid. */
int gpus_wedge(gpu_set set, double seconds);
bool gpus_are_sick(gpu_set set);

/* Whether tests fail on one though its checks pass. */
bool gpus_lie(gpu_set set);
void gpus_note_failure(gpu_set set);

/* The result of a check that began then and ends now: NULL, or the problem, which the caller frees. */
char *gpus_check(gpu_set set, double began);
void gpus_recover(gpu_set set);

/* The store has a failed check, with the problem that gpus_check gave in its `detail`. `is_proven` if it has ever
 * passed. */
void gpus_note_failure_stored(const char *detail, bool is_proven);

/* Whether one has a stored failure, and has passed no check since. */
bool gpus_are_fenced(gpu_set set);

/* Whether each has passed a check that began after `time`. */
bool gpus_passed_since(gpu_set set, double time);

/* Whether one has shown itself sick, to a check or a scan, in that time. */
bool gpus_failed_between(gpu_set set, double from, double to);
