/*
 * environment.h - the variables that a run's processes get.
 *
 * The user's environment is the submitter's, less the login's own variables, with --env and --unset applied. It is
 * kept in a private file and never in the store. The variables that we set ourselves are called injections. They come
 * on top, except where the user has chosen a value.
 */
#pragma once

#include "daemon/model/build.h"
#include "daemon/model/run_spec.h"

/* Removes what belongs to a login, a service manager or an enclosing Slurm job. */
void environment_leave_login(struct strv *env);

/* Applies the --env and --unset of `given` to `env`, and records them in `spec` with their secrets masked. */
int environment_apply_choices(struct strv *env, const struct run_spec *given, struct run_spec *spec, struct err *e);

/* Whether --env or --unset names the variable. */
bool environment_is_chosen(const struct run_spec *spec, const char *name);

/* The variable's value with any secret masked, or NULL if it is unset. The caller frees it. */
char *environment_shown_value(const struct strv *env, const char *name);

/* Fills `build->injections`, given the user's environment in `build->env`. `vendor` is NULL on the cpu. */
void environment_choose_injections(struct build *build, const struct run_spec *spec, const char *vendor);

/* Applies `build->injections` to `build->env`. */
void environment_inject(struct build *build);

/* Whether the variable can change how tests behave, and so belongs in a fingerprint. */
bool environment_matters(const char *name);

/* Whether it names a compile cache, and the tests get a fresh one in its place. */
bool environment_is_replaced_cache(const struct run_spec *spec, const char *name);

int environment_save(const char *path, const struct strv *env, struct err *e);
int environment_load(const char *path, struct strv *env, struct err *e);
