/*
 * ctest_gate.h - the gate, a small library preloaded into ctest alone, by which the driver follows and pauses it.
 *
 * ctest has no way to wait between two tests, and kills a hung test before its stacks can be taken. So the gate asks
 * the driver before ctest starts or kills a process, and waits for the answer. ctest's monotonic clock stands still
 * meanwhile, so that the wait is not taken from a test's time.
 *
 * The gate also writes a NUL after each message that ctest prints. ctest passes on no NUL from a test, so no test's
 * output or name can be mistaken for one of ctest's own messages.
 */
#pragma once

#include <stddef.h>

/* Its value is the driver's pid and its descriptors of the pipes for questions and answers. */
#define CTEST_GATE_VARIABLE "CAMPAIGN_CTEST_GATE"

enum gate_topic {
	GATE_EXEC,   /* process `pid` is about to become a program: `number` arguments follow, then its environment */
	GATE_KILL,   /* ctest is about to signal `pid` */
	GATE_EXITED, /* `pid` has ended, and `number` is its wait status */
	GATE_RENAME, /* ctest is about to put a finished file in its place: `number` is 2, and both paths follow */
};

/* `length` bytes of NUL-terminated strings follow each of these two. */
struct gate_question {
	enum gate_topic topic;
	int pid, number;
	size_t length;
};

/*
 * The strings are assignments to add to the program's environment. If `omits` is set, the process exits with status 0
 * instead of becoming the program, or the file is removed instead of renamed.
 */
struct gate_answer {
	size_t skips, length;
};
