#include "daemon/gpu/gpu_info.h"

char *const VISIBILITY_VARIABLES[] = { "ROCR_VISIBLE_DEVICES", "HIP_VISIBLE_DEVICES", "CUDA_VISIBLE_DEVICES",
				       "GPU_DEVICE_ORDINAL", NULL };

static const struct field CLIENT[] = {
	FIELD_AS("name", struct gpu_client, id.name),
	FIELD_AS("program", struct gpu_client, id.program),
	FIELD(struct gpu_client, user),
	FIELD(struct gpu_client, command),
	{ 0 },
};
static const struct field GPU[] = {
	FIELD(struct gpu_info, vendor),      FIELD(struct gpu_info, arch),   FIELD(struct gpu_info, bus),
	FIELD(struct gpu_info, uuid),        FIELD(struct gpu_info, name),   FIELD(struct gpu_info, hive),
	FIELD(struct gpu_info, render_node), FIELD(struct gpu_info, mask),   FIELD(struct gpu_info, mig),
	FIELD(struct gpu_info, queues),      FIELD(struct gpu_info, silent), { 0 },
};

/* The scan gives the pids in `clients`, and in `processes` the details of those that it could look up. */
static struct gpu_client decode_client(const cJSON *scanned, long pid)
{
	struct gpu_client client = { .id = { .pid = pid, .origin = CLIENT_UNKNOWN } };

	JSON_EACH(process, json_get(scanned, "processes")) {
		if (json_int(process, "pid", -1) == pid) {
			codec_decode(CLIENT, &client, process);
			client.id.origin = json_bool(process, "ours") ? CLIENT_OURS : CLIENT_FOREIGN;
			break;
		}
	}
	return client;
}

struct gpu_info gpu_info_decode(const cJSON *scanned)
{
	struct gpu_info info = { .is_nvidia = str_equal(json_str(scanned, "vendor"), "nvidia"),
				 .memory = json_num(scanned, "memory", NAN),
				 .memory_used = json_num(scanned, "memory_used", NAN),
				 .temperature = json_num(scanned, "temperature", NAN) };

	codec_decode(GPU, &info, scanned);
	JSON_EACH(pid, json_get(scanned, "clients"))
		*ARRAY_PUSH(info.clients.items, info.clients.count) = decode_client(scanned, pid->valueint);
	return info;
}

void gpu_info_drop(struct gpu_info *info)
{
	ARRAY_EACH(client, info->clients.items, info->clients.count)
		codec_drop(CLIENT, client);
	free(info->clients.items);
	codec_drop(GPU, info);
}

bool gpu_info_is_in_use(const struct gpu_info *info, long stuck_pid, const struct strv *ignored)
{
	ARRAY_EACH(client, info->clients.items, info->clients.count)
		if ((!stuck_pid || client->id.pid != stuck_pid) && client_is_in_the_way(&client->id, ignored))
			return true;
	return false;
}

cJSON *gpu_info_clients(const struct gpu_info *info, bool (*filter)(const struct client *, const struct strv *),
			const struct strv *ignored)
{
	cJSON *list = cJSON_CreateArray();

	ARRAY_EACH(client, info->clients.items, info->clients.count) {
		if (!filter(&client->id, ignored))
			continue;
		cJSON *entry = json_push_object(list);

		json_set_int(entry, "pid", client->id.pid);
		json_set_str(entry, "user", client->user);
		json_set_str(entry, "command", client->command);
	}
	return list;
}

void visibility_assignments(bool is_nvidia, const char *list, struct strv *assignments)
{
	strv_extend(assignments, VISIBILITY_VARIABLES);
	strv_push_owned(assignments, xasprintf("%s_VISIBLE_DEVICES=%s", is_nvidia ? "CUDA" : "ROCR", list));
	/* CUDA would number the GPUs by speed. UUIDs need no order, but some libraries cannot parse them. */
	if (is_nvidia)
		strv_push(assignments, "CUDA_DEVICE_ORDER=PCI_BUS_ID");
}
