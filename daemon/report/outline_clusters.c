/* What the report says of clusters, open and resolved, and how it shows notes. */
#include "common/text.h"
#include "daemon/report/outline.h"
#include "daemon/report/report.h"

void outline_add_note(cJSON *blocks, const cJSON *note)
{
	SCOPED(str) char *line = text_first_line(json_str(note, "text"));
	SCOPED(str) char *run = json_get(note, "run") ? xasprintf(" on run %ld", json_int(note, "run", 0)) : NULL;

	/* The same signature need not be the same cause, so nobody becomes its owner. */
	if (json_bool(note, "seen_before")) {
		block_add(blocks, "item", "Seen before in campaign %d%s%s %s", json_int(note, "campaign", 0),
			  *line ? ": " : "", line, json_str(note, "link"));
		return;
	}
	block_add(blocks, "text", "Note of %s%s%s%c%s%c%s%s%s%s", json_str(note, "time"), run,
		  json_str(note, "nodeid") ? " on " : "", json_str(note, "nodeid"),
		  json_str(note, "owner") ? "; owner " : "", json_str(note, "owner"),
		  json_str(note, "confidence") ? "; confidence " : "", json_str(note, "confidence"),
		  json_str(note, "link") ? "; " : "", json_str(note, "link"));
	block_add_markdown(blocks, json_str(note, "text"));
}

static void add_details(cJSON *blocks, const cJSON *cluster)
{
	const cJSON *example = json_get(cluster, "example");
	cJSON *fold =
		block_add(blocks, "fold", "%d x %c", json_int(cluster, "count", 0), json_str(cluster, "signature"));
	cJSON *details = json_array_at(fold, "blocks");

	JSON_EACH(note, json_get(cluster, "notes"))
		outline_add_note(details, note);
	block_add(details, "text", "Example: %c", json_str(example, "nodeid"));
	if (json_str(cluster, "gpu_fault"))
		block_add(details, "text", "GPU fault: %c", json_str(cluster, "gpu_fault"));
	block_add_code(details, json_str(cluster, "repro"), false);
	block_add_code(details, str_or(json_str(example, "traceback"), json_str(example, "message")), true);
	if (json_int(cluster, "count", 0) > 1)
		outline_add_nodes(details, json_get(cluster, "nodeids"));
}

static void add_owners(cJSON *blocks, const cJSON *owners, double unresolved)
{
	if (!json_first(owners)->next && !json_str(json_first(owners), "owner"))
		return;
	block_add_heading(blocks, 3, "By owner");
	cJSON *table = block_add_table(blocks, "Owner|#Clusters|#Nodes|#Share");

	JSON_EACH(owner, owners)
		table_add_row(table, "%c%s|%d|%d|%f", json_str(owner, "owner"),
			      json_str(owner, "owner") ? "" : "nobody yet", json_int(owner, "clusters", 0),
			      json_int(owner, "count", 0), share_of(json_num(owner, "count", 0), unresolved));
}

static void add_resolved(cJSON *blocks, const cJSON *model)
{
	block_add_heading(blocks, 2, "Resolved since run 1");
	cJSON *table = block_add_table(blocks, "#Nodes|Signature in run 1|Now|Resolved by");

	JSON_EACH(cluster, json_get(model, "resolved")) {
		long number = json_int(cluster, "run", 0);
		SCOPED(str) char *changed =
			number ? differences_in_words(cJSON_GetArrayItem(json_get(model, "runs"), (int)number - 1))
			       : NULL;
		SCOPED(str) char *by = number ? xasprintf("run %ld, with %s", number, changed)
					      : xasprintf("a correction: %s", json_str(cluster, "correction"));

		table_add_row(table, "%d|%c|%s|%s", json_int(cluster, "count", 0), json_str(cluster, "signature"),
			      json_str(cluster, "outcome"), by);
		cJSON *details = json_array_at(block_add(blocks, "fold", "%d x %c", json_int(cluster, "count", 0),
							 json_str(cluster, "signature")),
					       "blocks");

		JSON_EACH(note, json_get(cluster, "notes"))
			outline_add_note(details, note);
		outline_add_nodes(details, json_get(cluster, "nodeids"));
	}
}

static void add_open(cJSON *blocks, const cJSON *model)
{
	double unresolved = (double)(json_count(model, "p1") + json_count(model, "p2"));

	block_add_heading(blocks, 2, "Failures by signature");
	cJSON *table = block_add_table(blocks, "#Nodes|#Share|Signature|Owner|Confidence|Finding");

	json_set_str(table, "name", "signatures");
	JSON_EACH(cluster, json_get(model, "clusters")) {
		SCOPED(strv) struct strv kinds = { 0 };

		json_to_strv(json_get(cluster, "findings"), &kinds);
		SCOPED(str) char *findings = strv_join(&kinds, ", ");

		table_add_row(table, "%d|%f|%c|%c|%s|%s", json_int(cluster, "count", 0),
			      share_of(json_num(cluster, "count", 0), unresolved), json_str(cluster, "signature"),
			      json_str(cluster, "owner"), json_str(cluster, "confidence"), findings);
		add_details(blocks, cluster);
	}
	add_owners(blocks, json_get(model, "owners"), unresolved);
}

static void add_provisional(cJSON *blocks, const cJSON *model)
{
	block_add_heading(blocks, 2, "Provisional failures");
	block_add(blocks, "text", "These tests have failed. Their verdicts lack a retry or a GPU check.");
	cJSON *table = block_add_table(blocks, "#Tests|Signature|Example");

	JSON_EACH(cluster, json_get(model, "provisional_clusters")) {
		table_add_row(table, "%d|%c|%c", json_int(cluster, "count", 0), json_str(cluster, "signature"),
			      json_str(json_get(cluster, "example"), "nodeid"));
		add_details(blocks, cluster);
	}
}

void outline_add_clusters(cJSON *blocks, const cJSON *model)
{
	if (json_count(model, "provisional_clusters"))
		add_provisional(blocks, model);
	if (json_count(model, "clusters"))
		add_open(blocks, model);
	if (json_count(model, "resolved"))
		add_resolved(blocks, model);
}
