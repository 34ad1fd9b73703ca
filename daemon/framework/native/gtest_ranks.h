/*
 * gtest_ranks.h - one start of a GoogleTest program, heard as one sequence of events.
 *
 * Behind a wrapper such as mpiexec there are several processes, the ranks, and each streams its own events. A rank is
 * held where a suite or a test begins or ends until all have come there, and that event is then given once. What ranks
 * assert, and how each ends a test, is given as it comes.
 */
#pragma once

#include "daemon/framework/native/child.h"
#include "daemon/framework/native/gtest_stream.h"

enum gtest_event_type {
	GTEST_NO_EVENT,
	GTEST_FLAGS,
	GTEST_PART,
	GTEST_TEST_END,
	/* Ranks wait for each other at the rest. */
	GTEST_ITERATION_START,
	GTEST_SUITE_START,
	GTEST_TEST_START,
	GTEST_SUITE_END,
	GTEST_PROGRAM_END,
};

struct gtest_event {
	enum gtest_event_type type;
	const char *line;
	bool is_gated;       /* the program waits until the next event is asked for, or the time for one is over */
	bool is_in_test;     /* of a part: its rank has begun a test and not ended it */
	bool is_out_of_step; /* of a part: its rank runs other tests than the first, or came late */
	enum part_kind kind; /* of a part, as far as the gate could tell */
};

struct ranks {
	struct child child;
	struct buf printed; /* its latest output, which the caller may empty */
	bool keeps_all_output;
	bool has_had_caller; /* GoogleTest has been initialised in it */
	int listener;
	struct rank *list;
	long expected;        /* as many as the MPI launcher says that it starts on this host */
	double patience_ends; /* for ranks that have yet to come, or for a launcher that has lost one */
	bool is_under_way;    /* a rank that comes now is late */
	bool has_lost_one;    /* a rank ended before its tests did */
	bool is_over;         /* the program has exited, and all its events have been given */
	bool must_release;    /* the ranks are held at the event that was given last */
	char *line;           /* of that event */
};

/* Adds what makes the program stream to us, and starts it. */
void ranks_start(struct ranks *ranks, struct program *command, const cJSON *job);

/*
 * Lets the program go on, and returns its next event. That is GTEST_NO_EVENT when `deadline` has come on the monotonic
 * clock, when `other_fd`, which may be -1, can be read, when the worker has just interrupted, and once it `is_over`.
 */
struct gtest_event ranks_next(struct ranks *ranks, double deadline, int other_fd);

/* Passes the worker's SIGINT on to a program that has made a process group of its own. */
void ranks_pass_sigint_on(const struct ranks *ranks);

/* Sends SIGINT to the program and to the processes in its group, as a terminal would. */
void ranks_interrupt(const struct ranks *ranks);

/* Waits that long for the program to exit, without letting it past its last event, and then kills it. */
void ranks_end(struct ranks *ranks, double seconds);

/* As child_last_words(). */
char *ranks_last_words(const struct ranks *ranks);
void ranks_drop(struct ranks *ranks);
