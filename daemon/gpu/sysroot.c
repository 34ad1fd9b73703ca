#include "daemon/gpu/sysroot.h"

#include <limits.h>
#include <stdarg.h>
#include <stdio.h>

#include "common/fs.h"
#include "common/text.h"

const char *sysroot(void)
{
	return str_or(getenv("CAMPAIGN_SYSROOT"), "");
}

char *system_path(const char *format, ...)
{
	char path[PATH_MAX];

	FORMAT_INTO(path, format);
	return xasprintf("%s%s", sysroot(), path);
}

bool host_has_amd_driver(void)
{
	SCOPED(str) char *path = system_path("/dev/kfd");

	return fs_exists(path);
}
