/* failure_domain.h - the GPUs or hosts that a run works on, and finding one that gives wrong results though it passes
 * its check.
 */
#pragma once

#include "daemon/engine/slot_context.h"

/* Its number; 0 on the cpu, and for a cluster's slot that has no host yet. */
short domain_of(struct slot_context *context);

/* The site of a stored attempt, or 0. */
short domain_find(const struct strv *names, const char *slot, const char *host);

/* The attempt has been judged, and is about to enter the node's ledger. */
void domain_note_attempt(struct slot_context *context, int node, struct judged judged, long attempt,
			 bool is_first_in_process);
