#include "daemon/intake/fingerprint.h"

#include "common/hash.h"
#include "daemon/intake/environment.h"
#include "daemon/intake/presets.h"
#include "proto/params.h"
#include "proto/version.h"

/* Describes the variables that can bear on tests, and those that the user or we have set or unset. */
static cJSON *describe_variables(struct project project)
{
	const struct strv *env = &project.build->env;
	SCOPED(strv) struct strv names = { 0 };
	cJSON *variables = cJSON_CreateObject();

	STRV_EACH(assignment, env) {
		SCOPED(str) char *name = env_name(assignment);

		if (environment_is_chosen(project.spec, name) ||
		    (environment_matters(name) && !environment_is_replaced_cache(project.spec, name)))
			strv_push(&names, name);
	}
	strv_extend(&names, project.spec->unset.items);
	STRV_EACH(injection, &project.build->injections)
		strv_push_owned(&names, env_name(injection));
	strv_sort(&names);
	STRV_EACH(name, &names) {
		SCOPED(str) char *value = environment_shown_value(env, name);

		json_set_str(variables, name, value);
	}
	return variables;
}

cJSON *fingerprint_make(const struct probe_answer *probe, struct project project, const struct placement *placement)
{
	cJSON *fingerprint = cJSON_CreateObject();
	SCOPED(json) cJSON *leaves = cJSON_CreateArray();

	json_set_str(fingerprint, "sha256", NULL);
	json_set_str(fingerprint, "campaignd", CAMPAIGN_VERSION);
	cJSON *gpu = json_object_at(fingerprint, "gpu");

	json_set_str(gpu, "vendor", placement->vendor);
	json_set_str(gpu, "arch", placement->arch);
	json_set(gpu, "buses", placement->buses.count ? json_from_strv(&placement->buses) : NULL);
	json_merge(fingerprint, probe->fingerprint);
	json_set(fingerprint, "env", describe_variables(project));
	cJSON *injected = json_array_at(fingerprint, "injected");

	STRV_EACH(injection, &project.build->injections) {
		SCOPED(str) char *name = env_name(injection);

		json_push_str(injected, name);
	}
	fingerprint_differences(fingerprint, NULL, leaves);
	SCOPED(str) char *text = json_text(leaves);

	json_set_str(fingerprint, "sha256", sha256_of(text, strlen(text)).hex);
	return fingerprint;
}

// NOLINTNEXTLINE(misc-no-recursion): as deep as a fingerprint nests
static void compare_member(const char *prefix, const char *name, const cJSON *a, const cJSON *b, cJSON *differences)
{
	SCOPED(str) char *key = xasprintf("%s%s%s", prefix, *prefix ? "." : "", name);
	const cJSON *in_a = json_get(a, name), *in_b = json_get(b, name);

	if (cJSON_IsObject(in_a) || cJSON_IsObject(in_b)) {
		json_differences(key, in_a, in_b, differences);
	} else if ((in_a || in_b) && !cJSON_Compare(in_a, in_b, true)) {
		cJSON *difference = json_push_object(differences);

		json_set_str(difference, "key", key);
		json_set(difference, "a", json_copy(in_a));
		json_set(difference, "b", json_copy(in_b));
	}
}

// NOLINTNEXTLINE(misc-no-recursion)
void json_differences(const char *prefix, const cJSON *a, const cJSON *b, cJSON *differences)
{
	JSON_EACH(member, a)
		compare_member(prefix, member->string, a, b, differences);
	JSON_EACH(member, b)
		if (!cJSON_GetObjectItemCaseSensitive(a, member->string))
			compare_member(prefix, member->string, a, b, differences);
}

/* A copy of the object that lacks the '|'-separated `keys`, and members that are false. */
static cJSON *without(const cJSON *object, const char *keys)
{
	cJSON *rest = cJSON_CreateObject();

	JSON_EACH(member, object)
		if (!is_choice(keys, member->string) && !cJSON_IsFalse(member))
			json_set(rest, member->string, json_copy(member));
	return rest;
}

void fingerprint_differences(const cJSON *a, const cJSON *b, cJSON *differences)
{
	SCOPED(json) cJSON *left = without(a, "sha256|injected");
	SCOPED(json) cJSON *right = without(b, "sha256|injected");

	json_differences("", left, right, differences);
}

/* The folder, the interpreter, the variables and the GPU are not among these, since they are in the fingerprint. */
static cJSON *options_affecting_results(struct run_spec *spec)
{
	cJSON *affecting = cJSON_CreateObject();

	params_add_defaults(command_find("submit"), spec->json);
	run_spec_set_choice(spec, OPT_batch_mode, spec->batch_mode);
	JSON_EACH(option, spec->json) {
		bool is_off = cJSON_IsFalse(option) || (cJSON_IsArray(option) && !json_first(option));

		if (option_of_key(option->string)->flags & AFFECTS_RESULTS && !is_off)
			json_set(affecting, option->string, json_copy(option));
	}
	return affecting;
}

void options_differences(const cJSON *a, const cJSON *b, cJSON *differences)
{
	SCOPED(run_spec) struct run_spec spec_a = run_spec_of(a);
	SCOPED(run_spec) struct run_spec spec_b = run_spec_of(b);
	SCOPED(json) cJSON *left = options_affecting_results(&spec_a);
	SCOPED(json) cJSON *right = options_affecting_results(&spec_b);
	enum batch_mode mode = spec_a.batch_mode;
	/* In the other two modes, the default of --on-failure depends on the suite. */
	bool default_is_auto = mode == spec_b.batch_mode && mode != BATCH_MODE_RUNNER && mode != BATCH_MODE_SESSION;

	if (default_is_auto && !spec_a.on_failure)
		option_put(left, OPT_on_failure, cJSON_CreateString("auto"));
	if (default_is_auto && !spec_b.on_failure)
		option_put(right, OPT_on_failure, cJSON_CreateString("auto"));
	json_differences("options", left, right, differences);
}

bool difference_is_of_code(const cJSON *difference, const cJSON *submitted)
{
	const char *key = json_str(difference, "key");

	if (str_starts_any(key, "checkout.|torch.|triton.|python.|pytest."))
		return true;
	/* A fixture may build a program that was not there. */
	if (str_starts_any(key, "programs.|libraries."))
		return json_get(difference, "a");
	/* Tests install packages of their own, but one that was there from the start may be needed. */
	return str_starts(key, "packages.") && !json_get(difference, "b") &&
	       json_get(json_get(submitted, "packages"), key + strlen("packages."));
}

/* The digests of old runs are in the store, so what goes into one, and in which order, must stay as it is. */
char *fingerprint_code(const cJSON *fingerprint, const struct probe_answer *probe, const struct run_spec *spec)
{
	SCOPED(json) cJSON *sources = cJSON_CreateString(probe->sources_sha256);
	SCOPED(json) cJSON *same = without(fingerprint, "sha256|injected|campaignd");
	SCOPED(buf) struct buf text = { 0 };

	/* A test that fails on only one of several like machines or GPUs counts as flaky. */
	json_remove(json_get(same, "system"), "host");
	json_remove(json_get(same, "gpu"), "buses");
	json_print(&text, same);
	json_print(&text, sources);
	json_print(&text, option_value(spec->json, OPT_pytest_args));
	json_print(&text, option_value(spec->json, OPT_timeout));
	json_print(&text, option_value(spec->json, OPT_timeout_for));
	if (spec->gpus_for.count)
		json_print(&text, option_value(spec->json, OPT_gpus_for));
	/* The same ids then stand for other tests, and no variable of the whole run shows it. */
	if (presets_wrapping(spec) == WRAPS_FOUR)
		buf_puts(&text, WRAPPING_VARIABLE);
	return xstrdup(sha256_of(text.data, text.len).hex);
}
