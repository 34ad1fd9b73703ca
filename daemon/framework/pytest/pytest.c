/* pytest.c - pytest, as a framework. */
#include "common/embed.h"
#include "common/fs.h"
#include "common/hash.h"
#include "daemon/framework/pytest/nodeid.h"
#include "daemon/framework/pytest/pytorch.h"
#include "daemon/gpu/smoke.h"

EMBED_FILE(PROBE_SCRIPT, "daemon/framework/pytest/probe.py");

/* The modules of the plugin. Each comes after those that it imports. */
/* clang-format off */
#define MODULES(X)                                                                                                     \
	X(text) X(channel) X(terminal) X(records) X(junit) X(cov) X(choices) X(reporters) X(options) X(collection)     \
	X(inductor) X(gpu) X(main_block) X(script) X(pytorch) X(discovery) X(ending) X(survey) X(batch)                \
	X(script_discovery) X(excerpts) X(rewrites) X(mirror) X(extensions) X(backends) X(handlers) X(ranks) X(main)
/* clang-format on */
#define EMBED_MODULE(name) EMBED_FILE(MODULE_##name, "daemon/framework/pytest/campaignd_plugin/" #name ".py");
#define ADD_MODULE(name) json_set_str(sources, "." #name, MODULE_##name);
EMBED_FILE(PACKAGE, "daemon/framework/pytest/campaignd_plugin/__init__.py");
MODULES(EMBED_MODULE)

/*
 * The modules are made from their sources in memory, so nothing is installed. Compiling them is an eighth of a
 * process's start, so the first process leaves the code for the others in the run's temporary folder, under the
 * sources' digest.
 */
static const char BOOTSTRAP[] =
	"import contextlib, marshal, sys\n"
	"if not getattr(sys.flags, 'safe_path', False): del sys.path[0]\n"
	"sources, path, modules = %s, %s + f'-{sys.hexversion}-{sys.flags.optimize}', None\n"
	"with contextlib.suppress(OSError, EOFError, ValueError, TypeError), open(path, 'rb') as file:\n"
	"    modules = marshal.loads(file.read())\n"
	"if not modules:\n"
	"    modules = {name: compile(source, '<campaignd>', 'exec') for name, source in sources.items()}\n"
	"    with contextlib.suppress(OSError), open(path, 'xb') as file: file.write(marshal.dumps(modules))\n"
	"for name, code in modules.items():\n"
	"    module = sys.modules['campaignd_plugin' + name] = type(sys)('campaignd_plugin' + name)\n"
	"    exec(code, vars(module))\n"
	"sys.exit(module.main())\n";

/* Returns a script that loads all of the plugin's modules, and then runs pytest with them. */
static char *plugin_bundle(const char *temporary)
{
	SCOPED(json) cJSON *sources = cJSON_CreateObject();

	json_set_str(sources, "", PACKAGE);
	MODULES(ADD_MODULE)
	SCOPED(str) char *literal = json_text(sources);
	SCOPED(json) cJSON *path =
		cJSON_CreateString(FORMATTED("%s/plugin-%.16s", temporary, sha256_of(literal, strlen(literal)).hex));
	SCOPED(str) char *path_literal = json_text(path);

	return xasprintf(BOOTSTRAP, literal, path_literal);
}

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
