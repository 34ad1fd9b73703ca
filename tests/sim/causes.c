#include "tests/sim/causes.h"

#include <stdio.h>
#include <string.h>

#include "daemon/core/diagnosis_search.h"
#include "tests/sim/chance.h"

enum { CHANGES = 25, APART = 4, MOST_TRIALS = 200, MOST_TESTS = 30 };
enum plant { SINGLE, PAIR, NONE, FLAKY, POLLUTED, PLANT_COUNT };

struct cluster {
	enum plant plant;
	change_set cure, spoilers;
	double failure_rate;
	int polluter;
	enum stage stage; /* The subsystem of Inductor that is at fault, or none. */
};

static enum trial_result result_of(const struct cluster *cluster, const struct search_step *step)
{
	if (step->changes & cluster->spoilers)
		return chance(0.5) ? TRIAL_RESULT_SKIPPED : TRIAL_RESULT_OTHER_FAILURE;
	if (cluster->plant == POLLUTED)
		return step->from <= cluster->polluter && cluster->polluter < step->to ? TRIAL_RESULT_FAILED
										       : TRIAL_RESULT_PASSED;
	if (cluster->stage && step->stage && (step->stage < STAGE_INDUCTOR || step->stage == cluster->stage))
		return TRIAL_RESULT_PASSED;
	if (cluster->cure && (step->changes & cluster->cure) == cluster->cure)
		return TRIAL_RESULT_PASSED;
	return chance(cluster->failure_rate) ? TRIAL_RESULT_FAILED : TRIAL_RESULT_PASSED;
}

static change_set pick_change(int among, change_set but_not)
{
	change_set change;

	while ((change = change_bit(chance_int(0, among - 1))) & but_not)
		continue;
	return change;
}

/* The planted cure may be any of the changes, so the search gains nothing from trying the likely ones first. */
static struct cluster generate(long number, struct diagnosis_search *search)
{
	struct cluster cluster = { .plant = (enum plant)(number % PLANT_COUNT), .failure_rate = 1 };

	*search = (struct diagnosis_search){ .tests = chance(0.5) ? 1 : chance_int(2, MOST_TESTS),
					     .changes = CHANGES,
					     .may_split = true };
	search->predecessors = chance_int(1, 100);
	search->apart = change_bit(CHANGES) - change_bit(CHANGES - APART);
	search->likely = chance(0.5) ? change_bit(chance_int(1, 3)) - 1 : 0;
	for (int change = 0; change < CHANGES; change++)
		search->keys[change] = change;
	if (cluster.plant == SINGLE)
		cluster.cure = pick_change(CHANGES, 0);
	for (int i = 0; cluster.plant == PAIR && i < 2; i++)
		cluster.cure |= pick_change(CHANGES - APART, cluster.cure);
	if (cluster.plant == FLAKY)
		cluster.failure_rate = chance_int(1, 9) / 10.0;
	if (cluster.plant == NONE && chance(0.3))
		cluster.stage = (enum stage)chance_int(STAGE_PRE_GRAD, STAGE_LOWERINGS);
	cluster.polluter = chance_int(0, search->predecessors - 1);
	cluster.spoilers = chance(0.2) ? pick_change(CHANGES, cluster.cure) : 0;
	return cluster;
}

static struct conclusion run_search(const struct cluster *cluster, struct diagnosis_search *search)
{
	static struct past_trial trials[MOST_TRIALS];
	static char results[MOST_TRIALS][MOST_TESTS];
	bool differs[MOST_TESTS];
	struct conclusion found;

	search->trials = trials;
	while ((found = diagnosis_search_conclude(search, differs)).needs_trial && search->trial_count < MOST_TRIALS) {
		size_t at = search->trial_count++;

		for (int test = 0; test < found.next.count; test++)
			results[at][test] = (char)result_of(cluster, &found.next);
		trials[at] = (struct past_trial){ found.next, results[at] };
	}
	return found;
}

static bool is_found(const struct cluster *cluster, const struct conclusion *found)
{
	static const enum finding truths[] = { FINDING_CHANGE, FINDING_CHANGE, FINDING_UNEXPLAINED, FINDING_FLAKY,
					       FINDING_ORDER };

	return !found->needs_trial && found->finding == truths[cluster->plant] && found->changes == cluster->cure &&
	       found->stage == cluster->stage &&
	       (cluster->plant != POLLUTED || (found->from == cluster->polluter && found->to == found->from + 1));
}

static int ascending(const void *a, const void *b)
{
	return *(const int *)a - *(const int *)b;
}

/*
 * Diagnoses tests that fail at random, at each rate from 10% to 90%. Returns whether, at every rate, fewer than 0.5% of
 * them are wrongly given a cause.
 */
static bool toss_coins(long count)
{
	long most_polluters = 0, most_cures = 0;

	for (int tenths = 1; tenths <= 9; tenths++) {
		long polluters = 0, cures = 0;

		for (long number = 0; number < count; number++) {
			struct diagnosis_search search;

			chance_seed((uint64_t)(tenths * count + number));
			struct cluster cluster = generate(FLAKY, &search);

			cluster.failure_rate = tenths / 10.0;
			search.tests = 1;
			search.predecessors = chance_int(1, 1 << chance_int(0, 12));
			enum finding finding = run_search(&cluster, &search).finding;

			polluters += finding == FINDING_ORDER;
			cures += finding == FINDING_CHANGE;
		}
		most_polluters = polluters > most_polluters ? polluters : most_polluters;
		most_cures = cures > most_cures ? cures : most_cures;
	}
	printf("simulated, %ld coin tosses at each of 9 rates: at the worst rate %ld get a polluter, and %ld a cure\n",
	       count, most_polluters, most_cures);
	return 200 * most_polluters < count && 200 * most_cures < count;
}

bool causes_play(long count)
{
	SCOPED(mem) int *costs = xcalloc((size_t)count, sizeof *costs);
	long false_ones = 0, reliable = 0, found_ones = 0, flaky = 0, seen_flaky = 0;

	for (long number = 0; number < count; number++) {
		struct diagnosis_search search;

		chance_seed((uint64_t)number + 1);
		struct cluster cluster = generate(number, &search);
		struct conclusion found = run_search(&cluster, &search);
		bool is_right = is_found(&cluster, &found),
		     is_reliable = cluster.plant != FLAKY && (cluster.plant != NONE || cluster.stage);
		bool claims_nothing = !found.stage &&
				      (found.finding == FINDING_UNEXPLAINED || found.finding == FINDING_NOT_REPRODUCED);

		false_ones += !is_right && !claims_nothing;
		reliable += is_reliable;
		found_ones += is_reliable && is_right;
		flaky += cluster.plant == FLAKY;
		seen_flaky += cluster.plant == FLAKY && is_right;
		costs[number] = (int)search.trial_count;
	}
	qsort(costs, (size_t)count, sizeof *costs, ascending);
	printf("simulated, %ld planted causes: %ld findings are false; %ld of %ld reliable causes are found, and %ld of %ld flaky "
	       "clusters seen as such; a cluster costs %d processes at the median, and %d at most\n",
	       count, false_ones, found_ones, reliable, seen_flaky, flaky, costs[count / 2], costs[count - 1]);
	return toss_coins(10 * count) && 100 * false_ones < count && 100 * found_ones >= 95 * reliable &&
	       costs[count / 2] <= 16;
}
