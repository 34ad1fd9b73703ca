#include "daemon/worker/host.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <uv.h>

#include "common/fs.h"

double host_available_memory(void)
{
	char text[4096];
	const char *line = fs_read_small("/proc/meminfo", text, sizeof text) ? strstr(text, "MemAvailable:") : NULL;
	double available = line ? 1024 * strtod(line + strlen("MemAvailable:"), NULL) : (double)uv_get_free_memory();
	double container_limit = (double)uv_get_constrained_memory();

	return container_limit > 0 ? fmin(available, container_limit) : available;
}

struct cpu_time host_cpu_time(void)
{
	enum { IDLE = 3, WAITING = 4, FIELDS = 8 };
	struct cpu_time time = { 0 };
	char text[256], *at = text + strlen("cpu");

	if (!fs_read_small("/proc/stat", text, sizeof text))
		return time;
	for (int field = 0; field < FIELDS; field++) {
		double ticks = strtod(at, &at);

		time.all += ticks;
		time.busy += field == IDLE || field == WAITING ? 0 : ticks;
	}
	return time;
}
