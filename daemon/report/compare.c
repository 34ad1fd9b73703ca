#include "daemon/report/compare.h"

#include <string.h>

#include "common/text.h"
#include "daemon/intake/fingerprint.h"
#include "daemon/store/notices.h"
#include "daemon/store/results.h"
#include "daemon/store/runs.h"
#include "daemon/triage/signature.h"

static const double SLOWER_FACTOR = 2, SLOWER_SECONDS = 1;
enum { MOST_WAYS_COMPARED = 20 };

struct earlier {
	struct known {
		char *nodeid, *signature;
		enum outcome outcome;
		double duration;
		long attempt;
		int run;
		bool met;
	} * nodes;
	size_t count;
	cJSON *out;
	long compared;
	struct store *store;
	struct signer *signer; /* may be NULL */
	long campaigns[2];
	int ways_compared;
};

static bool remember(void *context, const struct result_row *row)
{
	struct earlier *earlier = context;

	*ARRAY_PUSH(earlier->nodes, earlier->count) = (struct known){
		xstrdup(row->nodeid),
		earlier->signer && outcome_is_unresolved(row->outcome) ? signature_of(earlier->signer, row) : NULL,
		row->outcome,
		row->duration,
		row->attempt,
		row->run
	};
	return true;
}

static int by_id(const void *a, const void *b)
{
	return strcmp(((const struct known *)a)->nodeid, ((const struct known *)b)->nodeid);
}

static struct earlier read_earlier(struct store *store, struct scope scope, struct signer *signer, const char *lists)
{
	struct earlier earlier = { .out = cJSON_CreateObject(), .signer = signer };
	SCOPED(strv) struct strv names = { 0 };

	strv_split(&names, lists, " ");
	STRV_EACH(name, &names)
		json_array_at(earlier.out, name);
	store_each_result(store, scope, 0, remember, &earlier);
	if (earlier.count)
		qsort(earlier.nodes, earlier.count, sizeof *earlier.nodes, by_id);
	return earlier;
}

static void earlier_drop(struct earlier *earlier)
{
	for (size_t i = 0; i < earlier->count; i++) {
		free(earlier->nodes[i].nodeid);
		free(earlier->nodes[i].signature);
	}
	free(earlier->nodes);
}

static struct known *find(const struct earlier *earlier, const char *nodeid)
{
	return earlier->count ? bsearch(&(struct known){ (char *)nodeid }, earlier->nodes, earlier->count,
					sizeof *earlier->nodes, by_id)
			      : NULL;
}

static const char *change_between(enum outcome before, enum outcome after)
{
	if (after == OUTCOME_SKIPPED)
		return before == OUTCOME_SKIPPED ? NULL : "now_skipped";
	if (outcome_is_unresolved(before) == outcome_is_unresolved(after))
		return NULL;
	return outcome_is_unresolved(after) ? "regressed" : "fixed";
}

/* What ran before a node in its process is part of its conditions. */
static void compare_ways(struct earlier *earlier, const struct known *known, const struct result_row *row)
{
	SCOPED(strv) struct strv before = { 0 };
	SCOPED(strv) struct strv after = { 0 };

	store_predecessors(earlier->store, (struct scope){ earlier->campaigns[0], known->run }, known->attempt,
			   &before);
	store_predecessors(earlier->store, (struct scope){ earlier->campaigns[1], row->run }, row->attempt, &after);
	SCOPED(str) char *then = strv_join(&before, "\n");
	SCOPED(str) char *now = strv_join(&after, "\n");

	if (str_equal(then, now))
		return;
	cJSON *way = json_push_object(json_get(earlier->out, "ran_differently"));

	json_set_str(way, "nodeid", row->nodeid);
	json_set_int(way, "a", (long)before.count);
	json_set_int(way, "b", (long)after.count);
}

static bool compare_row(void *context, const struct result_row *row)
{
	struct earlier *earlier = context;
	struct known *known = find(earlier, row->nodeid);

	if (!known) {
		json_push_str(json_get(earlier->out, "added"), row->nodeid);
		return true;
	}
	known->met = true;
	if (!outcome_is_verdict(known->outcome) || !outcome_is_verdict(row->outcome))
		return true;
	const char *change = change_between(known->outcome, row->outcome);

	earlier->compared++;
	if (change)
		json_push_str(json_get(earlier->out, change), row->nodeid);
	if (change && known->attempt && row->attempt && earlier->ways_compared++ < MOST_WAYS_COMPARED)
		compare_ways(earlier, known, row);
	if (known->outcome == OUTCOME_PASSED && row->outcome == OUTCOME_PASSED &&
	    row->duration >= SLOWER_FACTOR * known->duration && row->duration >= known->duration + SLOWER_SECONDS) {
		cJSON *slower = json_push_object(json_get(earlier->out, "slower"));

		json_set_str(slower, "nodeid", row->nodeid);
		json_set_num(slower, "a", known->duration);
		json_set_num(slower, "b", row->duration);
	}
	return true;
}

static struct scope settings_of(struct scope scope)
{
	return (struct scope){ scope.campaign, scope.run ? scope.run : 1 };
}

cJSON *compare_settings(struct store *store, struct scope a, struct scope b)
{
	SCOPED(json) cJSON *run_a = store_run(store, settings_of(a));
	SCOPED(json) cJSON *run_b = store_run(store, settings_of(b));
	SCOPED(json) cJSON *fingerprint_a = store_document(store, settings_of(a), "fingerprint");
	SCOPED(json) cJSON *fingerprint_b = store_document(store, settings_of(b), "fingerprint");
	cJSON *differences = cJSON_CreateArray();

	if (fingerprint_a && fingerprint_b) {
		fingerprint_differences(fingerprint_a, fingerprint_b, differences);
		options_differences(json_get(run_a, "options"), json_get(run_b, "options"), differences);
	}
	return differences;
}

/* Why the list of differences is not the whole story, or NULL. */
static const char *caveat_of(struct store *store, struct scope a, struct scope b)
{
	SCOPED(json) cJSON *project_a = store_document(store, settings_of(a), "project");
	SCOPED(json) cJSON *project_b = store_document(store, settings_of(b), "project");
	const struct scope sides[] = { a, b };

	if (!project_a || !project_b)
		return "an imported run says nothing of its environment";
	if (json_str(project_a, "sources_sha256") &&
	    !str_equal(json_str(project_a, "sources_sha256"), json_str(project_b, "sources_sha256")))
		return "the project's Python files differ too, and it has no git commit to name them by";
	for (size_t i = 0; i < ARRAY_LEN(sides); i++) {
		SCOPED(json) cJSON *later = store_document(store, settings_of(sides[i]), "latest_fingerprint");
		SCOPED(json) cJSON *row = store_run(store, settings_of(sides[i]));

		if (json_get(json_get(row, "memory"), "sets"))
			return "`set` changed a run's options in its course";
		if (later)
			return "the environment also changed in the course of a run";
		if (!sides[i].run && store_view_has_reruns(store, sides[i].campaign))
			return "a latest view mixes in reruns, whose settings are not compared here (name ID:RUN to compare one)";
	}
	return NULL;
}

static void add_statement(cJSON *out, const char *caveat)
{
	const cJSON *differences = json_get(out, "differences");
	int count = cJSON_GetArraySize(differences);
	SCOPED(buf) struct buf text = { 0 };

	if (count == 1)
		buf_printf(&text, "%s thing changed: %s", caveat ? "One recorded" : "Exactly one",
			   json_str(differences->child, "key"));
	else if (count)
		buf_printf(&text, "%d things changed, so no difference in results can be put down to one of them",
			   count);
	else
		buf_puts(&text, "Nothing changed in the recorded environment and options");
	buf_printf(&text, "%s%s.", caveat ? "; but " : "", str_or(caveat, ""));
	json_set_bool(out, "exactly_one_change", count == 1 && !caveat);
	json_set_str(out, "statement", text.data);
}

static void add_advice(cJSON *out, struct scope a, struct scope b)
{
	SCOPED(str) char *advice =
		xasprintf("A difference is not yet a cause: 'campaign diagnose %ld' tries each with a control.",
			  json_count(out, "regressed") ? b.campaign : a.campaign);

	json_set_str(out, "advice", json_count(out, "regressed") || json_count(out, "fixed") ? advice : NULL);
}

cJSON *compare_scopes(struct store *store, struct scope a, struct scope b)
{
	SCOPED(earlier) struct earlier earlier =
		read_earlier(store, a, NULL, "fixed regressed now_skipped added removed slower ran_differently");

	earlier.store = store;
	earlier.campaigns[0] = a.campaign;
	earlier.campaigns[1] = b.campaign;
	store_each_result(store, b, 0, compare_row, &earlier);
	/* A rerun has only the nodes that it selected; the others were neither added nor removed. */
	for (size_t i = 0; i < earlier.count && b.run <= 1; i++)
		if (!earlier.nodes[i].met)
			json_push_str(json_get(earlier.out, "removed"), earlier.nodes[i].nodeid);
	if (a.run > 1)
		json_set(earlier.out, "added", cJSON_CreateArray());
	json_set_int(earlier.out, "compared", earlier.compared);
	json_set(earlier.out, "differences", compare_settings(store, a, b));
	add_statement(earlier.out, json_count(earlier.out, "ran_differently")
					   ? "nodes whose result changed also ran after other nodes in their process"
					   : caveat_of(store, a, b));
	add_advice(earlier.out, a, b);
	return earlier.out;
}

/* Whether a timeout is seen as slow or as spinning is partly chance. */
static bool is_same_failure(const char *before, const char *now)
{
	return str_equal(before, now) || (str_starts(before, "timeout") && str_starts(now, "timeout") &&
					  (str_starts(before, "timeout,") || str_starts(now, "timeout,")));
}

static bool judge_row(void *context, const struct result_row *row)
{
	const struct earlier *earlier = context;
	struct known *known = find(earlier, row->nodeid);
	bool is_known = known && outcome_is_unresolved(known->outcome), fails = outcome_is_unresolved(row->outcome);
	SCOPED(str) char *signature = is_known && fails ? signature_of(earlier->signer, row) : NULL;

	if (known)
		known->met = row->outcome != OUTCOME_SKIPPED;
	if (fails)
		json_push_str(json_get(earlier->out, is_known ? "known_failures" : "new_failures"), row->nodeid);
	else if (is_known && row->outcome == OUTCOME_PASSED)
		json_push_str(json_get(earlier->out, "unexpected_passes"), row->nodeid);
	if (!signature || is_same_failure(known->signature, signature))
		return true;
	cJSON *change = json_push_object(json_get(earlier->out, "changes"));

	json_push_str(json_get(earlier->out, "changed"), row->nodeid);
	json_set_str(change, "nodeid", row->nodeid);
	json_set_str(change, "a", known->signature);
	json_set_str(change, "b", signature);
	return true;
}

/* Their words change from night to night, so one is known if the baseline failed the same file's session. */
static cJSON *new_session_failures(struct store *store, struct scope scope, struct scope baseline)
{
	SCOPED(json) cJSON *now = store_session_failures(store, scope);
	SCOPED(json) cJSON *before = store_session_failures(store, baseline);
	SCOPED(strv) struct strv known = { 0 };
	cJSON *messages = cJSON_CreateArray();

	JSON_EACH(failure, before)
		json_to_strv(json_get(failure, "files"), &known);
	JSON_EACH(failure, now) {
		bool is_new = !json_first(before);

		JSON_EACH(file, json_get(failure, "files"))
			is_new |= known.count && !strv_contains(&known, file->valuestring);
		if (is_new)
			json_push_str(messages, json_str(failure, "message"));
	}
	return messages;
}

cJSON *compare_with_baseline(struct store *store, struct scope scope, struct scope baseline)
{
	struct err ignored; /* there are no rules to be wrong */
	SCOPED(signer) struct signer *signer = signer_new(NULL, NULL, &ignored);
	SCOPED(earlier) struct earlier earlier = read_earlier(
		store, baseline, signer, "new_failures known_failures unexpected_passes changed changes lost");
	SCOPED(json) cJSON *first = store_run(store, (struct scope){ scope.campaign, 1 });
	/* A rerun has only its selection, and a run without a manifest nothing yet. */
	bool has_all = scope.run <= 1 && json_str(first, "manifest_sha256");

	json_set_int(earlier.out, "campaign", baseline.campaign);
	store_each_result(store, scope, 0, judge_row, &earlier);
	ARRAY_EACH(known, earlier.nodes, earlier.count)
		if (has_all && known->outcome == OUTCOME_PASSED && !known->met)
			json_push_str(json_get(earlier.out, "lost"), known->nodeid);
	json_set(earlier.out, "new_session_failures", new_session_failures(store, scope, baseline));
	return earlier.out;
}
