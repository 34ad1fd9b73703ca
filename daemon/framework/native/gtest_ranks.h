/*
 * gtest_ranks.h - starts a GoogleTest program, and merges the events of its processes into one sequence.
 *
 * A wrapper such as mpiexec starts several processes, the ranks, and each streams its own events. At the start of a
 * test, and at the start or end of a suite, a rank is held until all have come there, and the caller gets that event
 * once. Assertions and ends of tests are passed on from each rank as they come.
 */
#pragma once

#include "daemon/framework/native/child.h"
#include "daemon/framework/native/gtest_stream.h"

enum gtest_event_type {
	GTEST_NO_EVENT,
	GTEST_FLAGS,
	GTEST_PART,
	GTEST_TEST_END,
	/* Ranks wait for each other at the events below. */
	GTEST_ITERATION_START,
	GTEST_SUITE_START,
	GTEST_TEST_START,
	GTEST_SUITE_END,
	GTEST_PROGRAM_END,
};

struct gtest_event {
	enum gtest_event_type type;
	const char *line;
	bool is_gated;       /* the gate holds the program until the next call of ranks_next() */
	bool is_in_test;     /* for a part: its rank has begun a test and not ended it */
	bool is_out_of_step; /* for a part: its rank runs other tests than the first rank, or came late */
	enum part_kind kind; /* for a part: its kind, if the gate could tell */
};

struct ranks {
	struct child child;
	struct buf printed; /* its latest output, which the caller may empty */
	bool keeps_all_output;
	bool has_connected; /* a process has connected, so it has initialised GoogleTest */
	int listener;
	struct rank *list;
	long expected;     /* how many ranks the MPI launcher starts on this host */
	double grace_ends; /* for ranks to connect, or for a launcher to exit after losing one */
	bool is_under_way; /* the tests have begun, so a rank that connects now is late */
	bool has_lost_one; /* a rank ended before its tests did */
	bool is_over;      /* the program has exited, and all its events have been given */
	bool must_release; /* the ranks are held at the event that was given last */
	char *line;        /* the text of that event */
};

/* Changes the command so that the program streams its events to us, and starts it. */
void ranks_start(struct ranks *ranks, struct program *command);

/*
 * Lets the program go on, and returns its next event. The type is GTEST_NO_EVENT if mono_now() has reached `deadline`,
 * `other_fd` (which may be -1) is readable, the worker has just interrupted, or the program `is_over`.
 */
struct gtest_event ranks_next(struct ranks *ranks, double deadline, int other_fd);

/* Passes the worker's SIGINT on to a program that has made a process group of its own. */
void ranks_forward_sigint(const struct ranks *ranks);

/* Sends SIGINT to the program and to the processes in its group, as a terminal would. */
void ranks_interrupt(const struct ranks *ranks);

/* Waits that long for the program to exit, without letting it past its last event, and then kills it. */
void ranks_end(struct ranks *ranks, double seconds);

void ranks_drop(struct ranks *ranks);
