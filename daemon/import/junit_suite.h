/* junit_suite.h - a <testsuite> or <testsuites> element, whose counts are checked against the cases in it. */
#pragma once

#include "common/index.h"
#include "daemon/import/native_reports.h"

/* Writers count a case with several results either once or once for each, so we accept any count between. */
struct count_range {
	struct totals least, most;
};

struct junit_suite {
	struct junit_suite *parent;
	char *name, *host, *file; /* the last two may be its parent's */
	unsigned long line;
	enum dialect dialect;
	struct totals counted;
	struct count_range own, inner; /* its own cases, and those of the suites inside it */
	bool inner_differs;
	bool inner_hides_failure;   /* a suite inside it counts a failure that it does not name */
	struct string_index latest; /* by id: the position of its last attempt, plus one */
	size_t *repeated;           /* cases without a result whose id came again */
	size_t repeated_count;
};

const char *junit_attribute(const char **attributes, const char *name);

struct junit_suite *junit_suite_open(struct junit_suite *parent, const char **attributes, unsigned long line);

/* Counts a test case. `results` has the numbers of its failure, error and skipped elements. */
void junit_suite_count(struct junit_suite *suite, const struct totals *results, bool is_teardown, bool is_second_case);

/* Checks the counts, frees the suite and returns its parent. */
struct junit_suite *junit_suite_close(struct junit_suite *suite, struct imported *imported, const char *file);
