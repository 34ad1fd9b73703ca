#include "daemon/worker/process_limits.h"

#include <unistd.h>
#include <uv.h>

#include "common/inherited.h"
#include "common/text.h"

/*
 * On a cluster, scheduling and hard limits are Slurm's. It passes on those soft limits of srun that the site allows,
 * and our srun has the daemon's, which the worker's own environment describes. So a limit that arrived as the daemon
 * has it is one that the submitter's own srun would have passed on too.
 */
static void adopt_as_srun_would(struct inherited *settings, const struct inherited *submitter)
{
	struct inherited daemon;

	settings->umask = submitter->umask;
	if (!inherited_get(&(struct strv){ .items = environ }, &daemon))
		return;
	for (int resource = 0; resource < RLIM_NLIMITS; resource++) {
		struct rlimit *own = &settings->limits[resource];
		rlim_t wanted = submitter->limits[resource].rlim_cur;

		if (own->rlim_cur == daemon.limits[resource].rlim_cur)
			own->rlim_cur = wanted < own->rlim_max ? wanted : own->rlim_max;
	}
}

/* The kernel leaves out the cores that the cgroup forbids, so they are counted under the mask itself. */
static int count_cores(const struct inherited *settings, const struct inherited *own)
{
	sched_setaffinity(0, sizeof settings->cpus, settings->cpus);
	int cores = (int)uv_available_parallelism();

	sched_setaffinity(0, sizeof own->cpus, own->cpus);
	return cores;
}

int process_limits_apply(const struct setup *setup, struct strv *env)
{
	struct inherited own, submitter;

	inherited_take(&own);
	struct inherited settings = own;
	struct rlimit *core = &settings.limits[RLIMIT_CORE];

	if (!setup->cluster)
		inherited_get(env, &settings);
	else if (inherited_get(env, &submitter))
		adopt_as_srun_would(&settings, &submitter);
	/* A GPU fault writes a core file as large as the GPU's memory, into the checkout unless a pattern says where.
	 */
	if (str_or(env_get(env, "HSA_COREDUMP_PATTERN"), NULL))
		core->rlim_cur = core->rlim_max;
	else if (setup->gpu)
		core->rlim_cur = 0;
	inherited_put(env, &settings);
	return count_cores(&settings, &own);
}
