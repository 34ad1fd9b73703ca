/* What the report says about clusters of failures, the notes on them, and what a diagnosis found. */
#include "daemon/report/model_clusters.h"
#include "daemon/report/outline.h"
#include "daemon/triage/switches.h"

/* Returns the words that introduce a note's member, or nothing if the note lacks it. */
static const char *label(const cJSON *note, const char *key, const char *words)
{
	return json_get(note, key) ? words : "";
}

/* A web address becomes a link. Anything else that was given as a note's link stays text. */
static void add_link(cJSON *blocks, const char *link)
{
	if (!link)
		return;
	SCOPED(str) char *autolink = xasprintf("<%s>", link);

	if (str_starts_any(link, "https://|http://") && !strpbrk(link, " <>\t\r\n"))
		block_markdown(blocks, autolink);
	else
		block_text(blocks, "Link: %s", link);
}

/* In another campaign the signature may have had another cause, so the owner is not shown. */
static void add_seen_before(cJSON *blocks, const cJSON *note)
{
	const char *text = str_or(json_str(note, "text"), "");
	bool is_plain_line = *text && !strpbrk(text, "\n[*`");

	block_item(blocks, "Seen before in campaign {campaign}%s%s", note, *text ? ": " : "",
		   is_plain_line ? text : "");
	block_markdown(blocks, is_plain_line ? NULL : text);
}

void outline_add_notes(cJSON *blocks, const cJSON *notes)
{
	JSON_EACH(note, notes) {
		const char *other = json_bool(note, "earlier") ? json_str(note, "signature") : NULL;

		if (json_bool(note, "seen_before")) {
			add_seen_before(blocks, note);
		} else {
			block_text(blocks, "Note of {time}%s{run}%s`{nodeid}`%s`%s`%s`{owner}`%s{confidence}", note,
				   label(note, "run", " on run "), label(note, "nodeid", " on "),
				   other ? " on the earlier failure " : "", other, label(note, "owner", "; owner "),
				   label(note, "confidence", "; confidence "));
			block_markdown(blocks, json_str(note, "text"));
		}
		add_link(blocks, json_str(note, "link"));
	}
}

static void add_details(cJSON *blocks, const struct report_cluster *cluster)
{
	cJSON *details = block_fold(blocks, "%d x `%s`", cluster->count, cluster->signature);

	outline_add_notes(details, cluster->notes);
	outline_add_cluster_culprits(details, cluster->culprits);
	block_text(details, "Example: `%s`", cluster->example.nodeid);
	if (cluster->gpu_fault)
		block_text(details, "GPU fault: `%s`", cluster->gpu_fault);
	block_code(details, cluster->repro, false);
	block_code(details, str_or(cluster->example.traceback, cluster->example.message), true);
	if (cluster->count > 1)
		STRV_EACH(nodeid, &cluster->nodeids)
			block_item(details, "`%s`", nodeid);
}

static void add_provisional(cJSON *blocks, const cJSON *clusters)
{
	block_heading(blocks, 2, "Provisional failures");
	block_text(blocks, "These tests have failed. A retry or a GPU check must still confirm it.");
	cJSON *table = block_table(blocks, "#Tests|Signature|Example|Its message");

	JSON_EACH(json, clusters) {
		SCOPED(report_cluster) struct report_cluster cluster = report_cluster_decode(json);

		table_row(table, "%d|`%s`|`%s`|`%s`", cluster.count, cluster.signature, cluster.example.nodeid,
			  cluster.excerpt);
		add_details(blocks, &cluster);
	}
}

static void add_unresolved(cJSON *blocks, const cJSON *model)
{
	long all = json_count(model, "p1") + json_count(model, "p2");
	const cJSON *owners = json_get(model, "owners");

	block_heading(blocks, 2, "Failures by signature");
	cJSON *table = block_table(blocks, "#Tests|#Share|Signature|Example message|Owner|Confidence|Finding");

	JSON_EACH(json, json_get(model, "clusters")) {
		SCOPED(report_cluster) struct report_cluster cluster = report_cluster_decode(json);
		SCOPED(str) char *findings = strv_join(&cluster.findings, ", ");

		table_row(table, "%d|%f|`%s`|`%s`|`%s`|%s|%s", cluster.count, share_of(cluster.count, all),
			  cluster.signature, cluster.excerpt, cluster.owner, cluster.confidence, findings);
		add_details(blocks, &cluster);
	}
	if (cJSON_GetArraySize(owners) == 1 && !json_str(json_first(owners), "owner"))
		return;
	block_heading(blocks, 3, "By owner");
	table = block_table(blocks, "Owner|#Clusters|#Tests|#Share");
	JSON_EACH(owner, owners)
		table_row(table, "`{owner}`%s|{clusters}|{count}|%f", owner,
			  json_str(owner, "owner") ? "" : "nobody yet", share_of(json_int(owner, "count", 0), all));
}

static void add_resolved(cJSON *blocks, const cJSON *model)
{
	block_heading(blocks, 2, "Resolved since run 1");
	cJSON *table = block_table(blocks, "#Tests|Signature in run 1|Now|Resolved by");

	JSON_EACH(cluster, json_get(model, "resolved")) {
		int run = (int)json_int(cluster, "run", 0);
		SCOPED(str) char *changed = differences_in_words(cJSON_GetArrayItem(json_get(model, "runs"), run - 1));
		cJSON *details = block_fold(blocks, "{count} x `{signature}`", cluster);

		if (run)
			table_row(table, "{count}|`{signature}`|{outcome}|run {run}, with %s", cluster, changed);
		else
			table_row(table, "{count}|`{signature}`|{outcome}|a correction: {correction}", cluster);
		outline_add_notes(details, json_get(cluster, "notes"));
		block_items(details, "`{}`", json_get(cluster, "nodeids"));
	}
}

/* Says how a trial differed from the run that failed. The caller frees it. */
static char *trial_in_words(const cJSON *trial)
{
	SCOPED(str) char *changes = changes_in_words(json_get(trial, "changes"), NULL, ", ");
	long count = json_count(trial, "changes"), after = json_int(trial, "after", 0);

	if (count > 2)
		return xasprintf("%ld changes together", count);
	if (after)
		return xasprintf("after %ld other test%s", after, plural(after));
	if (json_str(trial, "stage"))
		return xasprintf("torch.compile stage %s", json_str(trial, "stage"));
	return xstrdup(str_or(changes, "unchanged"));
}

static void add_trials(cJSON *blocks, const cJSON *finding)
{
	static const char *const effects[][2] = { { "none", "No effect" },
						  { "spoils", "Skipped it, or made it fail in another way" },
						  { "not_applicable", "Not read by anything that it loaded" } };

	block_text(blocks, "`%s`, in run {run}: {summary?}", finding,
		   cJSON_GetStringValue(json_first(json_get(finding, "nodeids"))));
	block_code(blocks, json_str(finding, "rerun"), false);
	for (size_t i = 0; i < ARRAY_LEN(effects); i++) {
		SCOPED(str) char *changes = changes_in_words(json_get(finding, "in_vain"), effects[i][0], ", ");

		if (*changes)
			block_item(blocks, "%s: `%s`", effects[i][1], changes);
	}
	cJSON *table = block_table(blocks, "Trial|#Tests|#Runs|#Passed|#Failed|#Other result");

	JSON_EACH(trial, json_get(finding, "trials")) {
		SCOPED(str) char *what = trial_in_words(trial);
		long otherwise = json_int(trial, "failed_otherwise", 0) + json_int(trial, "skipped", 0) +
				 json_int(trial, "no_result", 0);

		table_row(table, "`%s`|{nodes}|{runs}|{passed}|{failed}|%d", trial, what, otherwise);
	}
}

static void add_findings(cJSON *blocks, const cJSON *findings)
{
	block_heading(blocks, 2, "Findings");
	cJSON *table = block_table(blocks, "#Tests|Signature|Finding|Change or stage|Points to");

	JSON_EACH(finding, findings) {
		SCOPED(str) char *changes = changes_in_words(json_get(finding, "changes"), NULL, ", ");

		table_row(table, "{nodeids:count}|`{signature}`|{finding?}%s|`%s`|{points_to?}", finding,
			  json_bool(finding, "complete") ? "" : " so far", str_or(changes, json_str(finding, "stage")));
		add_trials(block_fold(blocks, "Trials of `{signature}`", finding), finding);
	}
}

void outline_add_clusters(cJSON *blocks, const cJSON *model)
{
	if (json_count(model, "provisional_clusters"))
		add_provisional(blocks, json_get(model, "provisional_clusters"));
	if (json_count(model, "clusters"))
		add_unresolved(blocks, model);
	outline_add_culprits(blocks, model);
	if (json_count(model, "resolved"))
		add_resolved(blocks, model);
	if (json_count(model, "findings"))
		add_findings(blocks, json_get(model, "findings"));
}
