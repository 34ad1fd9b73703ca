/* parity.h - the answer of `compare --parity`, which sets the results of two machines side by side. */
#pragma once

#include "daemon/triage/signature.h"

/*
 * For each kind of difference it has a count, the ids, and the same ids grouped by signature, skip reason or file.
 * `sides` has each of those tests once, with its outcome and message on both sides.
 */
cJSON *parity_of(struct store *store, struct scope a, struct scope b, struct signer *signer);
cJSON *parity_outline(const cJSON *parity);
void parity_csv(const cJSON *parity, struct buf *out);
