/* clusters.h - the casebook with which a diagnosis begins. */
#pragma once

#include "daemon/intake/submission.h"

/* Finds the clusters, and makes the lead of each a node of the run. */
int clusters_choose(struct submission *submission, struct store *reader, struct err *e);

/* Gives each case its changes, once the run's environment is known. */
int clusters_add_changes(struct submission *submission, struct store *reader, struct err *e);
