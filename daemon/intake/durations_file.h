/*
 * durations_file.h - reads the file of --durations: an export, PyTorch's test-times.json, or a JSON object that gives
 * the seconds of tests or files, as pytest-split's .test_durations does.
 */
#pragma once

#include "daemon/model/durations.h"

/* `env` chooses among the tables of test-times.json. The caller drops *durations whether or not this fails. */
int durations_read(const char *path, const struct strv *env, struct durations *durations, struct err *e);

/* The same for a file's text. `name` is the file's, for errors. */
int durations_parse(const char *text, const char *name, const struct strv *env, struct durations *durations,
		    struct err *e);
