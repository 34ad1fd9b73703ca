/* annotations.h - what people add to a campaign's record: corrections, invalidations and notes. */
#pragma once

#include "daemon/store/store.h"
#include "proto/outcome.h"

void store_correct(struct store *store, long campaign, long node, enum outcome outcome, const char *reason, double now);
cJSON *store_corrections(struct store *store, long campaign);

/* What these two store shows in the latest view only after that is rebuilt. */
void store_add_correction(struct store *store, long campaign, long node, const char *was, enum outcome outcome,
			  const char *reason, double time);
void store_mark_invalid(struct store *store, struct scope run, const char *reason);

/* Puts a stored correction into the latest view. */
void store_apply_correction(struct store *store, long correction);

/* `note` may have a run, node, signature, owner, link, confidence and text, and may be `coarse`. Returns its id. */
long store_add_note(struct store *store, long campaign, const cJSON *note, double now);

/* These return whether the campaign has that note. Only its owner, link, confidence and text can change. */
bool store_change_note(struct store *store, long campaign, long id, const cJSON *note);
bool store_remove_note(struct store *store, long campaign, long id);

/* Returns the campaign's own notes, and those on signatures from any campaign. */
cJSON *store_notes(struct store *store, long campaign);
