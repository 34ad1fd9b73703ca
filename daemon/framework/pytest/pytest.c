/* pytest.c - pytest, as a framework. */
#include "common/embed.h"
#include "common/fs.h"
#include "daemon/framework/pytest/nodeid.h"
#include "daemon/framework/pytest/plugin_bundle.h"
#include "daemon/framework/pytest/pytorch.h"
#include "daemon/gpu/smoke.h"

EMBED_FILE(PROBE_SCRIPT, "daemon/framework/pytest/probe.py");

static void argv_for_script(struct strv *argv, const struct build *build, const cJSON *argument)
{
	/* The working directory must not shadow an installed package. */
	static char run_stdin[] = "import sys\nif not sys.path[0]: del sys.path[0]\nexec(sys.stdin.read())";
	SCOPED(str) char *text = json_text(argument);

	strv_extend(argv, (char *[]){ build->python, "-B", "-c", run_stdin, text, NULL });
}

static const char *probe(struct project project, const cJSON *request, struct strv *argv)
{
	argv_for_script(argv, project.build, request);
	return PROBE_SCRIPT;
}

static const char *exercise_gpu(const struct build *build, struct strv *argv)
{
	if (!torch_is_gpu_build(build_torch(build)))
		return NULL;
	argv_for_script(argv, build, NULL);
	return smoke_tensor_script();
}

static void launch(struct project project, struct setup *setup)
{
	const struct build *build = project.build;
	cJSON *job = setup->job = cJSON_CreateObject();

	strv_extend(&setup->argv, (char *[]){ build->python, "-u", NULL });
	if (pytorch_is_strict_on_bytes(project))
		strv_push(&setup->argv, "-bb");
	setup->plugin = plugin_bundle(setup->temporary);
	/* If the tests keep the user's TMPDIR, pytest's tmp_path is still put where we delete it after the batch. */
	if (!strv_contains(&setup->scratch_variables, "TMPDIR") && !env_get(&setup->env, "PYTEST_DEBUG_TEMPROOT"))
		strv_push(&setup->scratch_variables, "PYTEST_DEBUG_TEMPROOT");
	json_set_str(job, "root", setup->dir);
	json_set_str(job, "project", setup->dir); /* It stays when a handler moves the root to a mirror. */
	json_set_str(job, "workdir", pytorch_runs_in_test_folder(build) ? FORMATTED("%s/test", setup->dir) : NULL);
	json_set_str(job, "shared", FORMATTED("%s/shared", setup->temporary));
	json_set_bool(job, "has_own_tmpdir", strv_contains(&setup->scratch_variables, "TMPDIR"));
	json_set_bool(job, "is_pytorch", build->probe.pytorch);
	json_set_bool(job, "unbuilt", build->probe.pytorch && build->probe.pytorch->unbuilt);
	json_set_bool(job, "torch_uses_gpus", torch_is_gpu_build(build_torch(build)));
	json_set_bool(job, "runs_scripts", pytorch_runs_scripts(project));
	json_set_str(job, "run", strrchr(setup->temporary, '/') + strlen("/campaign-"));
	json_set_bool(job, "keep_bytecode_out", env_get(&build->injections, "PYTHONDONTWRITEBYTECODE"));
	json_set_str(job, "lift_skips", project.spec->skipped);
	json_set(job, "args", json_from_strv(&project.spec->pytest_args));
}

static struct runner_rules runner_rules(struct project project)
{
	bool is_pytorch = project.build->probe.pytorch;

	return (struct runner_rules){ .restarts = is_pytorch, .spans_files = !is_pytorch };
}

const struct framework PYTEST = { .probe = probe,
				  .exercise_gpu = exercise_gpu,
				  .launch = launch,
				  .runner_rules = runner_rules,
				  .group_of = nodeid_class,
				  .repro = repro_command,
				  .ids_name_files = true };
