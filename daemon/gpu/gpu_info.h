/* gpu_info.h - what a scan (scan.h) saw of one GPU, and of its clients: the processes that use it. */
#pragma once

#include "daemon/core/gpu_client_policy.h"
#include "proto/codec.h"

struct gpu_client {
	struct client id;
	char *user, *command; /* NULL if the scan could not read them */
};

/* A string is NULL, and a sensor's value NAN, if the driver did not give it. */
struct gpu_info {
	char *vendor, *arch, *bus, *uuid, *name, *hive, *render_node;
	char *mask; /* what selects the GPU in a visibility variable, if its index cannot */
	bool is_nvidia, mig;
	int queues;
	double memory, memory_used, temperature;
	struct strv silent; /* the topics of the reads that blocked */
	LIST_OF(struct gpu_client) clients;
};

struct gpu_info gpu_info_decode(const cJSON *scanned);
void gpu_info_drop(struct gpu_info *info);

/* Whether a run must wait for a client. `stuck_pid`, a process of ours that cannot be killed, is left to the check. */
bool gpu_info_is_in_use(const struct gpu_info *info, long stuck_pid, const struct strv *ignored);

/* Returns the clients that `filter` accepts, as an array of { pid, user, command }. The caller deletes it. */
cJSON *gpu_info_clients(const struct gpu_info *info, bool (*filter)(const struct client *, const struct strv *),
			const struct strv *ignored);

/* Appends "NAME" to unset, and "NAME=VALUE", so that a process sees only the GPUs in the comma-separated `list`. */
void visibility_assignments(bool is_nvidia, const char *list, struct strv *assignments);
extern char *const VISIBILITY_VARIABLES[];
