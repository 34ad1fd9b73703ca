/* sysroot.h - paths under /sys, /dev and /run, which $CAMPAIGN_SYSROOT can move to another folder. */
#pragma once

#include "common/fs.h"
#include "common/text.h"

static inline const char *sysroot(void)
{
	return str_or(getenv("CAMPAIGN_SYSROOT"), "");
}

/* Like FORMATTED, with the sysroot in front. */
#define SYSTEM_PATH(format, ...) FORMATTED("%s" format, sysroot(), ##__VA_ARGS__)
