/*
 * signatures.h - reads the text of a run's failures for the judge, and tells the user of failures that are common.
 *
 * A signature is a failure's text with the details taken out, so that tests which fail in the same way share one.
 */
#pragma once

#include "daemon/core/judge.h"
#include "daemon/engine/run.h"
#include "daemon/triage/signature.h"

/* The signer of the loop's thread, which has only the built-in rules. */
struct signer *signatures_signer(void);
void signatures_close(void);

/* The first line that matches one of the run's stop patterns, or NULL. The caller frees it. */
char *signatures_stop_line(const struct run *run, const struct observation *seen);

/* Fills in the attempt's signature, and the other facts that follow from its text. */
void signatures_add_facts(struct run *run, const struct observation *seen, struct ended_attempt *attempt);

/* These carry out the judge's actions of the same names. */
void signatures_warn_of_common(struct run *run);
void signatures_log_waiver(struct run *run, int node, const struct ruling *ruling);

/* The signature that most tests have failed with, or NULL; and how many of those that have run did so. */
const char *signatures_common(const struct run *run, int *failed, int *of);
