/* output_stream.h - where a long answer is written, so that only a piece of it is ever in memory. */
#pragma once

#include "common/buf.h"

struct output_stream {
	struct buf text;
	void (*drain)(struct output_stream *output_stream);
};

/* Passes the text on once there is enough. Call it only between records, so that no string is cut in two. */
static inline void output_stream_flush_if_full(struct output_stream *output_stream)
{
	if (output_stream->text.len > 256 << 10)
		output_stream->drain(output_stream);
}
