#include "tests/sim/culprits.h"

#include "daemon/core/culprit_search.h"
#include "tests/sim/chance.h"

enum { MOST_COMMITS = 500, MOST_CULPRITS = 5, MOST_TESTS = 40 };

struct planted_test {
	int culprit;          /* It is 0 if the test is only flaky. */
	double before, after; /* Its rates of failure before the culprit, and from it on. */
};

struct history {
	int commits; /* The good end is revision 0, and the bad end is this one. */
	bool is_unbuildable[MOST_COMMITS + 1];
	struct planted_test tests[MOST_TESTS];
	int test_count;
};

struct figures {
	long named, wrong, ranges, reliable, found, noisy, noisy_found, flaky, seen_flaky;
	long builds, ideal, runs, tests, broken_rules;
	double sum_of_ratios;
};

static double some_rate(void)
{
	return chance_int(5, 90) / 100.0;
}

/* One culprit in five has only one test, which is flaky either before it or after it. */
static void plant_culprit(struct history *history)
{
	struct planted_test test = { .culprit = chance_int(1, history->commits), .after = 1 };
	int count = 1;

	if (chance(0.1))
		test.before = chance_int(5, 50) / 100.0;
	else if (chance(1.0 / 9))
		test.after = chance_int(20, 90) / 100.0;
	else
		count = chance_int(1, 6);
	while (count--)
		history->tests[history->test_count++] = test;
}

/* Both ends build, since a night has run on each. */
static struct history generate(void)
{
	struct history history = { .commits = chance_int(2, MOST_COMMITS) };

	for (int revision = 1; revision < history.commits; revision++)
		history.is_unbuildable[revision] = chance(0.1);
	for (int left = chance_int(1, MOST_CULPRITS); left > 0; left--)
		plant_culprit(&history);
	for (int left = chance_int(0, 8); left > 0; left--) {
		double rate = some_rate();

		history.tests[history.test_count++] = (struct planted_test){ .before = rate, .after = rate };
	}
	return history;
}

/* Both ends, and the distinct revisions on the culprits' paths of binary search if every revision built. */
static int ideal_builds(const struct history *history)
{
	bool is_counted[MOST_COMMITS + 1] = { 0 };
	int builds = 2;

	ARRAY_EACH(test, history->tests, history->test_count) {
		for (int low = 0, high = history->commits; test->culprit && high - low > 1;) {
			int middle = (low + high) / 2;

			builds += !is_counted[middle];
			is_counted[middle] = true;
			*(middle < test->culprit ? &low : &high) = middle;
		}
	}
	return builds;
}

static void run_tests(const struct history *history, const struct culprit_step *step, struct culprit_counts *counts)
{
	ARRAY_EACH(number, step->tests, step->test_count) {
		const struct planted_test *test = &history->tests[*number];

		for (int run = 0; run < step->repeats; run++) {
			if (chance(step->revision < test->culprit ? test->before : test->after))
				counts[*number].failed++;
			else
				counts[*number].passed++;
		}
	}
}

static struct culprit_conclusion run_search(const struct history *history, struct figures *figures, int *build_count)
{
	static const struct culprit_revision revisions[MOST_COMMITS + 1];
	static struct culprit_build builds[MOST_COMMITS + 1];
	static struct culprit_counts counts[MOST_COMMITS + 1][MOST_TESTS];
	bool is_built[MOST_COMMITS + 1] = { 0 };
	struct culprit_test tests[MOST_TESTS];
	struct culprit_search search = { .revisions = revisions,
					 .revision_count = history->commits + 1,
					 .tests = tests,
					 .test_count = history->test_count,
					 .builds = builds };

	for (int test = 0; test < history->test_count; test++)
		tests[test] = (struct culprit_test){ .bad = history->commits };
	for (;;) {
		struct culprit_conclusion found = culprit_search_conclude(&search);
		int revision = found.next.revision;
		bool builds_again = found.next.action == CULPRIT_BUILD && is_built[revision];

		figures->broken_rules += builds_again;
		*build_count = search.build_count;
		if (found.next.action == CULPRIT_DONE || builds_again)
			return found;
		if (found.next.action == CULPRIT_BUILD) {
			is_built[revision] = true;
			memset(counts[revision], 0, sizeof counts[revision]);
			builds[search.build_count++] =
				(struct culprit_build){ .revision = revision,
							.has_failed = history->is_unbuildable[revision],
							.alone = counts[revision] };
		} else {
			figures->broken_rules += revision != builds[search.build_count - 1].revision ||
						 history->is_unbuildable[revision];
			figures->runs += (long)found.next.test_count * found.next.repeats;
			run_tests(history, &found.next, counts[revision]);
		}
		culprit_conclusion_drop(&found);
	}
}

static bool contains(const struct culprit *culprit, int revision)
{
	return culprit->revisions[0] <= revision && revision <= culprit->revisions[culprit->revision_count - 1];
}

static bool is_narrowest(const struct history *history, const struct culprit *culprit)
{
	for (int i = 0; i < culprit->revision_count - 1; i++)
		if (!history->is_unbuildable[culprit->revisions[i]])
			return false;
	return true;
}

static bool is_found(const struct history *history, const struct culprit_conclusion *found, int test)
{
	const struct culprit_verdict *verdict = &found->verdicts[test];

	return verdict->finding == CULPRIT_FOUND &&
	       contains(&found->culprits[verdict->culprit], history->tests[test].culprit) &&
	       is_narrowest(history, &found->culprits[verdict->culprit]);
}

/* A named culprit is wrong if any one of its tests does not belong to it. A planted one is found only with all. */
static void score(const struct history *history, const struct culprit_conclusion *found, struct figures *figures)
{
	ARRAY_EACH(culprit, found->culprits, found->culprit_count) {
		bool is_wrong = false;

		ARRAY_EACH(test, culprit->tests, culprit->test_count) {
			is_wrong |= !contains(culprit, history->tests[*test].culprit);
			figures->broken_rules += found->verdicts[*test].at_culprit.failed < 2 ||
						 found->verdicts[*test].at_parent.passed < 2;
		}
		figures->named++;
		figures->wrong += is_wrong;
		figures->ranges += culprit->revision_count > 1;
	}
	for (int first = 0, end; first < history->test_count; first = end) {
		const struct planted_test *test = &history->tests[first];
		bool has_all = is_found(history, found, first), is_reliable = test->before == 0 && test->after == 1;

		for (end = first + 1; is_reliable && end < history->test_count; end++) {
			const struct planted_test *next = &history->tests[end];

			if (next->culprit != test->culprit || next->before > 0 || next->after < 1)
				break;
			has_all &= is_found(history, found, end);
		}
		if (is_reliable) {
			figures->reliable++;
			figures->found += has_all;
		} else if (test->culprit) {
			figures->noisy++;
			figures->noisy_found += has_all;
		} else {
			figures->flaky++;
			figures->seen_flaky += found->verdicts[first].finding == CULPRIT_FLAKY;
		}
	}
}

bool culprits_play(long count)
{
	struct figures sum = { 0 };

	for (long number = 1; number <= count; number++) {
		chance_seed((uint64_t)number);
		struct history history = generate();
		int builds = 0, ideal = ideal_builds(&history);
		SCOPED(culprit_conclusion) struct culprit_conclusion found = run_search(&history, &sum, &builds);

		score(&history, &found, &sum);
		sum.builds += builds;
		sum.ideal += ideal;
		sum.sum_of_ratios += (double)builds / ideal;
		sum.tests += history.test_count;
	}
	double ranges = (double)count, ratio = sum.sum_of_ratios / ranges;

	printf("simulated, %ld ranges of commits: %ld of %ld named culprits are wrong, and %ld are ranges; %ld of %ld reliable "
	       "culprits are found, and %ld of %ld whose only test is flaky; %ld of %ld flaky tests without a culprit are seen "
	       "as such\n",
	       count, sum.wrong, sum.named, sum.ranges, sum.found, sum.reliable, sum.noisy_found, sum.noisy,
	       sum.seen_flaky, sum.flaky);
	printf("a search takes %.1f builds where the ideal is %.1f, on average %.2f times as many, and %.0f runs of a test\n",
	       (double)sum.builds / ranges, (double)sum.ideal / ranges, ratio, (double)sum.runs / (double)sum.tests);
	if (sum.broken_rules)
		printf("%ld times a revision was built twice, a test ran on no build, or a culprit had no control\n",
		       sum.broken_rules);
	return !sum.broken_rules && 100 * sum.wrong < sum.named && 100 * sum.found >= 97 * sum.reliable && ratio <= 1.2;
}
