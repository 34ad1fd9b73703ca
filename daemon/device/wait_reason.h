/* wait_reason.h - the words for why a run has no device of this host. */
#pragma once

#include "daemon/device/device.h"

/* `cpu_owner` may be NULL. The caller frees the text. */
char *wait_reason_explain(const struct pool *pool, const struct pool *cpu_owner);
