/* kfd.h - the text of KFD's sysfs files. */
#pragma once

#include "common/json.h"

/* The value of a "key decimal" line, or 0. */
unsigned long long kfd_property(const char *properties, const char *key);

/* A GPU as `campaignd scan` prints it, from a topology node's properties; NULL for a CPU. */
cJSON *kfd_describe(const char *properties);
