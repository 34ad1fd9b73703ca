/* same_failure.h - whether a test fails in the same way on another build, whose folders and values are not the same. */
#pragma once

#include "common/regex.h"
#include "daemon/store/results.h"

/* It holds compiled patterns, so it belongs to one thread. A zeroed one is ready for use. */
struct failure_comparer {
	struct regex *places, *statement;
};

void failure_comparer_drop(struct failure_comparer *comparer);

/* Whether two signatures of one test differ at most in paths, commit hashes and where they were cut off. */
bool signatures_are_alike(struct failure_comparer *comparer, const char *a, const char *b);

/*
 * Returns the `assert` statement that failed if it has no message of its own, and else NULL. The caller frees it. The
 * signature of such a failure is made of the values that were compared, which may change with each revision.
 */
char *failed_assertion(struct failure_comparer *comparer, const struct result_row *row);
