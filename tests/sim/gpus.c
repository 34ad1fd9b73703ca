#include "tests/sim/gpus.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

#include "common/proctree.h"
#include "common/text.h"
#include "tests/sim/agenda.h"
#include "tests/sim/chance.h"
#include "tests/sim/hives.h"
#include "tests/sim/trace.h"
#include "tests/sim/worker.h"

#define PROBLEM "no answer from GPU #"

enum { FIRST_STUCK_PID = 900 };

/* A vanished GPU stays away this long after its last use, so that the daemon must have noticed that it was gone. */
static const double ABSENCE = 40;

static struct gpu {
	char bus[16];
	bool is_sick, is_absent, is_fenced, is_corrupt, has_other_arch;
	double heals_at; /* Infinite until the daemon has stored a failed check. */
	double stuck_until, foreign_until;
	double passed_check_began;
	double failed_check_ended; /* 0 if its latest check has passed. */
	double *failures;          /* The times at which a check, a scan or a reset showed a fault. */
	size_t failure_count;
} gpus[GPU_COUNT];

static int local_count, fewest_scanned;
static gpu_set last_scanned;
static double *disturbances;
static size_t disturbance_count;

int gpus_pick(gpu_set set)
{
	for (int passed_over = chance_int(0, __builtin_popcount(set) - 1); passed_over > 0; passed_over--)
		set &= set - 1;
	return __builtin_ctz(set);
}

void gpus_install(int count)
{
	local_count = fewest_scanned = count;
	for (int gpu = 0; gpu < GPU_COUNT; gpu++)
		snprintf(gpus[gpu].bus, sizeof gpus[gpu].bus, "0000:%02x:00.0", 0x10 + gpu);
	trace("planted: %d GPUs", count);
}

int gpus_local_count(void)
{
	return local_count;
}

static void note_failure(int gpu)
{
	*ARRAY_PUSH(gpus[gpu].failures, gpus[gpu].failure_count) = mono_now();
}

void gpus_note_failure(gpu_set set)
{
	GPU_EACH(gpu, set)
		note_failure(gpu);
}

void gpus_note_disturbance(void)
{
	*ARRAY_PUSH(disturbances, disturbance_count) = mono_now();
}

const char *gpus_bus(int gpu)
{
	return gpus[gpu].bus;
}

void gpus_make_corrupt(int gpu)
{
	gpus[gpu].is_corrupt = true;
}

void gpus_set_other_arch(int gpu)
{
	gpus[gpu].has_other_arch = true;
}

bool gpus_are_corrupt(gpu_set set)
{
	GPU_EACH(gpu, set)
		if (gpus[gpu].is_corrupt)
			return true;
	return false;
}

static void describe(int gpu, cJSON *out)
{
	cJSON *clients = json_array_at(out, "clients");

	json_set_str(out, "vendor", "amd");
	json_set_str(out, "arch", gpus[gpu].has_other_arch ? "gfx1036" : "gfx942");
	json_set_str(out, "bus", gpus[gpu].bus);
	json_set_str(out, "hive", hives_name(gpu));
	LIST_EACH(worker, workers)
		if (worker->gpus >> gpu & 1 && worker->processes)
			json_push_num(clients, worker->pid);
	if (mono_now() < gpus[gpu].stuck_until)
		json_push_num(clients, FIRST_STUCK_PID + gpu);
	if (mono_now() < gpus[gpu].foreign_until)
		json_push_num(clients, FOREIGN_PID);
}

char *gpus_scan(void)
{
	SCOPED(json) cJSON *found = cJSON_CreateArray();

	last_scanned = 0;
	for (int gpu = 0; gpu < local_count; gpu++) {
		if (gpus[gpu].is_absent) {
			note_failure(gpu);
			continue;
		}
		last_scanned |= 1U << gpu;
		describe(gpu, json_push_object(found));
	}
	fewest_scanned = (int)fmin(fewest_scanned, __builtin_popcount(last_scanned));
	return json_text(found);
}

int gpus_fewest_scanned(void)
{
	return fewest_scanned;
}

gpu_set gpus_at_bus(const char *bus)
{
	for (int gpu = 0; gpu < local_count; gpu++)
		if (str_equal(gpus[gpu].bus, bus))
			return 1U << gpu;
	violation("the daemon names a GPU that the machine never had: %s", str_or(bus, "none"));
}

gpu_set gpus_in_mask(const char *mask)
{
	gpu_set set = 0;
	char digit = '0';

	GPU_EACH(gpu, last_scanned)
		set |= strchr(str_or(mask, ""), digit++) ? 1U << gpu : 0;
	return set;
}

void gpus_sicken(gpu_set set)
{
	GPU_EACH(gpu, set) {
		trace("GPU #%d is sick", gpu);
		gpus[gpu].is_sick = true;
		gpus[gpu].heals_at = INFINITY;
	}
}

static void come_back(void *owner)
{
	struct gpu *gpu = owner;

	if (workers_last_used(1U << (gpu - gpus)) > mono_now() - ABSENCE && !gpu->is_fenced) {
		agenda_add(5, come_back, gpu);
		return;
	}
	trace("GPU #%d is back", (int)(gpu - gpus));
	gpu->is_absent = false;
}

void gpus_vanish(gpu_set set)
{
	GPU_EACH(gpu, set) {
		gpus[gpu].is_absent = true;
		agenda_add(15, come_back, &gpus[gpu]);
	}
}

void gpus_add_foreign_process(gpu_set set, double seconds)
{
	GPU_EACH(gpu, set)
		gpus[gpu].foreign_until = mono_now() + seconds;
}

int gpus_wedge(gpu_set set, double seconds)
{
	int gpu = gpus_pick(set);

	gpus[gpu].stuck_until = mono_now() + seconds;
	note_failure(gpu);
	return FIRST_STUCK_PID + gpu;
}

bool process_read(pid_t pid, struct process *out)
{
	int gpu = pid - FIRST_STUCK_PID;

	*out = (struct process){ .pid = pid };
	return gpu >= 0 && gpu < GPU_COUNT && mono_now() < gpus[gpu].stuck_until;
}

bool gpus_are_sick(gpu_set set)
{
	GPU_EACH(gpu, set)
		if (gpus[gpu].is_sick || gpus[gpu].is_absent)
			return true;
	return hives_are_down(set);
}

char *gpus_check(gpu_set set, double began)
{
	GPU_EACH(gpu, set) {
		gpus[gpu].is_sick &= began < gpus[gpu].heals_at;
		if (gpus_are_sick(1U << gpu) || hives_hide(1U << gpu) || mono_now() < gpus[gpu].stuck_until) {
			note_failure(gpu);
			gpus[gpu].failed_check_ended = mono_now();
			return xasprintf(PROBLEM "%d", gpu);
		}
		gpus[gpu].is_fenced = false;
		gpus[gpu].failed_check_ended = 0;
		gpus[gpu].passed_check_began = fmax(gpus[gpu].passed_check_began, began);
	}
	return NULL;
}

void gpus_recover(gpu_set set)
{
	gpus_note_disturbance();
	GPU_EACH(gpu, set)
		gpus[gpu].heals_at = mono_now();
}

void gpus_note_failure_stored(const char *detail, bool is_proven)
{
	const char *problem = strstr(str_or(detail, ""), PROBLEM);

	if (!problem)
		return;
	struct gpu *gpu = &gpus[strtol(problem + strlen(PROBLEM), NULL, 10)];

	hives_note_failure_stored((int)(gpu - gpus), is_proven && !gpu->is_fenced);
	gpu->is_fenced |= is_proven;
	if (isinf(gpu->heals_at))
		gpu->heals_at = mono_now() + chance_seconds(0.5, 12);
}

bool gpus_are_fenced(gpu_set set)
{
	GPU_EACH(gpu, set)
		if (gpus[gpu].is_fenced)
			return true;
	return false;
}

bool gpus_passed_since(gpu_set set, double time)
{
	GPU_EACH(gpu, set)
		if (gpus[gpu].passed_check_began < time)
			return false;
	return true;
}

bool gpus_failed_between(gpu_set set, double from, double to)
{
	GPU_EACH(gpu, set)
		for (size_t i = 0; i < gpus[gpu].failure_count; i++)
			if (gpus[gpu].failures[i] >= from && gpus[gpu].failures[i] <= to)
				return true;
	return false;
}

bool gpus_host_failed_between(double from, double to)
{
	ARRAY_EACH(time, disturbances, disturbance_count)
		if (*time >= from && *time <= to)
			return true;
	return gpus_failed_between(~0U, from, to);
}

bool gpus_last_check_failed_before(gpu_set set, double time)
{
	GPU_EACH(gpu, set)
		if (gpus[gpu].failed_check_ended > 0 && gpus[gpu].failed_check_ended < time)
			return true;
	return false;
}
