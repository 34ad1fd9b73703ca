/* From the XML that a listing writes, since a main() may print anything. */
#include <expat.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "common/fs.h"
#include "common/text.h"
#include "daemon/framework/native/gtest.h"
#include "proto/commands.h"
#include "proto/limits.h"

void gtest_clear_variables(struct strv *env)
{
	static const char *const names[] = { "GTEST_FILTER",
					     "GTEST_TOTAL_SHARDS",
					     "GTEST_SHARD_INDEX",
					     "GTEST_SHARD_STATUS_FILE",
					     "GTEST_REPEAT",
					     "GTEST_SHUFFLE",
					     "GTEST_BRIEF",
					     "GTEST_FAIL_FAST",
					     "GTEST_OUTPUT",
					     "GTEST_ALSO_RUN_DISABLED_TESTS",
					     "GTEST_STREAM_RESULT_TO",
					     "GTEST_FLAGFILE",
					     "GTEST_BREAK_ON_FAILURE",
					     "GTEST_THROW_ON_FAILURE",
					     "XML_OUTPUT_FILE",
					     "TEST_PREMATURE_EXIT_FILE",
					     "TESTBRIDGE_TEST_ONLY",
					     "TESTBRIDGE_TEST_RUNNER_FAIL_FAST" };

	for (size_t i = 0; i < ARRAY_LEN(names); i++)
		env_set(env, names[i], NULL);
}

void gtest_command(struct program *command, const struct program *program, bool keeps_filter)
{
	*command = (struct program){ .cwd = xstrdup(program->cwd) };
	strv_extend(&command->env, program->env.items);
	gtest_clear_variables(&command->env);
	if (keeps_filter)
		env_set(&command->env, "GTEST_FILTER", env_get(&program->env, "GTEST_FILTER"));
	STRV_EACH(word, &program->argv) {
		SCOPED(str) char *flag = env_name(str_starts(word, "--gtest_") ? word + strlen("--gtest_") : "");

		if (!is_choice("repeat|shuffle|fail_fast|output|stream_result_to|list_tests", flag) &&
		    (keeps_filter || !str_equal(flag, "filter")))
			strv_push(&command->argv, word);
	}
}

bool gtest_is_disabled(const struct program *program, const char *name)
{
	return (str_starts(name, "DISABLED_") || strstr(name, ".DISABLED_") || strstr(name, "/DISABLED_")) &&
	       !strv_contains(&program->argv, "--gtest_also_run_disabled_tests") &&
	       !strv_contains(&program->argv, "--gtest_also_run_disabled_tests=1");
}

struct listing {
	const char *suite;
	char *group;
	struct strv *ids;
};

static void on_element(void *context, const char *element, const char **attributes)
{
	struct listing *listing = context;

	for (; *attributes; attributes += 2) {
		if (!str_equal(*attributes, "name"))
			continue;
		if (str_equal(element, "testsuite"))
			str_assign(&listing->group, attributes[1]);
		else if (str_equal(element, "testcase") && listing->ids->count <= MAX_NODES)
			strv_push_owned(listing->ids, xasprintf("%s::%s.%s", listing->suite, str_or(listing->group, ""),
								attributes[1]));
	}
}

/* As Latin-1, which takes any bytes: a parameter's value may be no UTF-8, and names are ASCII. */
static bool read_listing(int fd, struct listing *listing)
{
	XML_Parser parser = XML_ParserCreate("ISO-8859-1");
	char piece[65536];
	bool is_sound = true;

	XML_SetUserData(parser, listing);
	XML_SetStartElementHandler(parser, on_element);
	for (ssize_t length = 1; is_sound && length > 0;) {
		length = read(fd, piece, sizeof piece);
		is_sound = XML_Parse(parser, piece, length > 0 ? (int)length : 0, length <= 0) == XML_STATUS_OK;
	}
	XML_ParserFree(parser);
	free(listing->group);
	return is_sound;
}

char *gtest_list(const struct program *program, const char *suite, bool must_succeed, struct strv *ids)
{
	SCOPED(fd) int file = memfd_create("listing", MFD_CLOEXEC);
	SCOPED(program) struct program command;
	SCOPED(child) struct child child = { .is_heard = true };

	gtest_command(&command, program, true);
	strv_push(&command.argv, "--gtest_list_tests");
	strv_push_owned(&command.argv, xasprintf("--gtest_output=xml:/proc/%d/fd/%d", getpid(), file));
	child_run(&child, &command);
	if (read_listing(file, &(struct listing){ suite, NULL, ids }) && !(must_succeed && child.status))
		return NULL;
	SCOPED(str) char *words = child_last_words(&child);

	strv_drop(ids);
	return xasprintf("%s: %s",
			 child.status ? "it cannot list its tests"
				      : "it lists no tests as GoogleTest 1.10 or later does",
			 words);
}
