/*
 * shared_health.h - fences among daemons.
 *
 * A colleague's fence never becomes ours, so nobody's text can start our --recover-command. It only makes the GPU our
 * last choice, and the check that comes before any use is its probe.
 */
#pragma once

#include "daemon/device/peers.h"

/* What we know of the GPU ourselves. */
struct peer_health shared_health_own(size_t entry);
bool shared_health_is_fenced(size_t entry, const struct peers_view *view);

/* Lifts those of our fences that a colleague's check has since disproved. */
void shared_health_advance(void);
