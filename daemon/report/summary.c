#include "daemon/report/summary.h"

#include "common/fs.h"
#include "daemon/report/blocks.h"
#include "daemon/report/model_clusters.h"
#include "daemon/triage/culprit_findings.h"
#include "proto/judgement.h"

/* How much a summary shows: clusters, test ids in each list, and bytes of each traceback. */
struct detail {
	int clusters, names;
	size_t evidence;
};

/* Keeps whole lines from the start of a stack or the end of a traceback, where the cause is. The caller frees it. */
static char *cut_evidence(const char *text, size_t limit)
{
	size_t length = strlen(text);
	SCOPED(str) char *part = xstrndup(text, limit);
	struct buf printable = { 0 };

	if (length > limit && !strstr(text, "Native stack of ")) {
		const char *tail = text + length - limit, *line_end = strchr(tail, '\n');

		str_assign(&part, line_end ? line_end + 1 : tail);
	} else if (length > limit && strchr(part, '\n')) {
		*strrchr(part, '\n') = '\0';
	}
	text_add_printable(&printable, part, true);
	return buf_take(&printable);
}

static void add_command(cJSON *commands, const char *name, const cJSON *model, const char *word)
{
	SCOPED(buf) struct buf line = { 0 };

	buf_printf(&line, "campaign %s %ld ", name, json_int(model, "id", 0));
	text_add_shell_word(&line, word);
	json_push_str(commands, line.data);
}

static void add_culprits(cJSON *shown, const cJSON *culprits, struct detail detail)
{
	JSON_EACH(culprit, culprits) {
		if (json_count(shown, "culprits") >= detail.clusters) {
			json_set_int(shown, "more_culprits", cJSON_GetArraySize(culprits) - detail.clusters);
			return;
		}
		SCOPED(str) char *words = detail.names ? culprit_in_words(culprit) : culprit_in_brief(culprit);
		cJSON *entry = json_push_object(json_array_at(shown, "culprits"));

		json_set_str(entry, "summary", words);
		json_set_int(entry, "count", json_count(culprit, "nodeids"));
		json_set_str(entry, "example", cJSON_GetStringValue(json_first(json_get(culprit, "nodeids"))));
		if (detail.names && json_count(culprit, "revisions") <= detail.names)
			json_copy_members(entry, culprit, "revisions");
	}
}

static cJSON *add_cluster(cJSON *clusters, const cJSON *model, const cJSON *json, struct detail detail)
{
	SCOPED(report_cluster) struct report_cluster cluster = report_cluster_decode(json);
	const char *text = str_or(cluster.example.traceback, str_or(cluster.example.message, ""));
	SCOPED(str) char *evidence = detail.evidence ? cut_evidence(text, detail.evidence) : NULL;
	const cJSON *finding = json_find(json_get(model, "findings"), "signature", cluster.signature);
	cJSON *shown = json_push_object(clusters);

	json_set_str(shown, "signature", cluster.signature);
	json_set_int(shown, "count", cluster.count);
	json_set_str(shown, "example", cluster.example.nodeid);
	json_set_str(shown, "excerpt", detail.names ? cluster.excerpt : NULL);
	json_set_str(shown, "evidence", evidence);
	add_command(json_array_at(shown, "next"), "show", model, cluster.example.nodeid);
	if (finding)
		json_set_str(shown, "finding", json_str(finding, "summary"));
	add_culprits(shown, cluster.culprits, detail);
	if (json_str(finding, "rerun"))
		json_push_str(json_get(shown, "next"), json_str(finding, "rerun"));
	return shown;
}

static void add_baseline(cJSON *summary, const cJSON *baseline, struct detail detail)
{
	for (enum change_kind kind = 0; kind < CHANGE_NONE; kind++) {
		cJSON *shown = json_object_at(json_object_at(summary, "news"), CHANGE_NAMES[kind]);

		json_set(shown, "examples", judgement_examples(baseline, kind, detail.names));
		json_set_int(shown, "count", judgement_count(baseline, kind));
	}
	if (!json_count(baseline, "regressions"))
		return;
	cJSON *shown = json_object_at(summary, "regressions"), *examples = json_array_at(shown, "examples");

	JSON_EACH(regression, json_get(baseline, "regressions"))
		if (cJSON_GetArraySize(examples) < detail.names)
			json_push_str(examples, json_str(regression, "nodeid"));
	json_set_int(shown, "count", json_count(baseline, "regressions"));
	json_set_int(shown, "since", json_int(judgement_oldest_regression(baseline), "since", 0));
}

static void add_crashed_ranks(cJSON *summary, const cJSON *tests, struct detail detail)
{
	cJSON *examples = json_array_at(summary, "crashed_ranks");

	JSON_EACH(test, tests)
		if (cJSON_GetArraySize(examples) < detail.names)
			json_push_str(examples, json_str(test, "nodeid"));
}

static void add_step(cJSON *steps, const cJSON *model, const char *command, const char *why)
{
	SCOPED(str) char *line = xasprintf("campaign %s %ld", command, json_int(model, "id", 0));
	cJSON *step = json_push_object(steps);

	json_set_str(step, "command", line);
	json_set_str(step, "why", why);
}

cJSON *summary_next_steps(const cJSON *model)
{
	enum run_state state = run_state_parse(json_str(model, "state"));
	bool has_findings = json_count(model, "findings") || json_count(model, "culprit_searches");
	cJSON *steps = cJSON_CreateArray();

	if (state == RUN_HALTED || state == RUN_PAUSED)
		add_step(steps, model, "resume", "Go on with the run");
	else if (run_state_is_live(state))
		add_step(steps, model, "wait --for failure", "Wait for the next failure");
	else if (json_int(model, "pending", 0) || json_int(model, "provisional_failures", 0))
		add_step(steps, model, "rerun --select unresolved,pending",
			 "Run the tests that failed or have no verdict");
	else if (json_count(model, "clusters") && has_findings)
		add_step(steps, model, "findings", "Read what the trials found");
	else if (json_count(model, "clusters"))
		add_step(steps, model, "diagnose", "Look for the causes of the failures");
	if (!run_state_is_live(state) && json_int(model, "not_run", 0))
		add_step(steps, model, "rerun --select not_run", "Run the tests that the time limit left out");
	return steps;
}

static void add_next_steps(cJSON *commands, const cJSON *model)
{
	SCOPED(json) cJSON *steps = summary_next_steps(model);

	JSON_EACH(step, steps)
		json_push_str(commands, json_str(step, "command"));
}

static cJSON *summarise(const cJSON *model, struct detail detail)
{
	cJSON *summary = cJSON_CreateObject();

	json_copy_members(summary, model, "id|state|reason|total|pending|counts|unfinished|provisional_failures");
	json_set_str(summary, "detail", detail.names ? json_str(model, "detail") : NULL);
	json_set_int(summary, "session_failures", json_count(model, "session_failures"));
	if (json_int(model, "skipped_for_gpus", 0))
		json_copy_members(summary, model, "skipped_for_gpus");
	if (json_int(model, "skipped_for_gpus", 0) && detail.names)
		json_copy_members(summary, model, "gpus_needed");
	if (json_count(model, "crashed_ranks")) {
		json_copy_members(summary, model, "passed_with_crashed_rank");
		add_crashed_ranks(summary, json_get(model, "crashed_ranks"), detail);
	}
	if (json_get(model, "baseline"))
		add_baseline(summary, json_get(model, "baseline"), detail);
	if (json_count(model, "culprit_searches") && detail.names)
		json_set_str(summary, "culprit_search",
			     json_str(json_first(json_get(model, "culprit_searches")), "summary"));
	cJSON *clusters = json_array_at(summary, "clusters");

	JSON_EACH(cluster, json_get(model, "clusters"))
		if (cJSON_GetArraySize(clusters) < detail.clusters)
			add_cluster(clusters, model, cluster, detail);
	JSON_EACH(cluster, json_get(model, "provisional_clusters"))
		if (cJSON_GetArraySize(clusters) < detail.clusters)
			json_set_bool(add_cluster(clusters, model, cluster, detail), "provisional", true);
	json_set_int(summary, "more_clusters",
		     json_count(model, "clusters") + json_count(model, "provisional_clusters") -
			     json_count(summary, "clusters"));
	add_next_steps(json_array_at(summary, "next"), model);
	return summary;
}

static void add_line(struct buf *out, const char *lead, const char *text)
{
	if (!text)
		return;
	buf_puts(out, lead);
	text_add_printable(out, text, false);
	buf_putc(out, '\n');
}

static void print_cluster(const cJSON *cluster, struct buf *out)
{
	buf_printf(out, "\n%ld x ", json_int(cluster, "count", 0));
	add_line(out, json_bool(cluster, "provisional") ? "(provisional) " : "", json_str(cluster, "signature"));
	if (!str_equal(json_str(cluster, "excerpt"), json_str(cluster, "signature")))
		add_line(out, "  for example: ", json_str(cluster, "excerpt"));
	PIECE_EACH(line, json_str(cluster, "evidence"), "\n")
		buf_printf(out, "  | %s\n", line);
	add_line(out, "  finding: ", json_str(cluster, "finding"));
	JSON_EACH(culprit, json_get(cluster, "culprits"))
		add_line(out, FORMATTED("  culprit of %ld: ", json_int(culprit, "count", 0)),
			 json_str(culprit, "summary"));
	if (json_get(cluster, "more_culprits"))
		buf_printf(out, "  culprits not shown: %ld\n", json_int(cluster, "more_culprits", 0));
	JSON_EACH(command, json_get(cluster, "next"))
		add_line(out, "  $ ", command->valuestring);
}

static void print_counted_apart(const cJSON *summary, struct buf *out)
{
	if (json_get(summary, "skipped_for_gpus"))
		buf_printf(out, "skipped for want of GPUs: %ld\n", json_int(summary, "skipped_for_gpus", 0));
	JSON_EACH(need, json_get(summary, "gpus_needed"))
		buf_printf(out, "  %ld for want of %ld\n", json_int(need, "count", 0), json_int(need, "gpus", 0));
	if (json_get(summary, "passed_with_crashed_rank"))
		buf_printf(out, "passed although a rank crashed: %ld\n",
			   json_int(summary, "passed_with_crashed_rank", 0));
	JSON_EACH(nodeid, json_get(summary, "crashed_ranks"))
		add_line(out, "  ", nodeid->valuestring);
}

static void print_summary(const cJSON *summary, struct buf *out)
{
	SCOPED(str) char *counts = counts_in_words(json_get(summary, "counts"));
	long pending = json_int(summary, "pending", 0);

	buf_printf(out, "Campaign %ld is %s: %s%s\n", json_int(summary, "id", 0), json_str(summary, "state"), counts,
		   pending ? FORMATTED("; %ld of %ld pending", pending, json_int(summary, "total", 0)) : "");
	add_line(out, "unfinished: ", json_str(summary, "unfinished"));
	if (json_int(summary, "provisional_failures", 0))
		buf_printf(out, "failed, awaiting a retry or a GPU check: %ld\n",
			   json_int(summary, "provisional_failures", 0));
	add_line(out, "reason: ", json_str(summary, "reason"));
	add_line(out, "", json_str(summary, "detail"));
	if (json_int(summary, "session_failures", 0))
		buf_puts(out, "Something also failed outside any test: see 'campaign status'\n");
	print_counted_apart(summary, out);
	JSON_EACH(kind, json_get(summary, "news")) {
		if (json_int(kind, "count", 0))
			buf_printf(out, "%s since the baseline: %ld\n", kind->string, json_int(kind, "count", 0));
		JSON_EACH(nodeid, json_get(kind, "examples"))
			add_line(out, "  ", nodeid->valuestring);
	}
	const cJSON *regressions = json_get(summary, "regressions");

	if (regressions)
		buf_printf(out, "regressions: %ld, since night %ld\n", json_int(regressions, "count", 0),
			   json_int(regressions, "since", 0));
	JSON_EACH(nodeid, json_get(regressions, "examples"))
		add_line(out, "  ", nodeid->valuestring);
	add_line(out, "search for culprits: ", json_str(summary, "culprit_search"));
	JSON_EACH(cluster, json_get(summary, "clusters"))
		print_cluster(cluster, out);
	if (json_int(summary, "more_clusters", 0))
		buf_printf(out, "\nclusters not shown: %ld; 'campaign report' has them all\n",
			   json_int(summary, "more_clusters", 0));
	JSON_EACH(command, json_get(summary, "next"))
		add_line(out, "\nNext: ", command->valuestring);
}

void summary_write(const cJSON *model, size_t limit, bool as_json, struct buf *out)
{
	static const struct detail levels[] = { { 100, 50, 2000 }, { 30, 20, 1500 }, { 10, 10, 1000 }, { 10, 5, 500 },
						{ 8, 5, 300 },     { 5, 3, 300 },    { 3, 3, 200 },    { 3, 1, 0 },
						{ 1, 1, 0 },       { 1, 0, 0 },      { 0, 0, 0 } };
	size_t newline = as_json ? 1 : 0; /* The client prints one after JSON. */

	ARRAY_EACH(level, levels, ARRAY_LEN(levels)) {
		SCOPED(json) cJSON *summary = summarise(model, *level);

		buf_truncate(out, 0);
		if (as_json)
			json_print(out, summary);
		else
			print_summary(summary, out);
		if (out->len + newline <= limit)
			return;
	}
}
