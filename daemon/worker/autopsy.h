/* autopsy.h - at a deadline: samples a tree's stacks until it is clear whether it is stuck, spinning or slow. */
#pragma once

#include "daemon/worker/tree.h"

enum condition { CONDITION_STUCK, CONDITION_SPINNING, CONDITION_SLOW };

struct autopsy {
	struct tree *tree;
	uv_timer_t *timer;
	uv_timer_cb on_timer; /* calls autopsy_step */
	void (*done)(struct autopsy *autopsy);
	bool was_printing, is_busy;
	enum condition condition;
	struct stacks stacks; /* the first sample */
	struct process_list before;
	const struct process_stacks *focus; /* the busiest process, or else the deepest that waits */
	int samples;
};

/* The caller sets `was_printing` and what comes before it. */
void autopsy_begin(struct autopsy *autopsy);
void autopsy_step(struct autopsy *autopsy);

/* A line that begins "Stuck in", "Spinning in" or "Slow"; nothing if no place is known. */
void autopsy_print_finding(const struct autopsy *autopsy, struct buf *out);
void autopsy_drop(struct autopsy *autopsy);
