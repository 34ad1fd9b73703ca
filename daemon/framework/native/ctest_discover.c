/* The discovery of a ctest run: its entries, and with --expand-gtest the cases inside them. */
#include <fcntl.h>
#include <math.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "common/fs.h"
#include "common/text.h"
#include "daemon/framework/native/channel.h"
#include "daemon/framework/native/ctest.h"
#include "daemon/framework/native/ctest_process.h"
#include "daemon/framework/native/driver_discovery.h"
#include "daemon/framework/native/gtest.h"
#include "proto/commands.h"

struct expansion {
	bool is_candidate;
	struct program program; /* as ctest would start it; it has no argv if ctest would not */
};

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
	STRV_EACH(word, &entry->command)
		if (str_starts(word, "--gtest_filter=") && !strpbrk(word + strlen("--gtest_filter="), "*?:-"))
			return true;
	return false;
}

/* What needs ctest's verdict on the entry as a whole; or NULL. */
static const char *rule_of_whole(const struct listing *listing, const struct entry *entry)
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
	const char *rule = rule_of_whole(listing, entry);

	if (rule)
		json_push_format(warnings, "%s is not expanded, since it has %s", entry->label, rule);
	return !rule;
}

/*
 * Only ctest knows what environment a program gets from presets, properties and resources. So it goes through the
 * motions of running the candidates, and the gate leaves out each program.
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
	SCOPED(program) struct program command;
	SCOPED(ctest_process) struct ctest_process ctest;

	program_copy(&command, &listing->command);
	strv_remove(&command.argv, "--rerun-failed");
	ctest_command_add(&command, (char *[]){ "--fixture-exclude-any", ".", NULL });
	ctest_start(&ctest, &command, numbers.data);
	ctest.only_lists = true;
	for (enum ctest_event event; (event = ctest_next(&ctest, INFINITY)) != CTEST_ENDED;) {
		if (event == CTEST_STARTS) {
			ctest.omits = next || ctest.is_custom_command;
			if (next && !next->argv.count && !ctest.is_custom_command)
				program_copy(next, &ctest.program);
		}
		long number = event == CTEST_SAID ? ctest_number_of_start(ctest.message, NULL) : 0;

		for (size_t i = 0; number && i < listing->count; i++)
			if (listing->entries[i].number == number)
				next = &expansions[i].program;
	}
}

static cJSON *describe_command(const struct program *program)
{
	SCOPED(program) struct program command;
	cJSON *traits = cJSON_CreateObject();

	gtest_command(&command, program, false);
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

/* The serial tests of a run go to one batch together, so one ctest gets all that have to do with each other. */
static bool is_serial(const struct listing *listing, const struct entry *entry)
{
	return entry->is_linked || listing->has_custom_commands || json_bool(entry->properties, "RUN_SERIAL");
}

/* Returns whether the entry has become a suite of its own. */
static bool expand(const cJSON *job, const struct listing *listing, const struct entry *entry,
		   const struct program *program, cJSON *warnings)
{
	SCOPED(strv) struct strv ids = { 0 };

	if (!discover_is_wanted(job, entry->label)) /* a listing of it has hung, or the run has none of its cases */
		return discover_is_named(json_get(job, "skip"), entry->label);
	discover_announce(entry->label);
	SCOPED(str) char *problem =
		program->argv.count ? gtest_list(program, entry->label, true, &ids) : xstrdup("ctest would not run it");

	if (!ids.count) {
		json_push_format(warnings, "%s is not expanded, since %s", entry->label,
				 str_or(problem, "it lists no case"));
		return false;
	}
	SCOPED(json) cJSON *traits = describe_command(program);

	found_send_cases(&(struct found){ .suite = entry->label, .traits = traits }, program, &ids,
			 is_serial(listing, entry));
	return true;
}

static bool asks_for_parallel_tests(const cJSON *job)
{
	JSON_EACH(word, json_get(job, "args"))
		if (str_starts(word->valuestring, "-j") || str_starts(word->valuestring, "--parallel"))
			return true;
	return false;
}

static void request_report(cJSON *summary, const char *path)
{
	cJSON *report = json_push_object(json_array_at(json_object_at(summary, "requests"), "reports"));

	json_set_str(report, "path", path);
	json_set_str(report, "format", "junit");
}

void ctest_discover(const cJSON *job, const struct listing *listing)
{
	cJSON *summary = cJSON_CreateObject(), *warnings = json_array_at(summary, "warnings");
	SCOPED(mem) struct expansion *expansions = xcalloc(listing->count, sizeof *expansions);
	SCOPED(json) cJSON *traits = cJSON_CreateObject();
	struct found whole = { .suite = CTEST_SUITE, .traits = traits };

	json_set_str(traits, "cwd", listing->command.cwd);
	for (size_t i = 0; i < listing->count; i++)
		expansions[i].is_candidate = is_candidate(job, listing, &listing->entries[i], warnings);
	find_programs(listing, expansions);
	for (size_t i = 0; i < listing->count; i++) {
		const struct entry *entry = &listing->entries[i];
		SCOPED(str) char *id = xasprintf(CTEST_SUITE "::%s", entry->label);

		if (!(expansions[i].is_candidate && expand(job, listing, entry, &expansions[i].program, warnings)) &&
		    discover_is_wanted(job, CTEST_SUITE))
			found_add(&whole, id, is_serial(listing, entry), json_bool(entry->properties, "DISABLED"));
		program_drop(&expansions[i].program);
	}
	if (whole.count)
		found_send(&whole);
	if (asks_for_parallel_tests(job) && !json_bool(job, "several_slots"))
		json_push_str(warnings, "ctest runs one test at a time here, whatever its -j; use --jobs to run more");
	if (listing->junit_path)
		request_report(summary, listing->junit_path);
	channel_send("collected", summary);
}
