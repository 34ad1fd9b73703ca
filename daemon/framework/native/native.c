#include "daemon/framework/native/native.h"

#include "common/fs.h"
#include "daemon/framework/native/ctest.h"
#include "daemon/framework/native/gtest_filter.h"
#include "daemon/worker/task.h"

cJSON *native_programs_of(struct project project)
{
	const char *dir = str_or(project.build->dir, "/");
	cJSON *programs = run_spec_has(project.spec, OPT_gtest) ? cJSON_CreateObject() : NULL;

	STRV_EACH(given, &project.spec->gtest) {
		SCOPED(str) char *path = path_absolute(dir, given);
		const char *name = str_or(path_inside(dir, path), strrchr(path, '/') + 1);

		if (!str_equal(json_str(programs, name), path))
			cJSON_AddStringToObject(programs, name, path);
	}
	return programs;
}

static const char *probe(struct project project, const cJSON *request, struct strv *argv)
{
	SCOPED(json) cJSON *whole = json_copy(request);

	json_set(whole, "programs", native_programs_of(project));
	json_set_bool(whole, "follows_runner", project.spec->batch_mode == BATCH_MODE_RUNNER);
	json_set(whole, "args", json_from_strv(&project.spec->pytest_args));
	SCOPED(str) char *text = json_text(whole);

	argv_for_role(argv, "probe", text);
	return NULL;
}

static const char *exercise_gpu(const struct build *build, struct strv *argv)
{
	return NULL;
}

static void launch(struct project project, struct setup *setup)
{
	const struct run_spec *spec = project.spec;
	cJSON *job = setup->job = cJSON_CreateObject();

	argv_for_role(&setup->argv, "drive", NULL);
	setup->plugin = xstrdup("");
	json_set_str(job, "root", setup->dir);
	json_set(job, "programs", native_programs_of(project));
	json_set(job, "args", json_from_strv(&spec->pytest_args));
	json_set_num(job, "timeout", spec->timeout);
	if (spec->ctest) {
		json_set_str(job, "shared", FORMATTED("%s/ctest", setup->temporary));
		json_set(job, "exclude", json_from_strv(&spec->exclude));
		json_set_bool(job, "expand", spec->expand_gtest);
	}
}

static char *group_of(const char *nodeid)
{
	const char *name = strstr(nodeid, "::");

	return name && !str_starts(nodeid, CTEST_SUITE "::") ? xstrndup(name, strcspn(name, ".")) : xstrdup("");
}

static bool is_in_suite(const char *nodeid, const char *suite)
{
	return str_equal(nodeid, suite) || (str_starts(nodeid, suite) && str_starts(nodeid + strlen(suite), "::"));
}

/* Adds the GoogleTest flags that select those of the tests that are in `suite`. */
static void add_filter(struct buf *command, const char *suite, const struct strv *nodeids)
{
	SCOPED(buf) struct buf flag = { 0 };

	STRV_EACH(nodeid, nodeids) {
		if (!is_in_suite(nodeid, suite) || str_equal(nodeid, suite))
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

static void add_ctest(struct buf *command, const struct run_spec *spec, const struct strv *nodeids)
{
	SCOPED(buf) struct buf names = { 0 };

	STRV_EACH(nodeid, nodeids) {
		const char *name = str_starts(nodeid, CTEST_SUITE "::") ? nodeid + strlen(CTEST_SUITE "::") : nodeid;

		buf_puts(&names, names.len ? "|^" : "^");
		for (const char *at = name; *at; at++)
			buf_printf(&names, "%s%c", strchr("^$.*+?|()[]\\", *at) ? "\\" : "", *at);
		buf_putc(&names, '$');
	}
	command_add_word(command, "ctest");
	command_add_words(command, &spec->pytest_args);
	buf_puts(command, " --output-on-failure -R");
	command_add_word(command, buf_str(&names));
}

static const cJSON *program_of(const cJSON *programs, const char *nodeid)
{
	JSON_EACH(program, programs)
		if (is_in_suite(nodeid, program->string))
			return program;
	return NULL;
}

static const struct suite_origin *suite_of(const struct origins *origins, const char *nodeid)
{
	ARRAY_EACH(suite, origins->suites.items, origins->suites.count)
		if (is_in_suite(nodeid, suite->path))
			return suite;
	return origins_suite(origins, NULL);
}

/* A test is a case of a --gtest program, or a case of a program that ctest starts, or else one of ctest's own. */
static char *repro(const struct repro_facts *facts, const struct strv *nodeids)
{
	SCOPED(json) cJSON *programs = native_programs_of(facts->project);
	const char *last = nodeids->items[nodeids->count - 1], *dir = facts->project.build->dir;
	const cJSON *program = program_of(programs, last);
	const struct suite_origin *suite = suite_of(facts->origins, last);
	struct buf command = { 0 };

	command_begin(&command, str_or(suite->cwd, dir), facts);
	if (program) {
		bool is_inside = path_inside(str_or(dir, "/"), program->valuestring);

		command_add_word(&command, is_inside ? FORMATTED("./%s", program->string) : program->valuestring);
		STRV_EACH(word, &facts->project.spec->pytest_args)
			if (!str_starts(word, "--gtest_filter="))
				command_add_word(&command, word);
		add_filter(&command, program->string, nodeids);
	} else if (suite->argv.count) {
		if (suite->env.count)
			command_add_word(&command, "env");
		command_add_words(&command, &suite->env);
		command_add_words(&command, &suite->argv);
		add_filter(&command, suite->path, nodeids);
	} else {
		add_ctest(&command, facts->project.spec, nodeids);
	}
	return buf_take(&command);
}

static struct runner_rules runner_rules(struct project project)
{
	const struct probe_answer *found = &project.build->probe;

	if (project.spec->ctest)
		return (struct runner_rules){ .spans_files = true, .chooses_order = true };
	return (struct runner_rules){ .chooses_order = found->gtest_repeat > 1 || found->gtest_shuffle,
				      .repeat = found->gtest_repeat };
}

const struct framework NATIVE = { .probe = probe,
				  .exercise_gpu = exercise_gpu,
				  .launch = launch,
				  .runner_rules = runner_rules,
				  .group_of = group_of,
				  .repro = repro,
				  .needs_preview = true };
