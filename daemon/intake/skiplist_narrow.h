/* skiplist_narrow.h - finds the entries that can take the place of one that is too broad. */
#pragma once

#include "daemon/intake/skiplist.h"

/*
 * Fills the change's `replacements`, which cover all its skipped tests and no test that the entry did not. Leaves them
 * empty if the format cannot name one of those, or if they would free no test.
 */
void skiplist_narrow(const struct skiplist *list, const struct skip_entry *entry, struct skip_change *change);
