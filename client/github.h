/* github.h - how a job's result is shown on GitHub Actions: as annotations, and in the step's summary. */
#pragma once

#include "client/cluster.h"

/* The first clusters that are shown with their tracebacks. A step keeps ten errors and ten warnings. */
enum { GITHUB_MOST_DETAILED = 20 };

/* Prints an annotation for each cluster that the baseline does not know, and for what else has failed the job. */
void github_annotate(FILE *out, const cJSON *status, const struct clusters *clusters);

/* Appends to the summary in that file as much as GitHub accepts. A file that cannot be written only gets a warning. */
void github_summarise(const char *path, const cJSON *status, const struct clusters *clusters);
