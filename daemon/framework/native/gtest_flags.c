#include "daemon/framework/native/gtest_flags.h"

#include <ctype.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "common/fs.h"
#include "common/text.h"
#include "daemon/framework/native/gtest.h"
#include "daemon/stacks/crash.h"
#include "proto/limits.h"

static char *variable_for(const char *name)
{
	char *variable = xasprintf("GTEST_%s", name);

	for (char *at = variable; *at; at++)
		*at = (char)toupper((unsigned char)*at);
	return variable;
}

/* What follows "--gtest_NAME=" in the word, "" for the bare flag, and NULL for any other word. */
static const char *value_in(const char *word, const char *name)
{
	if (!str_starts(word, "--gtest_") || !str_starts(word + strlen("--gtest_"), name))
		return NULL;
	word += strlen("--gtest_") + strlen(name);
	return *word == '=' ? word + 1 : *word ? NULL : word;
}

static char *folder_of(const struct program *program)
{
	return program->cwd ? xstrdup(program->cwd) : getcwd(NULL, 0);
}

/* The arguments, with the lines of each flag file in its place. */
static void spell_out(const struct program *program, struct strv *words)
{
	SCOPED(str) char *folder = folder_of(program);

	STRV_EACH(word, &program->argv) {
		const char *name = value_in(word, "flagfile");
		SCOPED(str) char *path = name ? path_absolute(str_or(folder, "/"), name) : NULL;
		SCOPED(buf) struct buf text = { 0 };
		struct err ignored; /* The program will say so itself. */

		if (!path)
			strv_push(words, word);
		else if (fs_read(path, MAX_LIST_BYTES, &text, &ignored) == 0)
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
	const char *given = last_value(words, name), *value = text_flag(words, env, name);

	return given ? !*given || !strchr("0fF", *given) : value && !str_equal(value, "0");
}

static long number_or(const char *text, long usual)
{
	long number;

	return text && str_to_long(text, &number) ? number : usual;
}

void gtest_flags_read(struct gtest_flags *flags, const struct program *program)
{
	SCOPED(strv) struct strv words = { 0 };
	const struct strv *env = &program->env;

	spell_out(program, &words);
	*flags = (struct gtest_flags){
		.repeat = number_or(text_flag(&words, env, "repeat"), 1),
		.shards = number_or(env_get(env, "GTEST_TOTAL_SHARDS"), 1),
		.shard = number_or(env_get(env, "GTEST_SHARD_INDEX"), 0),
		.shuffles = is_on(&words, env, "shuffle"),
		.fails_fast = is_on(&words, env, "fail_fast"),
		.runs_disabled = is_on(&words, env, "also_run_disabled_tests"),
		.only_lists = is_on(&words, &(struct strv){ 0 }, "list_tests") || strv_contains(&words, "--help"),
		.streams = str_or(text_flag(&words, env, "stream_result_to"), NULL),
		.output = xstrdup(str_or(text_flag(&words, env, "output"), NULL)),
	};
}

void gtest_flags_drop(struct gtest_flags *flags)
{
	free(flags->output);
}

const char *gtest_flags_refusal(const struct gtest_flags *flags)
{
	if (flags->repeat < 1)
		return "--gtest_repeat or GTEST_REPEAT asks for no run, or for runs without end: give a number above 0";
	if (flags->only_lists)
		return "with --gtest_list_tests or --help the program runs no test: leave that out";
	if (flags->streams)
		return "GoogleTest streams to one address only, and the campaign needs it: leave out "
		       "--gtest_stream_result_to and GTEST_STREAM_RESULT_TO";
	if (flags->shard < 0 || flags->shard >= flags->shards)
		return "GTEST_SHARD_INDEX must be at least 0 and less than GTEST_TOTAL_SHARDS";
	return NULL;
}

/* For a folder, GoogleTest takes the program's name, and adds a number if that file exists. */
static char *report_in_folder(const char *folder, const char *program, const char *format)
{
	const char *name = strrchr(program, '/') ? strrchr(program, '/') + 1 : program;
	char *path = xasprintf("%s/%s.%s", folder, name, format);

	for (int number = 1; fs_exists(path); number++) {
		free(path);
		path = xasprintf("%s/%s_%d.%s", folder, name, number, format);
	}
	return path;
}

void gtest_request_report(const struct program *program, const char *suite, cJSON *collected)
{
	SCOPED(gtest_flags) struct gtest_flags flags;

	gtest_flags_read(&flags, program);
	SCOPED(str) char *format = flags.output ? xstrndup(flags.output, strcspn(flags.output, ":")) : NULL;

	if (!flags.output || (!str_equal(format, "xml") && !str_equal(format, "json")))
		return;
	SCOPED(str) char *folder = folder_of(program);
	SCOPED(str) char *usual = xasprintf("test_detail.%s", format);
	const char *colon = strchr(flags.output, ':');
	SCOPED(str) char *named = path_absolute(str_or(folder, "/"), colon ? str_or(colon + 1, ".") : usual);
	bool is_folder = colon && (!colon[1] || str_ends(colon, "/"));
	SCOPED(str) char *path = is_folder ? report_in_folder(named, program->argv.items[0], format) : xstrdup(named);
	cJSON *reports = json_array_at(json_object_at(collected, "requests"), "reports");

	/* Several programs that name one file share it, where by hand the last would overwrite the others. */
	for (cJSON *other = reports->child; other; other = other->next) {
		if (str_equal(json_str(other, "path"), path)) {
			cJSON_DeleteItemFromObject(other, "suite");
			return;
		}
	}
	cJSON *report = cJSON_CreateObject();

	json_set_str(report, "path", path);
	json_set_str(report, "format", str_equal(format, "xml") ? "junit" : "gtest_json");
	json_set_str(report, "suite", suite);
	cJSON_AddItemToArray(reports, report);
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

int gtest_impose_flags(struct program *command, const char *lines)
{
	int file = memfd_create("flags", MFD_CLOEXEC);
	SCOPED(str) char *path = xasprintf("/proc/%d/fd/%d", getpid(), file);

	fd_write_all(file, lines, strlen(lines));
	strv_push_owned(&command->argv, xasprintf("--gtest_flagfile=%s", path));
	env_set(&command->env, GATE_FLAGS_VARIABLE, path);
	return file;
}

void gtest_command(struct program *command, const struct program *program, bool keeps_choice)
{
	program_copy(command, program);
	if (keeps_choice)
		return;
	gtest_remove_flag(command, "filter");
	env_set(&command->env, "GTEST_TOTAL_SHARDS", NULL);
	env_set(&command->env, "GTEST_SHARD_INDEX", NULL);
}

bool gtest_is_disabled(const char *name)
{
	return str_starts(name, "DISABLED_") || strstr(name, ".DISABLED_") || strstr(name, "/DISABLED_");
}
