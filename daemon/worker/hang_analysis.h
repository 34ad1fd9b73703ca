/* hang_analysis.h - at a deadline: samples a tree's stacks until it is clear whether it is stuck, spinning or slow. */
#pragma once

#include "daemon/worker/tree.h"

enum condition { CONDITION_STUCK, CONDITION_SPINNING, CONDITION_SLOW };

struct hang_analysis {
	struct tree *tree;
	uv_timer_t *timer;
	uv_timer_cb on_timer; /* calls hang_analysis_step */
	void (*done)(struct hang_analysis *hang_analysis);
	bool was_printing, is_busy;
	enum condition condition;
	struct stacks stacks; /* the first sample */
	struct process_list before;
	const struct process_stacks *focus; /* the busiest process, or else the deepest that waits */
	int samples;
};

/* The caller sets `was_printing` and what comes before it. */
void hang_analysis_begin(struct hang_analysis *hang_analysis);
void hang_analysis_step(struct hang_analysis *hang_analysis);

/* A line that begins "Stuck in", "Spinning in" or "Slow"; nothing if no place is known. */
void hang_analysis_print_finding(const struct hang_analysis *hang_analysis, struct buf *out);
void hang_analysis_drop(struct hang_analysis *hang_analysis);
