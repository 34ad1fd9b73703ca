/* clusters.h - the state with which a diagnosis begins: failures in clusters by signature, and what to try on each. */
#pragma once

#include "daemon/intake/submission.h"

/* Finds the clusters. The quickest test of each is its lead, on which trials are run, and becomes a test of the run. */
int clusters_choose(struct submission *submission, struct store *reader, struct err *e);

/* Gives each cluster the changes to try, the likeliest first. The run's environment must be known by now. */
int clusters_add_changes(struct submission *submission, struct store *reader, struct err *e);
