/*
 * environment.h - the variables that a run's processes get.
 *
 * The user's environment is the submitter's, less the login's own variables, with --env and --unset applied. It is
 * kept in a private file and never in the store. What we inject comes on top, except where the user chose.
 */
#pragma once

#include "common/err.h"
#include "common/json.h"

/* Removes what belongs to a login, a service manager or an enclosing Slurm job. */
void environment_leave_login(struct strv *env);

/* Applies the `env` and `unset` of `params` to `env`, and records them in `options`, with secrets masked. */
int environment_apply_choices(struct strv *env, const cJSON *params, cJSON *options, struct err *e);

/* Whether --env or --unset names the variable. */
bool environment_is_chosen(const cJSON *options, const char *name);

/* The variables to inject, as an object; null unsets. `vendor` is NULL on the cpu. */
cJSON *environment_injections(const struct strv *env, const cJSON *options, const cJSON *probe, const char *vendor);
void environment_inject(struct strv *env, const cJSON *injections);

/* Whether the variable can change how tests behave, and so belongs in a fingerprint. */
bool environment_matters(const char *name);

int environment_save(const char *path, const struct strv *env, struct err *e);
int environment_load(const char *path, struct strv *env, struct err *e);
