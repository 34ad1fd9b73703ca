/* record.h - what people add to a campaign's record: corrections, invalidations and notes. Nothing is erased. */
#pragma once

#include "daemon/store/store.h"
#include "proto/outcome.h"

void store_correct(struct store *store, long campaign, long node, enum outcome outcome, const char *reason, double now);
cJSON *store_corrections(struct store *store, long campaign);

/* Also rebuilds the latest view. */
void store_invalidate(struct store *store, struct scope run, const char *reason);

/* `note` may have a node, a signature, an owner, a link and a text. */
void store_add_note(struct store *store, long campaign, const cJSON *note, double now);

/* The campaign's own notes, and those on signatures from any campaign. */
cJSON *store_notes(struct store *store, long campaign);
