/* stacks.h - what the threads of a process tree were doing at one moment. */
#pragma once

#include "proto/codec.h"

enum frame_origin { FRAME_LIBRARY, FRAME_SYSTEM, FRAME_INTERPRETER };

/* A native frame has its library as `file`, and an `offset` in that. Its `function` may be NULL. */
struct frame {
	char *function, *file;
	int line;
	long offset;
	enum frame_origin origin;
};

struct stack {
	bool is_main;
	char *wait_channel;           /* of a thread in state D, which has no frames */
	char *problem;                /* any other reason why it has none */
	LIST_OF(struct frame) frames; /* innermost first */
};

struct stack_list {
	struct stack *items;
	size_t count;
};

struct process_stacks {
	int pid;
	int depth; /* 0 for the first process, 1 for its children, and so on */
	char *name;
	bool is_rank; /* Only the worker knows this and the next, so they are not encoded. */
	int rank;
	bool has_debug_agent; /* ROCm's, which can dump the waves of a GPU */
	struct stack_list native, python;
};

struct stacks {
	LIST_OF(struct process_stacks) processes; /* parents first */
	char *problem;                            /* why some are missing */
};

cJSON *process_stacks_encode(const struct process_stacks *process);
void process_stacks_drop(struct process_stacks *process);
void stacks_add_encoded(struct stacks *stacks, const cJSON *process);
void stacks_drop(struct stacks *stacks);

/* Hands the contents to the caller, and leaves `stacks` empty. */
struct stacks stacks_take(struct stacks *stacks);

/* Moves the process at `index` to the end of another list. */
void stacks_move(struct stacks *from, size_t index, struct stacks *to);

/* Adds the stacks of a crash to those of earlier ones, of which the oldest may be dropped. It empties `crash`. */
void stacks_add_crash(struct stacks *crashes, struct stacks *crash);

/* A list of only the process at `index`, or of none if there is no such process. It must not be dropped. */
struct stacks stacks_view(const struct stacks *stacks, size_t index);

const struct stack *stack_of_main_thread(const struct stack_list *list);
bool stacks_are_alike(const struct stack *a, const struct stack *b);

/* location.c */

/* "FUNCTION (LIBRARY)" of the innermost frame outside the system and Python, or NULL. The caller frees these. */
char *location_of_crash(const struct stacks *crash);

/* The same if it waits in a library or the kernel. Otherwise it is its innermost Python function, or its program. */
char *location_of_process(const struct process_stacks *process);

/* Recognises the pool workers, trackers and lasting ranks of Python and PyTorch while they have nothing to do. */
bool process_is_idle(const struct process_stacks *process);

/* Whether it is in a collective, a barrier or a store of torch.distributed. */
bool process_waits_for_ranks(const struct process_stacks *process);

/*
 * Prefers a process that waits in the kernel, then one in a library, and takes an idle helper last. Among equals it
 * takes the deepest in the tree. Returns NULL if there is no process.
 */
const struct process_stacks *deepest_waiting(const struct stacks *stacks);

/* Whether it has moved between two samples. For a busy process, another line of Python is enough. */
bool process_has_moved(const struct process_stacks *before, const struct process_stacks *after, bool is_busy);
