/* status.h - the picture of a campaign that `status` prints once and `watch` keeps up to date. */
#pragma once

#include "client/screen.h"

/* If the screen has a height, slots and failures are left out until it fits. */
void put_status(struct screen *screen, const cJSON *status);

/* The short form, with which `wait`, `pause` and the like end. */
void put_summary(struct screen *screen, const cJSON *status);

long status_unresolved(const cJSON *status);

/* Prints which other processes are on the GPU, if any are. */
void put_gpu_clients(struct screen *screen, const cJSON *gpu);

/* In inspect.c. Prints what `tail` or `stack` returned for each slot, under a heading. */
void put_inspections(struct screen *screen, const cJSON *inspections);

/* In live.c. Returns the last status once the campaign ends or halts. On Ctrl-C it returns NULL with e->kind 0. */
cJSON *watch_live(const char *campaign, struct err *e);
