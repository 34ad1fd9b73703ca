/* The command line of ctest: the user's arguments, and what we must add, leave out or refuse. */
#include <unistd.h>

#include "common/fs.h"
#include "common/regex.h"
#include "daemon/framework/native/ctest.h"
#include "proto/commands.h"

enum { LARGEST_CACHE = 64 << 20 };

static const struct {
	const char *options, *reason;
} REFUSED[] = {
	{ "-D|--dashboard|-M|--test-model|-T|--test-action|--extra-submit|--collect-instrumentation",
	  "a dashboard run has steps and files that a campaign cannot pause, retry or share out" },
	{ "-S|--script|-SP|--script-new-process|--build-and-test",
	  "it would choose and build the tests as it goes; build first, and give --dir the build folder" },
	{ "-N|--show-only|--print-labels|--list-presets|-h|-H|--help|--version", "it runs no test" },
	{ "-F", "a campaign keeps its own place; use 'campaign resume'" },
	{ "--stop-time", "a campaign has its own windows; use --window" },
};

/* These only change how ctest prints, and the driver must be able to read that. */
static const char LEFT_OUT[] = "-Q|--quiet|--debug|--progress";

/* The word after one of these is a pattern, even if it looks like an option. */
static const char TAKE_PATTERNS[] = "-R|--tests-regex|-E|--exclude-regex|-L|--label-regex|-LE|--label-exclude";

char *ctest_refusal(const cJSON *arguments)
{
	const char *previous = "";

	JSON_EACH(word, arguments) {
		SCOPED(str) char *option = env_name(word->valuestring);

		if (str_equal(option, "--"))
			break;
		for (size_t i = 0; i < ARRAY_LEN(REFUSED) && !is_choice(TAKE_PATTERNS, previous); i++)
			if (is_choice(REFUSED[i].options, option))
				return xasprintf("ctest's %s cannot be used: %s", option, REFUSED[i].reason);
		previous = word->valuestring;
	}
	return NULL;
}

bool ctest_has_option(const struct program *command, const char *name)
{
	STRV_EACH(word, &command->argv) {
		SCOPED(str) char *option = env_name(word);

		if (str_equal(option, "--") || str_equal(option, name))
			return str_equal(option, name);
	}
	return false;
}

void ctest_command_add(struct program *command, char *const *words)
{
	struct strv argv = { 0 };
	size_t at = 0;

	for (; at < command->argv.count && !str_equal(command->argv.items[at], "--"); at++)
		strv_push(&argv, command->argv.items[at]);
	strv_extend(&argv, words);
	strv_extend(&argv, command->argv.items + at);
	strv_drop(&command->argv);
	command->argv = argv;
}

/* ctest looks for presets only in its working folder, so for a build folder this returns its source folder. */
static char *folder_of_presets(const char *dir)
{
	SCOPED(regex) struct regex *source = regex_of("(?m)^CMAKE_HOME_DIRECTORY:INTERNAL=(.+)$");
	SCOPED(buf) struct buf cache = { 0 };

	if (fs_exists(FORMATTED("%s/CMakePresets.json", dir)) || fs_exists(FORMATTED("%s/CMakeUserPresets.json", dir)))
		return xstrdup(dir);
	fs_read(FORMATTED("%s/CMakeCache.txt", dir), LARGEST_CACHE, &cache, IGNORE_ERROR);
	return regex_search(source, buf_str(&cache)) ? regex_group(source, buf_str(&cache), 1) : xstrdup(dir);
}

void ctest_command(struct program *command, const char *dir, const cJSON *arguments)
{
	bool is_for_tests = false;

	*command = (struct program){ 0 };
	strv_push(&command->argv, "ctest");
	JSON_EACH(word, arguments) {
		is_for_tests |= str_equal(word->valuestring, "--");
		if (is_for_tests || !is_choice(LEFT_OUT, word->valuestring))
			strv_push(&command->argv, word->valuestring);
	}
	/* A slot runs one test at a time, so that a GPU fault or a hang has one suspect. -V shows what tests print. */
	ctest_command_add(command, (char *[]){ "-j", "1", "-V", NULL });
	strv_extend(&command->env, environ);
	command->cwd = ctest_has_option(command, "--preset") ? folder_of_presets(dir) : xstrdup(dir);
	env_set(&command->env, "PWD", command->cwd);
}
