/* disk_space.h - watches the free space of the disks that a run writes to. */
#pragma once

#include "daemon/engine/run.h"

void disk_space_advance(struct run *run);

/* Deletes, off the loop, the temporary files that the run's killed workers have left on this host. */
void disk_space_sweep(const struct run *run);

/* Something has failed for lack of space, so the disks are measured again. With `is_certain` the run waits at once. */
void disk_space_note_failure(struct run *run, bool is_certain);

/* Whether that measurement is still to come. No batch should begin before it. */
bool disk_space_awaits_measurement(const struct run *run);

/* The folder whose disk is full, or NULL. */
const char *disk_space_full_folder(const struct run *run);
