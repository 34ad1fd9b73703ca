#include "proto/gpu_clients.h"

enum { MOST_NAMED = 8 };

char *gpu_clients_text(const cJSON *details)
{
	SCOPED(strv) struct strv names = { 0 };

	JSON_EACH(client, details) {
		long pid = json_int(client, "pid", 0);
		const char *user = json_str(client, "user"), *command = str_or(json_str(client, "command"), "?");

		strv_push_owned(&names,
				user ? xasprintf("pid %ld (%s: %s)", pid, user, command) : xasprintf("pid %ld", pid));
	}
	return strv_join_first(&names, MOST_NAMED);
}
