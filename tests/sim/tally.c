#include "tests/sim/tally.h"

#include <stdio.h>
#include <string.h>
#include <sys/mman.h>

#include "tests/sim/trace.h"

enum { MOST_NAMES = 40 };

static const struct {
	const char *group, *names[MOST_NAMES];
} EXPECTED[] = {
	{ "fault",
	  { "crash",
	    "crash before sync",
	    "crash after sync",
	    "host lost",
	    "stop signal",
	    "worker killed",
	    "worker frozen",
	    "process killed",
	    "sick gpu",
	    "vanished gpu",
	    "stuck process",
	    "foreign process",
	    "peer",
	    "full disk",
	    "full scratch disk",
	    "brief lock",
	    "long lock",
	    "hung mount",
	    "job preempted",
	    "checkout changed",
	    "hive reset",
	    "blind start",
	    "corrupt gpu",
	    "agent",
	    "shared gpu",
	    "interpreter gone",
	    "skip after a failure",
	    "brief hive reset",
	    "torch sees no gpu" } },
	{ "command",
	  { "submit", "collect", "set", "pause", "resume", "cancel", "rerun", "bisect", "diagnose", "invalidate",
	    "status", "results", "watch", "daemon", "borrow" } },
	{ "device", { "cpu", "gpu", "slurm" } },
	{ "verdict",
	  { "passed", "skipped", "xfailed", "failed", "error", "timedout", "flaky", "gpu_fault", "worker_lost",
	    "host_lost", "window", "collection", "teardown" } },
	{ "void",
	  { "gpu_fault", "gpu_unhealthy", "disk_full", "SIGKILL", "company", "used_process", "follows_failure",
	    "needs_gpus" } },
	{ "state", { "queued", "paused", "completed", "cancelled" } },
	{ "reason",
	  { "window_closed", "gpu_busy", "gpu_unhealthy", "disk_full", "cluster_pending", "safety_rule",
	    "stop_on_failure", "environment_changed", "preflight_failed" } },
	{ "trip", { "aborts", "timeouts", "stop_pattern" } },
	{ "bisection", { "found", "fails_alone" } },
	{ "finding", { "unexplained", "order" } },
	{ "checked",
	  { "synchronous start", "serial test", "binding pause", "recovery", "peer's lock", "distrust",
	    "conviction in a hive", "waived retry", "only process", "retry in its turn", "fresh process",
	    "withdrawn signature", "accepted change", "closing window", "fifth trip", "priority", "lent to a peer",
	    "not run", "verdict at the limit" } },
	{ "widths",
	  { "wide test", "wide discovery", "wide slurm job", "wide conviction", "job in one hive",
	    "wide campaign in its turn", "skip that stands" } },
};

static long (*counts)[MOST_NAMES];

void tally_open(void)
{
	counts = mmap(NULL, ARRAY_LEN(EXPECTED) * sizeof *counts, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS,
		      -1, 0);
	if (counts == MAP_FAILED)
		abort();
}

void tally(const char *group, const char *name)
{
	trace("%s: %s", group, name);
	for (size_t i = 0; i < ARRAY_LEN(EXPECTED); i++)
		for (size_t j = 0; !strcmp(EXPECTED[i].group, group) && EXPECTED[i].names[j]; j++)
			if (!strcmp(EXPECTED[i].names[j], name))
				__atomic_add_fetch(&counts[i][j], 1, __ATOMIC_RELAXED);
}

int tally_print(void)
{
	int missing = 0;

	for (size_t i = 0; i < ARRAY_LEN(EXPECTED); i++) {
		printf("%-10s", EXPECTED[i].group);
		for (size_t j = 0; EXPECTED[i].names[j]; j++) {
			printf("%s %s %ld", j ? "," : "", EXPECTED[i].names[j], counts[i][j]);
			missing += !counts[i][j];
		}
		putchar('\n');
	}
	return missing;
}
