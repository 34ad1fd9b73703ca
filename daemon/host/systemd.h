/* systemd.h - running under systemd, or as a container's first process. Elsewhere these functions do nothing. */
#pragma once

#include <uv.h>

/* The socket that systemd passed, or -1. */
int systemd_socket(void);

/* Tells systemd that we are ready, and from then on feeds its watchdog from the loop. */
void systemd_ready(uv_loop_t *loop);
void systemd_status(const char *text);
void systemd_stopping(void);
void systemd_close(void);

/* As pid 1, forks: the parent stays to reap orphans and pass signals on, and only the child returns. */
void systemd_leave_init(void);
