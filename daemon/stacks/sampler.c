#include "daemon/stacks/sampler.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "common/clock.h"
#include "common/fs.h"
#include "daemon/stacks/unwind.h"
#include "proto/link.h"

enum { MOST_PROCESSES = 512 };
static const double STAGE_SECONDS = 7.5; /* for the snapshots, and again for the unwinding */

struct target {
	struct process process;
	int depth;
	struct snapshot snapshot;
};

static int depth_in(const struct process_list *tree, size_t index)
{
	int depth = 0;

	for (size_t i = index; i--;) {
		if (tree->items[i].pid == tree->items[index].parent) {
			index = i;
			depth++;
		}
	}
	return depth;
}

static _Noreturn void helper_main(const struct target *targets, size_t count, bool from_fault, int link, int done)
{
	prctl(PR_SET_PDEATHSIG, SIGKILL);
	ARRAY_EACH(target, targets, count) {
		SCOPED(process_stacks) struct process_stacks stacks = { .pid = target->process.pid,
									.depth = target->depth,
									.name = xstrdup(target->process.name) };

		unwind_process(&target->snapshot, from_fault, &stacks);
		cJSON *message = process_stacks_encode(&stacks);

		json_set_str(message, "type", "stacks");
		message_write(link, message);
	}
	_exit(!fd_write_all(done, "", 1));
}

static const char *run_helper(const struct target *targets, size_t count, bool from_fault, int link)
{
	int ends[2];
	char byte;

	if (pipe2(ends, O_CLOEXEC) < 0)
		return "the unwinder could not be started";
	pid_t helper = fork();

	if (helper == 0)
		helper_main(targets, count, from_fault, link, ends[1]);
	close(ends[1]);
	SCOPED(fd) int done = ends[0];
	struct pollfd watched[] = { { done, POLLIN, 0 }, { link, POLLIN, 0 } };

	if (helper < 0)
		return "the unwinder could not be started";
	poll(watched, ARRAY_LEN(watched), (int)(1000 * STAGE_SECONDS));
	bool has_finished = watched[0].revents && read(done, &byte, 1) == 1;

	kill(helper, SIGKILL);
	/* A helper that is reading from a dead file server cannot be killed, so it is not waited for. */
	waitpid(helper, NULL, watched[0].revents ? 0 : WNOHANG);
	if (has_finished)
		return NULL;
	fd_write_all(link, "\n", 1); /* The helper may have been in the middle of a line. */
	return watched[0].revents ? "the unwinder failed" : "the unwinder ran out of time";
}

const char *sampler_run(int link, pid_t only, pid_t faulting_thread)
{
	SCOPED(process_list) struct process_list tree = { 0 };
	SCOPED(mem) struct target *targets = NULL;
	size_t count = 0, at = 0;
	double began = mono_now();

	proctree_descendants(getpid(), &tree);
	for (; at < tree.count && count < MOST_PROCESSES && mono_now() < began + STAGE_SECONDS; at++)
		if (only ? tree.items[at].pid == only : !str_equal(tree.items[at].name, DRIVER_NAME))
			*ARRAY_PUSH(targets, count) =
				(struct target){ .process = tree.items[at],
						 .depth = depth_in(&tree, at),
						 .snapshot = snapshot_take(tree.items[at].pid, faulting_thread) };
	const char *problem = run_helper(targets, count, faulting_thread, link);

	for (size_t i = 0; i < count; i++)
		snapshot_drop(&targets[i].snapshot);
	return problem || at == tree.count ? problem : "there are too many processes";
}

char *sampler_self_test(void)
{
	pid_t child = fork();

	if (child == 0) {
		prctl(PR_SET_PDEATHSIG, SIGKILL);
		_exit((int)sleep(60));
	}
	if (child < 0)
		return xstrdup("no process can be started");
	SCOPED(snapshot) struct snapshot snapshot = snapshot_take(child, 0);

	kill(child, SIGKILL);
	waitpid(child, NULL, __WALL);
	return snapshot.thread_count ? xstrdup(snapshot.threads->problem) : NULL;
}
