/* inspect_slot.h - asking a slot's worker for the output or the stacks of what it is running. */
#pragma once

#include "daemon/engine/slot.h"

struct inspection {
	struct inspection *next;
	long number;
	double deadline;
	bool is_answered;
	cJSON *answer; /* slot, host, file and nodeid; once answered also text, and for output earlier and cursor */
};

/* `cursor` may be NULL. */
struct inspection *inspection_ask(const struct slot *slot, bool stacks, const char *cursor);
void inspection_hear(const struct slot *slot, const struct message *seen);

/* Whether it is answered, or will not be: its worker may be gone. */
bool inspection_is_over(const struct inspection *inspection);
void inspection_free(struct inspection *inspection);
