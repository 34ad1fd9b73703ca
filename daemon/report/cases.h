/*
 * cases.h - the results as a CI server is given them.
 *
 * Such a server only counts failed cases. So whatever keeps a campaign from being a success has to be one of them.
 */
#pragma once

#include "daemon/store/results.h"

/* Like store_each_result, but a test's provisional failure stands in for its result. */
void cases_each_test(struct store *store, struct scope scope, result_visitor *visit, void *context);

struct other_cases {
	const cJSON *session_failures;
	const char *unfinished; /* why the results are not all there, or NULL */
	const char *suite;      /* If set, the failures outside the tests of other suites are left out. */
	const char *prefix;     /* of the ids that the cases get */
};

/* Visits each failure outside the tests, and an early end, as an `error` whose cause tells which of the two it is. */
void cases_each_other(struct other_cases cases, result_visitor *visit, void *context);
