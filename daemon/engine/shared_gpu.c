#include "daemon/engine/shared_gpu.h"

#include "common/clock.h"
#include "daemon/device/gpus.h"
#include "daemon/engine/run_private.h"
#include "daemon/worker/host.h"

/* Inductor starts no more threads than this by itself. */
enum { MOST_THREADS = 32 };
enum { USUAL_QUEUES_OF_A_PROCESS = 4 };

static const struct job_limit BOTTLENECKS[BOTTLENECK_COUNT] = {
	{ "measuring", "still measuring whether more are faster" },
	{ "limit", "that is the most allowed" },
	{ "cpu", "the CPU cores are all busy" },
	{ "memory", "the host has no memory for more" },
	{ "gpu_memory", "the GPU has no memory for more" },
	{ "gpu_queues", "the GPU has no queues for more" },
	{ "no_gain", "more were no faster" },
	{ "out_of_memory", "with more, tests ran out of memory" },
	{ "stretched", "with more, tests took twice their usual time" },
	{ "oversubscribed", "with more, the driver warned of oversubscription" },
};

int shared_gpu_threads(const struct run *run)
{
	int share = run->cores / pool_slots(&run->pool);

	return (int)fmax(1, fmin(share, MOST_THREADS));
}

void shared_gpu_note_attempt(struct run *run, const struct observation *seen)
{
	if (outcome_is_failure(seen->outcome) && strcasestr(str_or(seen->message, ""), "out of memory"))
		run->out_of_memory++;
	if (strstr(str_or(seen->output, ""), "Runlist is getting oversubscribed"))
		run->oversubscribed++;
}

int shared_gpu_contexts(const struct run *run, device_set held)
{
	long each;

	if (!str_to_long(str_or(env_get(&run->build.env, "GPU_MAX_HW_QUEUES"), ""), &each) || each < 1)
		each = USUAL_QUEUES_OF_A_PROCESS;
	GPU_EACH(entry, held)
		if (gpus[entry].info.queues)
			return (int)fmax(1, gpus[entry].info.queues / (double)each);
	return 0;
}

static double gpu_memory_share(device_set held)
{
	double share = 0;

	GPU_EACH(entry, held)
		share = fmax(share, gpus[entry].info.memory_used / gpus[entry].info.memory);
	return share;
}

static struct tuning_facts facts_of(const struct run *run, device_set held, struct tuning_counts counts)
{
	struct cpu_time cpu = host_cpu_time();

	counts.cpu_busy = cpu.busy;
	counts.cpu_all = cpu.all;
	return (struct tuning_facts){ .counts = counts,
				      .most = run->settings.finds_jobs ? run->settings.most_jobs : USUAL_MOST_JOBS,
				      .devices = pool_slots(&run->pool) / run->settings.jobs,
				      .cores = run->cores,
				      .contexts = shared_gpu_contexts(run, held),
				      .start_cost = run->pace.start_cost,
				      .free_memory = host_available_memory(),
				      .process_memory = run->pace.process_memory,
				      .gpu_memory_share = gpu_memory_share(held) };
}

static void tune(struct run *run, struct tuning_facts facts)
{
	int before = run->tuning.jobs;

	if (!run->settings.finds_jobs) {
		tuning_observe(&run->tuning, &facts, &run->record.headroom);
		return;
	}
	tuning_step(&run->tuning, &facts);
	if (!before || before == run->tuning.jobs)
		return;
	run_edit(run)->found_jobs = run->tuning.jobs;
	run_log(run, "%d job%s on each device: %s", run->tuning.jobs, plural(run->tuning.jobs),
		BOTTLENECKS[run->tuning.bottleneck].text);
	loop_poke();
}

void shared_gpu_advance(struct run *run, device_set held, bool all_slots_work)
{
	bool might_share = run->settings.most_jobs == 1 && run->record.placement.kind == DEVICE_GPU;

	if (!run->work || !(run->settings.finds_jobs || might_share))
		return;
	const struct queue *queue = &run->work->queue;
	struct tuning_counts counts = { .time = mono_now(),
					.finished = queue->finished,
					.out_of_memory = run->out_of_memory,
					.oversubscribed = run->oversubscribed,
					.seconds = queue->paired_seconds,
					.expected_seconds = queue->paired_history };

	if (!run->tuning.jobs)
		run->tuning.jobs = run->record.found_jobs;
	if (!all_slots_work)
		tuning_restart_period(&run->tuning);
	else if (tuning_is_due(&run->tuning, &counts, run->pace.start_cost))
		tune(run, facts_of(run, held, counts));
	if (run->tuning.jobs)
		run->settings.jobs = (int)fmin(run->tuning.jobs, run->settings.most_jobs);
}

struct job_limit shared_gpu_limit(const struct run *run)
{
	return run->settings.finds_jobs ? BOTTLENECKS[run->tuning.bottleneck] : (struct job_limit){ 0 };
}
