/* site.h - the GPUs or hosts that a run works on, and finding one that gives wrong results though it passes its check.
 */
#pragma once

#include "daemon/engine/place.h"

/* Its number; 0 on the cpu, and for a cluster's slot that has no host yet. */
short site_of(struct place *place);

/* The site of a stored attempt, or 0. */
short site_find(const struct strv *names, const char *slot, const char *host);

/* The attempt has been judged, and is about to enter the node's ledger. */
void site_note_attempt(struct place *place, int node, struct judged judged, long attempt, bool is_first_in_process);
