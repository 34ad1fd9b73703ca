/*
 * cases.h - the results as the test cases that a CI server reads, for JUnit, GoogleTest's JSON and CSV.
 *
 * Such a server only counts failed cases. So whatever keeps a campaign from being a success has to be one of them.
 */
#pragma once

#include "daemon/report/requested.h"

struct cases {
	struct store *store;
	struct scope scope;
	const char *unfinished; /* Why the results are not all there, or NULL. */
	const char *suite;      /* If it is set, the cases of other suites are left out. */
	const char *prefix;     /* What the ids of cases that are not tests begin with. */
	bool with_disabled;     /* GoogleTest and ctest list their disabled tests. Other excluded tests are left out. */
	unsigned errors;        /* A bit for each outcome that counts as an error and not as a failure. */
};

struct cases cases_of_request(const struct requested_report *report);

/* Visits the tests, each with its provisional failure in place of its result if it has one, and then the others. */
void cases_each(const struct cases *cases, result_visitor *visit, void *context);

/* Visits each failure outside the tests, and an early end, as an `error` whose cause tells which of the two it is. */
void cases_each_other(const struct cases *cases, result_visitor *visit, void *context);

enum case_kind { CASE_PASSED, CASE_FAILURE, CASE_ERROR, CASE_SKIPPED, CASE_DISABLED, CASE_KIND_COUNT };
enum case_kind case_kind_of(const struct cases *cases, const struct result_row *row);

static inline bool case_was_not_run(const struct result_row *row)
{
	return row->outcome == OUTCOME_PENDING || row->outcome == OUTCOME_NOT_RUN;
}

static inline double case_seconds(const struct result_row *row)
{
	return isnan(row->duration) ? 0 : row->duration;
}

struct case_totals {
	long tests, of_kind[CASE_KIND_COUNT];
	double seconds;
};

void case_count(struct case_totals *totals, const struct cases *cases, const struct result_row *row);

/* These return "Suite.Test", "Suite" and "Test" of the id "PROGRAM::Suite.Test". The caller frees the second. */
const char *without_program(const char *nodeid);
char *gtest_suite_of(const char *nodeid);
const char *gtest_name_of(const char *nodeid);
