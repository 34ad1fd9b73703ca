/* What the report says about the tests that changed: against a baseline, over a series, and in each rerun. */
#include "daemon/report/outline.h"

/* A list of changes that is longer than this is folded away. */
enum { MOST_UNFOLDED = 10 };

/* Adds a list's title and length, and returns where its items go, which is a fold if it is too long. */
static cJSON *begin_list(cJSON *blocks, const char *title, long count, long most_unfolded)
{
	if (count > most_unfolded)
		return block_fold(blocks, "%s: %d", title, count);
	block_text(blocks, "%s: %d", title, count);
	return blocks;
}

static void add_list(cJSON *blocks, const char *title, const char *format, const cJSON *items, long most_unfolded)
{
	block_items(begin_list(blocks, title, cJSON_GetArraySize(items), most_unfolded), format, items);
}

static void add_regressions(cJSON *blocks, const char *title, const cJSON *tests)
{
	if (!json_first(tests))
		return;
	block_heading(blocks, 2, "%s", title);
	add_list(blocks, "Tests that passed on an earlier night, and not since",
		 "`{nodeid}`: {outcome} since night {since} `{reason?}`", tests, MOST_UNFOLDED);
}

static void add_still_failing(cJSON *blocks, const cJSON *baseline, const cJSON *trend)
{
	if (!trend) {
		bool has_reasons = json_count(baseline, "reasons");

		add_list(blocks, "Known failures", has_reasons ? "`{nodeid}` `{reason?}`" : "`{}`",
			 json_get(baseline, has_reasons ? "reasons" : "known_failures"), 0);
		return;
	}
	cJSON *list = begin_list(blocks, "Still failing", json_int(json_get(trend, "counts"), "still_failing", 0), 0);

	JSON_EACH(test, json_get(trend, "tests"))
		if (str_equal(json_str(test, "change"), "still_failing"))
			block_item(list, "`{nodeid}`: {outcome} since night {since?}, {since_time?}", test);
}

static void add_baseline(cJSON *blocks, const cJSON *baseline, const cJSON *trend)
{
	const char *file = json_str(baseline, "file");

	if (!json_int(baseline, "campaign", 0) && !file)
		return;
	block_heading(blocks, 2, file ? "Against the baseline `{file}`" : "Against the baseline, campaign {campaign}",
		      baseline);
	add_list(blocks, "New failures", "`{}`", json_get(baseline, "new_failures"), MOST_UNFOLDED);
	add_list(blocks, "Changed (failing in another way)", "`{nodeid}`: from `{a}` to `{b}`",
		 json_get(baseline, "changes"), MOST_UNFOLDED);
	add_list(blocks, "Lost (passed before; skipped or gone now)", "`{}`", json_get(baseline, "lost"),
		 MOST_UNFOLDED);
	add_list(blocks, "Fixed (failed before; passing now)", "`{}`", json_get(baseline, "unexpected_passes"),
		 MOST_UNFOLDED);
	add_still_failing(blocks, baseline, trend);
	if (json_count(baseline, "unmatched"))
		add_list(blocks, "Entries that match no test", "`{nodeid}` (line {line})",
			 json_get(baseline, "unmatched"), MOST_UNFOLDED);
}

/* The newest night comes first, so that it stays when the table is trimmed. */
static void add_nights(cJSON *blocks, const cJSON *nights)
{
	if (cJSON_GetArraySize(nights) < 2)
		return;
	block_heading(blocks, 2, "Night by night");
	cJSON *table = block_table(blocks, "Began|Night|#Tests|#Passed|#Unresolved|#New|#Fixed|#Failed before too");

	for (int i = cJSON_GetArraySize(nights) - 1; i >= 0; i--) {
		const cJSON *night = cJSON_GetArrayItem(nights, i);

		table_row(table, "{began?}|{id}%s|{total}|{passed}|{unresolved}|{new}|{fixed}|{still_failing}", night,
			  json_bool(night, "is_baseline") ? "" : " (incomplete)");
	}
}

static void add_rerun(cJSON *blocks, const cJSON *run)
{
	static const struct {
		const char *key, *title, *format;
	} lists[] = {
		{ "regressed", "Regressed", "`{nodeid}`: from {a.outcome} to {b.outcome}, `{b.signature?}`" },
		{ "changed", "Changed (failing in another way)",
		  "`{nodeid}`: from `{a.signature?}` to `{b.signature?}`" },
		{ "fixed", "Fixed", "`{nodeid}`: from `{a.signature?}` to {b.outcome}" },
		{ "now_skipped", "Now skipped", "`{nodeid}`: from {a.outcome} to skipped `{b.message?}`" },
	};
	bool has_heading = false;

	ARRAY_EACH(list, lists, ARRAY_LEN(lists)) {
		const cJSON *tests = json_get(json_get(run, "changes"), list->key);

		if (!json_first(tests))
			continue;
		if (!has_heading)
			block_heading(blocks, 2, "Changes in run {run}", run);
		has_heading = true;
		add_list(blocks, list->title, list->format, tests, MOST_UNFOLDED);
	}
}

void outline_add_changes(cJSON *blocks, const cJSON *model)
{
	const cJSON *baseline = json_get(model, "baseline"), *trend = json_get(model, "trend");

	add_baseline(blocks, baseline, trend);
	add_regressions(blocks, "Regressions", json_get(baseline, "regressions"));
	add_regressions(blocks, "Accepted regressions", json_get(baseline, "accepted"));
	add_nights(blocks, json_get(trend, "nights"));
	for (int i = (int)json_count(model, "runs") - 1; i >= 0; i--)
		add_rerun(blocks, cJSON_GetArrayItem(json_get(model, "runs"), i));
}
