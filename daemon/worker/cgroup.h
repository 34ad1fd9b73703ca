/* cgroup.h - what a container or a systemd unit allows this process, by cgroup v1 or v2. Ancestors' limits count. */
#pragma once

struct cpu_quota {
	double cores;        /* INFINITY if there is no quota */
	double used_seconds; /* by the cgroup that has the quota, since it was made; below 0 if that is unknown */
};
struct cpu_quota cgroup_cpu_quota(void);

/* The bytes that can still be taken before a limit is reached; INFINITY if there is no limit. */
double cgroup_free_memory(void);
