/* waived.h - failures that will not be retried, and wait until a sample of them has failed in a fresh process too. */
#pragma once

#include "daemon/engine/verdict.h"

/* An attempt on a device that is well. Returns whether it is kept; if not, the report says what it is spared. */
bool waived_keep(struct ended_attempt *report);

/* Chooses the samples of batches that are over, and judges what the samples stood for. */
void waived_advance(struct run *run, bool (*batch_is_running)(const struct run *run, long batch));

/* Their attempts stay unsettled in the store, so the nodes run again. */
void waived_drop(struct run *run);
