/* check.h - checks the health of an allocation's GPUs, with commands that one of its workers runs one by one. */
#pragma once

#include "daemon/engine/slot_context.h"

enum check_progress { CHECK_GOES_ON, CHECK_CANCELLED, CHECK_PASSED, CHECK_FAILED };

struct check_result {
	enum check_progress progress;
	device_set failed_gpu; /* all that failed; empty on a cluster */
	double began;
	char problem[500]; /* of the first */
};

struct check {
	struct slot_context *runner; /* NULL while none is under way */
	struct check_step *steps;
	size_t step_count, step;
	struct check_result result; /* what the steps so far have found */
	bool is_cancelled;
	bool adds_tensors; /* The next check also has the tests' own library compute on the GPU. */
};

bool check_can_add_tensors(const struct run *run);
void check_begin(struct check *check, struct slot_context *runner);

/* Takes the worker's message that a command has ended, and starts the next one if the check goes on. */
struct check_result check_handle_result(struct check *check, const struct message *done);
void check_cancel(struct check *check);

/* Whether a GPU has failed in the check that is under way, which goes on to the job's other GPUs. */
static inline bool check_is_failing(const struct check *check)
{
	return check->runner && check->result.failed_gpu;
}

/* Forgets a check whose worker is gone. */
void check_clear(struct check *check);
