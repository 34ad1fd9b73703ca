#include "daemon/framework/native/driver_discovery.h"

#include <string.h>
#include <unistd.h>

#include "common/text.h"
#include "daemon/framework/native/channel.h"
#include "daemon/framework/native/gtest.h"
#include "daemon/framework/native/gtest_flags.h"

enum { IDS_IN_A_MESSAGE = 2000 };

void found_send(struct found *found)
{
	cJSON *message = found->message ? found->message : cJSON_CreateObject();

	json_set_str(message, "file", found->suite);
	json_set(message, "traits", json_copy(found->traits));
	json_set_str(message, "note", found->count ? NULL : "it has no tests");
	json_array_at(message, "nodes");
	channel_send("suite", message);
	found->message = NULL;
	found->count = 0;
}

void found_add(struct found *found, const char *id, bool is_serial, bool is_disabled)
{
	if (found->count == IDS_IN_A_MESSAGE)
		found_send(found);
	found->message = found->message ? found->message : cJSON_CreateObject();
	json_push_str(json_array_at(found->message, "nodes"), id);
	if (is_serial)
		json_push_num(json_array_at(found->message, "serial"), found->count);
	if (is_disabled)
		json_push_num(json_array_at(found->message, "disabled"), found->count);
	found->count++;
}

void found_send_cases(struct found *found, const struct program *program, const struct strv *ids, bool is_serial)
{
	SCOPED(gtest_flags) struct gtest_flags flags;
	long enabled = 0;

	gtest_flags_read(&flags, program);
	STRV_EACH(id, ids) {
		bool is_disabled = !flags.runs_disabled && gtest_is_disabled(id + strlen(found->suite) + strlen("::"));

		found_add(found, id, is_serial, is_disabled);
		enabled += !is_disabled;
	}
	json_set_int(found->traits, "enabled", enabled);
	found_send(found);
}

void discover_announce(const char *suite)
{
	cJSON *fields = cJSON_CreateObject();

	json_set_str(fields, "file", suite);
	channel_send_with_output("collecting", fields);
}

/* A path is the part of an id before the first "::", which an entry's name may have too. */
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

void program_of_job(struct program *program, const cJSON *job, const cJSON *path)
{
	static const char *const choosing[] = { "GTEST_FILTER", "TESTBRIDGE_TEST_ONLY", "GTEST_TOTAL_SHARDS",
						"GTEST_SHARD_INDEX" };

	*program = (struct program){ 0 };
	strv_push(&program->argv, path->valuestring);
	json_to_strv(json_get(job, "args"), &program->argv);
	strv_extend(&program->env, environ);
	/* Whoever chooses another --batch-mode has the campaign divide the tests, so the shell's variables do not. */
	for (size_t i = 0; i < ARRAY_LEN(choosing) && !json_bool(job, "follows_runner"); i++)
		env_set(&program->env, choosing[i], NULL);
}

void discover_programs(const cJSON *job)
{
	cJSON *summary = cJSON_CreateObject();

	JSON_EACH(path, json_get(job, "programs")) {
		SCOPED(program) struct program program;
		SCOPED(strv) struct strv ids = { 0 };
		SCOPED(json) cJSON *traits = cJSON_CreateObject();

		program_of_job(&program, job, path);
		if (!discover_is_wanted(job, path->string))
			continue;
		discover_announce(path->string);
		SCOPED(str) char *problem = gtest_list(&program, path->string, false, &ids);

		if (problem)
			channel_uncollectable(path->string, problem, false);
		else
			found_send_cases(&(struct found){ .suite = path->string, .traits = traits }, &program, &ids,
					 false);
		gtest_request_report(&program, path->string, summary);
	}
	channel_send("collected", summary);
}
