/* audit_answer.h - the answer of an audit, and the change that --write makes to its list. */
#pragma once

#include "daemon/store/store.h"

/* An imported export does not count, since it has the results of an audit but not its entries. */
bool campaign_is_audit(struct store *store, long campaign);

/*
 * Returns what docs/reference/skip-lists.md describes, or NULL. With `writes` it also replaces the list, and so may
 * block. If that is refused or fails, the answer says why, so that the findings are not lost with it.
 */
cJSON *audit_answer(struct store *store, long campaign, bool writes, struct err *e);
