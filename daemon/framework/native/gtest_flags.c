/* Reads and changes the GoogleTest flags of a command. */
#include <unistd.h>

#include "common/fs.h"
#include "daemon/framework/native/gtest.h"
#include "daemon/stacks/crash.h"
#include "daemon/worker/output_pipe.h"
#include "proto/limits.h"

static char *variable_for(const char *name)
{
	char *variable = xasprintf("GTEST_%s", name);

	for (char *at = variable; *at; at++)
		*at = (char)toupper((unsigned char)*at);
	return variable;
}

/* Returns what follows "--gtest_NAME=" in the word, "" for the bare flag, and NULL for any other word. */
static const char *value_in(const char *word, const char *name)
{
	if (!str_starts(word, "--gtest_") || !str_starts(word + strlen("--gtest_"), name))
		return NULL;
	word += strlen("--gtest_") + strlen(name);
	return *word == '=' ? word + 1 : *word ? NULL : word;
}

/* Copies the arguments, and replaces each --gtest_flagfile with the lines of its file. */
static void expand_flag_files(const struct program *program, struct strv *words)
{
	STRV_EACH(word, &program->argv) {
		const char *name = value_in(word, "flagfile");
		SCOPED(str) char *path = name ? program_path(program, name) : NULL;
		SCOPED(buf) struct buf text = { 0 };

		if (!path)
			strv_push(words, word);
		else if (fs_read(path, MAX_LIST_BYTES, &text, IGNORE_ERROR) == 0)
			strv_split(words, buf_str(&text), "\n");
	}
}

static const char *last_value(const struct strv *words, const char *name)
{
	const char *value = NULL;

	STRV_EACH(word, words)
		value = value_in(word, name) ? value_in(word, name) : value;
	return value;
}

static const char *text_flag(const struct strv *words, const struct strv *env, const char *name)
{
	SCOPED(str) char *variable = variable_for(name);
	const char *value = last_value(words, name);

	return value ? value : env_get(env, variable);
}

/* GoogleTest takes "f" and "F" for false in an argument, but only "0" in a variable. */
static bool is_on(const struct strv *words, const struct strv *env, const char *name)
{
	const char *selected = last_value(words, name), *value = text_flag(words, env, name);

	return selected ? !*selected || !strchr("0fF", *selected) : value && !str_equal(value, "0");
}

static long number_or(const char *text, long usual)
{
	long number;

	return text && str_to_long(text, &number) ? number : usual;
}

struct gtest_flags gtest_flags_read(const struct program *program)
{
	SCOPED(strv) struct strv words = { 0 };
	const struct strv *env = &program->env;

	expand_flag_files(program, &words);
	struct gtest_flags flags = {
		.repeat = number_or(text_flag(&words, env, "repeat"), 1),
		.shards = number_or(env_get(env, "GTEST_TOTAL_SHARDS"), 1),
		.shard = number_or(env_get(env, "GTEST_SHARD_INDEX"), 0),
		.shuffles = is_on(&words, env, "shuffle"),
		.fails_fast = is_on(&words, env, "fail_fast"),
		.runs_disabled = is_on(&words, env, "also_run_disabled_tests"),
		.output = xstrdup(str_or(text_flag(&words, env, "output"), NULL)),
	};

	if (flags.repeat < 1)
		flags.refusal =
			"--gtest_repeat or GTEST_REPEAT asks for no run, or for runs without end: give a number above 0";
	else if (is_on(&words, &(struct strv){ 0 }, "list_tests") || strv_contains(&words, "--help"))
		flags.refusal = "with --gtest_list_tests or --help the program runs no test: leave that out";
	else if (str_or(text_flag(&words, env, "stream_result_to"), NULL))
		flags.refusal = "GoogleTest streams to one address only, and the campaign needs it: leave out "
				"--gtest_stream_result_to and GTEST_STREAM_RESULT_TO";
	else if (flags.shard < 0 || flags.shard >= flags.shards)
		flags.refusal = "GTEST_SHARD_INDEX must be at least 0 and less than GTEST_TOTAL_SHARDS";
	return flags;
}

void gtest_flags_drop(struct gtest_flags *flags)
{
	free(flags->output);
}

struct program gtest_program_of_job(const cJSON *job, const cJSON *path)
{
	static const char *const selectors[] = { "GTEST_FILTER", "TESTBRIDGE_TEST_ONLY", "GTEST_TOTAL_SHARDS",
						 "GTEST_SHARD_INDEX" };
	struct program program = { 0 };

	strv_push(&program.argv, path->valuestring);
	json_to_strv(json_get(job, "args"), &program.argv);
	strv_extend(&program.env, environ);
	/* In any --batch-mode but `runner`, the campaign divides the tests, so these variables must not. */
	for (size_t i = 0; i < ARRAY_LEN(selectors) && !json_bool(job, "follows_runner"); i++)
		env_set(&program.env, selectors[i], NULL);
	return program;
}

void gtest_remove_flag(struct program *command, const char *name)
{
	SCOPED(str) char *variable = variable_for(name);
	struct strv kept = { 0 };

	STRV_EACH(word, &command->argv)
		if (!value_in(word, name))
			strv_push(&kept, word);
	strv_drop(&command->argv);
	command->argv = kept;
	env_set(&command->env, variable, NULL);
}

int gtest_force_flags(struct program *command, const char *lines)
{
	int file = memory_file(lines);

	strv_push_owned(&command->argv, xasprintf("--gtest_flagfile=%s", descriptor_path(file).text));
	env_set(&command->env, GATE_FLAGS_VARIABLE, descriptor_path(file).text);
	return file;
}

void gtest_remove_filter_and_shard(struct program *command)
{
	gtest_remove_flag(command, "filter");
	env_set(&command->env, "GTEST_TOTAL_SHARDS", NULL);
	env_set(&command->env, "GTEST_SHARD_INDEX", NULL);
}

bool gtest_is_enabled(const struct gtest_flags *flags, const char *suite, const char *id)
{
	const char *name = id + strlen(suite) + strlen("::");

	return flags->runs_disabled ||
	       !(str_starts(name, "DISABLED_") || strstr(name, ".DISABLED_") || strstr(name, "/DISABLED_"));
}
