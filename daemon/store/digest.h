/* digest.h - a run's passes and failures, packed so that a year of runs can be gone through in a moment. */
#pragma once

#include "daemon/store/store.h"

struct digest_entry {
	uint64_t name; /* A hash of the test's id. */
	uint32_t node;
	uint16_t passes, failures;
};

/* A digest has a part for each few thousand tests, and in an import for each host. */
struct digest_part {
	char *host;
	double latest;
	struct buf entries;
};

struct digest_parts {
	struct digest_part *items;
	size_t count;
};
void digest_parts_drop(struct digest_parts *parts);

/* Lists the runs that can show flakiness, sorted by the code that they tested. Each has `campaign`, `number`, `code`,
 * `setting`, `is_digested` and `has_other_codes`, which says that another run of its campaign tested other code. */
cJSON *store_runs_with_code(struct store *store);

/* Reads a run's digest, or makes it if it is not stored. `run` is one of those above. */
void store_digest_of(struct store *store, const cJSON *run, struct digest_parts *parts);

/* Returns a finished run whose digest is not stored yet, in the same form, or NULL. */
cJSON *store_run_to_digest(struct store *store);

/* Stores the part with that index. The digest counts once this is called with the index after the last. */
void store_put_digest(struct store *store, struct scope run, const struct digest_parts *parts, size_t index);

/* These return a test's id, and its last failure in that run (nodeid, campaign, run, outcome, cause, message, traceback
 * and time). */
char *store_nodeid(struct store *store, long node);
cJSON *store_last_failure(struct store *store, int run, long node);
