/* environment.h - an interpreter that goes for a while, a checkout that changes, and what a worker makes of them. */
#pragma once

#include "tests/sim/pytest.h"

/* A fault. */
bool environment_remove_interpreter(struct worker *worker);

bool environment_is_gone(const struct project *project);

/* `fit`, or what a worker says that finds no interpreter. */
const char *environment_greeting(const struct worker *worker);

/* Whether the worker would end a process as stale, rather than lease to it or believe what it collected. */
bool environment_is_stale(const struct worker *worker);

/* Says `stale` if a command cannot have worked, and returns whether it did. */
bool environment_spoils_command(struct worker *worker);
