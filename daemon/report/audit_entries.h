/* audit_entries.h - joins what an audit was about, a list or skips in the source, with the results of its tests. */
#pragma once

#include "common/index.h"
#include "daemon/core/audit_finding.h"
#include "daemon/intake/audited_list.h"
#include "daemon/model/run_spec.h"

struct audit_test {
	char *nodeid;
	char *remark; /* Its error, or why it skipped or did not run. */
	struct audited_test counts;
	enum audited_state state;
};

/* An entry of the list, or a decorator. */
struct audit_entry {
	char *text, *file, *reason;
	long line;
	LIST_OF(size_t) tests; /* These are positions among the audit's tests. */
	struct entry_evidence evidence;
	char *doubt; /* Why it may have tests that the audit has not seen. */
	enum audit_finding finding;
};

struct audit {
	struct audited_list list; /* If it has a path, its entries are in step with those below. */
	LIST_OF(struct audit_test) tests;
	struct string_index positions; /* Of the tests by their ids, counted from 1. */
	LIST_OF(struct audit_entry) entries;
};

/* It works at any time. What has not run yet is `not_run`. */
struct audit audit_read(struct store *store, struct scope run, const struct run_spec *spec);
void audit_drop(struct audit *audit);
