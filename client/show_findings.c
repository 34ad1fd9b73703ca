#include "client/show_findings.h"

#include "common/text.h"

void put_diagnosis(struct screen *screen, const cJSON *findings)
{
	struct table table = table_new("NODES|FINDING|TRIALS|SIGNATURE");

	JSON_EACH(finding, findings) {
		long trials = 0;

		JSON_EACH(trial, json_get(finding, "trials"))
			trials += json_int(trial, "runs", 0);
		table_cell(&table, "%ld", json_count(finding, "nodeids"));
		table_cell(&table, "%s%s", json_str(finding, "finding"),
			   json_bool(finding, "complete") ? "" : " so far");
		table_cell(&table, "%ld", trials);
		table_cell(&table, "%s", json_str(finding, "signature"));
	}
	put_table(screen, &table);
	JSON_EACH(finding, findings) {
		put(screen, BOLD, "\n%s\n", json_str(finding, "signature"));
		put(screen, DIM, "  %s\n  ", cJSON_GetStringValue(json_first(json_get(finding, "nodeids"))));
		put_wrapped(screen, str_or(json_str(finding, "summary"), ""), 2);
		if (json_str(finding, "rerun"))
			put(screen, CYAN, "  %s\n", json_str(finding, "rerun"));
	}
}
