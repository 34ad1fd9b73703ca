/*
 * environment.h - an interpreter that disappears for a while, a checkout that changes, and how a worker reacts to them.
 */
#pragma once

#include "tests/sim/pytest.h"

/*
 * Removes the interpreter of the worker's project for a while. Returns false if there is no worker, or it has no run.
 */
bool environment_remove_interpreter(struct worker *worker);

bool environment_is_gone(const struct project *project);

/*
 * Returns the type of the message that follows the worker's hello: `fit`, or without an interpreter `stale` or `unfit`.
 */
const char *environment_fitness(const struct worker *worker);

/* Whether the worker would find that the environment has changed. It then ends a new process before any test runs. */
bool environment_is_stale(const struct worker *worker);

/* If the interpreter is missing, no command can have worked. In that case this sends `stale` and returns true. */
bool environment_spoils_command(struct worker *worker);
