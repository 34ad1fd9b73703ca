/* report.h - a campaign's report. One model, and one renderer for each format. All of it runs off the loop. */
#pragma once

#include "daemon/report/output_stream.h"
#include "daemon/triage/signature.h"

struct report_source {
	struct store *store;
	struct scope scope, baseline; /* campaign 0 if there is no baseline */
	const cJSON *status;
	struct signer *signer, *skip_rules; /* the second may be NULL */
};

/* The model is also the JSON format. */
cJSON *report_model(const struct report_source *source);

/* runs.c: the model's part on each run. */
cJSON *report_runs(const struct report_source *source);

/* The source for one of request_statuses. */
struct report_source report_source_for(struct report_source common, const cJSON *status);

/* One document for each of these campaigns together. */
cJSON *report_outline(struct report_source common, const cJSON *statuses);
void report_html(struct report_source common, const cJSON *statuses, struct buf *out);

/* A page of nothing but these blocks. */
void html_of_outline(const cJSON *outline, struct buf *out);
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

/* A percentage with two decimals. */
double share_of(double part, double whole);

/* The `set` command that gave these options. The caller frees it. */
char *spec_set_line(long campaign, const cJSON *options);
