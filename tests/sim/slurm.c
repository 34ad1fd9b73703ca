#include "tests/sim/slurm.h"

#include <math.h>
#include <string.h>

#include "common/text.h"
#include "tests/sim/chance.h"
#include "tests/sim/pipe.h"

struct job {
	struct job *next;
	struct worker *worker;
	char *name;
	gpu_set excluded;
	const char *end_state;
};

/* Slurm's default SlurmdTimeout. */
static const double NODE_TIMEOUT = 300;

static struct job *jobs;
static double time_limit = INFINITY;

void slurm_set_time_limit(double seconds)
{
	time_limit = seconds;
}

static void end_job(struct job *job, const char *state, const char *error_line)
{
	if (job->worker->state == WORKER_EXITED)
		return;
	job->end_state = state;
	pipe_send(job->worker->errors, error_line);
	worker_kill(job->worker, MISHAP_ALLOCATION);
}

static void on_time_limit(void *owner)
{
	struct job *job = owner;

	job->worker->ran_out_of_time = job->worker->state != WORKER_EXITED;
	end_job(job, "TIMEOUT", "slurmstepd: error: *** STEP CANCELLED DUE TO TIME LIMIT ***");
}

static void try_to_grant(void *owner)
{
	struct job *job = owner;
	gpu_set taken = job->excluded;

	if (job->worker->state != WORKER_QUEUED)
		return;
	LIST_EACH(worker, workers)
		taken |= worker->gpus;
	for (int host = FIRST_CLUSTER_GPU; host < GPU_COUNT; host++) {
		if (taken >> host & 1)
			continue;
		worker_begin(job->worker, 1U << host);
		agenda_add(time_limit, on_time_limit, job);
		return;
	}
	if (job->excluded >> FIRST_CLUSTER_GPU == (1U << (GPU_COUNT - FIRST_CLUSTER_GPU)) - 1)
		end_job(job, "FAILED", "srun: error: Requested node configuration is not available");
	else
		agenda_add(2, try_to_grant, job);
}

void slurm_submit(struct worker *worker, char *const *argv)
{
	struct job *job = seed_alloc(sizeof *job);

	*job = (struct job){ .next = jobs, .worker = worker, .end_state = "FAILED" };
	jobs = job;
	for (; *argv; argv++) {
		if (str_equal(*argv, "--job-name"))
			job->name = xstrdup(argv[1]);
		if (str_starts(*argv, "--gres=gpu:"))
			worker->width = (int)strtol(*argv + strlen("--gres=gpu:"), NULL, 10);
		for (const char *host = *argv; str_starts(*argv, "--exclude=") && (host = strstr(host, "node"));)
			job->excluded |= 1U << strtol(host += strlen("node"), NULL, 10);
	}
	agenda_add(chance_seconds(0.1, 6), try_to_grant, job);
}

static struct job *job_of(const struct worker *worker)
{
	struct job *job = jobs;

	while (job->worker != worker)
		job = job->next;
	return job;
}

void slurm_preempt(struct worker *worker)
{
	end_job(job_of(worker), "PREEMPTED", "slurmstepd: error: *** STEP CANCELLED DUE TO PREEMPTION ***");
}

static void on_node_failure(void *owner)
{
	end_job(owner, "NODE_FAIL", "srun: error: Node failure");
}

void slurm_notice_silence(struct worker *worker)
{
	agenda_add(NODE_TIMEOUT, on_node_failure, job_of(worker));
}

const char *slurm_answer(const char *script, const char *argument)
{
	const char *answer = "";

	LIST_EACH(job, jobs) {
		bool has_id = job->worker->pid == strtol(argument, NULL, 10);

		if (!has_id && !str_equal(job->name, argument))
			continue;
		if (has_id)
			answer = job->worker->state == WORKER_EXITED ? job->end_state : "RUNNING";
		else if (job->worker->state == WORKER_QUEUED)
			answer = "Resources";
		if (strstr(script, "scancel"))
			end_job(job, "CANCELLED", "srun: Job has been revoked");
	}
	return answer;
}
