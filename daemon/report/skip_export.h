/* skip_export.h - a campaign's tests as a skip list, for `results --format`. */
#pragma once

#include "daemon/intake/skiplist.h"
#include "daemon/triage/filter.h"

struct skip_export {
	struct store *store;
	struct scope scope;
	const struct filter *filter;
	struct signer *signer;
	enum skiplist_format format;
	long after, limit; /* As for a listing: the key of the test to start after, or 0, and the most tests. */
};

/*
 * Returns { format, text, tests, passed, left_out, also_skipped }, or NULL. `left_out` has the chosen tests that the
 * format cannot name, and `also_skipped` the campaign's other tests that the list would take too.
 */
cJSON *skip_export(const struct skip_export *request, struct err *e);
