/* settings.h - a run's options, checked and in the form that the engine uses. */
#pragma once

#include "common/json.h"
#include "common/regex.h"
#include "daemon/core/circuit_breaker.h"
#include "daemon/core/schedule.h"
#include "daemon/framework/framework.h"

enum { USUAL_MOST_JOBS = 16 };

struct settings {
	cJSON *options; /* with the defaults filled in; the strings below point into it */
	const struct framework *framework;
	const char *dir, *python, *smoke_command, *recover_command, *slurm;
	double timeout, collect_timeout, batch_timeout, smoke_timeout;
	struct timeout_rule {
		struct regex *pattern;
		double seconds;
	} * timeout_rules;
	size_t timeout_rule_count;
	struct retry_policy policy;
	int batch_size, spares, gpus_per_job, priority;
	int jobs, most_jobs;
	bool finds_jobs; /* the engine then changes `jobs` as it goes */
	bool stop_on_failure;
	bool timeout_is_given, wants_retries;
	bool has_one_process; /* at a time on each slot, as the runner has; so no spares, unless they are asked for */
	bool retries_last;
	bool leases_all_at_once; /* since the runner chooses the order */
	bool is_session;         /* one process has all the files */
	bool goes_on;            /* a failure does not end its process */
	bool waives;             /* --on-failure auto */
	bool keeps_suites_whole; /* no file is shared between slots */
	struct breaker_limits safety;
	struct regex **stop_patterns;
	size_t stop_pattern_count;
	struct strv ignored_clients;
	struct schedule schedule;
};

const struct framework *framework_of(const cJSON *options);

/* Each submission gets a mode. Releases up to 1.1 stored runs without one, and those ran file by file. */
const char *batch_mode_of(const cJSON *options);
int most_jobs_of(const cJSON *options);
bool options_ask_for_several_slots(const cJSON *options);

/* The caller drops *settings whether or not this fails. `project.facts` is NULL until the probe has answered. */
int settings_parse(struct settings *settings, struct project project, struct err *e);
void settings_drop(struct settings *settings);

/* `facts` is the probe's answer. */
double settings_timeout_for(const struct settings *settings, const cJSON *facts, const char *nodeid);

/* The line of `text` that matches a stop pattern, or NULL. The caller frees it. */
char *settings_stop_line(const struct settings *settings, const char *text);

/* From the `window` and `timezone` of `options`, which must outlive the schedule. */
int schedule_from_options(struct schedule *schedule, const cJSON *options, struct err *e);

struct issue {
	char repository[200];
	long number;
};
int issue_parse(const char *text, struct issue *issue, struct err *e);
