/*
 * failure_domain.h - the GPUs, or a cluster's hosts, that a run has worked on and can blame for wrong results.
 *
 * The run's record has an entry for each, in the order of their first use. core/domains.h has the rules.
 */
#pragma once

#include "daemon/core/judge.h"
#include "daemon/engine/slot_context.h"
#include "daemon/store/journal.h"

/* The slot's domains. There are none on the cpu, and while a cluster has not yet given the slot a host. */
domain_set domains_of(struct slot_context *context);

/* Returns the run's domains for the judge. The caller frees them, and must not keep them beyond the next domains_of. */
struct known_domain *domains_known(struct run *run, size_t *count);

/* The judge has found that these domains give wrong results. Their failures up to this attempt no longer count. */
void domains_fence(struct run *run, domain_set faulty, long attempt);

/* Whether one of the slot's domains has just been fenced. */
bool domains_must_be_left(struct slot_context *context);

/* A test has been convicted of `count` faults, the last on these GPUs. They no longer count against their hives. */
void domains_explain_faults(struct run *run, long node, int count, device_set last);

/* What it takes to find the domains of stored attempts. It is a copy, which a thread may use. */
struct domain_names {
	struct domain_name {
		char *name;
		domain_set set;
		long forgiven_up_to;
	} * items;
	size_t count;
};

struct domain_names domain_names_of(const struct run *run);
void domain_names_drop(struct domain_names *names);

/* Enters a stored attempt of the run in its test's ledger. */
void domain_names_replay(const struct domain_names *names, struct ledger *ledger, struct retry_policy policy,
			 const struct past_attempt *attempt);
