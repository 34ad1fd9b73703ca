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
static unsigned enabled; /* A bit for each of FAULTS. */
static double shortest_gap = 0.2, longest_gap = 10;

static void crash_daemon_now(void *unused)
{
	life_crash(CRASH_OF_DAEMON);
}

static void lose_host_now(void *unused)
{
	life_crash(CRASH_OF_HOST);
}

static bool crash_daemon(struct worker *unused)
{
	loop_post(0, crash_daemon_now, NULL);
	return true;
}

static bool lose_host(struct worker *unused)
{
	loop_post(0, lose_host_now, NULL);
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
	enum fault_need need;
} FAULTS[] = {
	{ .name = "checkout changed", .inject = change_checkout, .prevalence = 0.15 },
	{ .name = "torch sees no gpu", .inject = environment_blind_torch, .prevalence = 0.25 },
	{ .name = "crash to come", .inject = crash_daemon, .prevalence = 0.25 },
	{ .name = "loss of the host to come", .inject = lose_host, .prevalence = 0.15 },
	{ .name = "crash at a commit to come", .inject = crash_at_commit, .prevalence = 0.5 },
	{ .name = "stop signal", .inject = send_stop_signal, .prevalence = 0.1 },
	{ .name = "worker killed", .inject = kill_worker, .prevalence = 0.3 },
	{ .name = "worker frozen", .inject = freeze_worker, .prevalence = 0.15 },
	{ .name = "process killed", .inject = kill_process, .prevalence = 0.25 },
	{ .name = "stuck process", .inject = wedge_process, .prevalence = 0.25 },
	{ .name = "sick gpu", .inject = sicken_gpu, .prevalence = 0.35 },
	{ .name = "hive reset to come", .inject = reset_hive, .prevalence = 0.5, .need = NEEDS_HIVE },
	{ .name = "vanished gpu", .inject = remove_gpu, .prevalence = 0.1 },
	{ .name = "foreign process", .inject = start_foreign_process, .prevalence = 0.15 },
	{ .name = "peer", .inject = peer_arrive, .prevalence = 0.25 },
	{ .name = "full disk", .inject = fill_disk, .prevalence = 0.2 },
	{ .name = "full scratch disk", .inject = fill_scratch, .prevalence = 0.15 },
	{ .name = "brief lock", .inject = lock_briefly, .prevalence = 0.2 },
	{ .name = "long lock", .inject = lock_for_long, .prevalence = 0.06 },
	{ .name = "hung mount", .inject = hang_mount, .prevalence = 0.1 },
	{ .name = "job preempted", .inject = preempt_job, .prevalence = 0.5, .need = NEEDS_CLUSTER },
	{ .name = "interpreter gone", .inject = environment_remove_interpreter, .prevalence = 0.15 },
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
		agenda_add(chance_seconds(shortest_gap, longest_gap), inject, NULL);
}

void faults_begin(int count)
{
	faults_left = count;
	while (!enabled)
		for (size_t i = 0; i < ARRAY_LEN(FAULTS); i++)
			enabled |= chance(FAULTS[i].prevalence) ? 1U << i : 0;
	if (count)
		agenda_add(chance_seconds(shortest_gap, longest_gap), inject, NULL);
}

enum fault_need faults_enable_only(int index)
{
	index %= (int)ARRAY_LEN(FAULTS);
	enabled = 1U << index;
	shortest_gap = 1.5;
	longest_gap = 6;
	return FAULTS[index].need;
}

bool faults_are_over(void)
{
	return !faults_left || misses > MOST_MISSES;
}
