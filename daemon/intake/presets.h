/*
 * presets.h - the files and variables of a run's --preset options.
 *
 * `core`, `distributed` and `inductor-ci` are the stages of PyTorch's CI, whose files run_test.py chooses. The other
 * three are the sets of run_tests.py. A file is wrapped if it runs with PYTORCH_TEST_WITH_INDUCTOR=1.
 */
#pragma once

#include "daemon/framework/pytest/runner_plan.h"

#define WRAPPING_VARIABLE "PYTORCH_TEST_WITH_INDUCTOR"

enum wrapping {
	WRAPS_NOTHING,
	WRAPS_ALL,        /* The whole run has the variable. */
	WRAPS_FOUR,       /* Only test_modules, test_ops, test_ops_gradients and test_torch have it. */
	WRAPS_FOUR_AGAIN, /* Those four run without it, and once more with it, under WRAPPED_LABEL. */
};

extern const char WRAPPED_LABEL[];

static inline bool has_preset(const struct run_spec *spec, enum preset preset)
{
	return spec->preset & CHOICE_BIT(preset);
}

/* Whether any of the presets is a stage of PyTorch's CI. */
bool presets_have_stage(const struct run_spec *spec);

enum wrapping presets_wrapping(const struct run_spec *spec);

/* Whether the file has a group in which it is wrapped. */
bool presets_wrap_file(const struct run_spec *spec, const char *file);

/* Appends the suites that are wrapped, if the others are not. */
void presets_wrapped_suites(const struct run_spec *spec, struct strv *suites);

/* Whether the presets cannot do without the runner's plan. */
bool presets_need_runner(const struct run_spec *spec);

/* Refuses presets that the run's folder cannot serve. */
int presets_check(struct project project, struct err *e);

/* Adds the calls of run_test.py that choose the stages' files. */
void presets_add_selections(const struct run_spec *spec, struct runner_question *question);

/* Appends the files of all the presets. Some may be there twice, and the checkout may lack some. */
int presets_files(struct project project, const struct runner_plan *runner, struct strv *files, struct err *e);

/* Appends the variables of the whole run, as NAME=VALUE, or as NAME to unset one that `env` has. */
void presets_variables(const struct run_spec *spec, const struct strv *env, struct strv *variables);
