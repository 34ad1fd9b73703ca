/* gpu_owner_info.h - what other users are told of a run that holds a GPU. */
#pragma once

#include "daemon/device/peer_requests.h"

/* The caller frees its name. */
struct gpu_owner_info owner_info_of_run(const struct pool *pool);
