/*
 * library_logs.h - what the GPU libraries have logged in one test process and its children.
 *
 * Secrets are masked in all texts. Paths of the machine are not.
 */
#pragma once

#include "proto/codec.h"

struct logged_call {
	char *line;   /* A command that replays the call, without a folder: "hipblaslt-bench -m 405 ...". */
	long count;   /* How often it was logged. */
	bool is_last; /* It was the library's last call before the test ended. */
};

struct library_log {
	char *library;                     /* "hipBLASLt", "rocBLAS" or "MIOpen" */
	char *tool;                        /* "hipblaslt-bench", "rocblas-bench" or "MIOpenDriver" */
	LIST_OF(struct logged_call) calls; /* Each line once, in the order in which they first came. */
	long omitted;                      /* The number of calls for whose lines there was no room. */
};

struct reproducer {
	char *name; /* "triton/NAME" or "inductor/NAME", where NAME is safe as a file's name. */
	char *text; /* NULL if the file was too large. */
};

struct library_logs {
	LIST_OF(struct library_log) libraries; /* Only those that have logged a call. */
	LIST_OF(struct reproducer) reproducers;
};

/* The document in which a trial's logs are stored. */
#define LOGS_DOCUMENT "library_logs"

extern const struct field LIBRARY_LOGS_FIELDS[];
void library_logs_drop(struct library_logs *logs);
