#include "common/err.h"

void err_format(struct err *e, enum err_kind kind, const char *format, ...)
{
	char message[sizeof e->msg];

	/* The arguments may include e->msg, so we cannot print straight into it. */
	FORMAT_INTO(message, format);
	memcpy(e->msg, message, strlen(message) + 1);
	e->kind = kind;
}
