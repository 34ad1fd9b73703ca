/* driver_discovery.h - telling the worker which tests exist. ctest_discover.c builds on this too. */
#pragma once

#include "daemon/framework/native/child.h"

/* Lists the job's GoogleTest programs, and returns the fields of the final `collected` event. */
cJSON *discover_programs(const cJSON *job);

/* The tests of one suite that have been found and not yet sent. */
struct found {
	const char *suite;
	const cJSON *traits;
	cJSON *message;
	int count;
};
void found_add(struct found *found, const char *id, bool is_serial, bool is_disabled);
void found_send(struct found *found);

/* Sends the tests that gtest_list() found in a program. It frees `traits`. */
void discover_send_cases(const struct program *program, const char *suite, cJSON *traits, const struct strv *ids,
			 bool is_serial);

/* Tells the worker which suite is being listed, so that it knows which to blame for a hang. */
void discover_announce(const char *suite);

/* Adds to the `collected` event a report that the daemon is to write when the run ends, and returns it. */
cJSON *discover_request_report(cJSON *collected, const char *path, const char *format);

bool discover_is_named(const cJSON *names, const char *suite);
bool discover_is_wanted(const cJSON *job, const char *suite);
