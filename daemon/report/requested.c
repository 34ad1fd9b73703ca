#include "daemon/report/requested.h"

#include <string.h>

#include "common/text.h"
#include "daemon/report/cases.h"
#include "daemon/store/notices.h"

struct selection {
	const struct requested_report *report;
	result_visitor *visit;
	void *context;
};

static bool is_of_suite(const char *nodeid, const char *suite)
{
	return str_equal(nodeid, suite) || (str_starts(nodeid, suite) && str_starts(nodeid + strlen(suite), "::"));
}

/* GoogleTest and ctest list their disabled tests. No runner lists a test that was filtered out. */
static bool visit_if_listed(void *context, const struct result_row *row)
{
	const struct selection *selection = context;
	const char *suite = json_str(selection->report->request, "suite");
	bool is_disabled = selection->report->runner != RUNNER_PYTEST && str_equal(row->cause, "disabled");

	if ((row->outcome == OUTCOME_EXCLUDED && !is_disabled) || (suite && !is_of_suite(row->nodeid, suite)))
		return true;
	return selection->visit(selection->context, row);
}

void requested_each_case(const struct requested_report *report, result_visitor *visit, void *context)
{
	struct scope view = { .campaign = report->campaign, .run = LATEST_VIEW };
	struct selection selection = { .report = report, .visit = visit, .context = context };
	SCOPED(json) cJSON *failures = store_session_failures(report->store, view);
	struct other_cases others = { .session_failures = failures,
				      .unfinished = report->unfinished,
				      .suite = json_str(report->request, "suite"),
				      .prefix = report->runner == RUNNER_GTEST ? "campaign::campaign." : "campaign::" };

	cases_each_test(report->store, view, visit_if_listed, &selection);
	cases_each_other(others, visit, context);
}

static const char *without_program(const char *nodeid)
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
