/* tree.h - a process tree under a keeper, as its starter sees it. */
#pragma once

#include <uv.h>

#include "common/json.h"
#include "common/proctree.h"
#include "common/timefmt.h"
#include "daemon/stacks/stacks.h"

struct tree;

struct tree_end {
	int status;           /* of the first process, as from wait; SIGKILL if the keeper was lost */
	struct process stuck; /* pid 0, unless a process outlived SIGKILL */
	struct strv leaked;   /* the names of those that outlived the first process */
	pid_t pid;            /* of the first process; 0 if none was started */
	struct stacks crash;  /* of the faulting thread, if that was caught */
};

struct tree_spec {
	const struct strv *argv, *env;
	const char *cwd;
	int in, out, errors; /* descriptors of the caller, which it keeps open; -1 for /dev/null */
};

/* `gone` is called once, from the loop, even if nothing could be started. It may take `crash`. The tree then frees
 * itself. */
struct tree *tree_start(uv_loop_t *loop, const struct tree_spec *spec, void (*gone)(void *owner, struct tree_end *end),
			void *owner);

/* Gently is TERM and, two seconds later, KILL. */
void tree_end(struct tree *tree, bool gently);

/* Takes the stacks of one process, or with 0 of all. `sampled` is called once, before `gone`, and may take them. */
typedef void tree_sampled(void *owner, struct stacks *stacks);
void tree_sample(struct tree *tree, pid_t only, tree_sampled *sampled, void *owner);

/* Moves the stack of the latest crash in the tree, if there was one, to `crash`. */
void tree_take_crash(struct tree *tree, struct stacks *crash);

pid_t tree_keeper(const struct tree *tree);

/* The first process; 0 before it is known and after it has exited. */
pid_t tree_pid(const struct tree *tree);
bool tree_has_exited(const struct tree *tree);
void tree_processes(const struct tree *tree, struct process_list *out);

/* The path by which another process opens this one's descriptor. */
struct short_text descriptor_path(int fd);
