/* rules.h - checks the orders that workers get, and which processes and tests then run where and when. */
#pragma once

#include "tests/sim/pytest.h"
#include "tests/sim/record.h"

/* Call this at the moment that the daemon writes the order. */
void rules_check_order(const struct worker *worker, const cJSON *order);

/* Call the first before a worker starts a test process, and the second after it has started any process or command. */
void rules_check_new_process(const struct worker *worker, const struct pytest *process);
void rules_check_use(const struct worker *worker);

/* Call these when a test starts, now and then while it runs, and when it has ended. */
void rules_check_start(struct execution *execution);
void rules_check_running(const struct execution *execution);
void rules_check_end(const struct execution *execution);

/* Call this when an `interrupt` order reaches a running test. */
void rules_check_interrupt(const struct execution *execution, const char *cause);

/* Call this at each `state` event. A state that promises free devices may be shown only once they are free. */
void rules_check_state(const struct run *run, enum run_state state, const char *reason);

/* Call this when the daemon has closed the worker's stdin. */
void rules_check_drop(const struct worker *worker);

/* Call this when the worker runs the recovery command, which resets every GPU of its hive. */
void rules_check_hive_is_idle(const struct worker *worker);
