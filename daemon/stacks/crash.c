#include "daemon/stacks/crash.h"

#include "common/embed.h"

EMBED_FILE(CATCHER, CATCHER_PATH);

const char *crash_catcher(size_t *size)
{
	*size = (size_t)CATCHER_SIZE;
	return CATCHER;
}
