#include "client/cluster.h"

#include "client/daemon.h"
#include "common/index.h"
#include "proto/options.h"
#include "proto/outcome.h"

enum { TRACEBACK_BYTES = 12 << 10, OUTPUT_BYTES = 4 << 10 };

/* Marks the failures that do not count against the job: those that the baseline has, and that --fail-on lets pass. */
static void index_known(struct string_index *known, const cJSON *baseline)
{
	bool changes_count = strstr(str_or(json_str(baseline, "fail_on"), ""), "changed");

	JSON_EACH(nodeid, json_get(baseline, "known_failures"))
		*string_index_at(known, nodeid->valuestring) = true;
	JSON_EACH(nodeid, changes_count ? json_get(baseline, "changed") : NULL)
		*string_index_at(known, nodeid->valuestring) = false;
	JSON_EACH(regression, json_get(baseline, "regressions"))
		*string_index_at(known, str_or(json_str(regression, "nodeid"), "")) = false;
}

static struct cluster cluster_of(const cJSON *group, const struct string_index *known)
{
	const char *signature = str_or(json_str(group, "signature"), "?");
	struct cluster cluster = { .signature = xstrdup(signature),
				   .excerpt = xstrdup(str_or(json_str(group, "excerpt"), signature)),
				   .provisional = json_int(json_get(group, "counts"), "pending", 0) };

	for (size_t wanted = 0; wanted < 2; wanted++) {
		JSON_EACH(nodeid, json_get(group, "nodeids")) {
			if (string_index_get(known, nodeid->valuestring) != wanted)
				continue;
			strv_push(&cluster.tests, nodeid->valuestring);
			cluster.known += wanted;
		}
	}
	return cluster;
}

struct clusters clusters_fetch(long campaign, const cJSON *baseline)
{
	SCOPED(json) cJSON *params = cJSON_CreateObject();
	SCOPED(string_index) struct string_index known = { 0 };
	struct clusters clusters = { 0 }, last = { 0 };

	json_set_str(params, KEY_OF(OPT_select), "unresolved");
	json_set_str(params, "group_by", "signature");
	SCOPED(json) cJSON *groups = ask_about(campaign, "results", params);

	index_known(&known, baseline);
	JSON_EACH(group, groups) {
		struct cluster cluster = cluster_of(group, &known);
		struct clusters *list = cluster_is_known(&cluster) ? &last : &clusters;

		*ARRAY_PUSH(list->items, list->count) = cluster;
	}
	ARRAY_EACH(cluster, last.items, last.count)
		*ARRAY_PUSH(clusters.items, clusters.count) = *cluster;
	free(last.items);
	return clusters;
}

void clusters_drop(struct clusters *clusters)
{
	ARRAY_EACH(cluster, clusters->items, clusters->count) {
		free(cluster->signature);
		free(cluster->excerpt);
		strv_drop(&cluster->tests);
		failure_drop(&cluster->failure);
	}
	free(clusters->items);
}

cJSON *ask_about(long campaign, const char *method, const cJSON *params)
{
	SCOPED(str) char *id = xasprintf("%ld", campaign);
	SCOPED(json) cJSON *all = campaign_params(id);
	bool unreachable;

	json_merge(all, params);
	return daemon_poll(method, all, &unreachable, &(struct err){ 0 });
}

static const char *start_of_character(const char *at)
{
	while ((*at & 0xc0) == 0x80)
		at++;
	return at;
}

/* A stack begins with what matters, and a traceback ends with it. */
char *cut_middle(const char *text, size_t limit)
{
	size_t length = strlen(text), kept_first = limit / 3;

	if (length <= limit)
		return xstrdup(text);
	const char *head_end = memrchr(text, '\n', kept_first), *tail = text + length - (limit - kept_first);
	const char *line_end = memchr(tail, '\n', kept_first);

	head_end = head_end ? head_end : start_of_character(text + kept_first);
	return xasprintf("%.*s\n[...]\n%s", (int)(head_end - text), text,
			 line_end ? line_end + 1 : start_of_character(tail));
}

static char *for_log(const char *text, size_t limit)
{
	SCOPED(buf) struct buf printable = { 0 };

	text_add_printable(&printable, text, true);
	while (printable.len && isspace((unsigned char)printable.data[printable.len - 1]))
		buf_truncate(&printable, printable.len - 1);
	return printable.len ? cut_middle(printable.data + strspn(printable.data, "\n"), limit) : NULL;
}

/* The test may have passed its retry since it was seen to fail, so its last failed attempt stands in. */
static const cJSON *failed_attempt(const cJSON *shown)
{
	const cJSON *last = NULL, *quoted = NULL;

	if (json_get(shown, "provisional_failure"))
		return json_get(shown, "provisional_failure");
	JSON_EACH(attempt, json_get(shown, "attempts")) {
		if (!outcome_is_unresolved(outcome_parse(json_str(attempt, "outcome"))))
			continue;
		last = attempt;
		if (str_equal(json_str(attempt, "message"), json_str(shown, "message")))
			quoted = attempt;
	}
	return quoted ? quoted : last ? last : shown;
}

struct failure failure_fetch(long campaign, const char *nodeid)
{
	SCOPED(json) cJSON *params = cJSON_CreateObject();

	json_set_str(params, "node", nodeid);
	SCOPED(json) cJSON *shown = ask_about(campaign, "show", params);
	const cJSON *attempt = failed_attempt(shown);
	const char *output = json_str(attempt, "output");

	/* A provisional failure comes without its output. */
	JSON_EACH(each, output ? NULL : json_get(shown, "attempts"))
		if (str_equal(json_str(each, "message"), json_str(attempt, "message")))
			output = json_str(each, "output");
	return (struct failure){
		.outcome = xstrdup(json_str(attempt, "outcome")),
		.traceback =
			for_log(str_or(json_str(attempt, "traceback"), json_str(attempt, "message")), TRACEBACK_BYTES),
		.output = for_log(output, OUTPUT_BYTES),
		.repro = for_log(json_str(shown, "repro"), OUTPUT_BYTES),
	};
}

void failure_drop(struct failure *failure)
{
	free(failure->outcome);
	free(failure->traceback);
	free(failure->output);
	free(failure->repro);
}
