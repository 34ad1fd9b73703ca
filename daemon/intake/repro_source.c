#include "daemon/intake/repro_source.h"

#include "common/regex.h"
#include "common/secrets.h"
#include "daemon/framework/pytest/handlers.h"
#include "daemon/framework/pytest/pytorch.h"
#include "daemon/intake/environment.h"
#include "daemon/intake/launch.h"
#include "daemon/intake/settings.h"
#include "daemon/store/journal.h"
#include "daemon/store/runs.h"

/*
 * A command sets these besides the variables of a fingerprint. They are chosen by name, and not by leaving out the
 * harmless ones, because a repro command is published in reports and a shell holds much that is private.
 */
static const char ALSO_BEAR_ON_TESTS[] =
	"^(?:PYTHON|PYTEST_|GTEST_|CTEST_|LD_|MALLOC_|GLIBC_TUNABLES$|[A-Z]+SAN_OPTIONS$|CI$|TZ$|LC_ALL$|"
	"HIP(?:CC|RTC|FFT|SPARSE|SOLVER)|ROC(?:_|FFT|SOLVER|SPARSE|RAND|PROF|TRACER|SHMEM)|AMDG(?:CN|PU)_|HCC_|TENSILE_|"
	"CK_|AITER_|MIGRAPHX_|CUBLAS|CUDNN|CUFFT|NVIDIA_|NVTE_|DISABLE_ADDMM_|DISABLE_LLVM_|LLVM_|MLIR_|ATEN_|"
	"AOT_?INDUCTOR_|INDUCTOR_|XLA_|JAX_|TF_(?:CPP|ROCM|CUDNN|XLA|GPU|FORCE|ENABLE|DETERMINISTIC)_|VLLM_|GLOO_|UCX_|"
	"OMPI_MCA_|FI_|KMP_|GOMP_|"
	"(?:BACKEND|WORLD_SIZE|MASTER_ADDR|MASTER_PORT)$)";

/* With one of these, the command could run other tests than the ones that it names, or none. */
static const char CHOOSE_TESTS[] = "GTEST_FILTER|GTEST_TOTAL_SHARDS|GTEST_SHARD_INDEX|GTEST_SHARD_STATUS_FILE";

/* Any shell finds the programs in the system's own folders, so such a PATH would only make the command longer. */
static const char USUAL_PATH[] = "^PATH=(?:(?:/usr(?:/local)?|/snap)?/(?:s?bin|games)(?::|$))+$";

/* A run that came from an export has no file of its environment, but its fingerprint has the main variables. */
static void load_environment(struct store *store, struct scope run, struct strv *env)
{
	SCOPED(str) char *home = store_home(store);
	SCOPED(str) char *path = artifact_path(home, run.campaign, run.run, "environment");
	struct err ignored;

	if (environment_load(path, env, &ignored) == 0)
		return;
	SCOPED(json) cJSON *fingerprint = store_document(store, run, "fingerprint");

	JSON_EACH(variable, json_get(fingerprint, "env"))
		if (variable->string)
			env_set(env, variable->string, cJSON_GetStringValue(variable));
}

/* Lists the variables of the submitter's shell that the command must set again. */
static void read_shell(struct repro_source *source, struct store *store)
{
	SCOPED(matcher) struct matcher matcher = { 0 };
	SCOPED(strv) struct strv env = { 0 };
	SCOPED(strv) struct strv secrets = { 0 };

	load_environment(store, source->run, &env);
	source->user_home = xstrdup(env_get(&env, "HOME"));
	source->temporary = xstrdup(env_get(&env, "TMPDIR"));
	secrets_of(&env, &secrets);
	strv_sort(&env);
	STRV_EACH(assignment, &env) {
		SCOPED(str) char *name = env_name(assignment);

		if (!(environment_matters(name) || matches(&matcher, ALSO_BEAR_ON_TESTS, name)) ||
		    is_choice(CHOOSE_TESTS, name) || matches(&matcher, USUAL_PATH, assignment) ||
		    environment_is_replaced_cache(&source->spec, name))
			continue;
		SCOPED(str) char *masked = secrets_masked(&secrets, assignment);

		if (!secret_name(name) && str_equal(masked, assignment))
			strv_push(&source->shell, assignment);
	}
}

void repro_source_load(struct repro_source *source, struct store *store, struct scope run)
{
	if (source->run.campaign == run.campaign && source->run.run == run.run)
		return;
	repro_source_drop(source);
	*source = (struct repro_source){ .run = run,
					 .spec = store_spec(store, run),
					 .origins = store_origins(store, run) };
	source->build = store_build(store, run, &source->spec);
	read_shell(source, store);
}

struct repro_facts repro_source_facts(const struct repro_source *source)
{
	static const struct origins undiscovered;

	return (struct repro_facts){ .project = { .spec = &source->spec, .build = &source->build },
				     .origins = source->origins ? source->origins : &undiscovered,
				     .shell = &source->shell,
				     .gpus = source->gpus };
}

static void widen_after_skip(void *context, const struct past_attempt *attempt)
{
	struct repro_source *source = context;
	int asked = cause_gpus_needed(attempt->judged.cause);

	if (attempt->judged.outcome == OUTCOME_VOID && attempt->run <= source->run.run && asked > source->gpus)
		source->gpus = asked;
}

void repro_source_find_gpus(struct repro_source *source, struct store *store, const char *nodeid)
{
	struct repro_facts facts = repro_source_facts(source);
	const struct file_group *group =
		origins_group(facts.origins, origins_suite_of_test(facts.origins, nodeid)->path);
	const struct run_spec *spec = &source->spec;
	SCOPED(settings) struct settings settings = { 0 };
	long campaign = source->run.campaign;

	source->gpus = 0;
	if (!handler_has_rank_for_each_gpu(group) || spec->cpu || !torch_is_gpu_build(build_torch(&source->build)) ||
	    settings_parse(&settings, facts.project, IGNORE_ERROR) < 0)
		return;
	source->gpus = settings_gpus_for(&settings, nodeid);
	if (!source->gpus)
		source->gpus = group->gpus ? group->gpus : spec->gpus_per_job;
	store_each_past_attempt(store, campaign, store_find_node(store, campaign, nodeid), widen_after_skip, source);
	/* A rerun may have fewer GPUs than an inherited rule or an earlier skip asks for. */
	if (run_spec_has(spec, OPT_num_gpus) && !spec->num_gpus.is_word && source->gpus > spec->num_gpus.number)
		source->gpus = spec->num_gpus.number;
}

void repro_source_forget_variables(struct repro_source *source)
{
	strv_drop(&source->shell);
	strv_drop(&source->build.injections);
	run_spec_remove(&source->spec, OPT_env);
	run_spec_remove(&source->spec, OPT_unset);
}

char *repro_source_command(struct repro_source *source, struct store *store, struct scope run,
			   const struct strv *nodeids)
{
	repro_source_load(source, store, run);
	repro_source_find_gpus(source, store, nodeids->count ? nodeids->items[nodeids->count - 1] : "");
	struct repro_facts facts = repro_source_facts(source);

	return framework_of(&source->spec)->repro(&facts, nodeids);
}

void repro_source_drop(struct repro_source *source)
{
	run_spec_drop(&source->spec);
	build_drop(&source->build);
	origins_drop(&source->origins);
	free(source->user_home);
	free(source->temporary);
	strv_drop(&source->shell);
}
