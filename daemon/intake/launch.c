#include "daemon/intake/launch.h"

#include <string.h>

#include "common/secrets.h"
#include "common/text.h"
#include "daemon/intake/environment.h"
#include "daemon/worker/scratch.h"
#include "proto/link.h"

char *artifacts_path(const char *home, long campaign, int run)
{
	return run ? xasprintf("%s/campaigns/%ld/run-%d", home, campaign, run)
		   : xasprintf("%s/campaigns/%ld", home, campaign);
}

char *artifact_path(const char *home, long campaign, int run, const char *name)
{
	SCOPED(str) char *folder = artifacts_path(home, campaign, run);

	return xasprintf("%s/%s", folder, name);
}

char *temporary_path(const struct strv *env, const char *token, int run)
{
	const char *base = env_get(env, "TMPDIR");

	return xasprintf("%s/campaign-%s-%d", str_starts(base, "/") ? base : "/tmp", token, run);
}

/* Started in the root of an unbuilt checkout, Python would import its torch/ folder instead of the installed one. */
static bool is_unbuilt(const struct launch *launch)
{
	return json_bool(json_get(launch->project, "pytorch"), "unbuilt");
}

cJSON *launch_setup(const struct launch *launch, const char *temporary, const char *caches)
{
	cJSON *setup = message_new("setup"), *job = json_object_at(setup, "job");
	cJSON *variables = json_array_at(setup, "scratch_variables");
	const char *dir = json_str(launch->options, "dir");
	SCOPED(str) char *test_folder = xasprintf("%s/test", dir);

	json_set_str(setup, "dir", dir);
	json_set_str(setup, "python", json_str(launch->options, "python"));
	json_set(setup, "env", json_from_strv(launch->env));
	json_set_str(setup, "temporary", temporary);
	json_set_str(setup, "caches", caches);
	for (const char *const *name = CACHE_VARIABLES; *name && !json_bool(launch->options, "warm_caches"); name++)
		if (!environment_is_chosen(launch->options, *name))
			json_push_str(variables, *name);
	/* Inductor's usual cache is in the usual TMPDIR. */
	if (!json_bool(launch->options, "warm_caches") && !environment_is_chosen(launch->options, "TMPDIR"))
		json_push_str(variables, "TMPDIR");
	json_set_str(job, "root", dir);
	json_set_str(job, "workdir", is_unbuilt(launch) ? test_folder : NULL);
	json_set_bool(job, "keep_bytecode_out",
		      json_get(json_get(launch->project, "injections"), "PYTHONDONTWRITEBYTECODE"));
	json_array_at(job, "args");
	JSON_EACH(argument, json_get(launch->options, "pytest_args"))
		json_push_str(json_get(job, "args"), argument->valuestring);
	return setup;
}

static void add_word(struct buf *command, const char *word)
{
	buf_putc(command, ' ');
	text_add_shell_word(command, word);
}

static void add_variables(struct buf *command, const struct launch *launch)
{
	SCOPED(strv) struct strv set = { 0 };
	SCOPED(strv) struct strv unset = { 0 };

	json_to_strv(json_get(launch->options, "unset"), &unset);
	JSON_EACH(variable, json_get(launch->project, "injections")) {
		if (cJSON_IsString(variable))
			env_set(&set, variable->string, variable->valuestring);
		else
			strv_push(&unset, variable->string);
	}
	json_to_strv(json_get(launch->options, "env"), &set);
	if (set.count || unset.count)
		add_word(command, "env");
	STRV_EACH(name, &unset) {
		add_word(command, "-u");
		add_word(command, name);
	}
	/* A secret is left to the shell that the command is pasted into. */
	STRV_EACH(assignment, &set)
		if (!strstr(assignment, SECRET_MASK))
			add_word(command, assignment);
}

char *launch_repro(const struct launch *launch, const struct strv *nodeids)
{
	const char *dir = json_str(launch->options, "dir");
	struct buf command = { 0 };

	if (dir) {
		SCOPED(str) char *workdir = xasprintf("%s%s", dir, is_unbuilt(launch) ? "/test" : "");

		buf_puts(&command, "cd");
		add_word(&command, workdir);
		buf_puts(&command, " &&");
	}
	add_variables(&command, launch);
	add_word(&command, str_or(json_str(launch->options, "python"), "python"));
	buf_puts(&command, " -m pytest");
	JSON_EACH(argument, json_get(launch->options, "pytest_args"))
		add_word(&command, argument->valuestring);
	STRV_EACH(nodeid, nodeids) {
		SCOPED(str) char *word = xasprintf("%s%s",
						   is_unbuilt(launch) ? "../"
						   : *nodeid == '-'   ? "./"
								      : "",
						   nodeid);

		add_word(&command, word);
	}
	buf_consume(&command, *buf_str(&command) == ' ');
	return buf_take(&command);
}
