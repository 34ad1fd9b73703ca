/* clues.h - finding, in the texts of an attempt, what tells one cause from another. The caller frees each, or gets
 * NULL. */
#pragma once

/* Holds compiled patterns, so it belongs to one thread. */
struct clues;

struct clues *clues_new(void);
void clues_free(struct clues *clues);

struct exception {
	char *text;   /* from its first line on */
	char *frames; /* the traceback that leads to it */
};

/* The one that begins with `line`. */
struct exception exception_in(const char *message, const char *traceback, const char *line);
void exception_drop(struct exception *exception);

/* The exception of a rank or a worker, whose traceback is quoted in a message. Its text is NULL if there is none. */
struct exception clue_of_wrapped(struct clues *clues, const char *message, const char *traceback);

/* What to add to the normalised `line`: " in FUNCTION" if it says too little, or how far off a mismatch was. */
char *clue_of_assertion(struct clues *clues, const char *line, const struct exception *exception, const char *nodeid);

/* These two read the worker's finding, which comes before its stacks. The second gives a whole signature. */
char *clue_of_crash(struct clues *clues, const char *traceback);
char *clue_of_timeout(struct clues *clues, const char *traceback);

/* The last words. */
char *clue_of_abort(struct clues *clues, const char *output);
