/* driver_discovery.h - the driver's side of a discovery. */
#pragma once

#include "daemon/framework/native/child.h"

/* `path` is a member of the job's `programs`. */
void program_of_job(struct program *program, const cJSON *job, const cJSON *path);

void discover_programs(const cJSON *job);

/* The rest is shared with the discovery of ctest's entries. */
struct found {
	const char *suite;
	cJSON *traits;
	cJSON *message;
	int count;
};

void found_send(struct found *found);
void found_add(struct found *found, const char *id, bool is_serial, bool is_disabled);
void found_send_cases(struct found *found, const struct program *program, const struct strv *ids, bool is_serial);
void discover_announce(const char *suite);
bool discover_is_named(const cJSON *names, const char *suite);
bool discover_is_wanted(const cJSON *job, const char *suite);
