/* slurm.c - runs each worker as a Slurm job. srun's exit status does not tell why a job ended, so we ask squeue. */
#include <unistd.h>

#include "common/clock.h"
#include "common/fs.h"
#include "daemon/device/device.h"
#include "daemon/gpu/gpu_info.h"
#include "daemon/loop/background.h"
#include "daemon/loop/loop.h"
#include "daemon/worker/self.h"
#include "proto/commands.h"

static const double SLURM_TIMEOUT = 60, LONGEST_BACKOFF = 300, SHORTEST_AVOIDANCE = 60, LONGEST_AVOIDANCE = 3600;
enum { LOSSES_BEFORE_HALT = 3 };

/* A running squeue or scancel. It may outlive its pool, and `pool` is then NULL. */
struct slurm_command {
	struct slurm_command *next;
	struct pool *pool;
	void (*on_output)(const struct slurm_command *command, const char *first_line);

	/* These are set if the command is about a job that has ended. */
	char *slot, *host, *job, *errors;
	bool was_closed, fell_silent;
	int width;
	loss_explained *done;
	void *owner;
};

static char *job_name(const struct pool *pool)
{
	return xasprintf("campaign-%ld-%s", pool->campaign, pool->token);
}

static void on_command_ended(void *owner, const struct task_result *result)
{
	SCOPED(mem) struct slurm_command *command = owner;
	SCOPED(str) char *line = text_first_line(result->out);

	if (command->pool) {
		LIST_UNLINK(command->pool->slurm_commands, command);
		command->on_output(command, line);
	}
	free(command->slot);
	free(command->host);
	free(command->job);
	free(command->errors);
}

/* In the script, $1 is the job's id if the command is about one job, and otherwise the name of the campaign's jobs. */
static void run_command(struct pool *pool, const char *script, struct slurm_command *command)
{
	SCOPED(strv) struct strv argv = { 0 };

	command->pool = pool;
	LIST_APPEND(pool->slurm_commands, command);
	argv_for_shell(&argv, script);
	strv_push(&argv, "sh");
	strv_push_owned(&argv, command->slot ? xstrdup(str_or(command->job, "")) : job_name(pool));
	run_task(&(struct task_spec){ .argv = &argv, .env = pool->env, .cwd = "/", .timeout = SLURM_TIMEOUT },
		 on_command_ended, command);
}

void slurm_abandon_commands(struct pool *pool)
{
	LIST_EACH(command, pool->slurm_commands)
		command->pool = NULL;
}

static char *own_path(void)
{
	char path[PATH_MAX] = "";

	/* After an upgrade the path names the new binary, whose version the worker then reports. */
	if (readlink(SELF_EXE, path, sizeof path - 1) > 0 && str_ends(path, " (deleted)"))
		path[strlen(path) - strlen(" (deleted)")] = '\0';
	return xstrdup(path);
}

static char *avoided_hosts(const struct device_history *history)
{
	SCOPED(strv) struct strv hosts = { 0 };

	ARRAY_EACH(avoided, history->avoided_hosts.items, history->avoided_hosts.count)
		if (avoided->until > wall_now())
			strv_push(&hosts, avoided->host);
	return strv_join(&hosts, ",");
}

/* srun heeds only its last --exclude, so ours must repeat the user's. */
static char *with_exclusions(const struct strv *argv, const char *avoided)
{
	const char *own = NULL;

	for (size_t i = 0; i < argv->count; i++) {
		if (is_choice("-x|--exclude", argv->items[i]))
			own = argv->items[i + 1];
		else if (str_starts(argv->items[i], "--exclude="))
			own = strchr(argv->items[i], '=') + 1;
	}
	return xasprintf("--exclude=%s%s%s", str_or(own, ""), own ? "," : "", avoided);
}

static struct remote *start_worker(struct pool *pool, const struct grant *grant, const struct remote_handlers *handlers,
				   void *owner)
{
	SCOPED(strv) struct strv argv = { 0 };
	/* The submitter's visibility variables refer to the GPUs of the login host. */
	SCOPED(strv) struct strv env = env_with(pool->env, VISIBILITY_VARIABLES);
	SCOPED(str) char *name = job_name(pool);
	SCOPED(str) char *avoided = avoided_hosts(pool->history);
	SCOPED(str) char *srun = path_find_program("srun", env_get(pool->env, "PATH"), "/");

	strv_push(&argv, str_or(srun, "srun"));
	strv_push_owned(&argv, xasprintf("--gres=gpu:%d", grant->width));
	strv_push(&argv, "--chdir=/");
	strv_split_words(&argv, pool->settings->slurm);
	strv_extend(&argv, (char *[]){ "--nodes=1", "--ntasks=1", "--job-name", name, NULL });
	if (*avoided)
		strv_push_owned(&argv, with_exclusions(&argv, avoided));
	strv_push_owned(&argv, own_path());
	strv_push(&argv, "worker");
	env_set(&env, "CAMPAIGN_SYSROOT", getenv("CAMPAIGN_SYSROOT"));
	env_set(&env, "CAMPAIGN_STUCK_AFTER", getenv("CAMPAIGN_STUCK_AFTER"));
	return remote_start(&argv, &env, handlers, owner);
}

static struct grant acquire(struct pool *pool, struct slot_demand demand, struct reservations *reservations)
{
	struct grant grant = { .kind = DEVICE_NONE, .width = demand.width, .is_remote = true };

	if (pool->pending_reason)
		pool->wait_reason = WAIT_REASON_PENDING;
	if (mono_now() < pool->next_worker_at)
		loop_wake_in(pool->next_worker_at - mono_now());
	else if (demand.wants_more && !pool->is_cancelling && (demand.has_work || !pool->held.count))
		grant.kind = DEVICE_CLUSTER; /* Discovery gets only one job, since more would stand idle. */
	for (int number = 0; grant.kind && (!number || strv_contains(&pool->held, grant.name)); number++)
		snprintf(grant.name, sizeof grant.name, "slurm%d", number);
	return grant;
}

static void set_reason(struct pool *pool, const char *why)
{
	free(pool->pending_reason);
	pool->pending_reason =
		xasprintf("Slurm has granted no GPU: %s; the campaign goes on by itself when it does", why);
}

static void back_off(struct pool *pool, const char *problem)
{
	pool->next_worker_at =
		fmax(pool->next_worker_at,
		     mono_now() + backoff_seconds(pool->losses_without_progress / pool_slots(pool), LONGEST_BACKOFF));
	set_reason(pool, problem);
	if (++pool->losses_without_progress >= LOSSES_BEFORE_HALT && !pool->history->ever_passed)
		POOL_NOTIFY(pool, halt, "no Slurm job has worked: %s; fix that, then resume",
			    str_or(pool->history->host_problem, problem));
}

static void avoid_host(struct pool *pool, const struct device_fault *fault)
{
	const char *host = str_or(fault->host, "");
	struct device_history *history = pool->history;
	struct avoided_host *entry = NULL;

	ARRAY_EACH(avoided, history->avoided_hosts.items, history->avoided_hosts.count)
		if (str_equal(avoided->host, host))
			entry = avoided;
	if (!entry) {
		entry = ARRAY_PUSH(history->avoided_hosts.items, history->avoided_hosts.count);
		entry->host = xstrdup(host);
	}
	double seconds = fmin(SHORTEST_AVOIDANCE * backoff_seconds(entry->times++, INFINITY), LONGEST_AVOIDANCE);

	if (fault->kind == WRONG_RESULTS)
		seconds = LONGEST_AVOIDANCE;
	entry->until = wall_now() + seconds;
	str_assign_owned(&history->host_problem, xasprintf("on %s, %s", str_or(host, "a host"), fault->problem));
	POOL_NOTIFY(pool, log_event, "%s; that host is avoided for %s", history->host_problem,
		    format_duration(seconds).text);
	pool->handlers->fenced(pool->owner);
	set_reason(pool, history->host_problem);
}

/*
 * Slurm refuses a job at once if no host has that many GPUs, and asking again would hold up the narrower jobs for ever.
 * Returns false if that may not be the cause: the usual job is refused too, or we have excluded some hosts ourselves.
 */
static bool explain_refusal(const struct slurm_command *job)
{
	struct pool *pool = job->pool;
	SCOPED(str) char *avoided = avoided_hosts(pool->history);

	if (!strstr(job->errors, "Requested node configuration is not available") ||
	    job->width <= pool->settings->gpus_per_job || *avoided)
		return false;
	if (job->width <= pool->widest_needed) {
		POOL_NOTIFY(
			pool, halt,
			"Slurm has no host with the %d GPUs that some tests need: "
			"submit again with other --slurm arguments, or use 'campaign set %ld --num-gpus N' and resume, to give them fewer",
			job->width, pool->campaign);
	} else if (!pool->refused_width || job->width < pool->refused_width) {
		pool->refused_width = job->width;
		POOL_NOTIFY(pool, log_event, "Slurm has no host with %d GPUs, so tests that need as many stay skipped",
			    job->width);
	}
	return true;
}

/*
 * If a host lacks our binary, srun prints "execve(): PATH: No such file or directory" and "srun: error: HOST: task 0:
 * Exited", in either order.
 */
static void explain_no_start(const struct slurm_command *job)
{
	SCOPED(regex) struct regex *no_binary =
		regex_of("(?s)^(?=.*execve\\(\\): ([^\\n]*)).*srun: error: ([\\w.-]+): task");
	SCOPED(str) char *line = text_last_line(job->errors);

	if (!regex_search(no_binary, job->errors)) {
		POOL_NOTIFY(job->pool, log_event, "%s: srun ended before its worker began: %s", job->slot, line);
		back_off(job->pool, str_or(line, "srun ended and printed nothing"));
		return;
	}
	SCOPED(str) char *detail = regex_group(no_binary, job->errors, 1);
	SCOPED(str) char *host = regex_group(no_binary, job->errors, 2);
	SCOPED(str) char *problem = xasprintf("campaignd cannot be run (%s): every host needs it at that path", detail);

	avoid_host(job->pool, &(struct device_fault){ .kind = LOST_OR_HELD, .host = host, .problem = problem });
}

static void on_job_described(const struct slurm_command *job, const char *state)
{
	bool timed_out = str_equal(state, "TIMEOUT") || strstr(job->errors, "TIME LIMIT");
	bool by_slurm = timed_out || job->fell_silent || strstr(job->errors, "CANCELLED") ||
			is_choice("CANCELLED|PREEMPTED|NODE_FAIL|BOOT_FAIL|DEADLINE|REQUEUED|PENDING", state);

	if (!job->was_closed && job->host)
		POOL_NOTIFY(job->pool, log_event, "%s: job %s on %s ended (%s), so a new one is requested", job->slot,
			    str_or(job->job, "?"), job->host,
			    job->fell_silent ? "it stopped answering" : str_or(state, "Slurm does not say why"));
	job->done(job->owner, &(struct loss){ .cause = by_slurm ? CAUSE_ALLOCATION : CAUSE_WORKER_LOST,
					      .had_whole_allocation = timed_out,
					      .ends_grant = true });
	if (!job->was_closed && job->host)
		back_off(job->pool, "its last job ended");
	else if (!job->was_closed && !explain_refusal(job))
		explain_no_start(job);
}

/* Asks for the final state of the job, and cancels it in case it is still there. */
static void explain_loss(struct pool *pool, const struct lost_worker *worker, loss_explained *done, void *owner)
{
	run_command(pool, "[ -n \"$1\" ] || exit 0; squeue -h -t all -j \"$1\" -o %T; scancel \"$1\"",
		    NEW(struct slurm_command, .on_output = on_job_described, .slot = xstrdup(worker->slot),
			.host = xstrdup(worker->host), .job = xstrdup(worker->job),
			.errors = xstrdup(worker->end->errors), .was_closed = worker->was_closed,
			.width = worker->width, .fell_silent = worker->end->fell_silent, .done = done, .owner = owner));
}

static void on_queue_listed(const struct slurm_command *command, const char *reason)
{
	if (*reason && !str_equal(reason, "None"))
		set_reason(command->pool, reason);
}

/* The longer the run has waited, the less often we ask. */
void slurm_advance(struct pool *pool, bool is_waiting)
{
	double now = mono_now(), due_in = pool->asked_at + fmin(0.5 + (now - pool->waiting_since) / 5, 60) - now;

	if (!is_waiting) {
		str_assign(&pool->pending_reason, NULL);
		pool->waiting_since = pool->asked_at = now;
	} else if (pool->held.count && !pool->slurm_commands) {
		loop_wake_in(fmax(due_in, 0.5));
		if (due_in > 0)
			return;
		pool->asked_at = now;
		run_command(pool, "squeue -h -t PD -n \"$1\" -o %r",
			    NEW(struct slurm_command, .on_output = on_queue_listed));
	}
}

static void on_cancelled(const struct slurm_command *command, const char *line)
{
	command->pool->is_cancelling = false;
}

void slurm_cancel_leftovers(struct pool *pool)
{
	pool->is_cancelling = true;
	run_command(pool, "scancel --user \"$(id -un)\" --name \"$1\"",
		    NEW(struct slurm_command, .on_output = on_cancelled));
}

const struct device_ops SLURM_OPS = {
	.acquire = acquire, .fence = avoid_host, .start_worker = start_worker, .explain_loss = explain_loss
};
