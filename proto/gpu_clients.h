/* gpu_clients.h - the words for the processes on a GPU, which the daemon and the client share. */
#pragma once

#include "common/json.h"

/* "pid 77 (ada: python train.py), pid 78", from a GPU's `client_details`. The caller frees it. */
char *gpu_clients_text(const cJSON *details);
