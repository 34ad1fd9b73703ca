#include "daemon/report/compare.h"

#include "common/text.h"
#include "daemon/intake/causes.h"
#include "daemon/intake/fingerprint.h"
#include "daemon/report/advice.h"
#include "daemon/store/results.h"
#include "daemon/store/runs.h"

static const double SLOWER_FACTOR = 2, SLOWER_SECONDS = 1;
enum { MOST_WAYS_COMPARED = 20 };

/* The list that a test belongs in because of its outcomes, or NULL. */
static const char *change_of(const struct diff *diff, const struct diff_pair *pair)
{
	if (diff_is_worse(diff, pair))
		return "regressed";
	if (!diff_has_verdict(pair->a) || !diff_has_verdict(pair->b))
		return NULL;
	if (pair->b->outcome == OUTCOME_SKIPPED)
		return pair->a->outcome == OUTCOME_SKIPPED ? NULL : "now_skipped";
	return diff_fails(pair->a) && !diff_fails(pair->b) ? "fixed" : NULL;
}

/* What ran before a test in its process is part of its conditions. */
static void compare_ways(cJSON *out, struct store *store, const struct diff *diff, const struct diff_pair *pair)
{
	SCOPED(strv) struct strv before = { 0 };
	SCOPED(strv) struct strv after = { 0 };

	store_predecessors(store, (struct scope){ .campaign = diff->a->scope.campaign, .run = pair->a->run },
			   pair->a->attempt, &before);
	store_predecessors(store, (struct scope){ .campaign = diff->b->scope.campaign, .run = pair->b->run },
			   pair->b->attempt, &after);
	SCOPED(str) char *then = strv_join(&before, "\n");
	SCOPED(str) char *now = strv_join(&after, "\n");

	if (str_equal(then, now))
		return;
	cJSON *way = json_push_object(json_get(out, "ran_differently"));

	json_set_str(way, "nodeid", diff_nodeid(pair));
	json_set_int(way, "a", (long)before.count);
	json_set_int(way, "b", (long)after.count);
}

static void add_if_slower(cJSON *out, const struct diff_pair *pair)
{
	if (diff_has_outcome(pair->a, OUTCOME_PASSED) && diff_has_outcome(pair->b, OUTCOME_PASSED) &&
	    pair->b->duration >= SLOWER_FACTOR * pair->a->duration &&
	    pair->b->duration >= pair->a->duration + SLOWER_SECONDS) {
		cJSON *slower = json_push_object(json_get(out, "slower"));

		json_set_str(slower, "nodeid", diff_nodeid(pair));
		json_set_num(slower, "a", pair->a->duration);
		json_set_num(slower, "b", pair->b->duration);
	}
}

static void add_lists(cJSON *out, struct store *store, const struct diff *diff)
{
	static const char *const lists[] = { "fixed",   "regressed", "now_skipped",    "added",
					     "removed", "slower",    "ran_differently" };
	int ways_compared = 0;

	for (size_t i = 0; i < ARRAY_LEN(lists); i++)
		json_array_at(out, lists[i]);
	ARRAY_EACH(pair, diff->pairs, diff->count) {
		if (diff_is_outside(pair))
			continue;
		const char *change = change_of(diff, pair);

		if (change)
			json_push_str(json_get(out, change), diff_nodeid(pair));
		/* A rerun has only the tests that it selected. The others were neither added nor removed. */
		if (!pair->a && diff->a->has_all)
			json_push_str(json_get(out, "added"), diff_nodeid(pair));
		if (!pair->b && diff->b->has_all && !change)
			json_push_str(json_get(out, "removed"), diff_nodeid(pair));
		if (change && pair->a && pair->b && pair->a->attempt && pair->b->attempt &&
		    ways_compared++ < MOST_WAYS_COMPARED)
			compare_ways(out, store, diff, pair);
		add_if_slower(out, pair);
	}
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
		fingerprint_differences_by_cause(fingerprint_a, fingerprint_b, differences);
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

cJSON *compare_scopes(struct store *store, struct scope a, struct scope b)
{
	struct err ignored; /* There are no rules that could be wrong. */
	SCOPED(signer) struct signer *signer = signer_new(NULL, NULL, &ignored);
	SCOPED(diff_side) struct diff_side before = { 0 };
	SCOPED(diff_side) struct diff_side after = { 0 };
	cJSON *out = cJSON_CreateObject();

	diff_side_read(&before, store, a, signer);
	diff_side_read(&after, store, b, signer);
	SCOPED(diff) struct diff diff = diff_of(&before, &after);

	add_lists(out, store, &diff);
	json_set_int(out, "compared", diff.compared);
	diff_describe(&diff, out);
	diff_conclude(&diff, store, out);
	json_set(out, "differences", compare_settings(store, a, b));
	add_statement(out, json_count(out, "ran_differently")
				   ? "nodes whose result changed also ran after other nodes in their process"
				   : caveat_of(store, a, b));
	advice_add(out, store, &diff);
	return out;
}
