/* report.h - a campaign's report. One model, and one renderer for each format. All of it runs off the loop. */
#pragma once

#include "daemon/triage/signature.h"

struct report_source {
	struct store *store;
	struct scope scope, baseline; /* campaign 0 if there is no baseline */
	const cJSON *status;
	struct signer *signer;
};

/* The model is also the JSON format. */
cJSON *report_model(const struct report_source *source);

/* runs.c: the model's part on each run. */
cJSON *report_runs(const struct report_source *source);

void report_markdown(const struct report_source *source, struct buf *out);
void report_html(const struct report_source *source, struct buf *out);
void report_junit(const struct report_source *source, struct buf *out);
void report_csv(const struct report_source *source, struct buf *out);

/* export.c: the manifest and the journals, as JSON Lines. */
void export_journals(struct store *store, struct scope scope, struct buf *out);

/* spec.c: a run's options as a file for --spec, and as the command line that repeats it. The caller frees both. */
cJSON *spec_of_options(const cJSON *options);
char *spec_command_line(const cJSON *run, const cJSON *first_options);

/* The first and last run that a scope covers. */
void scope_runs(struct store *store, struct scope scope, int *first, int *last);

/* A percentage with two decimals. */
double share_of(double part, double whole);

/* The `set` command that gave these options. The caller frees it. */
char *spec_set_line(long campaign, const cJSON *options);
