/* disk_space.h - whether the disks that a run writes to have room. */
#pragma once

#include "daemon/engine/run.h"

void disk_space_advance(struct run *run);

/* Deletes, off the loop, what its workers that were killed have left on this host. */
void disk_space_sweep(const struct run *run);

/* Something has failed for lack of room, or with `is_certain` cannot even begin. */
void disk_space_doubt(struct run *run, bool is_certain);

/* Until the disks have been measured again. */
bool disk_space_is_in_doubt(const struct run *run);

/* The folder whose disk is full, or NULL. */
const char *disk_space_lacking(const struct run *run);
