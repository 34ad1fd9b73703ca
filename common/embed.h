/* embed.h - a file of the source tree as a string in the binary. The Makefile finds these uses for its dependencies. */
#pragma once

#define EMBED_FILE(name, path)                                                                                         \
	__asm__(".pushsection .rodata\n" #name ":\n.incbin \"" path "\"\n.byte 0\n.popsection");                       \
	extern const char name[] __attribute__((visibility("hidden")))
