#include "daemon/worker/host.h"

#include <ctype.h>
#include <math.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <uv.h>

#include "common/clock.h"
#include "common/fs.h"
#include "daemon/worker/cgroup.h"

double host_available_memory(void)
{
	char text[4096];
	const char *line = fs_read_small("/proc/meminfo", text, sizeof text) ? strstr(text, "MemAvailable:") : NULL;
	double available = line ? 1024 * strtod(line + strlen("MemAvailable:"), NULL) : (double)uv_get_free_memory();

	/* A full container has one byte, since 0 would mean that the figure is unknown. */
	return fmin(available, fmax(1, cgroup_free_memory()));
}

/* In seconds. A container may be confined to a few cores, which can be full while the host is nearly idle. */
static struct cpu_time time_of_cores(const cpu_set_t *cores)
{
	enum { IDLE = 3, WAITING = 4, FIELDS = 8, BYTES = 128 * (CPU_SETSIZE + 1) };
	SCOPED(str) char *text = xcalloc(BYTES, 1);
	double ticks_per_second = (double)sysconf(_SC_CLK_TCK);
	struct cpu_time time = { 0 };

	fs_read_small("/proc/stat", text, BYTES);
	for (char *at = text; (at = strstr(at, "\ncpu"));) {
		at += strlen("\ncpu");
		if (!isdigit((unsigned char)*at))
			continue;
		size_t core = strtoul(at, &at, 10);

		for (int field = 0; field < FIELDS && CPU_ISSET(core, cores); field++) {
			double seconds = strtod(at, &at) / ticks_per_second;

			time.all += seconds;
			time.busy += field == IDLE || field == WAITING ? 0 : seconds;
		}
	}
	return time;
}

struct cpu_time host_cpu_time(void)
{
	cpu_set_t cores;

	if (sched_getaffinity(0, sizeof cores, &cores) < 0)
		return (struct cpu_time){ 0 };
	struct cpu_quota quota = cgroup_cpu_quota();

	if (quota.cores >= CPU_COUNT(&cores))
		return time_of_cores(&cores);
	/* Where the cgroup keeps no account, all the work on its cores is taken to be its own. */
	return (struct cpu_time){ .busy = quota.used_seconds >= 0 ? quota.used_seconds : time_of_cores(&cores).busy,
				  .all = quota.cores * mono_now() };
}
