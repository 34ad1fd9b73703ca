/* sysroot.h - paths under /sys, /dev and /run, which $CAMPAIGN_SYSROOT can move to another folder. */
#pragma once

#include "common/mem.h"

/* $CAMPAIGN_SYSROOT, or "". */
const char *sysroot(void);

/* Formats a path and puts the sysroot in front of it. The caller frees it. */
PRINTF_LIKE(1, 2) char *system_path(const char *format, ...);
bool host_has_amd_driver(void);
