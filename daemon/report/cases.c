#include "daemon/report/cases.h"

#include "daemon/store/notices.h"

struct cases cases_of_request(const struct requested_report *report)
{
	return (struct cases){
		.store = report->store,
		.scope = { .campaign = report->campaign, .run = LATEST_VIEW },
		.unfinished = report->unfinished,
		.suite = json_str(report->request, "suite"),
		.prefix = report->runner == RUNNER_GTEST ? "campaign::campaign." : "campaign::",
		.with_disabled = report->runner != RUNNER_PYTEST,
		/* Only pytest tells errors from failures. It writes a timeout as a failure. */
		.errors = report->runner == RUNNER_PYTEST ? 1U << OUTCOME_ERROR | 1U << OUTCOME_MISSED : 0,
	};
}

struct visitor {
	const struct cases *cases;
	result_visitor *visit;
	void *context;
};

static bool is_listed(const struct cases *cases, const struct result_row *row)
{
	if (row->outcome == OUTCOME_EXCLUDED && !(cases->with_disabled && str_equal(row->cause, "disabled")))
		return false;
	return !cases->suite || str_equal(row->nodeid, cases->suite) ||
	       (str_starts(row->nodeid, cases->suite) && str_starts(row->nodeid + strlen(cases->suite), "::"));
}

static bool visit_test(void *context, const struct result_row *row)
{
	const struct visitor *visitor = context;
	struct result_row shown = row->provisional ? *row->provisional : *row;
	SCOPED(str) char *message = NULL;

	if (row->provisional) {
		message = xasprintf("%s (provisional: the test has no verdict yet)",
				    str_or(shown.message, outcome_name(shown.outcome)));
		shown.message = message;
	} else if (row->outcome == OUTCOME_NOT_RUN) {
		shown.message = "not run: it did not fit into the time limit";
	}
	return !is_listed(visitor->cases, &shown) || visitor->visit(visitor->context, &shown);
}

void cases_each(const struct cases *cases, result_visitor *visit, void *context)
{
	struct visitor visitor = { .cases = cases, .visit = visit, .context = context };

	store_each_result(cases->store, cases->scope, 0, visit_test, &visitor);
	cases_each_other(cases, visit, context);
}

void cases_each_other(const struct cases *cases, result_visitor *visit, void *context)
{
	SCOPED(json) cJSON *failures = store_session_failures(cases->store, cases->scope);
	int number = 0;

	JSON_EACH(failure, failures) {
		SCOPED(strv) struct strv files = { 0 };
		SCOPED(str) char *nodeid = xasprintf("%ssession_failure_%d", cases->prefix, ++number);

		json_to_strv(json_get(failure, "files"), &files);
		if (!cases->suite || !files.count || strv_contains(&files, cases->suite))
			visit(context, &(struct result_row){ .nodeid = nodeid,
							     .outcome = OUTCOME_ERROR,
							     .cause = "session_failure",
							     .message = json_str(failure, "message"),
							     .traceback = json_str(failure, "traceback") });
	}
	if (!cases->unfinished)
		return;
	SCOPED(str) char *nodeid = xasprintf("%sunfinished", cases->prefix);

	visit(context, &(struct result_row){ .nodeid = nodeid,
					     .outcome = OUTCOME_ERROR,
					     .cause = "unfinished",
					     .message = cases->unfinished });
}

enum case_kind case_kind_of(const struct cases *cases, const struct result_row *row)
{
	if (row->outcome == OUTCOME_PASSED)
		return CASE_PASSED;
	if (outcome_is_unresolved(row->outcome))
		return cases->errors & 1U << row->outcome ? CASE_ERROR : CASE_FAILURE;
	return row->outcome == OUTCOME_EXCLUDED ? CASE_DISABLED : CASE_SKIPPED;
}

void case_count(struct case_totals *totals, const struct cases *cases, const struct result_row *row)
{
	totals->tests++;
	totals->of_kind[case_kind_of(cases, row)]++;
	totals->seconds += case_seconds(row);
}

const char *without_program(const char *nodeid)
{
	const char *separator = strstr(nodeid, "::");

	return separator ? separator + 2 : nodeid;
}

char *gtest_suite_of(const char *nodeid)
{
	const char *test = without_program(nodeid);

	return xstrndup(test, strcspn(test, "."));
}

const char *gtest_name_of(const char *nodeid)
{
	const char *test = without_program(nodeid), *dot = strchr(test, '.');

	return dot ? dot + 1 : test;
}
