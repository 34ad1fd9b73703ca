/* night.h - a campaign of a series, against the last night that was completed. */
#pragma once

#include "daemon/store/store.h"

/* As compare_with_baseline, with `fail_on`; NULL if it is in no series. Once its baseline is pruned, as it was stored.
 */
cJSON *night_judge(struct store *store, struct scope scope);

/* Keeps that, and the few figures of it that a status has as `series`. */
void night_store_judgement(struct store *store, long campaign, const cJSON *judgement);
cJSON *night_in_brief(struct store *store, const cJSON *campaign);
