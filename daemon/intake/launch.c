#include "daemon/intake/launch.h"

#include <string.h>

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

/* PyTorch's own runner does; and in the root of an unbuilt checkout, Python would import its torch/ folder. */
bool launch_is_in_test_folder(const struct launch *launch)
{
	const cJSON *pytorch = json_get(launch->project, "pytorch");

	return json_bool(pytorch, "unbuilt") || json_bool(pytorch, "in_test_folder");
}

cJSON *launch_discovery_request(const cJSON *project, bool is_session, bool goes_on)
{
	cJSON *request = cJSON_CreateObject();
	static const char *const keys[] = { "paths", "only", "conftests", "nothing_to_collect" };

	for (size_t i = 0; i < ARRAY_LEN(keys); i++)
		json_set(request, keys[i], json_copy(json_get(project, keys[i])));
	json_set_bool(request, "session", is_session);
	json_set_bool(request, "like_pytest", is_session && goes_on);
	return request;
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
	json_set_str(job, "workdir", launch_is_in_test_folder(launch) ? test_folder : NULL);
	json_set_bool(job, "unbuilt", json_bool(json_get(launch->project, "pytorch"), "unbuilt"));
	json_set_bool(job, "is_pytorch", json_get(launch->project, "pytorch"));
	json_set_str(job, "run", strrchr(temporary, '/') + strlen("/campaign-"));
	json_set_bool(job, "keep_bytecode_out",
		      json_get(json_get(launch->project, "injections"), "PYTHONDONTWRITEBYTECODE"));
	json_array_at(job, "args");
	JSON_EACH(argument, json_get(launch->options, "pytest_args"))
		json_push_str(json_get(job, "args"), argument->valuestring);
	return setup;
}
