/*
 * presumed_reports.h - the report files of a run that ended before its runner could be asked for them.
 *
 * Discovery normally tells which files the project wants. A run that is cancelled in the queue, or whose runner does
 * not start, must still not leave an earlier run's files behind, so here the runner's options are read without its
 * help.
 */
#pragma once

#include "common/json.h"
#include "common/strv.h"
#include "daemon/report/requested.h"

struct command_of_runner {
	enum runner runner;
	const char *dir;
	const cJSON *arguments;
	const struct strv *env;
};

/* A list like the `reports` among the requests of a discovery. It reads the project's files, so it may block. */
cJSON *presume_reports(struct command_of_runner command);
