/* What the report says about the searches for culprits. */
#include "daemon/report/outline.h"
#include "daemon/triage/culprit_findings.h"

void outline_add_cluster_culprits(cJSON *blocks, const cJSON *culprits)
{
	JSON_EACH(culprit, culprits) {
		SCOPED(str) char *words = culprit_in_words(culprit);

		block_text(blocks, "Culprit of {nodeids:count} test%p, found by run {id}:{run}: %s", culprit, words);
	}
}

static void add_culprit(cJSON *blocks, cJSON *table, const cJSON *culprit)
{
	SCOPED(str) char *brief = culprit_in_brief(culprit);
	long count = json_count(culprit, "revisions");
	cJSON *details = block_fold(blocks, "{nodeids:count} test%p of `%s`", culprit, brief);

	if (count > 1)
		table_row(table, "{nodeids:count}|`%s`|one of these %d revisions|", culprit, brief, count);
	else
		table_row(table, "%d|`%s`|{subject?}|{author?}", json_first(json_get(culprit, "commits")),
			  json_count(culprit, "nodeids"), brief);
	JSON_EACH(commit, json_get(culprit, "commits"))
		block_text(details, "`{revision?}` {subject?}%s{author?}", commit,
			   str_or(json_str(commit, "author"), NULL) ? ", by " : "");
	block_text(
		details,
		"Each test failed at least {failures?} time%p there, and passed at least {passes?} time%p at `{parent?}`.",
		culprit);
	if (json_str(culprit, "merge"))
		block_text(details, "It came with the merge `{merge}`.", culprit);
	block_items(details, "`{}`", json_get(culprit, "nodeids"));
}

static void add_tests(cJSON *blocks, const char *title, const char *format, const cJSON *tests)
{
	if (json_first(tests))
		block_items(block_fold(blocks, "%s (%d)", title, (long)cJSON_GetArraySize(tests)), format, tests);
}

static void add_search(cJSON *blocks, const cJSON *answer)
{
	SCOPED(json) cJSON *unbuildable = cJSON_CreateArray();

	block_text(blocks, "Run {run}: {summary?}.", answer);
	cJSON *table = json_count(answer, "culprits") ? block_table(blocks, "#Tests|Revision|Subject|Author") : NULL;

	JSON_EACH(culprit, json_get(answer, "culprits"))
		add_culprit(blocks, table, culprit);
	JSON_EACH(build, json_get(answer, "built"))
		if (!json_bool(build, "ok"))
			cJSON_AddItemToArray(unbuildable, json_copy(build));
	add_tests(blocks, "Flaky", "`{}`", json_get(answer, "flaky"));
	add_tests(blocks, "Fail at the good end too", "`{}`", json_get(answer, "fails_on_good"));
	add_tests(blocks, "Not reproduced at the bad end", "`{}`", json_get(answer, "not_reproduced"));
	add_tests(blocks, "Undecided", "`{nodeid?}`: {reason?}", json_get(answer, "undecided"));
	add_tests(blocks, "Notes", "`{nodeid?}`: {reason?}", json_get(answer, "notes"));
	add_tests(blocks, "Revisions that did not build", "`{revision?}`: {problem?}", unbuildable);
}

void outline_add_culprits(cJSON *blocks, const cJSON *model)
{
	if (json_count(model, "culprit_searches"))
		block_heading(blocks, 2, "Culprits");
	JSON_EACH(answer, json_get(model, "culprit_searches"))
		add_search(blocks, answer);
}
