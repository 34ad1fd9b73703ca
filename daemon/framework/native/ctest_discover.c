#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "common/fs.h"
#include "common/text.h"
#include "daemon/framework/native/channel.h"
#include "daemon/framework/native/ctest.h"
#include "daemon/framework/native/discover.h"
#include "daemon/framework/native/gtest.h"

/* By its contents: any other program would do its work when asked for a list. */
static bool has_googletest(const char *path)
{
	SCOPED(fd) int fd = open(path, O_RDONLY | O_CLOEXEC);
	off_t size = lseek(fd, 0, SEEK_END);
	char *bytes = size > 4 ? mmap(NULL, (size_t)size, PROT_READ, MAP_PRIVATE, fd, 0) : MAP_FAILED;

	if (bytes == MAP_FAILED)
		return false;
	bool has = !memcmp(bytes, "\177ELF", 4) &&
		   (memmem(bytes, (size_t)size, "gtest_list_tests", 16) || memmem(bytes, (size_t)size, "libgtest", 8));

	munmap(bytes, (size_t)size);
	return has && !str_ends(path, "/cmake") && !str_ends(path, "/ctest");
}

/* As gtest_discover_tests makes them. */
static bool is_one_case(const struct entry *entry)
{
	STRV_EACH(word, &entry->program.argv)
		if (str_starts(word, "--gtest_filter=") && !strpbrk(word + strlen("--gtest_filter="), "*?:-"))
			return true;
	return false;
}

static const char *rule_of_whole(const struct entry *entry)
{
	static const char *const rules[] = { "WILL_FAIL", "PASS_REGULAR_EXPRESSION", "FAIL_REGULAR_EXPRESSION",
					     "REQUIRED_FILES" };

	for (size_t i = 0; i < ARRAY_LEN(rules); i++)
		if (json_get(entry->properties, rules[i]))
			return rules[i];
	return entry->is_needed ? "other tests that depend on it" : NULL;
}

static cJSON *describe_command(const struct entry *entry)
{
	SCOPED(program) struct program command;
	cJSON *traits = cJSON_CreateObject();

	gtest_command(&command, &entry->program, false);
	json_set_str(traits, "cwd", command.cwd);
	json_set(traits, "argv", json_from_strv(&command.argv));
	STRV_EACH(assignment, &command.env) {
		SCOPED(str) char *name = env_name(assignment);

		if (!str_equal(getenv(name), env_get(&command.env, name)) && !str_starts(name, "CTEST_"))
			json_push_str(json_array_at(traits, "env"), assignment);
	}
	return traits;
}

/* Returns whether the entry has become a suite of its own. */
static bool expand(const cJSON *job, const struct entry *entry, cJSON *warnings)
{
	SCOPED(strv) struct strv ids = { 0 };

	if (!json_bool(job, "expand") || !entry->program.argv.count || json_bool(entry->properties, "DISABLED") ||
	    str_equal(entry->name, CTEST_SUITE) || is_one_case(entry) || !has_googletest(entry->program.argv.items[0]))
		return false;
	if (rule_of_whole(entry)) {
		json_push_format(warnings, "%s is not expanded, since it has %s", entry->name, rule_of_whole(entry));
		return false;
	}
	if (!discover_is_wanted(job, entry->name)) /* a listing of it has hung, or the run has none of its cases */
		return discover_is_named(json_get(job, "skip"), entry->name);
	discover_announce(entry->name);
	SCOPED(str) char *problem = gtest_list(&entry->program, entry->name, true, &ids);
	SCOPED(json) cJSON *traits = describe_command(entry);

	if (ids.count)
		found_send_cases(&(struct found){ entry->name, traits }, &entry->program, &ids,
				 json_bool(entry->properties, "RUN_SERIAL"));
	else
		json_push_format(warnings, "%s is not expanded, since %s", entry->name,
				 str_or(problem, "it lists no case"));
	return ids.count;
}

void ctest_discover(const cJSON *job, const struct entries *entries)
{
	cJSON *summary = cJSON_CreateObject(), *warnings = json_array_at(summary, "warnings");
	struct found whole = { CTEST_SUITE };

	ctest_warn(entries, warnings);
	ARRAY_EACH(entry, entries->items, entries->count) {
		SCOPED(str) char *id = xasprintf(CTEST_SUITE "::%s", entry->name);

		/* A serial node waits for the others, as a cleanup should. */
		if (!expand(job, entry, warnings) && discover_is_wanted(job, CTEST_SUITE))
			found_add(&whole, id,
				  json_bool(entry->properties, "RUN_SERIAL") ||
					  json_get(entry->properties, "FIXTURES_CLEANUP"),
				  json_bool(entry->properties, "DISABLED"));
	}
	if (whole.count)
		found_send(&whole);
	channel_send("collected", summary);
}
