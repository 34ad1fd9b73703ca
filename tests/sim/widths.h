/*
 * widths.h - tests that need several GPUs, and the checks that each process sees the right number of them.
 *
 * A process's width is how many GPUs it sees. Which GPUs those are, and that no other job has them, is for rules.c.
 */
#pragma once

#include "tests/sim/pytest.h"
#include "tests/sim/record.h"

/* From now on widths_plant gives tests up to `most` GPUs. Until then it does nothing. */
void widths_enable(int most);
bool widths_are_enabled(void);

/* Gives widths to some files and some single tests, and makes some tests skip unless they see several GPUs. */
void widths_plant(struct project *project);
void widths_set_for_file(struct suite *suite, int width);

/* Adds the --gpus-for rules that give the project's tests their planted widths. */
void widths_to_options(cJSON *params, const struct project *project);

/* Lowers the rules that ask for more GPUs than these params allow, for which the daemon would refuse them. */
void widths_fit_options(cJSON *params);

/* Whether any job of the run may have several GPUs. */
bool widths_may_exceed_one(const struct run *run);

/* Call this whenever the run's options have been read from the store. */
void widths_take_options(struct run *run);

/* Whether the run has at some time been allowed that many GPUs, and whether it has always been. */
bool widths_were_ever_allowed(const struct run *run, int gpus);
bool widths_were_always_allowed(const struct run *run, int gpus);

/* Whether the process sees the number of GPUs with which the file must be collected. */
bool widths_suit_file(const struct pytest *process, const struct suite *suite);

/* Call this when a test starts. */
void widths_check_start(const struct execution *execution);

/*
 * From now on a job must not span hives while one hive has enough free GPUs. Only a world without faults, loans and
 * other users can ask for that, since the simulator must know which GPUs the daemon takes to be free.
 */
void widths_expect_one_hive(void);

/* Call this when a worker of a run has been told its GPUs. */
void widths_check_grant(const struct worker *worker);
