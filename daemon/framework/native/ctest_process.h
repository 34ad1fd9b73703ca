/* ctest_process.h - starts one ctest with the gate loaded, and turns what it does into a series of events. */
#pragma once

#include "daemon/framework/native/child.h"

enum ctest_event {
	CTEST_NOTHING, /* the time is over, or a signal has come */
	CTEST_PRINTED, /* it printed `message` */
	CTEST_STARTS,  /* process `pid` is about to become `program`, and waits for the next ctest_next() */
	CTEST_KILLS,   /* it is about to signal `pid`, and waits likewise */
	CTEST_REAPED,  /* `pid` has ended with the wait status `status` */
	CTEST_ENDED,   /* ctest itself has ended with `child.status` */
};

struct ctest_process {
	/* The latest event. */
	char *message;
	struct program program;
	pid_t pid;
	int status;
	bool is_custom_command; /* the program is one of CTestCustom.cmake's */

	/* After CTEST_STARTS, the caller may set this to make the process exit with status 0 instead. */
	bool skips;

	bool has_gate;    /* a NUL in its output has shown that it loaded the gate */
	bool only_lists;  /* the caller sets this so that the logs of the last real run stay in place */
	char *junit_path; /* where it tried to write JUnit XML, which the daemon writes instead */

	struct child child;
	int library, selection, questions[2], answers[2];
	struct buf question, assignments;
	size_t taken, searched; /* offsets in `child.output` */
	bool owes_answer, expects_custom_command;
};

/*
 * Starts `command` with the gate, and with `options` added if that is not NULL. If `numbers` is not NULL, as in ",3,7",
 * only the tests with these numbers run, and the fixtures that ctest adds for them.
 */
void ctest_start(struct ctest_process *process, const struct program *command, char *const *options,
		 const char *numbers);

/* The options that keep ctest from adding fixtures. */
#define WITHOUT_FIXTURES ((char *[]){ "--fixture-exclude-any", ".", NULL })

enum ctest_event ctest_next(struct ctest_process *process, double seconds);

/* After CTEST_STARTS, this makes the program load the crash catcher. */
void ctest_add_catcher(struct ctest_process *process);

/* Returns 3 for " Start 3: NAME\n", and 0 for other messages. `name` may be NULL; the caller frees `*name`. */
long ctest_number_of_start(const char *message, char **name);

/* Kills ctest and its running test, if they have not ended. */
void ctest_process_drop(struct ctest_process *process);
