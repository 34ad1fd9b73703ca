/*
 * clues.h - finding what tells one cause of failure from another in the texts of an attempt.
 *
 * The caller frees each text that is returned. It is NULL if there is no such clue.
 */
#pragma once

#include "daemon/store/results.h"

/* It holds compiled patterns, so it belongs to one thread. */
struct clues;

struct clues *clues_new(void);
void clues_free(struct clues *clues);

struct exception {
	char *text;   /* The message, from its first line on. */
	char *frames; /* The traceback that leads to it. */
};

/* Returns the exception of a chain whose message begins with `line`. */
struct exception exception_in(const char *message, const char *traceback, const char *line);
void exception_drop(struct exception *exception);

/* Returns the exception of a rank or a subprocess, whose traceback is quoted in a message. Its text may be NULL. */
struct exception clue_of_wrapped(struct clues *clues, const char *message, const char *traceback);

/* Returns the first line of the exception that began the failure, or else that of its message. */
char *clue_of_root(struct clues *clues, const struct result_row *row);

/* Returns what to add to the normalised `line`: " in FUNCTION" if it says too little, or how far off a mismatch was. */
char *clue_of_assertion(struct clues *clues, const char *line, const struct exception *exception, const char *nodeid);

/* These return the function in which the process crashed, and the last thing that it printed before it aborted. */
char *clue_of_crash(struct clues *clues, const char *traceback);
char *clue_of_abort(struct clues *clues, const struct result_row *row);

/* These return a whole signature. The first uses the worker's analysis of the hang if any, or else the second. */
char *clue_of_timeout(struct clues *clues, const char *traceback);
char *clue_of_stack_dump(struct clues *clues, const char *traceback);
