#include "daemon/loop/background.h"

#include "common/clock.h"
#include "common/fs.h"
#include "daemon/loop/loop.h"
#include "daemon/worker/self.h"

#define THREADS "8"
static const double LONGEST_WRITE = 0.008;

struct offloaded {
	uv_work_t request;
	void (*work)(void *context), (*done)(void *context);
	void *context;
};

static void run_offloaded(uv_work_t *request)
{
	const struct offloaded *job = request->data;

	job->work(job->context);
}

static void finish_offloaded(uv_work_t *request, int status)
{
	SCOPED(mem) struct offloaded *job = request->data;

	loop_later(job->done, job->context);
}

void offload(void (*work)(void *context), void (*done)(void *context), void *context)
{
	struct offloaded *job = NEW(struct offloaded, .work = work, .done = done, .context = context);

	job->request.data = job;
	uv_queue_work(loop.uv, &job->request, run_offloaded, finish_offloaded);
}

/* libuv reads the variable at its first job, so we give it an empty one. No child then inherits the variable. */
void background_start(void)
{
	setenv("UV_THREADPOOL_SIZE", THREADS, 1);
	offload(free, free, NULL);
	unsetenv("UV_THREADPOOL_SIZE");
}

bool repeat_briefly(bool (*write)(void *context), void *context)
{
	double end = mono_now() + LONGEST_WRITE;

	loop_commit_soon(); /* Otherwise the writes pile up into one long commit. */
	while (write(context))
		if (mono_now() > end)
			return true;
	return false;
}

struct sliced {
	bool (*step)(void *context);
	void *context;
};

static void run_slice(void *context)
{
	SCOPED(mem) struct sliced *job = context;

	if (job->step(job->context))
		in_slices(job->step, job->context);
}

void in_slices(bool (*step)(void *context), void *context)
{
	loop_later(run_slice, NEW(struct sliced, .step = step, .context = context));
}

struct awaited_task {
	task_done *done;
	void *owner;
	struct task_result result;
	struct task **handle;
};

static void deliver_result(void *context)
{
	SCOPED(mem) struct awaited_task *task = context;

	task->done(task->owner, &task->result);
	free((char *)task->result.out);
	free((char *)task->result.problem);
}

static void keep_result(void *owner, const struct task_result *result)
{
	struct awaited_task *task = owner;

	if (task->handle)
		*task->handle = NULL;
	task->result = *result;
	task->result.out = xstrdup(result->out);
	task->result.problem = xstrdup(result->problem);
	task->result.errors = NULL;
	loop_later(deliver_result, task);
}

void run_task(const struct task_spec *spec, task_done *done, void *owner)
{
	run_cancellable_task(spec, done, owner, NULL);
}

void run_cancellable_task(const struct task_spec *spec, task_done *done, void *owner, struct task **handle)
{
	struct awaited_task *task = NEW(struct awaited_task, .done = done, .owner = owner, .handle = handle);
	struct task *started = task_start(loop.uv, spec, keep_result, task);

	if (handle)
		*handle = started;
}

void run_role(const char *role, const char *argument, struct task_spec spec, task_done *done, void *owner)
{
	SCOPED(strv) struct strv argv = { 0 };
	SCOPED(strv) struct strv env = { 0 };

	argv_for_role(&argv, role, argument);
	self_environment("", &env);
	spec.argv = &argv;
	spec.env = &env;
	run_task(&spec, done, owner);
}

static void remove_tree(void *path)
{
	fs_remove_tree(path);
}

void remove_in_background(const char *path)
{
	offload(remove_tree, free, xstrdup(path));
}
