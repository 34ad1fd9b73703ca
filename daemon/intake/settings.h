/* settings.h - what the engine does, given a run's options and the rules of its framework. */
#pragma once

#include "common/regex.h"
#include "daemon/core/circuit_breaker.h"
#include "daemon/core/schedule.h"
#include "daemon/framework/framework.h"

/* --jobs auto goes up to this, unless it is given a limit of its own. */
enum { USUAL_MOST_JOBS = 16 };

/* An option that needs no working out needs no field here: read it from `spec`. */
struct settings {
	const struct run_spec *spec; /* It must outlive the settings, whose strings point into it. */
	const struct framework *framework;
	const char *smoke_command, *recover_command, *slurm;
	double collect_timeout, batch_timeout;
	struct timeout_rule {
		struct regex *pattern;
		double seconds;
	} * timeout_rules;
	size_t timeout_rule_count;
	struct gpus_rule {
		struct regex *pattern;
		int gpus;
	} * gpus_rules;
	size_t gpus_rule_count;
	struct retry_policy policy;
	int batch_size; /* The most tests that one process runs. */
	int spares;     /* It is -1 if the engine is to choose. */
	int gpus_per_job, priority;
	int jobs, most_jobs;
	bool finds_jobs; /* With --jobs auto, the engine changes `jobs` as it goes. */
	bool stop_on_failure;
	bool wants_retries;      /* The user asked for retries, and did not just get the default. */
	bool has_one_process;    /* A slot runs one process at a time, as the suite's own runner does. */
	bool one_job_at_a_time;  /* The run has several GPUs only for the sake of a job that needs them. */
	bool retries_last;       /* Failed tests are retried after all the others. */
	bool leases_all_at_once; /* A process gets all its tests at its start, since the runner chooses their order. */
	bool is_session;         /* One process runs the tests of all files. */
	bool goes_on;            /* A failure does not end its process. */
	bool waives;             /* A failure stops doing so once many tests have failed in that way. */
	bool keeps_suites_whole; /* No file is shared between slots. */
	struct breaker_limits breaker_limits;
	struct regex **stop_patterns;
	size_t stop_pattern_count;
	struct strv ignored_clients;
	struct schedule schedule;
};

/* It also checks the options that have a syntax of their own. The caller drops *settings whether or not this fails. */
int settings_parse(struct settings *settings, struct project project, struct err *e);
void settings_drop(struct settings *settings);

/* The limit for one test, in seconds. */
double settings_timeout_for(const struct settings *settings, const struct build *build, const char *nodeid);

/* The number of GPUs that the last matching --gpus-for gives a test or a file; 0 if none matches. */
int settings_gpus_for(const struct settings *settings, const char *nodeid);

/* The line of `text` that matches a --stop-pattern, or NULL. The caller frees it. */
char *settings_stop_line(const struct settings *settings, const char *text);

/* The most processes that --jobs allows on one device. */
int most_jobs_of(const struct run_spec *spec);

/* Reads --window and --timezone. `spec` must outlive the schedule. */
int schedule_from_options(struct schedule *schedule, const struct run_spec *spec, struct err *e);

/* A GitHub issue, which is written OWNER/REPO#N or as its address. */
struct issue {
	char repository[200];
	long number;
};
int issue_parse(const char *text, struct issue *issue, struct err *e);
