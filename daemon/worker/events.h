/* events.h - turns the plugin's events, and the end of its process, into messages for the daemon. */
#pragma once

#include "daemon/worker/process.h"

void events_handle(struct test_process *process, const cJSON *event);
void events_report_end(struct test_process *process);
