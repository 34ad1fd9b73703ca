/* What the report says of the diagnoses. */
#include "common/text.h"
#include "daemon/report/outline.h"
#include "daemon/triage/switches.h"

/* `effect` chooses among those that were tried in vain; NULL takes all. The caller frees it. */
static char *list_changes(const cJSON *changes, const char *effect)
{
	struct buf text = { 0 };

	JSON_EACH(change, changes) {
		SCOPED(str) char *words = change_in_words(change);

		if (str_equal(json_str(change, "effect"), effect))
			buf_printf(&text, "%s%s", text.len ? ", " : "", words);
	}
	return buf_take(&text);
}

static void add_details(cJSON *blocks, const cJSON *finding)
{
	static const char *const effects[][2] = {
		{ "none", "No effect" },
		{ "spoils", "Skipped it, or made it fail in another way" },
		{ "not_applicable", "Tried, but not applicable, as nothing that it loaded reads them" }
	};

	block_add(blocks, "text", "%c, in run %d: %s", cJSON_GetStringValue(json_first(json_get(finding, "nodeids"))),
		  json_int(finding, "run", 0), json_str(finding, "summary"));
	block_add_code(blocks, json_str(finding, "rerun"), false);
	for (size_t i = 0; i < ARRAY_LEN(effects); i++) {
		SCOPED(str) char *changes = list_changes(json_get(finding, "in_vain"), effects[i][0]);

		if (*changes)
			block_add(blocks, "item", "%s: %c", effects[i][1], changes);
	}
	cJSON *table = block_add_table(blocks, "Trial|#Nodes|#Runs|#Passed|#Failed|#Otherwise");

	JSON_EACH(trial, json_get(finding, "trials")) {
		SCOPED(str) char *changes = list_changes(json_get(trial, "changes"), NULL);
		long count = json_count(trial, "changes"), after = json_int(trial, "after", 0);
		SCOPED(str) char *what = count > 2 ? xasprintf("%ld changes together", count)
					 : after   ? xasprintf("after %ld other node%s", after, plural(after))
					 : json_str(trial, "stage")
						 ? xasprintf("bisector: %s", json_str(trial, "stage"))
						 : xstrdup(str_or(changes, "unchanged"));

		table_add_row(table, "%c|%d|%d|%d|%d|%d", what, json_int(trial, "nodes", 0), json_int(trial, "runs", 0),
			      json_int(trial, "passed", 0), json_int(trial, "failed", 0),
			      json_int(trial, "failed_otherwise", 0) + json_int(trial, "skipped", 0) +
				      json_int(trial, "no_result", 0));
	}
}

void outline_add_findings(cJSON *blocks, const cJSON *findings)
{
	if (!json_first(findings))
		return;
	block_add_heading(blocks, 2, "Findings");
	cJSON *table = block_add_table(blocks, "#Nodes|Signature|Finding|Change or stage|Points to");

	JSON_EACH(finding, findings) {
		SCOPED(str) char *changes = list_changes(json_get(finding, "changes"), NULL);

		table_add_row(table, "%d|%c|%s%s|%c|%s", json_count(finding, "nodeids"), json_str(finding, "signature"),
			      json_str(finding, "finding"), json_bool(finding, "complete") ? "" : " so far",
			      str_or(changes, json_str(finding, "stage")), json_str(finding, "points_to"));
		add_details(json_array_at(block_add(blocks, "fold", "Trials of %c", json_str(finding, "signature")),
					  "blocks"),
			    finding);
	}
}
