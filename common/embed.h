/* embed.h - a file of the source tree as a string in the binary. The Makefile finds these uses for its dependencies. */
#pragma once

#define EMBED_FILE(name, path)                                                                                         \
	__asm__(".pushsection .rodata\n" #name ":\n.incbin \"" path "\"\n1:.byte 0\n.balign 4\n" #name                 \
		"_SIZE:\n.int 1b - " #name "\n.popsection");                                                           \
	extern const int name##_SIZE __attribute__((visibility("hidden")));                                            \
	extern const char name[] __attribute__((visibility("hidden")))
