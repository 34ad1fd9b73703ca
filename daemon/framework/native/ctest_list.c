/*
 * Asks ctest for its tests, which takes two listings. Only the plain one has the tests' numbers, and the tests that are
 * not available in this configuration, which ctest fails. Only the one in JSON has their properties.
 */
#include "common/fs.h"
#include "common/index.h"
#include "daemon/framework/native/ctest.h"
#include "daemon/framework/native/ctest_process.h"

enum { LARGEST_CUSTOM_FILE = 16 << 20, LONGEST_ERROR = 1000 };

static struct entry *last_entry(const struct listing *listing)
{
	return listing->count ? &listing->entries[listing->count - 1] : NULL;
}

/* For each test ctest prints "\n3: Test command: ...", some details, "  Test", "  #3:" and " NAME", in this order. */
void listing_add_message(struct listing *listing, const char *message)
{
	static const char PROJECT[] = "Test project ", COMMAND[] = ": Test command: ";
	struct entry *entry = last_entry(listing);
	char *rest;
	long number = strtol(message, &rest, 10);

	if (entry && entry->number && !entry->name) {
		entry->name = xstrdup(message + (*message == ' '));
	} else if (!listing->build && str_starts(message, PROJECT)) {
		listing->build = xstrndup(message + strlen(PROJECT), strcspn(message + strlen(PROJECT), "\n"));
	} else if (*message == '\n' && number > 0 && str_starts(rest, COMMAND) && (!entry || entry->name)) {
		*ARRAY_PUSH(listing->entries, listing->count) =
			(struct entry){ .properties = cJSON_CreateObject(),
					.is_available = !str_starts(rest + strlen(COMMAND), "NOT_AVAILABLE") };
	} else if (entry && !entry->number && message[strspn(message, " ")] == '#') {
		entry->number = strtol(strchr(message, '#') + 1, NULL, 10);
	}
}

bool entries_share(const struct entry *a, const char *a_list, const struct entry *b, const char *b_list)
{
	JSON_EACH(left, json_get(a->properties, a_list))
		JSON_EACH(right, json_get(b->properties, b_list))
			if (str_equal(left->valuestring, right->valuestring))
				return true;
	return false;
}

/* Two folders may each have a test of one name. The second is then NAME[2], unless a test is called that. */
static void assign_labels(struct listing *listing)
{
	SCOPED(string_index) struct string_index names = { 0 };
	SCOPED(string_index) struct string_index labels = { 0 };
	SCOPED(string_index) struct string_index prefixes = { 0 };

	ARRAY_EACH(entry, listing->entries, listing->count)
		*string_index_at(&names, entry->name) = 1;
	ARRAY_EACH(entry, listing->entries, listing->count) {
		SCOPED(buf) struct buf label = { 0 };

		text_add_printable(&label, entry->name, false);
		size_t length = label.len, *uses = string_index_at(&labels, buf_str(&label));

		while (++*uses > 1) {
			buf_truncate(&label, length);
			buf_printf(&label, "[%zu]", *uses);
			if (!string_index_get(&names, label.data))
				break;
		}
		entry->label = buf_take(&label);
		entry->id = xasprintf(CTEST_SUITE "::%s", entry->label);
		for (const char *end = entry->label; (end = strstr(end, "::")); end++) {
			SCOPED(str) char *prefix = xstrndup(entry->label, (size_t)(end - entry->label));

			*string_index_at(&prefixes, prefix) = 1;
		}
	}
	ARRAY_EACH(entry, listing->entries, listing->count)
		entry->is_prefix = string_index_get(&prefixes, entry->label) || str_equal(entry->label, CTEST_SUITE) ||
				   str_starts(entry->label, CTEST_SUITE "::");
}

/* ctest includes the order that fixtures imply in DEPENDS. If two tests have one name, DEPENDS means the first. */
static void find_links(struct listing *listing)
{
	SCOPED(string_index) struct string_index positions = { 0 };

	for (size_t position = listing->count; position > 0; position--)
		*string_index_at(&positions, listing->entries[position - 1].name) = position;
	ARRAY_EACH(entry, listing->entries, listing->count) {
		JSON_EACH(property, entry->properties)
			entry->is_linked |= str_starts(property->string, "FIXTURES_");
		JSON_EACH(name, json_get(entry->properties, "DEPENDS")) {
			size_t position = string_index_get(&positions, str_or(name->valuestring, ""));
			struct entry *needed = position ? &listing->entries[position - 1] : NULL;

			if (!needed)
				continue;
			entry->is_linked = needed->is_linked = true;
			needed->is_awaited |= !entries_share(entry, "FIXTURES_CLEANUP", needed, "FIXTURES_REQUIRED");
		}
	}
}

/* Returns whether the two listings agree. */
bool listing_add_details(struct listing *listing, const cJSON *details)
{
	const cJSON *test = json_first(json_get(details, "tests"));

	ARRAY_EACH(entry, listing->entries, listing->count) {
		if (!entry->name || (entry->is_available && !test))
			return false;
		if (!entry->is_available)
			continue;
		json_to_strv(json_get(test, "command"), &entry->command);
		JSON_EACH(property, json_get(test, "properties"))
			json_set(entry->properties, str_or(json_str(property, "name"), "?"),
				 json_copy(json_get(property, "value")));
		test = test->next;
	}
	assign_labels(listing);
	find_links(listing);
	return details && !test;
}

/*
 * CMake 3.25 runs CTestCustom.cmake's commands even for a listing, so we skip them. It announces them only in the plain
 * listing, so they are noted in `commands` for the other. Other programs must run, since gtest_discover_tests() may
 * list a program's cases only now.
 */
static bool is_custom_command(const struct ctest_process *ctest, struct strv *commands)
{
	SCOPED(str) char *command = strv_join(&ctest->program.argv, "\n");

	if (ctest->is_custom_command)
		strv_push(commands, command);
	return strv_contains(commands, command);
}

bool ctest_is_closing_hint(const char *message)
{
	return str_starts(message, "Errors while running") || str_starts(message, "Output from these") ||
	       str_starts(message, "Use \"--rerun");
}

/* Keeps ctest's latest message; or, once one has reported an error, that message and those after it. */
static void keep_error(struct buf *error, const char *message)
{
	if (!strstr(buf_str(error), "Error") || error->len > LONGEST_ERROR)
		buf_truncate(error, error->len > LONGEST_ERROR ? LONGEST_ERROR : 0);
	if (!ctest_is_closing_hint(message) && !str_starts(message, "UpdateCTest"))
		buf_puts(error, message);
}

/* Runs the listing in JSON if `details` is not NULL, and else the other. Returns NULL or the problem. */
static char *run_listing(struct listing *listing, struct strv *commands, cJSON **details)
{
	char *options[] = { details ? "--show-only=json-v1" : "--show-only", NULL };
	SCOPED(ctest_process) struct ctest_process ctest;
	SCOPED(buf) struct buf error = { 0 };

	ctest_start(&ctest, &listing->command, options, NULL);
	ctest.only_lists = true;
	for (enum ctest_event event; (event = ctest_next(&ctest, INFINITY)) != CTEST_ENDED;) {
		if (event == CTEST_STARTS)
			ctest.skips = is_custom_command(&ctest, commands);
		if (event != CTEST_PRINTED)
			continue;
		if (!details)
			listing_add_message(listing, ctest.message);
		else if (!*details && *ctest.message == '{')
			*details = json_parse(ctest.message);
		keep_error(&error, ctest.message);
	}
	str_assign(&listing->junit_path, ctest.junit_path);
	if (ctest.child.status)
		return xasprintf("ctest cannot list the tests: %s",
				 error.len ? str_trim(error.data) : "it gave no reason");
	if (!details && !ctest.has_gate && ctest.message)
		return xstrdup("this ctest cannot be watched, since it takes no library from LD_PRELOAD: "
			       "put a dynamically linked one first on the PATH");
	if (!details && !listing->build)
		return xstrdup(
			"ctest's output cannot be read: a preset must not set 'quiet' or 'debug' under 'output'");
	return NULL;
}

/* Newer versions of CMake do not show these commands in a listing, so we search the file for them. */
static bool has_custom_commands(const char *build)
{
	SCOPED(buf) struct buf text = { 0 };

	fs_read(FORMATTED("%s/CTestCustom.cmake", build), LARGEST_CUSTOM_FILE, &text, IGNORE_ERROR);
	return strstr(buf_str(&text), "CUSTOM_PRE_TEST") || strstr(buf_str(&text), "CUSTOM_POST_TEST");
}

char *ctest_list(struct listing *listing)
{
	SCOPED(strv) struct strv commands = { 0 };
	SCOPED(json) cJSON *details = NULL;
	char *problem = run_listing(listing, &commands, NULL);

	if (!problem)
		problem = run_listing(listing, &commands, &details);
	if (problem)
		return problem;
	if (!listing_add_details(listing, details))
		return xstrdup("ctest listed other tests the second time that it was asked");
	listing->has_custom_commands = commands.count || has_custom_commands(listing->build);
	return NULL;
}

char *ctest_list_for_job(struct listing *listing, const cJSON *job)
{
	ctest_command(&listing->command, json_str(job, "root"), json_get(job, "args"));
	/* Only discovery may choose by the last failures, since each ctest of a batch overwrites that list. */
	if (!json_bool(job, "discover"))
		strv_remove(&listing->command.argv, "--rerun-failed");
	return ctest_list(listing);
}

void listing_drop(struct listing *listing)
{
	ARRAY_EACH(entry, listing->entries, listing->count) {
		free(entry->name);
		free(entry->label);
		free(entry->id);
		strv_drop(&entry->command);
		cJSON_Delete(entry->properties);
	}
	program_drop(&listing->command);
	free(listing->entries);
	free(listing->build);
	free(listing->junit_path);
}
