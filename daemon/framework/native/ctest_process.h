/* ctest_process.h - one ctest with the gate in it, as a series of events. */
#pragma once

#include "daemon/framework/native/child.h"

enum ctest_event {
	CTEST_NOTHING, /* the time is over, or a signal has come */
	CTEST_SAID,    /* `message` */
	CTEST_STARTS,  /* `program`, as process `pid`; it is held until the next call of ctest_next() */
	CTEST_KILLS,   /* `pid`; likewise held */
	CTEST_REAPED,  /* `pid`, with the wait status `status` */
	CTEST_ENDED,   /* `child.status` */
};

struct ctest_process {
	/* The latest event. */
	char *message;
	struct program program;
	pid_t pid;
	int status;
	bool is_custom_command; /* the program is one of CTestCustom.cmake's */

	/* After CTEST_STARTS, the caller may set this to have the program exit with status 0 unrun. */
	bool omits;

	bool has_gate;    /* it has shown that it has loaded the gate */
	bool only_lists;  /* the caller sets this so that the logs of the last real run stay in place */
	char *junit_path; /* where it wanted to write JUnit XML, which it never does: that is the daemon's job */

	struct child child;
	int library, selection, questions[2], answers[2];
	struct buf question, assignments;
	size_t taken, searched; /* of `child.output` */
	bool owes_answer, expects_custom_command;
};

/*
 * Starts `command`, to which it adds the gate. If `numbers` is not NULL, only the tests with these numbers run, and
 * the fixtures that ctest adds for them; each number has a comma before it.
 */
void ctest_start(struct ctest_process *process, const struct program *command, const char *numbers);
enum ctest_event ctest_next(struct ctest_process *process, double seconds);

/* After CTEST_STARTS: the program loads the job's crash catcher. */
void ctest_add_catcher(struct ctest_process *process, const cJSON *job);

/* The 3 of the message "   Start 3: NAME\n", or 0 for any other. The caller frees `*name`, if it asks for that. */
long ctest_number_of_start(const char *message, char **name);

/* It kills a ctest that still runs, and the test that this is running. */
void ctest_process_drop(struct ctest_process *process);
