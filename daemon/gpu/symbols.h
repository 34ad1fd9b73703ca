/* symbols.h - binding a table of function pointers to a library that is opened at run time. */
#pragma once

#include "common/err.h"

/* An API is a macro that calls its argument with (name, return type, parameter types...) for each function. */
#define API_MEMBER(name, result, ...) result (*name)(__VA_ARGS__);
#define API_NAME(name, result, ...) #name,

/* `table` is a struct of API_MEMBERs, and `names` the matching API_NAMEs with a NULL after them. */
int symbols_bind(void *library, const char *const *names, void *table, struct err *e);

/* Opens the first of the NULL-terminated `candidates` that exists. */
void *symbols_open(const char *const *candidates, struct err *e);
