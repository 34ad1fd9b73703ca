/*
 * failure_domain.h - the GPUs, or a cluster's hosts, that a run has worked on and can blame for wrong results.
 *
 * They are kept in the run's record, and numbered from 1 in the order of their first use.
 */
#pragma once

#include "daemon/core/judge.h"
#include "daemon/engine/slot_context.h"

/* The number of the slot's domain. It is 0 on the cpu, and while a cluster has not yet given the slot a host. */
short domain_of(struct slot_context *context);

/* The domain of a stored attempt, or 0. `names` are those of the run's domains. */
short domain_find(const struct strv *names, const char *slot, const char *host);

/* Gives the judge the evidence about the domain in which a test has failed. */
void domain_add_facts(struct run *run, short failed_at, struct judge_facts *facts);

/* The judge has found that the domain gives wrong results. Its failures up to this attempt no longer count. */
void domain_fence(struct run *run, short domain, long attempt);
