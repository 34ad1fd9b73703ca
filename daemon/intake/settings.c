#include "daemon/intake/settings.h"

#include "common/zone.h"
#include "daemon/framework/pytest/pytorch.h"
#include "proto/limits.h"

/* PyTorch's list of slow tests has mean times on hardware that works, so their limit is this many times as long. */
static const double SLOW_TEST_MARGIN = 3;

int schedule_from_options(struct schedule *schedule, const struct run_spec *spec, struct err *e)
{
	*schedule = (struct schedule){ .zone = str_or(spec->timezone, "UTC"), .offset = zone_offset };
	if (zone_check(schedule->zone, e) < 0)
		return -1;
	STRV_EACH(window, &spec->window)
		if (schedule_add_window(schedule, window, e) < 0)
			return -1;
	return 0;
}

int issue_parse(const char *text, struct issue *issue, struct err *e)
{
	static const char form[] =
		"^(?:https://github\\.com/)?(\\w[\\w-]{0,60}/(?!\\.+[#/])[\\w.-]{1,100})(?:#|/issues/)([1-9]\\d{0,9})\\z";
	SCOPED(matcher) struct matcher matcher = { 0 };

	if (!matches(&matcher, form, text))
		return err_input(e, "'%s' is not a GitHub issue: write OWNER/REPO#N", text);
	str_copy(issue->repository, sizeof issue->repository, matcher.groups[1]);
	issue->number = match_number(&matcher, 2);
	return 0;
}

static int add_timeout_rule(struct settings *settings, const char *text, struct err *e)
{
	const char *equals = strrchr(text, '=');
	struct timeout_rule rule;

	if (!equals || !parse_duration(equals + 1, &rule.seconds) || rule.seconds <= 0)
		return err_input(e, "--timeout-for: '%s' is not REGEX=DURATION, such as 'max_pool=15m'", text);
	SCOPED(str) char *pattern = xstrndup(text, (size_t)(equals - text));

	rule.pattern = regex_compile(pattern, "--timeout-for", e);
	if (!rule.pattern)
		return -1;
	*ARRAY_PUSH(settings->timeout_rules, settings->timeout_rule_count) = rule;
	return 0;
}

static int add_gpus_rule(struct settings *settings, const char *text, struct err *e)
{
	const char *equals = strrchr(text, '=');
	long gpus;

	if (!equals || !str_to_long(equals + 1, &gpus) || gpus < 1 || gpus > MAX_GPUS)
		return err_input(e, "--gpus-for: '%s' is not REGEX=N with N from 1 to %d, such as 'test_ddp=2'", text,
				 MAX_GPUS);
	SCOPED(str) char *pattern = xstrndup(text, (size_t)(equals - text));
	struct gpus_rule rule = { .pattern = regex_compile(pattern, "--gpus-for", e), .gpus = (int)gpus };

	if (!rule.pattern)
		return -1;
	*ARRAY_PUSH(settings->gpus_rules, settings->gpus_rule_count) = rule;
	return 0;
}

static int parse_patterns(struct settings *settings, struct err *e)
{
	STRV_EACH(rule, &settings->spec->timeout_for)
		if (add_timeout_rule(settings, rule, e) < 0)
			return -1;
	STRV_EACH(rule, &settings->spec->gpus_for)
		if (add_gpus_rule(settings, rule, e) < 0)
			return -1;
	STRV_EACH(pattern, &settings->spec->stop_pattern)
		if (*pattern)
			*ARRAY_PUSH(settings->stop_patterns, settings->stop_pattern_count) = regex_of(pattern);
	return 0;
}

static int parse_ignored_clients(struct settings *settings, struct err *e)
{
	long pid;

	strv_extend(&settings->ignored_clients, settings->spec->ignore_client.items);
	STRV_EACH(word, &settings->ignored_clients)
		if (!*word || strchr(word, '/') || (str_to_long(word, &pid) && pid < 0))
			return err_input(
				e, "--ignore-client: '%s' is not a pid, a program's name without its folder, or all",
				word);
	return 0;
}

static int batch_size_of(const struct run_spec *spec)
{
	if (spec->batch_mode == BATCH_MODE_TEST)
		return 1;
	return spec->batch_mode == BATCH_MODE_SHARD ? spec->shard_size : INT_MAX;
}

int most_jobs_of(const struct run_spec *spec)
{
	return spec->jobs.number ? spec->jobs.number : USUAL_MOST_JOBS;
}

/* Works out how tests are spread over processes, from --batch-mode and from what the suite's own runner does. */
static void choose_processes(struct settings *settings, struct project project)
{
	const struct run_spec *spec = project.spec;
	struct runner_rules rules = settings->framework->runner_rules(project);
	bool is_forced_session = spec->batch_mode == BATCH_MODE_SESSION;
	bool follows_runner = spec->batch_mode == BATCH_MODE_RUNNER;

	settings->has_one_process = follows_runner && !rules.restarts;
	/* Such tests may not be fit to run side by side, so only --num-gpus or --gpu-ids lets them. */
	settings->one_job_at_a_time = settings->has_one_process && !spec->gpu_ids && !run_spec_has(spec, OPT_num_gpus);
	settings->is_session = is_forced_session || (follows_runner && rules.spans_files);
	if (run_spec_has(spec, OPT_on_failure))
		settings->goes_on = spec->on_failure == ON_FAILURE_CONTINUE;
	else /* To halt at the first test that fails for good, its retries must come at once. */
		settings->goes_on = is_forced_session || (settings->has_one_process && !settings->stop_on_failure);
	settings->retries_last = settings->has_one_process && settings->goes_on && !settings->stop_on_failure;
	if (settings->has_one_process && settings->spares < 0)
		settings->spares = 0;
	settings->waives = !settings->goes_on && !settings->stop_on_failure && spec->on_failure != ON_FAILURE_RESTART;
	settings->keeps_suites_whole = is_forced_session || (!settings->has_one_process && settings->goes_on &&
							     settings->batch_size == INT_MAX);
	settings->leases_all_at_once = rules.chooses_order;
	if (rules.repeat > 1 && !run_spec_has(spec, OPT_repeat))
		settings->policy.repeat = rules.repeat;
	if ((is_forced_session || settings->has_one_process) && !run_spec_has(spec, OPT_batch_timeout))
		settings->batch_timeout = INFINITY;
}

int settings_parse(struct settings *settings, struct project project, struct err *e)
{
	const struct run_spec *spec = project.spec;
	struct issue issue;

	*settings = (struct settings){
		.spec = spec,
		.framework = framework_of(spec),
		.smoke_command = str_or(spec->smoke_command, NULL),
		.recover_command = str_or(spec->recover_command, NULL),
		.slurm = spec->slurm,
		.collect_timeout = spec->collect_timeout,
		.batch_timeout = spec->batch_timeout,
		.policy = { .retries = spec->retries,
			    .repeat = spec->repeat,
			    .cuts_costly_repeats = run_spec_is_audit(spec) },
		.wants_retries = run_spec_has(spec, OPT_retries) && spec->retries > 0,
		.batch_size = batch_size_of(spec),
		.spares = run_spec_has(spec, OPT_spares) ? spec->spares : -1,
		/* --jobs auto starts with two, unless its limit is one. */
		.jobs = spec->jobs.is_word && most_jobs_of(spec) > 1 ? 2 : spec->jobs.number,
		.most_jobs = most_jobs_of(spec),
		.finds_jobs = spec->jobs.is_word,
		.gpus_per_job = spec->gpus_per_job,
		.priority = spec->priority,
		.stop_on_failure = spec->stop_on_failure,
		.breaker_limits = { .aborts = spec->max_adjacent_aborts,
				    .timeouts = spec->max_adjacent_timeouts,
				    .halt_on_trip = spec->on_trip == ON_TRIP_HALT },
	};
	choose_processes(settings, project);
	if ((spec->progress_issue && issue_parse(spec->progress_issue, &issue, e) < 0) ||
	    parse_patterns(settings, e) < 0 || parse_ignored_clients(settings, e) < 0)
		return -1;
	return schedule_from_options(&settings->schedule, spec, e);
}

void settings_drop(struct settings *settings)
{
	for (size_t i = 0; i < settings->timeout_rule_count; i++)
		regex_drop(&settings->timeout_rules[i].pattern);
	for (size_t i = 0; i < settings->gpus_rule_count; i++)
		regex_drop(&settings->gpus_rules[i].pattern);
	for (size_t i = 0; i < settings->stop_pattern_count; i++)
		regex_drop(&settings->stop_patterns[i]);
	free(settings->timeout_rules);
	free(settings->gpus_rules);
	free(settings->stop_patterns);
	strv_drop(&settings->ignored_clients);
	schedule_drop(&settings->schedule);
	*settings = (struct settings){ 0 };
}

double settings_timeout_for(const struct settings *settings, const struct build *build, const char *nodeid)
{
	for (size_t i = settings->timeout_rule_count; i-- > 0;)
		if (regex_search(settings->timeout_rules[i].pattern, nodeid))
			return settings->timeout_rules[i].seconds;
	if (run_spec_has(settings->spec, OPT_timeout))
		return settings->spec->timeout;
	return fmax(settings->spec->timeout, ceil(SLOW_TEST_MARGIN * pytorch_listed_seconds(build, nodeid)));
}

int settings_gpus_for(const struct settings *settings, const char *nodeid)
{
	for (size_t i = settings->gpus_rule_count; i-- > 0;)
		if (regex_search(settings->gpus_rules[i].pattern, nodeid))
			return settings->gpus_rules[i].gpus;
	return 0;
}

char *settings_stop_line(const struct settings *settings, const char *text)
{
	char *line = NULL;

	for (size_t i = 0; !line && i < settings->stop_pattern_count; i++)
		line = regex_matching_line(settings->stop_patterns[i], text);
	return line;
}
