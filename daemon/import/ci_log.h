/* ci_log.h - gets back what a program printed from the log that a CI system made of it. */
#pragma once

#include "common/buf.h"

/* Jobs that run side by side share a log, and each of their lines begins with the job's name. */
struct ci_log {
	struct ci_job {
		char *name; /* NULL for the lines that have none */
		struct buf text;
	} * jobs;
	size_t job_count;
};

/* Removes colour codes, and the other sequences that a terminal or a CI system's viewer does not show. */
void ci_strip_escapes(struct buf *text);

/* Splits text that has been through text_decode into jobs, and frees it. */
void ci_log_read(struct ci_log *log, struct buf *text);
void ci_log_drop(struct ci_log *log);
