#include "tests/sim/faults.h"

#include "tests/sim/chance.h"
#include "tests/sim/disk.h"
#include "tests/sim/environment.h"
#include "tests/sim/hives.h"
#include "tests/sim/life.h"
#include "tests/sim/loop.h"
#include "tests/sim/peer.h"
#include "tests/sim/pytest.h"
#include "tests/sim/record.h"
#include "tests/sim/slurm.h"
#include "tests/sim/tally.h"
#include "tests/sim/vfs.h"

enum { MOST_MISSES = 60 };

static int faults_left, misses;
static unsigned enabled; /* a bit for each of FAULTS */

static void crash_now(void *unused)
{
	life_crash(chance(0.3) ? CRASH_OF_HOST : CRASH_OF_DAEMON);
}

static bool crash(struct worker *unused)
{
	loop_post(0, crash_now, NULL);
	return true;
}

static bool crash_at_commit(struct worker *unused)
{
	enum crash kind = chance(0.3) ? CRASH_OF_HOST : CRASH_OF_DAEMON;
	int nth = chance_int(1, 12);

	life_crash_at_sync(kind, nth, chance(0.5));
	return true;
}

static bool send_stop_signal(struct worker *unused)
{
	life_expect_stop();
	loop_signal(SIGTERM);
	return true;
}

static bool kill_worker(struct worker *worker)
{
	if (worker)
		worker_kill(worker, MISHAP_WORKER_LOST);
	return worker;
}

static bool freeze_worker(struct worker *worker)
{
	if (worker)
		worker_freeze(worker);
	return worker;
}

static bool kill_process(struct worker *worker)
{
	if (!worker)
		return false;
	LIST_EACH(process, worker->processes)
		if (pytest_kill(process))
			return true;
	return false;
}

static bool wedge_process(struct worker *worker)
{
	if (!worker)
		return false;
	LIST_EACH(process, worker->processes)
		if (pytest_wedge(process))
			return true;
	return false;
}

static gpu_set pick_local_gpu(void)
{
	return gpus_local_count() ? 1U << chance_int(0, gpus_local_count() - 1) : 0;
}

static bool sicken_gpu(struct worker *worker)
{
	gpu_set gpu = worker && worker->errors ? worker->gpus : pick_local_gpu();

	gpus_sicken(gpu);
	return gpu;
}

static bool reset_hive(struct worker *unused)
{
	return gpus_local_count() && hives_reset(__builtin_ctz(pick_local_gpu()));
}

static bool remove_gpu(struct worker *unused)
{
	gpus_vanish(pick_local_gpu());
	return gpus_local_count();
}

static bool start_foreign_process(struct worker *unused)
{
	gpu_set taken = chance(0.5) ? pick_local_gpu() : (1U << gpus_local_count()) - 1;

	gpus_add_foreign_process(taken, chance_seconds(5, 30));
	return taken;
}

static bool fill_disk(struct worker *unused)
{
	disk_begin_trouble(DISK_FULL, chance_seconds(0.2, 10));
	return true;
}

static bool fill_scratch(struct worker *unused)
{
	disk_begin_trouble(SCRATCH_FULL, chance_seconds(0.2, 10));
	return true;
}

static bool lock_store(enum disk_trouble lock, double seconds)
{
	/* Two brief locks in a row would act as a long one, so the store must have been free for a moment. */
	if (vfs_is_write_locked() || disk_had(BRIEF_LOCK, mono_now() - 2) || disk_had(LONG_LOCK, mono_now() - 2))
		return false;
	disk_begin_trouble(lock, seconds);
	return true;
}

static bool lock_briefly(struct worker *unused)
{
	return lock_store(BRIEF_LOCK, chance_seconds(0.05, 29));
}

static bool lock_for_long(struct worker *unused)
{
	return lock_store(LONG_LOCK, chance_seconds(40, 90));
}

static bool hang_mount(struct worker *unused)
{
	disk_begin_trouble(HUNG_MOUNT, chance_seconds(2, 30));
	return true;
}

static bool preempt_job(struct worker *worker)
{
	if (worker && worker->errors)
		slurm_preempt(worker);
	return worker && worker->errors;
}

static bool change_checkout(struct worker *worker)
{
	if (worker && worker->project)
		worker->project->revision++;
	return worker && worker->project;
}

/*
 * Each function gets a worker that is serving, or NULL, and returns whether it could inject its fault. A seed enables
 * only a few kinds of fault, so that those kinds often coincide.
 */
static const struct {
	const char *name;
	bool (*inject)(struct worker *worker);
	double prevalence; /* The share of seeds that enable it. */
} FAULTS[] = {
	{ "crash to come", crash, 0.3 },
	{ "crash at a commit to come", crash_at_commit, 0.5 },
	{ "stop signal", send_stop_signal, 0.1 },
	{ "worker killed", kill_worker, 0.3 },
	{ "worker frozen", freeze_worker, 0.15 },
	{ "process killed", kill_process, 0.25 },
	{ "stuck process", wedge_process, 0.25 },
	{ "sick gpu", sicken_gpu, 0.35 },
	{ "hive reset to come", reset_hive, 0.5 },
	{ "vanished gpu", remove_gpu, 0.1 },
	{ "foreign process", start_foreign_process, 0.15 },
	{ "peer", peer_arrive, 0.25 },
	{ "full disk", fill_disk, 0.2 },
	{ "full scratch disk", fill_scratch, 0.15 },
	{ "brief lock", lock_briefly, 0.2 },
	{ "long lock", lock_for_long, 0.06 },
	{ "hung mount", hang_mount, 0.1 },
	{ "job preempted", preempt_job, 0.5 },
	{ "checkout changed", change_checkout, 0.1 },
	{ "interpreter gone", environment_remove_interpreter, 0.15 },
};

static struct worker *pick_worker(void)
{
	struct worker *chosen = NULL;
	int count = 0;

	LIST_EACH(worker, workers)
		if (worker->state == WORKER_SERVING && !chance_int(0, count++))
			chosen = worker;
	return chosen;
}

static void inject(void *unused)
{
	int fault;

	do
		fault = chance_int(0, ARRAY_LEN(FAULTS) - 1);
	while (!(enabled >> fault & 1));
	/* Faults are mostly kept for times when there are workers, because an idle daemon has little to get wrong. */
	if (life_is_on() && (workers || chance(0.1)) && FAULTS[fault].inject(pick_worker())) {
		tally("fault", FAULTS[fault].name);
		faults_left--;
	} else {
		misses++;
	}
	if (!faults_are_over())
		agenda_add(chance_seconds(0.2, 10), inject, NULL);
}

void faults_begin(int count)
{
	faults_left = count;
	while (!enabled)
		for (size_t i = 0; i < ARRAY_LEN(FAULTS); i++)
			enabled |= chance(FAULTS[i].prevalence) ? 1U << i : 0;
	if (count)
		agenda_add(chance_seconds(0.1, 10), inject, NULL);
}

bool faults_are_over(void)
{
	return !faults_left || misses > MOST_MISSES;
}
