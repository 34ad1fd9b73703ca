#include "daemon/report/parity.h"

#include "common/text.h"
#include "daemon/framework/pytest/nodeid.h"
#include "daemon/report/diff.h"
#include "daemon/report/groups.h"
#include "daemon/report/outline.h"
#include "daemon/report/report.h"
#include "daemon/store/runs.h"

enum kind {
	FAILS_ONLY_A,
	FAILS_ONLY_B,
	FAILS_BOTH,
	SKIPPED_ONLY_A,
	SKIPPED_ONLY_B,
	MISSING_FROM_A,
	MISSING_FROM_B,
	KIND_COUNT
};

static const char *const KINDS[KIND_COUNT][2] = {
	{ "fails_only_a", "Fails only in A" },     { "fails_only_b", "Fails only in B" },
	{ "fails_both", "Fails in both" },         { "skipped_only_a", "Skipped only in A" },
	{ "skipped_only_b", "Skipped only in B" }, { "missing_from_a", "Missing from A" },
	{ "missing_from_b", "Missing from B" },
};

/* A test can be of two kinds: it may fail on one side, and be skipped or missing on the other. */
static bool is_of_kind(const struct diff *diff, const struct diff_pair *pair, enum kind kind)
{
	bool has_a = diff_has_verdict(pair->a), has_b = diff_has_verdict(pair->b);
	bool fails_a = diff_fails(pair->a), fails_b = diff_fails(pair->b);
	bool skips_a = diff_has_outcome(pair->a, OUTCOME_SKIPPED), skips_b = diff_has_outcome(pair->b, OUTCOME_SKIPPED);
	bool is_test = !diff_is_outside(pair);
	const bool kinds[KIND_COUNT] = {
		[FAILS_ONLY_A] = fails_a && !fails_b && !pair->error && (pair->b || diff->b->has_all),
		[FAILS_ONLY_B] = fails_b && diff_is_worse(diff, pair),
		[FAILS_BOTH] = fails_a && fails_b,
		[SKIPPED_ONLY_A] = skips_a && has_b && !skips_b,
		[SKIPPED_ONLY_B] = skips_b && has_a && !skips_a,
		[MISSING_FROM_A] = is_test && has_b && !has_a,
		[MISSING_FROM_B] = is_test && has_a && !has_b,
	};

	return kinds[kind];
}

/* What the test is grouped by. The caller frees it. */
static char *reason_of(const struct diff_test *test, enum kind kind)
{
	if (kind >= MISSING_FROM_A)
		return nodeid_file(test->nodeid);
	return diff_fails(test) ? xstrdup(test->signature) : text_first_line(test->message);
}

static void add_kind(cJSON *parity, const struct diff *diff, enum kind kind)
{
	bool is_of_a = kind == FAILS_ONLY_A || kind == SKIPPED_ONLY_A || kind == MISSING_FROM_B;
	cJSON *nodeids = json_array_at(parity, KINDS[kind][0]);
	struct groups groups = { 0 };

	ARRAY_EACH(pair, diff->pairs, diff->count) {
		const struct diff_test *test = is_of_a ? pair->a : pair->b;

		if (!test || !is_of_kind(diff, pair, kind))
			continue;
		SCOPED(str) char *reason = reason_of(test, kind);

		json_push_str(nodeids, test->nodeid);
		groups_add(&groups, str_or(reason, "(no reason)"), cJSON_CreateString(test->nodeid));
	}
	json_set_int(json_get(parity, "counts"), KINDS[kind][0], (long)groups.count);
	json_set(json_object_at(parity, "groups"), KINDS[kind][0], groups_finish(&groups, "reason", "nodeids"));
}

static void name_side(cJSON *parity, const char *key, struct store *store, struct scope scope)
{
	SCOPED(json) cJSON *campaign = store_campaign(store, scope.campaign);
	const char *name = str_or(json_str(campaign, "name"), json_str(campaign, "series"));
	SCOPED(str) char *title = xasprintf("campaign %ld%s%.0d%s%s", scope.campaign, scope.run ? ":" : "", scope.run,
					    name ? " " : "", str_or(name, ""));

	json_set_str(parity, key, title);
}

cJSON *parity_of(struct store *store, struct scope a, struct scope b, struct signer *signer)
{
	SCOPED(diff_side) struct diff_side side_a = { 0 };
	SCOPED(diff_side) struct diff_side side_b = { 0 };
	cJSON *parity = cJSON_CreateObject();

	diff_side_read(&side_a, store, a, signer);
	diff_side_read(&side_b, store, b, signer);
	SCOPED(diff) struct diff diff = diff_of(&side_a, &side_b);

	json_object_at(parity, "counts");
	name_side(parity, "a", store, a);
	name_side(parity, "b", store, b);
	for (enum kind kind = 0; kind < KIND_COUNT; kind++)
		add_kind(parity, &diff, kind);
	json_set_int(parity, "compared", diff.compared);
	diff_describe(&diff, parity);
	diff_conclude(&diff, store, parity);
	return parity;
}

cJSON *parity_outline(const cJSON *parity)
{
	cJSON *blocks = cJSON_CreateArray();

	block_add_heading(blocks, 1, "Parity");
	block_add(blocks, "text", "A is %s, and B is %s. They have verdicts on %d node%p in common.",
		  json_str(parity, "a"), json_str(parity, "b"), json_int(parity, "compared", 0));
	JSON_EACH(reason, json_get(parity, "incomplete"))
		block_add(blocks, "text", "%s", reason->valuestring);
	cJSON *counts = block_add_table(blocks, "Difference|#Nodes");

	for (enum kind kind = 0; kind < KIND_COUNT; kind++) {
		table_add_row(counts, "%s|%d", KINDS[kind][1], json_count(parity, KINDS[kind][0]));
		if (json_count(parity, KINDS[kind][0]))
			block_add_heading(blocks, 2, KINDS[kind][1]);
		JSON_EACH(group, json_get(json_get(parity, "groups"), KINDS[kind][0]))
			outline_add_nodes(
				json_array_at(block_add(blocks, "fold", "%d x %c", json_int(group, "count", 0),
							json_str(group, "reason")),
					      "blocks"),
				json_get(group, "nodeids"));
	}
	return blocks;
}

void parity_csv(const cJSON *parity, struct buf *out)
{
	buf_puts(out, "nodeid,difference,reason\n");
	JSON_EACH(kind, json_get(parity, "groups")) {
		JSON_EACH(group, kind) {
			JSON_EACH(nodeid, json_get(group, "nodeids")) {
				csv_add_cell(out, nodeid->valuestring, ',');
				csv_add_cell(out, kind->string, ',');
				csv_add_cell(out, json_str(group, "reason"), '\n');
			}
		}
	}
}
