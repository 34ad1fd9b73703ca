#include "daemon/framework/native/native.h"

#include <string.h>

#include "common/fs.h"
#include "common/text.h"
#include "daemon/framework/command_line.h"
#include "daemon/framework/native/ctest.h"
#include "daemon/framework/native/gtest_filter.h"
#include "daemon/worker/task.h"
#include "proto/params.h"

cJSON *native_programs_of(const cJSON *options)
{
	const char *dir = str_or(json_str(options, "dir"), "/");
	cJSON *programs = json_get(options, "gtest") ? cJSON_CreateObject() : NULL;

	JSON_EACH(given, json_get(options, "gtest")) {
		SCOPED(str) char *path = path_absolute(dir, given->valuestring);
		const char *name = str_or(path_inside(dir, path), strrchr(path, '/') + 1);

		if (!str_equal(json_str(programs, name), path))
			cJSON_AddStringToObject(programs, name, path);
	}
	return programs;
}

static const char *probe(const cJSON *options, const cJSON *request, struct strv *argv)
{
	SCOPED(json) cJSON *whole = json_copy(request);

	json_set(whole, "programs", native_programs_of(options));
	json_set_bool(whole, "follows_runner", str_equal(json_str(options, "batch_mode"), "runner"));
	json_set(whole, "args", json_copy(json_get(options, "pytest_args")));
	SCOPED(str) char *text = json_text(whole);

	argv_for_role(argv, "probe", text);
	return NULL;
}

static const char *exercise_gpu(struct project project, struct strv *argv)
{
	return NULL;
}

static void launch(struct project project, struct setup *setup)
{
	SCOPED(json) cJSON *options = json_copy(project.options);
	cJSON *job = setup->job = cJSON_CreateObject();

	params_add_defaults(command_find("submit"), options);
	argv_for_role(&setup->argv, "drive", NULL);
	setup->plugin = xstrdup("");
	json_set_str(job, "root", setup->dir);
	json_set(job, "programs", native_programs_of(options));
	json_set(job, "args", json_copy(json_get(options, "pytest_args")));
	json_set_num(job, "timeout", json_num(options, "timeout", 0));
	if (json_bool(options, "ctest"))
		ctest_add_job_fields(project, setup);
}

static char *group_of(const char *nodeid)
{
	const char *name = strstr(nodeid, "::");

	return name && !str_starts(nodeid, CTEST_SUITE "::") ? xstrndup(name, strcspn(name, ".")) : xstrdup("");
}

static double listed_seconds(const cJSON *facts, const char *nodeid)
{
	return -1;
}

static bool isolates(const cJSON *facts, const char *file)
{
	return false;
}

static void warn(const cJSON *facts, const struct strv *paths, const char *vendor, cJSON *warnings)
{
}

static void add_filter(struct buf *command, const char *suite, const struct strv *nodeids)
{
	SCOPED(buf) struct buf flag = { 0 };

	STRV_EACH(nodeid, nodeids) {
		if (!str_starts(nodeid, suite) || !str_starts(nodeid + strlen(suite), "::"))
			continue;
		const char *name = nodeid + strlen(suite) + strlen("::");

		buf_puts(&flag, flag.len ? ":" : "--gtest_filter=");
		filter_add_name(&flag, name, strlen(name));
	}
	if (flag.len)
		command_add_word(command, flag.data);
	if (strstr(buf_str(&flag), "DISABLED_"))
		command_add_word(command, "--gtest_also_run_disabled_tests");
}

/* The member that is named for the node's suite. */
static const cJSON *find_suite(const cJSON *suites, const char *nodeid)
{
	JSON_EACH(suite, suites)
		if (str_equal(nodeid, suite->string) ||
		    (str_starts(nodeid, suite->string) && str_starts(nodeid + strlen(suite->string), "::")))
			return suite;
	return NULL;
}

static char *repro(struct project project, const cJSON *origins, const struct strv *nodeids)
{
	SCOPED(json) cJSON *programs = native_programs_of(project.options);
	const char *last = nodeids->items[nodeids->count - 1], *dir = json_str(project.options, "dir");
	const cJSON *program = find_suite(programs, last), *expanded = find_suite(json_get(origins, "suites"), last);
	struct buf command = { 0 };

	command_add_folder(&command, str_or(json_str(expanded, "cwd"), dir));
	command_add_variables(&command, project);
	if (program) {
		SCOPED(str) char *relative = xasprintf("./%s", program->string);

		command_add_word(&command,
				 path_inside(str_or(dir, "/"), program->valuestring) ? relative : program->valuestring);
		JSON_EACH(word, json_get(project.options, "pytest_args"))
			if (!str_starts(word->valuestring, "--gtest_filter="))
				command_add_word(&command, word->valuestring);
		add_filter(&command, program->string, nodeids);
	} else if (json_get(expanded, "argv")) {
		buf_puts(&command, json_get(expanded, "env") ? " env" : NULL);
		JSON_EACH(word, json_get(expanded, "env"))
			command_add_word(&command, word->valuestring);
		JSON_EACH(word, json_get(expanded, "argv"))
			command_add_word(&command, word->valuestring);
		add_filter(&command, expanded->string, nodeids);
	} else {
		ctest_add_repro(&command, project.options, nodeids);
	}
	buf_consume(&command, *buf_str(&command) == ' ');
	return buf_take(&command);
}

static struct runner_rules runner_rules(struct project project)
{
	if (json_bool(project.options, "ctest"))
		return ctest_runner_rules(project);
	int repeat = (int)json_int(project.facts, "gtest_repeat", 1);

	return (struct runner_rules){ .chooses_order = repeat > 1 || json_bool(project.facts, "gtest_shuffle"),
				      .repeat = repeat };
}

const struct framework NATIVE = { .probe = probe,
				  .read_probe = framework_read_probe,
				  .exercise_gpu = exercise_gpu,
				  .launch = launch,
				  .runner_rules = runner_rules,
				  .group_of = group_of,
				  .listed_seconds = listed_seconds,
				  .isolates = isolates,
				  .warn = warn,
				  .repro = repro,
				  .needs_preview = true };
