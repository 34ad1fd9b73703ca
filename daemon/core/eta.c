#include "daemon/core/eta.h"

#include "common/mem.h"

/* How a part of the forecast widens the range. */
struct reach {
	double down, up; /* in standard deviations of the logarithm */
};

/* One slow test raises a mean more than it should, so a guess from other tests reaches further down than up. */
static const struct reach GUESSED = { .down = 2.3, .up = 1.645 };
static const struct reach MEASURED = { .down = 1.5, .up = 1.6 };
/* How much the cost of one process's start differs from the next, and that of all later ones from the earlier ones. */
static const double START_DEVIATION = 0.3, START_DRIFT = 0.12, UNKNOWN_START_DEVIATION = 0.4;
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

/* Takes the duration out again if `change` is -1. */
static void count_sample(struct sample *sample, double seconds, int change)
{
	sample->count += change;
	sample->sum += change * seconds;
	sample->squares += change * seconds * seconds;
}

static bool is_scaled(struct eta_prior prior)
{
	return prior.source < ETA_SCALED_SOURCES;
}

void eta_add_suite(struct eta *eta, enum eta_process process)
{
	for (int source = 0; source < ETA_SCALED_SOURCES; source++) {
		size_t count = eta->suite_count;

		(void)ARRAY_PUSH(eta->priors[source], count);
	}
	ARRAY_PUSH(eta->suites, eta->suite_count)->process = process;
}

int eta_add_class(struct eta *eta)
{
	ARRAY_PUSH(eta->groups, eta->group_count)->suite = (int)eta->suite_count - 1;
	return (int)eta->group_count - 1;
}

static void count_open(struct eta *eta, struct eta_group *group, struct eta_prior prior, int change)
{
	if (prior.source == ETA_LISTED) {
		eta->listed += change;
		eta->listed_seconds += change * (double)prior.seconds;
		return;
	}
	eta->open += change;
	eta->suites[group->suite].open += change;
	if (is_scaled(prior))
		count_sample(&eta->priors[prior.source][group->suite].open, prior.seconds, change);
	else
		group->open_unknown += change;
}

void eta_add_test(struct eta *eta, int index, struct eta_prior prior)
{
	struct eta_group *group = &eta->groups[index];

	count_open(eta, group, prior, +1);
	if (is_scaled(prior)) {
		count_sample(&group->priors[prior.source], prior.seconds, +1);
		count_sample(&eta->suites[group->suite].priors[prior.source], prior.seconds, +1);
	}
}

void eta_close_test(struct eta *eta, int index, struct eta_prior prior, double seconds)
{
	struct eta_group *group = &eta->groups[index];

	count_open(eta, group, prior, -1);
	if (seconds < 0 || prior.source == ETA_LISTED)
		return;
	eta->finished++;
	count_sample(&group->seen, seconds, +1);
	count_sample(&eta->suites[group->suite].seen, seconds, +1);
	if (is_scaled(prior)) {
		struct file_priors *file = &eta->priors[prior.source][group->suite];

		count_sample(&file->finished, prior.seconds, +1);
		file->actual += seconds;
	}
}

/* What the test would have taken on a shared device, going by the others that did. Below 0 if too few have. */
static double seconds_if_shared(const struct eta *eta, const struct eta_group *group, struct eta_prior prior)
{
	const struct sample *seen = group->seen.count > 0 ? &group->seen : &eta->suites[group->suite].seen;

	if (prior.source == ETA_LISTED)
		return -1;
	if (prior.source == ETA_UNKNOWN)
		return seen->count >= CLASS_PRIOR ? seen->sum / seen->count : -1;
	const struct file_priors *file = &eta->priors[prior.source][group->suite];
	double doubt = fmax(prior.seconds, SHORTEST);

	if (file->finished.count < CLASS_PRIOR)
		return -1;
	return prior.seconds * (file->actual + doubt) / (file->finished.sum + doubt);
}

void eta_close_lone_test(struct eta *eta, int index, struct eta_prior prior, double seconds)
{
	double if_shared = seconds_if_shared(eta, &eta->groups[index], prior);
	bool can_compare = seconds >= 0 && if_shared >= 0;

	if (can_compare) {
		eta->alone_seconds += seconds;
		eta->alone_expected += if_shared;
		eta->finished++;
	}
	eta_close_test(eta, index, prior, can_compare ? -1 : seconds);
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
	for (int source = 0; source < ETA_SCALED_SOURCES; source++)
		free(eta->priors[source]);
	*eta = (struct eta){ 0 };
}

/* What is known of a class's or a suite's pace: this run's tests, and the priors of its other tests. */
static struct sample evidence(const struct sample *seen, const struct sample *priors, const double *scales)
{
	struct sample all = *seen;

	for (int source = 0; source < ETA_SCALED_SOURCES; source++) {
		all.count += priors[source].count;
		all.sum += scales[source] * priors[source].sum;
		all.squares += scales[source] * scales[source] * priors[source].squares;
	}
	return all;
}

static double add_errors(double a, double b, double correlation)
{
	return sqrt(a * a + b * b + 2 * correlation * fabs(a * b));
}

/* `correlation` is that of the part's error with the error of what the forecast has so far. */
static void add_estimate(struct forecast *forecast, struct estimate part, struct reach reach, double correlation)
{
	double down = add_errors(forecast->point - forecast->fast,
				 part.seconds * expm1(-reach.down * part.log_deviation), correlation);
	double up = add_errors(forecast->conservative - forecast->point,
			       part.seconds * expm1(reach.up * part.log_deviation), correlation);

	forecast->point += part.seconds;
	forecast->fast = fmax(0, forecast->point - down);
	forecast->conservative = forecast->point + up;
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
static struct estimate estimate_unseen(const struct eta *eta, const double *scales, double start_cost, int *nodes)
{
	struct suite_sums known = { 0 }, unseen = { 0 };
	double new_processes = 0;

	for (size_t i = 0; i < eta->suite_count; i++) {
		const struct eta_suite *suite = &eta->suites[i];
		struct sample pace = evidence(&suite->seen, suite->priors, scales);

		if (pace.count > 0) {
			/* The pace of a few tests is extended only to a limited number of others. */
			add_suite(&known, fmin(suite->open + suite->seen.count + 1e-9, SUITE_PRIOR * pace.count),
				  fmax(pace.sum / pace.count, SHORTEST));
		} else if (suite->open) {
			*nodes += suite->open;
			add_suite(&unseen, suite->open, 0);
			new_processes += suite->process != ETA_PROCESS_PER_SESSION;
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
	double seconds = rate * unseen.weight + new_processes * start_cost * SUITES_FOR_A_BASIS / (known.count + 1);

	return (struct estimate){ seconds * exp((of_known - of_unseen) / 2),
				  sqrt(of_known + of_unseen + of_size * of_size) };
}

/* Estimates the tests without a prior from the other tests of their class and suite. */
static struct estimate estimate_by_suite(const struct eta *eta, const double *scales, int *nodes)
{
	double seconds = 0, variance = 0;

	for (size_t i = 0; i < eta->group_count; i++) {
		const struct eta_group *group = &eta->groups[i];
		const struct eta_suite *suite = &eta->suites[group->suite];
		struct sample own = evidence(&group->seen, group->priors, scales),
			      all = evidence(&suite->seen, suite->priors, scales);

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

static struct estimate estimate_starts(const struct eta *eta, const struct eta_conditions *conditions)
{
	double batches = 0, has_session = 0;

	ARRAY_EACH(suite, eta->suites, eta->suite_count) {
		if (suite->process == ETA_PROCESS_PER_TEST)
			batches += suite->open;
		else if (suite->process == ETA_PROCESS_PER_SUITE)
			batches += ceil((double)suite->open / conditions->batch_size);
		else if (suite->open)
			has_session = 1;
	}
	batches = fmax(0, batches + has_session - conditions->slots);
	return (struct estimate){
		batches * conditions->start_cost + eta->open * conditions->repeat * conditions->test_cost,
		hypot(START_DRIFT, START_DEVIATION * sqrt(1 / fmax(conditions->starts, 1) + 1 / fmax(batches, 1))),
	};
}

/* Failures come in clusters, so the retries to come are between those for each test and those for each suite so far. */
static struct estimate estimate_retries(const struct eta *eta, const struct eta_conditions *conditions)
{
	double suites_left = 0, suites_begun = 0;

	ARRAY_EACH(suite, eta->suites, eta->suite_count) {
		suites_left += suite->open / fmax(suite->open + suite->seen.count, 1);
		suites_begun += suite->seen.count / fmax(suite->open + suite->seen.count, 1);
	}
	double share = (double)eta->open / (eta->finished - eta->retries_since + SUITE_PRIOR);
	double by_test = fmax(eta->open, 1) / (eta->finished + SUITE_PRIOR);
	double discount = sqrt(fmin(1, fmax(suites_left, SHORTEST) / fmax(suites_begun, SHORTEST) / by_test));

	return (struct estimate){ share * discount * (eta->retries * conditions->start_cost + eta->retry_seconds),
				  hypot(0.3, 1 / sqrt(eta->retries + 1)) };
}

/* From 0 to 1. Guesses err together, and with the starts, but a few among many measured tests do not matter. */
static double guesswork(const struct eta *eta, const struct forecast *forecast)
{
	double measured = 0;

	for (int source = 0; source < ETA_SCALED_SOURCES; source++)
		measured += forecast->by_prior[source];
	return pow(1 - measured / fmax(eta->open, 1), 2);
}

static void add_overhead(const struct eta *eta, const struct eta_conditions *conditions, struct forecast *out)
{
	struct estimate starts = estimate_starts(eta, conditions);
	double guessed = guesswork(eta, out);
	struct reach reach = MEASURED;

	/* Where nothing is known of a file's tests, its imports may be as far off as they are. */
	starts.log_deviation += guessed * fmax(0, UNKNOWN_START_DEVIATION - starts.log_deviation);
	reach.down += guessed * (GUESSED.down - MEASURED.down);
	add_estimate(out, starts, reach, guessed);
	add_estimate(out, estimate_retries(eta, conditions), GUESSED, 1);
	/* In a short run, one more failure would make a difference, whether or not there has been any. */
	out->conservative +=
		conditions->retries * conditions->start_cost * eta->open / fmax(eta->open + eta->finished, 1);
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
	double start_cost = conditions->lone_start_cost / conditions->shared_devices;
	double known_starts = conditions->lone_starts * start_cost;
	double starts = known_starts + (alone - conditions->alone) * start_cost;
	double rest = fmax(0, 1 - (conditions->serial + conditions->alone) / open);
	struct forecast lone = { .fast = work->fast * share / leeway + (1 - START_DEVIATION) * known_starts,
				 .point = work->point * share / pow(leeway, USUAL_LEEWAY) + starts,
				 .conservative = work->conservative * share + (1 + START_DEVIATION) * starts };

	work->fast *= rest;
	work->point *= rest;
	work->conservative *= rest;
	return lone;
}

/* Turns the seconds of work in `out` into the time that the run's slots need for it together. */
static void divide_among_slots(const struct eta *eta, const struct eta_conditions *conditions, struct forecast *out)
{
	struct forecast lone =
		conditions->shared_devices ? take_lone_work(eta, conditions, out) : (struct forecast){ 0 };
	double open = fmax(eta->open + eta->listed, 1), to_run = fmax(1 - conditions->pending / open, 1 / open);
	double slots = fmax(1, fmin(conditions->slots, open)),
	       most_slots = fmax(slots, fmin(conditions->most_slots, open));

	out->fast *= to_run;
	out->point *= to_run;
	add_overhead(eta, conditions, out);
	out->fast = fmax(0, out->fast - conditions->already_run) / most_slots + lone.fast;
	out->point = fmax(0, out->point - conditions->already_run) / slots + lone.point;
	out->conservative = fmax(0, out->conservative - conditions->already_run) / slots + lone.conservative;
}

bool eta_forecast(const struct eta *eta, const struct eta_conditions *conditions, struct forecast *out)
{
	*out = (struct forecast){ .by_list = eta->listed };
	for (int source = 0; source < ETA_SCALED_SOURCES; source++) {
		struct prior_forecast known = prior_forecast(eta->priors[source], eta->suite_count, source);

		out->by_prior[source] = known.tests;
		out->scales[source] = known.scale;
		add_estimate(out, known.left, MEASURED, 0);
	}
	struct estimate unseen = estimate_unseen(eta, out->scales, conditions->start_cost, &out->by_others);

	if (unseen.seconds == 0) {
		out->left_out = out->by_others;
		out->by_others = 0;
	}
	/* The listed tests are a basis only if the others, at a second each, would not change much. */
	if (out->left_out && out->left_out > eta->listed_seconds / 2)
		return false;
	add_estimate(out, unseen, GUESSED, guesswork(eta, out));
	add_estimate(out, estimate_by_suite(eta, out->scales, &out->by_suite), GUESSED, guesswork(eta, out));
	add_estimate(out, (struct estimate){ fmax(eta->listed_seconds, 0), LISTED_DEVIATION }, GUESSED,
		     guesswork(eta, out));
	out->fast *= conditions->repeat;
	out->point *= conditions->repeat;
	out->conservative *= conditions->repeat;
	divide_among_slots(eta, conditions, out);
	out->confidence = out->conservative <= 1.6 * out->fast ? CONFIDENCE_HIGH
			  : out->conservative <= 3 * out->fast ? CONFIDENCE_MEDIUM
							       : CONFIDENCE_LOW;
	return true;
}
