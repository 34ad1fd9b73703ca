/* service.h - running under systemd, or as a container's first process. Elsewhere these functions do nothing. */
#pragma once

#include <uv.h>

/* The socket that systemd passed, or -1. */
int service_socket(void);

/* Tells systemd that we are ready, and from then on feeds its watchdog from the loop. */
void service_ready(uv_loop_t *loop);
void service_status(const char *text);
void service_stopping(void);
void service_close(void);

/* As pid 1, forks: the parent stays to reap orphans and pass signals on, and only the child returns. */
void service_leave_init(void);
