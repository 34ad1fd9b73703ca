/* The discovery of a ctest run: its entries, and with --expand-gtest the cases inside them. */
#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include "common/fs.h"
#include "common/index.h"
#include "daemon/framework/native/ctest.h"
#include "daemon/framework/native/ctest_process.h"
#include "daemon/framework/native/driver_discovery.h"
#include "daemon/framework/native/gtest.h"
#include "proto/commands.h"

struct expansion {
	bool is_candidate, is_expanded;
	struct program program; /* as ctest would start it; it has no argv if ctest would not */
};

/* Searches the file for GoogleTest, since any other program would do its real work if we ran it for a list. */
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

/* gtest_discover_tests() makes an entry for each case, with a filter that names only that case. */
static bool is_one_case(const struct entry *entry)
{
	STRV_EACH(word, &entry->command)
		if (str_starts(word, "--gtest_filter=") && !strpbrk(word + strlen("--gtest_filter="), "*?:-"))
			return true;
	return false;
}

/* Returns the reason why the entry needs ctest's verdict as a whole and cannot be expanded, or NULL. */
static const char *reason_to_stay_whole(const struct listing *listing, const struct entry *entry)
{
	static const char *const rules[] = { "WILL_FAIL",      "PASS_REGULAR_EXPRESSION", "FAIL_REGULAR_EXPRESSION",
					     "REQUIRED_FILES", "FIXTURES_SETUP",          "FIXTURES_CLEANUP" };

	for (size_t i = 0; i < ARRAY_LEN(rules); i++)
		if (json_get(entry->properties, rules[i]))
			return rules[i];
	if (ctest_has_option(&listing->command, "--repeat") ||
	    ctest_has_option(&listing->command, "--repeat-until-fail"))
		return "ctest's --repeat";
	if (entry->is_prefix)
		return "a name that other ids begin with";
	return entry->is_awaited ? "other tests that depend on it" : NULL;
}

static bool is_candidate(const cJSON *job, const struct listing *listing, const struct entry *entry, cJSON *warnings)
{
	if (!json_bool(job, "expand") || !entry->command.count || json_bool(entry->properties, "DISABLED") ||
	    is_one_case(entry) || !has_googletest(entry->command.items[0]))
		return false;
	const char *rule = reason_to_stay_whole(listing, entry);

	if (rule)
		json_push_format(warnings, "%s is not expanded, since it has %s", entry->label, rule);
	return !rule;
}

/*
 * Only ctest knows what environment a program gets from presets, properties and resources. So we let ctest run the
 * candidates, and copy each command as the gate skips it.
 */
static void find_programs(const struct listing *listing, struct expansion *expansions)
{
	SCOPED(buf) struct buf numbers = { 0 };
	struct program *next = NULL;

	for (size_t i = 0; i < listing->count; i++)
		if (expansions[i].is_candidate)
			buf_printf(&numbers, ",%ld", listing->entries[i].number);
	if (!numbers.len)
		return;
	SCOPED(program) struct program command = program_copy(&listing->command);
	SCOPED(ctest_process) struct ctest_process ctest;

	strv_remove(&command.argv, "--rerun-failed");
	ctest_start(&ctest, &command, WITHOUT_FIXTURES, numbers.data);
	ctest.only_lists = true;
	for (enum ctest_event event; (event = ctest_next(&ctest, INFINITY)) != CTEST_ENDED;) {
		if (event == CTEST_STARTS) {
			ctest.skips = next || ctest.is_custom_command;
			if (next && !next->argv.count && !ctest.is_custom_command)
				*next = program_copy(&ctest.program);
		}
		long number = event == CTEST_PRINTED ? ctest_number_of_start(ctest.message, NULL) : 0;

		for (size_t i = 0; number && i < listing->count; i++)
			if (listing->entries[i].number == number)
				next = &expansions[i].program;
	}
}

static cJSON *describe_command(const struct program *program)
{
	SCOPED(program) struct program command = program_copy(program);
	cJSON *traits = cJSON_CreateObject();

	gtest_remove_filter_and_shard(&command);
	json_set_str(traits, "cwd", command.cwd);
	json_set(traits, "argv", json_from_strv(&command.argv));
	STRV_EACH(assignment, &command.env) {
		SCOPED(str) char *name = env_name(assignment);

		if (!str_equal(getenv(name), env_get(&command.env, name)) &&
		    !is_choice("CTEST_INTERACTIVE_DEBUG_MODE|PWD", name))
			json_push_str(json_array_at(traits, "env"), assignment);
	}
	return traits;
}

/* A run's serial tests all go to one batch, so calling related entries serial keeps them in one ctest. */
static bool is_serial(const struct listing *listing, const struct entry *entry)
{
	return entry->is_linked || listing->has_custom_commands || json_bool(entry->properties, "RUN_SERIAL");
}

/* Returns whether the entry has become a suite of its own. */
static bool expand(const cJSON *job, const struct listing *listing, const struct entry *entry,
		   const struct program *program, cJSON *warnings)
{
	SCOPED(strv) struct strv ids = { 0 };

	if (!discover_is_wanted(job, entry->label)) /* Its listing hung earlier, or none of its cases is wanted. */
		return discover_is_named(json_get(job, "skip"), entry->label);
	discover_announce(entry->label);
	SCOPED(str) char *problem =
		program->argv.count ? gtest_list(program, entry->label, true, &ids) : xstrdup("ctest would not run it");

	if (!ids.count) {
		json_push_format(warnings, "%s is not expanded, since %s", entry->label,
				 str_or(problem, "it lists no case"));
		return false;
	}
	discover_send_cases(program, entry->label, describe_command(program), &ids, is_serial(listing, entry));
	return true;
}

/* `leaders` has for each entry another of its group, or the entry itself if it leads that group. */
static size_t leader_of(size_t *leaders, size_t position)
{
	while (leaders[position] != position) {
		leaders[position] = leaders[leaders[position]];
		position = leaders[position];
	}
	return position;
}

/* Puts the entry into one group with the first that had to do with this test or fixture. */
static void link_by_name(size_t *leaders, struct string_index *firsts, const char *name, size_t position)
{
	size_t *first = string_index_at(firsts, str_or(name, "")); /* It counts from 1. */

	*first = *first ? *first : position + 1;
	size_t own = leader_of(leaders, position), other = leader_of(leaders, *first - 1);

	leaders[own] = other;
}

/* Tells the daemon which entries fixtures or DEPENDS tie together, so that --shard does not part them. */
static void report_links(const struct listing *listing, const struct expansion *expansions, cJSON *collected)
{
	SCOPED(mem) size_t *leaders = xcalloc(listing->count, sizeof *leaders);
	SCOPED(mem) cJSON **groups = xcalloc(listing->count, sizeof(cJSON *));
	SCOPED(string_index) struct string_index tests = { 0 };
	SCOPED(string_index) struct string_index fixtures = { 0 };

	for (size_t i = 0; i < listing->count; i++) {
		const struct entry *entry = &listing->entries[i];

		leaders[i] = i;
		if (!entry->is_linked)
			continue;
		link_by_name(leaders, &tests, entry->name, i);
		JSON_EACH(name, json_get(entry->properties, "DEPENDS"))
			link_by_name(leaders, &tests, name->valuestring, i);
		JSON_EACH(property, entry->properties)
			JSON_EACH(name, str_starts(property->string, "FIXTURES_") ? property : NULL)
				link_by_name(leaders, &fixtures, name->valuestring, i);
	}
	for (size_t i = 0; i < listing->count; i++) {
		const struct entry *entry = &listing->entries[i];
		cJSON **group = &groups[leader_of(leaders, i)];

		if (!entry->is_linked)
			continue;
		if (!*group) {
			*group = cJSON_CreateArray();
			cJSON_AddItemToArray(json_array_at(json_object_at(collected, "requests"), "linked"), *group);
		}
		json_push_str(*group, expansions[i].is_expanded ? entry->label : entry->id);
	}
}

static bool asks_for_parallel_tests(const cJSON *job)
{
	JSON_EACH(word, json_get(job, "args"))
		if (str_starts(word->valuestring, "-j") || str_starts(word->valuestring, "--parallel"))
			return true;
	return false;
}

cJSON *ctest_discover(const cJSON *job, const struct listing *listing)
{
	cJSON *collected = cJSON_CreateObject(), *warnings = json_array_at(collected, "warnings");
	SCOPED(mem) struct expansion *expansions = xcalloc(listing->count, sizeof *expansions);
	SCOPED(json) cJSON *traits = cJSON_CreateObject();
	struct found whole = { .suite = CTEST_SUITE, .traits = traits };

	json_set_str(traits, "cwd", listing->command.cwd);
	for (size_t i = 0; i < listing->count; i++)
		expansions[i].is_candidate = is_candidate(job, listing, &listing->entries[i], warnings);
	find_programs(listing, expansions);
	for (size_t i = 0; i < listing->count; i++) {
		const struct entry *entry = &listing->entries[i];

		expansions[i].is_expanded =
			expansions[i].is_candidate && expand(job, listing, entry, &expansions[i].program, warnings);
		if (!expansions[i].is_expanded && discover_is_wanted(job, CTEST_SUITE))
			found_add(&whole, entry->id, is_serial(listing, entry),
				  json_bool(entry->properties, "DISABLED"));
		program_drop(&expansions[i].program);
	}
	if (whole.count)
		found_send(&whole);
	report_links(listing, expansions, collected);
	if (asks_for_parallel_tests(job) && !json_bool(job, "several_slots"))
		json_push_str(warnings, "ctest runs one test at a time here, whatever its -j; use --jobs to run more");
	if (listing->junit_path)
		discover_request_report(collected, listing->junit_path, "junit");
	return collected;
}
