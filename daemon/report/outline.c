/* What the report says about results, in the order that it says it. */
#include "daemon/report/outline.h"

#include <string.h>

#include "common/text.h"
#include "common/timefmt.h"
#include "daemon/report/groups.h"
#include "daemon/report/report.h"

#define OUTCOME_COLUMNS "#Passed|#Skipped|#Xfailed|#Failed|#Error|#Timed out|#Missed"
#define OUTCOME_CELLS(counts)                                                                                          \
	json_int(counts, "passed", 0), json_int(counts, "skipped", 0), json_int(counts, "xfailed", 0),                 \
		json_int(counts, "failed", 0), json_int(counts, "error", 0), json_int(counts, "timedout", 0),          \
		json_int(counts, "missed", 0)

static cJSON *fold(cJSON *block)
{
	return json_array_at(block, "blocks");
}

/* What it is: its name, and how it ran. The caller frees it. */
static char *title_of(const cJSON *model)
{
	const cJSON *first = json_first(json_get(model, "runs"));
	const char *name = str_or(json_str(model, "name"), json_str(json_get(model, "series"), "name"));
	const char *kind = json_bool(first, "wrapped") ? "wrapped"
			   : str_equal(json_str(first, "kind"), "import")
				   ? "imported"
				   : str_or(json_str(json_get(first, "selection"), "preset"), "primary");

	return !name                                                ? xstrdup(kind)
	       : json_bool(first, "wrapped") && !strstr(name, kind) ? xasprintf("%s (%s)", name, kind)
								    : xstrdup(name);
}

static void add_opening(cJSON *blocks, const cJSON *model, bool is_part)
{
	SCOPED(str) char *title = is_part ? title_of(model) : NULL;
	const cJSON *counts = json_get(model, "counts"), *rates = json_get(model, "rates");
	long total = json_int(model, "total", 0), pending = json_int(model, "pending", 0);
	SCOPED(str) char *run = json_get(model, "run") ? xasprintf(", run %ld", json_int(model, "run", 0)) : NULL;

	json_set_int(is_part ? block_add(blocks, "heading", "%s: campaign %d%s", title, json_int(model, "id", 0), run)
			     : block_add(blocks, "heading", "Campaign %d%s %c", json_int(model, "id", 0), run,
					 str_or(json_str(model, "name"), json_str(json_get(model, "series"), "name"))),
		     "level", 1);
	json_set_bool(block_add(blocks, "text", "This campaign %s %s.", json_bool(model, "complete") ? "has" : "is",
				json_str(model, "classification")),
		      "strong", true);
	if (!json_bool(model, "complete"))
		block_add(blocks, "text", "The figures below are partial: %s. %c",
			  str_or(json_str(model, "unfinished"), "a run is still going on"), json_str(model, "detail"));
	if (json_int(model, "provisional_failures", 0))
		block_add(blocks, "text", "They leave out %d provisional failure%p, listed below.",
			  json_int(model, "provisional_failures", 0));
	block_add(blocks, "text", "Planned %d, done %d, pending %d, excluded %d.", total, json_int(model, "done", 0),
		  pending, json_int(model, "excluded", 0));
	outline_add_account(blocks, model);
	block_add_heading(blocks, 2, "Overall result");
	table_add_row(block_add_table(blocks, "#Total|" OUTCOME_COLUMNS "|#Flaky"), "%d|%d|%d|%d|%d|%d|%d|%d|%d", total,
		      OUTCOME_CELLS(counts), json_count(model, "flaky"));
	block_add(blocks, "item", "Pass rate: %f = %d passed / %d", json_num(rates, "pass", 0),
		  json_int(counts, "passed", 0), total);
	block_add(blocks, "item", "Non-failing rate: %f = (%d passed + %d skipped + %d xfailed) / %d",
		  json_num(rates, "non_failing", 0), json_int(counts, "passed", 0), json_int(counts, "skipped", 0),
		  json_int(counts, "xfailed", 0), total);
	block_add(blocks, "item", "Unresolved rate: %f = (%d failed + %d error + %d timed out + %d missed) / %d",
		  json_num(rates, "unresolved", 0), json_int(counts, "failed", 0), json_int(counts, "error", 0),
		  json_int(counts, "timedout", 0), json_int(counts, "missed", 0), total);
	if (pending)
		block_add(blocks, "item", "The rest, %f, is pending.", share_of((double)pending, (double)total));
	else if (total)
		block_add(blocks, "item", "The non-failing and unresolved rates add up to %f.", 100.0);
}

void outline_add_nodes(cJSON *blocks, const cJSON *nodeids)
{
	JSON_EACH(nodeid, nodeids)
		block_add(blocks, "item", "%c", nodeid->valuestring);
}

enum { MOST_IN_VIEW = 10 };

static void add_regressions(cJSON *blocks, const cJSON *baseline, const char *key, const char *title)
{
	long count = json_count(baseline, key);

	if (!count)
		return;
	block_add_heading(blocks, 2, title);
	cJSON *intro = block_add(blocks, count <= MOST_IN_VIEW ? "text" : "fold",
				 "%d test%p passed in an earlier night, and not since", count);
	cJSON *items = count <= MOST_IN_VIEW ? blocks : fold(intro);

	JSON_EACH(test, json_get(baseline, key))
		block_add(items, "item", "%c: %s since night %d %c", json_str(test, "nodeid"),
			  json_str(test, "outcome"), json_int(test, "since", 0), json_str(test, "reason"));
}

static void add_baseline(cJSON *blocks, const cJSON *baseline)
{
	static const char *const lists[][2] = { { "new_failures", "New failures" },
						{ "lost", "Lost (passed before; skipped or gone now)" },
						{ "unexpected_passes", "Unexpected passes" },
						{ "known_failures", "Known failures" } };

	if (!json_int(baseline, "campaign", 0))
		return;
	json_set_int(
		block_add(blocks, "heading", "Against the baseline, campaign %d", json_int(baseline, "campaign", 0)),
		"level", 2);
	for (size_t i = 0; i < ARRAY_LEN(lists); i++) {
		long count = json_count(baseline, lists[i][0]);
		bool is_open = i < 3 && count <= MOST_IN_VIEW;
		cJSON *block = block_add(blocks, is_open ? "text" : "fold", "%s: %d", lists[i][1], count);

		outline_add_nodes(is_open ? blocks : fold(block), json_get(baseline, lists[i][0]));
	}
	long changed = json_count(baseline, "changed");
	cJSON *title = block_add(blocks, changed <= MOST_IN_VIEW ? "text" : "fold",
				 "Changed (failing in another way): %d", changed);
	cJSON *changes = changed <= MOST_IN_VIEW ? blocks : fold(title);

	JSON_EACH(change, json_get(baseline, "changes"))
		block_add(changes, "item", "%c: from %c to %c", json_str(change, "nodeid"), json_str(change, "a"),
			  json_str(change, "b"));
}

static void add_suites(cJSON *blocks, const cJSON *model)
{
	double seconds = 0;

	block_add_heading(blocks, 2, "Suites");
	block_add(blocks, "text", "P1 is timed out or missed, and P2 failed or error. A suite with both is P1.");
	cJSON *table = block_add_table(blocks, "Priority|Suite|#Total|" OUTCOME_COLUMNS "|#Time");

	JSON_EACH(suite, json_get(model, "suites")) {
		seconds += json_num(suite, "seconds", 0);
		table_add_row(table, "%s|%c|%d|%d|%d|%d|%d|%d|%d|%d|%s", json_str(suite, "priority"),
			      json_str(suite, "suite"), json_int(suite, "total", 0),
			      OUTCOME_CELLS(json_get(suite, "counts")),
			      format_duration(json_num(suite, "seconds", 0)).text);
	}
	table_add_row(table, "|Total|%d|%d|%d|%d|%d|%d|%d|%d|%s", json_int(model, "total", 0),
		      OUTCOME_CELLS(json_get(model, "counts")), format_duration(seconds).text);
	json_set_bool(table, "total", true);
	json_set_str(table, "name", "suites");
	cJSON *empty = NULL;

	JSON_EACH(suite, json_get(model, "suites"))
		if (json_str(suite, "note"))
			block_add(empty = empty ? empty : fold(block_add(blocks, "fold", "Files without nodes")),
				  "item", "%c: %c", json_str(suite, "suite"), json_str(suite, "note"));
}

static void add_queues(cJSON *blocks, const cJSON *model)
{
	SCOPED(json) cJSON *suites = json_copy(json_get(model, "suites"));

	if (json_count(model, "p1"))
		block_add_heading(blocks, 2, "Priority 1: timed out or missed");
	JSON_EACH(node, json_get(model, "p1"))
		block_add(blocks, "item", "%c: %s, %c", json_str(node, "nodeid"), json_str(node, "outcome"),
			  json_str(node, "signature"));
	if (!json_count(model, "clusters"))
		return;
	block_add_heading(blocks, 2, "Priority 2 queue, and all unresolved nodes by suite");
	cJSON *table = block_add_table(blocks, "Suite|#Failed|#Error|#All unresolved");

	json_sort_by(suites, "unresolved");
	JSON_EACH(suite, suites)
		if (json_int(suite, "unresolved", 0))
			table_add_row(table, "%c|%d|%d|%d", json_str(suite, "suite"),
				      json_int(json_get(suite, "counts"), "failed", 0),
				      json_int(json_get(suite, "counts"), "error", 0),
				      json_int(suite, "unresolved", 0));
	if (!json_count(model, "classes"))
		return;
	block_add_heading(blocks, 3, "By class");
	table = block_add_table(blocks, "Class|#Unresolved");
	JSON_EACH(class, json_get(model, "classes"))
		table_add_row(table, "%c|%d", json_str(class, "class"), json_int(class, "count", 0));
}

static void add_flaky(cJSON *blocks, const cJSON *model)
{
	if (!json_count(model, "flaky"))
		return;
	block_add_heading(blocks, 2, "Flaky nodes");
	block_add(blocks, "text", "Their attempts disagreed. The other unresolved nodes failed on every attempt.");
	JSON_EACH(node, json_get(model, "flaky")) {
		SCOPED(buf) struct buf command = { 0 };
		bool alone = json_bool(node, "passed_only_alone");

		buf_printf(&command, "campaign bisect %ld ", json_int(model, "id", 0));
		text_add_shell_word(&command, json_str(node, "nodeid"));
		block_add(blocks, "item", "%c: %s after %d attempt%p.%s%c", json_str(node, "nodeid"),
			  json_str(node, "outcome"), json_int(node, "attempts", 0),
			  alone ? " It failed after other nodes and passed in a fresh process; to look for a polluter: "
				: "",
			  alone ? command.data : NULL);
	}
}

static void add_skips(cJSON *blocks, const cJSON *model)
{
	SCOPED(json) cJSON *suites = json_copy(json_get(model, "suites"));
	long skipped = json_int(json_get(model, "counts"), "skipped", 0), rocm = 0;

	if (!skipped)
		return;
	JSON_EACH(suite, suites) {
		rocm += json_int(suite, "rocm_skips", 0);
		json_set_int(suite, "skipped", json_int(json_get(suite, "counts"), "skipped", 0));
	}
	json_sort_by(suites, "skipped");
	block_add_heading(blocks, 2, "Skips");
	block_add(
		blocks, "text",
		"%d node%p skipped. %d of them (%f) give a reason that names ROCm or AMD hardware, and %d (%f) do not.",
		skipped, rocm, share_of((double)rocm, (double)skipped), skipped - rocm,
		share_of((double)(skipped - rocm), (double)skipped));
	cJSON *table = block_add_table(blocks, "#Nodes|#Share|Group");

	JSON_EACH(group, json_get(model, "skip_groups"))
		table_add_row(table, "%d|%f|%s", json_int(group, "count", 0),
			      share_of(json_num(group, "count", 0), (double)skipped), json_str(group, "group"));
	table = block_add_table(fold(block_add(blocks, "fold", "Skips by reason")), "#Nodes|#Share|ROCm|Group|Reason");
	JSON_EACH(skip, json_get(model, "skips"))
		table_add_row(table, "%d|%f|%s|%s|%c", json_int(skip, "count", 0), json_num(skip, "share", 0),
			      json_bool(skip, "rocm") ? "yes" : "", json_str(skip, "group"), json_str(skip, "reason"));
	table = block_add_table(fold(block_add(blocks, "fold", "Skips by suite")),
				"Suite|#Skipped|#Share|#ROCm|#Other");
	JSON_EACH(suite, suites)
		if (json_int(suite, "skipped", 0))
			table_add_row(table, "%c|%d|%f|%d|%d", json_str(suite, "suite"), json_int(suite, "skipped", 0),
				      share_of(json_num(suite, "skipped", 0), (double)skipped),
				      json_int(suite, "rocm_skips", 0),
				      json_int(suite, "skipped", 0) - json_int(suite, "rocm_skips", 0));
}

static void add_lists(cJSON *blocks, const cJSON *model)
{
	if (json_count(model, "slowest")) {
		block_add_heading(blocks, 2, "Slowest nodes");
		cJSON *table = block_add_table(blocks, "#Time|Outcome|Node");

		JSON_EACH(node, json_get(model, "slowest"))
			table_add_row(table, "%s|%s|%c", format_duration(json_num(node, "duration", 0)).text,
				      json_str(node, "outcome"), json_str(node, "nodeid"));
	}
	if (json_count(model, "exclusions"))
		block_add_heading(blocks, 2, "Excluded nodes");
	JSON_EACH(node, json_get(model, "exclusions"))
		block_add(blocks, "item", "%c: %c", json_str(node, "nodeid"), json_str(node, "reason"));
	if (json_count(model, "corrections"))
		block_add_heading(blocks, 2, "Corrections");
	JSON_EACH(correction, json_get(model, "corrections"))
		block_add(blocks, "item", "%c: %s, corrected to %s at %s: %s", json_str(correction, "nodeid"),
			  json_str(correction, "was"), json_str(correction, "outcome"), json_str(correction, "time"),
			  json_str(correction, "reason"));
}

static void add_notices(cJSON *blocks, const cJSON *model)
{
	if (json_count(model, "warnings"))
		block_add_heading(blocks, 2, "Warnings");
	JSON_EACH(warning, json_get(model, "warnings"))
		block_add(blocks, "item", "%s", warning->valuestring);
	if (json_count(model, "session_failures"))
		block_add_heading(blocks, 2, "Failures outside the tests");
	JSON_EACH(failure, json_get(model, "session_failures")) {
		SCOPED(strv) struct strv files = { 0 };

		json_to_strv(json_get(failure, "files"), &files);
		SCOPED(str) char *names = strv_join(&files, ", ");

		block_add(blocks, "text", "In run %d, a failure outside the tests%s%c:", json_int(failure, "run", 1),
			  files.count ? " of " : "", files.count ? names : NULL);
		block_add_code(blocks, json_str(failure, "message"), false);
		block_add_code(blocks, json_str(failure, "traceback"), true);
	}
}

cJSON *outline_of(const cJSON *model, bool is_part)
{
	cJSON *blocks = cJSON_CreateArray();

	add_opening(blocks, model, is_part);
	add_notices(blocks, model);
	if (json_count(model, "notes"))
		block_add_heading(blocks, 2, "Notes");
	JSON_EACH(note, json_get(model, "notes"))
		outline_add_note(blocks, note);
	add_regressions(blocks, json_get(model, "baseline"), "regressions", "Regressions");
	add_regressions(blocks, json_get(model, "baseline"), "accepted", "Accepted regressions");
	add_baseline(blocks, json_get(model, "baseline"));
	outline_add_clusters(blocks, model);
	outline_add_findings(blocks, json_get(model, "findings"));
	add_queues(blocks, model);
	add_flaky(blocks, model);
	add_suites(blocks, model);
	add_skips(blocks, model);
	add_lists(blocks, model);
	outline_add_runs(blocks, model);
	return blocks;
}

cJSON *outline_of_several(const cJSON *models)
{
	cJSON *blocks = cJSON_CreateArray();

	block_add_heading(blocks, 1, "Campaigns");
	cJSON *table = block_add_table(blocks, "Campaign|#Total|" OUTCOME_COLUMNS "|#Non-failing|State");

	JSON_EACH(model, models) {
		SCOPED(str) char *title = title_of(model);

		table_add_row(table, "%s (%d)|%d|%d|%d|%d|%d|%d|%d|%d|%f|%s", title, json_int(model, "id", 0),
			      json_int(model, "total", 0), OUTCOME_CELLS(json_get(model, "counts")),
			      json_num(json_get(model, "rates"), "non_failing", 0), json_str(model, "classification"));
	}
	return blocks;
}

cJSON *report_outline(struct report_source common, const cJSON *statuses)
{
	SCOPED(json) cJSON *models = cJSON_CreateArray();
	bool has_parts = json_first(statuses)->next;

	JSON_EACH(status, statuses) {
		struct report_source source = report_source_for(common, status);

		cJSON_AddItemToArray(models, report_model(&source));
	}
	cJSON *blocks = has_parts ? outline_of_several(models) : cJSON_CreateArray();

	JSON_EACH(model, models) {
		SCOPED(json) cJSON *part = outline_of(model, has_parts);

		while (json_first(part))
			cJSON_AddItemToArray(blocks, cJSON_DetachItemFromArray(part, 0));
	}
	return blocks;
}
