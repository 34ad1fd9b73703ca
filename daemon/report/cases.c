#include "daemon/report/cases.h"

#include "common/text.h"

struct visiting {
	result_visitor *visit;
	void *context;
};

static bool visit_test(void *context, const struct result_row *row)
{
	const struct visiting *visiting = context;

	if (!row->provisional)
		return visiting->visit(visiting->context, row);
	struct result_row failure = *row->provisional;
	SCOPED(str) char *message = xasprintf("%s (provisional: the test has no verdict yet)",
					      str_or(failure.message, outcome_name(failure.outcome)));

	failure.message = message;
	return visiting->visit(visiting->context, &failure);
}

void cases_each_test(struct store *store, struct scope scope, result_visitor *visit, void *context)
{
	store_each_result(store, scope, 0, visit_test, &(struct visiting){ .visit = visit, .context = context });
}

void cases_each_other(struct other_cases cases, result_visitor *visit, void *context)
{
	int number = 0;

	JSON_EACH(failure, cases.session_failures) {
		SCOPED(strv) struct strv files = { 0 };
		SCOPED(str) char *nodeid = xasprintf("%ssession_failure_%d", cases.prefix, ++number);

		json_to_strv(json_get(failure, "files"), &files);
		if (!cases.suite || !files.count || strv_contains(&files, cases.suite))
			visit(context, &(struct result_row){ .nodeid = nodeid,
							     .outcome = OUTCOME_ERROR,
							     .cause = "session_failure",
							     .message = json_str(failure, "message"),
							     .traceback = json_str(failure, "traceback") });
	}
	if (!cases.unfinished)
		return;
	SCOPED(str) char *nodeid = xasprintf("%sunfinished", cases.prefix);

	visit(context,
	      &(struct result_row){
		      .nodeid = nodeid, .outcome = OUTCOME_ERROR, .cause = "unfinished", .message = cases.unfinished });
}
