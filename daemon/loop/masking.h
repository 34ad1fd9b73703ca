/*
 * masking.h - the secrets of every run that the daemon knows, and all that looks like one, kept out of what leaves it.
 *
 * Only the loop learns. Any thread may mask.
 */
#pragma once

#include "common/json.h"

/* The secrets of one environment get different masks, so that two ids which hold them stay two. */
void masking_learn(const struct strv *secrets);
void masking_learn_from(const struct strv *env);

/* From the environment and the options of a request, or from the options of a run. */
void masking_learn_from_params(const cJSON *params);
void masking_close(void);

/* All that is known, for a helper process, which imports it and then masks exactly as the daemon would. */
cJSON *masking_export(void);
void masking_import(const cJSON *known);

void mask_text(struct buf *text);

/* The same, but all secrets that are found only by their look get the same mask. */
void mask_text_to_store(struct buf *text);

/* The caller frees it. */
char *masked_copy(const char *text);

/* Masks within the strings of any number of JSON values, which stay valid. */
void mask_json(struct buf *json);
