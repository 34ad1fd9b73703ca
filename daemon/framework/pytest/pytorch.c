#include "daemon/framework/pytest/pytorch.h"

#include "daemon/framework/pytest/label.h"
#include "daemon/framework/pytest/nodeid.h"

static const struct pytorch_checkout *checkout_of(const struct build *build)
{
	static const struct pytorch_checkout none;

	return build->probe.pytorch ? build->probe.pytorch : &none;
}

bool torch_is_gpu_build(const cJSON *torch)
{
	return json_str(torch, "hip") || json_str(torch, "cuda");
}

/* In the root of an unbuilt checkout, Python would import its torch/ folder in place of the installed package. */
bool pytorch_runs_in_test_folder(const struct build *build)
{
	return checkout_of(build)->unbuilt || checkout_of(build)->in_test_folder;
}

/*
 * A process has one __main__, so a session of many files imports them. So did the runs that releases up to 1.1 stored,
 * which have no mode, and whose manifests hold tests that a script would pass over.
 */
bool pytorch_runs_scripts(struct project project)
{
	return project.build->probe.pytorch && run_spec_has(project.spec, OPT_batch_mode) &&
	       project.spec->batch_mode != BATCH_MODE_SESSION;
}

/* A project that has no torch to test only happens to have a file such as test/run_test.py. */
bool pytorch_is_strict_on_bytes(struct project project)
{
	return pytorch_runs_scripts(project) && build_torch(project.build);
}

double pytorch_listed_seconds(const struct build *build, const char *nodeid)
{
	SCOPED(str) char *name = label_plain_name(nodeid);
	const cJSON *classes = json_get(checkout_of(build)->slow, name);
	SCOPED(str) char *class = classes ? nodeid_class(nodeid) : NULL;

	return class ? json_num(classes, class, -1) : -1;
}

bool pytorch_isolates(const struct build *build, const char *file)
{
	return strv_contains(&checkout_of(build)->isolated, file);
}

bool pytorch_is_serial(const struct build *build, const char *file)
{
	STRV_EACH(listed, &checkout_of(build)->serial)
		if (nodeid_is_under(file, listed))
			return true;
	return false;
}

bool pytorch_makes_file(const struct build *build, const char *file)
{
	return strv_contains(&checkout_of(build)->made_by_handlers, file);
}

void pytorch_warn(const struct build *build, const struct strv *paths, const char *vendor, cJSON *warnings)
{
	SCOPED(strv) struct strv found = { 0 };

	STRV_EACH(file, &checkout_of(build)->rocm_blocklist)
		STRV_EACH(path, paths)
			if (nodeid_is_under(file, path) && !strv_contains(&found, file))
				strv_push(&found, file);
	SCOPED(str) char *names = strv_join(&found, ", ");

	if (found.count && !str_equal(vendor, "nvidia"))
		json_push_format(
			warnings,
			"PyTorch's own runner does not run these on ROCm (ROCM_BLOCKLIST), so expect failures, or --exclude them: %s",
			names);
}
