#include "daemon/engine/cluster.h"

#include <limits.h>
#include <math.h>
#include <string.h>
#include <unistd.h>

#include "common/clock.h"
#include "common/fs.h"
#include "common/text.h"
#include "daemon/engine/gpus.h"
#include "daemon/worker/self.h"
#include "daemon/worker/task.h"
#include "proto/commands.h"

static const double SLURM_TIMEOUT = 60, LONGEST_BACKOFF = 300, SHORTEST_AVOIDANCE = 60, LONGEST_AVOIDANCE = 3600;
enum { HOPELESS_AFTER = 3 };

/* The question that is put to Slurm about a job that ended. It outlives a slot that is abandoned. */
struct inquest {
	struct run *run;
	int slot_id;
	char *errors;
	bool fell_silent;
};

static char *job_name(const struct run *run)
{
	return xasprintf("campaign-%ld-%s", run->scope.campaign, run->token);
}

/* $1 is `argument`. */
static void ask_slurm(struct run *run, const char *script, const char *argument, task_done *done, void *owner)
{
	SCOPED(strv) struct strv argv = { 0 };

	argv_for_shell(&argv, script);
	strv_extend(&argv, (char *[]){ "sh", (char *)argument, NULL });
	task_start(engine.loop, &(struct task_spec){ &argv, &run->env, "/", NULL, SLURM_TIMEOUT, NULL }, done, owner);
}

static char *own_path(void)
{
	char path[PATH_MAX] = "";
	ssize_t length = readlink(SELF_EXE, path, sizeof path - 1);

	/* After an upgrade the path names the new binary, whose version the worker then reports. */
	return xstrndup(path,
			length < 0 ? 0 : (size_t)length - (str_ends(path, " (deleted)") ? strlen(" (deleted)") : 0));
}

static char *avoided_hosts(const struct run *run)
{
	SCOPED(strv) struct strv hosts = { 0 };

	JSON_EACH(host, json_get(run->memory, "avoided_hosts"))
		if (json_num(host, "until", 0) > wall_now())
			strv_push(&hosts, host->string);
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

struct remote *cluster_start_worker(struct slot *slot, const struct remote_handlers *handlers)
{
	static const char *const passed_on[] = { "CAMPAIGN_SYSROOT", "CAMPAIGN_STUCK_AFTER" };
	struct run *run = slot->run;
	SCOPED(strv) struct strv argv = { 0 };
	SCOPED(strv) struct strv env = { 0 };
	SCOPED(str) char *name = job_name(run);
	SCOPED(str) char *avoided = avoided_hosts(run);
	SCOPED(str) char *srun = path_find_program("srun", env_get(&run->env, "PATH"), "/");

	strv_push(&argv, str_or(srun, "srun"));
	strv_push_owned(&argv, xasprintf("--gres=gpu:%d", run->settings.gpus_per_job));
	strv_push(&argv, "--chdir=/");
	strv_split_words(&argv, run->settings.slurm);
	strv_extend(&argv, (char *[]){ "--nodes=1", "--ntasks=1", "--job-name", name, NULL });
	if (*avoided)
		strv_push_owned(&argv, with_exclusions(&argv, avoided));
	strv_push_owned(&argv, own_path());
	strv_push(&argv, "worker");
	strv_extend(&env, run->env.items);
	for (size_t i = 0; i < ARRAY_LEN(passed_on); i++)
		env_set(&env, passed_on[i], getenv(passed_on[i]));
	/* The submitter's masks describe the login node. */
	for (char *const *mask = VISIBILITY_VARIABLES; *mask; mask++)
		env_set(&env, *mask, NULL);
	return remote_start(&argv, &env, handlers, slot);
}

bool cluster_may_ask(const struct run *run)
{
	/* Discovery needs one GPU, and the others would only idle. */
	return !run->cancelling_jobs && (run->work || !run->holdings);
}

static void set_detail(struct run *run, const char *why)
{
	free(run->cluster_detail);
	run->cluster_detail =
		xasprintf("Slurm has granted no GPU: %s; the campaign goes on by itself when it does", why);
}

static void back_off(struct run *run, const char *problem)
{
	run->next_worker_at =
		fmax(run->next_worker_at,
		     mono_now() + backoff_seconds(run->fruitless_losses / run_planned_slots(run), LONGEST_BACKOFF));
	set_detail(run, problem);
	if (++run->fruitless_losses >= HOPELESS_AFTER && !json_bool(run->memory, "ever_passed"))
		run_halt(run, "preflight_failed", "no Slurm job has worked: %s; mend that, then resume",
			 str_or(json_str(run->memory, "host_problem"), problem));
}

void cluster_avoid_host(struct run *run, const char *host, const char *problem)
{
	SCOPED(str) char *why = xasprintf("on %s, %s", str_or(host, "a host"), problem);
	cJSON *entry = json_object_at(json_object_at(run->memory, "avoided_hosts"), str_or(host, ""));
	long times = json_int(entry, "times", 0);
	double seconds = fmin(SHORTEST_AVOIDANCE * backoff_seconds((int)times, INFINITY), LONGEST_AVOIDANCE);

	json_set_int(entry, "times", times + 1);
	json_set_num(entry, "until", wall_now() + seconds);
	run_remember(run, "host_problem", cJSON_CreateString(why));
	run_say(run, "%s; that host is avoided for %s", why, format_duration(seconds).text);
	run->fence_to_tell = true;
	set_detail(run, why);
}

static struct slot *find_slot(const struct run *run, int id)
{
	LIST_EACH(holding, run->holdings)
		LIST_EACH(slot, holding->slots)
			if (slot->id == id)
				return slot;
	return NULL;
}

/* srun says "execve(): PATH: No such file or directory" and "srun: error: HOST: task 0: Exited", in either order. */
static void explain_no_start(struct slot *slot, const char *errors)
{
	SCOPED(regex) struct regex *lacking =
		regex_of("(?s)^(?=.*execve\\(\\): ([^\\n]*)).*srun: error: ([\\w.-]+): task");
	SCOPED(str) char *said = text_last_line(errors);

	if (!regex_search(lacking, errors)) {
		run_say(slot->run, "%s: srun ended before its worker began: %s", slot->name, said);
		back_off(slot->run, str_or(said, "srun ended without a word"));
		return;
	}
	SCOPED(str) char *detail = regex_group(lacking, errors, 1);
	SCOPED(str) char *host = regex_group(lacking, errors, 2);
	SCOPED(str) char *problem = xasprintf("campaignd cannot be run (%s): every host needs it at that path", detail);

	cluster_avoid_host(slot->run, host, problem);
}

static void close_after_inquest(struct slot *slot, const struct inquest *inquest, const char *state)
{
	bool timed_out = str_equal(state, "TIMEOUT") || strstr(inquest->errors, "TIME LIMIT");
	bool by_slurm = timed_out || inquest->fell_silent || strstr(inquest->errors, "CANCELLED") ||
			is_choice("CANCELLED|PREEMPTED|NODE_FAIL|BOOT_FAIL|DEADLINE|REQUEUED|PENDING", state);

	slot->inquest = false;
	slot->holding->leave = LEAVE_NOW;
	if (slot->closing)
		return;
	if (!slot->host) {
		explain_no_start(slot, inquest->errors);
		return;
	}
	run_say(slot->run, "%s: job %s on %s ended (%s), and is asked for again", slot->name, str_or(slot->job, "?"),
		slot->host, inquest->fell_silent ? "it fell silent" : str_or(state, "Slurm does not say why"));
	slot_lose(slot, by_slurm ? "allocation" : "worker_lost", timed_out);
	back_off(slot->run, "its last job ended");
}

static void on_inquest_done(void *owner, const struct task_result *result)
{
	SCOPED(mem) struct inquest *inquest = owner;
	struct slot *slot = inquest->run->dropped ? NULL : find_slot(inquest->run, inquest->slot_id);
	SCOPED(str) char *state = text_first_line(result->out);

	if (slot)
		close_after_inquest(slot, inquest, state);
	run_release(inquest->run);
	free(inquest->errors);
}

void cluster_job_ended(struct slot *slot, const struct remote_end *end)
{
	struct inquest *inquest = xcalloc(1, sizeof *inquest);

	*inquest = (struct inquest){ run_hold(slot->run), slot->id, xstrdup(end->errors), end->fell_silent };
	slot->inquest = true;
	slot->holding->granted = false;
	ask_slurm(slot->run, "[ -n \"$1\" ] || exit 0; squeue -h -t all -j \"$1\" -o %T; scancel \"$1\"",
		  str_or(slot->job, ""), on_inquest_done, inquest);
}

static void on_queue_listed(void *owner, const struct task_result *result)
{
	struct run *run = owner;
	SCOPED(str) char *reason = text_first_line(result->out);

	run->asking_cluster = false;
	if (*reason && !str_equal(reason, "None"))
		set_detail(run, reason);
	run_release(run);
}

void cluster_advance(struct run *run)
{
	bool granted = false;
	double now = mono_now();

	LIST_EACH(holding, run->holdings)
		granted |= holding->granted;
	if (granted || run->leave != STAY) {
		str_assign(&run->cluster_detail, NULL);
		run->lacking_since = run->cluster_asked_at = now;
		return;
	}
	if (!run->holdings || run->asking_cluster)
		return;
	double due_in = run->cluster_asked_at + fmin(0.5 + (now - run->lacking_since) / 5, 60) - now;
	SCOPED(str) char *name = job_name(run);

	engine_wake_in(fmax(due_in, 0.5));
	if (due_in > 0)
		return;
	run->asking_cluster = true;
	run->cluster_asked_at = now;
	ask_slurm(run, "squeue -h -t PD -n \"$1\" -o %r", name, on_queue_listed, run_hold(run));
}

static void on_cancelled(void *owner, const struct task_result *result)
{
	struct run *run = owner;

	run->cancelling_jobs = false;
	run_release(run);
}

void cluster_cancel_leftovers(struct run *run)
{
	SCOPED(str) char *name = job_name(run);

	run->cancelling_jobs = true;
	ask_slurm(run, "scancel --user \"$(id -un)\" --name \"$1\"", name, on_cancelled, run_hold(run));
}
