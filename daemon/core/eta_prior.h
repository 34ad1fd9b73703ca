/*
 * eta_prior.h - forecasts the tests for which a duration was known before they ran.
 *
 * Such a duration is scaled by how this run compares with it. The run as a whole has one ratio, and each file differs
 * from that by an amount which the files so far show. Each source of durations has a ratio of its own, since they may
 * be from different machines.
 */
#pragma once

#include <stddef.h>

enum eta_source {
	ETA_HISTORY,    /* what the test took in an earlier campaign in this store */
	ETA_GIVEN_TEST, /* the test's own figure in --durations */
	ETA_GIVEN_FILE, /* an equal share of its file's figure in --durations */
	ETA_SCALED_SOURCES,
	/* The project lists the test as slow. That figure is not scaled, and says nothing of the tests around it. */
	ETA_LISTED = ETA_SCALED_SOURCES,
	ETA_UNKNOWN,
};

/* What a test was expected to take before it ran. */
struct eta_prior {
	enum eta_source source;
	float seconds;
};

/* Durations, summed for their mean and variance. */
struct sample {
	double count, sum, squares;
};

/* The priors that the tests of one file have from one source. */
struct file_priors {
	struct sample open, finished;
	double actual; /* the seconds that the finished tests really took */
};

/* A log-normal distribution. */
struct estimate {
	double seconds, log_deviation;
};

struct prior_forecast {
	struct estimate left;
	int tests;
	double scale; /* this run against the priors */
};

struct prior_forecast prior_forecast(const struct file_priors *files, size_t count, enum eta_source source);
