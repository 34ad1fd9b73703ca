/* outline.h - what a report says, as the blocks of blocks.h. It is made from the model alone. */
#pragma once

#include "daemon/report/blocks.h"

/* Appends the report of one campaign. `is_part` is true in a document of several campaigns. */
void outline_add_campaign(cJSON *blocks, const cJSON *model, bool is_part);

/* Appends only the beginning of that: the title, what is new, what to do, and the totals. */
void outline_add_opening(cJSON *blocks, const cJSON *model, bool is_part);

/* Returns the table that opens a document of several campaigns, or no blocks if there is only one. */
cJSON *outline_of_several(const cJSON *models);

/* These are in outline_news.c and outline_changes.c. */
void outline_add_news(cJSON *blocks, const cJSON *model);
void outline_add_changes(cJSON *blocks, const cJSON *model);

/* These are in outline_clusters.c. */
void outline_add_notes(cJSON *blocks, const cJSON *notes);
void outline_add_clusters(cJSON *blocks, const cJSON *model);

/* These are in outline_culprits.c. The first takes the `culprits` of a cluster. */
void outline_add_cluster_culprits(cJSON *blocks, const cJSON *culprits);
void outline_add_culprits(cJSON *blocks, const cJSON *model);

/* These are in outline_runs.c. The overview is one line on a run, for the top of the report. */
void outline_add_run_overview(cJSON *blocks, const cJSON *run, bool omits_counts);
void outline_add_runs(cJSON *blocks, const cJSON *model);

/* Whether the report's totals are those of its only run, whose counts then need no repeating. */
bool outline_has_one_result(const cJSON *model);

/* Says in one line how the run's settings differed from those of run 1. The caller frees it. */
char *differences_in_words(const cJSON *run);
