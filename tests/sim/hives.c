#include "tests/sim/hives.h"

#include <math.h>

#include "tests/sim/chance.h"
#include "tests/sim/pytest.h"
#include "tests/sim/tally.h"
#include "tests/sim/trace.h"

static const double LONGEST_UNNOTICED = 20;

static int hive_size;
static bool is_logged, resets_at_import;
static double up_at[FIRST_CLUSTER_GPU], host_is_open_at, mean_uptime;

void hives_install(int size, bool has_kernel_log)
{
	hive_size = size;
	is_logged = has_kernel_log;
	trace("planted: hives of %d GPUs, %s a kernel log", size, is_logged ? "with" : "without");
}

static bool is_in_hive(int gpu)
{
	return hive_size && gpu < gpus_local_count();
}

gpu_set hives_around(gpu_set set)
{
	gpu_set all = set;

	GPU_EACH(gpu, set)
		for (int other = 0; is_in_hive(gpu) && is_in_hive(other); other++)
			all |= other / hive_size == gpu / hive_size ? 1U << other : 0;
	return all;
}

bool hives_are_spanned(gpu_set set)
{
	return set & ~hives_around(1U << __builtin_ctz(set));
}

const char *hives_name(int gpu)
{
	static const char *const names[FIRST_CLUSTER_GPU] = { "a", "b", "c", "d", "e", "f", "g", "h" };

	return is_in_hive(gpu) ? names[gpu / hive_size] : NULL;
}

static void kill_contexts(gpu_set hive)
{
	gpus_note_failure(hive);
	LIST_EACH(worker, workers) {
		if (!(worker->gpus & hive))
			continue;
		LIST_EACH(process, worker->processes)
			pytest_lose_context(process);
	}
}

bool hives_reset(int gpu)
{
	if (!is_in_hive(gpu))
		return false;
	tally("fault", "hive reset");
	host_is_open_at = mono_now() + chance_seconds(0.2, 4);
	up_at[gpu / hive_size] = is_logged ? host_is_open_at : INFINITY;
	LIST_EACH(worker, workers)
		if (is_logged && worker->gpus && !worker->errors && worker->has_sent_hello)
			worker_send(worker, "fault", ",\"text\":\"amdgpu %s: GPU reset begin!\",\"is_reset\":true",
				    gpus_bus(gpu));
	kill_contexts(hives_around(1U << gpu));
	return true;
}

/*
 * After a brief reset only the check of the culprit's GPU fails, so the daemon can clear the victims only if that check
 * takes place and is waited for. Nothing cancels it in a world of flapping hives, which has no user and no other fault,
 * unless an earlier reset has already spoiled the culprit's process.
 */
static bool may_reset_briefly(int gpu, double process_began)
{
	return hives_are_flapping() && !is_logged && !hives_are_down(1U << gpu) &&
	       !gpus_host_failed_between(process_began - 1, mono_now());
}

void hives_break_gpu(int gpu, double process_began)
{
	if (may_reset_briefly(gpu, process_began) && chance(0.7)) {
		tally("fault", "brief hive reset");
		kill_contexts(hives_around(1U << gpu));
		gpus_sicken(1U << gpu);
	} else if (!hives_reset(gpu)) {
		gpus_sicken(1U << gpu);
	}
}

void hives_reset_at_next_import(void)
{
	resets_at_import = true;
}

void hives_note_import(gpu_set set)
{
	if (resets_at_import && set && hives_reset(__builtin_ctz(set)))
		resets_at_import = false;
}

static double time_to_next_flap(void)
{
	return -mean_uptime * log(((double)(chance_bits() >> 11) + 1) / 0x1p53);
}

static void flap(void *unused)
{
	if (workers)
		hives_reset(chance_int(0, gpus_local_count() - 1));
	agenda_add(time_to_next_flap(), flap, NULL);
}

void hives_flap(double mean_seconds)
{
	mean_uptime = mean_seconds;
	trace("planted: a reset every %.0f s", mean_uptime);
	agenda_add(time_to_next_flap(), flap, NULL);
}

bool hives_are_flapping(void)
{
	return mean_uptime > 0;
}

bool hives_are_down(gpu_set set)
{
	GPU_EACH(gpu, set)
		if (is_in_hive(gpu) && mono_now() < up_at[gpu / hive_size])
			return true;
	return false;
}

/*
 * No daemon could notice an unlogged reset that is over before any check has failed. So the hive stays down until the
 * daemon has stored a failed check.
 */
void hives_note_failure_stored(int gpu, bool is_first_report)
{
	if (!is_in_hive(gpu) || !hives_are_down(1U << gpu) || is_logged)
		return;
	bool is_in_use = false;

	LIST_EACH(worker, workers)
		is_in_use |= worker->gpus & hives_around(1U << gpu) && !gpus_are_fenced(worker->gpus);
	double up_in = is_first_report || !is_in_use ? chance_seconds(0.1, 2) : LONGEST_UNNOTICED;

	up_at[gpu / hive_size] = fmin(up_at[gpu / hive_size], fmax(host_is_open_at, mono_now() + up_in));
}

bool hives_hide(gpu_set set)
{
	return hives_are_down(set) || (set && is_in_hive(__builtin_ctz(set)) && mono_now() < host_is_open_at);
}
