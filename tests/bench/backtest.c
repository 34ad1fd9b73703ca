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
	double seconds, history; /* `history` is below 0 if there is none */
	struct eta_prior prior;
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
		STRV_EACH(word, &words) {
			const char *history = strchr(word, '/');
			int kind = *word == 's' ? START : *word == 'r' ? RETRY : NODE;

			add_step(campaign, kind, strtod(word + strspn(word, "sr"), NULL) / 1000,
				 history ? strtod(history + 1, NULL) / 1000 : -1);
		}
	}
}

static void record(struct series *series, double value)
{
	*ARRAY_PUSH(series->values, series->count) = value;
}

static void judge(const struct eta *eta, const struct sample *starts, double elapsed, double total, struct score *score)
{
	struct eta_conditions conditions = { .slots = 1,
					     .repeat = 1,
					     .retries = RETRIES,
					     .batch_size = 1 << 30,
					     .start_cost = starts->sum / fmax(starts->count, 1),
					     .starts = (int)starts->count };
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

/* Gives the tests of one suite their priors, and adds them. Returns the first step of the next suite. */
static struct step *add_suite(struct eta *eta, struct step *first, const struct step *end, enum eta_source source)
{
	struct step *next = first;
	double tests = 0, history = 0;
	bool has_process = false, has_history = false;

	for (; next < end && next->suite == first->suite; next++) {
		tests += next->kind == NODE;
		history += fmax(next->history, 0);
		has_history |= next->history >= 0;
		has_process |= next->kind == START;
	}
	eta_add_suite(eta, has_process ? ETA_PROCESS_PER_SUITE : ETA_PROCESS_PER_SESSION);
	for (struct step *step = first; step < next; step++) {
		if (step->kind != NODE)
			continue;
		while (eta->group_count <= (size_t)step->class)
			eta_add_class(eta);
		if (source == ETA_GIVEN_FILE && has_history)
			step->prior = (struct eta_prior){ .source = source, .seconds = (float)(history / tests) };
		else
			step->prior = (struct eta_prior){ .source = step->history < 0 ? ETA_UNKNOWN : source,
							  .seconds = (float)step->history };
		eta_add_test(eta, step->class, step->prior);
	}
	return next;
}

/* `source` is what the steps' history is taken for. */
static void replay(const struct campaign *campaign, enum eta_source source, struct score *score)
{
	SCOPED(eta) struct eta eta = { 0 };
	const struct step *end = campaign->steps + campaign->count;
	struct sample starts = { 0 };
	double elapsed = 0;
	int checkpoint = 1;

	for (struct step *step = campaign->steps; step < end;)
		step = add_suite(&eta, step, end, source);
	for (const struct step *step = campaign->steps; step < end; step++) {
		for (; checkpoint < CHECKPOINTS && elapsed + step->seconds > campaign->total * checkpoint / CHECKPOINTS;
		     checkpoint++)
			judge(&eta, &starts, elapsed, campaign->total, score);
		elapsed += step->seconds;
		if (step->kind == START) {
			starts.count++;
			starts.sum += step->seconds;
		} else if (step->kind == RETRY) {
			eta_note_retry(&eta, step->seconds);
		} else {
			eta_close_test(&eta, step->class, step->prior, step->seconds);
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

/* The most that a median may be, in percent. */
struct targets {
	double late_error, width;
};

/* Returns whether the targets are met. */
static bool report(struct score *score, const char *what, struct targets targets)
{
	double forecasts = (double)score->error.count, held = 100 * score->held / forecasts;
	double error = median_percent(&score->error), late_error = median_percent(&score->late_error);
	double naive_error = median_percent(&score->naive_error), width = median_percent(&score->width);
	bool met = held >= 80 && late_error < targets.late_error && width < targets.width;

	printf("ETA, %s: median error %.1f%% of the total (%.1f%% from 10%% on; mean x tests left: %.1f%%); "
	       "the range holds the truth in %.1f%% of forecasts, and is %.0f%% of the time left wide; "
	       "no basis at %.0f%% of checkpoints: %s\n",
	       what, error, late_error, naive_error, held, width,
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
		replay(&campaign, ETA_HISTORY, &with);
		replay(&campaign, ETA_UNKNOWN, &without);
		free(campaign.steps);
	}
	bool met = report(&with, "simulated, with history", (struct targets){ .late_error = 5, .width = 60 });

	return report(&without, "simulated, without", (struct targets){ .late_error = 15, .width = INFINITY }) && met;
}

static bool test_recorded(const char *path, enum eta_source source)
{
	static const char *const names[] = { [ETA_HISTORY] = "with history",
					     [ETA_GIVEN_TEST] = "with durations by test",
					     [ETA_GIVEN_FILE] = "with durations by file",
					     [ETA_UNKNOWN] = "with nothing" };
	SCOPED(str) char *what = xasprintf("%s, %s", path, names[source]);
	SCOPED(strv) struct strv lines = { 0 };
	SCOPED(mem) long *order = NULL;
	size_t suites = 0;
	struct score score = { 0 };
	bool has_history = false;

	read_lines(path, &lines);
	STRV_EACH(line, &lines) {
		if (*line == '#')
			continue;
		has_history |= strchr(line, '/') != NULL;
		if (strtol(line, NULL, 10) == (long)suites)
			*ARRAY_PUSH(order, suites) = strtol(line, NULL, 10);
	}
	if (source != ETA_UNKNOWN && !has_history)
		return true;
	srand48(1);
	for (int round = 0; round < ORDERS; round++) {
		struct campaign campaign = { 0 };

		for (size_t i = 0; i < suites; i++) {
			size_t other = round ? i + (size_t)lrand48() % (suites - i) : i;
			long number = order[other];

			order[other] = order[i];
			add_recorded_suite(&campaign, &lines, order[i] = number);
		}
		replay(&campaign, source, &score);
		free(campaign.steps);
	}
	return report(&score, what,
		      (struct targets){ .late_error = INFINITY, .width = source == ETA_UNKNOWN ? INFINITY : 60 });
}

int main(int argc, char **argv)
{
	bool met = test_simulated(argv[1]);

	for (int i = 2; i < argc; i++) {
		met &= test_recorded(argv[i], ETA_UNKNOWN);
		/* Short campaigns miss these targets, as the manual says. That must not stop the other benchmarks. */
		test_recorded(argv[i], ETA_GIVEN_TEST);
		test_recorded(argv[i], ETA_GIVEN_FILE);
	}
	return !met;
}
