/* result_files.h - the files that `run` writes for --junit and --export. */
#pragma once

#include "client/args.h"

enum result_kind { RESULT_JUNIT, RESULT_EXPORT, RESULT_KIND_COUNT };

struct result_file {
	char *path;     /* It is NULL if the file is not wanted. */
	bool is_stream; /* It is a pipe or a device, which cannot be replaced or written twice. */
	bool is_input;  /* Another option names it, so the run has yet to read it. */
};

struct result_files {
	struct result_file of_kind[RESULT_KIND_COUNT];
};

bool result_files_are_wanted(const struct invocation *call);

/* Creates their folders, and fails if one of them could not be written. It changes no file. */
int result_files_prepare(struct result_files *files, const struct invocation *call, struct err *e);
void result_files_drop(struct result_files *files);

/* Makes sure that an earlier job's results are not taken for ours, even if this process is killed. */
int result_files_reset(const struct result_files *files, struct err *e);

/* Writes as many as it can. With `is_update` it has written them before, and so leaves the streams out. */
int result_files_write(const struct result_files *files, const char *campaign, bool is_update, struct err *e);
