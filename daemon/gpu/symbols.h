/* symbols.h - binding a table of function pointers to a library that is opened at run time. */
#pragma once

#include "common/err.h"

/* An API is a macro that calls its argument with (name, return type, parameter types...) for each function. */
#define API_MEMBER(name, result, ...) result (*name)(__VA_ARGS__);
#define API_NAME(name, result, ...) #name,
#define API_TABLE(API)                                                                                                 \
	struct {                                                                                                       \
		API(API_MEMBER)                                                                                        \
	}

/* Fills `table`, an API_TABLE. It fails if the library lacks one of the functions. */
#define SYMBOLS_BIND(library, API, table, e) symbols_bind(library, (const char *[]){ API(API_NAME) NULL }, table, e)
int symbols_bind(void *library, const char *const *names, void *table, struct err *e);

/* Opens the library at `path`, or if that is NULL, the first of the NULL-terminated `fallbacks` that loads. */
void *symbols_open(const char *path, const char *const *fallbacks, struct err *e);
