/* rules.h - the invariants about what workers are told, and what then runs where and when. */
#pragma once

#include "tests/sim/pytest.h"

/* As the daemon writes it. */
void rules_check_order(const struct worker *worker, const cJSON *order);

/* The worker has started a process or a command. */
void rules_check_new_process(const struct worker *worker, const struct pytest *process);
void rules_check_use(const struct worker *worker);

void rules_check_start(struct execution *execution);
void rules_check_running(const struct execution *execution);

/* Its stdin has closed. */
void rules_check_drop(const struct worker *worker);

/* It is about to reset its GPU. */
void rules_check_hive_is_idle(const struct worker *worker);
