/*
 * attempts.h - compares each attempt that the daemon stores with what really happened in it.
 *
 * An attempt may count only if nothing but the test decided its outcome, and may be void only for a reason that is
 * true. The verdict must then follow from the attempts that count, by the rules for retries and repeats. Checking
 * verdicts alone would miss a spoiled attempt that uses up a retry, or makes a sound test look flaky.
 */
#pragma once

#include "tests/sim/verdicts.h"

/* Call this at each `attempt_finished` event. */
void attempts_take(struct run *run, struct test *test, const cJSON *event);

/*
 * Call this when the daemon has found the corrupt GPU, or distrusts one that has always worked with it. Tests that have
 * failed only there get all their tries back.
 */
void attempts_forgive(const struct run *run, gpu_set distrusted);

/* Returns NULL if the verdict of this `node_finished` event follows from the test's tries, and otherwise why not. */
const char *attempts_objection_to_verdict(const struct test_record *recorded, const cJSON *event);
