#include "daemon/framework/pytest/pytorch.h"

#include "common/text.h"
#include "daemon/framework/pytest/nodeid.h"

static const cJSON *list_of(const cJSON *facts, const char *name)
{
	return json_get(json_get(facts, "pytorch"), name);
}

bool torch_is_gpu_build(const cJSON *torch)
{
	return json_str(torch, "hip") || json_str(torch, "cuda");
}

/* PyTorch's own runner does; and in the root of an unbuilt checkout, Python would import its torch/ folder. */
bool pytorch_runs_in_test_folder(const cJSON *facts)
{
	return cJSON_IsTrue(list_of(facts, "unbuilt")) || cJSON_IsTrue(list_of(facts, "in_test_folder"));
}

/* A process has one __main__, so a session of many files imports them. So did the runs that releases up to 1.1 stored,
 * which have no mode, and whose manifests hold tests that a script would pass over. */
bool pytorch_runs_scripts(struct project project)
{
	const char *mode = json_str(project.options, "batch_mode");

	return json_get(project.facts, "pytorch") && mode && !str_equal(mode, "session");
}

/* A project that has no torch to test only happens to have a file such as test/run_test.py. */
bool pytorch_is_strict_on_bytes(struct project project)
{
	return pytorch_runs_scripts(project) && json_get(json_get(project.facts, "fingerprint"), "torch");
}

double pytorch_listed_seconds(const cJSON *facts, const char *nodeid)
{
	const cJSON *classes = json_get(list_of(facts, "slow"), nodeid_name(nodeid));
	SCOPED(str) char *class = classes ? nodeid_class(nodeid) : NULL;

	return class ? json_num(classes, class, -1) : -1;
}

bool pytorch_isolates(const cJSON *facts, const char *file)
{
	JSON_EACH(isolated, list_of(facts, "isolated"))
		if (str_equal(isolated->valuestring, file))
			return true;
	return false;
}

static void warn_of(const cJSON *files, const struct strv *paths, const char *format, cJSON *warnings)
{
	SCOPED(strv) struct strv found = { 0 };

	JSON_EACH(file, files)
		STRV_EACH(path, paths)
			if (nodeid_is_under(file->valuestring, path) && !strv_contains(&found, file->valuestring))
				strv_push(&found, file->valuestring);
	SCOPED(str) char *names = strv_join(&found, ", ");
	SCOPED(str) char *warning = xasprintf(format, names);

	if (found.count)
		json_push_str(warnings, warning);
}

void pytorch_warn(const cJSON *facts, const struct strv *paths, const char *vendor, cJSON *warnings)
{
	if (!str_equal(vendor, "nvidia"))
		warn_of(list_of(facts, "rocm_blocklist"), paths,
			"PyTorch's own runner does not run these on ROCm (ROCM_BLOCKLIST), so expect failures, or --exclude them: %s",
			warnings);
	warn_of(list_of(facts, "special"), paths,
		"PyTorch's own runner gives these a set-up that campaignd does not (CUSTOM_HANDLERS), so their verdicts may differ: %s",
		warnings);
}
