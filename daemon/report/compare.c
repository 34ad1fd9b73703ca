#include "daemon/report/compare.h"

#include <unistd.h>

#include "daemon/intake/fingerprint.h"
#include "daemon/intake/last_passes.h"
#include "daemon/report/diff.h"
#include "daemon/report/report.h"
#include "daemon/store/runs.h"
#include "proto/options.h"

static const double SLOWER_FACTOR = 2, SLOWER_SECONDS = 1;
enum { MOST_ORDERS_COMPARED = 20, MOST_KEYS_NAMED = 8 };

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

/* A result may have changed only because other tests ran before it in its process, so such a test is pointed out. */
static void compare_order(cJSON *out, struct store *store, const struct diff *diff, const struct diff_pair *pair)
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
	cJSON *entry = json_push_object(json_get(out, "ran_differently"));

	json_set_str(entry, "nodeid", diff_nodeid(pair));
	json_set_int(entry, "a", (long)before.count);
	json_set_int(entry, "b", (long)after.count);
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
	int orders_compared = 0;

	PIECE_EACH(key, "fixed|regressed|now_skipped|added|removed|slower|ran_differently", "|")
		json_array_at(out, key);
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
		    orders_compared++ < MOST_ORDERS_COMPARED)
			compare_order(out, store, diff, pair);
		add_if_slower(out, pair);
	}
}

cJSON *compare_settings(struct store *store, struct scope a, struct scope b)
{
	SCOPED(json) cJSON *run_a = store_run(store, settings_run_of(a));
	SCOPED(json) cJSON *run_b = store_run(store, settings_run_of(b));
	SCOPED(json) cJSON *fingerprint_a = store_document(store, settings_run_of(a), "fingerprint");
	SCOPED(json) cJSON *fingerprint_b = store_document(store, settings_run_of(b), "fingerprint");
	cJSON *differences = cJSON_CreateArray();

	if (fingerprint_a && fingerprint_b) {
		fingerprint_differences_by_cause(fingerprint_a, fingerprint_b, differences);
		options_differences(json_get(run_a, "options"), json_get(run_b, "options"), differences);
	}
	return differences;
}

/* Says why more may have changed than the list of differences shows. Returns NULL if the list is complete. */
static const char *caveat_of(struct store *store, struct scope a, struct scope b)
{
	SCOPED(json) cJSON *project_a = store_document(store, settings_run_of(a), "project");
	SCOPED(json) cJSON *project_b = store_document(store, settings_run_of(b), "project");
	const struct scope sides[] = { a, b };

	if (!project_a || !project_b)
		return "an imported run says nothing of its environment";
	if (json_str(project_a, "sources_sha256") &&
	    !str_equal(json_str(project_a, "sources_sha256"), json_str(project_b, "sources_sha256")))
		return "the project's Python files differ too, and it has no git commit to name them by";
	for (size_t i = 0; i < ARRAY_LEN(sides); i++) {
		SCOPED(json) cJSON *later = store_document(store, settings_run_of(sides[i]), "latest_fingerprint");
		SCOPED(json) cJSON *row = store_run(store, settings_run_of(sides[i]));

		if (json_get(json_get(row, "memory"), "sets"))
			return "'campaign set' changed the options during a run";
		if (is_choice("diagnosis|bisect|culprit|bundle", json_str(row, "kind")))
			return "one side is a diagnosis, a bisection, a search for culprits or a bundle, not a rerun ('campaign report' lists the runs)";
		if (later)
			return "the environment also changed during a run";
		if (!sides[i].run && store_view_has_reruns(store, sides[i].campaign))
			return "the results include reruns, whose settings are not compared here (name ID:RUN to compare one run)";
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
		buf_printf(&text, "%d things changed, and any of them may explain a difference in results", count);
	else
		buf_puts(&text, "Nothing changed in the recorded environment and options");
	buf_printf(&text, "%s%s.", caveat ? "; but " : "", str_or(caveat, ""));
	json_set_bool(out, "exactly_one_change", count == 1 && !caveat);
	json_set_str(out, "statement", text.data);
}

/* What a diagnosis could do. It runs on the failing side, and tries settings of runs in which the same tests passed. */
struct plan {
	struct scope failing, passing;
	const char *passing_key; /* The key of the passing side in a difference: "a" or "b". */
	bool has_pass, has_timeout, has_other_interpreter;
};

static bool has_other_interpreter(struct store *store, struct scope failing, struct scope passing)
{
	SCOPED(json) cJSON *our_run = store_run(store, settings_run_of(failing));
	SCOPED(json) cJSON *their_run = store_run(store, settings_run_of(passing));
	const char *ours = option_text(json_get(our_run, "options"), OPT_python);
	const char *theirs = option_text(json_get(their_run, "options"), OPT_python);

	return ours && theirs && !str_equal(ours, theirs) && access(theirs, X_OK) == 0;
}

static struct plan plan_of(struct store *store, const struct diff *diff, bool fails_in_b)
{
	struct plan plan = { .failing = (fails_in_b ? diff->b : diff->a)->scope,
			     .passing = (fails_in_b ? diff->a : diff->b)->scope,
			     .passing_key = fails_in_b ? "a" : "b" };
	SCOPED(json) cJSON *first = store_run(store, (struct scope){ .campaign = plan.passing.campaign, .run = 1 });

	if (run_kind_of(first) == KIND_IMPORT) /* An import has no settings to try. */
		return plan;
	ARRAY_EACH(pair, diff->pairs, diff->count) {
		const struct diff_test *failing = fails_in_b ? pair->b : pair->a;

		if (diff_fails(failing) && diff_has_outcome(fails_in_b ? pair->a : pair->b, OUTCOME_PASSED)) {
			plan.has_pass = true;
			plan.has_timeout |= failing->outcome == OUTCOME_TIMEDOUT;
		}
	}
	plan.has_other_interpreter = has_other_interpreter(store, plan.failing, plan.passing);
	return plan;
}

static bool comes_with_interpreter(const char *key)
{
	return str_starts_any(key, "python.|pytest.|torch.|triton.|packages.");
}

static bool will_be_tried(const struct plan *plan, const cJSON *difference)
{
	const char *key = json_str(difference, "key"), *value = json_str(difference, plan->passing_key);

	if (!plan->has_pass)
		return false;
	if (str_starts(key, "env."))
		return last_passes_can_try_variable(key + strlen("env."), value);
	if (str_equal(key, "options.timeout"))
		return plan->has_timeout;
	return plan->has_other_interpreter && comes_with_interpreter(key);
}

/* Says what to do next: which of the differences `diagnose` will try, and which it cannot. */
static void add_advice(cJSON *comparison, struct store *store, const struct diff *diff)
{
	struct plan plan = plan_of(store, diff, json_count(comparison, "regressed") > 0);
	SCOPED(strv) struct strv tried = { 0 };
	SCOPED(strv) struct strv untried = { 0 };
	SCOPED(buf) struct buf text = { 0 };
	static const char interpreter[] = "the other interpreter (with all its packages at once)";

	JSON_EACH(difference, json_get(comparison, "differences")) {
		const char *key = json_str(difference, "key");

		if (!will_be_tried(&plan, difference))
			strv_push(&untried, key);
		else if (!comes_with_interpreter(key))
			strv_push(&tried, key);
		else if (!strv_contains(&tried, interpreter))
			strv_push(&tried, interpreter);
	}
	bool has_changed = json_count(comparison, "regressed") || json_count(comparison, "fixed");
	SCOPED(str) char *can = strv_join_first(&tried, MOST_KEYS_NAMED);
	SCOPED(str) char *cannot = strv_join_first(&untried, MOST_KEYS_NAMED);

	buf_printf(&text, "To find the cause: 'campaign diagnose %ld", plan.failing.campaign);
	if (plan.failing.run > 1)
		buf_printf(&text, ":%d", plan.failing.run);
	buf_printf(&text, "' tries %s, beside unchanged runs.", str_or(can, "test order and known switches"));
	if (untried.count)
		buf_printf(&text, " It cannot try %s: for that, change one at a time yourself and run the tests again.",
			   cannot);
	json_set_str(comparison, "advice", has_changed ? text.data : NULL);
	json_set(comparison, "cannot_try", has_changed ? json_from_strv(&untried) : cJSON_CreateArray());
}

cJSON *compare_scopes(struct store *store, struct scope a, struct scope b)
{
	SCOPED(stored_diff) struct stored_diff stored = { 0 };
	const struct diff *diff = stored_diff_read(&stored, store, a, b, NULL);
	cJSON *out = cJSON_CreateObject();

	add_lists(out, store, diff);
	diff_conclude(diff, store, out);
	json_set(out, "differences", compare_settings(store, a, b));
	add_statement(out, json_count(out, "ran_differently")
				   ? "tests whose result changed also ran after different tests in their process"
				   : caveat_of(store, a, b));
	add_advice(out, store, diff);
	return out;
}
