/* The ETA against simulated and recorded campaigns, whose remaining time is known.
 * docs/reference/performance.md describes them.
 */
#include <math.h>
#include <stdio.h>
#include <string.h>

#include "common/fs.h"
#include "common/text.h"
#include "common/textfile.h"
#include "daemon/core/eta.h"

enum { SEEDS = 100, ORDERS = 40, CHECKPOINTS = 20, RETRIES = 2 };
static const double TIMEOUT = 300, START_COST = 8, SKIP_SHARE = 0.18, FAILURE_SHARE = 0.004, OLD_MACHINE_SPEED = 1.5;

struct step {
	enum { NODE, START, RETRY } kind;
	int suite, class;
	double seconds, history;
};

struct campaign {
	struct step *steps;
	size_t count;
	int suites, classes;
	double total;
};

struct series {
	double *values;
	size_t count;
};

struct score {
	struct series error, late_error, naive_error, width;
	int held, without_basis;
};

static double log_normal(double deviation)
{
	return exp(deviation * sqrt(-2 * log(1 - drand48())) * cos(2 * M_PI * drand48()));
}

static void add_step(struct campaign *campaign, int kind, double seconds, double history)
{
	*ARRAY_PUSH(campaign->steps, campaign->count) = (struct step){ .kind = kind,
								       .suite = campaign->suites - 1,
								       .class = campaign->classes - 1,
								       .seconds = seconds,
								       .history = history };
	campaign->total += seconds;
}

static void invent_suite(struct campaign *campaign, long size)
{
	double suite_pace = 0.1 * pow(100, drand48()), drift = log_normal(0.1), class_pace = 0;

	campaign->suites++;
	add_step(campaign, START, START_COST, -1);
	for (long i = 0, left_in_class = 0; i < size; i++) {
		if (!left_in_class--) {
			left_in_class = (long)(drand48() * (double)size);
			class_pace = suite_pace * log_normal(0.5);
			campaign->classes++;
		}
		double seconds = drand48() < SKIP_SHARE ? 0.002 : fmin(class_pace * log_normal(1.3), TIMEOUT);

		for (int retries = drand48() < FAILURE_SHARE ? RETRIES : 0; retries; retries--) {
			add_step(campaign, RETRY, seconds, -1);
			add_step(campaign, START, START_COST, -1);
		}
		add_step(campaign, NODE, seconds, seconds / OLD_MACHINE_SPEED * drift * log_normal(0.25));
	}
}

/* record_durations.py describes the lines. */
static void add_recorded_suite(struct campaign *campaign, const struct strv *lines, long number)
{
	campaign->suites++;
	STRV_EACH(line, lines) {
		SCOPED(strv) struct strv words = { 0 };

		if (*line == '#' || strtol(line, NULL, 10) != number)
			continue;
		campaign->classes++;
		strv_split(&words, strchr(line, ' '), " ");
		STRV_EACH(word, &words)
			add_step(campaign,
				 *word == 's'   ? START
				 : *word == 'r' ? RETRY
						: NODE,
				 strtod(word + strspn(word, "sr"), NULL) / 1000, -1);
	}
}

static void record(struct series *series, double value)
{
	*ARRAY_PUSH(series->values, series->count) = value;
}

static void judge(const struct eta *eta, double start_cost, double elapsed, double total, struct score *score)
{
	struct eta_conditions conditions = { .slots = 1, .repeat = 1, .batch_size = 1 << 30, .start_cost = start_cost };
	struct forecast forecast;
	double truth = total - elapsed;

	if (!eta_forecast(eta, &conditions, &forecast)) {
		score->without_basis++;
		return;
	}
	record(&score->error, fabs(forecast.point - truth) / total);
	if (elapsed >= total / 10)
		record(&score->late_error, fabs(forecast.point - truth) / total);
	record(&score->naive_error, fabs(elapsed / fmax(eta->finished, 1) * eta->open - truth) / total);
	record(&score->width, (forecast.conservative - forecast.fast) / truth);
	score->held += forecast.fast <= truth && truth <= forecast.conservative;
}

static void replay(const struct campaign *campaign, bool with_history, struct score *score)
{
	SCOPED(eta) struct eta eta = { 0 };
	const struct step *end = campaign->steps + campaign->count;
	double elapsed = 0, starts = 0, start_seconds = 0;
	int checkpoint = 1;

	for (const struct step *step = campaign->steps; step < end; step++) {
		while (step->kind == NODE && eta.group_count <= (size_t)step->class)
			eta_add_group(&eta, step->suite);
		if (step->kind == NODE)
			eta_add_node(&eta, step->class, with_history ? step->history : -1);
	}
	for (const struct step *step = campaign->steps; step < end; step++) {
		for (; checkpoint < CHECKPOINTS && elapsed + step->seconds > campaign->total * checkpoint / CHECKPOINTS;
		     checkpoint++)
			judge(&eta, start_seconds / fmax(starts, 1), elapsed, campaign->total, score);
		elapsed += step->seconds;
		starts += step->kind == START;
		if (step->kind == START)
			start_seconds += step->seconds;
		else if (step->kind == RETRY)
			eta_note_retry(&eta, step->seconds);
		else
			eta_close_node(&eta, step->class, with_history ? step->history : -1, step->seconds);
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
static bool report(struct score *score, const char *what, double most_late_error)
{
	double forecasts = (double)score->error.count, held = 100 * score->held / forecasts;
	double error = median_percent(&score->error), late_error = median_percent(&score->late_error);
	double naive_error = median_percent(&score->naive_error);
	bool met = held >= 80 && late_error < most_late_error;

	printf("ETA, %s: median error %.1f%% of the total (%.1f%% from 10%% on; mean x nodes left: %.1f%%); "
	       "the range holds the truth in %.1f%% of forecasts, and is %.0f%% of the time left wide; "
	       "no basis at %.0f%% of checkpoints: %s\n",
	       what, error, late_error, naive_error, held, median_percent(&score->width),
	       100 * score->without_basis / (forecasts + score->without_basis), met ? "met" : "MISSED");
	return met;
}

static void read_lines(const char *path, struct strv *lines)
{
	SCOPED(buf) struct buf text = { 0 };
	struct err e = { .msg = "usage: backtest SUITE-SIZES [RECORDING...]" };

	if (!path || textfile_read(path, SIZE_MAX, &text, &e) < 0)
		exit(fprintf(stderr, "%s\n", e.msg) ? 2 : 4);
	strv_split(lines, buf_str(&text), "\n");
}

static bool test_simulated(const char *path)
{
	SCOPED(strv) struct strv sizes = { 0 };
	struct score with = { 0 }, without = { 0 };

	read_lines(path, &sizes);
	for (long seed = 1; seed <= SEEDS; seed++) {
		struct campaign campaign = { 0 };
		long size;

		srand48(seed);
		STRV_EACH(line, &sizes)
			if (str_to_long(line, &size) && size)
				invent_suite(&campaign, size);
		replay(&campaign, true, &with);
		replay(&campaign, false, &without);
		free(campaign.steps);
	}
	return report(&with, "simulated, with history", 5) + report(&without, "simulated, without", 15) == 2;
}

static bool test_recorded(const char *path)
{
	SCOPED(strv) struct strv lines = { 0 };
	SCOPED(mem) long *order = NULL;
	size_t suites = 0;
	struct score score = { 0 };

	read_lines(path, &lines);
	STRV_EACH(line, &lines)
		if (*line != '#' && strtol(line, NULL, 10) == (long)suites)
			*ARRAY_PUSH(order, suites) = strtol(line, NULL, 10);
	srand48(1);
	for (int round = 0; round < ORDERS; round++) {
		struct campaign campaign = { 0 };

		for (size_t i = 0; i < suites; i++) {
			size_t other = round ? i + (size_t)lrand48() % (suites - i) : i;
			long number = order[other];

			order[other] = order[i];
			add_recorded_suite(&campaign, &lines, order[i] = number);
		}
		replay(&campaign, false, &score);
		free(campaign.steps);
	}
	return report(&score, path, INFINITY);
}

int main(int argc, char **argv)
{
	bool met = test_simulated(argv[1]);

	for (int i = 2; i < argc; i++)
		met &= test_recorded(argv[i]);
	return !met;
}
