/* status.h - the picture of a campaign that `status` prints once and `watch` keeps up to date. */
#pragma once

#include "client/screen.h"

/* `height` is the most lines to use; 0 for no limit. */
void put_status(struct screen *screen, const cJSON *status, int height);

/* The last line of `wait`. */
void put_summary(struct screen *screen, const cJSON *status);

/* As `wait` exits. */
int status_exit_code(const cJSON *status);
long status_unresolved(const cJSON *status);

/* live.c: shows it on the terminal until `wait` would return. Returns the last status; NULL with e->kind 0 on Ctrl-C.
 */
struct err;
cJSON *watch_live(const cJSON *params, struct err *e);

/* A line on who else is on the GPU, if anyone is. */
void put_gpu_clients(struct screen *screen, const cJSON *gpu);
