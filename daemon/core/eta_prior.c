#include "daemon/core/eta_prior.h"

#include <float.h>
#include <math.h>

#include "common/mem.h"

/*
 * How far real durations are from a source's, until the run shows otherwise. Each figure is a variance over a squared
 * mean. docs/reference/performance.md says which recordings they were fitted to.
 */
static const struct spread {
	double run;   /* of all tests together, as on a faster machine */
	double file;  /* of one file against the others */
	double part;  /* of a part of a file against the rest of it */
	double drift; /* of the rest of the run against its beginning, as when the load changes */
	double test;  /* of one test against its neighbours */
} SPREADS[ETA_SCALED_SOURCES] = {
	[ETA_HISTORY] = { .run = 0.1, .file = 0.03, .part = 0.005, .drift = 0.005, .test = 0.15 },
	[ETA_GIVEN_TEST] = { .run = 0.4, .file = 0.1, .part = 0.01, .drift = 0.015, .test = 0.1 },
	[ETA_GIVEN_FILE] = { .run = 0.4, .file = 0.1, .part = 0.1, .drift = 0.015, .test = 0.15 },
};
/* How many files' worth of evidence it takes to believe the run over SPREADS. */
static const double SPREAD_PRIOR = 4;
/* Quick files say little about slow ones: one that is this many times the average file counts half. */
static const double SMALL_FILE = 4;
/* A file that was skipped on one of the machines is far off, and says no more of the others than one this far off. */
static const double OUTLIER = 3;
/* This is added to each duration before two are compared, since those of trivial tests are mostly rounding. */
static const double RESOLUTION = 0.001;

struct comparison {
	const struct file_priors *files;
	size_t count;
	struct spread spread;
	double average_file; /* seconds */
};

static double padded(double seconds, double tests)
{
	return fmax(seconds, 0) + RESOLUTION * tests;
}

static double ratio_of(const struct file_priors *file)
{
	return padded(file->actual, file->finished.count) / padded(file->finished.sum, file->finished.count);
}

/* How far the ratio of a file's finished tests may be from the file's own, by chance. */
static double noise_of(const struct file_priors *file, struct spread spread)
{
	double finished = padded(file->finished.sum, file->finished.count);
	double open = padded(file->open.sum, file->open.count);
	/* One slow test among quick ones is as good as a single test. */
	double tests = fmin(file->finished.count, finished * finished / fmax(file->finished.squares, DBL_MIN));

	return spread.test / tests + spread.part * open / sqrt(finished * (open + finished));
}

/* How far the ratio of a file's finished tests may be from the run's. */
static double variance_of(const struct file_priors *file, const struct comparison *all)
{
	double smallness = SMALL_FILE * all->average_file / padded(file->finished.sum, file->finished.count);

	return all->spread.file * (1 + smallness) + noise_of(file, all->spread);
}

struct run_ratio {
	double ratio, variance;
	double surprise; /* how many times as much the files have varied as SPREADS says */
};

/* The geometric mean, which outliers move much less than the arithmetic one. */
static double typical_ratio(const struct comparison *all, double *weight)
{
	double sum = 0;

	ARRAY_EACH(file, all->files, all->count) {
		if (file->finished.count == 0)
			continue;
		*weight += 1 / variance_of(file, all);
		sum += log(ratio_of(file)) / variance_of(file, all);
	}
	return *weight > 0 ? exp(sum / *weight) : 1;
}

static double clipped_ratio(const struct file_priors *file, double typical)
{
	return fmin(fmax(ratio_of(file), typical / OUTLIER), typical * OUTLIER);
}

static struct run_ratio compare_run(const struct comparison *all)
{
	double weight = 0, mean = 0, votes = SPREAD_PRIOR, surprises = SPREAD_PRIOR;
	double typical = typical_ratio(all, &weight);

	if (weight == 0)
		return (struct run_ratio){ .ratio = 1, .variance = all->spread.run, .surprise = 1 };
	ARRAY_EACH(file, all->files, all->count)
		if (file->finished.count > 0)
			mean += clipped_ratio(file, typical) / variance_of(file, all) / weight;
	ARRAY_EACH(file, all->files, all->count) {
		if (file->finished.count == 0)
			continue;
		double variance = variance_of(file, all), vote = all->spread.file / variance;

		/* A file that makes up much of the mean is close to it for that reason alone. */
		votes += vote * (1 - 1 / variance / weight);
		surprises += vote * pow(clipped_ratio(file, typical) / mean - 1, 2) / variance;
	}
	double surprise = surprises / votes, evidence = weight / surprise;
	/* A run that is already far from its priors is not drawn back to them. */
	double doubt = 1 / (all->spread.run + pow(log(mean), 2));

	return (struct run_ratio){ .ratio = pow(mean, evidence / (evidence + doubt)),
				   .variance = 1 / (evidence + doubt),
				   .surprise = surprise };
}

static double average_file(const struct file_priors *files, size_t count)
{
	double seconds = 0, with_priors = 0;

	ARRAY_EACH(file, files, count) {
		seconds += padded(file->open.sum + file->finished.sum, file->open.count + file->finished.count);
		with_priors += file->open.count + file->finished.count > 0;
	}
	return seconds / fmax(with_priors, 1);
}

struct prior_forecast prior_forecast(const struct file_priors *files, size_t count, enum eta_source source)
{
	struct spread spread = SPREADS[source];
	struct run_ratio run = compare_run(&(struct comparison){
		.files = files, .count = count, .spread = spread, .average_file = average_file(files, count) });
	double tests = 0, seconds = 0, variance = 0, by_run_ratio = 0;

	ARRAY_EACH(file, files, count) {
		if (file->open.count == 0)
			continue;
		double ratio = run.ratio, trust = 0, unexplained = spread.file;

		if (file->finished.count > 0) {
			double share_left = file->open.count / (file->open.count + file->finished.count);

			/* If a file's total is known, a slow beginning may only mean that the quick tests are left. */
			trust = spread.file / (spread.file + noise_of(file, spread)) *
				(source == ETA_GIVEN_FILE ? share_left : 1);
			ratio += trust * (ratio_of(file) - ratio);
			unexplained = spread.file * (1 - trust) + spread.part;
		}
		double left = fmax(0, ratio * padded(file->open.sum, file->open.count) - RESOLUTION * file->open.count);

		tests += file->open.count;
		seconds += left;
		by_run_ratio += left * (1 - trust);
		variance += unexplained * left * left + spread.test * ratio * ratio * fmax(file->open.squares, 0);
	}
	variance = run.surprise * variance + run.variance * by_run_ratio * by_run_ratio;
	return (struct prior_forecast){
		.left = { .seconds = seconds,
			  .log_deviation =
				  seconds > 0 ? sqrt(spread.drift + log1p(variance / (seconds * seconds))) : 0 },
		.tests = (int)tests,
		.scale = run.ratio,
	};
}
