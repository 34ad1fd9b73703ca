#include "daemon/device/clients.h"

#include "daemon/core/gpu_client_policy.h"

static const cJSON *find_process(const cJSON *seen, long pid)
{
	JSON_EACH(process, json_get(seen, "processes"))
		if (json_int(process, "pid", -1) == pid)
			return process;
	return NULL;
}

static struct client client_of(const cJSON *seen, long pid)
{
	const cJSON *process = find_process(seen, pid);

	if (!process)
		return (struct client){ .pid = pid, .origin = CLIENT_UNKNOWN };
	return (struct client){ .pid = pid,
				.origin = json_bool(process, "ours") ? CLIENT_OURS : CLIENT_FOREIGN,
				.name = json_str(process, "name"),
				.program = json_str(process, "program") };
}

bool clients_are_in_the_way(const cJSON *seen, long stuck, const struct strv *ignored)
{
	JSON_EACH(pid, json_get(seen, "clients")) {
		struct client client = client_of(seen, pid->valueint);

		if ((!stuck || client.pid != stuck) && client_is_in_the_way(&client, ignored))
			return true;
	}
	return false;
}

static cJSON *list_those(bool (*is_listed)(const struct client *, const struct strv *), const cJSON *seen,
			 const struct strv *ignored)
{
	cJSON *list = cJSON_CreateArray();

	JSON_EACH(pid, json_get(seen, "clients")) {
		struct client client = client_of(seen, pid->valueint);
		const cJSON *process = find_process(seen, client.pid);

		if (!is_listed(&client, ignored))
			continue;
		cJSON *entry = json_push_object(list);

		json_set_int(entry, "pid", client.pid);
		json_set_str(entry, "user", json_str(process, "user"));
		json_set_str(entry, "command", json_str(process, "command"));
	}
	return list;
}

cJSON *clients_in_the_way(const cJSON *seen, const struct strv *ignored)
{
	return list_those(client_is_in_the_way, seen, ignored);
}

cJSON *clients_foreign(const cJSON *seen, const struct strv *ignored)
{
	return list_those(client_is_foreign, seen, ignored);
}
