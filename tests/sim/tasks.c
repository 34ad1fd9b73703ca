#include "tests/sim/tasks.h"

#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "common/text.h"
#include "daemon/worker/self.h"
#include "daemon/worker/task.h"
#include "tests/sim/chance.h"
#include "tests/sim/distributed.h"
#include "tests/sim/environment.h"
#include "tests/sim/life.h"
#include "tests/sim/loop.h"
#include "tests/sim/slurm.h"
#include "tests/sim/trace.h"

struct task {
	struct task *next;
	struct strv argv;
	char *spared_tag, *input, *printed;
	double began;
	bool cancelled, is_over;
	task_done *done;
	void *owner;
};

static struct task *running;
static bool torch_is_gpu_build;

void tasks_set_gpu_torch(bool has_gpu_build)
{
	torch_is_gpu_build = has_gpu_build;
}

bool tasks_have_gpu_torch(void)
{
	return torch_is_gpu_build;
}

void tasks_reset(void)
{
	running = NULL;
}

char *tasks_probe_output(const struct project *project)
{
	return xasprintf(
		"\n{\"fingerprint\":{\"pytest\":{\"version\":\"8.3\"},\"checkout\":{\"commit\":\"%d\"}%s}%s}\n",
		project->revision, torch_is_gpu_build ? ",\"torch\":{\"hip\":\"7.0\"}" : "",
		project->is_pytorch ? ",\"pytorch\":{\"in_test_folder\":true,\"runner\":\"test/run_test.py\"}" : "");
}

bool tasks_identity_holds(const char *path, const struct project *project)
{
	int fd = open(path, O_RDONLY), revision = -1;
	bool holds = read(fd, &revision, sizeof revision) > 0 && revision == project->revision;

	close(fd);
	return holds;
}

static char *probe(const char *argument)
{
	SCOPED(json) cJSON *request = json_parse(argument);
	const struct project *project = project_at(json_str(request, "dir"));

	if (project && json_get(request, "runner"))
		return distributed_plan(project);
	/*
	 * The probe of a submission, which has `paths`, always works, because the simulated user expects it to be
	 * accepted.
	 */
	if (project && environment_is_gone(project) && !json_get(request, "paths"))
		return NULL;
	int fd = open(str_or(json_str(request, "identity"), "/dev/null"), O_WRONLY | O_CREAT, 0600);

	if (!project || write(fd, &project->revision, sizeof project->revision) < 0)
		violation("the probe cannot do as it is asked: %s", argument);
	close(fd);
	return tasks_probe_output(project);
}

/*
 * A real daemon starts a process for a long read. The simulated store exists only in this process, so the reader's code
 * is called directly. `answer_path` has the form /proc/PID/fd/N.
 */
static char *read_store(const struct task *task, const char *answer_path)
{
	char *(*reader_perform)(const cJSON *job, int answer) = life_function("reader_perform");
	SCOPED(json) cJSON *job = json_parse(task->input);

	return reader_perform(job, (int)strtol(strrchr(answer_path, '/') + 1, NULL, 10));
}

static char *perform(const struct task *task)
{
	char *const *argv = task->argv.items;
	const char *last = argv[task->argv.count - 1];

	if (str_equal(argv[0], "/bin/sh"))
		return xstrdup(slurm_answer(argv[2], last)); /* A notification's script names no job, and gets "". */
	if (!str_equal(argv[0], SELF_EXE))
		return probe(last);
	if (str_equal(argv[1], "scan"))
		return gpus_scan();
	if (str_equal(argv[1], "read"))
		return read_store(task, last);
	if (!str_equal(argv[1], "sweep"))
		violation("the simulator has no role '%s'", argv[1]);
	workers_sweep(last, task->spared_tag);
	return xstrdup("");
}

static void report(void *owner)
{
	struct task *task = owner;
	struct task_result result = { .ok = task->printed,
				      .cancelled = task->cancelled,
				      .out = str_or(task->printed, ""),
				      .errors = "",
				      .problem = task->printed ? "exit 0" : "SIGKILL",
				      .seconds = mono_now() - task->began };
	void *daemons_owner = task->owner;

	LIST_UNLINK(running, task);
	loop_add_pending(-1);
	task->owner = NULL; /* A pointer kept here would hide a leak from LeakSanitizer. */
	task->done(daemons_owner, &result);
}

static void finish(void *owner)
{
	struct task *task = owner;

	if (task->is_over)
		return;
	task->is_over = true;
	task->printed = task->cancelled ? NULL : perform(task);
	trace("task %s %s ends", task->argv.items[0], task->argv.items[1]);
	loop_post(chance_seconds(1e-4, 0.005), report, task);
}

struct task *task_start(uv_loop_t *loop, const struct task_spec *spec, task_done *done, void *owner)
{
	struct task *task = seed_alloc(sizeof *task);

	*task = (struct task){ .next = running,
			       .spared_tag = xstrdup(env_get(spec->env, SPARE_VARIABLE)),
			       .input = xstrdup(spec->input),
			       .began = mono_now(),
			       .done = done,
			       .owner = owner };
	strv_extend(&task->argv, spec->argv->items);
	loop_add_pending(+1);
	loop_post(chance_seconds(0.005, 0.3), finish, task);
	running = task;
	return task;
}

void task_cancel(struct task *task)
{
	task->cancelled = true;
	loop_post(0.001, finish, task);
}

void task_cancel_all(void)
{
	LIST_EACH(task, running)
		task_cancel(task);
}
