#include "daemon/intake/launch.h"

#include "daemon/intake/environment.h"
#include "daemon/worker/scratch.h"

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

cJSON *launch_thread_variables(const struct strv *env, int threads)
{
	static const char *const names[] = { "TORCHINDUCTOR_COMPILE_THREADS", "OMP_NUM_THREADS", "MKL_NUM_THREADS",
					     "OPENBLAS_NUM_THREADS" };
	SCOPED(str) char *limit = xasprintf("%d", threads);
	cJSON *variables = cJSON_CreateObject();

	for (size_t i = 0; i < ARRAY_LEN(names); i++)
		if (!env_get(env, names[i]))
			json_set_str(variables, names[i], limit);
	return variables;
}

struct collect_request launch_discovery_request(const struct run_plan *plan, const struct settings *settings)
{
	struct collect_request request = plan->collect;

	request.session = settings->is_session;
	request.together = settings->is_session && settings->has_one_process;
	request.like_pytest = settings->is_session && settings->goes_on;
	return request;
}

static int gpus_for(const void *settings, const char *nodeid)
{
	return settings_gpus_for(settings, nodeid);
}

static struct grouping_rules rules_of(const struct run_plan *plan, const struct settings *settings, int most_gpus)
{
	struct grouping_rules rules = { .planned = &plan->groups,
					.usual_gpus = settings->gpus_per_job,
					.most_gpus = most_gpus,
					.gpus_for = gpus_for,
					.context = settings };

	ARRAY_EACH(rule, settings->gpus_rules, settings->gpus_rule_count)
		rules.has_rule_for[rule->gpus] = true;
	return rules;
}

struct grouping_rules launch_grouping_rules(const struct run_plan *plan, const struct settings *settings,
					    const struct placement *placement)
{
	return rules_of(plan, settings, placement->kind == DEVICE_CPU ? 0 : placement->wanted);
}

int launch_discovery_gpus(const struct run_plan *plan, const struct settings *settings, int most)
{
	struct grouping_rules rules = rules_of(plan, settings, most);

	return grouping_widest(&rules, &plan->collect);
}

static void apply_variation(struct setup *setup, const struct variation *variation)
{
	STRV_EACH(change, &variation->env) {
		SCOPED(str) char *name = env_name(change);

		strv_push(&setup->changes, change);
		strv_remove(&setup->scratch_variables, name);
	}
	if (variation->python && *setup->plugin)
		str_assign(&setup->argv.items[0], variation->python);
	if (variation->survey.count)
		json_set(setup->job, "survey", json_from_strv(&variation->survey));
	if (variation_changes_process(variation))
		json_set_bool(setup->job, "is_varied", true);
}

struct order *launch_setup(const struct launch *launch)
{
	const struct run_spec *spec = launch->project.spec;
	struct order *order = xcalloc(1, sizeof *order);
	struct setup *setup = &order->setup;
	bool follows_runner = spec->batch_mode == BATCH_MODE_RUNNER;

	order->type = ORDER_SETUP;
	setup->dir = xstrdup(launch->project.build->dir);
	setup->temporary = xstrdup(launch->temporary);
	setup->caches = xstrdup(launch->caches);
	strv_extend(&setup->env, launch->project.build->env.items);
	for (const char *const *name = CACHE_VARIABLES; *name && !spec->warm_caches; name++)
		if (!environment_is_chosen(spec, *name))
			strv_push(&setup->scratch_variables, *name);
	/* Under its own runner a test has the user's TMPDIR. So it has with --warm-caches, for Inductor's cache. */
	if (!spec->warm_caches && !follows_runner && !environment_is_chosen(spec, "TMPDIR"))
		strv_push(&setup->scratch_variables, "TMPDIR");
	framework_of(spec)->launch(launch->project, setup);
	/* The project's own limit for a test may replace our default, but not a limit that the user gave. */
	json_set_num(setup->job, "default_timeout", run_spec_has(spec, OPT_timeout) ? 0 : spec->timeout);
	json_set_bool(setup->job, "follows_runner", follows_runner);
	json_set_bool(setup->job, "several_slots",
		      most_jobs_of(spec) > 1 || spec->num_gpus.is_word || launch->gpus > spec->gpus_per_job);
	apply_variation(setup, launch->variation);
	return order;
}
