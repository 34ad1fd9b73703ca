#include "daemon/model/library_logs.h"

/* clang-format off */
static const struct field CALL[] = {
	FIELD(struct logged_call, line), FIELD(struct logged_call, count), FIELD(struct logged_call, is_last), { 0 }
}, LIBRARY[] = {
	FIELD(struct library_log, library), FIELD(struct library_log, tool), LIST_FIELD(struct library_log, calls, CALL),
	FIELD(struct library_log, omitted), { 0 }
}, REPRODUCER[] = {
	FIELD(struct reproducer, name), FIELD(struct reproducer, text), { 0 }
};

const struct field LIBRARY_LOGS_FIELDS[] = {
	LIST_FIELD(struct library_logs, libraries, LIBRARY), LIST_FIELD(struct library_logs, reproducers, REPRODUCER), { 0 }
};
/* clang-format on */

void library_logs_drop(struct library_logs *logs)
{
	codec_drop(LIBRARY_LOGS_FIELDS, logs);
}
