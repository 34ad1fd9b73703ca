#include "tests/sim/host.h"

#include <malloc.h>

#include "common/clock.h"
#include "daemon/worker/host.h"
#include "tests/sim/pytest.h"

int host_cores = 8;

double host_available_memory(void)
{
	return 64e9;
}

struct cpu_time host_cpu_time(void)
{
	static struct cpu_time time;
	double elapsed = mono_now() - time.all / host_cores;
	int busy = 0;

	LIST_EACH(worker, workers)
		LIST_EACH(process, worker->processes)
			if (process->execution && busy < host_cores)
				busy++;
	time.busy += busy * elapsed;
	time.all += host_cores * elapsed;
	return time;
}

/*
 * The daemon trims its heap whenever it becomes idle. That would take most of the time of a simulated year, so here it
 * does nothing.
 */
int malloc_trim(size_t pad)
{
	return 0;
}
