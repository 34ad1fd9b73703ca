/* recent.h - the latest output of a worker's tests, for `tail`. Positions count all bytes since the worker began. */
#pragma once

#include "common/buf.h"
#include "common/strv.h"

struct recent {
	struct buf bytes;
	size_t end, node_begins;
};

void recent_add(struct recent *recent, const char *bytes, size_t length);

/*
 * UTF-8 from *position to `end`, secrets masked. With `may_go_on`, what may be half a secret or half a character stays
 * for the next call. Advances *position. The caller frees it.
 */
char *recent_text(const struct recent *recent, size_t *position, size_t end, bool may_go_on,
		  const struct strv *secrets);
