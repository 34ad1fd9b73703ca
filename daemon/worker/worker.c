#include "daemon/worker/worker.h"

#include <unistd.h>

#include "common/inherited.h"
#include "common/secrets.h"
#include "daemon/gpu/faults.h"
#include "daemon/gpu/sysroot.h"
#include "daemon/stacks/crash.h"
#include "daemon/worker/host.h"
#include "daemon/worker/output_pipe.h"
#include "proto/limits.h"
#include "proto/version.h"

static void send_message(struct worker *worker, const struct message *message)
{
	SCOPED(json) cJSON *object = message_encode(message);

	if (worker->daemon)
		link_send(worker->daemon, object);
}

void worker_send(struct worker *worker, const struct message *message)
{
	SCOPED(strv) struct strv rewritten = { 0 };

	/* Any message may make the daemon take the fingerprint again, so it must learn of rewritten files first. */
	rewrites_update(&worker->env_watch.forwarded, &rewritten);
	STRV_EACH(path, &rewritten)
		send_message(worker, &(struct message){ .type = MESSAGE_REWRITTEN, .text = path });
	send_message(worker, message);
}

void worker_read_kernlog(struct worker *worker)
{
	SCOPED(strv) struct strv lines = { 0 };
	bool has_reported = false;

	kernlog_read(&worker->kernlog, &lines);
	STRV_EACH(line, &lines) {
		bool is_reset = kernel_line_is_reset(line);

		if (worker->kernel_lines.len < MAX_PASSING_OUTPUT_BYTES)
			buf_printf(&worker->kernel_lines, "[kernel] %s\n", line);
		if (is_reset || (!has_reported && kernel_line_is_fault(line))) {
			worker_send(worker,
				    &(struct message){ .type = MESSAGE_FAULT, .text = line, .is_reset = is_reset });
			has_reported = true;
		}
	}
}

/* Under srun, the variables that name our GPU and our job must come from Slurm, not from the submitter. */
static void adopt_slurm_variables(struct worker *worker)
{
	for (char **entry = environ; *entry; entry++) {
		SCOPED(str) char *name = env_name(*entry);

		if (str_starts(name, "SLURM") || str_ends(name, "_VISIBLE_DEVICES") ||
		    str_equal(name, "GPU_DEVICE_ORDINAL") || str_equal(name, "ZE_AFFINITY_MASK"))
			env_put(&worker->env, *entry);
	}
	/* Slurm sets every mask to the same index, but HIP would apply its mask to the GPUs that ROCr's has left. */
	if (env_get(&worker->env, "ROCR_VISIBLE_DEVICES") && fs_exists(SYSTEM_PATH("/dev/kfd"))) {
		env_set(&worker->env, "CUDA_VISIBLE_DEVICES", NULL);
		env_set(&worker->env, "HIP_VISIBLE_DEVICES", NULL);
		env_set(&worker->env, "GPU_DEVICE_ORDINAL", NULL);
	}
}

/*
 * On a cluster, Slurm decides the scheduling and the hard limits, and passes on those soft limits of srun that the site
 * allows. Our srun has the daemon's limits, which the worker's own environment describes. So if a limit has arrived
 * with the daemon's value, the site passes it on, and the submitter's value should replace it.
 */
static void adopt_as_srun_would(struct inherited *settings, const struct inherited *submitter)
{
	struct inherited daemon;

	settings->umask = submitter->umask;
	if (!inherited_get(&(struct strv){ .items = environ }, &daemon))
		return;
	for (int resource = 0; resource < RLIM_NLIMITS; resource++) {
		struct rlimit *own = &settings->limits[resource];
		rlim_t wanted = submitter->limits[resource].rlim_cur;

		if (own->rlim_cur == daemon.limits[resource].rlim_cur)
			own->rlim_cur = wanted < own->rlim_max ? wanted : own->rlim_max;
	}
}

/* The kernel drops from a mask the cores that the cgroup forbids, so the mask is applied in order to count them. */
static int count_cores(const struct inherited *settings, const struct inherited *own)
{
	sched_setaffinity(0, sizeof settings->cpus, settings->cpus);
	int cores = (int)uv_available_parallelism();

	sched_setaffinity(0, sizeof own->cpus, own->cpus);
	return cores;
}

/*
 * `env` describes the submitter's limits (see common/inherited.h). This replaces them with those that apply on this
 * host and device, and returns the number of cores that the tests can use.
 */
static int choose_limits(const struct setup *setup, struct strv *env)
{
	struct inherited own, submitter;

	inherited_take(&own);
	struct inherited settings = own;
	struct rlimit *core = &settings.limits[RLIMIT_CORE];

	if (!setup->cluster)
		inherited_get(env, &settings);
	else if (inherited_get(env, &submitter))
		adopt_as_srun_would(&settings, &submitter);
	/* After a GPU fault, ROCm dumps the GPU's whole memory, into the checkout unless a pattern says where. */
	if (str_or(env_get(env, "HSA_COREDUMP_PATTERN"), NULL))
		core->rlim_cur = core->rlim_max;
	else if (setup->gpu)
		core->rlim_cur = 0;
	inherited_put(env, &settings);
	return count_cores(&settings, &own);
}

static void send_hello(struct worker *worker, int cores)
{
	const char *slurm_name = worker->setup->cluster ? getenv("SLURMD_NODENAME") : NULL;
	char host[256] = "";

	gethostname(host, sizeof host - 1);
	/* Under a CPU quota all the cores are visible, but threads beyond the quota only get the others throttled. */
	cores = (int)fmax(1, fmin(cores, host_cpu_quota()));
	worker_send(worker, &(struct message){ .type = MESSAGE_HELLO,
					       .memory = host_available_memory(),
					       .hello = { .version = CAMPAIGN_VERSION,
							  .host = str_or(slurm_name, host),
							  .job = getenv("SLURM_JOB_ID"),
							  .cores = cores } });
}

/* A project that is missing on the daemon's host has been removed, whereas a cluster's host may never have had it. */
static void send_fitness(struct worker *worker)
{
	struct err e = { 0 };
	enum message_type type = MESSAGE_FIT;

	if (env_watch_find_project(&worker->env_watch, &e) < 0)
		type = worker->setup->identity ? MESSAGE_STALE : MESSAGE_UNFIT;
	else if (scratch_prepare(&worker->scratch, &e) < 0)
		type = MESSAGE_UNFIT;
	worker_send(worker, &(struct message){ .type = type, .text = e.msg });
}

void worker_set_up(struct worker *worker, const cJSON *order)
{
	worker->setup_order = order_decode(order);
	const struct setup *setup = worker->setup = &worker->setup_order->setup;
	size_t size;
	const char *catcher = crash_catcher(&size);

	worker->plugin_fd = memory_file(str_or(setup->plugin, ""));
	worker->catcher_fd = memory_file_of(CRASH_CATCHER_NAME, catcher, size);
	strv_extend(&worker->env, setup->env.items);
	secrets_of(&worker->env, &worker->secrets);
	SCOPED(strv) struct strv arguments = { 0 };

	json_to_strv(json_get(setup->job, "args"), &arguments);
	secrets_of_arguments(&arguments, &worker->secrets);
	if (setup->cluster)
		adopt_slurm_variables(worker);
	worker->scratch = (struct scratch){ .setup = setup, .current.lock = -1 };
	env_watch_init(&worker->env_watch, setup);
	if (setup->job)
		json_set_str(setup->job, "rewritten", worker->env_watch.rewrites.path);
	if (setup->gpu)
		kernlog_open(&worker->kernlog, &setup->buses);
	send_hello(worker, choose_limits(setup, &worker->env));
	send_fitness(worker);
	scratch_sweep(&worker->scratch, worker->loop, NULL, NULL);
}

void worker_drop(struct worker *worker)
{
	if (worker->setup && worker->setup->cluster)
		scratch_leave(&worker->scratch);
	order_drop(&worker->setup_order);
	strv_drop(&worker->env);
	strv_drop(&worker->secrets);
	env_watch_drop(&worker->env_watch);
	kernlog_close(&worker->kernlog);
	buf_drop(&worker->kernel_lines);
	buf_drop(&worker->recent.bytes);
}
