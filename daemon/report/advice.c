#include "daemon/report/advice.h"

#include <string.h>
#include <unistd.h>

#include "common/text.h"
#include "daemon/intake/last_passes.h"
#include "daemon/store/runs.h"

enum { MOST_KEYS_NAMED = 8 };

/* A diagnosis runs on the failing side, and takes its changes from the runs in which the same tests passed. */
struct prospect {
	struct scope failing, passing;
	const char *passing_key; /* "a" or "b", as a difference has them. */
	bool has_pass, has_timeout, has_other_interpreter;
};

static bool has_other_interpreter(struct store *store, struct scope failing, struct scope passing)
{
	failing.run = failing.run ? failing.run : 1;
	passing.run = passing.run ? passing.run : 1;
	SCOPED(json) cJSON *our_run = store_run(store, failing);
	SCOPED(json) cJSON *their_run = store_run(store, passing);
	const char *ours = json_str(json_get(our_run, "options"), "python");
	const char *theirs = json_str(json_get(their_run, "options"), "python");

	return ours && theirs && !str_equal(ours, theirs) && access(theirs, X_OK) == 0;
}

static struct prospect prospect_of(struct store *store, const struct diff *diff, bool fails_in_b)
{
	struct prospect prospect = { .failing = (fails_in_b ? diff->b : diff->a)->scope,
				     .passing = (fails_in_b ? diff->a : diff->b)->scope,
				     .passing_key = fails_in_b ? "a" : "b" };
	SCOPED(json) cJSON *first = store_run(store, (struct scope){ .campaign = prospect.passing.campaign, .run = 1 });

	ARRAY_EACH(pair, diff->pairs, run_kind_of(first) == KIND_IMPORT ? 0 : diff->count) {
		const struct diff_test *failing = fails_in_b ? pair->b : pair->a;

		if (diff_fails(failing) && diff_has_outcome(fails_in_b ? pair->a : pair->b, OUTCOME_PASSED)) {
			prospect.has_pass = true;
			prospect.has_timeout |= failing->outcome == OUTCOME_TIMEDOUT;
		}
	}
	prospect.has_other_interpreter = has_other_interpreter(store, prospect.failing, prospect.passing);
	return prospect;
}

static bool comes_with_interpreter(const char *key)
{
	static const char *const parts[] = { "python.", "pytest.", "torch.", "triton.", "packages." };

	for (size_t i = 0; i < ARRAY_LEN(parts); i++)
		if (str_starts(key, parts[i]))
			return true;
	return false;
}

static bool will_be_tried(const struct prospect *prospect, const cJSON *difference)
{
	const char *key = json_str(difference, "key"), *value = json_str(difference, prospect->passing_key);

	if (!prospect->has_pass)
		return false;
	if (str_starts(key, "env."))
		return last_passes_can_try_variable(key + strlen("env."), value);
	if (str_equal(key, "options.timeout"))
		return prospect->has_timeout;
	return prospect->has_other_interpreter && comes_with_interpreter(key);
}

static void add_keys(struct buf *text, const struct strv *keys)
{
	for (size_t i = 0; i < keys->count && i < MOST_KEYS_NAMED; i++)
		buf_printf(text, "%s%s", i ? ", " : "", keys->items[i]);
	if (keys->count > MOST_KEYS_NAMED)
		buf_printf(text, " and %zu more", keys->count - MOST_KEYS_NAMED);
}

void advice_add(cJSON *comparison, struct store *store, const struct diff *diff)
{
	struct prospect prospect = prospect_of(store, diff, json_count(comparison, "regressed") > 0);
	SCOPED(strv) struct strv tried = { 0 };
	SCOPED(strv) struct strv untried = { 0 };
	SCOPED(buf) struct buf text = { 0 };
	static const char interpreter[] = "the other interpreter (with all its packages at once)";

	JSON_EACH(difference, json_get(comparison, "differences")) {
		const char *key = json_str(difference, "key");

		if (!will_be_tried(&prospect, difference))
			strv_push(&untried, key);
		else if (!comes_with_interpreter(key))
			strv_push(&tried, key);
		else if (!strv_contains(&tried, interpreter))
			strv_push(&tried, interpreter);
	}
	bool has_changed = json_count(comparison, "regressed") || json_count(comparison, "fixed");

	buf_printf(&text, "A difference is not yet a cause. 'campaign diagnose %ld", prospect.failing.campaign);
	if (prospect.failing.run > 1)
		buf_printf(&text, ":%d", prospect.failing.run);
	buf_puts(&text, tried.count ? "' tries " : "' tries the order of the tests and its own switches");
	add_keys(&text, &tried);
	buf_puts(&text, ", with a control.");
	if (untried.count) {
		buf_puts(&text, " It cannot try ");
		add_keys(&text, &untried);
		buf_puts(&text, ": for that, change one at a time yourself and run the tests again.");
	}
	json_set_str(comparison, "advice", has_changed ? text.data : NULL);
	json_set(comparison, "cannot_try", has_changed ? json_from_strv(&untried) : cJSON_CreateArray());
}
