#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "common/fs.h"
#include "common/index.h"
#include "common/text.h"
#include "common/timefmt.h"
#include "daemon/framework/native/ctest.h"
#include "daemon/framework/native/gtest.h"
#include "proto/commands.h"

/* ctest's word for no limit is 0. */
static const double ENDLESS = 365 * 86400;
static const char UNDERSTOOD[] =
	"WORKING_DIRECTORY|ENVIRONMENT|ENVIRONMENT_MODIFICATION|TIMEOUT|TIMEOUT_AFTER_MATCH|DISABLED|WILL_FAIL|SKIP_RETURN_CODE|"
	"PASS_REGULAR_EXPRESSION|FAIL_REGULAR_EXPRESSION|SKIP_REGULAR_EXPRESSION|REQUIRED_FILES|RUN_SERIAL|RESOURCE_LOCK|"
	"FIXTURES_SETUP|FIXTURES_REQUIRED|FIXTURES_CLEANUP|DEPENDS|LABELS|COST|DEF_SOURCE_LINE|_BACKTRACE_TRIPLES";

/* NAME=OPERATION:VALUE */
static void modify(struct strv *env, const struct strv *before, const char *change)
{
	const char *equals = strchr(change, '='), *colon = equals ? strchr(equals, ':') : NULL;

	if (!colon)
		return;
	SCOPED(str) char *name = env_name(change);
	SCOPED(str) char *operation = xstrndup(equals + 1, (size_t)(colon - equals - 1));
	const char *value = colon + 1, *present = str_or(env_get(env, name), "");
	const char *separator = !*present || str_starts(operation, "string_") ? ""
				: str_starts(operation, "path_")              ? ":"
									      : ";";
	SCOPED(str) char *joined = str_ends(operation, "_prepend") ? xasprintf("%s%s%s", value, separator, present)
								   : xasprintf("%s%s%s", present, separator, value);

	env_set(env, name,
		str_equal(operation, "set")     ? value
		: str_equal(operation, "unset") ? NULL
		: str_equal(operation, "reset") ? env_get(before, name)
						: joined);
}

static void read_entry(struct entry *entry, const cJSON *test, const struct strv *inherited, double usual_timeout)
{
	SCOPED(strv) struct strv before = { 0 };
	struct program *program = &entry->program;

	entry->properties = cJSON_CreateObject();
	if (usual_timeout > 0)
		json_set_num(entry->properties, "TIMEOUT", usual_timeout);
	JSON_EACH(property, json_get(test, "properties"))
		json_set(entry->properties, str_or(json_str(property, "name"), "?"),
			 json_copy(json_get(property, "value")));
	json_to_strv(json_get(test, "command"), &program->argv);
	program->cwd = xstrdup(json_str(entry->properties, "WORKING_DIRECTORY"));
	strv_extend(&program->env, inherited->items);
	JSON_EACH(assignment, json_get(entry->properties, "ENVIRONMENT"))
		env_put(&program->env, str_or(assignment->valuestring, "="));
	if (json_get(entry->properties, "ENVIRONMENT_MODIFICATION"))
		strv_extend(&before, program->env.items);
	JSON_EACH(change, json_get(entry->properties, "ENVIRONMENT_MODIFICATION"))
		modify(&program->env, &before, str_or(change->valuestring, ""));
}

struct sorting {
	struct entries *entries;
	const cJSON **tests;
	size_t *places; /* in `entries`, from 1; SIZE_MAX while a test's dependencies are added */
	struct string_index by_name, uses;
	struct strv env;
	double usual_timeout;
};

static size_t group_of(const struct entries *entries, size_t index)
{
	while (entries->items[index].group != index)
		index = entries->items[index].group;
	return index;
}

// NOLINTNEXTLINE(misc-no-recursion): as deep as a chain of dependencies is long
static void add_in_order(struct sorting *sorting, size_t index)
{
	struct entries *entries = sorting->entries;
	struct entry entry = { 0 };
	const char *name = str_or(json_str(sorting->tests[index], "name"), "?");

	if (sorting->places[index])
		return;
	sorting->places[index] = SIZE_MAX;
	read_entry(&entry, sorting->tests[index], &sorting->env, sorting->usual_timeout);
	JSON_EACH(needed, json_get(entry.properties, "DEPENDS")) {
		size_t other = string_index_get(&sorting->by_name, str_or(needed->valuestring, ""));

		if (other)
			add_in_order(sorting, other - 1);
		if (other && sorting->places[other - 1] != SIZE_MAX)
			*ARRAY_PUSH(entry.depends, entry.depend_count) = sorting->places[other - 1] - 1;
	}
	size_t use = ++*string_index_at(&sorting->uses, name); /* two folders may have the same */

	entry.name = use > 1 ? xasprintf("%s[%zu]", name, use) : xstrdup(name);
	entry.group = entries->count;
	entry.is_needed =
		json_get(entry.properties, "FIXTURES_SETUP") || json_get(entry.properties, "FIXTURES_CLEANUP");
	*ARRAY_PUSH(entries->items, entries->count) = entry;
	sorting->places[index] = entries->count;
	for (size_t i = 0; i < entry.depend_count; i++) {
		struct entry *needed = &entries->items[entry.depends[i]];

		needed->is_needed |= !entries_share(&entry, "FIXTURES_CLEANUP", needed, "FIXTURES_REQUIRED");
		entries->items[group_of(entries, entry.depends[i])].group = entry.group;
	}
}

void ctest_read_listing(const cJSON *listing, double usual_timeout, struct entries *entries)
{
	struct sorting sorting = { entries, .usual_timeout = usual_timeout };
	size_t count = 0;

	JSON_EACH(test, json_get(listing, "tests")) {
		*ARRAY_PUSH(sorting.tests, count) = test;
		*string_index_at(&sorting.by_name, str_or(json_str(test, "name"), "?")) = count;
	}
	sorting.places = xcalloc(count, sizeof *sorting.places);
	strv_extend(&sorting.env, environ);
	gtest_clear_variables(&sorting.env);
	env_set(&sorting.env, "CTEST_INTERACTIVE_DEBUG_MODE", "1");
	for (size_t i = 0; i < count; i++)
		add_in_order(&sorting, i);
	for (size_t i = entries->count; i-- > 0;)
		entries->items[i].group = group_of(entries, i);
	free(sorting.tests);
	free(sorting.places);
	string_index_drop(&sorting.by_name);
	string_index_drop(&sorting.uses);
	strv_drop(&sorting.env);
}

/* Even a listing writes Testing/, over the user's last log. So it is made from a folder that only refers to the build.
 */
static bool refer_to(const char *build, const char *folder)
{
	SCOPED(str) char *file = xasprintf("%s/CTestTestfile.cmake", folder);
	SCOPED(str) char *text = xasprintf("subdirs([====[%s]====])\n", build);
	SCOPED(str) char *custom = xasprintf("%s/CTestCustom.cmake", build);
	SCOPED(str) char *link = xasprintf("%s/CTestCustom.cmake", folder);

	fs_write_hint(file, text);
	return !fs_exists(custom) || symlink(custom, link) == 0;
}

char *ctest_list(const char *build, const cJSON *arguments, struct entries *entries)
{
	SCOPED(program) struct program ctest = { .cwd = xasprintf("%s/ctest-XXXXXX",
								  str_or(getenv("TMPDIR"), "/tmp")) };
	SCOPED(fd) int file = memfd_create("listing", MFD_CLOEXEC);
	SCOPED(child) struct child child = { .stdout_file = file };
	SCOPED(buf) struct buf text = { 0 };
	double usual_timeout = 0;

	if (!mkdtemp(ctest.cwd) || !refer_to(build, ctest.cwd))
		return xasprintf("cannot write in %s", ctest.cwd);
	strv_extend(&ctest.argv, (char *[]){ "ctest", "--show-only=json-v1", NULL });
	json_to_strv(arguments, &ctest.argv);
	strv_extend(&ctest.env, environ);
	gtest_clear_variables(&ctest.env);
	JSON_EACH(word, arguments)
		if (str_equal(word->valuestring, "--timeout") && word->next)
			parse_duration(word->next->valuestring, &usual_timeout);
	child_run(&child, &ctest);
	fs_remove_tree(ctest.cwd);
	lseek(file, 0, SEEK_SET);
	fd_read_all(file, 1 << 30, &text);
	/* A script that the build includes may print first. */
	SCOPED(json) cJSON *listing = json_parse(text.data && *text.data != '{' ? strstr(text.data, "\n{") : text.data);
	SCOPED(str) char *words = child_last_words(&child);

	if (!listing || child.status)
		return xasprintf("ctest cannot list the tests: %s", words);
	ctest_read_listing(listing, usual_timeout, entries);
	return NULL;
}

void entries_drop(struct entries *entries)
{
	ARRAY_EACH(entry, entries->items, entries->count) {
		free(entry->name);
		free(entry->depends);
		cJSON_Delete(entry->properties);
		program_drop(&entry->program);
	}
	free(entries->items);
	*entries = (struct entries){ 0 };
}

bool entries_share(const struct entry *a, const char *a_list, const struct entry *b, const char *b_list)
{
	JSON_EACH(left, json_get(a->properties, a_list))
		JSON_EACH(right, json_get(b->properties, b_list))
			if (str_equal(left->valuestring, right->valuestring))
				return true;
	return false;
}

void ctest_warn(const struct entries *entries, cJSON *warnings)
{
	SCOPED(string_index) struct string_index told = { 0 };

	for (size_t i = 0; i < entries->count; i++)
		JSON_EACH(property, entries->items[i].properties)
			if (!is_choice(UNDERSTOOD, property->string) && !(*string_index_at(&told, property->string))++)
				json_push_format(
					warnings,
					"ctest's property %s is not honoured; the first test that has it is %s",
					property->string, entries->items[i].name);
}

double entry_timeout(const struct entry *entry)
{
	double seconds = json_num(entry->properties, "TIMEOUT", -1);

	return seconds < 0 ? 0 : seconds > 0 ? seconds : ENDLESS;
}
