/* outlet.h - where a long answer is written, so that only a piece of it is ever in memory. */
#pragma once

#include "common/buf.h"

struct outlet {
	struct buf text;
	void (*drain)(struct outlet *outlet);
};

/* Called between two records, since no string may be cut. */
static inline void outlet_pause(struct outlet *outlet)
{
	if (outlet->text.len > 256 << 10)
		outlet->drain(outlet);
}
