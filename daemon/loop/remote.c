#include "daemon/loop/remote.h"

#include "common/inherited.h"
#include "daemon/loop/background.h"
#include "daemon/loop/loop.h"
#include "daemon/worker/keeper.h"
#include "daemon/worker/self.h"
#include "proto/limits.h"

/* Silence is counted in ticks, so that the daemon's own stalls do not add to it. */
enum { SILENT_TICKS = 4, TICKS_BEFORE_KILL = 2, ERROR_TEXT_LIMIT = 4096 };

struct remote {
	struct remote *next;
	uv_process_t process;
	uv_timer_t tick;
	struct link *link, *errors;
	struct buf error_text;
	char *tag;
	bool behind_srun, has_sent_message, exited, exited_cleanly, finishing;
	int quiet_ticks, closed_ticks;
	struct remote_end end;
	const struct remote_handlers *handlers;
	void *owner;
};

static struct remote *remotes;

bool remotes_alive(void)
{
	return remotes;
}

void remotes_flush(void)
{
	LIST_EACH(remote, remotes)
		if (remote->link)
			link_flush(remote->link);
}

void remote_send(struct remote *remote, const struct order *order)
{
	SCOPED(json) cJSON *object = order_encode(order);

	if (remote && remote->link)
		link_send(remote->link, object);
	loop_poke();
}

static void on_freed(uv_handle_t *handle)
{
	struct remote *remote = handle->data;

	buf_drop(&remote->error_text);
	free(remote->tag);
	free(remote);
}

static void on_process_closed(uv_handle_t *handle)
{
	struct remote *remote = handle->data;

	uv_close((uv_handle_t *)&remote->tick, on_freed);
}

static void report_gone(void *context)
{
	struct remote *remote = context;

	LIST_UNLINK(remotes, remote);
	remote->end.errors = buf_str(&remote->error_text);
	if (remote->handlers)
		remote->handlers->gone(remote->owner, &remote->end);
	uv_close((uv_handle_t *)&remote->process, on_process_closed);
}

static void on_swept(void *owner, const struct task_result *result)
{
	struct remote *remote = owner;
	char *rest;

	remote->end.stuck.pid = (pid_t)strtol(result->out, &rest, 10);
	remote->end.stuck.start_ticks = strtol(rest, NULL, 10);
	report_gone(remote);
}

static void finish(struct remote *remote)
{
	if (remote->finishing)
		return;
	remote->finishing = true;
	uv_timer_stop(&remote->tick);
	link_close(&remote->link);
	link_close(&remote->errors);
	/* A worker that died may have left processes behind, which the sweep finds by their tag. */
	if (remote->exited_cleanly)
		loop_later(report_gone, remote);
	else
		run_role("sweep", remote->tag, (struct task_spec){ .timeout = 2 * stuck_seconds() }, on_swept, remote);
}

static void finish_if_over(struct remote *remote)
{
	if (remote->exited && !remote->link && !remote->errors)
		finish(remote);
}

static void on_process_exit(uv_process_t *process, int64_t status, int signal_number)
{
	struct remote *remote = process->data;

	remote->exited = true;
	remote->exited_cleanly = !status && !signal_number && remote->end.asked;
	finish_if_over(remote);
}

static void signal_process(struct remote *remote, int number)
{
	if (!remote->exited)
		uv_process_kill(&remote->process, number);
}

static void on_tick(uv_timer_t *timer)
{
	struct remote *remote = timer->data;

	if (!remote->link || remote->exited) {
		/* KILL would leave a pending job in Slurm's queue, so srun gets TERM first. */
		signal_process(remote,
			       remote->behind_srun && remote->closed_ticks < TICKS_BEFORE_KILL ? SIGTERM : SIGKILL);
		if (++remote->closed_ticks > TICKS_BEFORE_KILL + 1 || remote->exited)
			finish(remote);
	} else if (remote->behind_srun && !remote->has_sent_message) {
		return; /* The job is still in Slurm's queue. */
	} else if (++remote->quiet_ticks > SILENT_TICKS) {
		remote->end.fell_silent = true;
		link_close(&remote->link);
		signal_process(remote, remote->behind_srun ? SIGTERM : SIGKILL);
	} else if (remote->behind_srun) {
		remote_send(remote, &(struct order){ .type = ORDER_HEARTBEAT });
	}
}

struct delivery {
	struct remote *remote;
	struct message *message;
};

static void deliver(void *context)
{
	SCOPED(mem) struct delivery *delivery = context;

	if (delivery->remote->handlers)
		delivery->remote->handlers->message(delivery->remote->owner, delivery->message);
	message_drop(&delivery->message);
}

static void on_line(void *owner, char *line, size_t length)
{
	struct remote *remote = owner;
	SCOPED(json) cJSON *object = json_parse(line);
	struct message *message = message_decode(object);

	if (object) { /* A line that is not JSON is output of a Slurm prolog. */
		remote->quiet_ticks = 0;
		remote->has_sent_message = true;
	}
	if (message->type == MESSAGE_UNKNOWN || message->type == MESSAGE_HEARTBEAT) {
		message_drop(&message);
		return;
	}
	loop_later(deliver, NEW(struct delivery, .remote = remote, .message = message));
}

static void on_link_ended(void *owner, bool line_too_long)
{
	struct remote *remote = owner;

	if (line_too_long)
		buf_printf(&remote->error_text, "it sent a line longer than the limit of %d MiB\n",
			   MAX_WORKER_LINE_BYTES >> 20);
	link_close(&remote->link);
	finish_if_over(remote);
}

static void on_error_line(void *owner, char *line, size_t length)
{
	struct remote *remote = owner;

	text_add_printable(&remote->error_text, line, false);
	buf_putc(&remote->error_text, '\n');
	if (remote->error_text.len > ERROR_TEXT_LIMIT)
		buf_consume(&remote->error_text, remote->error_text.len - ERROR_TEXT_LIMIT);
}

static void on_errors_ended(void *owner, bool line_too_long)
{
	struct remote *remote = owner;

	link_close(&remote->errors);
	finish_if_over(remote);
}

struct remote *remote_start(const struct strv *srun, const struct strv *srun_env,
			    const struct remote_handlers *handlers, void *owner)
{
	static const struct link_handlers messages = { .line = on_line, .ended = on_link_ended },
					  errors = { .line = on_error_line, .ended = on_errors_ended };
	struct remote *remote = NEW(struct remote, .next = remotes, .tag = self_new_tag(), .behind_srun = srun,
				    .handlers = handlers, .owner = owner);
	SCOPED(strv) struct strv env = { 0 };
	uint64_t tick = (uint64_t)(1000 * fmax(1.5, stuck_seconds() / 5));

	remotes = remote;
	remote->link = link_new(loop.uv, false, MAX_WORKER_LINE_BYTES, &messages, remote);
	if (srun) {
		struct inherited own;

		remote->errors = link_new(loop.uv, true, MAX_WORKER_LINE_BYTES, &errors, remote);
		strv_extend(&env, srun_env->items);
		env_set(&env, TAG_VARIABLE, remote->tag);
		/* From this the worker learns which limits Slurm has passed on: see worker/worker.c. */
		inherited_take(&own);
		inherited_put(&env, &own);
	} else {
		self_environment(remote->tag, &env);
	}
	int status = self_spawn(&remote->process, srun ? srun->items[0] : SELF_EXE,
				srun ? srun->items : (char *[]){ "campaignd", "worker", NULL }, &env, remote->link,
				srun ? (uv_stream_t *)&remote->errors->in : NULL, on_process_exit);

	uv_timer_init(loop.uv, &remote->tick);
	remote->process.data = remote->tick.data = remote;
	remote->exited = remote->exited_cleanly = status < 0;
	uv_timer_start(&remote->tick, on_tick, status < 0 ? 0 : tick, tick);
	if (status < 0) {
		buf_printf(&remote->error_text, "cannot start a worker: %s\n", uv_strerror(status));
		return remote;
	}
	link_resume(remote->link);
	if (srun)
		link_resume(remote->errors);
	return remote;
}

void remote_close(struct remote *remote)
{
	if (!remote->link)
		return;
	remote->end.asked = true;
	link_close(&remote->link);
	if (remote->behind_srun && !remote->has_sent_message)
		signal_process(remote, SIGTERM);
	else if (!remote->behind_srun)
		signal_process(remote, SIGCONT); /* A stopped worker would not see the end of its input. */
}

void remote_abandon(struct remote *remote)
{
	remote->handlers = NULL;
	remote_close(remote);
}
