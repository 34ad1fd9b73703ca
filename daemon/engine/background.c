#include "daemon/engine/background.h"

#include "common/fs.h"
#include "daemon/engine/engine.h"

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

	job->done(job->context);
}

void offload(void (*work)(void *context), void (*done)(void *context), void *context)
{
	struct offloaded *job = xcalloc(1, sizeof *job);

	*job = (struct offloaded){ .request.data = job, .work = work, .done = done, .context = context };
	uv_queue_work(engine.loop, &job->request, run_offloaded, finish_offloaded);
}

struct sliced {
	uv_idle_t idle;
	bool (*step)(void *context);
	void *context;
};

static void on_slices_done(uv_handle_t *handle)
{
	free(handle->data);
}

static void run_slice(uv_idle_t *idle)
{
	const struct sliced *job = idle->data;

	engine_poke();
	if (!job->step(job->context))
		uv_close((uv_handle_t *)idle, on_slices_done);
}

void in_slices(bool (*step)(void *context), void *context)
{
	struct sliced *job = xcalloc(1, sizeof *job);

	*job = (struct sliced){ .step = step, .context = context };
	uv_idle_init(engine.loop, &job->idle);
	job->idle.data = job;
	uv_idle_start(&job->idle, run_slice);
}

static void remove_tree(void *path)
{
	fs_remove_tree(path);
}

void remove_in_background(const char *path)
{
	offload(remove_tree, free, xstrdup(path));
}
