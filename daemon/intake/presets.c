#include "daemon/intake/presets.h"

#include "common/fs.h"

const char WRAPPED_LABEL[] = "inductor";

static const char WRAPPED_FILES[] =
	"test/test_modules.py test/test_ops.py test/test_ops_gradients.py test/test_torch.py";

static const char TRITON_FILES[] =
	"test/inductor/test_torchinductor.py test/inductor/test_flex_attention.py "
	"test/inductor/test_max_autotune.py test/inductor/test_aot_inductor.py "
	"test/inductor/test_flex_decoding.py test/inductor/test_torchinductor_codegen_dynamic_shapes.py "
	"test/inductor/test_torchinductor_opinfo.py";

/* How PyTorch's .ci/pytorch/test.sh calls run_test.py for each value of TEST_CONFIG. */
static const struct stage {
	enum preset preset;
	const char *test_config;
	struct runner_selection calls[2];
} STAGES[] = {
	{ .preset = PRESET_CORE,
	  .test_config = "default",
	  .calls = { { .arguments =
			       "--exclude-jit-executor --exclude-distributed-tests --exclude-quantization-tests" } } },
	{ .preset = PRESET_DISTRIBUTED,
	  .test_config = "distributed",
	  .calls = { { .arguments = "--distributed-tests" } } },
	{ .preset = PRESET_INDUCTOR_CI,
	  .test_config = "inductor",
	  .calls = { { .arguments = "--inductor", .include = "test_modules test_ops test_ops_gradients test_torch" },
		     { .arguments = "",
		       .include = "inductor/test_torchinductor inductor/test_torchinductor_opinfo "
				  "inductor/test_aot_inductor" } } },
};

#define STAGE_EACH(stage, spec)                                                                                        \
	for (const struct stage *stage = STAGES; (stage) < STAGES + ARRAY_LEN(STAGES); (stage)++)                      \
		if (has_preset(spec, (stage)->preset))

bool presets_have_stage(const struct run_spec *spec)
{
	STAGE_EACH(stage, spec)
	return true;
	return false;
}

enum wrapping presets_wrapping(const struct run_spec *spec)
{
	if (spec->preset == CHOICE_BIT(PRESET_INDUCTOR_WRAPPED))
		return WRAPS_ALL;
	/* The user's own choice of the variable holds for every file. */
	if (env_get(&spec->env, WRAPPING_VARIABLE) || strv_contains(&spec->unset, WRAPPING_VARIABLE))
		return WRAPS_NOTHING;
	if (!has_preset(spec, PRESET_INDUCTOR_WRAPPED) && !has_preset(spec, PRESET_INDUCTOR_CI))
		return WRAPS_NOTHING;
	return has_preset(spec, PRESET_CORE) ? WRAPS_FOUR_AGAIN : WRAPS_FOUR;
}

bool presets_wrap_file(const struct run_spec *spec, const char *file)
{
	if (presets_wrapping(spec) < WRAPS_FOUR)
		return false;
	PIECE_EACH(wrapped, WRAPPED_FILES, " ")
		if (str_equal(wrapped, file))
			return true;
	return false;
}

void presets_wrapped_suites(const struct run_spec *spec, struct strv *suites)
{
	enum wrapping wrapping = presets_wrapping(spec);

	PIECE_EACH(file, WRAPPED_FILES, " ")
		if (wrapping >= WRAPS_FOUR)
			strv_push(suites, wrapping == WRAPS_FOUR ? file : FORMATTED("%s[%s]", file, WRAPPED_LABEL));
}

bool presets_need_runner(const struct run_spec *spec)
{
	return presets_have_stage(spec) || presets_wrapping(spec) >= WRAPS_FOUR;
}

int presets_check(struct project project, struct err *e)
{
	const struct pytorch_checkout *checkout = project.build->probe.pytorch;

	if (presets_need_runner(project.spec) && !(checkout && checkout->in_test_folder))
		return err_input(e, "--preset %s: %s has no test/run_test.py; point --dir at a PyTorch checkout",
				 option_text(project.spec->json, OPT_preset), project.build->dir);
	return 0;
}

void presets_add_selections(const struct run_spec *spec, struct runner_question *question)
{
	STAGE_EACH(stage, spec)
	for (size_t i = 0; i < ARRAY_LEN(stage->calls) && stage->calls[i].arguments; i++)
		*ARRAY_PUSH(question->selections.items, question->selections.count) = stage->calls[i];
}

int presets_files(struct project project, const struct runner_plan *runner, struct strv *files, struct err *e)
{
	const struct pytorch_checkout *checkout = project.build->probe.pytorch;

	if (checkout && checkout->list_error)
		return err_input(e, "--preset inductor: cannot read TESTS from %s/tools/testing/discover_tests.py: %s",
				 project.build->dir, checkout->list_error);
	strv_extend(files, runner->selected.items);
	if (checkout)
		strv_extend(files, checkout->inductor.items);
	if (has_preset(project.spec, PRESET_INDUCTOR_WRAPPED))
		strv_split(files, WRAPPED_FILES, " ");
	if (has_preset(project.spec, PRESET_TRITON_NIGHTLY))
		strv_split(files, TRITON_FILES, " ");
	return 0;
}

/*
 * These are what test.sh sets on any platform. CI is left out, since with it the tests download lists and write reports
 * into the checkout. TEST_CONFIG can name only one stage, and the runner applies it to every file.
 */
static void add_stage_variables(const struct run_spec *spec, const struct strv *env, struct strv *variables)
{
	const struct stage *last = NULL;

	STAGE_EACH(stage, spec)
	last = stage;
	if (!last)
		return;
	strv_push(variables, "TORCH_SERIALIZATION_DEBUG=1");
	strv_push(variables, "LANG=C.UTF-8");
	if (spec->preset == CHOICE_BIT(last->preset))
		env_set(variables, "TEST_CONFIG", last->test_config);
	else if (env_get(env, "TEST_CONFIG"))
		strv_push(variables, "TEST_CONFIG");
}

void presets_variables(const struct run_spec *spec, const struct strv *env, struct strv *variables)
{
	add_stage_variables(spec, env, variables);
	/* Inductor's own tests must not run wrapped in Inductor, so the other presets unset the variable. */
	if (presets_wrapping(spec) == WRAPS_ALL)
		strv_push(variables, WRAPPING_VARIABLE "=1");
	else if (spec->preset && env_get(env, WRAPPING_VARIABLE))
		strv_push(variables, WRAPPING_VARIABLE);
}
