/* tree.h - starts a process under a keeper (keeper.h), and controls it and all its descendants through that. */
#pragma once

#include "common/proctree.h"
#include "daemon/stacks/stacks.h"
#include "daemon/worker/output_pipe.h"

struct tree;

struct tree_end {
	int status;           /* of the first process, as from wait; SIGKILL if the keeper was lost */
	struct process stuck; /* pid 0, unless a process outlived SIGKILL */
	struct strv leaked;   /* the names of those that outlived the first process */
	pid_t pid;            /* of the first process; 0 if none was started */
	struct stacks crash;  /* the faulting thread of each crash that was caught, oldest first */
};

struct tree_spec {
	const struct strv *argv, *env;
	const char *cwd;
	int in, out, errors;    /* descriptors of the caller, which it keeps open; -1 for /dev/null */
	bool wants_own_network; /* It gets a network namespace if the host allows one. */
	/* If it is set, this is called from the loop when the tree could not have that namespace, with the reason. */
	void (*has_no_namespace)(void *owner, const char *reason);
};

/*
 * `gone` is called once, from the loop, even if nothing could be started. It may take what `end` owns, and zero it. The
 * tree then frees itself.
 */
struct tree *tree_start(uv_loop_t *loop, const struct tree_spec *spec, void (*gone)(void *owner, struct tree_end *end),
			void *owner);

/* Sends SIGKILL to all its processes, or `gently` SIGTERM and two seconds later SIGKILL. */
void tree_end(struct tree *tree, bool gently);

/*
 * Takes the stacks of one process, or with 0 of all. `sampled` is called once, before `gone`, and may keep them with
 * stacks_take.
 */
typedef void tree_sampled(void *owner, struct stacks *stacks);
void tree_sample(struct tree *tree, pid_t only, tree_sampled *sampled, void *owner);

/*
 * Calls `granted` once no other tree can meet this one on a port, unless the tree ends first. On the host's network
 * that takes a lock, which the tree then keeps.
 */
void tree_reserve_ports(struct tree *tree, void (*granted)(void *owner));

/*
 * Returns a copy of `text` in which the paths of our descriptors (descriptor_path) are ones that the tree can open. The
 * descriptors must be older than the tree. This is done already for all that is in its spec.
 */
char *tree_translate_paths(const struct tree *tree, const char *text);

/* The stacks of the crashes in the tree since the last call. The caller drops them. */
struct stacks tree_take_crash(struct tree *tree);

pid_t tree_keeper(const struct tree *tree);

/* The first process; 0 before it is known and after it has exited. */
pid_t tree_pid(const struct tree *tree);
bool tree_has_exited(const struct tree *tree);

/* Scans /proc for its processes. The caller drops the list. */
struct process_list tree_processes(const struct tree *tree);
