/*
 * masking.h - the secrets of every environment that the daemon knows, kept out of all that leaves it.
 *
 * Only the loop learns. Any thread may mask.
 */
#pragma once

#include "common/json.h"

/* The secrets of one environment get different masks, so that two ids which hold them stay two. */
void masking_learn(const struct strv *secrets);
void masking_learn_from(const struct strv *env);
void masking_close(void);

/* All that is known, for a helper process, which imports it and then masks exactly as the daemon would. */
cJSON *masking_export(void);
void masking_import(const cJSON *known);

void mask_text(struct buf *text);

/* The caller frees it. */
char *masked_copy(const char *text);

/* Masks within the strings of any number of JSON values, which stay valid. */
void mask_json(struct buf *json);
