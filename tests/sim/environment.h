/*
 * environment.h - an interpreter that disappears for a while, a checkout that changes, and a torch that sees no GPU;
 * how a worker reacts to them, and what the daemon must then do.
 */
#pragma once

#include "tests/sim/pytest.h"
#include "tests/sim/record.h"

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

/*
 * Makes the project's torch see no GPU although the GPU passes its checks: for the next few processes, or until a run
 * of the project has halted for it. Returns false unless the worker runs a GPU build of torch on a GPU.
 */
bool environment_blind_torch(struct worker *worker);

/* Call this once for each process that has imported its files. Returns whether that fault hides the GPU from it. */
bool environment_hides_gpu(const struct worker *worker);

/* Call this when a run has halted. */
void environment_take_halt(const struct run *run, const char *reason);

/* Call this when the process starts a test. It must see its GPU, and have code that the run may test. */
void environment_check_start(const struct pytest *process);
