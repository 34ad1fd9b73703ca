#include "daemon/framework/pytest/pytest.h"

#include <string.h>

#include "common/embed.h"
#include "common/text.h"
#include "daemon/framework/pytest/nodeid.h"
#include "daemon/framework/pytest/plugin.h"
#include "daemon/framework/pytest/pytorch.h"
#include "daemon/framework/pytest/repro.h"
#include "daemon/gpu/smoke.h"

EMBED_FILE(PROBE_SCRIPT, "daemon/framework/pytest/probe.py");

static void argv_for_script(struct strv *argv, const cJSON *options, const cJSON *argument)
{
	/* The working directory must not shadow an installed package. */
	static char run_stdin[] = "import sys\nif not sys.path[0]: del sys.path[0]\nexec(sys.stdin.read())";
	SCOPED(str) char *text = json_text(argument);

	strv_extend(argv, (char *[]){ (char *)json_str(options, "python"), "-B", "-c", run_stdin, text, NULL });
}

static const char *probe(const cJSON *options, const cJSON *request, struct strv *argv)
{
	argv_for_script(argv, options, request);
	return PROBE_SCRIPT;
}

static const char *exercise_gpu(struct project project, struct strv *argv)
{
	if (!torch_is_gpu_build(json_get(json_get(project.facts, "fingerprint"), "torch")))
		return NULL;
	argv_for_script(argv, project.options, NULL);
	return smoke_tensor_script();
}

static void launch(struct project project, struct setup *setup)
{
	const cJSON *pytorch = json_get(project.facts, "pytorch");
	SCOPED(str) char *test_folder = xasprintf("%s/test", setup->dir);
	SCOPED(str) char *shared = xasprintf("%s/shared", setup->temporary);
	cJSON *job = setup->job = cJSON_CreateObject(), *args = json_array_at(job, "args");

	plugin_argv(&setup->argv, json_str(project.options, "python"), pytorch_is_strict_on_bytes(project));
	setup->plugin = plugin_bundle();
	/* Where TMPDIR is the user's, tmp_path at least goes with its batch. */
	if (!strv_contains(&setup->scratch_variables, "TMPDIR") && !env_get(&setup->env, "PYTEST_DEBUG_TEMPROOT"))
		strv_push(&setup->scratch_variables, "PYTEST_DEBUG_TEMPROOT");
	json_set_str(job, "root", setup->dir);
	json_set_str(job, "workdir", pytorch_runs_in_test_folder(project.facts) ? test_folder : NULL);
	json_set_str(job, "shared", shared);
	json_set_bool(job, "has_own_tmpdir", strv_contains(&setup->scratch_variables, "TMPDIR"));
	json_set_bool(job, "unbuilt", json_bool(pytorch, "unbuilt"));
	json_set_bool(job, "runs_scripts", pytorch_runs_scripts(project));
	json_set_str(job, "run", strrchr(setup->temporary, '/') + strlen("/campaign-"));
	json_set_bool(job, "keep_bytecode_out",
		      json_get(json_get(project.facts, "injections"), "PYTHONDONTWRITEBYTECODE"));
	JSON_EACH(argument, json_get(project.options, "pytest_args"))
		json_push_str(args, argument->valuestring);
}

static struct runner_rules runner_rules(struct project project)
{
	bool is_pytorch = json_get(project.facts, "pytorch");

	return (struct runner_rules){ .restarts = is_pytorch, .spans_files = !is_pytorch };
}

const struct framework PYTEST = { .probe = probe,
				  .read_probe = framework_read_probe,
				  .exercise_gpu = exercise_gpu,
				  .launch = launch,
				  .runner_rules = runner_rules,
				  .group_of = nodeid_class,
				  .listed_seconds = pytorch_listed_seconds,
				  .isolates = pytorch_isolates,
				  .warn = pytorch_warn,
				  .repro = repro_command,
				  .ids_name_files = true };
