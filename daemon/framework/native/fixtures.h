/*
 * fixtures.h - what ctest's entries need of each other, whichever slot or process runs them.
 *
 * A run's drivers on one host share a folder of locks, with a note on each entry that others need. One that has no
 * note when it is needed is run on the side; if it passed, its own node later only says so. A fixture that was set up
 * on the side, or that left a server running, is cleaned up when the batch ends.
 */
#pragma once

#include "daemon/framework/native/ctest.h"

struct fixtures {
	const cJSON *job;
	const struct entries *entries;
	int *locks; /* those that it holds */
	size_t lock_count;
};

/* Waits until the entry may run. Returns NULL, or why it must not, which the caller frees. */
char *fixtures_enter(struct fixtures *fixtures, const struct entry *entry);

/* Whether it has just passed on the side. That holds once. */
bool fixtures_claim_pass(const struct fixtures *fixtures, const struct entry *entry);
void fixtures_record(const struct fixtures *fixtures, const struct entry *entry, const struct entry_result *result);
void fixtures_leave(struct fixtures *fixtures);

/* A cleanup that fails is a failure of the session. */
void fixtures_clean_up(struct fixtures *fixtures);
