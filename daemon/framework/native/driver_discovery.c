#include "daemon/framework/native/driver_discovery.h"

#include "common/fs.h"
#include "daemon/framework/native/channel.h"
#include "daemon/framework/native/gtest.h"

enum { IDS_IN_A_MESSAGE = 2000 };

void found_send(struct found *found)
{
	cJSON *message = found->message ? json_steal(&found->message) : cJSON_CreateObject();

	json_set_str(message, "file", found->suite);
	json_set(message, "traits", json_copy(found->traits));
	json_set_str(message, "note", json_array_at(message, "nodes")->child ? NULL : "it has no tests");
	channel_send("suite", message);
	found->count = 0;
}

void found_add(struct found *found, const char *id, bool is_serial, bool is_disabled)
{
	if (found->count == IDS_IN_A_MESSAGE)
		found_send(found);
	if (!found->message)
		found->message = cJSON_CreateObject();
	json_push_str(json_array_at(found->message, "nodes"), id);
	if (is_serial)
		json_push_num(json_array_at(found->message, "serial"), found->count);
	if (is_disabled)
		json_push_num(json_array_at(found->message, "disabled"), found->count);
	found->count++;
}

void discover_send_cases(const struct program *program, const char *suite, cJSON *traits, const struct strv *ids,
			 bool is_serial)
{
	SCOPED(gtest_flags) struct gtest_flags flags = gtest_flags_read(program);
	struct found found = { .suite = suite, .traits = traits };
	long enabled = 0;

	STRV_EACH(id, ids) {
		bool is_enabled = gtest_is_enabled(&flags, suite, id);

		found_add(&found, id, is_serial, !is_enabled);
		if (is_enabled)
			enabled++;
	}
	json_set_int(traits, "enabled", enabled);
	found_send(&found);
	cJSON_Delete(traits);
}

void discover_announce(const char *suite)
{
	cJSON *fields = cJSON_CreateObject();

	json_set_str(fields, "file", suite);
	channel_send_with_output("collecting", fields);
}

/* The daemon cuts an id at its first "::" to get a name, so a name may be only the start of a ctest test's. */
bool discover_is_named(const cJSON *names, const char *suite)
{
	JSON_EACH(name, names)
		if (str_equal(name->valuestring, ".") || str_equal(name->valuestring, suite) ||
		    (str_starts(suite, name->valuestring) && strchr(":/", suite[strlen(name->valuestring)])))
			return true;
	return false;
}

bool discover_is_wanted(const cJSON *job, const char *suite)
{
	return !discover_is_named(json_get(job, "skip"), suite) &&
	       (!json_get(job, "only") || discover_is_named(json_get(job, "only"), suite)) &&
	       (!json_count(job, "paths") || discover_is_named(json_get(job, "paths"), suite));
}

cJSON *discover_request_report(cJSON *collected, const char *path, const char *format)
{
	cJSON *report = json_push_object(json_array_at(json_object_at(collected, "requests"), "reports"));

	json_set_str(report, "path", path);
	json_set_str(report, "format", format);
	return report;
}

/* Returns the file that GoogleTest would write for --gtest_output=FORMAT[:PATH]. `colon` is NULL without a PATH. */
static char *report_path(const struct program *program, const char *format, const char *colon)
{
	SCOPED(str) char *named =
		program_path(program, colon ? str_or(colon + 1, ".") : FORMATTED("test_detail.%s", format));

	if (!colon || (colon[1] && !str_ends(colon, "/")))
		return xstrdup(named);
	/* In a folder, GoogleTest names the file after the program, and adds a number if it exists. */
	const char *name = basename(program->argv.items[0]);
	char *path = xasprintf("%s/%s.%s", named, name, format);

	for (int number = 1; fs_exists(path); number++)
		str_assign_owned(&path, xasprintf("%s/%s_%d.%s", named, name, number, format));
	return path;
}

static void request_gtest_output(const struct program *program, const char *suite, cJSON *collected)
{
	SCOPED(gtest_flags) struct gtest_flags flags = gtest_flags_read(program);
	SCOPED(str) char *format = flags.output ? xstrndup(flags.output, strcspn(flags.output, ":")) : NULL;

	if (!flags.output || (!str_equal(format, "xml") && !str_equal(format, "json")))
		return;
	SCOPED(str) char *path = report_path(program, format, strchr(flags.output, ':'));

	/* Several programs that name one file share it, where by hand the last would overwrite the others. */
	JSON_EACH(other, json_get(json_get(collected, "requests"), "reports")) {
		if (str_equal(json_str(other, "path"), path)) {
			json_remove(other, "suite");
			return;
		}
	}
	cJSON *report = discover_request_report(collected, path, str_equal(format, "xml") ? "junit" : "gtest_json");

	json_set_str(report, "suite", suite);
}

cJSON *discover_programs(const cJSON *job)
{
	cJSON *collected = cJSON_CreateObject();

	JSON_EACH(path, json_get(job, "programs")) {
		SCOPED(program) struct program program = gtest_program_of_job(job, path);
		SCOPED(strv) struct strv ids = { 0 };

		if (!discover_is_wanted(job, path->string))
			continue;
		discover_announce(path->string);
		SCOPED(str) char *problem = gtest_list(&program, path->string, false, &ids);

		if (problem)
			channel_uncollectable(path->string, problem, false);
		else
			discover_send_cases(&program, path->string, cJSON_CreateObject(), &ids, false);
		request_gtest_output(&program, path->string, collected);
	}
	return collected;
}
