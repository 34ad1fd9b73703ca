/* inspect_slot.h - asking a slot's worker for the output or the stacks of what it is running. */
#pragma once

#include "daemon/engine/slot.h"

struct inspection {
	struct inspection *next;
	long number;
	double deadline;
	char *slot, *host, *file, *nodeid; /* what the answer is about */
	struct message *answer;            /* NULL until it has come */
};

/* Asks for stacks, or else for output. With the `cursor` of an earlier answer, it gets only the output since. */
struct inspection *inspection_ask(const struct slot *slot, bool stacks, const char *cursor);
void inspection_take_answer(const struct slot *slot, const struct message *inspected);

/* Whether the answer has come, or the time for it has run out, as when the worker has died. */
bool inspection_is_over(const struct inspection *inspection);
void inspection_free(struct inspection *inspection);
