/* What the probe checks of a ctest run before it is accepted, and the files that its fingerprint has. */
#include <string.h>

#include "common/fs.h"
#include "common/index.h"
#include "common/text.h"
#include "daemon/framework/native/ctest.h"
#include "proto/commands.h"

static bool is_same_folder(const char *a, const char *b)
{
	SCOPED(str) char *real_a = realpath(a, NULL);
	SCOPED(str) char *real_b = realpath(b, NULL);

	return str_equal(real_a, real_b);
}

static char *check_build(const struct listing *listing, const char *dir, const char *list)
{
	if (!fs_exists(list))
		return xasprintf(
			"%s has no CTestTestfile.cmake: give --dir the folder of a build that has enable_testing()",
			listing->build);
	if (!str_equal(listing->command.cwd, dir) && !is_same_folder(listing->build, dir))
		return xasprintf("the preset tests the build in %s, and --dir is another build", listing->build);
	return NULL;
}

static bool runs_after(const struct entry *entry, const struct entry *other)
{
	JSON_EACH(name, json_get(entry->properties, "DEPENDS"))
		if (str_equal(name->valuestring, other->name))
			return true;
	return entries_share(entry, "FIXTURES_REQUIRED", other, "FIXTURES_SETUP");
}

static bool may_build(const struct entry *entry, const char *program)
{
	const char *name = basename(program);

	if (!entry->command.count)
		return false;
	/* The first word is left out, since an entry may run the same program as the one that follows it. */
	for (size_t i = 1; i < entry->command.count; i++)
		if (str_starts(entry->command.items[i], "--build") || strstr(entry->command.items[i], name))
			return true;
	return is_choice("make|gmake|ninja", basename(entry->command.items[0]));
}

/* A program that an earlier entry builds is the tests' own product, so its change is no edit from outside. */
static bool is_built_by_tests(const struct listing *listing, const struct entry *entry)
{
	if (!entry->is_linked || !path_inside(listing->build, entry->command.items[0]))
		return false;
	ARRAY_EACH(other, listing->entries, listing->count)
		if (other->is_linked && runs_after(entry, other) && may_build(other, entry->command.items[0]))
			return true;
	return false;
}

char *ctest_probe(const cJSON *request, struct strv *lists, struct strv *programs)
{
	const char *dir = json_str(request, "dir");
	SCOPED(listing) struct listing listing = { 0 };
	SCOPED(string_index) struct string_index seen = { 0 };
	char *problem = ctest_refusal(json_get(request, "args"));

	if (problem)
		return problem;
	ctest_command(&listing.command, dir, json_get(request, "args"));
	/* Even a listing makes a Testing folder, which does not belong in a folder that was given by mistake. */
	bool chooses_build =
		ctest_has_option(&listing.command, "--preset") || ctest_has_option(&listing.command, "--test-dir");
	SCOPED(str) char *list = xasprintf("%s/CTestTestfile.cmake", dir);

	if (!chooses_build && !fs_exists(list))
		listing.build = xstrdup(dir);
	else if ((problem = ctest_list(&listing)))
		return problem;
	if (!is_same_folder(listing.build, dir)) {
		free(list);
		list = xasprintf("%s/CTestTestfile.cmake", listing.build);
	}
	strv_push(lists, list);
	ARRAY_EACH(entry, listing.entries, listing.count)
		if (entry->command.count && !(*string_index_at(&seen, entry->command.items[0]))++ &&
		    !is_built_by_tests(&listing, entry))
			strv_push(programs, entry->command.items[0]);
	return check_build(&listing, dir, list);
}
