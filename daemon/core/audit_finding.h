/*
 * audit_finding.h - what an audit says of a test, and of an entry of a skip list, given what it saw.
 *
 * A stale entry may be dropped, so doubt always counts for keeping it: an entry is stale only if all its tests are
 * known, and each has run to the end.
 */
#pragma once

#include <stddef.h>

#include "daemon/core/ledger.h"

enum audited_state { AUDITED_PASSES, AUDITED_FAILS, AUDITED_FLAKY, AUDITED_SKIPS, AUDITED_NOT_RUN, AUDITED_STATES };

/* The attempts of one test that counted, and its verdict or the reason why it has none. */
struct audited_test {
	struct judged verdict;
	int passes, failures, skips;
};

void audited_test_count(struct audited_test *test, struct judged attempt);

/* `repeat` is how often the test was to run. */
enum audited_state audited_state_of(const struct audited_test *test, int repeat);

enum audit_finding {
	AUDIT_STILL_FAILS,
	AUDIT_PASSES,
	AUDIT_FLAKY,
	AUDIT_TOO_BROAD,
	AUDIT_NO_MATCH,
	AUDIT_SKIPPED,
	AUDIT_NOT_RUN,
	AUDIT_OTHER_PLATFORM,
	AUDIT_FINDINGS
};
extern const char *const AUDIT_FINDING_NAMES[AUDIT_FINDINGS];

struct entry_evidence {
	bool is_for_other_platform;
	bool may_have_unseen_tests; /* The audit was narrowed, or a file could not be collected. */
	bool may_have_skipped_file; /* A file that could hold its tests skipped itself as it was imported. */
	size_t tests[AUDITED_STATES];
};

enum audit_finding audit_finding_of(const struct entry_evidence *evidence);

static inline bool audit_finding_is_stale(enum audit_finding finding)
{
	return finding == AUDIT_PASSES || finding == AUDIT_TOO_BROAD || finding == AUDIT_NO_MATCH;
}
