/*
 * contention.h - worlds in which several parties want the only device.
 *
 * They have no faults and no random commands, so it is certain who must get the device, and how soon.
 */
#pragma once

#include "tests/sim/project.h"

/* Campaigns of different priorities queue behind a running one, for a GPU or for the cpu. */
void world_of_priorities(const char *folder, int variant);

/* A peer asks for a campaign's GPU before and after it has --lend, and then the campaign's own user borrows it. */
void world_of_lending(const char *folder, int variant);

/* Call this when a test starts. */
void contention_check_start(const struct execution *execution);
