/* host.h - how loaded this host is, or the part of it that a container allows us. */
#pragma once

/* In bytes; 0 if unknown. */
double host_available_memory(void);

/* The time that our cores were busy, and the time that they had. Only differences mean anything; 0 if unknown. */
struct cpu_time {
	double busy, all;
};
struct cpu_time host_cpu_time(void);
