#include "tests/sim/trace.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "common/clock.h"

static struct {
	long seed;
	enum trace_mode mode;
	const char *folder;
	uint64_t hash;
} state;

void trace_begin(long seed, enum trace_mode mode, const char *folder)
{
	state.seed = seed;
	state.mode = mode;
	state.folder = folder;
	state.hash = 0xcbf29ce484222325;
}

static void shorten_paths(char *text)
{
	size_t length = strlen(state.folder);

	while ((text = strstr(text, state.folder))) {
		*text++ = '~';
		memmove(text, text + length - 1, strlen(text + length - 1) + 1);
	}
}

void trace(const char *format, ...)
{
	SCOPED(str) char *text = NULL;
	va_list args;

	if (state.mode == TRACE_OFF)
		return;
	va_start(args, format);
	if (vasprintf(&text, format, args) < 0)
		abort();
	va_end(args);
	shorten_paths(text);
	SCOPED(str) char *line = xasprintf("%10.4f  %s", mono_now(), text);

	for (const char *at = line; *at; at++)
		state.hash = (state.hash ^ (unsigned char)*at) * 0x100000001b3; /* FNV-1a */
	if (state.mode == TRACE_PRINTED)
		puts(line);
}

uint64_t trace_hash(void)
{
	return state.hash;
}

void violation(const char *format, ...)
{
	char text[1024];
	va_list args;

	va_start(args, format);
	vsnprintf(text, sizeof text, format, args);
	va_end(args);
	shorten_paths(text);
	printf("seed %ld at %.3f s: %s\n", state.seed, mono_now(), text);
	fflush(stdout);
	_exit(BROKEN_INVARIANT);
}
