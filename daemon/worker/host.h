/* host.h - how loaded this host is. */
#pragma once

/* In bytes; 0 if unknown. */
double host_available_memory(void);

/* Of all cores since the boot, in ticks; 0 if unknown. */
struct cpu_time {
	double busy, all;
};
struct cpu_time host_cpu_time(void);
