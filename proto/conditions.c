#include "proto/conditions.h"

#include "proto/commands.h"

enum { MOST_TERMS = 8 };

/* A term holds if its param is there and is not false. With a `value`, it must also be that, or have it in its list. */
struct term {
	enum option_id option;
	const char *param; /* This takes the place of `option` for a param that is no option of a run. */
	const char *value;
	bool differs; /* The param must be there with another value. */
};

/* clang-format off */
#define HAS(field) { .option = OPT_##field }
#define IS(field, text) { .option = OPT_##field, .value = (text) }
#define IS_NOT(field, text) { .option = OPT_##field, .value = (text), .differs = true }
#define PARAM(key) { .param = (key) }
#define PARAM_IS(key, text) { .param = (key), .value = (text) }
/* clang-format on */

/*
 * Each of `options` does nothing if one of `with` holds and none of `without` does. An empty `with` always holds.
 *
 * A value that asks for no more than happens anyway, such as --retries 0 with --repeat, is let through, and so is an
 * option that only this machine has no use for. Scripts pass those for all machines and all modes, and they pass one
 * --python for all their suites, native ones included.
 */
struct condition {
	const char *commands; /* They are separated by '|'. */
	struct term options[MOST_TERMS], with[MOST_TERMS], without[MOST_TERMS];
	const char *advice;
};

#define NEW_CAMPAIGN "submit|run|audit"
#define NEW_RUN NEW_CAMPAIGN "|rerun"
#define ANY_RUN NEW_RUN "|set|diagnose|culprit"

/* clang-format off */
static const struct condition CONDITIONS[] = {
	{ .commands = NEW_CAMPAIGN, .options = { HAS(spec), HAS(profile) }, .with = { HAS(no_spec) },
	  .advice = "with --no-spec no file is read; leave one of them out" },
	{ .commands = NEW_CAMPAIGN, .options = { HAS(budget), HAS(vary), HAS(switches) }, .without = { HAS(diagnose) },
	  .advice = "it is for a diagnosis; add --diagnose, or give it to 'campaign diagnose' later" },
	{ .commands = NEW_CAMPAIGN, .options = { HAS(rerun_include_timeouts) }, .without = { HAS(rerun_failed) },
	  .advice = "it chooses from a log; add --rerun-failed LOG" },
	{ .commands = NEW_CAMPAIGN, .options = { HAS(every), HAS(keep) }, .without = { HAS(series) },
	  .advice = "--every and --keep need a --series NAME, whose runs they schedule and remove" },
	{ .commands = NEW_CAMPAIGN, .options = { HAS(culprit_build) }, .without = { HAS(series) },
	  .advice = "only a night of a series has regressions; add --series NAME, or run 'campaign culprit' later" },
	{ .commands = NEW_CAMPAIGN, .options = { HAS(build_timeout) }, .without = { HAS(culprit_build) },
	  .advice = "it limits the builds of a search for culprits; add --culprit-build CMD" },
	{ .commands = NEW_CAMPAIGN "|wait", .options = { HAS(fail_on) }, .without = { HAS(series), PARAM("baseline") },
	  .advice = "there is nothing to judge against; submit with --series NAME, or give run or wait a --baseline ID" },
	{ .commands = NEW_RUN, .options = { HAS(notify_on) }, .without = { HAS(notify_command) },
	  .advice = "there is no command to run; add --notify-command CMD" },
	{ .commands = NEW_RUN, .options = { IS(notify_on, "new"), IS(notify_on, "changed"), IS(notify_on, "lost") },
	  .without = { HAS(series), IS(notify_on, "state"), IS(notify_on, "trouble"), IS(notify_on, "completed"),
		IS(notify_on, "halted"), IS(notify_on, "cancelled"), IS(notify_on, "failure") },
	  .advice = "only a night of a series has new, changed or lost tests; add --series NAME, or use --notify-on failure" },
	{ .commands = NEW_RUN, .options = { IS_NOT(shard_size, "100") }, .without = { IS(batch_mode, "shard") },
	  .advice = "there are no shards; add --batch-mode shard" },
	{ .commands = NEW_RUN, .options = { HAS(changed) }, .with = { IS(order, "usual") },
	  .advice = "it only changes the order of the tests; leave out --order usual" },
	{ .commands = NEW_RUN, .options = { HAS(expand_gtest) }, .without = { HAS(ctest) },
	  .advice = "it expands the tests of ctest; add --ctest, or leave it out, since --gtest already runs each case as a test" },
	{ .commands = NEW_RUN, .options = { HAS(disabled_tests) }, .with = { HAS(gtest), HAS(ctest) },
	  .advice = "that list names PyTorch's Python tests; with --gtest or --ctest, use --exclude-file" },
	{ .commands = NEW_RUN "|set", .options = { IS_NOT(retries, "0") }, .with = { IS_NOT(repeat, "1") },
	  .advice = "with --repeat no test is retried; leave it out, or use --repeat 1" },
	{ .commands = ANY_RUN, .options = { HAS(lend), HAS(ignore_client), HAS(gpu_waves), IS_NOT(smoke_command, "true"), HAS(smoke_timeout), HAS(recover_command) },
	  .with = { HAS(cpu) },
	  .advice = "with --cpu no GPU is used; leave it out, or run on a GPU" },
	{ .commands = ANY_RUN, .options = { HAS(lend), HAS(ignore_client), HAS(recover_command) }, .with = { HAS(slurm) },
	  .advice = "with --slurm it is the cluster that shares and resets the GPUs; leave it out" },
	{ .commands = "diagnose|culprit", .options = { IS_NOT(jobs, "1") },
	  .advice = "each trial has its device to itself; leave it out" },
	{ .commands = "culprit", .options = { HAS(repo) }, .with = { HAS(versions) },
	  .advice = "with --versions the revisions are labels, and nothing is checked out; leave one of them out" },
	{ .commands = "audit", .options = { PARAM("write"), HAS(covers_list) }, .with = { HAS(skipped) },
	  .advice = "it is for a LIST; --skipped changes no source, and gives each decorator's file and line" },
	{ .commands = "audit", .options = { HAS(skipped) }, .with = { HAS(gtest), HAS(ctest) },
	  .advice = "it lifts the skips of Python tests; with --gtest or --ctest, audit a LIST" },
	{ .commands = "findings", .options = { PARAM("audit"), PARAM("write") }, .with = { PARAM("culprits") },
	  .advice = "it is for an audit, and --culprits shows a search; leave one of them out" },
	{ .commands = "rerun", .options = { HAS(accept_settings) }, .without = { HAS(handed_over) },
	  .advice = "the run is not from an imported export, so it has no settings to accept; leave it out" },
	{ .commands = "rerun|note|culprit", .options = { HAS(rules) }, .without = { HAS(signature) },
	  .advice = "here the rules only serve to match signatures; add --signature RE" },
	{ .commands = "results", .options = { HAS(rules) }, .without = { HAS(signature), PARAM_IS("group_by", "signature") },
	  .advice = "no signature is asked for; add --signature RE or --group-by signature" },
	{ .commands = "results", .options = { PARAM("after") }, .with = { PARAM("group_by") },
	  .advice = "it names a test, and --group-by lists groups; leave one of them out" },
	{ .commands = "wait", .options = { PARAM("from") }, .without = { PARAM("for") },
	  .advice = "it says which events count for --for; add --for failure or --for state" },
	{ .commands = "compare", .options = { PARAM("output") }, .without = { PARAM("format") },
	  .advice = "no document is written; add --format, or redirect the output" },
	{ .commands = "note", .options = { PARAM("text"), PARAM("file"), PARAM("node"), HAS(signature), PARAM("owner"), PARAM("link"),
		PARAM("confidence"), PARAM("edit") }, .with = { PARAM("remove") },
	  .advice = "--remove only deletes a note; leave it out, or use --edit N" },
	{ .commands = "note", .options = { PARAM("node"), HAS(signature) }, .with = { PARAM("edit") },
	  .advice = "--edit cannot change what a note is about; remove the note, and write another" },
	{ .commands = "import", .options = { PARAM("name") }, .with = { PARAM("into") },
	  .advice = "--into makes no new campaign; leave one of them out" },
	{ .commands = "doctor", .options = { HAS(ignore_client) }, .without = { PARAM("self_test") },
	  .advice = "no campaign is run; add --self-test" },
	{ .commands = "daemon", .options = { PARAM("foreground") }, .without = { PARAM_IS("action", "start") },
	  .advice = "it goes with 'campaign daemon start'" },
};
/* clang-format on */

/* If `only_key` is not NULL, a term about any other param does not hold. */
static bool term_holds(const struct term *term, const char *only_key, const cJSON *params)
{
	const cJSON *value = term->option ? option_value(params, term->option) : json_get(params, term->param);

	if (!value || cJSON_IsFalse(value) || (cJSON_IsArray(value) && !json_first(value)) ||
	    (only_key && !str_equal(value->string, only_key)))
		return false;
	if (!term->value)
		return true;
	SCOPED(str) char *printed = cJSON_IsString(value) ? xstrdup(value->valuestring) : json_text(value);
	SCOPED(strv) struct strv values = { 0 };

	strv_split(&values, printed, ",");
	return strv_contains(&values, term->value) != term->differs;
}

static bool any_holds(const struct term *terms, const char *only_key, const cJSON *params)
{
	ARRAY_EACH(term, terms, MOST_TERMS)
		if (term_holds(term, only_key, params))
			return true;
	return false;
}

const char *conditions_why_idle(const char *command, const char *key, const cJSON *in_force)
{
	ARRAY_EACH(condition, CONDITIONS, ARRAY_LEN(CONDITIONS))
		if (is_choice(condition->commands, command) && any_holds(condition->options, key, in_force) &&
		    (!(condition->with->option || condition->with->param) ||
		     any_holds(condition->with, NULL, in_force)) &&
		    !any_holds(condition->without, NULL, in_force))
			return condition->advice;
	return NULL;
}

int conditions_check(const char *command, const cJSON *given, const cJSON *in_force, struct err *e)
{
	JSON_EACH(param, given) {
		const char *advice = conditions_why_idle(command, param->string, in_force);

		if (!advice)
			continue;
		const struct option *option = command_find_option(command_find(command), param->string);

		return err_input(e, "%s%s would do nothing: %s", option ? "--" : "the ",
				 option ? option->name : param->string, advice);
	}
	return 0;
}

bool conditions_replaces_devices(enum option_id later, enum option_id earlier)
{
	if (later == OPT_cpu)
		return earlier == OPT_num_gpus || earlier == OPT_gpu_ids || earlier == OPT_slurm ||
		       earlier == OPT_gpus_per_job;
	if (later == OPT_gpu_ids)
		return earlier == OPT_num_gpus || earlier == OPT_gpu_ids || earlier == OPT_slurm || earlier == OPT_cpu;
	return (later == OPT_num_gpus || later == OPT_slurm) && (earlier == OPT_gpu_ids || earlier == OPT_cpu);
}

bool conditions_need_campaign(const char *command)
{
	return is_choice(ANY_RUN "|wait", command);
}
