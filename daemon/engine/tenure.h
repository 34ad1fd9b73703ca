/* tenure.h - what other users are told of a run that holds a GPU. */
#pragma once

#include "daemon/device/sharing.h"

/* The caller frees its name. */
struct tenure tenure_of_run(const struct pool *pool);
