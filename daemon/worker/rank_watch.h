/*
 * rank_watch.h - the ranks that one execution of a test has in processes of their own, and what became of them.
 *
 * The plugin (ranks.py) says which processes they are and which have crashed, and the keeper takes their stacks.
 */
#pragma once

#include "daemon/stacks/odd_ranks.h"
#include "proto/message.h"

struct rank_watch {
	LIST_OF(struct rank) members; /* in the order of their numbers */
	struct stacks crashes;        /* in the order in which they happened */
	bool test_sees_crashes;       /* It learns of every crash, so if it passes, it has expected them. */
	bool has_hung;                /* PyTorch has given up on them, after `hung_after` seconds. */
	double hung_after;
};

/* Takes the list of a `ranks` event in place of the present one. */
void rank_watch_update(struct rank_watch *ranks, const cJSON *event);
void rank_watch_drop(struct rank_watch *ranks);

/* Marks the processes that are ranks, so that their stacks are printed with their numbers. */
void rank_watch_label(const struct rank_watch *ranks, struct stacks *stacks);

/* Takes the crashes of ranks out of `crashes`. */
void rank_watch_take_crashes(struct rank_watch *ranks, struct stacks *crashes);

/* The limit that the test has run into: PyTorch's if that has given up on the ranks, or else `ours`. */
static inline double rank_watch_limit(const struct rank_watch *ranks, double ours)
{
	return ranks->has_hung ? ranks->hung_after : ours;
}

/* Adds a line that begins "The ranks differ", or nothing if they are all in one place. */
void rank_watch_print_odd(struct buf *out, const struct rank_watch *ranks, const struct stacks *stacks,
			  struct rank_activity activity);

/* Returns NULL if none has crashed. The other ranks' crashes may be mere results of this one. */
const struct rank *rank_watch_first_crashed(const struct rank_watch *ranks);

/* Whether that crash, and not an exception of another rank or of the test, is why the test has not passed. */
bool rank_watch_crash_explains(const struct rank_watch *ranks, const struct rank *first,
			       const struct observation *seen);

/* These return the attempt's message, and the stacks for its traceback. The caller frees them. */
char *rank_watch_describe_crash(const struct rank_watch *ranks, const struct rank *first);
char *rank_watch_print_crashes(const struct rank_watch *ranks, const struct rank *first);
