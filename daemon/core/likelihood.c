#include "daemon/core/likelihood.h"

/* Each verdict counts this much beside the one that followed it. */
static const double DECAY = 0.7;
/* The rate of the whole run counts for this many of a test's own verdicts. */
static const double PRIOR_VERDICTS = 0.5;
/* These keep the rate of the whole run above 0, and keep one failure in a small suite from making it high. */
static const double ASSUMED_FAILURES = 0.1, ASSUMED_VERDICTS = 10;
/* How many times likelier a test is to fail if it has to do with a change. This is a guess, and not fitted. */
static const double WEIGHT_OF_CHANGE = 8;
enum { LATELY = 8 };

bool has_failed_lately(const struct track_record *record)
{
	return record->failures & ((1 << LATELY) - 1);
}

static void add_verdicts(struct failure_count *count, const struct track_record *record)
{
	double weight = 1;

	for (int age = 0; age < record->verdicts; age++) {
		count->verdicts += weight;
		count->failures += (record->failures >> age) & 1 ? weight : 0;
		weight *= DECAY;
	}
}

void likelihood_count(struct failure_count *all, const struct track_record *record)
{
	if (!is_known_failure(record))
		add_verdicts(all, record);
}

double likelihood_of(const struct track_record *record, enum relation relation, const struct failure_count *all)
{
	double usual = (all->failures + ASSUMED_FAILURES) / (all->verdicts + ASSUMED_VERDICTS);
	struct failure_count own = { .failures = PRIOR_VERDICTS * usual, .verdicts = PRIOR_VERDICTS };

	if (is_known_failure(record))
		return 0;
	add_verdicts(&own, record);
	return own.failures / own.verdicts * (relation == RELATION_NONE ? 1 : WEIGHT_OF_CHANGE);
}
