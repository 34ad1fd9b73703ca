/* plugin_events.h - turns the plugin's events, and the end of its process, into messages for the daemon. */
#pragma once

#include "daemon/worker/process.h"

void events_handle(struct test_process *process, const cJSON *event);

/* Once the worker is ending the process, all that matters is how far its teardown has come. */
void events_handle_after_cut(struct test_process *process, const cJSON *event);

/* Reports what the end has cut short. Returns the `ended` message, which the caller sends and frees. */
struct message *events_conclude(struct test_process *process);
