/*
 * Lists the tests of a GoogleTest program. GoogleTest either lists its tests or runs them, so this needs a process of
 * its own. The names come from the XML report of the listing, since main() may print anything.
 */
#include <expat.h>
#include <fcntl.h>
#include <unistd.h>

#include "common/fs.h"
#include "daemon/framework/native/gtest.h"
#include "daemon/framework/native/gtest_filter.h"
#include "daemon/framework/native/gtest_ranks.h"
#include "proto/limits.h"

struct names {
	const char *prefix;
	char *suite;              /* what the ids of the latest suite begin with */
	struct string_index seen; /* how often each name has come in that suite */
	struct strv *ids;
};

static void names_drop(struct names *names)
{
	str_assign(&names->suite, NULL);
	string_index_drop(&names->seen);
}

static void add_suite(struct names *names, const char *name)
{
	names_drop(names);
	names->suite = xasprintf("%s::%s.", names->prefix, name);
}

static void add_test(struct names *names, const char *name)
{
	if (names->suite && names->ids->count <= MAX_NODES)
		strv_push_owned(names->ids, gtest_id(&names->seen, names->suite, name));
}

static void on_element(void *context, const char *element, const char **attributes)
{
	for (; *attributes; attributes += 2) {
		SCOPED(str) char *name = str_equal(*attributes, "name") ? gtest_bytes_of(attributes[1]) : NULL;

		if (name && str_equal(element, "testsuite"))
			add_suite(context, name);
		else if (name && str_equal(element, "testcase"))
			add_test(context, name);
	}
}

/* The file is read as Latin-1, which accepts any bytes, since a name or a parameter need not be UTF-8. */
static bool read_xml(const char *path, struct names *names)
{
	SCOPED(fd) int fd = open(path, O_RDONLY | O_CLOEXEC);
	XML_Parser parser = XML_ParserCreate("ISO-8859-1");
	char piece[65536];
	bool is_valid = true;

	XML_SetUserData(parser, names);
	XML_SetStartElementHandler(parser, on_element);
	for (ssize_t length = 1; is_valid && length > 0;) {
		length = read(fd, piece, sizeof piece);
		is_valid = XML_Parse(parser, piece, length > 0 ? (int)length : 0, length <= 0) == XML_STATUS_OK;
	}
	XML_ParserFree(parser);
	return is_valid;
}

/* Merges the lists. MPI ranks each write the same one, but programs that a script starts in turn do not. */
static bool read_folder(const char *folder, struct names *names)
{
	SCOPED(strv) struct strv files = { 0 };
	SCOPED(string_index) struct string_index known = { 0 };
	struct strv *ids = names->ids;
	bool is_valid = true;

	fs_list(folder, &files);
	STRV_EACH(file, &files) {
		SCOPED(str) char *path = path_absolute(folder, file);
		SCOPED(strv) struct strv found = { 0 };

		names->ids = files.count > 1 ? &found : ids;
		is_valid &= read_xml(path, names);
		STRV_EACH(id, &found)
			if (!(*string_index_at(&known, id))++)
				strv_push(ids, id);
	}
	names->ids = ids;
	return is_valid && files.count;
}

/* Parses the printed list, for when main() has sent the XML elsewhere. A line with blanks in its name is not a test. */
static bool read_printed(struct buf *printed, struct names *names)
{
	for (char *rest = printed->data, *line; (line = strsep(&rest, "\n"));) {
		char *comment = strstr(line, "  # ");

		if (comment)
			*comment = '\0';
		if (str_starts(line, "  ") && line[2] && !strchr(line + 2, ' ')) {
			add_test(names, line + 2);
		} else if (str_ends(line, ".") && !strchr(line, ' ')) {
			line[strlen(line) - 1] = '\0';
			add_suite(names, line);
		} else {
			names_drop(names);
		}
	}
	return names->ids->count;
}

/*
 * Waits for the program to end. If it is stripped or static and its main() ignores the arguments, it runs its tests
 * instead of listing them, so we take the names from its events. Returns whether it ran them all.
 */
static bool read_events(struct ranks *ranks, struct names *names)
{
	bool has_run = false;
	int iterations = 0;

	while (!ranks->is_over) {
		struct gtest_event event = ranks_next(ranks, INFINITY, -1);
		SCOPED(str) char *name = stream_field(str_or(event.line, ""), "name");

		if (event.type == GTEST_ITERATION_START)
			iterations++;
		has_run |= event.type == GTEST_PROGRAM_END;
		if (event.type == GTEST_SUITE_START)
			add_suite(names, name);
		if (event.type == GTEST_TEST_START && iterations == 1)
			add_test(names, name);
	}
	return has_run;
}

/* The printed list ignores the shard. GoogleTest deals the tests that it would run to the shards in turn. */
static void keep_own_shard(struct strv *ids, const char *suite, const struct gtest_flags *flags)
{
	struct strv kept = { 0 };
	long turn = 0;

	STRV_EACH(id, ids)
		if (gtest_is_enabled(flags, suite, id) ? turn++ % flags->shards == flags->shard : flags->shard == 0)
			strv_push(&kept, id);
	strv_drop(ids);
	*ids = kept;
}

char *gtest_list(const struct program *program, const char *suite, bool must_succeed, struct strv *ids)
{
	SCOPED(str) char *folder = xasprintf("%s/campaign-list-XXXXXX", str_or(getenv("TMPDIR"), "/tmp"));
	SCOPED(gtest_flags) struct gtest_flags flags = gtest_flags_read(program);

	if (flags.refusal)
		return xstrdup(flags.refusal);
	if (!mkdtemp(folder))
		return xasprintf("cannot make a folder for its list of tests: %s: %m", folder);
	SCOPED(str) char *forced = xasprintf("--gtest_list_tests\n--gtest_output=xml:%s/\n", folder);
	SCOPED(names) struct names names = { .prefix = suite, .ids = ids };
	SCOPED(program) struct program command = program_copy(program);
	SCOPED(ranks) struct ranks ranks;

	strv_push(&command.argv, "--gtest_list_tests"); /* A main() or a script may look for it there. */
	SCOPED(fd) __attribute__((unused)) int flag_file = gtest_force_flags(&command, forced);

	ranks_start(&ranks, &command);
	ranks.keeps_all_output = true;
	bool has_run = read_events(&ranks, &names);
	SCOPED(str) char *ending = describe_exit(ranks.printed.data, ranks.child.status);
	bool may_have_listed = !has_run && !ids->count && !(must_succeed && ranks.child.status);
	bool is_listed = has_run || (may_have_listed && read_folder(folder, &names));

	if (may_have_listed && !is_listed && !ids->count && ranks.has_connected) {
		is_listed = read_printed(&ranks.printed, &names);
		keep_own_shard(ids, suite, &flags);
	}
	fs_remove_tree(folder);
	if (is_listed)
		return NULL;
	strv_drop(ids);
	return xasprintf("%s: %s",
			 ranks.child.status ? "it cannot list its tests"
					    : "it lists no tests as GoogleTest 1.10 or later does",
			 ending);
}
