/* err.h - errors. The function that knows the cause writes the message, and its callers only pass it up. */
#pragma once

#include "common/mem.h"

/* The values are the client's exit codes. */
enum err_kind { ERR_INPUT = 2, ERR_SYSTEM = 4 };

struct err {
	enum err_kind kind;
	char msg[1024];
};

PRINTF_LIKE(3, 4) void err_format(struct err *e, enum err_kind kind, const char *format, ...);

/* These fill *e and yield -1, so that failing takes one statement. The arguments may include e->msg. */
#define err_input(e, ...) (err_format(e, ERR_INPUT, __VA_ARGS__), -1)
#define err_system(e, ...) (err_format(e, ERR_SYSTEM, __VA_ARGS__), -1)

/* Pass this for `e` where the reason for a failure does not matter. */
#define IGNORE_ERROR (&(struct err){ 0 })
