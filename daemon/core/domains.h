/*
 * domains.h - sets of failure domains, and the evidence that one of them gives wrong results.
 *
 * A failure domain is one of this host's GPUs, or a host of a cluster. A job works in a set of them. Jobs differ in
 * their number of GPUs, so the sets on which a test has run may overlap in part.
 */
#pragma once

#include "daemon/core/devices.h"
#include "proto/limits.h"

/*
 * Either the device_set of some GPUs, or one host. A host is written as its negated number, which as a set would be
 * nearly all of 64 GPUs. The set is empty on the cpu.
 */
typedef uint64_t domain_set;

/* Hosts are numbered from 1. */
domain_set domains_of_host(size_t number);
domain_set domains_of_gpus(device_set gpus);

/* The set's GPUs; none if it is a host. */
device_set domains_gpus(domain_set set);
domain_set domains_common(domain_set a, domain_set b);

/* Where a slot works, and where else the run could run the slot's tests. */
struct domain_choice {
	domain_set own;              /* empty if there is no other place, and none will come soon */
	domain_set others[MAX_GPUS]; /* of the other jobs of that width; there are none while the run waits for one */
	size_t other_count;
};

/*
 * Whether the slot should leave a test that must avoid these domains to another job. If each job has some of them, one
 * that has the fewest takes it.
 */
bool domains_are_better_elsewhere(const struct domain_choice *choice, domain_set avoid);

/* Where the tests that failed in one domain passed later. The figures are weighted. */
struct domain_evidence {
	int passed_elsewhere, passed_here;
	int shared; /* the part of `passed_elsewhere` that counts against other GPUs of a job as well */
};

struct known_domain {
	domain_set set;
	struct domain_evidence *evidence;
};

struct recovery {
	domain_set failed_in; /* the domains that had a part in each of the test's failures */
	domain_set passed_in;
	int failures;
};

/*
 * A test has passed after it had failed. Weighs that, and returns the domains that are now known to give wrong results
 * although they pass their check. Their evidence starts anew.
 */
domain_set domains_weigh(const struct known_domain *known, size_t count, struct recovery recovery);
