#include "daemon/intake/launch.h"

#include "common/text.h"
#include "daemon/intake/environment.h"
#include "daemon/worker/scratch.h"
#include "proto/params.h"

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

cJSON *launch_discovery_request(const cJSON *project, const struct settings *settings)
{
	cJSON *request = cJSON_CreateObject();
	static const char *const keys[] = { "paths", "only", "conftests", "nothing_to_collect" };

	for (size_t i = 0; i < ARRAY_LEN(keys); i++)
		json_set(request, keys[i], json_copy(json_get(project, keys[i])));
	json_set_bool(request, "session", settings->is_session);
	json_set_bool(request, "together", settings->is_session && settings->has_one_process);
	json_set_bool(request, "like_pytest", settings->is_session && settings->goes_on);
	return request;
}

static void vary(struct setup *setup, const cJSON *variation)
{
	JSON_EACH(variable, json_get(variation, "env")) {
		strv_push_owned(&setup->changes, variable->valuestring
							 ? xasprintf("%s=%s", variable->string, variable->valuestring)
							 : xstrdup(variable->string));
		strv_remove(&setup->scratch_variables, variable->string);
	}
	if (json_str(variation, "python") && *setup->plugin)
		str_assign(&setup->argv.items[0], json_str(variation, "python"));
	if (json_get(variation, "survey"))
		json_set(setup->job, "survey", json_copy(json_get(variation, "survey")));
	if (launch_is_varied(variation))
		json_set_bool(setup->job, "is_varied", true);
}

bool launch_is_varied(const cJSON *variation)
{
	return json_get(variation, "env") || json_get(variation, "python");
}

static double default_timeout(void)
{
	SCOPED(json) cJSON *defaults = cJSON_CreateObject();

	params_add_defaults(command_find("submit"), defaults);
	return json_num(defaults, "timeout", 0);
}

struct order *launch_setup(struct project project, const struct strv *env, const char *temporary, const char *caches)
{
	struct order *order = xcalloc(1, sizeof *order);
	struct setup *setup = &order->setup;
	bool has_own_caches = !json_bool(project.options, "warm_caches");
	bool follows_runner = str_equal(json_str(project.options, "batch_mode"), "runner");

	order->type = ORDER_SETUP;
	setup->dir = xstrdup(json_str(project.options, "dir"));
	setup->temporary = xstrdup(temporary);
	setup->caches = xstrdup(caches);
	strv_extend(&setup->env, env->items);
	for (const char *const *name = CACHE_VARIABLES; *name && has_own_caches; name++)
		if (!environment_is_chosen(project.options, *name))
			strv_push(&setup->scratch_variables, *name);
	/* Under its own runner a test has the usual TMPDIR. So has Inductor's usual cache. */
	if (has_own_caches && !follows_runner && !environment_is_chosen(project.options, "TMPDIR"))
		strv_push(&setup->scratch_variables, "TMPDIR");
	framework_of(project.options)->launch(project, setup);
	json_set_num(setup->job, "default_timeout", json_get(project.options, "timeout") ? 0 : default_timeout());
	json_set_bool(setup->job, "follows_runner", follows_runner);
	json_set_bool(setup->job, "several_slots", options_ask_for_several_slots(project.options));
	vary(setup, json_get(project.facts, "variation"));
	return order;
}
