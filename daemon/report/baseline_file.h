/* baseline_file.h - a baseline that is a file: an export, or a list of the tests that are known to fail. */
#pragma once

#include "daemon/intake/skiplist.h"
#include "daemon/report/diff.h"

/* A zeroed one stands for no file. */
struct baseline_file {
	char *path;
	bool is_export;
	struct diff_side results; /* An export's. */
	cJSON *fingerprint;       /* That of an export's first run, or NULL. */
	struct skiplist list;
};

/* The second takes UTF-8 with \n line ends, and changes it. The caller drops `file`, also after a failure. */
int baseline_file_read(struct baseline_file *file, const char *path, struct err *e);
int baseline_file_parse(struct baseline_file *file, const char *path, char *text, struct err *e);
void baseline_file_drop(struct baseline_file *file);
