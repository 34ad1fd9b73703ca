#include "proto/conditions.h"

#include <string.h>

#include "common/text.h"
#include "proto/commands.h"

/*
 * Each of `options` does nothing if one of `with` holds and none of `without` does. An empty `with` always holds. All
 * three are lists of terms, separated by '|':
 *
 *	key		the param is there, and is not false
 *	key=value	it is that value, or is a list with commas that has the value
 *	key!=value	it is there, with another value
 *
 * A value that asks for no more than happens anyway, such as --retries 0 with --repeat, is let through, and so is an
 * option that only this machine has no use for. Scripts pass those for all machines and all modes, and they pass one
 * --python for all their suites, native ones included.
 */
struct condition {
	const char *commands, *options, *with, *without;
	const char *advice;
};

#define NEW_CAMPAIGN "submit|run"
#define NEW_RUN NEW_CAMPAIGN "|rerun"
#define ANY_RUN NEW_RUN "|set|diagnose"

/* clang-format off */
static const struct condition CONDITIONS[] = {
	{ .commands = NEW_CAMPAIGN, .options = "budget|vary|switches", .without = "diagnose",
	  .advice = "it is for a diagnosis; add --diagnose, or give it to 'campaign diagnose' later" },
	{ .commands = NEW_CAMPAIGN, .options = "rerun_include_timeouts", .without = "rerun_failed",
	  .advice = "it chooses from a log; add --rerun-failed LOG" },
	{ .commands = NEW_CAMPAIGN, .options = "every|keep", .without = "series",
	  .advice = "--every and --keep need a --series NAME, whose nights they plan and remove" },
	{ .commands = NEW_CAMPAIGN "|wait", .options = "fail_on", .without = "series|baseline",
	  .advice = "there is nothing to judge against; submit with --series NAME, or give run or wait a --baseline ID" },
	{ .commands = NEW_RUN, .options = "notify_on", .without = "notify_command",
	  .advice = "there is no command to run; add --notify-command CMD" },
	{ .commands = NEW_RUN, .options = "notify_on=new|notify_on=changed|notify_on=lost",
	  .without = "series|notify_on=state|notify_on=trouble|notify_on=completed|notify_on=halted|notify_on=cancelled|notify_on=failure",
	  .advice = "only a night of a series has new, changed or lost tests; add --series NAME, or use --notify-on failure" },
	{ .commands = NEW_RUN, .options = "shard_size!=100", .without = "batch_mode=shard",
	  .advice = "there are no shards; add --batch-mode shard" },
	{ .commands = NEW_RUN, .options = "expand_gtest", .without = "ctest",
	  .advice = "it expands the tests of ctest; add --ctest, or leave it out, since --gtest always has a test for each case" },
	{ .commands = NEW_RUN, .options = "disabled_tests", .with = "gtest|ctest",
	  .advice = "that list names PyTorch's Python tests; with --gtest or --ctest, use --exclude-file" },
	{ .commands = NEW_RUN "|set", .options = "retries!=0", .with = "repeat!=1",
	  .advice = "with --repeat no test is retried; leave it out, or use --repeat 1" },
	{ .commands = ANY_RUN, .options = "lend|ignore_client|gpu_waves|smoke_command!=true|smoke_timeout|recover_command", .with = "cpu",
	  .advice = "with --cpu no GPU is used; leave it out, or run on a GPU" },
	{ .commands = ANY_RUN, .options = "lend|ignore_client|recover_command", .with = "slurm",
	  .advice = "with --slurm it is the cluster that shares and resets the GPUs; leave it out" },
	{ .commands = "diagnose", .options = "jobs!=1",
	  .advice = "each trial has its device to itself; leave it out" },
	{ .commands = "rerun", .options = "accept_settings", .without = "handed_over",
	  .advice = "the run is not from an imported export, so it has no settings to accept; leave it out" },
	{ .commands = "rerun|note", .options = "rules", .without = "signature",
	  .advice = "here the rules only serve to match signatures; add --signature RE" },
	{ .commands = "results", .options = "rules", .without = "signature|group_by=signature",
	  .advice = "no signature is asked for; add --signature RE or --group-by signature" },
	{ .commands = "results", .options = "after", .with = "group_by",
	  .advice = "it names a test, and --group-by lists groups; leave one of them out" },
	{ .commands = "wait", .options = "from", .without = "for",
	  .advice = "it says which events count for --for; add --for failure or --for state" },
	{ .commands = "compare", .options = "output", .without = "format",
	  .advice = "no document is written; add --format, or redirect the output" },
	{ .commands = "note", .options = "text|file|node|signature|owner|link|confidence|edit", .with = "remove",
	  .advice = "--remove only deletes a note; leave it out, or use --edit N" },
	{ .commands = "note", .options = "node|signature", .with = "edit",
	  .advice = "--edit cannot change what a note is about; remove the note, and write another" },
	{ .commands = "import", .options = "name", .with = "into",
	  .advice = "--into makes no new campaign; leave one of them out" },
	{ .commands = "doctor", .options = "ignore_client", .without = "self_test",
	  .advice = "no campaign is run; add --self-test" },
	{ .commands = "daemon", .options = "foreground", .without = "action=start",
	  .advice = "it goes with 'campaign daemon start'" },
};
/* clang-format on */

static bool term_holds(const char *term, const cJSON *params)
{
	SCOPED(str) char *key = xstrndup(term, strcspn(term, "!="));
	const char *comparison = term + strlen(key);
	const cJSON *value = json_get(params, key);

	if (!value || cJSON_IsFalse(value) || (cJSON_IsArray(value) && !json_first(value)))
		return false;
	if (!*comparison)
		return true;
	SCOPED(str) char *printed = cJSON_IsString(value) ? xstrdup(value->valuestring) : json_text(value);
	SCOPED(strv) struct strv values = { 0 };

	strv_split(&values, printed, ",");
	return strv_contains(&values, strchr(comparison, '=') + 1) == (*comparison == '=');
}

/* With a `key`, only the terms about that param count. */
static bool any_holds(const char *list, const char *key, const cJSON *params)
{
	SCOPED(strv) struct strv terms = { 0 };

	strv_split(&terms, list, "|");
	STRV_EACH(term, &terms)
		if ((!key || (str_starts(term, key) && strcspn(term, "!=") == strlen(key))) && term_holds(term, params))
			return true;
	return false;
}

const char *conditions_why_idle(const char *command, const char *key, const cJSON *in_force)
{
	ARRAY_EACH(condition, CONDITIONS, ARRAY_LEN(CONDITIONS))
		if (is_choice(condition->commands, command) && any_holds(condition->options, key, in_force) &&
		    (!condition->with || any_holds(condition->with, NULL, in_force)) &&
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

bool conditions_need_campaign(const char *command)
{
	return is_choice(ANY_RUN "|wait", command);
}
