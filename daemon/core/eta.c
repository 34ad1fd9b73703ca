#include "daemon/core/eta.h"

#include "common/mem.h"

/* One slow test raises a mean more than it should, so the range reaches further down than up. */
static const double DEVIATIONS_DOWN = 2.3, DEVIATIONS_UP = 1.645;
/* How many tests' worth of evidence it takes to believe a class over its suite, or a suite over the run. */
static const double CLASS_PRIOR = 3, SUITE_PRIOR = 20;
/* Before the run shows otherwise, suites' paces vary by this much: their variance over their squared mean. */
static const double SUITE_SPREAD = 3, SUITE_SPREAD_PRIOR = 6;
static const double CLASS_SPREAD = 2; /* the same measure for the classes in a suite */
/* Much of a suite's time is fixed, and large suites have quick tests: it grows with this power of its size. */
static const double GROWTH = 0.85, GROWTH_DEVIATION = 0.15;
/* While fewer suites than this have run, and most tests are in others, a forecast would be a guess. */
enum { SUITES_FOR_A_BASIS = 3 };
/* The figures in the project's list of slow tests are from other hardware, so they are uncertain. */
static const double LISTED_DEVIATION = 0.7;
/* Sharing a GPU slows a test by up to the number of jobs. Until that is measured, we assume this power of it. */
static const double USUAL_LEEWAY = 0.3;
static const double SHORTEST = 1e-5;

static void add_sample(struct sample *sample, double seconds)
{
	sample->count++;
	sample->sum += seconds;
	sample->squares += seconds * seconds;
}

int eta_add_group(struct eta *eta, int suite)
{
	while (eta->suite_count <= (size_t)suite)
		(void)ARRAY_PUSH(eta->suites, eta->suite_count);
	ARRAY_PUSH(eta->groups, eta->group_count)->suite = suite;
	return (int)eta->group_count - 1;
}

static void count_open(struct eta *eta, struct eta_group *group, double history, int change)
{
	eta->open += change;
	eta->suites[group->suite].open += change;
	if (history < 0)
		group->open_unknown += change;
	else
		group->open_history += change * history;
}

void eta_add_node(struct eta *eta, int index, double history)
{
	struct eta_group *group = &eta->groups[index];

	count_open(eta, group, history, +1);
	if (history >= 0) {
		add_sample(&group->history, history);
		add_sample(&eta->suites[group->suite].history, history);
	}
}

void eta_close_node(struct eta *eta, int index, double history, double seconds)
{
	struct eta_group *group = &eta->groups[index];
	struct eta_suite *suite = &eta->suites[group->suite];

	count_open(eta, group, history, -1);
	if (seconds < 0)
		return;
	eta->finished++;
	add_sample(&group->seen, seconds);
	add_sample(&suite->seen, seconds);
	if (history >= 0) {
		suite->paired_count++;
		suite->paired_seconds += seconds;
		suite->paired_history += history;
	}
}

void eta_count_listed(struct eta *eta, double seconds, int change)
{
	eta->listed += change;
	eta->listed_seconds += change * seconds;
}

void eta_note_retry(struct eta *eta, double seconds)
{
	eta->retries++;
	eta->retry_seconds += seconds;
}

void eta_forget_retries(struct eta *eta)
{
	eta->retries = eta->retry_seconds = 0;
	eta->retries_since = eta->finished;
}

void eta_drop(struct eta *eta)
{
	free(eta->groups);
	free(eta->suites);
	*eta = (struct eta){ 0 };
}

struct scale {
	double ratio, uncertainty;
};

/* Each suite gets a vote that levels off, since one suite may have changed in a way that the others have not. */
static struct scale scale_of_history(const struct eta *eta)
{
	double votes = 0, log_sum = 0, all_history = 0, all_count = 0;

	for (size_t i = 0; i < eta->suite_count; i++) {
		all_history += eta->suites[i].history.sum;
		all_count += eta->suites[i].history.count;
	}
	for (size_t i = 0; i < eta->suite_count; i++) {
		const struct eta_suite *suite = &eta->suites[i];
		/* Quick tests say little about slow ones, so they count for less. */
		double evidence =
			fmin(suite->paired_count, suite->paired_history * all_count / fmax(all_history, SHORTEST) * 10);
		double vote = evidence / (evidence + SUITE_PRIOR);

		if (suite->paired_count > 0) {
			votes += vote;
			log_sum += vote *
				   log(fmax(suite->paired_seconds, SHORTEST) / fmax(suite->paired_history, SHORTEST));
		}
	}
	return (struct scale){ exp(log_sum / (votes + 0.1)), hypot(0.04, 0.13 / sqrt(votes + 0.1)) };
}

static double suite_scale(const struct eta_suite *suite, double run_scale)
{
	double prior = SUITE_PRIOR * fmax(suite->history.sum / fmax(suite->history.count, 1), SHORTEST);

	return (suite->paired_seconds + run_scale * prior) / (suite->paired_history + prior);
}

/* What is known of a class's or a suite's pace: this run's tests, and the history of its other tests. */
static struct sample evidence(const struct sample *seen, const struct sample *history, double scale)
{
	return (struct sample){ .count = seen->count + history->count,
				.sum = seen->sum + scale * history->sum,
				.squares = seen->squares + scale * scale * history->squares };
}

void eta_close_lone_node(struct eta *eta, int index, double history, double seconds)
{
	const struct eta_group *group = &eta->groups[index];
	const struct eta_suite *suite = &eta->suites[group->suite];
	const struct sample *on_shared_gpu = group->seen.count > 0 ? &group->seen : &suite->seen;
	bool can_compare = seconds >= 0 && (history >= 0 ? suite->paired_count : on_shared_gpu->count) >= CLASS_PRIOR;

	if (can_compare) {
		eta->alone_seconds += seconds;
		eta->alone_expected +=
			history >= 0 ? history * suite_scale(suite, 1) : on_shared_gpu->sum / on_shared_gpu->count;
		eta->finished++;
	}
	eta_close_node(eta, index, history, can_compare ? -1 : seconds);
}

struct estimate {
	double seconds, log_deviation;
};

static void add_estimate(struct forecast *forecast, struct estimate part)
{
	forecast->fast += part.seconds * exp(-DEVIATIONS_DOWN * part.log_deviation);
	forecast->point += part.seconds;
	forecast->conservative += part.seconds * exp(DEVIATIONS_UP * part.log_deviation);
}

/* Sums over suites, each weighted by what its size alone says of its time. */
struct suite_sums {
	double count, weight, weight_squares, seconds, seconds_squares;
};

static void add_suite(struct suite_sums *sums, double nodes, double pace)
{
	double weight = pow(nodes, GROWTH), seconds = nodes * pace;

	sums->count++;
	sums->weight += weight;
	sums->weight_squares += weight * weight;
	sums->seconds += seconds;
	sums->seconds_squares += seconds * seconds / weight;
}

/* Estimates the suites of which nothing is known from the other suites. */
static struct estimate estimate_unseen(const struct eta *eta, double scale, double start_cost, int *nodes)
{
	struct suite_sums known = { 0 }, unseen = { 0 };

	for (size_t i = 0; i < eta->suite_count; i++) {
		const struct eta_suite *suite = &eta->suites[i];
		struct sample pace = evidence(&suite->seen, &suite->history, scale);

		if (pace.count > 0) {
			/* The pace of a few tests is extended only to a limited number of others. */
			add_suite(&known, fmin(suite->open + suite->seen.count + 1e-9, SUITE_PRIOR * pace.count),
				  fmax(pace.sum / pace.count, SHORTEST));
		} else if (suite->open) {
			*nodes += suite->open;
			add_suite(&unseen, suite->open, 0);
		}
	}
	if (!*nodes || known.count == 0 ||
	    (known.count < SUITES_FOR_A_BASIS && unseen.count >= SUITES_FOR_A_BASIS &&
	     *nodes > (eta->open + eta->finished) / 2))
		return (struct estimate){ 0 };
	double rate = known.seconds / known.weight, seen_spread = known.seconds_squares / known.seconds / rate - 1;
	double spread =
		(known.count * seen_spread + SUITE_SPREAD_PRIOR * SUITE_SPREAD) / (known.count + SUITE_SPREAD_PRIOR);
	double of_known = log1p(spread * known.weight_squares / (known.weight * known.weight));
	double of_unseen = log1p(spread * unseen.weight_squares / (unseen.weight * unseen.weight));
	double of_size =
		GROWTH_DEVIATION * log(unseen.weight_squares / unseen.weight / (known.weight_squares / known.weight));
	/* Where imports are slow, a suite's first calls are slow too, which the suites so far may not have shown. */
	double seconds = rate * unseen.weight + unseen.count * start_cost * SUITES_FOR_A_BASIS / (known.count + 1);

	return (struct estimate){ seconds * exp((of_known - of_unseen) / 2),
				  sqrt(of_known + of_unseen + of_size * of_size) };
}

/* Estimates the tests without a history from the other tests of their class and suite. */
static struct estimate estimate_by_suite(const struct eta *eta, double scale, int *nodes)
{
	double seconds = 0, variance = 0;

	for (size_t i = 0; i < eta->group_count; i++) {
		const struct eta_group *group = &eta->groups[i];
		const struct eta_suite *suite = &eta->suites[group->suite];
		struct sample own = evidence(&group->seen, &group->history, scale),
			      all = evidence(&suite->seen, &suite->history, scale);

		if (!group->open_unknown || all.count == 0)
			continue;
		double suite_pace = all.sum / all.count, open = group->open_unknown;
		double pace = (own.sum + CLASS_PRIOR * suite_pace) / (own.count + CLASS_PRIOR);
		double spread = (all.squares - all.sum * suite_pace + 4 * suite_pace * suite_pace) / (all.count + 1);

		*nodes += group->open_unknown;
		seconds += open * pace;
		variance += open * spread + open * suite->open * (spread / all.count + 0.02 * pace * pace);
		variance += CLASS_SPREAD * pow(open * pace, 2) / (own.count + 1);
	}
	return (struct estimate){ seconds, seconds > 0 ? sqrt(log1p(variance / (seconds * seconds))) : 0 };
}

static struct estimate estimate_by_history(const struct eta *eta, struct scale scale, int nodes)
{
	double seconds = 0;

	for (size_t i = 0; i < eta->group_count; i++)
		seconds += fmax(eta->groups[i].open_history, 0) *
			   suite_scale(&eta->suites[eta->groups[i].suite], scale.ratio);
	return (struct estimate){ seconds, hypot(scale.uncertainty, 0.3 / sqrt(nodes + 1.0)) };
}

static struct estimate estimate_overhead(const struct eta *eta, const struct eta_conditions *conditions)
{
	double batches = 0, share = (double)eta->open / (eta->finished - eta->retries_since + SUITE_PRIOR);

	for (size_t i = 0; i < eta->suite_count; i++)
		batches += ceil((double)eta->suites[i].open / (eta->suites[i].isolated ? 1 : conditions->batch_size));
	batches = fmax(0, batches - conditions->slots) + share * eta->retries;
	return (struct estimate){ batches * conditions->start_cost + share * eta->retry_seconds, 0.4 };
}

/* How many tests need a device to themselves, with those that will probably turn out to. */
static double count_alone(const struct eta *eta, const struct eta_conditions *conditions)
{
	double on_shared_gpu = fmax(0, eta->open + eta->listed - conditions->serial - conditions->alone);

	return conditions->alone +
	       on_shared_gpu * eta->voids_on_shared_gpu / (eta->finished + eta->voids_on_shared_gpu + SUITE_PRIOR);
}

/* Takes from `work` what runs with one slot on each shared device, and returns the time that it needs there. */
static struct forecast take_lone_work(const struct eta *eta, const struct eta_conditions *conditions,
				      struct forecast *work)
{
	double open = fmax(eta->open + eta->listed, 1), alone = count_alone(eta, conditions);
	double uncertainty = 1 / (1 + eta->alone_expected / (SUITE_PRIOR * fmax(work->point / open, SHORTEST)));
	double measured = pow((eta->alone_seconds + SHORTEST) / (eta->alone_expected + SHORTEST), 1 - uncertainty);
	double leeway = pow(fmax(conditions->jobs, 1), uncertainty);
	double share = fmin(1, (conditions->serial + alone) / open) * measured / conditions->shared_devices;
	double starts = alone * conditions->start_cost / conditions->shared_devices;
	double rest = fmax(0, 1 - (conditions->serial + conditions->alone) / open);
	/* The fast estimate leaves the starts out, since spares may hide them. */
	struct forecast lone = { .fast = work->fast * share / leeway,
				 .point = work->point * share / pow(leeway, USUAL_LEEWAY) + starts,
				 .conservative = work->conservative * share + 2 * starts };

	work->fast *= rest;
	work->point *= rest;
	work->conservative *= rest;
	return lone;
}

/* Turns the seconds of work in `out` into the time that the run's slots need for it together. */
static void divide_among_slots(const struct eta *eta, const struct eta_conditions *conditions, struct estimate overhead,
			       struct forecast *out)
{
	struct forecast lone =
		conditions->shared_devices ? take_lone_work(eta, conditions, out) : (struct forecast){ 0 };
	double open = fmax(eta->open + eta->listed, 1), to_run = fmax(1 - conditions->pending / open, 1 / open);
	double slots = fmax(1, fmin(conditions->slots, open)),
	       most_slots = fmax(slots, fmin(conditions->most_slots, open));

	out->fast *= to_run;
	out->point *= to_run;
	add_estimate(out, overhead);
	out->fast = fmax(0, out->fast - conditions->already_run) / most_slots + lone.fast;
	out->point = fmax(0, out->point - conditions->already_run) / slots + lone.point;
	out->conservative = fmax(0, out->conservative - conditions->already_run) / slots + lone.conservative;
}

bool eta_forecast(const struct eta *eta, const struct eta_conditions *conditions, struct forecast *out)
{
	struct scale scale = scale_of_history(eta);

	*out = (struct forecast){ .scale = scale.ratio };
	struct estimate parts[4] = { estimate_unseen(eta, scale.ratio, conditions->start_cost, &out->by_others),
				     estimate_by_suite(eta, scale.ratio, &out->by_suite) };

	out->by_history = eta->open - out->by_suite - out->by_others;
	out->by_list = eta->listed;
	if (parts[0].seconds == 0) {
		out->left_out = out->by_others;
		out->by_others = 0;
	}
	/* The listed tests are a basis only if the others, at a second each, would not change much. */
	if (out->left_out && out->left_out > eta->listed_seconds / 2)
		return false;
	parts[3] = (struct estimate){ fmax(eta->listed_seconds, 0), LISTED_DEVIATION };
	parts[2] = estimate_by_history(eta, scale, out->by_history);
	for (size_t i = 0; i < ARRAY_LEN(parts); i++)
		add_estimate(out, (struct estimate){ parts[i].seconds * conditions->repeat, parts[i].log_deviation });
	divide_among_slots(eta, conditions, estimate_overhead(eta, conditions), out);
	out->confidence = out->conservative <= 1.6 * out->fast ? CONFIDENCE_HIGH
			  : out->conservative <= 3 * out->fast ? CONFIDENCE_MEDIUM
							       : CONFIDENCE_LOW;
	return true;
}
