#include "daemon/worker/self.h"

#include <unistd.h>

#include "common/clock.h"
#include "daemon/worker/keeper.h"

char *self_new_tag(void)
{
	static long children;

	return xasprintf("%s%d.%ld/", str_or(getenv(TAG_VARIABLE), ""), getpid(), ++children);
}

struct strv env_with(const struct strv *env, char *const *changes)
{
	struct strv copy = { 0 };

	strv_extend(&copy, env->items);
	for (; changes && *changes; changes++)
		env_put(&copy, *changes);
	return copy;
}

void self_environment(const char *tag, struct strv *env)
{
	strv_extend(env, environ);
	env_set(env, TAG_VARIABLE, tag);
}

int self_spawn(uv_process_t *process, const char *program, char **argv, const struct strv *env, struct link *link,
	       uv_stream_t *errors, uv_exit_cb exited)
{
	const uv_stdio_flags both_ways = UV_CREATE_PIPE | UV_READABLE_PIPE | UV_WRITABLE_PIPE;
	uv_stdio_container_t stdio[] = {
		{ .flags = both_ways, .data.stream = (uv_stream_t *)(link->duplex ? &link->in : &link->out) },
		{ .flags = link->duplex ? UV_IGNORE : both_ways, .data.stream = (uv_stream_t *)&link->in },
		errors ? (uv_stdio_container_t){ .flags = both_ways, .data.stream = errors }
		       : (uv_stdio_container_t){ .flags = UV_INHERIT_FD, .data.fd = STDERR_FILENO },
	};
	uv_process_options_t options = { .exit_cb = exited,
					 .file = program,
					 .args = argv,
					 .env = env->items,
					 .flags = UV_PROCESS_DETACHED,
					 .stdio_count = ARRAY_LEN(stdio),
					 .stdio = stdio };

	return uv_spawn(link->in.loop, process, &options);
}

size_t self_kill_tagged(const char *tag, struct process *survivor)
{
	SCOPED(str) char *prefix = xasprintf(TAG_VARIABLE "=%s", tag);
	SCOPED(process_list) struct process_list found = { 0 };
	SCOPED(str) char *spared =
		getenv(SPARE_VARIABLE) ? xasprintf(TAG_VARIABLE "=%s", getenv(SPARE_VARIABLE)) : NULL;

	proctree_tagged(prefix, spared, &found);
	proctree_signal(&found, SIGKILL);
	if (found.count)
		*survivor = found.items[0];
	return found.count;
}

int sweep_main(const char *tag)
{
	double give_up_at = mono_now() + stuck_seconds();
	struct process survivor;

	if (!str_ends(tag, "/"))
		return 2;
	while (self_kill_tagged(tag, &survivor)) {
		if (mono_now() > give_up_at) {
			printf("%d %ld\n", survivor.pid, survivor.start_ticks);
			return 1;
		}
		usleep(20000);
	}
	return 0;
}
