#include "daemon/core/domains.h"

#include "common/mem.h"

enum { MOST_HOSTS = 1 << 16 };
enum { WEIGHT_OF_TWO_FAILURES = 3, WEIGHT_THAT_CONVICTS = 9 };

static bool is_host(domain_set set)
{
	return set > -(domain_set)MOST_HOSTS;
}

domain_set domains_of_host(size_t number)
{
	return number < MOST_HOSTS ? -(domain_set)number : 0;
}

/* A job that has so many GPUs that it would read as a host leaves too few for a second job to compare it with. */
domain_set domains_of_gpus(device_set gpus)
{
	return is_host(gpus) ? 0 : gpus;
}

device_set domains_gpus(domain_set set)
{
	return is_host(set) ? 0 : set;
}

domain_set domains_common(domain_set a, domain_set b)
{
	return a == b ? a : domains_gpus(a) & domains_gpus(b);
}

static int count_common(domain_set a, domain_set b)
{
	domain_set common = domains_common(a, b);

	return is_host(common) ? 1 : __builtin_popcountll(common);
}

bool domains_are_better_elsewhere(const struct domain_choice *choice, domain_set avoid)
{
	int own = count_common(choice->own, avoid);

	for (size_t i = 0; own && i < choice->other_count; i++)
		if (count_common(choice->others[i], avoid) < own)
			return true;
	return own && !choice->other_count;
}

/* A test that failed once may just have been unlucky, and one that also passes here speaks for the domain. */
static void note_recovery(const struct known_domain *domain, struct recovery recovery)
{
	int weight = recovery.failures > 1 ? WEIGHT_OF_TWO_FAILURES : 1;

	if (domains_common(domain->set, recovery.passed_in)) {
		domain->evidence->passed_here += WEIGHT_OF_TWO_FAILURES;
		return;
	}
	domain->evidence->passed_elsewhere += weight;
	if (domains_gpus(recovery.failed_in) & ~recovery.passed_in & ~domain->set)
		domain->evidence->shared += weight;
}

/*
 * How far the evidence exceeds what convicts; below 0 if it falls short. Flaky tests raise the bar, whether they
 * recover here or show in the other domains, whose lowest `passed_elsewhere` is `least_of_others`.
 */
static int excess_of(const struct known_domain *domain, struct recovery recovery, int least_of_others)
{
	const struct domain_evidence *evidence = domain->evidence;

	if (!domains_common(domain->set, recovery.failed_in) || domains_common(domain->set, recovery.passed_in))
		return -1;
	return evidence->passed_elsewhere - WEIGHT_THAT_CONVICTS - 2 * (evidence->passed_here + least_of_others);
}

domain_set domains_weigh(const struct known_domain *known, size_t count, struct recovery recovery)
{
	int least_of_others = -1, greatest_excess = 0;
	domain_set faulty = 0;

	ARRAY_EACH(domain, known, count) {
		if (domains_common(domain->set, recovery.failed_in))
			note_recovery(domain, recovery);
		else if (least_of_others < 0 || domain->evidence->passed_elsewhere < least_of_others)
			least_of_others = domain->evidence->passed_elsewhere;
	}
	/* Of a job's GPUs, only those with the most against them are convicted: all, if they have never been apart. */
	ARRAY_EACH(domain, known, count) {
		int excess = excess_of(domain, recovery, least_of_others < 0 ? 0 : least_of_others);

		if (excess >= greatest_excess) {
			faulty = domain->set | (excess == greatest_excess ? faulty : 0);
			greatest_excess = excess;
		}
	}
	/* What counted against several GPUs at once has probably found its cause. */
	for (size_t i = 0; faulty && i < count; i++) {
		known[i].evidence->passed_elsewhere -= known[i].evidence->shared;
		known[i].evidence->shared = 0;
		if (domains_common(known[i].set, faulty))
			*known[i].evidence = (struct domain_evidence){ 0 };
	}
	return faulty;
}
