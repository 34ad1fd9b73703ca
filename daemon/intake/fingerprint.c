#include "daemon/intake/fingerprint.h"

#include <string.h>

#include "common/hash.h"
#include "common/secrets.h"
#include "common/text.h"
#include "daemon/intake/environment.h"
#include "daemon/intake/settings.h"
#include "proto/params.h"
#include "proto/version.h"

static bool is_our_scratch(const char *name, const cJSON *options)
{
	return !json_bool(options, "warm_caches") &&
	       is_choice("TORCHINDUCTOR_CACHE_DIR|TRITON_CACHE_DIR|TORCH_EXTENSIONS_DIR", name);
}

static cJSON *describe_variables(const struct strv *env, const cJSON *options, const cJSON *injections)
{
	SCOPED(strv) struct strv names = { 0 };
	SCOPED(strv) struct strv secrets = { 0 };
	cJSON *variables = cJSON_CreateObject();

	secrets_of(env, &secrets);
	STRV_EACH(assignment, env) {
		SCOPED(str) char *name = env_name(assignment);

		if (environment_is_chosen(options, name) ||
		    (environment_matters(name) && !is_our_scratch(name, options)))
			strv_push(&names, name);
	}
	json_to_strv(json_get(options, "unset"), &names);
	JSON_EACH(variable, injections)
		strv_push(&names, variable->string);
	strv_sort(&names);
	STRV_EACH(name, &names) {
		SCOPED(str) char *value = secrets_masked(&secrets, env_get(env, name));

		json_set_str(variables, name, value && secret_name(name) ? SECRET_MASK : value);
	}
	return variables;
}

cJSON *fingerprint_make(const cJSON *probe, const struct strv *env, const cJSON *options, const cJSON *injections,
			const struct placement *placement)
{
	cJSON *fingerprint = cJSON_CreateObject();
	SCOPED(json) cJSON *leaves = cJSON_CreateArray();

	json_set_str(fingerprint, "sha256", NULL);
	json_set_str(fingerprint, "campaignd", CAMPAIGN_VERSION);
	cJSON *gpu = json_object_at(fingerprint, "gpu");

	json_set_str(gpu, "vendor", placement->vendor);
	json_set_str(gpu, "arch", placement->arch);
	json_set(gpu, "buses", placement->buses.count ? json_from_strv(&placement->buses) : NULL);
	json_merge(fingerprint, json_get(probe, "fingerprint"));
	json_set(fingerprint, "env", describe_variables(env, options, injections));
	cJSON *injected = json_array_at(fingerprint, "injected");

	JSON_EACH(variable, injections)
		json_push_str(injected, variable->string);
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

/*
 * The options that can change what a test does, or what is made of it. All others choose tests, say when and on which
 * of several like devices they run, guard the GPU, or concern notifications, series and diagnoses. The folder, the
 * interpreter, the variables and the GPU are in the fingerprint.
 */
static cJSON *test_conditions(const cJSON *options)
{
	static const char names[] =
		"pytest_args|ctest|expand_gtest|warm_caches|gpu_waves|timeout|timeout_for|"
		"collect_timeout|batch_timeout|retries|batch_mode|on_failure|shard_size|repeat|jobs|"
		"gpus_per_job|slurm";
	SCOPED(json) cJSON *all = without(options, "");
	cJSON *conditions = cJSON_CreateObject();

	params_add_defaults(command_find("submit"), all);
	json_set_str(all, "batch_mode", batch_mode_of(options));
	JSON_EACH(option, all)
		if (is_choice(names, option->string) && !(cJSON_IsArray(option) && !json_first(option)))
			json_set(conditions, option->string, json_copy(option));
	return conditions;
}

void options_differences(const cJSON *a, const cJSON *b, cJSON *differences)
{
	SCOPED(json) cJSON *left = test_conditions(a);
	SCOPED(json) cJSON *right = test_conditions(b);
	cJSON *sides[] = { left, right };
	bool restarts_by_default =
		str_equal(batch_mode_of(a), batch_mode_of(b)) && is_choice("file|shard|test", batch_mode_of(a));

	for (size_t i = 0; i < ARRAY_LEN(sides); i++)
		if (restarts_by_default && !json_get(sides[i], "on_failure"))
			json_set_str(sides[i], "on_failure", "auto");
	json_differences("options", left, right, differences);
}

bool difference_is_of_code(const cJSON *difference, const cJSON *submitted)
{
	static const char *const parts[] = { "checkout.", "torch.", "triton.", "python.", "pytest." };
	const char *key = json_str(difference, "key");

	for (size_t i = 0; i < ARRAY_LEN(parts); i++)
		if (str_starts(key, parts[i]))
			return true;
	/* A fixture may build a program that was not there. */
	if (str_starts(key, "programs.") || str_starts(key, "libraries."))
		return json_get(difference, "a");
	/* Tests install packages of their own, but one that was there from the start may be needed. */
	return str_starts(key, "packages.") && !json_get(difference, "b") &&
	       json_get(json_get(submitted, "packages"), key + strlen("packages."));
}

char *fingerprint_code(const cJSON *fingerprint, const cJSON *probe, const cJSON *options)
{
	SCOPED(json) cJSON *same = without(fingerprint, "sha256|injected|campaignd");
	SCOPED(buf) struct buf text = { 0 };

	/* Which of several like machines or GPUs ran it is part of the luck. */
	json_remove(json_get(same, "system"), "host");
	json_remove(json_get(same, "gpu"), "buses");
	json_print(&text, same);
	json_print(&text, json_get(probe, "sources_sha256"));
	json_print(&text, json_get(options, "pytest_args"));
	json_print(&text, json_get(options, "timeout"));
	json_print(&text, json_get(options, "timeout_for"));
	return xstrdup(sha256_of(text.data, text.len).hex);
}
