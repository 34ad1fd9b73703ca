/* What the report says first: what is new, and what to do about it. */
#include "common/fs.h"
#include "daemon/report/outline.h"
#include "daemon/report/summary.h"
#include "proto/judgement.h"

enum { MOST_NAMED = 3 };

/* Adds a line with a count and the first few of the tests, which are ids or have a `nodeid`. */
static void add_count(cJSON *blocks, const char *lead, const char *words, const cJSON *tests)
{
	SCOPED(strv) struct strv first = { 0 };
	long count = cJSON_GetArraySize(tests);

	for (const cJSON *test = json_first(tests); test && first.count < MOST_NAMED; test = test->next)
		strv_push(&first, str_or(test->valuestring, json_str(test, "nodeid")));
	if (!first.items)
		return;
	block_item(blocks, "%s, %d test%p %s: `%s`%s`%s`%s`%s`%s", lead, count, words, first.items[0],
		   count > 1 ? ", " : "", count > 1 ? first.items[1] : "", count > 2 ? ", " : "",
		   count > 2 ? first.items[2] : "",
		   count > MOST_NAMED ? FORMATTED(" and %ld more", count - MOST_NAMED) : "");
}

static void add_against_baseline(cJSON *blocks, const cJSON *model)
{
	const cJSON *baseline = json_get(model, "baseline"), *oldest = judgement_oldest_regression(baseline);
	const char *earlier = json_get(model, "trend") ? "night" : "campaign";
	long campaign = json_int(baseline, "campaign", 0);

	if (campaign || json_str(baseline, "file")) {
		SCOPED(str) char *lead =
			campaign ? xasprintf("Since %s %ld", earlier, campaign) : xstrdup("Against the baseline");

		add_count(blocks, lead, "began to fail", json_get(baseline, "new_failures"));
		add_count(blocks, lead, "failed in another way", json_get(baseline, "changed"));
		add_count(blocks, lead, "stopped running", json_get(baseline, "lost"));
		add_count(blocks, lead, "began to pass", json_get(baseline, "unexpected_passes"));
		if (!judgement_count(baseline, CHANGE_NEW))
			block_item(blocks, "%s, no failure is new%s.", lead,
				   json_bool(model, "complete") ? "" : " so far");
	}
	if (oldest)
		block_item(blocks, "The series has %d regression%p, the oldest from night {since}.", oldest,
			   json_count(baseline, "regressions"));
}

/* Only the newest rerun is news. The account of the runs has the others. */
static void add_last_rerun(cJSON *blocks, const cJSON *model)
{
	const cJSON *last = NULL;

	JSON_EACH(run, json_get(model, "runs"))
		if (json_get(run, "changes"))
			last = run;
	if (!last)
		return;
	const cJSON *changes = json_get(last, "changes"), *before = blocks->child ? blocks->child->prev : NULL;
	SCOPED(str) char *lead = xasprintf("In run %ld", json_int(last, "run", 0));

	add_count(blocks, lead, "regressed", json_get(changes, "regressed"));
	add_count(blocks, lead, "failed in another way", json_get(changes, "changed"));
	add_count(blocks, lead, "no longer failed", json_get(changes, "fixed"));
	add_count(blocks, lead, "began to skip", json_get(changes, "now_skipped"));
	if (json_int(changes, "still_failing", 0))
		block_item(blocks, "%s, {still_failing} test%p failed as before.", changes, lead);
	else if (before == (blocks->child ? blocks->child->prev : NULL))
		block_item(blocks, "%s, no test was fixed and none regressed.", lead);
}

static void add_failures(cJSON *blocks, const cJSON *model)
{
	const cJSON *clusters = json_get(model, "clusters");

	if (json_count(model, "session_failures"))
		block_item(blocks, "{session_failures:count} failure%p happened outside the tests.", model);
	if (cJSON_GetArraySize(clusters) == 1)
		block_item(blocks, "{count} test%p failed with `{signature}`", json_first(clusters));
	else if (json_first(clusters))
		block_item(blocks,
			   "The failures have %d signature%p. The most common, in {count} test%p, is `{signature}`",
			   json_first(clusters), (long)cJSON_GetArraySize(clusters));
}

void outline_add_news(cJSON *blocks, const cJSON *model)
{
	SCOPED(json) cJSON *news = cJSON_CreateArray();
	SCOPED(json) cJSON *steps = summary_next_steps(model);

	add_against_baseline(news, model);
	add_last_rerun(news, model);
	add_failures(news, model);
	if (json_first(news))
		block_heading(blocks, 2, "What is new");
	while (json_first(news))
		cJSON_AddItemToArray(blocks, cJSON_DetachItemFromArray(news, 0));
	if (json_first(steps))
		block_heading(blocks, 2, "What to do");
	block_items(blocks, "{why}: `{command}`", steps);
}
