/* clients.h - lists a GPU's clients for callers that have the scan's JSON. */
#pragma once

#include "daemon/gpu/gpu_info.h"

static inline cJSON *clients_in_the_way(const cJSON *seen, const struct strv *ignored)
{
	SCOPED(gpu_info) struct gpu_info info = gpu_info_decode(seen);

	return gpu_info_clients(&info, client_is_in_the_way, ignored);
}
