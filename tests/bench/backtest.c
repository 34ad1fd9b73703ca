/* The ETA against simulated campaigns, whose remaining time is known. docs/performance.md describes them. */
#include <math.h>
#include <stdio.h>

#include "common/fs.h"
#include "common/text.h"
#include "common/textfile.h"
#include "daemon/core/eta.h"

enum { SEEDS = 100, CHECKPOINTS = 20, RETRIES = 2 };
static const double TIMEOUT = 300, START_COST = 8, SKIP_SHARE = 0.18, FAILURE_SHARE = 0.004, OLD_MACHINE_SPEED = 1.5;

struct node {
	int suite, class;
	double seconds, history;
	bool fails;
};

struct campaign {
	struct node *nodes;
	size_t count;
	double total;
};

struct series {
	double *values;
	size_t count;
};

struct score {
	struct series error, late_error, naive_error, width;
	int held;
};

static double log_normal(double deviation)
{
	return exp(deviation * sqrt(-2 * log(1 - drand48())) * cos(2 * M_PI * drand48()));
}

static double cost_of(const struct campaign *campaign, const struct node *node)
{
	bool opens_suite = node == campaign->nodes || node[-1].suite != node->suite;

	return opens_suite * START_COST + node->seconds + node->fails * RETRIES * (node->seconds + START_COST);
}

static void add_suite(struct campaign *campaign, int suite, long size)
{
	double suite_pace = 0.1 * pow(100, drand48()), drift = log_normal(0.1), class_pace = 0;
	int class = campaign->count ? campaign->nodes[campaign->count - 1].class : -1;

	for (long i = 0, left_in_class = 0; i < size; i++) {
		if (!left_in_class--) {
			left_in_class = (long)(drand48() * (double)size);
			class_pace = suite_pace * log_normal(0.5);
			class ++;
		}
		double seconds = drand48() < SKIP_SHARE ? 0.002 : fmin(class_pace * log_normal(1.3), TIMEOUT);
		struct node *node = ARRAY_PUSH(campaign->nodes, campaign->count);

		*node = (struct node){ suite, class, seconds, seconds / OLD_MACHINE_SPEED * drift * log_normal(0.25),
				       drand48() < FAILURE_SHARE };
		campaign->total += cost_of(campaign, node);
	}
}

static void record(struct series *series, double value)
{
	*ARRAY_PUSH(series->values, series->count) = value;
}

static void judge(const struct eta *eta, double elapsed, double total, struct score *score)
{
	struct eta_conditions conditions = { .slots = 1, .repeat = 1, .batch_size = 1 << 30, .start_cost = START_COST };
	struct forecast forecast;
	double truth = total - elapsed;

	eta_forecast(eta, &conditions, &forecast);
	record(&score->error, fabs(forecast.point - truth) / total);
	if (elapsed >= total / 10)
		record(&score->late_error, fabs(forecast.point - truth) / total);
	record(&score->naive_error, fabs(elapsed / eta->finished * eta->open - truth) / total);
	record(&score->width, (forecast.conservative - forecast.fast) / truth);
	score->held += forecast.fast <= truth && truth <= forecast.conservative;
}

static void replay(const struct campaign *campaign, bool with_history, struct score *score)
{
	SCOPED(eta) struct eta eta = { 0 };
	const struct node *end = campaign->nodes + campaign->count;
	double elapsed = 0;
	int checkpoint = 1;

	for (const struct node *node = campaign->nodes; node < end; node++) {
		if ((size_t)node->class == eta.group_count)
			eta_add_group(&eta, node->suite);
		eta_add_node(&eta, node->class, with_history ? node->history : -1);
	}
	for (const struct node *node = campaign->nodes; node < end && checkpoint < CHECKPOINTS; node++) {
		for (int retry = 0; node->fails && retry < RETRIES; retry++)
			eta_note_retry(&eta, node->seconds);
		eta_close_node(&eta, node->class, with_history ? node->history : -1, node->seconds);
		elapsed += cost_of(campaign, node);
		if (elapsed >= campaign->total * checkpoint / CHECKPOINTS) {
			judge(&eta, elapsed, campaign->total, score);
			checkpoint++;
		}
	}
}

static int ascending(const void *a, const void *b)
{
	return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

/* Frees the series. */
static double median_percent(struct series *series)
{
	SCOPED(mem) double *values = series->values;

	if (!values)
		return NAN;
	qsort(values, series->count, sizeof *values, ascending);
	return 100 * values[series->count / 2];
}

/* Returns whether the targets are met. */
static bool report(struct score *score, bool with_history)
{
	double held = 100.0 * score->held / (double)score->error.count, error = median_percent(&score->error);
	double late_error = median_percent(&score->late_error), naive_error = median_percent(&score->naive_error);
	bool met = held >= 80 && error < naive_error && (!with_history || late_error < 5);

	printf("ETA %s history: median error %.1f%% of the total (%.1f%% from 10%% on; mean x nodes left: %.1f%%); "
	       "the range holds the truth at %.1f%% of checkpoints, and is %.0f%% of the time left wide: %s\n",
	       with_history ? "with" : "without", error, late_error, naive_error, held, median_percent(&score->width),
	       met ? "met" : "MISSED");
	return met;
}

int main(int argc, char **argv)
{
	struct score with = { 0 }, without = { 0 };
	struct err e = { .msg = "usage: backtest SUITE-SIZES" };

	for (long seed = 1; seed <= SEEDS; seed++) {
		SCOPED(buf) struct buf sizes = { 0 };
		struct campaign campaign = { 0 };
		int suite = 0;
		long size;

		if (argc != 2 || textfile_read(argv[1], &sizes, &e) < 0)
			exit(fprintf(stderr, "%s\n", e.msg) ? 2 : 4);
		srand48(seed);
		for (char *rest = sizes.data, *line; (line = text_next_line(&rest));)
			if (str_to_long(line, &size) && size)
				add_suite(&campaign, suite++, size);
		replay(&campaign, true, &with);
		replay(&campaign, false, &without);
		free(campaign.nodes);
	}
	return report(&with, true) + report(&without, false) != 2;
}
