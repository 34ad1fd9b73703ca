/* render.h - prints the daemon's replies as text, one function for each kind of reply. docs/reference/socket.md has
 * their keys.
 */
#pragma once

#include "client/screen.h"

renderer put_list, put_results, put_test, put_notes, put_gpu_table, put_openings, put_fingerprint, put_freed;
renderer put_flaky, put_issues, put_bisection, put_diagnosis, put_checks, put_self_test;
renderer put_pretty, put_daemon, put_changed, put_corrected, put_noted, put_published;
void put_groups(struct screen *screen, const cJSON *groups, const char *key);
