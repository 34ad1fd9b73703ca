/* check.h - the check of a holding's GPUs: a list of commands that one of its workers runs one by one. */
#pragma once

#include "daemon/engine/slot_context.h"

struct check {
	struct slot_context *runner; /* NULL while none is under way */
	struct check_step *steps;
	size_t step_count, step;
	double began;
	bool is_cancelled;
	bool adds_tensors; /* the next one also asks the tests' own library */
};

enum check_progress { CHECK_GOES_ON, CHECK_CANCELLED, CHECK_PASSED, CHECK_FAILED };

struct check_result {
	enum check_progress progress;
	device_set sick;
	double began;
	char problem[500];
};

bool check_can_add_tensors(const struct run *run);
void check_begin(struct check *check, struct slot_context *runner);
struct check_result check_hear(struct check *check, const struct message *done);
void check_cancel(struct check *check);
void check_forget(struct check *check);
