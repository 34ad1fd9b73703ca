#include "daemon/report/parity.h"

#include "daemon/framework/pytest/nodeid.h"
#include "daemon/report/blocks.h"
#include "daemon/report/diff.h"
#include "daemon/report/groups.h"
#include "daemon/report/report.h"
#include "daemon/store/runs.h"

enum kind {
	FAILS_ONLY_A,
	FAILS_ONLY_B,
	FAILS_BOTH,
	SKIPPED_ONLY_A,
	SKIPPED_ONLY_B,
	XFAILED_ONLY_A,
	XFAILED_ONLY_B,
	MISSING_FROM_A,
	MISSING_FROM_B,
	KIND_COUNT
};

static const struct {
	const char *key, *title;
} KINDS[KIND_COUNT] = {
	{ "fails_only_a", "Fails only in A" },
	{ "fails_only_b", "Fails only in B" },
	{ "fails_both", "Fails in both" },
	{ "skipped_only_a", "Skipped only in A" },
	{ "skipped_only_b", "Skipped only in B" },
	{ "xfailed_only_a", "Expected to fail only in A" },
	{ "xfailed_only_b", "Expected to fail only in B" },
	{ "missing_from_a", "Missing from A" },
	{ "missing_from_b", "Missing from B" },
};

/* A test can be of two kinds: it may fail on one side, and be skipped or missing on the other. */
static bool is_of_kind(const struct diff *diff, const struct diff_pair *pair, enum kind kind)
{
	bool has_a = diff_has_verdict(pair->a), has_b = diff_has_verdict(pair->b);
	bool fails_a = diff_fails(pair->a), fails_b = diff_fails(pair->b);
	bool skips_a = diff_has_outcome(pair->a, OUTCOME_SKIPPED), skips_b = diff_has_outcome(pair->b, OUTCOME_SKIPPED);
	bool xfails_a = diff_has_outcome(pair->a, OUTCOME_XFAILED),
	     xfails_b = diff_has_outcome(pair->b, OUTCOME_XFAILED);
	bool is_test = !diff_is_outside(pair);
	const bool kinds[KIND_COUNT] = {
		[FAILS_ONLY_A] = fails_a && !fails_b && !pair->error && (pair->b || diff->b->has_all) &&
				 !diff_has_outcome(pair->b, OUTCOME_NOT_RUN),
		[FAILS_ONLY_B] = fails_b && diff_is_worse(diff, pair),
		[FAILS_BOTH] = fails_a && fails_b,
		[SKIPPED_ONLY_A] = skips_a && has_b && !skips_b,
		[SKIPPED_ONLY_B] = skips_b && has_a && !skips_a,
		[XFAILED_ONLY_A] = xfails_a && has_b && !xfails_b,
		[XFAILED_ONLY_B] = xfails_b && has_a && !xfails_a,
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
	bool is_of_a =
		kind == FAILS_ONLY_A || kind == SKIPPED_ONLY_A || kind == XFAILED_ONLY_A || kind == MISSING_FROM_B;
	cJSON *nodeids = json_array_at(parity, KINDS[kind].key);
	struct groups groups = { .key = "reason" };

	ARRAY_EACH(pair, diff->pairs, diff->count) {
		const struct diff_test *test = is_of_a ? pair->a : pair->b;

		if (!test || !is_of_kind(diff, pair, kind))
			continue;
		SCOPED(str) char *reason = reason_of(test, kind);

		json_push_str(nodeids, test->nodeid);
		groups_add(&groups, str_or(reason, "(no reason)"), test->nodeid);
	}
	json_set_int(json_get(parity, "counts"), KINDS[kind].key, cJSON_GetArraySize(nodeids));
	json_set_str(json_object_at(parity, "titles"), KINDS[kind].key, KINDS[kind].title);
	json_set(json_object_at(parity, "groups"), KINDS[kind].key, groups_finish(&groups, BY_NAME));
}

static cJSON *describe_side(const struct diff_test *test)
{
	if (!test)
		return NULL;
	cJSON *side = cJSON_CreateObject();

	json_set_str(side, "nodeid", test->nodeid);
	json_set_str(side, "outcome", outcome_name(test->outcome));
	json_set_str(side, "message", test->message);
	return side;
}

static void add_sides(cJSON *sides, const struct diff *diff)
{
	ARRAY_EACH(pair, diff->pairs, diff->count) {
		cJSON *test = NULL;

		for (enum kind kind = 0; kind < KIND_COUNT; kind++) {
			if (!is_of_kind(diff, pair, kind))
				continue;
			if (!test) {
				test = json_push_object(sides);
				json_set_str(test, "nodeid", diff_nodeid(pair));
				json_set(test, "a", describe_side(pair->a));
				json_set(test, "b", describe_side(pair->b));
			}
			json_push_str(json_array_at(test, "kinds"), KINDS[kind].key);
		}
	}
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
	SCOPED(stored_diff) struct stored_diff stored = { 0 };
	const struct diff *diff = stored_diff_read(&stored, store, a, b, signer);
	cJSON *parity = cJSON_CreateObject();

	json_object_at(parity, "counts");
	name_side(parity, "a", store, a);
	name_side(parity, "b", store, b);
	for (enum kind kind = 0; kind < KIND_COUNT; kind++)
		add_kind(parity, diff, kind);
	add_sides(json_array_at(parity, "sides"), diff);
	diff_conclude(diff, store, parity);
	return parity;
}

/* The entries of `sides`, by the id on either side, since the two may be spelled differently. */
struct sides_index {
	const cJSON **tests; /* The first is NULL, which an unknown id leads to. */
	size_t count;
	struct string_index positions;
};

static void sides_index_drop(struct sides_index *index)
{
	free(index->tests);
	string_index_drop(&index->positions);
}

static void index_sides(struct sides_index *index, const cJSON *sides)
{
	index->tests = xcalloc((size_t)cJSON_GetArraySize(sides) + 1, sizeof(cJSON *));
	JSON_EACH(test, sides) {
		index->tests[++index->count] = test;
		*string_index_at(&index->positions, json_str(test, "nodeid")) = index->count;
		if (json_get(test, "a"))
			*string_index_at(&index->positions, json_str(json_get(test, "a"), "nodeid")) = index->count;
	}
}

static void add_group(cJSON *blocks, const cJSON *group, const struct sides_index *index)
{
	cJSON *table = block_table(block_fold(blocks, "{count} x `{reason}`", group),
				   "Test|In A|Message in A|In B|Message in B");

	JSON_EACH(nodeid, json_get(group, "nodeids")) {
		const cJSON *test = index->tests[string_index_get(&index->positions, nodeid->valuestring)];
		const cJSON *a = json_get(test, "a"), *b = json_get(test, "b");
		SCOPED(str) char *in_a = text_excerpt(json_str(a, "message"));
		SCOPED(str) char *in_b = text_excerpt(json_str(b, "message"));

		table_row(table, "`%s`|%s|`%s`|%s|`%s`", nodeid->valuestring, str_or(json_str(a, "outcome"), "absent"),
			  in_a, str_or(json_str(b, "outcome"), "absent"), in_b);
	}
}

cJSON *parity_outline(const cJSON *parity)
{
	SCOPED(sides_index) struct sides_index index = { 0 };
	cJSON *blocks = cJSON_CreateArray();

	index_sides(&index, json_get(parity, "sides"));
	block_heading(blocks, 1, "Parity");
	block_text(blocks, "A is {a}, and B is {b}. Both have a result for {compared} test%p.", parity);
	JSON_EACH(reason, json_get(parity, "incomplete"))
		block_text(blocks, "{}", reason);
	cJSON *counts = block_table(blocks, "Difference|#Tests");

	ARRAY_EACH(kind, KINDS, KIND_COUNT) {
		table_row(counts, "%s|%d", kind->title, json_count(parity, kind->key));
		if (json_count(parity, kind->key))
			block_heading(blocks, 2, "%s", kind->title);
		JSON_EACH(group, json_get(json_get(parity, "groups"), kind->key))
			add_group(blocks, group, &index);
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
