#include "daemon/core/culprit_boundary.h"

#include "common/mem.h"

/* The odds that a conclusion needs. A build is placed with higher ones, since a search places many. */
enum { ODDS_TO_CONCLUDE = 100, ODDS_TO_PLACE = 1000 };

/* The prior probability that a test is flaky on one side of its culprit. Every rate is then equally likely. */
static const double FLAKY_SHARE = 0.1;

enum sample_kind sample_kind_of(const struct culprit_counts *counts)
{
	if (counts->passed + counts->failed >= FEWEST_VERDICTS)
		return !counts->failed ? SAMPLE_PASSES : counts->passed ? SAMPLE_MIXED : SAMPLE_FAILS;
	if (counts->failed_other)
		return SAMPLE_OTHER_FAILURE;
	if (counts->skipped)
		return SAMPLE_SKIPPED;
	return counts->absent ? SAMPLE_ABSENT : SAMPLE_NONE;
}

static bool has_verdicts(const struct sample *sample)
{
	return sample->kind == SAMPLE_PASSES || sample->kind == SAMPLE_FAILS || sample->kind == SAMPLE_MIXED;
}

static struct failure_rate with_sample(struct failure_rate rate, const struct sample *sample)
{
	return (struct failure_rate){ .failures = rate.failures + sample->counts.failed,
				      .runs = rate.runs + sample->counts.failed + sample->counts.passed };
}

/*
 * A revision where the test neither passes nor fails in this way may hide the failure, so after a pass it counts as
 * neither good nor bad. Before any pass it has to serve as good: the test may be new, or newly enabled.
 */
static bool serves_as_good(const struct boundary *so_far, const struct sample *sample)
{
	if (so_far->low_kind == SAMPLE_PASSES)
		return false;
	if (sample->kind == SAMPLE_OTHER_FAILURE)
		return sample->position == 0 || so_far->low_kind == SAMPLE_OTHER_FAILURE;
	return sample->kind == SAMPLE_SKIPPED || sample->kind == SAMPLE_ABSENT;
}

/* A test that was broken, repaired and broken again gets the boundary after its last known pass. */
static struct boundary bisect(const struct sampled_line *line)
{
	const struct failure_rate none = { 0 };
	struct boundary found = { .low = -1, .high = line->length };

	ARRAY_EACH(sample, line->samples, line->count) {
		bool has_high = found.high < line->length;

		if (sample->kind == SAMPLE_PASSES || (!has_high && serves_as_good(&found, sample))) {
			found = (struct boundary){ .low = sample->position,
						   .high = line->length,
						   .low_kind = sample->kind,
						   .before = with_sample(none, sample) };
		} else if (sample->kind == SAMPLE_FAILS && !has_high) {
			found.high = sample->position;
			found.after = with_sample(none, sample);
		}
	}
	return found;
}

/* The logarithm of the probability that a test is flaky and gives these results in their order. */
static double log_if_flaky(struct failure_rate rate)
{
	return log(FLAKY_SHARE) + lgamma(rate.failures + 1) + lgamma(rate.runs - rate.failures + 1) -
	       lgamma(rate.runs + 2);
}

/* The same for a test that may also be reliable, in which case it fails `reliable_failures` times. */
static double log_of_side(struct failure_rate rate, int reliable_failures)
{
	return rate.failures == reliable_failures ? log(1 - FLAKY_SHARE + exp(log_if_flaky(rate))) : log_if_flaky(rate);
}

/* One place for the boundary: between two neighbours among the samples that have verdicts. */
struct split {
	struct boundary boundary;
	double log_weight;
};

struct splits {
	struct split *items;
	int count;
	struct failure_rate all;
};

static void add_split(struct splits *splits, const struct sampled_line *line, struct boundary at)
{
	at.after = (struct failure_rate){ .failures = splits->all.failures - at.before.failures,
					  .runs = splits->all.runs - at.before.runs };
	/* A place where the test began to fail less often is no regression. */
	if (!at.after.failures || (!at.before.runs && !line->outer) ||
	    (at.before.runs && (long)at.before.failures * at.after.runs >= (long)at.after.failures * at.before.runs))
		return;
	/* Every revision is as likely a culprit as any other, so a wide gap weighs more. */
	double log_prior = log((double)(at.high - at.low) / (line->length - 1));

	splits->items[splits->count++] = (struct split){
		.boundary = at,
		.log_weight = log_prior + log_of_side(at.before, 0) + log_of_side(at.after, at.after.runs),
	};
}

/* Inside a merge, the rates that were measured outside count too, and the whole branch may be on either side. */
static void list_splits(struct splits *splits, const struct sampled_line *line)
{
	struct boundary at = { .low = -1, .is_noisy = true };

	if (line->outer) {
		at.before = line->outer->before;
		splits->all = (struct failure_rate){ .failures = at.before.failures + line->outer->after.failures,
						     .runs = at.before.runs + line->outer->after.runs };
	}
	ARRAY_EACH(sample, line->samples, line->count)
		if (has_verdicts(sample))
			splits->all = with_sample(splits->all, sample);
	ARRAY_EACH(sample, line->samples, line->count) {
		if (!has_verdicts(sample))
			continue;
		at.high = sample->position;
		add_split(splits, line, at);
		at.low = sample->position;
		at.low_kind = sample->kind;
		at.before = with_sample(at.before, sample);
	}
	at.high = line->length;
	add_split(splits, line, at);
}

static int first_with_verdicts(const struct sampled_line *line)
{
	ARRAY_EACH(sample, line->samples, line->count)
		if (has_verdicts(sample))
			return sample->position;
	return line->length;
}

static struct boundary weigh(const struct sampled_line *line)
{
	SCOPED(mem) struct split *items = xcalloc((size_t)line->count + 1, sizeof *items);
	struct splits splits = { .items = items };
	const struct split *best = NULL;

	list_splits(&splits, line);
	ARRAY_EACH(split, items, splits.count)
		if (!best || split->log_weight > best->log_weight)
			best = split;
	/* The weights are relative to that of the best split. Inside a merge, one rate is already ruled out. */
	double one_rate = !best ? 1 : line->outer ? 0 : exp(log_if_flaky(splits.all) - best->log_weight);
	double total = 0, agreeing = 0;

	ARRAY_EACH(split, items, splits.count) {
		double weight = exp(split->log_weight - best->log_weight);

		total += weight;
		if ((line->latest <= split->boundary.low) == (line->latest <= best->boundary.low))
			agreeing += weight;
	}
	if (!best || total < ODDS_TO_CONCLUDE * one_rate)
		return (struct boundary){ .low = -1,
					  .high = first_with_verdicts(line),
					  .is_noisy = true,
					  .may_be_one_rate = true,
					  .is_likely_one_rate = total < one_rate };
	struct boundary found = best->boundary;

	found.is_certain = ODDS_TO_CONCLUDE * (total - 1 + one_rate) <= 1;
	found.is_latest_placed = ODDS_TO_PLACE * (total - agreeing + one_rate) <= agreeing;
	return found;
}

struct boundary boundary_find(const struct sampled_line *line)
{
	bool is_noisy = line->outer && line->outer->is_noisy;

	ARRAY_EACH(sample, line->samples, line->count)
		is_noisy |= sample->kind == SAMPLE_MIXED;
	return is_noisy ? weigh(line) : bisect(line);
}

static bool was_tried(const struct sampled_line *line, int position)
{
	ARRAY_EACH(sample, line->samples, line->count)
		if (sample->position == position)
			return true;
	return false;
}

static int untried_near(const struct sampled_line *line, const struct boundary *at, int target)
{
	for (int distance = 0; distance < at->high - at->low; distance++) {
		const int positions[] = { target - distance, target + distance };

		ARRAY_EACH(position, positions, ARRAY_LEN(positions))
			if (*position > at->low && *position < at->high && !was_tried(line, *position))
				return *position;
	}
	return -1;
}

/* The untried positions between `low` and `high`, neither included. */
struct gap {
	int low, high;
};

static struct gap wider(struct gap a, struct gap b)
{
	return b.high - b.low > a.high - a.low ? b : a;
}

/*
 * Takes the samples within the boundary for one run of useless revisions, and bisects for its two edges. If the culprit
 * is beyond neither, it tries a few revisions in between.
 */
static int probe_around(const struct sampled_line *line, const struct boundary *at)
{
	enum { MOST_USELESS = 12 };
	struct gap outer = { 0 }, inner = { 0 };
	int previous = at->low, useless = 0;

	ARRAY_EACH(sample, line->samples, line->count) {
		struct gap gap = { .low = previous, .high = sample->position };

		if (sample->position <= at->low || sample->position >= at->high)
			continue;
		if (useless++)
			inner = wider(inner, gap);
		else
			outer = gap;
		previous = sample->position;
	}
	outer = wider(outer, (struct gap){ .low = previous, .high = at->high });
	if (outer.high - outer.low > 1)
		return (outer.low + outer.high) / 2;
	return inner.high - inner.low > 1 && useless < MOST_USELESS ? (inner.low + inner.high) / 2 : -1;
}

int boundary_next_probe(const struct sampled_line *line, const struct boundary *at)
{
	/* A broken build is usually repaired at once. A skip or another failure usually lasts. */
	enum { MOST_NEIGHBOURS = 2 };
	int useless = 0;
	bool is_lasting = false;

	ARRAY_EACH(sample, line->samples, line->count) {
		if (sample->position > at->low && sample->position < at->high) {
			useless++;
			is_lasting |= sample->kind != SAMPLE_NONE;
		}
	}
	if (is_lasting || useless > MOST_NEIGHBOURS)
		return probe_around(line, at);
	if (at->high == line->length)
		return untried_near(line, at, line->length - 1);
	/* The start of a merged branch is most likely good, so it is built only when a control needs it. */
	return untried_near(line, at, at->low < 0 && !line->outer ? 0 : (at->low + at->high) / 2);
}
