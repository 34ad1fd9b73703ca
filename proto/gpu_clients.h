/* gpu_clients.h - describes the processes on a GPU, in the same words in the daemon and the client. */
#pragma once

#include "common/json.h"

/* "pid 77 (ada: python train.py), pid 78", from a GPU's `client_details`. The caller frees it. */
char *gpu_clients_text(const cJSON *details);
