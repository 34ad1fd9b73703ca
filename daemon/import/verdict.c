/* From imported attempts to one verdict for each node. */
#include <string.h>

#include "common/text.h"
#include "daemon/import/import.h"
#include "proto/limits.h"

static int compare_orders(size_t a, size_t b)
{
	return (a > b) - (a < b);
}

static int compare_origins(const struct imported_attempt *left, const struct imported_attempt *right)
{
	int order = strcmp(str_or(left->host, ""), str_or(right->host, ""));

	return order ? order : strcmp(str_or(left->platform, ""), str_or(right->platform, ""));
}

static int by_node(const void *a, const void *b)
{
	const struct imported_attempt *left = a, *right = b;
	int order = strcmp(left->nodeid, right->nodeid);

	return order ? order : compare_orders(left->order, right->order);
}

static int by_origin(const void *a, const void *b)
{
	int order = compare_origins(a, b);

	return order ? order : by_node(a, b);
}

static int by_first_attempt(const void *a, const void *b)
{
	return compare_orders(((const struct imported_node *)a)->order, ((const struct imported_node *)b)->order);
}

/* An attempt that does not say where it ran is taken to have run where all the others did. */
static void sort_by_origin(struct imported_attempt *attempts, size_t count)
{
	const char *host = NULL, *platform = NULL;
	bool one_host = true, one_platform = true;

	for (size_t i = 0; i < count; i++) {
		one_host &= !host || str_equal(host, str_or(attempts[i].host, host));
		one_platform &= !platform || str_equal(platform, str_or(attempts[i].platform, platform));
		host = str_or(host, attempts[i].host);
		platform = str_or(platform, attempts[i].platform);
	}
	for (size_t i = 0; i < count; i++) {
		attempts[i].host = one_host ? host : attempts[i].host;
		attempts[i].platform = one_platform ? platform : attempts[i].platform;
	}
	if (!one_host || !one_platform)
		qsort(attempts, count, sizeof *attempts, by_origin);
}

/* As in a campaign: the last attempt stands, except that a skip or a miss clears no failure. */
static struct decision decide_on_one_host(const struct imported *imported, size_t first, size_t end)
{
	struct decision decision = { 0 };
	bool failed_before = false;

	for (size_t i = first; i < end; i++) {
		const struct imported_attempt *attempt = &imported->attempts[i];
		bool proves_nothing = attempt->outcome == OUTCOME_SKIPPED || attempt->outcome == OUTCOME_MISSED;

		if (!attempt->inner && outcome_is_verdict(attempt->outcome) && !(proves_nothing && decision.is_verdict))
			decision = (struct decision){ true, failed_before && attempt->outcome == OUTCOME_PASSED,
						      attempt->outcome, (long)i };
		failed_before |= outcome_is_failure(attempt->outcome);
	}
	return decision;
}

static int weight(const struct decision *decision)
{
	if (!decision->is_verdict)
		return 0;
	if (outcome_is_unresolved(decision->outcome))
		return 5 + outcome_is_failure(decision->outcome);
	return decision->outcome == OUTCOME_PASSED ? 3 + decision->flaky : 1 + (decision->outcome == OUTCOME_XFAILED);
}

char *import_origin(const struct imported_attempt *attempt)
{
	if (attempt->host && attempt->platform)
		return xasprintf("%s (%s)", attempt->host, attempt->platform);
	return xstrdup(str_or(attempt->host, attempt->platform));
}

static void note_disagreement(struct imported *imported, const struct decision *verdict, long pass)
{
	const struct imported_attempt *worst = &imported->attempts[verdict->attempt];
	SCOPED(str) char *bad = import_origin(worst);
	SCOPED(str) char *good = import_origin(&imported->attempts[pass]);

	import_note_unused(imported, xasprintf("%.300s: %s on %.200s, which its pass on %.200s does not clear",
					       worst->nodeid, outcome_name(verdict->outcome),
					       str_or(bad, "an unnamed host"), str_or(good, "an unnamed host")));
}

static bool is_only_disabled(const struct imported_attempt *attempts, size_t count)
{
	while (count && attempts[count - 1].outcome == OUTCOME_EXCLUDED)
		count--;
	return !count;
}

/* Results of different hosts are not retries of each other: each host has its verdict, and the worst stands. */
static struct decision decide(struct imported *imported, const struct imported_node *node)
{
	const struct imported_attempt *attempts = imported->attempts;
	struct decision worst = { 0 };
	long pass = -1;

	if (is_only_disabled(attempts + node->first, node->count))
		return (struct decision){ true, false, OUTCOME_EXCLUDED, (long)node->first };
	sort_by_origin(imported->attempts + node->first, node->count);
	for (size_t first = node->first, end = first; first < node->first + node->count; first = end) {
		while (end < node->first + node->count && !compare_origins(&attempts[first], &attempts[end]))
			end++;
		struct decision decision = decide_on_one_host(imported, first, end);

		if (decision.is_verdict && decision.outcome == OUTCOME_PASSED)
			pass = decision.attempt;
		if (weight(&decision) > weight(&worst))
			worst = decision;
		if (!decision.is_verdict)
			import_note_unused(imported,
					   xasprintf("%.300s began, but nothing says how it ended", node->nodeid));
	}
	if (pass >= 0 && outcome_is_unresolved(worst.outcome))
		note_disagreement(imported, &worst, pass);
	return worst;
}

void import_conclude(struct imported *imported)
{
	if (!imported->attempt_count)
		return;
	qsort(imported->attempts, imported->attempt_count, sizeof *imported->attempts, by_node);
	for (size_t first = 0, end = 0; first < imported->attempt_count; first = end) {
		struct imported_node node = { imported->attempts[first].nodeid, first,
					      .order = imported->attempts[first].order };

		while (end < imported->attempt_count && str_equal(imported->attempts[end].nodeid, node.nodeid))
			end++;
		node.count = end - first;
		if (strlen(node.nodeid) <= MAX_NODEID_BYTES)
			node.verdict = decide(imported, &node);
		else
			import_note_unused(imported, xasprintf("%.300s... is longer than the limit of %d bytes",
							       node.nodeid, MAX_NODEID_BYTES));
		*ARRAY_PUSH(imported->nodes, imported->node_count) = node;
	}
	qsort(imported->nodes, imported->node_count, sizeof *imported->nodes, by_first_attempt);
}
