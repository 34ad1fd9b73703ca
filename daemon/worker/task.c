#include "daemon/worker/task.h"

#include "common/clock.h"
#include "common/fs.h"
#include "common/inherited.h"
#include "common/secrets.h"
#include "daemon/gpu/faults.h"
#include "daemon/worker/capture.h"
#include "daemon/worker/self.h"
#include "proto/cause.h"

enum { STDOUT_LIMIT = 4 << 20, STDERR_LIMIT = 16 << 10, PROBLEM_LIMIT = 400 };

struct task {
	struct task *next;
	struct tree *tree;
	struct output_pipe *out_pipe, *error_pipe;
	struct capture out, errors;
	struct strv secrets;
	uv_timer_t deadline;
	int input;
	double began, timeout;
	bool timed_out, cancelled, answers_in_one_line;
	task_done *done; /* NULL once it has been called */
	void *owner;
};

static struct task *running;

static void drain(void *owner)
{
	struct task *task = owner;
	SCOPED(buf) struct buf out = output_pipe_read(task->out_pipe);
	SCOPED(buf) struct buf errors = output_pipe_read(task->error_pipe);

	capture_add(&task->out, out.data, out.len);
	capture_add(&task->errors, errors.data, errors.len);
}

static void on_output(void *owner)
{
	struct task *task = owner;
	task_done *done = task->done;

	drain(task);
	if (!task->answers_in_one_line || !done)
		return;
	SCOPED(str) char *out = capture_text(&task->out, STDOUT_LIMIT, &task->secrets);

	if (!str_ends(out, "\n"))
		return;
	task->done = NULL;
	done(task->owner, &(struct task_result){ .ok = true, .out = out, .errors = "", .problem = "" });
}

static void on_deadline(uv_timer_t *timer)
{
	struct task *task = timer->data;

	task->timed_out = !tree_has_exited(task->tree);
	tree_end(task->tree, false);
}

static void on_closed(uv_handle_t *handle)
{
	struct task *task = handle->data;

	capture_drop(&task->out);
	capture_drop(&task->errors);
	strv_drop(&task->secrets);
	free(task);
}

static char *describe_problem(const struct task *task, const struct task_result *result)
{
	SCOPED(str) char *last_line = text_last_line(str_or(result->errors, result->out));
	/* After a GPU fault the runtime goes on to write about its core dump, so its last line is not the cause. */
	SCOPED(str) char *fault = gpu_fault_line(result->errors);
	const char *ending = CAUSE_NAMES[cause_of_status(result->status)];
	char line[PROBLEM_LIMIT];

	str_copy(line, sizeof line, str_or(fault, last_line));
	if (result->stuck.pid)
		return xasprintf("its process %d cannot be killed", result->stuck.pid);
	if (result->timed_out)
		return xasprintf("no answer within %s%s%s", format_duration(task->timeout).text,
				 fault ? ", after: " : "", fault ? line : "");
	return *line ? xasprintf("%s (%s)", line, ending) : xstrdup(ending);
}

static void on_gone(void *owner, struct tree_end *end)
{
	struct task *task = owner;

	drain(task);
	SCOPED(str) char *out = capture_text(&task->out, STDOUT_LIMIT, &task->secrets);
	SCOPED(str) char *errors = capture_text(&task->errors, STDERR_LIMIT, &task->secrets);
	struct task_result result = { .ok = !end->status && !task->timed_out && !end->stuck.pid,
				      .timed_out = task->timed_out,
				      .cancelled = task->cancelled,
				      .status = end->status,
				      .stuck = end->stuck,
				      .out = out,
				      .errors = errors,
				      .seconds = mono_now() - task->began };
	SCOPED(str) char *problem = describe_problem(task, &result);

	result.problem = problem;
	LIST_UNLINK(running, task);
	output_pipe_close(task->out_pipe);
	output_pipe_close(task->error_pipe);
	fd_drop(&task->input);
	uv_close((uv_handle_t *)&task->deadline, on_closed);
	if (task->done)
		task->done(task->owner, &result);
}

struct task *task_start(uv_loop_t *loop, const struct task_spec *spec, task_done *done, void *owner)
{
	struct task *task = NEW(struct task, .next = running, .out = { .limit = STDOUT_LIMIT, .is_answer = true },
				.errors.limit = STDERR_LIMIT, .input = spec->input ? memory_file(spec->input) : -1,
				.began = mono_now(), .timeout = spec->timeout,
				.answers_in_one_line = spec->answers_in_one_line, .done = done, .owner = owner);

	running = task;
	if (spec->secrets)
		strv_extend(&task->secrets, spec->secrets->items);
	if (spec->argv->count == 3 && str_equal(spec->argv->items[1], "-c") && str_ends(spec->argv->items[0], "sh"))
		secrets_of_arguments(spec->argv, &task->secrets);
	task->out_pipe = output_pipe_open(loop, true, on_output, task);
	task->error_pipe = output_pipe_open(loop, true, drain, task);
	output_pipe_watch(task->out_pipe, UV_READABLE);
	output_pipe_watch(task->error_pipe, UV_READABLE);
	SCOPED(strv) struct strv env = env_with(spec->env, NULL);

	if (spec->has_our_limits)
		env_set(&env, INHERITED_VARIABLE, NULL);
	struct tree_spec tree = { .argv = spec->argv,
				  .env = &env,
				  .cwd = spec->cwd,
				  .in = task->input,
				  .out = task->out_pipe->far_fd,
				  .errors = task->error_pipe->far_fd };

	task->tree = tree_start(loop, &tree, on_gone, task);
	uv_timer_init(loop, &task->deadline);
	task->deadline.data = task;
	uv_update_time(loop);
	uv_timer_start(&task->deadline, on_deadline, (uint64_t)ceil(spec->timeout * 1000), 0);
	return task;
}

void task_cancel(struct task *task)
{
	task->cancelled = true;
	tree_end(task->tree, false);
}

void task_cancel_all(void)
{
	LIST_EACH(task, running)
		task_cancel(task);
}

void argv_for_shell(struct strv *argv, const char *command)
{
	strv_extend(argv, (char *[]){ "/bin/sh", "-c", (char *)command, NULL });
}

void argv_for_role(struct strv *argv, const char *role, const char *argument)
{
	strv_extend(argv, (char *[]){ SELF_EXE, (char *)role, (char *)argument, NULL });
}
