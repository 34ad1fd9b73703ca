/* host.h - the CPU and memory that this host offers us, within the limits of our cgroups (v1 or v2). */
#pragma once

/* In bytes; 0 if unknown. */
double host_available_memory(void);

/* The number of cores that a quota allows, or INFINITY. */
double host_cpu_quota(void);

/* Seconds that our cores have been busy, and in all. Only differences mean anything. Both are 0 if unknown. */
struct cpu_time {
	double busy, all;
};
struct cpu_time host_cpu_time(void);
