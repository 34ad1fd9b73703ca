/*
 * masking.h - masks secrets in all that leaves the daemon: those of every known run, and any text that looks like one.
 *
 * Only the loop's thread may add secrets. Any thread may mask.
 */
#pragma once

#include "common/json.h"

/* Each secret of one environment gets its own mask, so that test ids which differ only in a secret stay distinct. */
void masking_learn(const struct strv *secrets);
void masking_learn_from(const struct strv *env);

/* Learns the secrets in the environment and the options of a request, or in a run's options. */
void masking_learn_from_params(const cJSON *params);
void masking_close(void);

/* Exports the known secrets for a helper process, which imports them and then masks exactly as the daemon would. */
cJSON *masking_export(void);
void masking_import(const cJSON *known);

void mask_text(struct buf *text);

/* Like mask_text, but all secrets that are recognised only by their shape get the same mask. */
void mask_text_to_store(struct buf *text);

/* Returns a masked copy, which the caller frees. */
char *masked_copy(const char *text);

/* Masks within the strings of any number of JSON values, which stay valid. */
void mask_json(struct buf *json);
