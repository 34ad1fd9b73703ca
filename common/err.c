#include "common/err.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

void err_format(struct err *e, enum err_kind kind, const char *format, ...)
{
	char message[sizeof e->msg];
	va_list args;

	va_start(args, format);
	vsnprintf(message, sizeof message, format, args);
	va_end(args);
	memcpy(e->msg, message, strlen(message) + 1);
	e->kind = kind;
}
