/*
 * inherited.h - what a process inherits from its shell besides variables: resource limits, umask and scheduling.
 *
 * The client describes its own in one variable of the environment that it sends, so the description is stored with
 * the run and reaches the workers. The keeper applies it to the test process and removes the variable.
 */
#pragma once

#include <sched.h>
#include <sys/resource.h>

#include "common/err.h"
#include "common/strv.h"

#define INHERITED_VARIABLE "CAMPAIGN_INHERITED"

enum { INHERITED_MOST_CPUS = 8192 };

struct inherited {
	struct rlimit limits[RLIM_NLIMITS];
	long umask, niceness, policy, priority, io_priority, personality;
	cpu_set_t cpus[INHERITED_MOST_CPUS / CPU_SETSIZE];
};

/* Reads the settings of the calling process. */
void inherited_take(struct inherited *settings);

/* Returns false, and leaves `settings` alone, if `env` has no valid description. */
bool inherited_get(const struct strv *env, struct inherited *settings);
void inherited_put(struct strv *env, const struct inherited *settings);

/* Applies the settings to the calling process, each as nearly as its privileges allow. */
void inherited_apply(const struct inherited *settings);

/* Fails if this process cannot give its children a limit that `env` describes, and a test could fail for lack of it. */
int inherited_check(const struct strv *env, struct err *e);

/* Lifts what a shell may have restricted in the calling process, as far as its privileges allow. */
void inherited_lift(void);
