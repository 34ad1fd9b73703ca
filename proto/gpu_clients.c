#include "proto/gpu_clients.h"

#include "common/text.h"

enum { MOST_NAMED = 8 };

char *gpu_clients_text(const cJSON *details)
{
	struct buf text = { 0 };
	int named = 0;

	JSON_EACH(client, details) {
		if (named++ == MOST_NAMED) {
			buf_printf(&text, " and %d more", cJSON_GetArraySize(details) - MOST_NAMED);
			break;
		}
		buf_printf(&text, "%spid %ld", text.len ? ", " : "", json_int(client, "pid", 0));
		if (json_str(client, "user"))
			buf_printf(&text, " (%s: %s)", json_str(client, "user"),
				   str_or(json_str(client, "command"), "?"));
	}
	return buf_take(&text);
}
