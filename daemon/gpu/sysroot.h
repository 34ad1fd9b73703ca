/* sysroot.h - where /sys and /dev are. */
#pragma once

#include "common/mem.h"

/* $CAMPAIGN_SYSROOT, or "". */
const char *sysroot(void);

/* A path under /sys or /dev, behind the sysroot. The caller frees it. */
PRINTF_LIKE(1, 2) char *system_path(const char *format, ...);
bool host_has_amd_driver(void);
