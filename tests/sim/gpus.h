/* gpus.h - the GPUs of the daemon's host and of the cluster, and their health. It defines process_read. */
#pragma once

#include "common/json.h"

/* A set has a bit for each GPU. Each GPU from FIRST_CLUSTER_GPU on stands for all GPUs of one cluster host. */
typedef unsigned gpu_set;
enum { FIRST_CLUSTER_GPU = 8, GPU_COUNT = 12, FOREIGN_PID = 800 };

#define GPU_EACH(gpu, set)                                                                                             \
	for (int gpu = 0; gpu < GPU_COUNT; gpu++)                                                                      \
		if ((set) >> gpu & 1)

/* Returns one GPU of a set that is not empty. */
int gpus_pick(gpu_set set);

void gpus_install(int local_count);
int gpus_local_count(void);

/* Returns what `campaignd scan` would print. The caller frees it. */
char *gpus_scan(void);

/* Returns the fewest GPUs that any scan has found. */
int gpus_fewest_scanned(void);
const char *gpus_bus(int gpu);
gpu_set gpus_at_bus(const char *bus);

/* Returns the GPUs that a value of ROCR_VISIBLE_DEVICES selects. Its numbers are indexes into the latest scan. */
gpu_set gpus_in_mask(const char *mask);

/* Tests fail on a sick GPU, and so do checks. It stays so at least until the daemon has stored a failed check. */
void gpus_sicken(gpu_set set);
void gpus_make_corrupt(int gpu);

/* Gives the GPU another architecture than the rest have. */
void gpus_set_other_arch(int gpu);
void gpus_vanish(gpu_set set);
void gpus_add_foreign_process(gpu_set set, double seconds);

/* Leaves a process on one of these GPUs that cannot be killed for `seconds`. Returns its pid. */
int gpus_wedge(gpu_set set, double seconds);
bool gpus_are_sick(gpu_set set);

/* Whether any of these GPUs is corrupt, which means that tests fail on it although its checks pass. */
bool gpus_are_corrupt(gpu_set set);
void gpus_note_failure(gpu_set set);

/*
 * Ends a check that started at `began`. Returns NULL if it passes, and otherwise the problem, which the caller frees.
 */
char *gpus_check(gpu_set set, double began);
void gpus_recover(gpu_set set);

/*
 * Call this when the daemon has stored the result of a check. `detail` holds the problem that gpus_check returned, if
 * any. `is_proven` means that the run's check has passed before, so the daemon should believe a failure.
 */
void gpus_note_failure_stored(const char *detail, bool is_proven);

/* Whether the daemon has stored a failed check of any of these GPUs, and that GPU has passed none since. */
bool gpus_are_fenced(gpu_set set);

/* Whether each of these GPUs has passed a check that began after `time`. */
bool gpus_passed_since(gpu_set set, double time);

/* Whether a check, a scan or a reset showed a fault of any of these GPUs between the two times. */
bool gpus_failed_between(gpu_set set, double from, double to);

/* Notes an event that casts doubt on every new process of the host, but on no GPU in particular. */
void gpus_note_disturbance(void);

/* Whether any GPU showed a fault between the two times, or there was such a disturbance. */
bool gpus_host_failed_between(double from, double to);

/* Whether the latest check of any of these GPUs has failed, and did so before `time`. */
bool gpus_last_check_failed_before(gpu_set set, double time);
