/* requested.h - the report files that a project asks its own runner for, written for the whole campaign. */
#pragma once

#include "daemon/report/output_stream.h"
#include "daemon/store/results.h"

/* Each runner lays out its files, and spells its tests, in its own way. */
enum runner { RUNNER_PYTEST, RUNNER_GTEST, RUNNER_CTEST };

/* The format of a file that a pytest plugin writes itself, such as that of --html. We can only remove it. */
#define FORMAT_OF_PLUGIN "plugin"

struct requested_report {
	struct store *store;
	long campaign;
	enum runner runner;
	const cJSON *request;   /* It has `format` and perhaps `suite`, and for pytest also `name` and `prefix`. */
	const char *records;    /* The folder in which pytest's processes left the properties of their tests. */
	const char *unfinished; /* Why the run ended early, or NULL if it completed. */
	double started;
};

void requested_junit(const struct requested_report *report, struct output_stream *out);
void requested_gtest_json(const struct requested_report *report, struct output_stream *out);
