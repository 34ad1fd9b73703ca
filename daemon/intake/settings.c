#include "daemon/intake/settings.h"

#include <limits.h>
#include <math.h>
#include <string.h>

#include "common/text.h"
#include "common/zone.h"
#include "daemon/framework/native/native.h"
#include "daemon/framework/pytest/pytest.h"
#include "proto/limits.h"
#include "proto/params.h"

/* The list's figures are means, on hardware that works. */
static const double SLOW_TEST_MARGIN = 3;

const struct framework *framework_of(const cJSON *options)
{
	return options_are_native(options) ? &NATIVE : &PYTEST;
}

int schedule_from_options(struct schedule *schedule, const cJSON *options, struct err *e)
{
	*schedule = (struct schedule){ .zone = str_or(json_str(options, "timezone"), "UTC"), .offset = zone_offset };
	if (zone_check(schedule->zone, e) < 0)
		return -1;
	JSON_EACH(window, json_get(options, "window"))
		if (schedule_add_window(schedule, window->valuestring, e) < 0)
			return -1;
	return 0;
}

int issue_parse(const char *text, struct issue *issue, struct err *e)
{
	SCOPED(regex) struct regex *form = regex_of(
		"^(?:https://github\\.com/)?(\\w[\\w-]{0,60}/(?!\\.+[#/])[\\w.-]{1,100})(?:#|/issues/)([1-9]\\d{0,9})\\z");

	if (!regex_search(form, text))
		return err_input(e, "'%s' is not a GitHub issue: write OWNER/REPO#N", text);
	SCOPED(str) char *repository = regex_group(form, text, 1);
	SCOPED(str) char *number = regex_group(form, text, 2);

	str_copy(issue->repository, sizeof issue->repository, repository);
	str_to_long(number, &issue->number);
	return 0;
}

static int add_timeout_rule(struct settings *settings, const char *text, struct err *e)
{
	const char *equals = strrchr(text, '=');
	struct timeout_rule rule;

	if (!equals || !parse_duration(equals + 1, &rule.seconds) || rule.seconds <= 0)
		return err_input(e, "--timeout-for: '%s' is not REGEX=DURATION, such as 'max_pool=15m'", text);
	SCOPED(str) char *pattern = xstrndup(text, (size_t)(equals - text));

	if (!(rule.pattern = regex_compile(pattern, "--timeout-for", e)))
		return -1;
	*ARRAY_PUSH(settings->timeout_rules, settings->timeout_rule_count) = rule;
	return 0;
}

static int parse_patterns(struct settings *settings, struct err *e)
{
	JSON_EACH(rule, json_get(settings->options, "timeout_for"))
		if (add_timeout_rule(settings, rule->valuestring, e) < 0)
			return -1;
	JSON_EACH(pattern, json_get(settings->options, "stop_pattern"))
		if (*pattern->valuestring)
			*ARRAY_PUSH(settings->stop_patterns, settings->stop_pattern_count) =
				regex_of(pattern->valuestring);
	return 0;
}

static int parse_ignored_clients(struct settings *settings, struct err *e)
{
	long pid;

	json_to_strv(json_get(settings->options, "ignore_client"), &settings->ignored_clients);
	STRV_EACH(word, &settings->ignored_clients)
		if (!*word || strchr(word, '/') || (str_to_long(word, &pid) && pid < 0))
			return err_input(
				e, "--ignore-client: '%s' is not a pid, a program's name without its folder, or all",
				word);
	return 0;
}

const char *batch_mode_of(const cJSON *options)
{
	return str_or(json_str(options, "batch_mode"), "file");
}

static int batch_size_of(const cJSON *options)
{
	const char *mode = json_str(options, "batch_mode");

	return str_equal(mode, "test")    ? 1
	       : str_equal(mode, "shard") ? (int)json_int(options, "shard_size", 1)
					  : INT_MAX;
}

int most_jobs_of(const cJSON *options)
{
	const char *automatic = json_str(options, "jobs");
	long most = automatic ? USUAL_MOST_JOBS : json_int(options, "jobs", 1);

	if (automatic && strchr(automatic, ':'))
		str_to_long(strchr(automatic, ':') + 1, &most);
	return (int)most;
}

/* The list has been checked by now, or will be before anything runs. */
static long count_gpu_ids(const char *ids)
{
	SCOPED(strv) struct strv ranges = { 0 };
	long count = 0;

	strv_split(&ranges, ids, ", ");
	STRV_EACH(range, &ranges)
		count +=
			strchr(range, '-') ? strtol(strchr(range, '-') + 1, NULL, 10) - strtol(range, NULL, 10) + 1 : 1;
	return count;
}

bool options_ask_for_several_slots(const cJSON *options)
{
	const char *ids = json_str(options, "gpu_ids");
	long per_job = json_int(options, "gpus_per_job", 1);

	if (most_jobs_of(options) > 1 || json_str(options, "num_gpus"))
		return true;
	if (json_get(options, "num_gpus"))
		return json_int(options, "num_gpus", 0) > per_job;
	return ids && count_gpu_ids(ids) > per_job;
}

static void choose_processes(struct settings *settings, struct project given)
{
	const char *mode = batch_mode_of(given.options);
	const char *on_failure = json_str(given.options, "on_failure");
	struct runner_rules rules = settings->framework->runner_rules(given);
	bool is_forced_session = str_equal(mode, "session");
	bool follows_runner = str_equal(mode, "runner");

	settings->has_one_process = follows_runner && !rules.restarts;
	settings->is_session = is_forced_session || (follows_runner && rules.spans_files);
	/* To halt at the first test that fails for good, its retries must come at once. */
	settings->goes_on = on_failure ? str_equal(on_failure, "continue")
				       : is_forced_session || (settings->has_one_process && !settings->stop_on_failure);
	settings->retries_last = settings->has_one_process && settings->goes_on && !settings->stop_on_failure;
	if (settings->has_one_process && settings->spares < 0)
		settings->spares = 0;
	settings->waives = !settings->goes_on && !settings->stop_on_failure && !str_equal(on_failure, "restart");
	settings->keeps_suites_whole = is_forced_session || (!settings->has_one_process && settings->goes_on &&
							     settings->batch_size == INT_MAX);
	settings->leases_all_at_once = rules.chooses_order;
	if (rules.repeat > 1 && !json_get(given.options, "repeat"))
		settings->policy.repeat = rules.repeat;
	if ((is_forced_session || settings->has_one_process) && !json_get(given.options, "batch_timeout"))
		settings->batch_timeout = INFINITY;
}

int settings_parse(struct settings *settings, struct project project, struct err *e)
{
	const cJSON *given = project.options;
	cJSON *options = json_copy(given);
	struct issue issue;

	params_add_defaults(command_find("submit"), options);
	*settings = (struct settings){
		.options = options,
		.framework = framework_of(options),
		.dir = json_str(options, "dir"),
		.python = json_str(options, "python"),
		.smoke_command = str_or(json_str(options, "smoke_command"), NULL),
		.recover_command = str_or(json_str(options, "recover_command"), NULL),
		.slurm = json_str(options, "slurm"),
		.timeout = json_num(options, "timeout", 0),
		.collect_timeout = json_num(options, "collect_timeout", 0),
		.batch_timeout = json_num(options, "batch_timeout", 0),
		.smoke_timeout = json_num(options, "smoke_timeout", 0),
		.policy = { (int)json_int(options, "retries", 0), (int)json_int(options, "repeat", 1) },
		.batch_size = batch_size_of(options),
		.spares = (int)json_int(options, "spares", -1),
		.jobs = (int)json_int(options, "jobs", most_jobs_of(options) > 1 ? 2 : 1),
		.most_jobs = most_jobs_of(options),
		.finds_jobs = json_str(options, "jobs"),
		.gpus_per_job = (int)json_int(options, "gpus_per_job", 1),
		.priority = (int)json_int(options, "priority", 0),
		.stop_on_failure = json_bool(options, "stop_on_failure"),
		.safety = { .aborts = (int)json_int(options, "max_adjacent_aborts", 0),
			    .timeouts = (int)json_int(options, "max_adjacent_timeouts", 0),
			    .halt_on_trip = str_equal(json_str(options, "on_trip"), "halt") },
	};
	settings->timeout_is_given = json_get(given, "timeout");
	settings->wants_retries = json_int(given, "retries", 0) > 0;
	choose_processes(settings, project);
	if (json_str(options, "progress_issue") && issue_parse(json_str(options, "progress_issue"), &issue, e) < 0)
		return -1;
	if (parse_patterns(settings, e) < 0 || parse_ignored_clients(settings, e) < 0)
		return -1;
	return schedule_from_options(&settings->schedule, options, e);
}

void settings_drop(struct settings *settings)
{
	for (size_t i = 0; i < settings->timeout_rule_count; i++)
		regex_drop(&settings->timeout_rules[i].pattern);
	for (size_t i = 0; i < settings->stop_pattern_count; i++)
		regex_drop(&settings->stop_patterns[i]);
	free(settings->timeout_rules);
	free(settings->stop_patterns);
	strv_drop(&settings->ignored_clients);
	schedule_drop(&settings->schedule);
	cJSON_Delete(settings->options);
	*settings = (struct settings){ 0 };
}

double settings_timeout_for(const struct settings *settings, const cJSON *facts, const char *nodeid)
{
	if (json_get(json_get(facts, "variation"), "timeout"))
		return json_num(json_get(facts, "variation"), "timeout", 0);
	for (size_t i = settings->timeout_rule_count; i-- > 0;)
		if (regex_search(settings->timeout_rules[i].pattern, nodeid))
			return settings->timeout_rules[i].seconds;
	if (settings->timeout_is_given)
		return settings->timeout;
	return fmax(settings->timeout, ceil(SLOW_TEST_MARGIN * settings->framework->listed_seconds(facts, nodeid)));
}

char *settings_stop_line(const struct settings *settings, const char *text)
{
	char *line = NULL;

	for (size_t i = 0; !line && i < settings->stop_pattern_count; i++)
		line = regex_matching_line(settings->stop_patterns[i], text);
	return line;
}
