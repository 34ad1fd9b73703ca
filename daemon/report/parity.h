/* parity.h - two machines side by side. */
#pragma once

#include "daemon/triage/signature.h"

/* `counts`, a list of ids for each kind of difference, and the same in `groups`, by signature, skip reason or file. */
cJSON *parity_of(struct store *store, struct scope a, struct scope b, struct signer *signer);
cJSON *parity_outline(const cJSON *parity);
void parity_csv(const cJSON *parity, struct buf *out);
