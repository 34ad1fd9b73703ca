#include "daemon/report/parity.h"

#include <string.h>

#include "common/index.h"
#include "common/text.h"
#include "daemon/framework/pytest/nodeid.h"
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

struct side {
	char *nodeid, *reason; /* no id if the node has no verdict there */
	enum outcome outcome;
};

struct pairing {
	struct signer *signer;
	struct string_index numbers;
	struct side (*pairs)[2];
	size_t count;
	int side;
};

static bool add_row(void *context, const struct result_row *row)
{
	struct pairing *pairing = context;

	if (!outcome_is_verdict(row->outcome))
		return true;
	/* PyTorch's CI spells ids from test/, and a campaign from the checkout. */
	size_t *number = string_index_at(&pairing->numbers,
					 row->nodeid + (str_starts(row->nodeid, "test/") ? strlen("test/") : 0));

	if (!*number || pairing->pairs[*number - 1][pairing->side].nodeid) {
		(void)ARRAY_PUSH(pairing->pairs, pairing->count);
		*number = pairing->count;
	}
	pairing->pairs[*number - 1][pairing->side] =
		(struct side){ xstrdup(row->nodeid),
			       outcome_is_unresolved(row->outcome) ? signature_of(pairing->signer, row)
			       : row->outcome == OUTCOME_SKIPPED   ? text_first_line(row->message)
								   : NULL,
			       row->outcome };
	return true;
}

/* A node that fails on one side and is skipped on the other is of two kinds. */
static bool is_of_kind(const struct side pair[2], enum kind kind)
{
	bool fails_a = outcome_is_unresolved(pair[0].outcome), fails_b = outcome_is_unresolved(pair[1].outcome);
	bool skips_a = pair[0].outcome == OUTCOME_SKIPPED, skips_b = pair[1].outcome == OUTCOME_SKIPPED;
	const bool kinds[] = { fails_a && !fails_b,
			       fails_b && !fails_a,
			       fails_a && fails_b,
			       skips_a && !skips_b,
			       skips_b && !skips_a,
			       false,
			       false };

	return !pair[0].nodeid ? kind == MISSING_FROM_A : !pair[1].nodeid ? kind == MISSING_FROM_B : kinds[kind];
}

static void add_kind(cJSON *parity, const struct pairing *pairing, enum kind kind)
{
	bool is_of_a = kind == FAILS_ONLY_A || kind == SKIPPED_ONLY_A || kind == MISSING_FROM_B;
	cJSON *nodeids = json_array_at(parity, KINDS[kind][0]);
	struct groups groups = { 0 };

	for (size_t i = 0; i < pairing->count; i++) {
		const struct side *side = &pairing->pairs[i][!is_of_a];

		if (!is_of_kind(pairing->pairs[i], kind))
			continue;
		SCOPED(str) char *file = kind >= MISSING_FROM_A ? nodeid_file(side->nodeid) : NULL;

		json_push_str(nodeids, side->nodeid);
		groups_add(&groups, str_or(file, str_or(side->reason, "(no reason)")),
			   cJSON_CreateString(side->nodeid));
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
	struct pairing pairing = { signer };
	cJSON *parity = cJSON_CreateObject();
	long compared = 0;

	json_object_at(parity, "counts");
	name_side(parity, "a", store, a);
	name_side(parity, "b", store, b);
	store_each_result(store, a, 0, add_row, &pairing);
	pairing.side = 1;
	store_each_result(store, b, 0, add_row, &pairing);
	for (enum kind kind = 0; kind < KIND_COUNT; kind++)
		add_kind(parity, &pairing, kind);
	for (size_t i = 0; i < pairing.count; i++) {
		compared += pairing.pairs[i][0].nodeid && pairing.pairs[i][1].nodeid;
		for (int side = 0; side < 2; side++) {
			free(pairing.pairs[i][side].nodeid);
			free(pairing.pairs[i][side].reason);
		}
	}
	json_set_int(parity, "compared", compared);
	string_index_drop(&pairing.numbers);
	free(pairing.pairs);
	return parity;
}

cJSON *parity_outline(const cJSON *parity)
{
	cJSON *blocks = cJSON_CreateArray();

	block_add_heading(blocks, 1, "Parity");
	block_add(blocks, "text", "A is %s, and B is %s. They have verdicts on %d node%p in common.",
		  json_str(parity, "a"), json_str(parity, "b"), json_int(parity, "compared", 0));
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
