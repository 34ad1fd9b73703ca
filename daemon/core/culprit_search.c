#include "daemon/core/culprit_search.h"

#include "common/mem.h"
#include "daemon/core/culprit_boundary.h"
#include "daemon/core/culprit_progress.h"

/* All the tests that need runs of one kind share a step, with as many repeats as each of them needs. */
static bool ask_for_runs(const struct culprit_index *index, const struct test_progress *tests, bool after_predecessors,
			 struct culprit_step *step)
{
	for (int test = 0; test < index->search->test_count; test++) {
		if (!tests[test].runs || tests[test].runs_after_predecessors != after_predecessors)
			continue;
		if (!step->test_count || tests[test].runs < step->repeats)
			step->repeats = tests[test].runs;
		*ARRAY_PUSH(step->tests, step->test_count) = test;
		step->action = CULPRIT_RUN;
		step->revision = index->latest->revision;
		step->after_predecessors = after_predecessors;
	}
	return step->test_count;
}

/*
 * The newest of several ends comes first, since a pass at a newer good end makes an older one needless. Then the widest
 * range is halved, since that build is the likeliest to lie within the ranges of other tests too.
 */
static bool builds_sooner(const struct test_progress *a, const struct test_progress *b)
{
	if (a->purpose != b->purpose)
		return a->purpose < b->purpose;
	if (a->purpose > FOR_GOOD_END && a->width != b->width)
		return a->width > b->width;
	return a->revision_to_build > b->revision_to_build;
}

static struct culprit_step next_step(const struct culprit_index *index, const struct test_progress *tests)
{
	struct culprit_step step = { .action = CULPRIT_DONE, .revision = -1 };
	const struct test_progress *first = NULL;

	if (ask_for_runs(index, tests, false, &step) || ask_for_runs(index, tests, true, &step))
		return step;
	ARRAY_EACH(test, tests, index->search->test_count) {
		if (test->merge_to_list >= 0)
			return (struct culprit_step){ .action = CULPRIT_LIST_MERGE, .revision = test->merge_to_list };
		if (test->revision_to_build >= 0 && (!first || builds_sooner(test, first)))
			first = test;
	}
	return first ? (struct culprit_step){ .action = CULPRIT_BUILD, .revision = first->revision_to_build } : step;
}

/* Tests that ask for the same revision are assumed to have the same culprit. */
static int estimate_builds(const struct culprit_search *search, const struct test_progress *tests)
{
	SCOPED(mem) int *most = xcalloc((size_t)search->revision_count + 1, sizeof *most);
	int sum = 0;

	ARRAY_EACH(test, tests, search->test_count) {
		if (test->revision_to_build >= 0 && test->builds_left > most[test->revision_to_build]) {
			sum += test->builds_left - most[test->revision_to_build];
			most[test->revision_to_build] = test->builds_left;
		}
	}
	return sum;
}

static int revision_at(const struct test_progress *test, int position)
{
	return test->line ? test->line[position] : position;
}

/* Culprits are ordered by where they entered the first-parent line. Tests that compare equal have the same one. */
static int compare_culprits(const struct test_progress *a, const struct test_progress *b)
{
	int order = COMPARE(a->merge < 0 ? a->high : a->merge, b->merge < 0 ? b->high : b->merge);

	if (!order)
		order = COMPARE(revision_at(a, a->high), revision_at(b, b->high));
	return order ? order : COMPARE(revision_at(a, a->low), revision_at(b, b->low));
}

static int by_culprit_and_test(const void *left, const void *right)
{
	const struct test_progress *a = *(const struct test_progress *const *)left;
	const struct test_progress *b = *(const struct test_progress *const *)right;
	int order = compare_culprits(a, b);

	return order ? order : COMPARE(a, b);
}

static struct culprit culprit_of(const struct test_progress *test)
{
	struct culprit culprit = { .parent = revision_at(test, test->low), .merge = test->merge };

	for (int position = test->low + 1; position <= test->high; position++)
		*ARRAY_PUSH(culprit.revisions, culprit.revision_count) = revision_at(test, position);
	return culprit;
}

static void group_by_culprit(struct culprit_conclusion *out, const struct test_progress *tests, int test_count)
{
	SCOPED(mem) const struct test_progress **found = xcalloc((size_t)test_count + 1, sizeof(void *));
	size_t count = 0;

	ARRAY_EACH(test, tests, test_count)
		if (test->verdict.finding == CULPRIT_FOUND)
			found[count++] = test;
	qsort((void *)found, count, sizeof(void *), by_culprit_and_test);
	for (size_t i = 0; i < count; i++) {
		int test = (int)(found[i] - tests);

		if (!i || compare_culprits(found[i - 1], found[i]))
			*ARRAY_PUSH(out->culprits, out->culprit_count) = culprit_of(found[i]);
		struct culprit *culprit = &out->culprits[out->culprit_count - 1];

		*ARRAY_PUSH(culprit->tests, culprit->test_count) = test;
		out->verdicts[test].culprit = out->culprit_count - 1;
	}
}

static enum sample_kind kind_on(const struct culprit_build *build, int test, bool after_predecessors)
{
	const struct culprit_counts *counts = after_predecessors ? build->after_predecessors : build->alone;

	return counts ? sample_kind_of(&counts[test]) : SAMPLE_NONE;
}

/* The results of a flaky test differ by chance, so it speaks neither for nor against. */
static bool is_build_unused(const struct culprit_index *index, const struct culprit_verdict *verdicts)
{
	bool has_compared = false;

	for (int test = 0; test < index->search->test_count; test++) {
		const struct culprit_build *good = index->build_of[index->search->tests[test].good];
		const struct culprit_build *bad = index->build_of[index->search->tests[test].bad];

		if (verdicts[test].finding == CULPRIT_FOUND)
			return false;
		if (!good || !bad || verdicts[test].finding == CULPRIT_FLAKY)
			continue;
		enum sample_kind at_good = kind_on(good, test, verdicts[test].after_predecessors);
		enum sample_kind at_bad = kind_on(bad, test, verdicts[test].after_predecessors);

		if (at_good == SAMPLE_NONE || at_bad == SAMPLE_NONE)
			continue;
		if (at_good != at_bad || !good->fingerprint || !bad->fingerprint ||
		    strcmp(good->fingerprint, bad->fingerprint) != 0)
			return false;
		has_compared = true;
	}
	return has_compared;
}

struct culprit_conclusion culprit_search_conclude(const struct culprit_search *search)
{
	SCOPED(culprit_index) struct culprit_index index = culprit_index_of(search);
	SCOPED(mem) struct test_progress *tests = xcalloc((size_t)search->test_count + 1, sizeof *tests);
	struct culprit_conclusion out = { .verdicts = xcalloc((size_t)search->test_count + 1, sizeof *out.verdicts) };

	for (int test = 0; test < search->test_count; test++) {
		tests[test] = culprit_test_progress(&index, test);
		out.verdicts[test] = tests[test].verdict;
	}
	out.next = next_step(&index, tests);
	out.builds_left = estimate_builds(search, tests);
	group_by_culprit(&out, tests, search->test_count);
	if (out.next.action == CULPRIT_DONE) {
		out.build_is_unused = is_build_unused(&index, out.verdicts);
		out.no_end_builds = search->build_count && !index.has_built;
	}
	return out;
}

void culprit_conclusion_drop(struct culprit_conclusion *conclusion)
{
	ARRAY_EACH(culprit, conclusion->culprits, conclusion->culprit_count) {
		free(culprit->revisions);
		free(culprit->tests);
	}
	free(conclusion->culprits);
	free(conclusion->verdicts);
	free(conclusion->next.tests);
	*conclusion = (struct culprit_conclusion){ 0 };
}
