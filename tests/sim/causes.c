#include "tests/sim/causes.h"

#include <stdio.h>
#include <string.h>

#include "daemon/core/inquiry.h"
#include "tests/sim/chance.h"

enum { CHANGES = 25, APART = 4, MOST_TRIALS = 200, MOST_NODES = 30 };
enum plant { SINGLE, PAIR, NONE, FLAKY, POLLUTED, PLANT_COUNT };

struct cluster {
	enum plant plant;
	change_set cure, spoilers;
	double failure_rate;
	int polluter;
	enum stage stage; /* a subsystem of Inductor, or none */
};

static enum sign sign_of(const struct cluster *cluster, const struct recipe *recipe)
{
	if (recipe->changes & cluster->spoilers)
		return chance(0.5) ? SIGN_SKIPPED : SIGN_OTHER_FAILURE;
	if (cluster->plant == POLLUTED)
		return recipe->from <= cluster->polluter && cluster->polluter < recipe->to ? SIGN_FAILED : SIGN_PASSED;
	if (cluster->stage && recipe->stage && (recipe->stage < STAGE_INDUCTOR || recipe->stage == cluster->stage))
		return SIGN_PASSED;
	if (cluster->cure && (recipe->changes & cluster->cure) == cluster->cure)
		return SIGN_PASSED;
	return chance(cluster->failure_rate) ? SIGN_FAILED : SIGN_PASSED;
}

static change_set pick_change(int among, change_set but_not)
{
	change_set change;

	while ((change = change_bit(chance_int(0, among - 1))) & but_not)
		continue;
	return change;
}

/* The cure is anywhere among the changes, so the signature's hint is of no help. */
static struct cluster invent(long number, struct inquiry *inquiry)
{
	struct cluster cluster = { (enum plant)(number % PLANT_COUNT), .failure_rate = 1 };

	*inquiry =
		(struct inquiry){ chance(0.5) ? 1 : chance_int(2, MOST_NODES), .changes = CHANGES, .may_split = true };
	inquiry->predecessors = chance_int(1, 100);
	inquiry->apart = change_bit(CHANGES) - change_bit(CHANGES - APART);
	inquiry->likely = chance(0.5) ? change_bit(chance_int(1, 3)) - 1 : 0;
	for (int change = 0; change < CHANGES; change++)
		inquiry->keys[change] = change;
	if (cluster.plant == SINGLE)
		cluster.cure = pick_change(CHANGES, 0);
	for (int i = 0; cluster.plant == PAIR && i < 2; i++)
		cluster.cure |= pick_change(CHANGES - APART, cluster.cure);
	if (cluster.plant == FLAKY)
		cluster.failure_rate = chance_int(1, 9) / 10.0;
	if (cluster.plant == NONE && chance(0.3))
		cluster.stage = (enum stage)chance_int(STAGE_PRE_GRAD, STAGE_LOWERINGS);
	cluster.polluter = chance_int(0, inquiry->predecessors - 1);
	cluster.spoilers = chance(0.2) ? pick_change(CHANGES, cluster.cure) : 0;
	return cluster;
}

static struct conclusion inquire(const struct cluster *cluster, struct inquiry *inquiry)
{
	static struct past_trial trials[MOST_TRIALS];
	static char signs[MOST_TRIALS][MOST_NODES];
	bool differs[MOST_NODES];
	struct conclusion found;

	inquiry->trials = trials;
	while ((found = inquiry_conclude(inquiry, differs)).needs_trial && inquiry->trial_count < MOST_TRIALS) {
		size_t at = inquiry->trial_count++;

		for (int node = 0; node < found.next.count; node++)
			signs[at][node] = (char)sign_of(cluster, &found.next);
		trials[at] = (struct past_trial){ found.next, signs[at] };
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

/* Tests that fail at random, at each rate from 10% to 90%. Returns whether under 0.5% are given a cause at each. */
static bool toss_coins(long count)
{
	long most_polluters = 0, most_cures = 0;

	for (int tenths = 1; tenths <= 9; tenths++) {
		long polluters = 0, cures = 0;

		for (long number = 0; number < count; number++) {
			struct inquiry inquiry;

			chance_seed((uint64_t)(tenths * count + number));
			struct cluster cluster = invent(FLAKY, &inquiry);

			cluster.failure_rate = tenths / 10.0;
			inquiry.nodes = 1;
			inquiry.predecessors = chance_int(1, 1 << chance_int(0, 12));
			enum finding finding = inquire(&cluster, &inquiry).finding;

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
		struct inquiry inquiry;

		chance_seed((uint64_t)number + 1);
		struct cluster cluster = invent(number, &inquiry);
		struct conclusion found = inquire(&cluster, &inquiry);
		bool is_right = is_found(&cluster, &found),
		     is_reliable = cluster.plant != FLAKY && (cluster.plant != NONE || cluster.stage);
		bool claims_nothing = !found.stage &&
				      (found.finding == FINDING_UNEXPLAINED || found.finding == FINDING_NOT_REPRODUCED);

		false_ones += !is_right && !claims_nothing;
		reliable += is_reliable;
		found_ones += is_reliable && is_right;
		flaky += cluster.plant == FLAKY;
		seen_flaky += cluster.plant == FLAKY && is_right;
		costs[number] = (int)inquiry.trial_count;
	}
	qsort(costs, (size_t)count, sizeof *costs, ascending);
	printf("simulated, %ld planted causes: %ld findings are false; %ld of %ld reliable causes are found, and %ld of %ld flaky "
	       "clusters seen as such; a cluster costs %d processes at the median, and %d at most\n",
	       count, false_ones, found_ones, reliable, seen_flaky, flaky, costs[count / 2], costs[count - 1]);
	return toss_coins(10 * count) && 100 * false_ones < count && 100 * found_ones >= 95 * reliable &&
	       costs[count / 2] <= 16;
}
