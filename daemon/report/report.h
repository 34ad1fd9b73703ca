/*
 * report.h - a campaign's report: one model, and one renderer for each format.
 *
 * These functions read every result of a campaign, so none may run on the daemon's loop.
 */
#pragma once

#include "daemon/report/output_stream.h"
#include "daemon/triage/signature.h"

struct baseline_file;

struct report_source {
	struct store *store;
	struct scope scope, baseline;              /* The baseline's campaign is 0 if there is none. */
	const struct baseline_file *baseline_file; /* It takes the place of `baseline` unless it is NULL. */
	const cJSON *status;
	struct signer *signer, *skip_rules; /* `skip_rules` may be NULL. */
};

/* Returns `common` with the scope and status of one of the campaigns in a request. */
struct report_source report_source_for(struct report_source common, const cJSON *status);

/* The model is also what `report --format json` prints. report_runs, in model_runs.c, makes its `runs`. */
cJSON *report_model(const struct report_source *source);
cJSON *report_runs(const struct report_source *source);

/* These two make one document for all the campaigns in `statuses`. */
cJSON *report_outline(struct report_source common, const cJSON *statuses);
void report_html(struct report_source common, const cJSON *statuses, struct buf *out);

/* Writes the page of `compare --parity`. This and report_html mask the secrets themselves, before they compress. */
void parity_html(const cJSON *parity, struct buf *out);

void report_junit(const struct report_source *source, struct output_stream *out);
void report_csv(const struct report_source *source, struct output_stream *out);
void csv_add_cell(struct buf *out, const char *text, char separator);

/* export.c: the manifest and the journals, as JSON Lines. */
void export_journals(struct store *store, struct scope scope, struct output_stream *out);

/* spec.c: a run's options as a file for --spec, and as the command line that repeats it. The caller frees both. */
cJSON *spec_of_options(const cJSON *options);
char *spec_command_line(const cJSON *run, const cJSON *first_options);

/* The first and last run that a scope covers. */
void scope_runs(struct store *store, struct scope scope, int *first, int *last);

/* The `set` command that gave these options. The caller frees it. */
char *spec_set_line(long campaign, const cJSON *options);

/* The run whose settings stand for a scope. For the latest view that is run 1. */
static inline struct scope settings_run_of(struct scope scope)
{
	return (struct scope){ .campaign = scope.campaign, .run = scope.run ? scope.run : 1 };
}

/* Gives a percentage with two decimals. */
static inline double share_of(double part, double whole)
{
	return whole > 0 ? round(10000 * part / whole) / 100 : 0;
}
