/*
 * GoogleTest lists its tests or runs them, but never both, so a listing is a start of its own. The names come from the
 * XML that it writes, since a main() may print anything.
 */
#include <expat.h>
#include <fcntl.h>
#include <math.h>
#include <string.h>
#include <unistd.h>

#include "common/fs.h"
#include "common/text.h"
#include "daemon/framework/native/channel.h"
#include "daemon/framework/native/gtest.h"
#include "daemon/framework/native/gtest_filter.h"
#include "daemon/framework/native/gtest_flags.h"
#include "daemon/framework/native/gtest_ranks.h"
#include "proto/limits.h"

struct listing {
	const char *prefix;
	char *suite;              /* what the ids of the latest suite begin with */
	struct string_index seen; /* how often each name has come in that suite */
	struct strv *ids;
};

static void listing_drop(struct listing *listing)
{
	str_assign(&listing->suite, NULL);
	string_index_drop(&listing->seen);
}

static void add_suite(struct listing *listing, const char *name)
{
	listing_drop(listing);
	listing->suite = xasprintf("%s::%s.", listing->prefix, name);
}

static void add_test(struct listing *listing, const char *name)
{
	if (listing->suite && listing->ids->count <= MAX_NODES)
		strv_push_owned(listing->ids, gtest_id(&listing->seen, listing->suite, name));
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

/* As Latin-1, which takes any bytes: a name or a parameter's value need not be UTF-8. */
static bool read_xml(const char *path, struct listing *listing)
{
	SCOPED(fd) int fd = open(path, O_RDONLY | O_CLOEXEC);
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
	return is_sound;
}

/* Ranks write the same list, while programs that a script starts in turn write different ones. */
static bool read_folder(const char *folder, struct listing *listing)
{
	SCOPED(strv) struct strv files = { 0 };
	SCOPED(string_index) struct string_index known = { 0 };
	struct strv *ids = listing->ids;
	bool is_sound = true;

	fs_list(folder, &files);
	STRV_EACH(file, &files) {
		SCOPED(str) char *path = path_absolute(folder, file);
		SCOPED(strv) struct strv found = { 0 };

		listing->ids = files.count > 1 ? &found : ids;
		is_sound &= read_xml(path, listing);
		STRV_EACH(id, &found)
			if (!(*string_index_at(&known, id))++)
				strv_push(ids, id);
	}
	listing->ids = ids;
	return is_sound && files.count;
}

/* For a main() that names a report of its own, where the gate cannot undo that. No name has a blank in it. */
static bool read_printed(struct buf *printed, struct listing *listing)
{
	for (char *rest = printed->data, *line; (line = strsep(&rest, "\n"));) {
		char *comment = strstr(line, "  # ");

		if (comment)
			*comment = '\0';
		if (str_starts(line, "  ") && line[2] && !strchr(line + 2, ' ')) {
			add_test(listing, line + 2);
		} else if (str_ends(line, ".") && !strchr(line, ' ')) {
			line[strlen(line) - 1] = '\0';
			add_suite(listing, line);
		} else {
			listing_drop(listing);
		}
	}
	return listing->ids->count;
}

/*
 * A main() that ignores its arguments, in a program that is stripped or static, cannot be made to list: it runs its
 * tests, and their names come in its events. Returns whether it did so to the end.
 */
static bool hear_out(struct ranks *ranks, struct listing *listing)
{
	bool has_run = false;
	int iterations = 0;

	while (!ranks->is_over) {
		struct gtest_event event = ranks_next(ranks, INFINITY, -1);
		SCOPED(str) char *name = stream_field(str_or(event.line, ""), "name");

		iterations += event.type == GTEST_ITERATION_START;
		has_run |= event.type == GTEST_PROGRAM_END;
		if (event.type == GTEST_SUITE_START)
			add_suite(listing, name);
		if (event.type == GTEST_TEST_START && iterations == 1)
			add_test(listing, name);
	}
	return has_run;
}

/* The printed list ignores the shard. GoogleTest deals the tests that it would run to the shards in turn. */
static void keep_own_shard(struct strv *ids, const char *suite, const struct gtest_flags *flags)
{
	struct strv kept = { 0 };
	long turn = 0;

	STRV_EACH(id, ids) {
		bool runs = flags->runs_disabled || !gtest_is_disabled(id + strlen(suite) + strlen("::"));

		if (runs ? turn++ % flags->shards == flags->shard : flags->shard == 0)
			strv_push(&kept, id);
	}
	strv_drop(ids);
	*ids = kept;
}

char *gtest_list(const struct program *program, const char *suite, bool must_succeed, struct strv *ids)
{
	SCOPED(str) char *folder = xasprintf("%s/campaign-list-XXXXXX", str_or(getenv("TMPDIR"), "/tmp"));
	SCOPED(gtest_flags) struct gtest_flags flags;

	gtest_flags_read(&flags, program);
	if (gtest_flags_refusal(&flags))
		return xstrdup(gtest_flags_refusal(&flags));
	if (!mkdtemp(folder))
		return xasprintf("cannot make a folder for its list of tests: %s: %m", folder);
	SCOPED(str) char *imposed = xasprintf("--gtest_list_tests\n--gtest_output=xml:%s/\n", folder);
	SCOPED(listing) struct listing listing = { .prefix = suite, .ids = ids };
	SCOPED(program) struct program command;
	SCOPED(ranks) struct ranks ranks;

	gtest_command(&command, program, true);
	strv_push(&command.argv, "--gtest_list_tests"); /* A main() or a script may look for it there. */
	SCOPED(fd) __attribute__((unused)) int flag_file = gtest_impose_flags(&command, imposed);

	ranks_start(&ranks, &command, channel_job());
	ranks.keeps_all_output = true;
	bool has_run = hear_out(&ranks, &listing);
	SCOPED(str) char *words = ranks_last_words(&ranks);
	bool may_have_listed = !has_run && !ids->count && !(must_succeed && ranks.child.status);
	bool is_listed = has_run || (may_have_listed && read_folder(folder, &listing));

	if (may_have_listed && !is_listed && !ids->count && ranks.has_had_caller) {
		is_listed = read_printed(&ranks.printed, &listing);
		keep_own_shard(ids, suite, &flags);
	}
	fs_remove_tree(folder);
	if (is_listed)
		return NULL;
	strv_drop(ids);
	return xasprintf("%s: %s",
			 ranks.child.status ? "it cannot list its tests"
					    : "it lists no tests as GoogleTest 1.10 or later does",
			 words);
}
