/* glance.h - asking a slot's worker for the output or the stacks of what it is running. */
#pragma once

#include "daemon/engine/slot.h"

struct glance {
	struct glance *next;
	long number;
	double deadline;
	bool is_answered;
	cJSON *answer; /* slot, host, file and nodeid; once answered also text, and for output earlier and cursor */
};

/* `cursor` may be NULL. */
struct glance *glance_ask(const struct slot *slot, bool stacks, const char *cursor);
void glance_hear(const struct slot *slot, const struct message *seen);

/* Whether it is answered, or will not be: its worker may be gone. */
bool glance_is_over(const struct glance *glance);
void glance_free(struct glance *glance);
