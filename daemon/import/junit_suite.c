#include "daemon/import/junit_suite.h"

#include <sys/param.h>

const char *junit_attribute(const char **attributes, const char *name)
{
	for (; *attributes; attributes += 2)
		if (str_equal(attributes[0], name))
			return str_or(attributes[1], NULL);
	return NULL;
}

static char *inherited(const char **attributes, const char *name, const char *of_parent)
{
	return xstrdup(str_or(junit_attribute(attributes, name), of_parent));
}

static void read_count(const char **attributes, const char *name, long *total)
{
	long count;

	if (str_to_long(junit_attribute(attributes, name), &count) && count >= 0)
		*total = count;
}

struct junit_suite *junit_suite_open(struct junit_suite *parent, const char **attributes, unsigned long line)
{
	struct junit_suite *suite = xcalloc(1, sizeof *suite);

	*suite = (struct junit_suite){ .parent = parent,
				       .name = inherited(attributes, "name", NULL),
				       .host = inherited(attributes, "hostname", parent ? parent->host : NULL),
				       .file = inherited(attributes, "file", parent ? parent->file : NULL),
				       .dialect = parent ? parent->dialect : DIALECT_JUNIT,
				       .line = line,
				       .counted = totals_unknown() };
	/* Catch2 has never filled in the name of the host, and no other writer has this placeholder. */
	if (str_equal(suite->host, "tbd")) {
		suite->dialect = DIALECT_CATCH2;
		str_assign(&suite->host, NULL);
	}
	read_count(attributes, "tests", &suite->counted.of[TOTAL_TESTS]);
	read_count(attributes, "failures", &suite->counted.of[TOTAL_FAILED]);
	read_count(attributes, "errors", &suite->counted.of[TOTAL_ERRORS]);
	read_count(attributes, "skips", &suite->counted.of[TOTAL_SKIPPED]);
	read_count(attributes, "skipped", &suite->counted.of[TOTAL_SKIPPED]);
	return suite;
}

void junit_suite_count(struct junit_suite *suite, const struct totals *results, bool is_teardown, bool is_second_case)
{
	long elements = 0;

	for (size_t i = TOTAL_FAILED; i < TOTAL_COUNT; i++) {
		suite->own.least.of[i] += results->of[i] > 0;
		suite->own.most.of[i] += results->of[i];
		elements += results->of[i];
	}
	/* Before 9.1, pytest counts the pass before a failed teardown as a test of its own. */
	suite->own.least.of[TOTAL_TESTS] += !is_second_case;
	suite->own.most.of[TOTAL_TESTS] += elements > 1 ? elements : 1 + (is_teardown && !is_second_case);
}

/* pytest writes a rerun as an empty case, and leaves it out of its count. */
static void find_reruns(struct junit_suite *suite, struct imported *imported)
{
	if (suite->counted.of[TOTAL_TESTS] == NOT_COUNTED ||
	    suite->counted.of[TOTAL_TESTS] == suite->own.least.of[TOTAL_TESTS])
		return;
	for (size_t i = 0; i < suite->repeated_count; i++) {
		struct imported_attempt *attempt = &imported->attempts[suite->repeated[i]];

		attempt->outcome = OUTCOME_FAILED;
		attempt->inner = true;
		str_assign(&attempt->message, "pytest ran it again");
	}
	suite->own.least.of[TOTAL_TESTS] -= (long)suite->repeated_count;
}

static void add_range(struct count_range *sum, const struct count_range *range)
{
	for (size_t i = 0; i < TOTAL_COUNT; i++) {
		sum->least.of[i] += range->least.of[i];
		sum->most.of[i] += range->most.of[i];
	}
}

/* Whether all the counts are in the range. Sets `found` to the numbers in the range that are nearest to them. */
static bool agrees(const struct totals *counted, const struct count_range *range, struct totals *found)
{
	bool all = true;

	for (size_t i = 0; i < TOTAL_COUNT; i++) {
		long count = counted->of[i];

		found->of[i] = count == NOT_COUNTED ? count : MAX(range->least.of[i], MIN(count, range->most.of[i]));
		all &= found->of[i] == count;
	}
	return all;
}

static void report_difference(const struct junit_suite *suite, const struct totals *found, struct imported *imported,
			      const char *file)
{
	struct totals counted = suite->counted, held = *found;
	bool only_tests = true;

	for (size_t i = 0; i < TOTAL_COUNT; i++) {
		if (counted.of[i] == held.of[i])
			counted.of[i] = held.of[i] = NOT_COUNTED;
		else
			only_tests &= i == TOTAL_TESTS && counted.of[i] > held.of[i];
	}
	SCOPED(str) char *counts = totals_describe(&counted, 0);
	SCOPED(str) char *holds = totals_describe(&held, 0);

	import_mismatch(imported, file, &suite->counted, found,
			"%s, line %lu: the totals differ: suite '%.200s' counts %s, but holds %s%s", file, suite->line,
			str_or(suite->name, ""), counts, holds,
			only_tests ? " (cases are missing, or it counts subtests that passed)" : "");
}

/* Catch2 counts failed assertions and not cases, so one failed case explains any count of failures. */
static bool hides_failure(const struct junit_suite *suite, const struct count_range *all)
{
	long held = totals_failures(&all->most);

	return totals_failures(&suite->counted) > held && !(suite->dialect == DIALECT_CATCH2 && held);
}

struct junit_suite *junit_suite_close(struct junit_suite *suite, struct imported *imported, const char *file)
{
	struct junit_suite *parent = suite->parent;
	struct totals found;

	find_reruns(suite, imported);
	struct count_range all = suite->own;

	add_range(&all, &suite->inner);
	/*
	 * Some writers leave inner suites out of a suite's counts. A difference in an inner suite is not reported
	 * again. The other dialects count tests and skips in their own ways, so only their failures are checked.
	 */
	bool differs = !suite->inner_differs && suite->dialect == DIALECT_JUNIT &&
		       !(suite->own.most.of[TOTAL_TESTS] && agrees(&suite->counted, &suite->own, &found)) &&
		       !agrees(&suite->counted, &all, &found);

	if (differs)
		report_difference(suite, &found, imported, file);
	if (!suite->inner_hides_failure && hides_failure(suite, &all))
		import_fail_job(imported,
				"%s, line %lu: suite '%.200s' counts a failure or an error that it does not name", file,
				suite->line, str_or(suite->name, ""));
	if (parent) {
		parent->inner_hides_failure |= suite->inner_hides_failure || hides_failure(suite, &all);
		add_range(&parent->inner, &all);
		parent->inner_differs |= differs || suite->inner_differs;
	}
	free(suite->name);
	free(suite->host);
	free(suite->file);
	free(suite->repeated);
	string_index_drop(&suite->latest);
	free(suite);
	return parent;
}
